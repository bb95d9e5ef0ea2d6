"""The look that all charts share, and their way into a file."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from simcore.model.files.atomic import write_whole

# Okabe and Ito's colours, which stay apart with any colour blindness, and a shape for each.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv<>"

_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_SETTINGS: dict[Any, Any] = {
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "simcore",
    "text.parse_math": False,  # names come from users
}


@contextmanager
def look(more: dict[Any, Any] | None = None) -> Iterator[None]:
    """Our settings and `more`, in the place of those in the user's matplotlibrc."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS | (more or {}))
        yield


@contextmanager
def chart(path: str | Path, inches: tuple[float, float]) -> Iterator[Figure]:
    """A figure that is saved at the end, as its suffix says. The same chart has the same bytes."""
    with look():
        yield (figure := Figure(inches, dpi=130, layout="constrained"))
        kind, image = Path(path).suffix[1:].lower(), io.BytesIO()
        figure.savefig(image, format=kind, metadata=_NO_DATE[kind])
    write_whole(path, image.getvalue())
