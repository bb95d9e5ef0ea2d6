"""Matches communication across ranks.

A *match* is one collective on one group, or one send with its receive. Each rank's operation in it
is a *participant*.
"""

from typing import NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from simcore.errors import LimitError, WorkloadError
from simcore.limits import MAX_OPS
from simcore.machine import require_memory
from simcore.model.arrays import Indices, Ints, runs
from simcore.model.operations import Algorithm, Operations, OpType

_PARTICIPANT_BYTES = 72  # at the peak of matching and compiling


class Matching(NamedTuple):
    """Match m has the participants `first[m]:first[m] + size[m]`, in group order or source first.

    There can be millions, so what else their operations say is left to `Operations.column`.
    """

    first: Indices
    size: Indices
    type: NDArray[np.int8]  # the OpType of its first participant
    rank: Indices  # of each participant
    op: Indices  # of each participant: the operation's index on its rank

    @property
    def first_participants(self) -> tuple[Indices, Indices]:
        """Rank and operation of each match's first participant."""
        return self.rank[self.first], self.op[self.first]


def match(workload: Operations) -> Matching:
    """Pair the k-th operation on a group, or on a (source, destination, tag), across ranks.

    Raises `WorkloadError` where a rank lacks its part or disagrees with the others.
    """
    rank, op, kind, use = _communication(workload)
    members, lengths = _sort_by_channel(workload, rank, op, kind, use)
    # A channel's participants lie by position, then by sequence number. A match has one number.
    size = np.repeat(members, lengths)
    first = np.cumsum(size, dtype=np.int32) - size
    order = _within(size) * np.repeat(lengths, members * lengths)
    order += np.repeat(first - _within(lengths) * (size - 1), size)
    _reorder(order, rank, op, kind)
    matching = Matching(first, size, kind[first], rank, op)
    _refuse_disagreement(workload, matching, kind)
    return matching


def _reorder(order: NDArray[np.integer], *columns: NDArray[np.integer]) -> None:
    """In place, so that only one column is ever held twice."""
    for column in columns:
        column[:] = column[order]


def _within(lengths: Indices) -> Indices:
    """Counts from 0 along each of some runs, end to end."""
    starts = np.repeat(np.cumsum(lengths, dtype=np.int32) - lengths, lengths)
    return np.arange(len(starts), dtype=np.int32) - starts


def _sort_by_channel(
    workload: Operations, rank: Indices, op: Indices, kind: NDArray[np.int8], use: Indices
) -> tuple[Indices, Indices]:
    """Sort `rank`, `op` and `kind`, and return each channel's count of members and of matches.

    A channel is a group or a (source, destination, tag). Each member must take part in every match.
    """
    keys, members = _keys(workload, rank, op, kind, use)
    _reorder(np.lexsort(keys[::-1]), rank, op, kind, *keys)  # stable, so file order survives
    start, count = (column.astype(np.int32) for column in runs(*keys))
    first, present = runs(*(key[start] for key in keys[:-1]))
    members, lengths = members[keys[0][start[first]]], np.minimum.reduceat(count, first)
    lengths[present < members] = 0
    for channel in np.flatnonzero(lengths != np.maximum.reduceat(count, first)):
        present_members = first[channel] + np.arange(present[channel])
        participants = (
            start[present_members[count[present_members] > lengths[channel]]] + lengths[channel]
        )
        _refuse_missing(
            workload, rank[participants], int(op[participants[0]]), int(lengths[channel])
        )
    return members, lengths


def _communication(workload: Operations) -> tuple[Indices, Indices, NDArray[np.int8], Indices]:
    """Rank, index and type of every communication operation, in file order, and its *use*.

    That is the same for all of a rank's sends, receives or collectives with one of its `partners`.
    """
    counts = np.empty(workload.ranks, np.int64)
    for graph, ranks in workload.users.items():
        counts[ranks] = np.count_nonzero(graph.ops["type"] >= OpType.SEND.value)
    subject = f"{workload.name}: {counts.sum():,} communication operations over all ranks"
    if counts.sum() > MAX_OPS:
        raise LimitError(
            f"{subject} are too many: an iteration may have {MAX_OPS:,}.",
            "Make the workload smaller.",
        )
    require_memory(int(counts.sum()) * _PARTICIPANT_BYTES, subject, "Use a smaller workload")
    rank = np.repeat(np.arange(workload.ranks, dtype=np.int32), counts)
    op, kind, use = np.empty_like(rank), np.empty(len(rank), np.int8), np.empty_like(rank)
    first = np.cumsum(counts) - counts
    first_partner, _ = workload.partners
    for graph, ranks in workload.users.items():
        found = np.flatnonzero(graph.ops["type"] >= OpType.SEND.value)
        participants, types = first[ranks, None] + np.arange(len(found)), graph.ops["type"][found]
        op[participants], kind[participants] = found, types
        way = np.minimum(types - OpType.SEND.value, 2)
        use[participants] = 3 * (first_partner[ranks, None] + graph.ops["partner"][found]) + way
    return rank, op, kind, use


