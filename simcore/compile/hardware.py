"""A valid pod in the engine's terms: picoseconds, bytes, and classes of transfer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcore.engine.program import BYTE, TransferClass, dtype_of
from simcore.errors import LimitError
from simcore.limits import MAX_LINE_PS, MAX_TIME_PS
from simcore.model.pod import Pod
from simcore.units import exact

_PS = 10**12
_FASTEST_Bps = 2**62


class ClassKey(NamedTuple):
    """What sets a transfer class apart from the others."""

    pull: bool
    efficiency: float  # the share of each line that is data
    delay_ps: int  # beyond the read latency
    loads: tuple[Fraction, Fraction]  # as in a StepTable
    nic_efficiency: float  # of those that go from one domain to another; 0 if none does


@dataclass(frozen=True)
class Hardware:
    ports: int
    port_Bps: int
    memory_Bps: int
    line_bytes: int
    header_bytes: int
    read_latency_ps: int
    crossing_ps: int
    reduction: bool

    is_mesh: ClassVar[bool] = False

    @classmethod
    def of(cls, pod: Pod) -> "Hardware":
        """With a fabric these serve estimates alone, and a crossing is that of one switch."""
        link, switch, node, fabric = pod.link, pod.switch, pod.node, pod.fabric
        crossing_ns = 2 * exact(link.delay_ns) + exact(switch.fwd_delay_ns)
        crossing_ns += exact(switch.serialization_ns)
        port_GBps = link.lanes * exact(link.lane_rate_gbps) / 8
        if fabric and fabric.shape == "graph":
            port_GBps = exact(pod.gpu_GBps) / pod.gpu_links
        is_mesh = fabric is not None and fabric.shape == "mesh"
        hardware = (Mesh if is_mesh else cls)(
            ports=pod.gpu_links,
            port_Bps=bytes_per_second(port_GBps * (exact(fabric.efficiency) if fabric else 1)),
            memory_Bps=bytes_per_second(exact(node.hbm_bw_gbps)),
            line_bytes=node.cache_line_B,
            header_bytes=pod.wire_line_B - node.cache_line_B,
            read_latency_ps=round(exact(node.read_latency_us) * 10**6),
            crossing_ps=round((exact(link.delay_ns) if is_mesh else crossing_ns) * 10**3),
            reduction=switch.reduction,
        )
        if max(hardware.wire_ps, hardware.memory_ps) > MAX_LINE_PS:
            raise LimitError(
                f"{pod.name}: one line would take over {MAX_LINE_PS // 10**6} µs on a link or in "
                "HBM, which is the limit.",
                "Raise link.lane_rate_gbps or node.hbm_bw_gbps, or make the line smaller.",
            )
        if hardware.step_ps(pull=False) > MAX_TIME_PS:
            raise LimitError(
                f"{pod.name}: the latency of one transfer would overflow the clock.",
                "Lower node.read_latency_us, link.delay_ns or the switch's delays.",
            )
        return hardware

    @property
    def wire_ps(self) -> Fraction:
        """One line on one port."""
        return Fraction((self.line_bytes + self.header_bytes) * _PS, self.port_Bps)

    @property
    def memory_ps(self) -> Fraction:
        return Fraction(self.line_bytes * _PS, self.memory_Bps)

    @property
    def pace_ps(self) -> Fraction:
        """Between lines, at a GPU's full rate."""
        return max(self.wire_ps / self.ports, self.memory_ps)

    def ports_to(self, peers: int) -> int:
        """Those that carry what a GPU sends to so many others at once."""
        return min(self.ports, max(peers, 1)) if self.is_mesh else self.ports

    def step_ps(self, *, pull: bool) -> int:
        """Until a lone transfer of no bytes has been received."""
        return self.read_latency_ps + (2 if pull else 3) * self.crossing_ps

    def classes(self, keys: Sequence[ClassKey]) -> NDArray[np.void]:
        """A transfer class for each key, and a last one for pull's requests."""
        classes = np.zeros(len(keys) + 1, dtype_of(TransferClass))
        classes["line_bytes"] = self.line_bytes
        classes["latency_ps"] = self.crossing_ps
        classes["request_cls"] = classes["remote_cls"] = -1
        classes[-1]["send_wire"] = self.header_bytes * BYTE
        for row, (pull, efficiency, delay_ps, loads, _) in zip(classes, keys, strict=False):
            # A protocol's lines are as long on the wire as any other, and hold less data.
            useful = self.line_bytes * efficiency
            row["line_bytes"] = payload = math.ceil(useful)
            wire = (self.line_bytes + self.header_bytes) * payload / Fraction(useful)
            for end, load in zip(("send", "receive"), loads, strict=True):
                row[f"{end}_wire"] = math.ceil(wire * load * BYTE)
                row[f"{end}_memory"] = math.ceil(payload * load * BYTE)
            row["delay_ps"] = self.read_latency_ps + delay_ps
            row["software_ps"] = delay_ps
            row["pull"] = pull
            row["request_cls"] = len(keys) if self.header_bytes else -1
        return classes

    def sending_ps(self, classes: NDArray[np.void]) -> NDArray[np.float64]:
        """The least time in which a GPU sends one byte of each class."""
        wire_ps = classes["send_wire"] / (self.ports * float(self.port_Bps))
        line_ps = np.maximum(wire_ps, classes["send_memory"] / self.memory_Bps) * (_PS / BYTE)
        return np.asarray(line_ps / classes["line_bytes"])


class Mesh(Hardware):
    """Each port leads to one other GPU."""

    is_mesh = True


def bytes_per_second(gigabytes_per_second: Fraction) -> int:
    return min(max(math.floor(gigabytes_per_second * 10**9), 1), _FASTEST_Bps)
