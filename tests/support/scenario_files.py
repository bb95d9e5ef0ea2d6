"""Small manifests, clusters and timelines as data, and ways to look at what became of them."""

import json

import simcore

S, MINUTE, HOUR = 10**6, 60 * 10**6, 3600 * 10**6  # in microseconds
GROUP, FORMER = "grove.io/mnnvl-group", "grove.io/auto-mnnvl"


def node(name, gpus=4, rack="r1", model="NVIDIA GB200", **labels):
    return {
        "id": name,
        "gpus": {"count": gpus, "modelNames": [model]},
        "network": {"interfaces": 4, "txBandwidth": 1_600_000, "rxBandwidth": 1_600_000},
        "nodeMetadata": {"nvlinkDomain": rack, "labels": labels},
    }


def cluster(*nodes):
    """Of nodes, or of their numbers of GPUs; those are named n1, n2 and so on."""
    names = [f"n{index + 1}" for index in range(len(nodes))]
    data = [node(a, b) if isinstance(b, int) else b for a, b in zip(names, nodes, strict=True)]
    return {"id": "test", "regionId": "here", "nodes": {"count": len(data), "nodeData": data}}


def manifest(version, kind, name, namespace="default", annotations=None, **rest):
    metadata = {"name": name, "namespace": namespace, "annotations": annotations or {}}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **rest}


def pod_spec(gpus, **more):
    resources = {"limits": {"nvidia.com/gpu": gpus}} if gpus else {}
    return {"containers": [{"name": "main", "image": "x", "resources": resources}], **more}


def claiming(template):
    return {"resourceClaims": [{"name": "claim", "resourceClaimTemplateName": template}]}


def _notes(runs):
    return {"simcore.io/workload": "all-reduce"} | ({"simcore.io/duration": runs} if runs else {})


def mpijob(
    name,
    workers,
    gpus=4,
    *,
    runs="1h",
    namespace="default",
    clean="Running",
    restart="Never",
    pod=None,
    launcher="AtStartup",
    priority=None,
    **policy,
):
    worker = {
        "replicas": workers,
        "restartPolicy": restart,
        "template": {"spec": pod_spec(gpus, **pod or {})},
    }
    policy |= {"schedulingPolicy": {"priorityClass": priority}} if priority else {}
    spec = {
        "slotsPerWorker": gpus or 1,
        "launcherCreationPolicy": launcher,
        "runPolicy": {"cleanPodPolicy": clean, **policy},
        "mpiReplicaSpecs": {"Launcher": {"template": {"spec": pod_spec(0)}}, "Worker": worker},
    }
    return manifest("kubeflow.org/v2beta1", "MPIJob", name, namespace, _notes(runs), spec=spec)


def trainjob(
    name, nodes, gpus=4, *, runs="1h", namespace="default", runtime="torch-distributed", **more
):
    trainer = {"numNodes": nodes, "resourcesPerNode": {"limits": {"nvidia.com/gpu": gpus}}}
    spec = {"runtimeRef": {"name": runtime}, "trainer": trainer, **more}
    return manifest(
        "trainer.kubeflow.org/v1alpha1", "TrainJob", name, namespace, _notes(runs), spec=spec
    )


def runtime(name, restarts):
    labels = {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}
    pods = {"template": {"spec": {"containers": [{"name": "node", "image": "x"}]}}}
    job = {"name": "node", "template": {"metadata": {"labels": labels}, "spec": pods}}
    jobs = {"failurePolicy": {"maxRestarts": restarts}, "replicatedJobs": [job]}
    spec = {"mlPolicy": {"torch": {}}, "template": {"spec": jobs}}
    return manifest("trainer.kubeflow.org/v1alpha1", "ClusterTrainingRuntime", name, spec=spec)


def clique(name, pods=1, gpus=4, group=None, **pod):
    spec = {"roleName": name, "replicas": pods, "podSpec": pod_spec(gpus, **pod)}
    return {"name": name, "annotations": {GROUP: group} if group else {}, "spec": spec}


def clique_set(name, *cliques, replicas=1, namespace="default", annotations=None, **template):
    spec = {"replicas": replicas, "template": {"cliques": list(cliques), **template}}
    notes = _notes(None) | (annotations or {})
    return manifest("grove.io/v1alpha1", "PodCliqueSet", name, namespace, notes, spec=spec)


def operator(on=True, behavior="automatic", crd="installed"):
    notes = {"simcore.io/mnnvl-behavior": behavior, "simcore.io/compute-domain-crd": crd}
    version, network = "operator.config.grove.io/v1alpha1", {"autoMNNVLEnabled": on}
    return manifest(version, "OperatorConfiguration", "grove", annotations=notes, network=network)


def compute_domain(name, nodes=0):
    spec = {"numNodes": nodes, "channel": {"resourceClaimTemplate": {"name": f"{name}-channel"}}}
    return manifest("resource.nvidia.com/v1beta1", "ComputeDomain", name, spec=spec)


def gpu_template(name, **request):
    requests = [{"name": "gpus", "exactly": {"deviceClassName": "gpu.nvidia.com", **request}}]
    spec = {"spec": {"devices": {"requests": requests}}}
    return manifest("resource.k8s.io/v1", "ResourceClaimTemplate", name, spec=spec)


def quota(namespace, gpus, resource="requests.nvidia.com/gpu"):
    return manifest("v1", "ResourceQuota", "cap", namespace, spec={"hard": {resource: gpus}})


def priority_class(name, value):
    return manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=value)


def timeline(*steps):
    return {"version": 1, "timeline": list(steps)}


def text_of(*documents):
    return "\n---\n".join(json.dumps(document, indent=1) for document in documents)


def scenario(*documents, **options):
    return simcore.run_scenario(texts={"all.yaml": text_of(*documents)}, **options).to_dict()


def job(outcome, name):
    (found,) = (entry for entry in outcome["jobs"] if entry["name"] == name)
    return found


def replica(outcome, name, index=0):
    return job(outcome, name)["replicas"][index]


def spans(outcome, name, index=0):
    found = replica(outcome, name, index)["spans"]
    return [(span["phase"], span["start_us"], span["end_us"]) for span in found]


def events(outcome, reason):
    return [event for event in outcome["events"] if event["reason"] == reason]


def conditions(outcome, name):
    found = job(outcome, name)["conditions"]
    return {item["type"]: (item["status"], item["reason"]) for item in found}
