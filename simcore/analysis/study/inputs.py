"""A study's pods and jobs, read from what its file names."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import msgspec

from simcore.analysis import model_error
from simcore.analysis.planning.cluster import holding
from simcore.analysis.planning.plan import make_plan
from simcore.analysis.planning.request import Request
from simcore.analysis.study.sources import Sources
from simcore.analysis.study.study_file import JobEntry, PodEntry, StudyFile
from simcore.analysis.sweep import identity
from simcore.analysis.sweep.axes import axis, choice
from simcore.analysis.sweep.cost import Prices
from simcore.analysis.sweep.grid import Point, build_grid
from simcore.analysis.sweep.job import Report, SweepJob, failed
from simcore.analysis.sweep.ranking import Target, label
from simcore.analysis.sweep.sweep_json import Outcome
from simcore.errors import (
    InputError,
    LimitError,
    NoLayoutError,
    SimcoreError,
    spelling_options,
    warnings_json,
)
from simcore.io.documents import Document
from simcore.io.record_errors import dotted
from simcore.model.pod import Pod
from simcore.units import counted

MAX_CELLS = 2000  # variants of pods × jobs

_NOUNS = {"link.lanes": "lane", "switches": "rail", "nodes": "node", "scale_out.pods": "pod"}


def as_key(name: str, value: object) -> str:
    """An option as a study file spells it, for `spelling_options`."""
    if name == "set" and value:
        return "`set: {{{}: {}}}`".format(*str(value).split("="))
    key = {"price": "prices"}.get(name, name)
    return f"`{key}`" if value is None else f"`{key}: {str(value).replace('True', 'true')}`"


class Variant(NamedTuple):
    label: str
    family: str
    point: Point
    prices: Prices
    watts: Prices


class StudyJob(NamedTuple):
    label: str
    work: Request | SweepJob
    target: Target | None
    weight: float

    @property
    def error(self) -> model_error.ModelError:
        work = self.work
        return work.error if isinstance(work, Request) else model_error.of_workload(work.workload)

    @property
    def unit(self) -> str:
        work = self.work
        return "tokens" if isinstance(work, Request) or work.workload.tokens else "iterations"

    @property
    def grows(self) -> bool:
        """Whether a larger pod gets more ranks of it, each with the same work."""
        return isinstance(self.work, SweepJob) and bool(self.work.workload.resize)

    def gpus_on(self, pod: Pod) -> int:
        if isinstance(self.work, Request):
            return int(self.work.given.get("gpus", pod.gpu_total))
        return self.work.workload.ranks_on(pod.gpu_total)

    def key_on(self, point: Point) -> str:
        """A digest of all that decides its outcome there."""
        work = self.work
        if isinstance(work, Request):
            about = repr((work.model, work.profiles, sorted(work.given.items()), *work[3:]))
        else:
            about = identity.of_workload(work.workload) + repr(work.placement)
            about += identity.of_points(work.workload, {0: point})[0]
        return identity.digest([about, point.pod.to_dict(), point.mode, point.algorithm])


@dataclass(frozen=True)
class StudyJobs:
    """What workers do with a point."""

    jobs: list[StudyJob]

    @spelling_options(as_key)
    def run(self, point: Point, claim: Callable[[str], bool]) -> Report:
        work = self.jobs[point.job].work
        if isinstance(work, SweepJob):
            return work.run(point, claim)
        try:
            plan = make_plan(point.pod, work, point.mode)
            if (best := plan.best) is None:
                raise NoLayoutError(plan.verdict)
            steps = plan.space.base.steps
            details = best | {"unlimited_us": plan.unlimited_us(point.mode) / steps}
        except SimcoreError as error:
            return Report(failed(error.violations))
        run = {"errors": [], "iterations": steps, "iteration_us": best["sim_time_us"] / steps}
        outcome = best | run | warnings_json(plan.warnings) | {"details": details}
        return Report(msgspec.convert(outcome, Outcome))


class Inputs:
    """Errors name their place in the document."""

    def __init__(self, file: StudyFile, document: Document, sources: Sources) -> None:
        self._file, self._document, self._sources = file, document, sources
        count = len(file.jobs) * sum(
            math.prod(
                len(each) for each in entry.vary.values() if isinstance(each, list | tuple | range)
            )
            for entry in file.pods
        )
        if count > MAX_CELLS:
            raise LimitError(
                f"{document.source}: its pods and jobs make {count:,} points, and the limit is "
                f"{MAX_CELLS:,}.",
                "Vary fewer values, or split the study.",
            )
        self.variants = [each for index in range(len(file.pods)) for each in self._variants(index)]
        self.jobs = [self._job(index, entry) for index, entry in enumerate(file.jobs)]
        for noun, named in (("pod", self.variants), ("job", self.jobs)):
            [(name, times)] = Counter(each.label for each in named).most_common(1)
            if times > 1:
                raise InputError(
                    f"{document.source}: two {noun}s are called {name!r}.",
                    "Give each a `label` of its own.",
                )

    @contextmanager
    def _at(self, *path: str | int) -> Iterator[str]:
        place = self._document.place(path)
        if not self._document.lines:
            place += f": {dotted(path)}"
        try:
            yield place
        except InputError as error:
            message = error.message.removeprefix(f"{place}: ")
            raise InputError(f"{place}: {message}", error.remediation) from None

    def _variants(self, index: int) -> Iterator[Variant]:
        file, entry = self._file, self._file.pods[index]
        with self._at("pods", index) as place:
            fixed = choice(place, entry.set.items())
            axes = [axis(place, name, values) for name, values in entry.vary.items()]
            pod = self._sources.pod(entry.pod)
            grid = build_grid(pod, [[fixed], *axes], "push", "auto", paths=self._sources.are_files)
        family = entry.label or str(pod.name)
        for point in grid.points:
            values = {name: v for name, v in point.values.items() if name not in fixed.values}
            yield Variant(
                f"{family} ({_in_words(values)})" if values else family,
                family,
                replace(point, values=values),
                *(_merged(file, entry, kind) for kind in ("prices", "watts")),
            )

    def _job(self, index: int, entry: JobEntry) -> StudyJob:
        with self._at("jobs", index):
            target = Target.parse(entry.target) if entry.target else None
            work: Request | SweepJob
            if entry.model:
                model = self._sources.model(entry.model)
                profiles = self._sources.profiles(entry.profiles)
                work = _aiming(Request.of(model, profiles, entry.options), target)
                name = model.name if work.phase == "train" else f"{model.name}, {work.phase}"
            else:
                workload = self._sources.workload(entry.workload or "")
                placement = self._sources.placement(entry.mapping or "best")
                work, name = SweepJob(workload, placement=placement, scored=True), workload.name
            job = StudyJob(entry.label or name, work, target, entry.weight)
            if target and target.kind not in ("time", job.unit):
                raise InputError(
                    f"{target.asked!r} cannot be the target of this job.",
                    "Give a time, or for a job with tokens a rate, such as 1Mtok/s.",
                )
            return job


def sized(job: StudyJob, point: Point, index: int) -> Point:
    """On as many copies of the pod as the job needs. Raises `SimcoreError`."""
    if isinstance(job.work, Request):
        if point.algorithm != "auto":
            raise InputError("A plan takes no algorithm.", "Vary it in a study of workloads.")
        return replace(point, pod=job.work.space_on(point.pod)[0].pod, job=index)
    return replace(point, pod=holding(point.pod, job.gpus_on(point.pod))[0], job=index)


def _aiming(request: Request, target: Target | None) -> Request:
    """In serving, a time as the target is a limit of the search: a smaller batch may meet it."""
    if not target or target.kind != "time" or request.phase == "train":
        return request
    key = "max_ttft_us" if request.phase == "prefill" else "max_tpot_us"
    limit: dict[str, Any] = {key: min(getattr(request.service, key) or math.inf, target.amount)}
    return request._replace(service=request.service._replace(**limit))


def _in_words(values: dict[str, Any]) -> str:
    """The usual fields as a buyer says them."""
    words = []
    for name, value in values.items():
        if name in _NOUNS and type(value) is int:
            words.append(counted(value, _NOUNS[name]))
        else:
            words.append(f"{value} Gb/s" if name == "link.lane_rate_gbps" else label({name: value}))
    return ", ".join(words)


def _merged(file: StudyFile, entry: PodEntry, kind: str) -> Prices:
    """A pod's own figure for a part replaces the study's at every rate."""
    usual, own = getattr(file, kind), getattr(entry, kind)
    kept = {item: rate for item, rate in usual.items() if (item[0], None) not in own}
    return Prices(kept | own, file.currency if kind == "prices" else "W")
