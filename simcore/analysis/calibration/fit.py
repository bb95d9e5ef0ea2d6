"""A robust least-squares fit of log times, through the closed form that `auto` chooses by."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from simcore.analysis.bandwidth import op_type
from simcore.analysis.calibration.points import MeasuredPoint, curves
from simcore.compile.hardware import Hardware
from simcore.compile.software import Floats, Software
from simcore.model.operations import Algorithm
from simcore.model.runtime import BOUNDS, Runtime

Mask = NDArray[np.bool_]

_NAMES = list(BOUNDS)
_TYPICAL = np.array([getattr(Runtime(), name) for name in _NAMES])
# The unknowns are logarithms, so a bound of zero becomes a thousandth of the typical value.
_LOW = np.log(np.maximum([bounds.low for bounds in BOUNDS.values()], _TYPICAL / 1000))
_HIGH = np.log([bounds.high for bounds in BOUNDS.values()])
# A parameter is determined if its standard error is below this: 10 % for an efficiency.
_PRECISION = np.minimum((_HIGH - _LOW) / 12, 0.35)
# Each protocol buys bandwidth with latency. Without this order they would swap their roles.
_ORDERED = np.array(
    [
        (_NAMES.index(f"{lower}_{what}"), _NAMES.index(f"{higher}_{what}"))
        for what in ("step_us", "efficiency")
        for lower, higher in pairwise(("ll", "ll128", "simple"))
    ]
).T

# These set the time of small messages. Large ones alone would use them to mend other errors.
_LATENCIES = ("launch_us", "ll_step_us", "ll_efficiency", "ll128_step_us", "p2p_latency_us")
_SMALL_B = 2**20

_OUTLIER = 0.1  # the scale of the Cauchy loss: errors beyond it count less
_LEAST_NOISE = 0.03  # no machine follows the model more closely, however steady its times are
_PULL = 0.005 / _PRECISION  # towards the start, so that what the data leave open stays near it
_ORDER = 3  # the weight of a breach of `_ORDERED`
_ENTANGLED = 2  # a standard error above this, with all parameters free, shows correlation
_STARTS = 24
_DIGITS = 3


@dataclass(frozen=True)
class Fit:
    runtime: Runtime
    undetermined: tuple[str, ...]  # left as they were
    bounded: tuple[str, ...]  # fitted, but many values would do, with those of others to suit
    at_bounds: tuple[str, ...]  # fitted, and stopped by a bound

    def note(self, name: str) -> str:
        """Why a parameter's value should be taken with care, if it should."""
        notes = {"not determined": self.undetermined, "at its bound": self.at_bounds}
        notes |= {"roughly": self.bounded}
        return next((note for note, names in notes.items() if name in names), "")


def fit(hardware: Hardware, points: Sequence[MeasuredPoint], start: Runtime) -> Fit:
    """The same points and start always give the same values."""
    problem = _Problem(hardware, points, start)
    has_small = any(point.case.size_bytes <= _SMALL_B for point in points)
    free = np.array([has_small or name not in _LATENCIES for name in _NAMES])
    # The fastest of several methods makes many local minima.
    shifts = np.random.default_rng(0).uniform(-3, 3, (_STARTS, len(_NAMES))) * _PRECISION
    guesses = [problem.start, np.log(_TYPICAL), *(problem.start + shifts)]
    rough = min((problem.solve(guess, free, 1e-3) for guess in guesses), key=lambda best: best[0])
    least, best = problem.solve(rough[1], free)

    # Reset parameters to their start one by one, largest standard error first, if the fit holds.
    noise, untried = problem.noise(best), free.copy()
    entangled = problem.standard_errors(best, free, noise) > _ENTANGLED
    while (errors := problem.standard_errors(best, free, noise) * untried).max() > 1:
        fewer = free.copy()
        fewer[errors.argmax()] = untried[errors.argmax()] = False
        cost, without = problem.solve(best, fewer)
        if cost <= least + 3 * noise**2:
            free, best, least = fewer, without, cost
    vague = problem.standard_errors(best, free, noise) > 1
    _, best = problem.solve(best, free, pull=np.where(vague, _PULL, _PULL / 20))

    values = {
        name: min(max(float(f"{value:.{_DIGITS}g}"), BOUNDS[name].low), BOUNDS[name].high)
        for name, value, moved in zip(_NAMES, np.exp(best), free, strict=True)
        if moved
    }
    return Fit(
        Runtime(**dict(start) | values),
        undetermined=tuple(compress(_NAMES, ~free)),
        bounded=tuple(compress(_NAMES, vague | (entangled & free))),
        at_bounds=tuple(compress(_NAMES, free & (np.minimum(best - _LOW, _HIGH - best) < 0.002))),
    )


