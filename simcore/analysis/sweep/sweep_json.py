"""The sweep's document: its shape, and the files that hold it."""

import os
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict

import msgspec

from simcore.errors import CodedWarning, InputError, Violation, read_warnings
from simcore.io.file_types import name_of_data, name_of_magic
from simcore.io.text import to_text

FORMAT, FORMAT_VERSION = "simcore-sweep", 1
JSON_NAME, CSV_NAME, JOURNAL_NAME = "sweep.json", "sweep.csv", "sweep.journal"

Metric = Literal["sim_time_us", "tokens_per_sec", "iteration_us", "tpot_ms"]

_FIX = "Give the folder that `simrun sweep` wrote, or its sweep.json."
_Figure = Annotated[float, msgspec.Meta(ge=0)] | None
_Count = Annotated[int, msgspec.Meta(ge=0)] | None


class _WarningCode(TypedDict):
    code: str
    params: dict[str, Any]


class Outcome(msgspec.Struct, kw_only=True):
    """What running a point gave, as the journal holds it. The figures are means over the seeds."""

    errors: list[Violation]
    warnings: list[str]
    warning_codes: list[_WarningCode] = []  # 0.1.0 stored none
    sim_time_us: _Figure
    tokens_per_sec: _Figure
    iterations: int | float | None
    iteration_us: _Figure
    limit: str | None
    tpot_ms: _Figure = None  # 0.1.0 stored none
    details: dict[str, Any] | msgspec.UnsetType = msgspec.UNSET  # what only a study asks

    def has_error(self, *codes: str) -> bool:
        return any(error.code in codes for error in self.errors)


class PointResult(Outcome):
    """A point's settings, its cost and its outcome."""

    values: dict[str, Any]
    mode: str
    algorithm: str
    valid: bool
    pareto: bool
    cost: _Figure
    lanes: _Count
    switch_ports: _Count
    gpu_total: _Count
    software: str | None = None  # 0.1.0 stored none

    def figure(self, key: Metric | Literal["cost"]) -> float:
        """A figure that the point is known to have."""
        return float(getattr(self, key))


class StatedTarget(msgspec.Struct):
    asked: str
    point: _Count


class SweepDocument(msgspec.Struct, kw_only=True):
    format: str
    format_version: int
    pod: str
    workload: str
    model_version: int
    engine: str
    seed: int
    seeds: int
    until_us: _Figure
    fields: list[str]
    metric: Metric
    cost_unit: str
    prices: dict[str, float]
    verdict: str
    recommended: _Count
    target: StatedTarget | None
    warnings: list[str]
    warning_codes: list[_WarningCode] = []  # 0.1.0 stored none
    certainty: str | None = None  # 0.1.0 stored none
    points: list[PointResult]


def coded_warnings(holder: Outcome | SweepDocument) -> tuple[CodedWarning, ...]:
    return read_warnings(msgspec.structs.asdict(holder))


def read_sweep(path: str | PathLike[str]) -> SweepDocument:
    """The document in a sweep's folder or file. Raises `InputError` for anything else."""
    file = Path(path, JSON_NAME) if os.path.isdir(path) else Path(path)
    if not os.path.isfile(file):
        if file != Path(path) and os.path.exists(Path(path, JOURNAL_NAME)):
            raise InputError(f"The sweep in {path} has not finished.", "Run its command again.")
        raise InputError(f"{file} {'is no file' if os.path.exists(file) else 'is missing'}.", _FIX)
    document = parse_json(file)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{file} is {name_of_data(document) or 'JSON'}, but not a sweep.", _FIX)
    if type(version := document.get("format_version")) is int and version > FORMAT_VERSION:
        raise InputError(
            f"{file} is a sweep of the newer format {version}, and this simcore reads format "
            f"{FORMAT_VERSION}.",
            "Upgrade simcore.",
        )
    try:
        if version != FORMAT_VERSION:
            raise ValueError("its format_version is wrong")
        _check(sweep := msgspec.convert(document, SweepDocument))
    except (msgspec.ValidationError, ValueError) as error:
        raise _corrupt(file, error) from None
    return sweep


def parse_json(file: Path) -> Any:
    try:
        with file.open("rb") as stream:
            head = stream.read(512)
            if kind := name_of_magic(head):
                raise InputError(f"{file} is {kind}, not a sweep.", _FIX)
            start = to_text(head, "ignore").lstrip()
            if start and not start.startswith(("{", "[")):
                raise InputError(f"{file} is not JSON, so it is not a sweep.", _FIX)
            return msgspec.json.decode(to_text(head + stream.read()))
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.", _FIX) from None
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise _corrupt(file, error) from None


def _check(sweep: SweepDocument) -> None:
    """What the types cannot say."""
    if len(sweep.warning_codes) not in (0, len(sweep.warnings)):
        raise ValueError("its warnings and their codes differ in number")
    for index, point in enumerate(sweep.points):
        if point.values.keys() != set(sweep.fields):
            raise ValueError(f"point {index} does not have the sweep's fields")
        if point.valid and None in (point.sim_time_us, point.cost):
            raise ValueError(f"point {index} ran, and has no time or no cost")
        if point.pareto and (not point.valid or getattr(point, sweep.metric) is None):
            raise ValueError(f"point {index} is on the front, and has no {sweep.metric}")
    for chosen in (sweep.recommended, sweep.target.point if sweep.target else None):
        if chosen is not None and not (chosen < len(sweep.points) and sweep.points[chosen].valid):
            raise ValueError(f"it recommends point {chosen}, which did not run")


def _corrupt(file: Path, cause: Exception) -> InputError:
    return InputError(f"{file} is corrupt: {cause}.", "Delete it and run the sweep again.")
