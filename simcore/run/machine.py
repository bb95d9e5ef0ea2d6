"""How much memory the machine that runs the simulation lets a process have."""

import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # of versions 2 and 1


def memory_limit_bytes(processes: int) -> int:
    """For each of that many here. What others use now does not count, so the answer repeats."""
    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    stated = [limit for limit in limits if limit != resource.RLIM_INFINITY]
    return min([_shared_bytes() // processes, *stated])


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
