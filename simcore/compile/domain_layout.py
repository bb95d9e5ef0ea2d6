"""How the ranks of each match lie over scale-up domains."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcore.collectives.hierarchy import BETWEEN, Layout
from simcore.compile.network import Network
from simcore.model.arrays import Ints, distinct
from simcore.model.fold import Fold
from simcore.model.operations import NONE, Algorithm, OpType

_RINGS_ONLY = (OpType.ALL_GATHER, OpType.REDUCE_SCATTER)  # in NCCL


class DomainLayouts(NamedTuple):
    crosses: NDArray[np.bool_]  # of each match
    layout: NDArray[np.int32]  # of each match that goes hierarchical; else NONE
    layouts: list[Layout]
    inside: NDArray[np.int32]  # of each match: the group size that its algorithm is chosen for
    remote: NDArray[np.int32]  # of each match: its ranks outside the domain that has the most

    @classmethod
    def of(cls, fold: Fold, network: Network | None, *, runtime: bool) -> "DomainLayouts":
        """`network` is None on a single pod, and else lists the real ranks."""
        matching, groups = fold.matching, fold.whole.groups
        remote, layout = np.zeros_like(matching.size), np.full_like(matching.size, NONE)
        if network is None or not len(remote):
            return cls(remote > 0, layout, [], fold.sizes, remote)
        domain = network.domain
        rank, op = matching.first_participants
        sends, partners = matching.type == OpType.SEND, fold.partners
        remote[sends] = domain[fold.representatives[rank[sends]]] != domain[partners[sends]]
        outside = np.bincount(partners[~sends])
        for index in np.flatnonzero(outside).tolist():
            outside[index] = len(groups[index]) - np.bincount(domain[groups[index]]).max()
        remote[~sends] = outside[partners[~sends]]
        crosses = remote > 0

        built_in = fold.workload.column("algorithm", rank, op) != Algorithm.CUSTOM
        chosen = np.flatnonzero(crosses & built_in & np.isin(matching.type, list(BETWEEN)))
        keys = "root", "type", "algorithm"
        stated = (fold.workload.column(key, rank[chosen], op[chosen]) for key in keys)
        cases, case_of = distinct(partners[chosen], *stated)
        known: dict[Layout, int] = {}
        layout_of = []
        for partner, root, kind, requested in cases:
            group = np.roll(groups[partner], -root)
            rings = requested == Algorithm.RING or (
                runtime and not requested and kind in _RINGS_ONLY
            )
            found = layout_over(network, group.astype(np.int64), OpType(kind), rings=rings)
            layout_of.append(known.setdefault(found, len(known)))
        layout[chosen] = np.array(layout_of, np.int32)[case_of]
        # A library does its work even for one rank a domain, so that counts as a pair.
        largest = np.array([max(np.bincount(seen.domains).max(), 2) for seen in known], np.int32)
        inside = fold.sizes.copy()
        inside[chosen] = largest[layout[chosen]]
        return cls(crosses, layout, list(known), inside, remote)


def layout_over(network: Network, group: Ints, kind: OpType, *, rings: bool = False) -> Layout:
    labels: dict[int, int] = {}
    domains = [labels.setdefault(d, len(labels)) for d in network.domain[group].tolist()]
    nic = network.nic[group]
    shares = np.bincount(nic)[nic] / np.bincount(domains)[domains]
    return Layout(kind, tuple(domains), rings, float(shares.max()))


def across_switches(fold: Fold, switch_of: Ints | None, domain: Ints | None) -> NDArray[np.bool_]:
    """For each match, whether it has ranks in one domain that hang on different switches."""
    apart = np.zeros(len(fold.matching.type), bool)
    if switch_of is not None:
        collectives = fold.matching.type != OpType.SEND
        used, group_of = np.unique(fold.partners[collectives], return_inverse=True)
        groups = [fold.whole.groups[index] for index in used.tolist()]
        spread = [
            len(np.unique(switch_of[group])) > (1 if domain is None else len(set(domain[group])))
            for group in groups
        ]
        apart[collectives] = np.array(spread, bool)[group_of]
    return apart
