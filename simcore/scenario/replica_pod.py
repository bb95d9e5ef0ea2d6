"""The pod that stands for the nodes of one placed replica."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any

from simcore import presets
from simcore.cluster import gpu_models as models
from simcore.cluster.nccl import NcclSettings
from simcore.cluster.nodes import TRANSPORTS, Node
from simcore.errors import CodedWarning, InputError, option
from simcore.io.record_errors import shown
from simcore.model.fabric import WITH_RAILS
from simcore.model.pod import Pod, read_pod, with_fields
from simcore.model.scale_out import ScaleOut

_SOCKETS: dict[str, Any] = {"transport": "tcp", "efficiency": None, "latency_us": None}
_PCIE_GBps = {3: 15.75, 4: 31.5, 5: 63.0}  # 16 lanes, each way, after encoding
_PCIE_HEADER_B = 24  # a packet's framing, header and checksum


@dataclass
class Share:
    """A replica's share of one node."""

    node: Node
    held: int = 0  # GPUs
    used: int = 0  # those of them that have a rank


@dataclass(frozen=True)
class ReplicaPod:
    pod: Pod
    transport: str
    warnings: tuple[CodedWarning, ...]


def replica_pod(
    domains: Sequence[Sequence[Share]], given: Pod | None, nccl: NcclSettings
) -> ReplicaPod:
    """`domains` lists the nodes of each scale-up domain. `given` is the user's own pod."""
    shares = [share for domain in domains for share in domain]
    nodes = [share.node for share in shares]
    slowest = min(nodes, key=lambda node: models.speed_order(node.gpu_model))
    base = given or _preset(slowest)
    cards = [node for node in nodes if not nccl.p2p or not (node.nvlink or given)]
    gpus = max(share.used for share in shares)
    most_nodes = max(map(len, domains))
    alone = gpus == len(shares) == 1
    fields: dict[str, object] = {
        "limits": "extended",
        "nodes": most_nodes,
        "node.gpu_count": gpus + alone,  # no pod has fewer than two
        "faults": [fault for fault in base.faults if fault.gpu is None and not fault.link],
        "scale_out": None,
    }
    warnings = _differences(nodes, slowest, given)
    transport = "nvlink"
    if cards:
        transport = "pcie"
        fields["name"] = f"{base.name}-on-pcie"
        fields |= _pcie_fabric(min(_pcie_GBps(node) for node in cards))
    if not nccl.nvls:
        fields["switch.reduction"] = False
    ports_per_link = -(-base.link.lanes // base.switch.per_port_lanes)
    fields["switch.radix"] = max(base.switch.radix, (most_nodes * gpus + alone) * ports_per_link)
    if len(domains) > 1:
        network = _network(shares, gpus, given)
        if not nccl.takes(network.transport):
            network = ScaleOut(**dict(network) | _SOCKETS)
        fields["scale_out"] = dict(network) | {"pods": [len(domain) for domain in domains]}
        transport = network.transport
        if base.scale_out is None and not all(node.nic_gbps for node in nodes):
            gbps = ScaleOut().nic_gbps
            text = (
                f"{base.name} has no scale_out block, so its NICs are taken to be InfiniBand of "
                f"{gbps:g} Gb/s."
            )
            warnings.append(CodedWarning("SCALE_OUT_ASSUMED", text, pod=base.name, nic_gbps=gbps))
    if base.fabric and "fabric" not in fields:
        fields |= _stand_in_fabric(base, most_nodes * gpus + alone)
    if given and given.fabric:
        text = (
            f"Its nodes or the paths open to it are not those of {given.name}, so it is simulated "
            "alone, on one switch a rail or on a mesh."
        )
        warnings.append(CodedWarning("FABRIC_NOT_SHARED", text, pod=given.name))
    pod = with_fields(base, fields)
    return ReplicaPod(pod, "none" if alone else transport, tuple(warnings))


def pod_in_place(
    domains: Sequence[Sequence[Share]], given: Pod | None, nccl: NcclSettings
) -> ReplicaPod | None:
    """The user's own pod, if it has a fabric and these are its nodes, grouped as it groups them.

    A replica whose nodes are all apart goes by the network, as if each node were a pod.
    """
    nodes = [share.node for domain in domains for share in domain]
    if not (given and given.fabric) or any(node.index is None for node in nodes):
        return None
    network = given.scale_out or ScaleOut()
    refused = len(domains) > 1 and not nccl.takes(network.transport)
    if refused or not nccl.p2p or (given.switch.reduction and not nccl.nvls):
        return None
    transport: str = "nvlink" if len(domains) == 1 else network.transport
    if sum(share.used for domain in domains for share in domain) == 1:
        transport = "none"
    if len({node.clique for node in nodes}) == len(domains):
        return ReplicaPod(given, transport, ())
    if len(nodes) > len(domains) or given.fabric.shape not in (*WITH_RAILS, "mesh"):
        return None
    fields = _stand_in_fabric(given, given.node.gpu_count) | {
        "limits": "extended",
        "nodes": 1,
        "scale_out": dict(network) | {"pods": sum(given.pod_nodes)},
        "faults": [fault for fault in given.faults if not fault.link],
    }
    return ReplicaPod(with_fields(given, fields), transport, ())


def _stand_in_fabric(pod: Pod, gpus: int) -> dict[str, object]:
    """For another number of GPUs. Only rails and a mesh suit any number."""
    assert pod.fabric
    if pod.fabric.shape == "mesh":
        return {"node.gpu_ports": max(pod.node.gpu_ports, gpus - 1)}
    return {"fabric.topology": "rails", "switches": pod.gpu_links}


def _preset(node: Node) -> Pod:
    if (family := models.family(node.gpu_model)) is None:
        raise InputError(
            f"{node.place or 'The cluster'}: the node {node.name} has the GPU "
            f"{shown(node.gpu_model)}, for which there is no preset.",
            f"Give a pod with its figures with {option('pod')}, or keep jobs off the node with a "
            f"nodeSelector. The presets are for {', '.join(models.PRESETS)}.",
        )
    return _read_preset(models.PRESETS[family])


@cache
def _read_preset(name: str) -> Pod:
    return read_pod(presets.pod_path(name))


def _differences(nodes: Sequence[Node], slowest: Node, given: Pod | None) -> list[CodedWarning]:
    """Warn where the figures used are not those of every node."""
    model = slowest.gpu_model or "GPU"
    warnings = []
    if given:
        if not all(node.nvlink for node in nodes):
            text = f"Not all nodes have NVLink, but the fabric of {given.name} is used."
            warnings.append(CodedWarning("NODES_WITHOUT_NVLINK", text, pod=given.name))
        if any(fault.gpu is not None for fault in given.faults):
            text = f"The faults of single GPUs in {given.name} are left out."
            warnings.append(CodedWarning("GPU_FAULTS_LEFT_OUT", text, pod=given.name))
    kinds = {(models.family(node.gpu_model), node.nvlink) for node in nodes}
    if len(kinds) > 1 and not given:
        pcie = "" if all(node.nvlink for node in nodes) else ", on PCIe"
        text = f"The job's nodes differ, so all count as the slowest: {model}{pcie}."
        warnings.append(CodedWarning("JOB_NODES_DIFFER", text, model=model, pcie=bool(pcie)))
    return warnings


def _pcie_GBps(node: Node) -> float:
    return _PCIE_GBps[models.pcie_generation(node.gpu_model)]


def _pcie_fabric(GBps: float) -> dict[str, object]:
    """Peer to peer through one switch. The delays are assumed."""
    lanes = {"lane_rate_gbps": GBps * 8 / 16}
    return {
        "node.gpu_ports": 1,
        "switches": 1,
        "fabric": None,
        "switch": {"radix": 1, "per_port_lanes": 16, "fwd_delay_ns": 150, **lanes},
        "link": {"lanes": 16, "delay_ns": 175, "header_B": _PCIE_HEADER_B, **lanes},
    }


def _network(shares: Sequence[Share], gpus: int, given: Pod | None) -> ScaleOut:
    """No GPU gets more than it has on the node where it has least."""
    networks = [_network_of(share, given) for share in shares]
    per_gpu = min(
        (nics * Fraction(network.nic_gbps) / share.used)
        for share, (nics, network) in zip(shares, networks, strict=True)
    )
    fewest = min(nics for nics, _ in networks)
    # GPUs share a NIC only where they do so evenly; otherwise each has its part to itself.
    count = max(math.floor(fewest), 1)
    if any(share.used != gpus for share in shares) or (gpus % count and count % gpus):
        count = gpus
    worst = min(
        (network for _, network in networks),
        key=lambda network: TRANSPORTS.index(network.transport),
    )
    pcie_GBps = min(network.pcie_GBps for _, network in networks)
    figures: dict[str, Any] = {
        "nics": count,
        "nic_gbps": float(per_gpu * gpus / count),
        "pcie_GBps": pcie_GBps,
    }
    return ScaleOut(**dict(worst) | figures)


def _network_of(share: Share, given: Pod | None) -> tuple[Fraction, ScaleOut]:
    """The replica's part of a node's NICs, and their figures."""
    node = share.node
    pod = given or _preset(node)
    usual = pod.scale_out or ScaleOut()
    figures: dict[str, Any] = {"nic_gbps": node.nic_gbps or usual.nic_gbps}
    if node.transport not in (None, usual.transport):
        figures |= {"transport": node.transport, "efficiency": None, "latency_us": None}
    if not given:
        figures["pcie_GBps"] = _pcie_GBps(node)
    per_gpu = Fraction(usual.nics or pod.node.gpu_count, pod.node.gpu_count)
    if node.nics:
        per_gpu = Fraction(node.nics, node.gpus)
    # A GPU that is held and idle leaves its part of a shared NIC to the others, but not its own.
    nics = min(per_gpu * share.held, Fraction(math.ceil(per_gpu * share.used)))
    return nics, ScaleOut(**dict(usual) | figures)
