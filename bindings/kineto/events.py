"""Keeps the events of one profile that a replay needs. Times are nanoseconds since 1970."""

import re
from array import array
from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property, lru_cache, partial
from operator import attrgetter
from pathlib import Path
from sys import intern
from typing import Any

import msgspec
from msgspec import Struct

from simcore.bindings.kernel_names import communicates
from simcore.bindings.kineto.json_decoding import EXPORT_AGAIN, ProfileJson
from simcore.bindings.warning_counts import WarningCounts, WarningKind
from simcore.errors import InputError
from simcore.model.operations import NONE

Id = int | float | str | None  # of a process or a thread

_MAX_US = 2.0**53
_CORRELATION = attrgetter("correlation")
_NCCL = re.compile(r"(void )?(nccl|rccl|msccl)")
# Not those fused with a product, whose inputs are not what they exchange.
_CUSTOM_OPERATOR = re.compile(
    r"(?i)\w+::(?!\w*(matmul|gemm|linear|moe|_mm))\w*(all_?reduce|all_?gather|reduce_?scatter)\w*"
)
_DATA_PARALLEL = ("DistributedDataParallel", "FullyShardedDataParallel", "FSDP::")
_SPANS = ("nccl:", "c10d::", "record_param_comms", "ProfilerStep#", "gloo:")

_UNTIMED = WarningKind(
    "PROFILE_EVENTS_UNTIMED",
    "GPU events that are not complete events, of phase X, are left out ({count:,} in all).",
)
_CATEGORY = WarningKind(
    "PROFILE_UNKNOWN_CATEGORY",
    "Events of the unknown category {category!r:.40} are left out ({count:,} in all).",
)
_CATEGORIES = WarningKind(
    "PROFILE_UNKNOWN_CATEGORIES",
    "Events of other unknown categories are left out ({count:,} in all).",
)
_GLOO = WarningKind(
    "PROFILE_GLOO", "Gloo's collectives run on the hosts and are not simulated ({count:,} in all)."
)


class Kind(Enum):
    KERNEL = "kernel"
    NCCL = "nccl"
    COPY = "Memcpy"
    FILL = "Memset"
    WAIT = "wait"


KERNEL, NCCL, COPY, FILL, WAIT = Kind  # much quicker to look up than the attributes


# The categories of events. Early versions wrote them with capitals.
_WORK: dict[str | None, Kind] = {
    "kernel": KERNEL,
    "Kernel": KERNEL,
    "gpu_memcpy": COPY,
    "Memcpy": COPY,
    "gpu_memset": FILL,
    "Memset": FILL,
}
_CALLS = {"cuda_runtime", "cuda_driver", "Runtime"}
_OPERATORS = {"cpu_op", "user_annotation", "Operator"}
_NO_WORK = {"python_function", "gpu_user_annotation", "Trace", "overhead", "cuda_event"}


class Details(Struct, gc=False):
    """What PyTorch states about a collective, on its kernel or on the host's operators."""

    collective: str | None = msgspec.field(name="Collective name", default=None)
    elements_in: int | None = msgspec.field(name="In msg nelems", default=None)
    elements_out: int | None = msgspec.field(name="Out msg nelems", default=None)
    dtype: str | None = None
    splits: str | list[int] | None = msgspec.field(name="In split size", default=None)
    splits_out: str | list[int] | None = msgspec.field(name="Out split size", default=None)
    rank: int | None = msgspec.field(name="Rank", default=None)  # its own, a peer's or a root's
    group: str | int | None = msgspec.field(name="Process Group Name", default=None)
    description: str | None = msgspec.field(name="Process Group Description", default=None)
    group_id: str | int | None = msgspec.field(name="Process Group ID", default=None)
    group_size: int | None = msgspec.field(name="Group size", default=None)
    members: str | list[int] | None = msgspec.field(name="Process Group Ranks", default=None)
    source: int | None = msgspec.field(name="Src Rank", default=None)
    destination: int | None = msgspec.field(name="Dst Rank", default=None)
    shapes: list[Any] | None = msgspec.field(name="Input Dims", default=None)
    types: list[str] | None = msgspec.field(name="Input type", default=None)
    values: list[Any] | None = msgspec.field(name="Concrete Inputs", default=None)


