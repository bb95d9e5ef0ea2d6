"""Several processes: joining those of `mpiexec` or `srun`, or starting them for `-n`."""

import functools
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from simcore.cli.launch import PREFIXES, forget_outer_launch, launched
from simcore.cli.signals import die, stop_with_parent
from simcore.cli.terminal import TERMINAL
from simcore.errors import InputError, ProcessError

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

# Hands the command line to the processes of `-n`, past mpiexec's parser. They never launch again.
_ARGUMENTS = "SIMRUN_ARGUMENTS"
_OPEN_MPI = "libmpi.so.40"
_INSTALL = 'In a clone of simcore, run: pip install ".[mpi]"'
_MOST_PROCESSES = 1024


def parallel(command: Callable[..., None]) -> Callable[..., None]:
    """Add `-n`, and pass `comm`: a communicator, or None. Only its first process prints."""

    @_count("Split each run among MPI processes, to check that the result is the same.")
    @functools.wraps(command)
    def wrapper(*, processes: int | None, **arguments: Any) -> None:
        _share(functools.partial(command, **arguments), processes, partition=True)

    return wrapper


def parallel_where_faster(command: Callable[..., None]) -> Callable[..., None]:
    """As `parallel`, but for `-n` the command first gets `LocalCores`, which need no MPI."""

    @_count("Use up to this many cores, where that is faster. The result is the same.")
    @functools.wraps(command)
    def wrapper(*, processes: int | None, **arguments: Any) -> None:
        partition = arguments.get("partition", False)
        _share(functools.partial(command, **arguments), processes, partition=partition)

    return wrapper


def parallel_or_local(command: Callable[..., None]) -> Callable[..., None]:
    """As `parallel` under a launcher. Otherwise the command gets `-n` as `processes`: no MPI."""

    @_count("Run this many points at once. The result is the same.  [default: one a core]")
    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        tasks, _ = launched()
        if tasks == 1:
            return command(comm=None, **arguments)
        return _as_task(tasks, arguments["processes"], functools.partial(command, **arguments))

    return wrapper


def command_line() -> list[str]:
    """The arguments of this command. Of a launcher's tasks, only the first keeps its stdout.

    All keep stderr until they have joined: a task that cannot must say so itself.
    """
    forget_outer_launch()
    if launched()[1]:
        sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115
    return json.loads(os.environ[_ARGUMENTS]) if _ARGUMENTS in os.environ else sys.argv[1:]


def _count(text: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    kind = click.IntRange(1, _MOST_PROCESSES)
    return click.option("-n", "--processes", type=kind, metavar="PROCESSES", help=text)


def _share(command: Callable[..., None], processes: int | None, *, partition: bool) -> None:
    tasks, _ = launched()
    if _ARGUMENTS in os.environ:  # which may have started fewer than `-n`
        return _as_task(tasks, None, command)
    if tasks > 1:
        return _as_task(tasks, processes, command)
    if processes is None or processes == 1:
        return command(comm=None)
    if not partition:
        from simcore.run.local_cores import LocalCores, ProcessesWanted

        try:
            return command(comm=LocalCores(processes))
        except ProcessesWanted as wanted:
            processes = wanted.count
    sys.exit(_relaunch(processes))


def _as_task(tasks: int, processes: int | None, command: Callable[..., None]) -> None:
    if processes not in (None, tasks):
        raise InputError(f"-n is {processes}, but {tasks} tasks were launched.", "Leave -n out.")
    try:
        _take_part(_join(tasks), command)
    except KeyboardInterrupt:
        # A launcher ends the others only if this one dies; on exit it would wait for them.
        die()


def _take_part(comm: "Intracomm", command: Callable[..., None]) -> None:
    from simcore.run.simulation import executor_of

    if comm.rank:
        sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
        os.environ.pop(TERMINAL, None)
    try:
        with executor_of(comm):
            command(comm=comm)
    except Exception:
        # Only the first fails, or a launcher might kill it before it has said why.
        if not comm.rank:
            raise


def _join(tasks: int) -> "Intracomm":
    if "PMIX_RANK" in os.environ and "PMI_RANK" not in os.environ:
        _prefer_open_mpi()
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        chosen = os.environ.get("MPI4PY_LIBMPI")
        raise InputError(
            f"{tasks} tasks were launched, but MPI is missing: {str(error).splitlines()[0]}.",
            f"Check MPI4PY_LIBMPI, which is {chosen}." if chosen else _INSTALL,
        ) from None
    if MPI.COMM_WORLD.size != tasks:
        raise InputError(
            f"{tasks} tasks were launched, but {MPI.get_vendor()[0]} sees {MPI.COMM_WORLD.size}: "
            "the launcher belongs to another MPI, and each task would run the whole job.",
            "Use that MPI's own mpiexec; with Slurm, srun --mpi=pmi2; or point MPI4PY_LIBMPI at "
            "the launcher's libmpi. If only one task runs this, start it with srun --overlap -n 1.",
        )
    return MPI.COMM_WORLD


def _prefer_open_mpi() -> None:
    """The launcher speaks PMIx, which the mpich wheel does not; mpi4py would pick the wheel."""
    import ctypes
    from contextlib import suppress

    with suppress(OSError):
        if not {"MPI4PY_LIBMPI", "MPI4PY_MPIABI"} & os.environ.keys():
            ctypes.CDLL(_OPEN_MPI)
            os.environ["MPI4PY_LIBMPI"] = _OPEN_MPI


def _relaunch(processes: int) -> int:
    """Run this command line again under mpiexec, and return its exit status."""
    import importlib.util
    import shutil
    import subprocess
    import sysconfig

    mpiexec = shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or shutil.which("mpiexec")
    if not (mpiexec and importlib.util.find_spec("mpi4py")):
        raise InputError("-n needs MPI, which is not installed.", _INSTALL)
    environment = {
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "HYDRA_LAUNCHER": "fork",  # on this machine, in a Slurm allocation too
        "HYDRA_RMK": "user",
        # What a launcher told this process would mislead the new ones.
        **{name: value for name, value in os.environ.items() if not name.startswith(PREFIXES)},
        _ARGUMENTS: json.dumps(sys.argv[1:]),
    }
    if sys.stderr.isatty():
        environment[TERMINAL] = "1"
    command = [mpiexec, "-n", str(processes), sys.executable, "-P", "-m", "simcore"]
    # A launcher reports a death at length, and on stdout, so that is held back until the end.
    with subprocess.Popen(
        command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
        start_new_session=True, preexec_fn=stop_with_parent,
    ) as launcher:  # fmt: skip
        try:
            output, _ = launcher.communicate()
        finally:
            launcher.terminate()
            launcher.wait()
            if launcher.returncode not in (0, 1, 2) and TERMINAL in environment:
                sys.stderr.write("\r\x1b[2K\x1b[?25h")  # undo a progress bar that was cut short
    if launcher.returncode not in (0, 1, 2):
        raise ProcessError(
            f"One of the {processes} processes was killed or crashed (mpiexec ended with status "
            f"{launcher.returncode}), so all were stopped.",
            "Status 9 often means that memory ran out: use fewer processes or a shorter run.",
        )
    click.echo(output, nl=False)
    return launcher.returncode
