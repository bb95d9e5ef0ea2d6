"""Operations in NumPy columns: for each rank, a DAG of compute and communication."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcore.model.arrays import Indices, Ints


class _Labelled(IntEnum):
    @property
    def label(self) -> str:
        """The name as users write it."""
        return self.name.lower()


class OpType(_Labelled):
    """Result files store these values: add to them, never renumber."""

    COMPUTE = 0
    HOST = 1  # takes its duration, but is no GPU time: a host's work, or a bare join
    SEND = 2
    RECEIVE = 3
    ALL_REDUCE = 4  # collectives from here on
    ALL_GATHER = 5
    REDUCE_SCATTER = 6
    ALL_TO_ALL = 7
    BROADCAST = 8
    REDUCE = 9
    GATHER = 10
    SCATTER = 11
    BARRIER = 12
    # Communication that takes its recorded duration. It comes last, so its value indexes lists too.
    UNSIMULATED = -1


COLLECTIVES = tuple(kind for kind in OpType if kind >= OpType.ALL_REDUCE)


class Algorithm(_Labelled):
    """Result files store these values: add to them, never renumber."""

    AUTO = 0
    RING = 1
    DIRECT = 2
    HALVING_DOUBLING = 3
    TREE = 4
    SWITCH = 5
    DISPATCH = 6  # tokens to their experts
    COMBINE = 7  # and back
    CUSTOM = 8  # the user's own


DISPATCHERS = (Algorithm.DISPATCH, Algorithm.COMBINE)  # they need an operation's experts_per_token
GENERAL = tuple(algorithm for algorithm in Algorithm if algorithm < Algorithm.DISPATCH)


class CustomAlgorithm(NamedTuple):
    """A user's step table, once proved. `collectives/table.py` says what its fields mean."""

    name: str
    kind: OpType
    ranks: int
    parts: int
    alike: bool
    rows: Ints  # send × (step, src, dst, blocks)


def names_a_file(algorithm: object) -> bool:
    return isinstance(algorithm, str) and algorithm.lower().endswith((".yaml", ".yml", ".json"))


class Protocol(IntEnum):
    """How software moves the data. Result files store these values: add to them, never renumber."""

    NONE = 0  # on an ideal pod
    LL = 1
    LL128 = 2
    SIMPLE = 3
    P2P = 4
    ONE_SHOT = 5
    TWO_SHOT = 6

    @property
    def label(self) -> str:
        """The name as NCCL writes it."""
        if self in (Protocol.ONE_SHOT, Protocol.TWO_SHOT):
            return self.name.lower().replace("_", "-")
        return "Simple" if self == Protocol.SIMPLE else self.name


NCCL_PROTOCOLS = ("ll", "ll128", "simple")

NONE = -1  # no stream, no partner, no matrix, no stated duration

OP = np.dtype(
    [
        ("type", "i1"),  # an OpType
        ("algorithm", "i1"),  # an Algorithm
        ("name", "<i4"),  # index into Workload.names
        ("stream", "<i4"),  # index into Workload.streams, or NONE
        ("partner", "<i4"),  # communication: index into the rank's own `partners`
        ("root", "<i4"),  # index into the group
        ("matrix", "<i4"),  # index into Workload.matrices, or NONE
        # Of a send or a receive. A dispatcher's experts_per_token; a custom algorithm's index into
        # Workload.tables; with kernels, see `work_of`.
        ("tag", "<i8"),
        ("bytes", "<i8"),  # as nccl-tests counts (of a matrix: this rank's row); compute: touched
        ("flops", "<f8"),  # with `bytes`, times a compute operation whose duration is NONE
        ("jitter", "<f8"),  # relative standard deviation of the duration
    ]
)

# What a compute operation with kernels does. It takes max(weight × kernels, host) + overhead.
WORK = np.dtype(
    [
        ("kernels", "<i8"),  # index into Workload.kernels
        ("weight", "<f8"),
        ("host_ps", "<i8"),
        ("overhead_ps", "<i8"),
    ]
)


def blank_ops(count: int) -> NDArray[np.void]:
    """Rows of `OP` to fill in: compute of no size, on no stream."""
    ops = np.zeros(count, OP)
    ops["stream"] = ops["partner"] = ops["matrix"] = NONE
    return ops


