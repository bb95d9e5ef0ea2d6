"""Runs points in processes on this machine. They are forked, so they share the workload's memory.

The standard pools do not say which point a killed worker held, and cannot stop a running one.
"""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from simcore.analysis.sweep.grid import Point
from simcore.analysis.sweep.job import TICK_S, Claim, Finished, PointJob, Report, failed
from simcore.errors import ProcessError, option

_STOPS = {signal.SIGINT, signal.SIGTERM}
_KILLED = ProcessError(
    "The process that ran this point was killed or ran out of memory, also when it ran alone.",
    "Free some memory or shorten the run. The same command tries this point again.",
)


def run_locally(
    processes: int, job: PointJob, points: Mapping[int, Point], claim: Claim
) -> Finished:
    """A point whose process dies gets a second try at the end, with no other point running."""
    lost: list[int] = []
    yield from _share(processes, job, points, claim, points, lost)
    lost_again: list[int] = []
    yield from _share(1, job, points, claim, lost, lost_again)
    for index in lost_again:
        yield index, Report(failed(_KILLED.violations))


def _share(
    processes: int,
    job: PointJob,
    points: Mapping[int, Point],
    claim: Claim,
    indices: Iterable[int],
    lost: list[int],
) -> Finished:
    waiting = deque(indices)
    workers: dict[Connection, BaseProcess] = {}
    holding: dict[Connection, int] = {}

    def hand_out(pipe: Connection) -> None:
        holding[pipe] = waiting.popleft()
        with suppress(OSError):  # the worker has died, which the next `recv` shows
            pipe.send(holding[pipe])

    try:
        while waiting or holding:
            while waiting and len(holding) < processes:
                hand_out(_start(job, points, workers))
            if not (ready := wait(list(holding), TICK_S)):
                yield None
            for pipe in [pipe for pipe in holding if pipe in ready]:
                index = holding.pop(pipe)
                try:
                    report = pipe.recv()
                    if isinstance(report, str):  # the key of its run
                        pipe.send(claim(index, report))
                        holding[pipe] = index
                        continue
                except (EOFError, OSError):
                    lost.append(index)
                    _end(pipe, workers.pop(pipe))
                    continue
                if isinstance(report, Exception):
                    raise report
                if waiting:
                    hand_out(pipe)
                yield index, report
    finally:
        for pipe, worker in workers.items():
            _end(pipe, worker)


def _start(
    job: PointJob, points: Mapping[int, Point], workers: dict[Connection, BaseProcess]
) -> Connection:
    # Signals wait until the worker is on the list, and has set its own handlers.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
    try:
        ours, theirs = multiprocessing.Pipe()
        with theirs:
            worker = multiprocessing.get_context("fork").Process(
                target=_serve, args=(job, points, theirs), daemon=True
            )
            worker.start()
        workers[ours] = worker
    except OSError as error:
        raise ProcessError(
            f"Process {len(workers) + 1} cannot be started: {error.strerror}.",
            f"Lower {option('processes')}.",
        ) from None
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
    return ours


def _end(pipe: Connection, worker: BaseProcess) -> None:
    worker.kill()
    worker.join()
    worker.close()
    pipe.close()


def _serve(job: PointJob, points: Mapping[int, Point], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
    threading.Thread(target=_die_with_parent, daemon=True).start()

    def claim(key: str) -> bool:
        pipe.send(key)
        return bool(pipe.recv())

    with suppress(EOFError, OSError, MemoryError):
        while True:
            point = points[pipe.recv()]
            try:
                pipe.send(job.run(point, claim))
            except MemoryError:
                raise
            except Exception as error:
                pipe.send(error)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
