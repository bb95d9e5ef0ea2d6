"""The network that joins several pods. `docs/model.md` defines it, and `docs/pods.md` its keys."""

from typing import Any, NamedTuple

from pydantic import Field

from simcore.io import coercion
from simcore.io.records import Record


class Transport(NamedTuple):
    efficiency: float  # a full packet's payload, over its length on the wire
    latency_us: float  # assumed
    pcie_crossings: int  # at each end


TRANSPORTS = {
    "infiniband": Transport(4096 / 4122, 2.0, 1),
    "roce": Transport(4096 / 4178, 3.0, 1),
    "tcp": Transport(1448 / 1538, 25.0, 2),  # staged in the host's memory
}


class ScaleOut(Record):
    """Each node's NICs, and how many pods they join."""

    pods: coercion.Counts = Field(
        default=1, description="How many copies of the pod, or a list of the nodes in each."
    )
    transport: coercion.Transport = Field(
        default="infiniband", description="GPUDirect RDMA, or `tcp`, which is staged in the host."
    )
    nics: coercion.Count | None = Field(default=None, description="In a node. Default: one a GPU.")
    nic_gbps: coercion.GigabitsPerSecond = Field(
        default=400.0, description="The rate of one NIC in Gb/s, in each direction."
    )
    efficiency: coercion.Share | None = Field(
        default=None,
        description="The share of it that carries data. Default: by transport.",
    )
    latency_us: coercion.Microseconds | None = Field(
        default=None, description="From NIC to NIC, one way. Default: by transport."
    )
    pcie_GBps: coercion.GigabytesPerSecond = Field(
        default=63.0, description="Between a GPU and its NIC, in each direction."
    )
    pcie_delay_ns: coercion.Nanoseconds = Field(
        default=500.0, description="Of one crossing of PCIe."
    )


def count_nodes(pods: object, nodes: int) -> int:
    """In all pods together, each of at most `nodes`; 0 while `pods` makes no sense."""
    counts: tuple[Any, ...] = pods if isinstance(pods, tuple) else (pods,)
    if not all(type(count) is int and count > 0 for count in counts):
        return 0
    return int(sum(counts)) * (1 if isinstance(pods, tuple) else nodes)
