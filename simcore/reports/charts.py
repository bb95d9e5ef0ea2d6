"""The look that all charts share, and their image files."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart with any colour blindness, and a shape for each.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv<>"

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


def image(figure: Figure, kind: str, creator: str) -> bytes:
    """An `svg`, `pdf` or `png` file, under `look`. It has no date, so its bytes repeat."""
    metadata = {
        "svg": {"Creator": creator, "Date": None},
        "pdf": {"Creator": creator, "CreationDate": None},
        "png": {"Software": creator},
    }
    figure.savefig(content := io.BytesIO(), format=kind, metadata=metadata[kind])
    return content.getvalue()
