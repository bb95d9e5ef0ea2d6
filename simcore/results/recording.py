"""What the engine noted about why a run took as long as it did, gathered over the ranks."""

from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcore.engine.timings import Record, cell_shift
from simcore.model.arrays import Ints
from simcore.model.fold import Fold

if TYPE_CHECKING:
    from simcore.results.link_recording import LinkRecording

# As the engine's `CriticalPath` and results name them. The rest of a path's time is latency.
PARTS = {
    "compute": "compute",
    "link": "link",
    "memory": "hbm",
    "queueing": "queueing",
    "stragglers": "stragglers",
    "software": "software",
    "host": "host",
    "network": "network",
    "backpressure": "backpressure",  # a file of 0.1.0 lacks these four
    "window": "window",
    "start": "start",  # of the job that ends last; the engine does not know this one
    "unsimulated": "unsimulated",
}

_CHUNK = 1 << 18  # pairs of real ranks at a time


class Recording(NamedTuple):
    """Its size does not depend on how long the run was."""

    path_ps: Ints  # the PARTS of the path to the last end of all, and then when that was
    activity_ps: Ints  # rank × (computing, exchanging meanwhile, exchanging alone)
    queue_ps: Ints  # rank × (its deepest queue, as time at the healthy rate; when)
    matrix_bytes: Ints  # from GPU to GPU or, on a large pod, between groups of them
    bin_end_ps: Ints
    busy_ps: Ints  # rank × resource × bin
    nic_traffic: NDArray[np.void]  # for each NIC, a row of `engine.timings.TRAFFIC`
    links: "LinkRecording | None" = None  # of a pod with a fabric

    @classmethod
    def of(
        cls,
        records: Sequence[Record],
        behind: NDArray[np.bool_],
        nic_traffic: NDArray[np.void],
        fold: Fold,
        matrix_bytes: Ints,
        end_ps: int,
    ) -> "Recording":
        """From each representative's record, for a run that ends at `end_ps`.

        The path ends on a rank that is furthest `behind`: those that run ahead limit nothing.
        """
        last = max(compress(records, behind), key=lambda record: record.path_ps)
        done = np.array([record.busy_ps for record in records])
        shifts, room = np.array([record.shifts for record in records]), done.shape[-1]
        shift = max((end_ps // room).bit_length(), int(shifts.max()))
        edges = np.arange(1, -(-max(end_ps, 1) >> shift) + 1)
        own_edges = np.minimum(edges << np.minimum(shift - shifts, 8)[..., None], room)
        done = np.take_along_axis(done, own_edges - 1, axis=-1)
        return cls(
            np.array([*(last.path.get(part, 0) for part in PARTS), last.path_ps]),
            np.array([record.activity_ps for record in records])[fold.orbit],
            np.array([record.queue_ps for record in records])[fold.orbit],
            matrix_bytes,
            np.minimum(edges << shift, end_ps),
            np.diff(done, prepend=0)[fold.orbit],
            nic_traffic,
        )


def traffic_matrix(records: Sequence[Record], fold: Fold, gpus: Ints, gpu_total: int) -> Ints:
    """Bytes from cell to cell of GPUs. `gpus` has each real rank's."""
    shift = cell_shift(gpu_total)
    matrix = np.zeros((((gpu_total - 1) >> shift) + 1,) * 2, np.int64)
    cell = gpus >> shift
    origin, size = np.concatenate([record.bytes_from for record in records], axis=1)
    receiver = np.repeat(np.arange(len(records)), [len(record.bytes_from.T) for record in records])
    if not fold.digits:
        np.add.at(matrix, (origin, cell[receiver]), size)
        return matrix
    sender, image = np.divmod(origin, fold.copies)
    stride = _CHUNK // fold.copies + 1
    for chunk in (slice(low, low + stride) for low in range(0, len(size), stride)):
        senders = fold.images[sender[chunk]]
        receivers = fold.turned(fold.images[receiver[chunk], image[chunk], None], by=senders)
        np.add.at(matrix, (cell[senders], cell[receivers]), size[chunk, None])
    return matrix


def gpus_per_cell(gpu_total: int, cells: int) -> int:
    """The power of two that gives a matrix of that many rows."""
    return 1 << (-(-gpu_total // cells) - 1).bit_length()
