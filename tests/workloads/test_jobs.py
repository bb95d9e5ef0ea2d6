"""Several jobs in one workload."""

import json
from pathlib import Path

import pytest

import simcore
from support import POD_8, collective, compute, pod, send
from support.fabrics import MIB, T_US, fabric_pod

STEP = {
    "repeat": 3,
    "tokens": 100,
    "ops": [
        compute(20, jitter=0.1),
        {"type": "compute", "kernels": [{"kind": "gemm", "m": 512, "n": 512, "k": 512}]},
        collective("all_to_all", "1MiB", to_weights=[1, 2, 1]),
        send(2, 0, "1MiB"),
    ],
}
PAIR = {"ops": [send(0, 1, 64 * MIB)]}


def jobs(*listed):
    return simcore.load_workload({"jobs": list(listed)})


@pytest.mark.parametrize("on", [pod(), fabric_pod(8)], ids=["ideal", "fabric"])
def test_jobs_that_share_no_link_run_as_each_does_by_itself(on):
    other = {"ops": [{"type": "compute", "kernels": []}, collective("all_reduce", "4MiB")]}
    work = jobs(
        {"name": "other", "workload": other, "gpus": "0-3"},
        {"name": "step", "workload": STEP, "gpus": [7, 4, 5], "start_us": 10},
    )
    result = simcore.simulate(on, work, seed=5)
    own = simcore.simulate(
        on, simcore.load_workload(STEP | {"ranks": 3}), mapping=[7, 4, 5], seed=5
    )
    assert (result.timings_ps(4) - 10**7).tolist() == own.timings_ps(0).tolist()
    first, step = result.jobs
    assert (first["iterations"], step["iterations"], step["gpus"]) == (1, 3, [7, 4, 5])
    assert (first["slowdown"], step["slowdown"], step["sim_time_us"]) == (1, 1, own.sim_time_us)
    assert (step["tokens_per_sec"], step["bytes_moved"]) == (own.tokens_per_sec, own.bytes_moved)
    path = result.bottlenecks.critical_path_us
    assert (path["start"], result.bottlenecks.limit) == (10, own.bottlenecks.limit)


def test_a_job_that_starts_halfway_slows_both_by_their_overlap():
    on = fabric_pod(8, topology="racks", gpus_per_leaf=4, uplinks=1)
    late = {"workload": PAIR, "gpus": [1, 5], "start_us": T_US / 2}
    work = jobs({"workload": PAIR, "gpus": [0, 4]}, late)
    slowdowns = [job["slowdown"] for job in simcore.simulate(on, work).jobs]
    assert slowdowns == pytest.approx([1.5, 1.5], rel=0.01)
    steady = simcore.simulate(on, work, until="20ms").jobs
    assert [job["slowdown"] for job in steady] == pytest.approx([2, 2], rel=0.03)


def test_a_file_names_files_beside_it_and_its_result_is_kept_whole(simrun):
    Path("in").mkdir()
    Path("in/step.json").write_text(json.dumps(STEP))
    listed = [{"workload": "step.json", "gpus": "0-2"}, {"workload": "all-reduce", "gpus": "4-7"}]
    Path("in/both.json").write_text(json.dumps({"jobs": listed}))
    ran = simrun("run", POD_8, "in/both.json", "--seeds", 2, "-o", "run.h5", "--json").json
    assert [job["name"] for job in ran["jobs"]] == ["step", "all-reduce"]
    assert simrun("show", "run.h5", "--json").json["jobs"] == ran["jobs"]
    assert "slowdown" in simrun("show", "run.h5").out
    for command in (("replay", "run.h5"), ("report", "run.h5"), ("inspect", "in/both.json")):
        assert simrun(*command).status == 0
    assert simrun("sweep", POD_8, "in/both.json", "--vary", "link.lanes=1,2").status == 0
    with pytest.raises(simcore.InputError, match="no other file can be read here"):
        simcore.load_workload("in/both.json", paths=False)


@pytest.mark.parametrize(
    ("listed", "words"),
    [
        ([], "is empty"),
        ([{"workload": PAIR, "gpus": [0, 1]}, {"workload": PAIR, "gpus": [2, 1]}], "as job 1 does"),
        ([{"workload": PAIR | {"ranks": 2}, "gpus": "0-2"}], "3 GPUs, and its workload 2 ranks"),
        ([{"workload": PAIR, "gpus": [0, 1], "start_us": -1}], "start_us"),
        (
            [{"workload": {"jobs": [{"workload": PAIR, "gpus": "0-1"}]}, "gpus": "0-1"}],
            "of its own",
        ),
        ([{"name": "a", "workload": PAIR, "gpus": [n, n + 1]} for n in (0, 2)], "as another is"),
    ],
)
def test_jobs_that_make_no_sense_are_refused(listed, words):
    with pytest.raises(simcore.WorkloadError, match=words):
        jobs(*listed)


def test_a_file_that_is_its_own_job_is_refused(simrun):
    Path("self.yaml").write_text("jobs: [{workload: self.yaml, gpus: 0-1}]")
    done = simrun("run", POD_8, "self.yaml")
    assert (done.status, "jobs of its own" in done.err) == (1, True)


def test_a_job_beyond_the_pod_is_refused():
    (found,) = simcore.validate(pod(), jobs({"workload": PAIR, "gpus": [0, 8]}))
    assert found.details["problem"] == "unknown_gpu"


def test_each_job_counts_with_its_own_repeat_and_keeps_its_own_gpus(simrun):
    def write(start_us=0, gpus="2-3"):
        work = {"ops": [compute(10), send(0, 1, MIB)]}
        listed = [
            {"name": "A", "workload": work | {"repeat": 5}, "gpus": "0-1"},
            {"name": "B", "workload": work, "gpus": gpus, "start_us": start_us},
        ]
        Path("jobs.json").write_text(json.dumps({"jobs": listed}))
        return simcore.load_workload("jobs.json")

    early, late = (simcore.simulate(pod(), write(start_us)) for start_us in (0, 500))
    assert simrun("inspect", "jobs.json", "--json").json["compute_us"] == 2 * (5 + 1) * 10
    assert "their jobs' starts" in simcore.compare(early, late)["mismatches"][0]
    assert "several jobs" in simrun("export", "jobs.json", "--chakra", "out").err
    with pytest.raises(simcore.InputError, match="name their own GPUs"):
        simcore.simulate(pod(), write(), mapping=[3, 2, 1, 0])
    (outside,) = simcore.validate(pod(), write(gpus="7-8"))
    assert outside.message == "The job 'B' has GPU 8, but the pod's last is 7"
