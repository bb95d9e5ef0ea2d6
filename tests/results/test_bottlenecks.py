"""The critical path and what else a run records, against the closed forms of the model."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import simcore
from simcore.model.pod import with_fields
from support import (
    ENGINES,
    MODES,
    collective,
    compute,
    pod,
    run,
    run_in_partitions,
    send,
    spans,
    traffic,
    workload,
)

MIB = 2**20
engines, modes = pytest.mark.parametrize("engine", ENGINES), pytest.mark.parametrize("mode", MODES)


def path(result):
    return {part: us for part, us in result.bottlenecks.critical_path_us.items() if us}


def incast(size=MIB):
    return [send(source, 0, size, after=[]) for source in range(1, 8)]


@engines
@modes
@pytest.mark.parametrize(("hbm", "part"), [(512, "link"), (200, "hbm")])
def test_a_lone_transfer_is_its_latency_and_its_stream(hbm, part, mode, engine):
    result = run(compute(3), send(0, 1, MIB), on=pod(hbm=hbm), mode=mode, engine=engine)
    latency_us = 1 + 0.12 * (3 if mode == "push" else 2)
    expected = {"compute": 3, part: MIB / (min(hbm, 400) * 1e3), "latency": latency_us}
    assert path(result) == pytest.approx(expected, abs=0.01)


@engines
@pytest.mark.parametrize(("hbm", "part"), [(512, "queueing"), (200, "hbm")])
def test_an_incast_queues_six_sevenths_of_its_bytes(hbm, part, engine):
    found = run(*incast(), on=pod(hbm=hbm), engine=engine).bottlenecks
    one_us = MIB / (min(hbm, 400) * 1e3)
    assert found.critical_path_us[part] == pytest.approx((6 + (part == "hbm")) * one_us, rel=0.01)
    expected = {"gpu": 0, "bytes": 6 * MIB, "time_us": 1.12 + one_us}
    assert found.deepest_queue == pytest.approx(expected, rel=0.01)
    assert found.limit == part


def test_sharing_a_sender_is_time_on_its_links_and_no_queueing():
    found = run(collective("all_to_all", "64MiB"), on=pod(32)).bottlenecks
    assert found.critical_path_us["link"] == pytest.approx(62 * MIB / 400e3, rel=0.001)
    assert found.critical_path_us["queueing"] < 0.1


def test_the_path_goes_through_whoever_was_last():
    late = compute(50, ranks=[5], jitter=0.2), compute(10, ranks=[2])
    result = run(*late, collective("barrier", 0), compute(1), seed=3)
    drawn_us = spans(result, 5)[0][1] / 1e6
    assert drawn_us > 50
    expected = {"compute": 51, "stragglers": drawn_us - 50, "latency": 1.36}
    assert path(result) == pytest.approx(expected)


def test_in_pull_it_ends_with_the_data_of_a_send_that_ended_long_before():
    result = run(send(0, 1, MIB), compute(40, ranks=[0]), mode="pull", repeat=2)
    assert path(result) == {"compute": 80}
    result = run(
        compute(40, ranks=[1]), send(0, 1, MIB), compute(1, ranks=[0]), mode="pull", repeat=2
    )
    assert path(result)["compute"] == 80
    assert path(result)["link"] == pytest.approx(2 * MIB / 400e3, abs=0.01)


def test_a_librarys_costs_are_a_part_of_their_own():
    real = with_fields(pod(), {"runtime": {"launch_us": 5, "ll_step_us": 0.5}})
    result = run(collective("barrier", 0), on=real)
    assert path(result) == pytest.approx({"software": 5 + 14 * 0.5, "latency": 14 * 1.36})


def test_what_until_cuts_off_is_a_part_too():
    assert path(run(compute(30), until="100us")) == {"compute": 90, "unfinished": 10}
    assert run(compute(30), until="10us").bottlenecks.limit is None


BOUND = {
    "link": ({"lanes": 1}, [collective("all_reduce", "64MiB", "ring")], {"lanes": 2}),
    "hbm": ({"hbm": 100}, [collective("all_to_all", "64MiB")], {"hbm": 200}),
    "latency": ({"latency": 20}, [collective("all_reduce", 1024, "ring")], {"latency": 9.82}),
    "compute": ({}, [compute(900), collective("all_reduce", "8MiB")], {"speed_factor": 2}),
    "queueing": ({"lanes": 1}, incast(), {"lanes": 2}),
}


@modes
@pytest.mark.parametrize("limit", BOUND)
def test_the_verdict_names_the_limit_and_halving_it_helps_as_predicted(limit, mode):
    settings, ops, relief = BOUND[limit]
    before, after, wider = (
        run(*ops, on=pod(**settings | change), mode=mode) for change in ({}, relief, {"rate": 400})
    )
    parts, verdict = before.bottlenecks.critical_path_us, before.bottlenecks.verdict
    assert verdict.lower().startswith(f"{limit.removesuffix('ing')}-bound")
    halved = parts[limit] + parts["link"] * (limit == "queueing")
    assert before.sim_time_us - after.sim_time_us == pytest.approx(halved / 2, rel=0.01)
    saving = 1 - wider.sim_time_us / before.sim_time_us
    assert (f"save about {saving:.0%}" if saving > 0.005 else "will not help") in verdict


@pytest.mark.parametrize(
    ("fault", "degraded"),
    [
        ({"gpu": 1, "lanes": 2}, True),
        ({"rail_down": 0, "from_us": 1}, True),
        ({"rail_down": 0, "from_us": "1s"}, False),
        ({"gpu": 1, "lanes": 4}, False),
        ({"gpu": 7, "lanes": 2}, False),
        ({"gpu": 1, "speed": 0.5}, False),
    ],
)
def test_links_are_called_degraded_only_if_a_fault_slowed_them(fault, degraded):
    on, work = with_fields(pod(), {"faults": [fault]}), workload(send(0, 1, MIB), ranks=2)
    verdict = simcore.simulate(on, work, mapping="linear").bottlenecks.verdict
    assert ("links are degraded" in verdict) == degraded


def test_communication_is_exposed_where_no_compute_runs_beside_it():
    stream_us = 4 * MIB / 400e3 + 1.36
    found = run(collective("broadcast", 4 * MIB, "direct"), compute(5, after=[]), on=pod(2))
    expected = {"overlapped": 5, "exposed": stream_us - 0.06 - 5}  # the root leaves 120 ns sooner
    assert found.bottlenecks.communication_us == pytest.approx(expected, abs=0.01)


@engines
def test_utilisation_over_time_shows_each_phase(engine):
    ops = compute(30), send(0, 1, 8 * MIB), send(0, 2, 4 * MIB, after=["compute"])
    found = run(*ops, on=pod(hbm=800), engine=engine).bottlenecks
    end_us, busy = found.bin_end_us, found.busy
    computing, sending = end_us < 30, (end_us > 32) & (end_us < 62)
    assert min(computing.sum(), sending.sum()) > 20
    assert (busy["compute"][:, computing] == 1).all()
    assert not busy["port_out"][:, computing].any()
    assert busy["port_out"][0, sending] == pytest.approx(1, abs=0.01)
    assert busy["hbm_read"][0, sending] == pytest.approx(0.5, abs=0.01)
    assert busy["port_in"][2, sending & (end_us < 51)] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(("gpus", "cell"), [(8, 1), (256, 1), (257, 2), (600, 4)])
def test_the_traffic_matrix_is_by_gpu_and_of_bounded_size(gpus, cell):
    work = workload(send(0, 1, 1000), send(1, 0, 77), repeat=2, ranks=2)
    found = simcore.simulate(pod(gpus), work, mapping=[gpus - 1, 4]).bottlenecks
    expected = np.zeros([-(-gpus // cell)] * 2, int)
    expected[-1, 4 // cell], expected[4 // cell, -1] = 2000, 154
    assert (found.gpus_per_cell, found.traffic_bytes.tolist()) == (cell, expected.tolist())


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from(ENGINES), st.sampled_from(MODES))
def test_parts_are_not_negative_totals_agree_and_partitions_change_nothing(seed, engine, mode):
    on, work = traffic.busy_job(seed)
    one, three = (
        run_in_partitions(on, work, n, mode=mode, engine=engine, seed=seed) for n in (1, 3)
    )
    found = one.bottlenecks
    assert found.to_dict() == three.bottlenecks.to_dict()
    assert min(found.critical_path_ps.values()) >= 0 == found.critical_path_ps["unfinished"]
    assert found.traffic_bytes.sum() == one.bytes_moved
    widths = np.diff(found.bin_end_us, prepend=0) / one.sim_time_us
    for resource in ("port_out", "hbm_read"):
        mean = (found.busy[resource] @ widths).mean()
        assert mean == pytest.approx(one.utilisation[resource]["mean"], rel=0.02)


def test_several_seeds_are_those_runs_and_are_saved_and_replayed(simrun):
    arguments = "run", "ualink-8", "moe", "--json"
    ran = simrun(*arguments, "--seed", 9, "--seeds", 3, "-o", "run.h5").json
    alone = [simrun(*arguments, "--seed", seed).json for seed in (9, 10, 11)]
    assert ran["seeds"] == [each["seeds"][0] for each in alone]
    assert simrun("show", "run.h5", "--json").json == ran
    verdicts = [run.bottlenecks.critical_path_us for run in simcore.load_result("run.h5").seeds]
    assert verdicts == [each["critical_path_us"] for each in alone]
    assert simrun("replay", "run.h5").status == 0
    assert "no jitter" in simrun("run", "ualink-8", "all-reduce", "--seeds", 2).err
    assert simrun(*arguments, "--seeds", 0).status == 2


def test_too_many_seeds_are_refused_before_any_runs():
    with pytest.raises(simcore.LimitError, match="fewer seeds"):
        run(compute(1), repeat=10**6, seeds=100)


def test_a_rank_that_runs_ahead_does_not_decide_the_verdict():
    ops = send(0, 1, "4MiB"), compute(100, ranks=list(range(1, 8)))
    assert run(*ops, until="10.05ms").bottlenecks.limit == "compute"


@pytest.mark.parametrize(("hbm", "header", "mode"), [(400, 0, "push"), (300, 64, "pull")])
def test_the_advice_on_lanes_knows_a_tie_and_pulls_requests(hbm, header, mode):
    now, then = (
        run(collective("all_to_all", "1GiB"), on=pod(hbm=hbm, header=header, rate=rate), mode=mode)
        for rate in (200, 400)
    )
    saving = 1 - then.sim_time_us / now.sim_time_us
    assert (f"about {saving:.0%}" if saving > 0.005 else "not help") in now.bottlenecks.verdict
