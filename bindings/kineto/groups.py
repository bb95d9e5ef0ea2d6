"""Finds the members of a process group."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from simcore.bindings.kineto.events import Details
from simcore.bindings.kineto.fileset import Member
from simcore.bindings.kineto.json_decoding import GroupConfig
from simcore.limits import MAX_RANKS

_NUMBER = re.compile(r"-?[0-9]{1,18}")


class Group(NamedTuple):
    name: str
    members: Sequence[int]  # a range if evenly spaced, which hashes and compares in constant time

    @property
    def bounds(self) -> tuple[int, int]:
        """The lowest member and the highest."""
        members = self.members
        candidates = (members[0], members[-1]) if isinstance(members, range) else members
        return min(candidates), max(candidates)


def numbers(stated: str | list[int] | None) -> tuple[list[int], bool]:
    """A list that PyTorch wrote as text, and whether it is whole: one past 30 items is cut."""
    if isinstance(stated, str):
        return list(map(int, _NUMBER.findall(stated))), "..." not in stated
    return stated or [], True


class GroupResolver:
    """The groups of one rank."""

    def __init__(self, member: Member) -> None:
        self._rank, self._world = member.rank, range(member.ranks)
        stated = member.job.pg_config or []
        configs: list[GroupConfig] = list(stated.values()) if isinstance(stated, dict) else stated
        self._configured = {str(config.pg_name): config.ranks for config in configs}
        self._found: dict[tuple[str, int | None, str], Group | None] = {}

    def find(self, details: Details, size: int | None) -> Group | None:
        """None if it is known to be part of the job, but not which part."""
        name = next((str(n) for n in (details.group, details.group_id) if n is not None), "")
        key = name, size, str(details.members)
        if key not in self._found:
            members = self._members(name, size, details)
            self._found[key] = Group(name, members) if members else None
        return self._found[key]

    def _members(self, name: str, size: int | None, details: Details) -> Sequence[int]:
        for stated in (details.members, self._configured.get(name)):
            if members := _written_out(stated, size):
                return members
        if size in (None, len(self._world)):
            return self._world
        if size == 1:
            return _compact([self._rank])
        configured = {_written_out(stated, size) for stated in self._configured.values()}
        fitting = [group for group in configured if len(group) == size and self._rank in group]
        return fitting[0] if len(fitting) == 1 else ()


def _written_out(stated: str | list[int] | None, size: int | None) -> Sequence[int]:
    """A list that was cut is completed if its ranks are evenly spaced."""
    ranks, whole = numbers(stated)
    if whole:
        return _compact(ranks)
    if len(ranks) < 3 or ranks[0] == ranks[1] or not size or not 0 < size <= MAX_RANKS:
        return ()
    spaced = _spaced(ranks[0], ranks[1] - ranks[0], size)
    return spaced if list(spaced[: len(ranks) - 1]) == ranks[:-1] and ranks[-1] in spaced else ()


def _compact(ranks: list[int]) -> Sequence[int]:
    if not ranks:
        return ()
    stride = ranks[1] - ranks[0] if len(ranks) > 1 else 1
    spaced = _spaced(ranks[0], stride or 1, len(ranks))
    return spaced if list(spaced) == ranks else tuple(ranks)


def _spaced(first: int, stride: int, size: int) -> range:
    return range(first, first + stride * size, stride)


def shifted(group: Group, rank: int, ranks: int) -> Group | None:
    """The like group of another rank, if groups of this shape tile the job as a mesh does."""
    first, size = group.members[0], len(group.members)
    stride = group.members[1] - first if size > 1 else 1
    if stride < 1 or ranks % (stride * size) or first // stride % size:
        return None
    if group.members != _spaced(first, stride, size):
        return None
    first = rank - rank // stride % size * stride
    return Group(group.name, _spaced(first, stride, size))
