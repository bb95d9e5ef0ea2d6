"""Who gets which nodes, when, and what those who wait are told."""

import pytest

from support.scenario_files import (
    HOUR,
    MINUTE,
    claiming,
    clique,
    clique_set,
    cluster,
    compute_domain,
    events,
    gpu_template,
    job,
    mpijob,
    node,
    operator,
    priority_class,
    quota,
    replica,
    scenario,
    spans,
    timeline,
    trainjob,
)

ONE_RACK = {"topologyConstraint": {"pack": {"required": "rack"}}}


def starts(outcome):
    return {found["name"]: found["started_us"] for found in outcome["jobs"]}


def racks(*sizes):
    return cluster(
        *(
            node(f"r{rack}-{n}", rack=f"r{rack}")
            for rack, size in enumerate(sizes)
            for n in range(size)
        )
    )


def test_a_gang_takes_nothing_until_all_of_it_fits():
    documents = cluster(4, 4, 4), mpijob("first", 2), mpijob("second", 2)
    early = job(scenario(*documents, until="30m"), "second")
    assert (early["phase"], early["reason"]) == ("Pending", "InsufficientGPUs")
    assert "needs 8 GPUs, with 4 free; held by first (8)" in early["message"]
    assert {(worker["node"], worker["phase"]) for worker in early["replicas"][0]["workers"]} == {
        (None, "Pending")
    }
    assert spans(scenario(*documents), "second") == [
        ("Pending", 0, HOUR),
        ("Running", HOUR, 2 * HOUR),
    ]


def test_years_of_waiting_are_exact():
    outcome = scenario(cluster(4), mpijob("a", 1, runs="3000d"), mpijob("b", 1, runs="1ms"))
    assert job(outcome, "b")["wait_us"] == 3000 * 24 * HOUR
    assert replica(outcome, "b")["run_us"] == 1000


def test_priority_goes_first_and_preempts_nothing():
    outcome = scenario(
        cluster(4),
        priority_class("high", 10),
        *(mpijob("running", 1), mpijob("older", 1), mpijob("urgent", 1, priority="high")),
        timeline({"at": "1m", "submit": "urgent"}),
    )
    assert starts(outcome) == {"running": 0, "urgent": HOUR, "older": 2 * HOUR}


def test_a_small_job_passes_one_that_does_not_fit():
    outcome = scenario(
        cluster(4, 4), mpijob("a", 1), mpijob("large", 2), mpijob("small", 1, runs="2h")
    )
    assert starts(outcome) == {"a": 0, "small": 0, "large": 2 * HOUR}


def test_a_quota_holds_its_own_namespace_only():
    outcome = scenario(
        cluster(4, 4, 4),
        quota("lab", 4),
        *(mpijob("a", 1, namespace="lab"), trainjob("b", 1, namespace="lab"), mpijob("c", 1)),
    )
    assert starts(outcome) == {"a": 0, "b": HOUR, "c": 0}
    assert replica(outcome, "b")["spans"][0]["reason"] == "QuotaExceeded"
    assert (
        "quota cap allows 4 GPUs, with 4 used by lab/a"
        in events(outcome, "FailedScheduling")[0]["message"]
    )


def test_a_claim_on_all_gpus_takes_its_node_and_counts_them_all():
    whole = [mpijob(name, 1, 0, pod=claiming("all")) for name in "ab"]
    limit = quota("default", 12, "gpu.nvidia.com.deviceclass.resource.k8s.io/devices")
    outcome = scenario(cluster(8, 8), gpu_template("all", allocationMode="All"), limit, *whole)
    assert starts(outcome) == {"a": 0, "b": HOUR}
    assert replica(outcome, "a")["gpus"] == 8


def test_a_selector_waits_for_a_late_node_and_is_no_error():
    documents = (
        *(cluster(4), mpijob("picky", 1, pod={"nodeSelector": {"pool": "new"}})),
        timeline({"at": "5h", "add_node": node("late", pool="new")}),
    )
    early = scenario(*documents, until="1h")
    assert (job(early, "picky")["reason"], early["errors"]) == ("NoMatchingNode", [])
    assert "nodeMetadata.labels in a cluster file" in job(early, "picky")["message"]
    assert "pool=new" in job(early, "picky")["message"]
    done = scenario(*documents)
    assert (starts(done), replica(done, "picky")["node_names"]) == ({"picky": 5 * HOUR}, ["late"])


def test_a_late_node_that_a_policy_rejects_helps_nobody():
    outcome = scenario(
        *(cluster(4), {"policy": "big", "rules": ["gpus.count >= 4"]}, mpijob("a", 3, 2)),
        timeline({"at": "1h", "add_node": node("small", 2)}),
    )
    assert "gpus.count" in events(outcome, "NodeRejected")[0]["message"]
    assert [node["name"] for node in outcome["cluster"]["rejected"]] == ["small"]
    assert not outcome["valid"]


def test_a_job_goes_into_the_smallest_clique_that_takes_it():
    outcome = scenario(racks(2, 4, 3), mpijob("three", 3), mpijob("four", 4))
    assert replica(outcome, "three")["node_names"] == ["r2-0", "r2-1", "r2-2"]
    assert replica(outcome, "four")["node_names"] == ["r1-0", "r1-1", "r1-2", "r1-3"]


