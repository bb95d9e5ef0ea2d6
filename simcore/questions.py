"""What the commands beyond a single run do, for Python. Each imports what it needs."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from simcore import api
from simcore.errors import InputError, ValidationError
from simcore.io.documents import Document, read_document
from simcore.io.overwrite import Guard, Output
from simcore.io.tables import Tabular, evened, native
from simcore.model.pod import Pod

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

    from simcore.analysis.mapping_search import MappingSearch
    from simcore.analysis.planning.plan import Plan
    from simcore.analysis.study.study_json import StudyDocument
    from simcore.analysis.sweep.sweep_json import SweepDocument
    from simcore.model.workload import Workload
    from simcore.results.result import Result

PodLike = Pod | api.StrPath
_Progress = Callable[[int, int], None]


def _valid(pod: PodLike) -> Pod:
    pod = pod if isinstance(pod, Pod) else api.load_pod(pod)
    if violations := api.validate(pod):
        raise ValidationError(violations)
    return pod


def _workload(given: Workload | api.StrPath | dict[str, Any]) -> Workload:
    return api.load_workload(given) if isinstance(given, str | os.PathLike | dict) else given


def generate(
    pod: PodLike, model: api.StrPath, *, profiles: api.StrPath | None = None, **options: Any
) -> Workload:
    """A language model's workload, with the options of `simrun workload llm`, as in `tp=8`."""
    from simcore.analysis.planning.runs import workload_of
    from simcore.workloads.llm import generate as generator
    from simcore.workloads.llm.options import Options, given_options
    from simcore.workloads.llm.software import read_profiles

    asked, known = Options(**given_options(options)), read_profiles(profiles)
    made = generator.generate(api.load_model(model), _valid(pod), asked, profiles=known)
    workload = workload_of(made)
    return workload.changed(warnings=(*made.warnings, *workload.warnings))


def collective(
    pod: PodLike,
    kind: str,
    sizes: Iterable[int | str] | int,
    *,
    gpus: int | None = None,
    algorithm: str = "auto",
    mode: str = "push",
    engine: str = "rate",
) -> list[dict[str, Any]]:
    """A record for each size, as in the `rows` of `simrun collective`."""
    from simcore.analysis.bandwidth import measure
    from simcore.units import parse_size

    pod = _valid(pod)
    try:
        listed = [sizes] if isinstance(sizes, str | int) else sizes
        counts = [parse_size(native(size), nccl=True) for size in listed]
    except ValueError as error:
        raise InputError(f"sizes: {error}.", "Write sizes such as 512, '64K' or '8GiB'.") from None
    return measure(
        pod, kind, counts, gpus=gpus or pod.gpu_total, algorithm=algorithm, mode=mode, engine=engine
    )


def plan(
    pod: PodLike,
    model: api.StrPath,
    *,
    mode: str = "push",
    profiles: api.StrPath | None = None,
    **options: Any,
) -> Plan:
    """The best layout of a model, with the options of `simrun plan`, as in `gpus=64`."""
    from simcore.analysis.planning.plan import make_plan
    from simcore.analysis.planning.request import Request
    from simcore.workloads.llm.software import read_profiles

    request = Request.of(api.load_model(model), read_profiles(profiles), options)
    return make_plan(_valid(pod), request, api.chosen("mode", mode))


def map(
    pod: PodLike,
    workload: Workload | api.StrPath,
    *,
    mode: str = "push",
    algorithm: api.AlgorithmLike = "auto",
) -> MappingSearch:
    """The best GPU for each rank: `.mapping`, which `simulate` takes."""
    from simcore.analysis.mapping_search import search_mapping

    return search_mapping(_valid(pod), _workload(workload), api.chosen("mode", mode), algorithm)


@dataclass(frozen=True, repr=False)
class SweepResult(Tabular):
    document: SweepDocument

    @property
    def verdict(self) -> str:
        return self.document.verdict

    @property
    def records(self) -> list[dict[str, Any]]:
        from simcore.analysis.sweep.sweep_files import records_of

        return evened(records_of(self.document))

    def to_dict(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self.document))


