"""Lengths of time as Kubernetes writes them."""

import re
from fractions import Fraction

from simcore.io.cursor import Cursor
from simcore.io.record_errors import shown
from simcore.units import parse_time

SECOND = 10**12
MOST_DAYS = 3650

_PART = re.compile(r"(\d+\.?\d*|\.\d+)\s*([^\W\d]+)\s*")
_MINUTES = {"m": 1, "d": 1440}  # Kubernetes's units that `parse_time` lacks


def parse_span(text: str) -> int:
    """Picoseconds in `90s`, `2h` or `1h30m`. Raises `ValueError` with the cause."""
    text = text.strip().lower()
    if text == "0":
        return 0
    if not 0 < len(text) <= 60 or _PART.sub("", text):
        raise ValueError(f"{shown(text)} is not a time from zero on, with its unit")
    total = sum(_picoseconds(amount, unit) for amount, unit in _PART.findall(text))
    if total > MOST_DAYS * 86400 * SECOND:
        raise ValueError(f"{text} is more than the limit of {MOST_DAYS} days")
    return round(total)


def _picoseconds(amount: str, unit: str) -> Fraction:
    try:
        return parse_time(amount + ("min" if unit in _MINUTES else unit)) * _MINUTES.get(unit, 1)
    except ValueError:
        raise ValueError(f"{unit!r} is not a unit of time") from None


def read_span(field: Cursor) -> int:
    """Picoseconds. Raises `InputError`."""
    try:
        return parse_span(field.text())
    except ValueError as error:
        field.refuse(str(error), "Write a time such as 500ms, 90s, 45m, 1h30m or 2d.")
