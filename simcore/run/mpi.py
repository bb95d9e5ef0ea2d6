"""Runs each partition in an MPI process of its own.

Before every collective call the processes exchange send counts. One that has failed, wherever it
was, sends counts that say so. The others therefore never wait in vain, and all raise its error.
"""

import os
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from errno import ENOMEM
from types import TracebackType
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
from mpi4py import MPI
from mpi4py.util import pkl5

from simcore.engine.partition import Partition
from simcore.engine.program import Program
from simcore.errors import InputError, ProcessError, SimcoreError
from simcore.machine import usable_core_ids
from simcore.model.arrays import Ints
from simcore.run.executor import Executor, Progress, RunSeeds, blocks

if TYPE_CHECKING:
    from simcore.results.result import Result

_T = TypeVar("_T")

_COUNT, _FIRST, _TOTAL, _EARLIEST = range(4)  # the columns of `Partition.send_counts`
_FAILED = -1  # as the earliest time
_SPINS_BEFORE_SLEEP = 50_000
# The rest of a run is shared.
_OF_A_SEED = ("seed", "warnings", "timeline", "recording", "alone_ps", "wall_s")


class MpiExecutor(Executor):
    def __init__(self, comm: MPI.Intracomm, *, may_choose: bool) -> None:
        self.comm, self.size, self.local = comm, comm.size, [comm.rank]
        self.may_choose = may_choose
        self._received_counts = np.zeros((self.size, 4), np.int64)

    def processes(self) -> tuple[int, int]:
        with self._collective_call():
            machines = self.comm.allgather(MPI.Get_processor_name())
        return self.size, machines.count(machines[self.comm.rank])

    def cores(self) -> int:
        machine = MPI.Get_processor_name()
        with self._collective_call():
            usable = self.comm.allgather([(machine, core) for core in usable_core_ids()])
        return min(self.size, len(set().union(*usable)))

    def from_first(self, value: _T) -> _T:
        with self._collective_call():
            return cast(_T, self.comm.bcast(value))

    def share_seeds(self, run: RunSeeds, seeds: range, progress: Progress | None) -> list["Result"]:
        runs = run(blocks(seeds, self.size)[self.comm.rank], progress)
        sent = runs if self.comm.rank else []
        gathered = self.gather(
            [{name: getattr(each, name) for name in _OF_A_SEED} for each in sent]
        )
        return [] if self.comm.rank else runs + [replace(runs[0], **each) for each in gathered]

    def agree_on(self, program: Program, *settings: int) -> None:
        checksums = [
            zlib.crc32(value.tobytes()) if isinstance(value, np.ndarray) else value
            for value in (*vars(program).values(), *settings)
        ]
        with self._collective_call():
            gathered = self.comm.allgather(checksums)
        different = [process for process, sums in enumerate(gathered) if sums != gathered[0]]
        if different:
            raise InputError(
                f"Process {different[0]} has another pod, workload or option than process 0.",
                "Give every node the same files and the same version of simcore.",
            )

    def window(self, partitions: list[Partition], end_ps: int) -> int:
        (partition,) = partitions
        outgoing = partition.advance(end_ps)
        counts, _, totals, earliest = self._exchange_counts(partition.send_counts)
        if any(totals):
            try:
                incoming = np.empty(sum(counts), np.uint8)
                sent = partition.send_counts[:, _COUNT].tolist()
                _wait(self.comm.Ialltoallv([outgoing, sent], [incoming, counts]))
            except Exception as error:
                self._abort(error)
            partition.receive(incoming)
        return min(earliest)

    def gather(self, items: list[_T]) -> list[_T]:
        with self._collective_call():
            parts = pkl5.Intracomm(self.comm).gather(items)  # has no limit of 2 GiB
        return [item for part in parts or () for item in part]

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is None or isinstance(error, SystemExit):
            self._exchange_counts(np.zeros_like(self._received_counts))
        elif isinstance(error, Exception) and not hasattr(error, "shared"):
            self._exchange_counts(np.full_like(self._received_counts, _FAILED), error)

    def _exchange_counts(
        self, send_counts: Ints, local_error: Exception | None = None
    ) -> list[list[int]]:
        """The columns of the rows that the processes address to this one."""
        _wait(self.comm.Ialltoall(send_counts, self._received_counts))
        columns: list[list[int]] = self._received_counts.T.tolist()
        if _FAILED not in columns[_EARLIEST]:
            return columns
        errors = self.comm.allgather(local_error and _portable(local_error, self.comm.rank))
        first: Any = next(filter(None, errors))
        first.shared = True  # so that no enclosing executor announces it again
        raise first from local_error

    @contextmanager
    def _collective_call(self) -> Iterator[None]:
        """Once none has failed, all go into the same collective call."""
        self._exchange_counts(np.zeros_like(self._received_counts))
        try:
            yield
        except Exception as error:
            self._abort(error)

    def _abort(self, error: Exception) -> None:
        """The others are inside a collective call, where no send counts can reach them."""
        os.write(2, f"error: {_portable(error, self.comm.rank)}\n".encode())
        self.comm.Abort(1)


def _portable(error: Exception, process: int) -> SimcoreError:
    if isinstance(error, SimcoreError):
        return error
    cause = "out of memory" if isinstance(error, MemoryError) else repr(error)
    failure = ProcessError(f"Process {process} failed: {cause}.")
    failure.errno = ENOMEM if isinstance(error, MemoryError) else getattr(error, "errno", None)
    return failure


def _wait(request: MPI.Request) -> None:
    """MPI's own wait spins, which costs a time slice a window where processes outnumber cores."""
    spins = 0
    while not request.Test():
        spins += 1
        if spins < _SPINS_BEFORE_SLEEP:
            os.sched_yield()
        else:
            time.sleep(0.001)
