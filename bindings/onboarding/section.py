"""Reads the keys of someone else's format, and collects what there is to say about them."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from simcore.cluster.nodes import number
from simcore.errors import InputError
from simcore.io.documents import Document
from simcore.io.record_errors import FieldPath, dotted, nearest, shown

_UNRENDERED = re.compile(r"\$\{|\{\{")
_NAMED = 3


class Notes:
    """Warnings. One that holds for many nodes is given once."""

    def __init__(self) -> None:
        self._nodes: dict[str, dict[str, None]] = {}

    def add(self, text: str, node: str | None = None) -> None:
        self._nodes.setdefault(text, {}).update({node: None} if node else {})

    def texts(self) -> tuple[str, ...]:
        return tuple(
            f"Node{'s' * (len(nodes) > 1)} {listed(list(nodes))}: {text}" if nodes else text
            for text, nodes in self._nodes.items()
        )


def listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMED
    return ", ".join(names[:_NAMED]) + f" and {more:,} more" * (more > 0)


class Section:
    """Keys match in any letter case, and null is the same as absent."""

    def __init__(self, document: Document, data: Any, path: FieldPath = ()) -> None:
        self.document, self.path = document, path
        if not isinstance(data, dict | None):
            cause = f"{'this' if isinstance(data, str | list) else shown(data)} is not allowed"
            raise self.error(None, cause, "Write a section of keys.")
        self.data: dict[str, Any] = data or {}
        self._keys: dict[str, str] = {}
        for key in self.data:
            if (first := self._keys.setdefault(key.strip().lower(), key)) != key:
                fix = "Remove one of the two; letter case does not count."
                raise self.error(key, f"duplicate key, first given as {first!r}", fix)

    @property
    def place(self) -> str:
        return self.document.place(self.path)

    def error(self, key: str | None, cause: str, fix: str) -> InputError:
        path = self.path if key is None else (*self.path, key)
        which = f" (document {self.document.number})" * bool(self.document.number)
        parts = self.document.place(path) + which, dotted(path), cause
        return InputError(": ".join(filter(None, parts)) + ".", fix)

    def get(self, key: str) -> Any:
        return self.data.get(self._keys.get(key.lower(), key))

    def section(self, key: str) -> "Section":
        return Section(self.document, self.get(key), (*self.path, key))

    def items(self, key: str) -> list[Any]:
        """One value stands for a list of it."""
        value = self.get(key)
        return value if isinstance(value, list) else [] if value is None else [value]

    def sections(self, key: str) -> list["Section"]:
        items = enumerate(self.items(key))
        return [Section(self.document, item, (*self.path, key, index)) for index, item in items]

    def text(self, key: str) -> str:
        return self._text(key, self.get(key))

    def texts(self, key: str) -> list[str]:
        return [text for item in self.items(key) if (text := self._text(key, item))]

    def _text(self, key: str, value: object) -> str:
        if isinstance(value, list | dict):
            raise self.error(key, "a list or section is not allowed", "Write text.")
        self._refuse_template(key, value)
        if isinstance(value, bool):
            return str(value).lower()
        return "" if value is None else " ".join(str(value).split())

    def amount(self, key: str, unit: str, most: float = 1e15) -> float | None:
        if (value := self.get(key)) is None:
            return None
        self._refuse_template(key, value)
        if (amount := number(value)) is None or not 0 <= amount <= most:
            fix = f"Write a plain number of {unit}, from 0 to {most:,.0f}."
            raise self.error(key, f"{shown(value)} is not allowed", fix)
        return float(amount)

    def count(self, key: str, unit: str, most: int) -> int | None:
        if (amount := self.amount(key, unit, most)) is None:
            return None
        if not amount.is_integer():
            raise self.error(key, f"{amount:g} is not a whole number", f"Count whole {unit}.")
        return int(amount)

    def _refuse_template(self, key: str, value: object) -> None:
        if isinstance(value, str) and _UNRENDERED.search(value):
            cause = f"{shown(value)} is a template that was not filled in"
            raise self.error(key, cause, "Render the file first, as with envsubst or helm.")

    def strays(self, known: Collection[str]) -> Iterable[str]:
        """A sentence on each key that the format does not have."""
        lowered = {key.lower() for key in known}
        for key in [key for low, key in self._keys.items() if low not in lowered][:10]:
            guess = nearest(key, known)
            yield f"the unknown key {shown(key)} is ignored." + f" Is it {guess!r}?" * bool(guess)
