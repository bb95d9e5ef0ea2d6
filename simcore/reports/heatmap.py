"""A grid of shaded cells, each with its figure where there is room."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from simcore.analysis.sweep.ranking import cell
from simcore.reports.axes import shades
from simcore.reports.svg import Chart, is_narrow, width_of
from simcore.reports.theme import BLUE, MUTED, ORANGE, PAPER
from simcore.reports.words import NOTHING, short

MOST_CELLS = 48  # along a side; beyond that, neighbouring values share a cell


@dataclass(frozen=True)
class Side:
    title: str
    labels: list[str]
    places: dict[str, int]

    @classmethod
    def of(cls, title: str, every: Iterable[Any]) -> "Side":
        values = list({cell(value): value for value in every}.values())
        if all(isinstance(value, int | float) for value in values):
            values.sort()
        texts, stride = list(map(cell, values)), -(-len(values) // MOST_CELLS)
        return cls(title, texts[::stride], {text: at // stride for at, text in enumerate(texts)})

    def place(self, value: object) -> int:
        return self.places[cell(value)]

    def ticks(self, room: int, letters: int) -> tuple[range, list[str]]:
        stride = -(-len(self.labels) // max(room, 1))
        labels = [short(label, letters) for label in self.labels[::stride]]
        return range(0, len(self.labels), stride), labels


def heatmap(
    description: str,
    sides: tuple[Side, Side],
    values: NDArray[np.float64],
    write: Callable[[float], str],
    label_scale: Callable[[Axis], None],
    framed: tuple[int, int] | None = None,
    *,
    are_times: bool = False,
) -> Chart:
    """`sides` go down and across. A stronger shade is more, or for times less."""
    down, across = sides
    height = 60 + min(56 * len(down.labels), 360)

    def draw(figure: Figure) -> None:
        axes, letters = figure.subplots(), 10 if is_narrow(figure) else 24
        ticks, labels = down.ticks((height - 60) // 20, letters * (1 if down.title else 2))
        axes.set_yticks(ticks, labels)
        room = width_of(figure) - 40 - 7 * max(map(len, labels))
        if not down.title:  # names, of which none may be left out
            letters = max(int(room / len(across.labels) - 10) // 8, 4)
        widest = min(max(map(len, across.labels)), letters)
        axes.set_xticks(*across.ticks(int(room / (8 * widest + 10)), letters))
        written = room / len(across.labels) >= 60 and len(down.labels) <= 18
        shade = shades(BLUE, 0.06, 0.5 if written else 1)
        # Times crowd at the fast end, which the root opens up.
        cmap, power = (shade.reversed(), 0.5) if are_times else (shade, 1)
        image = axes.imshow(values, cmap=cmap, norm=PowerNorm(power))
        if written:
            for (row, column), value in np.ndenumerate(values):
                text = NOTHING if np.isnan(value) else write(value)
                axes.text(column, row, text, ha="center", va="center")
            axes.set_xticks(np.arange(len(across.labels) - 1) + 0.5, minor=True)
            axes.set_yticks(np.arange(len(down.labels) - 1) + 0.5, minor=True)
            axes.grid(which="minor", color=PAPER, lw=3)
        else:
            label_scale(figure.colorbar(image).ax.yaxis)
        if framed:
            corner = framed[1] - 0.5, framed[0] - 0.5
            axes.add_patch(
                Rectangle(corner, 1, 1, fc="none", ec=ORANGE, lw=3, zorder=5, clip_on=False)
            )
        axes.grid(False, which="major")
        axes.tick_params(which="both", length=0, labelcolor=MUTED)
        axes.spines[:].set_visible(False)
        axes.set_xlabel(short(across.title, 30))
        axes.set_ylabel(short(down.title, height // 8))

    return Chart(description, height, draw)
