"""The table that the benchmarks print: its header in any version, and its rows."""

import re
from dataclasses import dataclass

from simcore.bindings.nccl_tests.runs import Row, figure, passed, whole

ROW_START = re.compile(
    r"(?<![\w.,-])(\d{1,18})\s+(\d{1,18})\s+"
    r"(u?int\d*|char|half|double|b?float\w*|bf\d\w*|fp?\d\w*)(?=\s|$)"
)

_HEADER = re.compile(r"\b(?:size\s+count|(bytes)\s+n)\s+type\s(.*)")
_LABELS = ("redop", "op", "root")
_TIMES = ("time", "cputime", "avg", "avgtime", "avg_time")
_CHECKS = ("#wrong", "wrong", "error", "res")
_PLAIN = ("time", "algbw", "busbw", "#wrong")


@dataclass(frozen=True)
class ColumnLayout:
    figures: tuple[str, ...]  # the names of the columns after redop and root
    time_at: int
    has_root: bool
    time_exponent: int = 0  # 3 for milliseconds


def read_header(line: str) -> ColumnLayout | None:
    if not (found := _HEADER.search(line)):
        return None
    names = found[2].split()
    figures = tuple(name for name in names if name not in _LABELS)
    time = next((name for name in _TIMES if name in figures), None)
    if not time or "algbw" not in figures or "busbw" not in figures:
        return None
    # The first version, whose columns are `bytes` and `N`, prints milliseconds.
    return ColumnLayout(figures, figures.index(time), "root" in names, 3 if found[1] else 0)


def read_row(text: str, layout: ColumnLayout | None, place: str) -> Row | None:
    """The row that `text` starts with, if it is complete."""
    size, count, dtype, *cells = text.split()
    redop = cells.pop(0) if cells and cells[0].isalpha() else "none"  # some leave it blank
    layout = layout or _guess_layout(cells)
    root = whole(cells.pop(0)) if layout.has_root and cells else None
    names = layout.figures
    checks = [at for at, name in enumerate(names) if name in _CHECKS]
    wanted = [layout.time_at, names.index("algbw"), names.index("busbw")]
    if len(cells) <= max(wanted + checks):
        return None
    time, algbw, busbw = (figure(cells[at]) for at in wanted)
    if time is None or algbw is None or busbw is None:
        return None
    if any(cells[at] != "n/a" and not cells[at][0].isdigit() for at in checks):
        return None
    return Row(
        place,
        int(size),
        time.scaleb(layout.time_exponent),
        algbw,
        busbw,
        int(count),
        dtype,
        redop,
        -1 if root is None else root,
        tuple(_outcome(names[at], cells[at]) for at in checks),
    )


def _guess_layout(cells: list[str]) -> ColumnLayout:
    """For rows pasted without their header."""
    has_root = len(cells) % len(_PLAIN) == 1 or cells[:1] == ["-1"]
    halves = 2 if len(cells) > len(_PLAIN) + has_root else 1
    return ColumnLayout(_PLAIN * halves, 0, has_root)


def _outcome(column: str, cell: str) -> bool | None:
    """`error` is the largest rounding error, which rccl-tests stars where it is too large."""
    if cell.endswith("*"):
        return False
    if column.endswith("wrong") and "e-" not in cell:
        return passed(cell)
    return None if cell == "n/a" else True
