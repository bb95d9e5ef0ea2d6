"""A pod: nodes of GPUs, each GPU with one link to every switch.

The types are those of a valid pod. A field keeps any other value, for validation to refuse.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from simcore.errors import InputError, option
from simcore.io import coercion
from simcore.io.documents import Document, find_key, parse_document, read_document
from simcore.io.records import Reader, Record, field, parse_record, read_record
from simcore.io.strict import Version
from simcore.io.tokens import plain_value
from simcore.limits import MAX_FAULTS
from simcore.model.fabric import WITH_RAILS, Fabric
from simcore.model.gpu import GPUS, gpu_name, node_defaults
from simcore.model.runtime import Calibration, Runtime
from simcore.model.scale_out import ScaleOut, count_nodes
from simcore.units import counted, exact

DEFAULT_TFLOPS = 400.0

# Each value of `Pod.software`, as a summary words it.
SOFTWARE = {
    "typical": "typical software",
    "calibrated": "calibrated software",
    "custom": "custom software",
    "ideal": "ideal (no software)",
}


class _Part(Record):
    id: coercion.Text | None = field("An identifier of your own.", default=None)
    name: coercion.Text | None = field("A name, for people.", default=None)


def _kernel_curves() -> type[Record]:
    from simcore.model.kernel_curves import KernelCurves  # only kernels need it

    return KernelCurves


_Gpu = Annotated[str, Reader(gpu_name, {"enum": list(GPUS), "type": "string"})]
_Curves = Annotated[Any, Reader(lambda data: read_record(_kernel_curves(), data), _kernel_curves)]


class ScaleUpNode(_Part):
    """A node and its GPUs. All nodes of a pod are alike."""

    gpu: _Gpu | None = field(
        f"One of {', '.join(GPUS)}. It supplies the rates and memory that are left out.",
        default=None,
    )
    gpu_count: coercion.Count = field("GPUs in each node.")
    gpu_ports: coercion.Count = field("Ports on each GPU; every switch takes one.")
    cache_line_B: coercion.Bytes = field("Bytes in a memory line.", default=256)
    hbm_bw_gbps: coercion.GigabytesPerSecond = field(
        "HBM bandwidth in GB/s (bytes, not bits), for reads and for writes each."
    )
    read_latency_us: coercion.Microseconds = field(
        "HBM read latency in microseconds, paid once per transfer."
    )
    speed_factor: coercion.Factor = field("Divides every compute time.", default=1.0)
    tflops: coercion.Teraflops | None = field(
        "Sustained TFLOP/s, for compute given as FLOPs; kernels' rates follow it in proportion. "
        f"Without it or a `gpu`, {DEFAULT_TFLOPS:g} is assumed, with a warning.",
        default=None,
    )
    peak_tflops: coercion.Teraflops | None = field(
        "Dense 16-bit peak, against which generated workloads give MFU.", default=None
    )
    hbm_GiB: coercion.Gibibytes | None = field(
        "HBM capacity, against which a workload's need is checked.", default=None
    )
    kernels: _Curves | None = field("Overrides how the GPU times kernels.", default=None)

    @classmethod
    def implied(cls, values: Mapping[str, Any]) -> Mapping[str, Any]:
        return node_defaults(values["gpu"], values["peak_tflops"]) if values["gpu"] else {}

    @classmethod
    def schema_rules(cls) -> dict[str, Any]:
        return {
            "required": ["gpu_count", "gpu_ports", "read_latency_us"],
            "anyOf": [{"required": ["gpu"]}, {"required": ["hbm_bw_gbps"]}],
        }


class ScaleUpSwitch(_Part):
    """The switch of each rail."""

    radix: coercion.Count = field("Ports on the switch.")
    per_port_lanes: coercion.Count = field("Lanes in each port.")
    lane_rate_gbps: coercion.GigabitsPerSecond = field(
        "The fastest lane rate that the switch takes, in Gb/s."
    )
    fwd_delay_ns: coercion.Nanoseconds = field("Forwarding delay in nanoseconds.")
    serialization_ns: coercion.Nanoseconds = field(
        "Further latency of each crossing, in nanoseconds.", default=0.0
    )
    breakout: coercion.Flag = field(
        "Whether a port can split into several narrower links.", default=False
    )
    reduction: coercion.Flag = field("Whether the switch can reduce and multicast.", default=False)


class LinkPattern(_Part):
    """The link between each GPU and each switch."""

    type: coercion.LinkType = field("Every GPU links to every switch.", default="a2a")
    lanes: coercion.Count = field("Lanes in each link.")
    lane_rate_gbps: coercion.GigabitsPerSecond = field(
        "The rate of one lane in Gb/s, in each direction."
    )
    delay_ns: coercion.Nanoseconds = field("The delay of one wire, in nanoseconds.")
    header_B: coercion.Bytes = field("Bytes of header on each memory line.", default=0)


class Fault(Record):
    """A GPU on fewer lanes or slower, a rail that is down, or a fabric's rail or link."""

    gpu: coercion.Count | None = field("Whose `lanes` or `speed` change.", default=None)
    lanes: coercion.Count | None = field("Left in each of its links.", default=None)
    speed: coercion.Share | None = field("Of its compute: 0.5 is half.", default=None)
    rail_down: coercion.Count | None = field("A rail, counted from 0.", default=None)
    rail: coercion.Count | None = field("In a fabric: whose `lanes` change.", default=None)
    link: tuple[coercion.Text, ...] | None = field(
        "In a fabric: the two ends of the links whose `lanes` change.", default=None
    )
    from_us: coercion.Microseconds = field("When it begins.", default=0.0)
    until_us: coercion.Microseconds | None = field("Default: never.", default=None)

    def check(self, given: Iterable[str]) -> None:
        stated = {key for key, value in self if value is not None} - {"from_us", "until_us"}
        if stated not in _FAULTS:
            raise ValueError(
                "this is neither a GPU's fault nor a rail's nor a link's\n"
                "Give `gpu` with `lanes` or `speed`, or give `rail_down` alone. With a fabric, "
                "give `rail` or `link` with `lanes`."
            )
        if self.link is not None and [type(end) for end in self.link] != [str, str]:
            raise ValueError("a link has two ends\nName them, as in `link: [gpu0, rail1]`.")

    @property
    def span_ps(self) -> tuple[int, int | None]:
        end_ps = None if self.until_us is None else round(exact(self.until_us) * 10**6)
        return round(exact(self.from_us) * 10**6), end_ps

    def holds_at(self, time_ps: int) -> bool:
        start_ps, end_ps = self.span_ps
        return start_ps <= time_ps and (end_ps is None or time_ps < end_ps)


