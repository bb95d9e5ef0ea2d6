"""The points of a sweep: every combination of one choice from each axis."""

import itertools
import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from simcore.analysis.sweep.axes import OPTIONS, Choice
from simcore.errors import InputError, LimitError, option
from simcore.io.records import Record, fields_of
from simcore.model.pod import Pod, with_fields, with_graph_file
from simcore.validation.rules import reported

MAX_POINTS = 10_000


@dataclass(frozen=True)
class Point:
    values: dict[str, Any]  # of every swept field, as JSON holds them
    pod: Pod
    mode: str
    algorithm: str
    job: int = 0  # which of a study's


@dataclass(frozen=True)
class Grid:
    base: Point  # what the points are variants of
    fields: list[str]
    points: list[Point]
    repeats: int  # combinations left out, as equal to an earlier one


def build_grid(
    pod: Pod, axes: Sequence[Sequence[Choice]], mode: str, algorithm: str, *, paths: bool = True
) -> Grid:
    """The last axis changes fastest. A field that a point leaves out keeps the pod's value.

    Without `paths`, no file that a field names is read.
    """
    if (count := math.prod(map(len, axes))) > MAX_POINTS:
        raise LimitError(
            f"The sweep has {count:,} points ({' × '.join(str(len(axis)) for axis in axes)}), "
            f"and the limit is {MAX_POINTS:,}.",
            "Vary fewer values, or list the combinations that matter in a file for "
            f"{option('points')}.",
        )
    fields = _fields(axes)
    points: dict[str, Point] = {}
    for choices in itertools.product(*axes):
        changes = {name: value for choice in choices for name, value in choice.values.items()}
        options = {"mode": mode, "algorithm": algorithm}
        options |= {name: str(changes.pop(name)) for name in OPTIONS if name in changes}
        places = " with ".join(dict.fromkeys(choice.place for choice in choices))
        # In this order `faults` is replaced before `faults[0].lanes` is.
        variant = with_fields(pod, {name: changes[name] for name in sorted(changes)}, places)
        if "link.lane_rate_gbps" in changes and "switch.lane_rate_gbps" not in changes:
            variant = _with_switch_as_fast(variant)
        values = {name: options.get(name) or plain(_field(variant, name)) for name in fields}
        point = Point(
            values,
            with_graph_file(variant) if paths else variant,
            options["mode"],
            options["algorithm"],
        )
        points.setdefault(json.dumps(values), point)
    return Grid(Point({}, pod, mode, algorithm), fields, list(points.values()), count - len(points))


def _with_switch_as_fast(pod: Pod) -> Pod:
    lane, switch = pod.link.lane_rate_gbps, pod.switch.lane_rate_gbps
    too_slow = isinstance(lane, float) and isinstance(switch, float) and switch < lane
    return with_fields(pod, {"switch.lane_rate_gbps": lane}) if too_slow else pod


def plain(value: object) -> Any:
    """A pod or a part of one as strict JSON, with whole numbers written as such."""
    if isinstance(value, Record):
        fields = fields_of(type(value))
        return {key: plain(item) for key, item in value if item != fields[key].default}
    if isinstance(value, tuple):
        return list(map(plain, value))
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return reported(value)


def _fields(axes: Sequence[Sequence[Choice]]) -> list[str]:
    fields: list[str] = []
    for axis in axes:
        for name in dict.fromkeys(name for choice in axis for name in choice.values):
            if name in fields:
                raise InputError(
                    f"{name} is varied twice.",
                    f"Give all of its values in one {option('vary')}, or in the points file alone.",
                )
            fields.append(name)
    return fields


def _field(pod: Pod, name: str) -> object:
    """None where this pod lacks the section or the item."""
    value: Any = pod
    for part in re.findall(r"\w+", name):
        if isinstance(value, tuple) and part.isdecimal():
            value = value[int(part)] if int(part) < len(value) else None
        else:
            value = getattr(value, part, None)
    return value
