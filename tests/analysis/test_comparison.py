from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
from scipy import stats

import simcore
from simcore import compare
from simcore.model.pod import with_fields
from simcore.reports.comparison import comparison_page
from support import collective, compute, pod, run, send, workload

NOISY = compute(100, jitter=0.1), collective("all_reduce", "8MiB", "ring")


def test_twice_the_speed_halves_the_time_and_doubles_the_tokens():
    step = workload(compute(100), tokens=50, name="step")
    found = compare(*(simcore.simulate(pod(speed_factor=speed), step) for speed in (1, 2)))
    metrics = {key: tuple(own.values()) for key, own in found["metrics"].items()}
    assert metrics["sim_time_us"] == (100, 50, -50, None)
    assert metrics["tokens_per_sec"] == (5e5, 1e6, 100, None)
    assert metrics["completion_p99_us"] == (None,) * 4
    assert found["critical_path_us"]["compute"] == found["metrics"]["sim_time_us"]
    assert found["pod_differences"] == [{"field": "node.speed_factor", "a": 1, "b": 2}]
    assert (found["mismatches"], found["a"]["verdict"][:13]) == ([], "Compute-bound")
    assert found["summary"] == (
        "B (node.speed_factor=2) is 50.0 % faster than A (node.speed_factor=1) on step: "
        "50 µs against 100 µs."
    )


def test_each_operation_has_its_percentiles_and_one_sided_ones_are_named():
    def ramp(scale, other):
        return run(*(compute(scale * n, name="x") for n in range(100, 0, -1)), other, on=pod(2))

    found = compare(ramp(1, send(0, 1, 0, name="x")), ramp(3, compute(7, name="new")))
    ops = {(op["name"], op["type"]): op["metrics"] for op in found["ops"]}
    assert {key: (own["a"], own["b"]) for key, own in ops["x", "compute"].items()} == {
        "mean_us": (50.5, 151.5),
        **{f"p{n}_us": (n, 3 * n) for n in (50, 95, 99)},
    }
    assert tuple(ops["new", "compute"]["p50_us"].values()) == (None, 7, None, None)
    assert ops["x", "send"]["p99_us"]["a"] == pytest.approx(1 + 3 * 0.12, abs=0.01)  # L + 3C
    assert ops["x", "send"]["p99_us"]["b"] is None


def test_seeds_that_both_have_are_paired_and_the_rest_left_out():
    a, b = run(*NOISY, on=pod(lanes=1), seeds=6), run(*NOISY, seed=2, seeds=5)
    found = compare(a, b)
    ours, theirs = ([each.sim_time_us for each in side] for side in (a.seeds[2:], b.seeds[:4]))
    time = found["metrics"]["sim_time_us"]
    assert (time["a"], time["b"]) == pytest.approx((fmean(ours), fmean(theirs)))
    for bound in time["ci95_pct"]:
        test = stats.ttest_rel(theirs, np.multiply(ours, 1 + bound / 100))
        assert test.pvalue == pytest.approx(0.05)
    assert found["mismatches"][0].endswith("Only what both have is compared: seeds 2 to 5.")
    assert "from 4 paired seeds" in found["summary"]


def test_chance_is_not_reported_as_a_gain():
    found = compare(run(*NOISY, seeds=5), run(*NOISY, seed=5, seeds=4))
    assert "not measurably" in found["summary"]
    assert "from 5 and 4 seeds" in found["summary"]
    assert ("unpaired" in found["mismatches"][0], found["paired"]) == (True, False)


def test_one_seed_is_compared_with_the_same_seed_and_gets_no_interval():
    found = compare(run(*NOISY, seeds=5), run(*NOISY, seed=3))
    assert "is as fast as" in found["summary"]
    assert "one seed: no confidence interval" in found["summary"]
    changes = [*found["metrics"].values(), *found["ops"][0]["metrics"].values()]
    assert [own["ci95_pct"] for own in changes] == [None] * 10


def test_seeds_that_agree_prove_a_figure_exact_only_without_jitter():
    def interval(jitter):
        ops = compute(10, name="fixed"), compute(10, jitter=jitter)
        found = compare(*(run(*ops, on=pod(speed_factor=speed), seeds=3) for speed in (1, 2)))
        return found["ops"][0]["metrics"]["mean_us"]["ci95_pct"]

    assert (interval(0), interval(0.1)) == ([-50, -50], None)


