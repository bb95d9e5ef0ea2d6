"""Estimates the time of the generator's own operations, without writing or running a workload."""

from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from simcore.compile.collective_estimates import CollectiveEstimates, interpolate
from simcore.compile.kernel_times import time_of
from simcore.compile.software import Floats
from simcore.model.operations import Algorithm, OpType
from simcore.model.pod import Pod
from simcore.workloads.llm.degrees import Degrees
from simcore.workloads.llm.layers import Layers
from simcore.workloads.llm.work import Work
from simcore.workloads.llm.yaml_writer import Block, Item


class UnitTimes:
    """In µs, with ranks on the pod's first GPUs in order."""

    def __init__(self, pod: Pod) -> None:
        self._node, self._collectives = pod.node, CollectiveEstimates(pod)
        self._kernel_us = lru_cache(None, typed=True)(lambda kernel: time_of(pod.node, kernel)[0])
        self._curves: dict[Hashable, Floats] = {}

    def of_work(self, work: Work, pace: dict[str, float], weight: float = 1) -> float:
        kernels_us: float = sum(pace[name] * self._kernel_us(each) for name, each in work.kernels)
        _, host_us, overhead_us = work._replace(kernels=()).under(pace)
        return (max(weight * kernels_us, host_us) + overhead_us) / self._node.speed_factor

    def of_block(self, block: Block, layers: Layers) -> float:
        """Collectives take the links one after another, and the most loaded GPU sets the pace."""
        now = links_free = 0.0
        pace, degrees, load = layers.job.pace, layers.degrees, max(layers.loads, default=1)
        for fields in _operations(block):
            if fields["type"] == "compute":
                weights = fields.get("weights")
                weight = max(map(float, weights.text[1:-1].split(","))) if weights else 1
                now += self.of_work(fields["work"], pace, weight)
                continue
            if fields["type"] != "wait":
                uneven = "to_weights" in fields or "from_weights" in fields
                how = fields.get("algorithm", "auto"), fields.get("experts_per_token", 1)
                curve = self.curve(fields["type"], fields["groups"].name, degrees, *how)
                size = fields["bytes"] * (load if uneven else 1)
                links_free = max(now, links_free) + interpolate(curve, size)
            if not fields.get("background"):
                now = max(now, links_free)
        return now

    def curve(
        self, kind: str, group: str, degrees: Degrees, algorithm: str = "auto", choices: int = 1
    ) -> Floats:
        """Of a collective in those groups, or for `send` from each stage to the next."""
        size, stride = degrees.shape(group)
        stages = degrees.pp if degrees.stage_stride < size * stride and kind != "send" else 1
        inner = degrees.stage_stride if stages > 1 else 1
        key = kind, algorithm, choices, size, stride, stages, inner, degrees.gpus
        if key not in self._curves:
            ranks = np.arange(degrees.gpus).reshape(-1, stages, inner).swapaxes(0, 1)
            groups = ranks.reshape(-1, size, stride).swapaxes(1, 2).reshape(-1, size)
            if kind == "send":
                groups = np.stack([groups[:, :-1].ravel(), groups[:, 1:].ravel()], axis=1)
            self._curves[key] = self._collectives.curve_us(
                OpType[kind.upper()], groups, Algorithm[algorithm.upper()], choices
            )
        return self._curves[key]

    def of_send(self, degrees: Degrees, size: float) -> float:
        return interpolate(self.curve("send", "pipeline", degrees), size) if degrees.pp > 1 else 0


def _operations(item: Item) -> Iterator[dict[str, Any]]:
    if isinstance(item, Block):
        for inner in item.items * item.repeat:
            yield from _operations(inner)
    else:
        yield dict(item.fields)
