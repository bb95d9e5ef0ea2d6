"""Reads a run's profiles into one workload, holding one file at a time."""

import gc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path

import numpy as np

from simcore.bindings.kineto.clocks import ClockSample, clock_errors
from simcore.bindings.kineto.collectives import Collectives, Transfer
from simcore.bindings.kineto.events import NCCL
from simcore.bindings.kineto.fileset import Member, ProfileSet, read_members
from simcore.bindings.kineto.groups import Group, shifted
from simcore.bindings.kineto.operations import Operations
from simcore.bindings.kineto.replay import Replay
from simcore.bindings.warning_counts import WarningCounts, WarningKind, counted_warnings
from simcore.errors import LimitError, WorkloadError, option
from simcore.limits import MAX_DISTINCT_OPS, MAX_OPS_PER_RANK, MAX_TIME_PS
from simcore.model.arrays import Ints
from simcore.model.operations import Graph, OpType, Rank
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
_REPLICATED = WarningKind(
    "PROFILE_REPLICATED",
    "Rank {rank}'s profile stands for all {ranks} ranks. No rank is late, and "
    "all-to-alls are even, so the real step may take longer.",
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
    tags: dict[str, int] = field(default_factory=dict)  # a group's sends are a queue of their own
    warnings: WarningCounts = field(default_factory=Counter)


@dataclass
class _Recording:
    """What is kept of one rank's profile."""

    path: Path
    rank: int
    graph: Graph
    duration_ps: Ints
    transfers: dict[int, Transfer]  # by operation
    partners: list[Group | int]
    clock_samples: dict[Group, ClockSample]
    start: int
    end: int


def read_set(found: ProfileSet, *, host_pace: bool, replicate: bool) -> Workload:
    tables = _Tables()
    recordings: list[_Recording] = []
    for member in read_members(found, tables.warnings, whole=not replicate):
        ranks, steps = member.ranks, len(member.profile.steps)
        if not (replicate and recordings):
            recordings.append(_record(member, tables, host_pace, 1 if replicate else ranks))
        del member
    recordings.sort(key=lambda recording: recording.rank)
    if not replicate:
        _refuse_mismatch(recordings)
    recorded_ps = _align(recordings, tables, host_pace)
    matrices = () if replicate else _matrices(recordings)
    per_rank = _replicas(recordings[0], ranks, tables) if replicate else recordings
    if steps > 1:
        step_time = format_time(recorded_ps / steps / 10**6)
        tables.warnings[_STEPS.with_params(steps=steps, step_time=step_time)] = 1
    return Workload(
        name=found.name,
        format="kineto",
        per_rank=tuple(_rank(recording, tables) for recording in per_rank),
        names=tuple(name.replace("\0", " ") for name in tables.names),
        streams=tuple(f"stream {name}".replace("\0", " ") for name in tables.streams),
        groups=tuple(np.array(group.members, np.int32) for group in tables.groups),
        matrices=matrices,
        recorded_ps=recorded_ps,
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


@_uncollected()
def _record(member: Member, tables: _Tables, paced: bool, profiles: int) -> _Recording:
    profile, operations = member.profile, Operations(tables.names)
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
    collectives = Collectives(member)
    Replay(profile, collectives, operations, tables.streams, paced=paced).run()
    tables.warnings.update(profile.warnings)
    tables.warnings[_DEVICES] += len(profile.devices) > 1

    graph, partners = operations.graph(), dict[Group | int, int]()
    for op, transfer in operations.transfers.items():
        paired = transfer.type <= OpType.RECEIVE
        partner = transfer.peer if paired else transfer.group
        graph.ops["partner"][op] = partners.setdefault(partner, len(partners))
        if paired:
            graph.ops["tag"][op] = tables.tags.setdefault(transfer.group.name, len(tables.tags))
    clock_samples: dict[Group, ClockSample] = {}
    for work in (work for work in profile.work if work.kind is NCCL):
        for transfer in collectives.carried_by(work):
            if transfer.type in _MEET_AT_THE_END:
                clock_samples.setdefault(transfer.group, ClockSample(work.start, work.end))
    return _Recording(
        profile.path,
        member.rank,
        graph,
        np.array(operations.duration_ns, np.int64) * 1000,
        operations.transfers,
        list(partners),
        clock_samples,
        profile.start,
        profile.end,
    )


def _rank(recording: _Recording, tables: _Tables) -> Rank:
    partners = [
        tables.groups.setdefault(partner, len(tables.groups))
        if isinstance(partner, Group)
        else partner
        for partner in recording.partners
    ]
    return Rank(recording.graph, recording.duration_ps, np.array(partners, np.int32))


def _refuse_mismatch(recordings: list[_Recording]) -> None:
    """The members of a group run the same collectives. Unlike later checks, this names files."""
    sequences: dict[Group, dict[int, list[str]]] = {}
    for recording in recordings:
        for kind, size, group, *_ in recording.transfers.values():
            if kind > OpType.RECEIVE:
                shown = (
                    kind.label if kind is OpType.ALL_TO_ALL else f"{kind.label} of {size:,} bytes"
                )
                sequences.setdefault(group, {}).setdefault(recording.rank, []).append(shown)
    for group, by_rank in sequences.items():
        lead, expected = next(iter(by_rank.items()))
        for rank in group.members:
            if (sequence := by_rank.get(rank, [])) != expected:
                pairs = enumerate(zip_longest(sequence, expected, fillvalue="missing"), 1)
                number, (this, that) = next(pair for pair in pairs if len(set(pair[1])) > 1)
                raise WorkloadError(
                    f"{recordings[rank].path}: collective number {number} of "
                    f"{f'the group {group.name[:40]!r}' if group.name else 'all ranks'} is {this} "
                    f"on rank {rank}, but {that} in {recordings[lead].path.name}.",
                    "Check that the profiles are of one run, and begin and end between steps."
                    + ("" if group.name else " PyTorch 2.3 and later tell groups apart."),
                )


def _align(recordings: list[_Recording], tables: _Tables, paced: bool) -> int:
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


def _matrices(recordings: list[_Recording]) -> tuple[Ints, ...]:
    """Put together the rows of each all-to-all that any member splits unevenly."""
    exchanges: dict[tuple[Group, int], dict[int, int]] = {}
    for recording in recordings:
        turns: Counter[Group] = Counter()
        for op, transfer in recording.transfers.items():
            if transfer.type is OpType.ALL_TO_ALL:
                turns[group := transfer.group] += 1
                exchanges.setdefault((group, turns[group]), {})[recording.rank] = op
    matrices: list[Ints] = []
    for (group, _), ops in exchanges.items():
        parts = [recordings[rank].transfers[ops[rank]] for rank in group.members]
        if any(part.row for part in parts):
            matrix = np.array([p.row or [p.size // len(parts)] * len(parts) for p in parts])
            np.fill_diagonal(matrix, 0)
            for rank, row in zip(group.members, matrix, strict=True):
                graph_ops = recordings[rank].graph.ops
                graph_ops["matrix"][ops[rank]], graph_ops["bytes"][ops[rank]] = (
                    len(matrices),
                    row.sum(),
                )
            matrices.append(matrix)
    return tuple(matrices)


def _replicas(model: _Recording, ranks: int, tables: _Tables) -> list[_Recording]:
    """Every rank does what one did, in the groups that correspond to that one's."""
    replicas = []
    for rank in range(ranks):
        partners: list[Group | int] = []
        for partner in model.partners:
            if not isinstance(partner, Group):
                cause = "sends or receives, so its peers do other work"
            elif like := shifted(partner, rank, ranks):
                partners.append(like)
                continue
            else:
                cause = f"is in the group {partner.name[:40]!r}, whose like not every rank can have"
            raise WorkloadError(
                f"{model.path}: rank {model.rank} cannot stand for all ranks: it {cause}.",
                f"Export a profile on every rank, and leave out {option('replicate', True)}.",
            )
        replicas.append(replace(model, rank=rank, partners=partners))
    tables.warnings[_REPLICATED.with_params(rank=model.rank, ranks=ranks)] = ranks > 1
    return replicas
