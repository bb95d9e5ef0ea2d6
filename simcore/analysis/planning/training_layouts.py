"""The layouts of a training job that fit, in the order of their estimates.

The search is best first. A branch waits in a heap under a bound on its time, and is opened only
when nothing quicker is left, so most layouts are ruled out without a look at each.
"""

import heapq
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import count, product
from typing import Any, NamedTuple, get_args

from simcore.analysis.planning.space import Space, divisors
from simcore.analysis.planning.training_estimates import Pipeline, Shape, kinds_of
from simcore.analysis.planning.unit_times import UnitTimes
from simcore.compile.boundaries import slow_boundaries
from simcore.errors import InputError
from simcore.workloads.llm.job import chunks_of, degrees_of
from simcore.workloads.llm.options import Options, Order
from simcore.workloads.llm.recompute import Recompute, read_recompute

_Branch = tuple[float, "Options | Callable[[], Iterable[_Branch]]"]

_LARGEST_MICROBATCH = 64
_DEEPEST = 64  # interleaving
_WIDER = 0.93  # more tp or cp saves no GPU time, but for this much of rounding in kernels


class TrainingLayouts:
    def __init__(self, space: Space, times: UnitTimes) -> None:
        self.space, self._times, base = space, times, space.base
        self._kinds = kinds_of(space.model, base.mtp_layers)
        self._has_boundary = bool(slow_boundaries(space.pod))
        # By ep, etp, microbatch, tp and cp.
        self._splits: dict[tuple[int, ...], list[Options]] = defaultdict(list)
        sizes = [size for size in divisors(base.global_batch or 1) if size <= _LARGEST_MICROBATCH]
        for split in space.splits:
            for size in space.open("micro_batch", sizes):
                if (base.global_batch or 0) % (size * (split.dp or 1)) == 0:
                    key = split.ep, split.etp or 0, size, split.tp, split.cp
                    self._splits[key].append(split)
        self.pipeline = cache(self._make_pipeline)
        self._on_one_gpu = space.resolve(Options(gpus=1, mtp_layers=base.mtp_layers))
        self._whole = Pipeline(self._on_one_gpu, 1, self._kinds)

    @property
    def considered(self) -> int:
        """Recomputing a number of layers counts as one way."""
        ways = len(self.space.open("recompute", [False, *self.parts, True]))
        ways *= len(self.space.open("zero", range(4)))
        return ways * sum(
            len(self._depths(split.pp, _microbatches(split, size))) * len(self.orders(split))
            for (_, _, size, *_), splits in self._splits.items()
            for split in splits
        )

    def by_estimate(self) -> Iterator[tuple[float, Options]]:
        families = defaultdict(list)
        for key in sorted(self._splits):
            families[key[:3]].append(key)
        order, heap = count(), list[tuple[float, int, Any]]()
        branches: Iterable[_Branch] = [
            (0, partial(self._shapes, each)) for each in families.values()
        ]
        while True:
            for bound_us, branch in branches:
                heapq.heappush(heap, (bound_us, next(order), branch))
            if not heap:
                return
            bound_us, _, branch = heapq.heappop(heap)
            if isinstance(branch, Options):
                yield bound_us, branch
                branches = ()
            else:
                branches = branch()

    def _shapes(self, keys: Sequence[tuple[int, ...]]) -> Iterator[_Branch]:
        """The first shape of a family, which bounds those with at least its tp and its cp."""
        (first, *others), space = keys, self.space
        splits, size = self._splits[first], first[2]
        plain = replace(splits[0], global_batch=None, interleave=1, stage_layers=None)
        job = space.resolve(replace(plain, micro_batch=size, microbatches=2))
        shape = Shape(job, self._kinds, self._times)
        bound_us = shape.passes_us(self._whole, 1) * _microbatches(splits[0], size) / splits[0].pp
        yield bound_us, partial(self._pipelines, shape, splits, bound_us)
        longer = [key for key in others if key[3] == first[3]]
        wider = [key for key in others if key[3] > first[3] and key[4] >= first[4]]
        shorter = [key for key in others if key[4] < first[4]]
        for rest, rest_us in (
            (longer, bound_us * _WIDER),
            (wider, bound_us * _WIDER),
            (shorter, 0),
        ):
            if rest:
                yield rest_us, partial(self._shapes, rest)

    def _pipelines(self, shape: Shape, splits: list[Options], work_us: float) -> Iterator[_Branch]:
        for split in splits:
            microbatches = _microbatches(split, shape.job.micro_batch)
            for depth in self._depths(split.pp, microbatches):
                bound_us = work_us * (1 + (split.pp - 1) / (depth * microbatches))
                yield bound_us, _Staged(self, shape, split, depth, microbatches).fitting

    def _make_pipeline(self, stages: int, depth: int, layers: int) -> Pipeline:
        chunks = chunks_of(self.space.model, replace(self.space.base, pp=stages, interleave=depth))
        job = replace(self._on_one_gpu, chunks=chunks, recompute=Recompute(layers))
        return Pipeline(job, stages, self._kinds)

    def _depths(self, stages: int, microbatches: int) -> Sequence[int]:
        deepest = min((len(self.space.model.layers) + 2) // stages, _DEEPEST)
        whole_rounds = stages > 1 and microbatches % stages == 0
        depths = self.space.open("interleave", range(1, deepest + 1))
        return [depth for depth in depths if depth == 1 or whole_rounds]

    def orders(self, split: Options) -> Sequence[Order]:
        """They differ only where the pod has a slow boundary."""
        degrees = degrees_of(split)._replace(pipeline_first=True)
        differ = self._has_boundary and degrees.stage_stride < degrees.stage_gpus
        return self.space.open("order", get_args(Order)[: 1 + differ])

    @property
    def parts(self) -> list[str]:
        """From cheap to dear."""
        model = self.space.model
        cheap = ["attention"] * self.space.base.unfused_attention
        cheap += ["mla_up_proj"] * any(attention.kv_rank for attention in model.attentions)
        light = [*cheap, "layernorm", *["moe_act"] * bool(model.experts)]
        ways = cheap, light, [*cheap, "selective"], [*light, "mlp", *["moe"] * bool(model.experts)]
        return ["+".join(parts) for parts in ways if parts]


class _Staged(NamedTuple):
    """A shape on a pipeline. Sharding and recomputation cost time: none is tried past what fits."""

    of: TrainingLayouts
    shape: Shape
    split: Options
    depth: int
    microbatches: int

    def fitting(self) -> Iterator[_Branch]:
        space, shape = self.of.space, self.shape
        layers = int(min(shape.job.recompute.layers, len(space.model.layers) + 8))
        try:
            pipeline = self._pipeline(layers)
        except InputError:  # the user's stage_layers are for another
            return
        zeros = space.open("zero", range(4) if degrees_of(self.split).size("data") > 1 else [0])
        levels = self._levels(shape, pipeline, zeros)
        yield from self._branch(shape, pipeline, self.split.recompute, levels)
        short = [zero for zero in zeros if zero not in levels and 1 not in levels]
        if short and "recompute" not in space.given:
            yield shape.passes_us(pipeline, self.microbatches), partial(self._recomputing, short)

    def _recomputing(self, zeros: list[int]) -> Iterator[_Branch]:
        plain = self._pipeline(0)
        if not (zeros := self._levels(self.shape, self._pipeline(plain.longest), zeros)):
            return
        for parts in self.of.parts:
            shape = self.shape.recomputing(read_recompute(parts))
            yield from self._branch(shape, plain, parts, self._levels(shape, plain, zeros))
        for zero in zeros:
            fewest = bisect_left(range(plain.longest), True, key=partial(self._fits, zero))
            layers = str(fewest) if fewest < plain.longest else True
            yield from self._branch(self.shape, self._pipeline(fewest), layers, [zero])

    def _pipeline(self, layers: int) -> Pipeline:
        return self.of.pipeline(self.split.pp, self.depth, layers)

    def _fits(self, zero: int, layers: int) -> bool:
        return bool(self._levels(self.shape, self._pipeline(layers), [zero]))

    def _levels(self, shape: Shape, pipeline: Pipeline, zeros: Sequence[int]) -> list[int]:
        """Those of ZeRO with which it may fit."""
        needs = shape.least_bytes(pipeline, degrees_of(self.split), self.microbatches)
        return [zero for zero in zeros if needs[zero] <= self.of.space.hbm_bytes]

    def _branch(
        self, shape: Shape, pipeline: Pipeline, recompute: bool | str, zeros: list[int]
    ) -> Iterator[_Branch]:
        def layouts() -> Iterator[_Branch]:
            split = replace(self.split, micro_batch=shape.job.micro_batch, interleave=self.depth)
            for order, zero in product(self.of.orders(split), zeros):
                if zero < 2 or 1 not in zeros:
                    layout = replace(split, order=order, zero=zero, recompute=recompute)
                    yield (
                        shape.step_us(pipeline, degrees_of(layout), self.microbatches, zero),
                        layout,
                    )

        if zeros:
            yield shape.passes_us(pipeline, self.microbatches), layouts


def _microbatches(split: Options, size: int) -> int:
    return (split.global_batch or 1) // ((split.dp or 1) * size)