@dataclass(frozen=True, eq=False)
class Graph:
    """Operations in file order. Operation i waits for `after[after_start[i]:after_start[i+1]]`."""

    ops: NDArray[np.void]
    after_start: Ints
    after: NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Rank:
    """A graph, which ranks that do the same thing share, and what is this rank's own."""

    graph: Graph
    duration_ps: Ints  # for each operation; 0 for simulated communication
    partners: NDArray[np.int32]  # a collective's index into Workload.groups, or a peer's rank


@dataclass(frozen=True, eq=False, repr=False)
class Operations:
    """What each rank does in one iteration, and the tables that its operations index."""

    name: str
    format: str  # where it came from, for people only
    per_rank: tuple[Rank, ...]
    names: tuple[str, ...]
    streams: tuple[str, ...] = ()
    groups: tuple[NDArray[np.int32], ...] = ()  # ranks, in ring order
    matrices: tuple[Ints, ...] = ()  # bytes from member i to member j

    @property
    def ranks(self) -> int:
        return len(self.per_rank)

    def identical_ranks(self) -> list[int]:
        """For each rank, the first that shares both its graph and its durations."""
        first: dict[tuple[Graph, int], int] = {}
        return [
            first.setdefault((rank.graph, id(rank.duration_ps)), index)
            for index, rank in enumerate(self.per_rank)
        ]

    def column(self, key: str, rank: Indices, op: Indices) -> NDArray[Any]:
        """One field of `OP`, of the operation `op[i]` of each `rank[i]`."""
        whole = np.concatenate([graph.ops[key] for graph in self.users])
        return whole.take(self._first_op[rank] + op)

    @cached_property
    def users(self) -> dict[Graph, list[int]]:
        """The ranks of each graph, in order."""
        users: dict[Graph, list[int]] = {}
        for index, rank in enumerate(self.per_rank):
            users.setdefault(rank.graph, []).append(index)
        return users

    @cached_property
    def partners(self) -> tuple[Ints, Indices]:
        """Where each rank's `partners` start, and all of them end to end."""
        partners = [rank.partners for rank in self.per_rank]
        return np.cumsum([0, *map(len, partners)]), np.concatenate(partners, dtype=np.int32)

    @cached_property
    def _first_op(self) -> Ints:
        """Where each rank's graph starts, if the graphs are laid end to end."""
        first_op, total = np.empty(self.ranks, np.int64), 0
        for graph, ranks in self.users.items():
            first_op[ranks] = total
            total += len(graph.ops)
        return first_op

    def describe(self, rank: int, op: int) -> str:
        """An operation as messages name it."""
        row = self.per_rank[rank].graph.ops[op]
        return f"{OpType(row['type']).label} {self.names[row['name']][:80]!r} (operation {op})"


def followed_by(graph: Graph, last: NDArray[np.void]) -> Graph:
    """The graph with one more operation, which waits for all the others."""
    ends = np.flatnonzero(np.bincount(graph.after, minlength=len(graph.ops)) == 0)
    after = np.concatenate([graph.after, ends], dtype=np.int32)
    return Graph(np.append(graph.ops, last), np.append(graph.after_start, len(after)), after)


def work_of(rank: Rank) -> tuple[Ints, Ints]:
    """Which of a rank's operations have kernels, and their rows in `Workload.work`: tag − 1."""
    tag = rank.graph.ops["tag"]
    rows = np.flatnonzero((rank.duration_ps == NONE) & (tag > 0))
    return rows, tag[rows] - 1


def share_rows(ranks: Iterable[Rank]) -> tuple[Rank, ...]:
    """The same ranks, with equal graphs and equal durations held once."""
    graphs: dict[bytes, Graph] = {}
    durations: dict[bytes, Ints] = {}
    return tuple(
        Rank(
            graphs.setdefault(
                _fingerprint(rank.graph.ops, rank.graph.after_start, rank.graph.after), rank.graph
            ),
            durations.setdefault(_fingerprint(rank.duration_ps), rank.duration_ps),
            rank.partners,
        )
        for rank in ranks
    )


def _fingerprint(*arrays: NDArray[Any]) -> bytes:
    return b"".join(hashlib.sha256(array.tobytes()).digest() for array in arrays)
