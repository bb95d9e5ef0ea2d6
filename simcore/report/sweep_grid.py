"""A sweep as a grid over two of its fields: lanes × rate, where those are swept."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean, pvariance

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from simcore.analysis.sweep.ranking import cell
from simcore.analysis.sweep.sweep_json import PointResult
from simcore.report.axes import shades
from simcore.report.page import Section, Table
from simcore.report.ranked_points import RankedPoints
from simcore.report.svg import Chart, is_narrow, width_of
from simcore.report.theme import BLUE, MUTED, ORANGE, PAPER
from simcore.report.words import NOTHING, number, sentence, short

_LANES, _RATE = "link.lanes", "link.lane_rate_gbps"
_MOST_CELLS = 48  # along a side; beyond that, neighbouring values share a cell
_MOST_ROWS = 12


@dataclass(frozen=True)
class _Side:
    field: str | None  # None across a sweep of one field
    labels: list[str]
    places: dict[str, int]

    @classmethod
    def of(cls, points: RankedPoints, field: str | None) -> "_Side":
        if field is None:
            return cls(None, [""], {})
        every = (point.values[field] for point in points.document.points)
        values = list({cell(value): value for value in every}.values())
        if all(isinstance(value, int | float) for value in values):
            values.sort()
        texts, stride = list(map(cell, values)), -(-len(values) // _MOST_CELLS)
        return cls(field, texts[::stride], {text: at // stride for at, text in enumerate(texts)})

    def place(self, point: PointResult) -> int:
        return 0 if self.field is None else self.places[cell(point.values[self.field])]

    def ticks(self, room: int, letters: int) -> tuple[range, list[str]]:
        stride = -(-len(self.labels) // max(room, 1))
        labels = [short(label, letters) for label in self.labels[::stride]]
        return range(0, len(self.labels), stride), labels


def section(points: RankedPoints) -> Section:
    order = sorted(
        points.varied, key=lambda key: (key != _LANES, key != _RATE, -_effect(points, key))
    )
    fields, further = order[:2], order[2:]
    down, across = (_Side.of(points, field) for field in [*fields, None][:2])
    best = {(down.place(point), across.place(point)): point for point in points.ranked[::-1]}
    values = np.full((len(down.labels), len(across.labels)), np.nan)
    for place, point in best.items():
        values[place] = point.figure(points.metric)
    height = 60 + min(56 * len(down.labels), 360)

    def draw(figure: Figure) -> None:
        axes, letters = figure.subplots(), 10 if is_narrow(figure) else 24
        ticks, labels = down.ticks((height - 60) // 20, letters)
        axes.set_yticks(ticks, labels)
        room = width_of(figure) - 40 - 7 * max(map(len, labels))
        widest = min(max(map(len, across.labels)), letters)
        axes.set_xticks(*across.ticks(int(room / (8 * widest + 10)), letters))
        written = room / len(across.labels) >= 60 and len(down.labels) <= 18
        shade = shades(BLUE, 0.06, 0.5 if written else 1)
        # Times crowd at the fast end, which the root opens up.
        cmap, power = (shade, 1) if points.is_rate else (shade.reversed(), 0.5)
        image = axes.imshow(values, cmap=cmap, norm=PowerNorm(power))
        if written:
            for row, column in np.ndindex(values.shape):
                text = points.brief(best[row, column]) if (row, column) in best else NOTHING
                axes.text(column, row, text, ha="center", va="center")
            axes.set_xticks(np.arange(len(across.labels) - 1) + 0.5, minor=True)
            axes.set_yticks(np.arange(len(down.labels) - 1) + 0.5, minor=True)
            axes.grid(which="minor", color=PAPER, lw=3)
        else:
            points.label_axis(figure.colorbar(image).ax.yaxis)
        if chosen := points.chosen:
            corner = across.place(chosen) - 0.5, down.place(chosen) - 0.5
            axes.add_patch(
                Rectangle(corner, 1, 1, fc="none", ec=ORANGE, lw=3, zorder=5, clip_on=False)
            )
        axes.grid(False, which="major")
        axes.tick_params(which="both", length=0, labelcolor=MUTED)
        axes.spines[:].set_visible(False)
        axes.set_xlabel(short(across.field or points.metric_name, 30))
        axes.set_ylabel(short(down.field, height // 8))

    note = f"Each cell is the {points.metric_name} of a point; a stronger shade is faster."
    if further:
        others = short(", ".join(further), 200)
        note += f" Over the further fields ({others}), a cell shows its fastest point."
    if any(len(side.places) > _MOST_CELLS for side in (down, across)):
        note += " Neighbouring values share a cell, which shows the fastest of them."
    if len(best) < values.size:
        note += " A cell without a figure has no point that ran."
    if points.chosen:
        note += " The frame is on the recommended point's cell."
    shown = [
        point for point in points.ranked if best[down.place(point), across.place(point)] is point
    ]
    cells = [
        (*points.cells(point, order), number(point.cost), points.figure(point)) for point in shown
    ]
    columns = *points.headers(order), "Cost", sentence(points.metric_name)
    finding = f"Every cell gives {points.phrase(shown[0])}"
    if points.figure(shown[0]) != points.figure(shown[-1]):
        finding = (
            f"Best is {points.phrase(shown[0])} at {points.settings(shown[0], fields)}; "
            f"the worst cell has {points.phrase(shown[-1])}"
        )
    topic = "Lanes × rate" if fields == [_LANES, _RATE] else "Grid"
    chart = Chart(f"A grid of {points.metric_name} by {short(' and '.join(fields))}", height, draw)
    table = Table("The cells, fastest first", columns, cells, len(columns) - 2, _MOST_ROWS)
    return Section(topic, finding, note, chart, [table])


def _effect(points: RankedPoints, field: str) -> float:
    """The variance of the metric that the field's value explains."""
    groups = defaultdict(list)
    for point in points.ranked:
        groups[cell(point.values[field])].append(point.figure(points.metric))
    return pvariance([mean for group in groups.values() for mean in [fmean(group)] * len(group)])
