"""The rules of a `fabric`: first on its keys, and then on the graph that they make."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from simcore.errors import LimitError
from simcore.io.record_errors import nearest
from simcore.limits import MAX_ROUTE_LINKS
from simcore.model.fabric import SHAPE_KEYS, WITH_RAILS, Fabric, gpu_number, node_name
from simcore.model.pod import Pod
from simcore.topology.graph import switch_ports
from simcore.topology.wiring import Wiring, wiring_of
from simcore.validation.draft import PODS, Changes, Finding
from simcore.validation.ranges import written


def fabric_findings(pod: Pod, fabric: Fabric) -> list[Finding]:
    """Of a pod whose values are all in range."""
    on_keys = (_keys_fit_shape, _leaves_divide, _torus_fits, _rows_make_sense, _faults_have_rails)
    if found := [finding for rule in on_keys for finding in rule(pod, fabric)]:
        return found
    try:
        wiring = wiring_of(pod)
        on_graph = (_links_fit, _faults_name_links, _routes_exist)
        return [finding for rule in on_graph for finding in rule(pod, wiring)]
    except LimitError as error:
        message, details = error.message.removesuffix("."), {"field": "fabric"}
        return [Finding("size", error.code, message, details, [], error.remediation)]


def _topology(field: str, message: str, *fixes: Changes, note: str = "") -> Finding:
    return Finding(f"topology {field}", "VAL_TOPOLOGY", message, {"field": field}, [*fixes], note)


def _keys_fit_shape(pod: Pod, fabric: Fabric) -> Iterator[Finding]:
    """A named topology ignores the others' keys, so that a sweep can vary it."""
    for key, shapes in SHAPE_KEYS.items():
        if fabric.topology is None and getattr(fabric, key) is not None:
            message = f"fabric.{key} is given, but no topology that has it"
            yield _topology("fabric.topology", message, {"fabric.topology": shapes[0]})
            return
    if fabric.file is not None:
        note = "List its links under fabric.links, or let simrun or load_pod read the pod's file."
        yield _topology("fabric.file", "fabric.file cannot be read here", note=note)


