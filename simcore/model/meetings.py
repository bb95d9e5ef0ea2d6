"""Matches communication across ranks.

A *meeting* is one collective on one group, or one send with its receive. Each rank that takes
part has a *seat* in it.
"""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from simcore.model.arrays import runs
from simcore.model.errors import WorkloadError
from simcore.model.workload import OP, Algorithm, Ints, OpType, Workload


@dataclass(frozen=True, eq=False)
class Meetings:
    """Meeting m has the seats `first[m]:first[m] + size[m]`, in group order or source first."""

    first: Ints
    size: Ints
    rank: Ints  # of each seat
    op: Ints  # of each seat: the operation's index on its rank
    rows: NDArray[np.void]  # of each seat: that operation


def match(workload: Workload) -> Meetings:
    """Pair the k-th operation on a group, or on a (source, destination, tag), across ranks.

    Raises `WorkloadError` where a rank lacks its part or disagrees with the others.
    """
    rank, op, rows, partner = _communication(workload)
    sends, receives = rows["type"] == OpType.SEND, rows["type"] == OpType.RECEIVE
    paired = sends | receives
    for seat in np.flatnonzero(paired & ((partner < 0) | (partner >= workload.ranks))):
        raise WorkloadError(
            f"{workload.name}: rank {rank[seat]}'s {workload.describe(rank[seat], op[seat])} has "
            f"rank {partner[seat]} as its peer, but the last rank is {workload.ranks - 1}.",
            "Check that every rank's trace is there.",
        )
    position = receives.astype(np.int64)
    position[~paired] = _positions(workload, rank[~paired], op[~paired], partner[~paired])
    pair = np.where(sends, rank * workload.ranks + partner, partner * workload.ranks + rank)
    line = np.where(paired, len(workload.groups) + pair, partner)
    tag = np.where(paired, rows["tag"], 0)

    order = np.lexsort((position, tag, line))  # stable, so file order survives
    first, size = runs(line[order], tag[order], position[order])
    turn = np.empty_like(order)
    turn[order] = np.arange(len(order)) - np.repeat(first, size)

    order = np.lexsort((position, turn, tag, line))
    first, size = runs(line[order], tag[order], turn[order])
    meetings = Meetings(first, size, rank[order], op[order], rows[order])

    sizes = np.array([*map(len, workload.groups), 2])
    for meeting in np.flatnonzero(size != sizes[np.minimum(line[order[first]], len(sizes) - 1)]):
        _refuse_missing(workload, meetings, int(meeting), int(turn[order[first[meeting]]]))
    _refuse_disagreement(workload, meetings)
    return meetings


def _communication(workload: Workload) -> tuple[Ints, Ints, NDArray[np.void], Ints]:
    """Rank, index, row and partner of every communication operation, in file order."""
    graphs = {rank.graph for rank in workload.per_rank}
    found = {graph: np.flatnonzero(graph.ops["type"] >= OpType.SEND) for graph in graphs}
    rows = {graph: graph.ops[ops] for graph, ops in found.items()}
    ranks = workload.per_rank
    return (
        np.repeat(np.arange(len(ranks)), [len(found[rank.graph]) for rank in ranks]),
        np.concatenate([found[rank.graph] for rank in ranks]),
        np.frombuffer(b"".join(rows[rank.graph].tobytes() for rank in ranks), OP),
        np.concatenate([r.partners[rows[r.graph]["partner"]] for r in ranks], dtype=np.int64),
    )


def _positions(workload: Workload, rank: Ints, op: Ints, group: Ints) -> Ints:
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
    return f"[{', '.join(map(str, ranks[:8].tolist()))}{', ...' * (len(ranks) > 8)}]"


def _refuse_missing(workload: Workload, meetings: Meetings, meeting: int, turn: int) -> NoReturn:
    seat = meetings.first[meeting]
    rank, row = int(meetings.rank[seat]), meetings.rows[seat]
    partner = workload.per_rank[rank].partners[row["partner"]]
    subject = f"{workload.name}: rank {rank}'s {workload.describe(rank, meetings.op[seat])}"
    if row["type"] in (OpType.SEND, OpType.RECEIVE):
        other = "receive" if row["type"] == OpType.SEND else "send"
        raise WorkloadError(
            f"{subject} with tag {row['tag']} has no matching {other} on rank {partner}.",
            f"Add the {other}, or check that rank {partner}'s trace is complete.",
        )
    group = workload.groups[partner]
    absent = np.setdiff1d(group, meetings.rank[seat : seat + meetings.size[meeting]])
    if not len(absent):
        raise WorkloadError(
            f"{subject} is on the group {_listed(group)}, which lists a rank twice.",
            "Correct the group's list of ranks.",
        )
    lack = f"has only {turn} on that group" if 0 <= absent[0] < workload.ranks else "is missing"
    raise WorkloadError(
        f"{subject} is collective number {turn + 1} of the group {_listed(group)}, "
        f"but rank {absent[0]} {lack}.",
        f"Check that rank {absent[0]}'s trace is complete and from the same run.",
    )


def _refuse_disagreement(workload: Workload, meetings: Meetings) -> None:
    lead = np.repeat(meetings.first, meetings.size)
    rows = meetings.rows
    differs = {key: rows[key] != rows[key][lead] for key in ("type", "bytes", "root", "algorithm")}
    differs["type"] &= rows["type"] != OpType.RECEIVE
    differs["bytes"] &= rows["type"] != OpType.ALL_TO_ALL

    def view(seat: int, key: str) -> str:
        rank, value = int(meetings.rank[seat]), int(rows[key][seat])
        if key == "algorithm":
            extra = f" with algorithm {Algorithm(value).label}"
        else:
            extra = {"type": "", "bytes": f" of {value} bytes", "root": f" with root {value}"}[key]
        return f"rank {rank} has {workload.describe(rank, meetings.op[seat])}{extra}"

    for key, wrong in differs.items():
        for seat in np.flatnonzero(wrong)[:1].tolist():
            raise WorkloadError(
                f"{workload.name}: ranks disagree on the {key.replace('bytes', 'size')} of one "
                f"operation: {view(lead[seat], key)}, but {view(seat, key)}.",
                "Check that the traces are complete and from the same run.",
            )
