"""Parses the text: a header, the number of rows, and the rows."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from simcore.bindings.aicb.table import (
    CUSTOMIZED,
    MAX_ROWS,
    PHASES,
    POLICIES,
    WEIGHT,
    Entry,
    Row,
    Scope,
    Table,
)
from simcore.bindings.nccl_tests.lines import LogLimitError, read_lines, tidy
from simcore.bindings.nccl_tests.runs import UnreadableError
from simcore.errors import InputError, LimitError
from simcore.io.csv_files import split_cells
from simcore.limits import MAX_BYTES, MAX_TIME_PS
from simcore.model.operations import OpType
from simcore.units import format_size, parse_size, parse_time

MAX_LINES = 1_000_000
MAX_TEXT = 2**26
MAX_LINE = 2**16

_HEAD_LINES = 100
_COLUMNS = 12
_POLICY = re.compile(rf"(?i)(HYBRID_\w+|{'|'.join(POLICIES)})(?= |$)")
_ROW = re.compile(r"(?i) \S+ (NONE|ALL[A-Z_]+|REDUCE[A-Z_]+|BROADCAST) \S+ ")
_KINDS = {
    "ALLREDUCE": OpType.ALL_REDUCE,
    "ALLGATHER": OpType.ALL_GATHER,
    "REDUCESCATTER": OpType.REDUCE_SCATTER,
    "ALLTOALL": OpType.ALL_TO_ALL,
    "BROADCAST": OpType.BROADCAST,
}
_SUFFIXES = {"": None, "EP": Scope.EP, "DPEP": Scope.DP_EP}
_COLLECTIVES = {a + b: (_KINDS[a], _SUFFIXES[b]) for a in _KINDS for b in _SUFFIXES}
_KEYS = {"model_parallel_npu_group": "tp", "expert_parallel_npu_group": "ep"}
_DEGREES = ("tp", "ep", "pp", "all_gpus", "first_dimension")
_SINGLE = (*_DEGREES, "mode", "vpp", "ga", "pp_comm", "dlrm_last_bottom_layer")
_LISTS = ("checkpoints", "checkpoint_initiates")
KEYS = (*_SINGLE, *_LISTS)


def find_header(text: str) -> int | None:
    """The number of the header's line, given a file's beginning; None in one of another kind."""
    return _header_line(re.split(r"\r\n?|\n", text, maxsplit=_HEAD_LINES)[:_HEAD_LINES])


def read_table(path: Path, start: int) -> Table:
    """The table whose header is on line `start`."""
    lines, rows = _read(path), list[Row]()
    place, header = str(path), ""
    try:
        for number, header in _content(lines[:start]):
            place = f"{path}, line {number}"
            if number < start and _ROW.search(header):
                raise ValueError("this row stands above the header", "Move or remove it.")
        table = Table(path, place, *_header(header), rows)
        body = _content(lines[start:], start + 1)
        number, count = next(body, (start + 1, ""))
        place = counted = f"{path}, line {number}"
        if " " in count or not count:
            raise ValueError("the number of rows is missing", "Put it on a line below the header.")
        declared = _whole(count, "the number of rows")
        for number, line in body:
            if max(declared, len(rows)) > MAX_ROWS:
                raise _too_large(path)
            place = f"{path}, line {number}"
            if rows or not _is_caption(line):
                rows.append(_row(line.split(), table.policy, first=not rows))
    except ValueError as error:
        raise InputError(f"{place}: {error.args[0]}.", *error.args[1:]) from None
    except OverflowError as error:
        raise LimitError(f"{place}: {error}.", "Check its unit.") from None
    if not rows:
        raise InputError(f"{path} has a header and no rows.", "Copy or generate it again.")
    if declared != len(rows):
        raise InputError(
            f"{counted}: the file declares {declared} rows and has {len(rows)}.",
            f"If these are the rows to run, write {len(rows)} there; if not, generate it again.",
        )
    return table


def _read(path: Path) -> list[str]:
    lines, size = list[str](), 0
    try:
        with closing(read_lines(path)) as stream:
            for line in stream:
                size += len(line)
                if size > MAX_TEXT or len(line) > MAX_LINE or len(lines) == MAX_LINES:
                    raise _too_large(path)
                lines.append(line)
    except LogLimitError:  # the limits for a log are wider
        raise _too_large(path) from None
    except UnreadableError as error:
        raise InputError(f"{path} {error.message}.", "Copy or generate it again.") from None
    return lines


def _too_large(path: Path) -> LimitError:
    return LimitError(
        f"{path} is past the limits for a text workload: {MAX_ROWS:,} rows, {MAX_LINES:,} lines, "
        f"{format_size(MAX_TEXT)} in all and {format_size(MAX_LINE)} in a line.",
        "Generate it with fewer micro-batches.",
    )


def _content(lines: Iterable[str], first: int = 1) -> Iterator[tuple[int, str]]:
    """The lines that say something, by number, with one space between fields."""
    for number, raw in enumerate(lines, first):
        line = tidy(raw)
        # A spreadsheet pads every line to the table's width. Fewer commas are part of a number.
        for mark in ";|,":
            if line.count(mark) >= _COLUMNS - 1 and "\t" not in raw:
                line = " ".join(split_cells(line, mark))
                break
        line = re.split(r"(?:^| )(?:#|//)", re.sub("[\"'\x1a]", "", line), maxsplit=1)[0]
        if line := " ".join(line.split()).strip(",; "):
            yield number, line


def _header_line(head: list[str]) -> int | None:
    """A policy, with a count or a row below it. Whatever stands above is a title."""
    content = list(_content(head))
    for (number, line), (_, below) in pairwise(content):
        if _POLICY.match(line) and (re.fullmatch(r"[-+\d.,]+", below) or _ROW.search(below)):
            return number
    return next((n for n, line in content[:1] if re.match(r"HYBRID_\w+( |$)", line)), None)


def _is_caption(line: str) -> bool:
    """Whether the line names the columns."""
    return not _ROW.search(line) and not re.search(r" -?\d", line)


def _header(line: str) -> tuple[str, dict[str, list[int]]]:
    word, *tokens = re.sub("[:=]|[,;] ", " ", line).split()
    policy = CUSTOMIZED if word.upper() == CUSTOMIZED else _policy(word)
    settings: dict[str, list[int]] = {}
    key = "dlrm_last_bottom_layer" if "DLRM" in policy else ""  # ASTRA-sim gives it no key
    for token in tokens:
        if token[0].isalpha():
            key = _KEYS.get(token.lower(), token.lower())
            if key in settings and key in KEYS:
                raise ValueError(f"{token} is given twice", "Remove one.")
            settings[key] = []
        elif not key:
            raise ValueError(f"{token[:40]!r} has no key", "Write `key: value`, as in `pp: 1`.")
        elif key in KEYS:
            settings.setdefault(key, []).append(_whole(token, key))
    for key, values in settings.items():
        if key in _LISTS and values[:1] != [len(values) - 1]:
            raise ValueError(f"{key} is incomplete", "Give a count, then that many row numbers.")
        if key in _SINGLE and len(values) != 1:
            raise ValueError(f"{key} has {len(values)} values", "Give it one whole number.")
        if key in _DEGREES and not values[0]:
            raise ValueError(f"{key} is 0", "Use 1 or more.")
    return policy, settings


def _policy(word: str) -> str:
    if word.upper() not in POLICIES:
        raise ValueError(f"{word[:40]!r} is no policy", f"Use one of {', '.join(POLICIES)}.")
    return word.upper()


def _row(fields: list[str], policy: str, *, first: bool) -> Row:
    width = _COLUMNS + (policy == CUSTOMIZED)
    extra = len(fields) - width
    if extra > 0 and fields[extra + 1] == "-1":  # a name with spaces
        fields[: extra + 1] = [" ".join(fields[: extra + 1])]
    if len(fields) != width:
        last = ", then its policy" if policy == CUSTOMIZED else ""
        raise ValueError(
            f"the row has {len(fields)} columns, not {width}",
            "A row is a name, -1, three times `nanoseconds COLLECTIVE bytes`, and an update time"
            f"{last}. Check that the file is complete.",
        )
    model, data = POLICIES[_policy(fields[-1]) if policy == CUSTOMIZED else policy]
    if first and "DLRM" in policy:  # the embedding
        model = Scope.ALL
    entries = []
    for phase, label in enumerate(PHASES):
        time, word, size = fields[2 + 3 * phase : 5 + 3 * phase]
        kind, scope = _collective(word)
        entries.append(
            Entry(
                _time_ps(time, f"the {label} time"),
                kind,
                scope or (data if phase == WEIGHT else model),
                _whole(size, f"the {label} size") if kind else 0,
            )
        )
    return Row(fields[0], tuple(entries), _time_ps(fields[11], "the update time"))


def _collective(word: str) -> tuple[OpType | None, Scope | None]:
    key = word.upper().replace("_", "")
    if key != "NONE" and key not in _COLLECTIVES:
        raise ValueError(
            f"{word[:40]!r} is no collective",
            f"Use NONE or one of {', '.join(_KINDS)}, which may end in _EP or _DP_EP.",
        )
    return _COLLECTIVES.get(key, (None, None))


def _whole(text: str, what: str) -> int:
    try:
        value = int(text) if text.isdecimal() and len(text) < 20 else parse_size(text)
    except ValueError as error:
        raise ValueError(f"{what}: {error}", "Write a whole number, 0 or more.") from None
    if value > MAX_BYTES:
        raise OverflowError(f"{what} is past the limit of 2^50")
    return value


def _time_ps(text: str, what: str) -> int:
    try:
        value = int(text) * 1000 if text.isdecimal() and len(text) < 20 else parse_time(text, "ns")
    except ValueError as error:
        raise ValueError(f"{what}: {error}", "Write a number of nanoseconds.") from None
    if value < 0:
        raise ValueError(f"{what} is negative", "Write 0 or more nanoseconds.")
    if value > MAX_TIME_PS:
        raise OverflowError(f"{what} is past the limit of 26 days")
    return round(value)
