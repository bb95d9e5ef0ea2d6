"""Cuts a DAG down to some of its operations, keeping every order that held among them."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcore.model.arrays import Ints

# A removed operation that stands for more dependencies than this stays, as a bare join. Copying
# them to everything that waits for it would take quadratic time and memory.
WIDEST = 64


class Dag(NamedTuple):
    """Operation i waits for `after[after_start[i]:after_start[i+1]]`, all of which precede it."""

    after_start: Ints
    after: Ints

    @classmethod
    def from_edges(cls, size: int, waiter: Ints, awaited: Ints) -> "Dag":
        """The edges may come in any order, and repeat."""
        edges = np.sort(waiter << 32 | awaited)
        edges = edges[np.diff(edges, prepend=-1) != 0]
        after_start = np.zeros(size + 1, np.int64)
        np.cumsum(np.bincount(edges >> 32, minlength=size), out=after_start[1:])
        return cls(after_start, edges & 0xFFFFFFFF)


class SubgraphBuilder:
    """Makes any number of subgraphs of one DAG."""

    def __init__(self, dag: Dag) -> None:
        self._dag = dag
        self._degree = np.diff(dag.after_start)
        self._index = np.arange(len(self._degree))
        self._waiter = np.repeat(self._index, self._degree)
        self._sole = self._index.copy()  # an operation's only dependency, or else itself
        self._sole[self._degree == 1] = dag.after[dag.after_start[:-1][self._degree == 1]]
        self._chained = self._sole == self._index - 1

    def cut(self, wanted: NDArray[np.bool_]) -> tuple[Ints, Dag]:
        """The operations that stay, which are those wanted and any joins, and the DAG of them."""
        if wanted.all():
            return self._index, self._dag
        awaited = self._skip_chains(wanted)[self._dag.after]
        kept_edge = wanted[self._waiter]
        waiter, target = self._waiter[kept_edge], awaited[kept_edge]
        direct = wanted[target]
        forked = ~direct & (self._degree[target] > 1)
        edges = np.stack([waiter[direct], target[direct]], axis=1)
        stays = wanted.copy()
        if forked.any():
            passed = self._pass_forks(wanted, awaited, waiter[forked], target[forked])
            edges = np.concatenate([edges, passed])
            stays[passed[:, 1]] = True
        kept = np.flatnonzero(stays)
        renumbered = np.empty_like(self._index)
        renumbered[kept] = self._index[: len(kept)]
        return kept, Dag.from_edges(len(kept), *renumbered[edges.T])

    def _skip_chains(self, wanted: NDArray[np.bool_]) -> Ints:
        """For each operation, the first from it upwards that is wanted, a start or a fork."""
        above = np.maximum.accumulate(np.where(wanted | ~self._chained, self._index, 0))
        reached = np.where(wanted, self._index, self._skip_stretches(wanted))[above]
        while not np.array_equal(further := reached[reached], reached):
            reached = further
        return reached

    def _skip_stretches(self, wanted: NDArray[np.bool_]) -> Ints:
        """`_sole`, but removed operations in a row that all go back to one lead straight to it.

        Those are the blocks of other ranks, such as the other stages of a pipeline.
        """
        if self._degree.max(initial=0) < 2:
            return self._sole
        after, size = self._dag.after, len(wanted)
        first = np.maximum.accumulate(np.where(wanted, self._index + 1, 0))  # of each one's stretch
        leaves = ~wanted[self._waiter] & (after < first[self._waiter])
        stretch = first[self._waiter[leaves]]
        low, high = np.full(size + 1, size), np.full(size + 1, -1)
        np.minimum.at(low, stretch, after[leaves])
        np.maximum.at(high, stretch, after[leaves])
        high[first[~wanted & (self._degree == 0)]] = -1
        low[0] = high[0] = 0  # above the first that is wanted, there is nothing to wait for
        return np.where((low == high)[first], low[first], self._sole)

    def _pass_forks(
        self, wanted: NDArray[np.bool_], awaited: Ints, waiters: Ints, forks: Ints
    ) -> Ints:
        """The edges that replace each waiter's edge to a removed fork, with those of any joins."""
        start, after, stays = self._dag.after_start.tolist(), awaited.tolist(), wanted.tolist()
        stands_for: dict[int, set[int]] = {}
        joins: dict[int, set[int]] = {}

        def gather(op: int) -> set[int]:
            found = set()
            for target in after[start[op] : start[op + 1]]:
                if stays[target]:
                    found.add(target)
                elif target in stands_for:
                    found |= stands_for[target]
            return found

        implied_by = cache(gather)
        for fork in np.flatnonzero(~wanted & (self._degree > 1)).tolist():
            found = gather(fork)
            if len(found) > 1:
                found -= implied_by(max(found))
            if len(found) > WIDEST:
                found = found.difference(*map(implied_by, found))
            if len(found) > WIDEST:
                joins[fork], found = found, {fork}
            stands_for[fork] = found

        pairs = zip(waiters.tolist(), forks.tolist(), strict=True)
        edges = [(waiter, target) for waiter, fork in pairs for target in stands_for[fork]]
        needed = {target for _, target in edges}
        for join, found in reversed(joins.items()):
            if join in needed:
                needed |= found
                edges += [(join, target) for target in found]
        return np.array(edges, np.int64).reshape(-1, 2)
