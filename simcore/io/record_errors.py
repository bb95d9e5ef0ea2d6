"""Puts pydantic's errors into a user's words: the place, the field, the cause and the fix."""

import reprlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from simcore.errors import InputError
from simcore.io.documents import Document, find_key

FieldPath = tuple[str | int, ...]

_SHOWN = 10
_EXAMINED = 200
_EXPECTED = {  # by the start of the error's type
    "int": "a whole number",
    "float": "a number",
    "finite_number": "a finite number",
    "bool": "true or false",
    "string_too_short": "text that is not empty",
    "string_too_long": "text of at most {max_length} characters",
    "string": "text",
    "list": "a list",
    "tuple": "a list",
    "dict": "a section of `key: value` lines",
    "model": "a section of `key: value` lines",
    "none": "null",
    "literal_error": "{expected}",
    "enum": "{expected}",
    "greater_than_equal": "{ge} or more",
    "greater_than": "more than {gt}",
    "less_than_equal": "{le} or less",
    "less_than": "less than {lt}",
    "too_short": "a list of {min_length} or more items",
    "too_long": "a list of at most {max_length} items",
    "recursion_loop": "something that does not contain itself",
}


@dataclass(frozen=True)
class StrayKey:
    """Stands in for the value of a key that `model` lacks, or that repeats the key `first`."""

    model: type[BaseModel]
    key: str
    first: str | None


@dataclass(frozen=True)
class _Problem:
    path: FieldPath
    cause: str
    fix: str = ""
    expected: str = ""  # set where the value is of the wrong kind
    meant: FieldPath | None = None  # the key that a stray one stands for