def _keys(
    workload: Operations, rank: Indices, op: Indices, kind: NDArray[np.int8], use: Indices
) -> tuple[list[NDArray[np.integer]], Indices]:
    """Each participant's endpoints, tag if any has one, and position; and each endpoints' members.

    Endpoints are a group or a (source, destination). Each use is looked at only once.
    """
    earliest = np.full(use.max(initial=0) + 1, len(use), np.int32)
    np.minimum.at(earliest, use, np.arange(len(use), dtype=np.int32))
    firsts = np.sort(earliest[earliest < len(use)])
    owner, ranks = rank[firsts].astype(np.int64), workload.ranks
    partner = workload.partners[1][use[firsts] // 3].astype(np.int64)
    paired, receives = kind[firsts] <= OpType.RECEIVE, kind[firsts] == OpType.RECEIVE
    for i in np.flatnonzero(paired & ((partner < 0) | (partner >= ranks))):
        raise WorkloadError(
            f"{workload.name}: rank {owner[i]}'s {workload.describe(owner[i], op[firsts[i]])} "
            f"has rank {partner[i]} as its peer, but the last rank is {ranks - 1}.",
            "Check that every rank's trace is there.",
        )
    position = receives.astype(np.int64)
    position[~paired] = _positions(workload, owner[~paired], op[firsts[~paired]], partner[~paired])
    pair = np.where(receives, partner * ranks + owner, owner * ranks + partner)
    groups = len(workload.groups)
    endpoints, endpoint_of = np.unique(
        np.where(paired, groups + pair, partner), return_inverse=True
    )

    def of_participants(values: Ints) -> NDArray[np.integer]:
        """In as few bits as they need: up to 16, NumPy sorts in linear time."""
        by_use = np.zeros(len(earliest), np.min_scalar_type(values.max(initial=0)))
        by_use[use[firsts]] = values
        return by_use[use]

    keys = [of_participants(endpoint_of), of_participants(position)]
    if paired.any() and (tag := workload.column("tag", rank, op)).any():
        tag[kind > OpType.RECEIVE] = 0
        keys.insert(1, tag)
    return keys, np.array([*map(len, workload.groups), 2], np.int32)[np.minimum(endpoints, groups)]


def _positions(workload: Operations, rank: Ints, op: Indices, group: Ints) -> Ints:
    """Where each rank stands in its group's list."""
    wanted, which = np.unique(group * workload.ranks + rank, return_inverse=True)
    places: dict[int, dict[int, int]] = {}
    found = np.empty_like(wanted)
    for i, key in enumerate(wanted.tolist()):
        index, member = divmod(key, workload.ranks)
        if index not in places:
            places[index] = {r: place for place, r in enumerate(workload.groups[index].tolist())}
        if member not in places[index]:
            raise WorkloadError(
                f"{workload.name}: rank {member} runs "
                f"{workload.describe(member, op[which == i][0])} on the group "
                f"{_listed(workload.groups[index])}, of which it is no member.",
                "Correct the group's list of ranks.",
            )
        found[i] = places[index][member]
    return found[which]


def _listed(ranks: NDArray[np.integer]) -> str:
    return f"[{', '.join(map(str, ranks[:8].tolist()))}{', ...' if len(ranks) > 8 else ''}]"


def _refuse_missing(workload: Operations, present: Indices, op: int, sequence: int) -> NoReturn:
    """Only the ranks `present` have this sequence number; `op` is the first one's."""
    rank = int(present[0])
    row = workload.per_rank[rank].graph.ops[op]
    partner = workload.per_rank[rank].partners[row["partner"]]
    subject = f"{workload.name}: rank {rank}'s {workload.describe(rank, op)}"
    if row["type"] in (OpType.SEND, OpType.RECEIVE):
        other = "receive" if row["type"] == OpType.SEND else "send"
        raise WorkloadError(
            f"{subject} with tag {row['tag']} has no matching {other} on rank {partner}.",
            f"Add the {other}, or check that rank {partner}'s trace is complete.",
        )
    group = workload.groups[partner]
    absent = np.setdiff1d(group, present)
    if not len(absent):
        raise WorkloadError(
            f"{subject} is on the group {_listed(group)}, which lists a rank twice.",
            "Correct the group's list of ranks.",
        )
    lack = f"has only {sequence} on that group" if 0 <= absent[0] < workload.ranks else "is missing"
    raise WorkloadError(
        f"{subject} is collective number {sequence + 1} of the group {_listed(group)}, "
        f"but rank {absent[0]} {lack}.",
        f"Check that rank {absent[0]}'s trace is complete and from the same run.",
    )


def _refuse_disagreement(workload: Operations, matching: Matching, kind: NDArray[np.int8]) -> None:
    def view(participant: int, key: str) -> str:
        rank, op = int(matching.rank[participant]), matching.op[participant]
        value = int(workload.per_rank[rank].graph.ops[key][op])
        if key == "algorithm":
            extra = f" with algorithm {Algorithm(value).label}"
        else:
            extra = {"type": "", "bytes": f" of {value} bytes", "root": f" with root {value}"}[key]
        return f"rank {rank} has {workload.describe(rank, op)}{extra}"

    free = {"type": OpType.RECEIVE, "bytes": OpType.ALL_TO_ALL}
    for key in ("type", "bytes", "root", "algorithm"):
        values = kind if key == "type" else workload.column(key, matching.rank, matching.op)
        wrong = values[1:] != values[:-1]
        wrong[matching.first[1:] - 1] = False
        if key in free:
            wrong &= kind[1:] != free[key].value
        if wrong.any():
            participant = int(wrong.argmax()) + 1
            first = matching.first[np.searchsorted(matching.first, participant, "right") - 1]
            raise WorkloadError(
                f"{workload.name}: ranks disagree on the {key.replace('bytes', 'size')} of one "
                f"operation: {view(first, key)}, but {view(participant, key)}.",
                "Check that the traces are complete and from the same run.",
            )
