"""Runs the partitions of a Program through a window, and passes events between them."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from types import TracebackType
from typing import TYPE_CHECKING, Self, TypeVar

from simcore.engine.partition import Partition
from simcore.engine.program import Program

if TYPE_CHECKING:
    from simcore.results.result import Result

Progress = Callable[[float, float], None]  # the fraction done, and the simulated microseconds
RunSeeds = Callable[[range, Progress | None], list["Result"]]

_T = TypeVar("_T")


class Executor:
    """Runs `size` partitions in turn, in this process. `MpiExecutor` gives each a process."""

    def __init__(self, size: int = 1) -> None:
        self.size = size
        self.local: Sequence[int] = range(size)  # the partitions of this process
        self.may_choose = False  # whether to partition only where that pays

    def processes(self) -> tuple[int, int]:
        """How many there are in all, and how many of them on this machine."""
        return 1, 1

    def cores(self) -> int:
        """How many of them can run at once."""
        return 1

    def from_first(self, value: _T) -> _T:
        """The first process's value, on all."""
        return value

    def reserve(self) -> int:
        """Settle the number of partitions, and return it."""
        return self.size

    def start_s(self, preprocessing_s: float) -> float:
        """The real time until the partitions could begin."""
        return 0

    def start(self) -> None:
        """Get the partitions their processes."""

    def share_seeds(self, run: RunSeeds, seeds: range, progress: Progress | None) -> list["Result"]:
        """Run a block of the seeds on each process. Only the first gets the runs."""
        return run(seeds, progress)

    def agree_on(self, program: Program, *settings: int) -> None:
        """Make sure that all are about to run the same thing."""

    def window(self, partitions: list[Partition], end_ps: int) -> int:
        """Advance to `end_ps` at most, pass events on, and return the time of the earliest left."""
        outgoing = [partition.advance(end_ps) for partition in partitions]
        for source, events in zip(partitions, outgoing, strict=True):
            counts = source.send_counts.tolist()
            for partition, (count, first, _, _) in zip(partitions, counts, strict=True):
                if count:
                    partition.receive(events[first : first + count])
        return min(partition.next_ps for partition in partitions)

    def gather(self, items: list[_T]) -> list[_T]:
        """All processes' items on the first process, and none on the others."""
        return items

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        """Raise on all processes what any of them raised."""


def blocks(seeds: range, count: int) -> list[range]:
    """Blocks of adjacent seeds. The first is the longest, so its progress stands for all."""
    edges = (-(-len(seeds) * index // count) for index in range(count + 1))
    return [seeds[low:high] for low, high in pairwise(edges)]
