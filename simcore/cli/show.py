from typing import TYPE_CHECKING

import click

from simcore.cli import options
from simcore.cli.terminal import print_facts, print_json, print_table, say, warn
from simcore.units import counted

if TYPE_CHECKING:
    from simcore.results.result import Result

_SLOWEST, _BUSIEST = 8, 5


@click.command()
@click.argument("path", metavar="RESULT")
@options.reporting
def show(path: str, as_json: bool) -> None:
    """Summarise a result file that `run -o` wrote."""
    from simcore import api

    report(api.load_result(path), as_json=as_json)


def report(result: "Result", *, as_json: bool) -> None:
    from simcore.model.pod import SOFTWARE
    from simcore.model.workload import FIXED_TIMES

    warn(result.warnings)
    if as_json:
        print_json(result.to_dict())
        return
    seeds = f" of {len(result.seeds):,}" if len(result.seeds) > 1 else ""
    say(
        f"{result.workload.name} on {result.pod.name}: {counted(result.workload.ranks, 'rank')} on "
        f"{result.pod.gpu_total} GPUs, {SOFTWARE[result.pod.software]}, {result.mode}, "
        f"{result.engine} engine, seed {result.seed}{seeds}\n"
    )
    say(f"{click.wrap_text(result.bottlenecks.verdict, 100)}\n")
    fixed = FIXED_TIMES.get(result.compute_times or "")
    print_facts(_headline(result) | _causes(result) | ({"Compute times": fixed} if fixed else {}))
    if result.straddling:
        from simcore.results.straddling import straddling_text

        say()
        for record in result.straddling[:3]:
            say(click.wrap_text(f"{straddling_text(record)}.", 100))
    _print_jobs(result)
    _print_links(result)
    _print_slowest(result)
    say()
    wall = ", ".join(f"{stage} {seconds:.2f} s" for stage, seconds in result.wall_s.items())
    print_facts({"Digest": result.digest, "Took": wall})


def _headline(result: "Result") -> dict[str, str]:
    from simcore.units import format_size, format_time

    def busy(*labelled: tuple[str, str]) -> str:
        shares = [(label, result.utilisation[key]) for label, key in labelled]
        means = ", ".join(f"{share['mean']:.1%} {label}" for label, share in shares)
        return f"{means}; busiest GPU {max(share['max'] for _, share in shares):.1%}"

    time, iterations = format_time(result.sim_time_us), counted(result.iterations, "iteration")
    facts = {"Simulated time": f"{time} ({iterations})"}
    if len(ends := [run.sim_time_us for run in result.seeds]) > 1:
        mean, least, most = map(format_time, (sum(ends) / len(ends), min(ends), max(ends)))
        facts["Over all seeds"] = f"mean {mean}, from {least} to {most}"
    if result.recorded_us is not None:
        facts["Recorded time"] = f"{format_time(result.recorded_us)} an iteration"
    if result.tokens_per_sec is not None:
        per_gpu = f"{result.tokens_per_sec_per_gpu:,.0f}"
        facts["Tokens/s"] = f"{result.tokens_per_sec:,.0f} ({per_gpu} a GPU)"
    for label, time_ms in (("First token", result.ttft_ms), ("Each token", result.tpot_ms)):
        if time_ms is not None:
            facts[label] = format_time(1000 * time_ms)
    if result.mfu is not None:
        facts["MFU"] = f"{result.mfu:.1%}"
    if result.memory_bytes is not None:
        capacity_GiB = result.workload.memory_need.capacity_GiB(result.pod)
        capacity = "" if capacity_GiB is None else f" of {capacity_GiB:g} GiB"
        facts["HBM a rank"] = format_size(result.memory_bytes) + capacity
    if times := [(k, v) for k, v in result.completion_us.items() if v is not None]:
        facts["Completion"] = ", ".join(f"{label} {format_time(us)}" for label, us in times)
    return facts | {
        "Moved": f"{format_size(result.bytes_moved)} in {counted(result.transfers, 'transfer')}",
        "Ports busy": busy(("out", "port_out"), ("in", "port_in")),
        "HBM busy": busy(("reading", "hbm_read"), ("writing", "hbm_write")),
    }


