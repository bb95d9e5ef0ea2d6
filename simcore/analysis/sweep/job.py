"""What all points of a sweep share, and the run of one of them."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass
from statistics import mean
from typing import Literal

from simcore import api
from simcore.analysis.comparison import iteration_us
from simcore.analysis.sweep.grid import Point
from simcore.analysis.sweep.sweep_json import Outcome
from simcore.errors import SimcoreError, Violation, warnings_json
from simcore.model import mapping
from simcore.model.workload import Workload

TICK_S = 0.5


@dataclass(frozen=True)
class SweepJob:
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
        limits = Counter(run.bottlenecks.limit for run in runs)
        warnings = dict.fromkeys(warning for run in runs for warning in run.warnings)
        return Outcome(
            errors=[],
            **warnings_json(warnings),
            sim_time_us=_mean(run.sim_time_us for run in runs),
            tokens_per_sec=_mean(run.tokens_per_sec for run in runs),
            iterations=_mean(run.iterations for run in runs),
            iteration_us=_mean(map(iteration_us, runs)),
            limit=limits.most_common(1)[0][0],
        )


# Yields each point's index and outcome as it ends, and None after TICK_S without one.
Finished = Generator[tuple[int, Outcome] | None, None, None]
Runner = Callable[[SweepJob, Mapping[int, Point]], Finished]


def failed(violations: Iterable[Violation]) -> Outcome:
    return Outcome(
        errors=list(violations),
        warnings=[],
        sim_time_us=None,
        tokens_per_sec=None,
        iterations=None,
        iteration_us=None,
        limit=None,
    )


def _mean(figures: Iterable[float | None]) -> float | None:
    """None unless every seed has the figure."""
    every = list(figures)
    return None if None in every else mean(figure or 0 for figure in every)
