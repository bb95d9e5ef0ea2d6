import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from simcore.cli import options
from simcore.cli.points import progress
from simcore.cli.processes import parallel_or_local
from simcore.cli.terminal import print_json, print_table, say, warn
from simcore.limits import MAX_SEEDS
from simcore.units import counted

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

    from simcore.analysis.sweep.sweep_json import PointResult, SweepDocument

_MOST_ROWS = 60  # a longer table shows the front alone
_MOST_ERRORS = 10


@click.command()
@click.argument("pod_file", metavar="POD")
@click.argument("source", metavar="WORKLOAD")
@click.option(
    "--vary",
    multiple=True,
    metavar="FIELD=A,B,...",
    help="The values of a pod field, mode or algorithm. Repeat it for every combination.",
)
@click.option(
    "--points",
    multiple=True,
    metavar="FILE",
    help="A YAML, JSON or CSV list of points, for fields that move together.",
)
@click.option(
    "--target",
    metavar="GOAL",
    help="Name the cheapest point that reaches 150000tokens/s, or 250ms, or is within 5% of the "
    "best. `best` is 2%. `value` names the most for the cost.",
)
@click.option(
    "--price",
    "prices",
    multiple=True,
    metavar="PART=N,...",
    help="The price of a lane, lane@400, port, port@400, switch, gpu, nic or cable.  [default: "
    "a pod costs the bandwidth of its links, switch ports, HBM and NICs]",
)
@click.option("--cost-unit", metavar="UNIT", help="What the prices are in, such as USD or W.")
@options.mode
@click.option(
    "--seed", type=click.IntRange(0, 2**63 - MAX_SEEDS), default=0, help="Seeds the jitter."
)
@click.option(
    "--seeds", type=click.IntRange(1, MAX_SEEDS), default=1, help="Average over this many seeds."
)
@options.engine
@options.mapping
@options.until
@options.algorithm
@options.overrides
@options.reading
@click.option(
    "-o", "--output", metavar="DIR", help="Save sweep.json and sweep.csv here, and resume from it."
)
@options.force
@options.reporting
@parallel_or_local
def sweep(
    pod_file: str,
    source: str,
    vary: tuple[str, ...],
    points: tuple[str, ...],
    target: str | None,
    prices: tuple[str, ...],
    cost_unit: str | None,
    mode: str,
    mapping: str | None,
    algorithm: str,
    overrides: tuple[str, ...],
    reading: dict[str, Any],
    output: str | None,
    force: bool,
    as_json: bool,
    processes: int | None,
    comm: "Intracomm | None",
    **shared: Any,
) -> None:
    """Run a workload on many variants of a pod, and weigh time against cost.

    \b
    simrun sweep ualink-144 llm-144 --vary link.lanes=1,2,4 --vary mode=push,pull -o lanes
    """
    import msgspec

    from simcore import api
    from simcore.analysis.sweep.axes import parse_vary
    from simcore.analysis.sweep.cost import Prices
    from simcore.analysis.sweep.grid import build_grid
    from simcore.analysis.sweep.job import SweepJob
    from simcore.analysis.sweep.points_file import read_points
    from simcore.analysis.sweep.ranking import Target
    from simcore.analysis.sweep.run_points import runner_for
    from simcore.analysis.sweep.run_sweep import Sweep
    from simcore.analysis.sweep.sweep_files import check_destination
    from simcore.errors import ProcessError
    from simcore.io.overwrite import Guard

    if comm is not None and comm.rank:
        from simcore.analysis.sweep.mpi_workers import serve

        return serve(comm)
    guard = Guard("sweep", force, (pod_file, source, mapping, *points))
    if output is not None:
        check_destination(output, guard)
    pod = options.read_pod(pod_file, overrides)
    grid = build_grid(pod, [*map(read_points, points), *map(parse_vary, vary)], mode, algorithm)
    judging = Prices.parse(prices, cost_unit), None if target is None else Target.parse(target)
    job = SweepJob(api.load_workload(source, **reading), placement=api.placement(mapping), **shared)
    planned = Sweep(job, grid, *judging)
    warn(planned.warnings)
    with progress(output, "sweep") as update:
        document = planned.run(runner_for(processes, comm), output, guard, update)
    if planned.shared:
        text = f"{planned.shared:,} of {counted(planned.ran, 'point')}"
        say(f"Shared runs: {text} gave the engine the same input as another.", error=True)
    warn(document.warnings[len(planned.warnings) :])
    if as_json:
        print_json(msgspec.to_builtins(document))
    else:
        _print(document)
    killed = any(point.has_error(ProcessError.code) for point in document.points)
    if document.recommended is None or killed:
        sys.exit(1)
    return None


def _print(document: "SweepDocument") -> None:
    from simcore.analysis.sweep.ranking import cell, subject, time_metric
    from simcore.units import format_time

    points, fields = document.points, document.fields
    ran = {index: point for index, point in enumerate(points) if point.valid}
    shown = {index: point for index, point in ran.items() if point.pareto}
    shown = shown if len(ran) > _MOST_ROWS else ran
    columns: dict[str, tuple[str, Callable[[Any], str]]] = {
        time_metric(document.until_us): ("iteration" if document.until_us else "time", format_time),
        "tokens_per_sec": ("tokens/s", "{:,.0f}".format),
        "cost": (document.cost_unit, "{:,.10g}".format),
        "limit": ("limit", str),
    }
    if not any(point.tokens_per_sec for point in points):
        del columns["tokens_per_sec"]
    rows = [
        [
            *map(cell, point.values.values()),
            *(
                "-" if (value := getattr(point, key)) is None else write(value)
                for key, (_, write) in columns.items()
            ),
            "chosen" if index == document.recommended else "yes" if point.pareto else "no",
        ]
        for index, point in shown.items()
    ]
    say(f"{document.workload} on {document.pod}: {subject(document)}\n")
    if rows:
        titles = [title for title, _ in columns.values()]
        print_table([*fields, *titles, "Pareto"], rows, text_columns=len(fields))
        if hidden := len(ran) - len(shown):
            say(f"Off the front: {counted(hidden, 'point')}, which --json and -o list.")
        say()
    _print_errors([point for point in points if not point.valid])
    say(document.verdict)
    if document.recommended is not None:
        say(click.wrap_text(document.certainty or "", 100))


def _print_errors(points: list["PointResult"]) -> None:
    """Points with the very same errors are listed together."""
    from simcore.analysis.sweep.ranking import label

    labels: dict[str, list[str]] = {}
    for point in points:
        text = "\n".join(
            f"  {error.code}: {error.message}\n    {error.remediation}".rstrip()
            for error in point.errors
        )
        labels.setdefault(text, []).append(label(point.values))
    left = len(points)
    for text, names in list(labels.items())[:_MOST_ERRORS]:
        for name in names[:_MOST_ERRORS]:
            say(f"Not run: {name}")
            left -= 1
        say(f"{text}\n")
    if left:
        say(f"Not run either: {counted(left, 'point')}, which --json and -o list.\n")
