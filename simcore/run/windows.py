"""Runs a Program to its end, as one partition or as several in windows of one lookahead."""

from typing import NamedTuple

import numpy as np

from simcore.compile.run_limits import CLOCK
from simcore.engine.partition import Partition
from simcore.engine.program import NEVER, Program
from simcore.engine.timings import LinkTimings, Timings
from simcore.errors import LimitError, option
from simcore.run.executor import Executor, Progress
from simcore.run.forecast import Forecast

_WINDOWS_PER_REPORT = 64  # a window can be a few microseconds of work


class AmbiguousFold(Exception):
    """A folded run has met a tie that the real ranks may break in different ways."""


class Outcome(NamedTuple):
    timings: list[Timings]  # of each logical process
    idle: bool  # whether all fell idle before the Program's stop
    links: LinkTimings | None


def run_windows(
    forecast: Forecast,
    executor: Executor,
    *,
    seed: int,
    shortcuts: bool = True,
    progress: Progress | None = None,
) -> Outcome:
    """The timings do not depend on the number of partitions.

    No event reaches another partition in less than the lookahead, so a window of that length from
    the earliest event is safe for all.
    """
    program, by_line, endless = forecast.compiled.program, forecast.by_line, forecast.endless
    executor.agree_on(program, by_line, seed)
    edges = partition_edges(program, executor.size)
    partitions = [
        Partition(program, edges, index, by_line=by_line, seed=seed, shortcuts=shortcuts)
        for index in executor.local
    ]
    window_ps, stride = (
        (program.lookahead_ps, _WINDOWS_PER_REPORT) if executor.size > 1 else (NEVER, 1)
    )
    now_ps = windows = 0
    while now_ps <= program.stop_ps:
        if (endless or progress) and windows % stride == 0:
            done = _fraction_done(forecast, partitions, now_ps, executor.size / len(partitions))
            if progress:
                progress(done, now_ps / 1e6)
        try:
            now_ps = executor.window(partitions, min(now_ps + window_ps, program.stop_ps + 1))
        except OverflowError:
            raise LimitError(
                f"The run would overflow {CLOCK}.", "Lower repeat, the durations or the sizes."
            ) from None
        if partitions[0].ambiguous:
            raise AmbiguousFold
        windows += 1
    timings = [part for partition in partitions for part in partition.finish()]
    links = None
    if len(program.links):
        last_ps = max(timing.iteration_end_ps.max(initial=0) for timing in timings)
        links = partitions[0].link_timings(program.stop_ps if endless else last_ps)
    return Outcome(executor.gather(timings), now_ps == NEVER, links)


def partition_edges(program: Program, partitions: int) -> list[int]:
    """Partitions of adjacent logical processes, with the ones that have work spread evenly."""
    total = len(program.processes)
    at_work = program.processes["ops"] > 0
    if program.first_nic < total:
        at_work[program.processes["nic"][at_work]] = True
    busy = np.append(np.flatnonzero(at_work), total)
    return [0, *busy[(len(busy) - 1) * np.arange(1, partitions) // partitions].tolist(), total]


def _fraction_done(
    forecast: Forecast, partitions: list[Partition], now_ps: int, scale: float
) -> float:
    """Judged by this process's partitions, of which all partitions are `scale` times as many.

    Also stops an endless run as soon as its pace shows that its timings will not fit.
    """
    program = forecast.compiled.program
    *counts, iterations = zip(*(partition.progress for partition in partitions), strict=True)
    if not forecast.endless:
        whole_s = forecast.iteration_s * program.iterations
        return min(scale * forecast.work_s(*map(sum, counts)) / whole_s, 1) if whole_s else 0
    begun, most = max(iterations), program.iterations
    if begun > 2 + most // 1000 and now_ps and begun * program.stop_ps > 2 * most * now_ps:
        raise too_many_iterations(most, now_ps * most // begun)
    return now_ps / program.stop_ps


def too_many_iterations(most: int, reach_ps: int) -> LimitError:
    fitting = f"{float(f'{reach_ps * 0.9 / 1e9:.2g}'):.12g}ms"
    return LimitError(
        f"{option('until')} needs more than {most:,} iterations, the most whose timings a run may "
        "keep.",
        f"Use {option('until', fitting)} or less.",
    )
