"""How the values of a workload file are written."""

import re
from collections.abc import Mapping
from enum import IntEnum
from typing import Annotated, TypeVar

from simcore.io.record_errors import nearest, shown
from simcore.io.records import Reader, read_list
from simcore.limits import MAX_RANKS
from simcore.units import parse_size, parse_time, quantity

_Member = TypeVar("_Member", bound=IntEnum)

_RANGE = re.compile(r"\s*(\d{1,9})\s*(?:-|–|\.\.)\s*(\d{1,9})\s*")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def _number(value: object) -> float:
    number, unit = quantity(value)
    if unit or abs(number) > 1e300:
        raise ValueError(f"{value!r} is {'not a plain number' if unit else 'too large'}")
    return float(number)


def _whole(value: object) -> int:
    number, unit = quantity(value)
    if unit or number.denominator != 1:
        raise ValueError(f"{value!r} is not a whole number")
    return int(number)


def _size(value: object) -> int:
    """A negative size is readable; like a negative duration, it is refused for making no sense."""
    if type(value) is int:
        return value
    number, _ = quantity(value)
    return -parse_size(str(value).strip()[1:]) if number < 0 else parse_size(value)


def _text(value: object) -> str:
    text = str(value).strip() if isinstance(value, str | int) else ""
    if not text or _UNPRINTABLE.search(text) or isinstance(value, bool):
        raise ValueError(f"{shown(value)} is not a name\nWrite one line of plain text, in quotes.")
    return text


def _names(value: object) -> list[str]:
    return read_list(_text, value) if isinstance(value, list | tuple) else [_text(value)]


def one_of(members: Mapping[_Member, str]) -> Reader:
    """Reads `all_reduce`, `all-reduce` and `AllReduce` alike."""
    by_letters = {label.replace("_", "").upper(): member for member, label in members.items()}
    labels = tuple(members.values())

    def read(value: object) -> _Member:
        letters = "".join(filter(str.isalnum, str(value))).upper()
        if letters not in by_letters:
            guess = nearest(str(value), labels)
            fix = f"Write one of {', '.join(labels)}."
            fix = f"Did you mean {guess!r}? {fix}" if guess else fix
            raise ValueError(f"{shown(value)} is not known\n{fix}")
        return by_letters[letters]

    return Reader(read, {"enum": list(labels), "type": "string"})


def read_ranks(value: object) -> list[int]:
    """Ranks and ranges of them: `0-7`, or `[0-3, 8]`."""
    ranks: list[int] = []
    for item in value if isinstance(value, list | tuple | range) else [value]:
        if not (isinstance(item, str) and (ends := _RANGE.fullmatch(item))):
            if not isinstance(value, list | tuple | range):
                fix = "Write a list, as in [0, 2], or a range, as in 0-7."
                raise ValueError(f"{shown(value)} is not allowed\n{fix}")
            ranks.append(_whole(item))
        elif 0 <= int(ends[2]) - int(ends[1]) < MAX_RANKS - len(ranks):
            ranks += range(int(ends[1]), int(ends[2]) + 1)
        else:
            raise ValueError(
                f"{item!r} runs backwards or past {MAX_RANKS:,} ranks\nWrite as in 0-7."
            )
    return ranks


Ranks = Annotated[list[int], Reader(read_ranks, list[int | str] | str)]
Number = Annotated[float, Reader(_number, float | str)]
Whole = Annotated[int, Reader(_whole, int | str)]
Size = Annotated[int, Reader(_size, float | str)]
Picoseconds = Annotated[int, Reader(lambda us: round(parse_time(us, "us")), float | str)]
Text = Annotated[str, Reader(_text, str | int)]
Names = Annotated[list[str], Reader(_names, list[str | int] | str | int)]
