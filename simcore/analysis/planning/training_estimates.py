"""The step time and the memory of a training layout, in closed form.

A *shape* settles all inside a layer: tp, cp, ep and the microbatch. A *pipeline* settles which
units each stage has. Each is worked out once, as vectors over the *kinds* of unit, and a layout is
a product of the two. Sums go along an axis and never through BLAS, so every machine agrees.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from simcore.analysis.planning.unit_times import UnitTimes
from simcore.compile.collective_estimates import interpolate
from simcore.compile.software import Floats
from simcore.model.pipeline import passes_ahead
from simcore.model.transformer import Layer, Transformer
from simcore.workloads.llm.costs import BYTES, moving
from simcore.workloads.llm.degrees import Degrees
from simcore.workloads.llm.job import LlmJob
from simcore.workloads.llm.layers import Layers, Unit
from simcore.workloads.llm.memory import kept_width, state_bytes
from simcore.workloads.llm.recompute import Recompute
from simcore.workloads.llm.stages import Weights, recomputed, shard, units, weights
from simcore.workloads.llm.step import optimiser_work

Kind = tuple[Unit, bool]  # and whether all of it runs forward again

_MANY = 2**30  # weights, of which the optimiser's time is taken


def kinds_of(model: Transformer, mtp_layers: int) -> list[Kind]:
    """The embedding comes first."""
    ends: list[Unit] = ["embedding", "output", "prediction"]
    layers = [(layer, whole) for layer in dict.fromkeys(model.layers) for whole in (False, True)]
    return [*((unit, False) for unit in ends[: 2 + bool(mtp_layers)]), *layers]


class Pipeline:
    def __init__(self, job: LlmJob, stages: int, kinds: Sequence[Kind]) -> None:
        """Only the job's chunks and its recomputation count."""
        index = {kind: at for at, kind in enumerate(kinds)}
        counts = np.zeros((len(job.chunks), len(kinds)))
        for chunk, row in enumerate(counts):
            for kind in zip(units(job, chunk), recomputed(job, chunk), strict=True):
                row[index[kind]] += 1
        self.counts = counts.reshape(-1, stages, len(kinds))  # level × stage × kind
        self.held = self.counts.sum(axis=0)
        self.depth, self.stages = len(self.counts), stages
        is_layer = [isinstance(unit, Layer) for unit, _ in kinds]
        self.longest = int(counts[:, is_layer].sum(axis=1).max())  # chunk, in layers
        self._ahead = np.array([passes_ahead(stages, self.depth, at) for at in range(stages)])
        self.in_flight = cache(self._in_flight)

    def _in_flight(self, microbatches: int) -> Floats:
        """Stage × kind: the forward passes before the first backward one."""
        laps, rest = np.divmod(
            np.minimum(self._ahead + 1, microbatches * self.depth), self.stages * self.depth
        )
        levels = np.arange(self.depth)[:, None] * self.stages
        passes = laps * self.stages + np.clip(rest - levels, 0, self.stages)
        return np.asarray((passes[..., None] * self.counts).sum(axis=0))


