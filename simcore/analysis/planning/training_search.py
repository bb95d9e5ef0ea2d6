"""Simulates the training layouts that could still be the best."""

import math
from collections.abc import Hashable, Iterator
from itertools import islice

from simcore.analysis.planning.candidates import Found, candidate
from simcore.analysis.planning.runs import Runs
from simcore.analysis.planning.space import Space
from simcore.analysis.planning.training_layouts import TrainingLayouts
from simcore.analysis.planning.unit_times import UnitTimes
from simcore.errors import InputError, LimitError
from simcore.workloads.llm.memory import fullest
from simcore.workloads.llm.options import Options

# How far the effort may be overrun with so many layouts simulated, so that there are runners-up.
_OVERRUN = (math.inf, 4, 4, 1.5, 1.5, 1)
_MOST_WAITING = 400
_HOPE = 0.995  # a layout may be this much quicker than its family's error suggests


def search_training(space: Space, runs: Runs, effort_s: float) -> Found:
    """An estimate is corrected by the error that simulation has shown in its family of layouts.

    So a family that disappoints gives way to others. The search ends when no corrected estimate is
    below the best time, or when the effort is spent.
    """
    layouts = TrainingLayouts(space, UnitTimes(space.pod))
    ahead = islice(layouts.by_estimate(), _MOST_WAITING * max(round(effort_s), 1))
    waiting, times_us = dict[Options, float](), dict[Options, float]()
    errors: dict[Hashable, float] = {}  # the least of simulated ÷ estimated
    seen: set[float] = set()
    refusals: list[LimitError] = []

    def expected_us(options: Options) -> float:
        least = min([1, *errors.values()])
        return waiting[options] * errors.get(_family(options), least) * _HOPE

    def most_promising() -> Options | None:
        best_us = min(map(expected_us, waiting), default=math.inf)
        for estimate_us, options in _drawn(ahead, waiting):
            best_us = min(best_us, expected_us(options))
            if estimate_us * min([1, *errors.values()]) * _HOPE >= best_us:
                break
        return min(waiting, key=expected_us, default=None)

    while options := most_promising():
        hopeless = expected_us(options) >= min(times_us.values(), default=math.inf)
        allowed_s = effort_s * _OVERRUN[min(len(times_us), len(_OVERRUN) - 1)]
        if (hopeless and len(times_us) >= len(_OVERRUN) - 1) or runs.effort_s > allowed_s:
            break
        if (estimate_us := waiting.pop(options)) in seen:  # its order or its chunks change nothing
            continue
        try:
            if sum(fullest(space.resolve(options)).values()) > space.hbm_bytes:
                continue
            times_us[options] = runs.of(options).time_us
        except InputError:  # a fixed option that this layout cannot have
            continue
        except LimitError as error:
            refusals.append(error)
            continue
        seen.add(estimate_us)
        ratio, family = times_us[options] / estimate_us, _family(options)
        errors[family] = min(errors.get(family, ratio), ratio)
    if refusals and not times_us:
        raise refusals[0]
    return Found(layouts.considered, [candidate(space, runs, options) for options in times_us])


def _drawn(
    ahead: Iterator[tuple[float, Options]], waiting: dict[Options, float]
) -> Iterator[tuple[float, Options]]:
    for estimate_us, options in ahead:
        waiting[options] = estimate_us
        yield estimate_us, options


def _family(options: Options) -> Hashable:
    degrees = options.tp, options.cp, options.pp, options.ep, options.etp, options.order
    return degrees, options.zero, options.interleave > 1
