"""Reads a mapping file."""

import os
import re

from simcore.errors import InputError
from simcore.io.coercion import WHOLE
from simcore.io.csv_files import CsvTable, find_table
from simcore.io.documents import parse_document, tidy_text
from simcore.io.file_types import name_of_data
from simcore.io.text import read_text
from simcore.model.mapping import Mapping

_FIX = (
    "A mapping file lists the GPU of each rank in turn, as in [0, 8, 1, 9] or 0 8 1 9, "
    "or is a table with the columns rank and gpu."
)
_RANKS = "Give one row, with one GPU, for each rank from 0 on."
_COLUMN = re.compile(r"(?:global|world)?(rank|gpu|device|node|host)(?:s|id|index|no|number|name)?")
_SYNONYMS = {"device": "gpu", "host": "node"}
_TITLES = re.compile(r"""\A(?:[\s,;]*+["']?[^\W\d][^\n\[{]*+\n)*+""")
_NUMBER = re.compile(r"\d++(?:\.\d++)?+")
_SEPARATORS = re.compile(r"""[\s,;"']*+""")


def read_mapping(path: str | os.PathLike[str]) -> Mapping:
    """Read a YAML or JSON list of GPUs, bare numbers, or a `rank,gpu` table. Does not validate."""
    source, text = os.fspath(path), tidy_text(read_text(path, "YAML, JSON or CSV"))
    # Two words with spaces between them are two cells.
    tabbed = re.sub(r"(?m)^ *+(\w++) ++(\w++) *+$", r"\1\t\2", text)
    if "rank" in text.lower() and (table := find_table(tabbed, source, _is_header)):
        return Mapping(_from_table(table, source))
    if gpus := _from_numbers(text, source):
        return Mapping(gpus)
    data = parse_document(text, source).data
    if not isinstance(data, list):
        name = name_of_data(data)
        raise InputError(f"{source} is {f'{name}, not a mapping' if name else 'not a list'}.", _FIX)
    return Mapping(data)


def _from_numbers(text: str, source: str) -> list[str]:
    """The numbers of a text that holds nothing else but titles, comments and outer brackets."""
    text = re.sub(r"#.*", "", text)
    body = _TITLES.sub("", text).strip()
    if body.startswith("[") and body.endswith("]"):
        body = body[1:-1].replace("\n", " ")
    if not _SEPARATORS.fullmatch(_NUMBER.sub("", body)):
        return []
    if "rank" in _columns([line.strip("\"',;") for line in text.split("\n")]):
        raise InputError(f"{source} has a column of ranks, and none of GPUs.", _FIX)
    rows = [numbers for line in body.split("\n") if (numbers := _NUMBER.findall(line))]
    if len(rows) > 1 and all(len(row) == 2 for row in rows):
        ranks = set(range(len(rows)))
        if any(set(map(WHOLE.read, column)) == ranks for column in zip(*rows, strict=True)):
            raise InputError(
                f"{source} has two columns and no header, so it may list GPUs, or ranks with GPUs.",
                "Add the header rank,gpu (or gpu,rank), or put the GPUs on one line.",
            )
    return [number for row in rows for number in row]


def _columns(row: list[str]) -> list[str]:
    """What each title stands for: "rank", "gpu", "node" or ""."""
    matches = (_COLUMN.fullmatch(re.sub(r"[\s_.#-]", "", title.lower())) for title in row)
    return [_SYNONYMS.get(match[1], match[1]) if match else "" for match in matches]


def _is_header(row: list[str]) -> bool:
    return {"rank", "gpu"} <= set(_columns(row))


def _from_table(table: CsvTable, source: str) -> list[str]:
    """The GPUs in the order of their ranks."""
    columns = _columns(table.header)
    if "node" in columns or columns.count("rank") + columns.count("gpu") > 2:
        raise InputError(
            f"{source}: the columns {', '.join(filter(None, table.header))[:80]} leave open which "
            "GPU of the pod a rank has.",
            "Keep one column rank and one column gpu, with the GPUs numbered across all nodes.",
        )
    gpus: dict[int, str] = {}
    for line, row in table.rows:
        if not re.search(r"\d", "".join(row)):  # a rule below the header, or a note
            continue
        cells = dict(zip(columns, row, strict=False))
        rank = WHOLE.read(written := cells.get("rank", ""))
        if not isinstance(rank, int) or rank < 0:
            raise InputError(f"{source}:{line}: {written[:40]!r} is no rank.", _RANKS)
        if rank in gpus:
            raise InputError(f"{source}:{line}: rank {rank} is listed twice.", _RANKS)
        if any(row[len(columns) :]):
            raise InputError(f"{source}:{line}: the row has more cells than the header.", _RANKS)
        gpus[rank] = cells.get("gpu", "")
    if missing := set(range(len(gpus) or 1)) - gpus.keys():
        raise InputError(f"{source} has no row for rank {min(missing)}.", _RANKS)
    return [gpus[rank] for rank in range(len(gpus))]
