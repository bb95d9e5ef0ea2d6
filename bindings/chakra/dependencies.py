"""Resolves the ids that nodes wait for, which may lie earlier or later in the file."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from simcore.bindings.chakra.ids import IdIndex
from simcore.bindings.chakra.trace import Mask, Producer, Tables, Trace
from simcore.bindings.warning_counts import WarningKind
from simcore.errors import WorkloadError
from simcore.model.arrays import Ints
from simcore.model.operations import Graph

_DANGLING = WarningKind(
    "TRACE_DANGLING_DEPENDENCIES",
    "Control dependencies on nodes that do not exist are ignored ({count:,} in all).",
)


def stated_edges(trace: Trace) -> Ints:
    """Rows of (waiter, awaited), as places in the file."""
    ids = IdIndex(trace.nodes["id"])
    repeated = np.arange(len(trace)) == ids.first_repeated
    trace.refuse(repeated, "has the id of an earlier node", "Give each node its own id.")

    def resolve(deps: NDArray[np.uint64]) -> tuple[Ints, Mask]:
        edges = ids.resolve(deps)
        return edges, edges[:, 1] >= 0

    data, known = resolve(trace.data_deps)
    if not known.all():
        place, unknown = trace.data_deps[known.argmin()].tolist()
        raise WorkloadError(
            f"{trace.path}: {trace.describe(place)} depends on the unknown node {unknown}.",
            "Check that the file is not truncated, or remove the dependency.",
        )
    control, known = resolve(trace.ctrl_deps)
    trace.tables.warnings[_DANGLING] += int((~known).sum())
    if trace.producer is Producer.PYTORCH:
        return data  # ctrl_deps hold the call tree there, which closes cycles
    return np.concatenate([data, control[known]])


def link(ops: NDArray[np.void], edges: Ints, tables: Tables) -> Graph:
    """The graph with these edges, each held once and in an order that equal ranks agree on."""
    keys = np.sort(edges[:, 0] << 32 | edges[:, 1])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    # Ranks that differ in their operations often have the same edges, which are then held once.
    if (key := (len(ops), hashlib.sha256(keys.data).digest())) not in tables.edges:
        after_start = np.cumsum(np.bincount((keys >> 32) + 1, minlength=len(ops) + 1))
        tables.edges[key] = after_start, (keys & 0xFFFFFFFF).astype(np.int32)
    return Graph(ops, *tables.edges[key])
