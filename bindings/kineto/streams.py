"""Finds what GPU work waits for: as recorded, or else as the calls and the times suggest.

An inferred wait always agrees with the recording: what is awaited was launched earlier, and had
ended when the waiter started.
"""

from bisect import bisect_right
from dataclasses import dataclass, field
from operator import attrgetter

from simcore.bindings.kineto.events import KERNEL, NCCL, WAIT, Call, Id, Links, Profile, Work, place
from simcore.bindings.kineto.operations import Operations
from simcore.bindings.warning_counts import WarningKind
from simcore.model.operations import NONE

_ROUNDING_NS = 2_000  # older profiles have whole microseconds
_PROMPT_NS = 20_000  # from the end of awaited work to what it releases; also the clocks' error
_RECENT = 64  # waits or ends that are looked at one by one

_INFERRED = WarningKind(
    "PROFILE_WAITS_INFERRED",
    "The profile does not say which streams its waits join, so that is inferred from the order of "
    "calls and the recorded times. To record it, give the profiler experimental_config="
    "torch.profiler._ExperimentalConfig(enable_cuda_sync_events=True).",
)
_END, _ISSUED = attrgetter("end"), attrgetter("issued")


@dataclass(eq=False)
class Stream:
    computes: bool = False
    communicates: bool = False
    queue: list[Work] = field(default_factory=list)  # so far
    waits_seen: int = 0
    told: bool = False  # the stream has had a recorded wait since its last work
    awaited: dict["Stream", int] = field(default_factory=dict)  # how much of each other queue

    def done(self, issued: int, ended: int) -> int:
        """How much of the queue was issued by the one time and had ended by the other."""
        launched = bisect_right(self.queue, issued, key=_ISSUED)
        return bisect_right(self.queue, ended + _ROUNDING_NS, hi=launched, key=_END)

    def last_of(self, count: int) -> list[Work]:
        return self.queue[count - 1 : count] if count else []


@dataclass(slots=True)
class _Wait:
    """A cudaStreamWaitEvent of which neither stream is known."""

    at: int
    follows: tuple[Stream, int] | None  # the collective launched just before, and its place
    free: bool  # the wait may be for anything else


