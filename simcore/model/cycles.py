"""Finds dependency cycles inside a rank."""

import numpy as np

from simcore.errors import WorkloadError
from simcore.model.arrays import Ints
from simcore.model.operations import Graph
from simcore.model.workload import Workload

_SHOWN = 6
_MANY_EDGES = 500_000  # from here on, SciPy saves more time than importing it takes


def refuse_cycles(workload: Workload) -> None:
    """Raise `WorkloadError`, naming the rank and the operations, if any graph has a cycle."""
    many = sum(len(graph.after) for graph in workload.users) >= _MANY_EDGES
    for graph, (rank, *_) in workload.users.items():
        if not (many and _is_acyclic(graph)) and (cycle := find_cycle(graph)):
            steps = [workload.describe(rank, op) for op in cycle[:_SHOWN]]
            if len(cycle) > _SHOWN:
                steps.append(f"{len(cycle) - _SHOWN} more, the last of which")
            raise WorkloadError(
                f"{workload.name}: rank {rank} has a dependency cycle: "
                f"{' waits for '.join(steps)} waits for {steps[0]}.",
                "Remove one of these dependencies.",
            )


def _forward(graph: Graph) -> Ints:
    """The operations that wait for themselves or for a later one. Every cycle has one."""
    waiter = np.repeat(np.arange(len(graph.ops)), np.diff(graph.after_start))
    return waiter[graph.after >= waiter]


def _is_acyclic(graph: Graph) -> bool:
    if not len(_forward(graph)):
        return True
    from scipy.sparse import csgraph, csr_array

    count = len(graph.ops)
    weights = np.ones(len(graph.after))
    edges = csr_array((weights, graph.after, graph.after_start), (count, count), copy=True)
    edges.sum_duplicates()
    components, _ = csgraph.connected_components(edges, connection="strong")
    return bool(components == count and not edges.diagonal().any())


def find_cycle(graph: Graph) -> list[int]:
    """Operations of which each waits for the next and the last for the first; empty in a DAG."""
    forward = _forward(graph)
    if not len(forward):
        return []
    start, after = graph.after_start.tolist(), graph.after.tolist()
    cursor = start[:-1]
    on_path = bytearray(len(cursor))
    for origin in forward.tolist():
        path = [origin]  # depth first, without recursion: chains are thousands deep
        while path:
            op = path[-1]
            on_path[op] = cursor[op] < start[op + 1]
            if not on_path[op]:
                path.pop()
                continue
            awaited = after[cursor[op]]
            cursor[op] += 1
            if on_path[awaited]:
                return path[path.index(awaited) :]
            path.append(awaited)
    return []
