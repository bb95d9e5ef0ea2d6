"""For the planner's tests and benchmarks: the answers that it must find, found the slow way."""

import random
from dataclasses import replace
from itertools import product

import numpy as np

import simcore
from simcore.model.symmetry import slots_of


def every_layout(pod, model, grid, **fixed):
    """The simulated time of each combination in `grid` that the generator takes and that fits."""
    times_us = {}
    for values in product(*grid.values()):
        try:
            work = simcore.generate(pod, model, **fixed, **dict(zip(grid, values, strict=True)))
        except simcore.InputError:
            continue
        if work.memory_bytes <= pod.node.hbm_GiB * 2**30:
            times_us[values] = simcore.simulate(pod, work, mapping="linear").sim_time_us
    return times_us


def shuffled(workload, seed):
    """The same job with other numbers for its ranks."""
    order = list(range(workload.ranks))
    random.Random(seed).shuffle(order)
    number, ranks = np.array(order, np.int32), {}
    for old, rank in enumerate(workload.per_rank):
        partners, peers = rank.partners.copy(), slots_of(rank.graph)[0]
        partners[peers] = number[partners[peers]]
        ranks[order[old]] = replace(rank, partners=partners)
    per_rank = tuple(ranks[index] for index in range(workload.ranks))
    groups = tuple(number[group] for group in workload.groups)
    return replace(workload, per_rank=per_rank, groups=groups, resize=None)
