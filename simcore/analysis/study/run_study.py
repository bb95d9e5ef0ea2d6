"""A study from end to end: check everything, run what is not done yet, and rank the pods."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from itertools import islice, product
from pathlib import Path

from simcore import __version__
from simcore.analysis.planning.request import Request
from simcore.analysis.planning.shortfall import refuse_overfull
from simcore.analysis.study import study_json
from simcore.analysis.study.inputs import Inputs, StudyJob, StudyJobs, Variant, as_key, sized
from simcore.analysis.study.sources import Sources
from simcore.analysis.study.study_file import StudyFile
from simcore.analysis.study.study_json import Candidate, Cell, Job, StudyDocument
from simcore.analysis.study.verdict import judge
from simcore.analysis.sweep.grid import Point
from simcore.analysis.sweep.job import Runner, failed
from simcore.analysis.sweep.journal import open_journal
from simcore.analysis.sweep.run_points import run_points
from simcore.analysis.sweep.sweep_json import Outcome, coded_warnings
from simcore.errors import CodedWarning, InputError, SimcoreError, spelling_options, warnings_json
from simcore.io.atomic import check_folder
from simcore.io.documents import Document
from simcore.io.overwrite import Guard
from simcore.io.records import parse_record
from simcore.model.pod import Pod
from simcore.results.figures import MODEL_VERSION

_FILES = (
    study_json.JSON_NAME,
    study_json.CSV_NAME,
    study_json.JOURNAL_NAME,
    study_json.REPORT_NAME,
)
_SAID_ANYWAY = ("IDLE_GPUS",)
_GENERAL = {"OUTSIDE_CALIBRATION": "Some groups or sizes lie outside what was calibrated."}


class Study:
    """The constructor checks all that can be checked without running."""

    @spelling_options(as_key)
    def __init__(self, document: Document, sources: Sources) -> None:
        self._source, self._file = document.source, parse_record(StudyFile, document)
        self.title = self._file.title or Path(self._source).stem
        self.inputs = inputs = Inputs(self._file, document, sources)
        self._points: dict[int, Point] = {}
        self._outcomes: dict[int, Outcome] = {}  # at first, of the points that are refused
        for at, variant in enumerate(inputs.variants):
            for index, job in enumerate(inputs.jobs):
                try:
                    point = sized(job, variant.point, index)
                except SimcoreError as error:
                    self._outcomes[at * len(inputs.jobs) + index] = failed(error.violations)
                    continue
                self._points[at * len(inputs.jobs) + index] = point
                for prices in (variant.prices, variant.watts):
                    if prices.by_part and not prices.cost(point.pod):
                        raise InputError(
                            f"{document.source}: {variant.label} comes to 0 {prices.unit}.",
                            "Give a figure above 0 to at least one of its parts.",
                        )
        self._rank_by = self._ranking()
        varied = [variant.point.values.keys() for variant in inputs.variants]
        if (fields := self._file.heatmap) and not any(set(fields) <= each for each in varied):
            raise InputError(
                f"{document.place(('heatmap',))}: no pod varies both {' and '.join(fields)}.",
                "Name two fields of one pod's `vary`.",
            )

    def _ranking(self) -> str:
        """A pod whose GPUs were free would win for nothing."""
        variants, jobs, known = self.inputs.variants, self.inputs.jobs, ["gpu"]
        for rank_by, key in (("power", "watts"), ("price", "prices")):
            lacking = [each.family for each in variants if not getattr(each, key).has("gpu")]
            if not lacking:
                known.append(rank_by)
            elif self._file.rank_by == rank_by or any(
                getattr(each, key).by_part for each in variants
            ):
                raise InputError(
                    f"{self._source}: {lacking[0]} has no `gpu` in its `{key}`.",
                    f"Add it to the study's `{key}`, or to that pod's.",
                )
        has_targets = any(job.target for job in jobs)
        if self._file.rank_by == "target" and not has_targets:
            raise InputError(f"{self._source}: no job has a `target`.", "Add one, as in 1Mtok/s.")
        return self._file.rank_by or ("target" if has_targets else known[-1])

    @spelling_options(as_key)
    def refuse_overfull(self, most: int) -> None:
        """Fails at once those of the first points whose model fits in no layout, as a run would."""
        for index, point in islice(self._points.items(), most):
            if isinstance(work := self.inputs.jobs[point.job].work, Request):
                try:
                    refuse_overfull(work.space_on(point.pod)[0])
                except SimcoreError as error:
                    self._outcomes[index] = failed(error.violations)

    def run(
        self, runner: Runner, output: str | None, guard: Guard, progress: Callable[[int, int], None]
    ) -> StudyDocument:
        """`progress` gets how many of how many points are done."""
        jobs, keys, journal = self.inputs.jobs, {}, None

        def note(outcomes: Mapping[int, Outcome]) -> None:
            self._outcomes.update(outcomes)
            progress(len(outcomes), len(self._points))

        with ExitStack() as stack:
            if output is not None:
                check_destination(output, guard)
                (place := Path(output)).mkdir(parents=True, exist_ok=True)
                same = {"model version": str(MODEL_VERSION), "version of simcore": __version__}
                path = place / study_json.JOURNAL_NAME
                journal = stack.enter_context(open_journal(path, same, guard.force))
                keys = {i: jobs[point.job].key_on(point) for i, point in self._points.items()}
            run_points(StudyJobs(jobs), self._points, runner, journal, keys, note)
            document = self._document()
            if journal:
                study_json.save(place, document, guard)
        return document

    def cells(self) -> Iterator[tuple[Variant, StudyJob, Cell | None]]:
        """Each job on each pod, with None while it has not run."""
        smallest = min((point.pod.gpu_total for point in self._points.values()), default=1)
        for index, (variant, job) in enumerate(product(self.inputs.variants, self.inputs.jobs)):
            outcome, point = self._outcomes.get(index), self._points.get(index)
            yield variant, job, _cell(variant, job, point, outcome, smallest) if outcome else None

    def _document(self) -> StudyDocument:
        file, jobs, pods = self._file, self.inputs.jobs, []
        every = [cell for *_, cell in self.cells() if cell]
        for at, variant in enumerate(self.inputs.variants):
            indices = range(at * len(jobs), (at + 1) * len(jobs))
            cells = [every[index] for index in indices]
            taken = [self._points[index].pod for index in indices if index in self._points]
            pods.append(_candidate(variant, cells, taken))
        said = warnings_json(self._warnings())
        document = StudyDocument(
            title=self.title,
            model_version=MODEL_VERSION,
            currency=file.currency,
            rank_by=self._rank_by,
            heatmap=file.heatmap,
            warnings=said["warnings"],
            warning_codes=said["warning_codes"],
            jobs=[
                Job(
                    label=job.label,
                    unit=job.unit,
                    target=job.target.asked if job.target else None,
                    weight=job.weight,
                    model_error=job.error._asdict(),
                )
                for job in jobs
            ],
            pods=pods,
        )
        judge(document)
        return document

    def _warnings(self) -> list[CodedWarning]:
        """The first of each kind, with the pods that have one of it."""
        variants, found = self.inputs.variants, dict[str, tuple[CodedWarning, dict[str, None]]]()
        for index in sorted(self._outcomes):
            for warning in coded_warnings(self._outcomes[index]):
                families = found.setdefault(warning.code, (warning, {}))[1]
                families[variants[index // len(self.inputs.jobs)].family] = None
        warnings = []
        for code, (first, families) in found.items():
            text = _GENERAL.get(code, first)
            if code not in _SAID_ANYWAY:
                warnings.append(
                    CodedWarning(code, f"{', '.join(families)}: {text}", pods=[*families])
                )
        kinds: dict[object, set[str | None]] = {}
        for variant in variants:
            if variant.prices.by_part:
                price = variant.prices.by_part.get(("gpu", None))
                kinds.setdefault(price, set()).add(variant.point.pod.node.gpu)
        if alike := next((gpus for gpus in kinds.values() if len(gpus) > 1), None):
            text = f"The GPUs {' and '.join(sorted(map(str, alike)))} have the same price here."
            warnings.append(CodedWarning("UNPRICED_DIFFERENCE", text, field="node.gpu"))
        return warnings


def check_destination(output: str, guard: Guard) -> None:
    check_folder(output)
    for name in _FILES if Path(output).exists() else ():
        guard.check(Path(output, name))


def _cell(
    variant: Variant, job: StudyJob, point: Point | None, outcome: Outcome, smallest: int
) -> Cell:
    """A job that leaves GPUs of its pods idle is charged its share of them.

    One that grows with its pod counts in iterations of the `smallest` pod's GPUs.
    """
    if point is None or outcome.errors or not isinstance(details := outcome.details, dict):
        return Cell(errors=outcome.errors)
    pod, step_us = point.pod, outcome.iteration_us or 1e-6
    gpus, rate = job.gpus_on(pod), outcome.tokens_per_sec or 1e6 / step_us
    time_us = 1e3 * outcome.tpot_ms if outcome.tpot_ms else step_us
    cost, watts = (each.cost(pod) if each.by_part else None for each in variant[-2:])
    per_gpu, meets = rate / (smallest if job.grows else gpus), None
    whole_rate = per_gpu * pod.gpu_total
    if target := job.target:
        meets = time_us <= target.amount if target.kind == "time" else rate >= target.amount
    return Cell(
        gpus=gpus,
        rate=rate,
        time_us=time_us,
        limit=outcome.limit,
        layout=details.get("layout"),
        prefill=details.get("prefill"),
        hbm_GiB=details.get("hbm_GiB"),
        inside_share=details["inside_share"],
        fabric_score=min((details["unlimited_us"] or 0) / step_us, 1),
        cost=cost,
        watts=watts,
        rate_per_gpu=per_gpu,
        rate_per_cost=whole_rate / cost if cost else None,
        rate_per_watt=whole_rate / watts if watts else None,
        meets_target=meets,
    )


def _candidate(variant: Variant, cells: list[Cell], pods: list[Pod]) -> Candidate:
    cost = share = None
    if pods and variant.prices.by_part:
        parts = max(map(variant.prices.of_parts, pods), key=lambda parts: sum(parts.values()))
        if cost := float(sum(parts.values())):
            share = float(parts["gpu"]) / cost
    return Candidate(
        label=variant.label,
        family=variant.family,
        values=variant.point.values,
        software=variant.point.pod.software,
        gpu_cost_share=share,
        cost=cost,
        cells=cells,
    )
