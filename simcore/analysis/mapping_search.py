"""The best mapping of a workload, with what it gains."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from simcore import api
from simcore.analysis.scale_up_score import inside_share
from simcore.errors import CodedWarning, InputError, warnings_json
from simcore.io.tables import Tabular
from simcore.model.mapping import Mapping
from simcore.model.pod import Pod
from simcore.model.workload import Workload
from simcore.results.result import Result
from simcore.run.simulation import Simulation
from simcore.units import format_time


@dataclass(frozen=True, eq=False, repr=False)
class MappingSearch(Tabular):
    linear: Result
    best: Result
    simulated: int

    @property
    def mapping(self) -> Mapping:
        return self.best.mapping

    @property
    def warnings(self) -> tuple[CodedWarning, ...]:
        return self.best.warnings

    @property
    def records(self) -> list[dict[str, Any]]:
        return [{"rank": rank, "gpu": gpu} for rank, gpu in enumerate(self.mapping)]

    @property
    def verdict(self) -> str:
        before, after = self.linear.sim_time_us, self.best.sim_time_us
        if after == before:
            return f"No mapping was found that beats linear, which takes {format_time(before)}."
        return (
            f"The best mapping takes {format_time(after)}, which is {1 - after / before:.1%} less "
            f"than the {format_time(before)} of linear."
        )

    def to_dict(self) -> dict[str, Any]:
        """As `simrun map` prints it."""
        return {
            "pod": self.best.pod.name,
            "workload": self.best.workload.name,
            "verdict": self.verdict,
            "simulated": self.simulated,
            "sim_time_us": self.best.sim_time_us,
            "linear_sim_time_us": self.linear.sim_time_us,
            "inside_share": inside_share(self.best),
            "straddling": self.best.straddling,
            "mapping": list(self.mapping),
            **warnings_json(self.warnings),
        }


def search_mapping(
    pod: Pod,
    workload: Workload,
    mode: str = "push",
    algorithm: api.AlgorithmLike = "auto",
    progress: Callable[[float, float], None] | None = None,
) -> MappingSearch:
    if workload.jobs:
        raise InputError(f"The jobs of {workload.name} name their own GPUs.", "Map each alone.")
    linear = Simulation(pod, workload, "linear", mode, algorithm=api.preferred(algorithm))
    results = linear.tried_mappings(progress) or list(filter(None, [linear.run(progress=progress)]))
    best = min(results, key=lambda result: result.sim_time_ps)
    return MappingSearch(results[0], best, len(results))
