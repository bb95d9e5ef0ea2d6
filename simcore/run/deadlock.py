"""Explains a deadlock from the timings: who waits for what."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simcore.engine.timings import Timings
from simcore.model.errors import DeadlockError
from simcore.model.units import format_time
from simcore.model.workload import Ints, Workload

_SHOWN = 12
_Node = tuple[int, int]  # a rank, and one of its operations in the iteration where it is stuck


def stuck_ranks(timings: Sequence[Timings]) -> list[int]:
    """The ranks whose last iteration has not ended."""
    return [rank for rank, own in enumerate(timings) if (own.iteration_end_ps[-1:] < 0).any()]


def describe_laggard(workload: Workload, timings: Sequence[Timings]) -> str:
    """For a run stopped before all ranks had finished once: it may hide a deadlock among some."""
    rank = min(stuck_ranks(timings), key=lambda rank: len(timings[rank].spans_ps))
    start, end = timings[rank].spans_ps[0].T
    message = "No iteration ended on every rank before --until, so there is no tokens/s."
    for op in np.flatnonzero((start >= 0) & (end < 0))[:1].tolist():
        since = format_time(start[op] / 1e6)
        message += f" Rank {rank} has been in {workload.describe(rank, op)} since {since}."
    return message


def explain(workload: Workload, timings: Sequence[Timings]) -> DeadlockError:
    """Follow the waits from a stuck rank until they come round."""
    stuck = stuck_ranks(timings)
    waits = _Waits(workload, timings)
    reasons: dict[_Node, str] = {}
    node = waits.holding_up(stuck[0])
    while node not in reasons:
        reason, following = waits.of(*node)
        reasons[node] = f"  rank {node[0]}: {workload.describe(*node)} {reason}"
        node = following
    cycle = list(reasons.values())[list(reasons).index(node) :]
    more = [f"  and {len(cycle) - _SHOWN} more waits"] * (len(cycle) > _SHOWN)
    last_ps = max(own.spans_ps.max(initial=0) for own in timings)
    return DeadlockError(
        f"{workload.name}: deadlock after {format_time(last_ps / 1e6)}; {len(stuck)} of "
        f"{workload.ranks} ranks cannot finish:\n" + "\n".join(cycle[:_SHOWN] + more),
        "Issue these operations in the same order on every rank, or remove the dependency or the "
        "shared stream between them.",
    )


@dataclass(frozen=True)
class _Waits:
    workload: Workload
    timings: Sequence[Timings]

    def of(self, rank: int, op: int) -> tuple[str, _Node]:
        """Why an operation holds its rank up, and the operation to ask next."""
        graph, (start, end) = self.workload.per_rank[rank].graph, self._spans(rank).T
        describe = self.workload.describe
        if start[op] >= 0:
            peer, its_op = self._absent(rank, op)[0]
            if len(self.timings[peer].spans_ps) < len(self.timings[rank].spans_ps):
                return f"waits for rank {peer}, still in an earlier iteration", self.holding_up(
                    peer
                )
            return f"waits for rank {peer} to start {describe(peer, its_op)}", (peer, its_op)
        awaited = graph.after[graph.after_start[op] : graph.after_start[op + 1]]
        for other in awaited[end[awaited] < 0].tolist():
            return f"comes after {describe(rank, other)}", (rank, other)
        stream = graph.ops["stream"]
        holder = int(np.argmax((stream == stream[op]) & (start >= 0) & (end < 0)))
        name = self.workload.streams[stream[op]]
        return f"needs the stream {name!r}, held by {describe(rank, holder)}", (rank, holder)

    def holding_up(self, rank: int) -> _Node:
        """An operation that has not ended or, in pull, one whose data nobody has fetched."""
        for op in np.flatnonzero(self._spans(rank)[:, 1] < 0).tolist():
            return rank, op
        own = self.workload.meetings.op[self.workload.meetings.rank == rank].tolist()
        return rank, next(op for op in own if self._absent(rank, op))

    def _absent(self, rank: int, op: int) -> list[_Node]:
        """Those who share this communication and have not started it."""
        meetings, iteration = self.workload.meetings, len(self.timings[rank].spans_ps) - 1
        seat = np.argmax((meetings.rank == rank) & (meetings.op == op))
        meeting = np.searchsorted(meetings.first, seat, "right") - 1
        seats = meetings.first[meeting] + np.arange(meetings.size[meeting])
        members = zip(meetings.rank[seats].tolist(), meetings.op[seats].tolist(), strict=True)
        return [
            (peer, its_op)
            for peer, its_op in members
            if not (self.timings[peer].spans_ps[iteration : iteration + 1, its_op, 0] >= 0).any()
        ]

    def _spans(self, rank: int) -> Ints:
        return self.timings[rank].spans_ps[-1]  # type: ignore[no-any-return]
