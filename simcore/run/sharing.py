"""Uses several processes in whichever way ends soonest: by partitions, by seeds, or not at all."""

from collections.abc import Callable
from enum import Enum, auto
from typing import TYPE_CHECKING

from simcore.errors import option
from simcore.machine import memory_limit_bytes
from simcore.run.executor import Executor, Progress
from simcore.run.forecast import Forecast

if TYPE_CHECKING:
    from simcore.results.result import Result

RunSeed = Callable[[int, Executor, Progress | None], "Result | None"]

_MARGIN = 1.1  # partitions must promise this much, since their estimate is rough


class _Way(Enum):
    ALONE = auto()
    SEEDS = auto()
    PARTITIONS = auto()


def share(
    run: RunSeed,
    seeds: range,
    executor: Executor,
    forecast: Forecast,
    check: Callable[[Executor], None],
    *,
    preprocessing_s: float,
    progress: Progress | None,
) -> list["Result"]:
    """The run of each seed on the first process, and none on the others.

    `check` refuses a run that is too much for the executor which gets it.
    """
    way = _Way.PARTITIONS
    if executor.size > 1 and executor.may_choose:
        # Machines may differ, so all follow the first.
        way = executor.from_first(_choose(forecast, executor, preprocessing_s))
    if way is _Way.PARTITIONS and executor.size > 1 and forecast.compiled.wiring:
        way = _Way.ALONE
    if way is _Way.PARTITIONS:
        executor.start()
        check(executor)
        return _in_turn(run, executor, seeds, progress)
    if way is _Way.SEEDS:
        check(executor)
        executor.agree_on(forecast.compiled.program, forecast.by_line, seeds.start, len(seeds))
        return executor.share_seeds(lambda *part: _in_turn(run, Executor(), *part), seeds, progress)
    if 0 not in executor.local:
        return []
    check(Executor())
    if executor.may_choose:
        _say_alone(forecast)
    return _in_turn(run, Executor(), seeds, progress)


def _choose(forecast: Forecast, executor: Executor, preprocessing_s: float) -> _Way:
    processes, on_this_machine = executor.processes()
    cores, limit_bytes = min(processes, executor.cores()), memory_limit_bytes(1)
    if forecast.memory_bytes > limit_bytes:
        fits = forecast.memory_bytes // processes <= memory_limit_bytes(on_this_machine)
        folded = forecast.compiled.program.copies > 1  # partitions would unfold it
        return _Way.PARTITIONS if fits and not folded else _Way.ALONE

    times = {_Way.ALONE: 1.0}
    if forecast.memory_at_once_bytes(min(on_this_machine, forecast.seeds)) <= limit_bytes:
        times[_Way.SEEDS] = -(-forecast.seeds // cores) / forecast.seeds
    # A window of `rate` holds less work than an exchange costs, and partitions lose its shortcuts.
    divisible = forecast.by_line and not forecast.compiled.wiring
    if divisible and cores == processes > 1 and forecast.time_s:
        start = executor.start_s(preprocessing_s) / forecast.time_s
        if start < 1 and (partitions := executor.reserve()) > 1:
            from simcore.run.partition_cost import relative_time

            times[_Way.PARTITIONS] = _MARGIN * (start + relative_time(forecast, partitions))
    return min(times, key=times.__getitem__)


def _in_turn(
    run: RunSeed, executor: Executor, seeds: range, progress: Progress | None
) -> list["Result"]:
    runs = []
    for index, seed in enumerate(seeds):

        def overall(done: float, now_us: float, before: int = index) -> None:
            if progress:
                progress((before + done) / len(seeds), now_us)

        runs.append(run(seed, executor, progress and overall))
    return [result for result in runs if result]


def _say_alone(forecast: Forecast) -> None:
    import logging

    cause = "this run, with the cores and the memory at hand"
    if (forecast.compiled.wiring or not forecast.by_line) and forecast.seeds == 1:
        subject = "a pod with a fabric" if forecast.compiled.wiring else "the rate engine"
        cause = f"{subject}. They can share {option('seeds')}, or a sweep's points"
    message = "Running on one process, since more would not speed up %s."
    logging.getLogger("simcore").warning(message, cause)
