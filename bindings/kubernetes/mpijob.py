"""Kubeflow's MPIJob: v2beta1, v1 and v1alpha2."""

from dataclasses import replace

from simcore.bindings.kubernetes.mpirun import with_ranks
from simcore.bindings.kubernetes.names import DNS_LABEL
from simcore.bindings.kubernetes.object_index import ObjectIndex, labels_of, name_of, namespace_of
from simcore.bindings.kubernetes.pods import PodTemplate, read_pods
from simcore.cluster.jobs import Gang, Job, PodSet, Retries
from simcore.io.cursor import Cursor
from simcore.limits import MAX_NODE_PARTS

# Where a setting of `runPolicy` may also stand directly under `spec`.
_UNDER_SPEC = {
    "v2beta1": (),
    "v1": ("cleanPodPolicy",),
    "v1alpha2": ("cleanPodPolicy", "backoffLimit", "activeDeadlineSeconds"),
}
# v1's operator deletes the whole job then, and v2beta1's only its launcher.
_TTL = "ttlSecondsAfterFinished"


def read_mpijob(root: Cursor, objects: ObjectIndex) -> Job:
    spec, version = root["spec"], root["apiVersion"].text().lower().partition("/")[2]
    roles = spec["mpiReplicaSpecs"]
    launcher_spec, worker_spec = roles["Launcher"].required(), roles["Worker"]
    for key, other in roles.items():
        if key.lower() not in ("launcher", "worker"):
            other.refuse("an MPIJob has only a Launcher and a Worker", "Rename or remove it.")
    if launcher_spec["replicas"].whole(1) != 1:
        launcher_spec["replicas"].refuse("there must be exactly one launcher", "Write 1.")
    spec["mpiImplementation"].word("OpenMPI", "Intel", "MPICH")
    slots = spec["slotsPerWorker"].whole(1, least=1, most=MAX_NODE_PARTS)

    as_worker = spec["runLauncherAsWorker"]
    if as_worker and version != "v2beta1":
        as_worker.refuse(
            f"{version} has no such field", "Remove it: a launcher with GPUs is a host by itself."
        )
    launcher = _pods(root, objects, "launcher", 1, version, is_helper=not as_worker.flag())
    if as_worker.flag() or (version == "v1" and launcher.gpus):
        launcher = replace(launcher, ranks=slots)
    elif launcher.gpus:
        launcher_spec.warn("LAUNCHER_HOLDS_GPUS", "the launcher holds GPUs and runs no rank")
    creation = spec["launcherCreationPolicy"].word("AtStartup", "WaitForWorkersReady")
    if worker_spec and creation == "WaitForWorkersReady":
        launcher = replace(launcher, starts_after=("worker",))
    pods = [launcher]
    if worker_spec:
        count = worker_spec["replicas"].required("Give it: the default, 0, is not valid.")
        workers = _pods(root, objects, "worker", count.whole(least=1), version, is_helper=False)
        pods.append(replace(workers, ranks=slots))
        if not DNS_LABEL.fullmatch(host := f"{name_of(root)}-worker-{workers.count - 1}"):
            root["metadata"]["name"].refuse(
                f"the host name {host} is not a DNS label",
                "Choose a name without dots that leaves the host name within 63 characters.",
            )

    def policy(key: str) -> Cursor:
        if spec[key] and key not in _UNDER_SPEC[version]:
            spec[key].refuse(f"in {version} this is a field of `runPolicy`", "Move it there.")
        return spec[key] or spec["runPolicy"][key]

    scheduling = policy("schedulingPolicy")
    classes = [
        role["template"]["spec"]["priorityClassName"] for role in (launcher_spec, worker_spec)
    ]
    job = objects.job("MPIJob", root, [Gang(tuple(pods))], scheduling["priorityClass"], *classes)
    if scheduling["minAvailable"].whole(job.pods_per_replica) != job.pods_per_replica:
        scheduling["minAvailable"].warn(
            "MIN_AVAILABLE_IGNORED",
            f"the gang here is all {job.pods_per_replica} pods",
            pods=job.pods_per_replica,
        )
    ttl, retries = policy(_TTL), Retries(policy("backoffLimit").whole(Retries().limit))
    if version == "v1" and not launcher.restarts:  # a bare pod there, with no Job to replace it
        retries = Retries(0, reason="MPIJobFailed")
    job = replace(
        _ranked(job, launcher_spec),
        suspend=policy("suspend").flag(),
        deadline_s=policy("activeDeadlineSeconds").optional_whole(),
        retries=retries,
        clean_up=policy("cleanPodPolicy").word("None", "Running", "All"),
        ttl_s=ttl.optional_whole() if version == "v1" else None,
        launcher_waits=creation == "WaitForWorkersReady",
    )
    if ttl.optional_whole() is not None and job.clean_up == "None" and version != "v1":
        ttl.warn(
            "TTL_FREES_NO_GPUS",
            f"in {version} this frees no worker's GPUs; set cleanPodPolicy to Running",
            version=version,
        )
    return job


def _pods(
    root: Cursor, objects: ObjectIndex, role: str, count: int, version: str, is_helper: bool
) -> PodSet:
    replicas = root["spec"]["mpiReplicaSpecs"][role.title()]
    labels = labels_of(replicas["template"]["metadata"]["labels"]) | {
        "training.kubeflow.org/job-name": name_of(root),
        "training.kubeflow.org/job-role": role,
        "training.kubeflow.org/replica-type": role,
    }
    template = PodTemplate(
        replicas["template"]["spec"], labels, needs_limit=True, is_helper=is_helper
    )
    restarts = role == "launcher" and version != "v1"
    policies = ["OnFailure", "Never"] if restarts else ["Never", "OnFailure"]
    if version != "v2beta1":
        policies += ["Always", "ExitCode"]
    pods = read_pods(template, objects, namespace_of(root), role, count)
    return replace(pods, restarts=replicas["restartPolicy"].word(*policies) != "Never")


def _ranked(job: Job, launcher: Cursor) -> Job:
    for container in launcher["template"]["spec"]["containers"].elements():
        ranked = with_ranks(job, container)
        if ranks := ranked.stated_ranks:
            if ranks > job.ranks:
                container.warn(
                    "MORE_RANKS_THAN_SLOTS",
                    f"mpirun asks for {ranks} ranks, and there are {job.ranks} slots",
                    ranks=ranks,
                    slots=job.ranks,
                )
            return ranked
    return job