class Streams:
    """Takes one rank's calls and work in the order of their issue."""

    def __init__(self, profile: Profile, operations: Operations) -> None:
        self._profile, self._operations = profile, operations
        self._streams = {name: Stream() for name in dict.fromkeys(w.stream for w in profile.work)}
        for work in profile.work:
            if work.kind is KERNEL:
                self._streams[work.stream].computes = True
            elif work.kind is NCCL:
                self._streams[work.stream].communicates = True
        self._by_end = sorted(profile.work, key=_END)
        self._has_waits = any("StreamWaitEvent" in call.name for call in profile.calls)
        self._has_records = any(sync.record != NONE for sync in profile.syncs.values())
        self._waits: list[_Wait] = []
        self._current: dict[Id, Stream] = {}  # by thread: where it last launched anything else
        self._computing: Stream | None = None  # where the last kernel went
        self._collective: dict[Id, tuple[Stream, int]] = {}  # by thread: launched, not waited for
        self._fresh_event: dict[Id, bool] = {}  # by thread: its last call recorded one
        self._opening: _Wait | None = None  # may be the next collective's own wait
        self._event_at: int | None = None
        self._last_launch: Call | None = None
        self._issued = 0

    def record_event(self, call: Call, *, internal: bool) -> None:
        self._fresh_event[call.thread] = not internal
        if not internal:
            self._event_at = call.start

    def wait_event(self, call: Call, *, internal: bool) -> None:
        """`internal` waits are those made while launching a collective."""
        fresh = self._fresh_event.pop(call.thread, False)
        self._opening = None
        sync = self._profile.syncs.get(call.correlation)
        if sync and (awaited := self._recorded(sync)) is not None:
            stream = self._streams.setdefault(str(sync.stream), Stream())
            stream.told = True
            self._join(stream, awaited, call)
        elif not internal and (sync or not self._has_records):  # idle streams' waits have no record
            # After a collective, a wait on a new event is a future's callback, as in DDP.
            follows = self._collective.pop(call.thread, None)
            self._waits.append(_Wait(call.start, follows, free=not (follows and fresh)))
            self._opening = self._waits[-1] if fresh else None

    def awaited_by(self, work: Work) -> list[Work]:
        stream, launch = self._streams[work.stream], work.launch
        awaited = stream.queue[-1:]
        if len(self._streams) == 1:
            return awaited
        inferred = []
        if work.kind is NCCL and not (stream.computes or stream.told):
            if self._opening:
                self._opening.free = False
            inferred += self._inputs(work)
        if stream.waits_seen < len(self._waits):
            inferred += self._take_waits(stream, work.start)
        if not self._has_waits or not launch or launch is self._last_launch:  # as in a CUDA graph
            idle_from = awaited[0].end if awaited else self._profile.start
            ended = self._ended(idle_from, work.start)
            inferred += [other for other in ended if other.stream != work.stream]
        if inferred:
            self._profile.warnings[_INFERRED] = 1
        return awaited + inferred

    def enqueue(self, work: Work) -> None:
        stream, thread = self._streams[work.stream], work.launch.thread if work.launch else ""
        stream.queue.append(work)
        stream.told, self._opening, self._last_launch = False, None, work.launch
        self._issued += 1
        self._fresh_event[thread] = False
        if work.kind is NCCL:
            self._collective[thread] = stream, len(stream.queue)
        else:
            self._collective.pop(thread, None)
        if work.kind is not NCCL or stream.computes:
            self._current[thread] = stream
        if work.kind is KERNEL:
            self._computing = stream

    def everything(self) -> list[Work]:
        return [work for stream in self._streams.values() for work in stream.queue[-1:]]

    def synchronised(self, call: Call, *, event: bool) -> list[Work]:
        """What a host waits for when it synchronises with a stream or with an event."""
        sync = self._profile.syncs.get(call.correlation)
        if sync and event and (awaited := self._recorded(sync)) is not None:
            return awaited
        stated = self._streams.get(str(sync.stream)) if sync and not event else None
        awaited = []
        if stream := stated or self._current.get(call.thread, self._computing):
            issued = self._event_at if event and self._event_at is not None else call.start
            done = stream.done(issued, call.end + _PROMPT_NS * (not event))
            if stated or done == len(stream.queue):
                self._join(stream, self._take_waits(stream, call.end), call)
                awaited = stream.queue[-1:]
            elif event:
                awaited = stream.last_of(done)
        if stated or (awaited and awaited[0].end >= max(call.start, call.end - _PROMPT_NS)):
            return awaited
        return awaited + self.releasing(call)

    def releasing(self, call: Call) -> list[Work]:
        """The last work to end during a call, if any did."""
        ended = self._ended(call.start, call.end)
        return ([work for work in ended if work.end <= call.end] or ended)[-1:]

    def backlog(self, at: int) -> int:
        return self._issued - bisect_right(self._by_end, at, key=_END)

    def _ended(self, after: int, by: int) -> list[Work]:
        """The latest of the work issued so far that ended between two times."""
        last = bisect_right(self._by_end, by + _ROUNDING_NS, key=_END)
        first = bisect_right(self._by_end, after, max(last - _RECENT, 0), last, key=_END)
        return [work for work in self._by_end[first:last] if work.op != NONE]

    def _recorded(self, sync: Links) -> list[Work] | None:
        """What an event stood for; None if the profile does not tell."""
        source = self._streams.get(str(sync.wait_on_stream))
        if not source or sync.record == NONE:
            return None
        call = self._profile.call_by(sync.record) or self._profile.calls[0]
        return source.last_of(bisect_right(source.queue, (call.start, sync.record), key=place))

    def _inputs(self, collective: Work) -> list[Work]:
        """PyTorch makes a collective wait for its caller's stream."""
        thread = collective.launch.thread if collective.launch else ""
        likely = [s for s in (self._current.get(thread), self._computing) if s and s.queue]
        if any(stream.queue[-1].end > collective.start + _ROUNDING_NS for stream in likely):
            likely = [s for s in self._streams.values() if s.computes or not s.communicates]
        return [w for s in likely for w in s.last_of(s.done(collective.issued, collective.start))]

    def _take_waits(self, stream: Stream, start: int) -> list[Work]:
        """Apply the waits since the stream's last work to what it starts next."""
        first = max(stream.waits_seen, len(self._waits) - _RECENT)
        free, at = len(self._profile.work) * (first > stream.waits_seen), 0
        stream.waits_seen = len(self._waits)
        upto = {}
        for wait in self._waits[first:]:
            at = wait.at
            if wait.follows and wait.follows[0].done(at, start) >= wait.follows[1]:
                upto[wait.follows[0]] = wait.follows[1]
            else:
                free += wait.free
        for other in self._streams.values() if free else ():
            done = other.done(at, start)
            if done and other.communicates and other.queue[done - 1].end < start - _PROMPT_NS:
                done = min(done, stream.awaited.get(other, 0) + free)  # oldest first, one a wait
            upto[other] = max(done, upto.get(other, 0))
        new = {s: n for s, n in upto.items() if s is not stream and n > stream.awaited.get(s, 0)}
        stream.awaited |= new
        return [other.queue[count - 1] for other, count in new.items()]

    def _join(self, stream: Stream, awaited: list[Work], call: Call) -> None:
        """Hold back all that the stream is given from now on."""
        if awaited:
            both = stream.queue[-1:] + awaited
            end, op = max(map(_END, both)), self._operations.add("wait", (w.op for w in both))
            stream.queue.append(
                Work("wait", WAIT, "", end, end, call.correlation, issued=call.start, op=op)
            )
