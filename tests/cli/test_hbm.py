"""A job that does not fit in HBM says so wherever it goes, and is never recommended."""

import json
from pathlib import Path

import pytest

import simcore
from simcore.model.pod import with_fields
from simcore.reports.comparison import comparison_page
from simcore.reports.run import run_page
from support import POD_8, collective, pod, workload
from support.scenario_files import cluster, mpijob, scenario

GiB = 2**30
STEP = {"memory_bytes": "100GiB", "ops": [collective("all_reduce", "8MiB")]}


def on(hbm_GiB, lanes=4):
    return simcore.simulate(pod(lanes=lanes, hbm_GiB=hbm_GiB), simcore.load_workload(STEP))


def test_a_generated_job_is_held_against_the_pod_that_runs_it(simrun):
    # 8 billion parameters at 16 bytes, none of them sharded, are 120 GiB.
    options = "--model=llama3-8b", "--zero=0", "--seq-len=128", "--microbatches=1"
    made = simrun("workload", "llm", *options, "--gpu=b200-sxm", "-o", "job.yaml", "--json").json
    assert made["warnings"] == []
    small, large = (
        simrun("run", name, "job.yaml", "-o", f"{name}.h5", "--json").json
        for name in ("h100-sxm", "b200-sxm")
    )
    assert small["memory_bytes"] == pytest.approx(16 * 8.03e9, rel=0.02)
    assert (small["fits_hbm"], large["fits_hbm"]) == (False, True)
    assert small["verdict"].startswith("Does not fit in HBM: a rank needs 120")
    assert "Does not fit" not in large["verdict"]
    assert simrun("show", "h100-sxm.h5", "--json").json["verdict"] == small["verdict"]
    assert [simrun("validate", name, "job.yaml").status for name in ("h100-sxm", "b200-sxm")] == [
        1,
        0,
    ]
    simrun("export", "job.yaml", "--chakra", "trace")
    assert simrun("inspect", "trace", "--json").json["memory_bytes"] == small["memory_bytes"]


def test_a_pod_that_states_no_capacity_has_that_of_the_gpu_in_the_workload(simrun):
    options = "--model=llama3-8b", "--zero=0", "--seq-len=128", "--microbatches=1"
    simrun("workload", "llm", *options, "--gpu=h100-sxm", "-o", "job.yaml")
    assert "it was written for has 80 GiB" in simrun("validate", POD_8, "job.yaml").err
    assert simrun("run", POD_8, "job.yaml", "-o", "run.h5", "--json").json["fits_hbm"] is False
    assert simcore.load_result("run.h5").fits_hbm is False
    assert simrun("validate", POD_8, "job.yaml", "--set=node.hbm_GiB=192").status == 0


@pytest.mark.parametrize(("hbm_GiB", "fits"), [(99.9, False), (100, True), (None, None)])
def test_the_result_and_its_page_say_so(hbm_GiB, fits):
    result = on(hbm_GiB)
    assert result.fits_hbm is fits
    assert run_page("", result).headline.startswith("Does not fit in HBM") == (fits is False)
    assert ["100 GiB" in warning for warning in result.warnings] == ([] if fits else [True])


def test_the_remedy_works_and_a_bad_capacity_is_only_out_of_range():
    work = workload(*STEP["ops"], memory_bytes=100 * GiB + 1)
    (violation,) = simcore.validate(pod(hbm_GiB=80), work)
    assert violation.code == "VAL_HBM_EXCEEDED"
    assert violation.details == {"required": 100 * GiB + 1, "actual": 80 * GiB}
    assert violation.remediation.endswith("node.hbm_GiB to 101.")
    assert simcore.validate(pod(hbm_GiB=101), work) == []
    for bad in ("much", -1, float("nan")):
        (violation,) = simcore.validate(with_fields(pod(), {"node.hbm_GiB": bad}), work)
        assert violation.code == "VAL_PARAM_RANGE"


def test_a_comparison_does_not_call_it_the_faster():
    slow, middling, overfull = on(128, lanes=1), on(128, lanes=2), on(80)
    document = simcore.compare(slow, overfull)
    assert document["summary"].endswith("the workload does not fit in HBM in B.")
    assert "faster" not in document["summary"]
    page = comparison_page([("", slow), ("", overfull), ("", middling)])
    assert page.verdict.startswith("C (pod, link.lanes=2, node.hbm_GiB=128) is the fastest")
    assert "does not fit in HBM: B." in page.html()


def test_a_sweep_passes_it_over_though_it_is_as_cheap_and_comes_first(simrun):
    Path("step.json").write_text(json.dumps(STEP))
    command = "sweep", "ualink-8", "step.json", "-n1", "--json"
    document = simrun(*command, "--vary=node.hbm_GiB=80,128", "-o", "out").json
    assert (document["recommended"], document["points"][0]["pareto"]) == (1, False)
    assert document["verdict"].endswith("The workload does not fit in HBM at 1 of 2 points.")
    simrun("report", "out")
    assert "Does not fit in HBM" in Path("report.html").read_text()
    done = simrun(*command, "--vary=node.hbm_GiB=40,80")
    assert (done.status, done.json["recommended"]) == (1, None)


def test_a_scenario_does_not_let_it_succeed():
    huge = workload(*STEP["ops"], memory_bytes="1024GiB")
    (job := mpijob("train", 2))["metadata"]["annotations"].clear()
    with pytest.raises(simcore.ValidationError, match="Does not fit in HBM"):
        scenario(cluster(4, 4), job, workload=huge)
