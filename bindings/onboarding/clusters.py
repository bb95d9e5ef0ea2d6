"""The nodes of a createCluster document, or of a pod."""

from dataclasses import replace

from simcore.bindings.onboarding.nodes import labelled, model_of, read_node
from simcore.bindings.onboarding.policies import not_run, uri_name
from simcore.bindings.onboarding.section import Notes, Section
from simcore.cluster.nodes import Node, number
from simcore.io.record_errors import shown
from simcore.limits import MAX_CLUSTER_NODES, MAX_RANKS
from simcore.model.pod import Pod

_KEYS = (
    *("id", "regionId", "status", "nodes", "gpus", "vcpus", "memory", "swap", "storage"),
    *("network", "config", "tags", "clusterMetadata", "reputation"),
)
_TOTALS = (
    *("gpus.count", "gpus.memory", "vcpus.count", "memory", "swap", "storage.disks"),
    *("storage.size", "network.interfaces", "network.txBandwidth", "network.rxBandwidth"),
)


def nodes_of_cluster(cluster: Section, notes: Notes) -> list[Node]:
    block = cluster.section("nodes")
    for stray in (*cluster.strays(_KEYS), *block.strays(("count", "nodeData"))):
        notes.add(f"{cluster.place}: {stray}")
    actions = cluster.section("config").section("actionsPolicyMap")
    for action, uri in actions.data.items():
        notes.add(not_run(actions.place, f"{uri_name(uri)} (for {action[:40]})"))
    count = block.count("count", "nodes", MAX_CLUSTER_NODES)
    if len(block.items("nodeData")) > MAX_CLUSTER_NODES:
        fix = f"List at most {MAX_CLUSTER_NODES:,}."
        raise block.error("nodeData", "there are too many nodes", fix)
    if sections := block.sections("nodeData"):
        if count not in (None, len(sections)):
            notes.add(
                f"{block.place}: nodes.count is {count} and nodeData lists {len(sections)}; "
                "the list holds."
            )
        _compare_totals(cluster, sections, notes)
    elif count is None:
        raise block.error("count", "this key is missing", "Give `count` or `nodeData`.")
    else:
        sections = _equal_shares(cluster, count, notes)
    region = cluster.text("regionId")
    shared = {"topology.kubernetes.io/region": region} if region else {}
    nodes: dict[str, Node] = {}
    for section in sections:
        node = read_node(section, notes)
        if node.name in nodes:
            cause = f"{shown(node.name)} is also the node at {nodes[node.name].place}"
            raise section.error("id", cause, "Give each node an id of its own.")
        nodes[node.name] = replace(node, labels=shared | dict(node.labels))
    return list(nodes.values())


def _holder(section: Section, path: str) -> tuple[Section, str]:
    parent, _, key = path.rpartition(".")
    return section.section(parent) if parent else section, key


def _compare_totals(cluster: Section, nodes: list[Section], notes: Notes) -> None:
    cluster.section("gpus").count("count", "GPUs", MAX_CLUSTER_NODES * MAX_RANKS)
    for path in _TOTALS:
        holders = (_holder(section, path) for section in (cluster, *nodes))
        total, *parts = (number(holder.get(key)) for holder, key in holders)
        if total and None not in parts and total != (added := sum(filter(None, parts))):
            notes.add(
                f"{cluster.document.place((*cluster.path, *path.split('.')))}: {path} is "
                f"{str(total)[:20]} and the nodes add up to {str(added)[:20]}; the nodes hold."
            )


def _equal_shares(cluster: Section, count: int, notes: Notes) -> list[Section]:
    """Without nodeData, nodes as alike as the totals allow."""
    gpus, network = cluster.section("gpus"), cluster.section("network")
    if (total := gpus.count("count", "GPUs", max(count, 1) * MAX_RANKS)) is None:
        raise gpus.error("count", "this key is missing", "Give it, or list nodes.nodeData.")
    if not count:
        return []
    each, extra = divmod(total, count)
    notes.add(
        f"{cluster.place}: there is no nodeData, so the totals are shared among {count:,} nodes, "
        f"named from node-1: {each}{f' or {each + 1}' * bool(extra)} GPUs each."
    )
    nics = network.count("interfaces", "interfaces", count * MAX_RANKS) or 0
    mbps = {key: network.amount(key, "Mbps", count * 1e9) for key in ("txBandwidth", "rxBandwidth")}
    shared = {
        "network": {key: (value or 0) / count for key, value in mbps.items()}
        | {"interfaces": nics and max(nics // count, 1)},
        "vcpus": {"count": (cluster.section("vcpus").amount("count", "vCPUs") or 0) / count},
        "memory": (cluster.amount("memory", "MB") or 0) / count,
        "tags": cluster.texts("tags"),
    }
    kind = {key: gpus.texts(key) for key in ("modelNames", "features")}
    return [
        Section(
            cluster.document,
            {"id": f"node-{index + 1}", "gpus": {"count": each + (index < extra), **kind}} | shared,
            cluster.path,
        )
        for index in range(count)
    ]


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
            )
        )
        for index, clique in enumerate(cliques)
    ]
