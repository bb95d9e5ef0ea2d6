"""A verdict must agree with what relieving its limit really saves."""

import json
import re

import pytest

import simcore
from simcore.model.pod import with_fields
from simcore.run import twice_the_lanes
from support import ROOT

SHARED = ROOT.parent / "shared"
TRACES, CASES = SHARED / "data" / "traces", SHARED / "cases" / "public"
FACTS = json.loads((TRACES / "facts.json").read_text()) if TRACES.is_dir() else {}
SAMPLES = {TRACES / name: {} for name, facts in FACTS.items() if facts["runnable"]} | {
    TRACES / "kineto/hta-ddp-rank0-of-2": {"replicate": True},
    TRACES / "kineto/hta-rank0-of-16": {"replicate": True, "groups": ["0-7"]},
    TRACES / "kineto/hta-sampled-2-of-128": {"replicate": True, "groups": ["0-63"]},
    CASES / "polling-host": {},
    CASES / "graph-and-eager": {},
}
# Twice the lanes need twice the ports.
WIDER = {"link.lanes": 4, "switch.per_port_lanes": 4}


def saved(before, pod, workload, **options):
    after = simcore.simulate(pod, workload, mapping="linear", **options)
    return 1 - after.sim_time_us / before.sim_time_us


def stated(verdict):
    found = re.search(r"lanes would save about (\d+)%", verdict)
    return int(found[1]) / 100 if found else 0


@pytest.mark.skipif(not FACTS, reason="no sample traces in ../shared/data/traces")
@pytest.mark.parametrize("preset", ["h100-sxm", "gb200-nvl72"])
@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_every_sample(path, preset):
    workload, pod = simcore.load_workload(path, **SAMPLES[path]), simcore.load_pod(preset)
    workload = workload.for_gpus(8)
    if workload.ranks > pod.gpu_total:
        pod = with_fields(pod, {"scale_out.pods": -(-workload.ranks // pod.gpu_total)})
    result = simcore.simulate(pod, workload, mapping="linear")
    found = result.bottlenecks
    if not result.sim_time_us:
        assert found.limit is None
        return
    assert pod.link.lanes == 2
    lanes = saved(result, with_fields(pod, WIDER), workload)
    assert stated(found.verdict) == pytest.approx(max(lanes, 0), abs=0.0101)
    assert not (workload.has_unsimulated and "will not help" in found.verdict)

    # Another chain may take over, but no limit is named whose relief gives next to nothing.
    share = found.critical_path_us[found.limit] / result.sim_time_us
    if found.limit == "compute":
        faster = saved(result, with_fields(pod, {"node.speed_factor": 2}), workload)
        assert 0.75 * share / 2 <= faster <= share / 2 + 0.01
    elif found.limit == "host":
        unpaced = simcore.load_workload(path, host_pace=False, **SAMPLES[path])
        assert saved(result, pod, unpaced) >= share / 5
    elif found.limit == "software":
        assert saved(result, with_fields(pod, {"runtime": None}), workload) >= 0.75 * share
    elif found.limit == "network":
        nics = {f"scale_out.{k}": 2 * getattr(pod.scale_out, k) for k in ("nic_gbps", "pcie_GBps")}
        assert saved(result, with_fields(pod, nics), workload) >= 0.75 * share / 2
    elif found.limit != "unsimulated":
        assert (found.limit, lanes >= 0.9 * share / 2) == ("link", True)


@pytest.mark.parametrize("options", [{}, {"engine": "line"}, {"until": "2ms"}, {"seeds": 2}])
def test_a_librarys_costs_shrink_with_the_lanes_too(options, tmp_path):
    pod = simcore.load_pod("h100-sxm")
    workload = simcore.load_workload({"ops": [{"type": "all_to_all", "bytes": "1MiB"}]})
    result = simcore.simulate(pod, workload, **options)
    real = saved(simcore.simulate(pod, workload), with_fields(pod, WIDER), workload)
    assert real > result.bottlenecks.critical_path_us["link"] / result.sim_time_us / 2 + 0.05
    result.save(tmp_path / "run.h5")
    for each in (*result.seeds, simcore.load_result(tmp_path / "run.h5")):
        assert each.bottlenecks.twice_the_lanes == pytest.approx(real, abs=0.002)


def test_a_run_that_is_too_large_to_repeat_goes_by_its_critical_path(monkeypatch):
    monkeypatch.setattr(twice_the_lanes, "_MOST_S", 0)
    pod = simcore.load_pod("h100-sxm")
    workload = simcore.load_workload({"ops": [{"type": "all_reduce", "bytes": "1GiB"}]})
    result = simcore.simulate(pod, workload)
    assert result.bottlenecks.twice_the_lanes is None
    real = saved(result, with_fields(pod, WIDER), workload)
    assert stated(result.bottlenecks.verdict) == pytest.approx(real, abs=0.04)
