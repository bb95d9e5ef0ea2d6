"""The nodes of a createCluster document, or of a pod."""

from dataclasses import replace
from functools import reduce

from simcore.bindings.onboarding.nodes import labelled, model_of, read_node
from simcore.bindings.onboarding.policies import not_run, uri_name
from simcore.bindings.onboarding.values import read_amount, read_count, read_texts, unknown_keys
from simcore.cluster.nodes import Node, number
from simcore.cluster.words import GroupedWarnings
from simcore.errors import CodedWarning
from simcore.io.cursor import Cursor
from simcore.io.record_errors import shown
from simcore.limits import MAX_CLUSTER_NODES, MAX_NODE_PARTS
from simcore.model.pod import Pod

_KEYS = (
    *("id", "regionId", "status", "nodes", "gpus", "vcpus", "memory", "swap", "storage"),
    *("network", "config", "tags", "clusterMetadata", "reputation"),
)
_TOTALS = (
    *("gpus.count", "gpus.memory", "vcpus.count", "memory", "swap", "storage.disks"),
    *("storage.size", "network.interfaces", "network.txBandwidth", "network.rxBandwidth"),
)


def nodes_of_cluster(cluster: Cursor, warnings: GroupedWarnings) -> list[Node]:
    block = cluster["nodes"]
    for section, known in ((cluster, _KEYS), (block, ("count", "nodeData"))):
        for warning in unknown_keys(section, known, cluster.place):
            warnings.add(warning)
    actions = cluster["config"]["actionsPolicyMap"]
    for action, uri in actions.items():
        warnings.add(not_run(actions.place, f"{uri_name(uri.value)} (for {action[:40]})"))
    count = read_count(block["count"], "nodes", MAX_CLUSTER_NODES)
    if len(sections := block["nodeData"].as_list()) > MAX_CLUSTER_NODES:
        block["nodeData"].refuse("there are too many nodes", f"List at most {MAX_CLUSTER_NODES:,}.")
    if sections:
        if count not in (None, len(sections)):
            place, found = block.place, len(sections)
            text = f"{place}: nodes.count is {count} and nodeData lists {found}; the list holds."
            warnings.add(
                CodedWarning("NODE_COUNT_DIFFERS", text, place=place, count=count, listed=found)
            )
        _compare_totals(cluster, sections, warnings)
    elif count is None:
        block["count"].refuse("this key is missing", "Give `count` or `nodeData`.")
    else:
        sections = _equal_shares(cluster, count, warnings)
    region = cluster["regionId"].text()
    shared = {"topology.kubernetes.io/region": region} if region else {}
    nodes: dict[str, Node] = {}
    for section in sections:
        node = read_node(section, warnings)
        if node.name in nodes:
            cause = f"{shown(node.name)} is also the node at {nodes[node.name].place}"
            section["id"].refuse(cause, "Give each node an id of its own.")
        nodes[node.name] = replace(node, labels=shared | dict(node.labels))
    return list(nodes.values())


def _compare_totals(cluster: Cursor, nodes: list[Cursor], warnings: GroupedWarnings) -> None:
    read_count(cluster["gpus"]["count"], "GPUs", MAX_CLUSTER_NODES * MAX_NODE_PARTS)
    for path in _TOTALS:
        fields = [
            reduce(Cursor.__getitem__, path.split("."), section) for section in (cluster, *nodes)
        ]
        total, *parts = (number(field.value) for field in fields)
        if total and None not in parts and total != (added := sum(filter(None, parts))):
            place, stated, summed = fields[0].place, str(total)[:20], str(added)[:20]
            text = f"{place}: {path} is {stated} and the nodes add up to {summed}; the nodes hold."
            warnings.add(
                CodedWarning(
                    "TOTAL_DIFFERS", text, place=place, field=path, total=stated, sum=summed
                )
            )


def _equal_shares(cluster: Cursor, count: int, warnings: GroupedWarnings) -> list[Cursor]:
    """Without nodeData, nodes as alike as the totals allow."""
    gpus, network = cluster["gpus"], cluster["network"]
    if (total := read_count(gpus["count"], "GPUs", max(count, 1) * MAX_NODE_PARTS)) is None:
        gpus["count"].refuse("this key is missing", "Give it, or list nodes.nodeData.")
    if not count:
        return []
    per_node, extra = divmod(total, count)
    shares = f"{per_node} or {per_node + 1}" if extra else per_node
    text = (
        f"{cluster.place}: there is no nodeData, so the totals are shared among {count:,} nodes, "
        f"named from node-1: {shares} GPUs each."
    )
    warnings.add(CodedWarning("TOTALS_SHARED", text, place=cluster.place, count=count, gpus=total))
    nics = read_count(network["interfaces"], "interfaces", count * MAX_NODE_PARTS) or 0
    mbps = {
        key: read_amount(network[key], "Mbps", count * 1e9)
        for key in ("txBandwidth", "rxBandwidth")
    }
    shared = {
        "network": {key: (value or 0) / count for key, value in mbps.items()}
        | {"interfaces": nics and max(nics // count, 1)},
        "vcpus": {"count": (read_amount(cluster["vcpus"]["count"], "vCPUs") or 0) / count},
        "memory": (read_amount(cluster["memory"], "MB") or 0) / count,
        "tags": read_texts(cluster["tags"]),
    }
    kind = {key: read_texts(gpus[key]) for key in ("modelNames", "features")}
    nodes = (
        {"id": f"node-{index + 1}", "gpus": {"count": per_node + (index < extra), **kind}}
        for index in range(count)
    )
    return [replace(cluster, value=node | shared) for node in nodes]


def nodes_of_pod(pod: Pod) -> list[Node]:
    """Each node of a valid pod; each of its scale-up domains is one clique."""
    model, gpus = model_of(pod), pod.node.gpu_count
    cliques = [f"pod-{index + 1}" for index, size in enumerate(pod.pod_nodes) for _ in range(size)]
    return [
        labelled(
            Node(
                name := f"node-{index + 1}",
                gpus,
                model,
                clique,
                fields={"id": name, "gpus": {"count": gpus, "modelNames": [model]}},
                place=pod.name,
                index=index,
            )
        )
        for index, clique in enumerate(cliques)
    ]
