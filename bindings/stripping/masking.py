"""Masks every part of some texts that makes no difference to their reader."""

import re
from collections.abc import Callable

from simcore.bindings.stripping.values import MASK

_UNITS = (
    re.compile(r".+", re.DOTALL),
    re.compile(r"\S.*"),
    re.compile(r"\S+"),
    re.compile(r"\w+|\S"),
)
_MASKS = re.compile(rf"{re.escape(MASK)}(?:[ \t\n]*+{re.escape(MASK)})+")

_Span = tuple[int, int, int]  # which text, and from where to where


def masked(texts: list[str], reads_the_same: Callable[[list[str]], bool]) -> list[str]:
    """By bisection over whole texts, then lines, words, and names and signs within words."""
    for unit in _UNITS:
        spans = [
            (index, *found.span())
            for index, text in enumerate(texts)
            for found in unit.finditer(text)
            if found[0] != MASK
        ]
        hidden: list[_Span] = []
        untried = [spans] if spans else []
        while untried:
            part = untried.pop()
            if reads_the_same(_without(texts, hidden + part)):
                hidden += part
            elif len(part) > 1:
                untried += part[len(part) // 2 :], part[: len(part) // 2]
        texts = _without(texts, hidden)
        for index, text in enumerate(texts):
            if (short := _MASKS.sub(MASK, text)) != text:
                shorter = [*texts[:index], short, *texts[index + 1 :]]
                texts = shorter if reads_the_same(shorter) else texts
    return texts


def _without(texts: list[str], spans: list[_Span]) -> list[str]:
    """`spans` are in order. Those that touch share one mask."""
    pieces: list[list[str]] = [[] for _ in texts]
    ends = [0] * len(texts)
    for index, start, end in spans:
        if start > ends[index] or not pieces[index]:
            pieces[index] += texts[index][ends[index] : start], MASK
        ends[index] = end
    return ["".join(kept) + text[end:] for kept, text, end in zip(pieces, texts, ends, strict=True)]
