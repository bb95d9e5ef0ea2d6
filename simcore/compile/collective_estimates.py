"""The time of one collective that has a pod to itself, by the formulas that select algorithms."""

import math
from collections.abc import Hashable

import numpy as np

from simcore.collectives.hierarchy import BETWEEN
from simcore.compile.boundaries import leaf_share
from simcore.compile.dispatch import Dispatchers
from simcore.compile.domain_layout import layout_over
from simcore.compile.hardware import Hardware
from simcore.compile.network import Network
from simcore.compile.network_software import NetworkSoftware, Shape
from simcore.compile.software import Floats, Software
from simcore.model.arrays import Ints
from simcore.model.operations import DISPATCHERS, Algorithm, OpType
from simcore.model.pod import Pod
from simcore.model.runtime import Runtime

SIZES = np.ldexp(1.0, np.arange(48))


def interpolate(curve_us: Floats, size: float) -> float:
    """A time from those at `SIZES`. NumPy's own may fuse operations, and so differ by machine."""
    fraction, exponent = math.frexp(max(size, 1))
    at = min(exponent, len(SIZES) - 1)
    low, high = curve_us.item(at - 1), curve_us.item(at)
    return low + (high - low) * (2 * fraction - 1)


class CollectiveEstimates:
    def __init__(self, pod: Pod, *, pull: bool = False) -> None:
        self._pod, self._network, hardware = pod, Network.of(pod), Hardware.of(pod)
        free = {
            key: 1.0 if "efficiency" in key else math.inf if "GBps" in key else 0.0
            for key, _ in Runtime()
        }
        self._software = software = Software(hardware, dict(pod.runtime or free), pull=pull)
        self._across = NetworkSoftware(pod, software) if self._network else None
        self._dispatchers = Dispatchers(hardware, software, self._network, pull)
        self._known: dict[Hashable, Floats] = {}

    def curve_us(
        self, kind: OpType, groups: Ints, algorithm: Algorithm = Algorithm.AUTO, choices: int = 1
    ) -> Floats:
        """At each of `SIZES`, for the most scattered of some groups: a row of GPUs each."""
        leaf_gpus, share = leaf_share(self._pod)
        domains = self._network.domain[groups] if self._network else 0 * groups
        leaves = groups // leaf_gpus
        cuts = [np.count_nonzero(np.diff(labels), axis=1) for labels in (leaves, domains)]
        worst = np.lexsort(cuts)[-1]
        group, domain = groups[worst], np.unique(domains[worst], return_inverse=True)[1]
        together = int(np.unique(leaves[worst], return_counts=True)[1].min())
        key = kind, algorithm, choices, domain.tobytes(), together
        if key not in self._known:
            time_ps = self._time_ps(kind, group, domain, algorithm, choices)
            if together < (inside := int(np.bincount(domain).min())) and share < 1:
                wire_ps = float(self._software.hardware.pace_ps) / self._pod.node.cache_line_B
                time_ps = np.maximum(
                    time_ps, SIZES * (_leaving(kind, inside, together) * wire_ps / share)
                )
            self._known[key] = time_ps / 1e6
        return self._known[key]

    def inside_us(self, kind: OpType, ranks: int, algorithm: Algorithm, choices: int) -> Floats:
        """The same for so many GPUs under one switch."""
        return self._time_ps(kind, np.arange(ranks), np.zeros(ranks, int), algorithm, choices) / 1e6

    def _time_ps(
        self, kind: OpType, group: Ints, domain: Ints, algorithm: Algorithm, choices: int
    ) -> Floats:
        software, across, ranks = self._software, self._across, len(group)
        if algorithm in DISPATCHERS:
            ways = self._dispatchers.ways(algorithm, domain, max(choices, 1))
            return _least([self._dispatchers.estimate_ps(way, domain, SIZES) for way in ways])
        crosses = across and self._network and domain.any()
        methods = software.methods(kind, ranks, Algorithm.AUTO if crosses else algorithm)
        if not (across and self._network and crosses):
            return _least([software.estimate_ps(method, SIZES) for method in methods])
        shape = Shape.of(layout_over(self._network, group, kind))
        if kind in BETWEEN:
            plans = across.plans(shape, Algorithm.AUTO)
            time_ps = _least([across.time_ps(plan, shape, SIZES) for plan in plans])
            return np.maximum(time_ps, across.floor_ps(shape, Algorithm.AUTO, SIZES))
        method = across.between_peers(methods[0], ranks - shape.most)
        sharing = shape.busiest_nic * shape.fewest
        byte_ps = _leaving(kind, ranks, shape.fewest) * sharing * across.nic_ps
        streaming_ps = SIZES * (byte_ps / method.nic_efficiency)
        delay_ps = software.start_delay_ps(method, SIZES) + across.acknowledged_ps
        return np.asarray(delay_ps + streaming_ps)


def _leaving(kind: OpType, ranks: int, together: int) -> float:
    """The buffers that each GPU sends over a boundary, with so many of the ranks on its side."""
    if kind == OpType.ALL_TO_ALL:
        return (ranks - together) / ranks
    return (2 if kind == OpType.ALL_REDUCE else 1) / together


def _least(times: list[Floats]) -> Floats:
    return np.asarray(np.min(times, axis=0))
