"""Turns one rank's profile into operations, going through it as its host did."""

import re
from collections import Counter
from enum import Enum
from functools import lru_cache
from operator import attrgetter

from simcore.bindings.kernel_names import NOT_NCCL, UNEXPLAINED
from simcore.bindings.kineto.collectives import Collectives
from simcore.bindings.kineto.events import COPY, KERNEL, NCCL, Call, Profile, Work, place
from simcore.bindings.kineto.host import Host
from simcore.bindings.kineto.operations import Operations
from simcore.bindings.kineto.polling import hidden_waits
from simcore.bindings.kineto.streams import Streams
from simcore.bindings.warning_counts import WarningKind
from simcore.model.operations import NONE, OpType

_COMPUTE, _HOST = int(OpType.COMPUTE), int(OpType.HOST)

# CUDA queues about a thousand commands, events included, and then blocks the caller.
_FULL_QUEUE = 128  # kernels and copies
_SLOW_CALL_NS = 20_000

_NO_LAUNCH = WarningKind(
    "PROFILE_NO_LAUNCH",
    "GPU work with no recorded launch is not held to the host's pace ({count:,} in all).",
)
_IDLE = WarningKind(
    "PROFILE_IDLE_STREAM",
    "On some ranks ({count:,} in all) a stream stood still for over a tenth of the recorded "
    "time, for no cause that the profile shows. The replay leaves that out. The profiler may "
    "have lost kernels, as it can in CUDA graphs.",
)


class _Role(Enum):
    WAIT = "StreamWaitEvent"
    RECORD = "EventRecord"
    DEVICE_SYNC = "(Device|Ctx|Thread)Synchronize"
    STREAM_SYNC = "StreamSynchronize"
    EVENT_SYNC = "EventSynchronize"
    FREE = "(cuda|hip|cuMem)(Host)?Free(Host)?(_v2)?$"


class Replay:
    def __init__(
        self,
        profile: Profile,
        collectives: Collectives,
        operations: Operations,
        stream_names: dict[str, int],
        *,
        paced: bool,
    ) -> None:
        self._profile, self._collectives, self._operations = profile, collectives, operations
        self._stream_names = stream_names
        self._host = Host(profile, operations, paced=paced)
        self._streams = Streams(profile, operations)
        self._idle_ns: Counter[str] = Counter()  # by stream: how long work was ready and not run
        self._polled: dict[int, Work] = {}  # by the call that stands for the wait

    def run(self) -> None:
        profile = self._profile
        copies = {id(work.launch) for work in profile.work if _blocks_its_host(work)}
        calls = [
            call
            for call in profile.calls
            if (_role(call.name) or call.end - call.start > _SLOW_CALL_NS)
            and id(call) not in copies
        ]
        for call, work in hidden_waits(profile):
            self._polled[id(call)] = work
            calls.append(call)
        calls.sort(key=attrgetter("start", "correlation"))
        calls.reverse()
        for work in sorted(profile.work, key=place):
            while calls and (calls[-1].start, calls[-1].correlation) <= place(work):
                self._call(calls.pop())
            self._work(work)
        steps_end = max((step.end for step in profile.steps), default=profile.start)
        while calls and calls[-1].start < steps_end:  # later ones are the profiler's own
            self._call(calls.pop())
        self._host.reach(steps_end)
        idle_ns = max(self._idle_ns.values(), default=0)
        profile.warnings[_IDLE] += 10 * idle_ns > profile.end - profile.start

    def _call(self, call: Call) -> None:
        host, streams, role = self._host, self._streams, _role(call.name)
        if polled := self._polled.get(id(call)):
            host.block(call, [polled] * (polled.op != NONE))
        elif role is _Role.DEVICE_SYNC:
            host.block(call, streams.everything())
        elif role is _Role.STREAM_SYNC or role is _Role.EVENT_SYNC:
            host.block(call, streams.synchronised(call, event=role is _Role.EVENT_SYNC))
        elif role is _Role.FREE or (
            call.end - call.start > _SLOW_CALL_NS and streams.backlog(call.start) >= _FULL_QUEUE
        ):
            host.block(call, streams.releasing(call))
        if role is _Role.WAIT:
            streams.wait_event(call, internal=self._collectives.encloses(call))
        elif role is _Role.RECORD:
            streams.record_event(call, internal=self._collectives.encloses(call))

    def _work(self, work: Work) -> None:
        launch, blocking = work.launch, _blocks_its_host(work)
        awaited = self._streams.awaited_by(work)
        after = [other.op for other in awaited]
        ready = work.issued
        if launch:
            ready = launch.end if launch.end < work.start else max(launch.start, work.start)
            after += self._host.launch(launch, launch.start if blocking else ready)
        else:
            self._profile.warnings[_NO_LAUNCH] += 1
        for other in awaited:
            ready = other.end if other.end > ready else ready
        if work.start > ready:
            self._idle_ns[work.stream] += work.start - ready
        work.op = self._add(work, after)
        self._streams.enqueue(work)
        if launch and blocking:
            self._host.block(launch, [work])

    def _add(self, work: Work, after: list[int]) -> int:
        operations, names = self._operations, self._stream_names
        stream, ns = names.setdefault(work.stream, len(names)), work.end - work.start
        if not work.communicates:
            kind = _COMPUTE if work.kind is KERNEL else _HOST
            return operations.add(work.name, after, ns, kind, stream)
        if (transfers := self._collectives.carried_by(work)) is None:
            self._profile.warnings[UNEXPLAINED if work.kind is NCCL else NOT_NCCL] += 1
            return operations.add(work.name, after, ns, OpType.UNSIMULATED, stream)
        if len(transfers) == 1:
            return operations.add_transfer(transfers[0], after, stream, ns)
        together = [operations.add_transfer(transfer, after, NONE, ns) for transfer in transfers]
        return operations.add(work.name, together or after)


@lru_cache(1024)
def _role(name: str) -> _Role | None:
    return next((role for role in _Role if re.search(role.value, name)), None)


def _blocks_its_host(work: Work) -> bool:
    """A synchronous copy, or one with pageable memory, that held up its call."""
    if work.kind is not COPY or not work.launch or "Graph" in work.launch.name:
        return False
    call = work.launch
    if "Pageable" not in work.name and "Async" in call.name:
        return False
    # One to the device returns once it is staged, which may be just before it starts.
    staged_late = call.end - call.start > _SLOW_CALL_NS > work.start - call.end
    return "DtoH" in work.name or work.start < call.end or staged_late
