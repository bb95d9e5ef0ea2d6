"""A scenario's time: whole picoseconds, and what is due when."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import count

from simcore.units import format_time

US = 10**6  # picoseconds


class TimerOrder(IntEnum):
    """The order within one instant. Waiting gangs are placed after all of these."""

    WORK = 0
    DEADLINE = 1
    TIMELINE = 2


@dataclass(order=True)
class Timer:
    when: tuple[int, TimerOrder, int]
    action: Callable[[], None] | None = field(compare=False)


def cancel(timer: Timer | None) -> None:
    if timer:
        timer.action = None


class Clock:
    def __init__(self) -> None:
        self.now = 0
        self._due: list[Timer] = []
        self._serial = count()

    def after(
        self, delay: int, action: Callable[[], None], order: TimerOrder = TimerOrder.WORK
    ) -> Timer:
        timer = Timer((self.now + delay, order, next(self._serial)), action)
        heapq.heappush(self._due, timer)
        return timer

    def advance(self, until: int | None) -> bool:
        """Do all that is due in the next instant. False if there is none, up to `until`."""
        while self._due and not self._due[0].action:
            heapq.heappop(self._due)
        if not self._due or (until is not None and self._due[0].when[0] > until):
            self.now = self.now if until is None else until
            return False
        self.now = self._due[0].when[0]
        while self._due and self._due[0].when[0] == self.now:
            if action := heapq.heappop(self._due).action:
                action()
        return True


def format_span(microseconds: float) -> str:
    """`1.25 ms` or `42 s`, and from a minute on its two largest units, as in `2h30m`."""
    if microseconds < 59.995e6:
        return format_time(microseconds) if microseconds else "0"
    minutes, seconds = divmod(round(microseconds / 1e6), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours // 24, "d"), (hours % 24, "h"), (minutes, "m"), (seconds, "s")]
    first = next(index for index, (amount, _) in enumerate(parts) if amount)
    return "".join(f"{amount}{unit}" for amount, unit in parts[first : first + 2] if amount)
