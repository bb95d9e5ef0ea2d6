from typing import Any

import click

from simcore.cli import options
from simcore.cli.terminal import print_facts, print_json, print_table, say, warn
from simcore.units import counted


@click.command()
@click.argument("source", metavar="WORKLOAD")
@options.reading
@options.reporting
def inspect(source: str, reading: dict[str, Any], as_json: bool) -> None:
    """Say what a workload or a trace holds.

    Totals are summed over its ranks and iterations. The recorded time is how long a profiled
    run really took, to hold a replay against.
    """
    from simcore import api
    from simcore.units import format_size, format_time
    from simcore.workloads.inventory import inventory

    totals = inventory(api.load_workload(source, **reading))
    if as_json:
        print_json(totals)
        return
    warn(totals["warnings"])
    ranks = counted(totals["ranks"], "rank") if totals["ranks"] else "as many ranks as the pod has"
    say(
        f"{totals['name']}: {totals['format']}, {ranks}, {counted(totals['repeat'], 'iteration')}\n"
    )
    facts = {
        "Operations": f"{totals['ops']:,}",
        "GPU compute": totals["compute_us"] and format_time(totals["compute_us"]),
        "Kernels": ", ".join(f"{count:,} {kind}" for kind, count in totals["kernels"].items()),
        "GPU copies": totals["memcpy_memset_us"] and format_time(totals["memcpy_memset_us"]),
        "FLOPs": totals["flops"] and f"{totals['flops']:.4g}",
        "Host time": totals["host_us"] and format_time(totals["host_us"]),
        "Not simulated": (us := totals["unsimulated_us"]) and f"{format_time(us)} of communication",
        "Recorded time": totals["recorded_us"] and format_time(totals["recorded_us"]),
        "Tokens": totals["tokens"] and f"{totals['tokens']:,}",
        "HBM a rank": totals["memory_bytes"] and format_size(totals["memory_bytes"]),
    }
    print_facts({label: value for label, value in facts.items() if value})
    kinds = totals["collectives"] | {"send": totals["sends"], "receive": totals["receives"]}
    rows = [(k, f"{v['count']:,}", format_size(v["bytes"])) for k, v in kinds.items() if v["count"]]
    if rows:
        say()
        print_table(["Communication", "count", "bytes"], rows, text_columns=1)
