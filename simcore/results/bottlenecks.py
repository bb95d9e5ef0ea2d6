"""Why a run took as long as it did: its critical path, what was busy when, and a verdict."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from simcore.compile.hardware import Hardware
from simcore.engine.timings import RESOURCES
from simcore.errors import Violation
from simcore.model.fabric import node_name
from simcore.model.mapping import Mapping
from simcore.model.pod import Fault, Pod
from simcore.results.recording import PARTS, Recording, gpus_per_cell

if TYPE_CHECKING:
    from simcore.results.links import Links

# Each part of the critical path: what people call it, and the verdict where it is the largest.
LIMITS = {
    "compute": ("compute", "Compute-bound"),
    "link": ("link serialization", "Link-bound"),
    "hbm": ("HBM bandwidth", "HBM-bound"),
    "latency": ("latency", "Latency-bound"),
    "queueing": ("queueing at the switch", "Queue-bound"),
    "stragglers": ("waiting for stragglers", "Straggler-bound"),
    "software": ("the collective library", "Software-bound"),
    "host": ("launching work", "Host-bound"),
    "network": ("the network between pods", "Network-bound"),
    "backpressure": ("waiting for credit", "Backpressure-bound"),
    "window": ("waiting for loads in flight", "Window-bound"),
    "unsimulated": ("communication that was not simulated", "Communication-bound"),
}
UNFINISHED, START = "unfinished", "start"
_OF_FABRICS = ("backpressure", "window")
_RARE = ("unsimulated", START)  # listed only where they take time
_OF_TRANSFERS = ("link", "queueing", "software", "latency", "network", *_OF_FABRICS)

_NEGLIGIBLE = 0.005
_NOTABLE = 0.03  # of the critical path: from here on a verdict names a buffer or a window


@dataclass(frozen=True, eq=False)
class Bottlenecks:
    """The figures of one run. `docs/results.md` defines them."""

    _recording: Recording
    _pod: Pod
    _mapping: Mapping
    _sim_time_ps: int
    _pull: bool
    _overfull: Violation | None  # if the workload does not fit in HBM
    _unsimulated: bool  # the workload has such communication
    _rerun_saving: Callable[[], float | None]  # of a second run with twice the lanes, if any

    @cached_property
    def critical_path_ps(self) -> dict[str, int]:
        """By the keys of `LIMITS` that the pod can have, a job's `start`, and `unfinished`.

        They add up to the simulated time.
        """
        *carried, length_ps = self._recording.path_ps.tolist()
        parts = dict(zip_longest(PARTS.values(), carried, fillvalue=0))
        parts["latency"] = length_ps - sum(carried)
        shown = [part for part in LIMITS if self._pod.fabric or part not in _OF_FABRICS]
        shown = [part for part in (*shown, START) if parts[part] or part not in _RARE]
        return {part: parts[part] for part in shown} | {UNFINISHED: self._sim_time_ps - length_ps}

    @property
    def critical_path_us(self) -> dict[str, float]:
        return {part: time_ps / 1e6 for part, time_ps in self.critical_path_ps.items()}

    @property
    def limit(self) -> str | None:
        """The largest part; None if nothing that took time has ended."""
        largest = max(LIMITS, key=lambda part: self.critical_path_ps.get(part, 0))
        return largest if self.critical_path_ps[largest] else None

    @property
    def verdict(self) -> str:
        return f"{self.headline}; {self.advice}." if self.advice else f"{self.headline}."

    @property
    def headline(self) -> str:
        """The first half of the verdict: what limits the run."""
        if self._overfull:
            return self._overfull.message
        if (limit := self.limit) is None:
            return "No verdict: nothing that takes time has ended"
        name, bound = LIMITS[limit]
        path, whole = self.critical_path_ps, self._path_ps
        headline = f"{bound}: {name} is {path[limit] / whole:.0%} of the critical path"
        if path[UNFINISHED] > whole / 4:
            headline += f", which covers only {whole / self._sim_time_ps:.0%} of the run"
        return headline

    @property
    def advice(self) -> str | None:
        """The second half: what more lanes would save, or what buffer or window is enough."""
        if self._overfull:
            return "no real run would reach these figures"
        if self.limit is None:
            return None
        path = self.critical_path_ps
        if self.remedy:
            from simcore.results.links import remedy_text

            part = self.remedy["limit"]
            share = f"{LIMITS[part][0]} is {path[part] / self._path_ps:.0%}: "
            return ("" if part == self.limit else share) + remedy_text(self.remedy)
        advice = self._lanes_advice()
        if self.links and self.limit in ("link", "queueing", "network"):
            link = self.links.busiest(remote=self.limit == "network")
            busiest = f"{self.links.name_of(link)} is the busiest link"
            return f"{busiest}, at {self.links.utilisation[link]:.0%}, and {advice}"
        return advice

    @cached_property
    def links(self) -> "Links | None":
        """Of a pod with a fabric."""
        if self._recording.links is None:
            return None
        from simcore.results.links import Links

        return Links(self._recording.links)

    @cached_property
    def remedy(self) -> dict[str, Any] | None:
        """The buffer or the window that would be enough, where one of them costs time."""
        path = self.critical_path_ps
        part = max(_OF_FABRICS, key=lambda part: path.get(part, 0))
        if not self.links or path[part] <= _NOTABLE * self._path_ps:
            return None
        if part == "window":
            return self.links.window_remedy()
        remedy, fabric = self.links.buffer_remedy(), self._pod.fabric
        ends = {re.sub(r"^pod\d+\.", "", name) for name in remedy["link"]}
        for index, row in enumerate(
            fabric.links or () if fabric and fabric.shape == "graph" else ()
        ):
            if row.buffer_B and {node_name(row.a), node_name(row.b)} == ends:
                return remedy | {"field": f"fabric.links[{index}].buffer_B"}
        return remedy

    @property
    def _path_ps(self) -> int:
        path = self.critical_path_ps
        return self._sim_time_ps - path[UNFINISHED] - path.get(START, 0)

    @cached_property
    def twice_the_lanes(self) -> float | None:
        """The share of the time that a second run saved with them; None if there was none."""
        if self.limit is None or self._degraded or self._overfull or self.remedy:
            return None
        return self._rerun_saving() if self._share(*_OF_TRANSFERS) >= _NEGLIGIBLE else None

    def _share(self, *parts: str) -> float:
        return sum(self.critical_path_ps.get(part, 0) for part in parts) / self._path_ps

    @property
    def _degraded(self) -> bool:
        slowed = any(map(self._slowed_links, self._pod.faults))
        return slowed and self._share("link", "queueing") >= 0.01

    def _lanes_advice(self) -> str:
        if self._degraded:
            return "links are degraded, so compare with a run without the faults"
        left, rerun = self._pace_with_twice_the_lanes(), self.twice_the_lanes
        saving = self._share("link", "queueing") * (1 - left) if rerun is None else rerun
        if saving < _NEGLIGIBLE:
            unknown = "what more lanes would save is unknown, as not all communication is simulated"
            return unknown if self._unsimulated else "more lanes will not help"
        advice = f"twice the lanes would save about {saving:.0%}"
        if self._unsimulated:
            return f"{advice}, and perhaps more in the communication that was not simulated"
        if self.network and rerun is None:  # what overlaps with the links is on no path
            return f"twice the lanes would save up to {saving:.0%}, less if the NICs then limit it"
        return f"{advice}, and then HBM is the limit" if left > 0.5 else advice

    def _pace_with_twice_the_lanes(self) -> float:
        """The time between a GPU's lines, as a share of today's."""
        hardware, runtime = Hardware.of(self._pod), self._pod.runtime
        port_Bps = hardware.port_Bps * (runtime.simple_efficiency if runtime else 1)
        if self._pull:  # the requests for each line take their turns too
            hardware = replace(hardware, header_bytes=2 * hardware.header_bytes)
        now, then = (replace(hardware, port_Bps=int(port_Bps * k) + 1).pace_ps for k in (1, 2))
        return round(float(then / now), 3)

    def _slowed_links(self, fault: Fault) -> bool:
        """Not if it comes after the end, leaves every lane, or is of a GPU without a rank."""
        fewer = fault.lanes not in (None, self._pod.link.lanes) and fault.gpu in self._mapping.gpus
        return (fewer or fault.gpu is None) and fault.from_us * 1e6 < self._sim_time_ps

    @property
    def communication_us(self) -> dict[str, float]:
        """The mean time on a rank with communication under way, alone or beside compute."""
        _, overlapped_ps, exposed_ps = map(sum, self._recording.activity_ps.T.tolist())
        scale = len(self._mapping.gpus) * 1e6
        return {"exposed": exposed_ps / scale, "overlapped": overlapped_ps / scale}

    @property
    def deepest_queue(self) -> dict[str, Any] | None:
        """`gpu`, `bytes` and `time_us`; None if no queue ever held a whole line."""
        if self.links:
            return self.links.deepest_queue
        hardware, rank = Hardware.of(self._pod), int(self._recording.queue_ps[:, 0].argmax())
        depth_ps, time_ps = self._recording.queue_ps[rank].tolist()
        if not (size := depth_ps // hardware.pace_ps * hardware.line_bytes):
            return None
        return {"gpu": self._mapping.gpus[rank], "bytes": size, "time_us": time_ps / 1e6}

    @property
    def network(self) -> dict[str, Any] | None:
        """`bytes` between pods, and the `busy` share of the NICs in use; None if there are none."""
        nics = self._recording.nic_traffic
        nics = nics[nics["sent_bytes"] + nics["received_bytes"] > 0]
        if not len(nics):
            return None
        times_ps = [nics[field] for field in nics.dtype.names or () if field.endswith("_ps")]
        busy = (np.max(times_ps, axis=0) / self._sim_time_ps).tolist()
        shares = {"mean": math.fsum(busy) / len(busy), "max": max(busy)}
        return {"bytes": int(nics["received_bytes"].sum()), "busy": shares}

    @property
    def traffic_bytes(self) -> NDArray[np.int64]:
        """Row i, column j: delivered from GPU i to GPU j, or between groups of `gpus_per_cell`."""
        return self._recording.matrix_bytes

    @property
    def gpus_per_cell(self) -> int:
        return gpus_per_cell(self._pod.gpu_total, len(self.traffic_bytes))

    @property
    def bin_end_us(self) -> NDArray[np.float64]:
        return self._recording.bin_end_ps / 1e6

    @property
    def busy(self) -> dict[str, NDArray[np.float64]]:
        """For compute, the ports and HBM: rank × bin, the busy share of the bin."""
        widths_ps = np.maximum(np.diff(self._recording.bin_end_ps, prepend=0), 1)
        shares = np.clip(self._recording.busy_ps / widths_ps, 0, 1)
        return dict(zip(RESOURCES, shares.swapaxes(0, 1), strict=True))

    def to_dict(self) -> dict[str, Any]:
        times_us = (self._recording.activity_ps.T / 1e6).tolist()
        percents = {
            key: np.rint(100 * share).astype(int).tolist() for key, share in self.busy.items()
        }
        return {
            **{key: getattr(self, key) for key in _SHORT},
            "links": self.links.records() if self.links else None,
            "per_gpu": {
                "gpu": list(self._mapping.gpus),
                **(self.links.loads(np.array(self._mapping.gpus)) if self.links else {}),
                **dict(zip(("compute_us", "overlapped_us", "exposed_us"), times_us, strict=True)),
            },
            "utilisation_over_time": {"end_us": self.bin_end_us.tolist(), "busy_pct": percents},
            "traffic_matrix": {
                "gpus_per_cell": self.gpus_per_cell,
                "bytes": self.traffic_bytes.tolist(),
            },
        }


_SHORT = (
    *("verdict", "limit", "remedy", "critical_path_us", "communication_us", "deepest_queue"),
    *("network", "twice_the_lanes"),
)
