"""Writes documents as YAML in which every key and item keeps the line that it was read from.

Blank lines fill what was removed. Where that cannot be done, as for what an alias brought from
above, a comment gives the line, and `parse_documents` takes it from there.
"""

import json
import math
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from simcore.bindings.kubernetes.source_lines import MARK
from simcore.io.documents import Document, Lines, find_key
from simcore.io.tokens import plain_value

_PLAIN = re.compile(r"[A-Za-z_][\w./-]*", re.ASCII)
_MOST_BLANK_LINES = 20

_Row = tuple[int | None, str]  # the source line, if there is one, and the text


def write_documents(documents: Sequence[Document]) -> str:
    written: list[str] = []
    for line, text in _file(documents):
        if line and 0 < (gap := line - len(written) - 1) <= _MOST_BLANK_LINES:
            written += [""] * gap
        written.append(text if line in (None, len(written) + 1) else f"{text}{MARK}{line}")
    return "".join(f"{text}\n" for text in written)


def _file(documents: Sequence[Document]) -> Iterator[_Row]:
    """Documents keep their numbers too. Those that share one were the items of a `List`."""
    groups = [
        (n or 1, list(group)) for n, group in groupby(documents, lambda document: document.number)
    ]
    if len(groups) == 1 and documents[0].number:  # a file's only document would have no number
        groups.append((groups[0][0] + 1, []))
    previous = 0
    for number, group in groups:
        yield from [(None, "---")] * (number - previous if number > 1 else 0)
        previous = number
        if len(group) == 1:
            yield from _block(group[0].data, group[0].lines, "")
            continue
        yield from ((None, "kind: List"), (None, "items:"))
        for item in group:
            yield from _item(None, item.data, item.lines, "")


def _block(data: Any, lines: Lines | None, indent: str) -> Iterator[_Row]:
    for key, value, line, inner in _children(data, lines):
        if isinstance(data, list):
            yield from _item(line, value, inner, indent)
        elif _is_on(line, value, inner):
            yield line, f"{indent}{_flow(key)}: {_flow(value)}"
        else:
            yield line, f"{indent}{_flow(key)}:"
            yield from _block(value, inner, f"{indent}  ")


def _item(line: int | None, value: Any, lines: Lines | None, indent: str) -> Iterator[_Row]:
    if _is_on(line, value, lines):
        yield line, f"{indent}- {_flow(value)}"
        return
    rows = _block(value, lines, f"{indent}  ")
    first_line, first = next(rows)
    if line in (None, first_line):
        yield first_line, f"{indent}- {first.lstrip()}"
    else:
        # Its first keys were removed. A tag makes it start on its own line all the same.
        yield line, f"{indent}- {'!!map' if isinstance(value, dict) else '!!seq'}"
        yield first_line, first
    yield from rows


def _children(data: Any, lines: Lines | None) -> list[tuple[Any, Any, int | None, Lines | None]]:
    """Each key or index, with its value, its line and the lines inside it."""
    children = []
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        found = find_key(lines, key) if lines else None
        line, inner = lines[found] if lines and found is not None else (None, None)
        children.append((key, value, line, inner))
    return children


def _is_on(line: int | None, value: Any, lines: Lines | None) -> bool:
    """Whether all of the value can be written on that line."""
    return not isinstance(value, dict | list) or all(
        child_line in (None, line) and _is_on(line, child, inner)
        for _, child, child_line, inner in _children(value, lines)
    )


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_flow(key)}: {_flow(child)}' for key, child in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return re.sub("inf|nan", r".\g<0>", str(value))
    if isinstance(value, str) and _PLAIN.fullmatch(value) and plain_value(value) == value:
        return value
    text = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in text)
