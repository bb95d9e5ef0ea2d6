"""Runs over a fabric."""

import json
import random

import pytest

import simcore
from support import SIMRUN, workload
from support.fabrics import MIB, fabric_pod, uneven_all_to_all

from .measure import side_by_side, timed_command

TIERS = {"topology": "leaf_spine", "gpus_per_leaf": 18, "uplinks": 9}


@pytest.mark.parametrize(
    ("gpus", "fabric", "size", "target_s"),
    [(144, {}, 64, 0.5), (144, TIERS, 64, 1), (144, {}, 65536, 3), (576, TIERS, 64, 30)],
)
def test_uneven_all_to_all(benchmark, figure, gpus, fabric, size, target_s):
    on = fabric_pod(gpus, **fabric)
    work = workload(*uneven_all_to_all(random.Random(1), gpus, size * MIB / gpus), ranks=gpus)
    benchmark.pedantic(simcore.simulate, (on, work), rounds=5 if gpus < 576 else 1)
    what = f"uneven {size:,} MiB all-to-all, {gpus} GPUs, {'two tiers' if fabric else 'rails'}"
    figure(what, f"{benchmark.stats['median']:.2f} s", f"{target_s} s")


@pytest.mark.parametrize("jitter", ["0", "0.02"])
def test_llama_70b_with_and_without_a_fabric(figure, tmp_path, jitter):
    options = f"--model llama3-70b --gpu h100-sxm --tp 8 --pp 2 --dp 9 --jitter {jitter}".split()
    timed_command([*SIMRUN, "workload", "llm", *options, "-o", tmp_path / "step.yaml"])
    run = [*SIMRUN, "run", "ualink-144", tmp_path / "step.yaml", "--json"]
    plain, wired = side_by_side({"plain": run, "wired": [*run, "--set", "fabric={}"]}, 5).values()
    times_us = [json.loads(each.stdout)["sim_time_us"] for each in (plain, wired)]
    assert times_us[1] == pytest.approx(times_us[0], rel=0.02)
    ratio = f"{wired.seconds:.2f} s, {wired.seconds / plain.seconds:.1f} x"
    figure(f"Llama 70B on 144 GPUs with a fabric, jitter {jitter}", ratio, "10 x its time without")
