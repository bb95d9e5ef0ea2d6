"""Reads CSV as programs and spreadsheets save it, and writes it so that names stay text."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Real
from typing import NamedTuple

from simcore.errors import InputError

DELIMITERS = ",;\t|"

_COMMENT = re.compile(r"#(?!N/A$|[A-Z/0]+[!?]$)")  # #REF! is a damaged cell
# Some spreadsheets trim a cell before they look for a formula. A name that starts with the mark
# gets one too, so that dropping one leading ' always gives the name back.
_FORMULA = re.compile(r"[\t\r\n']|[\s\x00-\x1f]*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_SEPARATOR = re.compile(r'[",;\s]')  # of any locale


class CsvError(ValueError):
    """Text that is not CSV."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause, "Close every quote.")
        self.line, self.cause = line, cause


class CsvTable(NamedTuple):
    delimiter: str
    header: list[str]
    rows: list[tuple[int, list[str]]]  # each with its line


def split_cells(line: str, delimiter: str) -> list[str]:
    """The cells of one line."""
    return next((cells for _, cells in read_rows([line], delimiter)), [])


def read_rows(
    lines: Iterable[str], delimiter: str, first_line: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with its line and its stripped cells. Raises `CsvError`."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield first_line - 1 + reader.line_num, cells
    except csv.Error as error:
        raise CsvError(first_line - 1 + reader.line_num, str(error)) from None


def find_table(text: str, source: str, known: Callable[[list[str]], int]) -> CsvTable | None:
    """The table below any titles, without comments and repeats of its header. Raises `InputError`.

    `known` counts the column names in a row. The header is the first row with the most, by
    whichever delimiter gives most. `#` starts a comment, or heads a column of row numbers.
    """
    table, most = None, 0
    for delimiter in DELIMITERS:
        try:
            rows = [
                (line, row)
                for line, row in read_rows(io.StringIO(text, newline=None), delimiter)
                if not _COMMENT.match(row[0]) or (row[0] == "#" and known(row))
            ]
        except CsvError as error:
            raise InputError(f"{source}:{error.line}: {error.cause}.", error.args[1]) from None
        counts = [known(row) for _, row in rows]
        if max(counts, default=0) > most:
            most = max(counts)
            (_, header), *body = rows[counts.index(most) :]
            table = CsvTable(delimiter, header, [item for item in body if item[1] != header])
    return table


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(",".join(map(cell, row)) + "\n" for row in (header, *rows))


def cell(value: object) -> str:
    """None and NaN are empty; whatever is no number is text."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Real) and value not in (math.inf, -math.inf):
        return str(value).replace("nan", "")
    text = str(value).encode(errors="backslashreplace").decode()  # a file's name may be no UTF-8
    if _FORMULA.match(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _SEPARATOR.search(text) else text
