"""Degraded fabrics, against closed forms and engine against engine."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import simcore
from simcore.model.pod import with_fields
from support import (
    ENGINES,
    MODES,
    US,
    collective,
    compute,
    pod,
    run,
    run_in_partitions,
    send,
    spans,
    traffic,
)

SIZE = 4_000_000  # 10 µs at the healthy 400 GB/s
engines = pytest.mark.parametrize("engine", ENGINES)


def degraded(*faults, on=None):
    return with_fields(on or pod(), {"faults": list(faults)})


def streaming_us(result):
    return result.sim_time_us - 1.36


@engines
@pytest.mark.parametrize(
    ("faults", "expected_us"),
    [
        ([{"gpu": 0, "lanes": 1}], 40),
        ([{"gpu": 1, "lanes": 2}], 20),
        ([{"gpu": 5, "lanes": 1}], 10),
        ([{"rail_down": 3}], 10 * 4 / 3),
        ([{"rail_down": 0}, {"rail_down": 2}, {"rail_down": 2}, {"gpu": 1, "lanes": 2}], 40),
        # The data starts at 1 µs, and reaches its receiver 0.12 µs later.
        ([{"gpu": 0, "lanes": 1, "from_us": 7}], 6 + 4 * 4),
        ([{"gpu": 1, "lanes": 1, "from_us": 7.12}], 6 + 4 * 4),
        ([{"gpu": 0, "lanes": 2, "until_us": 9}], 8 + 6),
        ([{"rail_down": 1, "from_us": 3, "until_us": 7}], 11),
        ([{"gpu": 0, "lanes": 2}, {"gpu": 0, "lanes": 1, "from_us": 5, "until_us": 13}], 12 + 12),
        # All has arrived by 11.12 µs. The queue then drains at each rate in turn.
        ([{"gpu": 1, "lanes": 1, "until_us": 21.12}], 20 + 5),
        ([{"gpu": 1, "lanes": 2}, {"gpu": 1, "lanes": 1, "from_us": 15.12}], 14 + 4 * 3),
    ],
)
def test_a_transfer_goes_at_the_rate_in_force(faults, expected_us, engine):
    result = run(send(0, 1, SIZE), on=degraded(*faults), engine=engine)
    assert streaming_us(result) == pytest.approx(expected_us, abs=0.04)
    assert result.bytes_moved == SIZE


@engines
def test_fewer_lanes_cost_only_what_hbm_was_not_costing_already(engine):
    on = degraded({"gpu": 1, "lanes": 2, "from_us": 0.5}, on=pod(hbm=250))
    assert streaming_us(run(send(0, 1, SIZE), on=on, engine=engine)) == pytest.approx(20, abs=0.04)


@engines
def test_a_rail_down_from_the_start_is_a_pod_with_one_fewer(engine):
    op = collective("all_reduce", 500_000, "ring")
    down, fewer = degraded({"rail_down": 0}), pod(switches=3)
    assert run(op, on=down, engine=engine).digest == run(op, on=fewer, engine=engine).digest


def test_a_slow_gpu_slows_the_compute_that_starts_then_and_is_the_straggler():
    on = degraded({"gpu": 2, "speed": "25%", "from_us": 10, "until_us": "0.06ms"})
    result = run(*[compute(10)] * 4, collective("barrier", 0), on=on)
    assert [end // US for _, end in spans(result, 2)[:4]] == [10, 50, 90, 100]
    assert spans(result, 3)[3][1] == 40 * US
    assert result.bottlenecks.critical_path_us["stragglers"] == 60
    assert result.bottlenecks.limit == "stragglers"


faults = st.lists(
    st.builds(
        lambda what, start, length: (
            what | {"from_us": start, "until_us": length and start + length}
        ),
        st.builds(
            lambda gpu, lanes: {"gpu": gpu, "lanes": lanes}, st.integers(0, 7), st.integers(1, 3)
        )
        | st.builds(lambda rail: {"rail_down": rail}, st.integers(0, 2))
        | st.builds(lambda gpu: {"gpu": gpu, "speed": 0.5}, st.integers(0, 7)),
        st.sampled_from([0, 1, 1.12, 2, 3.5, 6, 11]),
        st.sampled_from([None, 0.12, 1, 4]),
    ),
    min_size=1,
    max_size=5,
)


@settings(max_examples=60)
@given(st.integers(0, 10**6), faults, st.sampled_from(ENGINES), st.sampled_from(MODES))
def test_any_number_of_partitions_gives_the_same_run_and_nothing_is_lost(
    seed, faults, engine, mode
):
    on, work = traffic.busy_job(seed)
    options = {"mode": mode, "engine": engine, "seed": seed}
    one, *others = (
        run_in_partitions(degraded(*faults, on=on), work, n, **options) for n in (1, 2, 7)
    )
    for other in others:
        assert (other.digest, other.bottlenecks.to_dict()) == (
            one.digest,
            one.bottlenecks.to_dict(),
        )
    assert one.bytes_moved == run_in_partitions(on, work, 1, **options).bytes_moved
    assert min(one.bottlenecks.critical_path_ps.values()) >= 0


@settings(max_examples=60)
@given(
    faults,
    st.sampled_from(["all_to_all", "all_gather", "gather", "all_reduce"]),
    st.sampled_from(MODES),
    st.sampled_from([150, 512]),
)
def test_the_engines_agree(faults, kind, mode, hbm):
    on, op = degraded(*faults, on=pod(hbm=hbm)), collective(kind, 2 * SIZE)
    rate, line = (run(op, on=on, mode=mode, engine=engine) for engine in ENGINES)
    assert rate.sim_time_us == pytest.approx(line.sim_time_us, rel=0.01)
    for resource, busy in rate.utilisation.items():
        assert busy["max"] == pytest.approx(line.utilisation[resource]["max"], rel=0.01)
        assert busy["max"] <= 1


@engines
def test_a_degraded_receiver_pays_for_the_protocol_though_hbm_limits_a_healthy_one(engine):
    software = {"runtime": {"launch_us": 0, "fill_us": 0, "p2p_peer_us": 0, "p2p_latency_us": 0}}
    on = with_fields(pod(hbm=200), software | {"runtime.p2p_efficiency": 0.8})
    for faults, expected_us in [
        ([], 20),
        ([{"gpu": 1, "lanes": 1}], 40 / 0.8),
        # 80 GB/s for 25 µs bring half of it, and the rest then goes at the rate of HBM.
        ([{"gpu": 1, "lanes": 1, "until_us": 26.12}], 25 + 10),
    ]:
        result = run(send(0, 1, SIZE), on=degraded(*faults, on=on), engine=engine)
        assert streaming_us(result) == pytest.approx(expected_us, abs=0.04)


@settings(max_examples=40)
@given(faults, st.integers(0, 10**6), st.sampled_from(["incast", "pairs", "overlapping"]))
def test_the_engines_agree_where_protocols_mix(faults, seed, pattern):
    _, work = traffic.case(pattern, seed, gpus=8)
    on = degraded(*faults, on=with_fields(pod(hbm=150), {"runtime": {"launch_us": 0}}))
    rate, line = traffic.both_engines_ps(on, work, "push")
    assert rate == pytest.approx(line, rel=0.02, abs=50_000)
    assert len({run_in_partitions(on, work, partitions).digest for partitions in (1, 3)}) == 1


@engines
def test_a_link_fault_cannot_slow_what_already_waits_at_hbm(engine):
    gather, slow = collective("gather", "4MiB", "direct"), pod(hbm=150)
    late = degraded({"gpu": 0, "lanes": 1, "from_us": 10.4}, on=slow)  # 3.5 MiB take 9.2 µs
    assert streaming_us(run(gather, on=late, engine=engine)) == pytest.approx(
        3.5 * 2**20 / 150e3, 0.01
    )


@engines
def test_the_deepest_queue_spans_a_change(engine):
    result = run(
        send(0, 1, SIZE), on=degraded({"gpu": 1, "lanes": 1, "until_us": 35}), engine=engine
    )
    assert result.bottlenecks.deepest_queue["bytes"] == pytest.approx(0.75 * SIZE, rel=0.01)


def test_a_fault_yet_to_come_hides_no_deadlock():
    pair = {"groups": [[0, 1]], "stream": "s"}
    ops = [compute(5, name=f"c{rank}", ranks=[rank], after=[]) for rank in (0, 1)]
    ops += [collective("reduce", 8, root=r, after=[f"c{1 - r}"], **pair) for r in (0, 1)]
    with pytest.raises(simcore.DeadlockError):
        run(*ops, on=degraded({"rail_down": 0, "from_us": "1s"}), until="1ms")


@engines
def test_a_fault_that_comes_after_the_end_changes_nothing(engine):
    on, work = traffic.busy_job(1)
    late = degraded(
        {"rail_down": 0, "from_us": "1s"}, {"gpu": 1, "lanes": 1, "from_us": "1h"}, on=on
    )
    healthy, faulty = (simcore.simulate(each, work, engine=engine) for each in (on, late))
    assert faulty.digest == healthy.digest
    assert faulty.utilisation["port_out"] == pytest.approx(healthy.utilisation["port_out"])


@pytest.mark.parametrize(
    ("fault", "field"),
    [
        ({"gpu": 8, "lanes": 1}, "gpu"),
        ({"gpu": 0, "lanes": 5}, "lanes"),
        ({"gpu": 0, "lanes": 0}, "lanes"),
        ({"gpu": 0, "speed": 50}, "speed"),
        ({"gpu": 0, "speed": "slow"}, "speed"),
        ({"rail_down": 4}, "rail_down"),
        ({"rail_down": 0, "from_us": -1}, "from_us"),
        ({"rail_down": 0, "from_us": None}, "from_us"),
        ({"rail_down": 0, "from_us": 5, "until_us": 5}, "until_us"),
    ],
)
def test_a_bad_value_is_a_range_error_whose_remedy_works(fault, field):
    (violation,) = simcore.validate(on := degraded({"gpu": 1, "lanes": 2}, fault))
    assert (violation.code, violation.details["field"]) == ("VAL_PARAM_RANGE", f"faults[1].{field}")
    _, name, _, value, *_ = violation.remediation.split()
    assert simcore.validate(with_fields(on, {name: value.removesuffix(".")})) == []


def test_one_rail_must_stay_up():
    rails = [{"rail_down": rail, "from_us": rail} for rail in range(4)]
    (violation,) = simcore.validate(degraded(*rails))
    assert "all 4 rails down at 3 us" in violation.message
    assert simcore.validate(degraded(rails[0] | {"until_us": 3}, *rails[1:])) == []


@pytest.mark.parametrize(
    "fault", [{}, {"gpu": 1}, {"lanes": 1}, {"gpu": 1, "lanes": 1, "rail_down": 0}]
)
def test_a_fault_is_a_gpus_or_a_rails(fault):
    with pytest.raises(simcore.InputError, match=r"faults\[0\]: this is neither"):
        degraded(fault)


def test_faults_are_set_on_the_command_line_saved_and_replayed(simrun):
    changes = "--set", "faults=[{gpu: 3, lanes: 2, from_us: 50}]", "--set", "faults.0.lanes=1"
    ran = simrun("run", "ualink-8", "moe", *changes, "-o", "run.h5", "--json").json
    assert ran["deepest_queue"]["gpu"] == 3
    assert simcore.load_result("run.h5").pod.faults[0].lanes == 1
    assert simrun("replay", "run.h5").status == 0
    assert "0 items" in simrun("validate", "ualink-8", "--set", "faults[0].lanes=1").err
