"""Finds the runtime that a TrainJob names, among those given and those that Trainer ships."""

from typing import Any

from simcore.bindings.kubernetes.names import read_name
from simcore.bindings.kubernetes.object_index import ObjectIndex, namespace_of
from simcore.bindings.kubernetes.pods import TRAINER_CONTAINER
from simcore.io.cursor import Cursor
from simcore.io.documents import Document

STEP_LABEL = "trainer.kubeflow.org/trainjob-ancestor-step"
_KINDS = ("ClusterTrainingRuntime", "TrainingRuntime")
_SHIPPED = {"torch": "torch", "jax": "jax", "xgboost": "xgboost", "deepspeed": "mpi", "mlx": "mpi"}
_POLICIES = {f"{framework}-distributed": policy for framework, policy in _SHIPPED.items()}


def find_runtime(root: Cursor, objects: ObjectIndex) -> Cursor:
    reference = root["spec"]["runtimeRef"]
    reference["apiGroup"].word("trainer.kubeflow.org")
    kind, name = reference["kind"].word(*_KINDS), read_name(reference["name"])
    namespace = namespace_of(root)
    if found := objects.all(kind, namespace).get(name):
        return found
    if kind == _KINDS[0] and name in _POLICIES:
        data = _shipped(_POLICIES[name])
        return Cursor(Document(data, "<built in>"), data, root.warnings, owner=f"{kind} {name}")
    fix = f"Give its file too, or name one that Trainer ships: {', '.join(_POLICIES)}."
    other = _KINDS[kind == _KINDS[0]]
    if name in objects.all(other, namespace) or name in _POLICIES:
        fix = f"Write `kind: {other}` in `runtimeRef`."
    raise reference["name"].error(
        f"the {kind} {name} was not given{objects.hint(kind, namespace, name)}", fix
    )


def _shipped(policy: str) -> dict[str, Any]:
    """One node and no GPUs. With MPI, the launcher is a node, and waits for the others."""

    def job(name: str, is_trainer: bool) -> dict[str, Any]:
        pod = {"spec": {"containers": [{"name": TRAINER_CONTAINER}]}}
        labels = {STEP_LABEL: "trainer"} if is_trainer else {}
        return {
            "name": name,
            "template": {"metadata": {"labels": labels}, "spec": {"template": pod}},
        }

    settings, jobs = {}, [job("node", policy != "mpi")]
    if policy == "mpi":
        settings = {"runLauncherAsNode": True}
        jobs.append(job("launcher", True) | {"dependsOn": [{"name": "node"}]})
    return {
        "spec": {"mlPolicy": {policy: settings}, "template": {"spec": {"replicatedJobs": jobs}}}
    }
