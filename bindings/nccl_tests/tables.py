"""Reads CSV: rccl-tests' export or a table of times, as a program or a spreadsheet saved it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from simcore.bindings.nccl_tests import records
from simcore.bindings.nccl_tests.lines import tidy
from simcore.bindings.nccl_tests.runs import BenchmarkRun, UnreadableError, check_limits
from simcore.io.csv_files import DELIMITERS, CsvError, read_rows, split_cells
from simcore.units import parse_size

_LONGEST_HEADER = 10_000
_FRACTIONAL = (*records.TIME_EXPONENTS, "algbw", "busbw")
_REMARK = re.compile(r"#(?![A-Z])|(?i:total|sum|average|mean):?$")  # #REF! is a damaged cell
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")
_SPACING = re.compile(r"(?<=\d)[\s'\u2019\ufffd](?=\d{3})")  # another way to group digits

_Table = list[tuple[str, dict[str, str]]]


@dataclass(frozen=True)
class TableHeader:
    line: int
    delimiter: str
    columns: tuple[str, ...]


def find_header(head: Sequence[str]) -> TableHeader | None:
    for number, line in enumerate(head, 1):
        # A printed header whose spaces became tabs is still a log's.
        for delimiter in ",;" if line.startswith("#") and "busbw" in line else DELIMITERS:
            titles = split_cells(line[:_LONGEST_HEADER], delimiter)
            if records.has_sizes_and_times(columns := _columns(titles)):
                return TableHeader(number, delimiter, columns)
    return None


def read_runs(lines: Iterable[str], header: TableHeader) -> list[BenchmarkRun]:
    table = list(_read_table(lines, header))
    mark = _decimal_mark(table, header.delimiter)
    for place, record in table:
        for name in record.keys() & _FRACTIONAL:
            record[name] = _plain_number(record[name], mark)
        for name in record.keys() & ("size", "count"):
            record[name] = _plain_size(record[name], mark, place)
    return records.group(table)


def _columns(titles: Iterable[str]) -> tuple[str, ...]:
    """The second of two columns of one name, the in-place one, gets a 2."""
    columns: dict[str, None] = {}
    for at, name in enumerate(map(records.column, titles)):
        free = (other for other in (name, f"{name}2", f"_{at}") if other not in columns)
        columns[next(free)] = None
    return tuple(columns)


def _read_table(lines: Iterable[str], header: TableHeader) -> Iterator[tuple[str, dict[str, str]]]:
    rows = read_rows(islice(lines, header.line, None), header.delimiter, header.line + 1)
    needed = max(at for at, name in enumerate(header.columns) if name[:1] not in ("", "2", "_"))
    try:
        for number, (line, cells) in enumerate(rows):
            check_limits(0, number)
            place, columns = f"line {line}", header.columns
            cells = [tidy(cell) for cell in cells]
            if _is_remark(cells):
                continue
            if "rankspernode" in columns and "nodes" not in columns and any(cells[needed + 1 :]):
                at = columns.index("rankspernode") - 1  # rccl-tests' header leaves this one out
                columns = (*columns[:at], "nodes", *columns[at:])
            if len(cells) <= needed or any(cells[len(columns) :]):
                raise UnreadableError(
                    f"has {len(cells)} cells in {place}, where its header has {needed + 1}",
                    "If the file was cut short, copy it again. Quote any cell that holds "
                    f"{header.delimiter!r}.",
                )
            yield place, dict(zip(columns, cells, strict=False))
    except CsvError as error:
        raise UnreadableError(
            f"is not valid CSV at line {error.line}: {error.cause}",
            "Check its quotation marks.",
        ) from None


def _is_remark(cells: list[str]) -> bool:
    """An empty row, a comment, a note or a total below the table, units, or the header again."""
    filled = [cell for cell in cells if cell]
    if not filled or _REMARK.match(filled[0]) or (len(filled) == 1 and " " in filled[0]):
        return True
    return not any(re.search(r"\d", cell) for cell in filled)


def _decimal_mark(table: _Table, delimiter: str) -> str:
    """Any figure that can be read in only one way decides for all of them."""
    doubtful = None
    for place, record in table:
        for cell in (record[name] for name in _FRACTIONAL if name in record):
            if _GROUPED.fullmatch(cell):
                doubtful = doubtful or (place, cell)
            elif found := re.fullmatch(r"[\d.,' ]{0,30}([.,])\d+(?:[eE].{1,4})?", cell):
                return found[1]
    if doubtful and ("," in doubtful[1] or delimiter == ";"):
        raise UnreadableError(
            f"has {doubtful[1]} in {doubtful[0]}, which may have decimals or thousands",
            "Save it with a decimal point and no thousands separator, separated by commas.",
        )
    return "."


def _plain_number(cell: str, mark: str) -> str:
    """A figure in the other convention stays as it is, and so is no number."""
    integer, point, decimals = _SPACING.sub("", cell).partition(mark)
    if _GROUPED.fullmatch(integer):
        integer = re.sub("[.,]", "", integer)
    return integer + ("." if point else "") + decimals


def _plain_size(cell: str, mark: str, place: str) -> str:
    if cell.isdigit():
        return cell
    cell = _plain_number(cell, mark)
    if found := re.fullmatch(r"\d\.?(\d*)[eE]\+?(\d{1,2})", cell):
        if len(found[1]) < int(found[2]):
            raise UnreadableError(
                f"has {cell} in {place}, a size that a spreadsheet has rounded",
                "Format the column as whole numbers and save it again.",
            )
        return cell
    try:
        return str(parse_size(cell, nccl=True))
    except ValueError:
        return cell
