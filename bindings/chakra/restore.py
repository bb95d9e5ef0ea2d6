"""Reads what `writer.py` adds to the standard fields, so that an export runs as its source does."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simcore.bindings.chakra.fileset import FileSet
from simcore.bindings.chakra.header import Header
from simcore.bindings.chakra.trace import Trace
from simcore.bindings.chakra.wire import ABSENT, REALS, UNREADABLE
from simcore.bindings.chakra.writer import all_to_alls
from simcore.errors import InputError
from simcore.limits import MAX_BYTES, MAX_FLOPS, MAX_JITTER, MAX_TIME_PS
from simcore.model.arrays import Ints
from simcore.model.operations import DISPATCHERS, GENERAL, NONE, OpType, Rank
from simcore.model.workload import Workload

_AGAIN = "Export the workload again."


class Restorer:
    def __init__(self, first: Header, files: FileSet) -> None:
        assert first.about  # as rank 0's always has
        self._first, self._about, self._files = first, first.about, files
        self._matrices = tuple(np.array(matrix, np.int64) for matrix in first.about.matrices)
        self._matrices_of: dict[int, bytes] = {}  # of each group's all_to_alls
        files.require(first.ranks, f"{files.files[0].name} is one of {first.ranks}")

    def rank(self, trace: Trace, plain: Rank, groups: dict[int, NDArray[np.int32]]) -> Rank:
        """`plain` is what the standard fields say, and is used up. `groups` holds its groups."""
        assert trace.header
        if trace.header.export != self._first.export or trace.rank >= self._first.ranks:
            raise InputError(
                f"{trace.path}: rank {trace.rank}'s file is from another export than rank 0's.",
                _AGAIN,
            )
        nodes, ops = trace.nodes, plain.graph.ops
        kind = ops["type"].copy()
        computes, local = kind == OpType.COMPUTE, kind <= OpType.HOST
        collective = kind >= OpType.ALL_REDUCE
        sizes = np.array(
            [len(groups.get(partner, ())) for partner in plain.partners.tolist()] + [1]
        )
        members = np.where(collective, sizes[ops["partner"]], 1)

        def put(key: str, attribute: str, where: Any, most: Any, blank: int = 0) -> None:
            """Set a field from an attribute, or add the attribute to it if that is a remainder."""
            if not (given := nodes[attribute] != ABSENT).any():
                return
            stated = nodes[attribute].view(np.float64 if attribute in REALS else np.int64)
            value = np.where(given, stated, blank) + (target[key] if "extra" in attribute else 0)
            valid = where & (value >= 0) & (value <= most) & (nodes[attribute] != UNREADABLE)
            trace.refuse(given & ~valid, f"cannot have its value of {attribute}", _AGAIN)
            target[key][:] = value

        duration_ps = np.maximum(plain.duration_ps, 0)
        target = {key: ops[key] for key in ops.dtype.names or ()} | {"duration_ps": duration_ps}
        shards = np.where(kind == OpType.ALL_GATHER, np.maximum(members, 1), 1)
        trace.refuse(ops["bytes"] > MAX_BYTES // shards, "gathers more than the limit", _AGAIN)
        ops["bytes"] *= shards
        ops["tag"] += np.where(nodes["simcore.extra_tag"] == ABSENT, 0, nodes["simcore.extra_tag"])
        with np.errstate(invalid="ignore"):
            put("duration_ps", "simcore.extra_ps", local, MAX_TIME_PS)
            put("bytes", "simcore.extra_bytes", ~local, MAX_BYTES)
            put("flops", "simcore.extra_flops", computes, MAX_FLOPS)
            put("jitter", "simcore.jitter", True, MAX_JITTER)
        last = np.where(kind == OpType.ALL_TO_ALL, max(DISPATCHERS), max(GENERAL))
        put("algorithm", "simcore.algorithm", collective, last)
        put("root", "simcore.root", collective, members - 1)
        put("matrix", "simcore.matrix", kind == OpType.ALL_TO_ALL, len(self._matrices) - 1, NONE)
        put("stream", "stream", True, len(self._about.streams) - 1, NONE)
        timeless = (nodes["duration_micros"] == 0) & (nodes["simcore.extra_ps"] == ABSENT)
        has_work = (nodes["num_ops"] != ABSENT) | (nodes["tensor_size"] != ABSENT)
        duration_ps[computes & timeless & has_work] = NONE
        for group, rows in all_to_alls(plain):
            self._check_matrices(trace, ops, rows, group, groups[group])
        return replace(plain, duration_ps=duration_ps)

    def _check_matrices(
        self, trace: Trace, ops: NDArray[np.void], rows: Ints, group: int, ranks: NDArray[np.int32]
    ) -> None:
        """A matrix decides the traffic, so whatever else speaks of it must agree."""
        used = ops["matrix"][rows]
        first = np.frombuffer(self._matrices_of.setdefault(group, used.tobytes()), used.dtype)
        sent = np.full(len(self._matrices), -1)
        for position in np.flatnonzero(ranks == trace.rank).tolist():
            for index in np.unique(used[used != NONE]).tolist():
                if len(matrix := self._matrices[index]) == len(ranks):
                    sent[index] = matrix[position].sum()
        wrong = np.zeros(len(ops), bool)
        wrong[rows] = (used != NONE) & (np.append(sent, 0)[used] != ops["bytes"][rows])
        both = min(len(used), len(first))  # matching says so if a member lacks some
        wrong[rows[:both]] |= used[:both] != first[:both]
        cause = "has a matrix that does not fit its size, its group or the other members'"
        trace.refuse(wrong, cause, _AGAIN)

    def workload(self, plain: Workload) -> Workload:
        return replace(replace(plain, **dict(self._about)), matrices=self._matrices)
