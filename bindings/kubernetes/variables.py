"""A container's variables: those of its `env`, and those that its script sets."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from simcore.cluster.nccl import VARIABLES

_REFERENCE = re.compile(r"\$(?:\((\w++)\)|\{(\w++)(?::?[-=]([^{}$]*+))?\}|(\w++))")
_ASSIGNMENT = r"""(?<![^\s;&|("'])(?P<name>\w++)=(?P<value>"[^"]*+"|'[^']*+'|[^\s;&|"']*+)"""
_TOKEN = re.compile(rf"{_REFERENCE.pattern}|{_ASSIGNMENT}|(?<!\S)#[^\n]*+")
_GENV = re.compile(r"""(?<!\S)-g?env +(\w+) +["']?([^\s"']+)""")  # of MPICH's mpiexec
_LONGEST_VALUE = 1000


class Expanded(NamedTuple):
    words: tuple[str, ...]
    nccl: tuple[tuple[str, str], ...]  # those of NCCL's variables that are read, as last set


def expanded(words: Sequence[str], env: Iterable[tuple[str, str]]) -> Expanded:
    """With `$(NAME)`, `${NAME}` and `$NAME` filled in where they are known."""
    known: dict[str, str] = {}

    def value_of(reference: re.Match[str]) -> str:
        return known.get(reference[1] or reference[2] or reference[4], reference[3] or reference[0])

    def fill(token: re.Match[str]) -> str:
        if name := token["name"]:
            value = _REFERENCE.sub(value_of, token["value"])
            known[name] = value.strip("\"'")[:_LONGEST_VALUE]
            return f"{name}={value}"
        return token[0] if token[0].startswith("#") else value_of(token)

    for name, value in env:
        known[name] = _REFERENCE.sub(value_of, value)[:_LONGEST_VALUE]
    filled = tuple(_TOKEN.sub(fill, word) for word in words)
    for name, value in _GENV.findall(" ".join(filled)):
        known[name] = value
    return Expanded(filled, tuple((name, known[name]) for name in VARIABLES if name in known))
