from dataclasses import replace
from pathlib import Path

import click

from simcore.cli import options
from simcore.cli.terminal import print_json, say, warn
from simcore.errors import InputError, warnings_json


@click.command()
@click.argument("paths", metavar="RESULT...", nargs=-1, required=True)
@click.option(
    "-o", "--output", metavar="FILE", default="report.html", show_default=True, help="The page."
)
@click.option("--title", default="", metavar="TEXT", help="Heads the page.")
@click.option("--label", "labels", multiple=True, metavar="TEXT", help="Names each result in turn.")
@options.force
@options.reporting
def report(
    paths: tuple[str, ...],
    output: str,
    title: str,
    labels: tuple[str, ...],
    force: bool,
    as_json: bool,
) -> None:
    """Write one HTML page that opens with no network.

    One file that `run -o` wrote gives the report of a run, and several a comparison against the
    first. The folder that `sweep -o` wrote, or its sweep.json, gives the report of a sweep, and
    likewise those of `study -o` and `scenario -o`.
    """
    from simcore.io.overwrite import Guard
    from simcore.reports.pages import page_of
    from simcore.units import format_size

    if Path(output).suffix.lower() in (".pdf", ".png", ".svg", ".h5", ".json", ".csv"):
        raise InputError(
            f"-o {output}: a report is HTML.",
            "End the name in .html. For a PDF, print the page from a browser.",
        )
    target = Guard("report", force, paths).file(output)
    page = page_of(paths, labels)
    page = replace(page, title=title or page.title)
    target.write(content := page.html().encode())
    warn(page.warnings)
    if as_json:
        facts = {"kind": page.kind, "verdict": page.verdict, **warnings_json(page.warnings)}
        print_json({"output": output, "bytes": len(content), **facts})
    else:
        say(f"{page.verdict}\n\nWrote {output} ({format_size(len(content))}).")
