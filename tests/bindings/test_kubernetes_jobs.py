"""What the fields of each kind mean."""

import json
import re

import pytest

from simcore.cluster.jobs import CLIQUE_LABEL, HOST_LABEL, Operator, Packing
from support import manifest_cases as k

GPUS = {"deviceClassName": "gpu.nvidia.com"}


def job(*objects):
    (only,) = k.read(*objects).jobs
    return only


def shape(*objects):
    return [(pods.role, pods.count, pods.gpus, pods.ranks) for pods in job(*objects).pods]


def workers(spec, *others):
    return job(k.mpijob(spec), *others).pods[1]


def test_an_mpijob_s_defaults():
    found = job(k.mpijob())
    assert shape(k.mpijob()) == [("launcher", 1, 0, 0), ("worker", 2, 4, 1)]
    assert (found.retries.limit, found.clean_up, found.deadline_s) == (6, "None", None)
    assert (found.suspend, found.launcher_waits, found.namespace) == (False, False, "default")
    assert [pods.restarts for pods in found.pods] == [True, False]


def test_the_run_policy_in_each_version():
    policy = {"backoffLimit": 0, "activeDeadlineSeconds": 60, "cleanPodPolicy": "All"}
    for found in (job(k.mpijob(runPolicy=policy)), job(k.mpijob(version="v1alpha2", **policy))):
        assert (found.retries.limit, found.deadline_s, found.clean_up) == (0, 60, "All")
    assert job(k.mpijob(runPolicy={"suspend": True})).suspend


@pytest.mark.parametrize(
    ("fields", "ranks"), [({}, 8), ({"runLauncherAsWorker": True}, 12), ({"version": "v1"}, 12)]
)
def test_a_launcher_with_gpus(fields, ranks):
    found = job(k.mpijob(launcher=k.pod(4), slotsPerWorker=4, **fields))
    assert (found.gpus_per_replica, found.ranks) == (12, ranks)


@pytest.mark.parametrize(
    ("command", "ranks"),
    [
        (["mpirun", "--mca", "btl", "tcp", "-n", 6, "perf", "-n", "100"], 6),
        (["mpirun", "--tag-output", "perf", "-n", "100"], None),
        (["mpirun", "--unheard-of", "x", "-np", "6", "perf"], 6),
        (["/bin/mpiexec.hydra", "--np=6", "perf"], 6),
        (["mpirun", "-np 6", "perf"], 6),
        (["mpirun", "--map-by", "ppr:3:node", "perf"], 6),
        (["mpirun", "-npernode", "3", "perf"], 6),
        (["sh", "-c", "# mpirun -np 2\nwhich mpirun; mpirun -x 'A=;' \\\n -np \"6\" perf"], 6),
        (["sh", "-c", "mpirun -np ${NP} perf"], None),
        (["sh", "-c", "mpirun perf && head -n 3 log"], None),
        (["mpirun", "-np", "$(RANKS)"], None),
    ],
)
def test_the_stated_ranks(command, ranks):
    launcher = {"containers": [k.container(command=command)]}
    found = job(k.mpijob(launcher=launcher, slotsPerWorker=4))
    assert (found.stated_ranks, found.ranks) == (ranks, ranks or 8)


@pytest.mark.parametrize(
    ("inits", "gpus"),
    [
        ([(2, None)], 3),
        ([(2, "Always")], 5),
        ([(6, None), (1, "Always")], 6),
        ([(1, "Always"), (6, None)], 7),
    ],
)
def test_the_gpus_of_a_pod_with_init_containers(inits, gpus):
    spec = {
        "containers": [k.container(1), k.container("2"), k.container(0)],
        "initContainers": [k.container(count, restartPolicy=policy) for count, policy in inits],
    }
    assert workers(spec).gpus == gpus


