"""Finds dependency cycles inside a rank."""

import numpy as np

from simcore.model.errors import WorkloadError
from simcore.model.workload import Graph, Workload

_SHOWN = 6


def refuse_cycles(workload: Workload) -> None:
    """Raise `WorkloadError`, naming the rank and the operations, if any graph has a cycle."""
    first_user = {rank.graph: index for index, rank in reversed(list(enumerate(workload.per_rank)))}
    for graph, rank in sorted(first_user.items(), key=lambda item: item[1]):
        if cycle := find_cycle(graph):
            steps = [workload.describe(rank, op) for op in cycle[:_SHOWN]]
            more = f"{len(cycle) - _SHOWN} more, the last of which waits for " * (
                len(cycle) > _SHOWN
            )
            raise WorkloadError(
                f"{workload.name}: rank {rank} has a dependency cycle: "
                f"{' waits for '.join(steps)} waits for {more}{steps[0]}.",
                "Remove one of these dependencies.",
            )


def find_cycle(graph: Graph) -> list[int]:
    """Operations of which each waits for the next and the last for the first; empty in a DAG."""
    waiter = np.repeat(np.arange(len(graph.ops)), np.diff(graph.after_start))
    forward = waiter[graph.after >= waiter]  # every cycle has such an edge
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
