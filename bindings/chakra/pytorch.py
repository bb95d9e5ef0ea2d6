"""Restores the order of GPU work in a PyTorch capture, where nothing waits for a GPU node."""

import numpy as np
from numpy.typing import NDArray

from simcore.bindings.chakra.trace import Trace
from simcore.bindings.warning_counts import WarningKind
from simcore.errors import WorkloadError
from simcore.model.arrays import Ints
from simcore.model.operations import OpType

COMMS_RECORD = b"record_param_comms"  # a host node for each call into a process group

_INFERRED = WarningKind(
    "TRACE_WAITS_INFERRED",
    "A PyTorch capture has no waits between streams, so they are inferred: a collective waits for "
    "the kernel launched before it, and the kernel after a recorded wait() for the collective. "
    "The host's time between operators is not recorded, so the real step may take longer.",
)
_NO_WAITS = WarningKind(
    "TRACE_NO_WAITS",
    "No wait() follows {count:,} collectives that have their own stream, so no compute waits for "
    "them.",
)


def inferred_edges(trace: Trace, ops: NDArray[np.void]) -> Ints:
    """Rows of (waiter, awaited), as places in the file. Ids count launches, in order."""
    by_id = np.argsort(trace.nodes["id"])
    types, streams = ops["type"][by_id], ops["stream"][by_id]
    launches = np.flatnonzero(types != OpType.HOST)  # like all below: places in id order
    if not len(launches):
        raise WorkloadError(
            f"{trace.path}: rank {trace.rank} has only CPU nodes, with no GPU kernel or "
            "collective: the host trace was not linked to a device trace.",
            "Link it to the same run's Kineto trace with chakra_trace_link, and convert again.",
        )
    queued = launches[np.argsort(streams[launches], kind="stable")]
    in_stream_order = np.column_stack([queued[1:], queued[:-1]])[np.diff(streams[queued]) == 0]

    kernels = np.flatnonzero(types == OpType.COMPUTE)
    calls = np.flatnonzero((types >= OpType.SEND) | (types == OpType.UNSIMULATED))
    calls = calls[~np.isin(streams[calls], streams[kernels])]  # the others are in order already
    waits = [place for place in trace.named(COMMS_RECORD) if b"'wait'" in trace.inputs(place)]
    waits_at = np.flatnonzero(np.isin(by_id, waits))

    starts = np.column_stack([calls, _last_before(kernels, calls)])
    resumes = np.column_stack([_first_after(kernels, waits_at), _last_before(calls, waits_at)])
    edges = np.concatenate([in_stream_order, starts, resumes])

    trace.tables.warnings[_INFERRED] += 1
    trace.tables.warnings[_NO_WAITS] += int((calls > waits_at.max(initial=-1)).sum())
    return by_id.take(edges[(edges >= 0).all(axis=1)])


def _last_before(among: Ints, points: Ints) -> Ints:
    return np.append(-1, among)[np.searchsorted(among, points)]


def _first_after(among: Ints, points: Ints) -> Ints:
    return np.append(among, -1)[np.searchsorted(among, points)]
