"""Tokens a second over the simulated time."""

from matplotlib.figure import Figure

from simcore.errors import option
from simcore.reports.axes import count_axis, legend, line, time_axis
from simcore.reports.page import Section, Table
from simcore.reports.svg import Chart
from simcore.reports.words import number, share, time
from simcore.results.result import Result
from simcore.units import counted

_TOPIC = "Throughput"
_MOST_ROWS = 8


def section(runs: dict[str, Result]) -> Section:
    """Of one run, or of several by their labels."""
    series = {label: points for label, run in runs.items() if (points := run.tokens_over_time)}
    if not series:
        if all(run.workload.tokens is None for run in runs.values()):
            fix = "State the tokens of an iteration in the workload file to see them."
            return Section(_TOPIC, "No tokens/s: the workload counts no tokens", fix)
        fix = f"A later {option('until')} lets one end."
        return Section(_TOPIC, "No tokens/s: no iteration that takes time has ended", fix)
    rates = {
        label: [point["tokens_per_sec"] for point in points] for label, points in series.items()
    }

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for index, label in enumerate(runs):
            if label in series:
                ends = [0, *(point["time_us"] for point in series[label])]
                marks = slice(1, None, len(ends) // 25 + 1)
                steps = [rates[label][0], *rates[label]]
                axes.plot(ends, steps, ds="steps-pre", **line(index, marker=""))
                axes.plot(ends[marks], steps[marks], **line(index, ls=""))
                axes.plot([], label=label, **line(index))
                if len(runs) == 1:
                    axes.fill_between(ends, steps, step="pre", fc=line(0)["color"], alpha=0.1)
        end_us = max(run.sim_time_us for run in runs.values())
        axes.set(xlim=(0, end_us * 1.02), ylim=(0, 1.15 * max(map(max, rates.values()))))
        time_axis(axes.xaxis, "simulated time", end_us)
        count_axis(axes.yaxis, "tokens/s")
        if len(runs) > 1:
            legend(figure, 3)

    note = "A step is an iteration, or several in a long run. Unfinished ones do not count."
    finding, table = _of_several(runs, rates) if len(runs) > 1 else _of_one(*runs.values())
    return Section(_TOPIC, finding, note, Chart("Tokens a second over time", 240, draw), [table])


def _of_one(run: Result) -> tuple[str, Table]:
    rates = [point["tokens_per_sec"] for point in run.tokens_over_time]
    finding = f"{number(run.tokens_per_sec)} tokens/s over {counted(run.iterations, 'iteration')}"
    spread = 1 - min(rates) / max(rates)
    if spread >= 0.02:
        finding += f", dipping {share(spread)} below the peak"
    elif spread >= 1e-6:
        finding += f", steady to {share(spread)}"
    ends_us, stride = [0, *(run.iteration_end_ps / 1e6).tolist()], -(-run.iterations // _MOST_ROWS)
    rows = []
    for done in range(0, run.iterations, stride):
        last = min(done + stride, run.iterations)
        each_us = (ends_us[last] - ends_us[done]) / (last - done)
        rate = (run.workload.tokens or 0) * 1e6 / each_us if each_us else None
        which = f"{done + 1:,}–{last:,}" if last > done + 1 else f"{last:,}"
        rows.append((which, time(ends_us[last]), time(each_us), number(rate)))
    return finding, Table("By iteration", ("Iteration", "Ended at", "Each took", "Tokens/s"), rows)


def _of_several(runs: dict[str, Result], rates: dict[str, list[float]]) -> tuple[str, Table]:
    best = max(rates, key=lambda label: runs[label].tokens_per_sec or 0)
    rows = [
        (label, *map(number, (runs[label].tokens_per_sec, min(steps), max(steps))))
        for label, steps in rates.items()
    ]
    rate = number(runs[best].tokens_per_sec)
    leaders = [row[0] for row in rows if row[1] == rate]
    finding = f"{best} leads, with" if len(leaders) == 1 else f"{' and '.join(leaders)} reach"
    table = Table("Tokens/s", ("Run", "Overall", "Lowest", "Highest"), rows)
    return f"{finding} {rate} tokens/s", table
