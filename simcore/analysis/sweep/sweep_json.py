"""The sweep's document: its shape, and the files that hold it."""

import json
import os
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from simcore.errors import InputError
from simcore.io.file_types import name_of_data, name_of_magic

FORMAT, FORMAT_VERSION = "simcore-sweep", 1
JSON_NAME, CSV_NAME, JOURNAL_NAME = "sweep.json", "sweep.csv", "sweep.journal"

_FIX = "Give the folder or the sweep.json that `simrun sweep -o` wrote."
_Figure = Annotated[float, msgspec.Meta(ge=0)] | None
_Count = Annotated[int, msgspec.Meta(ge=0)] | None


class _Error(msgspec.Struct):
    code: str
    message: str
    details: dict[str, Any]
    remediation: str


class _Point(msgspec.Struct):
    values: dict[str, Any]
    valid: bool
    errors: list[_Error]
    sim_time_us: _Figure
    tokens_per_sec: _Figure
    pareto: bool
    cost: _Figure
    lanes: _Count
    switch_ports: _Count
    gpu_total: _Count
    limit: str | None
    iteration_us: _Figure = None
    software: str | None = None


class _Target(msgspec.Struct):
    asked: str
    point: _Count


class _Sweep(msgspec.Struct):
    pod: str
    workload: str
    fields: list[str]
    seeds: int
    cost_unit: str
    verdict: str
    target: _Target | None
    warnings: list[str]
    points: list[_Point]
    metric: Literal["sim_time_us", "tokens_per_sec", "iteration_us"] = "sim_time_us"
    recommended: _Count = None


def read_sweep(path: str | PathLike[str]) -> dict[str, Any]:
    """The document in a sweep's folder or file. Raises `InputError` for anything else."""
    file = Path(path, JSON_NAME) if os.path.isdir(path) else Path(path)
    if not os.path.isfile(file):
        if file != Path(path) and os.path.exists(Path(path, JOURNAL_NAME)):
            raise InputError(f"The sweep in {path} has not finished.", "Run its command again.")
        raise InputError(f"{file} {'is no file' if os.path.exists(file) else 'is missing'}.", _FIX)
    document = _parse(file)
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
        _check(msgspec.convert(document, _Sweep))
    except (msgspec.ValidationError, ValueError) as error:
        raise _corrupt(file, error) from None
    return document


def _parse(file: Path) -> Any:
    try:
        with file.open("rb") as stream:
            head = stream.read(512)
            if kind := name_of_magic(head):
                raise InputError(f"{file} is {kind}, not a sweep.", _FIX)
            encoding = json.detect_encoding(head)  # PowerShell's `>` writes UTF-16
            start = head.decode(encoding, errors="ignore").lstrip()
            if start and not start.startswith(("{", "[")):
                raise InputError(f"{file} is not JSON, so it is not a sweep.", _FIX)
            return msgspec.json.decode((head + stream.read()).decode(encoding))
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.", _FIX) from None
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise _corrupt(file, error) from None


def _check(sweep: _Sweep) -> None:
    """What the types cannot say."""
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
