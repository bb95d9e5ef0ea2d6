"""What a text workload says, and what its policies and groups are called."""

from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from simcore.model.operations import OpType

MAX_ROWS = 150_000  # with as many recomputed, still within MAX_OPS_PER_RANK


class Scope(IntEnum):
    """A way to divide the ranks into groups."""

    ALONE = 0
    ALL = 1
    TP = 2  # consecutive ranks; in ASTRA-sim, the network's first dimension
    DP = 3  # the other dimensions
    EP = 4
    DP_EP = 5


PHASES = ("forward", "input gradient", "weight gradient")
FORWARD, INPUT, WEIGHT = range(3)

RECOMPUTING = "HYBRID_TRANSFORMER_FWD_IN_BCKWD"
CUSTOMIZED = "HYBRID_CUSTOMIZED"  # each row names one of the others

# The groups of the forward and input-gradient collectives, and of the weight gradient's.
POLICIES: dict[str, tuple[Scope | None, Scope | None]] = {
    RECOMPUTING: (Scope.TP, Scope.DP),
    "HYBRID_TRANSFORMER": (Scope.TP, Scope.DP),
    "HYBRID_DATA_MODEL": (Scope.TP, Scope.DP),
    "HYBRID_MODEL_DATA": (Scope.DP, Scope.TP),
    "HYBRID_DLRM": (None, Scope.ALL),
    "HYBRID_DLRM_ENHANCED": (None, Scope.ALL),
    "DATA": (None, Scope.ALL),
    "MICRO": (None, Scope.ALL),
    "MODEL": (Scope.ALL, None),
    "DISTRIBUTED_INFERENCE": (Scope.ALL, None),
}


class Entry(NamedTuple):
    """One phase of a row: compute, then perhaps a collective."""

    compute_ps: int
    kind: OpType | None
    scope: Scope | None  # None where the policy gives the collective no group
    size: int


class Row(NamedTuple):
    name: str
    entries: tuple[Entry, ...]  # for each of PHASES
    update_ps: int


class Table(NamedTuple):
    path: Path
    place: str  # of the header
    policy: str
    settings: dict[str, list[int]]  # the header's numbers, by key in lower case
    rows: list[Row]

    @property
    def is_serving(self) -> bool:
        return self.setting("mode", 0) == 1

    def setting(self, key: str, default: int = 1) -> int:
        return self.settings.get(key, [default])[0]
