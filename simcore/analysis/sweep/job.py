"""What all points of a sweep share, and the run of one of them."""

import hashlib
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass
from statistics import mean
from typing import Any, Protocol

import msgspec
import numpy as np

from simcore import api
from simcore.analysis.comparison import iteration_us
from simcore.analysis.scale_up_score import inside_share, without_bytes
from simcore.analysis.sweep.grid import Point
from simcore.analysis.sweep.sweep_json import Outcome, coded_warnings
from simcore.errors import CodedWarning, SimcoreError, Violation, warnings_json
from simcore.model.mapping import Placement
from simcore.model.operations import Algorithm
from simcore.model.workload import Workload
from simcore.results.result import Result
from simcore.run.executor import Executor
from simcore.run.simulation import Simulation

TICK_S = 0.5


@dataclass(frozen=True)
class Report:
    """What a worker found out about a point."""

    run: Outcome | None  # None if another point has claimed it
    warnings: tuple[CodedWarning, ...] = ()  # the point's own, from before the run

    def outcome(self, run: Outcome) -> Outcome:
        if run.errors:
            return run
        warnings = dict.fromkeys([*self.warnings, *coded_warnings(run)])
        return msgspec.structs.replace(run, **warnings_json(warnings))


class PointJob(Protocol):
    """What workers do with each point: a sweep's one workload, or a study's jobs."""

    def run(self, point: Point, claim: Callable[[str], bool]) -> Report: ...


@dataclass(frozen=True)
class SweepJob:
    workload: Workload
    seed: int = 0
    seeds: int = 1
    engine: str = "rate"
    placement: Placement = None
    until: str | None = None
    scored: bool = False  # whether outcomes have a scale-up score

    def run(self, point: Point, claim: Callable[[str], bool]) -> Report:
        """`claim` gets the key of the point's run, and says whether to carry that out.

        A deadlock or a limit is this point's outcome, and not an error.
        """
        until_ps = None if self.until is None else api.stop_ps(self.until)
        algorithm = Algorithm[point.algorithm.upper()]
        try:
            simulation = Simulation(
                point.pod, self.workload, self.placement, point.mode, until_ps, algorithm
            )
            simulation.wire(self.engine)
            run = self._means(simulation) if claim(f"{point.job}:{_key(simulation)}") else None
        except SimcoreError as error:
            return Report(failed(error.violations))
        return Report(run, simulation.warnings)

    def _means(self, simulation: Simulation) -> Outcome:
        """Over the seeds, with only the warnings that running adds."""
        seeds = range(self.seed, self.seed + self.seeds)
        result = simulation.run_seeds(self.engine, seeds, executor=Executor())
        assert result
        runs = result.seeds
        limits = Counter(run.bottlenecks.limit for run in runs)
        warnings = dict.fromkeys(warning for run in runs for warning in run.warnings)
        return Outcome(
            errors=[],
            **warnings_json(warning for warning in warnings if warning not in simulation.warnings),
            sim_time_us=_mean(run.sim_time_us for run in runs),
            tokens_per_sec=_mean(run.tokens_per_sec for run in runs),
            iterations=_mean(run.iterations for run in runs),
            iteration_us=_mean(map(iteration_us, runs)),
            limit=limits.most_common(1)[0][0],
            tpot_ms=_mean(run.tpot_ms for run in runs),
            details=self._score(result) if self.scored else msgspec.UNSET,
        )

    def _score(self, result: Result) -> dict[str, Any]:
        unlimited = without_bytes(result.workload)
        best = api.simulate(result.pod, unlimited, mode=result.mode, mapping=result.mapping)
        return {"inside_share": inside_share(result), "unlimited_us": iteration_us(best)}


Claim = Callable[[int, str], bool]  # whether the point of that index gets the run of that key
# Yields each point's index and report as it ends, and None after TICK_S without one.
Finished = Generator[tuple[int, Report] | None, None, None]
Runner = Callable[[PointJob, Mapping[int, Point], Claim], Finished]


def _key(simulation: Simulation) -> str:
    """A digest of the whole Program. The engine, the seeds and the tokens are the sweep's."""
    digest = hashlib.sha256()
    for value in vars(simulation.compiled.program).values():
        array = np.ascontiguousarray(value)
        digest.update(b"%d:" % array.nbytes)
        digest.update(array.view(np.uint8).data)
    return digest.hexdigest()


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
