"""Grove's `resourceSharing`: DRA claims that the operator makes for several pods at once."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from simcore.bindings.kubernetes.gpus import Claims, claimed_gpus, report_missing
from simcore.bindings.kubernetes.names import DNS_LABEL, read_name
from simcore.bindings.kubernetes.object_index import ObjectIndex, namespace_of
from simcore.cluster.jobs import HOST_LABEL, Gang, Packing, PodSet
from simcore.io.cursor import Cursor


class _Entry(NamedTuple):
    """An item of `resourceSharing`."""

    field: Cursor
    level: str  # set, group or clique
    per_replica: bool
    claims: Claims | None  # None if its template was not given


class SharedClaims:
    """`templates` are the set's own `resourceClaimTemplates`, by name."""

    def __init__(self, root: Cursor, objects: ObjectIndex, templates: Mapping[str, Cursor]) -> None:
        self._root, self._objects, self._templates = root, objects, templates
        self._entries: dict[str, list[_Entry]] = {}  # by clique
        self._held: set[str] = set()

    def read(self, name: str, clique: Cursor, group: Cursor | None) -> bool:
        """Finds the claims that reach a clique, and says whether any has GPUs."""
        levels = {"set": self._root["spec"]["template"], "group": group, "clique": clique}
        names = {name, group["name"].text()} if group else {name}
        entries = self._entries[name] = [
            self._entry(field, level)
            for level, section in levels.items()
            if section
            for field in section["resourceSharing"].elements()
            if _reaches(field["filter"], names)
        ]
        return any(entry.claims and entry.claims.gpus for entry in entries)

    def given_to(self, gang: Gang) -> Gang:
        """Gangs must come in order, since the first pod to share a claim holds its GPUs."""
        return replace(gang, pods=tuple(part for pods in gang.pods for part in self._parts(pods)))

    def _entry(self, field: Cursor, level: str) -> _Entry:
        name, scope = read_name(field["name"]), field["scope"].required()
        per_replica = scope.word("AllReplicas", "PerReplica") == "PerReplica"
        namespace, claims = self._namespace(field), None
        if name in self._templates and not field["namespace"]:
            claims = claimed_gpus(self._templates[name]["templateSpec"]["spec"])
        elif domain := self._objects.domain_of(namespace, field["name"]):
            claims = Claims(compute_domain=domain)
        elif found := self._objects.all("ResourceClaimTemplate", namespace).get(name):
            claims = claimed_gpus(found["spec"]["spec"])
        is_for_all = level == "set" and not per_replica
        if claims and claims.gpus and is_for_all and self._root["spec"]["replicas"].whole() > 1:
            scope.refuse(
                "the set's replicas would share these GPUs, which is not simulated",
                "Write PerReplica, or give the set one replica.",
            )
        return _Entry(field, level, per_replica, claims)

    def _namespace(self, field: Cursor) -> str:
        return read_name(field["namespace"], namespace_of(self._root), DNS_LABEL)

    def _parts(self, pods: PodSet) -> Iterator[PodSet]:
        entries, held = self._entries[pods.role], []
        known = bool(pods.gpus) or any(entry.claims and entry.claims.gpus for entry in entries)
        for field, level, per_replica, claims in entries:
            if claims is None:
                missing = [("ResourceClaimTemplate", field["name"].text())]
                report_missing(field, missing, self._objects, self._namespace(field), known=known)
            elif claims.compute_domain:
                pods = replace(pods, compute_domain=pods.compute_domain or claims.compute_domain)
            elif level == "clique" and per_replica:  # a clique's replica is one pod
                pods = _holding(pods, claims)
            elif claims.gpus:
                is_per_copy = level == "clique" or (level == "group" and per_replica)
                scope = f"claim {field.path} of copy {pods.group_replica * is_per_copy}"
                pods = replace(pods, packing=(*pods.packing, Packing(HOST_LABEL, scope)))
                if scope not in self._held:
                    self._held.add(scope)
                    held.append(claims)
        if not held:
            yield pods
            return
        holder = replace(pods, count=1, min_available=None)
        for claims in held:
            holder = _holding(holder, claims)
        yield holder
        if pods.count > 1:
            yield replace(pods, count=pods.count - 1, first=1, min_available=None)


def _reaches(only: Cursor, names: set[str]) -> bool:
    lists = (only[key].elements() for key in ("childCliqueNames", "childScalingGroupNames"))
    return not only or any(item.text() in names for listed in lists for item in listed)


def _holding(pods: PodSet, claims: Claims) -> PodSet:
    return replace(
        pods,
        gpus=pods.gpus + claims.gpus,
        claimed_gpus=pods.claimed_gpus + claims.gpus,
        ranks=pods.ranks + claims.gpus,
        whole_node=pods.whole_node or claims.whole_node,
        resource=pods.resource or claims.resource,
    )
