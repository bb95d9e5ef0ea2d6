"""Which points are worth their cost, and the cheapest that meets a target."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple, Self

from simcore.analysis.model_error import ModelError
from simcore.analysis.sweep.sweep_json import Metric, PointResult, SweepDocument
from simcore.errors import InputError, option
from simcore.model.pod import SOFTWARE
from simcore.results.bottlenecks import LIMITS
from simcore.units import counted, format_time, parse_time, quantity
from simcore.validation import HBM_EXCEEDED

_TOKENS = re.compile(r"(.*?)\s*([kmg]?)\s*(?:tok(?:ens?)?(?:/|_per_)s(?:ec)?|tps)", re.IGNORECASE)
_SCALES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}
_UNPRICED = ("fabric.buffer_B", "scale_out.buffer_B", "fabric.max_loads")

_Cost = tuple[float, ...]


@dataclass(frozen=True)
class Target:
    asked: str
    kind: str  # "tokens", "time", "margin" or "value"
    amount: float  # tokens/s, microseconds, or per cent short of the best

    @classmethod
    def parse(cls, asked: str) -> Self:
        if asked.strip().lower() == "value":
            return cls(asked, "value", 0)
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
            f"{option('target')} {asked!r} is not a target.",
            "Give a rate (150000tokens/s, 1.5Mtok/s), a time (250ms), a margin (5%), best, "
            "which is within 2% of the best point, or value, which is the most for the cost.",
        )


NEAR_BEST = Target.parse("best")


class Verdict(NamedTuple):
    recommended: int | None  # the index of a point
    headline: str
    evidence: str = ""  # the recommended point's figures
    notes: tuple[str, ...] = ()  # further sentences

    @property
    def text(self) -> str:
        first = f"{self.headline}: {self.evidence}." if self.evidence else f"{self.headline}."
        return " ".join((first, *self.notes))


_MIXED = Verdict(
    None,
    "The points cannot be ranked: some are ideal pods, and the others pay for software",
    notes=("Give runtime=null to all of them, or to none.",),
)


def mixes_software(rows: Sequence[PointResult]) -> bool:
    """Whether ideal pods ran beside real ones, which they would beat for no hardware's sake."""
    return len({row.software == "ideal" for row in rows if row.valid}) > 1


def subject(document: SweepDocument) -> str:
    """How many points a sweep has, and with what software. A sweep of 0.1.0 does not say that."""
    kinds = dict.fromkeys(point.software or "" for point in document.points)
    software = " or ".join(SOFTWARE[kind] for kind in kinds if kind in SOFTWARE)
    return ", ".join(filter(None, (counted(len(document.points), "point"), software)))


def time_metric(until: object) -> Metric:
    """The time that sets points apart. With `until`, all simulate the same time."""
    return "iteration_us" if until else "sim_time_us"


def pareto_front(rows: Sequence[PointResult], metric: Metric) -> set[int]:
    """The points that no other matches on both counts and beats on one. Exact ties all stay."""
    front, fastest = set(), math.inf
    for (_, slowness), tied in groupby(_cheapest_first(rows, metric), lambda entry: entry[:2]):
        if slowness < fastest:
            front |= {index for _, _, index in tied}
            fastest = slowness
    return front


def judge(
    rows: Sequence[PointResult], metric: Metric, target: Target, time: Metric, unit: str
) -> Verdict:
    """Recommends the cheapest point that meets the target.

    Of equally cheap ones that is the fastest, and then the first. `time` is the figure that a
    target time is held against.
    """
    verdict = _MIXED if mixes_software(rows) else _recommend(rows, metric, target, time, unit)
    if overfull := sum(row.has_error(HBM_EXCEEDED) for row in rows):
        note = f"The workload does not fit in HBM at {overfull:,} of {len(rows):,} points."
        return verdict._replace(notes=(*verdict.notes, note))
    return verdict


