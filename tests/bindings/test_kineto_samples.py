"""Real profiles, against figures that were counted without this reader."""

import gzip
import json

import numpy as np
import pytest

import simcore
from simcore.model.operations import OpType
from simcore.workloads.inventory import inventory
from support import ROOT

TRACES = ROOT.parent / "shared" / "data" / "traces"
if not TRACES.is_dir():
    pytest.skip("no sample traces in ../shared/data/traces", allow_module_level=True)

FACTS = json.loads((TRACES / "facts.json").read_text())
MEGATRON = TRACES / "kineto" / "megatron-tp8-8"


@pytest.mark.parametrize("name", [n for n in FACTS if "kineto/" in n and FACTS[n]["runnable"]])
def test_a_sample_matches_its_facts_and_runs(name):
    workload = simcore.load_workload(TRACES / name)
    totals = inventory(workload)
    for key in ("format", "ranks", "compute_us", "memcpy_memset_us", "collectives"):
        assert totals[key] == FACTS[name][key]
    for mode in ("push", "pull"):
        result = simcore.simulate(
            simcore.load_pod("a100-sxm"), workload, mode=mode, mapping="linear"
        )
        assert result.sim_time_us == pytest.approx(totals["recorded_us"], rel=0.1)


@pytest.mark.parametrize(
    ("name", "missing"),
    [
        ("hta-ddp-rank0-of-2", "rank 1"),
        ("hta-rank0-of-16", "ranks 1 to 15"),
        ("hta-sampled-2-of-128", "ranks 2 to 127"),
    ],
)
def test_an_incomplete_sample_says_what_it_lacks(name, missing):
    with pytest.raises(simcore.InputError, match=f"missing for {missing}:"):
        simcore.load_workload(TRACES / "kineto" / name)


def test_one_rank_of_a_data_parallel_job_stands_for_both():
    facts = FACTS[name := "kineto/hta-ddp-rank0-of-2"]
    totals = inventory(simcore.load_workload(TRACES / name, replicate=True))
    assert totals["compute_us"] == 2 * facts["compute_us"]
    assert totals["collectives"] == {
        kind: {key: 2 * value for key, value in total.items()}
        for kind, total in facts["collectives"].items()
    }


def test_the_real_step_is_as_close_as_the_docs_say():
    durations, starts, ends = [], [], []
    for file in MEGATRON.iterdir():
        events = json.loads(gzip.decompress(file.read_bytes()))["traceEvents"]
        kernels = sorted((e for e in events if e.get("cat") == "kernel"), key=lambda e: e["ts"])
        (step,) = (e for e in events if e["name"].startswith("ProfilerStep"))
        durations.append([e["dur"] for e in kernels if e["name"].startswith("nccl")])
        starts.append(step["ts"])
        ends += [e["ts"] + e["dur"] for e in (step, kernels[-1])]
    step_us, all_reduces_us = max(ends) - min(starts), np.min(durations, axis=0).sum()

    pod, workload = simcore.load_pod("a100-sxm"), simcore.load_workload(MEGATRON)
    assert workload.recorded_ps == step_us * 10**6
    result = simcore.simulate(pod, workload)
    spans_ps = [
        result.timings_ps(index)[0][rank.graph.ops["type"] == OpType.ALL_REDUCE]
        for index, rank in enumerate(workload.per_rank)
    ]
    shortest_us = np.diff(spans_ps).min(axis=0).sum() / 10**6
    unpaced = simcore.simulate(pod, simcore.load_workload(MEGATRON, host_pace=False))

    docs = (ROOT / "docs" / "accuracy.md").read_text()
    for real, replayed, bound in (
        (step_us, result.sim_time_us, 0.1),
        (all_reduces_us, shortest_us, 0.15),
    ):
        assert replayed == pytest.approx(real, rel=bound)
        error = 100 * abs(replayed / real - 1)
        assert f"| {real / 1000:.1f} ms | {replayed / 1000:.1f} ms | {error:.1f} % |" in docs
    assert f"{unpaced.sim_time_us / 1000:.1f} ms" in docs
