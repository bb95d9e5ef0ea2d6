"""Why a gang waits, and what would help."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from simcore.cluster.jobs import CLIQUE_LABEL, GPU, HOST_LABEL, Job, PodSet
from simcore.cluster.words import listed
from simcore.errors import Violation, option
from simcore.scenario.gang_placement import Ask, Pins, place, room_for
from simcore.scenario.state import Host, Status, title
from simcore.units import counted

_PLACES = {CLIQUE_LABEL: "NVLink clique", HOST_LABEL: "node"}


class PendingReason(NamedTuple):
    reason: str
    cause: str
    fix: str
    pods: PodSet
    aspect: str = "count"  # which field of the manifest asks too much: a key of `_fields`


def pending_reason(
    asks: Sequence[Ask], hosts: Sequence[Host], pins: Pins | None = None
) -> PendingReason:
    """For a gang that `place` refuses: the first rule without which it would fit."""
    largest = max(asks, key=lambda ask: ask.gpus).pods
    up = [host for host in hosts if host.up]
    if not up:
        return PendingReason(
            "NoMatchingNode", "the cluster has no ready node", "Add a node.", largest
        )
    for ask in asks:
        if found := _unsuited(ask.pods, up):
            return found
    if place([replace(ask, domain=None) for ask in asks], up, pins):
        domains = {ask.domain for ask in asks if ask.domain}
        others = listed(host.domain[1] for host in up if host.domain and host.domain not in domains)
        cause = f"the nodes with room serve {others}" if others else f"it has {len(domains)}"
        return PendingReason(
            "ComputeDomainConflict",
            f"a node serves one ComputeDomain, and {cause}",
            "Add nodes, give each domain whole nodes, or opt out of MNNVL.",
            largest,
        )
    required = [(ask, packing) for ask in asks for packing in ask.packing if packing.required]
    if required and place([replace(ask, packing=()) for ask in asks], up):
        ask, packing = required[0]
        where = _PLACES.get(packing.label, packing.label)
        gpus = sum(other.gpus for other, same in required if same == packing)
        return PendingReason(
            "TopologyUnsatisfied",
            f"{counted(gpus, 'GPU')} must lie in one {where}, and none has room",
            "Ask for fewer, or make the constraint a preference.",
            ask.pods,
            "packing",
        )
    return _shortage(asks, up, largest, len(hosts) - len(up))


def _unsuited(pods: PodSet, hosts: Sequence[Host]) -> PendingReason | None:
    nodes = [host.node for host in hosts if pods.accepts(host.node.labels)]
    if not nodes:
        if not any(replace(pods, node_terms=()).accepts(host.node.labels) for host in hosts):
            fix = f"Add nodes with such GPUs, or give {option('pod')} without a cluster."
            cause = f"no ready node offers {pods.resource}"
            return PendingReason("NoMatchingNode", cause, fix, pods, "selector")
        terms = " or ".join(",".join(map(str, term)) for term in pods.node_terms)
        cause = f"no ready node matches {terms[:200]}"
        fix = "Correct the selector, or set those nodeMetadata.labels in a cluster file."
        if any(test.is_machine_type for term in pods.node_terms for test in term):
            fix = (
                f"Say what those machines are: with {option('pod')} and no cluster file, or with "
                "those nodeMetadata.labels in one."
            )
        return PendingReason("NoMatchingNode", cause, fix, pods, "selector")
    if (most := max(node.gpus for node in nodes)) < pods.gpus:
        cause = (
            f"a {pods.role} pod needs {counted(pods.gpus, 'GPU')}, and the largest node has {most}"
        )
        fix = f"Ask for at most {most} in each pod." if most else "Add nodes with GPUs."
        return PendingReason("InsufficientGPUs", cause, fix, pods, "gpus")
    return None


def _shortage(
    asks: Sequence[Ask], hosts: Sequence[Host], largest: PodSet, down: int
) -> PendingReason:
    suited = [h for h in hosts if any(ask.pods.accepts(h.node.labels) for ask in asks if ask.gpus)]
    need, free = sum(ask.gpus for ask in asks), sum(len(host.free) for host in suited)
    cause = f"it needs {counted(need, 'GPU')}, with {free:,} free"
    if any(ask.pods.node_terms for ask in asks if ask.gpus):
        cause += " on the selected nodes"
    if free >= need:
        cause += ", but not in pieces that suit its pods"
        for ask in asks:
            room = sum(room_for(ask.pods, host, len(host.free)) for host in hosts)
            if room < ask.pods.count:
                largest, apart = ask.pods, ", one to a node" if ask.pods.one_per_node else ""
                cause = (
                    f"it needs {counted(largest.count, f'{largest.role} pod')} of "
                    f"{counted(largest.gpus, 'GPU')}{apart}, and there is room for {room:,}"
                )
                break
    holders: Counter[str] = Counter()
    finished = []
    for host in suited:
        for worker, replica in host.workers.items():
            if worker.gpus:
                holders[title(replica.run.job)] += len(worker.gpus)
                if replica.run.verdict:
                    finished.append(title(replica.run.job))
    if holders:
        cause += f"; held by {listed(f'{name} ({gpus})' for name, gpus in holders.most_common())}"
    if down:
        cause += f"; {counted(down, 'node')} down"
    return PendingReason(
        "InsufficientGPUs", cause, clean_up(finished) or "Add nodes, or ask for fewer.", largest
    )


def clean_up(finished: Sequence[str]) -> str:
    """The fix where jobs that have ended still hold what is needed."""
    if not finished:
        return ""
    return f"The workers of {listed(finished)} outlive their job: set cleanPodPolicy: Running."


def never_fits(job: Job, found: PendingReason) -> tuple[Violation, Status]:
    """The error for a job that cannot fit even alone, and the status of its replicas."""
    field = _fields(job, found.pods)[found.aspect]
    origin, cause = job.origin, f"it can never run, even alone: {found.cause}."
    error = Violation(
        "UNSCHEDULABLE",
        f"{origin}: {job.kind} {title(job)}: {field}: {cause}",
        {"file": origin.source, "document": origin.document or 1, "line": origin.line}
        | {"field": field, "job": job.name, "namespace": job.namespace, "reason": found.reason},
        found.fix,
    )
    return error, Status("Pending", found.reason, f"{cause} {found.fix}")


def _fields(job: Job, pods: PodSet) -> dict[str, str]:
    if job.kind == "TrainJob":
        paths = {"count": "spec.trainer.numNodes", "gpus": "spec.trainer.resourcesPerNode"}
        return paths | {
            "selector": "the runtime's nodeSelector",
            "packing": "the runtime's affinity",
        }
    spec = f"spec.mpiReplicaSpecs.{pods.role.capitalize()}"
    pod = f"{spec}.template.spec"
    if job.is_service:
        spec = f"spec.template.cliques[{pods.role}].spec"
        pod = f"{spec}.podSpec"
    return {
        "count": f"{spec}.replicas",
        "gpus": f"{pod}."
        + ("resourceClaims" if pods.claimed_gpus else f"containers[].resources.limits[{GPU}]"),
        "selector": f"{pod}.nodeSelector or affinity",
        "packing": "topologyConstraint or affinity" if job.is_service else f"{pod}.affinity",
    }
