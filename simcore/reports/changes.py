"""The changes that `compare` finds, overall and by operation."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from simcore.analysis.comparison import (
    METRICS,
    delta_text,
    interval_text,
    moved_us,
    why_no_interval,
)
from simcore.reports.axes import legend, line, round_ticks, rows
from simcore.reports.page import Section, Table
from simcore.reports.svg import Chart
from simcore.reports.theme import INK
from simcore.reports.words import NOTHING, compact, number, short, time

Documents = dict[str, dict[str, Any]]  # by the label of the run that is compared with A


def _value(key: str, value: float | None) -> str:
    return time(value) if key.endswith("_us") else number(value)


def _delta(change: dict[str, Any]) -> str:
    return delta_text(change) or NOTHING


def _interval(change: dict[str, Any]) -> str:
    return interval_text(change) or NOTHING


def figures(document: dict[str, Any], label: str) -> list[tuple[str, str, str]]:
    return [
        (
            METRICS[key],
            _delta(change),
            f"{_value(key, change['a'])} in A, {_value(key, change['b'])} in {label}",
        )
        for key in ("iteration_us", "tokens_per_sec", "completion_p50_us", "completion_p99_us")
        if (change := document["metrics"][key])["delta_pct"] is not None
    ]


def overall(documents: Documents, drawn: list[str], best: str) -> Section:
    metrics = {label: document["metrics"] for label, document in documents.items()}
    keys = [
        key
        for key in METRICS
        if any(changes[key]["delta_pct"] is not None for changes in metrics.values())
    ]
    if all(changes["iteration_us"] == changes["sim_time_us"] for changes in metrics.values()):
        keys = [key for key in keys if key != "iteration_us"]
    if not keys:
        return Section("Changes", "The runs have no figure in common")

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.axvline(0, color=INK, lw=1)
        for index, label in enumerate(drawn):
            style = line(index + 1, ls="", ms=8)
            axes.plot([], label=f"{label} against A", **style)
            for row, key in enumerate(keys):
                if (delta := metrics[label][key]["delta_pct"]) is not None:
                    y = row + 0.7 * ((index + 0.5) / len(drawn) - 0.5)
                    axes.plot(
                        [0, delta],
                        [y, y],
                        color=style["color"],
                        lw=5,
                        alpha=0.3,
                        solid_capstyle="butt",
                    )
                    axes.plot(delta, y, **style)
                    if interval_text(change := metrics[label][key]):
                        axes.plot(change["ci95_pct"], [y, y], "|-", color=INK, lw=1.2, ms=10)
        rows(axes, [METRICS[key] for key in keys])
        round_ticks(axes.xaxis)
        axes.set_xlabel("change from A (%)")
        if (most := axes.get_xlim()[1]) > 500:  # one huge change would flatten the others
            axes.set_xscale("symlog", linthresh=100)
            decades = [10**power for power in range(2, 20) if 10**power < most]
            axes.set_xticks([-100, 0, *decades] if most < 1e4 else [0, *decades[1::2]])
            axes.set_xlabel("change from A (%, log past 100)")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: compact(value)))
        legend(figure)

    of_best = metrics[best]
    cells = [
        (METRICS[key], *(_value(key, of_best[key][side]) for side in "ab"), _delta(of_best[key]))
        for key in keys
    ]
    tables = [Table(f"{best} against A", ("Figure", "A", best, "Change"), cells)]
    sampled = any(interval_text(changes[key]) for changes in metrics.values() for key in keys)
    writers = {"Changes from A": _delta} if len(metrics) > 1 else {}
    if sampled:
        writers["95 % confidence intervals"] = _interval
    for caption, write in writers.items():
        every = [
            (label, *(write(changes[key]) for key in keys)) for label, changes in metrics.items()
        ]
        columns = "Run", *(METRICS[key] for key in keys)
        tables.append(Table(caption, columns, every, most=len(every)))
    largest = max(keys, key=lambda key: abs(of_best[key]["delta_pct"] or 0))
    finding = f"{METRICS[largest]} moves most in {best}, by {_delta(of_best[largest])}"
    note = "For times, less is better; for tokens/s, more. "
    if sampled:
        note += "Whiskers are 95 % confidence intervals over the seeds."
    else:
        note += f"There is no confidence interval: {why_no_interval(documents[best])}."
    return Section(
        "Changes",
        finding if metrics[best][largest]["delta_pct"] else f"No figure changes in {best}",
        note,
        Chart(
            "The change of each figure, in percent", 90 + len(keys) * (20 + 12 * len(drawn)), draw
        ),
        tables,
    )


def by_operation(document: dict[str, Any], label: str) -> Section:
    ops, cells = sorted(document["ops"], key=moved_us, reverse=True), []
    for op in ops:
        mean, *tails = op["metrics"].values()
        figures = time(mean["a"]), time(mean["b"]), _delta(mean), _interval(mean)
        cells.append((short(op["name"]), op["type"], *figures, *map(_delta, tails)))
    finding = f"No operation's mean changes in {label}"
    if ops and moved_us(ops[0]):
        name, _, *means = cells[0][:4]
        before, after = ("none" if text == NOTHING else text for text in means)
        finding = f"The mean of {name} moves most: {before} in A, {after} in {label}"
    columns = "Name", "Type", "Mean in A", f"Mean in {label}", "Change", "95 % interval"
    table = Table("By name, largest move first", (*columns, "p50", "p95", "p99"), cells, 2)
    return Section("Operations", finding, tables=[table])