class Shape:
    def __init__(self, job: LlmJob, kinds: Sequence[Kind], times: UnitTimes) -> None:
        self.job, self._kinds, self._times, self._layers = job, kinds, times, Layers(job)
        self._kept = np.array([BYTES * job.pass_tokens * kept_width(job, *kind) for kind in kinds])
        self._weights = np.array([weights(job, [unit]) for unit, _ in kinds], float).T
        self._traffic: dict[tuple[Degrees, str], Floats] = {}
        self._state: dict[Degrees, Floats] = {}
        self._others: dict[Recompute, Shape] = {}

    def recomputing(self, recompute: Recompute) -> "Shape":
        if recompute not in self._others:
            job = replace(self.job, recompute=recompute)
            self._others[recompute] = Shape(job, self._kinds, self._times)
        return self._others[recompute]

    @cached_property
    def pass_us(self) -> Floats:
        """Forward and backward × kind."""
        layers, once = self._layers, {}
        for unit, whole in self._kinds:
            if not whole:
                blocks = layers.forward(unit), layers.backward(unit, False)
                once[unit] = [self._times.of_block(block, layers) for block in blocks]
        again = [whole for _, whole in self._kinds]
        forward, backward = np.array([once[unit] for unit, _ in self._kinds]).T
        return np.array([forward, backward + forward * again])

    def least_bytes(self, pipeline: Pipeline, degrees: Degrees, microbatches: int) -> list[float]:
        """For each level of ZeRO. Uneven chunks may need a little more in a full pipeline."""
        if degrees not in self._state:
            held = Weights(*self._weights)
            sizes = [sum(state_bytes(degrees, zero, held).values()) for zero in range(4)]
            self._state[degrees] = np.array(sizes)[:, None]
        by_kind = (
            pipeline.in_flight(microbatches) * self._kept + pipeline.held * self._state[degrees]
        )
        return list(by_kind.sum(axis=2).max(axis=1))

    def _held(self, pipeline: Pipeline) -> Weights:
        return Weights(*(pipeline.held * self._weights[:, None]).sum(axis=2))

    def passes_us(self, pipeline: Pipeline, microbatches: int) -> float:
        """Without data parallelism and sends: no layout of these two is quicker."""
        return _piped(
            (pipeline.held * self.pass_us.sum(axis=0)).sum(axis=1), pipeline, microbatches
        )

    def step_us(self, pipeline: Pipeline, degrees: Degrees, microbatches: int, zero: int) -> float:
        """It follows `Step`: what each pass gathers ahead and sums behind, and what is left."""
        times, pace, depth = self._times, self.job.pace, pipeline.depth
        gathers = self._among(degrees, "all_gather") * (zero > 0)
        sums = self._among(degrees, "reduce_scatter" if zero else "all_reduce")
        copied = [degrees.size(group) > 1 for group in Weights._fields]
        slowing = self._weights[copied].sum(axis=0) * self._slowing_us
        by_kind = np.array([*self.pass_us, gathers, sums, slowing, np.ones(len(slowing))])
        forward, backward, gather, summing, slowed, count = (
            pipeline.counts * by_kind[:, None, None]
        ).sum(axis=3)
        first = gather / np.maximum(count, 1)  # nothing runs beside the first bucket
        gathering = np.maximum(forward + slowed + first, gather) - forward
        once_us = slowed[:, 0].sum() * (zero < 2)
        if zero == 3:
            forward = forward + gathering
            backward = np.maximum(backward + 2 * slowed + first, gather + summing)
        elif zero:
            once_us += gathering[:, 0].sum() + (gathering - first)[0, 1:].sum()
        stage_us = (forward + backward + slowed * (zero == 2)).sum(axis=0)
        if zero == 2:
            stage_us = np.maximum(stage_us, summing.sum(axis=0))
        send_us = times.of_send(degrees, self._layers.costs.held_bytes)
        if depth == 1:
            stage_us = stage_us + send_us * min(pipeline.stages - 1, 2)
        else:
            stage_us = np.maximum(stage_us, 2 * depth * send_us)
            once_us += 2 * (pipeline.stages - 1) * send_us

        # The first stage ends last, with the embedding. Its chunks end a round apart.
        window_us = backward[0, 0] + backward[1:, 0].sum() * pipeline.stages
        layer_us = (summing[0, 0] - sums[0]) / max(count[0, 0] - 1, 1)
        left = summing[0, 0] - backward[0, 0], summing[:, 0].sum() - window_us
        once_us += max(*left, sums[0] + layer_us)
        held = self._held(pipeline)
        updated, whole = shard(degrees, held) if zero else sum(held), sum(held)
        once_us += times.of_work(optimiser_work(self.job, np.max(updated), np.max(whole)), pace)
        return float(_piped(stage_us, pipeline, microbatches) + once_us)

    @cached_property
    def _slowing_us(self) -> float:
        return self._times.of_work(moving(BYTES * _MANY, "data_overlap"), self.job.pace) / _MANY

    def _among(self, degrees: Degrees, kind: str) -> Floats:
        """For each kind of unit, its share of a collective on its bucket of weights."""
        if (degrees, kind) not in self._traffic:
            time_us = np.zeros(len(self._kinds))
            total = BYTES * self._weights.sum(axis=0)
            shares = np.maximum(self.job.options.bucket_bytes / np.maximum(total, 1), 1)
            for group, counts in zip(Weights._fields, self._weights, strict=True):
                if degrees.size(group) > 1 and counts.any():
                    curve = self._times.curve(kind, group, degrees)
                    time_us += [
                        interpolate(curve, BYTES * count * share) / share if count else 0
                        for count, share in zip(counts.tolist(), shares.tolist(), strict=True)
                    ]
            self._traffic[degrees, kind] = time_us
        return self._traffic[degrees, kind]


def _piped(stage_us: Floats, pipeline: Pipeline, microbatches: int) -> float:
    """The slowest stage's passes, and the bubble."""
    slowest = stage_us.max()
    return float(microbatches * slowest + (stage_us.sum() - slowest) / pipeline.depth)
