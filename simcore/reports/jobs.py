"""Each job of a run that has several."""

from simcore.reports.page import Section, Table
from simcore.reports.words import NOTHING, number, short, time
from simcore.results.result import Result
from simcore.units import counted


def section(run: Result) -> Section:
    worst = max(run.jobs, key=lambda job: job["slowdown"] or 0)
    finding = f"Of {counted(len(run.jobs), 'job')}, none is slower than alone"
    if worst["slowdown"] is None:
        finding = "No job finished an iteration"
    elif worst["slowdown"] >= 1.005:
        finding = f"{short(worst['name'])} takes {worst['slowdown']:.2f} times as long as alone"
    cells = [
        (
            short(job["name"]),
            f"{len(job['gpus']):,}",
            f"{job['iterations']:,}",
            *(time(job[key]) for key in ("start_us", "sim_time_us", "alone_us")),
            f"{job['slowdown']:.2f} ×" if job["slowdown"] else NOTHING,
            number(job["tokens_per_sec"]),
        )
        for job in run.jobs
    ]
    columns = "Job", "GPUs", "Iterations", "Start", "Time", "Alone", "Slowdown", "Tokens/s"
    note = "Alone, a job has the same GPUs and the same start, and the pod to itself."
    return Section("Jobs", finding, note, tables=[Table("By job", columns, cells)])
