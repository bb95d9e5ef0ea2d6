"""How well a pod's fabric serves a job: what stays inside the domain, and what bandwidth costs."""

from dataclasses import replace

from simcore.model.operations import NONE, OpType
from simcore.model.workload import Workload
from simcore.results.result import Result


def inside_share(result: Result) -> float | None:
    """Of the bytes that GPUs receive, the share that no NIC carried. None if nothing moved."""
    network = result.bottlenecks.network
    crossed = network["bytes"] if network else 0
    return 1 - crossed / result.bytes_moved if result.bytes_moved else None


def without_bytes(workload: Workload) -> Workload:
    """The job on links and NICs of unlimited bandwidth. Launches and latencies stay."""
    graphs = {}
    for graph in workload.users:
        ops = graph.ops.copy()
        moves = ops["type"] >= OpType.SEND
        ops["bytes"][moves], ops["matrix"][moves] = 0, NONE
        graphs[graph] = replace(graph, ops=ops)
    ranks = tuple(replace(rank, graph=graphs[rank.graph]) for rank in workload.per_rank)
    return replace(workload, per_rank=ranks, resize=None)
