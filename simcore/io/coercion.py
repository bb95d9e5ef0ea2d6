"""Field types that tidy what they can read and keep anything else, for validation to refuse."""

import re
from collections.abc import Callable
from fractions import Fraction
from typing import Annotated, Any, Literal

from simcore.io.records import Reader
from simcore.units import parse_bit_rate, parse_byte_rate, parse_size, parse_time, quantity

BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _coercion(tidy: Callable[[Any], object], **schema: object) -> Reader:
    """`tidy` raises where it cannot read a value."""

    def read(value: object) -> object:
        try:
            return tidy(value)
        except (ValueError, LookupError, OverflowError):
            return value

    return Reader(read, schema)


def _scaled(value: object, **units: int) -> Fraction:
    number, unit = quantity(value)
    return number * units[unit.lower().removesuffix("/s")] if unit else number


def _whole(value: object) -> int:
    number = value if type(value) is int else _scaled(value)
    if number.denominator != 1 or not -(2**63) < number < 2**63:
        raise ValueError
    return int(number)


def _text(value: object) -> object:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return value
    return str(value).encode(errors="replace").decode()  # a file's name need not be Unicode


def word(*words: str) -> Reader:
    """One of these, in any letter case, and with a hyphen or a space for an underscore."""
    known = {each: each for each in words}
    return _coercion(lambda value: known[re.sub("[ -]", "_", _lowered(value))], enum=list(words))


def or_word(reader: Reader, other: str) -> Reader:
    return Reader(
        lambda value: other if _lowered(value) == other else reader.read(value),
        {"type": ["integer", "string"]},
    )


def _lowered(value: object) -> str:
    return value.strip().lower() if isinstance(value, str) else ""


def _measure(read: Callable[[object], Fraction]) -> Reader:
    return _coercion(lambda value: float(read(value)), type=["number", "string"])


def _teraflops(value: object) -> Fraction:
    return _scaled(value, tflops=1, tflop=1, pflops=1000, pflop=1000)


def _gibibytes(value: object) -> Fraction:
    return Fraction(parse_size(value), 2**30) if quantity(value)[1] else _scaled(value)


def _share(value: object) -> float:
    if isinstance(value, str) and value.strip().endswith("%"):
        return float(_scaled(value.strip()[:-1]) / 100)
    return float(_scaled(value))


def _counts(value: object) -> int | tuple[int, ...]:
    return tuple(map(_whole, value)) if isinstance(value, list | tuple) else _whole(value)


WHOLE = _coercion(_whole, type="integer")
SIZE = _coercion(lambda value: _whole(parse_size(value)), type=["integer", "string"])

Count = Annotated[int, WHOLE]
Counts = Annotated[
    int | tuple[int, ...], _coercion(_counts, type=["integer", "array"], items={"type": "integer"})
]
Bytes = Annotated[int, SIZE]
Factor = Annotated[float, _coercion(lambda value: float(_scaled(value, x=1)), type="number")]
Share = Annotated[float, _coercion(_share, type=["number", "string"])]
Nanoseconds = Annotated[float, _measure(lambda value: parse_time(value, "ns") / 10**3)]
Microseconds = Annotated[float, _measure(lambda value: parse_time(value, "us") / 10**6)]
GigabitsPerSecond = Annotated[float, _measure(parse_bit_rate)]
GigabytesPerSecond = Annotated[float, _measure(parse_byte_rate)]
Gibibytes = Annotated[float, _measure(_gibibytes)]
Teraflops = Annotated[float, _measure(_teraflops)]
Flag = Annotated[bool, _coercion(lambda value: BOOLEANS[_lowered(value)], type="boolean")]
Text = Annotated[str, _coercion(_text, type=["string", "number"])]
LinkType = Annotated[Literal["a2a"], word("a2a")]
Transport = Annotated[
    Literal["infiniband", "roce", "efa", "tcp"], word("infiniband", "roce", "efa", "tcp")
]
Limits = Annotated[Literal["standard", "extended"], word("standard", "extended")]
