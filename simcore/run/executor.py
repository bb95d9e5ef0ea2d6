"""Runs the partitions of a Program through a window, and passes events between them."""

from collections.abc import Sequence
from types import TracebackType
from typing import Self

from simcore.engine.partition import Partition
from simcore.engine.program import Program
from simcore.engine.timings import Timings


class Executor:
    """Runs `size` partitions in turn, in this process. `MpiExecutor` gives each a process."""

    def __init__(self, size: int = 1) -> None:
        self.size = size
        self.local: Sequence[int] = range(size)  # the partitions of this process

    def processes(self) -> tuple[int, int]:
        """How many there are in all, and how many of them on this machine."""
        return 1, 1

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

    def gather(self, timings: list[Timings]) -> list[Timings]:
        """All partitions' timings on the first process, and none on the others."""
        return timings

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        """Raise on all processes what any of them raised."""
