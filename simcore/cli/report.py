import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from simcore.cli import options
from simcore.cli.terminal import print_json, say, warn
from simcore.errors import InputError, warnings_json

if TYPE_CHECKING:
    from simcore.report.page import Page


@click.command()
@click.argument("paths", metavar="RESULT...", nargs=-1, required=True)
@click.option(
    "-o", "--output", metavar="FILE", default="report.html", show_default=True, help="The page."
)
@options.force
@options.reporting
def report(paths: tuple[str, ...], output: str, force: bool, as_json: bool) -> None:
    """Write one HTML page that opens with no network.

    One file that `run -o` wrote gives the report of a run, and several a comparison against the
    first. The folder that `sweep -o` wrote, or its sweep.json, gives the report of a sweep, and the
    folder of `scenario -o` that of a scenario.
    """
    from simcore.io.overwrite import Guard
    from simcore.units import format_size

    if Path(output).suffix.lower() in (".pdf", ".png", ".svg", ".h5", ".json", ".csv"):
        raise InputError(
            f"-o {output}: a report is HTML.",
            "End the name in .html. For a PDF, print the page from a browser.",
        )
    target = Guard("report", force, paths).file(output)
    page = _page(paths)
    target.write(content := page.html().encode())
    warn(page.warnings)
    if as_json:
        facts = {"kind": page.kind, "verdict": page.verdict, **warnings_json(page.warnings)}
        print_json({"output": output, "bytes": len(content), **facts})
    else:
        say(f"{page.verdict}\n\nWrote {output} ({format_size(len(content))}).")


def _page(paths: tuple[str, ...]) -> "Page":
    from simcore import api
    from simcore.report.comparison import LABELS, comparison_page
    from simcore.report.run import run_page
    from simcore.scenario.saved_scenario import is_scenario, read_saved

    sweeps = [path for path in paths if os.path.isdir(path) or path.lower().endswith(".json")]
    if sweeps and len(paths) > 1:
        raise InputError(
            f"{sweeps[0]} is no result file, and only those can be compared.",
            "Give one sweep alone, one scenario, or only files that `simrun run -o` wrote.",
        )
    if sweeps and is_scenario(sweeps[0]):
        from simcore.report.scenario import scenario_page

        return scenario_page(read_saved(sweeps[0]))
    if sweeps:
        from simcore.analysis.sweep.sweep_json import read_sweep
        from simcore.report.sweep import sweep_page

        return sweep_page(read_sweep(sweeps[0]))
    if len(paths) > len(LABELS):
        raise InputError(
            f"A report compares at most {len(LABELS)} results, and these are {len(paths)}.",
            "Give fewer, or use `simrun sweep`.",
        )
    # The page is sent on, so it names a file's folder only where that tells two files apart.
    whole = [Path(path).resolve() for path in paths]
    names = [Path(path).name for path in paths]
    if len(set(names)) < len(set(whole)):
        names = [os.path.relpath(path, os.path.commonpath(whole)) for path in whole]
    files = list(zip(names, map(api.load_result, paths), strict=True))
    return run_page(*files[0]) if len(files) == 1 else comparison_page(files)
