"""One node, from an addNode document or an item of a cluster's `nodeData`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from simcore.bindings.onboarding.values import read_amount, read_count, read_texts, unknown_keys
from simcore.cluster import gpu_models as models
from simcore.cluster.jobs import AMD_GPU, CLIQUE_LABEL, GPU, HOST_LABEL, VENDOR_LABEL
from simcore.cluster.nodes import GPU_PRODUCT, TRANSPORTS, Node
from simcore.cluster.words import GroupedWarnings, listed
from simcore.errors import CodedWarning
from simcore.io.cursor import Cursor
from simcore.io.record_errors import nearest, shown
from simcore.limits import MAX_NODE_PARTS
from simcore.model.pod import Pod

NODE_KEYS = (
    *("id", "clusterId", "gpus", "vcpus", "memory", "swap", "storage", "network", "tags"),
    "nodeMetadata",
)
_GPU_KEYS = ("count", "memory", "gpus", "modelNames", "features")
_NETWORK_KEYS = ("interfaces", "txBandwidth", "rxBandwidth")
_METADATA_KEYS = ("labels", "nvlink", "nvlinkDomain", "transport")  # ours, in nodeMetadata
_TRANSPORTS = {name: name for name in TRANSPORTS} | {"ib": "infiniband", "rocev2": "roce"}
_RDMA_GBPS = 100  # slower NICs are taken for plain Ethernet
_ASSUMED = "assumed-"


def read_node(section: Cursor, warnings: GroupedWarnings) -> Node:
    if not (name := section["id"].text()):
        section["id"].refuse("this key is missing", "Give each node an `id`.")
    gpus, metadata = section["gpus"], section["nodeMetadata"]
    if not gpus:
        gpus.refuse("this key is missing", "Add `gpus` with a `count`, even 0.")
    for part, known in (
        (section, NODE_KEYS),
        (gpus, _GPU_KEYS),
        (section["network"], _NETWORK_KEYS),
    ):
        for warning in unknown_keys(part, known):
            warnings.add(warning, name)
    count, names = _gpus(gpus, name, warnings)
    model = min(names, key=_slowest_first, default="")
    tags = read_texts(section["tags"])
    words = {word.lower() for word in (*read_texts(gpus["features"]), *tags)}
    labels = dict.fromkeys(tags, "true") | _labels(metadata, name, warnings)
    clique = metadata["nvlinkDomain"].text() or labels.get(CLIQUE_LABEL) or None
    said = bool(clique or words & {"nvlink", "nvswitch"})
    nvlink = _nvlink(metadata, usual=said or not model or models.has_nvlink(model))
    nics, gbps = _network(section["network"], name, warnings if count else GroupedWarnings("nodes"))
    transport = _transport(metadata) or next((t for t in TRANSPORTS if t in words), None)
    if gbps and gbps < _RDMA_GBPS and not transport and count:
        transport = "tcp"
        text = (
            f"NICs below {_RDMA_GBPS} Gb/s are taken to carry TCP. Set nodeMetadata.transport "
            "if they have RDMA."
        )
        warnings.add(CodedWarning("TCP_ASSUMED", text, below_gbps=_RDMA_GBPS), name)
    fields = {key: section[key].value for key in NODE_KEYS}
    fields["gpus"] = {key: gpus[key].value for key in _GPU_KEYS} | {
        "count": count,
        "modelNames": names,
    }
    clique, place = clique if nvlink else None, section.place
    return labelled(
        Node(name, count, model, clique, nvlink, nics, gbps, transport, labels, fields, place)
    )


def _slowest_first(model: str) -> tuple[bool, bool, int]:
    """One without a preset comes before all, so that another never stands for it."""
    return bool(models.family(model)), models.has_nvlink(model), models.speed_order(model)


def _gpus(gpus: Cursor, name: str, warnings: GroupedWarnings) -> tuple[int, list[str]]:
    """The number of GPUs, and their distinct models."""
    count, devices = read_count(gpus["count"], "GPUs", MAX_NODE_PARTS), gpus["gpus"].as_list()
    if count is None and not 0 < len(devices) <= MAX_NODE_PARTS:
        gpus["count"].refuse("this key is missing", "Add the number of GPUs, even 0.")
    if count is not None and devices and count != len(devices):
        text = f"gpus.count is {count} and gpus.gpus lists {len(devices)}; the count holds."
        warnings.add(
            CodedWarning("GPU_COUNT_DIFFERS", text, count=count, listed=len(devices)), name
        )
    names = [gpu["modelName"].text() for gpu in devices] + read_texts(gpus["modelNames"])
    names = list(dict.fromkeys(filter(None, names)))
    if len(names) > 1:
        text = f"its GPUs differ ({listed(names)}), so all count as the slowest."
        warnings.add(CodedWarning("GPU_MODELS_DIFFER", text, models=names), name)
    return len(devices) if count is None else count, names


def _labels(metadata: Cursor, name: str, warnings: GroupedWarnings) -> dict[str, str]:
    labels = {}
    for key, field in metadata.items():
        if isinstance(field.value, str | int | float):
            labels[key] = field.raw()
        if guess := meant_key(key):
            text = f"nodeMetadata has {shown(key)}, which sets nothing. Is it {guess!r}?"
            warnings.add(
                CodedWarning("METADATA_KEY_MISSPELT", text, key=key[:60], guess=guess), name
            )
    return labels | {key: field.text() for key, field in metadata["labels"].items()}


def meant_key(key: str) -> str | None:
    """The key of nodeMetadata that this one seems to misspell."""
    guess = nearest(key, _METADATA_KEYS) if key.lower().startswith(("nv", "tran", "lab")) else None
    return guess if guess and guess.lower() != key.strip().lower() else None


def _nvlink(metadata: Cursor, *, usual: bool) -> bool:
    word = metadata["nvlink"].text().lower()
    if word not in ("", "true", "yes", "false", "no"):
        metadata["nvlink"].refuse(f"{shown(word)} is not allowed", "Write true or false.")
    return word in ("true", "yes") if word else usual


def _transport(metadata: Cursor) -> str | None:
    word = metadata["transport"].text().lower()
    if word and word not in _TRANSPORTS:
        fix = "Write infiniband, roce, efa or tcp."
        metadata["transport"].refuse(f"{shown(word)} is not known", fix)
    return _TRANSPORTS.get(word)


def _network(
    network: Cursor, name: str, warnings: GroupedWarnings
) -> tuple[int | None, float | None]:
    """NICs, and Gb/s of each. A bandwidth is the node's total, as the cluster's is their sum."""
    nics = read_count(network["interfaces"], "interfaces", MAX_NODE_PARTS) or None
    ways = [mbps for key in _NETWORK_KEYS[1:] if (mbps := read_amount(network[key], "Mbps", 1e9))]
    if not ways:
        text = (
            "the network's bandwidth is 0 or not given, so each NIC has the rate of the pod's, or "
            "of the preset for the GPU."
        )
        warnings.add(CodedWarning("NIC_RATE_ASSUMED", text), name)
        return nics, None
    if len(set(ways)) > 1:
        text = "txBandwidth and rxBandwidth differ; the lower holds for both ways."
        warnings.add(CodedWarning("BANDWIDTHS_DIFFER", text), name)
    return nics or 1, min(ways) / 1000 / (nics or 1)


def labelled(node: Node) -> Node:
    """The node with the labels that Kubernetes and the vendors' feature discovery add."""
    labels = {HOST_LABEL: node.name, "kubernetes.io/os": "linux"}
    is_amd = models.is_amd(node.gpu_model)
    if node.gpus and not is_amd:
        labels |= {"nvidia.com/gpu.present": "true", "nvidia.com/gpu.count": str(node.gpus)}
    if node.gpus and node.gpu_model and is_amd:
        labels[f"{AMD_GPU}.product-name"] = "_".join(node.gpu_model.split())
        labels["feature.node.kubernetes.io/amd-gpu"] = "true"
    elif node.gpus and node.gpu_model:
        labels[GPU_PRODUCT] = "-".join(node.gpu_model.split())
    if node.gpus and node.gpu_model and node.index is None:  # a pod's GPU suits any manifest
        labels[VENDOR_LABEL] = AMD_GPU if is_amd else GPU
    clique = {CLIQUE_LABEL: node.clique} if node.clique else {}
    return replace(node, labels=labels | dict(node.labels) | clique)


