"""The page of a scenario: a Gantt chart, the jobs and the events."""

from collections import Counter
from typing import Any

import msgspec
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter

from simcore.errors import CodedWarning, read_warnings
from simcore.reports.axes import rows, time_axis
from simcore.reports.page import Page, Section, Table
from simcore.reports.svg import Chart, is_narrow
from simcore.reports.theme import BLUE, GOLD, GREY, INK, ORANGE, PURPLE
from simcore.reports.words import NOTHING, share, short
from simcore.scenario import summary
from simcore.scenario.clock import format_span
from simcore.scenario.scenario_schema import Saved, SavedSpan
from simcore.scenario.summary import ReplicaRow
from simcore.units import counted

_MOST_BARS = 60
_MOST_ROWS = 200
_ROW = 24  # pixels
_THINNEST = 0.004  # of the chart's width, so that a short run still shows
_UNITS = {"days": 86400e6, "h": 3600e6, "min": 60e6}

# In the order of drawing. They differ in height or hatching too, not only in colour.
_LOOKS: dict[str, dict[str, Any]] = {
    "Waiting": {"height": 0.2, "facecolor": GREY},
    "Suspended": {"height": 0.2, "facecolor": GOLD, "hatch": "|||"},
    "Ended, holding GPUs": {"height": 0.64, "facecolor": GREY, "hatch": "xx"},
    "Running on NVLink": {"height": 0.64, "facecolor": BLUE},
    "Running on a fallback": {"height": 0.64, "facecolor": PURPLE, "hatch": "//"},
    "Restarting": {"height": 0.96, "facecolor": ORANGE},
}
_KINDS = {"Pending": "Waiting", "Holding": "Ended, holding GPUs"}


def scenario_page(saved: Saved) -> Page:
    every = list(summary.rows(saved, removed=True))
    verdict = summary.verdict(saved)
    troubled = [row for row in summary.rows(saved) if row.job.phase in ("Pending", "Failed")]
    sections = [_gantt(saved, every)] if saved.end_us and any(map(_spans, every)) else []
    errors = [CodedWarning(error.code, error.message, **error.details) for error in saved.errors]
    return Page(
        "scenario",
        short(summary.subject(saved), 120),
        f"{verdict}.",
        verdict,
        [
            *(f"{short(row.name)}: {short(row.message, 240)}" for row in troubled[:3]),
            *list(summary.mnnvl_costs(saved))[:3],
        ],
        _figures(saved),
        [*errors, *read_warnings(msgspec.structs.asdict(saved))],
        [*sections, _jobs(saved), _events(saved)],
    )


def _spans(row: ReplicaRow) -> list[SavedSpan]:
    return row.replica.spans if row.replica else []


def _figures(saved: Saved) -> list[tuple[str, str, str]]:
    if not saved.jobs:
        return []
    longest = max(saved.jobs, key=lambda job: job.wait_us)
    waiter = short(longest.name, 30) if longest.wait_us else "no job waits"
    links = [replica.transport for job in saved.jobs for replica in job.replicas]
    linked = [link for link in links if link not in (None, "none")]
    return [
        ("Length", format_span(saved.end_us), "of simulated time"),
        ("Longest wait", format_span(longest.wait_us), waiter),
        (
            "On NVLink",
            f"{linked.count('nvlink'):,} of {len(linked):,}",
            "replicas with several GPUs",
        ),
    ]


def _kind(span: SavedSpan) -> str:
    if span.phase == "Running":
        return "Running on NVLink" if span.transport == "nvlink" else "Running on a fallback"
    return _KINDS.get(span.phase, span.phase)


