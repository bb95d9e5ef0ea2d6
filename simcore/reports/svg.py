"""Matplotlib's SVG, made fit to stand inside a page."""

import io
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from xml.etree import ElementTree

from markupsafe import Markup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from simcore.reports.charts import look
from simcore.reports.theme import GREY, INK, MUTED, PAPER, RULE, THEME

# In CSS pixels. A chart is drawn at both, since its text would be unreadable if it only shrank.
WIDTHS = {"wide": 660, "narrow": 330}
SMOOTH = "smooth"  # the gid of an image whose pixels are to be blended, not kept as sharp cells

_VARIABLES = {light: f"var(--{name})" for name, (light, _) in THEME.items()}
_REFERENCE = re.compile(r"(?:^|(?<=url\())#([\w-]+)")
_SETTINGS = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.facecolor": "none",
    "axes.labelcolor": MUTED,
    "axes.titlelocation": "left",
    "axes.titlesize": 12,
    "figure.facecolor": "none",
    "font.size": 12,
    "grid.color": RULE,
    "hatch.color": PAPER,
    "image.aspect": "auto",
    "image.interpolation": "none",  # so that an image is embedded with a pixel for each cell
    "legend.columnspacing": 1.2,
    "lines.linewidth": 2,
    "text.color": INK,
    "xtick.color": GREY,
    "xtick.labelcolor": MUTED,
    "ytick.color": GREY,
    "ytick.labelcolor": MUTED,
}


@dataclass(frozen=True)
class Chart:
    description: str  # the alternative text, for screen readers
    height: float  # in CSS pixels
    draw: Callable[[Figure], None]


def width_of(figure: Figure) -> float:
    return figure.get_figwidth() * 72


def is_narrow(figure: Figure) -> bool:
    return width_of(figure) < WIDTHS["wide"] - 1


def inline(chart: Chart, size: str, prefix: str) -> Markup:
    """An `<svg>` element, in which every id begins with `prefix`."""
    with look(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        figure = Figure((WIDTHS[size] / 72, chart.height / 72), 72, layout="constrained")
        canvas = FigureCanvasSVG(figure)
        chart.draw(figure)
        # `savefig` would draw the figure twice.
        canvas.print_svg(text := io.StringIO())  # type: ignore[no-untyped-call]
    root = ElementTree.fromstring(text.getvalue())
    for parent in list(root.iter()):
        parent.tag = _local(parent.tag)
        parent[:] = [child for child in parent if _local(child.tag) not in ("metadata", "style")]
    ids: dict[str, str] = {}

    def renamed(old: str) -> str:
        return ids.setdefault(old, f"{prefix}-{size}-{len(ids)}")

    for element in root.iter():
        given, element.attrib, element.tail = element.attrib, {}, None
        element.text = element.text if element.tag == "text" else None
        if given.get("id") == SMOOTH:
            given.pop("style", None)
        for key, value in given.items():
            if key != "id":
                value = _REFERENCE.sub(lambda found: f"#{renamed(found[1])}", _themed(value))
                element.set(_local(key), " ".join(value.split()))
            elif element.tag not in ("g", "image"):  # nothing refers to groups or images
                element.set(key, renamed(value))
    label = {"role": "img", "aria-label": chart.description}
    root.attrib = {"class": size, "viewBox": root.attrib["viewBox"], **label}
    return Markup(ElementTree.tostring(root, "unicode"))


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _themed(value: str) -> str:
    value = re.sub(r"font(-family)?: [^;]*;? ?", "", value)
    return re.sub(r"#[0-9a-f]{6}\b", lambda colour: _VARIABLES.get(colour[0], colour[0]), value)
