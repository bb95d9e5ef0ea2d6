"""Proves a user's algorithm by carrying symbolic data through it.

A rank's block is the set of ranks whose input it holds, as the bits of a number. In an all-to-all,
block j is all that the rank holds for rank j, and sending it hands it over.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from simcore.model.operations import OpType

OWNED = (
    *(OpType.ALL_GATHER, OpType.REDUCE_SCATTER, OpType.ALL_TO_ALL),
    *(OpType.GATHER, OpType.SCATTER),
)  # each rank owns an equal run of the blocks
_SUMS = (OpType.ALL_REDUCE, OpType.REDUCE_SCATTER, OpType.REDUCE)


class Send(NamedTuple):
    src: int
    dst: int
    blocks: Sequence[int]
    adds: bool


class Flaw(Exception):
    """`step` and `index` name the send at fault, or are None where the end result is."""

    def __init__(self, cause: str, fix: str, step: int | None = None, index: int | None = None):
        self.cause, self.fix, self.step, self.index = cause, fix, step, index


def prove(kind: OpType, ranks: int, parts: int, steps: Sequence[Sequence[Send]]) -> list[list[int]]:
    """The blocks' worth of data that each send carries. Raises `Flaw`."""
    owner = [block * ranks // parts for block in range(parts)]
    held = [[_given(kind, rank, of) for of in owner] for rank in range(ranks)]
    sizes = [_carry(kind, held, step, sends) for step, sends in enumerate(steps)]
    for rank, block, wanted in _promised(kind, ranks, owner):
        if missing := wanted & ~held[rank][block]:
            whose = (missing & -missing).bit_length() - 1
            what = "part of the sum" if kind in _SUMS else "data"
            raise Flaw(
                f"loses a block: rank {rank} ends without rank {whose}'s {what} in block {block}",
                f"Add a send that takes it there{', with `add: true`' if kind in _SUMS else ''}.",
            )
    return sizes


def _given(kind: OpType, rank: int, owner: int) -> int:
    if kind in (OpType.BROADCAST, OpType.SCATTER):
        return int(rank == 0)
    return 0 if kind in (OpType.ALL_GATHER, OpType.GATHER) and rank != owner else 1 << rank


def _promised(kind: OpType, ranks: int, owner: list[int]) -> Iterator[tuple[int, int, int]]:
    """A rank, a block, and whose input that must hold at the end."""
    everyone = (1 << ranks) - 1
    for block, of in enumerate(owner):
        holders, wanted = {
            OpType.ALL_REDUCE: (range(ranks), everyone),
            OpType.REDUCE_SCATTER: ([of], everyone),
            OpType.ALL_TO_ALL: ([of], everyone),
            OpType.REDUCE: ([0], everyone),
            OpType.ALL_GATHER: (range(ranks), 1 << of),
            OpType.GATHER: ([0], 1 << of),
            OpType.BROADCAST: (range(ranks), 1),
            OpType.SCATTER: ([of], 1),
        }[kind]
        yield from ((rank, block, wanted) for rank in holders)


def _carry(kind: OpType, held: list[list[int]], step: int, sends: Sequence[Send]) -> list[int]:
    """A step sends what stood before it."""
    moves = kind == OpType.ALL_TO_ALL
    carried = []
    for index, (src, _, blocks, adds) in enumerate(sends):
        if adds and kind not in _SUMS:
            raise Flaw(f"adds, which {kind.label} never does", "Remove `add`.", step, index)
        carried.append([held[src][block] for block in blocks])
        if not all(carried[-1]):
            cause = f"has rank {src} send block {blocks[carried[-1].index(0)]}, which it lacks"
            raise Flaw(cause, "Send it in a later step than the one that brings it.", step, index)
        for block in blocks if moves else ():
            held[src][block] = 0
    added: dict[tuple[int, int], bool] = {}
    for index, ((_, dst, blocks, adds), data) in enumerate(zip(sends, carried, strict=True)):
        merges = adds or moves
        for block, inputs in zip(blocks, data, strict=True):
            if (dst, block) in added and not (merges and added[dst, block]):
                cause = f"races with another send of its step for block {block} of rank {dst}"
                raise Flaw(cause, "Move one to another step, or let both add.", step, index)
            if twice := merges and held[dst][block] & inputs:
                whose = (twice & -twice).bit_length() - 1
                cause = f"adds rank {whose}'s input to block {block} of rank {dst} a second time"
                raise Flaw(cause, "Remove `add` where a send brings a finished sum.", step, index)
            added[dst, block] = merges
            held[dst][block] = inputs | (held[dst][block] if merges else 0)
    return [sum(map(int.bit_count, data)) if moves else len(data) for data in carried]
