"""What other simulators will see differently in an export. `docs/traces.md` has the reasons."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from simcore.bindings.chakra.operations import PS_PER_US
from simcore.bindings.chakra.trace import Mask
from simcore.bindings.chakra.writer import Export, whole_micros
from simcore.bindings.warning_counts import WarningCounts, WarningKind, counted_warnings
from simcore.errors import CodedWarning
from simcore.model.arrays import Ints
from simcore.model.operations import NONE, OpType, Rank

_CHUNKS = 16  # ASTRA-sim may split a shard into so many, and divides by their size
_LACKED = (OpType.REDUCE, OpType.GATHER, OpType.SCATTER, OpType.BARRIER)
_ROUNDED = WarningKind(
    "EXPORT_DURATIONS_ROUNDED",
    "Chakra has whole microseconds, so other simulators see durations rounded to the nearest "
    "({count:,} in an iteration).",
)
_JITTER = WarningKind(
    "EXPORT_NO_JITTER",
    "Other simulators see no jitter, only mean durations ({count:,} in an iteration).",
)
_ALGORITHM = WarningKind(
    "EXPORT_NO_ALGORITHM",
    "Other simulators choose their own algorithms, whatever a collective names "
    "({count:,} in an iteration).",
)
_ROOT = WarningKind(
    "EXPORT_NO_ROOT",
    "Chakra has no root, so other simulators do not see one that is not the group's first rank "
    "({count:,} in an iteration).",
)
_UNEVEN = WarningKind(
    "EXPORT_ALL_TO_ALL_EVEN",
    "Other simulators see an uneven all_to_all as an even one that moves as many bytes "
    "({count:,} in an iteration).",
)
_FLOPS = WarningKind(
    "EXPORT_NO_DURATION",
    "ASTRA-sim times compute without a duration only with roofline-enabled, which needs FLOPs and "
    "bytes on all compute; otherwise it takes 1 ns ({count:,} in an iteration).",
)
_STOPS = WarningKind(
    "EXPORT_COLLECTIVE_UNSUPPORTED",
    "ASTRA-sim has no reduce, gather, scatter or barrier, and stops at the first "
    "({count:,} in an iteration).",
)
_BROADCAST = WarningKind(
    "EXPORT_BROADCAST_UNTIMED",
    "ASTRA-sim does not simulate a broadcast, which takes 1 ns there ({count:,} in an iteration).",
)
_EMPTY = WarningKind(
    "EXPORT_COLLECTIVE_TOO_SMALL",
    "ASTRA-sim may never finish a collective of one rank, or an all_gather of a few bytes "
    "({count:,} in an iteration).",
)
_STREAMS = CodedWarning(
    "EXPORT_STREAMS_IGNORED",
    "ASTRA-sim ignores streams. A rank runs one compute, one host operation and one collective or "
    "send at a time there, which may lose overlap or deadlock.",
)


def caveats(export: Export) -> list[CodedWarning]:
    workload = export.workload
    sizes = np.array([*map(len, workload.groups), 0])
    counts: WarningCounts = Counter()
    for rank in workload.per_rank:
        for kind, found in _differences(rank, sizes):
            counts[kind] += int(np.count_nonzero(found))
        counts[_UNEVEN] += export.uneven(rank)
    warnings = list(counted_warnings(counts))
    if any(map(_may_overlap, {rank.graph: rank for rank in workload.per_rank}.values())):
        warnings.append(_STREAMS)
    if export.iterations < workload.repeat:
        warnings.append(
            CodedWarning(
                "EXPORT_ONE_ITERATION",
                f"{workload.repeat:,} iterations would pass the limits of a trace, so the files "
                "hold one. simcore repeats it; other simulators do not.",
                iterations=workload.repeat,
            )
        )
    return warnings


def _differences(rank: Rank, group_sizes: Ints) -> Iterator[tuple[WarningKind, Mask]]:
    ops, duration_ps = rank.graph.ops, rank.duration_ps
    kind = ops["type"].copy()
    yield _ROUNDED, (duration_ps != NONE) & (whole_micros(duration_ps) * PS_PER_US != duration_ps)
    yield _FLOPS, duration_ps == NONE
    yield _JITTER, ops["jitter"] != 0
    rows = np.flatnonzero(kind >= OpType.ALL_REDUCE)
    kind, members = kind[rows], group_sizes[rank.partners[ops["partner"][rows]]]
    yield _ALGORITHM, ops["algorithm"][rows] != 0
    yield _ROOT, ops["root"][rows] != 0
    yield _STOPS, np.isin(kind, _LACKED)
    yield _BROADCAST, kind == OpType.BROADCAST
    tiny = ops["bytes"][rows] < _CHUNKS * members
    yield _EMPTY, (members == 1) | (kind == OpType.ALL_GATHER) & tiny


def _may_overlap(rank: Rank) -> bool:
    """Whether ASTRA-sim may hold back operations that simcore runs together."""
    graph = rank.graph
    waiter = np.repeat(np.arange(len(graph.ops)), np.diff(graph.after_start))
    if np.bincount(waiter[graph.after == waiter - 1], minlength=len(graph.ops))[1:].all():
        return False  # a chain
    kind, stream = graph.ops["type"], graph.ops["stream"]
    sends = (kind == OpType.SEND) | (kind >= OpType.ALL_REDUCE)
    hosts = (kind == OpType.HOST) & (rank.duration_ps > 0)
    queues = (stream[one] for one in (kind == OpType.COMPUTE, hosts, sends))
    return any(len(q) > 1 and (q.min() == NONE or q.min() != q.max()) for q in queues)
