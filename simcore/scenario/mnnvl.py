"""Auto-MNNVL as a matter of settings: which pods of a set belong in which ComputeDomain."""

from collections.abc import Iterable, Iterator

from simcore.cluster.jobs import GPU, OPT_OUT, Job, Operator, PodSet
from simcore.cluster.nodes import Node
from simcore.cluster.words import listed
from simcore.errors import CodedWarning, SimcoreError

CRD = "computedomains.resource.nvidia.com"


class OperatorError(SimcoreError):
    """The operator would not start, or the cluster would refuse an object."""

    code = "CRD_MISSING"


def missing_crd(place: object, needed_by: str) -> OperatorError:
    return OperatorError(
        f"{place}: {needed_by}, and the CRD {CRD} is not installed.",
        "Install NVIDIA's DRA driver (remove simcore.io/compute-domain-crd: absent), or do "
        "without ComputeDomains.",
    )


def _may_join(pods: PodSet) -> bool:
    return pods.resource == GPU and pods.extended_gpus > 0


def group_of(pods: PodSet, operator: Operator) -> str | None:
    """The pods' named group, the empty name for the replica's own domain, or None to stay out."""
    if not _may_join(pods) or pods.compute_domain or pods.mnnvl_group == OPT_OUT:
        return None
    if pods.mnnvl_group:
        return pods.mnnvl_group
    return None if operator.opt_in or pods.auto_mnnvl is False else ""


def domain_names(job: Job, replica: int, operator: Operator) -> dict[str, str]:
    """By `PodSet.name`."""
    groups = {pods.name: group_of(pods, operator) for pods in job.pods}
    return {
        name: f"{job.name}-{replica}-{group}" if group else f"{job.name}-{replica}"
        for name, group in groups.items()
        if group is not None
    }


def why_none(job: Job, operator: Operator, enabled: bool) -> tuple[str, str] | None:
    """The reason and message for a set that gets no domains."""
    with_gpus = [pods for pods in job.pods if _may_join(pods)]
    if not with_gpus:
        return "NoGPUPods", "no pod asks for nvidia.com/gpu; GPUs claimed by DRA do not count"
    if any(group_of(pods, operator) is not None for pods in with_gpus):
        cause = "auto-MNNVL was off in the operator when the set was made"
        return None if enabled else ("Disabled", cause)
    if any(pods.compute_domain for pods in with_gpus):
        return "OwnComputeDomain", "its pods claim a ComputeDomain themselves"
    if all(pods.mnnvl_group or pods.auto_mnnvl is False for pods in with_gpus):
        return "OptedOut", "the set opted out when it was made"
    return "NotOptedIn", "the operator is opt-in, and no clique has grove.io/mnnvl-group"


def changed_choice(old: Job, new: Job) -> str | None:
    """Why an update is refused: the choice cannot be added, changed or removed."""
    before, after = (
        {pods.role: (pods.mnnvl_group, pods.auto_mnnvl) for pods in job.pods} for job in (old, new)
    )
    known = set(before.values())  # a clique that is new may only choose as another has
    roles = [
        role
        for role, choice in after.items()
        if choice != before.get(role, choice) or choice not in known
    ]
    if not (roles and old.is_service):
        return None
    return f"the MNNVL choice of {listed(roles)} is immutable. Delete the set and submit it anew."


def annotation_warnings(job: Job, operator: Operator) -> Iterator[CodedWarning]:
    """Annotations that do not do what they seem to."""
    for pods in job.pods:
        named = pods.mnnvl_group not in (None, OPT_OUT)
        if pods.auto_mnnvl and operator.opt_in and not pods.mnnvl_group:
            text = "An opt-in operator ignores grove.io/auto-mnnvl. Name a grove.io/mnnvl-group."
            yield CodedWarning("AUTO_MNNVL_IGNORED", text)
        if pods.auto_mnnvl is False and named:
            yield CodedWarning(
                "MNNVL_ANNOTATIONS_CONFLICT",
                "grove.io/auto-mnnvl opts out and grove.io/mnnvl-group names a group, which wins.",
            )


def mixed_models(nodes: Iterable[Node]) -> CodedWarning | None:
    models = sorted({node.gpu_model or "an unnamed GPU" for node in nodes if node.gpus})
    if len(models) < 2:
        return None
    text = f"Auto-MNNVL supports only homogeneous clusters, and this one has {listed(models)}."
    return CodedWarning("MNNVL_MIXED_MODELS", text, models=models)
