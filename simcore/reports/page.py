"""What a page is made of, and its HTML."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
from markupsafe import Markup

from simcore import __version__
from simcore.errors import CodedWarning
from simcore.reports.svg import WIDTHS, Chart, inline
from simcore.reports.theme import THEME
from simcore.reports.words import short, tied

_LONGEST_TEXT = 800


@dataclass(frozen=True)
class Table:
    caption: str
    columns: Sequence[str]  # none for pairs of a label and a value
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # the rest are figures, set to the right
    most: int = 24  # rows shown; the page counts the others
    anchors: Sequence[str] = ()  # on this page, that the rows' first cells link to

    @property
    def is_slim(self) -> bool:
        """Whether the table fits beside a chart. Headers and pairs can wrap."""
        columns = zip(*self.rows[: self.most], strict=True)
        return not self.columns or sum(max(map(len, column)) + 3 for column in columns) <= 66


@dataclass(frozen=True)
class Section:
    topic: str
    finding: str
    note: str = ""
    chart: Chart | None = None
    tables: Sequence[Table] = ()  # the first is the chart's
    listings: dict[str, str] = field(default_factory=dict)  # folded, by caption
    viewer: object = None  # what flow_viewer.html draws


@dataclass(frozen=True)
class Page:
    kind: str
    subject: str
    verdict: str  # the sentence that the other commands print
    headline: str  # the verdict's first part; `details` give the rest
    details: Sequence[str]
    figures: Sequence[tuple[str, str, str]]  # label, value, remark
    warnings: Sequence[CodedWarning]
    sections: Sequence[Section]
    title: str = ""  # the user's
    changes: Sequence[str] = ()  # what would change the answer

    def html(self) -> str:
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            finalize=lambda text: text if isinstance(text, Markup) else short(text, _LONGEST_TEXT),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters["tied"] = tied
        return environment.get_template("page.html").render(
            page=self, theme=THEME, sizes=WIDTHS, inline=inline, version=__version__
        )
