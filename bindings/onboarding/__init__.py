"""Reads the createCluster and addNode documents of cluster onboarding, and pre-check policies."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from simcore.bindings.onboarding.clusters import nodes_of_cluster, nodes_of_pod
from simcore.bindings.onboarding.nodes import racked, read_node
from simcore.bindings.onboarding.policies import CODE_KEYS, code_policy, read_policy
from simcore.cluster.nodes import Cluster, Node
from simcore.cluster.words import GroupedWarnings, listed
from simcore.errors import CodedWarning, InputError, LimitError
from simcore.io.cursor import Cursor
from simcore.io.documents import Document
from simcore.limits import MAX_CLUSTER_NODES, MAX_POLICY_RULES
from simcore.model.pod import Pod

__all__ = ["code_policy", "kind_of", "read_cluster", "read_nodes", "recognises"]


def recognises(document: Document) -> bool:
    """Whether the document is a cluster, a node or a policy, or a list of those."""
    items = document.data if isinstance(document.data, list) else [document.data]
    return bool(items) and all(map(kind_of, items))


def kind_of(data: Any) -> str | None:
    if not isinstance(data, dict):
        return None
    keys = {key.strip().lower(): value for key, value in data.items()}
    if "apiversion" in keys:
        return None
    if isinstance(keys.get("body"), dict):
        return "envelope"
    if keys.keys() & {"policy", *map(str.lower, CODE_KEYS)}:
        return "policy"
    described = keys.keys() & {"gpus", "vcpus", "network"}
    if "nodes" in keys and (described or isinstance(keys["nodes"], dict)):
        return "cluster"
    if keys.keys() & {"regionid", "clustermetadata"}:
        return "cluster"
    named = keys.keys() & {"clusterid", "nodedata", "nodemetadata"}
    return "node" if named or len(described) + ("id" in keys) > 1 else None


def _parts(document: Document) -> Iterator[tuple[str, Cursor]]:
    """Each cluster, node and policy, out of its envelope."""
    for section in Cursor(document, document.data, free_form=True).as_list():
        if kind_of(section.value) == "envelope":
            section = section["body"]["spec"]["values"]
        if (kind := kind_of(section.value)) in (None, "envelope"):
            section.refuse(
                "this is not a cluster, a node or a policy",
                "A cluster has `nodes`, a node `id` and `gpus`, and a policy `policy` and `rules`.",
            )
        if kind == "node" and section["nodeData"]:
            outer = {"clusterId": section["clusterId"].value}
            for node in section["nodeData"].as_list():
                has_cluster = any(key.strip().lower() == "clusterid" for key, _ in node.items())
                yield kind, node if has_cluster else replace(node, value=outer | (node.value or {}))
        else:
            yield str(kind), section


def read_cluster(documents: Iterable[Document], pod: Pod) -> Cluster:
    """The cluster that the documents make, in any order; with no nodes among them, the pod's."""
    warnings = GroupedWarnings("nodes", "Node")
    found: dict[str, list[Cursor]] = {"cluster": [], "node": [], "policy": []}
    for document in documents:
        for kind, section in _parts(document):
            found[kind].append(section)
    if len(clusters := found["cluster"]) > 1:
        raise InputError(
            f"{clusters[1].place}: this is a second cluster, after that of {clusters[0].place}.",
            "A scenario has one cluster; add nodes to it with addNode documents.",
        )
    policies = tuple(filter(None, (read_policy(section, warnings) for section in found["policy"])))
    if sum(len(policy.rules) for policy in policies) > MAX_POLICY_RULES:
        raise LimitError(
            f"{found['policy'][0].place}: the policies have more than {MAX_POLICY_RULES} rules.",
            "Join rules on one field with `in`.",
        )
    cluster_id = clusters[0]["id"].text() if clusters else ""
    nodes = {
        node.name: node for section in clusters for node in nodes_of_cluster(section, warnings)
    }
    if len(nodes) + len(found["node"]) > MAX_CLUSTER_NODES:
        raise LimitError(
            f"{found['node'][-1].place}: the cluster has more than {MAX_CLUSTER_NODES:,} nodes.",
            "Leave out those that no job uses.",
        )
    for section in found["node"]:
        if (name := section["id"].text()) in nodes:
            place, first = section.place, nodes[name].place
            text = f"{place}: the node {name} is already at {first}, so this document is ignored."
            warnings.add(CodedWarning("NODE_REPEATED", text, place=place, node=name, first=first))
        else:
            nodes[name] = read_node(section, warnings)
    described = bool(clusters or nodes)
    cluster = Cluster(
        cluster_id or ("cluster" if described else pod.name), (), policies, id=cluster_id or None
    )
    verdicts = [
        (node, cluster.refusal(node))
        for node in (nodes.values() if described else nodes_of_pod(pod))
    ]
    admitted = [node for node, refusal in verdicts if not refusal]
    if described:
        admitted = racked(admitted, (), pod, warnings)
    _warn_of_differences(admitted, warnings)
    rejected = tuple((node, refusal) for node, refusal in verdicts if refusal)
    return replace(
        cluster, nodes=tuple(admitted), rejected=rejected, warnings=tuple(warnings.grouped())
    )


def read_nodes(
    document: Document, cluster: Cluster, pod: Pod
) -> tuple[list[Node], list[CodedWarning]]:
    """The nodes of a document that joins `cluster` late, and warnings. Policies are not applied."""
    warnings, nodes = GroupedWarnings("nodes", "Node"), []
    for kind, section in _parts(document):
        if kind != "node":
            section.refuse(f"this is a {kind}, not a node", "Give an addNode document.")
        nodes.append(read_node(section, warnings))
    nodes = racked(nodes, cluster.nodes, pod, warnings)
    if len(_kinds(cluster.nodes)) < 2:
        _warn_of_differences(
            [*cluster.nodes, *(n for n in nodes if not cluster.refusal(n))], warnings
        )
    return nodes, warnings.grouped()


def _kinds(nodes: Sequence[Node]) -> Counter[str]:
    """Counts the nodes with GPUs by kind. Their networks count where all of them state one."""
    nodes = [node for node in nodes if node.gpus]
    rated = all(node.nic_gbps for node in nodes)
    return Counter(
        f"{node.gpus} × {node.gpu_model or 'GPU'}"
        + ("" if node.nvlink else " on PCIe")
        + (f" and {node.nics} × {node.nic_gbps:g} Gb/s" if rated else "")
        for node in nodes
    )


def _warn_of_differences(nodes: Sequence[Node], warnings: GroupedWarnings) -> None:
    if len(kinds := _kinds(nodes)) > 1:
        parts = [
            f"{count} node{'s' if count > 1 else ''} of {kind}" for kind, count in kinds.items()
        ]
        text = (
            f"The cluster is heterogeneous: {listed(parts)}. A job runs with `extended` limits "
            "and the figures of the slowest of its nodes."
        )
        warnings.add(CodedWarning("HETEROGENEOUS_CLUSTER", text, kinds=dict(kinds)))
