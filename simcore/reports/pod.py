"""The pod, drawn and listed."""

import math
from collections.abc import Collection, Iterable

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from simcore.compile.links import max_loads
from simcore.model.fabric import UNLIMITED
from simcore.model.pod import Fault, Pod
from simcore.reports.page import Section, Table
from simcore.reports.svg import Chart, is_narrow, width_of
from simcore.reports.theme import BLUE, GREY, MUTED, ORANGE, PAPER, TINT
from simcore.reports.topology_sketch import Sketch, sketch
from simcore.reports.words import number, short, time
from simcore.units import counted, format_size

_HEIGHT = 270
_RAIL_Y, _NODE_Y, _NODE_HEIGHT = 52, 160, 72  # where the links begin and end, from the top
_MOST_IN_A_NODE = 144
_SOFTWARE = {
    "ideal": "Ideal: no cost",
    "typical": "Typical costs, not calibrated",
    "custom": "Costs given, not calibrated",
}


def section(pod: Pod, used: Collection[int], topic: str = "Pod") -> Section:
    """`used` are the GPUs that have a rank."""
    switches = counted(pod.switches, "switch")
    wiring = pod.topology if pod.fabric and pod.fabric.shape != "rails" else switches
    finding = f"{pod.gpu_total:,} GPUs on {wiring}, with {number(pod.gpu_GBps)} GB/s a GPU"
    note = "Every GPU has a link to every switch, so any two are one hop apart. A square is a GPU"
    if pod.pod_total > 1:
        finding = f"{pod.gpu_total:,} GPUs in {pod.pod_total:,} pods, joined by a network"
        note = "The first pod is drawn; traffic between pods goes through NICs. A square is a GPU"
    if pod.faults:
        finding += f"; {counted(len(pod.faults), 'fault')}"
    tables = [
        Table(short(pod.name), (), _facts(pod)),
        Table("Faults", ("Where", "What", "From", "Until"), list(map(_fault, pod.faults)), 2),
    ]
    if pod.fabric and pod.fabric.shape != "rails":
        drawn = sketch(pod)
        note = (
            "A square is a GPU, and a circle a switch" if drawn["switches"] else "A square is a GPU"
        )
        note += "." if drawn["is_whole"] else "; alike switches and wires are drawn as one."
        chart = Chart(f"The wiring of {pod.topology}", 330, lambda figure: _wire(figure, drawn))
        return Section(topic, finding, note, chart, tables)
    if len(used) < pod.gpu_total:
        note += "; a hollow one has no rank"
    if any(fault.gpu is not None for fault in pod.faults):
        note += "; a cross marks a fault"
    if any(fault.rail_down is not None for fault in pod.faults):
        note += "; a dashed switch is or goes down"
    if pod.node.gpu_count > _MOST_IN_A_NODE:
        note += f"; the first {_MOST_IN_A_NODE} of a node are drawn"
    description = f"{counted(pod.pod_nodes[0], 'node')}, each linked to {switches}"
    return Section(
        topic,
        finding,
        f"{note}.",
        Chart(description, _HEIGHT, lambda figure: _draw(figure, pod, set(used))),
        tables,
    )


def _facts(pod: Pod) -> list[tuple[str, str]]:
    node, link, switch = pod.node, pod.link, pod.switch
    software = _SOFTWARE.get(pod.software, "")
    if not software and (fit := pod.calibration):
        software = (
            f"Calibrated as {short(fit.pod)} on {counted(fit.measurements, 'measurement')}: error "
            f"{fit.median_error_pct:.1f}% in the median, {fit.worst_error_pct:.1f}% at worst"
        )
    speed = f", speed × {node.speed_factor:g}" if node.speed_factor != 1 else ""
    reducing = ", reducing" if switch.reduction else ""
    header = f" + {link.header_B} B header" if link.header_B else ""
    network = []
    if (given := pod.scale_out) and pod.pod_total > 1:
        nics = f"{counted(given.nics or node.gpu_count, 'NIC')} × {given.nic_gbps:g} Gb/s a node"
        network = [("Pods", f"{pod.pod_total:,}"), ("Network", f"{given.transport}, {nics}")]
    return [
        *network,
        ("Nodes", f"{sum(pod.pod_nodes):,} × {counted(node.gpu_count, 'GPU')}{speed}"),
        ("Link", f"{counted(link.lanes, 'lane')} × {link.lane_rate_gbps:g} Gb/s"),
        *_fabric_facts(pod, f"radix {switch.radix}{reducing}"),
        ("Delays", f"{link.delay_ns:g} ns a wire, {switch.fwd_delay_ns:g} ns a switch"),
        *([("GPU", node.gpu.upper())] if node.gpu else []),
        ("HBM", f"{number(node.hbm_bw_gbps)} GB/s, {time(node.read_latency_us)} to read"),
        ("Line", f"{node.cache_line_B} B{header}"),
        ("Software", software),
    ]


