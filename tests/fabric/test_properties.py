"""What holds on every valid fabric, over seeded pods with tight buffers and faults."""

from collections import Counter

import numpy as np
import pytest

import simcore
from simcore.run.executor import Executor
from support import ENGINES, fabrics


def check(on, work, options, engine):
    result = simcore.simulate(on, work, engine=engine, flows=True, **options)  # so no deadlock
    assert result.iterations == work.repeat
    arriving, leaving = Counter(), Counter()
    for link in result.links:
        arriving[link["target"]] += link["bytes"]
        leaving[link["source"]] += link["bytes"]
        assert link["deepest_buffer_B"] <= (link["buffer_B"] or np.inf)
        assert link["utilisation"] + link["stalled_us"] / result.sim_time_us < 1.01
    if all("switch" not in op["algorithms"] for op in result.ops):  # which copies and adds
        rounding = pytest.approx(0, abs=len(result.links))
        stored = sum(size for name, size in arriving.items() if name.endswith(".hbm"))
        assert stored - result.bytes_moved == rounding
        for name in arriving.keys() - {
            f"gpu{gpu}{end}" for gpu in range(16) for end in ("", ".hbm")
        }:
            assert arriving[name] - leaving[name] == rounding, name
    assert sum(flow["bytes"] for flow in result.flows) == result.bytes_moved
    assert min(result.bottlenecks.critical_path_ps.values()) >= 0
    assert result.bottlenecks.verdict
    return result


@pytest.mark.parametrize("seed", range(40))
def test_bytes_are_conserved_no_buffer_overflows_and_nothing_deadlocks(seed):
    on, work, options = fabrics.random_job(seed)
    rate, line = (check(on, work, options, engine) for engine in ENGINES)
    assert rate.bytes_moved == line.bytes_moved
    if options["mode"] == "pull" and isinstance(most := on.fabric.max_loads, int):
        assert max(line.to_dict()["per_gpu"]["most_loads"]) <= most


@pytest.mark.parametrize("family", fabrics.FAMILIES)
def test_rate_follows_line(family):
    """On one small case. benchmarks/fabric_agreement.py measures the distribution."""
    ops, whole = fabrics.errors(*fabrics.case(family, seed=0, scale=0.25))
    assert np.median(abs(ops)) < 0.05
    assert np.percentile(abs(ops), 80) < 0.15
    assert abs(whole) < 0.1


@pytest.mark.parametrize("engine", ENGINES)
def test_several_partitions_give_the_digest_of_one(engine):
    on, work, options = fabrics.random_job(3)
    alone, shared = (
        simcore.simulate(on, work, engine=engine, comm=Executor(n), partition=True, **options)
        for n in (1, 3)
    )
    assert alone.digest == shared.digest


def test_a_run_that_is_cut_off_has_the_links_of_its_time_alone():
    on, work = fabrics.fabric_pod(8, buffer_B="4KiB"), fabrics.sends((0, 1))
    for engine in ENGINES:
        result = simcore.simulate(on, work, mapping="linear", engine=engine, until="101us")
        port = next(link for link in result.links if link["source"] == "gpu0")
        assert port["utilisation"] == pytest.approx(100 / 101 * 16 * 2.56 / 122.56, rel=0.01)
