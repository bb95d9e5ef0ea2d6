"""How the ranks of each match lie over scale-up domains."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcore.collectives.hierarchy import BETWEEN, Layout
from simcore.model.arrays import Ints, distinct
from simcore.model.fold import Fold
from simcore.model.operations import NONE, Algorithm, OpType

_RINGS_ONLY = (OpType.ALL_GATHER, OpType.REDUCE_SCATTER)  # in NCCL


class DomainLayouts(NamedTuple):
    crosses: NDArray[np.bool_]  # of each match
    layout: NDArray[np.int32]  # of each match that goes hierarchical; else NONE
    layouts: list[Layout]
    inside: NDArray[np.int32]  # of each match: the group size that its algorithm is chosen for

    @classmethod
    def of(cls, fold: Fold, domain: Ints | None, *, runtime: bool) -> "DomainLayouts":
        """`domain` is each real rank's; None on a single pod."""
        matching, groups = fold.matching, fold.whole.groups
        crosses, layout = np.zeros(len(matching.size), bool), np.full_like(matching.size, NONE)
        if domain is None or not len(crosses):
            return cls(crosses, layout, [], fold.sizes)
        rank, op = matching.first_participants
        sends, partners = matching.type == OpType.SEND, fold.partners
        crosses[sends] = domain[fold.representatives[rank[sends]]] != domain[partners[sends]]
        straddles = np.bincount(partners[~sends]) > 0
        for index in np.flatnonzero(straddles).tolist():
            straddles[index] = (domain[groups[index]] != domain[groups[index][0]]).any()
        crosses[~sends] = straddles[partners[~sends]]

        chosen = np.flatnonzero(crosses & np.isin(matching.type, list(BETWEEN)))
        keys = "root", "type", "algorithm"
        stated = (fold.workload.column(key, rank[chosen], op[chosen]) for key in keys)
        cases, case_of = distinct(partners[chosen], *stated)
        known: dict[Layout, int] = {}
        layout_of = []
        for partner, root, kind, requested in cases:
            group = np.roll(groups[partner], -root)
            labels: dict[int, int] = {}
            domains = tuple(labels.setdefault(d, len(labels)) for d in domain[group].tolist())
            rings = requested == Algorithm.RING or (
                runtime and not requested and kind in _RINGS_ONLY
            )
            layout_of.append(known.setdefault(Layout(OpType(kind), domains, rings), len(known)))
        layout[chosen] = np.array(layout_of, np.int32)[case_of]
        # A library does its work even for one rank a domain, so that counts as a pair.
        largest = np.array([max(np.bincount(seen.domains).max(), 2) for seen in known], np.int32)
        inside = fold.sizes.copy()
        inside[chosen] = largest[layout[chosen]]
        return cls(crosses, layout, list(known), inside)
