"""Runs each job of a workload as if it had the pod to itself, for its slowdown."""

from dataclasses import replace

import numpy as np

from simcore.model.arrays import Ints
from simcore.model.workload import Workload
from simcore.results.rank_timings import Timeline
from simcore.run.executor import Executor, Progress
from simcore.run.forecast import Forecast
from simcore.run.windows import run_windows


def times_alone(
    forecast: Forecast, workload: Workload, shared: Timeline, seed: int, progress: Progress | None
) -> Ints:
    """For each job: the iterations that it finishes both alone and `shared`, and their time alone.

    It keeps its GPUs, its start and its random draws.
    """
    compiled, rows = forecast.compiled, []
    for index, (job, ranks) in enumerate(zip(workload.jobs, workload.job_ranks, strict=True)):
        ends_ps = shared.of_ranks(ranks).finished_ps()
        if len(ends_ps) and len(workload.jobs) > 1:
            own = compiled.process_of[ranks]
            processes = compiled.program.processes.copy()
            processes["ops"][np.setdiff1d(compiled.process_of, own)] = 0
            processes["iterations"] = len(ends_ps)
            program = replace(compiled.program, processes=processes, most_flows=0)
            alone = forecast._replace(compiled=compiled._replace(program=program), endless=False)

            def overall(done: float, now_us: float, before: int = index) -> None:
                if progress:
                    jobs = len(workload.jobs)
                    progress((before + min(done * jobs, 1)) / jobs, now_us)

            outcome = run_windows(alone, Executor(), seed=seed, shortcuts=False, progress=overall)
            ends_ps = Timeline.of([outcome.timings[gpu] for gpu in own.tolist()]).finished_ps()
        rows.append((len(ends_ps), int(ends_ps[-1]) - job.start_ps if len(ends_ps) else 0))
    return np.array(rows)
