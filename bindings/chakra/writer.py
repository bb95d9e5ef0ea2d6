"""Turns a workload into the files of a trace. `restore.py` is the way back.

Standard fields hold the nearest that Chakra can say. An attribute `simcore.extra_*` holds only
what is left over, so that a change to the standard field is not lost on reading.
"""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simcore.bindings.chakra import encode, header
from simcore.bindings.chakra.operations import BY_COMM_TYPE, MAX_NUM_OPS, PS_PER_US
from simcore.bindings.chakra.trace import MAX_DEPENDENCIES, Mask, NodeType
from simcore.bindings.chakra.wire import ABSENT
from simcore.bindings.files import MAX_FILE_BYTES
from simcore.errors import InputError, LimitError
from simcore.limits import MAX_BYTES, MAX_DISTINCT_OPS, MAX_OPS_PER_RANK, MAX_TIME_PS
from simcore.model.arrays import Ints, unique_objects
from simcore.model.operations import (
    COLLECTIVES,
    DISPATCHERS,
    GENERAL,
    NONE,
    OpType,
    Rank,
    blank_ops,
    followed_by,
)
from simcore.model.workload import Workload
from simcore.units import format_size

_DOUBLE, _INT32, _INT64, _UINT64, _BOOL, _STRING = 3, 7, 9, 13, 27, 29  # an attribute's fields
_TAGS = 500_000_000  # ASTRA-sim takes a tag modulo this
_NODE_BYTES, _EDGE_BYTES = 250, 4  # at most, without the name
_END = b"(end of iteration)"
_NAMED = (*GENERAL[1:], *DISPATCHERS)  # a trace has no room for the steps of a user's own

_NODE_TYPE = np.array(  # by `OpType`, so the last is UNSIMULATED's
    [NodeType.COMPUTE, NodeType.COMPUTE, NodeType.SEND, NodeType.RECEIVE]
    + [NodeType.COLLECTIVE] * len(COLLECTIVES)
    + [NodeType.COMPUTE]
)
_COMM_TYPE = np.array([np.argmax(kind == BY_COMM_TYPE) for kind in OpType])