def _causes(result: "Result") -> dict[str, str]:
    from simcore.units import format_size, format_time

    if not result.sim_time_us:
        return {}
    found = result.bottlenecks
    parts = sorted(found.critical_path_us.items(), key=lambda part: -part[1])
    shares = [(name.replace("hbm", "HBM"), us / result.sim_time_us) for name, us in parts]
    facts = {
        "Critical path": ", ".join(f"{share:.1%} {name}" for name, share in shares if share >= 5e-4)
    }
    if any(found.communication_us.values()):
        times = (f"{format_time(us)} {name}" for name, us in found.communication_us.items())
        facts["Communication"] = f"{', '.join(times)}, a GPU"
    if queue := found.deepest_queue:
        size, time = format_size(queue["bytes"]), format_time(queue["time_us"])
        where = " → ".join(queue["link"]) if "link" in queue else f"GPU {queue['gpu']}"
        facts["Deepest queue"] = f"{size} before {where}, at {time}"
    if network := found.network:
        busy = "NICs busy {mean:.1%}; busiest {max:.1%}".format(**network["busy"])
        facts["Between pods"] = f"{format_size(network['bytes'])}; {busy}"
    return facts


def _print_jobs(result: "Result") -> None:
    from simcore.units import format_time

    if not result.jobs:
        return
    say()
    print_table(
        ["Job", "GPUs", "iterations", "start", "time", "alone", "slowdown", "tokens/s"],
        [
            (
                job["name"],
                f"{len(job['gpus']):,}",
                f"{job['iterations']:,}",
                *(
                    "" if job[key] is None else format_time(job[key])
                    for key in ("start_us", "sim_time_us", "alone_us")
                ),
                f"{job['slowdown']:.2f} ×" if job["slowdown"] else "",
                f"{job['tokens_per_sec']:,.0f}" if job["tokens_per_sec"] else "",
            )
            for job in result.jobs
        ],
        text_columns=1,
    )


def _print_links(result: "Result") -> None:
    from simcore.units import format_size

    links = result.bottlenecks.links
    if not links or not (rows := links.most_loaded(_BUSIEST)):
        return
    say()
    print_table(
        ["Busiest links", "alike", "busy", "no credit", "mean queue", "deepest"],
        [
            (
                f"{row['source']} → {row['target']}",
                f"{row['alike']:,}",
                f"{row['utilisation']:.1%}",
                f"{row['stalled_us'] / result.sim_time_us:.1%}",
                *(format_size(row[f"{key}_queue_B"]) for key in ("mean", "deepest")),
            )
            for row in rows
        ],
        text_columns=1,
    )


def _print_slowest(result: "Result") -> None:
    """Half the rows go to communication if it can fill them: compute would crowd it out."""
    from simcore.units import format_time

    ops = sorted(result.ops, key=lambda op: -op["max_us"])
    kept = [op for op in ops if op["type"] != "compute"][: _SLOWEST // 2]
    kept += [op for op in ops[:_SLOWEST] if op not in kept][: _SLOWEST - len(kept)]
    if not kept:
        return
    say()
    print_table(
        ["Slowest operations", "type", "count", "mean", "max"],
        [
            (
                op["name"],
                op["type"] + _in_brackets(op["algorithms"] + op["protocols"]),
                f"{op['count']:,}",
                format_time(op["mean_us"]),
                format_time(op["max_us"]),
            )
            for op in sorted(kept, key=lambda op: -op["max_us"])
        ],
        text_columns=2,
    )
    if len(ops) > len(kept):
        say(f"and {len(ops) - len(kept):,} more, in --json")


def _in_brackets(words: list[str]) -> str:
    return f" ({', '.join(words)})" if words else ""
