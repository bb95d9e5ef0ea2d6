"""A sweep as a grid over two of its fields: lanes × rate, where those are swept."""

from collections import defaultdict
from statistics import fmean, pvariance

import numpy as np

from simcore.analysis.sweep.ranking import cell
from simcore.analysis.sweep.sweep_json import PointResult
from simcore.reports.heatmap import MOST_CELLS, Side, heatmap
from simcore.reports.page import Section, Table
from simcore.reports.ranked_points import RankedPoints
from simcore.reports.words import compact, number, sentence, short, time

_LANES, _RATE = "link.lanes", "link.lane_rate_gbps"
_MOST_ROWS = 12


def section(points: RankedPoints) -> Section:
    order = sorted(
        points.varied, key=lambda key: (key != _LANES, key != _RATE, -_effect(points, key))
    )
    fields, further = order[:2], order[2:]
    sides = [Side.of(key, (p.values[key] for p in points.document.points)) for key in fields]
    down, across = (*sides, Side(points.metric_name, [""], {}))[:2]

    def place_of(point: PointResult) -> tuple[int, int]:
        row, column, *_ = *(side.place(point.values[side.title]) for side in sides), 0
        return row, column

    best = {place_of(point): point for point in points.ranked[::-1]}
    values = np.full((len(down.labels), len(across.labels)), np.nan)
    for place, point in best.items():
        values[place] = point.figure(points.metric)

    note = f"Each cell is the {points.metric_name} of a point; a stronger shade is faster."
    if further:
        others = short(", ".join(further), 200)
        note += f" Over the further fields ({others}), a cell shows its fastest point."
    if any(len(side.places) > MOST_CELLS for side in (down, across)):
        note += " Neighbouring values share a cell, which shows the fastest of them."
    if len(best) < values.size:
        note += " A cell without a figure has no point that ran."
    if points.chosen:
        note += " The frame is on the recommended point's cell."
    shown = [point for point in points.ranked if best[place_of(point)] is point]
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
    chart = heatmap(
        f"A grid of {points.metric_name} by {short(' and '.join(fields))}",
        (down, across),
        values,
        compact if points.is_rate else time,
        points.label_axis,
        place_of(points.chosen) if points.chosen else None,
        are_times=not points.is_rate,
    )
    table = Table("The cells, fastest first", columns, cells, len(columns) - 2, _MOST_ROWS)
    return Section(topic, finding, note, chart, [table])


def _effect(points: RankedPoints, field: str) -> float:
    """The variance of the metric that the field's value explains."""
    groups = defaultdict(list)
    for point in points.ranked:
        groups[cell(point.values[field])].append(point.figure(points.metric))
    return pvariance([mean for group in groups.values() for mean in [fmean(group)] * len(group)])
