"""Reads a run's profiles into one workload, holding one file at a time."""

import gc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from simcore.bindings.kernel_names import UNEXPLAINED
from simcore.bindings.kineto.agreement import reconcile
from simcore.bindings.kineto.clocks import ClockSample, clock_errors
from simcore.bindings.kineto.collectives import Collectives
from simcore.bindings.kineto.events import NCCL, Profile
from simcore.bindings.kineto.fileset import Member, ProfileSet, read_members
from simcore.bindings.kineto.given_groups import GivenGroup, given_groups
from simcore.bindings.kineto.groups import Group, GroupResolver
from simcore.bindings.kineto.operations import Operations
from simcore.bindings.kineto.recording import Recording
from simcore.bindings.kineto.replay import Replay
from simcore.bindings.kineto.scaling import Role, replicas, role_of, widened
from simcore.bindings.warning_counts import WarningCounts, WarningKind, counted_warnings
from simcore.errors import InputError, LimitError, option
from simcore.limits import MAX_DISTINCT_OPS, MAX_OPS_PER_RANK, MAX_TIME_PS
from simcore.model.operations import OpType, Rank
from simcore.model.reading import Reading
from simcore.model.workload import Workload
from simcore.units import format_time

_MEET_AT_THE_END = (OpType.ALL_REDUCE, OpType.ALL_GATHER, OpType.REDUCE_SCATTER, OpType.BARRIER)
_DEVICES = WarningKind(
    "PROFILE_SEVERAL_GPUS",
    "Processes that drive several GPUs are replayed as one GPU each ({count:,} in all).",
)
_STEPS = WarningKind(
    "PROFILE_SEVERAL_STEPS", "The profile's {steps} steps, of {step_time} each, are one iteration."
)
_UNUSED = WarningKind(
    "PROFILE_GROUP_UNUSED", "{group} is not used: no call of its size or name lacks a group."
)
_CLOCKS = WarningKind(
    "PROFILE_CLOCKS_ALIGNED",
    "The hosts' clocks disagree, so they are set by the ends of collectives.",
)


@dataclass
class _Tables:
    """What the ranks share."""

    names: dict[str, int] = field(default_factory=dict)
    streams: dict[str, int] = field(default_factory=dict)
    groups: dict[Group, int] = field(default_factory=dict)
    tags: dict[str, int] = field(default_factory=dict)
    warnings: WarningCounts = field(default_factory=Counter)


def read_set(found: ProfileSet, reading: Reading) -> Workload:
    tables, given, replicate = _Tables(), given_groups(reading.groups), reading.replicate
    if reading.gradient_bytes is not None and reading.widen is None:
        raise InputError(f"{option('gradient_bytes')} goes with {option('widen')}.", "Give both.")
    recordings: list[Recording] = []
    used: set[GivenGroup] = set()
    for member in read_members(found, tables.warnings, whole=not replicate):
        ranks, steps = member.ranks, len(member.profile.steps)
        if not (replicate and recordings):
            _refuse_too_large(member.profile, 1 if replicate else ranks)
            groups = GroupResolver(member, given, used)
            recordings.append(_record(member, groups, tables, paced=reading.host_pace))
        del member
    for unused in (each for each in given if each not in used):
        tables.warnings[_UNUSED.with_params(group=option("groups", unused.text))] = 1
    recordings.sort(key=lambda recording: recording.rank)
    matrices = () if replicate else reconcile(recordings, tables.warnings)
    recorded_ps = _align(recordings, tables, reading.host_pace)
    widening = reading.widen is not None
    roles = [role_of(recording, tables.tags, widening=widening) for recording in recordings]
    if replicate:
        roles = replicas(recordings[0], roles[0], ranks, tables.warnings)
    if widening:
        roles = widened(roles, max(steps, 1), reading, tables.names, tables.warnings)
    if steps > 1:
        step_time = format_time(recorded_ps / steps / 10**6)
        tables.warnings[_STEPS.with_params(steps=steps, step_time=step_time)] = 1
    return Workload(
        name=found.name,
        format="kineto",
        per_rank=tuple(_rank(role, tables) for role in roles),
        names=tuple(name.replace("\0", " ") for name in tables.names),
        streams=tuple(f"stream {name}".replace("\0", " ") for name in tables.streams),
        groups=tuple(np.array(group.members, np.int32) for group in tables.groups),
        matrices=matrices,
        recorded_ps=recorded_ps if len(roles) == ranks else None,
        warnings=counted_warnings(tables.warnings),
    )


@contextmanager
def _uncollected() -> Iterator[None]:
    """Each full collection would walk all of a profile's events, and larger ones get more."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def _refuse_too_large(profile: Profile, profiles: int) -> None:
    if len(profile.work) > MAX_OPS_PER_RANK // 2:
        limit = f"{MAX_OPS_PER_RANK // 2:,} kernels and copies"
    elif len(profile.work) * profiles > MAX_DISTINCT_OPS // 2:
        limit = f"{MAX_DISTINCT_OPS // 2:,} kernels and copies over all profiles"
    else:
        latest = max([profile.end, *(call.end for call in profile.calls)])
        limit = "26 days" if (latest - profile.start) * 1000 > MAX_TIME_PS else ""
    if limit:
        raise LimitError(
            f"{profile.path}: the profile is past the limit of {limit}.", "Profile fewer steps."
        )


@_uncollected()
def _record(member: Member, groups: GroupResolver, tables: _Tables, *, paced: bool) -> Recording:
    profile, operations = member.profile, Operations(tables.names)
    collectives = Collectives(member, groups)
    Replay(profile, collectives, operations, tables.streams, paced=paced).run()
    tables.warnings.update(profile.warnings)
    tables.warnings[_DEVICES] += len(profile.devices) > 1

    clock_samples: dict[Group, ClockSample] = {}
    for work in (work for work in profile.work if work.kind is NCCL):
        for transfer in collectives.carried_by(work) or ():
            if transfer.type in _MEET_AT_THE_END:
                clock_samples.setdefault(transfer.group, ClockSample(work.start, work.end))
    in_use = {transfer.group for transfer in operations.transfers.values()}
    return Recording(
        profile.path,
        member.rank,
        operations.graph(),
        np.array(operations.duration_ns, np.int64) * 1000,
        operations.transfers,
        operations.recorded_ns,
        bool(profile.warnings[UNEXPLAINED]),
        groups.data_parallel(in_use, wrapped=profile.is_data_parallel),
        clock_samples,
        profile.start,
        profile.end,
    )


def _rank(role: Role, tables: _Tables) -> Rank:
    partners = [
        tables.groups.setdefault(among, len(tables.groups)) if isinstance(among, Group) else among
        for among, _ in role.partners
    ]
    return Rank(role.graph, role.duration_ps, np.array(partners, np.int32))


def _align(recordings: list[Recording], tables: _Tables, paced: bool) -> int:
    """Start each rank as late as it really did, and return the time that the run took."""
    errors = clock_errors([recording.clock_samples for recording in recordings])
    tables.warnings[_CLOCKS] += any(errors)
    timed = list(zip(recordings, errors, strict=True))
    start = min(recording.start - error for recording, error in timed)
    recorded_ps = (max(recording.end - error for recording, error in timed) - start) * 1000
    if recorded_ps > MAX_TIME_PS:
        raise LimitError(
            f"{recordings[0].path.parent}: the profiles are past the limit of 26 days.",
            "Profile fewer steps.",
        )
    for recording, error in timed:
        late_ps = min((recording.start - error - start) * 1000, recorded_ps)
        recording.duration_ps[0] = late_ps if paced else 0
    return recorded_ps
