"""Turns one rank's nodes into rows of operations."""

import numpy as np
from numpy.typing import NDArray

from simcore.bindings.chakra.trace import Mask, NodeType, Producer, Trace
from simcore.bindings.chakra.wire import ABSENT, ATTRIBUTES, UNREADABLE
from simcore.bindings.kernel_names import NOT_NCCL, UNEXPLAINED, communicates
from simcore.bindings.warning_counts import WarningKind
from simcore.errors import LimitError
from simcore.limits import MAX_BYTES, MAX_TIME_PS
from simcore.model.arrays import Ints
from simcore.model.operations import NONE, OpType, blank_ops

BY_COMM_TYPE = np.array(
    [
        OpType.ALL_REDUCE,
        OpType.REDUCE,
        OpType.ALL_GATHER,
        OpType.GATHER,
        OpType.SCATTER,
        OpType.BROADCAST,
        OpType.ALL_TO_ALL,
        OpType.REDUCE_SCATTER,
        OpType.REDUCE_SCATTER,  # reduce_scatter_block
        OpType.BARRIER,
    ]
)
MAX_NUM_OPS = 2**62
PS_PER_US = 10**6
_STATE_IT = "Generate the trace again with a producer that states it."


def operations(trace: Trace, element_bytes: int) -> NDArray[np.void]:
    """Rows of `OP`, but for `partner`. An all_gather's `bytes` is still one shard."""
    nodes = trace.nodes
    for attribute in ATTRIBUTES:
        cause = f"has a {attribute} that is not a whole number"
        trace.refuse(nodes[attribute] == UNREADABLE, cause, "Write it as an integer.")
    ops = blank_ops(len(trace))
    ops["name"] = nodes["name"]
    ops["type"] = types = _types(trace)
    simulated = types >= OpType.SEND
    moves_data = simulated & (types != OpType.BARRIER)
    trace.refuse(moves_data & (nodes["comm_size"] == ABSENT), "has no comm_size", _STATE_IT)

    exported = trace.producer is Producer.SIMCORE
    untimed = (types == OpType.COMPUTE) & ((nodes["duration_micros"] == 0) | exported)
    most = MAX_BYTES // element_bytes
    elements = _amounts(trace, "comm_size", moves_data, most)
    ops["bytes"] = (elements + _amounts(trace, "tensor_size", untimed, most)) * element_bytes
    ops["flops"] = _amounts(trace, "num_ops", untimed, MAX_NUM_OPS)
    tagged = simulated & (types <= OpType.RECEIVE) & (nodes["comm_tag"] != ABSENT)
    ops["tag"] = np.where(tagged, nodes["comm_tag"], 0)
    if not exported:
        ops["stream"] = _streams(trace, types)
    return ops


