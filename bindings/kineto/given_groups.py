"""The groups that a user gives for a profile that lacks them: `0-7`, `all_reduce=0-56:8`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from simcore.errors import InputError, option
from simcore.limits import MAX_RANKS

DATA_PARALLEL = "dp"

_SPAN = re.compile(r"([0-9]{1,6})(?:-([0-9]{1,6})(?::([1-9][0-9]{0,5}))?)?")
_MOST = 1024


class GivenGroup(NamedTuple):
    text: str
    selector: str  # a group's name, a collective's, DATA_PARALLEL, or none
    members: tuple[int, ...]


def given_groups(texts: Iterable[str]) -> list[GivenGroup]:
    texts = [texts] if isinstance(texts, str) else list(texts)
    if len(texts) > _MOST:
        message = f"{option('groups')} is given {len(texts):,} times; the limit is {_MOST:,}."
        raise InputError(message, "Give one group of each kind: the other ranks get its like.")
    return [_given_group(text) for text in texts]


def _given_group(text: str) -> GivenGroup:
    selector, _, listed = (part.strip() for part in text.rpartition("="))
    members: list[int] = []
    for item in re.split(r"[,;\s]+", re.sub(r"\s*([-:])\s*", r"\1", listed).strip("[] ")):
        span = _SPAN.fullmatch(item)
        ranks = range(int(span[1]), int(span[2] or span[1]) + 1, int(span[3] or 1)) if span else ()
        members += ranks
        if not ranks or len(members) > MAX_RANKS:
            cause = f"{item[:40]!r} is no rank, and no rising range of ranks"
            break
    else:
        if len(set(members)) == len(members):
            is_data = selector.lower() == DATA_PARALLEL
            return GivenGroup(text, DATA_PARALLEL if is_data else selector, tuple(members))
        cause = "it lists a rank twice"
    raise InputError(
        f"{option('groups', text[:80])}: {cause}.",
        "List the ranks of one group, as in 0-7, 0,8 or, for every eighth, 0-56:8.",
    )
