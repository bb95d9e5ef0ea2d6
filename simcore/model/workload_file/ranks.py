"""Works out which ranks take part in each operation of a workload file, and with whom."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simcore.model.errors import LimitError
from simcore.model.limits import MAX_RANKS
from simcore.model.workload import NONE, Ints, OpType
from simcore.model.workload_file.blocks import Statement
from simcore.model.workload_file.spec import Entry, Tiling


@dataclass(frozen=True, eq=False)
class Roles:
    """Who does what. Statements that involve the same ranks in the same way share a *cast*."""

    cast: Ints  # of each statement
    groups: tuple[NDArray[np.int32], ...]
    # For each rank, a column (cast, position, partner) for each cast that it is in. The position
    # is 1 at the receiving end of a send, the rank's row where there is a matrix, and else 0.
    parts: list[Ints]


def named_ranks(entry: Entry) -> list[int]:
    """The ranks that an operation lists by number."""
    listed = entry.groups if isinstance(entry.groups, list) else [entry.ranks or []]
    ends = [end for end in (entry.src, entry.dst) if end is not None]
    return [rank for group in listed for rank in group] + ends


def fewest_ranks(statements: Sequence[Statement]) -> int:
    """The least rank count that holds every rank named and that every tiling divides."""
    least = tile = fewest = 1
    for statement in statements:
        entry = statement.entry
        least = max(least, max(named_ranks(entry), default=0) + 1)
        if isinstance(entry.groups, Tiling):
            tile = math.lcm(tile, entry.groups.size * entry.groups.stride)
        elif entry.groups is None:
            least = max(least, len(entry.matrix or ()), (entry.root or 0) + 1)
        if (fewest := least + -least % tile) > MAX_RANKS:
            statement.refuse(
                f"needs {fewest:,} ranks; the limit is {MAX_RANKS:,}",
                "Use lower rank numbers or smaller groups.",
                LimitError,
            )
    return fewest


def assign_roles(statements: Sequence[Statement], ranks: int) -> Roles:
    """Raises `WorkloadError` where an operation does not fit `ranks` ranks."""
    groups: dict[bytes, int] = {}
    casts: dict[Hashable, int] = {}
    cast, tables = [], []
    for statement in statements:
        entry = statement.entry
        who = statement.kind == OpType.COMPUTE, repr(entry.ranks or entry.groups)
        key = who, entry.src, entry.dst, entry.root, len(entry.matrix or ())
        if key not in casts:
            casts[key] = len(casts)
            _refuse_strangers(statement, ranks)
            members, position, partner = _members(statement, ranks, groups)
            tables.append(np.stack(np.broadcast_arrays(members, casts[key], position, partner)))
        cast.append(casts[key])
    table = np.concatenate(tables, axis=1)
    table = table[:, np.argsort(table[0], kind="stable")]
    return Roles(
        np.array(cast),
        tuple(np.frombuffer(group, np.int32) for group in groups),
        np.split(table[1:], np.searchsorted(table[0], np.arange(1, ranks)), axis=1),
    )


def _members(
    statement: Statement, ranks: int, known: dict[bytes, int]
) -> tuple[Ints, Ints | int, Ints | int]:
    """Rank, position and partner of all who take part. Adds new groups to `known`."""
    entry = statement.entry
    if statement.kind == OpType.COMPUTE:
        return np.array(entry.ranks) if entry.ranks else np.arange(ranks), 0, NONE
    if statement.kind == OpType.SEND:
        ends = np.array([entry.src, entry.dst])
        return ends, np.arange(2), ends[::-1]
    groups = _groups(statement, ranks)
    sizes = [len(group) for group in groups]
    _refuse_misfit(statement, set(sizes))
    ids = [known.setdefault(group.astype(np.int32).tobytes(), len(known)) for group in groups]
    position = np.arange(sum(sizes)) % sizes[0] if entry.matrix else 0
    return np.concatenate(groups), position, np.repeat(ids, sizes)


def _groups(statement: Statement, ranks: int) -> list[Ints]:
    groups = statement.entry.groups
    if not isinstance(groups, Tiling):
        return [np.array(group) for group in groups] if groups else [np.arange(ranks)]
    if ranks % (tile := groups.size * groups.stride):
        statement.refuse(
            f"has groups of size {groups.size} and stride {groups.stride}, "
            f"which do not tile {ranks} ranks",
            f"Make size x stride a divisor of {ranks}, or set `ranks` to a multiple of {tile}.",
        )
    tiles = np.arange(ranks).reshape(-1, groups.size, groups.stride)
    return list(tiles.swapaxes(1, 2).reshape(-1, groups.size))


def _refuse_strangers(statement: Statement, ranks: int) -> None:
    if (last := max(named_ranks(statement.entry), default=0)) >= ranks:
        statement.refuse(
            f"names rank {last}, but the workload has {ranks} ranks",
            f"Use ranks 0 to {ranks - 1}, or set `ranks` to {last + 1} or more.",
        )


def _refuse_misfit(statement: Statement, sizes: set[int]) -> None:
    entry = statement.entry
    if entry.root and entry.root >= (least := min(sizes)):
        statement.refuse(
            f"has root {entry.root} in a group of {least}",
            f"`root` is an index into the group, not a rank: use 0 to {least - 1}.",
        )
    if entry.matrix and (others := sizes - {side := len(entry.matrix)}):
        statement.refuse(
            f"has a {side} x {side} matrix for a group of {min(others)}",
            f"Give the matrix a row for each member, or use `groups` or `ranks` of {side}.",
        )
