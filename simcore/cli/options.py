"""What several commands share: options, and the way they fail."""

import functools
import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from simcore.cli.processes import parallel as parallel
from simcore.cli.processes import parallel_where_faster as parallel_where_faster
from simcore.cli.signals import exit_status
from simcore.cli.terminal import print_json, say
from simcore.errors import InputError, LimitError, SimcoreError, ValidationError

if TYPE_CHECKING:
    from simcore.model.pod import Pod

# Spelt out so that --help need not import NumPy; a test holds them to the model's.
ALGORITHMS = ("auto", "ring", "direct", "halving_doubling", "tree", "switch")


# Not named as their arguments are.
_FLAGS = {"bucket_bytes": "--bucket", "processes": "-n", "groups": "--group"}


def as_flag(name: str, value: object) -> str:
    """An option as the command line takes it: `--until`, `--mapping linear`, `--no-host-pace`."""
    if (name, value) == ("with_secret", False):
        return "--without-secret"
    words = name.replace("_", "-")

    if value is False:
        return f"--no-{words}"
    flag = _FLAGS.get(name, f"--{words}")
    return flag if value is None or value is True else f"{flag} {value}"


class Name(click.Choice[str]):
    """Also takes `AllReduce`, `all-reduce` and nccl-tests' `alltoall`."""

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        letters = value.lower().replace("_", "").replace("-", "")
        known = {choice.replace("_", ""): choice for choice in self.choices}
        return super().convert(known.get(letters, value), param, ctx)


class NameOrFile(Name):
    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        is_file = value.lower().endswith((".yaml", ".yml", ".json"))
        return value if is_file else super().convert(value, param, ctx)


algorithm_or_file = click.option(
    "--algorithm",
    type=NameOrFile(ALGORITHMS),
    default="auto",
    show_default=True,
    help="The algorithm of every collective that names none, or a YAML file of your own.",
)
algorithm = click.option(
    "--algorithm",
    type=Name(ALGORITHMS),
    default="auto",
    show_default=True,
    help="The algorithm of every collective that names none.",
)
overrides = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="FIELD=VALUE",
    help="Override a field of the pod, as in link.lanes=2. May be repeated.",
)
mapping = click.option(
    "--mapping",
    metavar="linear|best|FILE",
    help="Which GPU each rank runs on; `best` searches. Needed if ranks and GPUs differ in number.",
)
mode = click.option(
    "--mode",
    type=click.Choice(["push", "pull"], case_sensitive=False),
    default="push",
    show_default=True,
    help="Move data by stores or by loads.",
)
seed = click.option("--seed", type=int, default=0, show_default=True, help="Seeds the jitter.")
seeds = click.option("--seeds", type=int, default=1, help="Run this many seeds, from --seed on.")
until = click.option(
    "--until", metavar="TIME", help="Repeat the workload up to this time, as in 500ms."
)
engine = click.option(
    "--engine",
    type=click.Choice(["rate", "line"], case_sensitive=False),
    default="rate",
    show_default=True,
    help="`line` moves every memory line, so its cost grows with the bytes.",
)
element_bytes = click.option(
    "--element-bytes",
    type=click.IntRange(1, 16),
    help="Bytes in an element, for traces whose sizes count elements (STG).  [default: 2]",
)
force = click.option(
    "--force", is_flag=True, help="Overwrite a file that this command did not write."
)
host_pace = click.option(
    "--no-host-pace",
    "host_pace",
    is_flag=True,
    flag_value=False,
    default=True,
    help="For PyTorch traces: drop the time that the hosts took to launch the work.",
)
replicate = click.option(
    "--replicate",
    is_flag=True,
    help="For PyTorch profiles: let one rank's profile stand for every rank.",
)
groups = click.option(
    "--group",
    "groups",
    metavar="[WHAT=]RANKS",
    multiple=True,
    help="For PyTorch profiles: a group that they lack, such as 0-7, all_reduce=0,8 or dp=0-56:8.",
)
widen = click.option(
    "--widen",
    metavar="RANKS",
    type=click.IntRange(1),
    help="For PyTorch profiles: reach this many ranks by more data parallelism.",
)
gradient_bytes = click.option(
    "--gradient-bytes",
    metavar="SIZE",
    help="With --widen, if the job had no data parallelism: one GPU's gradients.",
)


def reading(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of `load_workload`. The command gets those given, as the dict `reading`."""

    @element_bytes
    @host_pace
    @replicate
    @groups
    @widen
    @gradient_bytes
    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        from simcore.model.reading import Reading

        chosen = Reading(*map(arguments.pop, Reading._fields))
        command(reading=chosen.given, **arguments)

    return wrapper


def of_a_run(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that a run takes, here or on a service, but for its algorithm."""
    for add in (reading, overrides, until, mapping, engine, seeds, seed, mode):
        command = add(command)
    return command


def read_pod(source: str, overrides: tuple[str, ...]) -> "Pod":
    """What POD and `--set` stand for."""
    from simcore import api
    from simcore.model import pod

    return pod.read_pod(api.pod_source(source), overrides)


def valid_pod(source: str, overrides: tuple[str, ...]) -> "Pod":
    from simcore import api

    if violations := api.validate(pod := read_pod(source, overrides)):
        raise ValidationError(violations)
    return pod


def reporting(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--json`, and fail as `failing` does."""
    option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
    return option(failing(command))


def failing(command: Callable[..., None]) -> Callable[..., None]:
    """Turn simcore's errors into a message and an exit status."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        error: SimcoreError
        as_json = arguments.get("as_json")
        try:
            return command(**arguments)
        except SimcoreError as caught:
            error = caught
        except OSError as caught:
            if isinstance(caught, BrokenPipeError):
                raise  # click ends quietly
            as_json = False  # stdout may be what failed
            error = InputError(f"{caught.filename or 'The output'}: {caught.strerror or caught}.")
        except MemoryError:
            error = LimitError("Out of memory.", "Use a smaller workload, or fewer iterations.")
        except KeyboardInterrupt as stop:
            say("Interrupted.", error=True)
            sys.exit(exit_status(stop))
        if as_json:
            print_json({"valid": False, "errors": list(map(asdict, error.violations))})
        for violation in error.violations:
            label = violation.code if violation.code.startswith("VAL_") else "error"
            say(f"{label}: {violation.message}", error=True)
            if violation.remediation:
                say(f"  {violation.remediation}", error=True)
        sys.exit(error.exit_status)

    return wrapper