class Links(Struct, gc=False):
    """What ties an event to a stream and to the host's call."""

    correlation: int = NONE
    stream: int | str | None = None  # HIP's calls state an address
    original_stream: int | None = None  # where an export has moved a graph's work to other lanes
    wait_on_stream: int = NONE
    record: int = msgspec.field(name="wait_on_cuda_event_record_corr_id", default=NONE)


class Call(Struct, gc=False):
    """A call into CUDA or HIP, or with `details` an operator of PyTorch."""

    name: str
    thread: Id
    start: int
    end: int
    correlation: int = NONE
    details: Details | None = None


class Work(Struct, gc=False):
    """What a stream ran."""

    name: str
    kind: Kind
    stream: str
    start: int
    end: int
    correlation: int = NONE
    details: Details | None = None
    launch: Call | None = None
    issued: int = 0  # when it joined its stream's queue
    op: int = NONE  # the operation that ends with it
    communicates: bool = False  # through NCCL, or by itself


# Orders work by its issue. Correlations count a process's calls, and so settle ties.
place = attrgetter("issued", "correlation")


@dataclass
class Profile:
    path: Path
    work: list[Work] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    operators: list[Call] = field(default_factory=list)  # those of communication
    custom_operators: list[Call] = field(default_factory=list)  # likewise, but not of c10d
    operator_starts: dict[Id, "array[int]"] = field(  # of all, by thread
        default_factory=lambda: defaultdict(partial(array, "q"))
    )
    is_data_parallel: bool = False  # its model is wrapped in DDP or FSDP
    steps: list[Call] = field(default_factory=list)
    syncs: dict[int, Links] = field(default_factory=dict)  # by the correlation of their call
    devices: set[Id] = field(default_factory=set)
    warnings: WarningCounts = field(default_factory=Counter)
    start: int = 0  # of the first step, or else of the first launch
    end: int = 0  # of the last step or of the GPU's last work

    def call_by(self, correlation: int) -> Call | None:
        """The call of that number or, since not all are recorded, the last one before it."""
        before = bisect_right(self._by_correlation, correlation, key=_CORRELATION)
        return self._by_correlation[before - 1] if before else None

    @cached_property
    def _by_correlation(self) -> list[Call]:
        return sorted(self.calls, key=_CORRELATION)


class _Event(Struct, gc=False):
    ph: str | None = None
    cat: str | None = None
    name: str | None = None
    pid: Id = None
    tid: Id = None
    ts: float | None = None
    dur: float | None = None
    args: Links | None = None


class _Detailed(Struct, gc=False):
    args: Details | None = None


_decode_event = msgspec.json.Decoder(_Event, strict=False).decode
_decode_detailed = msgspec.json.Decoder(_Detailed, strict=False).decode
_NO_LINKS = Links()


def read_events(path: Path, document: ProfileJson) -> Profile:
    profile, base_ns = Profile(path), document.base_ns
    unknown: Counter[str | None] = Counter()
    for number, raw in enumerate(document.events or ()):
        try:
            event = _decode_event(raw)
            category = event.cat
            if event.ph != "X":
                if category in _WORK:
                    profile.warnings[_UNTIMED] += 1
            elif category in _OPERATORS:
                if event.ts is not None and abs(event.ts) < _MAX_US:
                    profile.operator_starts[event.tid].append(base_ns + int(event.ts * 1000))
                if event.name and _is_kept(event.name):
                    _keep_operator(profile, _call(event, base_ns), raw)
            elif category in _CALLS:
                profile.calls.append(_call(event, base_ns))
            elif category in _WORK:
                _keep_work(profile, event, raw, base_ns)
            elif category == "cuda_sync":
                if event.args and event.args.correlation != NONE:
                    profile.syncs[event.args.correlation] = event.args
            elif category not in _NO_WORK:
                unknown[category] += 1
        except (ValueError, OverflowError, msgspec.DecodeError, RecursionError) as error:
            raise InputError(
                f"{path}: event {number:,} of traceEvents is malformed: {error}.", EXPORT_AGAIN
            ) from None
    for order, (category, count) in enumerate(unknown.most_common()):
        kind = _CATEGORY.with_params(category=category) if order < 5 else _CATEGORIES
        profile.warnings[kind] += count
    _join_launches(profile)
    return profile


