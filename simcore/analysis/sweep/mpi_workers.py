"""Runs points on the tasks of an MPI launcher, through `mpi4py.futures`.

That leaves the first task to hand out work, which would idle half of a two-task job. So it also
runs points, in a thread. Only the first task reads files; the others get the job from it.
"""

import signal
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

from mpi4py import MPI
from mpi4py.futures import MPICommExecutor

from simcore.analysis.sweep.grid import Point
from simcore.analysis.sweep.job import TICK_S, Finished, Job, Outcome, failed
from simcore.errors import ProcessError
from simcore.run.executor import team_of

_jobs: list[Job] = []  # this task's, which would be too large to send with every point


def serve(comm: MPI.Intracomm) -> None:
    """What every task but the first does."""
    with _executor(comm, None):
        pass


def run_on_tasks(comm: MPI.Intracomm, job: Job, points: Mapping[int, Point]) -> Finished:
    waiting = deque(points)
    running: dict[Future[Outcome], tuple[int, Executor]] = {}
    with _executor(comm, job) as others, ThreadPoolExecutor(1) as own:
        _keep(job)
        idle = [*[others] * (comm.size - 1), own]
        while waiting or running:
            while waiting and idle:
                index, executor = waiting.popleft(), idle.pop()
                running[executor.submit(_run, points[index])] = index, executor
            done, _ = wait(running, TICK_S, FIRST_COMPLETED)
            if not done:
                yield None
            for future in done:
                index, executor = running.pop(future)
                idle.append(executor)
                yield index, future.result()


@contextmanager
def _executor(comm: MPI.Intracomm, job: Job | None) -> Iterator[Executor]:
    with team_of(comm):  # the others wait here, and learn of it if the first fails before
        pass
    # Unwinding would wait for the running points. The journal is safe at any moment.
    before = {stop: signal.signal(stop, signal.SIG_DFL) for stop in (signal.SIGINT, signal.SIGTERM)}
    try:
        with MPICommExecutor(comm, initializer=_keep, initargs=(job,)) as executor:
            yield executor  # type: ignore[misc]
    finally:
        for stop, handler in before.items():
            signal.signal(stop, handler)


def _keep(job: Job) -> None:
    _jobs[:] = [job]


def _run(point: Point) -> Outcome:
    try:
        return _jobs[0].run(point)
    except MemoryError:
        error = ProcessError("This point ran out of memory.", "Start fewer tasks on each node.")
        return failed(error.violations)
