"""What some of the GPUs did during the first iteration, and a close-up of one."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from simcore.model.arrays import Ints
from simcore.model.operations import OpType
from simcore.reports.axes import legend, rows, shades, time_axis
from simcore.reports.page import Section, Table
from simcore.reports.svg import SMOOTH, Chart, is_narrow, width_of
from simcore.reports.theme import BLUE, ORANGE
from simcore.reports.words import share, short, time
from simcore.results.result import Result
from simcore.units import counted

_MOST_GPUS = 8
_MOST_NAMES = 6
_REACH = 8  # of the close-up to each side, in mean durations of an operation
_KINDS = {"compute (upper)": BLUE, "communication (lower)": ORANGE}
_ROW = 26  # pixels

_Strip = tuple[NDArray[np.float64], str]  # the busy share of each bin, and a colour


@dataclass(frozen=True)
class _Track:
    """The operations that a GPU began, by their start. An unfinished one ends with the run."""

    gpu: int
    start_ps: Ints
    end_ps: Ints
    name: Ints
    communicates: NDArray[np.bool_]

    @classmethod
    def of(cls, run: Result, rank: int) -> "_Track":
        (start, end), ops = run.timings_ps(rank)[0].T, run.workload.per_rank[rank].graph.ops
        end = np.where(end < 0, run.sim_time_ps, end)
        kept = np.flatnonzero((start >= 0) & (end > start) & (ops["type"] != OpType.HOST))
        kept = kept[np.argsort(start[kept], kind="stable")]
        communicates = ops["type"][kept] != OpType.COMPUTE
        return cls(run.mapping[rank], start[kept], end[kept], ops["name"][kept], communicates)

    def busy(self, which: NDArray[np.bool_], edges_ps: NDArray[np.float64]) -> NDArray[np.float64]:
        """The share of each bin in which any of those operations is under way."""
        if not which.any():
            return np.zeros(len(edges_ps) - 1)
        end = np.maximum.accumulate(self.end_ps[which])
        start = np.maximum(self.start_ps[which], np.r_[0, end[:-1]])
        done = np.cumsum(end - start)
        times, totals = np.c_[start, end].ravel(), np.c_[done - (end - start), done].ravel()
        return np.asarray(np.diff(np.interp(edges_ps, times, totals)) / np.diff(edges_ps))


def section(run: Result, topic: str = "Timeline", beside: Iterable[Result] = ()) -> Section:
    """The time axis is long enough for the runs `beside` this one too."""
    tracks = sorted((_Track.of(run, rank) for rank in _ranks(run)), key=lambda track: track.gpu)
    if not any(len(track.name) for track in tracks):
        return Section(topic, "No operation takes any time on the GPUs looked at")
    end_ps, span_ps = _first_end_ps(run), max(map(_first_end_ps, (run, *beside)))
    near, op = _longest(tracks)
    moment, reach = int(near.end_ps[op]), int(_REACH * (near.end_ps - near.start_ps).mean())
    window = max(moment - reach, int(near.start_ps[0])), min(moment + reach, int(near.end_ps.max()))
    inside = np.minimum(near.end_ps, window[1]) - np.maximum(near.start_ps, window[0])
    longest_first = near.name[np.argsort(-inside, kind="stable")[: np.count_nonzero(inside > 0)]]
    names = list(dict.fromkeys([near.name[op], *longest_first]))[:_MOST_NAMES]
    heights = _ROW * len(tracks), _ROW * len(names)

    def draw(figure: Figure) -> None:
        above, below = figure.subplots(2, height_ratios=heights)
        edges = np.linspace(0, span_ps, 2 * int(width_of(figure)))
        lanes = [
            [
                (track.busy(~track.communicates, edges), BLUE),
                (track.busy(track.communicates, edges), ORANGE),
            ]
            for track in tracks
        ]
        _strips(above, lanes, span_ps)
        for label, colour in _KINDS.items():
            above.fill([], [], color=colour, label=label)
        legend(figure, 1)
        rows(above, [f"GPU {track.gpu}" for track in tracks])
        time_axis(above.xaxis, "simulated time", span_ps / 1e6)
        edges, lanes = np.linspace(*window, len(edges)), []
        for name in names:
            named = near.name == name
            lanes.append(
                [(near.busy(named, edges), ORANGE if near.communicates[named][0] else BLUE)]
            )
        _strips(below, lanes, window[1] - window[0])
        room = 12 if is_narrow(figure) else 22
        rows(below, [short(run.workload.names[name], room) for name in names])
        below.set_title(f"Close-up of GPU {near.gpu}", weight="bold")
        figure.set_layout_engine("constrained", hspace=0.08)
        time_axis(below.xaxis, "time into the close-up", (window[1] - window[0]) / 1e6)

    whole = np.array([0.0, end_ps])
    cells = []
    for track in tracks:
        kinds = ~track.communicates, track.communicates, track.name >= 0
        compute, communication, either = (track.busy(kind, whole)[0] for kind in kinds)
        idle = max(round(1 - either, 9), 0)
        cells.append((f"GPU {track.gpu}", *map(share, (compute, communication, idle))))
    kind = "communication" if near.communicates[op] else "operation"
    length = time((near.end_ps[op] - near.start_ps[op]) / 1e6)
    sample = f"{len(tracks)} of {run.workload.ranks:,} GPUs, the last to finish among them"
    return Section(
        topic,
        f"The first iteration takes {time(end_ps / 1e6)}"
        if run.iterations
        else f"The first iteration is still under way at {time(end_ps / 1e6)}",
        f"{sample if len(tracks) < run.workload.ranks else counted(len(tracks), 'GPU')}. Where "
        "operations are too short to draw, a fainter shade is a smaller share of the time. The "
        f"close-up begins at {time(window[0] / 1e6)}, around the end of the longest {kind} on "
        f"these GPUs: {short(run.workload.names[near.name[op]])}, {length}.",
        Chart("Compute and communication on each GPU over time", sum(heights) + 180, draw),
        [Table("Share of that time", ("GPU", "Compute", "Communication", "Neither"), cells)],
    )


def _first_end_ps(run: Result) -> int:
    return int(run.iteration_end_ps[0]) if run.iterations else run.sim_time_ps


def _ranks(run: Result) -> list[int]:
    """The last to finish, one with a fault, and others evenly spread."""
    ends = run.timeline.iteration_end_ps[0]
    last = int(np.where(ends < 0, np.iinfo(np.int64).max, ends).argmax())
    faulty = {fault.gpu for fault in run.pod.faults}
    wanted = [last, *[rank for rank, gpu in enumerate(run.mapping) if gpu in faulty][:1]]
    spread = np.linspace(0, len(ends) - 1, _MOST_GPUS).round().astype(int).tolist()
    for rank in dict.fromkeys(wanted):  # in the place of its nearest
        spread.pop(int(np.abs(np.array(spread) - rank).argmin()))
    return list(range(len(ends))) if len(ends) <= _MOST_GPUS else sorted({*wanted, *spread})


def _longest(tracks: list[_Track]) -> tuple[_Track, int]:
    """The longest communication or, without any, the longest operation."""
    compute_only = not any(track.communicates.any() for track in tracks)
    lengths = [
        (track.end_ps - track.start_ps) * (track.communicates | compute_only) for track in tracks
    ]
    index = int(np.argmax([track_lengths.max(initial=0) for track_lengths in lengths]))
    return tracks[index], int(lengths[index].argmax())


def _strips(axes: Axes, lanes: list[list[_Strip]], span_ps: int) -> None:
    """One image, so that its size does not depend on the number of operations."""
    image = np.zeros((len(lanes), _ROW, len(lanes[0][0][0]), 4))
    for pixels, strips in zip(image, lanes, strict=True):
        height = (_ROW - 6) // len(strips)
        for index, (busy, colour) in enumerate(strips):
            pixels[4 + index * height :][: height - 1] = shades(colour)(busy)
    extent = 0, span_ps / 1e6, len(lanes) - 0.5, -0.5
    axes.imshow(np.concatenate(image), extent=extent, gid=SMOOTH)
    axes.grid(False)
