"""Runs that cannot end, or cannot fit."""

import pytest

import simcore
from simcore import DeadlockError, InputError, LimitError, ValidationError, WorkloadError, machine
from simcore.compile import run_limits
from simcore.model.pod import with_fields
from support import ENGINES, MODES, collective, compute, pod, run, run_in_partitions, send, workload

HOUR_US = 3600e6

# Rank 0 is ready for `a` first and rank 1 for `b`, and each holds its one stream.
CROSSED = (
    compute(5, name="slow 0", ranks=[0]),
    compute(5, name="slow 1", ranks=[1], after=[]),
    collective("all_reduce", 8, name="a", groups=[[0, 1]], stream="nccl", after=["slow 1"]),
    collective("all_reduce", 8, name="b", groups=[[0, 1]], stream="nccl", after=["slow 0"]),
)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("partitions", [1, 7])
@pytest.mark.parametrize("until_ps", [None, 10**9])
def test_a_deadlock_says_who_waits_for_what(engine, mode, partitions, until_ps):
    with pytest.raises(DeadlockError) as caught:
        run_in_partitions(
            pod(), workload(*CROSSED), partitions, engine=engine, mode=mode, until_ps=until_ps
        )
    head, *waits = caught.value.message.splitlines()
    assert head.endswith("deadlock after 5 µs:")
    a, b = "all_reduce 'a' (operation 1)", "all_reduce 'b' (operation 2)"
    assert waits == [
        f"  rank 0: {a} waits for rank 1 to start {a}",
        f"  rank 1: {a} needs the stream 'nccl', held by {b}",
        f"  rank 1: {b} waits for rank 0 to start {b}",
        f"  rank 0: {b} needs the stream 'nccl', held by {a}",
    ]


@pytest.mark.parametrize("mode", MODES)
def test_a_deadlock_is_traced_from_a_rank_that_only_waits_for_it(mode):
    shifted = [op | {"ranks": [op["ranks"][0] + 1]} for op in CROSSED[:2]]
    shifted += [op | {"groups": [[1, 2]]} for op in CROSSED[2:]]
    with pytest.raises(DeadlockError, match="held by") as caught:
        run(*shifted, send(0, 1, 8), send(3, 2, 8), send(1, 4, 8), repeat=3, mode=mode)
    assert "rank 0" not in caught.value.message


def test_a_late_deadlock_among_some_ranks_is_found_although_others_run_on_until_the_end():
    ops = [
        compute(10, jitter=0.2, ranks=[0, 1], stream="none"),  # one day, longer than the other
        collective("all_reduce", 8, groups=[[0, 1]], stream="nccl"),
        compute(14, ranks=[0, 1], stream="none", after=[]),
        collective("all_reduce", 8, groups=[[0, 1]], stream="nccl"),
        compute(20, ranks=[5], after=[]),
    ]
    assert run(*ops, until="50us").iterations == 2
    with pytest.raises(DeadlockError, match="held by") as finite:
        run(*ops, repeat=1000)
    with pytest.raises(DeadlockError) as endless:
        run(*ops, until="50ms")
    assert endless.value.message == finite.value.message


@pytest.mark.parametrize(
    ("ops", "options"),
    [
        ([compute(HOUR_US)], {"repeat": 1000}),
        ([compute(HOUR_US)], {"on": pod(speed_factor=1e-300)}),
        ([{"type": "compute", "flops": 1e30}], {}),
        ([send(0, 1, 2**50)], {"repeat": 1000}),
        ([send(0, 1, 0)], {"on": pod(latency=1e18)}),
        ([send(0, 1, 0)], {"until": "1000h"}),
        (
            [compute(100 * HOUR_US, stream="none")],
            {"repeat": 5, "until": None, "on": pod(speed_factor=0.5)},
        ),
        ([compute(300 * HOUR_US, stream="none")] * 5, {}),  # only the engine sees this one
    ],
)
def test_a_run_that_would_overflow_the_clock_is_refused(ops, options):
    with pytest.raises(LimitError, match="overflow the clock"):
        run(*ops, **options)


def test_absurd_rates_are_refused_or_run():
    with pytest.raises(LimitError, match="one line"):
        run(send(0, 1, 8), on=pod(rate=1e-12))
    instant = with_fields(
        pod(hbm=1e18), {"link.lane_rate_gbps": 1e18, "switch.lane_rate_gbps": 1e18}
    )
    assert run(send(0, 1, 2**30), on=instant).sim_time_us == pytest.approx(1.36, abs=0.001)


@pytest.mark.parametrize(
    ("memory", "repeat"),
    [(2**30, "309,405"), (16 * 10**9, "618,811")],  # 250e6, and 16e9 / 32, over 8 × 101
)
def test_too_many_timings_are_refused_with_a_repeat_that_fits(monkeypatch, memory, repeat):
    monkeypatch.setattr(machine, "memory_limit_bytes", lambda _: memory)
    with pytest.raises(LimitError, match=f"Set repeat to {repeat} or less"):
        run({"repeat": 100, "ops": [compute(1)]}, repeat=1_000_000)


@pytest.mark.parametrize("until", ["1.2ms", "1h"])
def test_an_until_that_needs_too_many_timings_is_refused(monkeypatch, until):
    monkeypatch.setattr(run_limits, "most_timings", lambda: 16_000)
    assert run(compute(1), until="0.9ms").iterations == 900
    with pytest.raises(LimitError, match=r"(?s)1,000 iterations.*`until='0.9ms'` or less"):
        run(compute(1), until=until)


@pytest.mark.parametrize("op", [compute(0), collective("all_reduce", 8, groups=[[2]])])
def test_until_refuses_an_iteration_that_takes_no_time(op):
    with pytest.raises(WorkloadError, match="takes no time"):
        run(op, until="1ms")


def test_an_invalid_pod_is_refused_with_all_its_errors():
    with pytest.raises(ValidationError) as caught:
        simcore.simulate(with_fields(pod(), {"switches": 5}), workload(compute(1), ranks=4))
    codes = [violation.code for violation in caught.value.violations]
    assert codes == ["VAL_PORTS_INSUFFICIENT", "VAL_MAPPING_REQUIRED"]


@pytest.mark.parametrize(
    "option", [{"mode": "shove"}, {"engine": "x"}, {"seed": -1}, {"until": "500"}, {"until": "0s"}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        run(compute(1), **option)
