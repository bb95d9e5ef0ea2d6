"""What twice the lanes would save, found by running the first iterations again with them.

The critical path cannot tell: other chains take over, and the library changes its protocols.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from simcore.errors import SimcoreError
from simcore.model.pod import with_fields
from simcore.results.figures import RunFigures
from simcore.run.forecast import Forecast

# Of forecast time, which is the same on every machine.
_SAMPLE_S, _MOST_S = 0.1, 1.5
_RANK_S = 2e-5  # compiling


@dataclass(frozen=True, eq=False)
class TwiceTheLanes:
    """Runs when it is first asked: sweeps and plans never do. Seed 0 stands for every seed."""

    run: RunFigures
    iterations: int
    simulation: Callable[..., Any]  # the class, whose module imports this one

    @classmethod
    def of(
        cls, run: RunFigures, forecast: Forecast, simulation: Callable[..., Any]
    ) -> "TwiceTheLanes | None":
        """None where it would take too long, or where the pod has no `link` to widen."""
        iteration_s, workload, fabric = forecast.iteration_s, run.workload, run.pod.fabric
        if not run.iterations or (fabric and fabric.shape == "graph"):
            return None
        if workload.jobs:  # each has its own count
            iterations, cost_s = 0, forecast.time_s
        else:
            iterations = min(max(int(_SAMPLE_S / max(iteration_s, 1e-9)), 1), run.iterations)
            cost_s = iterations * iteration_s
        if cost_s + workload.ranks * _RANK_S > _MOST_S or (workload.jobs and run.until_ps):
            return None
        return cls(run, iterations, simulation)

    @cached_property
    def saving(self) -> float | None:
        run, lanes = self.run, self.run.pod.link.lanes
        try:
            then_ps = self._time_ps(2 * lanes)
            is_alike = run.engine == "rate" and run.seed == 0
            now_ps = self._end_ps(run) if is_alike else self._time_ps(lanes)
        except SimcoreError:
            return None
        return 1 - then_ps / now_ps if now_ps else 0.0

    def _time_ps(self, lanes: int) -> int:
        run = self.run
        pod = with_fields(run.pod, {"link.lanes": lanes})
        workload = run.workload.changed(repeat=self.iterations or run.workload.repeat)
        again = self.simulation(pod, workload, run.mapping, run.mode, validated=True)
        return self._end_ps(again.run("rate", 0))

    def _end_ps(self, run: RunFigures) -> int:
        return (
            int(run.iteration_end_ps[self.iterations - 1]) if self.iterations else run.sim_time_ps
        )
