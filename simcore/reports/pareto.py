"""A sweep's speed against its cost."""

from matplotlib.figure import Figure

from simcore.reports.axes import count_axis, legend
from simcore.reports.page import Section, Table
from simcore.reports.ranked_points import RankedPoints
from simcore.reports.svg import Chart, width_of
from simcore.reports.theme import BLUE, GREY, ORANGE, PAPER
from simcore.reports.words import number, sentence
from simcore.units import counted

_HEIGHT = 360
_MOST_ROWS = 14


def section(points: RankedPoints) -> Section:
    metric, chosen = points.metric, points.chosen
    tied = [point for point in points.ranked if point.pareto] or points.ranked[:1]
    # Of points that tie, the first stands for all.
    by_cost = {point.figure("cost"): point for point in tied[::-1]}
    front = [by_cost[cost] for cost in sorted(by_cost)]
    last = len(front) - 1
    listed = {round(last * step / (_MOST_ROWS - 2)) for step in range(_MOST_ROWS - 1)}
    listed |= {index for index, point in enumerate(front) if point is chosen}
    right = 1.1 * max(point.figure("cost") for point in points.ranked) or 1
    cheapest = front[0].figure("cost")
    left = 0 if cheapest > right / 14 else -right / 14  # room for the first number
    top = 1.12 * max(point.figure(metric) for point in points.ranked) or 1

    def draw(figure: Figure) -> None:
        axes, width = figure.subplots(), width_of(figure) - 70

        def spot(cost: float, value: float, pixels: float) -> tuple[int, int]:
            x, y = cost / (right - left) * width, value / top * (_HEIGHT - 80)
            return round(x / pixels), round(y / pixels)

        def mark(places: list[tuple[float, float]], shape: str, **style: object) -> None:
            # Marks that would cover each other are drawn once, which bounds the page.
            if distinct := {spot(*place, 4): place for place in places}:
                (marks,) = axes.plot(*zip(*distinct.values(), strict=True), shape, clip_on=False)
                marks.update(style)

        steps = [(point.figure("cost"), point.figure(metric)) for point in front]
        others = [
            (point.figure("cost"), point.figure(metric))
            for point in points.ranked
            if not point.pareto
        ]
        mark(others, "o", mec=GREY, mfc="none", ms=6, label="beaten")
        mark(steps, "s-", color=BLUE, ds="steps-post", ms=7, label="Pareto front")
        if chosen and getattr(chosen, metric) is not None:
            star = [(chosen.figure("cost"), chosen.figure(metric))]
            mark(star, "*", color=ORANGE, mec=PAPER, ms=21, label="recommended")
        taken = (-99, -99)
        for index in sorted(listed):  # on the side of the front where no point can lie
            x, y = spot(*steps[index], 1)
            if abs(x - taken[0]) > 9 * len(str(last + 1)) + 4 or abs(y - taken[1]) > 16:
                offset, taken = (-8, 6 if points.is_rate else -16), (x, y)
                axes.annotate(
                    str(index + 1),
                    steps[index],
                    offset,
                    textcoords="offset points",
                    ha="right",
                    weight="bold",
                )
        axes.set(xlim=(left, right), ylim=(0, top))
        count_axis(axes.xaxis, f"cost ({points.cost_unit})")
        points.label_axis(axes.yaxis)
        legend(figure)

    cheap, fast = front[0], front[-1]
    finding = f"The fastest is also the cheapest: {points.phrase(fast)}"
    finding += f" for {number(fast.cost)} {points.cost_unit}"
    if last:
        more = f"{number(fast.figure('cost') - cheap.figure('cost'))} more {points.cost_unit}"
        finding = f"Going from {points.figure(cheap)} to {points.phrase(fast)} costs {more}"
    note = (
        f"The front holds {len(tied):,} of {counted(len(points.ranked), 'point')}: no other is as "
        "fast for less, or faster for as much. The numbers are those of the table"
    )
    if len(front) < len(tied):
        note += ", where points that tie have one row"
    if len(listed) < len(front):
        note += ", which lists an even sample"
    cells = [
        (
            f"{index + 1} ★" if point is chosen else str(index + 1),
            *points.cells(point, points.varied),
            number(point.cost),
            points.figure(point),
        )
        for index, point in enumerate(front)
        if index in listed
    ]
    columns = "No.", *points.headers(points.varied), "Cost", sentence(points.metric_name)
    chart = Chart(f"Each point's {points.metric_name} against its cost", _HEIGHT, draw)
    return Section(
        "Pareto front",
        finding,
        f"{note}.",
        chart,
        [Table("The front", columns, cells, len(columns) - 2)],
    )
