"""A valid pod's `scale_out` in the engine's terms: NICs as logical processes, and their classes."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcore.compile.hardware import bytes_per_second
from simcore.engine.program import BYTE, NO_DOMAIN
from simcore.errors import LimitError
from simcore.limits import MAX_LINE_PS
from simcore.model.arrays import Ints
from simcore.model.pod import Pod
from simcore.model.scale_out import TRANSPORTS
from simcore.units import exact


class Network(NamedTuple):
    domain: Ints  # of each GPU
    nic: Ints  # of each GPU, counted from 0
    nic_Bps: int  # of data
    pcie_Bps: int  # likewise
    latency_ps: int
    pcie_ps: int
    on_links: bool  # whether the NICs are nodes of a fabric, and no logical processes

    @classmethod
    def of(cls, pod: Pod) -> "Network | None":
        """None for a single pod. A GPU that has several NICs has them as one."""
        if (given := pod.scale_out) is None or pod.pod_total == 1:
            return None
        transport, node_gpus = TRANSPORTS[given.transport], pod.node.gpu_count
        nics, values = given.nics or node_gpus, given.resolved()
        used, gpu = min(nics, node_gpus), np.arange(pod.gpu_total)
        useful = exact(values["efficiency"]) * Fraction(nics, used)
        network = cls(
            domain=np.repeat(np.arange(pod.pod_total), np.array(pod.pod_nodes) * node_gpus),
            nic=gpu // node_gpus * used + gpu % node_gpus * used // node_gpus,
            nic_Bps=bytes_per_second(exact(given.nic_gbps) / 8 * useful),
            pcie_Bps=bytes_per_second(exact(given.pcie_GBps) / transport.pcie_crossings),
            latency_ps=round(exact(values["latency_us"]) * 10**6),
            pcie_ps=round(exact(given.pcie_delay_ns) * 10**3) * transport.pcie_crossings,
            on_links=pod.fabric is not None,
        )
        if pod.node.cache_line_B * 10**12 > MAX_LINE_PS * min(network.nic_Bps, network.pcie_Bps):
            raise LimitError(
                f"{pod.name}: one line would take over {MAX_LINE_PS // 10**6} µs through a NIC, "
                "which is the limit.",
                "Raise scale_out.nic_gbps or scale_out.pcie_GBps.",
            )
        return network

    def of_ranks(self, gpus: Ints) -> "Network":
        """The same, listed by the ranks that run on those GPUs."""
        return self._replace(domain=self.domain[gpus], nic=self.nic[gpus])

    def with_nics(self, gpus: NDArray[np.void], no_change: int) -> NDArray[np.void]:
        """The GPUs' logical processes and then the NICs', whose memory lies behind PCIe."""
        nics = np.zeros(self.nic[-1] + 1, gpus.dtype)
        nics["domain"], nics["first_change"] = NO_DOMAIN, no_change
        nics["ports"], nics["port_Bps"], nics["memory_Bps"] = 1, self.nic_Bps, self.pcie_Bps
        gpus["domain"], gpus["nic"] = self.domain, len(gpus) + self.nic
        return np.concatenate([gpus, nics])

    def with_classes(
        self, classes: NDArray[np.void], efficiencies: dict[int, float], line_bytes: int
    ) -> NDArray[np.void]:
        """The classes and, for each that crosses domains, the one that the NICs carry.

        `efficiencies` has, for each of those, the share of a NIC's rate that its software uses.
        """
        crossing = list(efficiencies)
        relayed = classes[crossing]
        efficiency = np.array([*efficiencies.values()])
        # On links a line fills a buffer's place, so it holds less data, as a protocol's does.
        payload = np.ceil(line_bytes * efficiency) if self.on_links else line_bytes
        wire = np.ceil(payload * BYTE / efficiency)
        relayed["line_bytes"], relayed["pull"], relayed["remote"] = payload, False, True
        relayed["send_wire"] = relayed["receive_wire"] = wire
        relayed["send_memory"] = relayed["receive_memory"] = (
            payload * BYTE if self.on_links else wire
        )
        if not self.on_links:
            relayed["latency_ps"], relayed["relay_ps"] = self.latency_ps, self.pcie_ps
        classes["remote_cls"][crossing] = len(classes) + np.arange(len(crossing))
        return np.concatenate([classes, relayed])
