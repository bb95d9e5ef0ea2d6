"""Places ranks on sites so that traffic goes few hops: greedy graph growing, and then swaps.

All arithmetic is in integers, so the result is the same on any machine.
"""

import numpy as np

from simcore.model.arrays import Ints

_MOST_SWEEPS = 12


def grown(weights: Ints, distance: Ints, places: Ints) -> Ints:
    """Each rank's site. Each of `places` in turn takes the rank that is most drawn to its site."""
    ranks, nearness = len(weights), distance.max() - distance
    nearness = nearness * nearness  # a site's own ranks count for more than a neighbour's
    site_of, pull = np.full(ranks, -1), np.zeros((len(distance), ranks), np.int64)
    anywhere = np.zeros(ranks, np.int64)  # where nothing draws, go on beside what is placed
    for site in places[:ranks].tolist():
        free = np.flatnonzero(site_of < 0)
        drawn = pull[site, free]
        tied = free[drawn == drawn.max()]
        rank = tied[np.argmax(anywhere[tied])]
        site_of[rank], linked = site, np.flatnonzero(weights[rank])
        pull[:, linked] += np.outer(nearness[site], weights[rank, linked])
        anywhere += weights[rank]
    return site_of


def refined(weights: Ints, distance: Ints, site_of: Ints) -> Ints:
    """After swapping pairs of ranks for as long as that lowers the sum of weight × distance."""
    site_of, every = site_of.copy(), np.arange(len(site_of))
    cost = np.zeros((len(distance), len(site_of)), np.int64)  # of each rank, were it at each site

    def charge(rank: int, hops: Ints) -> None:
        linked = np.flatnonzero(weights[rank])
        cost[:, linked] += np.outer(hops, weights[rank, linked])

    for rank in every.tolist():
        charge(rank, distance[site_of[rank]])
    for _ in range(_MOST_SWEEPS):
        swapped = False
        for rank in every.tolist():
            here = site_of[rank]
            change = cost[site_of, rank] - cost[here, rank] + cost[here] - cost[site_of, every]
            change += 2 * weights[rank] * distance[here, site_of]
            if change[other := int(change.argmin())] < 0:
                there, swapped = site_of[other], True
                site_of[rank], site_of[other] = there, here
                charge(rank, distance[there] - distance[here])
                charge(other, distance[here] - distance[there])
        if not swapped:
            break
    return site_of


def hop_bytes(weights: Ints, distance: Ints, site_of: Ints) -> int:
    rank, other = np.nonzero(weights)
    return int((weights[rank, other] * distance[site_of[rank], site_of[other]]).sum())
