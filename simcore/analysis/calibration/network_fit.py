"""Fits what software costs between pods, through the closed form that `auto` chooses by."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from simcore.analysis.bandwidth import op_type, spread
from simcore.analysis.calibration.points import MeasuredPoint
from simcore.compile.domain_layout import layout_over
from simcore.compile.hardware import Hardware
from simcore.compile.network import Network
from simcore.compile.network_software import NetworkSoftware, Shape
from simcore.compile.software import Floats, Software, considered
from simcore.model.operations import Algorithm, OpType
from simcore.model.pod import Pod
from simcore.model.runtime import Bounds
from simcore.model.scale_out import SOFTWARE_BOUNDS

# These two belong to a transport, and the others to the library.
_OF_TRANSPORT = {"latency_us": Bounds(0.5, 200), "efficiency": Bounds(0.5, 1)}
_BOUNDS = SOFTWARE_BOUNDS | _OF_TRANSPORT
_LEAST = 0.01  # stands for a bound of zero, since the unknowns are logarithms
_OUTLIER = 0.1  # the scale of the Cauchy loss
_NOISE = 0.05  # of a point, in log time
_LONG_RING = 4  # pods; on fewer, a ring's steps cannot be told from its hops
_PULL = 0.03  # towards the start, for a move of one `_spread`


class Cluster(NamedTuple):
    pod: Pod  # with a runtime and a `scale_out`
    points: Sequence[MeasuredPoint]


class NetworkFit(NamedTuple):
    start: dict[str, float]
    values: dict[str, float]
    undetermined: tuple[str, ...]  # left as they were
    at_bounds: tuple[str, ...]


def fit_network(
    clusters: Sequence[Cluster], start: Mapping[str, float], transport: str
) -> NetworkFit:
    """One value for all clusters of each key in `start`; a transport's own only for `transport`."""
    names = list(start)
    low, high = np.log(np.maximum([_BOUNDS[name] for name in names], _LEAST)).T
    origin = np.clip(np.log(np.maximum([*start.values()], _LEAST)), low + 1e-6, high - 1e-6)
    scale = np.array([_spread(name) for name in names])
    curves = [curve for cluster in clusters for curve in _curves(cluster)]

    def residuals(logs: Floats) -> Floats:
        """For each row of `logs`: the points' errors, then the pull."""
        values = dict(zip(names, np.exp(logs).T[..., None], strict=True))
        errors = [
            np.broadcast_to(curve.errors(values, transport), (len(logs), len(curve.size)))
            for curve in curves
        ]
        return np.hstack([*errors, _PULL * (logs - origin) / scale])

    def jacobian(logs: Floats) -> Floats:
        moved = residuals(np.vstack([logs, logs + 1e-6 * np.eye(len(logs))]))
        return np.asarray((moved[1:] - moved[0]).T / 1e-6)

    # Taking the fastest algorithm makes local minima, and a robust loss ignores what is far off.
    best = origin
    for outlier in (10 * _OUTLIER, _OUTLIER):
        best = least_squares(
            lambda logs: residuals(logs[None])[0],
            best,
            jacobian,
            (low, high),
            x_scale=scale,
            loss="cauchy",
            f_scale=outlier,
            ftol=1e-5,
            max_nfev=60,
        ).x
    effects = np.linalg.norm(jacobian(best)[: -len(names)], axis=0) * scale
    moved = (effects > _NOISE / 2) | (abs(best - origin) > scale / 10)
    bounded = moved & (np.minimum(best - low, high - best) < 0.002)
    values = {
        name: float(f"{value:.3g}") if free else start[name]
        for name, value, free in zip(names, np.exp(best), moved, strict=True)
    }
    undetermined, at_bounds = (tuple(compress(names, which)) for which in (~moved, bounded))
    return NetworkFit(dict(start), values, undetermined, at_bounds)


def fit_cluster(pod: Pod, points: Sequence[MeasuredPoint]) -> NetworkFit:
    """From the values that its `scale_out` has."""
    assert pod.scale_out
    values = pod.scale_out.resolved()
    start = {name: values[name] for name in _BOUNDS}
    if max(point.case.pods for point in points) < _LONG_RING:
        del start["ring_step_us"]
    return fit_network([Cluster(pod, points)], start, pod.scale_out.transport)


def _spread(name: str) -> float:
    """How far the logarithm of a value is expected to differ between clusters."""
    return 0.5 if name.endswith("_us") or name == "pair_efficiency" else 0.1


class _Curve:
    """The points of one collective on one layout."""

    def __init__(self, pod: Pod, points: Sequence[MeasuredPoint]) -> None:
        collective, gpus, algorithm, _, pods = points[0].case
        self.pod, placed = spread(pod, gpus, pods)
        network = Network.of(self.pod)
        assert network
        assert pod.runtime
        kind = op_type(collective)
        self.shape = Shape.of(layout_over(network, np.array(placed), kind))
        self.requested = Algorithm[algorithm.upper()]
        self.software = Software(Hardware.of(pod), dict(pod.runtime), pull=False)
        self.size = np.array([point.case.size_bytes for point in points], float)
        self.log_ps = np.log([point.time_us * 1e6 for point in points])
        self.floor_ps = None  # sends and receives have none
        if considered(kind, reduction=False) != (Algorithm.DIRECT,):
            across = NetworkSoftware(self.pod, self.software)
            self.floor_ps = across.floor_ps(self.shape, self.requested, self.size)

    def errors(self, values: Mapping[str, Floats], transport: str) -> Floats:
        assert self.pod.scale_out
        if self.pod.scale_out.transport != transport:
            values = {name: value for name, value in values.items() if name not in _OF_TRANSPORT}
        across = NetworkSoftware(self.pod, self.software, values)
        if self.floor_ps is None:
            return np.asarray(np.log(self._between_peers_ps(across)) - self.log_ps)
        plans = across.plans(self.shape, self.requested)
        times_ps = np.min([across.time_ps(plan, self.shape, self.size) for plan in plans], axis=0)
        return np.asarray(np.log(np.maximum(times_ps, self.floor_ps)) - self.log_ps)

    def _between_peers_ps(self, across: NetworkSoftware) -> Floats:
        """Sends and receives, which the busiest NIC paces."""
        kind, ranks, _, local, _, busiest_nic, _ = self.shape
        remote, load = ranks - local, 1 - local / ranks
        if kind == OpType.SEND:
            ranks, remote, load = 2, 1, 1
        elif kind == OpType.ALL_TO_ALL:
            load *= local * busiest_nic
        method = across.between_peers(self.software.methods(kind, ranks, self.requested)[0], remote)
        delay_ps = self.software.start_delay_ps(method, self.size) + method.step_ps
        streaming_ps = self.size * load * across.nic_ps / method.nic_efficiency
        return np.asarray(delay_ps + across.acknowledged_ps + streaming_ps)


def _curves(cluster: Cluster) -> list[_Curve]:
    alike: dict[object, list[MeasuredPoint]] = {}
    for point in cluster.points:
        alike.setdefault(point.case.curve, []).append(point)
    return [_Curve(cluster.pod, points) for points in alike.values()]
