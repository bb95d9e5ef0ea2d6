"""Finds the members of a process group."""

import re
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from simcore.bindings.kineto.events import Details
from simcore.bindings.kineto.fileset import Member
from simcore.bindings.kineto.given_groups import DATA_PARALLEL, GivenGroup
from simcore.bindings.kineto.json_decoding import GroupConfig
from simcore.bindings.kineto.names import type_of
from simcore.errors import InputError, option
from simcore.limits import MAX_RANKS
from simcore.model.operations import OpType

GUESSED = "(custom)"  # the name of a group that no call names

_NUMBER = re.compile(r"-?[0-9]{1,18}")
# As Megatron and device meshes describe their groups. Beside replicas, shards keep their count.
_REPLICATE = re.compile(r"(?i)replicate")
_DATA = re.compile(r"(?i)data_parallel|(^|_)(d|fs|hs)?dp(_|$)")
_OF_THE_MODEL = re.compile(r"(?i)tensor|expert|context|pipeline|model_par|(^|_)[tecp]p(_|$)")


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
    """The groups of one rank. `used` collects the given groups that served."""

    def __init__(self, member: Member, given: list[GivenGroup], used: set[GivenGroup]) -> None:
        self._rank, self._world, self._used = member.rank, range(member.ranks), used
        stated = member.job.pg_config or []
        configs: list[GroupConfig] = list(stated.values()) if isinstance(stated, dict) else stated
        self._configured = {str(config.pg_name): config.ranks for config in configs}
        self._descriptions = {str(config.pg_name): config.pg_desc or "" for config in configs}
        self._found: dict[Hashable, Group | None] = {}
        self._given: dict[GivenGroup, Sequence[int]] = {}  # each as this rank has it
        # One that lists this rank goes before the like of another.
        for each in sorted(given, key=lambda each: member.rank not in each.members):
            if max(each.members) >= member.ranks:
                raise InputError(
                    f"{option('groups', each.text)}: the profiled job has {member.ranks} ranks.",
                    f"List ranks from 0 to {member.ranks - 1}.",
                )
            group = Group("", compact(list(each.members)))
            rising = Group("", compact(sorted(each.members)))
            like = (
                group if member.rank in each.members else shifted(rising, member.rank, member.ranks)
            )
            if like:
                self._given[each] = like.members
            elif each.selector and all(other.selector != each.selector for other in self._given):
                raise InputError(
                    f"{option('groups', each.text)}: rank {member.rank} can have no group like it.",
                    "Give a group whose likes divide the ranks evenly, or give each such group.",
                )

    def find(self, details: Details, size: int | None, kind: OpType) -> Group | None:
        """None if it is known to be part of the job, but not which part."""
        name = next((str(n) for n in (details.group, details.group_id) if n is not None), "")
        key = name, size, str(details.members), kind
        if key not in self._found:
            members = self._members(name, size, details, kind)
            self._found[key] = Group(name, members) if members else None
            self._descriptions[name] = details.description or self._descriptions.get(name, "")
        return self._found[key]

    def guess(self, size: int | None, kind: OpType) -> Group | None:
        """For a call that names no group: the only one that it can be."""
        if (size, kind) not in self._found:
            members = self._of_given(size, lambda selector: type_of(selector) is kind)
            members = members or self._of_given(size, lambda selector: not selector)
            if not members and len(self._world) in (size, 2):
                members = self._world
            members = members or self._only_configured(size)
            self._found[size, kind] = Group(GUESSED, members) if len(members) > 1 else None
        return self._found[size, kind]

    def data_parallel(self, groups: set[Group], *, wrapped: bool) -> set[Group]:
        """Those in use that hold a data-parallel one, unless they are described otherwise."""
        described = {g: self._descriptions.get(g.name, "") for g in groups if len(g.members) > 1}
        held = self._data_parallel_members(described, wrapped)
        return {
            group
            for group, text in described.items()
            if any(map(set(group.members).issuperset, held))
            if _DATA.search(text) or not _OF_THE_MODEL.search(text)
        }

    def _data_parallel_members(
        self, described: dict[Group, str], wrapped: bool
    ) -> list[Sequence[int]]:
        """In a model that is `wrapped` for data parallelism, an only group is its own."""
        for each, members in self._given.items():
            if each.selector == DATA_PARALLEL:
                if any(set(members) == set(group.members) for group in described):
                    self._used.add(each)
                return [members] * (len(members) > 1)
        for pattern in (_REPLICATE, _DATA):
            if found := [g.members for g, text in described.items() if pattern.search(text)]:
                return found
        distinct = list({group.members for group in described})
        return distinct if wrapped and len(distinct) == 1 else []

    def _members(self, name: str, size: int | None, stated: Details, kind: OpType) -> Sequence[int]:
        for listed in (stated.members, self._configured.get(name)):
            if members := _written_out(listed, size):
                return members
        if members := self._of_given(size, lambda s: s == name != "" or type_of(s) is kind):
            return members
        if size in (None, len(self._world)):
            return self._world
        if size == 1:
            return compact([self._rank])
        given = self._of_given(size, lambda selector: selector in ("", DATA_PARALLEL))
        return given or self._only_configured(size)

    def _of_given(self, size: int | None, selects: Callable[[str], bool]) -> Sequence[int]:
        for each, members in self._given.items():
            if selects(each.selector) and size in (None, len(members)):
                self._used.add(each)
                return members
        return ()

    def _only_configured(self, size: int | None) -> Sequence[int]:
        configured = {_written_out(listed, size) for listed in self._configured.values()}
        own = [group for group in configured if len(group) > 1 and self._rank in group]
        fitting = [group for group in own if size in (None, len(group))]
        return fitting[0] if len(fitting) == 1 and max(fitting[0]) in self._world else ()


def _written_out(stated: str | list[int] | None, size: int | None) -> Sequence[int]:
    """A list that was cut is completed if its ranks are evenly spaced."""
    ranks, whole = numbers(stated)
    if whole:
        return compact(ranks)
    if len(ranks) < 3 or ranks[0] == ranks[1] or not size or not 0 < size <= MAX_RANKS:
        return ()
    spaced = _spaced(ranks[0], ranks[1] - ranks[0], size)
    return spaced if list(spaced[: len(ranks) - 1]) == ranks[:-1] and ranks[-1] in spaced else ()


def compact(ranks: list[int]) -> Sequence[int]:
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
