"""Takes one attempt from its claim to its end. It can begin at any point, as after a restart."""

import json
import logging
import os
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from simcore.errors import SimcoreError
from simcore.service.http_errors import HttpError, disk_full
from simcore.service.settings import Settings
from simcore.service.store.artifact_store import Blob
from simcore.service.store.database import Row, is_full, now
from simcore.service.store.store import Store, attached
from simcore.service.workers import queue
from simcore.service.workers.attempt import Attempt, without_folders
from simcore.service.workers.launchers import Launcher, launcher_of
from simcore.service.workers.publishing import publish

_log = logging.getLogger("simcore")

_POLL_S = 0.05
_EXIT_S = 5  # for a worker to exit once it has an outcome, or has been stopped
_MOST_FAULTS = 3  # of the service's own, before the run fails of them


def stage(store: Store, attempt: Attempt, job: dict[str, Any], inputs: dict[str, Blob]) -> None:
    """Put all that a worker needs into its folder."""
    attempt.output.mkdir(parents=True, exist_ok=True)
    (attempt.job / "job.json").write_text(json.dumps(_limits(store.settings) | job))
    for name, blob in inputs.items():
        store.artifacts.copy(blob.address, attempt.job / name)


def attempt_of(store: Store, run: Row) -> Attempt:
    return Attempt(store.work / run.id / str(run.attempt))


