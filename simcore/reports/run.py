"""The page of one run."""

from simcore.analysis.comparison import iteration_us
from simcore.model.pod import SOFTWARE
from simcore.reports import (
    activity,
    completion,
    critical_path,
    flow_viewer,
    jobs,
    pod,
    provenance,
    throughput,
    timeline,
    traffic,
)
from simcore.reports.page import Page, Section, Table
from simcore.reports.words import number, sentence, share, short, time
from simcore.results.result import Result
from simcore.units import counted, format_size


def run_page(name: str, run: Result) -> Page:
    """`name` is that of the result's file."""
    bottlenecks = run.bottlenecks
    sections = [
        pod.section(run.pod, run.mapping.gpus),
        *([jobs.section(run)] if run.jobs else []),
        *([flow_viewer.section(run, bottlenecks.links)] if bottlenecks.links else []),
        throughput.section({"": run}),
        completion.section({"": run}),
        critical_path.section({"": bottlenecks.critical_path_us}),
        timeline.section(run),
        traffic.section(run),
        activity.overlap(run),
    ]
    if run.sim_time_ps:
        sections.append(activity.utilisation(bottlenecks))
    if run.ops:
        sections.append(_operations(run))
    subject = (
        f"{short(run.workload.name)} on {short(run.pod.name)} · {run.pod.gpu_total:,} GPUs · "
        f"{SOFTWARE[run.pod.software]} · {run.mode} · seed {run.seed}"
    )
    if len(run.seeds) > 1:
        sections.append(_seeds(run))
        subject += f", of {len(run.seeds):,} seeds"
    return Page(
        "run",
        subject,
        bottlenecks.verdict,
        bottlenecks.headline,
        [f"{sentence(bottlenecks.advice)}."] if bottlenecks.advice else [],
        _figures(run),
        run.warnings,
        [*sections, provenance.section({"": (name, run)})],
    )


def _figures(run: Result) -> list[tuple[str, str, str]]:
    figures = [
        ("Simulated time", time(run.sim_time_us), counted(run.iterations, "whole iteration"))
    ]
    if run.recorded_us is not None:
        figures.append(("Recorded time", time(run.recorded_us), "an iteration, in the profile"))
    if run.tokens_per_sec is not None:
        per_gpu = f"{number(run.tokens_per_sec_per_gpu)} a GPU"
        figures.append(("Tokens/s", number(run.tokens_per_sec), per_gpu))
    for label, time_ms in (("First token", run.ttft_ms), ("Each token", run.tpot_ms)):
        if time_ms is not None:
            figures.append((label, time(1000 * time_ms), "of a sequence"))
    if run.compute_times == "fixed":
        figures.append(("Compute times", "Fixed", "the pod's GPU played no part"))
    if run.mfu is not None:
        figures.append(("MFU", share(run.mfu), "of the peak FLOP/s"))
    if run.memory_bytes is not None:
        capacity_GiB = run.workload.memory_need.capacity_GiB(run.pod)
        capacity = "capacity not stated" if capacity_GiB is None else f"of {capacity_GiB:g} GiB"
        figures.append(("HBM a rank", format_size(run.memory_bytes), capacity))
    if (tail := run.completion_us)["p99"] is not None:
        figures.append(("Completion p99", time(tail["p99"]), f"median {time(tail['p50'])}"))
    if exposed_us := run.bottlenecks.communication_us["exposed"]:
        part = share(exposed_us, run.sim_time_us)
        figures.append(("Exposed communication", part, "of a GPU's time"))
    return [*figures, ("Moved", format_size(run.bytes_moved), counted(run.transfers, "transfer"))]


def _operations(run: Result) -> Section:
    ops = sorted(run.ops, key=lambda op: -op["max_us"])
    cells = [
        (
            short(op["name"]),
            ", ".join([op["type"], *op["algorithms"], *op["protocols"]]),
            f"{op['count']:,}",
            time(op["mean_us"]),
            time(op["max_us"]),
        )
        for op in ops
    ]
    table = Table("By name, slowest first", ("Name", "Type", "Count", "Mean", "Max"), cells, 2)
    finding = f"The slowest is {cells[0][0]}, at up to {cells[0][-1]}"
    return Section("Operations", finding, tables=[table])


def _seeds(result: Result) -> Section:
    runs = result.seeds
    if result.until_ps and all(run.iterations for run in runs):
        what, times = "an iteration", [iteration_us(run) or 0 for run in runs]
    else:
        what, times = "the run", [run.sim_time_us for run in runs]
    least, most = time(min(times)), time(max(times))
    extent = least if least == most else f"{least} to {most}"
    cells = [
        (str(run.seed), time(us), number(run.tokens_per_sec), time(run.completion_us["p99"]))
        for run, us in zip(runs, times, strict=True)
    ]
    columns = "Seed", sentence(what), "Tokens/s", "Completion p99"
    return Section(
        "Seeds",
        f"Over {len(times):,} seeds {what} takes {extent}",
        f"A seed draws the jitter of compute. The rest of this page shows seed {result.seed}.",
        tables=[Table("By seed", columns, cells)],
    )
