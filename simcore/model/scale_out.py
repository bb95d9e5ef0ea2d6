"""The network that joins several pods. `docs/model.md` defines it, and `docs/pods.md` its keys."""

from typing import Annotated, Any, NamedTuple

from simcore.io import coercion
from simcore.io.records import Record, field, fields_of
from simcore.model.fabric import Buffer
from simcore.model.runtime import Bounds


class Transport(NamedTuple):
    efficiency: float  # a full packet's payload, over its length on the wire
    latency_us: float  # assumed
    pcie_crossings: int  # at each end
    in_order: bool = True  # whether writes land in order, which the LL protocols need


TRANSPORTS = {
    "infiniband": Transport(4096 / 4122, 2.0, 1),
    "roce": Transport(4096 / 4178, 3.0, 1),
    "efa": Transport(0.864, 20.0, 1, in_order=False),  # both figures are fitted
    "tcp": Transport(1448 / 1538, 25.0, 2),  # staged in the host's memory
}

_DELAYS, _EFFICIENCIES = Bounds(0, 200), Bounds(0.5, 1)
_Delay = Annotated[coercion.Microseconds, _DELAYS]
_Efficiency = Annotated[coercion.Share, _EFFICIENCIES]


class ScaleOut(Record):
    """Each node's NICs, how many pods they join, and what a runtime costs between those."""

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

    # These need a `fabric`.
    nics_per_leaf: coercion.Count | None = field("Default: all under one switch.", default=None)
    uplinks: coercion.Count | None = field("Of each leaf. Default: one a NIC.", default=None)
    spines: coercion.Count | None = field("Default: one an uplink.", default=None)
    rail_optimised: coercion.Flag | None = field(
        "Whether a leaf has the NICs of one index from many nodes. Default: false.", default=None
    )
    buffer_B: Buffer | None = field("As fabric.buffer_B, for this network.", default=None)

    # The defaults are fitted, by benchmarks/network_fidelity.py. An ideal pod uses none of them.
    proxy_us: _Delay = field("What the host's proxy thread adds to each hop.", default=3.73)
    ring_step_us: _Delay = field(
        "What the proxy adds to every step of a ring, in LL128 and Simple.", default=5.48
    )
    tree_fill_us: _Delay = field("A tree's fill_us, for each hop.", default=85.5)
    tree_efficiency: _Efficiency = field("The share of a NIC's rate in a tree.", default=0.96)
    p2p_efficiency: _Efficiency = field(
        "The same in a send, all_to_all, gather or scatter.", default=0.903
    )
    link_efficiency: _Efficiency = field(
        "The share of their rate that a pod's links keep in a collective between pods.",
        default=0.885,
    )
    pair_efficiency: _Efficiency = field(
        "Of the tree that `auto` takes on two pods: at 0.5 it is no faster than on four.",
        default=0.5,
    )
    fitted_to: coercion.Text | None = field("The runs that calibrated it.", default=None)

    def resolved(self) -> dict[str, Any]:
        """Every key, with the transport's figures where none is given."""
        transport = TRANSPORTS[self.transport]
        return dict(self) | {
            "efficiency": self.efficiency or transport.efficiency,
            "latency_us": self.latency_us or transport.latency_us,
        }


NEEDING_FABRIC = ("nics_per_leaf", "uplinks", "spines", "rail_optimised", "buffer_B")
SOFTWARE_BOUNDS = {
    name: bounds
    for name, declared in fields_of(ScaleOut).items()
    for kind, bounds in ((_Delay, _DELAYS), (_Efficiency, _EFFICIENCIES))
    if declared.annotation == kind
}


def count_nodes(pods: object, nodes: int) -> int:
    """In all pods together, each of at most `nodes`; 0 while `pods` makes no sense."""
    counts: tuple[Any, ...] = pods if isinstance(pods, tuple) else (pods,)
    if not all(type(count) is int and count > 0 for count in counts):
        return 0
    return int(sum(counts)) * (1 if isinstance(pods, tuple) else nodes)
