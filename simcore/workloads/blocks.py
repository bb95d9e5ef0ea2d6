"""Writes out the blocks of a workload file, and finds what each `after` means."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, NoReturn

import numpy as np

from simcore.errors import LimitError, SimcoreError, WorkloadError
from simcore.io.documents import Document
from simcore.limits import MAX_OPS_PER_RANK, MAX_REPEAT
from simcore.model.arrays import Ints
from simcore.model.operations import OpType
from simcore.workloads.file_schema import TYPES, Entry
from simcore.workloads.subgraph import Dag

MAX_DEPENDENCIES = 10 * MAX_OPS_PER_RANK


@dataclass(frozen=True, eq=False)
class Statement:
    """An operation as the file states it: once, however often its blocks repeat it."""

    entry: Entry
    kind: OpType
    name: str
    place: str
    path: tuple[str | int, ...]  # to it, in its document
    times: int
    scope: tuple[int, ...] | None  # the ranks of the innermost block that lists them

    @property
    def waits_for(self) -> list[str]:
        return [*(self.entry.after or ()), *(self.entry.awaited or ())]

    @property
    def weights(self) -> list[float] | None:
        """Whichever kind it has."""
        kinds = self.entry.weights, self.entry.to_weights, self.entry.from_weights
        return next((weights for weights in kinds if weights is not None), None)

    @property
    def side(self) -> int:
        """The size that its groups must have, where their members differ; else 0."""
        return len(self.entry.matrix or self.weights or ())

    def refuse(self, cause: str, fix: str, error: type[SimcoreError] = WorkloadError) -> NoReturn:
        raise error(f"{self.place}: {TYPES[self.kind]} {self.name[:80]!r} {cause}.", fix)


class Script(NamedTuple):
    """One iteration of all ranks together, with its blocks written out."""

    statements: list[Statement]
    source: Ints  # of each operation: its index in `statements`
    dag: Dag


def write_out(entries: list[Entry], document: Document) -> Script:
    """Raises `LimitError` before any work if the result would be too large."""
    statements = list(_statements(entries, document, (), 1, None))
    _refuse_excess(statements)
    _refuse_unknown_names(statements)
    source = _sources(entries, count())
    return Script(statements, source, _dependencies(statements, source))


def check_repeat(repeat: int, place: str) -> None:
    """Holds the `repeat` of a block or of the file to its range."""
    if not 1 <= repeat <= MAX_REPEAT:
        error, fault = (WorkloadError, "below 1") if repeat < 1 else (LimitError, "past the limit")
        raise error(f"{place}: repeat {repeat} is {fault}.", f"Use 1 to {MAX_REPEAT:,}.")


def _statements(
    entries: list[Entry],
    document: Document,
    path: tuple[str | int, ...],
    times: int,
    scope: tuple[int, ...] | None,
) -> Iterator[Statement]:
    if not entries:
        raise WorkloadError(
            f"{document.place((*path, 'ops'))}: `ops` is empty.", "List at least one operation."
        )
    for index, entry in enumerate(entries):
        here = (*path, "ops", index)
        place = document.place(here)
        if entry.type is None:
            repeat = 1 if entry.repeat is None else entry.repeat
            check_repeat(repeat, place)
            inner = scope if entry.ranks is None else _narrowed(scope, entry.ranks, place)
            yield from _statements(entry.ops or [], document, here, times * repeat, inner)
        else:
            name = entry.name or TYPES[entry.type]
            yield Statement(entry, entry.type, name, place, here, times, scope)


def _narrowed(scope: tuple[int, ...] | None, ranks: list[int], place: str) -> tuple[int, ...]:
    if not ranks or min(ranks) < 0 or len(set(ranks)) < len(ranks):
        raise WorkloadError(
            f"{place}: this block's `ranks` is empty, or has a negative or repeated rank.",
            "List each rank once, counting from 0.",
        )
    if outside := scope and set(ranks).difference(scope):
        raise WorkloadError(
            f"{place}: this block lists rank {min(outside)}, which the block around it does not.",
            "Move it out of that block, or change either's `ranks`.",
        )
    return tuple(ranks)


def _refuse_excess(statements: Sequence[Statement]) -> None:
    for what, limit, counts in (
        ("operations", MAX_OPS_PER_RANK, [s.times for s in statements]),
        (
            "dependencies",
            MAX_DEPENDENCIES,
            [s.times * len(s.waits_for) for s in statements],
        ),
    ):
        if sum(counts) > limit:
            worst = statements[counts.index(max(counts))]
            worst.refuse(
                f"is written out {worst.times:,} times, and one iteration has {sum(counts):,} "
                f"{what}; the limit is {limit:,}",
                "Lower the `repeat` of its blocks; the file's own `repeat` does not count here.",
                LimitError,
            )


def _refuse_unknown_names(statements: Sequence[Statement]) -> None:
    """A name that is found in a block's first pass is found in every later one."""
    above: set[str] = set()
    for statement in statements:
        for name in statement.waits_for:
            if name not in above:
                _refuse_name(statement, name, statements)
        above.add(statement.name)


