"""What the charts share: axes of times and rates, lines that differ in more than colour, shades."""

from collections.abc import Sequence
from typing import Any, cast

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from simcore.reports.charts import MARKERS
from simcore.reports.svg import is_narrow
from simcore.reports.theme import INK, SERIES
from simcore.reports.words import compact
from simcore.units import format_time

_DASHES = ("-", "--", "-.", ":", (0, (6, 1, 1, 1, 1, 1)), (0, (8, 3)))


def round_ticks(axis: Axis) -> None:
    """The tick count follows the figure's width, since the axes' width changes in the layout."""
    figure = cast(Figure, axis.figure)
    most = 4 if axis is axis.axes.xaxis and is_narrow(figure) else 7
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]))


def time_axis(axis: Axis, label: str, most_us: float) -> None:
    unit = format_time(most_us).split()[1]
    scale = {"s": 1e6, "ms": 1e3, "µs": 1, "ns": 1e-3}[unit]
    round_ticks(axis)
    axis.set_major_formatter(FuncFormatter(lambda us, _: f"{us / scale:,.6g}"))
    axis.set_label_text(f"{label} ({unit})")


def log_time_axis(axis: Axis, label: str, ratio: float) -> None:
    """For an axis that is logarithmic, and whose ends are `ratio` apart."""
    axis.set_major_locator(LogLocator(subs=(1, 3) if ratio < 300 else (1,), numticks=5))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda us, _: format_time(us)))
    axis.set_label_text(f"{label} (log scale)")


def count_axis(axis: Axis, label: str) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    axis.set_major_formatter(FuncFormatter(lambda value, _: compact(value)))
    axis.set_label_text(label)


def rows(axes: Axes, labels: Sequence[str]) -> None:
    """Row i lies at y = i, counted from the top."""
    axes.set_yticks(range(len(labels)), labels, color=INK)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")
    axes.spines["left"].set_visible(False)


def line(index: int, **more: Any) -> dict[str, Any]:
    return {"color": SERIES[index], "ls": _DASHES[index], "marker": MARKERS[index], "ms": 6} | more


def legend(figure: Figure, narrow_columns: int = 2) -> None:
    figure.legend(loc="outside upper left", ncols=narrow_columns if is_narrow(figure) else 6)


def shades(colour: str, faintest: float = 0, strongest: float = 1) -> LinearSegmentedColormap:
    """From clear to solid, so that an image suits light and dark paper alike."""
    ends = [to_rgba(colour, faintest), to_rgba(colour, strongest)]
    return LinearSegmentedColormap.from_list("", ends)
