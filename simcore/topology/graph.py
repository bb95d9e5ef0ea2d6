"""A pod's links as arrays, with every default filled in."""

import math
from fractions import Fraction
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcore.errors import LimitError
from simcore.limits import MAX_FABRIC_GPUS, MAX_FABRIC_LINKS, MAX_FABRIC_NODES
from simcore.model.arrays import Ints
from simcore.model.fabric import UNLIMITED, Fabric
from simcore.model.operations import NONE
from simcore.model.pod import Pod, ScaleUpSwitch
from simcore.topology.link import Link
from simcore.topology.shapes import links_of
from simcore.units import exact

USUAL_BUFFER_B = 64 * 1024  # an InfiniBand switch's 1,000 credits of 64 B
LARGEST = 2**46  # of a buffer, a delay or a rate here, so that the engine's sums fit 64 bits

# Of one link. Those that the engine's `Link` has too mean what they do there.
_PHYSICAL = ("lanes", "lane_gbps", "Bps", "line_bytes", "delay_ps", "credit_ps", "buffer_bytes")
_STEERING = ("layer", "order", "climbs", "preference", "feeds")
LINK = np.dtype(
    [
        (name, "f8" if name == "lane_gbps" else "i8")
        for name in ("source", "target", "rail", "remote", *_PHYSICAL, *_STEERING, "width", "fan")
    ]
)


class Graph(NamedTuple):
    """Its nodes are the GPUs and then the switches. Its links are in order of their sources."""

    names: list[str]
    domain: Ints  # of each GPU
    links: NDArray[np.void]

    @property
    def gpus(self) -> int:
        return len(self.domain)

    @property
    def first_link(self) -> Ints:
        return np.searchsorted(self.links["source"], np.arange(len(self.names) + 1))

    def name_of(self, link: int) -> str:
        return " → ".join(self.names[self.links[end][link]] for end in ("source", "target"))


def build_graph(pod: Pod, fabric: Fabric) -> Graph:
    """Of a pod whose values are in range. Raises `LimitError`."""
    _refuse_over(pod, pod.gpu_total, MAX_FABRIC_GPUS, "GPUs")
    yielded = list(islice(links_of(pod, fabric), MAX_FABRIC_LINKS + 1))
    _refuse_over(pod, len(yielded), MAX_FABRIC_LINKS, "links, counting each direction")
    gpus = pod.gpu_total
    number = {f"gpu{gpu}": gpu for gpu in range(gpus)}
    ends = [[number.setdefault(name, len(number)) for name in link[:2]] for link in yielded]
    _refuse_over(pod, len(number) - gpus, MAX_FABRIC_NODES, "switches and NICs")

    @cache
    def physical(link: Link, from_gpu: bool, to_gpu: bool) -> tuple[float, ...]:
        return link.rail, link.remote, *_physical(pod, fabric, link, from_gpu, to_gpu)

    usual = (1, 0, False, 0, 0)
    links = np.array(
        [
            (
                source,
                target,
                *physical(Link("", "", *link[2:-1]), source < gpus, target < gpus),
                *(link.steering or usual),
                1,
                1,
            )
            for link, (source, target) in zip(yielded, ends, strict=True)
        ],
        LINK,
    )
    _order_routes(
        links, list(number), gpus, np.array([not link.steering for link in yielded], bool)
    )
    order = np.argsort(links["source"], kind="stable")
    place = np.argsort(order)
    links["feeds"] = np.where(links["feeds"], place[np.arange(len(links)) + links["feeds"]], NONE)
    domain = np.repeat(np.arange(pod.pod_total), np.array(pod.pod_nodes) * pod.node.gpu_count)
    return Graph(list(number), domain, links[order])


