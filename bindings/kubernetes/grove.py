"""Grove's PodCliqueSet, and the PodGangSet that it was called before."""

from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from simcore.bindings.kubernetes.names import DNS_LABEL, read_name
from simcore.bindings.kubernetes.object_index import (
    ObjectIndex,
    check_size,
    labels_of,
    name_of,
    namespace_of,
)
from simcore.bindings.kubernetes.pods import PodTemplate, read_pods
from simcore.bindings.kubernetes.resource_sharing import SharedClaims
from simcore.cluster.durations import SECOND, read_span
from simcore.cluster.jobs import (
    CLIQUE_LABEL,
    HOST_LABEL,
    STARTUP,
    Gang,
    Job,
    JobKind,
    Packing,
    PodSet,
)
from simcore.io.cursor import Cursor
from simcore.io.record_errors import nearest, shown

_LONGEST_NAMES = 45  # of a set, a group and a clique together
_LEVELS = {"host": HOST_LABEL, "numa": HOST_LABEL, "rack": CLIQUE_LABEL}
_ORDER = "CliqueStartupType"


def read_set(root: Cursor, objects: ObjectIndex, kind: JobKind) -> Job:
    spec, template = root["spec"], root["spec"]["template"]
    replicas = spec["replicas"].whole()
    if not spec["replicas"]:
        spec["replicas"].warn(
            "REPLICAS_NOT_GIVEN", "it is not given, and the default is 0, so nothing runs"
        )
    cliques = _named(template["cliques"].required("List at least one clique."), "clique")
    groups = _named(template["podCliqueScalingGroups"], "scaling group")
    members = _members(groups, cliques)
    grouped = {clique: group for group, listed in members.items() for clique in listed}
    order = _start_order(template, cliques)
    _check_roles(cliques)
    shared = SharedClaims(root, objects, _named(template["resourceClaimTemplates"], "template"))

    sets: dict[str, PodSet] = {}
    total = 0
    for name, clique in cliques.items():
        group = grouped.get(name)
        if len(name_of(root) + (group or "") + name) > _LONGEST_NAMES:
            _head(clique)["name"].refuse(
                f"the names of the set, any group and the clique pass {_LONGEST_NAMES} characters",
                "Shorten one of them.",
            )
        copies = (groups[group]["replicas"].whole(1, least=1) if group else 1) * max(replicas, 1)
        shares = shared.read(name, clique, groups[group] if group else None)
        pods = _clique(clique, objects, namespace_of(root), name, copies, shares_gpus=shares)
        total += pods.count * copies
        check_size(clique["spec"]["replicas"], total)
        around = [_head(clique), *([groups[group]] if group else []), root["metadata"]]
        sets[name] = replace(_annotated(pods, around), starts_after=order.get(name, ()))

    def placed(name: str, group: str | None = None, index: int = 0) -> PodSet:
        pods = replace(sets[name], scaling_group=group, group_replica=index)
        packing = _packing(template, "set") + _packing(cliques[name], f"clique {pods.name}")
        if group:
            packing += _packing(groups[group], f"group {group}-{index}")
        return replace(pods, packing=pods.packing + packing)

    base, scaled = [placed(name) for name in cliques if name not in grouped], []
    for name, section in groups.items():
        count = section["replicas"].whole(1)
        needed = section["minAvailable"].whole(1, least=1, most=count)
        for index in range(count):
            copy = tuple(placed(clique, name, index) for clique in members[name])
            if index < needed:
                base += copy
            else:
                scaled.append(Gang(copy, f"{name}-{index - needed}"))
    gangs = [shared.given_to(gang) for gang in (Gang(tuple(base)), *scaled)]
    job = objects.job(kind, root, gangs, template["priorityClassName"])
    delay = template["terminationDelay"]
    if not (delay_s := read_span(delay) / SECOND if delay else 4 * 3600):
        delay.refuse("it must be a time above 0", "Write one such as 30s, 5m or 1h30m.")
    return replace(job, replicas=replicas, termination_delay_s=delay_s)


def _head(item: Cursor) -> Cursor:
    """Where the item's name and annotations are: early cliques had them under `metadata`."""
    return item if item["name"] else item["metadata"] or item


def _named(listed: Cursor, noun: str) -> dict[str, Cursor]:
    named: dict[str, Cursor] = {}
    for item in listed.elements():
        if (name := read_name(_head(item)["name"])) in named:
            _head(item)["name"].refuse(f"another {noun} is named {name} too", "Rename one.")
        named[name] = item
    if listed.value and not named:
        listed.refuse(f"there is no {noun} in the list", "Add one.")
    return named