def test_a_job_spans_cliques_unless_it_must_not():
    free = scenario(racks(2, 2), operator(), clique_set("s", clique("w", 3)))
    assert replica(free, "s")["transport"] == "infiniband"
    bound = clique_set("s", clique("w", 2), **ONE_RACK)
    holders = [mpijob(f"j{n}", 1, pod={"nodeName": f"r{n}-0"}) for n in range(2)]
    outcome = scenario(racks(2, 2), operator(), *holders, bound)
    assert replica(outcome, "s")["spans"][0]["reason"] == "TopologyUnsatisfied"
    assert (starts(outcome)["s"], replica(outcome, "s")["transport"]) == (HOUR, "nvlink")


def test_scaled_gangs_follow_the_base_gang_and_stay_in_its_rack():
    groups = [{"name": "g", "cliqueNames": ["w"], "replicas": 4, "minAvailable": 1}]
    outcome = scenario(
        racks(3, 3), clique_set("s", clique("w"), podCliqueScalingGroups=groups, **ONE_RACK)
    )
    found = replica(outcome, "s")
    assert [worker["node"] for worker in found["workers"]] == ["r0-0", "r0-1", "r0-2", None]
    assert (found["phase"], found["reason"], found["gpus"]) == (
        "Running",
        "TopologyUnsatisfied",
        16,
    )


def test_a_set_that_loses_its_rack_moves_to_another():
    groups = [{"name": "g", "cliqueNames": ["w"], "replicas": 2, "minAvailable": 1}]
    bound = clique_set("s", clique("w"), podCliqueScalingGroups=groups, **ONE_RACK)
    outcome = scenario(racks(2, 2), bound, timeline({"at": "1h", "fail_node": "r0-0"}))
    assert replica(outcome, "s")["node_names"] == ["r1-0", "r1-1"]


def test_a_node_serves_one_domain_even_with_gpus_to_spare():
    jobs = [mpijob(name, 1, 2, pod=claiming(f"{domain}-channel")) for name, domain in ("ax", "by")]
    domains = compute_domain("x"), compute_domain("y")
    outcome = scenario(
        cluster(8),
        *domains,
        *jobs,
        mpijob("plain", 1, 2),
        mpijob("c", 1, 2, pod=claiming("x-channel")),
    )
    assert starts(outcome) == {"a": 0, "b": HOUR, "plain": 0, "c": 0}
    assert replica(outcome, "b")["spans"][0]["reason"] == "ComputeDomainConflict"


def test_a_users_domain_gives_nvlink_and_is_ready_once_its_nodes_have_joined():
    documents = (
        *(cluster(4, 4, 4, 4), compute_domain("x", nodes=2), mpijob("out", 2)),
        *(mpijob("in", 2, pod=claiming("x-channel")), timeline({"at": "10m", "submit": "in"})),
    )
    before, after = (scenario(*documents, until=until) for until in ("5m", "15m"))
    assert [outcome["compute_domains"][0]["status"] for outcome in (before, after)] == [
        "NotReady",
        "Ready",
    ]
    assert [replica(after, name)["transport"] for name in ("in", "out")] == ["nvlink", "infiniband"]
    assert job(after, "in")["started_us"] == 10 * MINUTE


def test_pods_of_different_sizes_share_nodes():
    mixed = clique_set("s", clique("small", 2, 1), clique("large", 2, 3))
    assert replica(scenario(cluster(4, 4), mixed), "s")["nodes"] == 2


@pytest.mark.parametrize(
    ("culprit", "field", "cause"),
    [
        (mpijob("x", 3), "spec.mpiReplicaSpecs.Worker.replicas", "needs 12 GPUs, with 8 free"),
        (mpijob("x", 1, 8), "resources.limits[nvidia.com/gpu]", "the largest node has 4"),
        (mpijob("x", 1, pod={"nodeSelector": {"a": "b"}}), "nodeSelector", "matches a=b"),
        (trainjob("x", 2, namespace="lab"), "spec.trainer.numNodes", "quota cap allows 4 GPUs"),
        (trainjob("x", 1, 5), "spec.trainer.resourcesPerNode", "needs 5 GPUs"),
        (mpijob("x", 3, activeDeadlineSeconds=5), "Worker.replicas", "needs 12 GPUs"),
        (
            clique_set("x", *(clique(name, 1, 1, name) for name in "abc")),
            "cliques[a]",
            "one ComputeDomain, and it has 3",
        ),
    ],
)
def test_a_job_that_can_never_fit_is_an_error_and_stops_no_other(culprit, field, cause):
    outcome = scenario(cluster(4, 4), quota("lab", 4), culprit, operator(), mpijob("fine", 2))
    (error,) = outcome["errors"]
    assert error["message"].startswith("all.yaml:")
    assert (error["code"], error["details"]["document"]) == ("UNSCHEDULABLE", 3)
    assert field in error["details"]["field"]
    assert cause in error["message"]
    assert job(outcome, "fine")["phase"] == "Succeeded"
