"""The collectives whose groups lie across a slow boundary, and what that costs them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simcore.compile.boundaries import slow_boundaries
from simcore.model.arrays import distinct, members
from simcore.model.fold import Fold
from simcore.model.mapping import Mapping
from simcore.model.operations import DISPATCHERS, Algorithm, OpType
from simcore.model.pod import Pod
from simcore.results.rank_timings import Timeline
from simcore.units import counted, format_time

_NOTABLE = 0.01  # of the run


def straddling(pod: Pod, fold: Fold, mapping: Mapping, timeline: Timeline) -> list[dict[str, Any]]:
    """A record for each name, the dearest first. `timeline` is of the fold's representatives."""
    if not (boundaries := slow_boundaries(pod)):
        return []
    from simcore.compile.collective_estimates import CollectiveEstimates, interpolate

    gpus, groups, matching = np.array(mapping.gpus), fold.whole.groups, fold.matching
    calls = np.flatnonzero(matching.type > OpType.RECEIVE)
    crossed = np.full(len(groups), -1)
    for index in np.unique(fold.partners[calls]).tolist():
        for which, side in reversed(list(enumerate(boundaries.values()))):
            if np.ptp(side[gpus[groups[index]]]):
                crossed[index] = which
    calls = calls[crossed[fold.partners[calls]] >= 0]
    if not len(calls) or not len(timeline.finished_ps()):
        return []
    taken_us, estimates = _taken_us(fold, timeline)[calls], CollectiveEstimates(pod)
    firsts = [column[calls] for column in matching.first_participants]
    name, algorithm, tag, size = (
        fold.workload.column(key, *firsts) for key in ("name", "algorithm", "tag", "bytes")
    )
    own = np.isin(algorithm, DISPATCHERS)
    how = matching.type[calls], fold.sizes[calls], algorithm * own, tag * own
    cases, case_of = distinct(name, crossed[fold.partners[calls]], *how)
    records = []
    for (named, which, kind, ranks, way, choices), chosen in zip(
        cases, members(case_of), strict=True
    ):
        curve = estimates.inside_us(OpType(kind), ranks, Algorithm(way), choices)
        mean_us, inside_us = float(taken_us[chosen].mean()), interpolate(curve, size[chosen].mean())
        busiest = int(np.bincount(fold.partners[calls[chosen]]).max())
        record = {
            "name": fold.workload.names[named],
            "boundary": list(boundaries)[which],
            "ranks": ranks,
            "mean_us": mean_us,
            "inside_us": inside_us,
            "extra_us": (mean_us - inside_us) * busiest * len(timeline.finished_ps()),
        }
        if record["extra_us"] > _NOTABLE * timeline.finished_ps()[-1] / 1e6:
            records.append(record)
    return sorted(records, key=lambda record: -record["extra_us"])


def _taken_us(fold: Fold, timeline: Timeline) -> NDArray[np.float64]:
    """Of each match in the first iteration, from the last rank in to the last rank out."""
    matching = fold.matching
    first_op = np.cumsum([0, *(spans.shape[1] for spans in timeline.spans_ps)])
    spans = np.concatenate([spans[0] for spans in timeline.spans_ps])
    latest = np.maximum.reduceat(spans[first_op[matching.rank] + matching.op], matching.first)
    return np.asarray((latest[:, 1] - latest[:, 0]) / 1e6)


def straddling_text(record: dict[str, Any]) -> str:
    times = (format_time(record[key]) for key in ("mean_us", "inside_us", "extra_us"))
    return (
        "{name}, on groups of {gpus}, straddles {boundary}: {0} a call, against about {1} inside "
        "one; up to {2} in all"
    ).format(*times, gpus=counted(record["ranks"], "GPU"), **record)
