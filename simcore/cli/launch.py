"""Whether a launcher started this process as one of several tasks.

A launcher's variables alone do not say: every command in the shell of `srun -n 4 --pty bash`
inherits them, and so does a job submitted from there.
"""

import os
import re
import signal
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

# Where launchers state the task count and a task's number. SLURM_NTASKS is not among these: it is
# set in a batch script too, where a command runs once.
_COUNTS = {
    "OMPI_COMM_WORLD_SIZE": "OMPI_COMM_WORLD_RANK",
    "PMI_SIZE": "PMI_RANK",
    "SLURM_STEP_NUM_TASKS": "SLURM_PROCID",
}
# The prefixes of the variables that are set together.
_OPEN_MPI, _SLURM = ("OMPI_COMM_",), ("SLURM_STEP_",)
_PMI, _PMIX = ("PMI_", "MPI_LOCAL"), ("PMIX_",)
PREFIXES = _OPEN_MPI + _PMI + _PMIX + _SLURM


def launched() -> tuple[int, int]:
    """How many tasks a launcher says that it has started, and which of them this is."""
    for count, number in _COUNTS.items():
        tasks, task = os.environ.get(count, ""), os.environ.get(number, "")
        if tasks.isdecimal() and int(tasks) > 1:
            return int(tasks), int(task) if task.isdecimal() else 0
    return 1, 0


def forget_outer_launch() -> None:
    """Remove the variables that were meant for an ancestor. Without /proc they stay."""
    if launched()[0] == 1:
        return
    with suppress(OSError):
        for pid in _ancestry():
            if outer := _outer_prefixes(pid):
                entries = os.fsdecode(_proc(pid, "environ")).split("\0")
                given = dict(entry.partition("=")[::2] for entry in entries)
                for prefixes in outer:
                    # Any difference is the work of a launcher in between.
                    if (found := _only(prefixes, os.environ)) == _only(prefixes, given):
                        for name in found:
                            del os.environ[name]
                return


def _outer_prefixes(pid: int) -> list[tuple[str, ...]]:
    """Of the variables that a process began with, those that make none of its commands a task."""
    if pid != os.getpid() and (_is_batch_script(pid) or _is_interactive_shell(pid)):
        return [_OPEN_MPI, _PMI, _PMIX, _SLURM]
    if str(pid) != os.getenv("SLURM_TASK_PID"):
        return []
    # srun passes on its caller's variables, and replaces only those of its own --mpi.
    this = "{}.{}".format(*map(os.getenv, ("SLURM_JOB_ID", "SLURM_STEP_ID")))
    outer: list[tuple[str, ...]] = [_OPEN_MPI]
    for prefixes, name in (_PMI, "PMI_JOBID"), (_PMIX, "PMIX_NAMESPACE"):
        if (named := re.search(r"\d+\.\d+$", os.getenv(name, ""))) and named[0] != this:
            outer.append(prefixes)
    return outer


def _is_batch_script(pid: int) -> bool:
    """A script may give itself to srun, so its name is not enough: it must be the only task."""
    return b"/slurm_script\0" in _proc(pid, "cmdline") and os.getenv("SLURM_GTIDS") == "0"


def _is_interactive_shell(pid: int) -> bool:
    """It has a terminal and no -c, and ignores Ctrl-Z, as a shell with job control does."""
    ignored = re.search(rb"^SigIgn:\s*(\w+)", _proc(pid, "status"), re.MULTILINE)
    return bool(
        ignored
        and int(ignored[1], 16) >> (signal.SIGTSTP - 1) & 1
        and int(_stat(pid)[4])
        and not re.search(rb"\0-[a-z]*c", _proc(pid, "cmdline"))
    )


def _ancestry() -> Iterator[int]:
    """This process and each one above it."""
    pid = os.getpid()
    while pid:
        yield pid
        pid = int(_stat(pid)[1])


def _only(prefixes: tuple[str, ...], environment: Mapping[str, str]) -> dict[str, str]:
    """Without PMIx's settings, which a user may have exported."""
    names = (name for name in environment if not name.startswith("PMIX_MCA_"))
    return {name: environment[name] for name in names if name.startswith(prefixes)}


def _stat(pid: int) -> list[bytes]:
    """State, parent, group, session, terminal and so on."""
    return _proc(pid, "stat").rpartition(b")")[2].split()


def _proc(pid: int, name: str) -> bytes:
    return Path(f"/proc/{pid}/{name}").read_bytes()
