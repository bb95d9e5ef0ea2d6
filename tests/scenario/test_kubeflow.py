"""The lives of MPIJobs and TrainJobs."""

import pytest

import simcore
from simcore.bindings.stripping import strip_scenario
from support.scenario_files import (
    HOUR,
    MINUTE,
    S,
    cluster,
    conditions,
    events,
    job,
    mpijob,
    replica,
    runtime,
    scenario,
    spans,
    text_of,
    timeline,
    trainjob,
)


def test_an_mpijob_has_the_operators_conditions_and_events():
    outcome = scenario(cluster(4, 4), mpijob("a", 2))
    assert conditions(outcome, "a") == {
        "Created": ("True", "MPIJobCreated"),
        "Running": ("False", "MPIJobSucceeded"),
        "Succeeded": ("True", "MPIJobSucceeded"),
    }
    reasons = ["MPIJobCreated", "Scheduled", "MPIJobRunning", "MPIJobSucceeded"]
    assert [event["reason"] for event in outcome["events"]] == reasons
    workers = [
        (worker["pod"], worker["node"], worker["phase"])
        for worker in replica(outcome, "a")["workers"]
    ]
    assert workers == [
        ("a-launcher", "n1", "Succeeded"),
        ("a-worker-0", "n1", "Succeeded"),
        ("a-worker-1", "n2", "Succeeded"),
    ]


def test_a_trainjob_is_complete_and_has_no_other_condition():
    outcome = scenario(cluster(4), trainjob("a", 1))
    assert conditions(outcome, "a") == {"Complete": ("True", "AllJobsCompleted")}


def test_without_a_duration_a_job_lasts_as_long_as_the_engine_says():
    outcome = scenario(mpijob("a", 1, runs=None))
    pod, work = (
        simcore.load_pod("gb200-nvl72"),
        simcore.load_workload(
            {"ranks": 4, "ops": [{"type": "all_reduce", "bytes": "64MiB", "algorithm": "ring"}]}
        ),
    )
    expected = simcore.simulate(pod, work, mapping="linear").sim_time_us
    assert job(outcome, "a")["finished_us"] == pytest.approx(expected)


def test_mpirun_with_fewer_ranks_than_slots_fills_the_first_hosts():
    short = mpijob("a", 2)
    launcher = short["spec"]["mpiReplicaSpecs"]["Launcher"]["template"]["spec"]["containers"][0]
    launcher["command"] = ["mpirun", "-np", "4", "train"]
    assert replica(scenario(cluster(4, 4), short), "a")["transport"] == "nvlink"


@pytest.mark.parametrize(("make", "resumed"), [(mpijob, "MPIJobResumed"), (trainjob, "Resumed")])
def test_suspending_frees_the_gpus_and_resuming_restarts_work_and_deadline(make, resumed):
    outcome = scenario(
        *(cluster(4), make("a", 1, activeDeadlineSeconds=3600), make("b", 1, runs="10m")),
        timeline({"at": "30m", "suspend": "a"}, {"at": "2h", "resume": "a"}),
    )
    assert spans(outcome, "a") == [
        ("Running", 0, 30 * MINUTE),
        ("Suspended", 30 * MINUTE, 2 * HOUR),
        ("Running", 2 * HOUR, 3 * HOUR),
    ]
    assert (job(outcome, "a")["phase"], job(outcome, "b")["started_us"]) == (
        "Succeeded",
        30 * MINUTE,
    )
    assert conditions(outcome, "a")["Suspended"] == ("False", resumed)


def test_a_job_made_suspended_has_no_pods_until_an_update_clears_that():
    documents = cluster(4), mpijob("a", 1, suspend=True)
    assert job(scenario(*documents), "a")["phase"] == "Suspended"
    patch = {"at": "1h", "update": "a", "patch": {"spec": {"runPolicy": {"suspend": False}}}}
    assert job(scenario(*documents, timeline(patch)), "a")["finished_us"] == 2 * HOUR


@pytest.mark.parametrize(("launcher", "end"), [("AtStartup", 10), ("WaitForWorkersReady", 70)])
def test_waiting_counts_against_the_deadline_once_the_launcher_exists(launcher, end):
    late = mpijob("b", 1, activeDeadlineSeconds=600, launcher=launcher)
    found = job(scenario(cluster(4), mpijob("a", 1), late), "b")
    assert (found["phase"], found["reason"], found["finished_us"]) == (
        "Failed",
        "DeadlineExceeded",
        end * MINUTE,
    )


def test_a_deadline_that_is_met_does_not_lengthen_the_scenario():
    assert scenario(cluster(4), mpijob("a", 1, activeDeadlineSeconds=9999))["end_us"] == HOUR


@pytest.mark.parametrize(
    ("cause", "reason", "end_s"),
    [
        ("crashed", "BackoffLimitExceeded", 90 + 10 + 20 + 40 + 80 + 160 + 300),
        ("evicted", "MPIJobEvicted", 90),
        ("deleted", "MPIJobSucceeded", 90 + 10 + 3600),
    ],
)
def test_only_an_evicted_worker_fails_an_mpijob_at_once(cause, reason, end_s):
    death = timeline({"at": "90s", "fail_worker": "a", "pod": "worker-1", "cause": cause})
    outcome = scenario(cluster(4, 4), mpijob("a", 2), mpijob("b", 2), death)
    assert job(outcome, "a")["reason"] == reason
    assert job(outcome, "a")["finished_us"] == job(outcome, "b")["started_us"] == end_s * S


