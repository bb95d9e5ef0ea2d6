"""The flow viewer: a fabric's links coloured by their load over time, and their transfers.

It needs no script. Radio buttons choose the time, and a link's anchor shows its panel.
"""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcore.errors import option
from simcore.model.arrays import Ints, runs
from simcore.reports.page import Section, Table
from simcore.reports.topology_layout import SIZE, Layout, Point, lay_out
from simcore.reports.words import share, short, time
from simcore.results.flows import ranks_of
from simcore.results.link_recording import HBM
from simcore.results.links import Links
from simcore.results.result import Result
from simcore.units import counted, format_size

_FRAMES, _MOST_DRAWN, _TRANSFERS, _BUSIEST = 16, 1500, 6, 8
# The shades: from what share of the time a link is busy; the last is for one without credit.
_LOADS = (0, 0.005, 0.2, 0.4, 0.6, 0.8)
_STALLED = 0.1
LEGEND = (
    *("idle", "under 20%", "20%", "40%", "60%", "80% or more"),
    "no credit for 10% or more",
)


class Viewer(NamedTuple):
    frames: list[str]  # the times on offer; the first is the whole run
    end: str
    pictures: list[dict[str, Any]]
    panels: list[dict[str, Any]]
    shadings: list[list[int]]  # each distinct row of a shade for each frame
    busiest: list[dict[str, Any]]
    legend: tuple[str, ...] = LEGEND


def section(run: Result, links: Links) -> Section:
    rows = links.most_loaded(_BUSIEST)
    if not rows:
        return Section("Links", "No data moved over the links")
    top, stalls = rows[0], links.stalled.max() >= 0.005
    finding = f"{top['source']} → {top['target']} is busy {share(top['utilisation'])} of the time"
    if stalls:
        link = int(links.stalled.argmax())
        finding += f"; {links.name_of(link)} has no credit for {share(links.stalled[link])}"
    builder = _Builder(run, links)
    note = (
        "Each half of a line is the link that leaves its end. Choose a time, and click a link to "
        "see its figures and its transfers."
    )
    pictures = list(builder.pictures())
    if any(picture["merged"] for picture in pictures):
        note += " Where one line stands for several links, it shows the most loaded."
    if any(picture["left_out"] for picture in pictures):
        note += f" Only the {_MOST_DRAWN:,} most loaded of a picture are coloured."
    busiest = [row | {"panel": builder.panel_of(row["link"], 1)} for row in rows]
    shadings, panels = [list(row) for row in builder.shadings], list(builder.panels.values())
    viewer = Viewer(builder.frames, time(run.sim_time_us), pictures, panels, shadings, busiest)
    cells = [
        (
            f"{row['source']} → {row['target']}",
            f"{row['alike']:,}",
            share(row["utilisation"]),
            share(row["stalled_us"], run.sim_time_us),
            *(format_size(row[key]) for key in ("mean_queue_B", "deepest_queue_B", "bytes")),
        )
        for row in rows
    ]
    columns = "Link", "Alike", "Busy", "No credit", "Mean queue", "Deepest queue", "Carried"
    table = Table("The most loaded links", columns, cells, anchors=[r["panel"] for r in busiest])
    return Section("Links", finding, note, tables=[table], viewer=viewer)


