"""Who runs the blocks of a Program, and how events pass between them."""

from collections.abc import Sequence
from types import TracebackType
from typing import TYPE_CHECKING, Self

from simcore.engine.block import Block
from simcore.engine.program import Program
from simcore.engine.timings import Timings

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


class Team:
    """This process alone, running `size` blocks in turn. `MpiTeam` gives each its own process."""

    def __init__(self, size: int = 1) -> None:
        self.size = size
        self.own: Sequence[int] = range(size)

    def processes(self) -> tuple[int, int]:
        """How many there are in all, and how many of them on this machine."""
        return 1, 1

    def agree_on(self, program: Program, *settings: int) -> None:
        """Make sure that all are about to run the same thing."""

    def window(self, blocks: list[Block], end_ps: int) -> int:
        """Advance to `end_ps` at most, pass events on, and return the time of the earliest left."""
        outgoing = [block.advance(end_ps) for block in blocks]
        for source, events in zip(blocks, outgoing, strict=True):
            for block, (count, first, _, _) in zip(blocks, source.manifest.tolist(), strict=True):
                if count:
                    block.receive(events[first : first + count])
        return min(block.next_ps for block in blocks)

    def gather(self, own: list[Timings]) -> list[Timings]:
        """All blocks' timings on the first process, and none on the others."""
        return own

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        """Raise on all processes what any of them raised."""


def team_of(comm: "Intracomm | None") -> Team:
    if comm is None or comm.size == 1:
        return Team()
    from simcore.run.mpi import MpiTeam

    return MpiTeam(comm)
