"""The time and the memory of a whole command."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

POD_144 = str(Path(__file__).with_name("pod-144.yaml"))

# A child's peak memory starts at its parent's, so a bare interpreter is the parent, and not pytest.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
wall_s, cpu_s = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
print(f"\\n{wall_s} {cpu_s} {usage.ru_maxrss}", end="")
sys.exit(os.waitstatus_to_exitcode(status))
"""

Command = Sequence[str | Path]


class Measured(NamedTuple):
    seconds: float
    peak_bytes: int  # resident, in the largest process; at least the launcher's 9 MB or so
    stdout: str


def timed_command(argv: Command, *, cpu: bool = False) -> Measured:
    """Run a command that must succeed. The time is wall time, or user and system time if `cpu`."""
    launch = [sys.executable, "-I", "-S", "-c", _LAUNCHER, *argv]
    # An installation has its bytecode, and a checkout that may not save it compiles at every start.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    stdout, _, figures = subprocess.check_output(launch, text=True, env=environment).rpartition(
        "\n"
    )
    wall_s, cpu_s, peak = figures.split()
    peak_bytes = int(peak) * (1 if sys.platform == "darwin" else 1024)
    return Measured(float(cpu_s if cpu else wall_s), peak_bytes, stdout)


def side_by_side(commands: Mapping[str, Command], rounds: int) -> dict[str, Measured]:
    """Each command's median CPU time and highest peak. They take turns, to share the noise."""
    turns = [[timed_command(argv, cpu=True) for argv in commands.values()] for _ in range(rounds)]
    return {
        name: Measured(median(seconds), max(peaks), stdouts[0])
        for name, runs in zip(commands, zip(*turns, strict=True), strict=True)
        for seconds, peaks, stdouts in [zip(*runs, strict=True)]
    }