def keys_of(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def shown(value: object) -> str:
    """A value as a file would spell it, cut short if it is long."""
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    try:
        return reprlib.repr(value)
    except ValueError:
        return "a huge number"


def dotted(path: Sequence[str | int]) -> str:
    """As in `ops[2].bytes`."""
    parts = (f"[{part}]" if isinstance(part, int) else f".{part[:60]}" for part in path)
    return "".join(parts).removeprefix(".")


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` most likely misspells or abbreviates."""
    word, lowered = word[:60].lower(), {choice.lower(): choice for choice in choices}
    longer = [choice for choice in lowered if len(word) > 2 and word in choice]
    found = get_close_matches(word, longer, 1, 0) or get_close_matches(word, lowered, 1)
    return lowered[found[0]] if found else None


def explain(error: ValidationError, model: type[BaseModel], document: Document) -> InputError:
    """One error for all that is wrong with `document`, in file order."""
    details = error.errors(include_url=False)
    details = [detail for detail in details if detail["type"] == "newer_version"] or details
    problems = _distinct([_problem(detail, model, document) for detail in details[:_EXAMINED]])
    problems.sort(key=lambda problem: document.line(problem.path) or 0)

    def sentence(problem: _Problem) -> str:
        parts = document.place(problem.path), dotted(problem.path), problem.cause
        return ": ".join(filter(None, parts)).removesuffix(".") + "."

    if len(problems) == 1:
        return InputError(sentence(problems[0]), problems[0].fix)
    lines = [f"  {sentence(problem)} {problem.fix}".rstrip() for problem in problems[:_SHOWN]]
    count = f"at least {len(problems)}" if len(details) > _EXAMINED else len(problems)
    first = f"; the first {_SHOWN}" if len(problems) > _SHOWN else ""
    return InputError(
        "\n".join([f"{document.source} has {count} problems{first}:", *lines]),
        "Correct each of them.",
    )


def _distinct(problems: list[_Problem]) -> list[_Problem]:
    """A misspelt key is not also missing, and the branches of a union make one problem."""
    meant = {problem.meant for problem in problems}
    parents = {problem.path[:end] for problem in problems for end in range(len(problem.path))}
    kept: dict[FieldPath, _Problem] = {}
    for problem in problems:
        if problem.path in meant and problem.cause == "this key is missing":
            continue
        if problem.expected and problem.path in parents:
            continue
        other = kept.setdefault(problem.path, problem)
        if other.expected and not problem.expected:
            kept[problem.path] = problem
        elif other.expected and problem.expected not in other.expected:
            either = f"{other.expected} or {problem.expected}"
            kept[problem.path] = replace(other, expected=either, fix=f"Write {either}.")
    return list(kept.values())


def _problem(detail: ErrorDetails, root: type[BaseModel], document: Document) -> _Problem:
    kind, value, location = detail["type"], detail["input"], detail["loc"]
    context = detail.get("ctx", {})
    if isinstance(value, StrayKey):
        return _stray(value, _follow(location[:-1], document.data), root, document)
    if kind == "missing":
        path = (*_follow(location[:-1], document.data), location[-1])
        return _Problem(path, "this key is missing", f"Add `{location[-1]}` with a value.")
    path = _follow(location, document.data)
    if kind.startswith("union_tag"):
        return _bad_tag(path, value, context)
    if expected := next((text for key, text in _EXPECTED.items() if kind.startswith(key)), ""):
        expected = expected.format_map(context)
        cause = "a value is needed" if value is None else f"{shown(value)} is not allowed"
        return _Problem(path, cause, f"Write {expected}.", expected)
    cause, _, fix = str(context.get("error", detail["msg"])).partition("\n")
    return _Problem(path, cause.replace("Input should", "it must"), fix)


def _follow(location: FieldPath, data: Any) -> FieldPath:
    """The parts of `location` that are in the data; pydantic adds the labels of union branches."""
    path: list[str | int] = []
    for part, following in zip(location, (*location[1:], None), strict=False):
        key = _key_in(data, part)
        if key is None:
            continue
        label = _key_in(data, following) is not None and _key_in(data[key], following) is None
        if not (label and isinstance(data, dict)):
            path.append(part)
            data = data[key]
    return tuple(path)


def _key_in(data: object, part: str | int | None) -> str | int | None:
    if isinstance(data, list | tuple):
        return part if isinstance(part, int) and part < len(data) else None
    return find_key(data, part) if isinstance(data, dict) and part is not None else None


def _bad_tag(path: FieldPath, value: object, context: dict[str, Any]) -> _Problem:
    quoted = context["discriminator"].split("'")  # a function has no quotes, and names no key
    if not isinstance(value, dict):
        return _Problem(path, f"{shown(value)} is not allowed", f"Write {_EXPECTED['dict']}.")
    key = quoted[1] if len(quoted) > 1 else "type"
    if (spelt := find_key(value, key)) not in (None, key):
        return _Problem((*path, str(spelt)), "letter case counts in this key", f"Write `{key}`.")
    if "tag" not in context:
        return _Problem((*path, key), "this key is missing", f"Add `{key}` with a value.")
    tags = context["expected_tags"].replace("'", "")
    guess = nearest(context["tag"], tags.split(", "))
    fix = f"Did you mean {guess!r}?" if guess else f"Write one of {tags}."
    return _Problem((*path, key), f"{shown(context['tag'])} is not known", fix)


def _stray(
    stray: StrayKey, parent: FieldPath, root: type[BaseModel], document: Document
) -> _Problem:
    path = (*parent, stray.key)
    if stray.first is not None:
        line = document.line((*parent, stray.first))
        where = f" on line {line}" if line else ""
        cause = f"duplicate key, first given as {stray.first!r}{where}"
        return _Problem(path, cause, "Remove one of the two; letter case does not count.")
    keys = keys_of(stray.model)
    guess = nearest(stray.key, keys)
    data = document.data
    for part in parent:
        data = data[_key_in(data, part)]
    homes = [home for home in _homes(root, stray.key.lower(), (), set()) if home[:-1] != parent]
    if homes and (guess is None or _key_in(data, guess) is not None):
        places = (f"under `{dotted(h[:-1])}`" if h[:-1] else "at the top level" for h in homes)
        fix = f"It belongs {' or '.join(dict.fromkeys(places))}."
        return _Problem(path, "unknown key", fix, meant=homes[0])
    if guess:
        return _Problem(path, "unknown key", f"Did you mean {guess!r}?", meant=(*parent, guess))
    return _Problem(path, "unknown key", f"The keys here are {', '.join(keys)}.")


def _homes(annotation: Any, key: str, path: FieldPath, seen: set[type]) -> Iterator[FieldPath]:
    """Every place in a tree of models that takes `key`. Lists are left out: which item is meant?"""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        if getattr(annotation, "__origin__", None) not in (list, tuple):
            for argument in get_args(annotation):
                yield from _homes(argument, key, path, seen)
    elif annotation not in seen:
        for name, field in zip(keys_of(annotation), annotation.model_fields.values(), strict=True):
            if name.lower() == key:
                yield (*path, name)
            yield from _homes(field.annotation, key, (*path, name), seen | {annotation})
