import ipaddress
import math
import os
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from simcore.cli import options
from simcore.cli.terminal import say
from simcore.errors import InputError

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

    from simcore.run.local_cores import LocalCores
    from simcore.service.settings import Settings


class _Positive(click.FloatRange):
    def __init__(self, most: float = 10**6) -> None:
        super().__init__(0, most, min_open=True)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):  # it is in every range
            self.fail("give a number.", param, ctx)
        return number


def _hidden_from_ps(_: click.Context, __: click.Parameter, url: str | None) -> str | None:
    """Every user can read a process's arguments, so on Linux overwrite the URL in them."""
    with suppress(OSError, IndexError):
        arguments, secret = Path("/proc/self/cmdline").read_bytes(), os.fsencode(url or "")
        if b"://" in secret and secret in arguments:
            arg_start = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[45])
            with Path("/proc/self/mem").open("r+b", buffering=0) as memory:
                memory.seek(arg_start)
                memory.write(arguments.replace(secret, b"x" * len(secret)))
    return url


def storage(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say where a service keeps things."""
    for option in (
        click.option(
            "--secret-file",
            type=Path,
            metavar="FILE",
            envvar="SIMCORE_SECRET_FILE",
            help="What artifacts are encrypted with.  [default: secret.key in --data]",
        ),
        click.option(
            "--database-url",
            metavar="URL",
            envvar="SIMCORE_DATABASE_URL",
            show_envvar=True,
            callback=_hidden_from_ps,
            help="postgresql://... or sqlite:////FILE.  [default: SQLite, in --data]",
        ),
        click.option(
            "--data",
            type=Path,
            metavar="DIR",
            default="simcore-data",
            envvar="SIMCORE_DATA",
            show_default=True,
            help="The service's folder.",
        ),
    ):
        command = option(command)
    return command


def key_command(settings: "Settings", url: str | None = None) -> str:
    """The command that makes a key. The database's URL may hold a password, so it is left out."""
    words = ["simrun", "admin", "key", "--data", str(settings.data.absolute())]
    if url:
        words += ["--url", url]
    if settings.database_url:
        words += ["--database-url", "..."]
    return shlex.join(words)


@contextmanager
def service_extra() -> Iterator[None]:
    """Around the imports of the service."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"The service needs {error.name}, which is not installed.",
            'In a clone of simcore, run: pip install ".[service]"',
        ) from None


def _size(_: click.Context, __: click.Parameter, text: str) -> int:
    from simcore.units import parse_size

    try:
        if 0 < (size := int(parse_size(text))) < 2**60:
            return size
    except ValueError:
        pass
    raise click.BadParameter("give a size such as 8GiB.")


def _words(_: click.Context, __: click.Parameter, text: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(text))
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from None


def _proxies(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    """uvicorn would take a mistyped address for a name that never matches."""
    addresses = tuple(",".join(given).replace(",", " ").split())
    if addresses == ("*",):
        return addresses
    try:
        for address in addresses:
            ipaddress.ip_network(address)
    except ValueError:
        fix = "Give one such as 127.0.0.1 or 10.0.0.0/24."
        raise click.BadParameter(f"{address} is no IP address or network. {fix}") from None
    return addresses


@click.command(context_settings={"show_default": True})
@click.option("--host", default="127.0.0.1", help="Beyond loopback it needs TLS or --allow-http.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 takes a free one.")
@storage
@click.option("--tls-cert", metavar="FILE", help="Serve TLS 1.3 with this PEM certificate chain.")
@click.option("--tls-key", metavar="FILE", help="Its key.")
@click.option("--allow-http", is_flag=True, help="Serve plain HTTP beyond loopback.")
@click.option(
    "--proxy",
    "proxies",
    multiple=True,
    metavar="ADDRESS",
    envvar="FORWARDED_ALLOW_IPS",
    show_envvar=True,
    callback=_proxies,
    help="Believe X-Forwarded-For and X-Forwarded-Proto from this IP address or network.",
)
@click.option(
    "--launcher",
    type=click.Choice(["local", "mpiexec", "slurm"]),
    default="local",
    help="What starts a run's process.",
)
@click.option("--sbatch-options", default="", callback=_words, help="As in '--partition=sim'.")
@click.option(
    "--workers", type=click.IntRange(1, 1000), help="Runs at once.  [default: 5, or cores]"
)
@click.option("--processes", type=click.IntRange(1, 1024), default=1, help="The most of one run.")
@click.option("--time-limit", "time_limit_s", type=_Positive(), default=3600, help="Seconds a run.")
@click.option(
    "--memory-limit", "memory_limit_bytes", default="8GiB", callback=_size, help="A process."
)
@click.option(
    "--upload-limit", "upload_limit_bytes", default="4GiB", callback=_size, help="A workload."
)
@click.option("--attempts", type=click.IntRange(1), default=5, help="Of a run that is killed.")
@click.option("--requests-per-s", type=_Positive(), default=200, help="Of each tenant.")
@click.option(
    "--keyless-requests-per-s",
    type=_Positive(),
    default=10,
    help="With no valid key, of each address.",
)
@click.option("--keep-days", type=_Positive(3650), default=30, help="Artifacts.")
@options.failing
def serve(
    host: str, port: int, tls_cert: str | None, tls_key: str | None, allow_http: bool, **given: Any
) -> None:
    """Serve the API and the web pages, and run what they submit.

    In a terminal, the first start prints an admin key and a sign-in link. Elsewhere, get them from
    `simrun admin key`.
    """
    with service_extra():
        from simcore.service import server
        from simcore.service.settings import Settings

    settings = Settings(**{key: value for key, value in given.items() if value is not None})
    if settings.launcher == "local" and settings.processes > 1:
        raise InputError("--processes needs MPI.", "Add --launcher mpiexec, or --launcher slurm.")
    server.serve(
        settings, host, port, tls_cert=tls_cert, tls_key=tls_key, allow_http=allow_http,
        say=say, to_terminal=sys.stdout.isatty(), key_command=partial(key_command, settings),
    )  # fmt: skip


@click.command(hidden=True)
@click.argument("folder", type=Path)
@options.failing
@options.parallel_where_faster
def worker(folder: Path, comm: "Intracomm | LocalCores | None") -> None:
    """Do the job that the service has put into a folder."""
    from simcore.service.workers.work import work

    work(folder, comm)
