"""Where a run first departs from an earlier one of the same input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simcore.model.arrays import Ints
from simcore.model.operations import OpType
from simcore.model.workload import Workload
from simcore.results.result import Result

Figures = dict[str, Any]


@dataclass(frozen=True)
class Move:
    """The start or the end of one operation, which differs. A time not reached is None."""

    rank: int
    iteration: int
    op: int
    name: str
    type: str
    edge: str  # "start" or "end"
    expected_ps: int | None
    actual_ps: int | None
    delta_ps: int | None

    def __str__(self) -> str:
        subject = (
            f"{self.type} {self.name[:80]!r} (operation {self.op}) on rank {self.rank}, "
            f"iteration {self.iteration}, {self.edge}s"
        )
        if self.actual_ps is None:
            return f"{subject} no longer; it did at {self.expected_ps:,} ps"
        if self.delta_ps is None:
            return f"{subject} at {self.actual_ps:,} ps; it did not before"
        return (
            f"{subject} {abs(self.delta_ps):,} ps {'later' if self.delta_ps > 0 else 'earlier'}: "
            f"at {self.actual_ps:,} ps, not {self.expected_ps:,}"
        )


@dataclass(frozen=True)
class Difference:
    first_moved: Move | None  # None if the timings are the same, or cannot be compared
    figures: dict[str, Figures]  # `expected` and `actual`, of each figure that differs

    def __str__(self) -> str:
        if self.first_moved:
            return str(self.first_moved)
        return "; ".join(
            f"{name} is {pair['actual']}, not {pair['expected']}"
            for name, pair in self.figures.items()
        )


def figures_of(result: Result) -> Figures:
    """The digest, and the headline figures: it covers neither traffic nor an iteration's end."""
    exact = ("digest", "sim_time_ps", "iterations", "transfers", "bytes_moved")
    return (
        {name: getattr(result, name) for name in exact}
        | {f"{label}_us": time for label, time in result.completion_us.items()}
        | {resource: share["mean"] for resource, share in result.utilisation.items()}
    )


def timings_of(result: Result) -> list[Ints]:
    return [result.timings_ps(rank) for rank in range(result.workload.ranks)]


def compare(figures: Figures, timings: Sequence[Ints] | None, actual: Result) -> Difference | None:
    """How `actual` differs from the run that had these figures and timings, if it does."""
    differing = {
        name: {"expected": figures.get(name), "actual": value}
        for name, value in figures_of(actual).items()
        if value != figures.get(name)
    }
    if not differing:
        return None
    move = first_move(actual.workload, timings, timings_of(actual)) if timings else None
    return Difference(move, differing)


def first_move(workload: Workload, expected: Sequence[Ints], actual: Sequence[Ints]) -> Move | None:
    """The earliest in simulated time, since all before it is the same in both runs."""
    moves = []
    for rank, pair in enumerate(zip(expected, actual, strict=True)):
        both = np.full((2, max(map(len, pair)), *pair[0].shape[1:]), -1)
        both[0, : len(pair[0])], both[1, : len(pair[1])] = pair
        moved = both[0] != both[1]
        if not moved.any():
            continue
        time = both.view(np.uint64).min(axis=0)  # unsigned, "not reached" comes last
        first_ps = time[moved].min()
        earliest = moved & (time == first_ps)
        # In one instant, an operation that started on time is the cause and the others follow.
        causes = earliest & ~moved[..., :1]
        iteration, op, edge = np.argwhere(causes if causes.any() else earliest)[0].tolist()
        times = both[:, iteration, op, edge].tolist()
        moves.append((first_ps, not causes.any(), iteration, rank, op, edge, *times))
    if not moves:
        return None
    _, _, iteration, rank, op, edge, was_ps, now_ps = min(moves)
    row = workload.per_rank[rank].graph.ops[op]
    return Move(
        rank,
        iteration,
        op,
        workload.names[row["name"]],
        OpType(row["type"]).label,
        ("start", "end")[edge],
        was_ps if was_ps >= 0 else None,
        now_ps if now_ps >= 0 else None,
        now_ps - was_ps if min(was_ps, now_ps) >= 0 else None,
    )