def _refuse_name(statement: Statement, name: str, statements: Sequence[Statement]) -> NoReturn:
    entry = statement.entry
    members: Sequence[int] | None
    members = entry.groups[0] if isinstance(entry.groups, list) and entry.groups else entry.ranks
    members = members or statement.scope
    subject = f"on rank {members[0] if members else entry.src or 0} waits for {name[:80]!r}"
    places = {other.name: other.place for other in reversed(statements)}
    if name in places:
        which = "is itself" if name == statement.name else f"comes later ({places[name]})"
        in_block = ", for the first pass of the block to wait for" if statement.times > 1 else ""
        statement.refuse(
            f"{subject}, which {which}; that is a dependency cycle, since `after` only looks above",
            f"Remove it from `after`, or put an operation named {name[:80]!r} above{in_block}.",
        )
    above = {other.name.lower(): other.name for other in statements[: statements.index(statement)]}
    fix = "Remove `after`: no operation is above this one."
    if above:
        from difflib import get_close_matches

        (nearest,) = get_close_matches(name[:80].lower(), above, n=1, cutoff=0)
        several = "; several go in a list, as in [a, b]" if "," in name else ""
        fix = f"The nearest name above is {above[nearest]!r}{several}."
    statement.refuse(f"{subject}, an unknown operation", fix)


def _sources(entries: list[Entry], numbers: Iterator[int]) -> Ints:
    parts = [
        np.tile(_sources(entry.ops, numbers), entry.repeat or 1) if entry.ops else [next(numbers)]
        for entry in entries
    ]
    return np.concatenate(parts, dtype=np.int64)


def _dependencies(statements: Sequence[Statement], source: Ints) -> Dag:
    ids = {statement.name: index for index, statement in enumerate(statements)}
    index = np.arange(len(source))
    by_name = np.sort(np.array([ids[s.name] for s in statements])[source] << 32 | index)

    lists = [statement.waits_for for statement in statements]
    lengths = np.array([len(names) for names in lists])
    waiter = np.repeat(index, lengths[source])
    nth = np.arange(len(waiter)) - np.searchsorted(waiter, waiter)
    listed = np.array([ids[name] for names in lists for name in names], np.int64)
    name = listed[(np.cumsum(lengths) - lengths)[source[waiter]] + nth]
    nearest = by_name[np.searchsorted(by_name, name << 32 | waiter) - 1] & 0xFFFFFFFF

    background = np.array([bool(s.entry.background) for s in statements])[source]
    above = np.r_[-1, np.maximum.accumulate(np.where(background, -1, index))[:-1]]
    follows = np.array([s.entry.after is None for s in statements])[source] & (above >= 0)
    return Dag.from_edges(
        len(source), np.r_[waiter, index[follows]], np.r_[nearest, above[follows]]
    )
