"""Turns YAML text into tokens."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError

from simcore.io.tokens import Malformed, Token, TokenKind

_EVENTS = {
    events.MappingStartEvent: TokenKind.MAP,
    events.SequenceStartEvent: TokenKind.LIST,
    events.MappingEndEvent: TokenKind.END,
    events.SequenceEndEvent: TokenKind.END,
    events.AliasEvent: TokenKind.ALIAS,
}
_STANDARD_TAG = re.compile(r"!|tag:yaml.org,2002:(str|int|float|bool|null|map|seq|merge)")


def lenient_json_tokens(text: str, error: json.JSONDecodeError) -> Iterator[Token]:
    """YAML takes a trailing comma or single quotes; where it fails too, JSON says why."""
    refusal = Malformed(
        error.lineno,
        f"this is not valid JSON: {error.msg.removesuffix(' at').lower()} at column {error.colno}",
        "Check the commas, quotes and brackets, and that the file is whole. JSON has no comments.",
    )
    try:
        for token in yaml_tokens(text):
            if token.kind is TokenKind.PLAIN and re.search(r'"|//|/\*', token.text):
                raise refusal
            yield token
    except Malformed:
        raise refusal from None


def yaml_tokens(text: str) -> Iterator[Token]:
    """Raises `Malformed`."""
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