def _fabric_facts(pod: Pod, switch: str) -> list[tuple[str, str]]:
    if not (fabric := pod.fabric):
        return [("Switches", f"{pod.switches} × {switch}")]
    buffer = fabric.buffer_B or "64 KiB, or two credit loops if more"
    framing = f", {fabric.efficiency:.0%} efficient" if fabric.efficiency < 1 else ""
    loads = f"{max_loads(pod):,} loads" if max_loads(pod) else UNLIMITED
    return [
        ("Topology", f"{pod.topology}, {counted(pod.gpu_links, 'link')} a GPU{framing}"),
        *([] if fabric.shape in ("mesh", "torus") else [("Switches", switch)]),
        ("Buffers", format_size(buffer) if isinstance(buffer, int) else buffer),
        ("Window", loads),
        ("Routing", f"{fabric.routing}, {counted(fabric.virtual_channels, 'virtual channel')}"),
    ]


def _fault(fault: Fault) -> tuple[str, ...]:
    where = f"Switch {fault.rail_down}" if fault.gpu is None else f"GPU {fault.gpu}"
    if fault.link or fault.rail is not None:
        where = short(" – ".join(fault.link)) if fault.link else f"Rail {fault.rail}"
    effects = [] if not fault.lanes else [f"{counted(fault.lanes, 'lane')} a link"]
    effects += [] if fault.speed is None else [f"compute at {fault.speed:.0%} speed"]
    return (
        where,
        ", ".join(effects) or "down",
        time(fault.from_us) if fault.from_us else "the start",
        "the end" if fault.until_us is None else time(fault.until_us),
    )


def _places(count: int, room: int, notable: Iterable[int]) -> list[int | None]:
    """Which of `count` things get the `room` places, with None for a gap."""
    if count <= room:
        return list(range(count))
    wanted = list(dict.fromkeys([0, count - 1, *sorted(notable), *range(room)]))
    places: list[int | None] = []
    while not places or len(places) > room:
        chosen, wanted, places = sorted(wanted[:room]), wanted[:room][:-1], []
        for index in chosen:
            places += [index] if not index or index - 1 in chosen else [None, index]
    return places


def _wire(figure: Figure, drawn: Sketch) -> None:
    figure.set_layout_engine("none")
    axes, alpha = figure.add_axes((0, 0, 1, 1)), min(0.7, 8 / math.sqrt(len(drawn["wires"]) + 1))
    axes.set(xlim=(0, drawn["width"]), ylim=(drawn["height"], 0), aspect="equal")
    axes.set_axis_off()
    wires = [point for wire in drawn["wires"] for point in (*wire, (math.nan, math.nan))]
    axes.plot(*zip(*wires, strict=True), color=BLUE, lw=0.7, alpha=alpha)
    size = drawn["gpu_size"] * 330 / max(drawn["width"], drawn["height"])
    axes.plot(*zip(*drawn["gpus"], strict=True), "s", color=BLUE, ms=max(size, 1.5), mew=0)
    axes.plot(*zip(*drawn["switches"], strict=True), "o", mec=BLUE, mfc=TINT, ms=11)


