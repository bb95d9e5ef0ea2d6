"""The one form that a workload has inside simcore."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from simcore.errors import CodedWarning
from simcore.model.matching import Matching, match
from simcore.model.memory import MemoryNeed
from simcore.model.operations import COLLECTIVES, NONE, WORK, Algorithm, Operations, OpType

if TYPE_CHECKING:
    from simcore.model.kernels import Kernel

# What a summary says where `Workload.compute_times` is not the pod's to set.
FIXED_TIMES = {
    "fixed": "fixed in the workload, so the pod's GPU played no part",
    "mixed": "partly fixed in the workload; the pod's GPU played no part in those",
}


@dataclass(frozen=True, eq=False, repr=False)
class Workload(Operations):
    """Operations, and how often they repeat. Made by `simcore.load_workload`."""

    repeat: int = 1
    kernels: tuple[tuple["Kernel", ...], ...] = ()  # the distinct lists
    work: NDArray[np.void] = field(default_factory=lambda: np.empty(0, WORK))
    tokens: int | None = None  # per iteration, all ranks together
    model_flops: float | None = None  # likewise: the work that counts towards MFU
    decode_steps: float | None = None  # that an iteration lasts; 0 for a prefill
    peak_tflops: float | None = None  # of the GPU that its durations were worked out for
    memory_bytes: int | None = None  # the HBM that its fullest rank needs
    hbm_GiB: float | None = None  # of the GPU that it was written for
    recorded_ps: int | None = None  # of a profile: how long one iteration of it really took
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

    def __repr__(self) -> str:
        return f"<Workload {self.name!r}: {self.ranks} ranks>"


def _left_open(ops: NDArray[np.void]) -> NDArray[np.bool_]:
    """The collectives that name no algorithm."""
    return np.asarray((ops["type"] >= COLLECTIVES[0]) & (ops["algorithm"] == Algorithm.AUTO))
