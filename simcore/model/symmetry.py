"""Finds the ranks of a workload that are provably alike.

Ranks are numbered in a mixed radix: tensor-parallel position, then replica, then stage. *Turning*
a digit adds one to it on every rank, wrapping round. That is a symmetry if it takes each rank to
one with the same operations and durations, and its groups and peers to that one's. Digits that do
not overlap commute, and no combination of turns leaves any rank in place.
"""

from collections.abc import Callable, Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from simcore.model.arrays import Indices, Ints
from simcore.model.operations import Graph, Operations, OpType

_MOST_CUTS = 12  # places where a digit may begin or end; a job has one for each parallelism


class Digit(NamedTuple):
    stride: int
    size: int

    def of(self, ranks: Ints) -> Ints:
        return ranks // self.stride % self.size

    def turned(self, ranks: Ints, by: Ints | int = 1) -> Ints:
        value = self.of(ranks)
        return ranks + ((value + by) % self.size - value) * self.stride

    def is_below(self, other: "Digit") -> bool:
        return other.stride % (self.stride * self.size) == 0


def alike_digits(
    workload: Operations, cuts: Iterable[int] = (), allows: Callable[[Digit], bool] | None = None
) -> list[Digit]:
    """Digits that may be turned, the largest first. They lie between its own cuts and `cuts`."""
    identical = np.array(workload.identical_ranks())
    if (identical == np.arange(workload.ranks)).all():
        return []
    if any(graph.ops["jitter"].any() for graph in workload.users):
        return []
    partners = _Partners(workload)
    if not partners.are_sound:
        return []
    ends = {cut for cut in (*cuts, *partners.cuts()) if cut > 0 and workload.ranks % cut == 0}
    edges = sorted({1, *sorted(ends)[:_MOST_CUTS], workload.ranks})
    digits = [Digit(low, high // low) for low, high in combinations(edges, 2) if high % low == 0]
    chosen: list[Digit] = []
    for digit in sorted(digits, key=lambda digit: -digit.size):
        if (
            all(digit.is_below(other) or other.is_below(digit) for other in chosen)
            and (identical[digit.turned(np.arange(workload.ranks))] == identical).all()
            and (allows is None or allows(digit))
            and partners.keep_peers(digit)
            and partners.keep_groups(digit)
        ):
            chosen.append(digit)
    return chosen


def slots_of(graph: Graph) -> tuple[Ints, Ints]:
    """Which of a rank's `partners` are peers, and which are groups."""
    kind, slot = graph.ops["type"], graph.ops["partner"]
    collective = kind > OpType.RECEIVE.value
    peers, groups = slot[(kind >= OpType.SEND.value) & ~collective], slot[collective]
    return np.flatnonzero(np.bincount(peers)), np.flatnonzero(np.bincount(groups))


class _Partners:
    """Every rank's peers and groups, in columns. A *use* is a rank and one of its slots."""

    def __init__(self, workload: Operations) -> None:
        self.first, self.partner = workload.partners
        uses: tuple[list[Ints], list[Ints]] = [], []
        self.are_sound = True
        for graph, ranks in workload.users.items():
            peers, groups = slots_of(graph)
            self.are_sound &= not {*peers.tolist()} & {*groups.tolist()}
            for found, slots in zip(uses, (peers, groups), strict=True):
                found.append(np.array([np.repeat(ranks, len(slots)), np.tile(slots, len(ranks))]))
        self.peer_uses, self.group_uses = (np.concatenate(found, axis=1) for found in uses)
        self.ranks = workload.ranks
        self.sizes = np.array([len(group) for group in workload.groups], np.int64)
        self.member: Ints = np.concatenate([self.sizes[:0], *workload.groups])
        self.start = np.cumsum(self.sizes) - self.sizes
        self.group_of = np.repeat(np.arange(len(self.sizes)), self.sizes)
        named = np.concatenate([self.member, self._named(*self.peer_uses)])
        self.are_sound &= bool(((named >= 0) & (named < self.ranks)).all())

    def _named(self, rank: Ints, slot: Ints) -> Indices:
        return self.partner.take(self.first[rank] + slot)

    def cuts(self) -> set[int]:
        first, sizes = self.start[self.sizes > 1], self.sizes[self.sizes > 1]
        strides = self.member[first + 1] - self.member[first]
        shifts = abs(self._named(*self.peer_uses) - self.peer_uses[0])
        return {*strides.tolist(), *(strides * sizes).tolist(), *shifts.tolist()}

    def keep_peers(self, digit: Digit) -> bool:
        """A peer must share the digit."""
        rank, slot = self.peer_uses
        peer = self._named(rank, slot).astype(np.int64)
        return bool(
            (digit.of(peer) == digit.of(rank)).all()
            and (self._named(digit.turned(rank), slot) == digit.turned(peer)).all()
        )

    def keep_groups(self, digit: Digit) -> bool:
        """A group's members share the digit and move to another's places, or it is *closed*."""
        rank, slot = self.group_uses
        group, image = self._named(rank, slot), self._named(digit.turned(rank), slot)
        image_of = np.full(len(self.sizes), -1)
        image_of[group] = image
        if (image_of[group] != image).any() or (self.sizes[group] != self.sizes[image]).any():
            return False
        place = np.flatnonzero(image_of[self.group_of] >= 0)
        member, group_of = self.member[place], self.group_of[place]
        turned, start = digit.turned(member), self.start[group_of]
        closed = image_of[group_of] == group_of
        if (np.where(closed, 0, digit.of(member)) != digit.of(self.member[start])).any():
            return False  # a closed group must also begin at 0, as it does once it is folded
        moved = self.member[self.start[image_of[group_of]] + place - start] == turned
        before, after = (np.sort((group_of * self.ranks + of)[closed]) for of in (member, turned))
        return bool((moved | closed).all() and (before == after).all())
