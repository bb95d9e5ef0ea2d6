"""How many GPUs a pod holds, as an extended resource and by DRA claims."""

from collections.abc import Sequence
from typing import NamedTuple

from simcore.bindings.kubernetes.names import read_name
from simcore.bindings.kubernetes.object_index import ObjectIndex
from simcore.cluster.jobs import AMD_GPU, GPU
from simcore.io.cursor import Cursor
from simcore.limits import MAX_NODE_PARTS

GPU_CLASS = "gpu.nvidia.com"
_RESOURCES = {GPU_CLASS: GPU, "gpu.amd.com": AMD_GPU}  # by device class


class Claims(NamedTuple):
    gpus: int = 0
    whole_node: bool = False
    compute_domain: str | None = None
    resource: str | None = None  # the name that its vendor has for GPUs outside DRA


def last_set(fields: Sequence[Cursor]) -> Cursor:
    """Of a value and those that override it, the one that counts."""
    return next((field for field in reversed(fields) if field), fields[0])


def resource_of(resources: Sequence[Cursor]) -> str | None:
    """The vendor's name for the GPUs that the last of these sections to have any asks for."""
    for section in reversed(resources):
        for name in (GPU, AMD_GPU):
            if _count(section["limits"][name]) or _count(section["requests"][name]):
                return name
    return None


def container_gpus(resources: Sequence[Cursor], needs_limit: bool) -> int:
    """`resources` is a container's own, then those that are merged over it."""
    name = resource_of(resources) or GPU
    for section in resources:
        for misplaced in filter(None, (section[GPU], section[AMD_GPU])):
            misplaced.refuse("this is not under `limits`", "Move it there.")
        for key, amount in (*section["limits"].items(), *section["requests"].items()):
            is_like_gpu = "gpu" in key.lower() or key.startswith("nvidia.com/mig-")
            if is_like_gpu and key.lower() != name:
                amount.warn(
                    "RESOURCE_NOT_COUNTED", f"only {name} counts as a GPU, so this is left out"
                )
    limit = last_set([section["limits"][name] for section in resources])
    request = last_set([section["requests"][name] for section in resources])
    gpus, asked = _count(limit), _count(request)
    if limit and request and asked != gpus:
        request.refuse(f"the request is {asked} and the limit is {gpus}", "Make the two equal.")
    if asked and not limit:
        cause = "Kubernetes refuses a pod with a GPU request and no limit"
        if needs_limit:
            request.refuse(cause, f"Add `limits: {{{name}: {asked}}}`.")
        request.warn("GPU_REQUEST_WITHOUT_LIMIT", f"{cause}; it is taken as the limit here")
    return gpus or asked


def pod_gpus(spec: Cursor, running: int, needs_limit: bool) -> int:
    """The pod's peak GPU count. `running` is the sum over its ordinary containers."""
    sidecars = peak = 0
    for container in spec["initContainers"].elements():
        gpus = container_gpus([container["resources"]], needs_limit)
        peak = max(peak, sidecars + gpus)
        if container["restartPolicy"].text().lower() == "always":
            sidecars += gpus
    return max(peak, running + sidecars)


