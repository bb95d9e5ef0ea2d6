"""A pod's specification as a `PodSet`. Each kind of job adds the ranks and its own rules."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from simcore.bindings.kubernetes.affinity import read_placement
from simcore.bindings.kubernetes.gpus import (
    container_gpus,
    last_set,
    pod_gpus,
    read_claims,
    resource_of,
)
from simcore.bindings.kubernetes.object_index import ObjectIndex
from simcore.bindings.kubernetes.variables import Expanded, expanded
from simcore.cluster.jobs import GPU, PodSet
from simcore.cluster.nccl import VARIABLES
from simcore.io.cursor import RENDER, Cursor, peek
from simcore.io.record_errors import shown

# A script may hold `${NAME}` and `{{`; only what is plainly Helm's is refused there.
HELM = re.compile(r"\{\{-?[^{}\n]{0,100}?\.(?:Values|Release|Chart)\.[^{}\n]{0,100}\}\}")
TRAINER_CONTAINER = "node"


@dataclass(frozen=True)
class PodTemplate:
    """A pod's specification, and what its job lays over it."""

    spec: Cursor
    labels: Mapping[str, str] = field(default_factory=dict)
    patches: Sequence[Cursor] = ()  # further specifications, of which only placement counts
    resources: Sequence[Cursor] = ()  # merged over those of `TRAINER_CONTAINER`
    commands: Sequence[Cursor] = ()  # whose `command`, `args` and `env` go over its own
    needs_limit: bool = False  # a GPU request alone is refused
    is_helper: bool = False  # it needs no GPUs of its own, so a claim that is unknown is no error


def read_pods(
    template: PodTemplate,
    objects: ObjectIndex,
    namespace: str,
    role: str,
    count: int,
    copies: int = 1,
) -> PodSet:
    """`count` pods, of which the job has `copies` such sets."""
    spec = template.spec
    gpus, commands, resource = 0, [], None
    variables: list[tuple[bool, Expanded, Cursor]] = []  # whether it has GPUs, of each container
    for container in spec["containers"].required("Give the pod a container.").elements():
        resources, sections = [container["resources"]], [container]
        if (template.resources or template.commands) and is_trainer(container):
            resources += template.resources
            sections += template.commands
        gpus += (own := container_gpus(resources, template.needs_limit))
        resource = resource or resource_of(resources)
        line = line_of(*sections)
        commands.append(line.words)
        variables.append((bool(own or container["resources"]["claims"]), line, container))
    gpus = pod_gpus(spec, gpus, template.needs_limit)
    known = gpus > 0 or template.is_helper
    claims = read_claims(spec, objects, namespace, known=known, many=count * copies > 1)
    placement = read_placement([spec, *template.patches], template.labels)
    return PodSet(
        role,
        count,
        gpus=gpus + claims.gpus,
        claimed_gpus=claims.gpus,
        resource=(resource or GPU) if gpus else claims.resource,
        whole_node=claims.whole_node,
        node_terms=placement.node_terms,
        packing=placement.packing,
        one_per_node=placement.one_per_node,
        compute_domain=claims.compute_domain,
        commands=tuple(filter(None, commands)),
        nccl=_nccl(variables),
    )


def _nccl(containers: list[tuple[bool, Expanded, Cursor]]) -> tuple[tuple[str, str], ...]:
    """Of those with GPUs or, in a launcher, of the first. Others are sidecars."""
    variables: dict[str, str] = {}
    for _, line, container in [each for each in containers if each[0]] or containers[:1]:
        variables |= line.nccl
        if line.differing:
            text = f"its commands differ in {', '.join(line.differing)}; all count as the first"
            container.warn("NCCL_VARIABLES_DIFFER", text, names=list(line.differing))
        for source in container["envFrom"].elements():
            if source["configMapRef"]:
                text = "a ConfigMap's variables are not read; put those for NCCL under `env`"
                source.warn("ENV_FROM_NOT_READ", text)
    return tuple(variables.items())


def is_trainer(container: Cursor) -> bool:
    return container["name"].text() == TRAINER_CONTAINER


def command_of(*sections: Cursor) -> list[Cursor]:
    """The words of `command` and `args`; a later section replaces either."""
    parts = (last_set([section[key] for section in sections]) for key in ("command", "args"))
    return [word for part in parts for word in part.elements()]


def line_of(*sections: Cursor) -> Expanded:
    """Those words with the variables of `env` filled in, where a later section's come last."""
    entries = (entry for section in sections for entry in section["env"].elements())
    env = [
        (name, entry["value"].raw() if entry["value"] else f"${{{name}}}")
        for entry in entries
        if (name := entry["name"].raw() if entry["name"] else "")
        if entry["value"] or (name in VARIABLES and peek(entry.value, "valueFrom"))
    ]
    return expanded([_argument(word) for word in command_of(*sections)], env)


def _argument(word: Cursor) -> str:
    if found := HELM.search(text := word.raw()):
        word.refuse(f"{shown(found[0])} is an unrendered template", RENDER)
    return text
