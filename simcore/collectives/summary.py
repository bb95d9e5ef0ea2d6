"""Sums a step table up, for estimates of its time."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from simcore.collectives.algorithms import Builder
from simcore.collectives.table import StepTable
from simcore.model.arrays import Ints


class ScheduleSummary(NamedTuple):
    """A table as its busiest rank sees it, summed over the steps."""

    steps: int
    busy_steps: int  # those that carry data
    transfers: int
    blocks: int
    parts: int  # blocks in the buffer


@lru_cache(maxsize=1024)
def summarize(build: Builder, ranks: int, pull: bool) -> ScheduleSummary:
    plan = build(ranks)
    step = _pulled_steps(plan) if pull and not plan.alike else plan.rows["step"]
    scale = math.lcm(*(load.denominator for load in plan.loads))
    loads = [int(load * scale) for load in plan.loads]
    weights = np.sign(plan.rows["blocks"]), plan.rows["blocks"]
    transfers, blocks = (_busiest(plan, step, weight, loads) for weight in weights)
    return ScheduleSummary(
        steps=int(np.count_nonzero(np.bincount(step))),
        busy_steps=int(np.count_nonzero(blocks)),
        transfers=-(-int(transfers.sum()) // scale),
        blocks=int(blocks.sum()),
        parts=plan.parts * scale,
    )


def _pulled_steps(plan: StepTable) -> Ints:
    """In pull a send ends at once, so a row waits only for what its two ends receive before it."""
    step = plan.rows["step"]
    receipts = np.sort(np.append(plan.rows["dst"] * plan.steps + step, -1))
    origins = np.stack([plan.rows["src"], plan.rows["dst"]]) * plan.steps
    last = receipts[np.searchsorted(receipts, origins + step) - 1] - origins
    return np.asarray(last.max(axis=0, initial=-1) + 1)


def _busiest(plan: StepTable, step: Ints, weight: Ints, loads: list[int]) -> Ints:
    """The most weight that one rank sends or receives in each step."""
    most = np.zeros(plan.steps, np.int64)
    for end, load in zip(("src", "dst"), loads, strict=True):
        rank = 0 if plan.alike else plan.rows[end]
        keys, which = np.unique(step * plan.ranks + rank, return_inverse=True)
        total = np.zeros_like(keys)
        np.add.at(total, which, weight * load)
        np.maximum.at(most, keys // plan.ranks, total)
    return most