class _Problem:
    def __init__(self, hardware: Hardware, points: Sequence[MeasuredPoint], start: Runtime) -> None:
        self.hardware, self.curves, self.fixed = hardware, curves(points), dict(start)
        cases = [
            curve._replace(size_bytes=size)
            for curve, sizes in self.curves.items()
            for size in sizes
        ]
        place = {case: index for index, case in enumerate(cases)}
        self.case_of = np.array([place[point.case] for point in points])
        self.log_ps = np.log([point.time_us * 1e6 for point in points])
        self.start = np.log(np.maximum([getattr(start, name) for name in _NAMES], np.exp(_LOW)))

    def residuals(self, logs: Floats, pull: Floats = _PULL) -> Floats:
        """For each row of `logs`: the points' errors, then the pull and the order's penalties."""
        values = self.fixed | dict(zip(_NAMES, np.exp(logs).T[..., None], strict=True))
        software = Software(self.hardware, values, pull=False)
        times_ps = []
        for (collective, gpus, algorithm, *_), sizes in self.curves.items():
            kind = op_type(collective)
            size = np.array(sizes, float)
            methods = software.methods(kind, gpus, Algorithm[algorithm.upper()])
            options = [software.estimate_ps(method, size, smooth=True) for method in methods]
            times_ps.append(np.min(options, axis=0))
        errors = np.log(np.hstack(times_ps))[:, self.case_of] - self.log_ps
        disorder = np.maximum(logs[:, _ORDERED[0]] - logs[:, _ORDERED[1]], 0)
        return np.hstack([errors, pull * (logs - self.start), disorder * _ORDER])

    def jacobian(self, logs: Floats, free: Mask, pull: Floats = _PULL) -> Floats:
        step = 1e-6
        residuals = self.residuals(np.vstack([logs, logs + step * np.eye(len(logs))[free]]), pull)
        return np.asarray((residuals[1:] - residuals[0]).T / step)

    def solve(
        self, guess: Floats, free: Mask, tolerance: float = 1e-7, pull: Floats = _PULL
    ) -> tuple[float, Floats]:
        """The least cost near `guess`, with all but the `free` parameters at their start."""

        def whole(moving: Floats) -> Floats:
            logs: Floats = self.start.copy()
            logs[free] = moving
            return logs

        if not free.any():
            return math.inf, guess
        solution = least_squares(
            lambda moving: self.residuals(whole(moving)[None], pull)[0],
            np.clip(guess, _LOW + 1e-6, _HIGH - 1e-6)[free],
            lambda moving: self.jacobian(whole(moving), free, pull),
            (_LOW[free], _HIGH[free]),
            x_scale=_PRECISION[free],
            loss="cauchy",
            f_scale=_OUTLIER,
            ftol=tolerance,
            max_nfev=100,
        )
        return solution.cost, whole(solution.x)

    def noise(self, logs: Floats) -> float:
        """The standard deviation of the errors, from their median."""
        errors = self.residuals(logs[None])[0, : len(self.log_ps)]
        return max(1.5 * float(np.median(np.abs(errors))), _LEAST_NOISE)

    def standard_errors(self, logs: Floats, free: Mask, noise: float) -> Floats:
        """Each free parameter's standard error, in units of `_PRECISION`; 0 for the others.

        It is large if the parameter hardly moves the times, or if others can move them alike.
        """
        effects = self.jacobian(logs, free)[: len(self.log_ps)] * _PRECISION[free] / noise
        covariance = np.linalg.inv(effects.T @ effects + np.eye(free.sum()) / 100)
        errors = np.zeros(len(free))
        errors[free] = np.sqrt(covariance.diagonal())
        return errors
