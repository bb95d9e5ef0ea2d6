"""Runs the rows of one stage as a pipeline of such stages, which SimAI reckons by a formula."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from simcore.bindings.aicb.loops import Steps, backward_of, forward_of, recomputed
from simcore.bindings.aicb.table import RECOMPUTING, Table
from simcore.model.arrays import Ints
from simcore.model.operations import OpType
from simcore.model.pipeline import passes

_MOST_AROUND = 64  # rows before the repeated ones, and after them
_FIRST_OF_A_MICROBATCH = "embedding_layer"


class Handover(NamedTuple):
    """A send or a receive of activations, or of their gradients."""

    kind: OpType
    way: int  # to the other stage: 1 or -1
    tag: int
    backward: bool


class Pipeline:
    """`vpp` is the number of chunks on a stage. Megatron interleaves only whole rounds."""

    def __init__(self, table: Table) -> None:
        self._table, self.stages = table, table.setting("pp")
        self._serving, self._again = table.is_serving, recomputed(table)
        names = [row.name for row in table.rows]
        kinds = np.unique(names, return_inverse=True)[1]
        self.microbatches = max(min(table.setting("ga"), len(names)), 1)
        bounds = _repeats(kinds, self.microbatches)
        if self.microbatches == 1 and _FIRST_OF_A_MICROBATCH in names:
            bounds[0] = names.index(_FIRST_OF_A_MICROBATCH)
        self._before, self._after = range(bounds[0]), range(bounds[-1], len(names))
        interleaves = self.microbatches % self.stages == 0 and not self._serving
        length = bounds[1] - bounds[0]
        self.depth = max(min(table.setting("vpp"), length), 1) if interleaves else 1
        inner = _repeats(kinds[bounds[0] : bounds[1]], self.depth)[1:-1]
        self._chunks = [
            [range(*ends) for ends in pairwise([first, *(first + cut for cut in inner), end])]
            for first, end in pairwise(bounds)
        ]

    @classmethod
    def of(cls, table: Table) -> "Pipeline | None":
        runs = table.policy in (RECOMPUTING, "HYBRID_TRANSFORMER") and table.rows
        return cls(table) if runs and table.setting("pp") > 1 else None

    @property
    def handovers(self) -> int:
        """On a stage, at most."""
        return 4 * self.depth * self.microbatches

    def steps(self, stage: int) -> Iterator[Steps | Handover]:
        """The rows after the microbatches, such as the optimiser's, follow the last pass."""
        yield forward_of(self._before)
        order = list(passes(self.stages, self.depth, self.microbatches, stage))
        chunks = range(self.stages * self.depth)
        for backward, chunk, microbatch in sorted(order) if self._serving else order:
            rows, way = self._chunks[microbatch][chunk // self.stages], -1 if backward else 1
            hands_over = not (backward and self._serving)
            if hands_over and chunk - way in chunks:
                yield Handover(OpType.RECEIVE, -way, 2 * chunk + backward, backward)
            yield backward_of(rows, self._again) if backward else forward_of(rows)
            if hands_over and chunk + way in chunks:
                yield Handover(OpType.SEND, way, 2 * (chunk + way) + backward, backward)
        yield forward_of(self._after)
        yield backward_of([*self._before, *self._after], self._again)


def _repeats(kinds: Ints, count: int) -> list[int]:
    """The bounds of `count` like runs of rows that cover the most; else of even parts."""
    total = len(kinds)
    for length in range(total // count, max((total - 2 * _MOST_AROUND) // count, 1) - 1, -1):
        for first in range(min(total - count * length, _MOST_AROUND) + 1):
            runs = kinds[first : first + count * length].reshape(count, length)
            if (runs == runs[0]).all():
                return [first + index * length for index in range(count + 1)]
    return [index * total // count for index in range(count + 1)]
