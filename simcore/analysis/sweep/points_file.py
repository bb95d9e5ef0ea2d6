"""Reads a list of points: YAML, JSON, or a table as a spreadsheet saves it."""

import re
from itertools import zip_longest

from simcore.analysis.sweep.axes import Choice, choice, is_field
from simcore.errors import InputError
from simcore.io.csv_files import find_table
from simcore.io.documents import Document, find_key, parse_document
from simcore.io.file_types import name_of_data
from simcore.io.text import read_text
from simcore.io.tokens import plain_value

_TABLES, _DOCUMENTS = (".csv", ".tsv"), (".yaml", ".yml", ".json")
_REMARK_WORD = re.compile(
    r"(?i)(?<![a-z])(?:note|comment|remark|description|desc|label|title|memo|annotation|info"
    r"|detail|explanation|observation|purpose|rationale|reason|why)s?(?![a-z])"
)
_FIX = "List the points as in `- {switches: 4, link.lanes: 2}`, or as CSV with a column a field."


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
    if not (table := find_table(text, path, _fields)):
        raise InputError(f"{path} has no row of field names, such as link.lanes.", _FIX)
    delimiter, header, rows = table
    if not header[0] and all(row[0] == str(index) for index, (_, row) in enumerate(rows)):
        header[0] = "#"  # the index that pandas writes
    return [
        _point(f"{path}:{line}", header, row, decimal_comma=delimiter == ";") for line, row in rows
    ]


def _point(place: str, header: list[str], row: list[str], *, decimal_comma: bool) -> Choice:
    if any(name and not _is_remark(name) for name in header[len(row) :]):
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
        if cell and not _is_remark(name):
            items.append((name, _value(place, cell, decimal_comma=decimal_comma)))
    return choice(place, items)


def _is_remark(column: str) -> bool:
    """Whether the column is not read: it numbers the rows, or holds remarks."""
    return column.startswith("#") or bool(_REMARK_WORD.search(column) and not is_field(column))


def _fields(row: list[str]) -> int:
    return sum(is_field(cell) for cell in row if re.fullmatch(r"[\w.\[\]]+", cell))


def _value(place: str, cell: str, *, decimal_comma: bool) -> object:
    if cell[0] in "[{":
        return parse_document(cell, place).data
    thousands = r"[,\s.]" if decimal_comma else r"[,\s]"
    if re.match(rf"[1-9]\d{{0,2}}{thousands}\d{{3}}(?!\d)", cell):
        raise InputError(
            f"{place}: {cell[:40]!r} may have a mark for thousands or for decimals.",
            "Write thousands with no mark, and a fraction with other than three decimals.",
        )
    return plain_value(re.sub(r"^(\d+),(?=\d)", r"\1.", cell) if decimal_comma else cell)
