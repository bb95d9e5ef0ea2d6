"""The network that joins several pods. `docs/model.md` defines it, and `docs/pods.md` its keys."""

from typing import Any, NamedTuple

from simcore.io import coercion
from simcore.io.records import Record, field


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

    pods: coercion.Counts = field(
        "How many copies of the pod, or a list of the nodes in each.", default=1
    )
    transport: coercion.Transport = field(
        "GPUDirect RDMA, or `tcp`, which is staged in the host.", default="infiniband"
    )
    nics: coercion.Count | None = field("In a node. Default: one a GPU.", default=None)
    nic_gbps: coercion.GigabitsPerSecond = field(
        "The rate of one NIC in Gb/s, in each direction.", default=400.0
    )
    efficiency: coercion.Share | None = field(
        "The share of it that carries data. Default: by transport.", default=None
    )
    latency_us: coercion.Microseconds | None = field(
        "From NIC to NIC, one way. Default: by transport.", default=None
    )
    pcie_GBps: coercion.GigabytesPerSecond = field(
        "Between a GPU and its NIC, in each direction.", default=63.0
    )
    pcie_delay_ns: coercion.Nanoseconds = field("Of one crossing of PCIe.", default=500.0)


def count_nodes(pods: object, nodes: int) -> int:
    """In all pods together, each of at most `nodes`; 0 while `pods` makes no sense."""
    counts: tuple[Any, ...] = pods if isinstance(pods, tuple) else (pods,)
    if not all(type(count) is int and count > 0 for count in counts):
        return 0
    return int(sum(counts)) * (1 if isinstance(pods, tuple) else nodes)
