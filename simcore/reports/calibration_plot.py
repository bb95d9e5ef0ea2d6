"""Measured against simulated bus bandwidth, with the error below each collective."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from simcore.analysis.calibration.calibrate import Calibrated
from simcore.analysis.calibration.points import MeasuredCase
from simcore.bindings.nccl_tests.measurements import bus_factor
from simcore.io.markers import PLOT_CREATOR
from simcore.reports.charts import COLOURS, MARKERS, image, look
from simcore.units import format_size


def plot(calibrated: Calibrated, kind: str) -> bytes:
    """The content of an `svg`, `pdf` or `png` file."""
    curves: dict[MeasuredCase, list[tuple[float, ...]]] = {}
    for point, time_us in zip(calibrated.points, calibrated.after_us, strict=True):
        row = point.case.size_bytes, point.time_us, time_us
        curves.setdefault(point.case.curve, []).append(row)
    names = sorted({curve.collective for curve in curves})
    series = sorted({curve._replace(collective="") for curve in curves})
    with look():
        figure = Figure((max(2.9 * len(names), 6), 4.8), dpi=130, layout="constrained")
        above, below = figure.subplots(
            2, len(names), sharex=True, sharey="row", squeeze=False, height_ratios=(2, 1)
        )
        legend = {}
        for curve, rows in curves.items():
            index, column = (
                series.index(curve._replace(collective="")),
                names.index(curve.collective),
            )
            lap = index // len(COLOURS)
            size, measured_us, simulated_us = np.array(sorted(rows)).T
            bus_kB = size / 1e3 * bus_factor(curve.collective, curve.gpus)
            dots = {
                "marker": MARKERS[(index + lap) % len(MARKERS)],
                "ms": 3.5,
                "mfc": "none",
                "mew": 0.7,
            }
            line = {"color": COLOURS[index % len(COLOURS)], "lw": 1.2}
            above[column].plot(size, bus_kB / simulated_us, **line)
            above[column].plot(size, bus_kB / measured_us, ls="", **line, **dots)
            below[column].plot(size, 100 * (simulated_us / measured_us - 1), ls="", **line, **dots)
            (legend[series[index]],) = above[column].plot([], **line, **dots)
        for name, upper, lower in zip(names, above, below, strict=True):
            _label(name, upper, lower)
        above[0].set_ylabel("bus bandwidth (GB/s)")
        above[0].set_ylim(bottom=0)
        below[0].set_ylabel("error in time (%)")
        labels = [f"{one.where}, {one.algorithm}".removesuffix(", auto") for one in series]
        columns = int(figure.get_figwidth() / (0.6 + 0.07 * max(map(len, labels))))
        figure.legend(
            [legend[key] for key in series], labels, loc="outside lower center", ncols=columns
        )
        figure.suptitle(f"{calibrated.pod.name[:60]}: measured (marks) and simulated (lines)")
        return image(figure, kind, PLOT_CREATOR)


def _label(name: str, upper: Axes, lower: Axes) -> None:
    upper.set_title(name)
    lower.axhspan(-10, 10, color="#ececec", zorder=0)
    lower.set_xlabel("size")
    lower.set_xscale("log", base=2)
    low, high = lower.get_xlim()
    base = 2**10 if high / low > 2**22 else 2**5 if high / low > 2**11 else 2**2
    lower.xaxis.set_major_locator(LogLocator(base))
    lower.xaxis.set_minor_locator(NullLocator())
    lower.xaxis.set_major_formatter(FuncFormatter(lambda size, _: format_size(size)))
