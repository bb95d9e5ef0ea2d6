import textwrap
from typing import Any

import click

from simcore.cli import options
from simcore.cli.terminal import print_json, progress_bar, say, warn


@click.command()
@click.argument("pod_file", metavar="POD")
@click.argument("source", metavar="WORKLOAD")
@options.mode
@options.algorithm_or_file
@options.overrides
@options.reading
@click.option("-o", "--output", metavar="FILE", help="Write it, for --mapping FILE.")
@options.force
@options.reporting
def map(
    pod_file: str,
    source: str,
    mode: str,
    algorithm: str,
    overrides: tuple[str, ...],
    reading: dict[str, Any],
    output: str | None,
    force: bool,
    as_json: bool,
) -> None:
    """Find which GPU each rank should run on. It is never slower than linear."""
    from simcore import api
    from simcore.analysis.mapping_search import search_mapping
    from simcore.io.markers import with_checksum
    from simcore.io.overwrite import Guard
    from simcore.results.straddling import straddling_text

    guard = Guard("map", force, (pod_file, source, algorithm))
    target = None if output is None else guard.file(output)
    pod = options.read_pod(pod_file, overrides)
    workload = api.load_workload(source, pod=pod, **reading)
    with progress_bar() as progress:
        found = search_mapping(pod, workload, mode, algorithm, progress)
    warn(found.warnings)
    listed = textwrap.fill(str(list(found.mapping)), 100, subsequent_indent=" ")
    if target:
        is_json = str(output).lower().endswith(".json")  # which can hold no comment
        text = f"{listed}\n" if is_json else with_checksum("map", f"{listed}\n")
        target.write(text.encode())
    if as_json:
        print_json(found.to_dict())
        return
    say(found.verdict)
    for record in found.best.straddling[:3]:
        say(click.wrap_text(f"Still, {straddling_text(record)}.", 100))
    say(f"\nWrote {output}, for --mapping." if output else f"\nThe GPU of each rank:\n{listed}")
