"""A team of MPI processes, one block to each.

Whenever they meet, they first swap manifests. A process that has failed, wherever it was, swaps
one that says so. The others therefore never wait for it in vain, and all raise its error.
"""

import os
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Any

import numpy as np
from mpi4py import MPI
from mpi4py.util import pkl5

from simcore.engine.block import NO_EVENTS, Block
from simcore.engine.program import Program
from simcore.engine.timings import Timings
from simcore.errors import InputError, ProcessError, SimcoreError
from simcore.model.workload import Ints
from simcore.run.executor import Team

_COUNT, _FIRST, _TOTAL, _EARLIEST = range(4)  # the columns of `Block.manifest`
_FAILED = -1  # as the earliest time
_EVENT_BYTES = NO_EVENTS.shape[1]
_SPINS_BEFORE_SLEEP = 50_000


class MpiTeam(Team):
    def __init__(self, comm: MPI.Intracomm) -> None:
        self.comm, self.size, self.own = comm, comm.size, [comm.rank]
        self._heard = np.zeros((self.size, 4), np.int64)

    def processes(self) -> tuple[int, int]:
        with self._meeting():
            machines = self.comm.allgather(MPI.Get_processor_name())
        return self.size, machines.count(machines[self.comm.rank])

    def agree_on(self, program: Program, *settings: int) -> None:
        checksums = [
            zlib.crc32(value.tobytes()) if isinstance(value, np.ndarray) else value
            for value in (*vars(program).values(), *settings)
        ]
        with self._meeting():
            everyones = self.comm.allgather(checksums)
        for process in (i for i, theirs in enumerate(everyones) if theirs != everyones[0]):
            raise InputError(
                f"Process {process} has another pod, workload or option than process 0.",
                "Give every node the same files and the same version of simcore.",
            )

    def window(self, blocks: list[Block], end_ps: int) -> int:
        (block,) = blocks
        outgoing = block.advance(end_ps)
        counts, _, totals, earliest = self._swap(block.manifest)
        if any(totals):
            try:
                incoming = np.empty((sum(counts), _EVENT_BYTES), np.uint8)
                sent = [count * _EVENT_BYTES for count in block.manifest[:, _COUNT].tolist()]
                received = [count * _EVENT_BYTES for count in counts]
                _wait(self.comm.Ialltoallv([outgoing, sent], [incoming, received]))
            except Exception as error:
                self._abort(error)
            block.receive(incoming)
        return min(earliest)

    def gather(self, own: list[Timings]) -> list[Timings]:
        with self._meeting():
            parts = pkl5.Intracomm(self.comm).gather(own)  # has no limit of 2 GiB
        return [timings for part in parts or () for timings in part]

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is None or isinstance(error, SystemExit):
            self._swap(np.zeros_like(self._heard))
        elif isinstance(error, Exception) and not hasattr(error, "shared"):
            self._swap(np.full_like(self._heard, _FAILED), error)

    def _swap(self, manifest: Ints, own_error: Exception | None = None) -> list[list[int]]:
        """The columns of the rows that the processes address to this one."""
        _wait(self.comm.Ialltoall(manifest, self._heard))
        columns: list[list[int]] = self._heard.T.tolist()
        if _FAILED not in columns[_EARLIEST]:
            return columns
        errors = self.comm.allgather(own_error and _portable(own_error, self.comm.rank))
        first: Any = next(filter(None, errors))
        first.shared = True  # so that no enclosing team announces it again
        raise first from own_error

    @contextmanager
    def _meeting(self) -> Iterator[None]:
        """Once none has failed, all go into the same collective call."""
        self._swap(np.zeros_like(self._heard))
        try:
            yield
        except Exception as error:
            self._abort(error)

    def _abort(self, error: Exception) -> None:
        """The others are inside a collective call, where no manifest can reach them."""
        os.write(2, f"error: {_portable(error, self.comm.rank)}\n".encode())
        self.comm.Abort(1)


def _portable(error: Exception, process: int) -> SimcoreError:
    if isinstance(error, SimcoreError):
        return error
    cause = "out of memory" if isinstance(error, MemoryError) else repr(error)
    return ProcessError(f"Process {process} failed: {cause}.")


def _wait(request: MPI.Request) -> None:
    """MPI's own wait spins, which costs a time slice a window where processes outnumber cores."""
    spins = 0
    while not request.Test():
        spins += 1
        if spins < _SPINS_BEFORE_SLEEP:
            os.sched_yield()
        else:
            time.sleep(0.001)
