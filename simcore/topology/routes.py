"""The distances that routes follow, and what they need. GPUs never forward."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcore.limits import MAX_ROUTE_LINKS
from simcore.model.arrays import Ints, runs
from simcore.topology.graph import Graph

NO_ROUTE = 255

Distances = NDArray[np.uint8]  # destination × node, in links
Mask = NDArray[np.bool_]

_CELLS = 1 << 21  # destinations × links at a time


class Routes(NamedTuple):
    distances: Distances
    cut_off: tuple[int, int] | None  # a source and a destination that no route joins
    channels: int  # that the routes use
    longest_ps: int  # the idle latency of the slowest route inside a pod
    most_links: int  # of one route


def routes_over(graph: Graph, up: Mask) -> Routes:
    links = graph.links[up]
    distances = _distances(graph, links)
    ports, onward = links[links["source"] < graph.gpus], links[links["source"] >= graph.gpus]
    cut_off, turns, longest_ps, farthest = None, 0, 0, 0
    for chunk in _chunks(graph.gpus, len(links)):
        gpus, table = np.arange(graph.gpus)[chunk], distances[chunk]
        taken, reached = _first_links(graph, ports, gpus, table)
        if not (cut_off or reached.all()):
            target, source = np.argwhere(~reached)[0].tolist()
            cut_off = source, int(gpus[target])
        bumps, latencies_ps = (more[:, ports["target"]] for more in _ahead(onward, table))
        turns = max(turns, bumps[taken].max(initial=0))
        farthest = max(farthest, table[:, ports["target"]][taken].max(initial=0))
        inside = taken & (ports["remote"] == 0)
        longest_ps = max(longest_ps, (latencies_ps + ports["delay_ps"])[inside].max(initial=0))
    wraps = links["climbs"][links["layer"] > 1].any()  # of a topology that steers its routes
    channels = 1 + max(int(turns), int(wraps))
    return Routes(distances, cut_off, channels, int(longest_ps), int(farthest) + 1)


def _distances(graph: Graph, links: NDArray[np.void]) -> Distances:
    """A breadth-first search from all GPUs at once, with a bit for each."""
    gpus, nodes = graph.gpus, len(graph.names)
    links = links[links["source"] >= gpus]
    first, _ = runs(links["source"])
    distances = np.full((nodes, gpus), NO_ROUTE, np.uint8)
    np.fill_diagonal(distances, 0)
    for chunk in _chunks(gpus, len(links) // 8):
        table = distances[:, chunk]
        seen = frontier = np.packbits(table == 0, axis=1)
        for level in range(1, MAX_ROUTE_LINKS if len(links) else 0):
            reached = np.zeros_like(seen)
            reached[links["source"][first]] = np.bitwise_or.reduceat(
                frontier[links["target"]], first
            )
            frontier = reached & ~seen
            if not frontier.any():
                break
            seen = seen | frontier
            table[np.unpackbits(frontier, axis=1, count=table.shape[1]).view(bool)] = level
    return np.ascontiguousarray(distances.T)


def _first_links(
    graph: Graph, ports: NDArray[np.void], gpus: Ints, table: Distances
) -> tuple[Mask, Mask]:
    """For these destinations: the ports that begin a route, and the GPUs that have one."""
    source, own = ports["source"], gpus[:, None]
    serves = (graph.domain[own] != graph.domain[source]) == ports["remote"]
    distance = np.where(serves & (own != source), table[:, ports["target"]], NO_ROUTE)
    least = np.full((len(gpus), graph.gpus), NO_ROUTE, np.uint8)
    if len(first := runs(source)[0]):
        least[:, source[first]] = np.minimum.reduceat(distance, first, axis=1)
    taken = (distance == least[:, source]) & (distance != NO_ROUTE)
    return taken, (least != NO_ROUTE) | (own == np.arange(graph.gpus))


def _ahead(links: NDArray[np.void], table: Distances) -> tuple[Ints, Ints]:
    """From each node on: the most changes of channel after a climb, and the longest latency."""
    after_climb, after_descent, latency_ps = np.zeros((3, *table.shape), np.int64)
    distance = table[:, links["source"]]
    row, link = np.nonzero(distance == table[:, links["target"]].astype(np.int16) + 1)
    level = distance[row, link]
    order = np.argsort(level, kind="stable")
    for chosen in np.split(order, runs(level[order])[0][1:]):
        taken = link[chosen]
        here, there = ((row[chosen], links[end][taken]) for end in ("source", "target"))
        climbs = links["climbs"][taken] * (links["layer"][taken] == 1)
        later = np.where(climbs, after_climb[there], after_descent[there])
        np.maximum.at(after_climb, here, later)
        np.maximum.at(after_descent, here, later + climbs)
        np.maximum.at(latency_ps, here, latency_ps[there] + links["delay_ps"][taken])
    return after_climb, latency_ps


def _chunks(count: int, width: int) -> Iterator[slice]:
    stride = max(_CELLS // max(width, count), 1)
    return (slice(low, low + stride) for low in range(0, count, stride))