class Export:
    """A workload whose rank count is settled, as a trace."""

    def __init__(self, workload: Workload) -> None:
        if workload.jobs:
            raise InputError(
                f"{workload.name} has several jobs, and a Chakra trace holds one.",
                "Export each job's workload by itself.",
            )
        if workload.tables:
            raise InputError(
                f"{workload.name} has an algorithm of its own, which a Chakra trace cannot hold.",
                "Export it without, and give the algorithm again where it runs.",
            )
        self.workload = workload
        self._graphs = unique_objects([rank.graph for rank in workload.per_rank])[0]
        self._names = [*(name.encode(errors="replace") for name in workload.names), _END]
        # The last of each is for an operation that has no group.
        self._sizes = np.array([*map(len, workload.groups), 1], np.int64)
        self._labels = np.append(np.arange(1, len(workload.groups) + 1), 0)
        everyone = np.arange(workload.ranks)
        whole = [i for i, group in enumerate(workload.groups) if np.array_equal(group, everyone)]
        self._labels[whole[:1]] = 0  # the default group, which needs no file
        self.groups = {
            str(label): group.tolist()
            for label, group in zip(self._labels[:-1].tolist(), workload.groups, strict=True)
            if label
        }
        tags = np.unique(np.concatenate([g.ops["tag"][_is_paired(g.ops)] for g in self._graphs]))
        self._tags = tags if ((tags < 0) | (tags >= _TAGS)).any() else None  # to number anew
        self._even = self._even_sizes()
        self.iterations = workload.repeat if self._fits(workload.repeat) else 1

    @property
    def nodes(self) -> int:
        counts = (len(rank.duration_ps) for rank in self.workload.per_rank)
        return self.iterations * sum(count + self._needs_end(count) for count in counts)

    def uneven(self, rank: Rank) -> int:
        """How many of a rank's all_to_alls are written with another size."""
        ops = rank.graph.ops
        return sum(
            int(((ops["bytes"][rows] != self._even[group]) | (ops["matrix"][rows] != NONE)).sum())
            for group, rows in all_to_alls(rank)
        )

    def files(self, prefix: str) -> Iterator[tuple[str, bytes | bytearray]]:
        """Each file's name and content, one at a time."""
        workload, checksum = self.workload, self._checksum()
        for index, rank in enumerate(workload.per_rank):
            count = len(rank.duration_ps)
            nodes = self._nodes(index, _with_end(rank, len(workload.names), self._needs_end(count)))
            stated = header.Header(
                export=checksum,
                rank=index,
                ranks=workload.ranks,
                ops=count,
                seal=zlib.crc32(nodes) if self._needs_end(count) else None,
                about=None if index else self._about(),
            )
            text = stated.encode()
            nodes[:0] = encode.encode_header(b"1.0.0", header.ATTRIBUTE, text)
            if len(nodes) > MAX_FILE_BYTES or len(rank.graph.after) > MAX_DEPENDENCIES:
                raise LimitError(
                    f"{workload.name}: rank {index}'s file would pass the limit of "
                    f"{format_size(MAX_FILE_BYTES)} or of {MAX_DEPENDENCIES:,} dependencies.",
                    "Export fewer steps.",
                )
            yield f"{prefix}.{index}.et", nodes
        lines = (f"\n  {json.dumps(label)}: {ranks}" for label, ranks in self.groups.items())
        yield header.GROUP_FILE, f"{{{','.join(lines)}\n}}\n".encode()

    def _needs_end(self, ops: int) -> bool:
        """ASTRA-sim refuses a file with no node."""
        return self.iterations > 1 or not ops

    def _fits(self, iterations: int) -> bool:
        """Whether that many stay within the limits of a trace."""
        lengths = np.array([len(name) for name in self._names])
        nodes = [iterations * (len(rank.duration_ps) + 1) for rank in self.workload.per_rank]
        size = max(
            int(lengths[graph.ops["name"]].sum())
            + _NODE_BYTES * (len(graph.ops) + 1)
            + _EDGE_BYTES * len(graph.after)
            for graph in self._graphs
        )
        within = max(nodes) <= MAX_OPS_PER_RANK and sum(nodes) <= MAX_DISTINCT_OPS
        return within and iterations * size <= MAX_FILE_BYTES

    def _about(self) -> header.About:
        workload = self.workload
        numbers: dict[str, type] = dict.fromkeys(("tokens", "memory_bytes", "recorded_ps"), int)
        numbers |= dict.fromkeys(("model_flops", "decode_steps", "peak_tflops", "hbm_GiB"), float)
        return header.About(
            name=_valid(workload.name),
            repeat=int(workload.repeat),
            streams=tuple(map(_valid, workload.streams)),
            matrices=tuple(matrix.tolist() for matrix in workload.matrices),
            **{
                key: None if (value := getattr(workload, key)) is None else kind(value)
                for key, kind in numbers.items()
            },
        )

    def _checksum(self) -> int:
        workload = self.workload
        arrays: list[NDArray[Any]] = [*workload.groups, *workload.matrices]
        for rank in workload.per_rank:
            graph = rank.graph
            arrays += graph.ops, graph.after_start, graph.after, rank.duration_ps, rank.partners
        unique, which = unique_objects(arrays)
        sums = np.array([zlib.crc32(array.tobytes()) for array in unique], "<u4")[which]
        about = ascii((workload.repeat, workload.streams)).encode()
        return zlib.crc32(b"".join([sums.tobytes(), about, *self._names]))

    def _even_sizes(self) -> dict[int, Ints]:
        """For each group, the even all_to_alls that move as many bytes as its own do.

        In ASTRA-sim, members that differ in size wait for each other's messages for ever.
        """
        totals: defaultdict[int, Any] = defaultdict(int)
        shares = {}
        for rank in self.workload.per_rank:
            ops = rank.graph.ops
            for group, rows in all_to_alls(rank):
                totals[group] += ops["bytes"][rows]
                # A matrix leaves out what a member keeps; a buffer and a dispatcher's do not.
                leaves = (ops["matrix"][rows] != NONE) & ~np.isin(
                    ops["algorithm"][rows], DISPATCHERS
                )
                members = self._sizes[group]
                shares[group] = np.maximum(members - leaves, 1)
        return {g: np.minimum(-(-total // shares[g]), MAX_BYTES) for g, total in totals.items()}

    def _nodes(self, index: int, rank: Rank) -> bytearray:
        graph = rank.graph
        ops = {key: np.ascontiguousarray(graph.ops[key]) for key in graph.ops.dtype.names or ()}
        kind, size, tag = ops["type"], ops["bytes"], ops["tag"]
        computes, local = kind == OpType.COMPUTE, kind <= OpType.HOST
        paired, collective = _is_paired(graph.ops), kind >= OpType.ALL_REDUCE
        partner = np.append(rank.partners, 0)[np.where(local, -1, ops["partner"])]
        group = np.where(collective, partner, -1)

        shards = np.where(kind == OpType.ALL_GATHER, self._sizes[group], 1)
        comm_size = np.minimum(-(-size // shards), MAX_BYTES // shards)
        for exchange, rows in all_to_alls(rank):
            comm_size[rows] = self._even[exchange]
        comm_tag = paired * (tag if self._tags is None else np.searchsorted(self._tags, tag))

        timed = local & (rank.duration_ps != NONE)
        micros = timed * whole_micros(rank.duration_ps)
        extra_ps = timed * rank.duration_ps - micros * PS_PER_US
        roofline = computes & (~timed | (ops["flops"] > 0) | (size > 0))
        instant = timed & roofline & (micros == 0)
        num_ops = np.minimum(np.rint(ops["flops"]), MAX_NUM_OPS)
        extra_flops = ops["flops"] - num_ops
        extra_bytes = size - comm_size * shards

        attributes = [
            ("is_cpu_op", _BOOL, np.ones(len(kind), bool), kind == OpType.HOST),
            ("stream", _INT64, ops["stream"] != NONE, ops["stream"]),
            ("num_ops", _INT64, roofline, num_ops),
            ("tensor_size", _UINT64, roofline, size),
            ("comm_type", _INT64, collective, _COMM_TYPE[kind]),
            ("comm_size", _INT64, ~local, comm_size),
            ("pg_name", _STRING, collective, self._labels[group]),
            ("comm_src", _INT32, paired, np.where(kind == OpType.SEND, index, partner)),
            ("comm_dst", _INT32, paired, np.where(kind == OpType.SEND, partner, index)),
            ("comm_tag", _INT32, paired, comm_tag),
            # Even a remainder of 0 says that there is a duration, and FLOPs do not set the time.
            ("simcore.extra_ps", _INT64, (extra_ps != 0) | instant, extra_ps),
            ("simcore.extra_bytes", _INT64, extra_bytes != 0, extra_bytes),
            (
                "simcore.extra_flops",
                _DOUBLE,
                computes & (extra_flops != 0),
                extra_flops.view(np.int64),
            ),
            ("simcore.extra_tag", _INT64, ~local & (tag != comm_tag), tag - comm_tag),
            ("simcore.jitter", _DOUBLE, ops["jitter"] != 0, ops["jitter"].view(np.int64)),
            ("simcore.algorithm", _INT64, np.isin(ops["algorithm"], _NAMED), ops["algorithm"]),
            ("simcore.root", _INT64, ops["root"] != 0, ops["root"]),
            ("simcore.unsimulated", _BOOL, kind == OpType.UNSIMULATED, kind < 0),
            ("simcore.matrix", _INT64, ops["matrix"] != NONE, ops["matrix"]),
        ]
        columns = ops["name"], _NODE_TYPE[kind], micros, graph.after_start, graph.after
        name, node_type, micros, after_start, after = (
            column.astype(np.int64) for column in columns
        )
        present = [
            (label.encode(), field, np.where(where, values.astype(np.int64, copy=False), ABSENT))
            for label, field, where, values in attributes
            if where.any()
        ]
        return encode.encode_nodes(
            self._names, name, node_type, micros, after_start, after, present, self.iterations
        )


def whole_micros(duration_ps: Ints) -> Ints:
    return np.minimum((duration_ps + PS_PER_US // 2) // PS_PER_US, MAX_TIME_PS // PS_PER_US)


def all_to_alls(rank: Rank) -> Iterator[tuple[int, Ints]]:
    """Each group on which a rank has any, with their places."""
    ops = rank.graph.ops
    rows = np.flatnonzero(ops["type"] == OpType.ALL_TO_ALL)
    groups = rank.partners[ops["partner"][rows]]
    for group in np.unique(groups).tolist():
        yield group, rows[groups == group]


def _is_paired(ops: NDArray[np.void]) -> Mask:
    paired: Mask = (ops["type"] == OpType.SEND) | (ops["type"] == OpType.RECEIVE)
    return paired


def _valid(text: str) -> str:
    """A name taken from a path may hold bytes that are no UTF-8."""
    return text.encode(errors="replace").decode()


def _with_end(rank: Rank, name: int, wanted: bool) -> Rank:
    """The rank with one more operation, which takes no time and waits for all the others."""
    if not wanted:
        return rank
    end = blank_ops(1)
    end["type"], end["name"] = OpType.HOST, name
    graph = followed_by(rank.graph, end)
    return replace(rank, graph=graph, duration_ps=np.append(rank.duration_ps, 0))
