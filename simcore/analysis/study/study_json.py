"""The study's document: its shape, and the files that hold it."""

import json
import os
from pathlib import Path
from typing import Annotated, Any, TypedDict

import msgspec

from simcore.analysis.sweep.sweep_files import write_both
from simcore.analysis.sweep.sweep_json import parse_json
from simcore.errors import InputError, Violation, read_warnings
from simcore.io.markers import written_by
from simcore.io.overwrite import Guard
from simcore.io.tables import evened

FORMAT, FORMAT_VERSION = "simcore-study", 1
JSON_NAME, CSV_NAME, JOURNAL_NAME = "study.json", "study.csv", "study.journal"
REPORT_NAME = "report.html"


_SCORES = {"price", "power", "gpu"}


class _Prefill(TypedDict):
    gpus: int
    layout: dict[str, Any]
    cache_transfer_ms: float


class _ModelError(msgspec.Struct, forbid_unknown_fields=True):
    kind: str
    median_pct: float
    p90_pct: float


class Cell(msgspec.Struct, kw_only=True):
    """One job on one pod. A rate is of tokens or, for a job without any, of iterations."""

    errors: list[Violation] = []
    gpus: int | None = None
    rate: float | None = None  # a second
    time_us: float | None = None  # of a step, or of each token in decoding
    limit: str | None = None
    layout: dict[str, Any] | None = None
    prefill: _Prefill | None = None
    hbm_GiB: float | None = None
    inside_share: float | None = None
    fabric_score: float | None = None
    cost: float | None = None  # of the pods that it takes
    watts: float | None = None
    rate_per_gpu: float | None = None
    rate_per_cost: float | None = None
    rate_per_watt: float | None = None
    meets_target: bool | None = None


class Candidate(msgspec.Struct, kw_only=True):
    """One variant of a pod, with a cell for each job."""

    label: str
    family: str  # the label of the pod that it is a variant of
    values: dict[str, Any]
    software: str
    gpu_cost_share: float | None = None
    rank: int | None = None
    scores: dict[str, float | None] = {}  # by price, power and gpu; the best has 1
    cost: float | None = None  # of its largest job
    ties_with_best: bool = False
    cells: list[Cell]


class Job(msgspec.Struct, kw_only=True):
    label: str
    unit: str  # of its rate: tokens or iterations
    target: str | None
    weight: Annotated[float, msgspec.Meta(gt=0)]
    model_error: dict[str, Any]


class StudyDocument(msgspec.Struct, kw_only=True):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    title: str
    model_version: int
    currency: str
    rank_by: str
    recommended: int | None = None
    runner_up: int | None = None
    verdict: str = ""
    reason: str = ""
    rival: str = ""
    certainty: str = ""
    what_would_change: list[str] = []
    heatmap: list[str] | None
    warnings: list[str]
    warning_codes: list[dict[str, Any]]
    jobs: list[Job]
    pods: list[Candidate]


def records_of(document: StudyDocument) -> list[dict[str, Any]]:
    """A row for each job on each pod."""
    return evened(
        [
            {
                "pod": pod.label,
                "job": job.label,
                "rank": pod.rank,
                "recommended": index == document.recommended,
                **{name: _scalar(value) for name, value in pod.values.items()},
                "unit": job.unit,
                **{k: v for k, v in msgspec.structs.asdict(cell).items() if v is not None},
                "errors": "; ".join(f"{error.code}: {error.message}" for error in cell.errors),
            }
            for index, pod in enumerate(document.pods)
            for job, cell in zip(document.jobs, pod.cells, strict=True)
        ]
    )


def _scalar(value: object) -> object:
    return json.dumps(value) if isinstance(value, list | dict) else value


def save(folder: Path, document: StudyDocument, guard: Guard) -> None:
    write_both(folder / CSV_NAME, records_of(document), folder / JSON_NAME, document, guard)


def is_study(path: str) -> bool:
    if os.path.isdir(path):
        return any(os.path.exists(Path(path, name)) for name in (JSON_NAME, JOURNAL_NAME))
    return written_by("study", path)


def read_study(path: str) -> StudyDocument:
    file = Path(path, JSON_NAME) if os.path.isdir(path) else Path(path)
    if not file.exists():
        raise InputError(f"The study in {path} has not finished.", "Run its command again.")
    data = parse_json(file)
    version = data.get("format_version") if isinstance(data, dict) else None
    if type(version) is int and version > FORMAT_VERSION:
        raise InputError(f"{file} is a study of the newer format {version}.", "Upgrade simcore.")
    try:
        study = msgspec.convert(data, StudyDocument)
        ranked = [index for index, pod in enumerate(study.pods) if pod.rank]
        if {study.recommended, study.runner_up} - {None, *ranked}:
            raise ValueError("it recommends a pod that has no rank")
        read_warnings(data)
        for job in study.jobs:
            msgspec.convert(job.model_error, _ModelError)
        if study.rank_by not in (*_SCORES, "target") or any(
            pod.scores.keys() != _SCORES for pod in study.pods
        ):
            raise ValueError("its pods are not ranked by price, power or gpu")
        if not study.jobs or any(len(pod.cells) != len(study.jobs) for pod in study.pods):
            raise ValueError("a pod does not have a cell for each job")
    except (ValueError, LookupError, TypeError, msgspec.ValidationError) as error:
        raise InputError(f"{file} is corrupt: {error}.", "Run the study again.") from None
    return study
