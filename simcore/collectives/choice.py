"""What `auto` means: the algorithm with the least estimated time. All in exact arithmetic."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from simcore.collectives.algorithms import ALGORITHMS
from simcore.collectives.table import StepTable
from simcore.model.workload import Algorithm, Ints, OpType


@dataclass(frozen=True)
class Fabric:
    """What the estimate knows of a pod. The two times share a unit."""

    step_time: int  # of a transfer of no bytes
    line_time: int  # between lines, at a GPU's full rate
    line_bytes: int
    pull: bool


def choose(kind: OpType, ranks: int, size: int, fabric: Fabric) -> Algorithm:
    """The algorithm for which steps × latency, plus the busiest rank's lines in each, is least."""

    def estimate(algorithm: Algorithm) -> int:
        steps, transfers, blocks, parts = _outline(kind, algorithm, ranks, fabric.pull)
        lines = max(transfers, -(-size * blocks // (parts * fabric.line_bytes))) if size else 0
        return steps * fabric.step_time + lines * fabric.line_time

    return min(ALGORITHMS[kind], key=estimate)


@lru_cache(maxsize=1024)
def _outline(kind: OpType, algorithm: Algorithm, ranks: int, pull: bool) -> tuple[int, ...]:
    plan = ALGORITHMS[kind][algorithm](ranks)
    step = _pulled_steps(plan) if pull and not plan.alike else plan.rows["step"]
    transfers, blocks = (_busiest(plan, step, weight) for weight in (1, plan.rows["blocks"]))
    return int(np.count_nonzero(np.bincount(step))), transfers, blocks, plan.parts


def _pulled_steps(plan: StepTable) -> Ints:
    """In pull a send ends at once, so a row waits only for what its two ends receive before it."""
    step = plan.rows["step"]
    receipts = np.sort(np.append(plan.rows["dst"] * plan.steps + step, -1))
    origins = np.stack([plan.rows["src"], plan.rows["dst"]]) * plan.steps
    last = receipts[np.searchsorted(receipts, origins + step) - 1] - origins
    return np.asarray(last.max(axis=0, initial=-1) + 1)


def _busiest(plan: StepTable, step: Ints, weight: int | Ints) -> int:
    """The most weight that one rank sends or receives in a step, summed over the steps."""
    most = np.zeros(plan.steps, np.int64)
    for end in ("src", "dst"):
        rank = 0 if plan.alike else plan.rows[end]
        keys, which = np.unique(step * plan.ranks + rank, return_inverse=True)
        load = np.zeros_like(keys)
        np.add.at(load, which, weight)
        np.maximum.at(most, keys // plan.ranks, load)
    return int(most.sum())