def durations(trace: Trace, ops: NDArray[np.void], *, host_pace: bool) -> Ints:
    """Picoseconds. The time recorded for simulated communication, mostly waiting, is dropped."""
    timed = ops["type"] <= (OpType.HOST if host_pace else OpType.COMPUTE)
    stated = _amounts(trace, "duration_micros", timed, MAX_TIME_PS // PS_PER_US) * PS_PER_US
    return np.where(timed & (stated == 0) & ((ops["flops"] > 0) | (ops["bytes"] > 0)), NONE, stated)


def peers(trace: Trace, types: NDArray[np.int8]) -> Ints:
    """The rank at the other end of each send and receive; NONE for other nodes."""
    nodes, sends = trace.nodes, types == OpType.SEND
    return np.select([sends, types == OpType.RECEIVE], [nodes["comm_dst"], nodes["comm_src"]], NONE)


def _types(trace: Trace) -> NDArray[np.int8]:
    nodes = trace.nodes
    stated, comm_type, on_gpu = nodes["type"], nodes["comm_type"], ~_on_cpu(trace)
    types = np.full(len(trace), OpType.HOST, np.int8)
    types[on_gpu & (stated == NodeType.COMPUTE)] = OpType.COMPUTE
    types[unsimulated := on_gpu & _unsimulated(trace, on_gpu)] = OpType.UNSIMULATED
    on_gpu &= ~unsimulated

    for node_type, kind, there, here in (
        (NodeType.SEND, OpType.SEND, "comm_dst", "comm_src"),
        (NodeType.RECEIVE, OpType.RECEIVE, "comm_src", "comm_dst"),
    ):
        found = on_gpu & (stated == node_type)
        types[found] = kind
        cause = f"is a {kind.label} with no peer: its {there} is missing or negative"
        trace.refuse(found & (nodes[there] < 0), cause, _STATE_IT)
        trace.refuse(
            found & (nodes[here] >= 0) & (nodes[here] != trace.rank),
            f"is a {kind.label} of rank {{{here}}}, by its {here}",
            "Check that the number in each file's name is its rank.",
        )

    collective = on_gpu & (stated == NodeType.COLLECTIVE)
    trace.refuse(collective & (comm_type == ABSENT), "is a collective with no comm_type", _STATE_IT)
    trace.refuse(
        collective & ((comm_type < 0) | (comm_type >= len(BY_COMM_TYPE))),
        "has the unknown comm_type {comm_type}",
        f"Use one of Chakra's collective types, 0 to {len(BY_COMM_TYPE) - 1}.",
    )
    types[collective] = BY_COMM_TYPE[comm_type[collective]]
    _count_motionless(trace)
    return types


def _unsimulated(trace: Trace, on_gpu: Mask) -> Mask:
    """A capture's communication without NCCL, or of which the converter has no size or peer."""
    nodes, stated = trace.nodes, trace.nodes["type"]
    if trace.producer is not Producer.PYTORCH:
        marked: Mask = (stated == NodeType.COMPUTE) & (nodes["simcore.unsimulated"] == 1)
        return marked
    names = np.unique(nodes["name"][kernels := on_gpu & (stated == NodeType.COMPUTE)]).tolist()
    own = [n for n in names if communicates(trace.tables.names.texts[n].decode(errors="replace"))]
    kernels &= np.isin(nodes["name"], own)
    may_be_empty = np.flatnonzero(np.isin(BY_COMM_TYPE, (OpType.ALL_TO_ALL, OpType.BARRIER)))
    sizeless = np.isin(nodes["comm_size"], (0, ABSENT)) & ~np.isin(nodes["comm_type"], may_be_empty)
    unexplained = on_gpu & (
        (stated == NodeType.COLLECTIVE) & sizeless
        | (stated == NodeType.SEND) & (nodes["comm_dst"] < 0)
        | (stated == NodeType.RECEIVE) & (nodes["comm_src"] < 0)
    )
    trace.tables.warnings[NOT_NCCL] += int(kernels.sum())
    trace.tables.warnings[UNEXPLAINED] += int(unexplained.sum())
    return np.asarray(kernels | unexplained)


def _count_motionless(trace: Trace) -> None:
    stated = trace.nodes["type"]
    moves = (stated >= NodeType.SEND) & (trace.nodes["comm_size"] > 0)
    memory = (stated == NodeType.MEMORY_LOAD) | (stated == NodeType.MEMORY_STORE)
    unknown = (stated == NodeType.INVALID) | (stated > NodeType.COLLECTIVE)
    for code, what, found in (
        ("TRACE_UNKNOWN_NODES", "Nodes of an invalid or unknown type", unknown),
        ("TRACE_MEMORY_NODES", "Memory load and store nodes", memory),
        (
            "TRACE_CPU_COMMUNICATION",
            "Communication nodes marked is_cpu_op",
            moves & ~unknown & _on_cpu(trace),
        ),
    ):
        template = f"{what} keep their dependencies but move no data ({{count:,}} in all)."
        trace.tables.warnings[WarningKind(code, template)] += int(found.sum())


def _on_cpu(trace: Trace) -> Mask:
    on_cpu: Mask = (trace.nodes["is_cpu_op"] != 0) & (trace.nodes["is_cpu_op"] != ABSENT)
    return on_cpu


def _amounts(trace: Trace, column: str, wanted: Mask, most: int) -> Ints:
    """A column that is checked where it is wanted, and 0 where it is not or is absent."""
    values = np.where(wanted & (trace.nodes[column] != ABSENT), trace.nodes[column], 0)
    trace.refuse(
        values < 0,
        f"has the negative {column} {{{column}}}",
        "Check whether the producer overflowed a 32-bit integer.",
    )
    cause = f"has a {column} above the limit of {most:,}"
    trace.refuse(values > most, cause, "Check the value and its unit.", LimitError)
    return values.astype(np.int64, copy=False)


def _streams(trace: Trace, types: NDArray[np.int8]) -> Ints:
    """Communication gets a stream only where one is stated: one at a time, it could deadlock."""
    table, stated = trace.tables.streams, trace.nodes["stream"]
    streams = np.full(len(types), NONE)
    defaults = {"compute": types <= OpType.COMPUTE, "host": _on_cpu(trace)}
    if trace.producer is Producer.PYTORCH:
        stated = np.where(stated == ABSENT, trace.nodes["tid"], stated)  # as schema 1.0.1 has it
    on_stream = (types != OpType.HOST) & (stated != ABSENT)
    numbers, which = np.unique(stated[on_stream], return_inverse=True)
    indexes = [table.setdefault(f"stream {number}", len(table)) for number in numbers.tolist()]
    streams[on_stream] = np.array(indexes, np.int64)[which]
    for name, nodes in defaults.items():
        if (nodes & ~on_stream).any():
            streams[nodes & ~on_stream] = table.setdefault(name, len(table))
    return streams
