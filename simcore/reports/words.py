"""Names and figures as a page shows them."""

import re

from simcore.units import format_time

NOTHING = "–"


def short(text: object, most: int = 60) -> str:
    """Without the middle of a long text, and with a mark for each character that cannot show."""
    whole = str(text)
    if len(whole) > most:
        whole = f"{whole[: most // 2]}…{whole[-((most - 1) // 2) :]}"
    return "".join(map(_visible, whole))


def _visible(character: str) -> str:
    if character.isprintable() or character == "\N{NO-BREAK SPACE}":
        return character
    return " " if character.isspace() else "\N{REPLACEMENT CHARACTER}"


def tied(text: str) -> str:
    """So that no line breaks between a figure and its unit."""
    return re.sub(r"(?<=\d) (?=%|(?:[mµn]?s|[KMGTP]i?B|GPUs)\b)", "\N{NO-BREAK SPACE}", text)


def sentence(text: str) -> str:
    """A link's name, as in `gpu0 → rail1`, keeps its case."""
    return text if text.split()[1:2] == ["→"] else text[:1].upper() + text[1:]


def time(microseconds: float | None) -> str:
    if microseconds is None:
        return NOTHING
    return format_time(microseconds) if microseconds >= 1e-3 else "<1 ns" if microseconds else "0"


def number(value: float | None) -> str:
    return NOTHING if value is None else f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def compact(value: float) -> str:
    power = sum(abs(value) >= 1000**step for step in range(1, 5))
    return f"{value / 1000**power:.4g}{('', 'k', 'M', 'G', 'T')[power]}"


def share(part: float, whole: float = 1) -> str:
    if not whole:
        return NOTHING
    return "<0.1%" if 0 < part / whole < 0.0005 else f"{part / whole:.1%}"
