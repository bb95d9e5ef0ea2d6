"""A worker's limits, progress and outcome. It has neither the database nor the secret."""

import errno
import json
import os
import resource
import shutil
import signal
import time
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, NoReturn

from simcore import api, presets
from simcore.errors import (
    MemoryLimitError,
    SimcoreError,
)
from simcore.model.pod import Pod
from simcore.protocol import STAGES
from simcore.run.local_cores import LocalCores
from simcore.service.http_errors import HttpError, disk_full
from simcore.service.workers.archives import unpacked_here
from simcore.service.workers.attempt import WORKLOAD, Attempt
from simcore.units import format_progress, format_size, format_time

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

    from simcore.model.workload import Workload

_PROGRESS_S, _LOG_S = 0.25, 10
LESS_TIME = "Use a smaller workload, a shorter run or the rate engine, or ask the operator."


def explained(error: Exception, memory_limit_bytes: int) -> SimcoreError:
    """The error to report. A writer's or another process's error may stand for a system error."""
    numbers = _error_numbers(error)
    if numbers & {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}:
        return disk_full()
    fix = "Use a smaller workload or fewer iterations, or ask the operator for more memory."
    if isinstance(error, MemoryLimitError):
        return HttpError(422, "MEMORY_LIMIT", error.message, fix)
    if isinstance(error, MemoryError) or errno.ENOMEM in numbers:
        limit = format_size(memory_limit_bytes)
        return HttpError(422, "MEMORY_LIMIT", f"It needs more than {limit} of memory.", fix)
    if isinstance(error, SimcoreError):
        return error
    raise error


def _error_numbers(error: BaseException | None) -> set[int | None]:
    """The errno of an error, and of those that led to it."""
    if error is None:
        return set()
    return {getattr(error, "errno", None)} | _error_numbers(error.__cause__ or error.__context__)


def time_is_up(limit_s: float) -> HttpError:
    message = f"It took longer than {format_time(limit_s * 1e6)}."
    return HttpError(422, "TIME_LIMIT", message, LESS_TIME)


class Worker:
    def __init__(self, attempt: Attempt, comm: "Intracomm | LocalCores | None") -> None:
        self.attempt, self.comm, self.is_root = attempt, comm, not (comm and comm.rank)
        self.job = json.loads((attempt.job / "job.json").read_bytes())
        self.started = self._progress_written = self._logged = time.time()
        self.stage, self.timings_s = "preprocessing", dict[str, float]()
        self._apply_limits()
        self._write_progress(0, 0)

    def _apply_limits(self) -> None:
        def stop(*_: object) -> NoReturn:
            # To raise from here could strike inside an exchange with the other processes.
            try:
                self.fail(time_is_up(self.job["time_limit_s"]))
            finally:
                os._exit(1)  # and the launcher ends the others

        if self.is_root:
            signal.signal(signal.SIGALRM, stop)
            signal.setitimer(signal.ITIMER_REAL, self.job["time_limit_s"])
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if hard == resource.RLIM_INFINITY or hard > self.job["memory_limit_bytes"]:
            resource.setrlimit(resource.RLIMIT_DATA, (self.job["memory_limit_bytes"], hard))

    def _write_progress(self, done: float, sim_time_us: float) -> None:
        if self.is_root:
            state = {"started": self.started, "stage": self.stage}
            self.attempt.write("progress", **state, done=done, sim_time_us=sim_time_us)

    def progress(self, done: float, sim_time_us: float) -> None:
        begins, self.stage, now = self.stage != "simulation", "simulation", time.time()
        if begins or now > self._progress_written + _PROGRESS_S:
            self._progress_written = now
            self._write_progress(done, sim_time_us)
        if now > self._logged + _LOG_S:
            self._logged = now
            so_far = format_progress(done, now - self.started)
            at = f"; at {format_time(sim_time_us)} of simulated time" if sim_time_us else ""
            self.log(f"{so_far}{at}.")

    def engine_ran_since(self, begun: float) -> None:
        """Ends the engine's stage, of a job that does not time itself."""
        self.stage = "publish"
        times_s = begun - self.started, time.time() - begun, 0.0
        self.timings_s = dict(zip(STAGES[1:], times_s, strict=True))

    def log(self, text: str) -> None:
        if self.is_root:
            self.attempt.log(text)

    def fail(self, error: SimcoreError) -> None:
        if error.code == "DISK_FULL":
            shutil.rmtree(self.attempt.output, ignore_errors=True)
        folder = f"{self.attempt.job}/"
        errors = [replace(v, message=v.message.replace(folder, "")) for v in error.violations]
        self.conclude(errors=list(map(asdict, errors)))

    def conclude(self, **outcome: Any) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        if self.is_root:
            files = (*self.attempt.output.rglob("*"), *self.attempt.kept.rglob("*"))
            for file in files:  # the outcome must not outlive them
                descriptor = os.open(file, os.O_RDONLY)
                os.fsync(descriptor)
                os.close(descriptor)
            times = {"started": self.started, "ended": time.time(), "timings_s": self.timings_s}
            self.attempt.write("outcome", **outcome, **times, stage=self.stage)

    def workload(self, pod: Pod | None = None) -> "Workload":
        if name := self.job.get("bundled"):
            return api.load_workload(presets.workload_path(name), pod=pod)
        read = self.uploaded(WORKLOAD, self.job["reading"], pod)
        return read.changed(name=self.job.get("workload_name") or read.name)

    def uploaded(self, folder: str, reading: dict[str, Any], pod: Pod | None = None) -> "Workload":
        (upload,) = (self.attempt.job / folder).iterdir()
        with unpacked_here(upload, self.attempt.path, self.job["unpacked_limit_bytes"]) as source:
            return api.load_workload(source, pod=pod, paths=False, **reading)
