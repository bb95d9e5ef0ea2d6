"""Traces from the real producers, against figures that the official protobuf schema gave."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import simcore
from simcore.bindings import read_trace
from simcore.bindings.chakra.writer import Export
from simcore.errors import InputError, WorkloadError
from simcore.model import matching
from simcore.model.cycles import refuse_cycles
from simcore.model.operations import COLLECTIVES, OpType

ROOT = Path(__file__).parents[2]
TRACES = ROOT.parent / "shared" / "data" / "traces"
if not TRACES.is_dir():
    pytest.skip("no sample traces in ../shared/data/traces", allow_module_level=True)

FACTS = json.loads((TRACES / "facts.json").read_text())
RUNNABLE = [
    name for name, facts in FACTS.items() if name.startswith("chakra") and facts["runnable"]
]


@pytest.mark.parametrize("name", [*RUNNABLE, "chakra/pytorch-rank0-2024"])
def test_a_sample_matches_its_facts(name):
    facts, workload = FACTS[name], read_trace(TRACES / name, element_bytes=1)  # sizes as stated
    refuse_cycles(workload)
    matching.match(workload)
    ops = np.concatenate([rank.graph.ops for rank in workload.per_rank])
    duration_ps = np.concatenate([rank.duration_ps for rank in workload.per_rank])

    def totals(kind):
        sizes = ops["bytes"][ops["type"] == kind]
        return len(sizes), sizes.sum()

    assert (workload.format, workload.ranks, len(ops)) == ("chakra", facts["ranks"], facts["ops"])
    assert {kind.label: totals(kind) for kind in COLLECTIVES if totals(kind)[0]} == {
        kind: (stated["count"], stated.get("bytes_gathered", stated["bytes"]))
        for kind, stated in facts["collectives"].items()
    }
    assert totals(OpType.SEND) == (facts["sends"], facts.get("send_bytes", 0))
    assert ops["flops"].sum() == facts.get("flops", 0)
    if facts["compute_us"] is not None:
        assert duration_ps[ops["type"] == OpType.COMPUTE].sum() == facts["compute_us"] * 10**6


@pytest.mark.parametrize(
    ("name", "error", "cause"),
    [
        ("generator-send-no-peer-4", WorkloadError, "rank 0's node .* send with no peer"),
        ("legacy-eg-64", InputError, r"legacy \.eg schema"),
        ("pytorch-host-only-1", WorkloadError, "only CPU nodes"),
        ("pytorch-megatron-unlinked-8", WorkloadError, "not linked"),
    ],
)
def test_a_sample_that_cannot_run_is_refused_with_its_cause(name, error, cause):
    with pytest.raises(error, match=cause):
        read_trace(TRACES / "chakra" / name)


def test_one_rank_of_a_larger_job_loads_with_a_warning():
    warnings = read_trace(TRACES / "chakra/pytorch-rank0-2024").warnings
    assert any("peers they are missing" in text for text in warnings)


@pytest.mark.parametrize(
    "name", ["pytorch-megatron-tp8-8", "stg-fsdp-gzip-6", "astra-ring-sendrecv-8"]
)
def test_a_sample_without_its_last_rank_is_refused(tmp_path, name):
    last = FACTS[f"chakra/{name}"]["ranks"] - 1
    without_last = shutil.ignore_patterns(f"*.{last}.et")
    copy = shutil.copytree(TRACES / "chakra" / name, tmp_path / name, ignore=without_last)
    with pytest.raises(InputError, match=f"missing for rank {last},"):
        read_trace(copy)


def sim_time_us(workload, mode, overrides=None):
    pod = simcore.load_pod(ROOT / "examples" / "pod-144.yaml", overrides)
    return simcore.simulate(pod, workload, mode=mode, mapping="linear").sim_time_us


@pytest.mark.parametrize("mode", ["push", "pull"])
@pytest.mark.parametrize("name", RUNNABLE)
def test_a_sample_runs_and_is_slower_on_slower_links_if_it_communicates(name, mode):
    facts, workload = FACTS[name], simcore.load_workload(TRACES / name)
    change = {"link.lanes": 2}
    if "barrier" in facts["collectives"]:  # it moves no bytes, so only latency can slow it
        change = {"link.delay_ns": 20}
    fast, slow = sim_time_us(workload, mode), sim_time_us(workload, mode, change)
    assert fast >= (facts["compute_us"] or 0) / facts["ranks"]
    assert slow > fast if facts["collectives"] or facts["sends"] else slow == fast


@pytest.mark.parametrize("name", RUNNABLE)
def test_an_exported_sample_reads_back_with_the_same_timings(tmp_path, name):
    pod, workload = simcore.load_pod("ualink-144"), simcore.load_workload(TRACES / name)
    for file, content in Export(workload).files("t"):
        (tmp_path / file).write_bytes(content)
    both = workload, simcore.load_workload(tmp_path)
    assert len({simcore.simulate(pod, each, mapping="linear").digest for each in both}) == 1


@pytest.mark.parametrize("name", ["chakra/pytorch-megatron-tp8-8", "chakra/pytorch-two-groups-2"])
def test_blocking_all_reduces_of_a_capture_add_to_its_compute(name):
    facts = FACTS[name]
    ranks = facts["ranks"]
    sent_by_each = 2 * (ranks - 1) / ranks * facts["collectives"]["all_reduce"]["bytes"] / ranks
    least_us = facts["compute_us"] / ranks + sent_by_each / 400_000  # 400 GB/s
    unpaced = simcore.load_workload(TRACES / name, host_pace=False)
    assert least_us <= sim_time_us(unpaced, "push", {"runtime": None}) <= 1.05 * least_us


def test_a_capture_replays_as_long_as_its_profile_says_and_as_the_docs_say():
    recorded_us = simcore.load_workload(TRACES / "kineto/megatron-tp8-8").recorded_ps / 10**6
    workload = simcore.load_workload(TRACES / "chakra/pytorch-megatron-tp8-8")
    time_us = simcore.simulate(simcore.load_pod("a100-sxm"), workload).sim_time_us
    assert time_us == pytest.approx(recorded_us, rel=0.1)
    assert f"{time_us / 1000:.1f} ms" in (ROOT / "docs" / "accuracy.md").read_text()