def _draw(figure: Figure, pod: Pod, used: set[int]) -> None:
    figure.set_layout_engine("none")
    width, axes = width_of(figure), figure.add_axes((0, 0, 1, 1))
    axes.set(xlim=(0, width), ylim=(_HEIGHT, 0))
    axes.set_axis_off()
    down = {fault.rail_down for fault in pod.faults if fault.rail_down is not None}
    faulty = {fault.gpu for fault in pod.faults if fault.gpu is not None}
    count, per_node = pod.pod_nodes[0], min(pod.node.gpu_count, _MOST_IN_A_NODE)
    room = int(width / max(34, 12 * math.sqrt(per_node)))
    nodes = _places(
        count, max(room, 3), {gpu // pod.node.gpu_count for gpu in faulty} & {*range(count)}
    )
    pitch = width / len(nodes)
    squares: dict[tuple[bool, bool], list[tuple[float, float]]] = {}
    side, columns = max(
        (min((pitch - 10) / across, (_NODE_HEIGHT - 8) / math.ceil(per_node / across), 34), across)
        for across in range(1, per_node + 1)
        if per_node % across == 0 or per_node > 16
    )
    lines = math.ceil(per_node / columns)
    ends, bottom = [], _NODE_Y + lines * side + 8
    for place, node in enumerate(nodes):
        x = (place + 0.5) * pitch
        if node is None:
            axes.text(x, (_NODE_Y + bottom) / 2, "…", ha="center", va="center")
            continue
        _box(axes, x, _NODE_Y, columns * side + 6, bottom - _NODE_Y, fc="none", ec=GREY)
        axes.text(x, bottom + 14, str(node), ha="center", color=MUTED, size=11)
        across_x = [x + (column - (columns - 1) / 2) * side for column in range(columns)]
        ends += across_x if lines == 1 and len(nodes) * per_node <= 18 else [x]
        for index in range(per_node):
            gpu = node * pod.node.gpu_count + index
            centre = across_x[index % columns], _NODE_Y + 4 + (index // columns + 0.5) * side
            squares.setdefault((gpu in faulty, gpu in used), []).append(centre)
    for (fault, busy), points in squares.items():
        colour, (xs, ys) = ORANGE if fault else BLUE, zip(*points, strict=True)
        axes.plot(xs, ys, "s", ms=side * 0.72, mec=colour, mfc=colour if busy else "none")
        if fault:
            axes.plot(xs, ys, "x", ms=side * 0.5, mew=1.6, color=PAPER if busy else colour)
    caption = f"{counted(count, 'node')} of {counted(pod.node.gpu_count, 'GPU')}"
    axes.text(width / 2, bottom + 32, caption, ha="center", color=MUTED)
    _draw_rails(axes, _places(pod.switches, 6 if is_narrow(figure) else 18, down), down, ends)
    axes.text(width / 2, 14, counted(pod.switches, "switch"), ha="center", color=MUTED)


def _draw_rails(axes: Axes, rails: list[int | None], down: set[int], ends: list[float]) -> None:
    pitch = float(axes.get_xlim()[1]) / len(rails)
    for place, rail in enumerate(rails):
        x, label = (place + 0.5) * pitch, "…"
        if rail is not None:
            colour, dashes = (ORANGE, "--") if rail in down else (BLUE, "-")
            links = [[(x, _RAIL_Y), (end, _NODE_Y)] for end in ends]
            alpha = 0.45 if len(rails) * len(ends) < 100 else 0.25
            axes.add_collection(LineCollection(links, color=colour, ls=dashes, lw=0.8, alpha=alpha))
            _box(axes, x, _RAIL_Y - 28, min(pitch - 6, 110), 28, fc=TINT, ec=colour, ls=dashes)
            label = f"switch {rail}" if pitch > 120 else str(rail)
            if rail in down and pitch > 60:
                label += " down"
        axes.text(x, _RAIL_Y - 10, label, ha="center")


def _box(axes: Axes, x: float, top: float, width: float, height: float, **style: str) -> None:
    box = FancyBboxPatch((x - width / 2, top), width, height, "round,pad=0,rounding_size=4")
    axes.add_patch(box).update({"zorder": 3, **style})