def racked(
    nodes: Iterable[Node], earlier: Sequence[Node], pod: Pod, warnings: GroupedWarnings
) -> list[Node]:
    """Nodes that are built for racks and name none fill racks in turn."""
    filled = sum((node.clique or "").startswith(_ASSUMED) for node in earlier)
    in_racks = []
    for node in nodes:
        size = models.rack_nodes(node.gpu_model) if node.gpu_model else pod.nodes
        if node.gpus and not node.gpu_model:
            text = f"no GPU model is given, so the GPUs are those of {pod.name}."
            warnings.add(CodedWarning("GPU_MODEL_ASSUMED", text, pod=pod.name), node.name)
            node = replace(node, gpu_model=model_of(pod))
        if node.gpus and node.nvlink and not node.clique and size > 1:
            text = (
                f"no NVLink domain is given, so each {size} nodes in turn are taken to share one. "
                "Name it in nodeMetadata.nvlinkDomain."
            )
            warnings.add(CodedWarning("NVLINK_DOMAIN_ASSUMED", text, domain_nodes=size), node.name)
            node = replace(node, clique=f"{_ASSUMED}{filled // size + 1}")
            filled += 1
        in_racks.append(labelled(node))
    return in_racks


def model_of(pod: Pod) -> str:
    name = str(pod.node.name or "")
    vendor = "AMD Instinct" if models.is_amd(name) else "NVIDIA"
    return f"{vendor} {name}" if name in models.PRESETS else name
