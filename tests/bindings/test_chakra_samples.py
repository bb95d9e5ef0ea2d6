"""Traces from the real producers, against figures that the official protobuf schema gave."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from simcore.bindings import read_trace
from simcore.model import meetings
from simcore.model.cycles import refuse_cycles
from simcore.model.errors import InputError, WorkloadError
from simcore.model.workload import COLLECTIVES, OpType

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
    facts, workload = FACTS[name], read_trace(TRACES / name)
    refuse_cycles(workload)
    meetings.match(workload)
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


@pytest.mark.parametrize("name", [name for name in FACTS if not name.startswith("chakra")])
def test_a_sample_of_another_format_is_named(name):
    with pytest.raises(InputError, match="Kineto" if name.startswith("kineto") else "AICB"):
        read_trace(TRACES / name)
