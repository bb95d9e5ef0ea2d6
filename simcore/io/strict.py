"""Field types that refuse what they cannot read."""

import math
from typing import Annotated, Any

from simcore.io.coercion import BOOLEANS
from simcore.io.record_errors import Problem, Problems, not_allowed, shown
from simcore.io.records import SECTION, Reader
from simcore.units import quantity

_TRUTH = BOOLEANS | {"1": True, "t": True, "y": True, "0": False, "f": False, "n": False}


def whole(low: int, high: int | None = None) -> Reader:
    """A whole number within bounds, which may be quoted or end in `.0`."""

    def read(value: Any) -> int:
        number = value if type(value) is int else _float(value, "a whole number")
        if number % 1:
            raise not_allowed(value, "a whole number")
        if number < low:
            raise not_allowed(value, f"{low} or more")
        if high is not None and number > high:
            raise not_allowed(value, f"{high} or less")
        return int(number)

    bounds = {"minimum": low} if high is None else {"minimum": low, "maximum": high}
    return Reader(read, {"type": "integer", **bounds})


def between(low: float, high: float) -> Reader:
    """A number within bounds, which may be quoted."""

    def read(value: object) -> float:
        if isinstance(value, bool) or not low <= (number := _float(value, "a number")) <= high:
            raise not_allowed(value, f"a number from {low:g} to {high:g}")
        return number

    return Reader(read, {"type": "number", "minimum": low, "maximum": high})


def _float(value: Any, expected: str) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise not_allowed(value, expected) from None


def _amount(value: object) -> float:
    if not math.isfinite(number := _float(value, "a number")):
        raise not_allowed(value, "a finite number")
    if number < 0:
        raise not_allowed(value, "0 or more")
    return number


def _flag(value: object) -> bool:
    if isinstance(value, str) and value.lower() in _TRUTH:
        return _TRUTH[value.lower()]
    if value not in (False, True):
        raise not_allowed(value, "true or false")
    return bool(value)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise not_allowed(value, "text")
    return value.encode(errors="replace").decode()  # a file's name need not be Unicode


def _section(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise not_allowed(value, SECTION)
    return value


def _version(value: object) -> int:
    number, unit = quantity(value)
    if number == 1 and not unit:
        return 1
    if number > 1:
        cause = f"the file is of version {shown(value)}, and this simcore reads version 1"
        raise Problems(Problem((), cause, "Upgrade simcore.", alone=True))
    raise ValueError(f"there is no version {shown(value)}\nWrite `version: 1`.")


Amount = Annotated[float, Reader(_amount, {"type": "number", "minimum": 0})]
Flag = Annotated[bool, Reader(_flag, bool)]
Text = Annotated[str, Reader(_text, str)]
Section = Annotated[
    dict[str, Any], Reader(_section, {"type": "object", "additionalProperties": True})
]
Version = Annotated[int, Reader(_version, int)]
"""A file's `version`. A newer one is reported alone, since it explains any unknown key."""