def read_claims(
    spec: Cursor, objects: ObjectIndex, namespace: str, *, known: bool, many: bool
) -> Claims:
    """`known`: the pod's GPUs are plain without its claims. `many`: there are several such pods."""
    claims = spec["resourceClaims"].elements()
    _check_uses(spec, claims)
    gpus, whole_node, domain, resource = 0, False, None, None
    missing: list[tuple[str, str]] = []
    for claim in claims:
        source = claim["source"] or claim  # as up to Kubernetes 1.30
        template, shared = source["resourceClaimTemplateName"], source["resourceClaimName"]
        if bool(template) == bool(shared):
            claim.refuse(
                "a claim needs one of resourceClaimTemplateName and resourceClaimName",
                "Give just one of the two.",
            )
        if template and (joined := objects.domain_of(namespace, template)):
            if domain not in (None, joined):
                template.refuse(
                    f"the pod already joins {domain}, and a node serves one ComputeDomain",
                    "Remove one of the two claims.",
                )
            domain = joined
            continue
        kind, name = (
            "ResourceClaimTemplate" if template else "ResourceClaim",
            read_name(template or shared),
        )
        if not (found := objects.all(kind, namespace).get(name)):
            missing.append((kind, name))
            continue
        claimed = claimed_gpus(found["spec"]["spec"] if template else found["spec"])
        if claimed.gpus and shared:
            if many:
                shared.refuse(
                    "several pods would share this claim's GPUs, which is not simulated",
                    "Use a ResourceClaimTemplate, which gives each pod its own.",
                )
            shared.warn("SHARED_CLAIM", "this claim's GPUs count as this pod's alone")
        gpus, whole_node = gpus + claimed.gpus, whole_node or claimed.whole_node
        resource = resource or claimed.resource
    if missing:
        report_missing(spec["resourceClaims"], missing, objects, namespace, known=known or gpus > 0)
    return Claims(gpus, whole_node, domain, resource)


def report_missing(
    field: Cursor,
    missing: Sequence[tuple[str, str]],
    objects: ObjectIndex,
    namespace: str,
    *,
    known: bool,
) -> None:
    """`missing` has the kind and name of each claim or template that was not given."""
    names = [f"{kind} {name}" for kind, name in missing]
    names[0] += objects.hint(missing[0][0], namespace, missing[0][1])
    cause = f"not given for the namespace {namespace}: {', and '.join(names)}"
    if not known:
        field.refuse(
            f"the pod's GPU count is unknown, since this was {cause}",
            "Give the file with each template too; that of a channel is its ComputeDomain.",
        )
    field.warn(
        "CLAIM_NOT_GIVEN",
        f"{cause}; it brings no GPUs and no ComputeDomain",
        namespace=namespace,
        claims=[name for _, name in missing],
    )


def claimed_gpus(spec: Cursor) -> Claims:
    """What the specification of a claim asks for."""
    gpus, takes_all, resource = 0, False, None
    for request in spec["devices"]["requests"].required().elements():
        choices = request["firstAvailable"].elements()
        wanted = choices[0] if choices else request["exactly"] or request
        device_class = wanted["deviceClassName"].required()
        if (name := device_class.text().lower()) not in _RESOURCES:
            if "gpu" in name or name.startswith("mig."):
                remark = f"only {' and '.join(_RESOURCES)} count as GPUs, so this is left out"
                device_class.warn("RESOURCE_NOT_COUNTED", remark)
            continue
        resource = resource or _RESOURCES[name]
        if len(choices) > 1:
            request["firstAvailable"].warn("FIRST_DEVICE_TAKEN", "the first choice is taken")
        if wanted["allocationMode"].word("ExactCount", "All") == "All":
            takes_all = True
            if wanted["selectors"].value:
                wanted["selectors"].warn(
                    "NOT_SIMULATED", "these are not evaluated, so every GPU matches"
                )
        gpus += _count(wanted["count"], default=1)
    return Claims(gpus, takes_all, resource=resource)


def _count(field: Cursor, default: int = 0) -> int:
    if field and field.number().denominator != 1:
        field.refuse(
            f"{field.raw()} is a fraction of a GPU", "Ask for whole GPUs; Kubernetes shares none."
        )
    return field.whole(default, least=default, most=MAX_NODE_PARTS)


def _check_uses(spec: Cursor, claims: list[Cursor]) -> None:
    names: set[str] = set()
    for claim in claims:
        if (name := read_name(claim["name"])) in names:
            claim["name"].refuse(f"two claims are named {name}", "Rename one.")
        names.add(name)
    for container in (*spec["containers"].elements(), *spec["initContainers"].elements()):
        for use in container["resources"]["claims"].elements():
            if read_name(use["name"]) not in names:
                use["name"].refuse(
                    f"the pod has no claim named {use['name'].text()}",
                    "List it under the pod's `resourceClaims`.",
                )
