"""Cuts the graph of each rank out of the script that all ranks share."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcore.errors import LimitError
from simcore.limits import MAX_DISTINCT_OPS
from simcore.model.arrays import Ints, joined, members
from simcore.workloads.blocks import Script
from simcore.workloads.subgraph import Dag, SubgraphBuilder

_BATCHED_FROM = MAX_DISTINCT_OPS  # visits; no sooner, since two cuts may keep other joins than one


class RankGraph(NamedTuple):
    taken: Ints  # the statements that the rank takes part in, in order
    statements: Ints  # of each of its operations; one that is not taken is a join
    after_start: Ints
    after: NDArray[np.int32]


def rank_graphs(
    script: Script, rank_set: Ints, wanted: Sequence[Ints], place: str
) -> Iterator[RankGraph]:
    """For ranks that are in the `wanted` rank sets.

    A cut visits the whole script. Where that is too much, as with a send written out for each rank,
    the script is first cut down to what a batch of ranks does.
    """
    times = np.bincount(rank_set, [statement.times for statement in script.statements])
    rows, size = sum(int(times[sets].sum()) for sets in wanted), len(script.source)
    work, batches = len({sets.tobytes() for sets in wanted}) * size, [wanted]
    if work > _BATCHED_FROM:
        step = math.isqrt(len(wanted))
        batches = [wanted[low : low + step] for low in range(0, len(wanted), step)]
        work = sum(size + len(batch) * int(times[_union(batch)].sum()) for batch in batches)
    if max(work, rows) > MAX_DISTINCT_OPS:
        raise LimitError(
            f"{place}: {len(wanted):,} ranks that differ, times {size:,} operations with blocks "
            f"written out, is past the limit of {MAX_DISTINCT_OPS:,}.",
            "Lower the `repeat` of the blocks; the file's own `repeat` does not count here.",
        )

    statements_of, whole = members(rank_set), SubgraphBuilder(script.dag)
    among = np.zeros(len(statements_of), bool)

    def cut(builder: SubgraphBuilder, source: Ints, sets: Ints) -> tuple[Ints, Dag]:
        among[sets] = True
        kept, dag = builder.cut(among[rank_set[source]])
        among[sets] = False
        return source[kept], dag

    for batch in batches:
        builder, source = whole, script.source
        if len(batches) > 1:
            source, dag = cut(whole, source, _union(batch))
            builder = SubgraphBuilder(dag)
        for before, sets in zip([None, *batch], batch, strict=False):
            if before is None or not np.array_equal(sets, before):  # alike ranks come together
                statements, dag = cut(builder, source, sets)
                taken = np.sort(joined([statements_of[s] for s in sets.tolist()], np.int64)[0])
                graph = RankGraph(taken, statements, dag.after_start, dag.after.astype(np.int32))
            yield graph


def _union(batch: Sequence[Ints]) -> Ints:
    return np.unique(np.concatenate(batch))
