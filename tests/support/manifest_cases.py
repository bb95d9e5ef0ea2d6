"""Small Kubernetes objects for tests to vary."""

import json

from simcore.bindings.kubernetes import Manifests, parse_documents

GPU = "nvidia.com/gpu"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def read(*objects):
    text = "\n---\n".join(json.dumps(each, indent=1) for each in objects)
    return Manifests(parse_documents(text, "jobs.yaml"))


def manifest(version, kind, name, spec=None, **metadata):
    return {
        "apiVersion": version,
        "kind": kind,
        "metadata": {"name": name, **metadata},
        "spec": spec,
    }


def container(gpus=None, **fields):
    return {"name": "node", "resources": {"limits": {GPU: gpus}}, **fields}


def pod(gpus=4, **fields):
    return {"containers": [container(gpus)], **fields}


def claiming(*templates, gpus=None, key="resourceClaimTemplateName"):
    return pod(gpus, resourceClaims=[{"name": name, key: name} for name in templates])


def mpijob(worker=None, workers=2, launcher=None, version="v2beta1", name="mpi", **spec):
    roles = {
        "Launcher": {"template": {"spec": launcher or pod(None)}},
        "Worker": {
            "replicas": workers,
            "template": {"metadata": {"labels": {"app": "w"}}, "spec": worker or pod()},
        },
    }
    return manifest(f"kubeflow.org/{version}", "MPIJob", name, {"mpiReplicaSpecs": roles, **spec})


def trainjob(runtime="torch-distributed", trainer=None, kind=None, **spec):
    spec = {"runtimeRef": {"name": runtime, "kind": kind}, "trainer": trainer, **spec}
    return manifest("trainer.kubeflow.org/v1alpha1", "TrainJob", "train", spec)


def replicated(name, spec=None, step=None, **fields):
    labels = {"trainer.kubeflow.org/trainjob-ancestor-step": step} if step else {}
    template = {"metadata": {"labels": labels}, "spec": {"template": {"spec": spec or pod(None)}}}
    return {"name": name, "template": template, **fields}


def runtime(policy, *jobs, kind="ClusterTrainingRuntime", namespace=None, **job_set):
    job_set["replicatedJobs"] = jobs or [replicated("node", step="trainer")]
    spec = {"mlPolicy": policy, "template": {"spec": job_set}}
    return manifest("trainer.kubeflow.org/v1alpha1", kind, "own", spec, namespace=namespace)


def clique(name, pods=None, annotations=None, **spec):
    return {"name": name, "annotations": annotations, "spec": {"podSpec": pods or pod(), **spec}}


def clique_set(*cliques, groups=None, replicas=1, annotations=None, **template):
    template |= {"cliques": cliques, "podCliqueScalingGroups": groups}
    spec = {"replicas": replicas, "template": template}
    return manifest("grove.io/v1alpha1", "PodCliqueSet", "set", spec, annotations=annotations)


def domain(name="domain", channel="channel"):
    spec = {"numNodes": 2, "channel": {"resourceClaimTemplate": {"name": channel}}}
    return manifest("resource.nvidia.com/v1beta1", "ComputeDomain", name, spec)


def claim_template(name, *requests, **metadata):
    spec = {"spec": {"devices": {"requests": requests}}}
    return manifest("resource.k8s.io/v1", "ResourceClaimTemplate", name, spec, **metadata)


def quota(hard, **spec):
    return manifest("v1", "ResourceQuota", "quota", {"hard": hard, **spec})


def priority_class(name, value, **fields):
    return manifest("scheduling.k8s.io/v1", "PriorityClass", name) | {"value": value, **fields}


def operator(enabled=True, annotations=None):
    return {
        "apiVersion": "operator.config.grove.io/v1alpha1",
        "kind": "OperatorConfiguration",
        "metadata": {"annotations": annotations},
        "network": {"autoMNNVLEnabled": enabled},
    }
