"""A sweep's points, ranked and named for its page."""

from dataclasses import dataclass
from functools import cached_property

from matplotlib.axis import Axis

from simcore.analysis.sweep.ranking import cell, mixes_software
from simcore.analysis.sweep.sweep_json import Metric, PointResult, SweepDocument
from simcore.reports.axes import count_axis, time_axis
from simcore.reports.words import number, short, time

_MOST_COLUMNS = 5
_METRICS = {"sim_time_us": "time", "iteration_us": "iteration time", "tokens_per_sec": "tokens/s"}


@dataclass(frozen=True)
class RankedPoints:
    document: SweepDocument

    @property
    def metric(self) -> Metric:
        return self.document.metric

    @property
    def metric_name(self) -> str:
        return _METRICS[self.metric]

    @property
    def is_rate(self) -> bool:
        return self.metric == "tokens_per_sec"

    @property
    def cost_unit(self) -> str:
        return short(self.document.cost_unit, 24)

    @property
    def chosen(self) -> PointResult | None:
        index = self.document.recommended
        return None if index is None else self.document.points[index]

    @cached_property
    def ranked(self) -> list[PointResult]:
        """The points that have the metric: the fastest first, and of equals the cheapest."""
        sign, points = -1 if self.is_rate else 1, self.document.points
        if mixes_software(points):
            return []
        ran = [point for point in points if point.valid and getattr(point, self.metric) is not None]
        return sorted(ran, key=lambda point: (sign * point.figure(self.metric), point.cost))

    @cached_property
    def varied(self) -> list[str]:
        """The fields that have more than one value; all, if none has."""
        fields, points = self.document.fields, self.document.points
        return [
            key for key in fields if len({cell(point.values[key]) for point in points}) > 1
        ] or fields

    def settings(self, point: PointResult, fields: list[str] | None = None) -> str:
        keys = self.varied if fields is None else fields
        return short(", ".join(f"{key}={short(cell(point.values[key]))}" for key in keys), 200)

    def headers(self, fields: list[str]) -> list[str]:
        """A column for each field, without its section where that is clear; one for too many."""
        if not 0 < len(fields) <= _MOST_COLUMNS:
            return ["Settings"]
        names = [field.rpartition(".")[2] for field in fields]
        return [short(name, 30) for name in (names if len({*names}) == len(names) else fields)]

    def cells(self, point: PointResult, fields: list[str]) -> list[str]:
        if not 0 < len(fields) <= _MOST_COLUMNS:
            return [self.settings(point, fields)]
        return [short(cell(point.values[field])) for field in fields]

    def figure(self, point: PointResult) -> str:
        return (number if self.is_rate else time)(getattr(point, self.metric))

    def phrase(self, point: PointResult) -> str:
        return f"{self.figure(point)} tokens/s" if self.is_rate else self.figure(point)

    def label_axis(self, axis: Axis) -> None:
        if self.is_rate:
            count_axis(axis, self.metric_name)
        else:
            time_axis(axis, self.metric_name, self.ranked[-1].figure(self.metric))
