"""What a sweep varies. An axis is a list of choices, and a choice sets one field or several."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from simcore.errors import InputError, option
from simcore.io.documents import parse_document
from simcore.io.record_errors import nearest, shown
from simcore.io.records import fields_of
from simcore.io.tables import native
from simcore.model.fabric import Fabric
from simcore.model.operations import GENERAL
from simcore.model.pod import LinkPattern, Pod, ScaleUpNode, ScaleUpSwitch
from simcore.model.runtime import Runtime
from simcore.model.scale_out import ScaleOut

OPTIONS = {"mode": ("push", "pull"), "algorithm": tuple(known.label for known in GENERAL)}

_SECTIONS = ("node", "switch", "link")
_LISTS = ("faults", "fabric.dims", "fabric.links")
_FIXED = ("seed", "seeds", "engine", "mapping", "until")
_SPELLINGS = {
    key.lower(): key
    for model in (Pod, ScaleUpNode, ScaleUpSwitch, LinkPattern, Runtime, Fabric, ScaleOut)
    for key in fields_of(model)
}


class Choice(NamedTuple):
    place: str  # where it was written, for errors
    values: dict[str, object]


def field_name(written: str) -> str:
    """The one spelling of a field: `Faults.0.Lanes` is `faults[0].lanes`."""
    name = re.sub(r"\w+", lambda word: _SPELLINGS.get(word[0], word[0]), written.strip().lower())
    return re.sub(r"\.(\d+)\b", r"[\1]", name)


def is_field(written: str) -> bool:
    """Whether this at least starts as a field does."""
    return re.split(r"[.\[]", field_name(written))[0] in (*fields_of(Pod), *OPTIONS)


def choice(place: str, items: Iterable[tuple[str, object]]) -> Choice:
    """`link: {lanes: 2}` means `link.lanes: 2`, and leaves the rest of the link as it is."""
    values: dict[str, object] = {}
    for written, whole in items:
        parts = {written: whole}
        if field_name(written) in _SECTIONS and isinstance(whole, dict):
            parts = {f"{written.strip()}.{key}": value for key, value in whole.items()}
        for part, value in parts.items():
            if (name := field_name(part)) in values:
                raise InputError(f"{place}: {name} is given twice.", "Remove one of the two.")
            _refuse_stray_option(place, name)
            values[name] = _option(place, name, value) if name in OPTIONS else value
    return Choice(place, values)


def axis(place: str, name: str, values: object) -> list[Choice]:
    """Of a field and its list of values, or its one value."""
    values = native(values)
    listed = list(map(native, values)) if isinstance(values, list | tuple | range) else [values]
    if not listed:
        raise InputError(f"{place}: {name} has no values.", "List some, as in [2, 4].")
    return [choice(place, [(name, value)]) for value in listed]


def parse_vary(written: str) -> list[Choice]:
    """The axis of `link.lanes=1,2,4`. The values are a YAML list without its brackets."""
    place = option("vary")
    name, _, text = (part.strip() for part in written.partition("="))
    if not (name and text.strip(", ")):
        raise InputError(
            f"{place} {written!r} needs a field and values.",
            f"Write it as in {option('vary', 'link.lanes=1,2,4')}.",
        )
    if grouped := re.search(r"\d+,0\d\d\b", text):
        raise InputError(
            f"{place} {name}: {grouped[0]} would be two values.",
            "Commas part the values, so write each number without any.",
        )
    try:
        values = parse_document(f"[{text}]", place).data
    except InputError:
        values = None
    if not isinstance(values, list):
        raise InputError(
            f"{place} {name}: {shown(text)} is not a list of values.",
            "Put one comma between values, and close every bracket and quote.",
        )
    if len(values) == 1 and isinstance(values[0], list) and field_name(name) not in _LISTS:
        values = values[0] or values
    return axis(place, name, values)


def _refuse_stray_option(place: str, name: str) -> None:
    """The pod names its own unknown keys, and knows nothing of options."""
    if name in _FIXED:
        raise InputError(
            f"{place}: {name} is the same for every point of a sweep.",
            f"Use {option(name)}. Pod fields, mode and algorithm can vary.",
        )
    if not is_field(name) and (guess := nearest(name, (*_SPELLINGS, *OPTIONS))) in OPTIONS:
        raise InputError(f"{place}: {name}: unknown key.", f"Did you mean {guess!r}?")


def _option(place: str, name: str, value: object) -> str:
    word = re.sub(r"[- ]", "_", str(value).strip().lower())
    if word not in OPTIONS[name]:
        guess = nearest(word, OPTIONS[name])
        raise InputError(
            f"{place}: {name} cannot be {shown(value)}.",
            f"Did you mean {guess!r}?" if guess else f"Use {' or '.join(OPTIONS[name])}.",
        )
    return word