def switch_ports(graph: Graph, switch: ScaleUpSwitch) -> Ints:
    """For each node, the ports that its links take if it is a switch inside a pod."""
    links = graph.links[(graph.links["remote"] == 0) & (graph.links["source"] >= graph.gpus)]
    used = np.zeros(len(graph.names), np.int64)
    for lanes in np.unique(links["lanes"]).tolist():
        count = np.bincount(links["source"][links["lanes"] == lanes], minlength=len(used))
        per_port = max(switch.per_port_lanes // lanes, 1) if switch.breakout else 1
        used += -(-count // per_port) * -(-lanes // switch.per_port_lanes)
    return used


def credit_loop_bytes(Bps: int, line_bytes: int, latency_ps: int) -> int:
    """The whole lines that a link sends until the first one's credit is back."""
    return (1 + math.ceil(Fraction(Bps * latency_ps, line_bytes * 10**12))) * line_bytes


def _physical(
    pod: Pod, fabric: Fabric, link: Link, from_gpu: bool, to_gpu: bool
) -> tuple[float, ...]:
    lanes, lane_gbps = (
        link.lanes or pod.link.lanes,
        link.lane_gbps or exact(pod.link.lane_rate_gbps),
    )
    wire_ps = link.delay_ps
    if wire_ps is None:
        trunk_ns = None if from_gpu or to_gpu else fabric.trunk_delay_ns
        wire_ps = round(exact(trunk_ns or pod.link.delay_ns) * 1000)
    efficiency, line_bytes, switch_ps = Fraction(1), pod.node.cache_line_B, 0
    buffer_B = link.buffer_B
    if not link.remote:
        efficiency, line_bytes = exact(fabric.efficiency), pod.wire_line_B
        buffer_B = buffer_B or fabric.buffer_B
        if not to_gpu:
            switch_ns = exact(pod.switch.fwd_delay_ns) + exact(pod.switch.serialization_ns)
            switch_ps = round(switch_ns * 1000)
    if wire_ps + switch_ps > LARGEST:
        raise LimitError(
            f"{pod.name}: a link of its fabric would take over {LARGEST // 10**12} s.",
            "Lower the delays of the wires and of the switch.",
        )
    Bps = min(max(math.floor(lanes * lane_gbps * efficiency * 10**9 / 8), 1), 2**62)
    if buffer_B is None:
        buffer_B = max(
            USUAL_BUFFER_B, 2 * credit_loop_bytes(Bps, line_bytes, 2 * wire_ps + switch_ps)
        )
    held = 0 if buffer_B == UNLIMITED else min(int(buffer_B), LARGEST)
    return lanes, float(lane_gbps), Bps, line_bytes, wire_ps + switch_ps, wire_ps, held


def _order_routes(
    links: NDArray[np.void], names: list[str], gpus: int, chosen: NDArray[np.bool_]
) -> None:
    """Ranks the nodes by their distance from the nearest GPU, and then by name.

    A link climbs if it leads to a higher rank. So within one channel a route climbs and then
    descends, and no waits form a cycle. Its `order` says so by heights, which alike nodes share.
    """
    source, target = links["source"][chosen], links["target"][chosen]
    distance = np.where(np.arange(len(names)) < gpus, 0, len(names))
    while len(reached := target[distance[source] + 1 < distance[target]]):
        distance[reached] = distance[distance < len(names)].max() + 1
    rank = np.argsort(np.lexsort((np.array(names), distance)))
    climbs = (rank[target] > rank[source]) | (source < gpus)
    height = [0] * len(names)
    rising = np.flatnonzero(climbs & (target >= gpus))
    rising = rising[np.argsort(rank[source[rising]])]
    for low, high in zip(source[rising].tolist(), target[rising].tolist(), strict=True):
        height[high] = max(height[high], height[low] + 1)
    heights = np.array(height)[source]
    links["climbs"][chosen] = climbs
    links["order"][chosen] = np.where(climbs, heights, 2 * max(height) + 1 - heights)


def _refuse_over(pod: Pod, count: int, most: int, what: str) -> None:
    if count > most:
        raise LimitError(
            f"{pod.name} has more than {most:,} {what}, which is the limit for a `fabric`.",
            "Make the pod smaller, or leave out its `fabric` block.",
        )
