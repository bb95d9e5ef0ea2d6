"""This machine's cores, before any process has been started on them."""

from contextvars import copy_context
from threading import Event
from typing import TYPE_CHECKING

from simcore.machine import idle_cores, usable_cores
from simcore.run.executor import Executor, Progress, RunSeeds, blocks

if TYPE_CHECKING:
    from simcore.results.result import Result

_START_S = 0.6  # of MPI, Python and its imports


class ProcessesWanted(Exception):
    """Partitions pay: the caller should start this many MPI processes, and begin again there."""

    def __init__(self, count: int) -> None:
        self.count = count


class LocalCores(Executor):
    """Stands in for a communicator. Seeds run in threads, since the engine holds no GIL."""

    rank = 0

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.may_choose = True
        self.reserved = False  # whether the cores are this run's, whatever else runs now
        self._partitions = self.cores()

    def processes(self) -> tuple[int, int]:
        return self.cores(), self.cores()

    def cores(self) -> int:
        return min(self.size, usable_cores())

    def reserve(self) -> int:
        """A partition that must share its core holds up every window."""
        self._partitions = self.cores() if self.reserved else min(self.size, idle_cores())
        return self._partitions

    def start_s(self, preprocessing_s: float) -> float:
        return _START_S + preprocessing_s

    def start(self) -> None:
        raise ProcessesWanted(self._partitions)

    def share_seeds(self, run: RunSeeds, seeds: range, progress: Progress | None) -> list["Result"]:
        from concurrent.futures import ThreadPoolExecutor

        first, *others = blocks(seeds, min(self.cores(), len(seeds)))
        stopped = Event()

        def go_on(*_: float) -> None:
            if stopped.is_set():
                raise InterruptedError

        with ThreadPoolExecutor(len(others)) as threads:
            try:
                later = [threads.submit(copy_context().run, run, part, go_on) for part in others]
                return run(first, progress) + [each for part in later for each in part.result()]
            finally:
                stopped.set()
