"""A sweep's folder: `sweep.json` and `sweep.csv`. No other file of the user's is touched."""

import json
from pathlib import Path
from typing import Any

import msgspec

from simcore.analysis.sweep.ranking import cell
from simcore.analysis.sweep.sweep_json import CSV_NAME, JOURNAL_NAME, JSON_NAME, SweepDocument
from simcore.io.atomic import check_folder
from simcore.io.csv_files import csv_text
from simcore.io.overwrite import Guard, Output

_COLUMNS = (
    *("valid", "sim_time_us", "tokens_per_sec", "iterations", "iteration_us", "limit", "pareto"),
    *("cost", "lanes", "switch_ports", "gpu_total", "software"),
)
_HEADER = (*_COLUMNS, "recommended", "errors")


def check_destination(output: str, guard: Guard) -> None:
    """Refuse a folder in which saving would fail or lose something."""
    check_folder(output)
    if Path(output).exists():
        for name in (JSON_NAME, CSV_NAME, JOURNAL_NAME):
            guard.check(Path(output, name))


def prepare(output: str, guard: Guard) -> Path:
    check_destination(output, guard)
    (folder := Path(output)).mkdir(parents=True, exist_ok=True)
    return folder


def records_of(document: SweepDocument) -> list[dict[str, Any]]:
    rows = [
        [
            *(
                cell(value) if isinstance(value, list | dict) else value
                for value in point.values.values()
            ),
            *(getattr(point, key) for key in _COLUMNS),
            index == document.recommended,
            "; ".join(f"{error.code}: {error.message}" for error in point.errors),
        ]
        for index, point in enumerate(document.points)
    ]
    return [dict(zip((*document.fields, *_HEADER), row, strict=True)) for row in rows]


def save(folder: Path, document: SweepDocument, guard: Guard) -> None:
    write_both(folder / CSV_NAME, records_of(document), folder / JSON_NAME, document, guard)


def write_both(
    csv_path: Path, rows: list[dict[str, Any]], json_path: Path, document: object, guard: Guard
) -> None:
    """Neither file is written until both texts are made."""
    table = csv_text(list(rows[0]), [list(row.values()) for row in rows])
    text = json.dumps(msgspec.to_builtins(document), indent=2)
    Output(csv_path, guard).write(table.encode())
    Output(json_path, guard).write(f"{text}\n".encode())
