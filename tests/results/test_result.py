"""The figures of a result, worked out by hand."""

import numpy as np
import pytest

import simcore
from simcore.results.statistics import percentiles
from support import C_PS, L_PS, US, collective, compute, pod, run, send, workload

MiB = 2**20
BARRIER_US = (L_PS + 3 * C_PS) / US


def test_percentiles_are_nearest_rank():
    assert percentiles(np.arange(200, 0, -1) * US) == {
        "p50": 100,
        "p95": 190,
        "p99": 198,
        "max": 200,
    }
    assert percentiles(np.array([1, 2, 3]) * US) == {"p50": 2, "p95": 3, "p99": 3, "max": 3}


def test_a_collective_is_one_sample_a_group_from_first_in_to_last_out():
    pairs = collective("barrier", 0, "direct", name="sync", groups={"size": 2, "stride": 1})
    result = run(compute(10, name="late", ranks=[1]), pairs)
    late, sync = sorted(result.ops, key=lambda op: op["name"])
    assert (late["type"], late["count"], late["max_us"]) == ("compute", 1, 10)
    assert (sync["type"], sync["count"], sync["max_us"]) == ("barrier", 4, 10 + BARRIER_US)
    assert sync["mean_us"] == pytest.approx(2.5 + BARRIER_US)
    assert result.completion_us["p50"] == BARRIER_US


def test_a_send_lasts_from_the_sources_start_to_the_end_of_the_receive():
    result = run(compute(10, ranks=[0]), send(0, 1, 0, name="hop"))
    (hop,) = (op for op in result.ops if op["name"] == "hop")
    assert (hop["type"], hop["count"], hop["max_us"]) == ("send", 1, BARRIER_US)


def test_operations_are_grouped_by_name_in_the_workloads_order():
    result = run(compute(1, name="z"), compute(2, name="a"), compute(5, name="z"), repeat=3)
    assert [(op["name"], op["count"], op["mean_us"]) for op in result.ops] == [
        ("z", 48, 3),
        ("a", 24, 2),
    ]
    assert result.completion_us == {"p50": None, "p95": None, "p99": None, "max": None}


def test_utilisation_is_busy_time_over_simulated_time():
    result = run(send(0, 1, 4 * MiB), compute(100, after=[]))
    port, hbm = 4 * MiB / 400e3 / 100, 4 * MiB / 512e3 / 100
    assert result.utilisation == {
        name: {"mean": pytest.approx(share / 8), "max": pytest.approx(share)}
        for name, share in {
            "port_out": port,
            "port_in": port,
            "hbm_read": hbm,
            "hbm_write": hbm,
        }.items()
    }


def test_pull_requests_count_as_port_time_but_not_as_data():
    result = run(send(0, 1, MiB), compute(100, after=[]), on=pod(header=16), mode="pull")
    assert (result.transfers, result.bytes_moved) == (1, MiB)
    assert result.utilisation["port_out"]["mean"] * 8 == pytest.approx(4096 * 288 / 400e3 / 100)


def timed(*ops, until):
    return simcore.simulate(pod(), workload(*ops, tokens=1000, repeat=2), until=until)


def test_until_repeats_whatever_repeat_says_and_counts_only_what_has_finished():
    result = timed(compute(10, ranks=[0]), compute(30, ranks=[1], name="slow"), until="100us")
    assert (result.sim_time_us, result.iterations) == (100, 3)
    assert result.tokens_per_sec == pytest.approx(3000 / 90e-6)
    assert {op["name"]: op["count"] for op in result.ops} == {"compute": 10, "slow": 3}


def test_until_inside_the_first_iteration_reports_nothing_and_says_so():
    result = timed(send(0, 1, 64 * MiB), until="100us")
    assert (result.iterations, result.tokens_per_sec, result.ops) == (0, None, [])
    assert (result.transfers, result.completion_us["max"]) == (0, None)
    assert "No iteration ended" in result.warnings[-1]


def test_a_run_until_a_time_is_the_start_of_a_longer_run():
    ops = compute(5, jitter=0.1), collective("all_reduce", MiB, "ring")
    cut, whole = run(*ops, until="200us").timings_ps(3), run(*ops, repeat=20).timings_ps(3)
    assert np.array_equal(cut, np.where(whole <= 200 * US, whole, -1)[: len(cut)])
    assert 5 < len(cut) < 20
