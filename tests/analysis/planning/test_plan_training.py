"""`plan` for training, against layouts that are generated and simulated one by one."""

from itertools import islice
from pathlib import Path

import pytest

import simcore
from simcore.analysis import model_error
from simcore.analysis.planning.cluster import holding
from simcore.analysis.planning.request import Request
from simcore.analysis.planning.runs import Runs
from simcore.analysis.planning.training_layouts import TrainingLayouts
from simcore.analysis.planning.unit_times import UnitTimes
from simcore.api import load_model
from simcore.workloads.llm.options import Options
from simcore.workloads.llm.software import read_profiles
from support import ROOT
from support.plans import every_layout

NODES = simcore.load_pod("h100-sxm", {"scale_out.pods": 2})
JOB = {"global_batch": 16, "seq_len": 2048}
PLAN = ("plan", "h100-sxm", "--model", "llama3-8b", "--seq-len", 2048, "--effort", 0.1)


def space_of(pod, model, **options):
    return Request.of(load_model(model), read_profiles(), options).space_on(pod)[0]


def test_no_layout_of_a_grid_beats_the_plan_where_memory_is_short():
    pod = simcore.load_pod("h100-sxm", {"node.hbm_GiB": 24})
    grid = {"tp": (1, 2, 8), "pp": (1, 4), "zero": (1, 3), "recompute": ("none", "full")}
    every = every_layout(pod, "llama3-8b", grid, gpus=8, **JOB)
    plan = simcore.plan(pod, "llama3-8b", **JOB)
    assert 4 < len(every) < 24
    assert plan.best["sim_time_us"] <= 1.01 * min(every.values())
    assert all(each["hbm_GiB"] <= 24 for each in plan.candidates)


def test_each_candidate_is_what_its_layout_gives_when_generated_and_run():
    plan = simcore.plan(NODES, "mixtral-8x7b", effort=0.2, **JOB)
    times_us = [each["sim_time_us"] for each in plan.candidates]
    assert times_us == sorted(times_us)
    assert plan.considered > len(times_us) > 1
    for each in plan.candidates[:2]:
        work = simcore.generate(NODES, "mixtral-8x7b", **each["layout"], **JOB)
        result = simcore.simulate(NODES, work)
        assert (result.sim_time_us, result.fits_hbm) == (each["sim_time_us"], True)
        assert result.tokens_per_sec == pytest.approx(each["tokens_per_sec"])


def test_estimates_lie_a_little_below_the_simulation():
    space = space_of(NODES, "llama3-8b", **JOB)
    found = list(islice(TrainingLayouts(space, UnitTimes(NODES)).by_estimate(), 120))
    runs = Runs(space, "push", lambda _: None)
    for estimate_us, options in found[::20]:
        assert 0.85 < estimate_us / runs.of(options).time_us < 1.01, options
    assert found[0][0] <= min(estimate_us for estimate_us, _ in found)


def test_a_long_step_is_extrapolated_to_what_the_whole_one_takes(monkeypatch):
    monkeypatch.setattr("simcore.analysis.planning.runs._LONG_S", 0)
    space = space_of(NODES, "mixtral-8x7b", global_batch=256, seq_len=512)
    options = Options(ep=8, pp=2, interleave=2, gpus=16, global_batch=256, seq_len=512)
    run = Runs(space, "push", lambda _: None).of(options)
    whole = simcore.simulate(NODES, simcore.generate(NODES, "mixtral-8x7b", **vars(options)))
    assert run.extrapolated
    assert run.time_us == pytest.approx(whole.sim_time_us, rel=0.002)


@pytest.mark.parametrize(
    "fixed",
    [
        {"tp": 1, "pp": 2, "recompute": "selective"},
        {"interleave": 2, "zero": 0, "micro_batch": 2},
        {"dp": 2, "cp": 2, "order": "tp-pp-dp"},
    ],
)
def test_an_option_that_is_given_is_fixed(fixed):
    for each in simcore.plan(NODES, "llama3-8b", effort=0.05, **fixed, **JOB).candidates:
        assert each["layout"].items() >= fixed.items()


