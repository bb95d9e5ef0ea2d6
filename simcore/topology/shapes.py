"""Each topology is a function that yields the links of one pod, and an entry in `SHAPES`."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import combinations

from simcore.model.fabric import Fabric, gpu_number, node_name
from simcore.model.pod import Pod
from simcore.model.scale_out import TRANSPORTS, ScaleOut
from simcore.topology.link import ROUTER, Link, Steering
from simcore.units import exact

# The pod, its fabric, the numbers of its GPUs, and what its switches' names start with.
Shape = Callable[[Pod, Fabric, range, str], Iterator[Link]]


def rails(pod: Pod, fabric: Fabric, gpus: range, prefix: str) -> Iterator[Link]:
    for rail in range(pod.switches):
        for gpu in gpus:
            yield from Link(f"gpu{gpu}", f"{prefix}rail{rail}", rail).both_ways()


def leaf_spine(pod: Pod, fabric: Fabric, gpus: range, prefix: str) -> Iterator[Link]:
    size = fabric.gpus_per_leaf or len(gpus)
    uplinks = fabric.uplinks or size
    spines = fabric.spines or uplinks
    for rail in range(pod.switches):
        name = f"{prefix}rail{rail}."
        for index, gpu in enumerate(gpus):
            yield from Link(f"gpu{gpu}", f"{name}leaf{index // size}", rail).both_ways()
        for leaf in range(_leaves(len(gpus), size)):
            for spine in range(spines):
                link = Link(f"{name}leaf{leaf}", f"{name}spine{spine}", rail)
                yield from link.both_ways(uplinks // spines)


def racks(pod: Pod, fabric: Fabric, gpus: range, prefix: str) -> Iterator[Link]:
    size = fabric.gpus_per_leaf or len(gpus)
    count = _leaves(len(gpus), size)
    for rail in range(pod.switches):
        name = f"{prefix}rail{rail}.rack"
        for index, gpu in enumerate(gpus):
            yield from Link(f"gpu{gpu}", f"{name}{index // size}", rail).both_ways()
        for a, b in combinations(range(count), 2):
            link = Link(f"{name}{a}", f"{name}{b}", rail)
            yield from link.both_ways((fabric.uplinks or size) // (count - 1))


def mesh(pod: Pod, fabric: Fabric, gpus: range, prefix: str) -> Iterator[Link]:
    for a, b in combinations(gpus, 2):
        yield from Link(f"gpu{a}", f"gpu{b}").both_ways()


def torus(pod: Pod, fabric: Fabric, gpus: range, prefix: str) -> Iterator[Link]:
    """Dimension order, forward from even coordinates on a tie, and channel 1 from the wrap on."""
    sides = fabric.sides
    for index, gpu in enumerate(gpus):
        name, router = f"gpu{gpu}", f"gpu{gpu}{ROUTER}"
        for dimension, side in enumerate(sides):
            stride = math.prod(sides[:dimension])
            at = index // stride % side
            for way in (1, -1)[: side - 1]:
                wraps = side > 3 and not 0 <= at + way < side
                steering = Steering(
                    layer=2 + dimension,
                    order=0 if wraps else 1 + (at if way > 0 else side - 1 - at),
                    climbs=wraps,
                    preference=2 * dimension + ((way > 0) != (at % 2 == 0)),
                )
                peer = gpu + ((at + way) % side - at) * stride
                yield Link(name, router, delay_ps=0, steering=Steering(layer=1, feeds=1))
                yield Link(router, f"gpu{peer}{ROUTER}", steering=steering)
        lanes = pod.link.lanes * pod.gpu_links
        yield Link(router, name, lanes=lanes, delay_ps=0, steering=Steering(2 + len(sides)))


def graph(pod: Pod, fabric: Fabric, gpus: range, prefix: str) -> Iterator[Link]:
    def placed(written: str) -> str:
        number = gpu_number(name := node_name(written))
        return prefix + name if number is None else f"gpu{gpus[number]}"

    for row in fabric.links or ():
        yield from Link(
            placed(row.a),
            placed(row.b),
            lanes=row.lanes,
            lane_gbps=None if row.lane_rate_gbps is None else exact(row.lane_rate_gbps),
            delay_ps=None if row.delay_ns is None else round(exact(row.delay_ns) * 1000),
            buffer_B=row.buffer_B,
        ).both_ways(row.count or 1)


SHAPES: dict[str, Shape] = {
    shape.__name__: shape for shape in (rails, leaf_spine, racks, mesh, torus, graph)
}


def network(pod: Pod, given: ScaleOut) -> Iterator[Link]:
    """PCIe, the NICs and their switches. A GPU that has several NICs has them as one."""
    values, node_gpus = given.resolved(), pod.node.gpu_count
    crossings, nodes = TRANSPORTS[given.transport].pcie_crossings, sum(pod.pod_nodes)
    used = min(given.nics or node_gpus, node_gpus)
    merged = Fraction(given.nics or node_gpus, used)
    wire_gbps = exact(given.nic_gbps) * exact(values["efficiency"])
    pcie_gbps = 8 * exact(given.pcie_GBps) / crossings

    def link(source: str, target: str, gbps: Fraction, delay_ps: int) -> Link:
        return Link(
            source,
            target,
            lanes=1,
            lane_gbps=gbps,
            delay_ps=delay_ps,
            buffer_B=given.buffer_B,
            remote=True,
        )

    pcie_ps = round(exact(given.pcie_delay_ns) * 10**3) * crossings
    for gpu in range(pod.gpu_total):
        nic = f"nic{gpu // node_gpus * used + gpu % node_gpus * used // node_gpus}"
        # A NIC reads no faster than it can send.
        yield link(f"gpu{gpu}", nic, min(pcie_gbps, wire_gbps * merged), pcie_ps)
        yield link(nic, f"gpu{gpu}", pcie_gbps, pcie_ps)

    wire_ps = round(exact(values["latency_us"]) * 10**6 / 2)
    groups, members = (used, nodes) if given.rail_optimised else (1, nodes * used)
    size = max(int(given.nics_per_leaf / merged), 1) if given.nics_per_leaf else members
    per_group = -(-members // size)
    for index in range(nodes * used):
        leaf = index % groups * per_group + index // groups // size
        wire = link(f"nic{index}", f"net.leaf{leaf}", wire_gbps * merged, wire_ps)
        yield from wire.both_ways()
    uplinks = given.uplinks or math.ceil(size * merged)
    spines = given.spines or uplinks
    for leaf in range(_leaves(groups * per_group, 1)):
        for spine in range(spines):
            wire = link(f"net.leaf{leaf}", f"net.spine{spine}", wire_gbps, wire_ps)
            yield from wire.both_ways(uplinks // spines)


def links_of(pod: Pod, fabric: Fabric) -> Iterator[Link]:
    """Of all its pods, and of the network between them."""
    first = 0
    for index, nodes in enumerate(pod.pod_nodes):
        gpus = range(first, first := first + nodes * pod.node.gpu_count)
        prefix = f"pod{index}." if pod.pod_total > 1 else ""
        yield from SHAPES[fabric.shape](pod, fabric, gpus, prefix)
    if pod.scale_out and pod.pod_total > 1:
        yield from network(pod, pod.scale_out)


def _leaves(members: int, size: int) -> int:
    """How many need uplinks: a single one has none."""
    count = -(-members // size)
    return count if count > 1 else 0
