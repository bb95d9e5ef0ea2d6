"""What all points of a sweep share, and the run of one of them."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import asdict, dataclass
from statistics import mean
from typing import Any, Literal

from simcore import api
from simcore.analysis.sweep.grid import Point
from simcore.errors import SimcoreError, Violation
from simcore.model import mapping
from simcore.model.workload import Workload

Outcome = dict[str, Any]  # `errors`, `warnings` and the FIGURES
FIGURES = ("sim_time_us", "tokens_per_sec", "iterations", "iteration_us", "limit")
TICK_S = 0.5


@dataclass(frozen=True)
class Job:
    workload: Workload
    seed: int = 0
    seeds: int = 1
    engine: str = "rate"
    placement: mapping.Mapping | Literal["linear"] | None = None
    until: str | None = None

    def run(self, point: Point) -> Outcome:
        """Means over the seeds. A deadlock or a limit is this point's outcome, and not an error."""
        try:
            runs = api.simulate(
                point.pod,
                self.workload,
                mode=point.mode,
                algorithm=point.algorithm,
                seed=self.seed,
                seeds=self.seeds,
                engine=self.engine,
                mapping=self.placement,
                until=self.until,
            ).seeds
        except SimcoreError as error:
            return failed(error.violations)
        limits = Counter(run.bottlenecks.limit for run in runs if run.bottlenecks)
        return {
            "errors": [],
            "warnings": list(dict.fromkeys(text for run in runs for text in run.warnings)),
            "sim_time_us": _mean(run.sim_time_us for run in runs),
            "tokens_per_sec": _mean(run.tokens_per_sec for run in runs),
            "iterations": _mean(run.iterations for run in runs),
            "iteration_us": _mean(
                int(run.iteration_end_ps[-1]) / run.iterations / 1e6 if run.iterations else None
                for run in runs
            ),
            "limit": limits.most_common(1)[0][0],
        }


# Yields each point's index and outcome as it ends, and None after TICK_S without one.
Finished = Generator[tuple[int, Outcome] | None, None, None]
Runner = Callable[[Job, Mapping[int, Point]], Finished]


def failed(violations: Iterable[Violation]) -> Outcome:
    return {"errors": list(map(asdict, violations)), "warnings": [], **dict.fromkeys(FIGURES)}


def _mean(figures: Iterable[float | None]) -> float | None:
    """None unless every seed has the figure."""
    every = list(figures)
    return None if None in every else mean(figure or 0 for figure in every)
