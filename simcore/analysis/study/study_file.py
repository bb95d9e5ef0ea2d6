"""A study file as it is written."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Annotated, Any, Literal, get_args

from simcore.analysis.planning.request import OWN_OPTIONS
from simcore.analysis.sweep.cost import Item, read_price
from simcore.io import strict
from simcore.io.record_errors import Problem, Problems, located, not_allowed, shown
from simcore.io.records import SECTION, Reader, Record, field, fields_of, read_record
from simcore.workloads.llm.options import read_options
from simcore.workloads.values import Names, Number, Text

RankBy = Literal["price", "power", "gpu", "target"]

MAX_PODS, MAX_JOBS = 100, 50
_RANKINGS: dict[str, str] = {name: name for name in get_args(RankBy)}
_RANKINGS |= {"cost": "price", "dollar": "price", "watt": "power", "watts": "power"}


def _section(value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise not_allowed(value, SECTION)
    return {str(key): item for key, item in value.items()}


def _rates(value: object) -> dict[Item, Fraction]:
    found, problems = dict[Item, Fraction](), []
    for part, amount in _section(value).items():
        try:
            item, rate = read_price(f"{part}={amount}")
            if found.setdefault(item, rate) != rate:
                raise ValueError("that part is given twice")
        except ValueError as error:
            fix = "Give a plain number for gpu, switch, port, lane, nic or cable, or for lane@400."
            problems.append(Problem((part,), str(error), fix))
    if problems:
        raise Problems(*problems)
    return found


def _rank_by(value: object) -> str:
    if (word := str(value).strip().lower()) not in _RANKINGS:
        raise not_allowed(value, " or ".join(get_args(RankBy)))
    return _RANKINGS[word]


_Section = Annotated[dict[str, Any], Reader(_section, dict)]
_Rates = Annotated[dict[Item, Fraction], Reader(_rates, dict)]


class PodEntry(Record):
    pod: Text = field("A preset, or a file beside the study's.")
    label: Text | None = field("Its name in the report.", default=None)
    set: _Section = field("Fields that differ from the file's.", factory=dict)
    vary: _Section = field("Fields, each with a list of values.", factory=dict)
    prices: _Rates = field("Those that differ from the study's.", factory=dict)
    watts: _Rates = field("Likewise.", factory=dict)


class JobEntry(Record):
    """Any further key is an option of `plan`."""

    model: Text | None = field("To be planned on each pod.", default=None)
    workload: Text | None = field("To be run as it is.", default=None)
    label: Text | None = field("Its name in the report.", default=None)
    target: Text | None = field("A rate or a time that it must reach.", default=None)
    weight: Number = field("How much it counts in the ranking.", default=1.0)
    mapping: Text | None = field("Of a workload. Default: best.", default=None)
    profiles: Text | None = field("A model's software profiles.", default=None)
    options: _Section = field("Of `plan`.", factory=dict)

    def check(self, given: Iterable[str]) -> None:
        if (self.model is None) == (self.workload is None):
            raise ValueError("a job has either a `model` or a `workload`\nGive one of the two.")
        if stray := [*self.options, *["profiles"] * bool(self.profiles)] * bool(self.workload):
            raise ValueError(f"{stray[0]} applies only to a `model`\nLeave it out.")
        if self.model and self.mapping:
            raise ValueError("a plan chooses the order of its ranks\nLeave out `mapping`.")
        if not 0 < self.weight <= 1e6:
            raise ValueError(f"weight cannot be {self.weight:g}\nUse a number above 0.")


def _job(value: object) -> JobEntry:
    own, options = {}, {}
    known = (*fields_of(JobEntry), *OWN_OPTIONS)
    for key, item in _section(value).items():
        if (name := key.strip().lower().replace("-", "_")) in fields_of(JobEntry):
            own[key] = item
            continue
        try:
            if name in options:
                raise ValueError(f"{shown(key)} is given twice\nRemove one of the two.")
            if name not in (*OWN_OPTIONS, "phase"):
                read_options({key: item}, known)
        except ValueError as error:
            raise Problems(*located(error, key)) from None
        options[name] = item
    return read_record(JobEntry, own | ({"options": options} if options else {}))


def _pod(value: object) -> PodEntry:
    return read_record(PodEntry, {"pod": value} if isinstance(value, str) else value)


class StudyFile(Record):
    title: Text | None = field("The question, for the report.", default=None)
    currency: Text = field("What the prices are in.", default="USD")
    prices: _Rates = field("Of each part.", factory=dict)
    watts: _Rates = field("Of each part.", factory=dict)
    rank_by: Annotated[RankBy, Reader(_rank_by, str)] | None = field(
        "Default: target if the jobs have one, else the first that can be worked out.", default=None
    )
    heatmap: Names | None = field("Two varied fields.", default=None)
    pods: list[Annotated[PodEntry, Reader(_pod, PodEntry)]] = field("", max_length=MAX_PODS)
    jobs: list[Annotated[JobEntry, Reader(_job, JobEntry)]] = field("", max_length=MAX_JOBS)
    version: strict.Version = field("Of the format.", default=1)

    def check(self, given: Iterable[str]) -> None:
        if not (self.pods and self.jobs):
            raise ValueError("a study needs pods and jobs\nList at least one of each.")
        if self.heatmap is not None and len(set(self.heatmap)) != 2:
            raise ValueError("a heatmap has two fields\nList two that a pod varies.")
