"""The engine's only output."""

from typing import NamedTuple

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


_MOST_CELLS = 256
RESOURCES = ("compute", "port_out", "hbm_read", "port_in", "hbm_write")
# The last fields of `Meter`, in stats/meter.pxd.
PEAKS = ("deepest", "deepest_at_ps", "fullest", "longest_stall_ps", "blamed_ps")


def cell_shift(gpus: int) -> int:
    """Sources are counted in *cells* of 2^shift GPUs, so that there are at most 256."""
    return ((gpus - 1) // _MOST_CELLS).bit_length()


class Record(NamedTuple):
    """Why one logical process took as long as it did."""

    path: dict[str, int]  # to its last end; the `CriticalPath` of `stats/critical_path.pxd`
    path_ps: int
    activity_ps: tuple[int, int, int]  # computing, exchanging meanwhile, and exchanging alone
    queue_ps: tuple[int, int]  # its deepest, as time at its full rate, and when
    # A row of cells, and one of bytes. In a folded Program a cell is a source × copies, plus the
    # image of this process that it sent to.
    bytes_from: NDArray[np.int64]
    shifts: list[int]  # for each of RESOURCES, a bin is 2^shift ps wide
    busy_ps: NDArray[np.int64]  # RESOURCES × bin: from the start to the bin's end


class Timings(NamedTuple):
    """What one logical process did, in the iterations that it began; -1 where not reached."""

    spans_ps: NDArray[np.int64]  # iteration × operation × (start, end)
    iteration_end_ps: NDArray[np.int64]
    traffic: tuple[int, ...]  # a row of TRAFFIC
    record: Record

    @property
    def unfinished(self) -> bool:
        """Whether the last iteration that it began has not ended."""
        return len(self.iteration_end_ps) > 0 and self.iteration_end_ps.item(-1) < 0


class LinkTimings(NamedTuple):
    """What each link did. Its bytes are those of all the real links that it stands for."""

    shift: int  # a bin is 2^shift ps wide
    # Bin × link × (busy ps, stalled ps, queued bytes × ps), from the start to the bin's end.
    totals: NDArray[np.float64]
    peaks: NDArray[np.float64]  # link × PEAKS
    carried: NDArray[np.float64]  # job × link: bytes of data
    flows: NDArray[np.void]  # rows of `program.FlowRecord`
    routes: list[list[int]]  # the links of each route that those name, hop by hop
