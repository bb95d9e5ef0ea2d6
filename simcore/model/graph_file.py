"""Reads the links of a fabric from the file that `fabric.file` names."""

import re
from itertools import zip_longest
from pathlib import Path

from simcore.errors import InputError
from simcore.io.csv_files import CsvTable, find_table
from simcore.io.documents import Document, Lines, find_key, parse_document, tidy_text
from simcore.io.records import Record, field, fields_of, parse_record
from simcore.io.text import read_text
from simcore.limits import MAX_GRAPH_ROWS
from simcore.model.fabric import GraphLink

_FIX = "Give a table with the columns a and b, or list links such as {a: gpu0, b: left}."
_STRUCTURED = re.compile(r"(?im)^\s*(?:[\[{]|-\s|links\s*:)")


class GraphFile(Record):
    links: tuple[GraphLink, ...] = field("", max_length=MAX_GRAPH_ROWS)


def read_graph(path: Path) -> tuple[GraphLink, ...]:
    return parse_graph(read_text(path, "YAML, JSON or CSV"), str(path))


def parse_graph(text: str, source: str) -> tuple[GraphLink, ...]:
    """From a YAML or JSON list, which may stand under `links`, or from a CSV table."""
    text = tidy_text(text)
    if not _STRUCTURED.search(text) and (table := find_table(text, source, _known_columns)):
        document = _from_table(table, source)
    else:
        document = parse_document(text, source)
    if isinstance(document.data, list):
        document = Document({"links": document.data}, source, {"links": (1, document.lines)})
    if not isinstance(document.data, dict) or find_key(document.data, "links") is None:
        raise InputError(f"{source} holds no links.", _FIX)
    return parse_record(GraphFile, document).links


def _known_columns(row: list[str]) -> int:
    titles = {title.lower() for title in row}
    return len(titles & set(map(str.lower, fields_of(GraphLink)))) if {"a", "b"} <= titles else 0


def _from_table(table: CsvTable, source: str) -> Document:
    titles = [title.lower() for title in table.header if title]
    if len(set(titles)) < len(titles):
        raise InputError(f"{source}: two columns have one title.", "Remove one of them.")
    rows: list[dict[str, str]] = []
    lines: Lines = {}
    for line, cells in table.rows:
        if not re.search(r"\w", "".join(cells)):  # a rule below the header
            continue
        row = list(zip_longest(table.header, cells))
        if any(cell and not title for title, cell in row):
            raise InputError(f"{source}:{line}: a cell lies in no column.", _FIX)
        lines[len(rows)] = line, None
        rows.append({title: cell for title, cell in row if cell})
    return Document(rows, source, lines)
