"""Placeholders for values of which a reader asks only the type, or whether they are empty."""

from typing import Any

from simcore.io.cursor import UNRENDERED

MASK = "*"
STUB = {MASK: None}  # a section that is not empty


def filled(value: Any) -> Any:
    """Of the same type, and empty only if `value` is, with none of its content."""
    if not value or value is True:
        return value
    if isinstance(value, str) and (template := UNRENDERED.search(value)):
        return template[0]  # the error names it
    return STUB if isinstance(value, dict) else [MASK] if isinstance(value, list) else MASK


def scalar(value: Any) -> Any:
    """Where one value is read. A section or a list there is an error, whatever it holds."""
    return filled(value) if isinstance(value, dict | list) else value


def scalars(value: Any) -> Any:
    return list(map(scalar, value)) if isinstance(value, list) else scalar(value)
