"""Folds the switches that stay alike, such as healthy rails and spines, and their links."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from simcore.model.arrays import Ints, distinct
from simcore.topology.graph import LINK, Graph
from simcore.topology.outages import Outage

_UNSEEN = ("source", "target", "rail", "lane_gbps")


def fold_graph(graph: Graph, outages: Sequence[Outage]) -> tuple[Graph, Ints]:
    """The quotient by colour refinement, and which of its links each real one is part of.

    Each GPU has a colour of its own. Switches keep one colour while they have, to and from each
    colour, as many links of each kind. Routes then spread evenly over what has one colour.
    """
    links = graph.links
    source, target = links["source"], links["target"]
    kind = np.zeros(len(links), np.uint64)
    for name in LINK.names or ():
        if name not in _UNSEEN:
            kind = _mixed(kind + links[name].astype(np.uint64))
    for hit, lanes, fault in outages:
        start_ps, end_ps = fault.span_ps
        left = np.array([lanes + 1], np.uint64)
        kind[hit] += _mixed(_mixed(_mixed(left) + start_ps) + (end_ps or 0))
    colour, before = np.minimum(np.arange(len(graph.names)), graph.gpus), 0
    while (count := int(colour.max()) + 1) > before:
        own = colour.astype(np.uint64)
        signature = np.zeros_like(own)
        np.add.at(signature, source, _mixed(_mixed(own[target]) + kind))
        np.add.at(signature, target, _mixed(_mixed(~own[source]) + kind))
        colour, before = distinct(colour, signature)[1], count
    wide = distinct(colour[source], colour[target], kind)[1]
    folded = links[np.unique(wide, return_index=True)[1]]
    folded["source"], folded["target"] = colour[folded["source"]], colour[folded["target"]]
    folded["width"] = np.bincount(wide)
    folded["fan"] = folded["width"] // np.bincount(colour)[folded["source"]]
    folded["feeds"] = np.where(folded["feeds"] < 0, folded["feeds"], wide[folded["feeds"]])
    names = [graph.names[node] for node in np.unique(colour, return_index=True)[1].tolist()]
    return Graph(names, graph.domain, folded), wide


def _mixed(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    words = (words ^ words >> 30) * 0xBF58476D1CE4E5B9
    words = (words ^ words >> 27) * 0x94D049BB133111EB
    return np.asarray((words ^ words >> 31) + 0x9E3779B97F4A7C15)
