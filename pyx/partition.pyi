from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .program import Program
from .timings import LinkTimings, Timings

class Partition:
    """The logical processes of a Program from `edges[index]` up to `edges[index + 1]`."""

    # Describes what `advance` last returned, with a row for each partition: the bytes for that one,
    # where they start, the bytes for all, and the earliest time of those events and of its own.
    send_counts: NDArray[np.int64]

    def __init__(
        self,
        program: Program,
        edges: Sequence[int],
        index: int,
        *,
        by_line: bool,
        seed: int,
        shortcuts: bool = ...,
    ): ...
    @property
    def next_ps(self) -> int:
        """The time of its next event, or NEVER."""

    @property
    def progress(self) -> tuple[int, int, int, int]:
        """Operations ended, transfers and lines carried, and the latest iteration begun."""

    @property
    def ambiguous(self) -> bool:
        """Whether a folded Program has met a tie that its symmetry may break: the run is void."""

    @property
    def shortcuts_taken(self) -> dict[str, int]:
        """The fields of `Taken`, in `shortcuts/lone.pxd`."""

    def advance(self, end_ps: int, work_budget: int = ...) -> NDArray[np.uint8]:
        """Handle events before `end_ps`, and return those for other partitions, as bytes.

        It returns early, after some milliseconds, once `work_budget` elementary steps are spent;
        that is when Python sees Ctrl-C. Raises `OverflowError` when the clock runs out.
        """

    def receive(self, records: NDArray[np.uint8]) -> None:
        """Take the events that other partitions' `advance` returned for this one."""

    def finish(self) -> list[Timings]:
        """End the run and hand over the timings of each process."""

    def link_timings(self, end_ps: int) -> LinkTimings:
        """Of a Program with links, after a run that lasted so long."""
