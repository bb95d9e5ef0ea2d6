"""The one form that a workload has inside simcore."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from simcore.errors import CodedWarning, InputError
from simcore.model.arrays import Ints
from simcore.model.mapping import Mapping
from simcore.model.matching import Matching, match
from simcore.model.memory import MemoryNeed
from simcore.model.operations import (
    COLLECTIVES,
    NCCL_PROTOCOLS,
    NONE,
    WORK,
    Algorithm,
    CustomAlgorithm,
    Graph,
    Operations,
    OpType,
)

if TYPE_CHECKING:
    from simcore.model.kernels import Kernel

# What a summary says where `Workload.compute_times` is not the pod's to set.
FIXED_TIMES = {
    "fixed": "fixed in the workload, so the pod's GPU played no part",
    "mixed": "partly fixed in the workload; the pod's GPU played no part in those",
}

_T = TypeVar("_T")


class Job(NamedTuple):
    """One of several in a workload. Its ranks follow those of the jobs before it."""

    name: str
    gpus: tuple[int, ...]
    repeat: int
    tokens: int | None
    start_ps: int


@dataclass(frozen=True, eq=False, repr=False)
class Workload(Operations):
    """Operations, and how often they repeat. Made by `simcore.load_workload`."""

    repeat: int = 1
    jobs: tuple[Job, ...] = ()
    tables: tuple[CustomAlgorithm, ...] = ()
    kernels: tuple[tuple["Kernel", ...], ...] = ()  # the distinct lists
    work: NDArray[np.void] = field(default_factory=lambda: np.empty(0, WORK))
    tokens: int | None = None  # per iteration, all ranks together
    model_flops: float | None = None  # likewise: the work that counts towards MFU
    decode_steps: float | None = None  # that an iteration lasts; 0 for a prefill
    peak_tflops: float | None = None  # of the GPU that its durations were worked out for
    memory_bytes: int | None = None  # the HBM that its fullest rank needs
    hbm_GiB: float | None = None  # of the GPU that it was written for
    recorded_ps: int | None = None  # of a profile: how long one iteration of it really took
    protocols: tuple[str, ...] = NCCL_PROTOCOLS  # those that its library may choose from
    warnings: tuple[CodedWarning, ...] = ()
    reading_s: float = 0.0  # the real time that loading it took
    # Set where the source leaves the rank count to the pod; `per_rank` is then the fewest that fit.
    resize: Callable[[int], "Workload"] | None = field(default=None)

    @property
    def memory_need(self) -> MemoryNeed:
        return MemoryNeed(self.memory_bytes, self.hbm_GiB)

    @cached_property
    def matching(self) -> Matching:
        """Its communication, matched across ranks. Raises `WorkloadError` if it does not match."""
        return match(self)

    @property
    def has_flops(self) -> bool:
        """Whether any compute is left for the pod to time from its FLOPs."""
        ranks = (self.per_rank[rank] for rank in set(self.identical_ranks()))
        return any(rank.graph.ops["flops"][rank.duration_ps == NONE].any() for rank in ranks)

    @cached_property
    def compute_times(self) -> str | None:
        """Who times its compute: `pod`, `fixed` in the workload, or `mixed`; None without any."""
        by_pod = fixed = False
        for rank in (self.per_rank[index] for index in set(self.identical_ranks())):
            durations_ps = rank.duration_ps[rank.graph.ops["type"] == OpType.COMPUTE.value]
            by_pod |= bool((durations_ps == NONE).any())
            fixed |= bool((durations_ps > 0).any())
        return (None, "pod", "fixed", "mixed")[by_pod + 2 * fixed]

    @cached_property
    def has_unsimulated(self) -> bool:
        return any((graph.ops["type"] == OpType.UNSIMULATED.value).any() for graph in self.users)

    @property
    def leaves_algorithm_open(self) -> bool:
        return any(_left_open(graph.ops).any() for graph in self.users)

    @property
    def job_ranks(self) -> list[Ints]:
        return np.split(np.arange(self.ranks), np.cumsum([len(job.gpus) for job in self.jobs]))[:-1]

    def placed(self, mapping: _T) -> _T | Mapping:
        """Jobs name their GPUs, so they need no mapping."""
        if not self.jobs:
            return mapping
        own = Mapping(gpu for job in self.jobs for gpu in job.gpus)
        if isinstance(mapping, Mapping) and mapping != own:
            raise InputError(
                f"The jobs of {self.name} name their own GPUs, and the mapping gives others.",
                "Leave the mapping out, or change their `gpus`.",
            )
        return own

    def ranks_on(self, gpus: int) -> int:
        """Its rank count on a pod of `gpus`."""
        return max(gpus, self.ranks) if self.resize else self.ranks

    def for_gpus(self, gpus: int) -> "Workload":
        """This workload with its rank count settled for a pod of `gpus`."""
        return self.resize(self.ranks_on(gpus)) if self.resize else self

    def preferring(self, algorithm: Algorithm | CustomAlgorithm) -> "Workload":
        """This workload with `algorithm` for the collectives that leave the choice open."""
        if isinstance(algorithm, CustomAlgorithm):
            return self._preferring_table(algorithm)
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

    def _preferring_table(self, table: CustomAlgorithm) -> "Workload":
        """For those of its type and its number of ranks. Unchanged if there are none."""
        sizes = np.array([len(group) for group in self.groups])
        graphs: dict[tuple[Graph, bytes], Graph] = {}
        per_rank = []
        for rank in self.per_rank:
            ops = rank.graph.ops
            rows = np.flatnonzero(_left_open(ops) & (ops["type"] == table.kind))
            rows = rows[sizes[rank.partners[ops["partner"][rows]]] == table.ranks]
            rows = rows[ops["matrix"][rows] == NONE]
            if (key := (rank.graph, rows.tobytes())) not in graphs:
                graphs[key] = replace(rank.graph, ops=(ops := ops.copy()))
                ops["algorithm"][rows], ops["tag"][rows] = Algorithm.CUSTOM, len(self.tables)
            per_rank.append(replace(rank, graph=graphs[key]))
        if not any(rows for _, rows in graphs):
            return self
        return self.changed(per_rank=tuple(per_rank), tables=(*self.tables, table))

    def changed(self, **fields: Any) -> "Workload":
        """A copy whose operations still match as before, so that they are not matched again."""
        copy = replace(self, **fields)
        if "matching" in vars(self):
            vars(copy)["matching"] = self.matching
        return copy

    def __repr__(self) -> str:
        return f"<Workload {self.name!r}: {self.ranks} ranks>"


def _left_open(ops: NDArray[np.void]) -> NDArray[np.bool_]:
    """The collectives that name no algorithm."""
    return np.asarray((ops["type"] >= COLLECTIVES[0]) & (ops["algorithm"] == Algorithm.AUTO))
