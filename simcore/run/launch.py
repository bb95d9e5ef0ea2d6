"""Runs a Program to its end, as one block of logical processes or as several in windows."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from simcore.engine.block import NEVER, Block
from simcore.engine.timings import Timings
from simcore.model.errors import LimitError
from simcore.run.budget import CLOCK
from simcore.run.compiler import Compiled

Progress = Callable[[float, float], None]  # the fraction done, and the simulated microseconds


def launch(
    compiled: Compiled,
    *,
    by_line: bool,
    seed: int,
    endless: bool,
    blocks: int = 1,
    progress: Progress | None = None,
) -> tuple[list[Timings], bool]:
    """Each logical process's timings, and whether all fell idle before the Program's stop.

    No event reaches another block in less than the lookahead, so a window of that length from the
    earliest event is safe for all. The timings do not depend on `blocks`.
    """
    program = compiled.program
    edges = [len(program.processes) * i // blocks for i in range(blocks + 1)]
    parts = [Block(program, *span, by_line=by_line, seed=seed) for span in pairwise(edges)]
    window_ps = program.lookahead_ps if blocks > 1 else NEVER
    while (now_ps := min(part.next_ps for part in parts)) <= program.stop_ps:
        if endless or progress:
            done = _fraction_done(compiled, parts, now_ps, endless)
            if progress:
                progress(done, now_ps / 1e6)
        end_ps = min(now_ps + window_ps, program.stop_ps + 1)
        try:
            crossing = np.concatenate([part.advance(end_ps) for part in parts])
        except OverflowError:
            raise LimitError(
                f"The run would overflow {CLOCK}.", "Lower repeat, the durations or the sizes."
            ) from None
        for part in parts:
            part.receive(crossing)
    return [timings for part in parts for timings in part.finish()], now_ps == NEVER


def _fraction_done(compiled: Compiled, parts: list[Block], now_ps: int, endless: bool) -> float:
    """Also stops an endless run as soon as its pace shows that its timings will not fit."""
    program = compiled.program
    ops, carried, iterations = zip(*(part.progress for part in parts), strict=True)
    if not endless:
        shares = [(sum(ops), compiled.ops), (sum(carried), compiled.sent_bytes)]
        done = [min(part / whole / program.iterations, 1) for part, whole in shares if whole]
        return float(sum(done) / len(done))
    begun, most = max(iterations), program.iterations
    if begun > 2 + most // 1000 and now_ps and begun * program.stop_ps > 2 * most * now_ps:
        raise too_many_iterations(most, now_ps * most // begun)
    return now_ps / program.stop_ps


def too_many_iterations(most: int, reach_ps: int) -> LimitError:
    return LimitError(
        f"--until needs more than {most:,} iterations, the most whose timings a run may keep.",
        f"Use --until {reach_ps * 0.9 / 1e9:.2g}ms or less.",
    )
