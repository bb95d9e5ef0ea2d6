"""How the ranks of each meeting lie over scale-up domains."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simcore.collectives.hierarchy import BETWEEN, Layout
from simcore.model.arrays import distinct
from simcore.model.workload import NONE, Algorithm, Ints, OpType, Workload

_RINGS_ONLY = (OpType.ALL_GATHER, OpType.REDUCE_SCATTER)  # in NCCL


@dataclass(frozen=True, eq=False)
class Spread:
    crosses: NDArray[np.bool_]  # of each meeting
    layout: NDArray[np.int32]  # of each meeting that goes hierarchical; else NONE
    layouts: list[Layout]
    inside: NDArray[np.int32]  # of each meeting: the group size that its algorithm is chosen for

    @classmethod
    def of(cls, workload: Workload, domain: Ints | None, *, runtime: bool) -> "Spread":
        """`domain` is each rank's; None on a single pod."""
        matching = workload.matching
        crosses, layout = np.zeros(len(matching.size), bool), np.full_like(matching.size, NONE)
        if domain is None or not len(crosses):
            return cls(crosses, layout, [], matching.size)
        seated = domain.astype(np.int16)[matching.rank]
        least, most = (f.reduceat(seated, matching.first) for f in (np.minimum, np.maximum))
        crosses = least != most
        chosen = np.flatnonzero(crosses & np.isin(matching.type, list(BETWEEN)))
        rank, op = (lead[chosen] for lead in matching.first_participants)
        keys = "partner", "root", "type", "algorithm"
        cases, case_of = distinct(rank, *(workload.column(key, rank, op) for key in keys))
        known: dict[Layout, int] = {}
        layout_of = []
        for lead, partner, root, kind, asked in cases:
            group = np.roll(workload.groups[workload.per_rank[lead].partners[partner]], -root)
            labels: dict[int, int] = {}
            domains = tuple(labels.setdefault(own, len(labels)) for own in domain[group].tolist())
            rings = asked == Algorithm.RING or (runtime and not asked and kind in _RINGS_ONLY)
            layout_of.append(known.setdefault(Layout(OpType(kind), domains, rings), len(known)))
        layout[chosen] = np.array(layout_of, np.int32)[case_of]
        # A library does its work even for one rank a domain, so that counts as a pair.
        largest = np.array([max(np.bincount(own.domains).max(), 2) for own in known], np.int32)
        inside = matching.size.copy()
        inside[chosen] = largest[layout[chosen]]
        return cls(crosses, layout, list(known), inside)
