import numpy as np
from numpy.typing import NDArray

from .program import Program
from .timings import Timings

NEVER: int

class Block:
    """The logical processes `first` to `end - 1` of a Program."""

    def __init__(self, program: Program, first: int, end: int, *, by_line: bool, seed: int): ...
    @property
    def next_ps(self) -> int:
        """The time of its next event, or NEVER."""

    @property
    def progress(self) -> tuple[int, float, int]:
        """Operations ended, bytes carried, and the latest iteration begun."""

    def advance(self, end_ps: int, effort: int = ...) -> NDArray[np.uint8]:
        """Handle events before `end_ps`, and return those for other blocks, one to a row.

        It returns early, after some milliseconds, once `effort` elementary steps are spent; that
        is when Python sees Ctrl-C. Raises `OverflowError` when the clock runs out.
        """

    def receive(self, records: NDArray[np.uint8]) -> None:
        """Take its own among the events that another block's `advance` returned."""

    def finish(self) -> list[Timings]:
        """End the run and hand over the timings of each process."""
