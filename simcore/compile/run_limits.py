"""Refuses, before it starts, a run that cannot fit the clock or the memory for timings."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from simcore.errors import LimitError, WorkloadError, option
from simcore.limits import MAX_TIME_PS
from simcore.machine import most_timings
from simcore.model.arrays import Ints
from simcore.model.fold import Fold
from simcore.model.operations import NONE
from simcore.model.workload import Workload

CLOCK = f"the clock, which holds {MAX_TIME_PS // (86_400 * 10**12)} days"

_MOST_BYTES = 2**62  # that one run may move, so that every count fits in 64 bits


def iterations_to_run(
    fold: Fold,
    durations_ps: Sequence[Ints],
    sending_ps: NDArray[np.float64],
    sent_bytes: float,
    until_ps: int | None,
) -> int:
    """The workload's `repeat` or, to run until a time, the most iterations that may be kept.

    The check on time uses a lower bound; the engine stops a run that overflows all the same.
    """
    workload = fold.workload
    identical = workload.identical_ranks()
    compute_ps = {
        rank: _least_compute_ps(workload.per_rank[rank].graph.ops["stream"], durations_ps[rank])
        for rank in set(identical)
    }
    least_ps = np.maximum([compute_ps[rank] for rank in identical], sending_ps)
    op_counts = np.array([len(durations) for durations in durations_ps])
    wanted = workload.repeat if until_ps is None else 1
    refuse_overflow(workload, int(fold.representatives[least_ps.argmax()]), least_ps.max() * wanted)

    ops, sent_bytes = int(op_counts.sum()) * fold.copies, sent_bytes * fold.copies
    timings = ops + fold.whole.ranks
    most = min(most_timings() // timings, int(_MOST_BYTES / max(sent_bytes, 1)))
    if wanted > most:
        raise LimitError(
            f"{workload.name}: {wanted:,} iterations of {ops:,} operations over all "
            f"ranks are too many: in this machine's memory a run may time {most_timings():,} "
            "operations, and it may move 4 EiB.",
            f"Set repeat to {most:,} or less." if most else "Make the workload smaller.",
        )
    if until_ps is None:
        return wanted

    matching, timeless = workload.matching, least_ps == 0
    timeless[matching.rank[np.repeat(fold.sizes > 1, matching.size)]] = False
    stuck = fold.representatives[timeless & ((op_counts > 0) | timeless.all())]
    if len(stuck):
        raise WorkloadError(
            f"{workload.name}: an iteration of rank {stuck[0]} takes no time, so repeating it "
            f"would never reach {option('until')}.",
            f"Give it an operation that takes time, or leave {option('until')} out.",
        )
    return most


def _least_compute_ps(stream: NDArray[np.int32], durations_ps: Ints) -> float:
    """The longest operation, or the busiest stream."""
    per_stream = np.bincount(stream - NONE, durations_ps)[1:]
    return float(max(durations_ps.max(initial=0), per_stream.max(initial=0)))


def refuse_overflow(workload: Workload, rank: int, least_ps: float) -> None:
    if least_ps > MAX_TIME_PS:
        raise LimitError(
            f"{workload.name}: rank {rank} needs at least {least_ps / 86_400e12:.3g} days of "
            f"simulated time, which would overflow {CLOCK}.",
            "Lower repeat, the durations or the sizes, or check their units.",
        )
