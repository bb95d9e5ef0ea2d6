"""A valid pod's faults as a schedule of rates for each GPU."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from simcore.compile.hardware import Hardware
from simcore.engine.program import (
    CAPACITY_ONE,
    NEVER,
    SLOWDOWN_ONE,
    SURPLUS_ONE,
    RateChange,
    dtype_of,
)
from simcore.errors import LimitError
from simcore.limits import MAX_LINE_PS
from simcore.model.arrays import Ints
from simcore.model.pod import Fault, Pod
from simcore.units import exact

_Row = tuple[int, ...]

_AMPLE = 2**61  # a capacity that no load reaches


def schedule_faults(pod: Pod, hardware: Hardware) -> tuple[NDArray[np.void], Ints]:
    """The engine's changes, and each GPU's first. Those with no fault of their own share theirs.

    A fabric has its links' changes apart, and takes only the slowdown from these.
    """
    faults = [fault for fault in pod.faults if fault.speed] if pod.fabric else pod.faults
    rails = [fault for fault in faults if fault.gpu is None]
    rows = _changes(pod, hardware, rails)
    first = np.zeros(pod.gpu_total, np.int64)
    for gpu in sorted({fault.gpu for fault in faults if fault.gpu is not None}):
        first[gpu] = len(rows)
        rows += _changes(pod, hardware, rails + [f for f in faults if f.gpu == gpu])
    return np.array(rows, dtype_of(RateChange)), first


def port_surplus(pod: Pod, hardware: Hardware, classes: NDArray[np.void]) -> list[int]:
    """For each class, how much more wire than a plain line it takes for its bytes in memory.

    That counts only where memory is the limit until links degrade, so it is 0 on other pods.
    """
    degrades = any(fault.lanes or fault.gpu is None for fault in pod.faults)
    if not degrades or hardware.memory_ps <= hardware.wire_ps / hardware.ports or not pod.runtime:
        return [0] * len(classes)
    plain = Fraction(hardware.line_bytes + hardware.header_bytes, hardware.line_bytes)
    return [
        max(int(SURPLUS_ONE * (Fraction(wire, memory) / plain - 1)), 0) if memory else 0
        for wire, memory in classes[["receive_wire", "receive_memory"]].tolist()
    ]


def _changes(pod: Pod, healthy: Hardware, faults: Sequence[Fault]) -> list[_Row]:
    """Where faults overlap, the fewest lanes and the lowest speed count."""
    spans = [(fault.span_ps[0], fault.span_ps[1] or NEVER, fault) for fault in faults]
    rows: list[_Row] = []
    edges = {edge for start, end, _ in spans for edge in (0, start, end)}
    for time_ps in sorted(edges - {NEVER}):
        active = [fault for start, end, fault in spans if start <= time_ps < end]
        lanes = min((fault.lanes for fault in active if fault.lanes), default=pod.link.lanes)
        speed = min((fault.speed for fault in active if fault.speed), default=1)
        now = replace(
            healthy,
            ports=healthy.ports - len({fault.rail_down for fault in active} - {None}),
            port_Bps=max(healthy.port_Bps * lanes // pod.link.lanes, 1),
        )
        if now.wire_ps > MAX_LINE_PS:
            raise LimitError(
                f"{pod.name}: on {lanes} lanes one line would take over {MAX_LINE_PS // 10**6} µs.",
                "Raise link.lane_rate_gbps, or leave more lanes.",
            )
        capacities = (
            min(int(CAPACITY_ONE * healthy.pace_ps / line_ps), _AMPLE)
            for line_ps in (now.wire_ps / now.ports, now.memory_ps)
        )
        slowdown = int(SLOWDOWN_ONE / exact(speed))
        rows.append((time_ps, now.ports, now.port_Bps, *capacities, slowdown))
    return [*rows, (NEVER, 0, 0, 0, 0, 0)]