def test_the_launcher_of_v1_is_a_pod_that_is_not_retried():
    old = mpijob("a", 1, restart="OnFailure") | {"apiVersion": "kubeflow.org/v1"}
    found = job(scenario(old, timeline({"at": "1m", "fail_worker": "a"})), "a")
    assert (found["reason"], found["finished_us"]) == ("MPIJobFailed", MINUTE)


def test_retries_that_cannot_succeed_end_whatever_the_limit():
    death = timeline({"at": "1m", "fail_worker": "a"})
    found = job(scenario(mpijob("a", 1, backoffLimit=2**31 - 1), death), "a")
    assert (found["phase"], found["restarts"]) == ("Failed", 100)


def test_retries_back_off_until_the_limit():
    deaths = timeline(*({"at": f"{n}m", "fail_worker": "a"} for n in (1, 2, 3)))
    outcome = scenario(cluster(4), mpijob("a", 1, restart="OnFailure", backoffLimit=2), deaths)
    pauses = [
        (start / S, end / S) for phase, start, end in spans(outcome, "a") if phase == "Restarting"
    ]
    assert pauses == [(60, 70), (120, 140)]
    found = job(outcome, "a")
    assert (found["reason"], found["restarts"], found["finished_us"]) == (
        "BackoffLimitExceeded",
        2,
        180 * S,
    )


@pytest.mark.parametrize(("deaths", "reason"), [(6, "AllJobsCompleted"), (7, "FailedJobs")])
def test_a_trainjob_s_pods_restart_six_times(deaths, reason):
    trouble = timeline(*({"at": f"{10 * n + 1}m", "fail_worker": "a"} for n in range(deaths)))
    found = job(scenario(cluster(4), trainjob("a", 1), trouble), "a")
    assert (found["reason"], found["restarts"]) == (reason, 6)


FAIL = {"action": "FailJobSet"}


@pytest.mark.parametrize(
    ("limit", "restarts", "rules", "reason"),
    [
        (2, 0, [], "AllJobsCompleted"),
        (1, 0, [], "ReachedMaxRestarts"),
        (1, 1, [], "AllJobsCompleted"),
        (0, 1, [], "ReachedMaxRestarts"),
        (0, 0, [{"action": "RestartJobSetAndIgnoreMaxRestarts"}], "AllJobsCompleted"),
        (0, 2, [FAIL | {"targetReplicatedJobs": ["node"]}], "FailJobSetFailurePolicyAction"),
        (0, 2, [FAIL | {"onJobFailureReasons": ["PodFailurePolicy"]}], "AllJobsCompleted"),
    ],
)
def test_past_its_backoff_limit_a_trainjob_follows_the_failure_policy(
    limit, restarts, rules, reason
):
    own = runtime("r", restarts)
    job_set = own["spec"]["template"]["spec"]
    job_set["failurePolicy"]["rules"] = rules
    job_set["replicatedJobs"][0]["template"]["spec"]["backoffLimit"] = limit
    trouble = timeline(
        {"at": "1m", "fail_worker": "a", "cause": "evicted"}, {"at": "2m", "fail_node": "n1"}
    )
    documents = cluster(4, 4), own, trainjob("a", 1, runtime="r"), trouble
    stripped = strip_scenario({"all.yaml": text_of(*documents)})
    assert simcore.run_scenario(texts=stripped).to_dict() == (outcome := scenario(*documents))
    assert job(outcome, "a")["reason"] == reason


def test_the_worker_of_a_failed_node_is_made_again_when_there_is_room():
    outage = timeline(
        {"at": "10m", "fail_node": "n2", "for": "1h"}, {"at": "20m", "fail_node": "n2", "for": "5m"}
    )
    outcome = scenario(cluster(4, 4), mpijob("a", 2), outage)
    assert spans(outcome, "a") == [
        ("Running", 0, 10 * MINUTE),
        ("Pending", 10 * MINUTE, 70 * MINUTE),
        ("Running", 70 * MINUTE, 130 * MINUTE),
    ]
    assert len(events(outcome, "NodeReady")) == 1


def test_without_clean_up_workers_keep_their_gpus_until_the_job_is_deleted():
    documents = cluster(4), mpijob("a", 1, clean="None"), mpijob("b", 1)
    stuck = scenario(*documents)
    assert (job(stuck, "b")["phase"], stuck["errors"]) == ("Pending", [])
    assert "workers of a outlive their job: set cleanPodPolicy" in job(stuck, "b")["message"]
    outcome = scenario(*documents, timeline({"at": "3h", "delete": "a"}))
    assert spans(outcome, "a") == [("Running", 0, HOUR), ("Holding", HOUR, 3 * HOUR)]
    assert (job(outcome, "a")["phase"], job(outcome, "b")["started_us"]) == ("Succeeded", 3 * HOUR)


@pytest.mark.parametrize("make", [mpijob, trainjob])
def test_scaling_makes_the_pods_anew(make):
    outcome = scenario(
        cluster(4, 4), make("a", 1), timeline({"at": "30m", "scale": "a", "replicas": 2})
    )
    assert (replica(outcome, "a")["gpus"], job(outcome, "a")["finished_us"]) == (8, 90 * MINUTE)


def test_an_update_that_leaves_the_pods_alone_does_not_restart_them():
    patch = {"at": "30m", "update": "a", "patch": {"metadata": {"labels": {"team": "x"}}}}
    assert spans(scenario(cluster(4), mpijob("a", 1), timeline(patch)), "a") == [
        ("Running", 0, HOUR)
    ]