def _gantt(saved: Saved, every: list[ReplicaRow]) -> Section:
    shown, end = every[:_MOST_BARS], saved.end_us
    bars: dict[str, list[tuple[int, SavedSpan]]] = {kind: [] for kind in _LOOKS}
    for index, row in enumerate(shown):
        for span in _spans(row):
            bars[_kind(span)].append((index, span))
    failures = [
        (row.job.finished_us or 0, index)
        for index, row in enumerate(shown)
        if row.job.phase == "Failed"
    ]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        keys: list[Any] = []
        for kind, spans in bars.items():
            look = {key: value for key, value in _LOOKS[kind].items() if key != "height"}
            if spans:
                widths = [max(span.end_us - span.start_us, end * _THINNEST) for _, span in spans]
                starts = [span.start_us for _, span in spans]
                axes.barh([index for index, _ in spans], widths, left=starts, lw=0, **_LOOKS[kind])
                keys.append(Patch(label=kind, lw=0, **look))
        if failures:
            keys += axes.plot(
                *zip(*failures, strict=True), "X", color=INK, ms=9, label="Failed", clip_on=False
            )
        rows(axes, [short(row.name, 13 if is_narrow(figure) else 26) for row in shown])
        axes.set_xlim(0, end * (1 + _THINNEST))
        time_axis(axes.xaxis, "simulated time", end)
        if unit := next((unit for unit, us in _UNITS.items() if end >= 3 * us), None):
            ticks = axes.xaxis.get_major_locator().tick_values(0, end / _UNITS[unit])
            axes.set_xticks([tick * _UNITS[unit] for tick in ticks if tick * _UNITS[unit] <= end])
            axes.xaxis.set_major_formatter(FuncFormatter(lambda us, _: f"{us / _UNITS[unit]:,.6g}"))
            axes.set_xlabel(f"simulated time ({unit})")
        figure.legend(
            handles=keys,
            loc="outside upper left",
            ncols=2 if is_narrow(figure) else 4,
            fontsize=11,
            handlelength=1.4,
        )

    cells, totals = [], Counter[str]()
    for row in every:
        spent = Counter[str]()
        for span in _spans(row):
            spent[span.phase] += round((span.end_us - span.start_us) * 1e6)
        totals += spent
        other = spent.total() - spent["Pending"] - spent["Running"]
        times = spent["Pending"], spent["Running"], other
        cells.append((short(row.name, 30), *(format_span(ps / 1e6) for ps in times)))
    waited = share(totals["Pending"], totals["Pending"] + totals["Running"])
    return Section(
        "Schedule",
        f"Waiting is {waited} of the time that jobs wait or run"
        if totals["Pending"]
        else "No job waits",
        "A row for each job, or each replica of a set"
        + (f"; the first {len(shown)} of {len(every):,}" if len(every) > len(shown) else "")
        + ". A set runs until the end, however fast it is. A span too short to see is drawn wider. "
        "Other time is suspended, restarting, or "
        "holding GPUs after the end.",
        Chart("When each job waits and runs", _ROW * len(shown) + 130, draw),
        [Table("Time spent", ("Job", "Waiting", "Running", "Other"), cells, most=_MOST_BARS)],
    )


def _jobs(saved: Saved) -> Section:
    every = list(summary.rows(saved))
    cells = [[NOTHING if cell == "-" else short(cell) for cell in row.cells()] for row in every]
    reasons = [(short(row.name), row.message) for row in every if row.message]
    return Section(
        "Jobs",
        short(summary.subject(saved), 120),
        "Time is how long a job ran, or one pass of a set's traffic. Each replica is simulated "
        f"alone: {saved.mode}, {saved.engine} engine, seed {saved.seed}.",
        tables=[
            Table("At the end", summary.COLUMNS, cells, 8, _MOST_ROWS),
            Table("Why", ("Job", "Cause and fix"), reasons, 2, _MOST_ROWS),
        ],
    )


def _events(saved: Saved) -> Section:
    cells = [summary.event_cells(event) for event in saved.events]
    warnings = sum(event.type == "Warning" for event in saved.events)
    table = Table("In order of time", summary.EVENT_COLUMNS, cells, 5, _MOST_ROWS)
    return Section(
        "Events",
        f"{counted(len(cells), 'event')}, with {counted(warnings, 'warning')}",
        tables=[table],
    )