_FAULTS = (
    *({"gpu", "lanes"}, {"gpu", "speed"}, {"gpu", "lanes", "speed"}),
    *({"rail_down"}, {"rail", "lanes"}, {"link", "lanes"}),
)


class Pod(Record):
    """Nodes of GPUs, joined by switches that put any two one hop apart, or by a fabric."""

    id: coercion.Text | None = field("An identifier of your own.", default=None)
    name: coercion.Text = field("A name; by default, the file's.", default="pod")
    nodes: coercion.Count = field("The number of nodes.")
    node: ScaleUpNode
    switches: coercion.Count = field("The number of switches, or rails.")
    switch: ScaleUpSwitch
    link: LinkPattern
    fabric: Fabric | None = field("Buffers, routes and a topology; even {}.", default=None)
    scale_out: ScaleOut | None = field("The network that joins several such pods.", default=None)
    runtime: Runtime | None = field(
        "What software costs; by default, what is typical. null is an ideal pod.", factory=Runtime
    )
    calibration: Calibration | None = field("How that was measured.", default=None)
    faults: tuple[Fault, ...] = field(
        "What is degraded, and when.", default=(), max_length=MAX_FAULTS
    )
    limits: coercion.Limits = field(
        "`extended` lifts the ranges, as real hardware needs.", default="standard"
    )
    version: Version = field("The version of the file format.", default=1)

    @property
    def gpu_total(self) -> int:
        """The number of GPUs, in all pods together; 0 while a count is no whole number."""
        if type(self.nodes) is not int or type(self.node.gpu_count) is not int:
            return 0
        return count_nodes(self._pods, self.nodes) * self.node.gpu_count

    @property
    def pod_total(self) -> int:
        """The number of pods that a valid `scale_out` joins; 1 without it."""
        return len(self.pod_nodes)

    @property
    def pod_nodes(self) -> tuple[int, ...]:
        """The nodes in each of those."""
        return self._pods if isinstance(self._pods, tuple) else (self.nodes,) * self._pods

    @property
    def _pods(self) -> int | tuple[int, ...]:
        return self.scale_out.pods if self.scale_out else 1

    @property
    def software(self) -> str:
        """Where the runtime's values come from: a key of `SOFTWARE`."""
        if self.runtime is None:
            return "ideal"
        if dict(self.runtime) == dict(Runtime()):
            return "typical"
        return "calibrated" if self.calibration else "custom"

    @property
    def gpu_GBps(self) -> float:
        """The line rate of all of a GPU's links together, each way, on a valid pod."""
        if self.fabric and self.fabric.shape == "graph":
            return self.fabric.graph_ports(self.link.lanes, self.link.lane_rate_gbps)[1] / 8
        return self.gpu_links * self.link.lanes * self.link.lane_rate_gbps / 8

    @property
    def gpu_links(self) -> int:
        """How many those are. Where a graph's GPUs differ, both are of the best connected."""
        fabric = self.fabric
        if fabric is None or fabric.shape in WITH_RAILS:
            return self.switches
        if fabric.shape == "graph":
            return fabric.graph_ports(self.link.lanes, self.link.lane_rate_gbps)[0]
        if fabric.shape == "torus":
            return max(sum(min(side - 1, 2) for side in fabric.sides), 1)
        return max(max(self.pod_nodes) * self.node.gpu_count - 1, 1)

    @property
    def topology(self) -> str:
        """How a valid pod is wired, in words."""
        fabric, rails = self.fabric or Fabric(), counted(self.switches, "rail")
        if size := fabric.shape in WITH_RAILS[1:] and fabric.gpus_per_leaf:
            count = max(self.pod_nodes) * self.node.gpu_count // size
            leaves = counted(count, "rack") if fabric.shape == "racks" else f"{count} leaves"
            return f"{rails} of {leaves}, each with {counted(fabric.uplinks or size, 'uplink')}"
        return {
            "rails": rails,
            "mesh": "a mesh",
            "torus": f"a torus of {' × '.join(map(str, fabric.sides))}",
            "graph": f"a graph of {counted(len(fabric.links or ()), 'link')}",
        }[fabric.shape]

    @property
    def wire_line_B(self) -> int:
        """A line on a link, with its header and in whole flits."""
        flit_B = self.fabric.flit_B if self.fabric else 1
        return -(-(self.node.cache_line_B + self.link.header_B) // flit_B) * flit_B


def read_pod(path: str | PathLike[str], overrides: Sequence[str] = ()) -> Pod:
    """Read a pod file, then apply overrides such as `link.lanes=2`. Does not validate."""
    pod = parse_record(Pod, document := read_document(path))
    if find_key(document.data, "name") is None or pod.name in (None, ""):
        pod = with_fields(pod, {"name": Path(path).stem})
    if pod.fabric and pod.fabric.file and pod.fabric.links:
        raise InputError(
            f"{document.place(('fabric', 'file'))}: the fabric has both `links` and a `file`.",
            "Keep one of them.",
        )
    return with_graph_file(with_overrides(with_graph_file(pod, Path(path).parent), overrides))


def with_graph_file(pod: Pod, folder: Path = Path()) -> Pod:
    """With the links of `fabric.file` inline. Only for a pod that this machine's user gave."""
    if not (pod.fabric and isinstance(pod.fabric.file, str)):
        return pod
    from simcore.model.graph_file import read_graph

    links = read_graph(folder / pod.fabric.file)
    return with_fields(pod, {"fabric.links": links, "fabric.file": None})


def with_overrides(pod: Pod, overrides: Sequence[str]) -> Pod:
    return (
        with_fields(pod, dict(map(_parse_override, overrides)), option("set")) if overrides else pod
    )


def with_fields(pod: Pod, fields: Mapping[str, object], source: str = "with_fields") -> Pod:
    """A copy with fields replaced, as in `{"link.lanes": 2}`. `source` names them in errors."""
    data = dict(pod) | {"node": _node_before(pod.node, fields)}
    for name, value in fields.items():
        section: Any = data
        *parents, last = re.split(r"\.|\[(?=\d+\])", name)
        for part in parents:
            key = _key(section, part, name, source)
            inner = section[key] if isinstance(section, list) else section.get(key)
            if not isinstance(inner, dict | Record | list | tuple | None):
                raise InputError(
                    f"{source}: {name}: {key} is a value and has no keys.",
                    "The sections are node, switch, link, fabric, scale_out, runtime and faults, "
                    "as in link.lanes.",
                )
            section[key] = section = (
                list(inner) if isinstance(inner, list | tuple) else dict(inner or {})
            )
        section[_key(section, last, name, source)] = value
    return parse_record(Pod, Document(data, source))


def _node_before(node: ScaleUpNode, fields: Mapping[str, object]) -> object:
    """Naming a GPU replaces the whole of the old one, and `tflops` follows a new peak."""
    changes = {name.strip().lower(): value for name, value in fields.items()}
    if changes.get("node.gpu") is not None:
        replaced = (*node_defaults(GPUS[0], None), "kernels")
        return {key: value for key, value in node if key not in replaced}
    follows = node.gpu and node.tflops == node.implied(dict(node))["tflops"]
    if follows and "node.peak_tflops" in changes:
        return dict(node) | {"tflops": None}
    return node


def _key(section: dict[str, Any] | list[Any], part: str, name: str, source: str) -> Any:
    """An item of a list is `faults[0]` or `faults.0`."""
    if isinstance(section, dict):
        return find_key(section, part) or part
    if (index := part.removesuffix("]")) not in map(str, range(len(section))):
        raise InputError(
            f"{source}: {name}: that list has {len(section)} items, counted from 0.",
            "Give a whole list, as in 'faults=[{gpu: 3, lanes: 1}]'.",
        )
    return int(index)


def _parse_override(override: str) -> tuple[str, object]:
    name, _, text = (part.strip() for part in override.partition("="))
    if not (name and text):
        raise InputError(
            f"{option('set')} {override!r} needs a field and a value.",
            f"Write it as in {option('set', 'link.lanes=2')}.",
        )
    if text[0] in "\"'[{":
        return name, parse_document(text, option("set", name)).data
    return name, plain_value(text)
