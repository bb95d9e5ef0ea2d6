"""A run's operations as they happened, in pieces small enough to turn into text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simcore.errors import CodedWarning, option
from simcore.model.operations import NONE, OpType
from simcore.results.result import Result

_PIECE = 1 << 14


class Span(NamedTuple):
    iteration: int
    op: int  # its index on the rank
    name: int  # these three as in `OP`
    type: int
    stream: int
    bytes: int  # of communication, else NONE
    peer: int  # the other rank of a send or receive, else NONE
    start_ps: int
    end_ps: int  # -1 if unfinished


@dataclass
class Spans:
    """A result's spans by rank, with counts of those yielded so far."""

    result: Result
    count: int = 0
    unfinished: int = 0

    def warnings(self, effect: str) -> Iterator[CodedWarning]:
        """`effect` says what an export does with the operations that had not ended."""
        if self.unfinished:
            text = f"Operations unfinished at {option('until')} {effect}: {self.unfinished:,}."
            yield CodedWarning("UNFINISHED_OPERATIONS", text, count=self.unfinished)

    def of(self, rank: int) -> Iterator[Iterator[Span]]:
        """What began on a rank, by its start. Bare joins, which are no work, are left out."""
        of_rank, timings_ps = self.result.workload.per_rank[rank], self.result.timings_ps(rank)
        ops, kind = of_rank.graph.ops, of_rank.graph.ops["type"]
        peer, direct = np.full(len(ops), NONE), np.isin(kind, (OpType.SEND, OpType.RECEIVE))
        peer[direct] = of_rank.partners[ops["partner"][direct]]
        size = np.where(kind > OpType.HOST, ops["bytes"], NONE)
        fixed = ops["name"], kind, ops["stream"], size, peer
        stride = _PIECE // (len(ops) + 1) + 1
        for first in range(0, len(timings_ps), stride):  # a rank's iterations do not overlap
            start, end = timings_ps[first : first + stride].transpose(2, 0, 1)
            shown = (start >= 0) & ((kind != OpType.HOST) | (end != start))
            # Operations that start together are ordered by their ends: one may block the next.
            order = np.argwhere(shown)[np.lexsort((end[shown].view(np.uint64), start[shown]))]
            self.count += len(order)
            self.unfinished += int((end[shown] < 0).sum())
            for low in range(0, len(order), _PIECE):
                row, op = order[low : low + _PIECE].T
                times = start[row, op], end[row, op]
                columns = first + row, op, *(column[op] for column in fixed), *times
                yield map(Span._make, zip(*(column.tolist() for column in columns), strict=True))
