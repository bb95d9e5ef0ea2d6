"""Starts, finds and stops a worker. Each outlives the service, and a restarted one finds it."""

import fcntl
import math
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec

from simcore.errors import InputError, option
from simcore.service.http_errors import HttpError
from simcore.service.settings import Settings
from simcore.service.workers.attempt import STDERR, Attempt, without_folders
from simcore.service.workers.worker import time_is_up

_GRACE_S = 10  # for a worker to start, and to notice by itself that its time is up
_SLURM_POLL_S = 0.5, 10  # at first, and at the slowest
_SLURM_PATIENCE_S = 60
_WITHHELD = (
    *("SIMCORE_", "PG"),  # may hold the database's password
    *("SQUEUE_", "SCANCEL_"),  # would change what Slurm lists
    *("SLURM_CLUSTERS", "SBATCH_CLUSTERS"),  # are passed as an option, where they apply
    *("OMPI_COMM_", "PMI_", "PMIX_", "SLURM_STEP_"),  # of a launcher that started the service
)
_RECEIPT = "sbatch.txt"  # "ID" or "ID;CLUSTER"
_CLUSTERS = re.compile(r"\0(?:--clusters?[=\0]|-[HOQsv]*M\0?)([^\0]*)")


def worker_command(attempt: Attempt) -> list[str]:
    """At low priority, so that requests come first even while the worker imports."""
    return ["nice", "-n", "10", sys.executable, "-P", "-m", "simcore", "worker", str(attempt.path)]


def worker_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith(_WITHHELD)}


class LocalLauncher:
    """On this machine. The worker inherits a lock, which is free exactly when it has ended."""

    def __init__(self, attempt: Attempt, settings: Settings) -> None:
        self.attempt, self.settings = attempt, settings
        self._child: subprocess.Popen[bytes] | None = None
        self._late = False

    def start(self, processes: int) -> None:
        attempt = self.attempt
        with _locked(attempt) as lock, (attempt.path / STDERR).open("a") as stderr:
            # The worker records its pid, since the service may be killed before it could.
            record_pid = ["sh", "-c", 'echo $$ >pid && exec "$@"', "sh"]
            # No new session: Linux would give that the service's CPU share, whatever its niceness.
            self._child = subprocess.Popen(
                [*record_pid, *worker_command(attempt), "-n", str(processes)],
                cwd=attempt.path, env=worker_environment(), process_group=0,
                stdin=subprocess.DEVNULL, stdout=stderr, stderr=stderr, pass_fds=[lock],
            )  # fmt: skip
        threading.Thread(target=self._child.wait, daemon=True).start()  # it may outlive `self`

    def state(self) -> str | None:
        """Why the worker has not ended; None if it has, or never began."""
        if _is_locked(self.attempt) or (self._child and self._child.returncode is None):
            return "Its process is starting."
        return None

    def overdue(self) -> bool:
        """Whether the worker hangs: it should have stopped itself by now."""
        with suppress(OSError):
            age_s = time.time() - (self.attempt.path / "lock").stat().st_mtime
            self._late = age_s > self.settings.time_limit_s + _GRACE_S
        return self._late

    def stop(self) -> None:
        with suppress(OSError, ValueError):
            pid = self._child.pid if self._child else int((self.attempt.path / "pid").read_text())
            if self.state():  # so the id is still the worker's
                os.killpg(pid, signal.SIGKILL)

    def ending(self) -> str:
        """What is known of an end that left no outcome. Raises if a retry would end alike."""
        if self._late:
            raise time_is_up(self.settings.time_limit_s)
        if self._child is None:
            return "Its process ended, after the service that started it"
        status = self._child.returncode
        return f"Exit code {128 - status if status < 0 else status}"


