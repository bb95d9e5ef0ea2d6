"""Reads a list of points: YAML, JSON, or a table as a spreadsheet saves it."""

import csv
import io
import re
from itertools import zip_longest

from simcore.analysis.sweep.axes import Choice, choice, is_field
from simcore.errors import InputError
from simcore.io.documents import Document, find_key, parse_document
from simcore.io.file_types import name_of_data
from simcore.io.text import read_text
from simcore.io.tokens import plain_value

_TABLES, _DOCUMENTS = (".csv", ".tsv"), (".yaml", ".yml", ".json")
_DELIMITERS = ",;\t|"
_REMARKS = ("#", "note", "notes", "comment", "comments")  # columns that are not read
_FIX = "List the points as in `- {switches: 4, link.lanes: 2}`, or as CSV with a column a field."

_Rows = list[tuple[int, list[str]]]  # each with its line


def read_points(path: str) -> list[Choice]:
    text = read_text(path, "YAML, JSON or CSV")
    name = path.lower()
    like_yaml = re.search(r"""(?m)^\s*(?:[\[{]|- |["']?\w+["']?:\s*(?:\[|$))""", text)
    if name.endswith(_DOCUMENTS) or (like_yaml and not name.endswith(_TABLES)):
        points = _from_document(parse_document(text, path))
    else:
        points = _from_table(text, path)
    if not points:
        raise InputError(f"{path} lists no points.", _FIX)
    return points


def _from_document(document: Document) -> list[Choice]:
    items, path = document.data, []
    if isinstance(items, dict) and len(items) == 1 and (key := find_key(items, "points")):
        items, path = items[key], [key]
    if not isinstance(items, list):
        kind = name_of_data(items)
        raise InputError(f"{document.source} is {f'{kind}, ' if kind else ''}not a list.", _FIX)
    points = []
    for index, item in enumerate(items):
        place = document.place([*path, index])
        if isinstance(item, dict):
            points.append(choice(place, item.items()))
        elif item is not None:
            raise InputError(f"{place}: point {index + 1} names no fields.", _FIX)
    return points


def _from_table(text: str, path: str) -> list[Choice]:
    """The header is the first row with the most fields in it, by whichever delimiter gives most."""
    tables = {mark: _from_header(_rows(text, mark, path)) for mark in _DELIMITERS}
    delimiter = max(tables, key=lambda mark: _fields(tables[mark][0][1]) if tables[mark] else 0)
    if not tables[delimiter]:
        raise InputError(f"{path} has no row of field names, such as link.lanes.", _FIX)
    (_, header), *rows = tables[delimiter]
    if not header[0] and all(row[0] == str(index) for index, (_, row) in enumerate(rows)):
        header[0] = "#"  # the index that pandas writes
    return [
        _point(f"{path}:{line}", header, row, decimal_comma=delimiter == ";")
        for line, row in rows
        if row != header
    ]


def _point(place: str, header: list[str], row: list[str], *, decimal_comma: bool) -> Choice:
    if any(name.lower() not in ("", *_REMARKS) for name in header[len(row) :]):
        raise InputError(
            f"{place}: the row ends after {len(row)} of {len(header)} columns.",
            "Give a cell for each column; an empty one keeps the pod's value.",
        )
    items = []
    for column, (name, cell) in enumerate(zip_longest(header, row), 1):
        if cell and not name:
            raise InputError(
                f"{place}: {cell[:40]!r} is in column {column}, which has no name.",
                "Name the column, or put quotes around a value that holds a comma.",
            )
        if cell and name.lower() not in _REMARKS:
            items.append((name, _value(place, cell, decimal_comma=decimal_comma)))
    return choice(place, items)


def _rows(text: str, delimiter: str, path: str) -> _Rows:
    """Without empty rows and comments. `#` may also head a column of row numbers."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: {error}.", "Close every quote.") from None
    return [
        (line, row)
        for line, row in rows
        if any(row) and (not row[0].startswith("#") or (row[0] == "#" and _fields(row)))
    ]


def _from_header(rows: _Rows) -> _Rows:
    counts = [_fields(row) for _, row in rows]
    return rows[counts.index(max(counts)) :] if any(counts) else []


def _fields(row: list[str]) -> int:
    return sum(is_field(cell) for cell in row if re.fullmatch(r"[\w.\[\]]+", cell))


def _value(place: str, cell: str, *, decimal_comma: bool) -> object:
    if cell[0] in "[{":
        return parse_document(cell, place).data
    if re.match(rf"[1-9]\d{{0,2}}[,\s{'.' * decimal_comma}]\d{{3}}(?!\d)", cell):
        raise InputError(
            f"{place}: {cell[:40]!r} may have a mark for thousands or for decimals.",
            "Write thousands with no mark, and a fraction with other than three decimals.",
        )
    return plain_value(re.sub(r"^(\d+),(?=\d)", r"\1.", cell) if decimal_comma else cell)
