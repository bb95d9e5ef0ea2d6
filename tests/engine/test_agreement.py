"""`line` is the referee of `rate`. `benchmarks/agreement.py` does this on many more seeds."""

import numpy as np
import pytest

import simcore
from support import collective, compute, pod, traffic, workload

SETTINGS = [("push", 0, 0.01), ("push", 16, 0.01), ("pull", 0, 0.01), ("pull", 16, 0.05)]
settings = pytest.mark.parametrize(("mode", "header", "bound"), SETTINGS)


def check(on, work, mode, bound, floor_ps=50_000):
    rate, line = traffic.both_engines_ps(on, work, mode)
    assert (abs(rate - line) <= np.maximum(bound * line, floor_ps)).all(), (rate, line)


@settings
@pytest.mark.parametrize("pattern", traffic.PATTERNS)
def test_every_operation_is_within_one_percent_or_50_ns(pattern, mode, header, bound):
    for seed in range(12):
        check(*traffic.case(pattern, seed, header), mode, bound)


@settings
@pytest.mark.parametrize("pattern", ["burst", "incast", "pairs", "overlapping"])
def test_so_it_is_on_144_gpus(pattern, mode, header, bound):
    check(*traffic.case(pattern, 0, header, gpus=144), mode, bound)


@settings
@pytest.mark.parametrize("pattern", traffic.PATTERNS)
def test_on_the_slowest_ports_it_is_within_three_percent_or_100_ns(pattern, mode, header, bound):
    for seed in range(12):
        check(*traffic.case(pattern, seed, header, slow=True), mode, max(bound, 0.03), 100_000)


@settings
def test_contending_chains_of_steps_are_within_five_percent(mode, header, bound):
    for seed in range(12):
        check(*traffic.case("chained", seed, header), mode, 0.05)


@pytest.mark.parametrize("mode", ["push", "pull"])
def test_a_ring_alone_does_not_drift_at_all(mode):
    work = workload(compute(5, jitter=0.2), collective("all_reduce", 3_000_001, "ring"), repeat=3)
    rate, line = (simcore.simulate(pod(), work, mode=mode, engine=e) for e in ("rate", "line"))
    assert rate.digest == line.digest
