"""The page of a plan, from its JSON document."""

from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure

from simcore.analysis.planning.plan import described
from simcore.errors import read_warnings
from simcore.reports.axes import count_axis, legend
from simcore.reports.page import Page, Section, Table
from simcore.reports.svg import Chart, is_narrow
from simcore.reports.theme import BLUE, GREY, ORANGE, PAPER, TINT
from simcore.reports.words import NOTHING, number, sentence, share, short, time
from simcore.results.bottlenecks import LIMITS
from simcore.units import counted

_Json = dict[str, Any]

_MOST_BARS = 8
_FIGURES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "tokens_per_sec": ("Tokens/s", number),
    "tokens_per_sec_per_user": ("Tokens/s a user", number),
    "ttft_ms": ("First token", lambda ms: time(1e3 * ms)),
    "mfu": ("MFU", share),
    "hbm_GiB": ("HBM a GPU", "{:.1f} GiB".format),
}


def plan_page(plan: _Json) -> Page:
    headline, _, rest = plan["verdict"].partition(": " if plan["best"] else ". ")
    best, error = plan["best"] or {}, plan["model_error"]
    figures = [
        (title, write(best[key]), "") for key, (title, write) in _FIGURES.items() if best.get(key)
    ]
    return Page(
        "plan",
        f"{short(plan['model'])}, {plan['phase']}, on {counted(plan['gpus'], 'GPU')} of "
        f"{short(plan['pod'])}",
        plan["verdict"],
        headline,
        [sentence(rest)],
        [
            *figures,
            ("Model's error", f"{error['median_pct']:g}%", f"median; P90 {error['p90_pct']:g}%"),
        ],
        read_warnings(plan),
        [_front(plan) if len(plan["front"]) > 1 else _ranking(plan), _method(plan)],
    )


def _table(caption: str, plan: _Json, candidates: list[_Json]) -> Table:
    def remark(one: _Json) -> str:
        if not one.get("meets_limits", True):
            return "too slow"
        return "best" if one == plan["best"] else "tie" if one["ties_with_best"] else NOTHING

    shown = {key: how for key, how in _FIGURES.items() if all(one.get(key) for one in candidates)}
    rows = [
        (
            described(one),
            remark(one),
            LIMITS[one["limit"]][0] if one["limit"] else NOTHING,
            *(write(one[key]) for key, (_, write) in shown.items()),
        )
        for one in candidates
    ]
    titles = (title for title, _ in shown.values())
    return Table(caption, ("Layout", "Standing", "Limit", *titles), rows, 3, 40)


def _ranking(plan: _Json) -> Section:
    candidates = plan["candidates"]
    drawn, top = candidates[:_MOST_BARS], candidates[0]["tokens_per_sec"]
    blurred = top / (1 + plan["model_error"]["median_pct"] / 100)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for row, one in enumerate(drawn):
            axes.barh(
                row, one["tokens_per_sec"], 0.3, color=ORANGE if one == plan["best"] else BLUE
            )
            name = short(described(one), 44 if is_narrow(figure) else 96)
            axes.text(0, row - 0.2, name, va="bottom")
        axes.axvspan(blurred, top, color=TINT, zorder=0, label="within the model's error")
        axes.set(yticks=[], ylim=(len(drawn) - 0.6, -0.8))
        axes.spines["left"].set_visible(False)
        axes.grid(False)
        count_axis(axes.xaxis, "tokens/s")
        legend(figure)

    finding = "One layout was simulated"
    if len(candidates) > 1:
        finding = f"The runner-up gives {share(candidates[1]['tokens_per_sec'], top)} as much"
    chart = Chart("The throughput of the best layouts", 110 + 40 * len(drawn), draw)
    return Section("Layouts", finding, "", chart, [_table("The best first", plan, candidates)])


def _front(plan: _Json) -> Section:
    front, best = plan["front"], plan["best"]

    def places(candidates: list[_Json]) -> tuple[list[float], ...]:
        keys = "tokens_per_sec_per_user", "tokens_per_sec_per_gpu"
        return tuple([one[key] for one in candidates] for key in keys)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        if others := [one for one in plan["candidates"] if one not in front]:
            axes.plot(*places(others), "o", mec=GREY, mfc="none", ms=6, label="beaten")
        axes.plot(*places(front), "s-", color=BLUE, ms=6, label="Pareto front")
        if best:
            axes.plot(*places([best]), "*", color=ORANGE, mec=PAPER, ms=21, label="best")
        axes.set_xlim(0, 1.06 * max(places(front)[0]))
        axes.set_ylim(0, 1.1 * max(places(front)[1]))
        count_axis(axes.xaxis, "tokens/s a user")
        count_axis(axes.yaxis, "tokens/s a GPU")
        legend(figure)

    speeds = sorted(places(front)[0])
    return Section(
        "Layouts",
        f"A user can get from {number(speeds[0])} to {number(speeds[-1])} tokens/s",
        "On the front, no other layout gives more both to each user and from each GPU. The best "
        "is the one with the most throughput that meets the limits.",
        Chart("Each layout's tokens/s a GPU against its tokens/s a user", 360, draw),
        [_table("The front", plan, [best, *front] if best and best not in front else front)],
    )


def _method(plan: _Json) -> Section:
    finding = f"Of {counted(plan['considered'], 'layout')}, {plan['simulated']:,} were simulated"
    note = f"The others were ruled out by estimates. The software is {plan['profile']}."
    return Section("How sure", finding, f"{note} {plan['certainty']}")