def test_under_until_the_pace_decides():
    a, b, c = (run(compute(10), on=pod(speed_factor=s), until="45us") for s in (1, 2, 0.1))
    found = compare(a, b)
    assert (found["mismatches"], found["metrics"]["sim_time_us"]["delta_pct"]) == ([], 0)
    assert "50.0 % faster" in found["summary"]
    assert "5 µs against 10 µs an iteration" in found["summary"]
    assert compare(a, c)["summary"].endswith("no iteration ended in B.")


def test_faults_runtime_mode_and_algorithm_are_differences_and_no_mismatch():
    op = collective("all_reduce", "1MiB")
    fields = {"faults": [{"gpu": 3, "lanes": 1}], "runtime.launch_us": 3, "name": "worn"}
    a = run(op, algorithm="ring", on=with_fields(pod(), {"runtime.launch_us": 7}))
    found = compare(a, run(op, algorithm="direct", mode="pull", on=with_fields(pod(), fields)))
    assert [tuple(each.values()) for each in found["pod_differences"]] == [
        ("runtime.launch_us", 7, 3),
        ("faults", [], [{"gpu": 3, "lanes": 1, "from_us": 0}]),
        ("mode", "push", "pull"),
        ("algorithm", "ring", "direct"),
    ]
    assert found["mismatches"] == []


def mixed(size=64, us=5, groups=2, dst=1, cell=8, jitter=0, stream="s", after=(), name="n", **top):
    ops = (
        compute(us, jitter=jitter, name=name),
        collective("all_reduce", size, groups={"size": 2, "stride": groups}, stream=stream),
        {"type": "all_to_all", "matrix": [[0, cell], [16 - cell, 0]], "groups": [[0, 1]]},
        send(0, dst, 8, after=[*after]),
    )
    return simcore.simulate(pod(4), workload(*ops, name=name, **top))


def test_a_workload_does_not_differ_by_its_names():
    assert compare(mixed(), mixed(name="other", stream="t"))["mismatches"] == []


@pytest.mark.parametrize(
    ("edit", "aspect"),
    [
        ({"size": 128}, "sizes"),
        ({"cell": 4}, "sizes"),
        ({"us": 6}, "durations"),
        ({"groups": 1}, "groups and peers"),
        ({"dst": 2}, "operations"),
        ({"jitter": 0.1}, "jitter"),
        ({"stream": "compute"}, "streams"),
        ({"after": ["n"]}, "dependencies"),
        ({"repeat": 2}, "repeat (1 and 2)"),
        ({"tokens": 9}, "tokens (none and 9)"),
    ],
)
def test_a_workload_differs_by_its_content(edit, aspect):
    found = compare(mixed(), mixed(**edit))
    assert found["mismatches"] == [f"The workloads differ in {aspect}."]
    assert found["summary"].endswith("but the runs also differ in workload.")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engine": "line"}, "engines differ: rate in A, line in B"),
        ({"mapping": [1, 0, *range(2, 8)]}, "rank 0 is on GPU 0 in A and on GPU 1 in B"),
        ({"until": "1ms"}, "`until` differ: none in A, 1 ms in B"),
        ({"on": pod(4)}, "ranks (8 and 4)"),
        ({"seed": 1}, "seed 0 in A, seed 1 in B. Without jitter"),
    ],
)
def test_each_mismatch_is_called_out(options, message):
    (found,) = compare(run(compute(100)), run(compute(100), **options))["mismatches"]
    assert message in found


def test_another_model_version_is_called_out():
    a = run(compute(1))
    assert "model versions" in compare(a, replace(a, model_version=0))["mismatches"][0]


def test_runs_that_take_no_time_compare():
    assert "is slower than" in compare(run(compute(0)), run(compute(1)))["summary"]
    assert "is as fast as" in compare(run(compute(0)), run(compute(0)))["summary"]


def test_a_longer_step_that_does_more_tokens_is_the_better_one():
    small, large, slow = (
        simcore.simulate(pod(), workload(compute(us), tokens=tokens))
        for us, tokens in ((100, 1000), (200, 3000), (50, 100))
    )
    assert compare(small, large)["summary"].startswith(
        "B gives 50.0 % more tokens/s than A on <python>: 15,000,000 tokens/s against 10,000,000,"
    )
    assert comparison_page([("", run) for run in (small, slow, large)]).verdict.startswith(
        "C (pod) is the fastest. It gives 50.0% more tokens/s"
    )
