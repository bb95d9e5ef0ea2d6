from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .program import Program
from .timings import Timings

NEVER: int
NO_EVENTS: NDArray[np.uint8]

class Block:
    """The logical processes of a Program from `edges[index]` up to `edges[index + 1]`."""

    # Describes what `advance` last returned, with a row for each block: how many events are for it,
    # the first of them, how many there are for all, and the earliest time of those and its own.
    manifest: NDArray[np.int64]

    def __init__(
        self, program: Program, edges: Sequence[int], index: int, *, by_line: bool, seed: int
    ): ...
    @property
    def next_ps(self) -> int:
        """The time of its next event, or NEVER."""

    @property
    def progress(self) -> tuple[int, int, int, int]:
        """Operations ended, transfers and lines carried, and the latest iteration begun."""

    def advance(self, end_ps: int, effort: int = ...) -> NDArray[np.uint8]:
        """Handle events before `end_ps`, and return those for other blocks, one to a row.

        It returns early, after some milliseconds, once `effort` elementary steps are spent; that
        is when Python sees Ctrl-C. Raises `OverflowError` when the clock runs out.
        """

    def receive(self, records: NDArray[np.uint8]) -> None:
        """Take the events that other blocks' `advance` returned for this one."""

    def finish(self) -> list[Timings]:
        """End the run and hand over the timings of each process."""
