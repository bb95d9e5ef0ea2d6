"""The speed of `plan`, `map` and `study`."""

import json
import time

import pytest

import simcore
from support import ROOT, SIMRUN
from support.plans import shuffled

from .measure import timed_command

PLANS = {
    "h100-sxm --model gpt3-175b --gpus 512 --global-batch 1024": 10,
    "gb200-nvl72 --model deepseek-v3 --gpus 256 --global-batch 4096 --seq-len 4096": 30,
    "gb200-nvl72 --model deepseek-v3 --phase serve --precision fp8_block --max-tpot 30ms": 30,
}
UALINK = {"scale_out.nic_gbps": 400}
STUDY = {
    "pods": [
        *("h100-sxm", "h200-sxm", "b200-sxm", "gb200-nvl72"),
        *(
            {"pod": pod, "set": UALINK, "vary": {"link.lanes": [2, 4], "switches": [2, 4]}}
            for pod in ("ualink-72", "ualink-144")
        ),
    ],
    "jobs": [
        {"model": "deepseek-v3", "gpus": 256, "global_batch": 4096, "seq_len": 4096},
        {"model": "llama3-405b", "gpus": 256, "global_batch": 512},
        {"model": "llama3-70b", "gpus": 64, "global_batch": 256},
    ],
}


@pytest.mark.parametrize("words", PLANS)
def test_plan(figure, words):
    timed = timed_command([*SIMRUN, "plan", *words.split(), "--json"])
    plan = json.loads(timed.stdout)
    what = f"plan {plan['model']}, {plan['phase']}, {plan['gpus']} GPUs"
    figure(what, f"{timed.seconds:.1f} s, {plan['simulated']} simulated", f"{PLANS[words]} s")


@pytest.mark.parametrize("leaf", [24, 36])
def test_map_a_shuffled_step_on_two_tiers(figure, leaf):
    tiers = {"topology": "leaf_spine", "gpus_per_leaf": leaf, "uplinks": leaf // 4}
    pod = simcore.load_pod("ualink-144", {"fabric": tiers})
    work = simcore.load_workload("llm-144", pod=pod)
    mixed, started = shuffled(work, 1), time.perf_counter()
    found = simcore.map(pod, mixed)
    seconds, tidy_us = time.perf_counter() - started, simcore.simulate(pod, work).sim_time_us
    before, after = (run.sim_time_us / tidy_us - 1 for run in (found.linear, found.best))
    what = f"map llm-144, shuffled ({before:+.0%}), leaves of {leaf} at 4:1"
    figure(what, f"{after:+.1%}, {seconds:.1f} s", "2 %, 10 s")


def test_a_study_of_3_models_on_12_pods(figure):
    started = time.perf_counter()
    study = simcore.study(STUDY, processes=2)
    assert [row["errors"] for row in study.records] == [""] * 36
    figure("study, 3 models on 12 pods, 2 cores", f"{time.perf_counter() - started:.0f} s", "180 s")


def test_the_example_study_gives_the_table_of_the_guide(figure):
    started, guide = time.perf_counter(), (ROOT / "docs" / "planning.md").read_text()
    for pod in simcore.study(
        ROOT / "examples" / "studies" / "which-pod.yaml", processes=2
    ).document.pods:
        rates = " | ".join(f"{cell.rate:,.0f}" for cell in pod.cells)
        assert f"| {pod.label} | {rates} | {pod.scores['price']:.1%} |" in guide
    figure("study, the example, 2 cores", f"{time.perf_counter() - started:.0f} s", "")
