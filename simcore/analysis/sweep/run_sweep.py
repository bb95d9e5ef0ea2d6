"""A sweep from end to end: check everything, run what is not done yet, and judge the points."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any

from simcore import api
from simcore.analysis.sweep import identity, sweep_files
from simcore.analysis.sweep.cost import Prices, parts_of
from simcore.analysis.sweep.grid import Grid
from simcore.analysis.sweep.ineffective_fields import cannot_matter, did_not_matter
from simcore.analysis.sweep.job import Job, Outcome, Runner, failed
from simcore.analysis.sweep.journal import open_journal
from simcore.analysis.sweep.ranking import (
    NEAR_BEST,
    Target,
    mixes_software,
    pareto_front,
    recommend,
)
from simcore.analysis.sweep.sweep_json import FORMAT, FORMAT_VERSION
from simcore.errors import InputError, LimitError, ProcessError
from simcore.io.overwrite import Guard
from simcore.results.figures import MODEL_VERSION
from simcore.validation import HBM_EXCEEDED

_MOST_WARNINGS = 10  # of the runs; each point keeps its own
_MIXED = (
    "The points cannot be ranked: some are ideal pods, and the others pay for software. "
    "Give runtime=null to all of them, or to none."
)


class Sweep:
    """Making one checks all that can be checked without running."""

    def __init__(self, job: Job, grid: Grid, prices: Prices, target: Target | None) -> None:
        self.job, self.grid, self.prices, self.target = job, grid, prices, target
        workload = job.workload
        self._until_ps = None if job.until is None else api.stop_ps(job.until)
        if target and target.kind == "tokens" and workload.tokens is None:
            raise InputError(
                f"--target {target.asked} needs tokens, and {workload.name} states none.",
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
        ranks = {workload.ranks_on(each.gpu_total) for each in pods}
        self._inert = cannot_matter(grid.fields, workload, max(ranks, default=workload.ranks))
        self._resized = len(ranks) > 1
        self.warnings = [*self._inert.values(), *prices.blind_spots(pods)]
        if self._resized:
            self.warnings.append(
                "The workload takes its rank count from the pod, so points with different GPU "
                "counts do different work. Its sizes, times and tokens stay as written."
            )
        if grid.repeats:
            self.warnings.append(f"Points left out because they repeat another: {grid.repeats:,}.")

    def run(
        self, runner: Runner, output: str | None, guard: Guard, progress: Callable[[int, int], None]
    ) -> dict[str, Any]:
        """The document. `progress` gets how many of how many points are done, first on resuming."""
        outcomes, keys, journal = {}, {}, None
        with ExitStack() as stack:
            if output is not None:
                place = sweep_files.prepare(output, guard)
                sweep = identity.of_sweep(self.grid.base, self.job, self._until_ps)
                journal = stack.enter_context(open_journal(place, sweep, guard.force))
                keys, known = identity.of_points(self.job.workload, self._valid), journal.outcomes
                outcomes = {index: known[key] for index, key in keys.items() if key in known}
            progress(len(outcomes), len(self._valid))
            left = {index: point for index, point in self._valid.items() if index not in outcomes}
            for finished in stack.enter_context(closing(runner(self.job, left))):
                if finished:
                    index, outcomes[index] = finished
                    if journal and not _depends_on_machine(outcomes[index]):
                        journal.add(keys[index], outcomes[index])
                progress(len(outcomes), len(self._valid))
            document = self._document(outcomes | self._invalid)
            if journal:
                sweep_files.save(place, document, guard)
        return document

    def _document(self, outcomes: dict[int, Outcome]) -> dict[str, Any]:
        job, fields = self.job, self.grid.fields
        rows = [self._row(index, outcomes[index]) for index in range(len(outcomes))]
        metric = time = "sim_time_us" if job.until is None else "iteration_us"
        if (job.until or self._resized) and any(row["tokens_per_sec"] for row in rows):
            metric = "tokens_per_sec"
        chosen, verdict = None, _MIXED
        if not mixes_software(rows):
            for index in pareto_front(rows, metric):
                rows[index]["pareto"] = True
            target = self.target or NEAR_BEST
            chosen, verdict = recommend(rows, metric, target, time, self.prices.unit)
        if overfull := sum(_is_overfull(row) for row in rows):
            verdict += f" The workload does not fit in HBM at {overfull:,} of {len(rows):,} points."
        of_runs = list(dict.fromkeys(text for row in rows for text in row["warnings"]))
        if (more := len(of_runs) - _MOST_WARNINGS) > 1:
            of_runs[_MOST_WARNINGS:] = [f"The points of the JSON have {more:,} more warnings."]
        unexplained = [field for field in fields if field not in self._inert]
        return {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "pod": str(self.grid.base.pod.name),
            "workload": job.workload.name,
            "model_version": MODEL_VERSION,
            "engine": job.engine,
            "seed": job.seed,
            "seeds": job.seeds,
            "until_us": self._until_ps and self._until_ps / 1e6,
            "fields": fields,
            "metric": metric,
            "cost_unit": self.prices.unit,
            "prices": self.prices.to_dict(),
            "verdict": verdict,
            "recommended": chosen,
            "target": self.target and {"asked": self.target.asked, "point": chosen},
            "warnings": [*self.warnings, *did_not_matter(unexplained, rows), *of_runs],
            "points": rows,
        }

    def _row(self, index: int, outcome: Outcome) -> dict[str, Any]:
        point, ran = self.grid.points[index], not outcome["errors"]
        parts = parts_of(point.pod) if ran else {}
        return {
            "values": point.values,
            "mode": point.mode,
            "algorithm": point.algorithm,
            "software": point.pod.software,
            "valid": ran,
            **outcome,
            "pareto": False,
            "cost": self._costs[index] if ran else None,
            "lanes": parts.get("lane"),
            "switch_ports": parts.get("port"),
            "gpu_total": parts.get("gpu"),
        }


def _is_overfull(outcome: Outcome) -> bool:
    return any(error["code"] == HBM_EXCEEDED for error in outcome["errors"])


def _depends_on_machine(outcome: Outcome) -> bool:
    """With more memory, a point that passed a limit may run."""
    codes = {error["code"] for error in outcome["errors"]}
    return not codes.isdisjoint((ProcessError.code, LimitError.code))


def was_killed(outcome: Outcome) -> bool:
    """Unlike a deadlock, that need not happen again."""
    return any(error["code"] == ProcessError.code for error in outcome["errors"])