def sweep(
    pod: PodLike,
    workload: Workload | api.StrPath,
    vary: Mapping[str, Iterable[object]] | None = None,
    *,
    points: Sequence[Mapping[str, object]] | api.StrPath = (),
    target: str | None = None,
    prices: Mapping[str, float] | None = None,
    cost_unit: str | None = None,
    mode: str = "push",
    algorithm: str = "auto",
    mapping: api.MappingLike = None,
    seed: int = 0,
    seeds: int = 1,
    engine: str = "rate",
    until: str | None = None,
    output: api.StrPath | None = None,
    force: bool = False,
    processes: int | None = None,
) -> SweepResult:
    """One workload on variants of a pod, as in `vary={"link.lanes": [1, 2, 4]}`."""
    from simcore.analysis.sweep.axes import axis, choice
    from simcore.analysis.sweep.cost import Prices
    from simcore.analysis.sweep.grid import build_grid
    from simcore.analysis.sweep.job import SweepJob
    from simcore.analysis.sweep.points_file import read_points
    from simcore.analysis.sweep.ranking import Target
    from simcore.analysis.sweep.run_points import runner_for
    from simcore.analysis.sweep.run_sweep import Sweep

    axes = [axis("vary", name, values) for name, values in (vary or {}).items()]
    if isinstance(points, str | os.PathLike):
        axes.insert(0, read_points(os.fspath(points)))
    elif points:
        axes.insert(0, [choice("points", point.items()) for point in points])
    base = pod if isinstance(pod, Pod) else api.load_pod(pod)
    usual = choice("sweep", [("mode", mode), ("algorithm", algorithm)]).values
    grid = build_grid(base, axes, str(usual["mode"]), str(usual["algorithm"]))
    first, engine = api.seed_range(seed, seeds).start, api.chosen("engine", engine)
    job = SweepJob(_workload(workload), first, seeds, engine, api.placement(mapping), until)
    priced = Prices.parse([f"{part}={price}" for part, price in (prices or {}).items()], cost_unit)
    planned = Sweep(job, grid, priced, None if target is None else Target.parse(target))
    folder, guard = None if output is None else os.fspath(output), Guard("sweep", force)
    return SweepResult(planned.run(runner_for(processes), folder, guard, lambda *_: None))


@dataclass(frozen=True, repr=False)
class StudyResult(Tabular):
    document: StudyDocument

    @property
    def verdict(self) -> str:
        return " ".join(filter(None, (self.document.verdict, self.document.rival)))

    @property
    def records(self) -> list[dict[str, Any]]:
        from simcore.analysis.study.study_json import records_of

        return records_of(self.document)

    def to_dict(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self.document))


def study(
    source: api.StrPath | dict[str, Any],
    output: api.StrPath | None = None,
    *,
    force: bool = False,
    processes: int | None = None,
    comm: Intracomm | None = None,
    progress: _Progress | None = None,
) -> StudyResult | None:
    """Several pods against several jobs, from a study file or its content as a dict.

    `progress` gets how many of how many points are done. With `comm`, all its processes make this
    call, and all but the first get None.
    """
    from simcore.analysis.study.run_study import Study
    from simcore.analysis.study.sources import Files
    from simcore.analysis.study.study_json import REPORT_NAME
    from simcore.analysis.sweep.run_points import runner_for

    if comm is not None and comm.rank:
        from simcore.analysis.sweep.mpi_workers import serve

        serve(comm)
        return None
    if isinstance(source, dict):
        planned, inputs = Study(Document(source, "study"), files := Files(Path())), []
    else:
        planned = Study(read_document(source), files := Files(Path(source).parent))
        inputs = [source]
    guard = Guard("study", force, (*inputs, *files.paths))
    folder, runner = None if output is None else os.fspath(output), runner_for(processes, comm)
    document = planned.run(runner, folder, guard, progress or (lambda *_: None))
    if folder:
        from simcore.reports.study import study_page

        Output(Path(folder, REPORT_NAME), guard).write(study_page(document).html().encode())
    return StudyResult(document)


@dataclass(frozen=True, repr=False)
class Report:
    """One page that opens with no network."""

    html: str

    def save(self, path: api.StrPath, *, force: bool = False) -> None:
        Guard("report", force).file(path).write(self.html.encode())

    def _repr_html_(self) -> str:
        size = 'style="width: 100%; height: 720px; border: 0"'
        return f'<iframe title="Report" sandbox {size} srcdoc="{escape(self.html)}"></iframe>'


def report(
    *subjects: Result | Plan | SweepResult | StudyResult | api.StrPath,
    title: str | None = None,
    labels: Sequence[str] = (),
) -> Report:
    """Of a result, a plan, a sweep, a study, or their files. Several results are compared."""
    from simcore.reports.pages import page_of

    given = [
        each.document if isinstance(each, SweepResult | StudyResult) else each for each in subjects
    ]
    page = page_of(given, [labels] if isinstance(labels, str) else [str(label) for label in labels])
    return Report(replace(page, title=title or page.title).html())
