"""A Workload as an HDF5 group, with shared rows stored once."""

from collections.abc import Sequence
from typing import Any

import h5py
import numpy as np
from numpy.typing import DTypeLike, NDArray

from simcore.errors import read_warnings, warnings_json
from simcore.model.arrays import joined, pieces_of, unique_objects
from simcore.model.operations import NCCL_PROTOCOLS, OP, CustomAlgorithm, Graph, OpType, Rank
from simcore.model.workload import Job, Workload
from simcore.results.datasets import get_json, put, put_json

_ABOUT = (
    *("name", "format", "names", "streams", "repeat", "tokens", "model_flops", "peak_tflops"),
    *("recorded_ps", "memory_bytes", "hbm_GiB", "decode_steps"),  # 0.1.0 lacks the last three
)


def write_workload(group: h5py.Group, workload: Workload) -> None:
    def put_list(name: str, pieces: Sequence[NDArray[Any]], dtype: DTypeLike) -> None:
        values, bounds = joined(pieces, dtype)
        put(group, f"{name}/values", values)
        put(group, f"{name}/bounds", bounds)

    graphs, graph_of = unique_objects([rank.graph for rank in workload.per_rank])
    durations, durations_of = unique_objects([rank.duration_ps for rank in workload.per_rank])
    about = {key: getattr(workload, key) for key in _ABOUT}
    about["protocols"] = workload.protocols
    put_json(group, "about", about | warnings_json(workload.warnings))
    put(group, "graph_of", graph_of)
    put(group, "durations_of", durations_of)
    put_list("ops", [graph.ops for graph in graphs], OP)
    put_list("after_start", [graph.after_start for graph in graphs], "<i8")
    put_list("after", [graph.after for graph in graphs], "<i4")
    put_list("duration_ps", durations, "<i8")
    put_list("partners", [rank.partners for rank in workload.per_rank], "<i4")
    put_list("groups", workload.groups, "<i4")
    put_list("matrices", [matrix.ravel() for matrix in workload.matrices], "<i8")
    if workload.jobs:
        put_json(group, "jobs", [job._asdict() for job in workload.jobs])
    if workload.tables:
        put_json(group, "tables", [table._asdict() | {"rows": None} for table in workload.tables])
        put_list("table_rows", [table.rows.ravel() for table in workload.tables], "<i8")
    if workload.kernels:
        lists = [
            [{"kind": type(kernel).__name__.lower(), **kernel._asdict()} for kernel in kernels]
            for kernels in workload.kernels
        ]
        put_json(group, "kernels", lists)
        put(group, "work", workload.work)


def read_workload(group: h5py.Group) -> Workload:
    def get_list(name: str) -> list[NDArray[Any]]:
        return pieces_of(group[name]["values"][()], group[name]["bounds"][()])

    about = get_json(group, "about")
    graphs = list(map(Graph, get_list("ops"), get_list("after_start"), get_list("after")))
    durations = get_list("duration_ps")
    ranks = zip(group["graph_of"][()], group["durations_of"][()], get_list("partners"), strict=True)
    jobs = get_json(group, "jobs") if "jobs" in group else []
    tables = (
        zip(get_json(group, "tables"), get_list("table_rows"), strict=True)
        if "tables" in group
        else ()
    )
    return Workload(
        jobs=tuple(Job(**job | {"gpus": tuple(job["gpus"])}) for job in jobs),
        tables=tuple(
            CustomAlgorithm(**table | {"kind": OpType(table["kind"]), "rows": rows.reshape(-1, 4)})
            for table, rows in tables
        ),
        per_rank=tuple(Rank(graphs[g], durations[d], partners) for g, d, partners in ranks),
        groups=tuple(get_list("groups")),
        matrices=tuple(flat.reshape(int(np.sqrt(len(flat))), -1) for flat in get_list("matrices")),
        warnings=read_warnings(about),
        protocols=tuple(about.get("protocols", NCCL_PROTOCOLS)),
        names=tuple(about.pop("names")),
        streams=tuple(about.pop("streams")),
        **{key: about[key] for key in _ABOUT if key in about},
        **(_read_kernels(group) if "kernels" in group else {}),
    )


def _read_kernels(group: h5py.Group) -> dict[str, Any]:
    from simcore.model.kernels import KINDS  # only kernels need it

    lists = get_json(group, "kernels")
    kernels = tuple(tuple(KINDS[each.pop("kind")](**each) for each in listed) for listed in lists)
    return {"kernels": kernels, "work": group["work"][()]}
