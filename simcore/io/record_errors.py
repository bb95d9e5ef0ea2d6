"""Puts a record's problems into a user's words: the place, the field, the cause and the fix."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from simcore.errors import InputError
from simcore.io.documents import Document, find_key

FieldPath = tuple[str | int, ...]

_SHOWN = 10
_EXAMINED = 200
_MISSING = "this key is missing"


class StrayKey(NamedTuple):
    """A key that its section does not take, or that repeats the key `first`."""

    section: Mapping[Any, object]
    keys: Sequence[str]
    first: str | None


class Problem(NamedTuple):
    path: FieldPath
    cause: str = ""
    fix: str = ""
    alone: bool = False  # it explains all the others
    stray: StrayKey | None = None  # in place of the cause and the fix, which take time to find
    meant: FieldPath | None = None  # the key that an unknown one stands for

    @classmethod
    def missing(cls, key: str) -> "Problem":
        return cls((key,), _MISSING, f"Add `{key}` with a value.")


class Problems(ValueError):
    """Each argument is a `Problem`, whose path starts at the value that was being read."""


def located(error: ValueError, *path: str | int) -> list[Problem]:
    """The problems that reading the value at `path` raised."""
    if isinstance(error, Problems):
        return [problem._replace(path=path + problem.path) for problem in error.args]
    cause, _, fix = str(error).partition("\n")
    return [Problem(path, cause, fix)]


def not_allowed(value: object, expected: str) -> ValueError:
    cause = "a value is needed" if value is None else f"{shown(value)} is not allowed"
    return ValueError(f"{cause}\nWrite {expected}.")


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
    from difflib import get_close_matches

    word, lowered = word[:60].lower(), {choice.lower(): choice for choice in choices}
    longer = [choice for choice in lowered if len(word) > 2 and word in choice]
    found = get_close_matches(word, longer, 1, 0) or get_close_matches(word, lowered, 1)
    return lowered[found[0]] if found else None


def explain(found: list[Problem], document: Document, places: list[FieldPath]) -> InputError:
    """One error for all that is wrong, in file order. `places` has each key that a file takes."""
    found = [problem for problem in found if problem.alone] or found
    worded = [
        _stray(each.path, each.stray, document, places) if each.stray else each
        for each in found[:_EXAMINED]
    ]
    meant = {problem.meant for problem in worded}  # a misspelt key is not also missing
    problems = [each for each in worded if not (each.cause == _MISSING and each.path in meant)]
    problems.sort(key=lambda problem: document.line(problem.path) or 0)

    def sentence(problem: Problem) -> str:
        parts = document.place(problem.path), dotted(problem.path), problem.cause
        return ": ".join(filter(None, parts)).removesuffix(".") + "."

    if len(problems) == 1:
        return InputError(sentence(problems[0]), problems[0].fix)
    lines = [f"  {sentence(problem)} {problem.fix}".rstrip() for problem in problems[:_SHOWN]]
    count = f"at least {len(problems)}" if len(found) > _EXAMINED else len(problems)
    first = f"; the first {_SHOWN}" if len(problems) > _SHOWN else ""
    return InputError(
        "\n".join([f"{document.source} has {count} problems{first}:", *lines]),
        "Correct each of them.",
    )


def _stray(
    path: FieldPath, stray: StrayKey, document: Document, places: list[FieldPath]
) -> Problem:
    parent, key = path[:-1], str(path[-1])
    if stray.first is not None:
        line = document.line((*parent, stray.first))
        where = f" on line {line}" if line else ""
        cause = f"duplicate key, first given as {stray.first!r}{where}"
        return Problem(path, cause, "Remove one of the two; letter case does not count.")
    guess = nearest(key, stray.keys)
    homes = [
        home for home in places if str(home[-1]).lower() == key.lower() and home[:-1] != parent
    ]
    if homes and (guess is None or find_key(stray.section, guess) is not None):
        sections = (f"under `{dotted(h[:-1])}`" if h[:-1] else "at the top level" for h in homes)
        fix = f"It belongs {' or '.join(dict.fromkeys(sections))}."
        return Problem(path, "unknown key", fix, meant=homes[0])
    if guess:
        return Problem(path, "unknown key", f"Did you mean {guess!r}?", meant=(*parent, guess))
    return Problem(path, "unknown key", f"The keys here are {', '.join(stray.keys)}.")
