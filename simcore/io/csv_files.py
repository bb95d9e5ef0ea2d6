"""CSV in which names stay text, whatever a spreadsheet would make of them, and numbers numbers."""

import math
import re
from collections.abc import Iterable, Sequence
from numbers import Real

# Some spreadsheets trim a cell before they look for a formula. A name that starts with the mark
# gets one too, so that dropping one leading ' always gives the name back.
_FORMULA = re.compile(r"[\t\r\n']|[\s\x00-\x1f]*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_SEPARATOR = re.compile(r'[",;\s]')  # of any locale


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(",".join(map(cell, row)) + "\n" for row in (header, *rows))


def cell(value: object) -> str:
    """None and NaN are empty; whatever is no number is text."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Real) and value not in (math.inf, -math.inf):
        return str(value).replace("nan", "")
    text = str(value).encode(errors="backslashreplace").decode()  # a file's name may be no UTF-8
    text = "'" * bool(_FORMULA.match(text)) + text
    return '"' + text.replace('"', '""') + '"' if _SEPARATOR.search(text) else text
