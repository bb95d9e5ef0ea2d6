"""Replays a rank's host: time spent working is a delay, time spent blocked a dependency.

The threads share one clock, since the main thread and autograd's take turns.
"""

from bisect import bisect_right
from collections import defaultdict

from simcore.bindings.kineto.events import KERNEL, NCCL, Call, Id, Profile, Work
from simcore.bindings.kineto.operations import Operations


class Host:
    def __init__(self, profile: Profile, operations: Operations, *, paced: bool) -> None:
        self._operations, self._paced = operations, paced
        self._now = profile.start
        self._op = operations.add("host", ())  # lasts as long as this rank starts late
        self._blocked = profile.start, self._op  # until when, and the operation before that
        self._held: dict[Id, int] = {}  # by thread: its last wait beside the clock
        self._launches: dict[Id, list[int]] = defaultdict(list)  # of kernels, by thread
        for work in profile.work:
            if work.launch and work.kind in (KERNEL, NCCL):
                self._launches[work.launch.thread].append(work.issued)
        self._stepping = {step.thread for step in profile.steps}

    def reach(self, at: int) -> int:
        """The operation that ends when the host has got as far as it had at that time."""
        if at > self._now:
            if self._paced:
                self._op = self._operations.add("host", (self._op,), at - self._now)
            self._now = at
        return self._op

    def launch(self, call: Call, at: int) -> list[int]:
        """What the work that this call hands over at that time waits for."""
        until, before = self._blocked
        op = before if at < until else self.reach(at if self._leads(call) else call.start)
        return [op, self._held[call.thread]] if call.thread in self._held else [op]

    def block(self, call: Call, awaited: list[Work]) -> None:
        if not awaited:
            return
        ops = [work.op for work in awaited]
        if self._leads(call) and not self._overtaken(call):
            before = self.reach(call.start)
            self._op = self._operations.add(call.name, (before, *ops))
            self._now = max(self._now, min(call.end, max(work.end for work in awaited)))
            self._blocked = self._now, before
        else:
            held = self._held.get(call.thread, ops[0])
            self._held[call.thread] = self._operations.add(call.name, (held, *ops))

    def _leads(self, call: Call) -> bool:
        """A thread that only loads data or watches the others does not set the pace."""
        return call.thread in self._launches or call.thread in self._stepping or not self._launches

    def _overtaken(self, call: Call) -> bool:
        """Whether a busier thread went on launching kernels during the call."""
        launches = len(self._launches.get(call.thread, ()))
        return any(
            bisect_right(times, call.start) < bisect_right(times, call.end - 1)
            for times in self._launches.values()
            if len(times) > launches
        )
