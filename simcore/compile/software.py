"""What a pod's `runtime` makes of a collective: the methods on offer, and what each one costs.

Only single IEEE operations, each correctly rounded, so that every machine makes the same choice.
Parameters and sizes may be arrays, which broadcast: a fit tries many at once.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simcore.collectives.algorithms import ALGORITHMS, STREAMED, Builder, one_shot_all_reduce
from simcore.collectives.summary import summarize
from simcore.compile.hardware import Hardware
from simcore.model.operations import DISPATCHERS, NCCL_PROTOCOLS, Algorithm, OpType, Protocol

Floats = NDArray[np.float64]
Real = float | Floats

# NCCL carries these out as sends and receives, all at once.
_POINT_TO_POINT = (OpType.SEND, OpType.ALL_TO_ALL, OpType.GATHER, OpType.SCATTER)
_NO_OWN_SHARE = (OpType.SEND, OpType.BROADCAST, OpType.REDUCE)
_US = 1e6
# NCCL gives a send a share of a GPU's 32 channels, and more of them for each 16 MiB.
_FULL_SEND_B = 256 * 2**20  # from here on it has 16, which keep the links busy
_SLOWEST_SEND = 4  # as among 8 ranks, the most that were measured
_LARGEST_DIRECT_B = 16 * 2**20  # an engine's buffer; it hands larger all-reduces to NCCL


def considered(kind: OpType, *, reduction: bool, mesh: bool = False) -> tuple[Algorithm, ...]:
    """What NCCL chooses from inside one domain. Its tree is a chain there, as long as a ring.

    On a mesh the library lays rings over all the links, which load them as `direct` does.
    """
    if mesh or kind in _POINT_TO_POINT:
        return (Algorithm.DIRECT,)
    if reduction and kind in (OpType.ALL_REDUCE, OpType.BARRIER):
        return Algorithm.RING, Algorithm.SWITCH
    return (Algorithm.RING,)


def bypasses_library(kind: OpType, requested: Algorithm) -> bool:
    """Whether a kernel of its own carries it out, which no calibration covers."""
    return requested in DISPATCHERS or (kind, requested) == (OpType.ALL_REDUCE, Algorithm.DIRECT)


@dataclass(frozen=True, eq=False)
class Method:
    """One way to carry out a collective on a group. The defaults are an ideal pod's."""

    build: Builder
    ranks: int
    algorithm: Algorithm
    protocol: Protocol = Protocol.NONE
    efficiency: Real = 1.0
    step_ps: Real = 0.0  # added to each transfer's start delay
    launch_ps: Real = 0.0
    copy_ps: Real = 0.0  # for each byte of the buffer
    fill_ps: Real = 0.0
    slowdown: float = 1  # of a send that has too few channels to keep the links busy
    largest_B: float = np.inf  # it is not open to larger buffers
    nic_efficiency: Real = 1.0  # the share of a NIC's rate that it uses
    start_delay_ps: Callable[[Floats], Floats] | None = None  # by size, in place of `Software`'s

    @property
    def peers(self) -> int:
        """To which a rank sends at once."""
        if self.algorithm == Algorithm.CUSTOM:
            summary = summarize(self.build, self.ranks, False)
            return summary.transfers // summary.busy_steps
        return self.ranks - 1 if self.algorithm in (Algorithm.DIRECT, *DISPATCHERS) else 1