def _call(event: _Event, base_ns: int) -> Call:
    start, end = _span(event, base_ns)
    correlation = (event.args or _NO_LINKS).correlation
    # One that is still open when the profile ends may have a negative duration.
    end = end if end > start else start
    return Call(intern(event.name or ""), event.tid, start, end, correlation)


@lru_cache(4096)
def _is_kept(operator: str) -> bool:
    return operator.startswith(_SPANS + _DATA_PARALLEL) or bool(
        _CUSTOM_OPERATOR.fullmatch(operator)
    )


def _keep_operator(profile: Profile, operator: Call, raw: msgspec.Raw) -> None:
    if operator.name.startswith("gloo:"):
        profile.warnings[_GLOO] += 1
    elif operator.name.startswith("ProfilerStep#"):
        profile.steps.append(operator)
    elif operator.name.startswith(_DATA_PARALLEL):
        profile.is_data_parallel = True
    else:
        operator.details = _decode_detailed(raw).args
        of_c10d = operator.name.startswith(_SPANS)
        (profile.operators if of_c10d else profile.custom_operators).append(operator)


def _keep_work(profile: Profile, event: _Event, raw: msgspec.Raw, base_ns: int) -> None:
    links, name, kind = event.args or _NO_LINKS, intern(event.name or ""), _WORK[event.cat]
    stated = links.stream if links.original_stream is None else links.original_stream
    stream = intern(str(event.tid if stated is None else stated))
    start, end = _span(event, base_ns)
    if end < start:
        raise ValueError(f"its dur is {event.dur}")
    work = Work(name, kind, stream, start, end, links.correlation)
    if kind is not KERNEL:
        work.name = name if name.startswith(kind.value) else f"{kind.value} {name}"
    elif _NCCL.match(name):
        work.kind, work.details = NCCL, _decode_detailed(raw).args
    else:
        profile.devices.add(event.pid)
    work.communicates = work.kind is NCCL or communicates(work.name)
    profile.work.append(work)


def _span(event: _Event, base_ns: int) -> tuple[int, int]:
    ts, dur = event.ts, event.dur
    if ts is None or not -_MAX_US < ts < _MAX_US:
        raise ValueError(f"its ts is {'missing' if ts is None else ts}")
    if dur is None or not -_MAX_US < dur < _MAX_US:
        raise ValueError(f"its dur is {'missing' if dur is None else dur}")
    whole = int(ts)  # set apart, since a float cannot hold nanoseconds since 1970
    start = base_ns + whole * 1000 + round((ts - whole) * 1000)
    return start, start + round(dur * 1000)


def _join_launches(profile: Profile) -> None:
    """Put the work in the order of its launches, and find the profile's start and end."""
    profile.calls.sort(key=attrgetter("start", "correlation"))
    launches = {call.correlation: call for call in reversed(profile.calls)}
    launches.pop(NONE, None)
    profile.work.sort(key=attrgetter("start", "correlation", "end"))
    latest: dict[str, int] = {}
    for work in profile.work:
        work.launch = launches.get(work.correlation)
        if work.launch:
            work.issued = work.launch.start
        elif launches and work.correlation != NONE:
            call = profile.call_by(work.correlation) or profile.calls[0]
            work.issued = min(max(call.start, latest.get(work.stream, call.start)), work.start)
        else:
            work.issued = work.start
        latest[work.stream] = work.issued
    following: dict[str, Work] = {}
    for work in reversed(profile.work):  # a stream runs its work in the order of issue
        if (later := following.get(work.stream)) and place(later) < place(work):
            work.issued, work.correlation = place(later)
        following[work.stream] = work
    profile.work.sort(key=place)

    starts = [step.start for step in profile.steps] + [work.issued for work in profile.work[:1]]
    profile.start = min(starts, default=0)
    profile.end = max((e.end for some in (profile.steps, profile.work) for e in some), default=0)
