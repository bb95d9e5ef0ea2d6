"""How the ranks of each match lie over scale-up domains."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simcore.collectives.hierarchy import BETWEEN, Layout
from simcore.model.arrays import Ints, distinct
from simcore.model.operations import NONE, Algorithm, OpType
from simcore.model.workload import Workload

_RINGS_ONLY = (OpType.ALL_GATHER, OpType.REDUCE_SCATTER)  # in NCCL


@dataclass(frozen=True, eq=False)
class DomainLayouts:
    crosses: NDArray[np.bool_]  # of each match
    layout: NDArray[np.int32]  # of each match that goes hierarchical; else NONE
    layouts: list[Layout]
    inside: NDArray[np.int32]  # of each match: the group size that its algorithm is chosen for

    @classmethod
    def of(cls, workload: Workload, domain: Ints | None, *, runtime: bool) -> "DomainLayouts":
        """`domain` is each rank's; None on a single pod."""
        matching = workload.matching
        crosses, layout = np.zeros(len(matching.size), bool), np.full_like(matching.size, NONE)
        if domain is None or not len(crosses):
            return cls(crosses, layout, [], matching.size)
        domain_of = domain.astype(np.min_scalar_type(domain.max()))[matching.rank]
        least, most = (f.reduceat(domain_of, matching.first) for f in (np.minimum, np.maximum))
        crosses = least != most
        chosen = np.flatnonzero(crosses & np.isin(matching.type, list(BETWEEN)))
        rank, op = (column[chosen] for column in matching.first_participants)
        keys = "partner", "root", "type", "algorithm"
        cases, case_of = distinct(rank, *(workload.column(key, rank, op) for key in keys))
        known: dict[Layout, int] = {}
        layout_of = []
        for first_rank, partner, root, kind, requested in cases:
            group = np.roll(workload.groups[workload.per_rank[first_rank].partners[partner]], -root)
            labels: dict[int, int] = {}
            domains = tuple(labels.setdefault(d, len(labels)) for d in domain[group].tolist())
            rings = requested == Algorithm.RING or (
                runtime and not requested and kind in _RINGS_ONLY
            )
            layout_of.append(known.setdefault(Layout(OpType(kind), domains, rings), len(known)))
        layout[chosen] = np.array(layout_of, np.int32)[case_of]
        # A library does its work even for one rank a domain, so that counts as a pair.
        largest = np.array([max(np.bincount(seen.domains).max(), 2) for seen in known], np.int32)
        inside = matching.size.copy()
        inside[chosen] = largest[layout[chosen]]
        return cls(crosses, layout, list(known), inside)
