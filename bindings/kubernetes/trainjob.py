"""Kubeflow Trainer's TrainJob, laid over its runtime."""

import math
from collections.abc import Iterator
from dataclasses import replace

from simcore.bindings.kubernetes.gpus import last_set
from simcore.bindings.kubernetes.mpirun import with_ranks
from simcore.bindings.kubernetes.names import DNS_LABEL, read_name
from simcore.bindings.kubernetes.object_index import ObjectIndex, labels_of, namespace_of
from simcore.bindings.kubernetes.pods import (
    TRAINER_CONTAINER,
    PodTemplate,
    is_trainer,
    read_pods,
)
from simcore.bindings.kubernetes.runtimes import STEP_LABEL, find_runtime
from simcore.cluster.jobs import Gang, Job, PodSet
from simcore.io.cursor import Cursor
from simcore.limits import MAX_NODE_PARTS


def read_trainjob(root: Cursor, objects: ObjectIndex) -> Job:
    spec, runtime = root["spec"], find_runtime(root, objects)["spec"]
    if spec["runPolicy"]:
        spec["runPolicy"].refuse(
            "a TrainJob has none", "Put `suspend` and `activeDeadlineSeconds` under `spec`."
        )
    trainer, policy, job_set = spec["trainer"], runtime["mlPolicy"], runtime["template"]["spec"]
    jobs = _replicated_jobs(job_set["replicatedJobs"])
    leader = _leader(job_set["replicatedJobs"], jobs)
    counts = _node_counts(spec, runtime, jobs, leader)
    container = _container(jobs[leader])
    resources = [container["resources"], trainer["resourcesPerNode"]]

    pods = []
    for name in sorted(jobs, key=lambda name: name != leader):
        replicated = jobs[name]
        template = PodTemplate(
            _pod(replicated)["spec"],
            labels_of(_pod(replicated)["metadata"]["labels"]),
            patches=list(_patches(spec, name)),
            resources=resources if name in counts else (),
            commands=[trainer] if name == leader else (),
            is_helper=name not in counts,
        )
        parallel = replicated["template"]["spec"]["parallelism"]
        count = counts.get(name) or replicated["replicas"].whole(1, least=1) * parallel.whole(1, 1)
        made = read_pods(template, objects, namespace_of(root), name, count)
        after = tuple(read_name(other["name"]) for other in replicated["dependsOn"].elements())
        ranks = 0
        if name in counts:
            ranks = _processes(
                trainer, policy, made, [_container(replicated)["resources"], *resources]
            )
        pods.append(replace(made, ranks=ranks, starts_after=after))

    classes = [_pod(jobs[made.role])["spec"]["priorityClassName"] for made in pods]
    job = objects.job("TrainJob", root, [Gang(tuple(pods))], *classes)
    return replace(
        with_ranks(job, container, trainer) if policy["mpi"] else job,
        suspend=spec["suspend"].flag(),
        deadline_s=spec["activeDeadlineSeconds"].whole() or None,
        backoff_limit=job_set["failurePolicy"]["maxRestarts"].whole(),
    )


def _node_counts(
    spec: Cursor, runtime: Cursor, jobs: dict[str, Cursor], leader: str
) -> dict[str, int]:
    """How many pods each job that runs ranks has."""
    given, policy = spec["trainer"]["numNodes"], runtime["mlPolicy"]
    nodes = (given or policy["numNodes"]).whole(1, least=1)
    if not policy["mpi"]:
        return {leader: nodes}
    if not {"launcher", "node"} <= jobs.keys():
        policy["mpi"].refuse("MPI needs jobs named launcher and node", "Add or rename them.")
    if not policy["mpi"]["runLauncherAsNode"].flag():
        return {"node": nodes}
    if nodes == 1:
        given.warn("ONE_NODE_TWO_PODS", "one node makes two pods here, a launcher and a worker")
    return {"launcher": 1, "node": max(nodes - 1, 1)}


def _replicated_jobs(listed: Cursor) -> dict[str, Cursor]:
    jobs: dict[str, Cursor] = {}
    for job in listed.required().elements():
        if (name := read_name(job["name"], pattern=DNS_LABEL)) in jobs:
            job["name"].refuse(f"two jobs are named {name}", "Rename one.")
        for other in job["dependsOn"].elements():
            if read_name(other["name"]) not in jobs:
                other["name"].refuse("no job above has this name", "List that job first.")
        jobs[name] = job
    return jobs


def _leader(listed: Cursor, jobs: dict[str, Cursor]) -> str:
    """The job that `spec.trainer` applies to."""
    for name, job in jobs.items():
        if job["template"]["metadata"]["labels"][STEP_LABEL].text() == "trainer":
            return name
    raise listed.error(
        "no job is the trainer", f"Put `{STEP_LABEL}: trainer` in one's `template.metadata.labels`."
    )


def _pod(replicated: Cursor) -> Cursor:
    return replicated["template"]["spec"]["template"]


def _container(replicated: Cursor) -> Cursor:
    containers = _pod(replicated)["spec"]["containers"]
    for container in containers.elements():
        if is_trainer(container):
            return container
    raise containers.error(f"no container is named {TRAINER_CONTAINER}", "Name the trainer's so.")


def _patches(spec: Cursor, name: str) -> Iterator[Cursor]:
    """What a TrainJob changes in the pods of one job, as Trainer 2.0, 2.1 and 2.2 write it."""
    for key in ("podSpecOverrides", "podTemplateOverrides"):
        for override in spec[key].elements():
            if any(target["name"].text() == name for target in override["targetJobs"].elements()):
                yield override["spec"] or override
    for patch in spec["runtimePatches"].elements():
        for job in patch["trainingRuntimeSpec"]["template"]["spec"]["replicatedJobs"].elements():
            if job["name"].text() == name:
                yield _pod(job)["spec"]


def _processes(trainer: Cursor, policy: Cursor, pods: PodSet, resources: list[Cursor]) -> int:
    """On each node. Trainer counts any resource with `gpu` in its name, requests first."""
    amounts = {
        key.lower(): amount
        for bound in ("limits", "requests")
        for section in resources
        for key, amount in section[bound].items()
    }
    gpus = next((a.whole() for key, a in amounts.items() if "gpu" in key), pods.claimed_gpus)
    given = trainer["numProcPerNode"]
    stated = last_set(
        [*(policy[kind]["numProcPerNode"] for kind in ("torch", "mpi", "flux")), given]
    )
    word = stated.text("auto").lower()
    if word not in ("auto", "cpu", "gpu"):
        count = stated.whole(least=1, most=MAX_NODE_PARTS)
        return max(gpus, 1) if policy["mpi"] and count == 1 and not given else count
    if policy["flux"]:
        return 1
    if policy["torch"] and (word == "cpu" or not gpus) and amounts.get("cpu"):
        return min(max(math.ceil(amounts["cpu"].number()), 1), MAX_NODE_PARTS)
    return max(gpus, 1)
