"""Works out which ranks take part in each operation of a workload file, and with whom."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcore.errors import LimitError
from simcore.limits import MAX_RANKS
from simcore.model.arrays import Ints
from simcore.model.operations import NONE, OpType
from simcore.workloads.blocks import Statement
from simcore.workloads.file_schema import Entry, Tiling

_LOCAL = (OpType.COMPUTE, OpType.HOST)


class Participation(NamedTuple):
    """Who does what. Statements that involve the same ranks in the same way share a *rank set*."""

    rank_set: Ints  # of each statement
    groups: tuple[NDArray[np.int32], ...]
    # For each rank, a column (rank set, position, partner) for each set that it is in. The position
    # is 1 at the receiving end of a send, the place in the group where members differ, and else 0.
    parts: list[Ints]


def named_ranks(entry: Entry) -> list[int]:
    """The ranks that an operation lists by number."""
    listed = entry.groups if isinstance(entry.groups, list) else [entry.ranks or []]
    ends = [end for end in (entry.src, entry.dst) if end is not None]
    return [rank for group in listed for rank in group] + ends


def _last_named(statement: Statement) -> int:
    return max(statement.scope or named_ranks(statement.entry), default=0)


def fewest_ranks(statements: Sequence[Statement]) -> int:
    """The least rank count that holds every rank named and that every tiling divides."""
    least = tile = fewest = 1
    for statement in statements:
        entry = statement.entry
        least = max(least, _last_named(statement) + 1, abs(entry.shift or 0) + 1)
        if isinstance(entry.groups, Tiling) and not statement.scope:
            tile = math.lcm(tile, entry.groups.size * entry.groups.stride)
        elif entry.groups is None:
            least = max(least, statement.side, (entry.root or 0) + 1)
        if (fewest := least + -least % tile) > MAX_RANKS:
            statement.refuse(
                f"needs {fewest:,} ranks; the limit is {MAX_RANKS:,}",
                "Use lower rank numbers or smaller groups.",
                LimitError,
            )
    return fewest


def assign_ranks(statements: Sequence[Statement], ranks: int) -> Participation:
    """Raises `WorkloadError` where an operation does not fit `ranks` ranks."""
    groups: dict[bytes, int] = {}
    rank_sets: dict[Hashable, int] = {}
    rank_set, tables = [], []
    for statement in statements:
        entry = statement.entry
        who = statement.kind in _LOCAL, repr((entry.ranks, entry.groups)), id(statement.scope)
        key = who, entry.src, entry.dst, entry.shift, entry.root, statement.side
        if key not in rank_sets:
            rank_sets[key] = len(rank_sets)
            _refuse_outside_ranks(statement, ranks)
            members, position, partner = _members(statement, ranks, groups)
            tables.append(np.stack(np.broadcast_arrays(members, rank_sets[key], position, partner)))
        rank_set.append(rank_sets[key])
    table = np.concatenate(tables, axis=1)
    table = table[:, np.argsort(table[0], kind="stable")]
    return Participation(
        np.array(rank_set),
        tuple(np.frombuffer(group, np.int32) for group in groups),
        np.split(table[1:], np.searchsorted(table[0], np.arange(1, ranks)), axis=1),
    )


def _members(
    statement: Statement, ranks: int, known: dict[bytes, int]
) -> tuple[Ints, Ints | int, Ints | int]:
    """Rank, position and partner of all who take part. Adds new groups to `known`."""
    entry = statement.entry
    if statement.kind in _LOCAL and not statement.side:
        return np.array(entry.ranks) if entry.ranks else _everyone(statement, ranks), 0, NONE
    if entry.shift is not None:
        if not 0 < abs(entry.shift) < ranks:
            statement.refuse(
                f"has shift {entry.shift} among {ranks} ranks",
                "Use a shift that is not 0, and smaller than the number of ranks.",
            )
        everyone = _everyone(statement, ranks)
        return everyone, 0, (everyone + entry.shift) % ranks
    if statement.kind == OpType.SEND:
        ends = np.array([entry.src, entry.dst])
        return ends, np.arange(2), ends[::-1]
    groups = _groups(statement, ranks)
    sizes = [len(group) for group in groups]
    _refuse_group_size(statement, set(sizes))
    position = np.arange(sum(sizes)) % sizes[0] if statement.side else 0
    if statement.kind in _LOCAL:
        return np.concatenate(groups), position, NONE
    ids = [known.setdefault(group.astype(np.int32).tobytes(), len(known)) for group in groups]
    return np.concatenate(groups), position, np.repeat(ids, sizes)


def _everyone(statement: Statement, ranks: int) -> Ints:
    return np.array(statement.scope) if statement.scope else np.arange(ranks)


def _groups(statement: Statement, ranks: int) -> list[Ints]:
    groups = statement.entry.groups
    if not isinstance(groups, Tiling):
        return [np.array(group) for group in groups] if groups else [_everyone(statement, ranks)]
    everyone = _everyone(statement, ranks)
    if (ranks := len(everyone)) % (tile := groups.size * groups.stride):
        statement.refuse(
            f"has groups of size {groups.size} and stride {groups.stride}, "
            f"which do not tile {ranks} ranks",
            f"Make size x stride a divisor of {ranks}, or set `ranks` to a multiple of {tile}.",
        )
    tiles = everyone.reshape(-1, groups.size, groups.stride)
    return list(tiles.swapaxes(1, 2).reshape(-1, groups.size))


def _refuse_outside_ranks(statement: Statement, ranks: int) -> None:
    if outside := statement.scope and set(named_ranks(statement.entry)) - set(statement.scope):
        statement.refuse(
            f"names rank {min(outside)}, which is not among the `ranks` of its block",
            "Move it out of the block, or add that rank to the block.",
        )
    if (last := _last_named(statement)) >= ranks:
        statement.refuse(
            f"names rank {last}, but the workload has {ranks} ranks",
            f"Use ranks 0 to {ranks - 1}, or set `ranks` to {last + 1} or more.",
        )


def _refuse_group_size(statement: Statement, sizes: set[int]) -> None:
    entry = statement.entry
    if entry.root and entry.root >= (least := min(sizes)):
        statement.refuse(
            f"has root {entry.root} in a group of {least}",
            f"`root` is an index into the group, not a rank: use 0 to {least - 1}.",
        )
    if (side := statement.side) and (others := sizes - {side}):
        has, missing = f"a {side} x {side} matrix", "the matrix a row"
        if not entry.matrix:
            has, missing = f"{side} weights", "a weight"
        statement.refuse(
            f"has {has} for a group of {min(others)}",
            f"Give {missing} for each member, or use `groups` or `ranks` of {side}.",
        )
