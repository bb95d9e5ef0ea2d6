"""The thread that starts pending runs, gives each active one a supervisor, and tidies up."""

import logging
import shutil
import threading
import time
from collections.abc import Callable

from simcore.protocol import ENDED
from simcore.service.store.database import ID
from simcore.service.store.store import Store
from simcore.service.workers import queue
from simcore.service.workers.supervisor import Supervisor

_log = logging.getLogger("simcore")

_POLL_S = 1  # at the latest; a submission or a run's end wakes the dispatcher
_REST_S = 0.05  # between polls, so that a burst of submissions shares a few
_CHORES_S = 60


class Dispatcher:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.chores: list[Callable[[], None]] = [store.keep_reserve, store.expire, self._clean]
        self.supervisors: dict[str, Supervisor] = {}
        self.polled_s = time.monotonic()  # of the last poll of the queue without an error
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._served: dict[str, float] = {}  # when each tenant last had a run started
        loops = self._dispatch, self._run_chores
        self._loops = [threading.Thread(target=loop, daemon=True) for loop in loops]
        self._threads: list[threading.Thread] = []  # of the supervisors

    def start(self) -> None:
        for leftover in self.store.work.glob("task-*"):
            shutil.rmtree(leftover, ignore_errors=True)
        for thread in self._loops:
            thread.start()

    def stop(self) -> None:
        """Workers go on, and what they leave is published after the next start."""
        self._stopping.set()
        self.wake()
        for thread in self._loops:
            thread.join()
        for thread in self._threads:
            thread.join()

    def wake(self) -> None:
        self._woken.set()

    def _dispatch(self) -> None:
        while not self._stopping.is_set():
            self._woken.clear()
            _guarded(self._poll)
            self._stopping.wait(_REST_S)
            self._woken.wait(_POLL_S)

    def _poll(self) -> None:
        db, workers = self.store.db, self.store.settings.workers
        while not self._stopping.is_set():
            supervised = dict(self.supervisors)  # before the query, so none has just ended unseen
            with db.read() as connection:
                active = queue.cancelling(connection)
                run = queue.next_to_start(connection, workers, self._served)
            for run_id, cancelling in active.items():
                (supervised.get(run_id) or self._start_supervisor(run_id)).cancelling = cancelling
            if run is None:
                break
            with db.write() as connection:
                queue.move(connection, run, status="starting", attempt=run.attempt + 1)
            self._served[run.tenant_id] = time.monotonic()
        self.polled_s = time.monotonic()

    def _start_supervisor(self, run_id: str) -> Supervisor:
        run = queue.find(self.store, run_id)
        assert run  # an active run ends only by its supervisor
        supervisor = Supervisor(self.store, run, self._stopping, self.wake)
        self.supervisors[run_id] = supervisor
        thread = threading.Thread(target=self._supervise, args=[supervisor], daemon=True)
        try:
            thread.start()
        except RuntimeError:  # there are too many
            del self.supervisors[run_id]
            raise
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        return supervisor

    def _supervise(self, supervisor: Supervisor) -> None:
        while not (_guarded(supervisor.supervise) or self._stopping.wait(_POLL_S)):
            pass
        del self.supervisors[supervisor.run_id]
        self.wake()

    def _run_chores(self) -> None:
        while not self._stopping.is_set():
            for chore in self.chores:
                _guarded(chore)
            self._stopping.wait(_CHORES_S)

    def _clean(self) -> None:
        """Remove the folders that a kill left behind."""
        for folder in self.store.work.iterdir():
            if ID.fullmatch(folder.name):
                run = queue.find(self.store, folder.name)
                if run is None or run.status in ENDED:
                    shutil.rmtree(folder, ignore_errors=True)


def _guarded(step: Callable[[], None]) -> bool:
    """The database may be away for a while, and the queue must outlast that."""
    try:
        step()
    except Exception:
        _log.exception("A step of the queue failed, and will be tried again.")
        return False
    return True
