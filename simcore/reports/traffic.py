"""Who sent how much to whom."""

import numpy as np
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from simcore.reports.axes import shades
from simcore.reports.page import Section, Table
from simcore.reports.svg import Chart, is_narrow, width_of
from simcore.reports.theme import BLUE
from simcore.reports.words import share
from simcore.results.result import Result
from simcore.units import format_size

_BUSIEST = 10
_HEIGHT = 420
# Left, bottom, width and height of the square and its scale, by whether the chart is narrow.
_BOXES = {
    False: np.array([(110, 46, 364, 364), (494, 46, 14, 364)]),
    True: np.array([(56, 130, 260, 260), (56, 56, 230, 14)]),
}
_RANGE = 2**16  # of the shades: a few stray bytes must not make all else look alike


def section(run: Result, topic: str = "Traffic") -> Section:
    pod, matrix, group = run.pod, run.bottlenecks.traffic_bytes, run.bottlenecks.gpus_per_cell
    if not matrix.any():
        return Section(topic, "No data moved between GPUs")
    total, least, most = matrix.sum(), matrix[matrix > 0].min(), matrix.max()
    log, faintest = most > 8 * least, max(least, most / _RANGE)

    def draw(figure: Figure) -> None:
        figure.set_layout_engine("none")
        whole = np.tile([width_of(figure), _HEIGHT], 2)
        axes, scale = (figure.add_axes(tuple(box / whole)) for box in _BOXES[is_narrow(figure)])
        edge = len(matrix) * group - 0.5
        image = axes.imshow(
            np.ma.masked_equal(matrix, 0),
            cmap=shades(BLUE, 0.15 if log else 0.1),
            norm=LogNorm(faintest, most) if log else Normalize(0, most),
            extent=(-0.5, edge, edge, -0.5),
        )
        axes.set(xlabel="to GPU", ylabel="from GPU")
        axes.set(xlim=(-0.5, pod.gpu_total - 0.5), ylim=(pod.gpu_total - 0.5, -0.5))
        axes.grid(False)
        axes.spines[:].set_visible(True)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(
                MaxNLocator(5 if is_narrow(figure) else 9, steps=[1, 2, 5, 10], integer=True)
            )
        way = "horizontal" if is_narrow(figure) else "vertical"
        bar = figure.colorbar(image, cax=scale, orientation=way)
        ticks = (np.geomspace(faintest, most, 3) if log else np.linspace(0, most, 3)).tolist()
        first, *labels = map(format_size, ticks)
        bar.set_ticks(ticks, labels=[f"≤ {first}" if faintest > least else first, *labels])
        bar.minorticks_off()
        bar.set_label("delivered (log scale)" if log else "delivered")

    def gpus(cell: int) -> str:
        last = min((cell + 1) * group, pod.gpu_total) - 1
        return f"GPU {cell}" if group == 1 else f"GPUs {cell * group}–{last}"

    pairs = np.count_nonzero(matrix)
    busiest = np.argsort(-matrix, axis=None, kind="stable")[: min(pairs, _BUSIEST)]
    cells = [
        (
            gpus(row),
            gpus(column),
            format_size(matrix[row, column]),
            share(matrix[row, column], total),
        )
        for row, column in zip(*np.divmod(busiest, len(matrix)), strict=True)
    ]
    finding = f"{format_size(total)} moved"
    if group == 1:
        every = pod.gpu_total * (pod.gpu_total - 1)
        which = "all" if pairs == every else f"{pairs:,} of"
        finding += f" between {which} {every:,} pairs of GPUs"
    if sum(pod.pod_nodes) > 1 and pod.node.gpu_count % group == 0:
        node = np.arange(len(matrix)) * group // pod.node.gpu_count
        finding += f"; {share(matrix[node[:, np.newaxis] == node].sum(), total)} within a node"
    note = "Payload by GPU, not by rank, each direction on its own. An empty cell carried nothing."
    if group > 1:
        note += f" A cell sums {group} × {group} GPUs."
    table = Table("The busiest pairs", ("From", "To", "Delivered", "Share"), cells, 2)
    chart = Chart("A heatmap of the bytes from each GPU to each other", _HEIGHT, draw)
    return Section(topic, finding, note, chart, [table])
