"""What a run will take, in memory and in real time, worked out before it starts."""

import math
from typing import NamedTuple

from simcore.compile.compiler import Compiled
from simcore.errors import MemoryLimitError, TimeLimitError
from simcore.machine import memory_limit_bytes
from simcore.run.executor import Executor
from simcore.units import format_size, format_wait

# Measured on one core of the machine of docs/performance.md.
_OP_S, _TRANSFER_S, _LINE_S = 1.2e-7, 2e-7, 6e-8
_CACHED_TRANSFERS, _CACHE_MISS_EXPONENT = 10_000, 0.4  # with more under way, each takes longer
_PROCESS_BYTES, _TIMING_BYTES = 28_000, 16
_TRANSFER_BYTES, _MESSAGE_BYTES = 230, 290  # under way; and more where a request or a NIC starts it
# With a fabric. A transfer costs more with every other that its GPU has under way.
_SUBFLOW_S, _CONTENTION_EXPONENT, _HOP_S = 7e-7, 0.65, 3e-7
_PASSAGE_BYTES, _HOP_BYTES, _LINK_BYTES = 900, 24, 5000

_MOST_GAIN = 50  # of shortcuts: a transfer of a solved ring against one carried by events

_NOTABLE_S, _NOTABLE_BYTES = 10, 2**31


class Forecast(NamedTuple):
    """Of all seeds, on one core."""

    compiled: Compiled
    by_line: bool
    seeds: int
    endless: bool
    shortcuts: bool = False  # may make it quicker than `time_s`, which is that of its events

    def work_s(self, ops: float, transfers: float, lines: float) -> float:
        if self.compiled.wiring:
            return ops * _OP_S + self._fabric_s(transfers, lines)
        crowding = max(self.compiled.traffic.concurrent / _CACHED_TRANSFERS, 1)
        transfer_s = _TRANSFER_S * float(crowding**_CACHE_MISS_EXPONENT)
        return ops * _OP_S + transfers * transfer_s + (lines * _LINE_S if self.by_line else 0)

    def _fabric_s(self, transfers: float, lines: float) -> float:
        """Ticks go on as long as lines flow, so those show a run's progress in `rate` too."""
        traffic = self.compiled.traffic
        if self.by_line:
            return transfers * _SUBFLOW_S + lines * self._hops * _HOP_S
        at_once = max(traffic.concurrent / len(self.compiled.process_of), 1)
        sent = lines / traffic.lines * traffic.transfers if traffic.lines else transfers
        return sent * _SUBFLOW_S * float(at_once**_CONTENTION_EXPONENT)

    @property
    def _hops(self) -> int:
        assert self.compiled.wiring
        return self.compiled.wiring.epochs[0][1].most_links + 1

    @property
    def iteration_s(self) -> float:
        traffic = self.compiled.traffic
        return self.work_s(self.compiled.ops, traffic.transfers, traffic.lines)

    @property
    def time_s(self) -> float:
        return self.iteration_s * self._iterations

    @property
    def memory_bytes(self) -> int:
        each_seed = len(self.compiled.program.processes) * _PROCESS_BYTES * self.seeds
        timings = math.ceil(self.compiled.ops * self._iterations) * _TIMING_BYTES
        each_seed += len(self.compiled.program.links) * _LINK_BYTES * self.seeds
        return self._transfers_bytes + each_seed + timings

    def memory_at_once_bytes(self, seeds: int) -> int:
        """With that many seeds running at the same time."""
        return self.memory_bytes + (seeds - 1) * self._replace(seeds=1).memory_bytes

    def check(self, name: str, executor: Executor, time_limit_s: float) -> None:
        """Raise `LimitError` for a run that cannot end, and announce one that is long or large."""
        processes, on_this_machine = executor.processes()
        self._check_memory(name, processes, memory_limit_bytes(on_this_machine))
        time_s = self.time_s
        least_s = time_s / _MOST_GAIN if self.shortcuts else time_s
        if least_s > time_limit_s * processes:
            work = self._work("at least", least_s)
            fix = "the rate engine, whose work does not grow with the bytes"
            raise TimeLimitError(
                f"{name} would take {work}.",
                f"The limit is {format_wait(time_limit_s)} for each process. Use a shorter run, or "
                f"{fix if self.by_line else 'fewer seeds'}.",
            )
        if 0 in executor.local and (time_s > _NOTABLE_S or self.memory_bytes > _NOTABLE_BYTES):
            import logging  # few runs need it

            work, memory = self._work("up to", time_s), format_size(self.memory_bytes)
            logging.getLogger("simcore").warning("%s will take %s, in %s.", name, work, memory)

    def _work(self, bound: str, time_s: float) -> str:
        wait = f"{bound if self.shortcuts else 'about'} {format_wait(time_s)}"
        return f"{wait} on one core, to simulate {self._size}"

    def _check_memory(self, name: str, processes: int, limit_bytes: int) -> None:
        if (needed := self.memory_bytes // processes) <= limit_bytes:
            return
        fix = "Use fewer iterations or seeds, or a machine with more memory."
        if 2 * self._transfers_bytes > self.memory_bytes:
            fix = (
                f"It has {self.compiled.traffic.concurrent:,} transfers under way at once. Use "
                "smaller groups, the algorithm ring, or a machine with more memory."
            )
        raise MemoryLimitError(
            f"{name} needs about {format_size(needed)} of memory, and a process may have "
            f"{format_size(limit_bytes)} here.",
            fix,
        )

    @property
    def _iterations(self) -> float:
        program = self.compiled.program
        reached = program.stop_ps / max(self.compiled.iteration_ps, 1) if self.endless else math.inf
        return self.seeds * min(program.iterations, reached)

    @property
    def _size(self) -> str:
        traffic = self.compiled.traffic
        count, noun = (traffic.lines, "lines") if self.by_line else (traffic.transfers, "transfers")
        times = self._iterations
        return f"{self.compiled.ops * times:,.0f} operations and {count * times:,.0f} {noun}"

    @property
    def _transfers_bytes(self) -> int:
        if wiring := self.compiled.wiring:
            paths = wiring.paths_of_a_route
            each = _PASSAGE_BYTES + paths * (self._hops + 2) * _HOP_BYTES
            return self.compiled.traffic.concurrent * each
        classes = self.compiled.program.classes
        by_message = classes["pull"].any() or classes["relay_ps"].any()
        transfer_bytes = _TRANSFER_BYTES + (_MESSAGE_BYTES if by_message else 0)
        return self.compiled.traffic.concurrent * transfer_bytes
