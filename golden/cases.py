"""The runs of the corpus. Their pods and workloads lie beside this file, and serve nothing else."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

from simcore import api
from simcore.model.pod import Pod
from simcore.model.workload import Workload
from simcore.results.result import Result

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

FOLDER = Path(__file__).parent

_PODS = ("pod-8", "pod-72", "pod-144")
_FABRICS = ("rails", "leaf-spine", "racks", "mesh", "torus", "graph", "network")
_WORKLOADS = ("training", "experts", "whole-pod")
_MODES = ("push", "pull")
_SEEDS = (0, 1, 2**40 + 7)
_UNTIL = {"experts": "45us"}  # in the middle of an iteration
_STRIDE = {"experts": 5, "algorithms": 13, "protocols": 13}  # from one rank's GPU to the next one's


@dataclass(frozen=True)
class Case:
    pod: str
    workload: str
    mode: str
    engine: str
    seed: int

    @property
    def name(self) -> str:
        return f"{self.pod}/{self.workload}/{self.mode}/{self.engine}/seed-{self.seed}"

    def run(self, comm: "Intracomm | None" = None, *, shortcuts: bool = True) -> Result | None:
        pod, workload = _pod(self.pod), _workload(self.workload)
        gpus, stride = pod.gpu_total, _STRIDE.get(self.workload, 1)
        return api.simulate(
            pod,
            workload,
            mode=self.mode,
            seed=self.seed,
            engine=self.engine,
            mapping=[rank * stride % gpus for rank in range(workload.ranks_on(gpus))],
            until=_UNTIL.get(self.workload),
            comm=comm,
            partition=True,
            shortcuts=shortcuts,
        )


CASES = tuple(
    Case(*fields)
    for family in (
        product(_PODS, _WORKLOADS, _MODES, ["rate"], _SEEDS),
        product(_PODS[1:], ["algorithms"], _MODES, ["rate", "line"], [2]),
        product(_PODS[:2], _WORKLOADS, _MODES, ["line"], [3]),
        product(["pod-72-runtime"], ["protocols", "training"], _MODES, ["rate", "line"], [4]),
        product(["pod-8-faults"], ["training", "whole-pod"], _MODES, ["rate", "line"], [5]),
        product(["pods-3"], ["training", "whole-pod"], _MODES, ["rate", "line"], [6]),
        product(_FABRICS, ["whole-pod"], _MODES, ["rate", "line"], [7]),
        product(["rails", "leaf-spine"], ["training"], _MODES, ["rate", "line"], [8]),
    )
    for fields in family
)


@cache
def _pod(name: str) -> Pod:
    return api.load_pod(FOLDER / "pods" / f"{name}.yaml")


@cache
def _workload(name: str) -> Workload:
    return api.load_workload(FOLDER / "workloads" / f"{name}.yaml")
