"""The memory and the cores that the machine which runs the simulation lets a process have."""

import os
import resource
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from simcore.errors import MemoryLimitError
from simcore.units import format_size

_CGROUPS = Path("/sys/fs/cgroup")
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # of versions 2 and 1
_TIMING_BYTES = 32  # a start and an end, which are held twice while a result is saved
_LEAST_TIMINGS = 250_000_000


def memory_limit_bytes(processes: int) -> int:
    """For each of that many here. What others use now does not count, so the answer repeats."""
    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    stated = [limit for limit in limits if limit != resource.RLIM_INFINITY]
    return min([_shared_bytes() // processes, *stated])


def require_memory(size_bytes: int, subject: str, fix: str) -> None:
    """Raise `MemoryLimitError` before `subject` takes memory that this process cannot have."""
    if size_bytes > (limit_bytes := memory_limit_bytes(1)):
        raise MemoryLimitError(
            f"{subject} would need about {format_size(size_bytes)} of memory, and a process may "
            f"have {format_size(limit_bytes)} here.",
            f"{fix}, or a machine with more memory.",
        )


def most_timings() -> int:
    """The operations that a run may time, over all ranks, iterations and seeds.

    A small machine gets no less, so that the forecast, which can name the cause, refuses instead.
    """
    return max(_LEAST_TIMINGS, memory_limit_bytes(1) // _TIMING_BYTES)


def usable_core_ids() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def usable_cores() -> int:
    return len(usable_core_ids())


def idle_cores() -> int:
    """Those on which nothing but this thread wants to run. The best of a few looks counts."""
    try:
        running = min(_running_threads() for _ in range(5))
    except (OSError, ValueError, IndexError):
        return usable_cores()
    return max(min(usable_cores(), (os.cpu_count() or 1) - running + 1), 1)


def _running_threads() -> int:
    time.sleep(0.002)
    return int(Path("/proc/loadavg").read_text().split()[3].partition("/")[0])


@cache
def _shared_bytes() -> int:
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_cgroup_limits()])


def _cgroup_limits() -> Iterator[int]:
    """Those that a container or a Slurm job sets, on this process's group or on any above it."""
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            group = Path(path.lstrip("/"))
            for folder in (group, *group.parents) if controller in _LIMIT_FILES else ():
                with suppress(OSError, ValueError):  # no such file, or "max"
                    yield int(
                        (_CGROUPS / controller / folder / _LIMIT_FILES[controller]).read_text()
                    )
