"""Amounts, lists of words and unknown keys, as the onboarding documents have them."""

from collections.abc import Collection, Iterator

from simcore.cluster.nodes import number
from simcore.errors import CodedWarning
from simcore.io.cursor import Cursor
from simcore.io.record_errors import nearest, shown


def read_texts(field: Cursor) -> list[str]:
    return [text for item in field.as_list() if (text := item.text())]


def read_amount(field: Cursor, unit: str, most: float = 1e15) -> float | None:
    if not field:
        return None
    field.refuse_template()
    if (amount := number(field.value)) is None or not 0 <= amount <= most:
        fix = f"Write a plain number of {unit}, from 0 to {most:,.0f}."
        field.refuse(f"{shown(field.value)} is not allowed", fix)
    return float(amount)


def read_count(field: Cursor, unit: str, most: int) -> int | None:
    if (amount := read_amount(field, unit, most)) is None:
        return None
    if not amount.is_integer():
        field.refuse(f"{amount:g} is not a whole number", f"Count whole {unit}.")
    return int(amount)


def unknown_keys(
    section: Cursor, known: Collection[str], place: str | None = None
) -> Iterator[CodedWarning]:
    """A warning for each of the first ten keys that the format does not have."""
    lowered = {key.lower() for key in known}
    for key in [key for key, _ in section.items() if key.strip().lower() not in lowered][:10]:
        text = f"the unknown key {shown(key)} is ignored."
        if guess := nearest(key, known):
            text += f" Is it {guess!r}?"
        if place:
            text = f"{place}: {text}"
        yield CodedWarning("UNKNOWN_KEY", text, place=place, key=key[:60], guess=guess)
