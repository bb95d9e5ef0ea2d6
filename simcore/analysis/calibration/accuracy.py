"""How far simulated times are from measured ones. Every time here comes from the engine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from simcore.analysis.bandwidth import time_collective
from simcore.analysis.calibration.points import MeasuredPoint
from simcore.model.pod import Pod

LARGE_B = 63 * 2**20  # "64 MiB and up", allowing for sizes rounded down to whole elements


@dataclass(frozen=True)
class Errors:
    """Of |simulated / measured − 1|, in per cent."""

    count: int
    median: float
    p90: float
    worst: float
    p90_large: float | None  # from 64 MiB up

    @classmethod
    def of(cls, points: Sequence[MeasuredPoint], simulated_us: Sequence[float]) -> "Errors":
        error = 100 * np.abs(np.divide(simulated_us, [point.time_us for point in points]) - 1)
        large = error[[point.case.size_bytes >= LARGE_B for point in points]]
        median, p90, worst = np.percentile(error, [50, 90, 100]).tolist()
        p90_large = float(np.percentile(large, 90)) if len(large) else None
        return cls(len(error), median, p90, worst, p90_large)


def simulated_us(
    pod: Pod, points: Sequence[MeasuredPoint], tick: Callable[[], None] = lambda: None
) -> list[float]:
    """The engine's time for each point. `tick` is called after each run."""
    times = {}
    for case in dict.fromkeys(point.case for point in points):
        collective, gpus, algorithm, size, pods = case
        times[case] = time_collective(pod, collective, size, gpus, algorithm, pods=pods).sim_time_us
        tick()
    return [times[point.case] for point in points]
