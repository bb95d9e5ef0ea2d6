"""A cursor over a document of a foreign format: a value, and its place for messages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, NoReturn, TypeVar

from simcore.errors import CodedWarning, InputError
from simcore.io.coercion import BOOLEANS
from simcore.io.documents import Document, find_key
from simcore.io.record_errors import dotted, nearest, shown
from simcore.units import quantity

_BRACED = re.compile(r"\{\{.{0,200}?\}\}|\{\{|\$\{[^}]{0,200}\}?")
UNRENDERED = re.compile(_BRACED.pattern + r"|\$\(?[A-Za-z_]\w*\)?")
RENDER = "Fill it in first, as with `helm template` or `envsubst`, and give the result."
_SUFFIXES = {"": Fraction(1), "m": Fraction(1, 1000), "k": Fraction(1000)}
_LIST, _SECTION = "a list", "a section of keys"

Word = TypeVar("Word", bound=str)


def peek(data: object, *keys: str) -> Any:
    """What lies under `keys`, in any letter case, or None. Never raises."""
    for key in keys:
        found = find_key(data, key) if isinstance(data, dict) else None
        data = data[found] if isinstance(data, dict) and found is not None else None
    return data


@dataclass(frozen=True)
class Origin:
    """Where an object was read. Prints as `jobs.yaml:40 (document 3)`."""

    source: str = "<python>"
    document: int | None = None  # counted from 1; None if its file holds just one
    line: int | None = None

    def __str__(self) -> str:
        place = f"{self.source}:{self.line}" if self.line else self.source
        return f"{place} (document {self.document})" if self.document else place


@dataclass  # not frozen, which would slow each step into a document
class Cursor:
    """`cursor["spec"]["replicas"]` is a cursor too; one that is absent or null is false.

    Keys match in any letter case, and a key that is a typo for the wanted one is refused. With
    `free_form`, for formats that allow any key and any text, typos and `$NAME` pass, blanks in
    keys and text are tidied, and two spellings of one key are refused.
    """

    document: Document
    value: Any
    warnings: list[CodedWarning] = field(default_factory=list)  # shared with its children
    path: tuple[str | int, ...] = ()
    owner: str = ""  # as in `MPIJob train`
    free_form: bool = False

    def __bool__(self) -> bool:
        return self.value is not None

    def __getitem__(self, key: str) -> "Cursor":
        if self.free_form:
            return self.child(self._spellings.get(key.lower(), key))
        section = self._section()
        found = find_key(section, key)
        if found is None:
            for other in section:
                if is_typo(other.lower(), key.lower()):
                    self.child(other).refuse("there is no such field", f"Write `{key}`.")
        return self.child(key if found is None else found)

    def child(self, key: str | int) -> "Cursor":
        value = self.value[key] if isinstance(key, int) else self._section().get(key)
        path = (*self.path, key)
        return Cursor(self.document, value, self.warnings, path, self.owner, self.free_form)

    def items(self) -> Iterator[tuple[str, "Cursor"]]:
        keys = self._spellings.values() if self.free_form else self._section()
        return ((key, self.child(key)) for key in keys)

    def elements(self) -> list["Cursor"]:
        """The items of a list, without null ones."""
        if self and not isinstance(self.value, list):
            raise self.mismatch(_LIST, "Start each item with `- `, or write [a, b].")
        return [item for at in range(len(self.value or ())) if (item := self.child(at))]

    def as_list(self) -> list["Cursor"]:
        """The items of a list, null ones too. A single value stands for a list of that value."""
        if isinstance(self.value, list):
            return [self.child(index) for index in range(len(self.value))]
        return [self] if self else []

    def required(self, fix: str = "Add it.") -> "Cursor":
        if self.value in (None, "", [], {}):
            self.refuse("this is missing or empty", fix)
        return self

    def raw(self) -> str:
        """A scalar as text, with any template left in it."""
        if isinstance(self.value, dict | list):
            raise self.mismatch("text", "Write one value; quote it if it has a colon or brackets.")
        if isinstance(self.value, bool):
            return str(self.value).lower()
        return str(self.value) if self else ""

    def text(self, default: str = "") -> str:
        self.refuse_template()
        text = " ".join(self.raw().split()) if self.free_form else self.raw().strip()
        return text or default

    def word(self, *choices: Word) -> Word:
        """One of `choices`, in any letter case. The first is the default."""
        text = self.text(choices[0])
        for choice in choices:
            if choice.lower() == text.lower():
                return choice
        close = nearest(text[:100], choices)
        raise self.mismatch(
            f"one of {', '.join(choices)}", f"Write `{close}`." if close else "Choose one."
        )

    def flag(self) -> bool:
        if (flag := BOOLEANS.get(self.text("false").lower())) is None:
            raise self.mismatch("true or false", "Write one of the two.")
        return flag

    def number(self) -> Fraction:
        """A Kubernetes quantity, such as `2`, `"2"` or `500m`."""
        try:
            number, suffix = quantity(self.value)
            return number * _SUFFIXES[suffix]
        except (ValueError, KeyError):
            raise self.mismatch("a number", "Write a plain number, such as 4.") from None

    def whole(self, default: int = 0, least: int = 0, most: int = 2**31 - 1) -> int:
        if not self:
            return default
        number = self.number()
        if number.denominator != 1:
            raise self.mismatch("a whole number", "Round it up or down.")
        if not least <= number <= most:
            cause = "is negative" if number < 0 <= least else "is out of range"
            self.refuse(f"{shown(self.value)} {cause}", f"Give a number from {least} to {most:,}.")
        return int(number)

    def optional_whole(self) -> int | None:
        return self.whole() if self else None

    @property
    def origin(self) -> Origin:
        line = self.document.line(self.path) or self.document.line((*self.path, "kind"))
        return Origin(self.document.source, self.document.number, line)

    @property
    def place(self) -> str:
        """As in `cluster.json:12`."""
        return self.document.place(self.path)

    def error(self, cause: str, fix: str) -> InputError:
        return InputError(self._sentence(cause), fix)

    def refuse(self, cause: str, fix: str) -> NoReturn:
        raise self.error(cause, fix)

    def warn(self, code: str, remark: str, /, **params: Any) -> None:
        where = {"place": str(self.origin), "object": self.owner, "field": dotted(self.path)}
        self.warnings.append(CodedWarning(code, self._sentence(remark), **where, **params))

    def mismatch(self, wanted: str, fix: str) -> InputError:
        """The error for a value that is not what is `wanted`, such as `a number`."""
        self.refuse_template()
        is_misplaced = wanted in (_LIST, _SECTION) or isinstance(self.value, dict | list)
        # What is in the wrong place may be anything, such as a command line with a token.
        return self.error(f"{'this' if is_misplaced else shown(self.value)} is not {wanted}", fix)

    def refuse_template(self) -> None:
        pattern = _BRACED if self.free_form else UNRENDERED
        if isinstance(self.value, str) and (found := pattern.search(self.value)):
            self.refuse(f"{shown(found[0])} is an unrendered template", RENDER)

    def _sentence(self, remark: str) -> str:
        parts = str(self.origin), self.owner, dotted(self.path), remark
        return ": ".join(part for part in parts if part) + "."

    def _section(self) -> dict[str, Any]:
        if self and not isinstance(self.value, dict):
            raise self.mismatch(_SECTION, "Write `key: value` lines under it, indented.")
        return self.value or {}

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Each key as it is written, by its lower case."""
        spellings: dict[str, str] = {}
        for key in self._section():
            if (first := spellings.setdefault(key.strip().lower(), key)) != key:
                fix = "Remove one of the two; letter case does not count."
                self.child(key).refuse(f"duplicate key, first given as {first!r}", fix)
        return spellings


def is_typo(written: str, meant: str) -> bool:
    """Whether one letter was added, dropped, changed, or swapped with the next."""
    if abs(len(written) - len(meant)) > 1 or len(meant) < 5:
        return False
    pairs = enumerate(zip(written, meant, strict=False))
    at = next((at for at, (a, b) in pairs if a != b), min(len(written), len(meant)))
    a, b = written[at:], meant[at:]
    return a[1:] in (b, b[1:]) or a == b[1:] or a == b[1::-1] + b[2:]
