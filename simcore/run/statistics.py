"""The figures of a run, from its timeline. What is unfinished is left out of all of them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simcore.model.arrays import distinct
from simcore.model.meetings import Meetings
from simcore.model.workload import Algorithm, Graph, Ints, OpType, Workload
from simcore.run.timeline import Timeline

_RESOURCES = {
    "port_out": "sent_port_ps",
    "port_in": "received_port_ps",
    "hbm_read": "sent_memory_ps",
    "hbm_write": "received_memory_ps",
}


@dataclass(frozen=True, eq=False)
class Samples:
    """A column for each operation, with a row for each time it could have run; -1 if unfinished."""

    ops: NDArray[np.void]
    index: Ints  # of each operation on its rank
    durations_ps: Ints


def completions(meetings: Meetings, timeline: Timeline) -> Samples:
    """A collective from first rank in to last rank out; a send from its start to its receipt."""
    spans = np.empty((len(timeline.iteration_end_ps), len(meetings.op), 2), np.int64)
    by_rank = np.argsort(meetings.rank, kind="stable")
    bounds = np.searchsorted(meetings.rank[by_rank], np.arange(1, len(timeline.spans_ps)))
    for own, seats in zip(timeline.spans_ps, np.split(by_rank, bounds), strict=True):
        spans[:, seats] = own[:, meetings.op[seats]]
    start, end, first = spans[..., 0], spans[..., 1], meetings.first
    lead = meetings.rows[first]
    began = np.minimum.reduceat(start, first, axis=1)
    ended = np.maximum.reduceat(end, first, axis=1)
    finished = np.minimum.reduceat(end, first, axis=1) >= 0
    sends = np.flatnonzero(lead["type"] == OpType.SEND)
    began[:, sends], ended[:, sends] = start[:, first[sends]], end[:, first[sends] + 1]
    finished[:, sends] = ended[:, sends] >= 0
    return Samples(lead, meetings.op[first], np.where(finished, ended - began, -1))


def _computes(workload: Workload, timeline: Timeline) -> Iterator[Samples]:
    sharing: dict[Graph, list[Ints]] = defaultdict(list)
    for rank, spans in zip(workload.per_rank, timeline.spans_ps, strict=True):
        sharing[rank.graph].append(spans)
    for graph, all_spans in sharing.items():
        index = np.flatnonzero(graph.ops["type"] == OpType.COMPUTE)
        picked = (spans[:, index] for spans in all_spans)
        durations = [np.where(own[..., 1] < 0, -1, own[..., 1] - own[..., 0]) for own in picked]
        yield Samples(graph.ops[index], index, np.concatenate(durations))


def percentiles(durations_ps: Ints) -> dict[str, float | None]:
    """Nearest-rank percentiles in microseconds; None where there is no sample."""
    ordered = np.sort(durations_ps)
    return {
        label: int(ordered[-(-len(ordered) * percent // 100) - 1]) / 1e6 if len(ordered) else None
        for label, percent in (("p50", 50), ("p95", 95), ("p99", 99), ("max", 100))
    }


def by_name(
    workload: Workload, timeline: Timeline, communication: Samples, algorithms: NDArray[np.int8]
) -> list[dict[str, Any]]:
    """Compute and communication grouped by name and type, in the workload's order."""
    parts = [communication, *_computes(workload, timeline)]
    name, kind, index, count, total, longest = map(
        np.concatenate, zip(*map(_totals, parts), strict=True)
    )
    keys, group = distinct(name, kind)
    counts, totals = np.bincount(group, count), np.bincount(group, total)
    longests, earliest = np.zeros(len(keys), np.int64), np.full(len(keys), index.max(initial=0))
    np.maximum.at(longests, group, longest)
    np.minimum.at(earliest, group, index)
    used = defaultdict(list)
    for row, algorithm in distinct(group[: len(algorithms)], algorithms)[0]:
        used[row].append(Algorithm(algorithm).label)
    return [
        {
            "name": workload.names[keys[row][0]],
            "type": OpType(keys[row][1]).label,
            "count": int(counts[row]),
            "mean_us": float(totals[row] / counts[row] / 1e6),
            "max_us": int(longests[row]) / 1e6,
            "algorithms": used[row] if keys[row][1] != OpType.SEND else [],
        }
        for row in np.argsort(earliest, kind="stable").tolist()
        if counts[row]
    ]


def _totals(samples: Samples) -> tuple[NDArray[Any], ...]:
    durations, ops = samples.durations_ps, samples.ops
    finished = durations >= 0
    # Summed exactly in two halves: the order in which NumPy adds floats depends on the CPU.
    high, low = (half.sum(axis=0, where=finished) for half in np.divmod(durations, 2**32))
    longest = durations.max(axis=0, initial=0)
    return (
        ops["name"],
        ops["type"],
        samples.index,
        finished.sum(axis=0),
        high * 2.0**32 + low,
        longest,
    )


def utilisation(timeline: Timeline, sim_time_ps: int) -> dict[str, dict[str, float]]:
    """The share of the time that each resource is busy: the mean over ranks, and the highest."""
    busy = {label: timeline.traffic[field].tolist() for label, field in _RESOURCES.items()}
    whole = max(sim_time_ps, 1)
    return {
        label: {"mean": sum(times) / (len(times) * whole), "max": max(times) / whole}
        for label, times in busy.items()
    }
