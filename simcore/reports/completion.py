"""How long communication takes: the distribution, and its tail."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from simcore.model.arrays import Ints
from simcore.reports.axes import count_axis, legend, line, log_time_axis, time_axis
from simcore.reports.page import Section, Table
from simcore.reports.svg import Chart
from simcore.reports.theme import BLUE, PAPER
from simcore.reports.words import time
from simcore.results.result import Result
from simcore.units import counted

_TOPIC = "Completion times"
_PERCENTILES = {"p50": 0.5, "p95": 0.05, "p99": 0.01}  # the share that takes longer


def section(runs: dict[str, Result]) -> Section:
    """Of one run, or of several by their labels."""
    every = {
        label: np.sort(run.completions_ps[run.completions_ps >= 0]) for label, run in runs.items()
    }
    samples = {label: times_ps for label, times_ps in every.items() if times_ps.any()}
    if not samples:
        return Section(_TOPIC, "No communication that takes time has ended")
    least = min(times_ps[times_ps > 0][0] for times_ps in samples.values()) / 1e6
    most = max(times_ps[-1] for times_ps in samples.values()) / 1e6
    log = most > 50 * least
    limits = (least / 1.3, most * 1.3) if log else (0, most * 1.05)

    def draw(figure: Figure) -> None:
        if len(runs) == 1:
            above, axes = figure.subplots(2, sharex=True, height_ratios=(2, 3))
            edges = (np.geomspace if log else np.linspace)(limits[0], limits[1], 61)
            (only_ps,) = samples.values()
            counts, _ = np.histogram(np.maximum(only_ps / 1e6, edges[0]), edges)
            above.stairs(counts, edges, fill=True, color=BLUE)
            count_axis(above.yaxis, "operations")
        else:
            axes = figure.subplots()
        axes.set(xscale="log" if log else "linear", yscale="log", xlim=limits)
        for index, (label, run) in enumerate(runs.items()):
            if label in samples:
                _draw_tail(axes, samples[label], run, index, label if len(runs) > 1 else None)
        axes.set_ylim(min(0.5 / max(map(len, samples.values())), 0.08), 2)
        axes.yaxis.set_major_locator(LogLocator(numticks=6))
        axes.yaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter(FuncFormatter(lambda part, _: f"{100 * part:.6g}%"))
        axes.set_ylabel("as slow or slower")
        if log:
            log_time_axis(axes.xaxis, "completion time", limits[1] / limits[0])
        else:
            time_axis(axes.xaxis, "completion time", most)
        if len(runs) > 1:
            legend(figure, 3)
        figure.align_ylabels()

    tails = {label: runs[label].completion_us for label in samples}
    if len(runs) == 1:
        ((label, tail),) = tails.items()
        finding = f"Half of all communication ends within {time(tail['p50'])}"
        finding += f", and 99% within {time(tail['p99'])}"
        if least == most:
            finding = f"Communication takes {time(most)}, with no tail"
        rows: list[tuple[str, ...]] = [
            (key, time(us), f"{(us or 0) / tail['p50']:,.2f} ×" if tail["p50"] else "")
            for key, us in tail.items()
        ]
        caption = f"Of {counted(len(samples[label]), 'operation')}"
        table = Table(caption, ("Percentile", "Time", "Of the median"), rows)
    else:
        by_tail = sorted(tails, key=lambda label: tails[label]["p99"] or 0)
        low, high = by_tail[0], by_tail[-1]
        best, worst = time(tails[low]["p99"]), time(tails[high]["p99"])
        finding = f"The tail (p99) is {best}"
        finding += (
            f" in {low} and {worst} in {high}" if best != worst else f" in {', '.join(tails)}"
        )
        rows = [(label, *map(time, tail.values())) for label, tail in tails.items()]
        table = Table("Percentiles", ("Run", *_PERCENTILES, "max"), rows)
    note = (
        "A collective lasts from the first rank in to the last rank out, and a send until it is "
        "received. The curve is the share that takes at least that long, on a log scale that "
        "opens up the tail; its marks are p50 and, given enough operations, p95 and p99."
    )
    chart = Chart("The distribution of completion times", 330 if len(runs) == 1 else 280, draw)
    return Section(_TOPIC, finding, note, chart, [table])


def _draw_tail(axes: Axes, sorted_ps: Ints, run: Result, index: int, label: str | None) -> None:
    count, (left, right) = len(sorted_ps), axes.get_xlim()
    steps = np.r_[np.geomspace(1, count, 150), np.linspace(1, count, 150)]
    slower = np.unique(steps.round().astype(int))[::-1]
    times_us = np.maximum(sorted_ps[count - slower] / 1e6, left)
    floor = 1e-12  # off the chart, so that the curve drops at the slowest
    curve = np.r_[left, times_us, times_us[-1]], np.r_[1, slower / count, floor]
    axes.plot(*curve, ds="steps-pre", **line(index, marker=""))
    axes.plot([], label=label, **line(index))
    middle = (left * right) ** 0.5 if left else right / 2
    for key, part in _PERCENTILES.items():
        if part * count >= 0.5:
            point = max(run.completion_us[key] or 0, left), part
            axes.plot(*point, **line(index), mec=PAPER)
            if label is None:  # on the side where there is room, clear of the curve
                side = 1 if point[0] < middle else -1
                place = {"ha": "left", "va": "bottom"} if side > 0 else {"ha": "right", "va": "top"}
                text = f"{key} {time(run.completion_us[key])}"
                offset = 6 * side, 2 if side > 0 else -5
                axes.annotate(text, point, offset, textcoords="offset points").update(place)
