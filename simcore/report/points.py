"""A sweep's points, ranked and named for its page."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from matplotlib.axis import Axis

from simcore.analysis.sweep.ranking import cell, mixes_software
from simcore.report.axes import count_axis, time_axis
from simcore.report.words import compact, number, short, time

Point = dict[str, Any]

_MOST_COLUMNS = 5
_METRICS = {"sim_time_us": "time", "iteration_us": "iteration time", "tokens_per_sec": "tokens/s"}


@dataclass(frozen=True)
class Points:
    document: dict[str, Any]

    @property
    def metric(self) -> str:
        return str(self.document.get("metric", "sim_time_us"))

    @property
    def metric_name(self) -> str:
        return _METRICS[self.metric]

    @property
    def is_rate(self) -> bool:
        return self.metric == "tokens_per_sec"

    @property
    def cost_unit(self) -> str:
        return short(self.document["cost_unit"], 24)

    @property
    def chosen(self) -> Point | None:
        index = self.document.get("recommended")
        return None if index is None else self.document["points"][index]

    @cached_property
    def ranked(self) -> list[Point]:
        """Those that have the metric: the fastest first, and of equals the cheapest."""
        sign, points = -1 if self.is_rate else 1, self.document["points"]
        if mixes_software(points):
            return []
        ran = [own for own in points if own["valid"] and own.get(self.metric) is not None]
        return sorted(ran, key=lambda point: (sign * point[self.metric], point["cost"]))

    @cached_property
    def varied(self) -> list[str]:
        """The fields that have more than one value; all, if none has."""
        fields, points = self.document["fields"], self.document["points"]
        return [
            key for key in fields if len({cell(own["values"][key]) for own in points}) > 1
        ] or fields

    def settings(self, point: Point, fields: list[str] | None = None) -> str:
        keys = self.varied if fields is None else fields
        return short(", ".join(f"{key}={short(cell(point['values'][key]))}" for key in keys), 200)

    def headers(self, fields: list[str]) -> list[str]:
        """A column for each field, without its section where that is clear; one for too many."""
        if not 0 < len(fields) <= _MOST_COLUMNS:
            return ["Settings"]
        names = [field.rpartition(".")[2] for field in fields]
        return [short(name, 30) for name in (names if len({*names}) == len(names) else fields)]

    def cells(self, point: Point, fields: list[str]) -> list[str]:
        if not 0 < len(fields) <= _MOST_COLUMNS:
            return [self.settings(point, fields)]
        return [short(cell(point["values"][field])) for field in fields]

    def figure(self, point: Point) -> str:
        return (number if self.is_rate else time)(point.get(self.metric))

    def brief(self, point: Point) -> str:
        return (compact if self.is_rate else time)(point[self.metric])

    def phrase(self, point: Point) -> str:
        return self.figure(point) + " tokens/s" * self.is_rate

    def label_axis(self, axis: Axis) -> None:
        if self.is_rate:
            count_axis(axis, self.metric_name)
        else:
            time_axis(axis, self.metric_name, self.ranked[-1][self.metric])