@pytest.mark.parametrize("more", [{"interleave": 2}, {"phase": "decode", "new_tokens": 2}])
def test_the_other_order_is_the_same_job_on_other_gpus(more):
    job = {"tp": 2, "pp": 4, "dp": 2, "seq_len": 512, **more}
    usual = simcore.generate(NODES, "gpt3-175b", **job)
    other = simcore.generate(NODES, "gpt3-175b", order="tp-pp-dp", **job)
    gpus = [8 * dp + 2 * pp + tp for pp in range(4) for dp in range(2) for tp in range(2)]
    moved = simcore.simulate(NODES, usual, mapping=gpus)
    assert simcore.simulate(NODES, other).sim_time_us == moved.sim_time_us
    assert simcore.simulate(NODES, usual).sim_time_us != moved.sim_time_us


@pytest.mark.parametrize(
    ("preset", "gpus", "fields"),
    [
        ("h100-sxm", 8, {}),
        ("h100-sxm", 20, {"scale_out.pods": 3}),
        ("gb200-nvl72", 144, {"scale_out.pods": 2}),
        ("gb200-nvl72", 256, {"nodes": 16, "scale_out.pods": 4}),
        ("gb200-nvl36x2", 256, {"scale_out.pods": 4}),
    ],
)
def test_a_pod_is_multiplied_until_it_holds_the_job(preset, gpus, fields):
    assert holding(simcore.load_pod(preset), gpus)[1] == fields


def test_the_workload_that_it_writes_runs_as_it_says(simrun):
    told = simrun(*PLAN, "--gpus", 16, "--global-batch", 16, "-o", "best.yaml")
    plan = simrun(*PLAN, "--gpus", 16, "--global-batch", 16, "-o", "best.yaml", "--json").json
    command = told.out.rpartition("To run it: simrun ")[2].split()
    assert simrun(*command, "--json").json["sim_time_us"] == plan["best"]["sim_time_us"]
    assert plan["simulated"] == len(plan["candidates"])
    Path("best.yaml").write_text("mine")
    assert simrun(*PLAN, "--global-batch", 16, "-o", "best.yaml").status == 2


def test_where_nothing_fits_it_names_the_fewest_gpus_that_do(simrun):
    words = "plan", "h100-sxm", "--model", "llama3-70b", "--phase", "decode", "--effort", 0.01
    refused = simrun(*words, "--gpus", 1)
    assert refused.status == 1
    assert "is 53.91 GiB short" in refused.err  # 70.55 G weights of 2 B, and 2.5 GiB of cache
    assert "would do are 2" in refused.err
    with pytest.raises(simcore.NoLayoutError, match="No number of GPUs"):
        simcore.plan(NODES, "llama3-405b", tp=1, pp=1, zero=0, **JOB)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "needs `global_batch`"),
        ({"global_bach": 8}, "Did you mean 'global_batch'"),
        (JOB | {"tp": 3}, "does not divide"),
        (JOB | {"tp": "many"}, "tp cannot be"),
        (JOB | {"ep": 2}, "a model with experts"),
        (JOB | {"max_tpot": "1s"}, "applies only to"),
        (JOB | {"precision": "nvfp4"}, "nvfp4"),
        (JOB | {"gpus": 0}, "cannot be 0"),
        (JOB | {"dp": 16, "micro_batch": 2}, "no multiple"),
        ({"phase": "serve", "max_tpot": 30}, "such as 50ms"),
        ({"phase": "serve", "output_len": 1}, "cannot be 1"),
    ],
)
def test_a_request_that_makes_no_sense_is_refused(options, words):
    with pytest.raises(simcore.SimcoreError, match=words):
        simcore.plan(NODES, "llama3-8b", **options)


def test_the_errors_that_rankings_carry_are_those_of_the_docs():
    text = (ROOT / "docs" / "accuracy.md").read_text()
    for error in (model_error.DENSE, model_error.EXPERTS, model_error.PREFILL, model_error.SERVING):
        assert f"| {error.median_pct} / {error.p90_pct} |" in text
