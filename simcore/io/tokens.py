"""The tokens that YAML and JSON have in common, each with its line, and those of JSON text."""

import json
import re
from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import NamedTuple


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


def plain_value(text: str) -> object:
    """What an unquoted scalar means in YAML 1.2: `no` is text, `010` is ten."""
    spelling = _SPELLINGS.fullmatch(text) if len(text) <= _LONGEST_NUMBER else None
    return _CONVERTERS[spelling.lastindex - 1](text) if spelling and spelling.lastindex else text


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
