import sys
from typing import TYPE_CHECKING

import click

from simcore.cli import options
from simcore.cli.terminal import print_json, say
from simcore.units import counted

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

    from simcore.golden.corpus import Outcome


@click.group()
def golden() -> None:
    """Check that seeded runs still give their recorded timings."""


@golden.command()
@click.option("--junit", metavar="FILE", help="Write a JUnit XML report too.")
@options.force
@options.reporting
@options.parallel
def check(junit: str | None, force: bool, as_json: bool, comm: "Intracomm | None") -> None:
    """Run the corpus, and exit 1 if any answer has moved."""
    from simcore.golden import corpus
    from simcore.golden.junit import junit_xml
    from simcore.io.overwrite import Guard

    target = None
    if junit is not None and (comm is None or comm.rank == 0):
        target = Guard("golden check", force).file(junit)
    if not (outcomes := corpus.check(comm)):
        return
    if target:
        target.write(junit_xml(outcomes))
    if not _report(outcomes, as_json=as_json):
        sys.exit(1)


@golden.command()
@options.reporting
@options.parallel
def update(as_json: bool, comm: "Intracomm | None") -> None:
    """Record the corpus anew, after a deliberate change to the model."""
    from simcore.golden import corpus, record
    from simcore.results.figures import MODEL_VERSION

    if not (outcomes := corpus.update(comm)):
        return
    same = _report(outcomes, as_json=as_json)
    statuses = {outcome.status for outcome in outcomes}
    if "failed" in statuses:
        say("Nothing was written, since not every case runs.", error=True)
        sys.exit(1)
    say("Nothing was written." if same else f"Updated {record.FOLDER}.", error=as_json)
    if "changed" in statuses:
        say(
            "If the model moved these answers, and not an edit to the cases, the change must raise "
            f"MODEL_VERSION in simcore/results/figures.py. It is {MODEL_VERSION} now.",
            error=as_json,
        )


def _report(outcomes: list["Outcome"], *, as_json: bool) -> bool:
    """Print what differs from the record, and return whether nothing does."""
    from simcore.results.figures import MODEL_VERSION

    differing = [outcome for outcome in outcomes if outcome.status != "same"]
    if as_json:
        cases = [outcome.to_dict() for outcome in outcomes]
        print_json({"identical": not differing, "model_version": MODEL_VERSION, "cases": cases})
        return not differing
    for outcome in differing:
        say(f"{outcome.status} {outcome.name}: {outcome.message}")
    total = counted(len(outcomes), "case")
    if differing:
        say(f"The record differs in {len(differing):,} of {total}.")
    else:
        say(f"All {total} match the record.")
    return not differing