@pytest.mark.parametrize(
    ("requests", "gpus", "whole_node"),
    [
        ([{"exactly": GPUS | {"count": 2}}, {"deviceClassName": "nic", "count": 8}], 2, False),
        ([GPUS, GPUS | {"count": 3}], 4, False),
        ([{"firstAvailable": [GPUS | {"count": 4}, GPUS]}], 4, False),
        ([GPUS | {"allocationMode": "All"}], 1, True),
    ],
)
def test_claims(requests, gpus, whole_node):
    found = workers(k.claiming("t", "channel"), k.claim_template("t", *requests), k.domain())
    assert (found.gpus, found.extended_gpus, found.whole_node) == (gpus, 0, whole_node)
    assert found.compute_domain == "domain"


def test_selectors_and_node_affinity():
    terms = [
        {"matchExpressions": [{"key": "size", "operator": "Gt", "values": ["4"]}]},
        {"matchExpressions": [{"key": "spot", "operator": "DoesNotExist"}]},
    ]
    affinity = {"nodeAffinity": {k.REQUIRED: {"nodeSelectorTerms": terms}}}
    found = workers(k.pod(nodeSelector={"fast": True}, affinity=affinity))
    assert found.accepts({"fast": "true"})
    assert found.accepts({"fast": "true", "spot": "1", "size": "8"})
    assert not found.accepts({"fast": "true", "spot": "1", "size": "4"})
    assert not found.accepts({"size": "8"})
    assert workers(k.pod()).accepts({})


@pytest.mark.parametrize(
    ("labels", "is_own"),
    [({"app": "w"}, True), ({"app": "cache"}, False)]
    + [({"training.kubeflow.org/job-role": role}, role == "worker") for role in ("worker", "x")],
)
def test_only_affinity_to_the_pod_s_own_kind_counts(labels, is_own):
    affinity = {
        kind: {k.REQUIRED: [{"labelSelector": {"matchLabels": labels}, "topologyKey": key}]}
        for kind, key in (("podAffinity", CLIQUE_LABEL), ("podAntiAffinity", HOST_LABEL))
    }
    manifests = k.read(k.mpijob(k.pod(affinity=affinity)))
    found = manifests.jobs[0].pods[1]
    assert found.in_one_clique == found.one_per_node == (not manifests.warnings) == is_own


@pytest.mark.parametrize(
    ("name", "priority"),
    [("high", 9), (None, -3), ("system-cluster-critical", 2 * 10**9), ("unknown", 0)],
)
def test_priority(name, priority):
    classes = k.priority_class("high", 9), k.priority_class("low", -3, globalDefault=True)
    manifests = k.read(
        k.mpijob(k.pod(priorityClassName=name)),
        k.mpijob(name="gang", runPolicy={"schedulingPolicy": {"priorityClass": name}}),
        k.clique_set(k.clique("a"), priorityClassName=name),
        *classes,
    )
    assert [found.priority for found in manifests.jobs] == [priority] * 3
    assert bool(manifests.warnings) == (name == "unknown")


def nodes(count, limits, **fields):
    return {"numNodes": count, "resourcesPerNode": {"limits": limits}, **fields}


@pytest.mark.parametrize(
    ("runtime", "trainer", "pods"),
    [
        ("torch", None, [("node", 1, 0, 1)]),
        ("torch", nodes(3, {k.GPU: 4, "cpu": 9}), [("node", 3, 4, 4)]),
        ("torch", nodes(3, {k.GPU: 4}, numProcPerNode=2), [("node", 3, 4, 2)]),
        ("torch", nodes(3, {"cpu": "2500m"}, numProcPerNode="auto"), [("node", 3, 0, 3)]),
        ("torch", nodes(3, {"amd.com/gpu": 2}), [("node", 3, 2, 2)]),
        ("jax", nodes(2, {k.GPU: 4}), [("node", 2, 4, 4)]),
        ("xgboost", nodes(2, {"cpu": 4}), [("node", 2, 0, 1)]),
        ("deepspeed", nodes(4, {k.GPU: 2}), [("launcher", 1, 2, 2), ("node", 3, 2, 2)]),
        ("mlx", nodes(1, {k.GPU: 2}, numProcPerNode=1), [("launcher", 1, 2, 1), ("node", 1, 2, 1)]),
    ],
)
def test_shipped_runtimes(runtime, trainer, pods):
    assert shape(k.trainjob(f"{runtime}-distributed", trainer)) == pods


