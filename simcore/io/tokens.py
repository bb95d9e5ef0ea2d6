"""Turns YAML or JSON text into one stream of tokens, each with its line."""

import json
import re
from collections.abc import Callable, Iterator
from enum import Enum, auto
from itertools import islice
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError


class TokenKind(Enum):
    PLAIN = auto()  # a scalar whose type follows from its spelling
    TEXT = auto()
    MAP = auto()
    LIST = auto()
    END = auto()
    ALIAS = auto()


class Token(NamedTuple):
    kind: TokenKind
    line: int
    text: str = ""
    anchor: str | None = None


class Malformed(Exception):
    """Text that is no acceptable document. The arguments are the line, the cause and the fix."""


_CORE_SCHEMA: dict[str, Callable[[str], object]] = {
    r"[-+]?[0-9]+": int,
    r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?": float,
    r"0o[0-7]+|0x[0-9a-fA-F]+": lambda text: int(text, 0),
    r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)": lambda text: float(text.replace(".", "")),
    r"true|True|TRUE|false|False|FALSE": lambda text: text[0] in "tT",
    r"~|null|Null|NULL|": lambda text: None,
}
_SPELLINGS = re.compile("|".join(f"({pattern})" for pattern in _CORE_SCHEMA))
_CONVERTERS = list(_CORE_SCHEMA.values())
_LONGEST_NUMBER = 500  # Python refuses to convert or print very long integers

_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}\n]|[^][{}\s,:]+')
_BRACKETS = {"{": TokenKind.MAP, "[": TokenKind.LIST, "}": TokenKind.END, "]": TokenKind.END}
_EVENTS = {
    events.MappingStartEvent: TokenKind.MAP,
    events.SequenceStartEvent: TokenKind.LIST,
    events.MappingEndEvent: TokenKind.END,
    events.SequenceEndEvent: TokenKind.END,
    events.AliasEvent: TokenKind.ALIAS,
}
_STANDARD_TAG = re.compile(r"!|tag:yaml.org,2002:(str|int|float|bool|null|map|seq|merge)")


def plain_value(text: str) -> object:
    """What an unquoted scalar means in YAML 1.2: `no` is text, `010` is ten."""
    spelling = _SPELLINGS.fullmatch(text) if len(text) <= _LONGEST_NUMBER else None
    return _CONVERTERS[spelling.lastindex - 1](text) if spelling and spelling.lastindex else text


def tokenize(text: str, source: str) -> Iterator[Token]:
    """The tokens of `text`, whose lines end in LF. Raises `Malformed`."""
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        if source.lower().endswith(".json") and text.lstrip().startswith(("{", "[", "/")):
            return _lenient_json_tokens(text, error)
        return _yaml_tokens(text)
    except RecursionError:
        pass  # the reader of the tokens stops at its own, lower limit
    return json_tokens(text)


def json_tokens(text: str) -> Iterator[Token]:
    """YAML parsers refuse some JSON: tabs, surrogate pairs, a colon on a line of its own."""
    line = 1
    for match in _JSON_TOKEN.finditer(text):
        word = match[0]
        if word == "\n":
            line += 1
        elif word[0] == '"':
            yield Token(TokenKind.TEXT, line, json.loads(word).encode(errors="replace").decode())
        else:
            yield Token(_BRACKETS.get(word, TokenKind.PLAIN), line, word)


def _lenient_json_tokens(text: str, error: json.JSONDecodeError) -> Iterator[Token]:
    """YAML takes a trailing comma or single quotes; where it fails too, JSON says why."""
    refusal = Malformed(
        error.lineno,
        f"this is not valid JSON: {error.msg.removesuffix(' at').lower()} at column {error.colno}",
        "Check the commas, quotes and brackets, and that the file is whole. JSON has no comments.",
    )
    try:
        for token in _yaml_tokens(text):
            if token.kind is TokenKind.PLAIN and re.search(r'"|//|/\*', token.text):
                raise refusal
            yield token
    except Malformed:
        raise refusal from None


def _yaml_tokens(text: str) -> Iterator[Token]:
    if odd := re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", text):
        line = text.count("\n", 0, odd.start()) + 1
        raise Malformed(line, f"there is a control character, U+{ord(odd[0]):04X}", "Remove it.")
    text = text.replace("\xa0", " ")  # pasted from a web page, and meant as a space
    text = re.sub(r"(?m)^%YAML .*", "", text)  # libyaml refuses to be told 1.2
    text = re.sub(r"(?m)^ *\t[ \t]*(?=#|$)", "", text)  # libyaml refuses a tab even on such lines
    line = 1
    try:
        for event in _yaml_events(text):
            if isinstance(event, events.ScalarEvent) or type(event) in _EVENTS:
                line = event.start_mark.line + 1
                yield _token(event, line)
    except MarkedYAMLError as error:
        raise _syntax_error(error, text) from None
    except (ValueError, OverflowError):
        raise Malformed(line, "an escape here or below names no character", "Remove it.") from None


def _yaml_events(text: str) -> Iterator[Any]:
    """The C parser is fast but refuses `{name: a:b}`; there the Python one takes over."""
    done = 0
    try:
        for event in YAML(typ="safe").parse(text):
            yield event
            done += 1
    except MarkedYAMLError as error:
        if error.problem != "found unexpected ':'":
            raise
        yield from islice(YAML(typ="safe", pure=True).parse(text), done, None)


def _token(event: Any, line: int) -> Token:
    tag = getattr(event, "tag", None)
    if tag and not _STANDARD_TAG.fullmatch(tag):
        raise Malformed(line, f"the YAML tag {tag[:60]} is not supported", "Write a plain value.")
    if kind := _EVENTS.get(type(event)):
        return Token(kind, line, "", getattr(event, "anchor", None))
    is_text = (tag == "!" or tag.endswith("str")) if tag else event.style
    return Token(TokenKind.TEXT if is_text else TokenKind.PLAIN, line, event.value, event.anchor)


def _syntax_error(error: MarkedYAMLError, text: str) -> Malformed:
    lines = text.rstrip().split("\n")
    line = min(error.problem_mark.line + 1, len(lines))
    if re.match(r" *\t", lines[line - 1]):
        return Malformed(line, "this line is indented with a tab", "Indent YAML with spaces.")
    if any(lines[at].startswith("```") for at in (0, line - 1)):
        return Malformed(line, "the text is inside a Markdown code fence", "Remove the ``` lines.")
    start = error.context_mark.line + 1 if error.context_mark else line
    context = f" ({error.context} that starts on line {start})" if start < line else ""
    return Malformed(
        line,
        f"this is not valid YAML: {error.problem}{context}",
        "Check the indentation, quotes and brackets, and that a space follows each key's colon.",
    )
