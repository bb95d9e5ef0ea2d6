"""What a run will take, in memory and in real time, worked out before it starts."""

from dataclasses import dataclass

from simcore.model.errors import LimitError, MemoryLimitError
from simcore.model.units import format_size, format_wait
from simcore.run.compiler import Compiled
from simcore.run.machine import memory_limit_bytes
from simcore.run.team import Team

# Measured on one core of the machine of docs/performance.md.
_OP_S, _TRANSFER_S, _LINE_S = 1.2e-7, 2e-7, 6e-8
_CACHED_TRANSFERS, _CACHE_MISS_EXPONENT = 10_000, 0.4  # with more under way, each takes longer
_PROCESS_BYTES, _TIMING_BYTES = 28_000, 16
_TRANSFER_BYTES, _MESSAGE_BYTES = 230, 290  # under way; and more where a request or a NIC starts it

_MOST_S = 86_400  # for each process
_NOTABLE_S, _NOTABLE_BYTES = 10, 2**31


@dataclass(frozen=True)
class Forecast:
    """Of all seeds on one core. For a run until a time, of one iteration of each."""

    compiled: Compiled
    by_line: bool
    seeds: int
    endless: bool

    def work_s(self, ops: float, transfers: float, lines: float) -> float:
        crowding = max(self.compiled.traffic.concurrent / _CACHED_TRANSFERS, 1)
        transfer_s = _TRANSFER_S * float(crowding**_CACHE_MISS_EXPONENT)
        return ops * _OP_S + transfers * transfer_s + (lines * _LINE_S if self.by_line else 0)

    @property
    def iteration_s(self) -> float:
        traffic = self.compiled.traffic
        return self.work_s(self.compiled.ops, traffic.transfers, traffic.lines)

    @property
    def memory_bytes(self) -> int:
        each_seed = len(self.compiled.program.processes) * _PROCESS_BYTES * self.seeds
        timings = self.compiled.ops * self._iterations * _TIMING_BYTES
        return self._transfers_bytes + each_seed + timings

    def check(self, name: str, team: Team) -> None:
        """Raise `LimitError` for a run that cannot end, and announce one that is long or large."""
        processes, on_this_machine = team.processes()
        self._check_memory(name, processes, memory_limit_bytes(on_this_machine))
        notice = f"{name} will take about {format_size(self.memory_bytes)} of memory"
        time_s = 0.0
        if not self.endless:  # which may stop early in its first iteration
            time_s = self.iteration_s * self._iterations
            self._check_time(name, time_s, processes)
            notice += f" and {format_wait(time_s)} on one core, for {self._size}"
        if 0 in team.own and (time_s > _NOTABLE_S or self.memory_bytes > _NOTABLE_BYTES):
            import logging  # few runs need it

            logging.getLogger("simcore").warning("%s.", notice)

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

    def _check_time(self, name: str, time_s: float, processes: int) -> None:
        if time_s > _MOST_S * processes:
            raise LimitError(
                f"{name} would take about {format_wait(time_s)} on one core, for {self._size}. "
                "The limit is a day for each process.",
                "Use the rate engine, whose work does not grow with the bytes, or more processes."
                if self.by_line
                else "Use fewer iterations or seeds.",
            )

    @property
    def _iterations(self) -> int:
        return self.seeds * (1 if self.endless else self.compiled.program.iterations)

    @property
    def _size(self) -> str:
        traffic = self.compiled.traffic
        count, noun = (traffic.lines, "lines") if self.by_line else (traffic.transfers, "transfers")
        times = self._iterations
        return f"{self.compiled.ops * times:,} operations and {count * times:,.0f} {noun}"

    @property
    def _transfers_bytes(self) -> int:
        classes = self.compiled.program.classes
        by_message = classes["pull"].any() or classes["relay_ps"].any()
        each = _TRANSFER_BYTES + (_MESSAGE_BYTES if by_message else 0)
        return self.compiled.traffic.concurrent * each