class Supervisor:
    def __init__(
        self, store: Store, run: Row, stopping: threading.Event, ended: Callable[[], None]
    ) -> None:
        self.store, self.run_id, self.stopping = store, run.id, stopping
        self.waiting_for: str | None = None  # what the launcher says
        self.cancelling = False  # set by the dispatcher, so that no supervisor polls the database
        self._number, self._attempt = run.attempt, attempt_of(store, run)
        self._launcher: Launcher | None = None
        self._ended, self._faults = ended, 0

    def supervise(self) -> None:
        """Call this again if it raises, as when the database is unreachable."""
        run = queue.find(self.store, self.run_id)
        if run is None or run.status not in queue.ACTIVE or run.attempt != self._number:
            return  # the last commit took effect, though its answer was lost
        try:
            if (outcome := self._await_outcome(run)) is not None:
                self._end(outcome)
        except Exception as error:
            self._fail(self._cause(error))

    def _reread(self) -> Row:
        run = queue.find(self.store, self.run_id)
        assert run  # only a run that has ended can be deleted
        return run

    def _await_outcome(self, run: Row) -> dict[str, Any] | None:
        """The attempt's outcome; None if the service stops first, or there is to be another."""
        attempt, launcher = self._attempt, self._launch(run)
        while (outcome := attempt.read("outcome")) is None:
            if (state := launcher.state()) is None:
                with suppress(OSError):
                    os.listdir(attempt.path)  # noqa: PTH208  NFS remembers that it was missing
                outcome = attempt.read("outcome")  # it may have come just now
                break
            self.waiting_for = state
            if run.status == "starting" and (progress := attempt.read("progress")):
                self._started(run, progress["started"])
                run = self._reread()
            if self.cancelling or launcher.overdue():
                launcher.stop()
            if self.stopping.wait(_POLL_S):
                return None
        if outcome is None:
            return self._after_death(self._reread(), launcher)
        self._started(run, outcome["started"])
        return dict(outcome)

    def _launch(self, run: Row) -> Launcher:
        """The launcher of the attempt's worker, which is started if there has been none."""
        settings, attempt = self.store.settings, self._attempt
        if self._launcher:
            return self._launcher
        launch = attempt.read("launch")
        launcher = launcher_of(launch["by"] if launch else settings.launcher, attempt, settings)
        begun = launch and (launcher.state() or (attempt.path / "progress.json").exists())
        if not (begun or run.cancelling):
            with self.store.db.read() as connection:
                inputs = attached(connection, run.id)
            stage(self.store, attempt, run.job, inputs)
            attempt.write("launch", by=settings.launcher)
            attempt.log(f"Attempt {run.attempt}, launcher {settings.launcher}.")
            # More processes speed up only a study, and the line engine.
            gains = run.kind == "study" or run.job["request"]["engine"] == "line"
            usual = settings.processes if gains else 1
            processes = run.job["request"]["processes"] or usual
            launcher = launcher_of(settings.launcher, attempt, settings)
            launcher.start(
                min(processes, settings.processes) if run.kind in ("run", "study") else 1
            )
        self._launcher = launcher
        return launcher

    def _started(self, run: Row, started_s: float) -> None:
        if run.status != "starting":
            return
        started = min(max(int(started_s * 1e6), run.created), now())  # by another node's clock
        request = run.job["request"]
        with self.store.db.write() as connection:
            if queue.move(connection, run, status="running", started=started):
                queue.emit_event(
                    connection, run, "simulation_started", f"Attempt {run.attempt} started.",
                    pod_id=request["pod_id"], gpu_total=run.job["gpu_total"], seed=request["seed"],
                    mapping="custom" if isinstance(request["mapping"], list)
                    else request["mapping"] or "linear",
                )  # fmt: skip

    def _after_death(self, run: Row, launcher: Launcher) -> dict[str, Any] | None:
        attempt = self._attempt
        if run.cancelling:
            return {}
        message = f"{launcher.ending()}."
        attempt.check_room()
        if stderr := attempt.stderr_tail():
            _log.warning("The worker of run %s ended with:\n%s", run.id, stderr)
            attempt.log(without_folders(stderr))
        if run.attempt >= self.store.settings.attempts:
            fix = f"Attempt {run.attempt} was its last. Read its log; 137 often means no memory."
            return _failure(HttpError(500, "ENGINE_FAILURE", message, fix))
        attempt.log(f"{message} It will be tried again.")
        with self.store.db.write() as connection:
            if queue.move(connection, run, status="starting", attempt=run.attempt + 1):
                queue.emit_event(
                    connection, run, "run_retried", f"{message} It will be tried again."
                )
        shutil.rmtree(attempt.path, ignore_errors=True)  # any process of it that is left now fails
        return None

    def _cause(self, error: Exception) -> SimcoreError:
        """What the run fails of. An error that may pass is raised again."""
        if isinstance(error, SimcoreError):
            return error
        if is_full(error):
            self.store.free_reserve()
            return disk_full()
        self._faults += not isinstance(error, sa.exc.SQLAlchemyError)
        if self._faults < _MOST_FAULTS:
            raise error
        _log.error("Run %s cannot be carried out.", self.run_id, exc_info=error)
        fix = "Give the operator this run's id."
        return HttpError(500, "INTERNAL", "The service failed at this run.", fix)

    def _fail(self, error: SimcoreError) -> None:
        if self._launcher:
            self._launcher.stop()
            self._let_exit()
        failure = _failure(error)
        with suppress(FileNotFoundError, NotADirectoryError):
            # First, or a restart would publish a success whose output is gone.
            (self._attempt.path / "outcome.json").unlink()
            failure["stage"] = "publish"
        shutil.rmtree(self._attempt.output, ignore_errors=True)
        self._end(failure)

    def _end(self, outcome: dict[str, Any]) -> None:
        with self.store.artifacts.claiming():
            publish(self.store, self._reread(), self._attempt, outcome)
        self._ended()
        self._let_exit()
        shutil.rmtree(self._attempt.job, ignore_errors=True)

    def _let_exit(self) -> None:
        deadline_s = time.monotonic() + _EXIT_S
        while self._launcher and self._launcher.state():
            if time.monotonic() > deadline_s:
                return self._launcher.stop()
            time.sleep(_POLL_S)
        return None


def _failure(error: SimcoreError) -> dict[str, Any]:
    return {"errors": [asdict(violation) for violation in error.violations]}


def _limits(settings: Settings) -> dict[str, float]:
    return {
        "time_limit_s": settings.time_limit_s,
        "memory_limit_bytes": settings.memory_limit_bytes,
        "unpacked_limit_bytes": 4 * settings.upload_limit_bytes,
    }
