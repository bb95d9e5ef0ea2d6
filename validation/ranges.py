"""The values that each field of a pod may take, under standard and under extended limits."""

from typing import Any, NamedTuple, TypeGuard

from simcore.io.record_errors import nearest, shown
from simcore.io.records import fields_of
from simcore.limits import MAX_RANKS
from simcore.model.fabric import ROUTINGS, TOPOLOGIES, UNLIMITED, Fabric
from simcore.model.pod import DEFAULT_TFLOPS
from simcore.model.runtime import ALL_BOUNDS, Runtime
from simcore.model.scale_out import NEEDING_FABRIC, SOFTWARE_BOUNDS, TRANSPORTS, ScaleOut

LARGEST = 10**18  # of any field: it fits 64 bits, and products of a few stay finite


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= LARGEST


def written(value: object) -> str:
    """An allowed value, as a pod file spells it."""
    if is_number(value):
        return "1e18" if value == LARGEST else str(value).removesuffix(".0")
    if isinstance(value, tuple | dict):
        return f"[{', '.join(map(written, value))}]" if isinstance(value, tuple) else "{}"
    return value if isinstance(value, str) else shown(value)


class Span(NamedTuple):
    """Numbers from `low` to `high`; with no `low`, any above zero."""

    low: float | None
    high: float = LARGEST
    usual: tuple[float, ...] = ()  # to suggest in place of a value that says nothing
    whole: bool = False
    unit: str = ""

    def holds(self, value: object) -> bool:
        if not is_number(value) or (self.whole and not isinstance(value, int)):
            return False
        return (value > 0 if self.low is None else value >= self.low) and value <= self.high

    def near(self, value: object) -> list[Any]:
        if not is_number(value) or value <= 0:
            return list(self.usual)
        clamped = min(max(value, self.low or 0), self.high)
        return [round(clamped) if self.whole else clamped, *self.usual]

    @property
    def allowed(self) -> str:
        low = "above 0, up" if self.low is None else f"from {written(self.low)}"
        noun = "whole number" if self.whole else "number"
        return f"a {noun} {low} to {written(self.high)} {self.unit}".strip()

    def __str__(self) -> str:
        return self.allowed


class Choice(NamedTuple):
    """One of a few values, in the order in which to suggest them."""

    values: tuple[Any, ...]
    unit: str = ""

    def holds(self, value: object) -> bool:
        return value in self.values and isinstance(value, bool) == isinstance(self.values[0], bool)

    def near(self, value: object) -> list[Any]:
        if is_number(value) and is_number(self.values[0]):
            return sorted(self.values, key=lambda choice: abs(choice - value))
        guess = nearest(value, map(written, self.values)) if isinstance(value, str) else None
        return sorted(self.values, key=lambda choice: written(choice) != guess)

    @property
    def allowed(self) -> list[Any]:
        return sorted(self.values)

    def __str__(self) -> str:
        *others, last = map(written, self.allowed)
        return f"{', '.join(others)}{' or ' if others else ''}{last} {self.unit}".strip()


class Label(NamedTuple):
    """Any text."""

    usual: str
    allowed: str = "text"

    def holds(self, value: object) -> bool:
        return isinstance(value, str)

    def near(self, value: object) -> list[Any]:
        return [self.usual]

    def __str__(self) -> str:
        return self.allowed


class Pods(NamedTuple):
    """A number of pods, or the nodes in each."""

    nodes: int

    def holds(self, value: object) -> bool:
        if isinstance(value, tuple):
            return bool(value) and all(map(Span(1, self.nodes, whole=True).holds, value))
        return Span(1, MAX_RANKS, whole=True).holds(value)

    def near(self, value: object) -> list[Any]:
        return [min(len(value), MAX_RANKS), 1] if isinstance(value, tuple) and value else [1]

    @property
    def allowed(self) -> str:
        return (
            f"a whole number from 1 to {MAX_RANKS}, or a list of each pod's nodes, "
            f"from 1 to {written(self.nodes)}"
        )

    def __str__(self) -> str:
        return self.allowed


class OrUnlimited(NamedTuple):
    span: Span

    def holds(self, value: object) -> bool:
        return value == UNLIMITED or self.span.holds(value)

    def near(self, value: object) -> list[Any]:
        return [*self.span.usual, *self.span.near(value)]

    @property
    def allowed(self) -> str:
        return f"{self.span}, or {UNLIMITED}"

    def __str__(self) -> str:
        return self.allowed


class Sides(NamedTuple):
    """Of a torus."""

    allowed: str = "a list of up to 16 whole numbers, each 1 or more"

    def holds(self, value: object) -> bool:
        sides = value if isinstance(value, tuple) else (value,)
        return 0 < len(sides) <= 16 and all(map(Span(1, whole=True).holds, sides))

    def near(self, value: object) -> list[Any]:
        return [(8,)]

    def __str__(self) -> str:
        return self.allowed


class NodeName(Label):
    def holds(self, value: object) -> bool:
        return isinstance(value, str) and 0 < len(value.strip()) <= 100 and value.isprintable()


Range = Span | Choice | Label | Pods | OrUnlimited | Sides

_COUNT = Span(1, usual=(4, 2, 1), whole=True)
_FLAG = Choice((False, True))
_LABELS = {"id": Label("pod")} | {
    f"{part}.{key}": Label(part) for part in ("node", "switch", "link") for key in ("id", "name")
}
_GB_S = "GB/s (bytes, not bits)"
_GBIT_S = "Gb/s (bits, not bytes)"

