"""What the engine noted about a fabric's links. It needs no topology to be read again."""

from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcore.compile.links import OWN_LINKS, loads_in_round_trip
from simcore.engine.program import Program
from simcore.engine.timings import PEAKS, TRAFFIC, LinkTimings
from simcore.model.arrays import Ints
from simcore.model.pod import Pod
from simcore.topology.graph import credit_loop_bytes
from simcore.topology.wiring import Wiring, wiring_of

HBM = ".hbm"  # ends the name of the far end of a GPU's link into its memory

_KEPT = ("width", "Bps", "buffer_bytes", "line_bytes", "remote")
_SIMULATED = np.dtype(
    [*((name, "<i8") for name in (*_KEPT, "loop_bytes")), *((name, "<f8") for name in PEAKS)]
)


class LinkRecording(NamedTuple):
    """`rate` simulates alike links as one. All sizes here are those of one real link."""

    names: list[str]  # of the nodes
    ends: Ints  # real link × (source, target); the wires, and then each GPU's into its HBM
    part_of: Ints  # for each of those, its simulated link
    readers: Ints  # for each GPU, the simulated link whose buffer is its window
    simulated: NDArray[np.void]
    bin_end_ps: Ints
    totals: NDArray[np.float64]  # bin × simulated link × (busy ps, stalled ps, queued bytes × ps)
    carried: NDArray[np.float64]  # job × simulated link
    round_trip_loads: Ints  # one number: the window that covers the longest idle round trip
    flows: NDArray[np.void]  # rows of `FlowRecord`, with ranks and their operations
    route_links: Ints  # the simulated links of each of their routes, end to end
    route_bounds: Ints

    @classmethod
    def of(
        cls,
        timings: LinkTimings,
        program: Program,
        pod: Pod,
        wiring: Wiring,
        end_ps: int,
    ) -> "LinkRecording":
        real, links = wiring_of(pod).graph, program.links
        simulated = np.zeros(len(links), _SIMULATED)
        for name in _KEPT:
            simulated[name] = links[name]
        for name, column in zip(PEAKS, timings.peaks.T, strict=True):
            simulated[name] = column
        loops = links["Bps"], links["line_bytes"], links["delay_ps"] + links["credit_ps"]
        kinds, kind_of = np.unique(np.array(loops).T, axis=0, return_inverse=True)
        simulated["loop_bytes"] = np.array([credit_loop_bytes(*k) for k in kinds.tolist()])[kind_of]
        width = simulated["width"]
        simulated["deepest"] /= width
        # A fluid may overshoot by what one step brings.
        most = np.where(simulated["buffer_bytes"], simulated["buffer_bytes"], np.inf)
        simulated["fullest"] = np.minimum(simulated["fullest"] / width, most)
        totals = np.diff(timings.totals, axis=0, prepend=0)
        totals[..., 2] /= width

        gpu = np.arange(real.gpus)
        own = len(wiring.graph.links) + len(OWN_LINKS) * gpu
        wires = np.array([real.links["source"], real.links["target"]]).T
        flows = timings.flows.copy()
        flows["op"] = program.participants["op"][flows["op"]]
        return cls(
            [*real.names, *(name + HBM for name in real.names[: real.gpus])],
            np.concatenate([wires, np.array([gpu, len(real.names) + gpu]).T]),
            np.concatenate([wiring.of_real, own + OWN_LINKS.index("writes")]),
            own + OWN_LINKS.index("reader"),
            simulated,
            np.minimum(np.arange(1, len(totals) + 1) << timings.shift, end_ps),
            totals,
            timings.carried / width,
            np.array([loads_in_round_trip(pod)]),
            flows,
            np.fromiter(chain.from_iterable(timings.routes), np.int64),
            np.cumsum([0, *map(len, timings.routes)]),
        )

    def nic_traffic(self) -> NDArray[np.void]:
        """For each NIC, as far as its wires tell, a row of `TRAFFIC`."""
        kind = np.array([name.rstrip("0123456789") for name in self.names])[self.ends]
        remote = self.simulated["remote"][self.part_of] > 0
        sent, received = (
            self.part_of[remote & (kind == ends).all(axis=1)]
            for ends in (("nic", "net.leaf"), ("net.leaf", "nic"))
        )
        traffic = np.zeros(len(sent), TRAFFIC)
        for side, links in (("sent", sent), ("received", received)):
            traffic[f"{side}_bytes"] = np.rint(self.carried[:, links].sum(axis=0))
            traffic[f"{side}_port_ps"] = np.rint(self.totals[:, links, 0].sum(axis=0))
        return traffic
