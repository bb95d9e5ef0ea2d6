"""What the critical path is made of."""

from matplotlib.figure import Figure

from simcore.errors import option
from simcore.reports.axes import rows, time_axis
from simcore.reports.page import Section, Table
from simcore.reports.svg import Chart, is_narrow
from simcore.reports.theme import BLUE, GREY, SERIES
from simcore.reports.words import sentence, share, time
from simcore.results.bottlenecks import LIMITS, START, UNFINISHED

_TOPIC = "Critical path"
_NOTE = (
    "The chain of operations that set the end of the run. Its parts add up to the simulated "
    "time, so shortening anything else gains nothing."
)


def section(paths_us: dict[str, dict[str, float]]) -> Section:
    """The parts of one run's path, or of several by their labels."""
    names = {part: name for part, (name, _) in LIMITS.items()}
    names[UNFINISHED] = f"cut off by {option('until')}"
    names[START] = "waiting for its job to start"
    paths_us = {label: dict.fromkeys(names, 0.0) | path for label, path in paths_us.items()}
    paths = list(paths_us.values())
    parts = [part for part in names if any(path[part] for path in paths)]
    parts.sort(key=lambda part: (part == UNFINISHED, -paths[0][part]))
    if parts in ([], [UNFINISHED]):
        return Section(_TOPIC, "Nothing that takes time has ended")
    most, alone = max(max(path.values()) for path in paths), len(paths) == 1
    whole = sum(paths[0].values())
    drawn = [part for part in parts if alone or any(path[part] > most / 200 for path in paths)]

    def draw(figure: Figure) -> None:
        axes, height = figure.subplots(), 0.76 / len(paths)
        for index, (label, path) in enumerate(paths_us.items()):
            places = [row - 0.38 + (index + 0.5) * height for row in range(len(drawn))]
            times = [path[part] for part in drawn]
            colours = [BLUE if us == most else GREY for us in times] if alone else SERIES[index]
            bars = axes.barh(places, times, height * 0.88, color=colours)
            labels = [share(us, whole) if alone else f"{label}  {time(us)}" for us in times]
            axes.bar_label(bars, labels, padding=5, size=12 if alone else 11)
        brief = [part.replace("hbm", "HBM") for part in drawn]
        ticks = brief if is_narrow(figure) else [names[part] for part in drawn]
        rows(axes, list(map(sentence, ticks)))
        axes.set_xlim(0, most * (1.55 if is_narrow(figure) else 1.2))
        axes.grid(False)
        time_axis(axes.xaxis, "time on the path", most)

    cells = [[sentence(names[part]), *(time(path[part]) for path in paths)] for part in parts]
    cells.append(["All", *(time(sum(path.values())) for path in paths)])
    if alone:
        first, *others = (part for part in parts if part != UNFINISHED)
        finding = f"{sentence(names[first])} takes {time(paths[0][first])} of {time(whole)}"
        if others:
            finding += f"; next is {names[others[0]]}, with {time(paths[0][others[0]])}"
        for row, us in zip(cells, [*(paths[0][part] for part in parts), whole], strict=True):
            row.append(share(us, whole))
    else:
        change, label, part = max(
            (
                (path[part] - paths[0][part], key, part)
                for key, path in paths_us.items()
                for part in parts
            ),
            key=lambda entry: abs(entry[0]),
        )
        way = "longer" if change > 0 else "shorter"
        finding = f"{sentence(names[part])} changes most: {time(abs(change))} {way} in {label}"
        finding = finding if change else "The critical paths are the same"
    table = Table("Time on the path", ("Part", *(("Time", "Share") if alone else paths_us)), cells)
    height = 60 + len(drawn) * (16 + 16 * len(paths))
    chart = Chart("A bar for each part of the critical path", height, draw)
    return Section(_TOPIC, finding, _NOTE, chart, [table])