def test_a_runtime_of_one_s_own():
    jobs = (
        k.replicated("dataset-initializer", step="dataset-initializer"),
        k.replicated("node", k.pod(8), "trainer", dependsOn=[{"name": "dataset-initializer"}]),
    )
    custom = k.runtime({"numNodes": 5, "flux": {}}, *jobs, failurePolicy={"maxRestarts": 2})
    trainer = {"resourcesPerNode": {"limits": {"cpu": 1}}, "command": ["train"]}
    train = k.trainjob("own", trainer, suspend=True, activeDeadlineSeconds=9)
    assert shape(train, custom) == [("node", 5, 8, 1), ("dataset-initializer", 1, 0, 0)]
    found = job(train, custom)
    assert (found.retries.restarts, found.deadline_s, found.suspend) == (2, 9, True)
    assert (found.commands, found.pods[0].starts_after) == ((("train",),), ("dataset-initializer",))
    assert shape(k.trainjob("own", nodes(2, {k.GPU: 2})), custom)[0] == ("node", 2, 2, 1)


@pytest.mark.parametrize(
    ("step", "as_node", "pods"),
    [
        ("trainer", False, [("launcher", 1, 4, 0), ("node", 3, 8, 2)]),
        ("trainer", True, [("launcher", 1, 4, 2), ("node", 2, 4, 2)]),
        (None, False, [("launcher", 1, 0, 0), ("node", 3, 8, 2)]),
    ],
)
def test_resources_per_node_reach_mpi_s_nodes_only_if_the_launcher_is_one(step, as_node, pods):
    jobs = k.replicated("node", k.pod(8)), k.replicated("launcher", step=step)
    policy = {"mpi": {"numProcPerNode": 2, "runLauncherAsNode": as_node}}
    assert shape(k.runtime(policy, *jobs), k.trainjob("own", nodes(3, {k.GPU: 4}))) == pods


def test_without_the_trainer_s_label_a_runtime_runs_as_it_is_written():
    custom = k.runtime({"torch": {}}, k.replicated("node", k.pod(8), replicas=2))
    assert shape(custom, k.trainjob("own", nodes(3, {k.GPU: 4}))) == [("node", 2, 8, 8)]


SELECTOR, TARGET = {"nodeSelector": {"pool": "a"}}, {"targetJobs": [{"name": "node"}]}
PATCH = {"template": {"spec": {"replicatedJobs": [k.replicated("node", SELECTOR)]}}}


@pytest.mark.parametrize(
    "fields",
    [
        {"podSpecOverrides": [TARGET | SELECTOR]},
        {"podTemplateOverrides": [TARGET | {"spec": SELECTOR}]},
        {"runtimePatches": [{"trainingRuntimeSpec": PATCH}]},
    ],
)
def test_a_trainjob_s_node_selector(fields):
    (pods,) = job(k.trainjob(**fields)).pods
    assert (pods.accepts({"pool": "a"}), pods.accepts({})) == (True, False)