class Software:
    """A runtime on a pod's hardware. `first_model` is for replaying results of model version 1."""

    def __init__(
        self,
        hardware: Hardware,
        values: Mapping[str, Any],
        *,
        pull: bool,
        first_model: bool = False,
        protocols: Sequence[str] = NCCL_PROTOCOLS,
    ) -> None:
        self.hardware, self.values, self.pull = hardware, values, pull
        self.first_model, self._protocols = first_model, protocols
        self._wire_ps, self._memory_ps = float(hardware.wire_ps), float(hardware.memory_ps)

    def methods(
        self, kind: OpType, ranks: int, requested: Algorithm, *, across_switches: bool = False
    ) -> list[Method]:
        """All that is open to a collective. The `ranks` of a send are its communicator's."""
        if kind == OpType.SEND and not self.first_model:
            (pair,) = self._methods(kind, 2, Algorithm.DIRECT)
            return [replace(pair, fill_ps=0.0, slowdown=min(max(ranks / 2, 1), _SLOWEST_SEND))]
        if kind == OpType.BARRIER:  # libraries have none, and reduce one element
            kind = OpType.ALL_REDUCE
        reduction = self.hardware.reduction and not across_switches
        open_to = considered(kind, reduction=reduction, mesh=self.hardware.is_mesh)
        if (kind, requested) == (OpType.ALL_REDUCE, Algorithm.DIRECT) and (
            ranks > 1 and not self.first_model
        ):
            library = self.methods(kind, ranks, Algorithm.AUTO, across_switches=across_switches)
            return self._engines_own(ranks) + library
        return [
            method
            for algorithm in (open_to if requested == Algorithm.AUTO else [requested])
            for method in self._methods(kind, ranks, algorithm)
        ]

    def _engines_own(self, ranks: int) -> list[Method]:
        """A serving engine's all-reduce, which adds straight from its peers' buffers."""
        builders = {
            Protocol.ONE_SHOT: one_shot_all_reduce,
            Protocol.TWO_SHOT: ALGORITHMS[OpType.ALL_REDUCE][Algorithm.DIRECT],
        }
        return [
            Method(
                build,
                ranks,
                Algorithm.DIRECT,
                protocol,
                self.values["direct_efficiency"],
                self.values["direct_step_us"] * _US,
                largest_B=_LARGEST_DIRECT_B,
            )
            for protocol, build in builders.items()
        ]

    def _methods(self, kind: OpType, ranks: int, algorithm: Algorithm) -> list[Method]:
        build = STREAMED.get((kind, algorithm), ALGORITHMS[kind][algorithm])
        return self.charged(kind, Method(build, ranks, algorithm))

    def charged(self, kind: OpType, ideal: Method) -> list[Method]:
        """An algorithm with the library's costs, in each protocol that is open to it."""
        build, ranks, algorithm, values = ideal.build, ideal.ranks, ideal.algorithm, self.values
        if ranks == 1:
            return [ideal]
        launch_us, fill_us, copy_GBps = values["launch_us"], values["fill_us"], values["copy_GBps"]
        if algorithm == Algorithm.SWITCH:
            launch_us = launch_us + values["switch_latency_us"]
            fill_us = values["switch_fill_us"] * ranks
            protocols = {Protocol.SIMPLE: (values["switch_efficiency"], 0.0)}
        elif kind in _POINT_TO_POINT:
            launch_us = launch_us + values["p2p_peer_us"] * (ranks - 1)
            copy_GBps = values["p2p_copy_GBps"]
            protocols = {Protocol.P2P: (values["p2p_efficiency"], values["p2p_latency_us"])}
        else:
            if self.hardware.is_mesh and algorithm == Algorithm.DIRECT:
                fill_us = fill_us * (ranks - 2)  # the GPUs that forward, in each of its rings
            protocols = {
                Protocol[name.upper()]: (values[f"{name}_efficiency"], values[f"{name}_step_us"])
                for name in self._protocols
            }
        copies = algorithm != Algorithm.SWITCH and kind not in _NO_OWN_SHARE
        copy_ps = 1e3 / np.minimum(copy_GBps, self.hardware.memory_Bps / 1e9) / ranks * copies
        once = launch_us * _US, copy_ps, fill_us * _US
        return [
            Method(build, ranks, algorithm, protocol, efficiency, step_us * _US, *once)
            for protocol, (efficiency, step_us) in protocols.items()
        ]

    def start_delay_ps(self, method: Method, size: Floats) -> Floats:
        """The launch, the copy of the GPU's own share, and the filling of the pipeline."""
        if method.start_delay_ps:
            return method.start_delay_ps(size)
        summary = summarize(method.build, method.ranks, False)
        copy_ps = size * method.copy_ps
        step_bytes = size * (summary.blocks / summary.parts / max(summary.steps, 1))
        step_ps = step_bytes * self.byte_ps(method)
        delay_ps = method.launch_ps + copy_ps + np.sqrt(method.fill_ps * (step_ps + copy_ps))
        if method.slowdown > 1:  # as a wait, since the links are free for others meanwhile
            idle_bytes = np.maximum(np.minimum(size * method.slowdown, _FULL_SEND_B) - size, 0)
            delay_ps = delay_ps + idle_bytes * self.byte_ps(method)
        return delay_ps

    def estimate_ps(self, method: Method, size: Floats, *, smooth: bool = False) -> Floats:
        """The time of a collective that has the pod to itself.

        It counts whole lines, as the engine does, unless it is to be `smooth` for a fit.
        """
        pull = self.pull and method.algorithm != Algorithm.SWITCH
        summary = summarize(method.build, method.ranks, pull)
        latency_ps = summary.steps * (self.hardware.step_ps(pull=pull) + method.step_ps)
        transfer_bytes = size * (summary.blocks / summary.parts / max(summary.transfers, 1))
        if smooth:
            streaming_ps = transfer_bytes * summary.transfers * self.byte_ps(method)
            streaming_ps = streaming_ps + summary.busy_steps * 2 * self._wire_ps
        else:
            streaming_ps = summary.busy_steps * self._step_ps(
                method, np.ceil(transfer_bytes), summary.transfers / max(summary.busy_steps, 1)
            )
        total_ps = self.start_delay_ps(method, size) + latency_ps + streaming_ps
        return np.where(size > method.largest_B, np.inf, total_ps)

    def byte_ps(self, method: Method, peers: int | None = None) -> Floats:
        wire_ps = self._wire_ps / self.hardware.ports_to(peers or method.peers) / method.efficiency
        return np.asarray(np.maximum(wire_ps, self._memory_ps) / self.hardware.line_bytes)

    def _step_ps(self, method: Method, size: Floats, transfers: float) -> Floats:
        """Until the last line of some transfers of `size` each is stored, latency aside."""
        line_bytes, ports = self.hardware.line_bytes, self.hardware.ports_to(method.peers)
        payload = np.ceil(line_bytes * method.efficiency)
        wire_ps = self._wire_ps * payload / (line_bytes * method.efficiency)
        memory_ps = self._memory_ps * payload / line_bytes
        last = np.ceil(size / payload) * transfers - 1
        rounds = np.floor(last / ports)
        read_ps = np.maximum(
            memory_ps * last, wire_ps * rounds + memory_ps * (last - rounds * ports)
        )
        return np.where(size > 0, read_ps + 2 * wire_ps + memory_ps, 0)