OPTIONAL = {*_LABELS, "node.tflops", "node.peak_tflops", "node.hbm_GiB"}
OPTIONAL |= {
    "scale_out.nics",
    "scale_out.efficiency",
    "scale_out.latency_us",
    "scale_out.fitted_to",
    *(f"scale_out.{key}" for key in NEEDING_FABRIC),
    *(f"fabric.{key}" for key, field in fields_of(Fabric).items() if field.default is None),
}
GPUS = {"standard": Span(8, 144, whole=True), "extended": Span(2, MAX_RANKS, whole=True)}
EXTENDED: dict[str, Range] = {
    "limits": Choice(("standard", "extended")),
    "nodes": _COUNT._replace(usual=(1,)),
    "node.gpu_count": _COUNT._replace(usual=(8, 4, 2, 1)),
    "node.gpu_ports": _COUNT,
    "node.cache_line_B": Span(1, 2**20, (256,), whole=True),
    "node.hbm_bw_gbps": Span(None, usual=(512,), unit=_GB_S),
    "node.read_latency_us": Span(None, usual=(1,), unit="us"),
    "node.speed_factor": Span(None, usual=(1,)),
    "node.tflops": Span(None, usual=(DEFAULT_TFLOPS,), unit="TFLOP/s"),
    "node.peak_tflops": Span(None, usual=(1000,), unit="TFLOP/s"),
    "node.hbm_GiB": Span(None, usual=(80,), unit="GiB"),
    "switches": _COUNT._replace(high=4096),
    "switch.radix": _COUNT._replace(usual=(144,)),
    "switch.per_port_lanes": _COUNT._replace(high=4096),
    "switch.lane_rate_gbps": Span(None, usual=(400,), unit=_GBIT_S),
    "switch.fwd_delay_ns": Span(0, usual=(100,), unit="ns"),
    "switch.serialization_ns": Span(0, usual=(0,), unit="ns"),
    "switch.breakout": _FLAG,
    "switch.reduction": _FLAG,
    "link.type": Choice(("a2a",)),
    "link.lanes": _COUNT._replace(high=4096),
    "link.lane_rate_gbps": Span(None, usual=(200,), unit=_GBIT_S),
    # The engine's lookahead is a crossing, which must last at least one tick of its clock.
    "link.delay_ns": Span(0.001, usual=(10,), unit="ns"),
    "link.header_B": Span(0, 2**20, (0,), whole=True),
    "scale_out.transport": Choice(tuple(TRANSPORTS)),
    "scale_out.nics": _COUNT._replace(high=4096),
    "scale_out.nic_gbps": Span(None, usual=(400,), unit=_GBIT_S),
    "scale_out.efficiency": Span(0.001, 1, (1,)),
    "scale_out.latency_us": Span(0.001, 10**6, (2,), unit="us"),
    "scale_out.pcie_GBps": Span(None, usual=(63,), unit=_GB_S),
    "scale_out.pcie_delay_ns": Span(1, 10**6, (500,), unit="ns"),
    **{
        f"scale_out.{name}": Span(*bounds, (fields_of(ScaleOut)[name].default,))
        for name, bounds in SOFTWARE_BOUNDS.items()
    },
    "scale_out.fitted_to": Label("run.log"),
    "scale_out.nics_per_leaf": _COUNT._replace(usual=(32,)),
    "scale_out.uplinks": _COUNT._replace(high=4096),
    "scale_out.spines": _COUNT._replace(high=4096),
    "scale_out.rail_optimised": _FLAG,
    "fabric.topology": Choice(TOPOLOGIES),
    "fabric.gpus_per_leaf": _COUNT,
    "fabric.uplinks": _COUNT._replace(high=4096),
    "fabric.spines": _COUNT._replace(high=4096),
    "fabric.dims": Sides(),
    "fabric.file": Label("links.csv"),
    "fabric.max_loads": OrUnlimited(Span(1, usual=(4096,), whole=True)),
    "fabric.flit_B": Span(1, 2**20, (1,), whole=True),
    "fabric.efficiency": Span(0.001, 1, (1,)),
    "fabric.routing": Choice(ROUTINGS),
    "fabric.virtual_channels": Span(1, 128, (2,), whole=True),
    "fabric.trunk_delay_ns": Span(0.001, usual=(10,), unit="ns"),
    "name": Label("pod"),
    **_LABELS,
}
GRAPH_LINK: dict[str, Range] = {
    **dict.fromkeys("ab", NodeName("switch", "a name of up to 100 printable characters")),
    "count": _COUNT._replace(high=4096, usual=(1,)),
    **{key: EXTENDED[f"link.{key}"] for key in ("lanes", "lane_rate_gbps", "delay_ns")},
}
# A pod need not have these fields. No limits lift them: they are what physics allows.
EXTENDED |= {
    f"runtime.{name}": Span(bounds.low, bounds.high, (fields_of(Runtime)[name].default,))
    for name, bounds in ALL_BOUNDS.items()
}
STANDARD: dict[str, Range] = EXTENDED | {
    "node.cache_line_B": Choice((256,)),
    "node.hbm_bw_gbps": Span(None, 512, (512,), unit=_GB_S),
    "node.read_latency_us": Span(0.5, 2, (1,), unit="us"),
    "switch.per_port_lanes": Choice((4, 2, 1)),
    "switch.lane_rate_gbps": Choice((400, 200, 100), _GBIT_S),
    "link.lanes": Choice((4, 2, 1)),
    "link.lane_rate_gbps": Choice((200, 400, 100), _GBIT_S),
    "link.delay_ns": Span(1, 100, (10,), unit="ns"),
}
