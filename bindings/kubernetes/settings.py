"""Reads quotas, ComputeDomains and the configuration of Grove's operator."""

from collections.abc import Iterator
from dataclasses import replace

from simcore.bindings.kubernetes.affinity import read_requirement
from simcore.bindings.kubernetes.gpus import GPU_CLASS
from simcore.bindings.kubernetes.loading import parse_documents
from simcore.bindings.kubernetes.object_index import name_of, namespace_of
from simcore.cluster.jobs import AMD_GPU, GPU, ComputeDomain, Operator, Quota, Requirement
from simcore.io.cursor import Cursor, peek
from simcore.io.documents import Document

_BEHAVIOR, _CRD = "simcore.io/mnnvl-behavior", "simcore.io/compute-domain-crd"
ANNOTATIONS = (_BEHAVIOR, _CRD)
COUNTED = {
    **dict.fromkeys((f"requests.{GPU}", f"limits.{GPU}", GPU), "gpus"),
    f"requests.{AMD_GPU}": "gpus",
    **dict.fromkeys(("pods", "count/pods"), "pods"),
    f"{GPU_CLASS}.deviceclass.resource.k8s.io/devices": "claimed_gpus",
}
SWITCH = ("config", "network", "autoMNNVLEnabled")


def read_domain(root: Cursor) -> ComputeDomain:
    nodes = root["spec"]["numNodes"].whole()
    return ComputeDomain(name_of(root), namespace_of(root), nodes, root.origin)


def read_quota(root: Cursor) -> Quota | None:
    spec = root["spec"]
    limits: dict[str, int] = {}
    others = []
    for key, amount in spec["hard"].items():
        if (counted := COUNTED.get(key.lower())) is None:
            others.append(key[:60])
            continue
        most = amount.required().whole()
        limits[counted] = min(most, limits.get(counted, most))
        if counted == "gpus" and not key.lower().startswith("requests."):
            amount.warn(
                "QUOTA_NOT_ENFORCED",
                f"it is applied here, but Kubernetes enforces only requests.{GPU}",
            )
    if others:
        spec["hard"].warn(
            "RESOURCE_NOT_COUNTED",
            f"only GPUs and pods are counted, not {', '.join(others[:10])}",
            resources=others[:10],
        )
    scope = [Requirement(name.text(), "Exists") for name in spec["scopes"].elements()]
    for expression in spec["scopeSelector"]["matchExpressions"].elements():
        scope.append(read_requirement(expression, expression["scopeName"].required().text()))
    # A job's pods have no deadline of their own, and are taken to ask for CPU or memory.
    scope = [test for test in scope if test.key not in ("NotTerminating", "NotBestEffort")]
    if any(test.key != "PriorityClass" for test in scope):
        spec.warn(
            "QUOTA_SCOPE_SKIPPED", "its scope covers no pod that is simulated, so it is skipped"
        )
        return None
    gpus, claimed, pods = map(limits.get, ("gpus", "claimed_gpus", "pods"))
    return Quota(name_of(root), namespace_of(root), gpus, claimed, pods, tuple(scope), root.origin)


def read_operator(config: Cursor, *annotated: Cursor) -> Operator:
    """`annotated` are sections of annotations, of which a later one wins."""
    if config[SWITCH[-1]]:
        config[SWITCH[-1]].refuse("this is not under `network`", "Move it there.")
    operator = Operator(config["network"][SWITCH[-1]].flag(), origin=config.origin)
    for annotations in annotated:
        for key, value in annotations.items():
            if key.lower() == _BEHAVIOR:
                operator = replace(operator, opt_in=value.word("automatic", "opt-in") == "opt-in")
            elif key.lower() == _CRD:
                state = value.word("installed", "absent")
                operator = replace(operator, crd_installed=state == "installed")
            elif key.lower().startswith("simcore.io/"):
                value.refuse("there is no such setting", f"Write `{_BEHAVIOR}` or `{_CRD}`.")
    return operator


def operator_in_values(root: Cursor) -> Operator | None:
    """From the values of Grove's Helm chart, or of a chart that includes it."""
    if not isinstance(root.value, dict):
        return None
    for values in (root, *(child for _, child in root.items())):
        if peek(values.value, *SWITCH) is not None:
            return read_operator(values["config"], values["metadata"]["annotations"])
    return None


def operators_in_config_map(root: Cursor) -> Iterator[Operator]:
    for _, documents in embedded_documents(root):
        for document in filter(is_operator, documents):
            inner = Cursor(document, document.data, root.warnings, owner="OperatorConfiguration")
            annotated = (field["metadata"]["annotations"] for field in (inner, root))
            yield replace(read_operator(inner, *annotated), origin=root.origin)


def embedded_documents(config_map: Cursor) -> Iterator[tuple[str, list[Document]]]:
    """The documents under each key that mentions Grove. Lines count from the start of its value."""
    for key, text in config_map["data"].items():
        if isinstance(text.value, str) and "operator.config.grove.io/" in text.value:
            yield key, parse_documents(text.value, f"{text.origin}: {key[:60]}")


def is_operator(document: Document) -> bool:
    return str(peek(document.data, "kind")).lower() == "operatorconfiguration"
