"""Fits software profiles to measured runs. Kernels and traffic stay as they are."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import least_squares

from simcore.analysis.prediction.accuracy import kind_of
from simcore.analysis.prediction.predict import Prediction, figures_of
from simcore.analysis.prediction.surrogate import FIGURES, Surrogate
from simcore.compile.software import Floats
from simcore.errors import InputError
from simcore.model.kernel_curves import curves_of
from simcore.model.pod import ScaleUpNode
from simcore.workloads.llm.software import Profile


class _Prior(NamedTuple):
    usual: float
    spread: float  # of its logarithm, between frameworks
    low: float
    high: float


_TRAINING = {
    "products": _Prior(1, 0.08, 0.8, 1.6),
    "attention": _Prior(1, 0.3, 0.6, 4),
    "score_bytes": _Prior(0.3, 1.5, 0.001, 8),
    "elementwise": _Prior(1.5, 0.5, 0.4, 6),
    "casts": _Prior(1, 0.6, 0.2, 8),
    "block_casts": _Prior(1.3, 0.6, 0.2, 8),
    "fp4_casts": _Prior(2, 0.6, 0.2, 8),
    "experts": _Prior(1, 0.15, 0.5, 3),
    "block_experts": _Prior(1, 0.3, 0.5, 3),
    "routing": _Prior(1.5, 0.6, 0.3, 8),
    "accumulation": _Prior(0.5, 0.8, 0.01, 8),
    "overlap": _Prior(3, 0.6, 0.5, 20),
    "data_overlap": _Prior(3, 0.8, 0.5, 30),
    "layer_host_us": _Prior(500, 0.7, 50, 5000),
    "experts_host_us": _Prior(1500, 0.7, 100, 10_000),
    "expert_host_us": _Prior(30, 0.7, 1, 1000),
    "layer_us": _Prior(20, 1, 1, 500),
    "tensor_us": _Prior(50, 1, 1, 1000),
    "step_us": _Prior(20_000, 0.4, 1000, 100_000),
}
_SERVING = {
    "products": _Prior(1, 0.04, 0.7, 2),
    "attention": _Prior(1, 0.1, 0.5, 4),
    "elementwise": _Prior(1, 0.3, 0.3, 6),
    "experts": _Prior(1, 0.1, 0.5, 3),
    "block_experts": _Prior(1, 0.04, 0.5, 3),
    "layer_host_us": _Prior(200, 0.7, 20, 3000),
    "layer_us": _Prior(5, 1, 0.5, 300),
    "tensor_us": _Prior(5, 1.5, 0.2, 300),
    "sequence_us": _Prior(15, 1, 0.5, 300),
    "step_us": _Prior(200, 1, 20, 10_000),
    "interruption": _Prior(1, 0.1, 0.3, 1.5),
    "queueing": _Prior(0.5, 0.6, 0.02, 3),
    "lockstep": _Prior(0.03, 2, 0.001, 0.6),
    "front_end_us": _Prior(30_000, 1, 1000, 500_000),
}
_SUSTAINED = _Prior(0.88, 0.08, 0.6, 1)
_BETWEEN_RELEASES = 0.6  # of a spread
_NOISE, _QUEUE_NOISE = 0.04, 0.4  # of a measurement's logarithm; arrivals are never stated
_OUTLIER = 2  # in those units: the scale of the Cauchy loss
_STEP = 1e-6
_WEIGHTS = {"doubtful": 0.0, "sweep": 0.1, "superseded": 0.5}


def _sustained(node: ScaleUpNode) -> float:
    return curves_of(node.gpu, node.kernels)["sustained"]


class Fitted(NamedTuple):
    profiles: list[Profile]
    sustained: dict[str, float]  # by GPU
    at_bound: list[str]
    figures: list[dict[str, float]]  # of each prediction, by the surrogate


class Fit:
    """Pulls each figure towards what it is or, if `fresh`, towards a prior and the release before.

    Only a fresh fit of training moves the GPUs' sustained rates.
    """

    def __init__(
        self, predictions: Sequence[Prediction], profiles: Sequence[Profile], *, fresh: bool
    ) -> None:
        self.predictions = [one for one in predictions if one.case and one.measured]
        if not any(_WEIGHTS.get(kind_of(one), 1) for one in self.predictions):
            raise InputError(
                "No row that ran has a measurement to fit to.",
                "Give step_s, or ttft_ms, tpot_ms or latency_ms.",
            )
        self._cases = cases = [one.case for one in self.predictions if one.case]
        serving, used = cases[0].profile.serves, {case.profile.name for case in cases}
        self._profiles = [p for p in profiles if p.serves == serving and (fresh or p.name in used)]
        self._priors = _SERVING if serving else _TRAINING
        self._surrogate = Surrogate(self.predictions)
        names = [profile.name for profile in self._profiles]
        self._profile_of = np.array([names.index(case.profile.name) for case in cases])
        self._paces = np.array([[value for _, value in p.pace] for p in self._profiles])
        self._columns = [FIGURES.index(name) for name in self._priors]
        gpus = [(case.pod.node.gpu or case.pod.name, _sustained(case.pod.node)) for case in cases]
        self._gpus = sorted({name for name, _ in gpus}) if fresh and not serving else []
        self._gpu_of = [self._gpus.index(name) for name, _ in gpus] if self._gpus else []
        self._sustained = np.array([share for _, share in gpus])

        priors = [*self._priors.values()] * len(names) + [_SUSTAINED] * len(self._gpus)
        usual, self._spread, low, high = np.array(priors).T
        if not fresh:
            stated = self._paces[:, self._columns].ravel()
            usual = np.where(stated > 0, stated.clip(low, high), usual)
        self._losses = (_soft, _cauchy) if fresh else (_soft,)  # a user's own rows are no outliers
        self._usual, self._bounds = np.log(usual), (np.log(low), np.log(high))
        self._leader, width = np.full(len(priors), -1), len(self._priors)
        for index, profile in enumerate(self._profiles):
            if fresh and profile.follows in names:
                own = slice(index * width, (index + 1) * width)
                self._leader[own] = names.index(profile.follows) * width + np.arange(width)
                self._spread[own] *= _BETWEEN_RELEASES

        # Rows of one model and system nearly repeat each other.
        self._pairs = [(case.model.name, case.pod.name) for case in cases]
        counts = Counter(zip(self._pairs, self._profile_of.tolist(), strict=True))
        self._terms = [
            (index, key, value)
            for index, one in enumerate(self.predictions)
            for key, value in one.measured.items()
            if key in one.figures
        ]
        self._weights = np.array(
            [
                _WEIGHTS.get(kind_of(self.predictions[i]), 1)
                / np.sqrt(counts[self._pairs[i], self._profile_of[i]])
                for i, _, _ in self._terms
            ]
        )
        queued = [
            (cases[i].batching, key) == ("closed_loop", "ttft_ms") for i, key, _ in self._terms
        ]
        self._noise = np.where(queued, _QUEUE_NOISE, _NOISE)

    def fitted(self) -> Fitted:
        logs = self._solve(self._weights)
        paces, sustained = self._values(logs)
        profiles = [
            Profile(**(profile.stated() | _as_written(pace)))
            for profile, pace in zip(self._profiles, paces, strict=True)
        ]
        labels = [f"{profile.name}: {name}" for profile in profiles for name in self._priors]
        labels += [f"{gpu}: sustained" for gpu in self._gpus]
        at_bound = np.minimum(logs - self._bounds[0], self._bounds[1] - logs) < 0.005
        return Fitted(
            profiles,
            dict(zip(self._gpus, sustained.round(3).tolist(), strict=True)),
            [label for label, stuck in zip(labels, at_bound, strict=True) if stuck],
            self._figures(logs),
        )

    def cross_validated(self) -> list[dict[str, float]]:
        """Each prediction's figures, from a fit without its pair of model and system."""
        figures: dict[int, dict[str, float]] = {}
        for pair in dict.fromkeys(self._pairs):
            others = np.array([self._pairs[index] != pair for index, _, _ in self._terms])
            every = self._figures(self._solve(self._weights * others))
            figures |= {i: every[i] for i, own in enumerate(self._pairs) if own == pair}
        return [figures[index] for index in range(len(figures))]

    def _values(self, logs: Floats) -> tuple[Floats, Floats]:
        paces, split = self._paces.copy(), len(logs) - len(self._gpus)
        paces[:, self._columns] = np.exp(logs[:split]).reshape(len(paces), -1)
        return paces, np.exp(logs[split:])

    def _figures(self, logs: Floats) -> list[dict[str, float]]:
        paces, sustained = self._values(logs)
        slowdowns = self._sustained / (sustained[self._gpu_of] if self._gpus else self._sustained)
        times_us = self._surrogate.times_us(paces[self._profile_of], slowdowns).tolist()
        named = [dict(zip(FIGURES, pace, strict=True)) for pace in paces.tolist()]
        return [
            figures_of(case, times, named[profile])
            for case, times, profile in zip(self._cases, times_us, self._profile_of, strict=True)
        ]

    def _solve(self, weights: Floats) -> Floats:
        """The last loss all but ignores a far miss, and so has local minima; the first has not."""
        logs = self._usual
        for loss in self._losses:
            logs = least_squares(
                self._residuals,
                logs,
                self._jacobian,
                self._bounds,
                x_scale=self._spread,
                ftol=1e-4,
                args=(loss, np.sqrt(weights)),
            ).x
        return np.asarray(logs)

    def _misses(self, logs: Floats, loss: Callable[[Floats], Floats], weights: Floats) -> Floats:
        figures = self._figures(logs)
        ratios = np.array([figures[index][key] / value for index, key, value in self._terms])
        return np.asarray(weights * loss(np.log(ratios.clip(0.01)) / self._noise))

    def _residuals(self, logs: Floats, *scaling: Any) -> Floats:
        towards = np.where(self._leader < 0, self._usual, logs[self._leader])
        return np.concatenate([self._misses(logs, *scaling), (logs - towards) / self._spread])

    def _jacobian(self, logs: Floats, *scaling: Any) -> Floats:
        """A row has one profile and one GPU, so a figure is moved in all of them at once."""
        rows, width = [index for index, _, _ in self._terms], len(self._priors)
        columns = [self._profile_of[rows] * width + figure for figure in range(width)]
        if self._gpus:
            columns.append(len(self._profiles) * width + np.array(self._gpu_of)[rows])
        slopes, misses = np.zeros((len(rows), len(logs))), self._misses(logs, *scaling)
        for own in columns:
            moved = self._misses(logs + _STEP * np.isin(range(len(logs)), own), *scaling)
            slopes[range(len(rows)), own] = (moved - misses) / _STEP
        pulls = np.eye(len(logs)) - (self._leader[:, None] == np.arange(len(logs)))
        return np.vstack([slopes, pulls / self._spread[:, None]])


def _as_written(pace: Floats) -> dict[str, Any]:
    return {"pace": {name: f"{value:.3g}" for name, value in zip(FIGURES, pace, strict=True)}}


def _soft(misses: Floats) -> Floats:
    """Whose square grows linearly for large ones."""
    return np.asarray(misses * np.sqrt(2 / (1 + np.sqrt(1 + misses * misses))))


def _cauchy(misses: Floats) -> Floats:
    return np.asarray(np.sign(misses) * _OUTLIER * np.sqrt(np.log1p((misses / _OUTLIER) ** 2)))