class _Builder:
    def __init__(self, run: Result, links: Links) -> None:
        self._run, self._links = run, links
        self.panels: dict[int, dict[str, Any]] = {}
        self.shadings: dict[tuple[int, ...], int] = {}
        ends_us = links.bin_end_us
        starts = np.arange(0, len(ends_us), -(-len(ends_us) // _FRAMES))
        widths_us = np.diff(ends_us, prepend=0)
        edges_us = [0, *ends_us[starts[1:] - 1].tolist(), float(ends_us[-1])]
        self.frames = ["The whole run", *map("{} to {}".format, *_pairs(edges_us))]
        history, frame_us = links.over_time(), np.maximum(np.diff(edges_us), 1e-9)
        busy, stalled = (
            np.column_stack(
                [whole, np.add.reduceat(history[key] * widths_us, starts, axis=1) / frame_us]
            )
            for key, whole in (("utilisation", links.utilisation), ("stalled", links.stalled))
        )
        self._shades = np.where(stalled >= _STALLED, len(_LOADS), np.digitize(busy, _LOADS) - 1)
        self._load = (links.utilisation + links.stalled / 8).round(6)
        self._counts, self._longest = _transfers_by_link(links)
        self._ranks = ranks_of(links.recording, run.mapping)

    def pictures(self) -> Iterator[dict[str, Any]]:
        pod, recording = self._run.pod, self._links.recording
        assert pod.fabric
        remote = recording.simulated["remote"][recording.part_of]
        wires = {i: ends for i, ends in enumerate(self._links.ends) if not ends[1].endswith(HBM)}
        inside = {i: ends for i, ends in wires.items() if not remote[i]}
        sides = pod.fabric.sides if pod.fabric.shape == "torus" else ()
        title = "Inside the pods, drawn as one" if pod.pod_total > 1 else ""
        sizes = [nodes * pod.node.gpu_count for nodes in pod.pod_nodes]
        local = [f"gpu{gpu}" for size in sizes for gpu in range(size)]

        def in_pod(name: str) -> str:
            name = re.sub(r"^gpu(\d+)(?=\.router$|$)", lambda gpu: local[int(gpu[1])], name)
            return name.partition(".")[2] if title and re.match(r"pod\d+\.", name) else name

        if inside := {i: (in_pod(a), in_pod(b)) for i, (a, b) in inside.items()}:
            yield self._picture(title, lay_out(inside, recording.names[: max(sizes)], sides))
        if network := {i: e for i, e in wires.items() if remote[i] and "gpu" not in e[0] + e[1]}:
            nics = [name for name in recording.names if re.fullmatch(r"nic\d+", name)]
            yield self._picture("The network between them", lay_out(network, nics))

    def _picture(self, title: str, layout: Layout) -> dict[str, Any]:
        worst = {ends: max(real, key=self._load.__getitem__) for ends, real in layout.links.items()}
        used = sorted(
            (ends for ends in worst if self._load[worst[ends]]), key=lambda e: self._load[worst[e]]
        )
        coloured, leaves = dict.fromkeys(used[-_MOST_DRAWN:]), set(layout.leaves)
        busy = {ends: self._links.utilisation[worst[ends]] for ends in coloured}
        hottest = 0.9 * max(busy.values(), default=0)
        hot = {ends for ends in busy if busy[ends] >= hottest}
        lines = []
        for ends in coloured:
            real = layout.links[ends]
            shading = tuple(self._shades[real].max(axis=0).tolist())
            lines.append(
                {
                    "path": _half(layout, *ends),
                    "name": self._links.name_of(worst[ends]),
                    "shading": self.shadings.setdefault(shading, len(self.shadings)),
                    "panel": self.panel_of(worst[ends], len(real)),
                    "thick": (ends in hot and len(hot) < len(busy) / 10)
                    or (leaves.isdisjoint(ends) and len(leaves) > 100 and not layout.is_grid),
                }
            )
        others = [ends for ends in layout.links if ends not in coloured][: 4 * _MOST_DRAWN]
        crowding = len(layout.links) / len(layout.leaves)
        return {
            "title": title,
            "box": f"0 0 {SIZE} {layout.height:.0f}",
            "width": round(min(max(layout.pitch / crowding / 1.6, 1.2), 3.5), 1),
            "idle": "".join(_half(layout, *ends) for ends in others),
            "lines": lines,
            "nodes": list(_nodes(layout)),
            "merged": any(len(real) > 1 for real in layout.links.values()),
            "left_out": len(used) > _MOST_DRAWN,
        }

    def panel_of(self, link: int, among: int) -> str:
        """The anchor of a link's panel, which is made if it is new."""
        if link not in self.panels:
            (row,) = self._links.records(np.array([link]))
            buffer = format_size(row["buffer_B"]) if row["buffer_B"] else "no limit"
            queues = (format_size(row[f"{key}_queue_B"]) for key in ("mean", "deepest"))
            facts = [
                ("Busy", f"{share(row['utilisation'])}, with {format_size(row['bytes'])}"),
                ("No credit", share(row["stalled_us"], self._run.sim_time_us)),
                ("Queue", "{} in the mean, {} at most".format(*queues)),
                ("Buffer", f"at most {format_size(row['deepest_buffer_B'])} of {buffer}"),
            ]
            self.panels[link] = {
                "id": f"link-{link}",
                "name": self._links.name_of(link),
                "among": f"The most loaded of {among:,} that are drawn as one." * (among > 1),
                "facts": facts,
                **self._transfers(int(self._links.recording.part_of[link])),
            }
        return str(self.panels[link]["id"])

    def _transfers(self, simulated: int) -> dict[str, Any]:
        flows, workload = self._links.recording.flows, self._run.workload
        if not len(flows):
            caption = f"Run with {option('flows', True)} to list its transfers."
            return {"caption": caption, "transfers": []}
        rows = []
        for index in self._longest.get(simulated, ()):
            flow = flows[index]
            name = workload.names[
                workload.per_rank[self._ranks[index]].graph.ops["name"][flow["op"]]
            ]
            rows.append(
                (
                    f"{short(name, 24)}, {flow['source']} → {flow['target']}",
                    format_size(int(flow["bytes"])),
                    time(flow["start_ps"] / 1e6),
                    time((flow["end_ps"] - flow["start_ps"]) / 1e6),
                    time(flow["wait_ps"] / 1e6),
                )
            )
        count = int(self._counts[simulated])
        longest = f"The {len(rows)} longest of " if count > len(rows) else ""
        return {"caption": longest + counted(count, "transfer"), "transfers": rows}


def _pairs(edges_us: list[float]) -> tuple[list[str], list[str]]:
    shown = list(map(time, edges_us))
    return shown[:-1], shown[1:]


def _transfers_by_link(links: Links) -> tuple[Ints, dict[int, list[int]]]:
    """For each simulated link, how many flows crossed it, and the longest of them."""
    recording, flows = links.recording, links.recording.flows
    lengths = np.diff(recording.route_bounds)
    per_route = np.repeat(np.bincount(flows["route"], minlength=len(lengths)), lengths)
    counts = np.bincount(recording.route_links, per_route, len(recording.simulated))
    order = np.argsort(flows["start_ps"] - flows["end_ps"], kind="stable")
    kept = order[np.sort(_first_of_each(flows["route"][order]))]
    route = flows["route"][kept]
    flow = np.repeat(kept, lengths[route])
    within = np.arange(len(flow)) - np.repeat(
        np.cumsum(lengths[route]) - lengths[route], lengths[route]
    )
    link = recording.route_links[np.repeat(recording.route_bounds[route], lengths[route]) + within]
    longest: dict[int, list[int]] = {}
    for index in _first_of_each(link).tolist():
        longest.setdefault(int(link[index]), []).append(int(flow[index]))
    return counts.astype(np.int64), longest


def _first_of_each(keys: NDArray[np.integer]) -> Ints:
    """The places of the first `_TRANSFERS` items with each key."""
    order = np.argsort(keys, kind="stable")
    first, length = runs(keys[order])
    return np.asarray(order[np.arange(len(keys)) - np.repeat(first, length) < _TRANSFERS])


def _half(layout: Layout, source: str, target: str) -> str:
    """From the source to the middle."""
    (x, y), (far_x, far_y) = layout.places[source], layout.places[target]
    middle: Point = (x + far_x) / 2, (y + far_y) / 2
    off_x, off_y = layout.bend(source, target)
    if not (off_x or off_y):
        return f"M{x:.1f} {y:.1f}L{middle[0]:.1f} {middle[1]:.1f}"
    control = (x + middle[0]) / 2 + off_x, (y + middle[1]) / 2 + off_y
    return "M{:.1f} {:.1f}Q{:.1f} {:.1f} {:.1f} {:.1f}".format(
        x, y, *control, middle[0] + off_x, middle[1] + off_y
    )


def _nodes(layout: Layout) -> Iterator[dict[str, Any]]:
    """Each is a dot, or a box if its name fits. Where leaves are many, some have a number."""
    roomy = layout.pitch >= 34
    stride = 1 if roomy else _label_stride(layout)
    for index, name in enumerate(layout.leaves):
        x, y = layout.places[name]
        radius = round(min(layout.pitch * 0.4, 15), 1)
        node: dict[str, Any] = {"x": round(x, 1), "y": round(y, 1), "r": radius}
        if roomy:
            yield node | {"kind": "leaf", "label": index}
            continue
        yield node | {"kind": "leaf"}
        if not (index % stride or layout.is_grid):
            outward = 1 + 22 / math.hypot(x - SIZE / 2, y - SIZE / 2)
            x, y = (round(SIZE / 2 + (at - SIZE / 2) * outward, 1) for at in (x, y))
            yield {"kind": "number", "x": x, "y": y, "label": index}
    leaves = set(layout.leaves)
    switches = {name: place for name, place in layout.places.items() if name not in leaves}
    labels = {name: short(_last_part(name, switches), 12) for name in switches}
    width = 10 + 6.6 * max(map(len, labels.values()), default=0)
    places = list(switches.values())
    fits = len(places) <= 64 and all(
        abs(a[0] - b[0]) > width + 2 or abs(a[1] - b[1]) > 22
        for i, a in enumerate(places)
        for b in places[:i]
    )
    for name, (x, y) in switches.items():
        node = {"kind": "switch", "x": round(x, 1), "y": round(y, 1), "name": name}
        number = re.sub(r"^.*?(\d*)$", r"\1", labels[name]) or labels[name]
        if fits or number == labels[name]:
            yield node | {"label": labels[name], "r": round(width / 2, 1)}
        else:
            yield node | ({"label": number, "r": 11} if len(places) <= 64 else {"r": 4})


def _last_part(name: str, switches: dict[str, Point]) -> str:
    """Of a name with dots: what tells it from the others."""
    first, _, last = name.rpartition(".")
    alike = sum(other.rpartition(".")[2] == last for other in switches)
    return last if alike == 1 else first if alike == len(switches) else name


def _label_stride(layout: Layout) -> int:
    """The GPUs under one switch, if that leaves room for the numbers."""
    first = layout.leaves[0]
    homes = [target for source, target in layout.links if source == first]
    size = sum((leaf, homes[0]) in layout.links for leaf in layout.leaves) if homes else 1
    least = math.ceil(44 / layout.pitch)
    if least <= size < len(layout.leaves) / 2:
        return size
    return 1 << (least - 1).bit_length()
