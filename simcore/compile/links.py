"""A valid pod's fabric as the links of a Program."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from simcore.compile.hardware import Hardware
from simcore.engine.program import NEVER, NO_NODE, Link, LinkChange, Program, dtype_of
from simcore.errors import LimitError
from simcore.limits import MAX_LINE_PS
from simcore.model.arrays import Ints, joined, unique_objects
from simcore.model.fabric import ROUTINGS, UNLIMITED
from simcore.model.pod import Pod
from simcore.topology.graph import LARGEST, Graph
from simcore.topology.wiring import Wiring, wiring_of

OWN_LINKS = ("reader", "reads", "writes")  # of each GPU, after the wires


def simulated_wiring(pod: Pod, *, by_line: bool) -> Wiring:
    """`rate` folds what stays alike, unless a hash tells the paths apart."""
    assert pod.fabric
    wiring = wiring_of(pod)
    return wiring if by_line or pod.fabric.routing == "hash" else wiring.folded


def with_links(program: Program, pod: Pod, wiring: Wiring) -> Program:
    assert pod.fabric
    graph, hardware = wiring.graph, Hardware.of(pod)
    wires = np.zeros(len(graph.links), dtype_of(Link))
    for name in wires.dtype.names or ():
        wires[name] = graph.links[name]
    processes = program.processes.copy()
    processes["domain"] = graph.domain
    ports, rates = _ports(wiring_of(pod).graph)
    processes["ports"] = np.maximum(ports, 1)
    processes["port_Bps"] = np.maximum(rates / processes["ports"], 1)

    own = np.zeros((graph.gpus, len(OWN_LINKS)), wires.dtype)
    own["source"] = own["target"] = own["feeds"] = NO_NODE
    own["width"] = own["fan"] = 1
    own["Bps"], own["line_bytes"] = hardware.memory_Bps, hardware.line_bytes
    readers, _, writes = own.T
    readers["Bps"], readers["line_bytes"] = np.clip(rates, 1, 2**62), pod.wire_line_B
    readers["buffer_bytes"] = min((max_loads(pod) or 0) * pod.wire_line_B, LARGEST)
    writes["layer"] = wires["layer"].max() + 1

    tables, table_of = unique_objects([routes.distances for _, routes in wiring.epochs])
    changes, before = [], wires["Bps"]
    for (epoch, _), table in zip(wiring.epochs, table_of.tolist(), strict=True):
        _refuse_slow(pod, graph, epoch.Bps)
        rows = np.zeros(len(changed := np.flatnonzero(epoch.Bps != before)), dtype_of(LinkChange))
        rows["time_ps"], rows["link"], rows["Bps"] = epoch.time_ps, changed, epoch.Bps[changed]
        rows["first_distance"] = table * tables[0].size
        changes.append(rows)
        before = epoch.Bps
    changes.append(np.array([(NEVER, 0, 0, 0)], dtype_of(LinkChange)))
    return replace(
        program,
        processes=processes,
        links=np.concatenate([wires, own.ravel()]),
        first_link=graph.first_link.astype(np.int32),
        distances=np.concatenate(tables, axis=None),
        link_changes=joined(changes, dtype_of(LinkChange))[0],
        channels=max(routes.channels for _, routes in wiring.epochs),
        routing=ROUTINGS.index(pod.fabric.routing),
    )


def max_loads(pod: Pod) -> int | None:
    """The lines that a GPU may have in flight; None if there is no limit."""
    assert pod.fabric
    given = pod.fabric.max_loads
    return None if given == UNLIMITED else int(given or 2 * loads_in_round_trip(pod))


def loads_in_round_trip(pod: Pod) -> int:
    """The lines that a GPU's ports take in the longest idle round trip."""
    hardware, epochs = Hardware.of(pod), wiring_of(pod).folded.epochs
    hops = max(routes.most_links for _, routes in epochs)
    trip_ps = hardware.read_latency_ps + 2 * max(routes.longest_ps for _, routes in epochs)
    trip_ps += math.ceil(hops * hardware.wire_ps + 2 * hardware.memory_ps)
    return math.ceil(Fraction(trip_ps) / hardware.wire_ps * hardware.ports) + 1


def under_one_switch(pod: Pod) -> Ints:
    """A number for each GPU, which those share that are wired to the same switches."""
    graph = wiring_of(pod).graph
    links, first = graph.links, graph.first_link.tolist()
    known: dict[frozenset[int], int] = {}
    numbers = []
    for gpu in range(graph.gpus):
        ports = links[first[gpu] : first[gpu + 1]]
        ends = frozenset(ports["target"][ports["remote"] == 0].tolist())
        if min(ends, default=0) < graph.gpus:
            ends = frozenset([-1 - gpu])
        numbers.append(known.setdefault(ends, len(known)))
    return np.array(numbers)


def _ports(graph: Graph) -> tuple[Ints, NDArray[np.float64]]:
    """Each GPU's links inside its pod, and their bytes a second together."""
    ports = graph.links[(graph.links["source"] < graph.gpus) & (graph.links["remote"] == 0)]
    counts = np.bincount(ports["source"], minlength=graph.gpus)
    return counts, np.bincount(ports["source"], ports["Bps"], graph.gpus).astype(float)


def _refuse_slow(pod: Pod, graph: Graph, Bps: Ints) -> None:
    slow = (Bps > 0) & (graph.links["line_bytes"] * 1e12 > MAX_LINE_PS * Bps.astype(float))
    if slow.any():
        raise LimitError(
            f"{pod.name}: one line would take over {MAX_LINE_PS // 10**6} µs on the link "
            f"{graph.name_of(int(slow.argmax()))}, which is the limit.",
            "Raise its lanes or their rate, or make the line smaller.",
        )
