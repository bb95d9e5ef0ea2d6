"""The time and the memory of a whole command."""

import subprocess
import sys
from pathlib import Path

POD_144 = str(Path(__file__).with_name("pod-144.yaml"))

# A child's peak memory starts at its parent's, so a bare interpreter is the parent, and not pytest.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - start} {usage.ru_maxrss}", end="")
sys.exit(os.waitstatus_to_exitcode(status))
"""


def timed_command(argv):
    """Run a command that must succeed, and return (wall seconds, peak resident bytes, stdout).

    The peak is that of the command's largest process, and at least the launcher's 9 MB or so.
    """
    launch = [sys.executable, "-I", "-S", "-c", _LAUNCHER, *argv]
    stdout, _, measured = subprocess.check_output(launch, text=True).rpartition("\n")
    seconds, peak = measured.split()
    return float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024), stdout
