"""Finds, from the timings, ranks that wait for each other, and says who waits for what."""

from collections.abc import Iterator, Sequence

import numpy as np

from simcore.engine.timings import Timings
from simcore.errors import DeadlockError
from simcore.model.arrays import Ints
from simcore.model.operations import OpType
from simcore.model.workload import Workload
from simcore.units import format_time

_SHOWN = 12
_Node = tuple[int, int]  # a rank, and one of its operations in the last iteration that it began
# These cannot end before all who take part have started them. One with a root may.
_NEED_ALL = (
    *(OpType.RECEIVE, OpType.ALL_REDUCE, OpType.ALL_GATHER),
    *(OpType.REDUCE_SCATTER, OpType.ALL_TO_ALL, OpType.BARRIER),
)


def refuse_deadlock(workload: Workload, timings: Sequence[Timings], *, idle: bool) -> None:
    """Raise `DeadlockError` if the rank that has been still the longest can never finish.

    Unless the run fell `idle`, transfers may be under way, and only waits that are certain count.
    """
    stuck = [rank for rank, timing in enumerate(timings) if timing.unfinished]
    waits = _Waits(workload, timings, idle)
    if not stuck or not (cycle := waits.cycle_from(min(stuck, key=waits.last_move_ps))):
        assert not (stuck and idle), "ranks that wait with nothing left to happen wait in a cycle"
        return
    lines = [f"  rank {r}: {workload.describe(r, op)} {reason}" for (r, op), reason in cycle]
    if len(lines) > _SHOWN:
        lines[_SHOWN:] = [f"  and {len(lines) - _SHOWN} more waits"]
    since = format_time(max(waits.last_move_ps(r) for (r, _), _ in cycle) / 1e6)
    raise DeadlockError(
        "\n".join([f"{workload.name}: deadlock after {since}:", *lines]),
        "Issue these operations in the same order on every rank, or remove the dependency "
        "or the shared stream between them.",
    )


class _Waits:
    def __init__(self, workload: Workload, timings: Sequence[Timings], idle: bool) -> None:
        self.workload, self.timings, self.idle = workload, timings, idle
        self._participants: dict[int, Ints] = {}

    def last_move_ps(self, rank: int) -> int:
        return int(self.timings[rank].spans_ps[-2:].max())

    def cycle_from(self, rank: int) -> list[tuple[_Node, str]]:
        """Depth first, without recursion. Each operation of the cycle comes with why it waits."""
        seen: set[_Node] = set()
        path: dict[_Node, str] = {}
        stack = [((rank, -1), iter([("", node) for node in self._holding_up(rank)]))]
        while stack:
            node, waits = stack[-1]
            path[node], following = next(waits, ("", node))
            if following == node:
                del path[node], stack[-1]
            elif following in path:
                return list(path.items())[list(path).index(following) :]
            elif following not in seen:
                seen.add(following)
                stack.append((following, self._of(*following)))
        return []

    def _of(self, rank: int, op: int) -> Iterator[tuple[str, _Node]]:
        """Each reason why an operation holds its rank up, with the operation to ask next."""
        graph, describe = self.workload.per_rank[rank].graph, self.workload.describe
        start, end = self.timings[rank].spans_ps[-1].T
        kind, stream = graph.ops["type"][op], graph.ops["stream"]
        if start[op] < 0:
            awaited = graph.after[graph.after_start[op] : graph.after_start[op + 1]]
            for other in awaited[end[awaited] < 0].tolist():
                yield f"comes after {describe(rank, other)}", (rank, other)
            if stream[op] >= 0 and (end[awaited] >= 0).all():
                name = self.workload.streams[stream[op]]
                for other in np.flatnonzero(
                    (stream == stream[op]) & (start >= 0) & (end < 0)
                ).tolist():
                    yield (
                        f"needs the stream {name!r}, held by {describe(rank, other)}",
                        (rank, other),
                    )
        elif kind >= OpType.SEND and (self.idle or kind in _NEED_ALL):
            for peer, its_op in self._absent(rank, op):
                if len(self.timings[peer].spans_ps) == len(self.timings[rank].spans_ps):
                    yield f"waits for rank {peer} to start {describe(peer, its_op)}", (peer, its_op)
                else:
                    for node in self._holding_up(peer):
                        yield f"waits for rank {peer}, still in an earlier iteration", node

    def _holding_up(self, rank: int) -> list[_Node]:
        """The operations under way or else, in pull, those whose data nobody has fetched."""
        start, end = self.timings[rank].spans_ps[-1].T
        ops = np.flatnonzero((start >= 0) & (end < 0))
        if self.idle and not len(ops):
            ops = self.workload.matching.op[self._participants_on(rank)].astype(np.intp)
        return [(rank, op) for op in ops.tolist()]

    def _absent(self, rank: int, op: int) -> Iterator[_Node]:
        """Those who share this communication and have not started it."""
        matching, iteration = self.workload.matching, len(self.timings[rank].spans_ps) - 1
        on_rank = self._participants_on(rank)
        match = np.searchsorted(matching.first, on_rank[matching.op[on_rank] == op][0], "right") - 1
        participants = matching.first[match] + np.arange(matching.size[match])
        for peer, its_op in zip(
            matching.rank[participants].tolist(), matching.op[participants].tolist(), strict=True
        ):
            spans = self.timings[peer].spans_ps
            if iteration >= len(spans) or spans[iteration, its_op, 0] < 0:
                yield peer, its_op

    def _participants_on(self, rank: int) -> Ints:
        if rank not in self._participants:
            self._participants[rank] = np.flatnonzero(self.workload.matching.rank == rank)
        return self._participants[rank]
