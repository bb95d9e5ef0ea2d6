"""A pod's `fabric` block. `docs/fabric.md` defines its keys."""

import re
from collections import Counter
from typing import Annotated, Literal

from simcore.io import coercion
from simcore.io.records import Record, field
from simcore.limits import MAX_GRAPH_ROWS

TOPOLOGIES = ("rails", "leaf_spine", "racks", "mesh", "torus", "graph")
WITH_RAILS = TOPOLOGIES[:3]
ROUTINGS = ("spray", "weighted", "hash")
UNLIMITED = "unlimited"

# The keys that only some topologies read.
SHAPE_KEYS = {
    "gpus_per_leaf": ("leaf_spine", "racks"),
    "uplinks": ("leaf_spine", "racks"),
    "spines": ("leaf_spine",),
    "dims": ("torus",),
    "links": ("graph",),
}

_GPU = re.compile(r"gpu[ _-]?0*(\d{1,18})")

Buffer = Annotated[int | Literal["unlimited"], coercion.or_word(coercion.SIZE, UNLIMITED)]


def node_name(written: str) -> str:
    """Names match in any letter case, and `GPU 03` is `gpu3`."""
    name = written.strip().lower()
    return f"gpu{match[1]}" if (match := _GPU.fullmatch(name)) else name


def gpu_number(name: str) -> int | None:
    return int(match[1]) if (match := _GPU.fullmatch(name)) else None


class GraphLink(Record):
    """A wire between two nodes. Names other than gpu0, gpu1, … are switches."""

    a: coercion.Text = field("One end.")
    b: coercion.Text = field("The other.")
    count: coercion.Count | None = field("How many run side by side. Default: 1.", default=None)
    lanes: coercion.Count | None = field("Default: link.lanes.", default=None)
    lane_rate_gbps: coercion.GigabitsPerSecond | None = field(
        "Default: link.lane_rate_gbps.", default=None
    )
    delay_ns: coercion.Nanoseconds | None = field(
        "Default: link.delay_ns, or between switches trunk_delay_ns.", default=None
    )
    buffer_B: Buffer | None = field("At each end. Default: fabric.buffer_B.", default=None)


class Fabric(Record):
    """Links with buffers, credits and routes, in place of one ideal hop."""

    topology: Annotated[str, coercion.word(*TOPOLOGIES)] | None = field(
        "Default: rails.", default=None
    )
    gpus_per_leaf: coercion.Count | None = field("For leaf_spine and racks.", default=None)
    uplinks: coercion.Count | None = field("Of each leaf. Default: one a GPU.", default=None)
    spines: coercion.Count | None = field("In each rail. Default: one an uplink.", default=None)
    dims: coercion.Counts | None = field("Of a torus, such as [4, 4, 4].", default=None)
    links: tuple[GraphLink, ...] | None = field(
        "Of a graph.", default=None, max_length=MAX_GRAPH_ROWS
    )
    file: coercion.Text | None = field(
        "A YAML, JSON or CSV file of those links, beside the pod's.", default=None
    )
    buffer_B: Buffer | None = field(
        "For each input and channel, or `unlimited`. Default: 64 KiB, or two credit loops if more.",
        default=None,
    )
    max_loads: (
        Annotated[int | Literal["unlimited"], coercion.or_word(coercion.WHOLE, UNLIMITED)] | None
    ) = field(
        "Lines in flight for each GPU, in pull. Default: two of the longest idle round trips.",
        default=None,
    )
    flit_B: coercion.Bytes = field("A line and its header are padded to whole flits.", default=1)
    efficiency: coercion.Share = field("The share of a link's rate after framing.", default=1.0)
    routing: Annotated[str, coercion.word(*ROUTINGS)] = field(
        "How lines are dealt to the shortest paths.", default="spray"
    )
    virtual_channels: coercion.Count = field("Of each link.", default=2)
    trunk_delay_ns: coercion.Nanoseconds | None = field(
        "Of a wire between switches. Default: link.delay_ns.", default=None
    )

    @property
    def shape(self) -> str:
        return self.topology or "rails"

    @property
    def sides(self) -> tuple[int, ...]:
        """Of a torus."""
        return self.dims if isinstance(self.dims, tuple) else (self.dims or 1,)

    def graph_ports(self, lanes: int, lane_rate_gbps: float) -> tuple[int, float]:
        """The links of a graph's best connected GPU, and their Gb/s together."""
        counts: Counter[str] = Counter()
        rates: dict[str, float] = {}
        for link in self.links or ():
            gbps = (link.lanes or lanes) * (link.lane_rate_gbps or lane_rate_gbps)
            for name in map(node_name, (link.a, link.b)):
                if gpu_number(name) is not None:
                    counts[name] += link.count or 1
                    rates[name] = rates.get(name, 0) + (link.count or 1) * gbps
        best = max(rates, key=rates.__getitem__)
        return counts[best], rates[best]
