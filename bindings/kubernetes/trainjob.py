"""Kubeflow Trainer's TrainJob, laid over its runtime."""

import math
from collections.abc import Iterator
from dataclasses import replace

from simcore.bindings.kubernetes.gpus import last_set
from simcore.bindings.kubernetes.jobset_retries import read_retries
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
    if policy["mpi"] and not {"launcher", "node"} <= jobs.keys():
        policy["mpi"].refuse("MPI needs jobs named launcher and node", "Add or rename them.")
    leader = _leader(job_set["replicatedJobs"], jobs)
    # `resourcesPerNode` and `env` reach the leader, and MPI's nodes only if the launcher is one.
    as_node = policy["mpi"]["runLauncherAsNode"].flag()
    reached = {leader, "node"} if as_node else {leader}
    hosts = {"node", *["launcher"] * as_node} if policy["mpi"] else {leader} if leader else {*jobs}
    first = "launcher" if policy["mpi"] else leader
    per_node = trainer["resourcesPerNode"]
    if policy["mpi"] and per_node and "node" not in reached:
        per_node.warn(
            "RESOURCES_MISS_NODES",
            "without `runLauncherAsNode` Trainer does not give these to the nodes; set it, or put "
            "them in the runtime's job `node`",
        )

    pods, overrides = [], {}
    for name in sorted(jobs, key=lambda name: name != first):
        replicated, patches = jobs[name], list(_patches(spec, name))
        overrides[name] = [c for p in patches for c in p["containers"].elements() if is_trainer(c)]
        overrides[name] += [trainer] * (name == leader)
        template = PodTemplate(
            _pod(replicated)["spec"],
            labels_of(_pod(replicated)["metadata"]["labels"]),
            patches=patches,
            resources=[per_node] * (name in reached),
            commands=overrides[name],
            is_helper=name not in hosts,
        )
        count = _count(name, replicated, name == leader, trainer, policy)
        made = read_pods(template, objects, namespace_of(root), name, count)
        after = tuple(read_name(other["name"]) for other in replicated["dependsOn"].elements())
        ranks = 0
        if name in hosts:
            ranks = made.gpus
            if first:
                resources = [_container(replicated)["resources"], per_node]
                ranks = _processes(trainer, policy, made, resources)
        pods.append(replace(made, ranks=ranks, starts_after=after))

    classes = [_pod(jobs[made.role])["spec"]["priorityClassName"] for made in pods]
    job = objects.job("TrainJob", root, [Gang(tuple(pods))], *classes)
    if policy["mpi"]:
        job = with_ranks(job, _container(jobs["launcher"]), *overrides["launcher"])
    working = {name: jobs[name] for name in jobs if name in hosts or name == first}
    return replace(
        job,
        suspend=spec["suspend"].flag(),
        deadline_s=spec["activeDeadlineSeconds"].whole() or None,
        retries=read_retries(job_set["failurePolicy"], working),
    )


def _count(name: str, replicated: Cursor, is_leader: bool, trainer: Cursor, policy: Cursor) -> int:
    """The pods of one job. A runtime's `numNodes` is the leader's, even if that is a launcher."""
    given, replicas = trainer["numNodes"], replicated["replicas"].whole(1, least=1)
    if given and (name == "node" if policy["mpi"] else is_leader):
        nodes = given.whole(least=1)
        if policy["mpi"]["runLauncherAsNode"].flag():
            if nodes == 1:
                text = "one node makes two pods here, a launcher and a worker"
                given.warn("ONE_NODE_TWO_PODS", text)
            nodes = max(nodes - 1, 1)
        return nodes if is_leader else nodes * replicas
    if not (is_leader and policy):
        return replicas * replicated["template"]["spec"]["parallelism"].whole(1, least=1)
    if (count := policy["numNodes"].whole(1, least=1)) > 1 and name == "launcher":
        text = f"Trainer makes {count} launchers of this; give `numNodes` in the TrainJob instead"
        policy["numNodes"].warn("SEVERAL_LAUNCHERS", text)
    return count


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


def _leader(listed: Cursor, jobs: dict[str, Cursor]) -> str | None:
    """The job that `spec.trainer` applies to."""
    for name, job in jobs.items():
        if job["template"]["metadata"]["labels"][STEP_LABEL].text() == "trainer":
            return name
    listed.warn(
        "NO_TRAINER_JOB",
        f"no job has `{STEP_LABEL}: trainer` in its `template.metadata.labels`, so a TrainJob's "
        "`trainer` sets nothing but the nodes and slots of MPI",
    )
    return None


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
