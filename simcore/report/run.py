"""The page of one run."""

from simcore.model.pod import SOFTWARE
from simcore.report import (
    activity,
    completion,
    critical_path,
    pod,
    provenance,
    throughput,
    timeline,
    traffic,
)
from simcore.report.page import Page, Section, Table
from simcore.report.words import number, plural, sentence, share, short, time
from simcore.results.result import Result
from simcore.units import format_size

UNRECORDED = (
    "was saved without its bottlenecks, so its critical path, traffic and utilisation are "
    "missing. Run it again to get them."
)


def run_page(name: str, run: Result) -> Page:
    """`name` is that of the result's file."""
    found, warnings = run.bottlenecks, list(run.warnings)
    sections = [
        pod.section(run.pod, run.mapping.gpus),
        throughput.section({"": run}),
        completion.section({"": run}),
    ]
    if found:
        verdict = found.verdict
        sections += [critical_path.section({"": found.critical_path_us}), timeline.section(run)]
        sections += [traffic.section(found, run.pod), activity.overlap(run, found)]
        sections += [activity.utilisation(found)] if run.sim_time_ps else []
    else:
        verdict = f"{plural(run.iterations, 'iteration')} in {time(run.sim_time_us)}."
        warnings.append(f"This result {UNRECORDED}")
        sections.append(timeline.section(run))
    sections += [_operations(run)] if run.ops else []
    sections += [_seeds(run)] if len(run.seeds) > 1 else []
    headline, *details = verdict.removesuffix(".").split("; ", 1)
    return Page(
        "run",
        f"{short(run.workload.name)} on {short(run.pod.name)} · {run.pod.gpu_total:,} GPUs · "
        f"{SOFTWARE[run.pod.software]} · {run.mode} · seed {run.seed}"
        + f", of {len(run.seeds):,} seeds"
        * (len(run.seeds) > 1),
        verdict,
        headline,
        [f"{sentence(detail)}." for detail in details],
        _figures(run),
        warnings,
        [*sections, provenance.section({"": (name, run)})],
    )


def _figures(run: Result) -> list[tuple[str, str, str]]:
    figures = [("Simulated time", time(run.sim_time_us), plural(run.iterations, "whole iteration"))]
    if run.recorded_us is not None:
        figures.append(("Recorded time", time(run.recorded_us), "an iteration, in the profile"))
    if run.tokens_per_sec is not None:
        each = f"{number(run.tokens_per_sec_per_gpu)} a GPU"
        figures.append(("Tokens/s", number(run.tokens_per_sec), each))
    if run.mfu is not None:
        figures.append(("MFU", share(run.mfu), "of the peak FLOP/s"))
    if run.memory_bytes is not None:
        capacity_GiB = run.workload.memory_need.capacity_GiB(run.pod)
        capacity = "capacity not stated" if capacity_GiB is None else f"of {capacity_GiB:g} GiB"
        figures.append(("HBM a rank", format_size(run.memory_bytes), capacity))
    if (tail := run.completion_us)["p99"] is not None:
        figures.append(("Completion p99", time(tail["p99"]), f"median {time(tail['p50'])}"))
    if run.bottlenecks and (exposed_us := run.bottlenecks.communication_us["exposed"]):
        part = share(exposed_us, run.sim_time_us)
        figures.append(("Exposed communication", part, "of a GPU's time"))
    return [*figures, ("Moved", format_size(run.bytes_moved), plural(run.transfers, "transfer"))]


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


def _seeds(run: Result) -> Section:
    if run.until_ps and all(own.iterations for own in run.seeds):
        what, times = (
            "an iteration",
            [own.iteration_end_ps[-1] / own.iterations / 1e6 for own in run.seeds],
        )
    else:
        what, times = "the run", [own.sim_time_us for own in run.seeds]
    least, most = time(min(times)), time(max(times))
    cells = [
        (
            str(own.seed),
            time(us),
            number(own.tokens_per_sec),
            time(own.completion_us["p99"]),
        )
        for own, us in zip(run.seeds, times, strict=True)
    ]
    columns = "Seed", sentence(what), "Tokens/s", "Completion p99"
    return Section(
        "Seeds",
        f"Over {len(times):,} seeds {what} takes {least}" + f" to {most}" * (least != most),
        f"A seed draws the jitter of compute. The rest of this page shows seed {run.seed}.",
        tables=[Table("By seed", columns, cells)],
    )
