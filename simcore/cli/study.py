import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from simcore.cli import options
from simcore.cli.points import progress
from simcore.cli.processes import parallel_or_local
from simcore.cli.terminal import print_json, print_table, say, warn
from simcore.units import counted

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

    from simcore.analysis.study.study_json import StudyDocument

_MOST_ROWS = 30


@click.command()
@click.argument("file", metavar="FILE")
@click.option(
    "-o", "--output", metavar="DIR", help="Save the report and the tables here, and resume from it."
)
@options.force
@options.reporting
@parallel_or_local
def study(
    file: str,
    output: str | None,
    force: bool,
    as_json: bool,
    processes: int | None,
    comm: "Intracomm | None",
) -> None:
    """Hold several pods against several jobs, each run in its best way, and name the one to buy.

    FILE lists the pods, the jobs and the prices, as examples/studies/which-pod.yaml does.
    """
    from simcore import questions
    from simcore.errors import ProcessError

    with progress(output, "study") as update:
        found = questions.study(
            file, output, force=force, processes=processes, comm=comm, progress=update
        )
    if found is None:
        return
    document = found.document
    warn(document.warnings)
    if as_json:
        print_json(found.to_dict())
    else:
        _print(document)
        say(f"\nThe report is {Path(output, 'report.html')}." if output else "")
    errors = (error for pod in document.pods for cell in pod.cells for error in cell.errors)
    if document.recommended is None or any(error.code == ProcessError.code for error in errors):
        sys.exit(1)


def _print(study: "StudyDocument") -> None:
    pods = sorted(study.pods, key=lambda pod: pod.rank or len(study.pods) + 1)
    measures = [name for name in ("price", "power") if any(pod.scores[name] for pod in pods)]
    measures = measures or ["gpu"]
    say(f"{study.title}\n{counted(len(study.jobs), 'job')} on {counted(len(pods), 'pod')}\n")
    print_table(
        ["pod", *(job.label[:24] for job in study.jobs), *(f"by {name}" for name in measures)],
        [
            [
                pod.label,
                *(
                    "-"
                    if cell.rate is None
                    else f"{cell.rate:,.0f}" + "!" * (cell.meets_target is False)
                    for cell in pod.cells
                ),
                *(f"{pod.scores[name]:.1%}" if pod.scores[name] else "-" for name in measures),
            ]
            for pod in pods[:_MOST_ROWS]
        ],
        text_columns=1,
    )
    units = " or ".join(dict.fromkeys(f"{job.unit}/s" for job in study.jobs))
    missed = any(cell.meets_target is False for pod in pods for cell in pod.cells)
    say(f"Jobs are in {units}{'; ! misses its target' * missed}.\n")
    for pod in pods[:_MOST_ROWS]:
        for job, cell in zip(study.jobs, pod.cells, strict=True):
            for error in cell.errors[:1]:
                say(
                    f"Not run: {job.label} on {pod.label}\n  {error.message}\n"
                    f"  {error.remediation}\n"
                )
    say(click.wrap_text(" ".join((study.verdict, study.reason, study.rival)), 100))
    if study.what_would_change:
        say("\nWhat would change the answer:")
    for change in study.what_would_change:
        say(click.wrap_text(change, 100, "- ", "  "))
