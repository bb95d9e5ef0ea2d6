"""A container's variables: those of its `env`, and those that its script sets."""

import ast
import operator
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from simcore.cluster.nccl import VARIABLES

_REFERENCE = re.compile(r"\$(?:\((\w++)\)|\{(\w++)(?::?[-=]([^{}$]*+))?\}|(\w++))")
_ARITHMETIC = r"\$\(\(((?:[^()]|\([^()]*+\))*+)\)\)"
_COMMAND = r"\$\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)|`[^`]*+`"
# A semicolon ends a value, unless an entry of NCCL's lists follows, such as `allreduce:tree`.
_VALUE = rf""""[^"]*+"|'[^']*+'|(?:{_COMMAND}|[^\s;&|"']|;(?=\w++:))*+"""
_ASSIGNMENT = rf"""(?<![^\s;&|("'])(?P<name>\w++)=(?P<value>{_VALUE})"""
_COMMENT = r"(?<!\S)#[^\n]*+"
_FILLED = re.compile(f"{_REFERENCE.pattern}|{_ARITHMETIC}")
_TOKEN = re.compile(rf"{_FILLED.pattern}|{_ASSIGNMENT}|{_COMMENT}")
# Open MPI's and MPICH's options, which may have come out of a variable.
_PASSED = re.compile(
    r"""(?<!\S)(?:-x ++["']?+(?=\w++=)|-g?env ++)(\w++)(?:=| ++)["']?+((?:[^\s"';]|;(?=\w++:))++)"""
)
_LONGEST_VALUE = 1000
_LONGEST_SUM = 200
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
}


class Expanded(NamedTuple):
    words: tuple[str, ...]
    nccl: tuple[tuple[str, str], ...]  # those of NCCL's variables that are read, as last set


def expanded(words: Sequence[str], env: Iterable[tuple[str, str]]) -> Expanded:
    """With `$(NAME)`, `${NAME}`, `$NAME` and `$((A * B))` filled in where they are known."""
    known: dict[str, str] = {}

    def value_of(reference: re.Match[str]) -> str:
        if (text := reference[5]) is not None:
            return _computed(_REFERENCE.sub(value_of_name, text), known)
        return value_of_name(reference)

    def value_of_name(reference: re.Match[str]) -> str:
        return known.get(reference[1] or reference[2] or reference[4], reference[3] or reference[0])

    def fill(token: re.Match[str]) -> str:
        if name := token["name"]:
            value = _FILLED.sub(value_of, token["value"])
            is_output = "$(" in value or "`" in value  # of a command, which is never run
            known[name] = f"${{{name}}}" if is_output else value.strip("\"'")[:_LONGEST_VALUE]
            return f"{name}={value}"
        return token[0] if token[0].startswith("#") else value_of(token)

    for name, value in env:
        known[name] = _REFERENCE.sub(value_of_name, value)[:_LONGEST_VALUE]
    filled = tuple(_TOKEN.sub(fill, word) for word in words)
    for name, value in _PASSED.findall(" ".join(re.sub(_COMMENT, "", word) for word in filled)):
        known[name] = value
    return Expanded(filled, tuple((name, known[name]) for name in VARIABLES if name in known))


def _computed(text: str, known: dict[str, str]) -> str:
    """The value of a shell's arithmetic; where that is not known, the expression as one word."""

    def value(node: ast.expr) -> int:
        match node:
            case ast.Constant(value=int(number)):
                return number
            case ast.Name(id=name):
                return int(known[name])
            case ast.BinOp(left=left, op=sign, right=right):
                return int(_OPERATORS[type(sign)](value(left), value(right)))
        raise ValueError(text)

    text = "".join(text.split())
    if len(text) <= _LONGEST_SUM and re.fullmatch(r"(?:\d++(?!\w)|[A-Za-z_]\w*+|[-+*/()])++", text):
        with suppress(SyntaxError, ValueError, KeyError, ZeroDivisionError):
            return str(value(ast.parse(text, mode="eval").body))
    return f"$(({text}))"
