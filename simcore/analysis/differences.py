"""How the inputs of two runs differ: in what is under study, and in what should be the same."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simcore.errors import option
from simcore.model.operations import COLLECTIVES, NONE, Graph, OpType, work_of
from simcore.model.workload import Workload
from simcore.results.result import Result
from simcore.units import format_time

_LABELS = ("id", "name", "calibration")  # they change no timing


def pod_differences(a: Result, b: Result) -> list[dict[str, Any]]:
    """`field`, `a` and `b` for the pod's fields, then for `mode` and `algorithm`."""
    ours, theirs = (run.pod.to_dict(nulls=False) | {"mode": run.mode} for run in (a, b))
    nodes: tuple[Any, Any] = ours["node"], theirs["node"]
    if a.pod.node.gpu != b.pod.node.gpu or not all("kernels" in node for node in nodes):
        for node in nodes:  # another GPU has other curves throughout
            node.pop("kernels", None)
    used_a, used_b = (
        {(op["name"], op["type"]): op["algorithms"] for op in run.ops} for run in (a, b)
    )
    changed = [key for key in used_a if used_a[key] != used_b.get(key, used_a[key])]
    for fields, used in ((ours, used_a), (theirs, used_b)):
        fields["algorithm"] = ", ".join(
            dict.fromkeys(name for key in changed for name in used[key])
        )
    steps_a, steps_b = ([(*t[1:-1], t.rows.tobytes()) for t in r.workload.tables] for r in (a, b))
    if steps_a and steps_b and steps_a != steps_b:
        for fields, run, side in ((ours, a, "A"), (theirs, b, "B")):
            fields["algorithm"] = f"{', '.join(t.name for t in run.workload.tables)} of {side}"
    return list(_differences(ours, theirs, ""))


def _differences(a: dict[str, Any], b: dict[str, Any], prefix: str) -> Iterator[dict[str, Any]]:
    for key in a | b:
        ours, theirs = a.get(key), b.get(key)
        if key in _LABELS or ours == theirs:
            continue
        if isinstance(ours, dict) and isinstance(theirs, dict):
            yield from _differences(ours, theirs, f"{prefix}{key}.")
        elif key == "links" and ours and theirs and len(ours) == len(theirs):
            for index, rows in enumerate(zip(ours, theirs, strict=True)):
                yield from _differences(rows[0], rows[1], f"{prefix}{key}[{index}].")
        else:
            yield {"field": prefix + key, "a": ours, "b": theirs}


def mismatches(a: Result, b: Result, label: str) -> dict[str, str]:
    """A sentence for each thing but the seeds that a fair comparison would hold equal."""
    found = {}
    if how := _workload_difference(a, b):
        found["workload"] = f"The workloads differ in {how}."
    for rank, (ours, theirs) in enumerate(zip(a.mapping, b.mapping, strict=False)):
        if ours != theirs:
            found["mapping"] = (
                f"The mappings differ: rank {rank} is on GPU {ours} in A "
                f"and on GPU {theirs} in {label}."
            )
            break
    for aspect, of_a, of_b in (
        ("engine", a.engine, b.engine),
        ("model version", a.model_version, b.model_version),
    ):
        if of_a != of_b:
            found[aspect] = f"The {aspect}s differ: {of_a} in A, {of_b} in {label}."
    if a.until_ps != b.until_ps:
        stops = [format_time(run.until_ps / 1e6) if run.until_ps else "none" for run in (a, b)]
        until = option("until")
        found[until] = f"The times given to {until} differ: {stops[0]} in A, {stops[1]} in {label}."
    return found


def why_unranked(runs: dict[str, Result]) -> str | None:
    """Why none of these runs, by their labels, may be called the faster; None if one may."""
    if overfull := [label for label, run in runs.items() if run.fits_hbm is False]:
        return f"the workload does not fit in HBM in {' or '.join(overfull)}"
    ideal = [label for label, run in runs.items() if run.software == "ideal"]
    if 0 < len(ideal) < len(runs):
        real = [label for label in runs if label not in ideal]
        return (
            f"the pod is ideal in {' and '.join(ideal)}, and pays for software in "
            f"{' and '.join(real)}"
        )
    return None


def has_jitter(workload: Workload) -> bool:
    return any(graph.ops["jitter"].any() for graph in workload.users)


def _workload_difference(a: Result, b: Result) -> str:
    one, other = a.workload, b.workload
    counts = {"ranks": (one.ranks, other.ranks), "tokens": (one.tokens, other.tokens)}
    if not (a.until_ps or b.until_ps):
        counts["repeat"] = one.repeat, other.repeat
    found = [f"{key} ({x or 'none'} and {y or 'none'})" for key, (x, y) in counts.items() if x != y]
    if [job[2:] for job in one.jobs] != [job[2:] for job in other.jobs]:
        found.append("their jobs' starts, repeats or tokens")
    if one.ranks == other.ranks and one is not other:
        ours, theirs = _content(one), _content(other)
        aspects = [key for key in ours if ours[key] != theirs[key]]
        found += ["operations"] if "operations" in aspects else aspects
    return ", ".join(found)


def _content(workload: Workload) -> dict[str, list[bytes]]:
    """For each aspect, a hash for each rank. Names, algorithms and tables' order do not count."""
    groups, matrices = (
        np.frombuffer(b"".join(map(_hash, table)) + bytes(8), np.int64)  # the last is for NONE
        for table in (workload.groups, workload.matrices)
    )
    shared = {graph: _graph_content(graph, matrices) for graph in workload.users}
    lists = [repr(kernels).encode() for kernels in workload.kernels]
    work = [hashlib.sha256(lists[i] + repr(rest).encode()) for i, *rest in workload.work.tolist()]
    work_hashes = np.frombuffer(b"".join(each.digest()[:8] for each in work), np.int64)
    by_rank = []
    for rank in workload.per_rank:
        ops = rank.graph.ops
        uses = ops[ops["partner"] != NONE] if len(rank.partners) else ops[:0]
        partners = rank.partners[uses["partner"]].astype(np.int64)
        collective = uses["type"] >= COLLECTIVES[0]
        partners[collective] = groups[partners[collective]]
        of_rank = {"durations": _hash(rank.duration_ps), "groups and peers": _hash(partners)}
        of_rank["kernels"] = _hash(work_hashes[work_of(rank)[1]]) if work else _hash()
        by_rank.append(shared[rank.graph] | of_rank)
    return {key: [rank[key] for rank in by_rank] for key in by_rank[0]}


def _graph_content(graph: Graph, matrices: NDArray[np.int64]) -> dict[str, bytes]:
    ops = graph.ops
    _, first, which = np.unique(ops["stream"], return_index=True, return_inverse=True)
    return {
        "operations": _hash(ops["type"]),
        "sizes": _hash(ops["bytes"], ops["flops"].view(np.int64), matrices[ops["matrix"]]),
        "jitter": _hash(ops["jitter"].view(np.int64)),
        "dependencies": _hash(graph.after_start, graph.after),
        "streams": _hash(np.where(ops["stream"] == NONE, NONE, first[which])),
        "roots and tags": _hash(ops["root"], ops["tag"] * (ops["type"] != OpType.COMPUTE)),
    }


def _hash(*columns: NDArray[Any]) -> bytes:
    digest = hashlib.sha256()
    for column in columns:
        digest.update(column.astype(np.int64).tobytes())
    return digest.digest()[:8]
