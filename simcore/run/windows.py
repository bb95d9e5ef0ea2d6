"""Runs a Program to its end, as one block of logical processes or as several in windows."""

from collections.abc import Callable

import numpy as np

from simcore.compile.run_limits import CLOCK
from simcore.engine.block import NEVER, Block
from simcore.engine.program import Program
from simcore.engine.timings import Timings
from simcore.errors import LimitError
from simcore.run.executor import Team
from simcore.run.forecast import Forecast

Progress = Callable[[float, float], None]  # the fraction done, and the simulated microseconds

_WINDOWS_A_LOOK = 64  # at the progress: a window can be a few microseconds of work


def launch(
    forecast: Forecast, team: Team, *, seed: int, progress: Progress | None = None
) -> tuple[list[Timings], bool]:
    """Each logical process's timings, and whether all fell idle before the Program's stop.

    No event reaches another block in less than the lookahead, so a window of that length from the
    earliest event is safe for all. The timings do not depend on the number of blocks.
    """
    program, by_line, endless = forecast.compiled.program, forecast.by_line, forecast.endless
    team.agree_on(program, by_line, seed)
    edges = _edges(program, team.size)
    blocks = [Block(program, edges, index, by_line=by_line, seed=seed) for index in team.own]
    window_ps, stride = (program.lookahead_ps, _WINDOWS_A_LOOK) if team.size > 1 else (NEVER, 1)
    now_ps = windows = 0
    while now_ps <= program.stop_ps:
        if (endless or progress) and windows % stride == 0:
            done = _fraction_done(forecast, blocks, now_ps, team.size / len(blocks))
            if progress:
                progress(done, now_ps / 1e6)
        try:
            now_ps = team.window(blocks, min(now_ps + window_ps, program.stop_ps + 1))
        except OverflowError:
            raise LimitError(
                f"The run would overflow {CLOCK}.", "Lower repeat, the durations or the sizes."
            ) from None
        windows += 1
    return team.gather([own for block in blocks for own in block.finish()]), now_ps == NEVER


def _edges(program: Program, blocks: int) -> list[int]:
    """Blocks of adjacent logical processes, with the ones that have work spread evenly."""
    total = len(program.processes)
    at_work = program.processes["ops"] > 0
    if program.first_nic < total:
        at_work[program.processes["nic"][at_work]] = True
    busy = np.append(np.flatnonzero(at_work), total)
    return [0, *busy[(len(busy) - 1) * np.arange(1, blocks) // blocks].tolist(), total]


def _fraction_done(forecast: Forecast, blocks: list[Block], now_ps: int, scale: float) -> float:
    """Judged by this process's blocks, of which all blocks are `scale` times as many.

    Also stops an endless run as soon as its pace shows that its timings will not fit.
    """
    program = forecast.compiled.program
    *counts, iterations = zip(*(block.progress for block in blocks), strict=True)
    if not forecast.endless:
        whole_s = forecast.iteration_s * program.iterations
        return min(scale * forecast.work_s(*map(sum, counts)) / whole_s, 1) if whole_s else 0
    begun, most = max(iterations), program.iterations
    if begun > 2 + most // 1000 and now_ps and begun * program.stop_ps > 2 * most * now_ps:
        raise too_many_iterations(most, now_ps * most // begun)
    return now_ps / program.stop_ps


def too_many_iterations(most: int, reach_ps: int) -> LimitError:
    return LimitError(
        f"--until needs more than {most:,} iterations, the most whose timings a run may keep.",
        f"Use --until {float(f'{reach_ps * 0.9 / 1e9:.2g}'):.12g}ms or less.",
    )