def _recommend(
    rows: Sequence[PointResult], metric: Metric, target: Target, time: Metric, unit: str
) -> Verdict:
    if not (ranked := _cheapest_first(rows, metric)):
        if any(row.valid for row in rows):
            return Verdict(None, f"No point finished an iteration before {option('until')}")
        return Verdict(None, "No point ran: each is listed with its errors")
    best = rows[min(ranked, key=lambda entry: entry[1])[2]]
    if target.kind == "value":
        index = max(ranked, key=lambda entry: _value(rows[entry[2]], metric))[2]
        headline = f"The most for the cost is {label(rows[index].values)}"
        return Verdict(index, headline, _evidence(rows[index], metric, unit))
    keys: dict[str, Metric] = {"tokens": "tokens_per_sec", "time": time, "margin": metric}
    key, bound = keys[target.kind], target.amount
    if target.kind == "time" and best.tpot_ms:
        key, bound = "tpot_ms", bound / 1e3
    aim = f"that reaches {_figure(key, bound)}"
    if target.kind == "margin":
        share = -target.amount if key == "tokens_per_sec" else target.amount
        bound, aim = best.figure(key) * (1 + share / 100), f"within {target.amount:g}% of the best"
    for _, _, index in ranked:
        row = rows[index]
        figure = getattr(row, key)
        if figure is not None and _slowness(key, figure) <= _slowness(key, bound):
            headline = f"The cheapest point {aim} is {label(row.values)}"
            return Verdict(index, headline, _evidence(row, key, unit))
    able = [row for row in rows if getattr(row, key) is not None] or [best]
    nearest = min(able, key=lambda row: _slowness(key, getattr(row, key) or 0))
    return Verdict(
        None,
        f"No point reaches {_figure(key, bound)}; the nearest is {label(nearest.values)}, "
        f"with {_figure(key, getattr(nearest, key) or 0)}",
    )


def _evidence(row: PointResult, key: Metric, unit: str) -> str:
    limit = f", limited by {LIMITS[row.limit][0]}" if row.limit in LIMITS else ""
    return f"{_figure(key, row.figure(key))} for {row.cost:,.10g} {unit}{limit}"


def _value(row: PointResult, metric: Metric) -> float:
    cost, figure = row.figure("cost"), row.figure(metric)
    if not (cost and figure):
        return math.inf
    return (figure if metric == "tokens_per_sec" else 1 / figure) / cost


def certainty(
    rows: Sequence[PointResult], metric: Metric, recommended: int | None, error: ModelError
) -> str:
    """The model's error, and the cheaper points that lie within it of the recommended one."""
    if recommended is None or getattr(chosen := rows[recommended], metric) is None:
        return str(error)
    close = [
        rows[index]
        for cost, _, index in _cheapest_first(rows, metric)
        if cost < _cost(chosen) and error.blurs(rows[index].figure(metric), chosen.figure(metric))
    ]
    if not close:
        return str(error)
    return f"{error} So {label(close[0].values)}, which costs less, cannot be told apart from it."


def label(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={cell(value)}" for name, value in values.items())


def cell(value: object) -> str:
    """A value as an override of a pod's field is written."""
    return value if isinstance(value, str) else json.dumps(value)


def _cheapest_first(rows: Sequence[PointResult], metric: Metric) -> list[tuple[_Cost, float, int]]:
    return sorted(
        (_cost(row), _slowness(metric, row.figure(metric)), index)
        for index, row in enumerate(rows)
        if row.valid and getattr(row, metric) is not None
    )


def _cost(row: PointResult) -> _Cost:
    """Buffers and windows have no price, so they break ties: the smaller is the cheaper."""
    sizes = (row.values.get(field) for field in _UNPRICED)
    return row.figure("cost"), *(size if isinstance(size, int) else math.inf for size in sizes)


def _slowness(key: str, figure: float) -> float:
    return -figure if key == "tokens_per_sec" else figure


def _figure(key: str, figure: float) -> str:
    if key == "tokens_per_sec":
        return f"{figure:,.0f} tokens/s" if figure >= 1000 else f"{figure:.4g} tokens/s"
    if key == "tpot_ms":
        return f"{format_time(1e3 * figure)} for each token"
    return f"{format_time(figure)} an iteration" if key == "iteration_us" else format_time(figure)
