"""Who sends how much to whom, from a workload's operations alone."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simcore.model.arrays import Ints
from simcore.model.operations import NONE, OpType
from simcore.model.workload import Workload

_MOST_KINDS = 4  # the lightest are taken together
_STARS = (OpType.GATHER, OpType.SCATTER)
_SCALE = 2**36  # of all weights together, so that sums of them times distances stay exact


def traffic_graphs(workload: Workload) -> list[Ints]:
    """Rank × rank, both ways together, for each kind of traffic. The heaviest kind comes first.

    A kind is the sends, or the collectives on groups of one size and spacing. Half of a ring's
    bytes go to its neighbours, and half to all members, since other algorithms may be selected.
    """
    ranks = workload.ranks
    edges: dict[object, list[tuple[NDArray[Any], NDArray[Any]]]] = defaultdict(list)
    for (kind, partner, detail), size in _volumes(workload).items():
        if kind == OpType.SEND:
            edges[0].append((np.array([detail, partner]), np.array([[0, size], [0, 0]])))
        elif (count := len(group := workload.groups[partner])) > 1:
            weights = np.full((count, count), size / count)
            if kind == OpType.ALL_TO_ALL and detail != NONE:
                weights = workload.matrices[detail] * size
            elif kind in _STARS:
                weights[np.arange(count) != detail] = 0
            elif kind != OpType.ALL_TO_ALL:
                weights += np.roll(np.eye(count), 1, axis=1) * size
                weights *= 1 if kind == OpType.ALL_REDUCE else 0.5
            edges[count, kind == OpType.ALL_TO_ALL].append((group, weights))
    totals = {key: sum(float(each.sum()) for _, each in found) for key, found in edges.items()}
    kinds = sorted((key for key in totals if totals[key]), key=lambda key: -totals[key])
    graphs = np.zeros((min(len(kinds), _MOST_KINDS), ranks, ranks), np.int64)
    for index, key in enumerate(kinds):
        graph, scale = graphs[min(index, _MOST_KINDS - 1)], _SCALE / sum(totals.values())
        for group, weights in edges[key]:
            graph[np.ix_(group, group)] += np.ceil((weights + weights.T) * scale).astype(np.int64)
        np.fill_diagonal(graph, 0)
    return list(graphs)


def _volumes(workload: Workload) -> dict[tuple[int, int, int], float]:
    """Bytes by type, partner, and a send's source or a collective's matrix or root.

    For a matrix it is the number of calls. What is small still counts a little, for its latency.
    """
    volumes: dict[tuple[int, int, int], float] = defaultdict(float)
    for graph, ranks in workload.users.items():
        ops = graph.ops[(graph.ops["type"] >= OpType.SEND) & (graph.ops["type"] != OpType.RECEIVE)]
        detail = np.where(np.isin(ops["type"], _STARS), ops["root"], ops["matrix"])
        keys, key_of = np.unique([ops["type"], ops["partner"], detail], axis=1, return_inverse=True)
        sizes = np.bincount(key_of, np.where(ops["matrix"] == NONE, ops["bytes"] + 2.0**16, 1))
        for rank in ranks:
            partners = workload.per_rank[rank].partners[keys[1]].tolist()
            for kind, partner, more, size in zip(
                keys[0].tolist(), partners, keys[2].tolist(), sizes.tolist(), strict=True
            ):
                if kind == OpType.SEND:
                    volumes[kind, partner, rank] += size
                elif workload.groups[partner][0] == rank:
                    volumes[kind, partner, more] += size
    return volumes
