"""Reads what nccl-tests and rccl-tests print or export, and tables of such times."""

from contextlib import closing
from itertools import chain, islice
from os import PathLike
from pathlib import Path

from simcore.bindings.nccl_tests import exports, printed, tables
from simcore.bindings.nccl_tests.lines import read_lines
from simcore.bindings.nccl_tests.measurements import Series
from simcore.bindings.nccl_tests.names import label
from simcore.bindings.nccl_tests.runs import FIX, BenchmarkRun, UnreadableError
from simcore.bindings.nccl_tests.series import series_of
from simcore.errors import InputError

__all__ = ["read_series"]

_HEAD_LINES = 100


def read_series(path: str | PathLike[str], *, collective: str | None = None) -> list[Series]:
    """Every series in a file, in order, with the flaws of those that must not be trusted.

    `collective` names the runs that do not name themselves. Raises `InputError` if it
    contradicts one of them, or if nothing can be read.
    """
    try:
        runs = _read_runs(Path(path))
    except UnreadableError as error:
        raise InputError(f"{path} {error.message}.", error.remediation) from None
    asked = label(collective) if collective else None
    found: list[Series] = []
    for number, run in enumerate(runs, 1):
        source = f"{path}, run {number} ({run.place})" if len(runs) > 1 else str(path)
        found += series_of(run, source, Path(path).name, asked)
    return found


def _read_runs(path: Path) -> list[BenchmarkRun]:
    with closing(read_lines(path)) as rest:
        head = list(islice(rest, _HEAD_LINES))
        lines = chain(head, rest)
        if exports.is_json(head):
            runs = exports.read_runs(lines)
        elif header := tables.find_header(head):
            runs = tables.read_runs(lines, header)
        else:
            runs = printed.read_runs(lines)
    if not runs:
        blank = len(head) < _HEAD_LINES and not any(map(str.strip, head))
        raise UnreadableError("is empty" if blank else "holds no table of sizes and times", FIX)
    return runs
