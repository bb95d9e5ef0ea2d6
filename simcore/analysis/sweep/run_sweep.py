"""A sweep from end to end: check everything, run what is not done yet, and judge the points."""

from collections.abc import Callable
from contextlib import ExitStack

import msgspec

from simcore import api
from simcore.analysis import model_error
from simcore.analysis.sweep import identity, sweep_files
from simcore.analysis.sweep.cost import Prices, parts_of
from simcore.analysis.sweep.grid import Grid
from simcore.analysis.sweep.ineffective_fields import cannot_matter, did_not_matter
from simcore.analysis.sweep.job import Runner, SweepJob, failed
from simcore.analysis.sweep.journal import open_journal
from simcore.analysis.sweep.ranking import (
    NEAR_BEST,
    Target,
    certainty,
    judge,
    mixes_software,
    pareto_front,
    time_metric,
)
from simcore.analysis.sweep.run_points import run_points
from simcore.analysis.sweep.sweep_json import (
    FORMAT,
    FORMAT_VERSION,
    JOURNAL_NAME,
    Outcome,
    PointResult,
    StatedTarget,
    SweepDocument,
    coded_warnings,
)
from simcore.errors import CodedWarning, InputError, option, warnings_json
from simcore.io.overwrite import Guard
from simcore.results.figures import MODEL_VERSION

_MOST_WARNINGS = 10  # of the runs; each point keeps its own


class Sweep:
    """The constructor checks all that can be checked without running."""

    def __init__(self, job: SweepJob, grid: Grid, prices: Prices, target: Target | None) -> None:
        self.job, self.grid, self.prices, self.target = job, grid, prices, target
        self.ran = self.shared = 0  # points of the latest `run`, and those that took another's run
        if not grid.fields:
            raise InputError(
                "Nothing is varied.",
                f"Add {option('vary', 'link.lanes=1,2,4')} or {option('points', 'FILE')}.",
            )
        workload = job.workload
        self._until_ps = None if job.until is None else api.stop_ps(job.until)
        if target and target.kind == "tokens" and workload.tokens is None:
            raise InputError(
                f"{option('target', target.asked)} needs tokens, and {workload.name} states none.",
                "Give a time as the target, or add `tokens` to the workload file.",
            )
        self._invalid = {
            index: failed(violations)
            for index, point in enumerate(grid.points)
            if (violations := api.validate(point.pod, workload, mapping=job.placement))
        }
        self._valid = {i: point for i, point in enumerate(grid.points) if i not in self._invalid}
        self._costs = {index: prices.cost(point.pod) for index, point in self._valid.items()}

        pods = [point.pod for point in self._valid.values()]
        ranks = {workload.ranks_on(pod.gpu_total) for pod in pods}
        most_ranks = max(ranks, default=workload.ranks)
        joined = any(pod.pod_total > 1 and pod.runtime for pod in pods)
        self._without_effect = cannot_matter(grid.fields, workload, most_ranks, joined=joined)
        self._resized = len(ranks) > 1
        self.warnings = [*self._without_effect.values(), *prices.blind_spots(pods)]
        if self._resized:
            text = (
                "The workload takes its rank count from the pod, so points with different GPU "
                "counts do different work. Its sizes, times and tokens stay as written."
            )
            self.warnings.append(CodedWarning("RANK_COUNT_VARIES", text, ranks=sorted(ranks)))
        if grid.repeats:
            text = f"Points left out because they repeat another: {grid.repeats:,}."
            self.warnings.append(CodedWarning("REPEATED_POINTS", text, count=grid.repeats))

    def run(
        self, runner: Runner, output: str | None, guard: Guard, progress: Callable[[int, int], None]
    ) -> SweepDocument:
        """`progress` gets how many of how many points are done, first on resuming."""
        keys, journal = {}, None
        with ExitStack() as stack:
            if output is not None:
                place = sweep_files.prepare(output, guard)
                sweep = identity.of_sweep(self.grid.base, self.job, self._until_ps)
                journal = stack.enter_context(
                    open_journal(place / JOURNAL_NAME, sweep, guard.force)
                )
                keys = identity.of_points(self.job.workload, self._valid)
            done = run_points(
                self.job,
                self._valid,
                runner,
                journal,
                keys,
                lambda some: progress(len(some), len(self._valid)),
            )
            self.ran, self.shared = done.ran, done.shared
            document = self._document(done.outcomes | self._invalid)
            if journal:
                sweep_files.save(place, document, guard)
        return document

    def _document(self, outcomes: dict[int, Outcome]) -> SweepDocument:
        job, target = self.job, self.target
        rows = [self._row(index, outcomes[index]) for index in range(len(outcomes))]
        metric = time = time_metric(job.until)
        if (job.until or self._resized) and any(row.tokens_per_sec for row in rows):
            metric = "tokens_per_sec"
        if not mixes_software(rows):
            for index in pareto_front(rows, metric):
                rows[index].pareto = True
        verdict = judge(rows, metric, target or NEAR_BEST, time, self.prices.unit)
        unexplained = [field for field in self.grid.fields if field not in self._without_effect]
        warnings = [*self.warnings, *did_not_matter(unexplained, rows), *self._run_warnings(rows)]
        return SweepDocument(
            format=FORMAT,
            format_version=FORMAT_VERSION,
            pod=str(self.grid.base.pod.name),
            workload=job.workload.name,
            model_version=MODEL_VERSION,
            engine=job.engine,
            seed=job.seed,
            seeds=job.seeds,
            until_us=self._until_ps and self._until_ps / 1e6,
            fields=self.grid.fields,
            metric=metric,
            cost_unit=self.prices.unit,
            prices=self.prices.to_dict(),
            verdict=verdict.text,
            recommended=verdict.recommended,
            target=StatedTarget(target.asked, verdict.recommended) if target else None,
            **warnings_json(warnings),
            certainty=certainty(
                rows, metric, verdict.recommended, model_error.of_workload(job.workload)
            ),
            points=rows,
        )

    def _run_warnings(self, rows: list[PointResult]) -> list[CodedWarning]:
        warnings = list(dict.fromkeys(warning for row in rows for warning in coded_warnings(row)))
        if "algorithm" in self._without_effect:  # the sweep has warned of that before the runs
            warnings = [
                warning for warning in warnings if warning.code != "ALGORITHM_WITHOUT_EFFECT"
            ]
        if (more := len(warnings) - _MOST_WARNINGS) > 1:
            text = f"The points of the JSON have {more:,} more warnings."
            warnings[_MOST_WARNINGS:] = [CodedWarning("MORE_WARNINGS", text, count=more)]
        return warnings

    def _row(self, index: int, outcome: Outcome) -> PointResult:
        point, ran = self.grid.points[index], not outcome.errors
        parts = parts_of(point.pod) if ran else {}
        return PointResult(
            values=point.values,
            mode=point.mode,
            algorithm=point.algorithm,
            software=point.pod.software,
            valid=ran,
            pareto=False,
            cost=self._costs[index] if ran else None,
            lanes=parts.get("lane"),
            switch_ports=parts.get("port"),
            gpu_total=parts.get("gpu"),
            **msgspec.structs.asdict(outcome),
        )