def test_a_set_s_gangs_and_packing():
    group = {"name": "g", "cliqueNames": ["b"], "replicas": 4, "minAvailable": 2}
    found = job(
        k.clique_set(
            k.clique("a", k.pod(None)),
            k.clique("b", replicas=3, minAvailable=2),
            groups=[group | {"topologyConstraint": {"packDomain": "rack"}}],
            replicas=5,
            topologyConstraint={"pack": {"preferred": "block"}},
            cliqueStartupType="CliqueStartupTypeInOrder",
            terminationDelay="1h30m",
        )
    )
    gangs = {gang.suffix: [pods.name for pods in gang.pods] for gang in found.gangs}
    assert gangs == {"": ["a", "g-0-b", "g-1-b"], "g-0": ["g-2-b"], "g-1": ["g-3-b"]}
    assert (found.replicas, found.gpus_per_replica, found.ranks) == (5, 48, 48)
    assert found.termination_delay_s == 5400
    first, *grouped = found.pods
    assert first.packing == (Packing("block", "set", required=False),)
    assert len({pods.packing for pods in grouped}) == 4
    assert {(p.in_one_clique, p.min_available, p.starts_after) for p in grouped} == {
        (True, 2, ("a",))
    }


def test_the_nearest_annotation_wins():
    new, old = "grove.io/mnnvl-group", "grove.io/auto-mnnvl"
    cliques = k.clique("a"), k.clique("b"), k.clique("c", annotations={new: "own", old: "enabled"})
    group = {"name": "g", "cliqueNames": ["b", "c"], "annotations": {new: "none"}}
    found = job(k.clique_set(*cliques, groups=[group], annotations={new: "all", old: "disabled"}))
    choices = [(pods.mnnvl_group, pods.auto_mnnvl) for pods in found.pods]
    assert choices == [("all", False), ("none", False), ("own", True)]


def test_quotas():
    hard = {f"requests.{k.GPU}": "8", "count/pods": "1k"}
    hard["gpu.nvidia.com.deviceclass.resource.k8s.io/devices"] = 0
    scope = [{"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}]
    jobs = k.mpijob(k.pod(priorityClassName="high")), k.mpijob(name="plain")
    manifests = k.read(k.quota(hard, scopeSelector={"matchExpressions": scope}), *jobs)
    (quota,) = manifests.quotas
    assert (quota.gpus, quota.claimed_gpus, quota.pods) == (8, 0, 1000)
    assert [quota.covers(found) for found in manifests.jobs] == [True, False]


def test_the_operator_in_each_form():
    settings = {"simcore.io/mnnvl-behavior": "opt-in", "simcore.io/compute-domain-crd": "absent"}
    config = k.operator(annotations=settings)
    values = {"config": {"network": config["network"]}, "metadata": config["metadata"]}
    config_map = k.manifest("v1", "ConfigMap", "grove") | {"data": {"c.yaml": json.dumps(config)}}
    for form in (config, values, {"grove": values}, config_map):
        manifests = k.read(form)
        assert manifests.operator == Operator(auto_mnnvl=True, opt_in=True, crd_installed=False)
        assert (manifests.others, manifests.warnings) == ([], [])
    assert k.read(k.operator(None)).operator == Operator(False, False, True)
    assert k.read(k.mpijob()).operator is None


REQUEST_ONLY = {"containers": [{"resources": {"requests": {k.GPU: 2}}}]}


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (k.clique_set(k.clique("a"), replicas=None), "the default is 0, so nothing runs"),
        (k.clique_set(k.clique("a", replicas=0)), "turns 0 into 1"),
        (k.clique_set(k.clique("a", startsAfter=["x"])), "counts only with"),
        (k.clique_set(k.clique("a", REQUEST_ONLY)), "taken as the limit"),
        (k.mpijob({"containers": [{"resources": {"limits": {"intel.com/gpu": 1}}}]}), "left out"),
        (k.mpijob(runPolicy={"schedulingPolicy": {"minAvailable": 1}}), "all 3 pods"),
        (k.mpijob(launcher={"containers": [{"command": ["mpirun -np 9"]}]}), "9 ranks.* 2 slots"),
        (k.quota({"cpu": 4}), "not cpu"),
        (k.quota({k.GPU: 4}), "enforces only requests"),
        (k.quota({"pods": 4}, scopes=["BestEffort"]), "skipped"),
    ],
)
def test_what_is_assumed_or_left_out_gets_a_note(given, said):
    (note,) = k.read(given).warnings
    assert re.search(said, note)
