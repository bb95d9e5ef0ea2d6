"""A workload with one rank in place of each set of alike ranks."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simcore.errors import WorkloadError
from simcore.model.arrays import Indices, Ints
from simcore.model.operations import OpType
from simcore.model.symmetry import Digit, slots_of
from simcore.model.workload import Workload


class Fold:
    """Turning `digits` takes a rank round its *orbit*. Its *representative* has them all at 0.

    `workload` holds the representatives, whose groups keep their numbers. Without digits it is the
    whole workload. Making one raises `WorkloadError` if the communication does not match.
    """

    def __init__(self, whole: Workload, digits: Sequence[Digit] = ()) -> None:
        self.whole, self.digits = whole, tuple(digits)
        self.copies = math.prod(digit.size for digit in digits)
        rank = np.arange(whole.ranks)
        base, self.image = rank, np.zeros_like(rank)  # which image of its representative each is
        for digit in digits:
            self.image = self.image * digit.size + digit.of(rank)
            base = base - digit.of(rank) * digit.stride
        self.representatives = np.flatnonzero(self.image == 0)
        self.orbit = np.searchsorted(self.representatives, base)  # of each rank
        self.images = np.empty((len(self.representatives), self.copies), np.int64)  # their ranks
        self.images[self.orbit, self.image] = rank
        self.workload = self._folded() if digits else whole
        try:
            self.matching = self.workload.matching
        except WorkloadError:
            self.matching = whole.matching  # which fails too, and names the real ranks

    def _folded(self) -> Workload:
        whole, per_rank = self.whole, []
        peer_slots = {graph: slots_of(graph)[0] for graph in whole.users}
        for rank in (whole.per_rank[index] for index in self.representatives.tolist()):
            partners, peers = rank.partners.copy(), peer_slots[rank.graph]
            partners[peers] = self.orbit[partners[peers]]
            per_rank.append(replace(rank, partners=partners))
        orbit = self.orbit.astype(np.int32)
        groups = tuple(orbit[group[self.image[group] == 0]] for group in whole.groups)
        return replace(whole, per_rank=tuple(per_rank), groups=groups)

    @cached_property
    def partners(self) -> Indices:
        """Of each match: its group, or its real destination."""
        rank, op = self.matching.first_participants
        first, partners = self.whole.partners
        slot = self.workload.column("partner", rank, op)
        return np.asarray(partners[first[self.representatives][rank] + slot])

    @cached_property
    def sizes(self) -> Indices:
        """Of each match: how many real ranks take part."""
        sizes = self.matching.size
        if self.digits:
            sizes, collective = sizes.copy(), self.matching.type != OpType.SEND
            members = np.array([len(group) for group in self.whole.groups], np.int32)
            sizes[collective] = members[self.partners[collective]]
        return sizes

    @property
    def weights(self) -> Ints:
        """Of each match: how many real ones it stands for."""
        return self.copies * self.matching.size.astype(np.int64) // self.sizes

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """Values for each match, along the last axis, as values for each real match."""
        return values[..., self._match_of] if self.digits else values

    @cached_property
    def _match_of(self) -> Indices:
        matching = self.matching
        first_op = np.cumsum([0, *(len(rank.graph.ops) for rank in self.workload.per_rank)])
        match_at = np.empty(first_op[-1], np.int32)
        matches = np.arange(len(matching.size), dtype=np.int32)
        match_at[first_op[matching.rank] + matching.op] = np.repeat(matches, matching.size)
        rank, op = self.whole.matching.first_participants
        return np.asarray(match_at[first_op[self.orbit][rank] + op])

    def turned(self, ranks: Ints, by: Ints) -> Ints:
        """Real ranks, each turned as far as the real rank `by` is from its representative."""
        for digit in self.digits:
            ranks = digit.turned(ranks, digit.of(by))
        return ranks
