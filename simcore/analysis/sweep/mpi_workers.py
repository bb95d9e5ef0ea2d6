"""Runs points on the tasks of an MPI launcher, through `mpi4py.futures`.

That library has the first task only hand out work, which would idle half of a two-task job, so the
first task also runs points in a thread. It alone reads files, and sends the job to the others.
Another thread of it answers their claims.
"""

import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial

from mpi4py import MPI
from mpi4py.futures import MPICommExecutor

from simcore.analysis.sweep.grid import Point
from simcore.analysis.sweep.job import TICK_S, Claim, Finished, PointJob, Report, failed
from simcore.errors import ProcessError
from simcore.run.simulation import executor_of

_Submit = Callable[[int], Future[Report]]

_POLL_S = 0.001  # MPI's own wait spins

_jobs: list[PointJob] = []  # this task's, which would be too large to send with every point


def serve(comm: MPI.Intracomm) -> None:
    """What every task but the first does."""
    with _executor(comm, None):
        pass


def run_on_tasks(
    comm: MPI.Intracomm, job: PointJob, points: Mapping[int, Point], claim: Claim
) -> Finished:
    waiting = deque(points)
    running: dict[Future[Report], tuple[int, _Submit]] = {}
    with _answering(claim), _executor(comm, job) as others, ThreadPoolExecutor(1) as thread:
        _keep(job)
        idle: list[_Submit] = [lambda i: others.submit(_run, i, points[i], _ask)] * (comm.size - 1)
        # A new thread has an empty context, and would spell options unlike the other tasks.
        idle.append(lambda i: thread.submit(copy_context().run, partial(_run, i, points[i], claim)))
        while waiting or running:
            while waiting and idle:
                index, submit = waiting.popleft(), idle.pop()
                running[submit(index)] = index, submit
            done, _ = wait(running, TICK_S, FIRST_COMPLETED)
            if not done:
                yield None
            for future in done:
                index, submit = running.pop(future)
                idle.append(submit)
                yield index, future.result()


@contextmanager
def _executor(comm: MPI.Intracomm, job: PointJob | None) -> Iterator[Executor]:
    with executor_of(comm):  # the other tasks wait here, and learn of an error in the first
        pass
    # Unwinding would wait for the running points. The journal is safe at any moment.
    before = {stop: signal.signal(stop, signal.SIG_DFL) for stop in (signal.SIGINT, signal.SIGTERM)}
    try:
        with MPICommExecutor(comm, initializer=_keep, initargs=(job,)) as executor:
            yield executor  # type: ignore[misc]
    finally:
        for stop, handler in before.items():
            signal.signal(stop, handler)


@contextmanager
def _answering(claim: Claim) -> Iterator[None]:
    """It outlasts the executor, which waits for the running points even after an error."""
    world, stopped = MPI.COMM_WORLD, threading.Event()

    def answer() -> None:
        while not stopped.wait(_POLL_S):
            while message := world.improbe():
                task, index, key = message.recv()
                world.send(claim(index, key), task)

    (thread := threading.Thread(target=answer, daemon=True)).start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


def _ask(index: int, key: str) -> bool:
    world = MPI.COMM_WORLD
    return bool(world.sendrecv((world.rank, index, key), 0, source=0))


def _keep(job: PointJob) -> None:
    _jobs[:] = [job]


def _run(index: int, point: Point, claim: Claim) -> Report:
    try:
        return _jobs[0].run(point, partial(claim, index))
    except MemoryError:
        error = ProcessError("This point ran out of memory.", "Start fewer tasks on each node.")
        return Report(failed(error.violations))