class SlurmLauncher:
    """As a batch job, which is found again by its name. The nodes must share the data folder."""

    def __init__(self, attempt: Attempt, settings: Settings) -> None:
        self.attempt, self.settings = attempt, settings
        self._name = f"simcore-{attempt.job.name}-{attempt.path.name}"
        self._state: str | None = None
        self._since_s, self._ask_s, self._stop_s = time.monotonic(), -math.inf, -math.inf

    def start(self, processes: int) -> None:
        srun = ["srun", "--mpi=pmi2", "--kill-on-bad-exit"] if processes > 1 else []
        # sbatch may outlive the service, and succeed. So it holds the lock and writes the receipt.
        with _locked(self.attempt) as lock, (self.attempt.path / _RECEIPT).open("w") as receipt:
            done = _slurm(
                "sbatch",
                "--parsable",
                *self._named_clusters(),
                f"--ntasks={processes}",
                f"--time={math.ceil(self.settings.time_limit_s / 60) + 2}",
                *self.settings.sbatch_options,
                # The last one wins. Under another name, a running job would be taken for dead.
                f"--job-name={self._name}",
                *(f"--chdir={self.attempt.path}", f"--output={STDERR}", "--no-requeue"),
                "--wrap=exec " + shlex.join(srun + worker_command(self.attempt)),
                holding=(lock,),
                stdout=receipt.fileno(),
            )
        if done.returncode:
            message = f"Slurm refused the job: {without_folders(done.stderr).strip()[-500:]}"
            raise HttpError(503, "LAUNCH_FAILED", message, "Ask the operator to check Slurm.")

    def state(self) -> str | None:
        if time.monotonic() > self._ask_s:
            if _is_locked(self.attempt):
                return "It is being handed to Slurm."
            listed = self._list("--format=%T (%r)")
            self._state = f"In Slurm it is {listed.removesuffix(' (None)')}." if listed else None
            if listed is None:
                self._state = "Slurm does not answer."
            least_s, most_s = _SLURM_POLL_S
            now_s = time.monotonic()
            self._ask_s = now_s + min(max((now_s - self._since_s) / 10, least_s), most_s)
        return self._state

    def overdue(self) -> bool:
        return False  # Slurm enforces the time limit

    def stop(self) -> None:
        if time.monotonic() > self._stop_s:
            for clusters in self._places():
                _slurm("scancel", *clusters, f"--name={self._name}")
            self._since_s = self._ask_s = time.monotonic()
            self._stop_s = self._since_s + _SLURM_POLL_S[1]

    def ending(self) -> str:
        state = self._list("--format=%T", "--states=all")  # Slurm remembers for some minutes
        if state == "TIMEOUT":
            fix = "Use a shorter run or the rate engine, or ask the operator for more time."
            raise HttpError(422, "TIME_LIMIT", "Slurm ended it at its time limit.", fix)
        if state == "OUT_OF_MEMORY":
            fix = "Use a smaller workload, or ask the operator to request more memory from Slurm."
            raise HttpError(422, "MEMORY_LIMIT", "Slurm ended it at its memory limit.", fix)
        return f"Its Slurm job ended as {state}" if state else "Its Slurm job ended"

    def _list(self, *options: str) -> str | None:
        """The job's line; empty if there is no such job, and None if Slurm cannot tell."""
        missing: str | None = ""
        for clusters, needed in self._places().items():
            where = clusters or ("--sibling",)  # a federation's clusters, as scancel by default
            done = _slurm("squeue", *where, "--noheader", "--all", f"--name={self._name}", *options)
            for line in done.stdout.splitlines():
                # REVOKED is what a federation's other clusters keep of a job.
                if line and not line.startswith(("CLUSTER: ", "REVOKED")):
                    return line
            if done.returncode and needed:
                missing = None
        return missing

    def _places(self) -> dict[tuple[str, ...], bool]:
        """The options that select where the job may be, and whether an answer is needed from there.

        A federation may move it to another of the named clusters than the receipt's.
        """
        named, receipt = self._named_clusters(), None
        with suppress(FileNotFoundError):
            text = (self.attempt.path / _RECEIPT).read_text(errors="replace")
            receipt = re.search(r"^\d+(?:;(\S+))?$", text, re.MULTILINE)
        first = (f"--clusters={receipt[1]}",) if receipt and receipt[1] else ()
        return {first: True} | ({named: not receipt} if named and named != first else {})

    def _named_clusters(self) -> tuple[str, ...]:
        """The operator's choice as one option, by sbatch's own precedence."""
        given = _CLUSTERS.findall("\0".join(("", *self.settings.sbatch_options)))
        names = given[-1] if given else os.getenv("SLURM_CLUSTERS") or os.getenv("SBATCH_CLUSTERS")
        return (f"--clusters={names}",) if names else ()


Launcher = LocalLauncher | SlurmLauncher


def launcher_of(kind: str, attempt: Attempt, settings: Settings) -> Launcher:
    return (SlurmLauncher if kind == "slurm" else LocalLauncher)(attempt, settings)


def check_launcher(settings: Settings) -> None:
    if settings.launcher == "slurm" and not shutil.which("sbatch"):
        raise InputError(f"{option('launcher', 'slurm')} needs sbatch, which is not on the PATH.")
    if settings.processes > 1 and not find_spec("mpi4py"):
        raise InputError(
            "MPI is not installed.", 'In a clone of simcore, run: pip install ".[mpi]"'
        )


@contextmanager
def _locked(attempt: Attempt) -> Iterator[int]:
    """A descriptor for a child to inherit."""
    with (attempt.path / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock.fileno()


def _is_locked(attempt: Attempt) -> bool:
    try:
        with suppress(FileNotFoundError), (attempt.path / "lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False


def _slurm(
    *command: str, holding: tuple[int, ...] = (), stdout: int = subprocess.PIPE
) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, env=worker_environment(), stdin=subprocess.DEVNULL, stdout=stdout,
            stderr=subprocess.PIPE, text=True, errors="replace", timeout=_SLURM_PATIENCE_S,
            pass_fds=holding,
        )  # fmt: skip
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, "", f"{command[0]}: {type(error).__name__}")
