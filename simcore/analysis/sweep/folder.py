"""A sweep's folder: `sweep.json` and `sweep.csv`. No other file of the user's is touched."""

import json
import os
from pathlib import Path
from typing import Any

from simcore.analysis.spreadsheet import csv_text
from simcore.analysis.sweep.document import CSV_NAME, JSON_NAME, read_sweep
from simcore.analysis.sweep.ranking import cell
from simcore.model.errors import InputError
from simcore.model.files.atomic import check_writable, write_whole

_COLUMNS = (
    *("valid", "sim_time_us", "tokens_per_sec", "iterations", "iteration_us", "limit", "pareto"),
    *("cost", "lanes", "switch_ports", "gpu_total"),
)
_HEADER = (*_COLUMNS, "recommended", "errors")


def prepare(output: str) -> Path:
    """Make the folder, and refuse one in which saving would fail or lose something."""
    if not output:
        raise InputError("-o is empty.", "Give the path of a folder.")
    try:
        (folder := Path(output)).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"{output} cannot be a folder: {cause}.", "Choose another path.") from None
    for path, is_ours in ((folder / JSON_NAME, _is_document), (folder / CSV_NAME, _is_table)):
        check_writable(path)
        if os.path.exists(path) and path.stat().st_size and not is_ours(path):
            raise InputError(
                f"-o {output} would overwrite {path}, which is not as this simcore writes it.",
                "Move or delete that file, or choose another folder.",
            )
    return folder


def save(folder: Path, document: dict[str, Any]) -> None:
    rows = [
        [
            *(
                cell(own) if isinstance(own, list | dict) else own
                for own in point["values"].values()
            ),
            *(point[key] for key in _COLUMNS),
            index == document["recommended"],
            "; ".join(f"{error['code']}: {error['message']}" for error in point["errors"]),
        ]
        for index, point in enumerate(document["points"])
    ]
    table = csv_text([*document["fields"], *_HEADER], rows)
    write_whole(folder / CSV_NAME, table.encode())
    write_whole(folder / JSON_NAME, json.dumps(document, indent=2).encode() + b"\n")


def _is_document(path: Path) -> bool:
    try:
        return bool(read_sweep(path))
    except InputError:
        return False


def _is_table(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline(2**16).rstrip().endswith(",".join(_HEADER).encode())
