"""A YAML or JSON document as plain Python data that remembers its lines."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from simcore.errors import InputError
from simcore.io.file_types import name_of_data
from simcore.io.text import read_text
from simcore.io.tokens import Malformed, Token, TokenKind, json_tokens, plain_value
from simcore.limits import MAX_DOCUMENT_DEPTH, MAX_DOCUMENT_VALUES

Lines = dict[str | int, tuple[int, "Lines | None"]]  # of each key or item, and of those inside it


@dataclass(frozen=True)
class Document:
    """`data` holds dicts with text keys, lists, text, numbers, booleans and None."""

    data: Any
    source: str = "<python>"
    lines: Lines | None = field(default=None, repr=False)
    number: int | None = None  # counted from 1, in a file that holds several

    def line(self, path: Sequence[str | int]) -> int | None:
        """The line of `path`, or of the nearest thing around it that exists. Ignores case."""
        line, lines = None, self.lines
        for part in path:
            if not lines or (key := find_key(lines, part)) is None:
                break
            line, lines = lines[key]
        return line

    def place(self, path: Sequence[str | int]) -> str:
        """As in `pod.yaml:12`; just the source where no line is known."""
        line = self.line(path)
        return f"{self.source}:{line}" if line else self.source


def find_key(section: Mapping[Any, Any], key: str | int) -> str | int | None:
    """`key` as `section` spells it, if it is there in any letter case."""
    if key in section:
        return key
    return next((other for other in section if str(other).lower() == str(key).lower()), None)


def read_document(path: str | os.PathLike[str]) -> Document:
    """Read a YAML or JSON file. Raises `InputError`."""
    return parse_document(read_text(path), os.fspath(path))


def parse_document(text: str, source: str) -> Document:
    """Parse YAML 1.2 or JSON; `source` names it in messages. Raises `InputError`."""
    try:
        roots = each_document(tokenize(tidy_text(text), source), source)
        filled = ((line, root) for line, root in roots if root.data is not None)
        first, second = next(filled, None), next(filled, None)
    except Malformed as error:
        line, cause, fix = error.args
        raise InputError(f"{source}:{line}: {cause}.", fix) from None
    if first is None:
        raise InputError(f"{source} is empty.", "Check the path, and that the file was saved.")
    root = first[1]
    if second:
        name = name_of_data(root.data)
        raise InputError(
            f"{source}:{second[0]}: a second YAML document starts here"
            + (f"; the first is {name}." if name else "."),
            "Give a file that holds one document.",
        )
    return root


def tidy_text(text: str) -> str:
    """Without a byte order mark, and with LF at the end of each line."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def tokenize(text: str, source: str) -> Iterator[Token]:
    """The tokens of `text`, whose lines end in LF. Raises `Malformed`."""
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        from simcore.io.yaml_tokens import lenient_json_tokens, yaml_tokens

        if source.lower().endswith(".json") and text.lstrip().startswith(("{", "[", "/")):
            return lenient_json_tokens(text, error)
        return yaml_tokens(text)
    except RecursionError:
        pass  # the reader of the tokens stops at its own, lower limit
    return json_tokens(text)


def each_document(tokens: Iterator[Token], source: str) -> Iterator[tuple[int, Document]]:
    """Each document, empty ones too, after the line that it starts on. Raises `Malformed`."""
    builder = _Builder(tokens)
    for token in tokens:
        root = builder.node(token, 0)
        yield token.line, Document(root.data, source, root.lines)


class _Node(NamedTuple):
    data: Any
    lines: Lines | None = None
    height: int = 0


class _Builder:
    """An alias shares its anchor's data, so a bomb is counted without being written out."""

    def __init__(self, tokens: Iterator[Token]) -> None:
        self.tokens = tokens
        self.anchors: dict[str, tuple[_Node, int]] = {}
        self.values = 0

    def node(self, token: Token, depth: int) -> _Node:
        before = self.values
        if token.kind is TokenKind.ALIAS:
            node = self._alias(token, depth)
        elif token.kind is TokenKind.MAP or token.kind is TokenKind.LIST:
            _check_depth(token, depth + 1)
            if token.anchor:
                self.anchors.pop(token.anchor, None)
            node = self._map(depth + 1) if token.kind is TokenKind.MAP else self._list(depth + 1)
        else:
            node = _Node(plain_value(token.text) if token.kind is TokenKind.PLAIN else token.text)
        self.values += 1 + len(token.text) // 100
        if self.values > MAX_DOCUMENT_VALUES:
            raise Malformed(
                token.line,
                f"with its aliases written out, the file passes the limit of "
                f"{MAX_DOCUMENT_VALUES:,} values",
                "Use fewer aliases; in a workload, use `repeat` for what repeats.",
            )
        if token.anchor and token.kind is not TokenKind.ALIAS:
            self.anchors[token.anchor] = node, self.values - before
        return node

    def _alias(self, token: Token, depth: int) -> _Node:
        if token.anchor not in self.anchors:
            raise Malformed(
                token.line,
                f"the alias *{token.anchor} has no finished anchor above it",
                f"Mark a value above with &{token.anchor}; a value cannot contain itself.",
            )
        node, values = self.anchors[token.anchor]
        _check_depth(token, depth + node.height)
        self.values += values
        return node

    def _inside(self) -> Iterator[Token]:
        for token in self.tokens:
            if token.kind is TokenKind.END:
                return
            yield token

    def _list(self, depth: int) -> _Node:
        data: list[Any] = []
        lines: Lines = {}
        height = 0
        for index, token in enumerate(self._inside()):
            item = self.node(token, depth)
            data.append(item.data)
            lines[index] = token.line, item.lines
            height = max(height, item.height)
        return _Node(data, lines, height + 1)

    def _map(self, depth: int) -> _Node:
        data: dict[str, Any] = {}
        lines: Lines = {}
        height, merging = 0, False
        for key in self._inside():
            if key.kind is not TokenKind.PLAIN and key.kind is not TokenKind.TEXT:
                raise Malformed(
                    key.line, "a key here is not a word", "Write `key: value`; fill in any {{ }}."
                )
            if key.text in lines:
                raise Malformed(
                    key.line,
                    f"duplicate key {key.text[:60]!r}, first given on line {lines[key.text][0]}",
                    "Remove one of the two.",
                )
            merging |= key.text == "<<" and key.kind is TokenKind.PLAIN
            value = self.node(next(self.tokens), depth)
            data[key.text] = value.data
            lines[key.text] = key.line, value.lines
            height = max(height, value.height)
        if merging:
            _merge(data, lines)
        return _Node(data, lines, height + 1)


def _merge(data: dict[str, Any], lines: Lines) -> None:
    """Replace `<<` by the keys it brings. A section's own keys win, then the earlier source."""
    merged, (line, inner) = data.pop("<<"), lines.pop("<<")
    sources = [(merged, inner)]
    if isinstance(merged, list):
        sources = [(merged[int(index)], item) for index, (_, item) in (inner or {}).items()]
    for source, source_lines in sources:
        if not isinstance(source, dict) or source_lines is None:
            raise Malformed(line, "`<<` merges only sections of keys", "Write `<<: *anchor`.")
        taken = {key.lower() for key in data}
        for key, value in source.items():
            if key.lower() not in taken:
                data[key], lines[key] = value, source_lines[key]


def _check_depth(token: Token, depth: int) -> None:
    if depth > MAX_DOCUMENT_DEPTH:
        raise Malformed(
            token.line,
            f"lists and sections nest deeper than the limit of {MAX_DOCUMENT_DEPTH} levels",
            "Flatten the file.",
        )
