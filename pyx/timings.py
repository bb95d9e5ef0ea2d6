"""The engine's only output."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Of finished transfers. Port times are the mean over the process's ports.
TRAFFIC = np.dtype(
    [
        (field, "<i8")
        for side in ("sent", "received")
        for field in (f"{side}_transfers", f"{side}_bytes", f"{side}_port_ps", f"{side}_memory_ps")
    ]
)


@dataclass(frozen=True, eq=False)
class Timings:
    """What one logical process did, in the iterations that it began; -1 where not reached."""

    spans_ps: NDArray[np.int64]  # iteration × operation × (start, end)
    iteration_end_ps: NDArray[np.int64]
    traffic: tuple[int, ...]  # a row of TRAFFIC

    @property
    def unfinished(self) -> bool:
        """Whether the last iteration that it began has not ended."""
        return len(self.iteration_end_ps) > 0 and self.iteration_end_ps.item(-1) < 0