def _known(field: Cursor, cliques: dict[str, Cursor]) -> str:
    if (name := field.text()) not in cliques:
        close = nearest(name, cliques)
        field.refuse(
            f"there is no clique {shown(name)}", f"Write `{close}`." if close else "Name a clique."
        )
    return name


def _members(groups: dict[str, Cursor], cliques: dict[str, Cursor]) -> dict[str, list[str]]:
    members: dict[str, list[str]] = {}
    homes: dict[str, str] = {}
    for group, section in groups.items():
        if section["cliques"]:
            section["cliques"].refuse("there is no such field", "Write `cliqueNames`.")
        for item in section["cliqueNames"].elements():
            if (name := _known(item, cliques)) in homes:
                item.refuse(f"{name} is in the group {homes[name]} already", "List it once.")
            homes[name] = group
            members.setdefault(group, []).append(name)
        if group not in members:
            section["cliqueNames"].refuse("the group has no clique", "List at least one.")
    return members


def _check_roles(cliques: dict[str, Cursor]) -> None:
    roles: dict[str, str] = {}
    for name, clique in cliques.items():
        role = clique["spec"]["roleName"]
        if role.text() and (first := roles.setdefault(role.text(), name)) != name:
            role.refuse(f"the clique {first} has this role too", "Give each clique its own.")


def _start_order(template: Cursor, cliques: dict[str, Cursor]) -> dict[str, tuple[str, ...]]:
    styles = (_ORDER + style for style in ("AnyOrder", "InOrder", "Explicit"))
    style = template["cliqueStartupType"].word(*styles).removeprefix(_ORDER)
    lists = {name: clique["spec"]["startsAfter"] for name, clique in cliques.items()}
    if style != "Explicit":
        for listed in lists.values():
            if listed.value:
                listed.warn(
                    "STARTS_AFTER_IGNORED",
                    f"this counts only with `cliqueStartupType: {_ORDER}Explicit`",
                )
        return {name: (before,) for before, name in pairwise(cliques) if style == "InOrder"}
    order = {
        name: tuple(_known(item, cliques) for item in listed.elements())
        for name, listed in lists.items()
    }
    try:
        TopologicalSorter(order).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        chain = " starts after ".join([*cycle[:6], "..."] if len(cycle) > 6 else cycle)
        lists[cycle[0]].refuse(f"there is a cycle: {chain}", "Remove one of these.")
    return order


def _clique(
    clique: Cursor,
    objects: ObjectIndex,
    namespace: str,
    name: str,
    copies: int,
    *,
    shares_gpus: bool,
) -> PodSet:
    spec = clique["spec"]
    count = spec["replicas"].whole(1) or 1
    if spec["replicas"] and not spec["replicas"].whole():
        spec["replicas"].warn("ZERO_REPLICAS_RAISED", "Grove turns 0 into 1")
    template = PodTemplate(
        spec["podSpec"], labels_of(_head(clique)["labels"]), is_helper=shares_gpus
    )
    pods = read_pods(template, objects, namespace, name, count, copies)
    needed = spec["minAvailable"].whole(count, least=1, most=count)
    return replace(pods, ranks=pods.gpus, min_available=needed, restarts=True)


def _annotated(pods: PodSet, around: list[Cursor]) -> PodSet:
    """`around` runs from the clique outwards, and the nearest annotation of each name wins."""
    for section in reversed(around):
        if group := section["annotations"]["grove.io/mnnvl-group"]:
            pods = replace(pods, mnnvl_group=read_name(group, pattern=DNS_LABEL))
        if former := section["annotations"]["grove.io/auto-mnnvl"]:
            choice = former.required().word("enabled", "disabled")
            pods = replace(pods, auto_mnnvl=choice == "enabled")
        if startup := section["annotations"][STARTUP]:
            pods = replace(pods, startup_ps=read_span(startup))
    return pods


def _packing(section: Cursor, scope: str) -> tuple[Packing, ...]:
    constraint = section["topologyConstraint"]
    pack = constraint["pack"]
    levels = (pack["required"] or constraint["packDomain"], True), (pack["preferred"], False)
    return tuple(
        Packing(_LEVELS.get(level, level), scope, required)
        for field, required in levels
        if (level := field.text().lower())
    )
