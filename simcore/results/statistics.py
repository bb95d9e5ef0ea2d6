"""The figures of a run, from its timeline. What is unfinished is left out of all of them."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simcore.model.arrays import Ints, distinct, members
from simcore.model.fold import Fold
from simcore.model.matching import Matching
from simcore.model.operations import Algorithm, OpType, Protocol
from simcore.model.workload import Workload
from simcore.results.rank_timings import Timeline

_RESOURCES = {
    "port_out": "sent_port_ps",
    "port_in": "received_port_ps",
    "hbm_read": "sent_memory_ps",
    "hbm_write": "received_memory_ps",
}


_CHUNK = 1 << 16  # timings looked at in one go, so that the figures need little memory of their own


def completions(matching: Matching, timeline: Timeline) -> Ints:
    """Iteration × match, -1 if unfinished.

    A collective lasts from first rank in to last rank out; a send, from its start to its receipt.
    """
    first, iterations = matching.first, len(timeline.iteration_end_ps)
    sends = np.flatnonzero(matching.type == OpType.SEND)
    narrow = np.min_scalar_type(len(timeline.spans_ps))  # up to 16 bits sort in linear time
    by_rank = np.argsort(matching.rank.astype(narrow), kind="stable")
    bounds = np.searchsorted(matching.rank[by_rank], np.arange(1, len(timeline.spans_ps)))
    participants = [(places, matching.op[places]) for places in np.split(by_rank, bounds)]
    durations = np.empty((iterations, len(first)), np.int64)
    stride = _CHUNK // (len(by_rank) + 1) + 1
    for chunk in (slice(low, low + stride) for low in range(0, iterations, stride)):
        spans = np.empty((len(durations[chunk]), len(by_rank), 2), np.int64)
        for of_rank, (places, ops) in zip(timeline.spans_ps, participants, strict=True):
            spans[:, places] = of_rank[chunk, ops]
        start, end = spans[..., 0], spans[..., 1]
        began = np.minimum.reduceat(start, first, axis=1)
        ended = np.maximum.reduceat(end, first, axis=1)
        finished = np.minimum.reduceat(end, first, axis=1) >= 0
        began[:, sends], ended[:, sends] = start[:, first[sends]], end[:, first[sends] + 1]
        finished[:, sends] = ended[:, sends] >= 0
        durations[chunk] = np.where(finished, ended - began, -1)
    return durations


class _Totals:
    """Of the samples of each of some groups of operations."""

    def __init__(self, groups: int) -> None:
        # Summed exactly, in two halves: the order in which NumPy adds floats depends on the CPU.
        self.count, self.high, self.low, self.longest = np.zeros((4, groups), np.int64)
        self.earliest = np.full(groups, np.iinfo(np.int64).max)  # index on any rank

    def add(
        self,
        group: NDArray[np.integer],
        op: NDArray[np.integer],
        durations_ps: Ints,
        weights: Ints | int,
    ) -> None:
        """A column for each operation, which counts `weights` times. Unfinished is negative."""
        finished_ps = np.maximum(durations_ps, 0)
        np.add.at(self.count, group, (durations_ps >= 0).sum(axis=0) * weights)
        np.add.at(self.high, group, (finished_ps >> 32).sum(axis=0) * weights)
        np.add.at(self.low, group, (finished_ps & 0xFFFFFFFF).sum(axis=0) * weights)
        np.maximum.at(self.longest, group, finished_ps.max(axis=0))
        np.minimum.at(self.earliest, group, op.astype(np.int64))


def _add_kernels(totals: _Totals, first: int, kind: OpType, fold: Fold, timeline: Timeline) -> None:
    """Those of the name n are the group `first + n`."""
    for graph, ranks in fold.workload.users.items():
        op = np.flatnonzero(graph.ops["type"] == kind.value)
        group = first + graph.ops["name"][op]
        stride = _CHUNK // (len(op) * len(timeline.iteration_end_ps) + 1) + 1
        for low in range(0, len(ranks), stride):
            spans = [timeline.spans_ps[rank].take(op, axis=1) for rank in ranks[low : low + stride]]
            start, end = np.concatenate(spans).transpose(2, 0, 1)
            totals.add(group, op, np.where(end < 0, -1, end - start), fold.copies)


def percentiles(durations_ps: Ints) -> dict[str, float | None]:
    """Nearest-rank percentiles in microseconds; None where there is no sample."""
    ordered = np.sort(durations_ps)
    return {
        label: int(ordered[-(-len(ordered) * percent // 100) - 1]) / 1e6 if len(ordered) else None
        for label, percent in (("p50", 50), ("p95", 95), ("p99", 99), ("max", 100))
    }


def by_name(
    fold: Fold,
    timeline: Timeline,
    completions_ps: Ints,
    algorithms: NDArray[np.int8],
    protocols: NDArray[np.int8],
) -> list[dict[str, Any]]:
    """Compute and communication grouped by name and type, in the workload's order.

    All arguments are of the fold's representatives, and the figures of all ranks.
    """
    workload, matching = fold.workload, fold.matching
    rank, op = matching.first_participants
    keys, group = distinct(workload.column("name", rank, op), matching.type)
    kinds = [OpType.COMPUTE] + [OpType.UNSIMULATED] * workload.has_unsimulated
    totals = _Totals(len(keys) + len(kinds) * len(workload.names))
    totals.add(group, op, completions_ps, fold.weights)
    for kind in kinds:
        _add_kernels(totals, len(keys), kind, fold, timeline)
        keys += [(name, kind) for name in range(len(workload.names))]
    counts, total_ps = totals.count, totals.high * 2.0**32 + totals.low
    earliest = totals.earliest.tolist()
    algorithms_used = defaultdict(list)
    protocols_used: defaultdict[int, list[str]] = defaultdict(list)
    for row, algorithm in distinct(group, algorithms)[0]:
        algorithms_used[row].append(Algorithm(algorithm).label)
    for row, protocol in distinct(group, protocols)[0]:
        if protocol != Protocol.NONE:
            protocols_used[row].append(Protocol(protocol).label)
    return [
        {
            "name": workload.names[keys[row][0]],
            "type": OpType(keys[row][1]).label,
            "count": int(counts[row]),
            "mean_us": float(total_ps[row] / counts[row] / 1e6),
            "max_us": int(totals.longest[row]) / 1e6,
            "algorithms": algorithms_used[row] if keys[row][1] != OpType.SEND else [],
            "protocols": protocols_used[row],
        }
        for row in sorted(np.flatnonzero(counts).tolist(), key=lambda i: (earliest[i], keys[i]))
    ]


def percentiles_by_name(
    workload: Workload, timeline: Timeline, completions_ps: Ints
) -> dict[tuple[str, str], dict[str, float | None]]:
    """For each name and type of `by_name`. Unlike that, it holds every sample at once."""
    matching = workload.matching
    names = [workload.column("name", *matching.first_participants)]
    kinds, durations = [matching.type], [completions_ps]
    for rank, spans in zip(workload.per_rank, timeline.spans_ps, strict=True):
        op = np.flatnonzero(rank.graph.ops["type"] <= OpType.COMPUTE.value)
        kinds.append(rank.graph.ops["type"][op])
        start, end = spans.take(op, axis=1).transpose(2, 0, 1)
        names.append(rank.graph.ops["name"][op])
        durations.append(np.where(end < 0, -1, end - start))
    name, durations_ps = np.concatenate(names), np.hstack(durations)
    del names, durations
    keys, group = distinct(name, np.concatenate(kinds))
    samples = (durations_ps[:, columns] for columns in members(group))
    return {
        (workload.names[key[0]], OpType(key[1]).label): percentiles(sample[sample >= 0])
        for key, sample in zip(keys, samples, strict=True)
    }


def utilisation(timeline: Timeline, sim_time_ps: int) -> dict[str, dict[str, float]]:
    """The share of the time that each resource is busy: the mean over ranks, and the highest."""
    busy = {label: timeline.traffic[field].tolist() for label, field in _RESOURCES.items()}
    whole = max(sim_time_ps, 1)
    return {
        label: {"mean": sum(times) / (len(times) * whole), "max": max(times) / whole}
        for label, times in busy.items()
    }
