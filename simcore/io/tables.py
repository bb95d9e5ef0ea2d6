"""Tables for Python: records that pandas and Polars take, and their HTML for a notebook."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

_MOST_ROWS = 30


class Tabular:
    """Has a sentence and a table, and shows both in a notebook."""

    @property
    def verdict(self) -> str:
        raise NotImplementedError

    @property
    def records(self) -> list[dict[str, Any]]:
        """Rows of plain values, all with the same keys."""
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return html_of(self.verdict, self.records)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.verdict}>"


def native(value: Any) -> Any:
    """A NumPy or pandas value, or a column of them, as Python's own."""
    return value.tolist() if hasattr(value, "tolist") else value


def flattened(record: Mapping[str, Any]) -> dict[str, Any]:
    """With `a: {b: 1}` as `a.b: 1`."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}.{inner}": item for inner, item in flattened(value).items()}
        else:
            flat[key] = value
    return flat


def evened(records: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Flat, and with None for the keys that only others have."""
    rows = list(map(flattened, records))
    blank = dict.fromkeys(key for row in rows for key in row)
    return [blank | row for row in rows]


def html_of(sentence: str, records: Sequence[Mapping[str, Any]]) -> str:
    def row(tag: str, cells: Sequence[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(_text(cell))}</{tag}>' for cell in cells)}</tr>"

    keys = list(records[0]) if records else []
    body = "".join(row("td", [record[key] for key in keys]) for record in records[:_MOST_ROWS])
    more = f"<p>{_MOST_ROWS} of {len(records):,} rows</p>" * (len(records) > _MOST_ROWS)
    table = f"<table><thead>{row('th', keys)}</thead><tbody>{body}</tbody></table>"
    return f"<p>{escape(sentence)}</p>{table}{more}"


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if cell >= 1000 else f"{cell:.4g}"
    return (
        "" if cell is None else ", ".join(map(str, cell)) if isinstance(cell, list) else str(cell)
    )
