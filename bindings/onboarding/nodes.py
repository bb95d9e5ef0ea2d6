"""One node, from an addNode document or an item of a cluster's `nodeData`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from simcore.bindings.onboarding.section import Notes, Section, listed
from simcore.cluster import gpu_models as models
from simcore.cluster.jobs import CLIQUE_LABEL, HOST_LABEL
from simcore.cluster.nodes import GPU_PRODUCT, TRANSPORTS, Node
from simcore.io.record_errors import nearest, shown
from simcore.limits import MAX_RANKS
from simcore.model.pod import Pod

NODE_KEYS = (
    *("id", "clusterId", "gpus", "vcpus", "memory", "swap", "storage", "network", "tags"),
    "nodeMetadata",
)
_GPU_KEYS = ("count", "memory", "gpus", "modelNames", "features")
_NETWORK_KEYS = ("interfaces", "txBandwidth", "rxBandwidth")
_OWN_KEYS = ("labels", "nvlink", "nvlinkDomain", "transport")  # ours, in nodeMetadata
_TRANSPORTS = {name: name for name in TRANSPORTS} | {"ib": "infiniband", "rocev2": "roce"}
_RDMA_GBPS = 100  # slower NICs are taken for plain Ethernet
_ASSUMED = "assumed-"


def read_node(section: Section, notes: Notes) -> Node:
    if not (name := section.text("id")):
        raise section.error("id", "this key is missing", "Give each node an `id`.")
    gpus, metadata = section.section("gpus"), section.section("nodeMetadata")
    if section.get("gpus") is None:
        raise section.error("gpus", "this key is missing", "Add `gpus` with a `count`, even 0.")
    for part, known in (
        (section, NODE_KEYS),
        (gpus, _GPU_KEYS),
        (section.section("network"), _NETWORK_KEYS),
    ):
        for stray in part.strays(known):
            notes.add(stray, name)
    count, names = _gpus(gpus, name, notes)
    model = min(
        names, key=lambda each: (models.has_nvlink(each), models.speed_order(each)), default=""
    )
    tags = tuple(section.texts("tags"))
    words = {word.lower() for word in (*gpus.texts("features"), *tags)}
    labels = dict.fromkeys(tags, "true") | _labels(metadata, name, notes)
    clique = metadata.text("nvlinkDomain") or labels.get(CLIQUE_LABEL) or None
    said = bool(clique or words & {"nvlink", "nvswitch"})
    nvlink = _nvlink(metadata, usual=said or not model or models.has_nvlink(model))
    nics, gbps = _network(section.section("network"), name, notes if count else Notes())
    transport = _transport(metadata) or next((t for t in TRANSPORTS if t in words), None)
    if gbps and gbps < _RDMA_GBPS and not transport and count:
        transport = "tcp"
        notes.add(
            f"NICs below {_RDMA_GBPS} Gb/s are taken to carry TCP. Set nodeMetadata.transport "
            "if they have RDMA.",
            name,
        )
    fields = {key: section.get(key) for key in NODE_KEYS}
    fields["gpus"] = {key: gpus.get(key) for key in _GPU_KEYS} | {
        "count": count,
        "modelNames": names,
    }
    clique = clique if nvlink else None
    return labelled(
        Node(
            name,
            count,
            model,
            clique,
            nvlink,
            nics,
            gbps,
            transport,
            labels,
            tags,
            fields,
            section.place,
        )
    )


def _gpus(gpus: Section, name: str, notes: Notes) -> tuple[int, list[str]]:
    """Their number, and their distinct models."""
    count, each = gpus.count("count", "GPUs", MAX_RANKS), gpus.sections("gpus")
    if count is None and not 0 < len(each) <= MAX_RANKS:
        raise gpus.error("count", "this key is missing", "Add the number of GPUs, even 0.")
    if count is not None and each and count != len(each):
        notes.add(f"gpus.count is {count} and gpus.gpus lists {len(each)}; the count holds.", name)
    names = [gpu.text("modelName") for gpu in each] + gpus.texts("modelNames")
    names = list(dict.fromkeys(filter(None, names)))
    if len(names) > 1:
        notes.add(f"its GPUs differ ({listed(names)}), so all count as the slowest.", name)
    return len(each) if count is None else count, names


def _labels(metadata: Section, name: str, notes: Notes) -> dict[str, str]:
    labels = {}
    for key, value in metadata.data.items():
        if isinstance(value, str | int | float):
            labels[key] = str(value).lower() if isinstance(value, bool) else str(value)
        if guess := meant_key(key):
            notes.add(f"nodeMetadata has {shown(key)}, which sets nothing. Is it {guess!r}?", name)
    given = metadata.section("labels")
    return labels | {key: given.text(key) for key in given.data}


def meant_key(key: str) -> str | None:
    """The key of nodeMetadata that this one seems to misspell."""
    guess = nearest(key, _OWN_KEYS) if key.lower().startswith(("nv", "tran", "lab")) else None
    return guess if guess and guess.lower() != key.strip().lower() else None


def _nvlink(metadata: Section, *, usual: bool) -> bool:
    word = metadata.text("nvlink").lower()
    if word not in ("", "true", "yes", "false", "no"):
        raise metadata.error("nvlink", f"{shown(word)} is not allowed", "Write true or false.")
    return word in ("true", "yes") if word else usual


def _transport(metadata: Section) -> str | None:
    word = metadata.text("transport").lower()
    if word and word not in _TRANSPORTS:
        fix = "Write infiniband, roce or tcp."
        raise metadata.error("transport", f"{shown(word)} is not known", fix)
    return _TRANSPORTS.get(word)


def _network(network: Section, name: str, notes: Notes) -> tuple[int | None, float | None]:
    """NICs, and Gb/s of each. A bandwidth is the node's total, as the cluster's is their sum."""
    nics = network.count("interfaces", "interfaces", MAX_RANKS) or None
    ways = [mbps for key in _NETWORK_KEYS[1:] if (mbps := network.amount(key, "Mbps", 1e9))]
    if not ways:
        notes.add(
            "the network's bandwidth is 0 or not given, so each NIC has the rate of the pod's, or "
            "of the preset for the GPU.",
            name,
        )
        return nics, None
    if len(set(ways)) > 1:
        notes.add("txBandwidth and rxBandwidth differ; the lower holds for both ways.", name)
    return nics or 1, min(ways) / 1000 / (nics or 1)


def labelled(node: Node) -> Node:
    """With the labels that Kubernetes and NVIDIA's feature discovery give it."""
    labels = {HOST_LABEL: node.name, "kubernetes.io/os": "linux"}
    if node.gpus:
        labels |= {"nvidia.com/gpu.present": "true", "nvidia.com/gpu.count": str(node.gpus)}
    if node.gpus and node.gpu_model:
        labels[GPU_PRODUCT] = "-".join(node.gpu_model.split())
    clique = {CLIQUE_LABEL: node.clique} if node.clique else {}
    return replace(node, labels=labels | dict(node.labels) | clique)


def racked(nodes: Iterable[Node], earlier: Sequence[Node], pod: Pod, notes: Notes) -> list[Node]:
    """Nodes that are built for racks and name none fill racks in turn."""
    filled = sum((node.clique or "").startswith(_ASSUMED) for node in earlier)
    settled = []
    for node in nodes:
        size = models.rack_nodes(node.gpu_model) if node.gpu_model else pod.nodes
        if node.gpus and not node.gpu_model:
            notes.add(f"no GPU model is given, so the GPUs are those of {pod.name}.", node.name)
            node = replace(node, gpu_model=model_of(pod))
        if node.gpus and node.nvlink and not node.clique and size > 1:
            notes.add(
                f"no NVLink domain is given, so each {size} nodes in turn are taken to share one. "
                "Name it in nodeMetadata.nvlinkDomain.",
                node.name,
            )
            node = replace(node, clique=f"{_ASSUMED}{filled // size + 1}")
            filled += 1
        settled.append(labelled(node))
    return settled


def model_of(pod: Pod) -> str:
    name = str(pod.node.name or "")
    return f"NVIDIA {name}" if name in models.PRESETS else name
