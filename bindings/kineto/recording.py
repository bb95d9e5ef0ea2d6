"""What is kept of one rank's profile."""

from dataclasses import dataclass
from pathlib import Path

from simcore.bindings.kineto.clocks import ClockSample
from simcore.bindings.kineto.groups import Group
from simcore.bindings.kineto.transfers import Transfer
from simcore.model.arrays import Ints
from simcore.model.operations import Graph


@dataclass
class Recording:
    path: Path
    rank: int
    graph: Graph
    duration_ps: Ints
    transfers: dict[int, Transfer]  # by operation
    recorded_ns: dict[int, int]  # how long the kernel of each of those took
    has_unexplained: bool  # NCCL kernels that are not simulated
    data_parallel: set[Group]  # those of its groups that grow with data parallelism
    clock_samples: dict[Group, ClockSample]
    start: int
    end: int
