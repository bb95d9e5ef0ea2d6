"""Which points are worth their cost, and the cheapest that meets a target."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self

from simcore.errors import InputError
from simcore.model.pod import SOFTWARE
from simcore.results.bottlenecks import LIMITS
from simcore.units import format_time, parse_time, quantity

Row = Mapping[str, Any]  # a point of the document

_TOKENS = re.compile(r"(.*?)\s*([kmg]?)\s*(?:tok(?:ens?)?(?:/|_per_)s(?:ec)?|tps)", re.IGNORECASE)
_SCALES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}


@dataclass(frozen=True)
class Target:
    asked: str
    kind: str  # "tokens", "time" or "margin"
    amount: float  # tokens/s, microseconds, or per cent short of the best

    @classmethod
    def parse(cls, asked: str) -> Self:
        text = "2%" if asked.strip().lower() == "best" else asked.strip()
        try:
            if tokens := _TOKENS.fullmatch(text):
                number, unit = quantity(tokens[1])
                kind, amount = "tokens", number * _SCALES[tokens[2].lower()]
            elif text.endswith("%"):
                kind, (amount, unit) = "margin", quantity(text[:-1])
            else:
                kind, amount, unit = "time", parse_time(text) / 10**6, ""
            if not unit and (amount > 0 or (kind == "margin" and amount == 0)):
                return cls(asked, kind, float(amount))
        except (ValueError, OverflowError):
            pass
        raise InputError(
            f"--target {asked!r} is not a target.",
            "Give a rate (150000tokens/s, 1.5Mtok/s), a time (250ms), a margin (5%), or best, "
            "which is within 2% of the best point.",
        )


NEAR_BEST = Target.parse("best")


def mixes_software(rows: Sequence[Row]) -> bool:
    """Whether ideal pods ran beside real ones, which they would beat for no hardware's sake."""
    return len({row.get("software") == "ideal" for row in rows if row["valid"]}) > 1


def subject(document: Mapping[str, Any]) -> str:
    """How many points a sweep has, and with what software. A sweep of 0.1.0 does not say that."""
    kinds = dict.fromkeys(point.get("software") for point in document["points"])
    count = len(document["points"])
    software = " or ".join(SOFTWARE[kind] for kind in kinds if kind in SOFTWARE)
    return ", ".join(filter(None, (f"{count:,} point{'' if count == 1 else 's'}", software)))


def pareto_front(rows: Sequence[Row], metric: str) -> set[int]:
    """The points that no other matches on both counts and beats on one. Exact ties all stay."""
    front, fastest = set(), math.inf
    for (_, slowness), tied in groupby(_cheapest_first(rows, metric), lambda entry: entry[:2]):
        if slowness < fastest:
            front |= {index for _, _, index in tied}
            fastest = slowness
    return front


def recommend(
    rows: Sequence[Row], metric: str, target: Target, time: str, unit: str
) -> tuple[int | None, str]:
    """The cheapest point that meets the target, and that as a sentence.

    Of equally cheap ones it is the fastest, and then the first. `time` is the figure that a time
    is held against.
    """
    if not (ranked := _cheapest_first(rows, metric)):
        if any(row["valid"] for row in rows):
            return None, "No point finished an iteration before --until."
        return None, "No point ran: each is listed with its errors."
    best = rows[min(ranked, key=lambda entry: entry[1])[2]]
    key = {"tokens": "tokens_per_sec", "time": time, "margin": metric}[target.kind]
    bound, aim = target.amount, f"that reaches {_figure(key, target.amount)}"
    if target.kind == "margin":
        share = -target.amount if key == "tokens_per_sec" else target.amount
        bound, aim = best[key] * (1 + share / 100), f"within {target.amount:g}% of the best"
    able = [row for row in rows if row[key] is not None] or [best]
    for _, _, index in ranked:
        row = rows[index]
        if row[key] is not None and _slowness(key, row[key]) <= _slowness(key, bound):
            limit = f", limited by {LIMITS[row['limit']][0]}" if row["limit"] else ""
            return index, (
                f"The cheapest point {aim} is {label(row['values'])}: {_figure(key, row[key])} "
                f"for {row['cost']:,.10g} {unit}{limit}."
            )
    nearest = min(able, key=lambda row: _slowness(key, row[key] or 0))
    return None, (
        f"No point reaches {_figure(key, bound)}; the nearest is {label(nearest['values'])}, "
        f"with {_figure(key, nearest[key] or 0)}."
    )


def label(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={cell(value)}" for name, value in values.items())


def cell(value: object) -> str:
    """A value as `--set` takes it."""
    return value if isinstance(value, str) else json.dumps(value)


def _cheapest_first(rows: Sequence[Row], metric: str) -> list[tuple[float, float, int]]:
    return sorted(
        (row["cost"], _slowness(metric, row[metric]), index)
        for index, row in enumerate(rows)
        if row[metric] is not None
    )


def _slowness(key: str, figure: float) -> float:
    return -figure if key == "tokens_per_sec" else figure


def _figure(key: str, figure: float) -> str:
    if key == "tokens_per_sec":
        return f"{figure:,.0f} tokens/s" if figure >= 1000 else f"{figure:.4g} tokens/s"
    return format_time(figure) + " an iteration" * (key == "iteration_us")