def _leaves_divide(pod: Pod, fabric: Fabric) -> Iterator[Finding]:
    if (network := pod.scale_out) and network.spines and pod.pod_total > 1:
        uplinks = network.uplinks or network.nics_per_leaf
        if uplinks is None or uplinks % network.spines:
            message = f"scale_out.uplinks must divide evenly among {network.spines} spines"
            fix = {"scale_out.uplinks": -(-(uplinks or 1) // network.spines) * network.spines}
            yield _topology("scale_out.spines", message, fix)
    if fabric.shape not in SHAPE_KEYS["gpus_per_leaf"]:
        return
    sizes = {nodes * pod.node.gpu_count for nodes in pod.pod_nodes}
    size, field = fabric.gpus_per_leaf, "fabric.gpus_per_leaf"
    if size is None or any(gpus % size for gpus in sizes):
        common = math.gcd(*sizes)
        fixes = [{field: n} for n in _divisors(common, size or common // 2)]
        cause = f"is {size}, which does not divide" if size else "is missing, and must divide"
        yield _topology(field, f"{field} {cause} the pod's {max(sizes)} GPUs", *fixes[:3])
        return
    uplinks = fabric.uplinks or size
    if fabric.shape == "leaf_spine" and uplinks % (fabric.spines or 1):
        message = f"A leaf's {uplinks} uplinks do not divide evenly among {fabric.spines} spines"
        fix = {"fabric.spines": _divisors(uplinks, fabric.spines or 1)[0]}
        yield _topology("fabric.spines", message, fix)
    others = math.lcm(*(max(gpus // size - 1, 1) for gpus in sizes))
    if fabric.shape == "racks" and uplinks % others:
        message = f"A rack's {uplinks} uplinks do not divide evenly among {others} other racks"
        fewer = max(uplinks // others, 1) * others
        fixes = [{"fabric.uplinks": count} for count in (fewer, fewer + others)]
        yield _topology("fabric.uplinks", message, *fixes)


def _divisors(number: int, near: int) -> list[int]:
    """The nearest first."""
    small = [n for n in range(1, min(math.isqrt(number), 4096) + 1) if not number % n]
    return sorted({*small, *(number // n for n in small)}, key=lambda n: (abs(n - near), n))


def _torus_fits(pod: Pod, fabric: Fabric) -> Iterator[Finding]:
    if fabric.shape not in ("torus", "graph"):
        return
    gpus = max(pod.pod_nodes) * pod.node.gpu_count
    if len(set(pod.pod_nodes)) > 1:
        message = f"A {fabric.shape} needs pods of one size"
        yield _topology(PODS, message, {PODS: pod.pod_total})
    elif fabric.shape == "torus" and math.prod(fabric.sides) != gpus:
        side = _divisors(gpus, math.isqrt(gpus))[0]
        dims = (gpus // side, side) if 1 < side < gpus else (gpus,)
        cause = f"is {written(fabric.sides)}" if fabric.dims else "is missing"
        message = f"fabric.dims {cause}, and must multiply to the pod's {gpus} GPUs"
        yield _topology("fabric.dims", message, {"fabric.dims": dims})


def _rows_make_sense(pod: Pod, fabric: Fabric) -> Iterator[Finding]:
    if fabric.shape != "graph" or fabric.file is not None:
        return
    if not fabric.links:
        note = "List them under fabric.links, as in {a: gpu0, b: left}, or name a fabric.file."
        yield _topology("fabric.links", "The graph has no links", note=note)
    gpus = pod.pod_nodes[0] * pod.node.gpu_count
    neighbours: defaultdict[str, dict[str, int]] = defaultdict(dict)
    listed: dict[tuple[str, str], int] = {}
    for index, row in enumerate(fabric.links or ()):
        place, (a, b) = f"fabric.links[{index}]", map(node_name, (row.a, row.b))
        last = max(gpu_number(a) or 0, gpu_number(b) or 0)
        if a == b:
            yield _topology(place, f"{place} joins {a} to itself", note="Remove it.")
        elif last >= gpus:
            message = f"{place} names gpu{last}, but the pod's last is gpu{gpus - 1}"
            yield _topology(place, message, note="Count the GPUs from 0, or give the pod more.")
        elif (b, a) in listed:
            message = f"{place} is fabric.links[{listed[b, a]}] reversed, but links go both ways"
            yield _topology(place, message, note="Remove it, or give the first `count: 2`.")
        else:
            listed[a, b] = neighbours[a][b] = neighbours[b][a] = index
            continue
        return
    for name, others in neighbours.items():
        if len(others) == 1 and gpu_number(name) is None:
            place = f"fabric.links[{min(others.values())}]"
            guess = nearest(name, neighbours.keys() - {name})
            note = f"Did you mean {guess}?" if guess else "Link it to another node, or remove it."
            yield _topology(place, f"{place}: the switch {name} leads nowhere else", note=note)
            return


def _faults_have_rails(pod: Pod, fabric: Fabric) -> Iterator[Finding]:
    for index, fault in enumerate(pod.faults):
        if fabric.shape not in WITH_RAILS and (fault.rail, fault.rail_down) != (None, None):
            message = f"faults[{index}] is of a rail, and a {fabric.shape} has none"
            note = "Name a link, as in {link: [gpu0, gpu1], lanes: 1}."
            yield _topology(f"faults[{index}]", message, note=note)


def _links_fit(pod: Pod, wiring: Wiring) -> Iterator[Finding]:
    """In the ports of the GPUs and of the switches. A torus has its routers in its GPUs."""
    assert pod.fabric
    graph, switch = wiring.graph, pod.switch
    links = graph.links[graph.links["remote"] == 0]
    counts = np.bincount(links["source"], minlength=len(graph.names))
    if (most := int(counts[: graph.gpus].max())) > pod.node.gpu_ports:
        message = f"GPU ports {pod.node.gpu_ports} < required {most}, one for each link"
        details = {"required": most, "actual": pod.node.gpu_ports}
        fixes: list[Changes] = [{"node.gpu_ports": most}]
        yield Finding("ports", "VAL_PORTS_INSUFFICIENT", message, details, fixes)
    links = links[links["source"] >= graph.gpus]
    if pod.fabric.shape == "torus" or not len(links):
        return
    used = switch_ports(graph, pod.switch)
    if (needed := int(used.max())) > switch.radix:
        name = graph.names[int(used.argmax())]
        message = f"Switch radix {switch.radix} < required {needed}, for the links of {name}"
        found: dict[str, Any] = {"required": needed, "actual": switch.radix, "switch": name}
        fixes = [{"switch.radix": needed}, {"switch.breakout": True}]
        yield Finding("radix", "VAL_RADIX_EXCEEDED", message, found, fixes)
    if (fastest := float(links["lane_gbps"].max())) > switch.lane_rate_gbps:
        message = (
            f"A link of the graph has lanes of {written(fastest)} Gb/s; they must not exceed "
            f"switch.lane_rate_gbps, which is {written(switch.lane_rate_gbps)}"
        )
        allowed = f"at most {written(switch.lane_rate_gbps)} Gb/s"
        found = {"field": "fabric.links", "actual": fastest, "allowed": allowed}
        fixes = [{"switch.lane_rate_gbps": fastest}]
        yield Finding("graph_lane_rate", "VAL_PARAM_RANGE", message, found, fixes)


def _faults_name_links(pod: Pod, wiring: Wiring) -> Iterator[Finding]:
    graph = wiring.graph
    for index, (links, _, fault) in enumerate(wiring.outages):
        if fault.link and not len(links):
            a, b = map(node_name, fault.link)
            known = a if a in graph.names else nearest(a, graph.names) or graph.names[0]
            node = graph.names.index(known)
            ends = graph.links["target"][graph.links["source"] == node].tolist()
            others = [graph.names[end] for end in ends if not graph.names[end].startswith(known)]
            if ends and not others:  # its links are its router's
                ends = graph.links["target"][graph.links["source"] == ends[0]].tolist()
                others = [graph.names[end].partition(".")[0] for end in ends if end != node]
            field = f"faults[{index}].link"
            fixes = [{field: (known, nearest(b, others) or other)} for other in others[:1]]
            yield _topology(field, f"{field}: no link joins {a[:80]} and {b[:80]}", *fixes)


def _routes_exist(pod: Pod, wiring: Wiring) -> Iterator[Finding]:
    assert pod.fabric
    channels = 1
    for epoch, routes in wiring.folded.epochs:
        down = [
            (index, outage)
            for index, outage in enumerate(wiring.outages)
            if len(outage.links) and not outage.lanes and outage.fault.holds_at(epoch.time_ps)
        ]
        when = f" at {written(epoch.time_ps / 1e6)} us" if down else ""
        dead = [link for _, outage in down for link in wiring.graph.links[outage.links[:1]]]
        if pod.fabric.shape == "torus" and any(not link["remote"] for link in dead):
            link = next(link for link in dead if not link["remote"])
            names = (wiring.graph.names[link[end]] for end in ("source", "target"))
            source, target = (gpu_number(name.partition(".")[0]) or 0 for name in names)
            routes = routes._replace(cut_off=(source, target))
        if routes.cut_off:
            source, target = routes.cut_off
            mended = {f"faults[{i}].lanes": 1 for i, each in down if each.fault.lanes == 0}
            note = "Or remove the faults that take links down." if down else _join_note(pod)
            yield Finding(
                "unreachable",
                "VAL_UNREACHABLE",
                f"No route leads from gpu{source} to gpu{target}{when}",
                {"source": source, "target": target, "time_us": epoch.time_ps / 1e6},
                [mended] if mended else [],
                note if mended else note.replace("Or remove", "Remove"),
            )
            return
        if routes.channels > max(channels, pod.fabric.virtual_channels):
            channels, needed_when = routes.channels, when
    if channels > 1:
        actual = pod.fabric.virtual_channels
        yield Finding(
            "deadlock",
            "VAL_ROUTING_DEADLOCK",
            f"fabric.virtual_channels is {actual}, and the routes{needed_when} could deadlock on "
            f"fewer than {channels}",
            {"field": "fabric.virtual_channels", "required": channels, "actual": actual},
            [{"fabric.virtual_channels": channels}],
        )


def _join_note(pod: Pod) -> str:
    limit = f"A route may have {MAX_ROUTE_LINKS} links."
    if pod.fabric and pod.fabric.shape == "graph":
        return f"Add links that join them, directly or by switches: GPUs do not forward. {limit}"
    return f"Use more dimensions. {limit}"
