"""Runs the points that a journal does not have yet. Sweeps and studies both go through here."""

from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from simcore.analysis.sweep.grid import Point
from simcore.analysis.sweep.job import PointJob, Runner
from simcore.analysis.sweep.journal import Journal
from simcore.analysis.sweep.local_workers import run_locally
from simcore.analysis.sweep.shared_runs import SharedRuns
from simcore.analysis.sweep.sweep_json import Outcome
from simcore.errors import LimitError, ProcessError
from simcore.machine import usable_cores

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

_MACHINE_ERRORS = ProcessError.code, LimitError.code  # with more memory, such a point may run


class Done(NamedTuple):
    outcomes: dict[int, Outcome]
    ran: int  # points that the journal lacked
    shared: int  # those of them that took another's run


def runner_for(processes: int | None, comm: "Intracomm | None" = None) -> Runner:
    """A launcher's tasks, or so many processes of this machine: by default one a core."""
    if comm is None:
        return partial(run_locally, processes or usable_cores())
    from simcore.analysis.sweep.mpi_workers import run_on_tasks

    return partial(run_on_tasks, comm)


def run_points(
    job: PointJob,
    points: Mapping[int, Point],
    runner: Runner,
    journal: Journal | None,
    keys: Mapping[int, str],
    progress: Callable[[Mapping[int, Outcome]], None],
) -> Done:
    """`progress` gets the outcomes so far, first on resuming."""
    known = journal.outcomes if journal else {}
    outcomes = {index: known[key] for index, key in keys.items() if key in known}
    progress(outcomes)
    left = {index: point for index, point in points.items() if index not in outcomes}
    runs = SharedRuns()
    with closing(runner(job, left, runs.claim)) as ending:
        for finished in ending:
            for index, outcome in runs.outcomes(*finished) if finished else ():
                outcomes[index] = outcome
                if journal and not outcome.has_error(*_MACHINE_ERRORS):
                    journal.add(keys[index], outcome)
            progress(outcomes)
    return Done(outcomes, len(left), runs.shared)
