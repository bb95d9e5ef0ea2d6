"""Replicas on a pod with a fabric, and on AMD's GPUs."""

import json

import pytest

import simcore
from support import pod
from support.fabrics import fabric_pod
from support.scenario_files import (
    S,
    cluster,
    events,
    job,
    mpijob,
    node,
    replica,
    scenario,
    timeline,
)

# Four nodes of 2 GPUs, whose two NICs share a leaf with one uplink.
NETWORK = {"pods": 4, "nics_per_leaf": 2, "uplinks": 1, "spines": 1}
MI300X = "AMD Instinct MI300X"


def lasting(name, iterations=1000, workers=4, gpus=1):
    manifest = mpijob(name, workers, gpus, runs=None, pod={"affinity": one_a_node(name)})
    manifest["spec"]["mpiReplicaSpecs"]["Worker"]["template"]["metadata"] = {"labels": {"j": name}}
    manifest["metadata"]["annotations"]["simcore.io/iterations"] = str(iterations)
    return manifest


def one_a_node(name):
    term = {"labelSelector": {"matchLabels": {"j": name}}, "topologyKey": "kubernetes.io/hostname"}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def on_amd(manifest):
    return json.loads(json.dumps(manifest).replace("nvidia.com/gpu", "amd.com/gpu"))


def test_two_replicas_that_share_the_uplinks_take_twice_as_long_while_both_run():
    on = fabric_pod(2, {"scale_out": NETWORK})
    alone_us = replica(scenario(lasting("a"), pod=on), "a")["run_us"]
    outcome = scenario(lasting("a"), lasting("b", 3000), pod=on)
    a, b = (replica(outcome, name) for name in "ab")
    assert (a["run_us"], b["run_us"]) == pytest.approx((2 * alone_us, 4 * alone_us), rel=0.02)
    assert (a["slowdown"], b["slowdown"]) == pytest.approx((2, 4 / 3), rel=0.02)
    assert b["sim_time_us"] == pytest.approx(b["run_us"])
    messages = [event["message"] for event in events(outcome, "LinksShared")]
    assert ["sharing links with" in message for message in messages] == [True, True, False]


def test_a_replica_regains_its_pace_when_the_other_is_deleted():
    on = fabric_pod(2, {"scale_out": NETWORK})
    alone_us = replica(scenario(lasting("a"), pod=on), "a")["run_us"]
    steps = timeline({"at": "1s", "delete": "b"})
    outcome = scenario(lasting("a"), lasting("b"), steps, pod=on)
    assert replica(outcome, "a")["run_us"] == pytest.approx(alone_us + S / 2, rel=0.02)


def test_replicas_with_links_of_their_own_do_not_slow_each_other():
    on = fabric_pod(2, {"scale_out": {"pods": 4}})
    outcome = scenario(lasting("a"), lasting("b"), pod=on)
    assert (replica(outcome, "a")["slowdown"], events(outcome, "LinksShared")) == (1, [])


def test_a_described_cluster_takes_the_buffers_of_the_pod_and_says_that_it_shares_nothing():
    on = fabric_pod(8, topology="torus", dims=[4, 2], buffer_B="4KiB")
    outcome = scenario(cluster(4, 4), mpijob("a", 1, runs=None), pod=on)
    plain = scenario(cluster(4, 4), mpijob("a", 1, runs=None), pod=pod())
    assert replica(outcome, "a")["run_us"] > 3 * replica(plain, "a")["run_us"]
    assert "FABRIC_NOT_SHARED" in [each["code"] for each in outcome["warning_codes"]]


def test_a_manifest_with_amd_gpus_runs_on_mi300x():
    outcome = scenario(on_amd(mpijob("one", 1, 8, runs=None)), on_amd(mpijob("two", 2, 8)))
    expected = simcore.simulate(simcore.load_pod("mi300x"), simcore.load_workload("all-reduce"))
    assert replica(outcome, "one")["digest"] == expected.digest
    assert (job(outcome, "two")["phase"], replica(outcome, "two")["transport"]) == (
        "Succeeded",
        "roce",
    )


def test_each_vendors_pods_go_to_that_vendors_nodes():
    nodes = cluster(node("amd", 8, None, MI300X), node("nvidia", 8, None, "NVIDIA H100"))
    outcome = scenario(nodes, mpijob("n", 1, 8), on_amd(mpijob("a", 1, 8)))
    assert [replica(outcome, name)["node_names"] for name in "na"] == [["nvidia"], ["amd"]]
    (error,) = scenario(cluster(8), on_amd(mpijob("a", 1, 8)))["errors"]
    assert "no ready node offers amd.com/gpu" in error["message"]
