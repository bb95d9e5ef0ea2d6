"""The figures of a fabric's links, and what would relieve the one that hurts most."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simcore.model.arrays import Ints
from simcore.results.link_recording import LinkRecording
from simcore.units import format_size

Floats = NDArray[np.float64]

_BUSY, _STALLED, _QUEUED = range(3)


class Links:
    """Arrays are by real link, in the order of `ends`. `docs/fabric.md` defines the figures."""

    def __init__(self, recording: LinkRecording) -> None:
        self.recording = recording
        self._figures = recording.simulated[recording.part_of]
        self._time_ps = max(int(recording.bin_end_ps[-1]), 1)

    def name_of(self, link: int) -> str:
        return " → ".join(self.recording.names[node] for node in self.recording.ends[link])

    @cached_property
    def ends(self) -> list[tuple[str, str]]:
        names = self.recording.names
        return [(names[source], names[target]) for source, target in self.recording.ends.tolist()]

    @cached_property
    def job_bytes(self) -> Ints:
        """Job × link."""
        return np.rint(self.recording.carried[:, self.recording.part_of]).astype(np.int64)

    @cached_property
    def bytes(self) -> Ints:
        return np.asarray(self.job_bytes.sum(axis=0))

    @cached_property
    def utilisation(self) -> Floats:
        return np.minimum(self._means[:, _BUSY], 1)

    @property
    def stalled(self) -> Floats:
        """The share of the run in which it had lines to send, and no credit."""
        return self._means[:, _STALLED]

    @property
    def bin_end_us(self) -> Floats:
        return self.recording.bin_end_ps / 1e6

    def over_time(self) -> dict[str, Floats]:
        """Link × bin: `utilisation`, `stalled` and `queue_B`."""
        widths_ps = np.maximum(np.diff(self.recording.bin_end_ps, prepend=0), 1)
        busy, stalled, queued = (self.recording.totals.T / widths_ps)[:, self.recording.part_of]
        shares = {"utilisation": np.clip(busy, 0, 1), "stalled": np.clip(stalled, 0, 1)}
        return shares | {"queue_B": np.maximum(queued, 0)}

    @cached_property
    def _means(self) -> Floats:
        # Bin by bin, since the order in which NumPy sums floats depends on the CPU.
        totals = np.add.accumulate(self.recording.totals)[-1]
        return np.asarray(np.maximum(totals[self.recording.part_of], 0) / self._time_ps)

    def most_loaded(self, count: int) -> list[dict[str, Any]]:
        """Records of the busiest, and then of those that stalled longest.

        One stands for all that are `alike`, to a hundredth of the run.
        """
        shares = np.array([self.utilisation, self.stalled]).T
        order = np.argsort(-self.utilisation.round(6), kind="stable")
        order = order[self.bytes[order] > 0]
        _, first, counts = np.unique(
            np.rint(100 * shares[order]), axis=0, return_index=True, return_counts=True
        )
        alike = dict(zip(order[first].tolist(), counts.tolist(), strict=True))
        busiest = order[np.sort(first)].tolist()
        blocked = sorted(busiest, key=lambda link: -round(self.stalled.item(link), 6))[: count // 2]
        blocked = [link for link in blocked if self.stalled[link] >= 0.005]
        links = [*dict.fromkeys([*busiest[: count - len(blocked)], *blocked, *busiest])][:count]
        rows = zip(self.records(np.array(links, int)), links, strict=True)
        return [row | {"link": link, "alike": alike[link]} for row, link in rows]

    def records(self, used: Ints | None = None) -> list[dict[str, Any]]:
        """One for each of these links, or for each that was used."""
        if used is None:
            used = np.flatnonzero((self.bytes > 0) | (self.utilisation > 0))
        sizes = {
            "mean_queue_B": self._means[:, _QUEUED],
            "deepest_queue_B": self._figures["deepest"],
            "deepest_buffer_B": self._figures["fullest"],
        }
        columns = {
            "source": [self.ends[link][0] for link in used.tolist()],
            "target": [self.ends[link][1] for link in used.tolist()],
            "bytes": self.bytes[used].tolist(),
            "utilisation": self.utilisation[used].round(6).tolist(),
            "stalled_us": (np.rint(self.stalled[used] * self._time_ps) / 1e6).tolist(),
            **{key: np.rint(size[used]).astype(np.int64).tolist() for key, size in sizes.items()},
            "buffer_B": [size or None for size in self._figures["buffer_bytes"][used].tolist()],
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def loads(self, gpus: Ints) -> dict[str, list[Any]]:
        """For each of those GPUs: the most loads in flight, and its time at their limit."""
        readers = self.recording.readers[gpus]
        rows = self.recording.simulated[readers]
        stalled_ps = np.add.accumulate(self.recording.totals[:, readers, _STALLED])[-1]
        return {
            "most_loads": np.rint(rows["fullest"] / rows["line_bytes"]).astype(int).tolist(),
            "at_load_limit_us": (np.rint(stalled_ps) / 1e6).tolist(),
        }

    @property
    def deepest_queue(self) -> dict[str, Any] | None:
        link = int(self._figures["deepest"].argmax())
        figures, gpus = self._figures[link], len(self.recording.readers)
        if figures["deepest"] < figures["line_bytes"]:
            return None
        return {
            "gpu": next(
                (int(node) for node in self.recording.ends[link][::-1] if node < gpus), None
            ),
            "link": list(self.ends[link]),
            "bytes": round(float(figures["deepest"])),
            "time_us": float(figures["deepest_at_ps"]) / 1e6,
        }

    def busiest(self, *, remote: bool) -> int:
        """Among the wires inside the pods, or between them."""
        wires = len(self.ends) - len(self.recording.readers)
        shares = np.where(self._figures["remote"] == remote, self.utilisation.round(6), -1)
        return int(shares[:wires].argmax())

    def buffer_remedy(self) -> dict[str, Any]:
        """The `link` that backpressure held up most, the one it waited `behind`, and `enough_B`.

        A buffer is enough if it covers the credit loop. If it does already, it must also take what
        any link could have sent during its longest stall.
        """
        figures = self._figures
        link = int((figures["blamed_ps"]).argmax())
        alike = figures[figures["remote"] == figures["remote"][link]]
        behind = None
        enough_B = int(alike["loop_bytes"].max())
        if figures["buffer_bytes"][link] >= figures["loop_bytes"][link]:
            behind = list(self.ends[self._root_of(link)])
            most = (alike["buffer_bytes"] + alike["longest_stall_ps"] * alike["Bps"] / 1e12).max()
            enough_B = 1 << (math.ceil(most) - 1).bit_length()
        return {
            "limit": "backpressure",
            "link": list(self.ends[link]),
            "behind": behind,
            "field": "scale_out.buffer_B" if figures["remote"][link] else "fabric.buffer_B",
            "actual": int(figures["buffer_bytes"][link]),
            "enough": enough_B,
        }

    def _root_of(self, link: int) -> int:
        """Follows the longest queues downstream, to a link that is busier than it is stalled."""
        source, target = self.recording.ends.T
        seen = {link}
        while len(onward := np.flatnonzero(source == target[link])):
            if target[link] < len(self.recording.readers):  # a GPU only stores
                return int(onward[-1])
            link = int(onward[self._means[onward, _QUEUED].argmax()])
            if link in seen or self.stalled[link] < self.utilisation[link] / 10:
                break
            seen.add(link)
        return link

    def window_remedy(self) -> dict[str, Any]:
        """The `gpu` that was longest at its limit, and the window that keeps its ports busy."""
        readers = self.recording.readers
        busy_ps, stalled_ps, _ = np.add.accumulate(self.recording.totals[:, readers])[-1].T
        gpu = int(stalled_ps.argmax())
        reader = self.recording.simulated[readers[gpu]]
        actual = int(reader["buffer_bytes"] // reader["line_bytes"])
        enough = int(self.recording.round_trip_loads[0])
        if actual >= enough:  # queues have made the round trips longer
            enough = math.ceil(actual * (1 + stalled_ps[gpu] / max(busy_ps[gpu], 1)))
        figures = {"field": "fabric.max_loads", "actual": actual, "enough": enough}
        return {"limit": "window", "gpu": gpu, **figures}


def remedy_text(remedy: dict[str, Any]) -> str:
    actual, enough, field = remedy["actual"], remedy["enough"], remedy["field"]
    if remedy["limit"] == "window":
        return (
            f"GPU {remedy['gpu']} waits at its window of {actual:,} loads, and {field} of "
            f"{enough:,} would be enough"
        )
    cause = "is less than its credit loop"
    if remedy["behind"]:
        cause = f"fills with lines that wait for {' → '.join(remedy['behind'])}"
    # Rounded up, so that the size as shown is enough too.
    unit = 1 << 10 * max((enough.bit_length() - 4) // 10, 1)
    return (
        f"the buffer of {' → '.join(remedy['link'])}, {format_size(actual)}, {cause}, and {field} "
        f"of {format_size(-(-enough // unit) * unit)} would be enough"
    )
