"""Where a pod's GPUs lie: the sites whose GPUs are interchangeable, and the slow ways between."""

from typing import NamedTuple

import numpy as np

from simcore.model.arrays import Ints
from simcore.model.fabric import WITH_RAILS
from simcore.model.pod import Pod

_NETWORK_HOP = 4  # counts as so many hops inside a pod


class Sites(NamedTuple):
    of_gpu: Ints
    distance: Ints  # site × site, in hops


def leaf_share(pod: Pod) -> tuple[int, float]:
    """The GPUs of a leaf, and the share of their links' rate that its uplinks carry."""
    fabric = pod.fabric
    if not (fabric and fabric.shape in WITH_RAILS[1:] and fabric.gpus_per_leaf):
        return pod.gpu_total, 1.0
    return fabric.gpus_per_leaf, (fabric.uplinks or fabric.gpus_per_leaf) / fabric.gpus_per_leaf


def domain_of(pod: Pod) -> Ints:
    return np.repeat(np.arange(pod.pod_total), np.array(pod.pod_nodes) * pod.node.gpu_count)


def slow_boundaries(pod: Pod) -> dict[str, Ints]:
    """What each GPU is in, for `pods` and for `leaves` that are oversubscribed."""
    found = {"pods": domain_of(pod)} if pod.pod_total > 1 else {}
    leaf_gpus, share = leaf_share(pod)
    return found | ({"leaves": np.arange(pod.gpu_total) // leaf_gpus} if share < 1 else {})


def sites_of(pod: Pod) -> Sites:
    if not pod.fabric or pod.fabric.shape in ("rails", "mesh"):
        return Sites(domain_of(pod), 1 - np.eye(pod.pod_total, dtype=np.int64))
    from scipy.sparse import coo_array, csgraph

    from simcore.compile.links import under_one_switch
    from simcore.topology.wiring import wiring_of

    graph, site = wiring_of(pod).graph, under_one_switch(pod)
    ends = graph.links[["source", "target", "remote"]].astype([(key, int) for key in "str"])
    ends, nodes = np.unique(ends), len(graph.names)
    hops = coo_array((np.where(ends["r"], _NETWORK_HOP, 1), (ends["s"], ends["t"])), (nodes, nodes))
    first = np.unique(site, return_index=True)[1]
    # The first hop and the last are those that any two GPUs have.
    return Sites(
        site, np.maximum(csgraph.dijkstra(hops, indices=first)[:, first] - 2, 0).astype(int)
    )
