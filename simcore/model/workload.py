"""The one form that a workload has inside simcore: for each rank, a DAG of operations."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from simcore.errors import CodedWarning
from simcore.model.memory import MemoryNeed

if TYPE_CHECKING:
    from simcore.model.matching import Matching

Ints = NDArray[np.int64]
Indices = NDArray[np.int32]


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


COLLECTIVES = tuple(kind for kind in OpType if kind >= OpType.ALL_REDUCE)


class Algorithm(_Labelled):
    """Result files store these values: add to them, never renumber."""

    AUTO = 0
    RING = 1
    DIRECT = 2
    HALVING_DOUBLING = 3
    TREE = 4
    SWITCH = 5


class Protocol(IntEnum):
    """How software moves the data. Result files store these values: add to them, never renumber."""

    NONE = 0  # on an ideal pod
    LL = 1
    LL128 = 2
    SIMPLE = 3
    P2P = 4

    @property
    def label(self) -> str:
        """The name as NCCL writes it."""
        return "Simple" if self == Protocol.SIMPLE else self.name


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
        ("tag", "<i8"),  # send and receive
        ("bytes", "<i8"),  # as nccl-tests counts (of a matrix: this rank's row); compute: touched
        ("flops", "<f8"),  # with `bytes`, times a compute operation whose duration is NONE
        ("jitter", "<f8"),  # relative standard deviation of the duration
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
    duration_ps: Ints  # for each operation; 0 for communication
    partners: NDArray[np.int32]  # a collective's index into Workload.groups, or a peer's rank


@dataclass(frozen=True, eq=False, repr=False)
class Workload:
    """What each rank does in one iteration. Made by `simcore.load_workload`."""

    name: str
    format: str  # where it came from, for people only
    per_rank: tuple[Rank, ...]
    names: tuple[str, ...]
    streams: tuple[str, ...] = ()
    groups: tuple[NDArray[np.int32], ...] = ()  # ranks, in ring order
    matrices: tuple[Ints, ...] = ()  # bytes from member i to member j
    repeat: int = 1
    tokens: int | None = None  # per iteration, all ranks together
    model_flops: float | None = None  # likewise: the work that counts towards MFU
    peak_tflops: float | None = None  # of the GPU that its durations were worked out for
    memory_bytes: int | None = None  # the HBM that its fullest rank needs
    hbm_GiB: float | None = None  # of the GPU that it was written for
    recorded_ps: int | None = None  # of a profile: how long one iteration of it really took
    warnings: tuple[CodedWarning, ...] = ()
    reading_s: float = 0.0  # the real time that loading it took
    # Set where the source leaves the rank count to the pod; `per_rank` is then the fewest that fit.
    resize: Callable[[int], "Workload"] | None = field(default=None)

    @property
    def ranks(self) -> int:
        return len(self.per_rank)

    @property
    def memory_need(self) -> MemoryNeed:
        return MemoryNeed(self.memory_bytes, self.hbm_GiB)

    @cached_property
    def matching(self) -> "Matching":
        """Its communication, matched across ranks. Raises `WorkloadError` if it does not match."""
        from simcore.model.matching import match

        return match(self)

    def twins(self) -> list[int]:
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
    def _first_op(self) -> Ints:
        """Where each rank's graph starts, if the graphs are laid end to end."""
        first_op, total = np.empty(self.ranks, np.int64), 0
        for graph, ranks in self.users.items():
            first_op[ranks] = total
            total += len(graph.ops)
        return first_op

    @property
    def has_flops(self) -> bool:
        """Whether any compute is left for the pod to time from its FLOPs."""
        ranks = (self.per_rank[rank] for rank in set(self.twins()))
        return any(rank.graph.ops["flops"][rank.duration_ps == NONE].any() for rank in ranks)

    @property
    def leaves_algorithm_open(self) -> bool:
        return any(_left_open(graph.ops).any() for graph in self.users)

    def ranks_on(self, gpus: int) -> int:
        """Its rank count on a pod of `gpus`."""
        return max(gpus, self.ranks) if self.resize else self.ranks

    def for_gpus(self, gpus: int) -> "Workload":
        """This workload with its rank count settled for a pod of `gpus`."""
        return self.resize(self.ranks_on(gpus)) if self.resize else self

    def preferring(self, algorithm: Algorithm) -> "Workload":
        """This workload with `algorithm` for the collectives that leave the choice open."""
        if algorithm == Algorithm.AUTO:
            return self
        graphs = {}
        for graph in self.users:
            ops = graph.ops.copy()
            ops["algorithm"][_left_open(ops)] = algorithm
            graphs[graph] = replace(graph, ops=ops)
        return self.changed(
            per_rank=tuple(replace(r, graph=graphs[r.graph]) for r in self.per_rank)
        )

    def changed(self, **fields: Any) -> "Workload":
        """A copy whose operations still match as before, so that they are not matched again."""
        copy = replace(self, **fields)
        if "matching" in vars(self):
            vars(copy)["matching"] = self.matching
        return copy

    def describe(self, rank: int, op: int) -> str:
        """An operation as messages name it."""
        row = self.per_rank[rank].graph.ops[op]
        return f"{OpType(row['type']).label} {self.names[row['name']][:80]!r} (operation {op})"

    def __repr__(self) -> str:
        return f"<Workload {self.name!r}: {self.ranks} ranks>"


def _left_open(ops: NDArray[np.void]) -> NDArray[np.bool_]:
    """The collectives that name no algorithm."""
    return np.asarray((ops["type"] >= COLLECTIVES[0]) & (ops["algorithm"] == Algorithm.AUTO))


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
