"""What a pod's faults do to the links of its graph."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simcore.model.arrays import Ints
from simcore.model.fabric import node_name
from simcore.model.pod import Fault, Pod
from simcore.topology.graph import Graph
from simcore.topology.link import ROUTER


class Outage(NamedTuple):
    links: Ints
    lanes: int  # that each has left
    fault: Fault


class Epoch(NamedTuple):
    """A time from which on no link changes."""

    time_ps: int
    Bps: Ints  # of each link; 0 while it is down


def outages_of(pod: Pod, graph: Graph) -> list[Outage]:
    """For each fault. Its links are none if it only slows compute, or names no link."""
    links = graph.links
    # A GPU's router goes by the GPU's name.
    number = {name: index for index, name in enumerate(graph.names)}
    owner = np.array([number.get(name.removesuffix(ROUTER), number[name]) for name in graph.names])
    source, target = owner[links["source"]], owner[links["target"]]
    wires = source != target
    outages = []
    for fault in pod.faults:
        if fault.link:
            nodes = (number.get(node_name(name)) for name in fault.link)
            a, b = (-1 if node is None else owner[node] for node in nodes)
            hit = ((source == a) & (target == b)) | ((source == b) & (target == a))
        elif fault.gpu is None:
            hit = links["rail"] == (fault.rail_down if fault.rail is None else fault.rail)
        else:
            hit = ((source == fault.gpu) | (target == fault.gpu)) & (links["remote"] == 0)
            hit &= fault.lanes is not None
        outages.append(Outage(np.flatnonzero(hit & wires), fault.lanes or 0, fault))
    return outages


def epochs_of(graph: Graph, outages: list[Outage]) -> Iterator[Epoch]:
    """The first is at time 0. Where faults overlap, the fewest lanes count."""
    healthy, lanes = graph.links["Bps"], graph.links["lanes"]
    outages = [outage for outage in outages if len(outage.links)]
    edges = {edge for outage in outages for edge in outage.fault.span_ps if edge is not None}
    for time_ps in sorted({0, *edges}):
        left = lanes.copy()
        for links, most, fault in outages:
            if fault.holds_at(time_ps):
                left[links] = np.minimum(left[links], most)
        Bps = healthy // lanes * left + healthy % lanes * left // lanes
        yield Epoch(time_ps, np.maximum(Bps, left > 0))
