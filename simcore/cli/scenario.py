import shutil
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from simcore.cli import options
from simcore.cli.terminal import print_json, print_table, say, warn
from simcore.errors import CodedWarning

if TYPE_CHECKING:
    from simcore.scenario.scenario_schema import Saved

_MOST_EVENTS = 60


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--pod",
    metavar="POD",
    help="Its figures count for every node, and without a cluster file its nodes are the cluster."
    "  [default: gb200-nvl72, or the presets for the cluster's GPUs]",
)
@click.option("--workload", metavar="WORKLOAD", help="For the jobs whose annotations name none.")
@click.option("--until", metavar="TIME", help="Stop the scenario at this time, as in 2h.")
@options.mode
@options.engine
@options.seed
@options.overrides
@click.option(
    "-o", "--output", metavar="DIR", help="Save scenario.json and each replica's result file."
)
@options.force
@options.reporting
def scenario(
    files: tuple[str, ...],
    pod: str | None,
    workload: str | None,
    until: str | None,
    mode: str,
    engine: str,
    seed: int,
    overrides: tuple[str, ...],
    output: str | None,
    force: bool,
    as_json: bool,
) -> None:
    """Schedule Kubernetes jobs on a cluster, and simulate each.

    FILE is a file, a folder, or - for standard input, in any order: MPIJobs, TrainJobs and Grove's
    PodCliqueSets with their quotas and ComputeDomains, Grove's configuration, a cluster, nodes,
    policies and a timeline. The exit status is 1 if a job can never fit.
    """
    import msgspec

    from simcore.io.overwrite import Guard
    from simcore.scenario.inputs import DEFAULT_POD
    from simcore.scenario.runner import run_scenario
    from simcore.scenario.saved_scenario import check_destination, write_folder
    from simcore.scenario.scenario_schema import Saved

    guard = Guard("scenario", force, (*files, pod, workload))
    if output is not None:
        check_destination(output, guard)
    given = options.read_pod(pod or DEFAULT_POD, overrides) if pod or overrides else None
    outcome = run_scenario(
        *files, pod=given, workload=workload, until=until, mode=mode, engine=engine, seed=seed
    )
    document = outcome.to_dict()
    if output is not None:
        write_folder(output, document, outcome.results, guard)
    if overrides and not pod:
        text = f"--set changes {DEFAULT_POD}, whose figures now count for every node."
        warn([CodedWarning("DEFAULT_POD_CHANGED", text, pod=DEFAULT_POD)])
    warn(document["warnings"])
    if as_json:
        print_json(document)
    else:
        show(msgspec.convert(document, Saved))
    for error in document["errors"]:
        say(f"error: {error['message']}\n  {error['remediation']}", error=True)
    if document["errors"]:
        raise SystemExit(1)


def show(saved: "Saved") -> None:
    from simcore.scenario import summary

    width = max(shutil.get_terminal_size((100, 0)).columns, 40)
    say(f"{summary.subject(saved)}\n{summary.verdict(saved)}.")
    if rows := list(summary.rows(saved)):
        say()
        _print_jobs(summary.COLUMNS, [row.cells() for row in rows], width)
    reasons: dict[str, list[str]] = {}
    for row in rows:
        if row.message:
            reasons.setdefault(row.message, []).append(row.name)
    if reasons:
        say()
    for message, (first, *others) in reasons.items():
        line = f"{first} and {len(others):,} more: {message}" if others else f"{first}: {message}"
        say(textwrap.fill(line, width, subsequent_indent="  ", break_on_hyphens=False))
    if costs := list(summary.mnnvl_costs(saved))[:_MOST_EVENTS]:
        say("\n" + "\n".join(textwrap.fill(cost, width, break_on_hyphens=False) for cost in costs))
    if events := [summary.event_cells(event) for event in saved.events[-_MOST_EVENTS:]]:
        cut = f" (the last {len(events)} of {len(saved.events):,}; --json has all)"
        say(f"\nEvents{cut}:" if len(saved.events) > len(events) else "\nEvents:")
        table = [[column.upper() for column in summary.EVENT_COLUMNS], *events]
        widths = [max(map(len, column)) + 2 for column in zip(*table, strict=True)]
        for *facts, message in table:
            say("".join(map(str.ljust, facts, widths)) + message.replace("\n", " "))


def _print_jobs(headers: Sequence[str], cells: Sequence[Sequence[str]], width: int) -> None:
    """Too wide a table loses its empty columns, the start of domains' names, then part of jobs'."""
    columns = {header.upper(): column for header, *column in zip(headers, *cells, strict=True)}

    def excess() -> int:
        return sum(max(map(len, (key, *column))) + 2 for key, column in columns.items()) - 2 - width

    figures = list(columns)[-2:]
    if excess() > 0:
        columns = {key: column for key, column in columns.items() if set(column) - {"", "-"}}
    if domains := columns.get("DOMAIN"):
        room = max(max(map(len, domains)) - excess(), len("DOMAIN"))
        columns["DOMAIN"] = [n if len(n) <= room else f"..{n[2 - room :]}" for n in domains]
    if excess() > 0 and "REASON" in columns:
        columns["REASON"] = [reason.removeprefix("Compute") for reason in columns["REASON"]]
    texts = len(columns.keys() - figures)
    print_table(list(columns), zip(*columns.values(), strict=True), text_columns=texts)
