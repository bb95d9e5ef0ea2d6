"""Totals of a workload, as `simrun inspect` reports them."""

from collections import Counter
from typing import Any

import numpy as np

from simcore.errors import CodedWarning, warnings_json
from simcore.model.arrays import Ints
from simcore.model.operations import COLLECTIVES, NONE, Algorithm, Graph, OpType, work_of
from simcore.model.workload import Workload

_COPIES = ("Memcpy", "Memset")  # as a profile names them; they take time, but are no compute


def inventory(workload: Workload) -> dict[str, Any]:
    """What a workload holds, summed over ranks and iterations, as plain JSON data."""
    count: Counter[int] = Counter()
    size: Counter[int] = Counter()
    time_ps: Counter[int] = Counter()
    flops, untimed, copies_ps = 0.0, 0, 0
    kernels: Counter[str] = Counter()
    algorithms: set[int] = set()
    uses = np.zeros(len(workload.work))
    is_copy = np.array([name.startswith(_COPIES) for name in workload.names], bool)

    repeats = [job.repeat for job in workload.jobs for _ in job.gpus]
    of_graph: Counter[Graph] = Counter()
    of_rank: Counter[int] = Counter()  # by the first that is identical
    for index, first in enumerate(workload.identical_ranks()):
        of_rank[first] += repeats[index] if repeats else workload.repeat
    for first, times in of_rank.items():
        of_graph[workload.per_rank[first].graph] += times

    for graph, times in of_graph.items():
        types, sizes = graph.ops["type"].copy(), graph.ops["bytes"]
        for kind in np.unique(types).tolist():
            chosen = sizes[types == kind]
            count[kind] += times * len(chosen)
            size[kind] += times * _total(chosen)
        algorithms.update(np.unique(graph.ops["algorithm"]).tolist())
        flops += times * float(graph.ops["flops"].sum())

    for first, times in of_rank.items():
        rank = workload.per_rank[first]
        types, stated = rank.graph.ops["type"].copy(), rank.duration_ps != NONE
        for kind in (OpType.COMPUTE, OpType.HOST, OpType.UNSIMULATED):
            time_ps[kind] += times * _total(rank.duration_ps[stated & (types == kind)])
        copies = stated & (types == OpType.HOST) & is_copy[rank.graph.ops["name"]]
        copies_ps += times * _total(rank.duration_ps[copies])
        untimed += times * int(np.count_nonzero(~stated & (types == OpType.COMPUTE)))
        uses += float(times) * np.bincount(work_of(rank)[1], minlength=len(uses))

    for listed, used in enumerate(np.bincount(workload.work["kernels"], uses).tolist()):
        for kernel in workload.kernels[listed]:
            kernels[type(kernel).__name__.lower()] += round(used * kernel.times)

    warnings = list(workload.warnings)
    if workload.resize:
        text = (
            "The workload takes its rank count from the pod. These totals are for "
            f"{workload.ranks} {'rank' if workload.ranks == 1 else 'ranks'}, the fewest that fit."
        )
        warnings.append(CodedWarning("FEWEST_RANKS", text, ranks=workload.ranks))
    return {
        "name": workload.name,
        "format": workload.format,
        "ranks": None if workload.resize else workload.ranks,
        "counted_ranks": workload.ranks,
        "repeat": workload.repeat,
        "tokens": None if workload.tokens is None else workload.tokens * workload.repeat,
        "memory_bytes": workload.memory_bytes,
        "hbm_GiB": workload.hbm_GiB,
        "ops": count.total(),
        "compute_us": None
        if 0 < untimed == count[OpType.COMPUTE]
        else time_ps[OpType.COMPUTE] / 10**6,
        "memcpy_memset_us": copies_ps / 10**6,
        "host_us": (time_ps[OpType.HOST] - copies_ps) / 10**6,
        "unsimulated_us": time_ps[OpType.UNSIMULATED] / 10**6,
        "recorded_us": workload.recorded_ps and workload.recorded_ps * workload.repeat / 10**6,
        "flops": flops,
        "kernels": dict(kernels),
        "collectives": {
            kind.label: {"count": count[kind], "bytes": size[kind]}
            for kind in COLLECTIVES
            if count[kind]
        },
        "algorithms": [Algorithm(code).label for code in sorted(algorithms) if code],
        "sends": {"count": count[OpType.SEND], "bytes": size[OpType.SEND]},
        "receives": {"count": count[OpType.RECEIVE], "bytes": size[OpType.RECEIVE]},
        **warnings_json(warnings),
    }


def _total(values: Ints) -> int:
    """An exact sum: each half of an int64 has room to be added up."""
    return (int((values >> 32).sum()) << 32) + int((values & 0xFFFFFFFF).sum())
