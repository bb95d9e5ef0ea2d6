"""Work that a request waits for. It has a process of its own, under the limits of a run."""

import logging
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from simcore.errors import ValidationError, Violation
from simcore.service.http_errors import HttpError, disk_full
from simcore.service.store.artifact_store import Blob
from simcore.service.store.store import Store
from simcore.service.workers.attempt import Attempt
from simcore.service.workers.launchers import worker_command, worker_environment
from simcore.service.workers.supervisor import stage
from simcore.service.workers.worker import time_is_up

_AT_ONCE, _WAITING = 2, 10
_LIMIT_S = 300


class Tasks:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._admitted = threading.Semaphore(_AT_ONCE + _WAITING)
        self._running = threading.Semaphore(_AT_ONCE)

    @contextmanager
    def done(self, job: dict[str, Any], inputs: dict[str, Blob]) -> Iterator[tuple[Any, Path]]:
        """The task's answer, and meanwhile the folder of its output."""
        if not self._admitted.acquire(blocking=False):
            message = "The service is busy reading workloads and drawing reports."
            raise HttpError(429, "BUSY", message, "Try again shortly.", retry_after_s=5)
        try:
            with tempfile.TemporaryDirectory(prefix="task-", dir=self.store.work) as folder:
                attempt = Attempt(Path(folder, "1"))
                with self._running:
                    stage(self.store, attempt, job | {"time_limit_s": _LIMIT_S}, inputs)
                    answer = _answer(attempt)
                yield answer, attempt.output
        finally:
            self._admitted.release()


def _answer(attempt: Attempt) -> Any:
    try:
        done = subprocess.run(
            worker_command(attempt), env=worker_environment(), stdin=subprocess.DEVNULL,
            capture_output=True, timeout=_LIMIT_S + 10,
        )  # fmt: skip
    except subprocess.TimeoutExpired:
        raise time_is_up(_LIMIT_S) from None
    if (outcome := attempt.read("outcome")) is None:
        attempt.check_room()
        logging.getLogger("simcore").error("A task died: %s", done.stderr.decode(errors="replace"))
        message = f"The process that read it ended with status {done.returncode}."
        raise HttpError(
            422, "UNREADABLE", message, "Check that the files are whole, and try again."
        )
    if errors := outcome.get("errors"):
        if errors[0]["code"] == "DISK_FULL":
            raise disk_full()
        raise ValidationError([Violation(**error) for error in errors])
    return outcome["summary"]
