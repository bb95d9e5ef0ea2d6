"""How the GPUs spent their time, and how busy their ports and HBM were."""

import numpy as np
from matplotlib.figure import Figure

from simcore.reports.axes import legend, rows, time_axis
from simcore.reports.page import Section, Table
from simcore.reports.svg import Chart
from simcore.reports.theme import BLUE, GREEN, INK, ORANGE, PAPER, RULE
from simcore.reports.words import share, time
from simcore.results.bottlenecks import Bottlenecks
from simcore.results.result import Result
from simcore.units import format_size

_STATES = {
    "Compute alone": (BLUE, ""),
    "Overlapped": (GREEN, "//"),
    "Exposed": (ORANGE, "xx"),
    "Neither": (RULE, ""),
}
_BAND = 0.8  # of a row: the height of 100%
_RESOURCES = {
    "compute": "Compute",
    "port_out": "Ports out",
    "port_in": "Ports in",
    "hbm_read": "HBM reads",
    "hbm_write": "HBM writes",
}


def overlap(run: Result) -> Section:
    found = run.bottlenecks
    exposed_us, hidden_us = found.communication_us["exposed"], found.communication_us["overlapped"]
    if not exposed_us + hidden_us:
        return Section("Overlap", "There is no communication to hide")
    per_gpu = found.to_dict()["per_gpu"]
    keys = "compute_us", "overlapped_us", "exposed_us"
    compute, hidden, exposed = (np.array(per_gpu[key]) for key in keys)
    neither = (run.sim_time_us - compute - exposed).round(6).clip(0)
    times = np.c_[compute - hidden, hidden, exposed, neither]
    bars = {"Mean": times.mean(axis=0)} | {
        f"GPU {run.mapping[int(rank)]}": times[rank]
        for rank in (exposed.argmin(), exposed.argmax())
    }

    def draw(figure: Figure) -> None:
        axes, left = figure.subplots(), np.zeros(len(bars))
        columns = np.array(list(bars.values())).T
        for (label, (colour, hatch)), widths in zip(_STATES.items(), columns, strict=True):
            axes.barh(
                range(len(bars)), widths, 0.66, left, fc=colour, hatch=hatch, ec=PAPER, label=label
            )
            left = left + widths
        rows(axes, list(bars))
        axes.set_xlim(0, run.sim_time_us)
        time_axis(axes.xaxis, "time", run.sim_time_us)
        legend(figure)

    cells = [(state, *(time(bar[at]) for bar in bars.values())) for at, state in enumerate(_STATES)]
    return Section(
        "Overlap",
        f"{share(exposed_us, exposed_us + hidden_us)} of communication is exposed, "
        f"{time(exposed_us)} a GPU",
        "Communication is overlapped while its GPU also computes, and exposed otherwise. Waiting "
        "for a peer counts, as in a pipeline's bubble. Below the mean are the GPUs with the least "
        "and the most exposed.",
        Chart("Stacked bars of how the GPUs spent their time", 100 + 30 * len(bars), draw),
        [Table("Time on a GPU", ("State", *bars), cells)],
    )


def utilisation(found: Bottlenecks) -> Section:
    busy, edges = found.busy, np.r_[0, found.bin_end_us]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for row, key in enumerate(_RESOURCES):
            floor = row + _BAND / 2
            mean, most = (
                floor - _BAND * shares for shares in (busy[key].mean(0), busy[key].max(0))
            )
            axes.axhspan(floor - _BAND, floor, fc=RULE, alpha=0.45)
            area = axes.fill_between(edges, np.r_[mean[0], mean], floor, step="pre", fc=BLUE)
            area.set(alpha=0.65, label=None if row else "mean")
            label = None if row else "busiest GPU"
            axes.plot(edges, np.r_[most[0], most], ds="steps-pre", color=INK, lw=1, label=label)
        rows(axes, list(_RESOURCES.values()))
        axes.set_xlim(0, edges[-1])
        axes.grid(False)
        time_axis(axes.xaxis, "simulated time", edges[-1])
        legend(figure)

    overall = {key: shares @ np.diff(edges) / edges[-1] for key, shares in busy.items()}
    cells = [
        (label, *map(share, (overall[key].mean(), overall[key].max(), busy[key].max())))
        for key, label in _RESOURCES.items()
    ]
    ports, hbm = (
        share(max(overall[key].mean() for key in keys))
        for keys in (("port_out", "port_in"), ("hbm_read", "hbm_write"))
    )
    queue = "No queue before a GPU ever held a whole line."
    if deepest := found.deepest_queue:
        where = f"before GPU {deepest['gpu']} at {time(deepest['time_us'])}"
        size = format_size(deepest["bytes"])
        queue = f"The deepest queue, at a switch or at HBM, was {size}, {where}."
    return Section(
        "Utilisation",
        f"Ports are busy {ports} of the time, and HBM {hbm}",
        f"{queue} A band is 0 to 100% busy, in steps of {time(edges[1])}, over the GPUs that have "
        "a rank. HBM counts transfers, not what compute reads and writes.",
        Chart("How busy compute, ports and HBM were over time", 340, draw),
        [Table("Busy share", ("Resource", "Mean", "Busiest GPU", "Peak"), cells)],
    )
