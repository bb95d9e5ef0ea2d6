"""A value in a manifest that knows its place, so that whatever reads it can refuse it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NoReturn, TypeVar

from simcore.cluster.durations import parse_span
from simcore.cluster.jobs import Origin
from simcore.errors import InputError
from simcore.io.documents import Document, find_key
from simcore.io.record_errors import dotted, nearest, shown
from simcore.units import quantity

UNRENDERED = re.compile(r"\{\{.{0,200}?\}\}|\{\{|\$\{[^}]{0,200}\}?|\$\(?[A-Za-z_]\w*\)?")
RENDER = "Fill it in first, as with `helm template` or `envsubst`, and give the result."
DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_DNS_NAME = re.compile(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?")
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_SUFFIXES = {"": Fraction(1), "m": Fraction(1, 1000), "k": Fraction(1000)}
_LIST, _SECTION = "a list", "a section of keys"

Word = TypeVar("Word", bound=str)


def peek(data: object, *keys: str) -> Any:
    """What lies under `keys`, in any letter case, or None. It never refuses."""
    for key in keys:
        found = find_key(data, key) if isinstance(data, dict) else None
        data = data[found] if isinstance(data, dict) and found is not None else None
    return data


@dataclass(frozen=True)
class Field:
    """`field["spec"]["replicas"]` is a field too; one that is absent or null is false."""

    document: Document
    value: Any
    notes: list[str]
    path: tuple[str | int, ...] = ()
    owner: str = ""  # as in `MPIJob train`

    def __bool__(self) -> bool:
        return self.value is not None

    def __getitem__(self, key: str) -> "Field":
        section = self._section()
        found = find_key(section, key)
        if found is None:
            for other in section:
                if is_slip(other.lower(), key.lower()):
                    self.child(other).refuse("there is no such field", f"Write `{key}`.")
        return self.child(key if found is None else found)

    def child(self, key: str | int) -> "Field":
        value = self.value[key] if isinstance(key, int) else self._section().get(key)
        return Field(self.document, value, self.notes, (*self.path, key), self.owner)

    def items(self) -> Iterator[tuple[str, "Field"]]:
        return ((key, self.child(key)) for key in self._section())

    def each(self) -> list["Field"]:
        """The items of a list, without null ones."""
        if self and not isinstance(self.value, list):
            raise self._wrong(_LIST, "Start each item with `- `, or write [a, b].")
        return [item for at in range(len(self.value or ())) if (item := self.child(at))]

    def required(self, fix: str = "Add it.") -> "Field":
        if self.value in (None, "", [], {}):
            self.refuse("this is missing or empty", fix)
        return self

    def raw(self) -> str:
        """A scalar as text, with any template left in it."""
        if isinstance(self.value, dict | list):
            raise self._wrong("text", "Write one value; quote it if it has a colon or brackets.")
        if isinstance(self.value, bool):
            return str(self.value).lower()
        return str(self.value) if self else ""

    def text(self, default: str = "") -> str:
        self._refuse_template()
        return self.raw().strip() or default

    def name(self, default: str = "", pattern: re.Pattern[str] = _DNS_NAME) -> str:
        text = self.text(default) or self.required().text()
        if not pattern.fullmatch(text):
            raise self._wrong(
                "a valid name",
                f"Use at most {63 if pattern is DNS_LABEL else 253} lower-case letters, digits "
                "and `-`, with a letter or digit at each end.",
            )
        return text

    def word(self, *choices: Word) -> Word:
        """One of `choices`, in any letter case. The first is the default."""
        text = self.text(choices[0])
        for choice in choices:
            if choice.lower() == text.lower():
                return choice
        close = nearest(text[:100], choices)
        raise self._wrong(
            f"one of {', '.join(choices)}", f"Write `{close}`." if close else "Choose one."
        )

    def flag(self) -> bool:
        if (flag := _FLAGS.get(self.text("false").lower())) is None:
            raise self._wrong("true or false", "Write one of the two.")
        return flag

    def number(self) -> Fraction:
        """A Kubernetes quantity, such as `2`, `"2"` or `500m`."""
        try:
            number, suffix = quantity(self.value)
            return number * _SUFFIXES[suffix]
        except (ValueError, KeyError):
            raise self._wrong("a number", "Write a plain number, such as 4.") from None

    def whole(self, default: int = 0, least: int = 0, most: int = 2**31 - 1) -> int:
        if not self:
            return default
        number = self.number()
        if number.denominator != 1:
            raise self._wrong("a whole number", "Round it up or down.")
        if not least <= number <= most:
            cause = "is negative" if number < 0 <= least else "is out of range"
            self.refuse(f"{shown(self.value)} {cause}", f"Give a number from {least} to {most:,}.")
        return int(number)

    def span(self) -> int:
        """Picoseconds."""
        try:
            return parse_span(self.text())
        except ValueError as error:
            self.refuse(
                str(error).partition(";")[0], "Write a time such as 500ms, 90s, 45m, 1h30m or 2d."
            )

    def optional_whole(self) -> int | None:
        return self.whole() if self else None

    @property
    def origin(self) -> Origin:
        line = self.document.line(self.path) or self.document.line((*self.path, "kind"))
        return Origin(self.document.source, self.document.number, line)

    def error(self, cause: str, fix: str) -> InputError:
        return InputError(self._sentence(cause), fix)

    def refuse(self, cause: str, fix: str) -> NoReturn:
        raise self.error(cause, fix)

    def note(self, remark: str) -> None:
        self.notes.append(self._sentence(remark))

    def _sentence(self, remark: str) -> str:
        parts = str(self.origin), self.owner, dotted(self.path), remark
        return ": ".join(part for part in parts if part) + "."

    def _section(self) -> dict[str, Any]:
        if self and not isinstance(self.value, dict):
            raise self._wrong(_SECTION, "Write `key: value` lines under it, indented.")
        return self.value or {}

    def _wrong(self, wanted: str, fix: str) -> InputError:
        self._refuse_template()
        is_misplaced = wanted in (_LIST, _SECTION) or isinstance(self.value, dict | list)
        # What is in the wrong place may be anything, such as a command line with a token.
        return self.error(f"{'this' if is_misplaced else shown(self.value)} is not {wanted}", fix)

    def _refuse_template(self) -> None:
        if isinstance(self.value, str) and (found := UNRENDERED.search(self.value)):
            self.refuse(f"{shown(found[0])} is an unrendered template", RENDER)


def is_slip(written: str, meant: str) -> bool:
    """Whether one letter was added, dropped, changed, or swapped with the next."""
    if abs(len(written) - len(meant)) > 1 or len(meant) < 5:
        return False
    pairs = enumerate(zip(written, meant, strict=False))
    at = next((at for at, (a, b) in pairs if a != b), min(len(written), len(meant)))
    a, b = written[at:], meant[at:]
    return a[1:] in (b, b[1:]) or a == b[1:] or a == b[1::-1] + b[2:]
