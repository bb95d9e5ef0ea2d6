"""Holds the ranks' records of each collective against one another."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import zip_longest

import numpy as np

from simcore.bindings.kernel_names import NOT_NCCL, UNEXPLAINED
from simcore.bindings.kineto.groups import GUESSED, Group
from simcore.bindings.kineto.recording import Recording
from simcore.bindings.kineto.transfers import Transfer
from simcore.bindings.warning_counts import WarningCounts
from simcore.errors import WorkloadError
from simcore.model.arrays import Ints
from simcore.model.operations import Algorithm, OpType

_Ops = dict[int, list[int]]  # by rank


def reconcile(recordings: list[Recording], warnings: WarningCounts) -> tuple[Ints, ...]:
    """Settles uneven sizes, and returns the matrices of uneven all-to-alls.

    The members of a group must run the same collectives. Unlike later checks, this names files.
    """
    groups: dict[Group, _Ops] = defaultdict(lambda: defaultdict(list))
    pairs: dict[tuple[int, int, str], _Ops] = defaultdict(lambda: defaultdict(list))
    for recording in recordings:
        rank = recording.rank
        for op, transfer in recording.transfers.items():
            if transfer.type > OpType.RECEIVE:
                groups[transfer.group][rank].append(op)
            else:
                ends = (rank, transfer.peer)[:: 1 if transfer.type is OpType.SEND else -1]
                pairs[ends[0], ends[1], transfer.group.name][rank].append(op)
    for (*ranks, _), ops in pairs.items():
        lopsided = len({len(ops[rank]) for rank in ranks}) > 1
        if lopsided and any(recordings[rank].has_unexplained for rank in ranks):
            warnings[UNEXPLAINED] += _leave_unsimulated(recordings, ops)
    matrices: list[Ints] = []
    for group, ops in groups.items():
        if not (error := _mismatch(recordings, group, ops)):
            for call in zip(*(ops[rank] for rank in group.members), strict=True):
                _settle([recordings[rank] for rank in group.members], call, matrices)
        elif group.name == GUESSED:
            warnings[NOT_NCCL] += _leave_unsimulated(recordings, ops)
        else:
            raise error
    return tuple(matrices)


def _shown(transfer: Transfer) -> str:
    if transfer.type is OpType.ALL_TO_ALL or transfer.uneven:
        return transfer.type.label
    return f"{transfer.type.label} of {transfer.size:,} bytes"


def _mismatch(recordings: list[Recording], group: Group, ops: _Ops) -> WorkloadError | None:
    def sequence(rank: int) -> list[str]:
        return [_shown(recordings[rank].transfers[op]) for op in ops.get(rank, ())]

    expected = sequence(lead := next(iter(ops)))
    for rank in group.members:
        if (own := sequence(rank)) != expected:
            pairs = enumerate(zip_longest(own, expected, fillvalue="missing"), 1)
            number, (this, that) = next(pair for pair in pairs if len(set(pair[1])) > 1)
            return WorkloadError(
                f"{recordings[rank].path}: collective number {number} of "
                f"{f'the group {group.name[:40]!r}' if group.name else 'all ranks'} is {this} "
                f"on rank {rank}, but {that} in {recordings[lead].path.name}.",
                "Check that the profiles are of one run, and begin and end between steps."
                + ("" if group.name else " PyTorch 2.3 and later tell groups apart."),
            )
    return None


def _settle(members: list[Recording], call: Iterable[int], matrices: list[Ints]) -> None:
    rows = [(member.graph.ops, op) for member, op in zip(members, call, strict=True)]
    parts = [member.transfers[op] for member, op in zip(members, call, strict=True)]
    if parts[0].uneven:  # each has taken its own shard for everyone's
        for ops, op in rows:
            ops["bytes"][op] = sum(part.size for part in parts) // len(parts)
    elif any(part.row for part in parts):
        matrix = np.array([p.row or [p.size // len(parts)] * len(parts) for p in parts])
        np.fill_diagonal(matrix, 0)
        for (ops, op), row in zip(rows, matrix, strict=True):
            ops["matrix"][op], ops["bytes"][op] = len(matrices), row.sum()
        matrices.append(matrix)


def _leave_unsimulated(recordings: list[Recording], ops: _Ops) -> int:
    """Gives these operations their recorded time, and counts them."""
    for rank, own in ops.items():
        recording, rows = recordings[rank], recordings[rank].graph.ops
        rows["type"][own], rows["algorithm"][own] = OpType.UNSIMULATED, Algorithm.AUTO
        rows["bytes"][own] = 0
        recording.duration_ps[own] = [1000 * recording.recorded_ns[op] for op in own]
        for op in own:
            del recording.transfers[op]
    return sum(map(len, ops.values()))
