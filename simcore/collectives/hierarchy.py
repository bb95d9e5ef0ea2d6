"""A collective over several scale-up domains: one algorithm inside each, and another between."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcore.collectives.algorithms import ALGORITHMS, STREAMED, Builder
from simcore.collectives.table import StepTable, table
from simcore.model.arrays import Ints, distinct, members, runs
from simcore.model.operations import Algorithm, OpType

# Each carries the least that can be carried. Other collectives have no data in common to save.
BETWEEN: dict[OpType, Builder] = {
    kind: STREAMED.get((kind, Algorithm.RING), ALGORITHMS[kind][Algorithm.HALVING_DOUBLING])
    for kind in (
        *(OpType.ALL_REDUCE, OpType.ALL_GATHER, OpType.REDUCE_SCATTER),
        *(OpType.BROADCAST, OpType.REDUCE, OpType.BARRIER),
    )
}

_PARTS = 1 << 40  # domains of unlike sizes have no small common denominator


class Layout(NamedTuple):
    kind: OpType
    domains: tuple[int, ...]  # of each rank, numbered as they first appear
    rings: bool  # each NIC is a link in a ring of all the ranks, and carries what any link does
    busiest_nic: float = 1  # its share of what a domain sends to the others


def hierarchical(inside: Builder, layout: Layout) -> StepTable:
    """Both levels as one table.

    The levels form a pipeline of chunks too small to count, so all data streams at once, in step
    0. The later steps are empty: they are the last chunk's way through both algorithms.
    """
    ranks, total = members(np.array(layout.domains)), len(layout.domains)
    tables = {size: inside(size) for size in set(map(len, ranks))}
    largest, outer = tables[max(tables)], BETWEEN[layout.kind](len(ranks))
    between = _streamed(outer, 0)
    if layout.rings and layout.kind not in (OpType.BROADCAST, OpType.REDUCE):
        more = Fraction(total - 1, total) / Fraction(len(ranks) - 1, len(ranks))
        between["blocks"] = between["blocks"] * float(more)
    inner = {size: _streamed(plan, outer.steps) for size, plan in tables.items()}
    for size, plan in tables.items():  # one class carries them all, at the loads of the largest
        scale = max(plan.loads) / max(largest.loads)
        inner[size]["blocks"] = inner[size]["blocks"] * float(scale)
    return StepTable(total, _PARTS, _placed(between, inner, ranks), False, largest.loads)


def condensed(
    domains: Sequence[int], between: Fraction, inside: Callable[[int], Fraction], mesh: bool = False
) -> StepTable:
    """The load of an algorithm in few transfers, alike for every rank and for every domain.

    In step 0 a domain sends `between` buffers to the next, and each of its m ranks `inside(m)` to
    the next rank or, on a `mesh`, spread over the others. Empty steps then tell every rank that all
    others have done so.
    """
    ranks = members(np.array(domains))
    outer = _rounds(len(ranks), 0)
    data = outer["step"] == 0
    outer["blocks"][data] = int(between * _PARTS)
    inner = {}
    for size in set(map(len, ranks)):
        words = _rounds(size, int(outer["step"].max()) + 1)
        ahead = np.arange(1, size if mesh else min(size, 2))
        first = table(size, step=0, src=0, dst=ahead, first=0, alike=True).spelt_out().rows
        first["blocks"] = int(inside(size) * _PARTS / max(len(ahead), 1))
        inner[size] = np.concatenate([first, words])
    return StepTable(len(domains), _PARTS, _placed(outer, inner, ranks), False)


def count_rows(inside: Builder, domains: Sequence[int]) -> int:
    """Those inside the domains, without spelling them out."""
    sizes, counts = np.unique(np.bincount(domains), return_counts=True)
    plans = zip(map(inside, sizes.tolist()), counts.tolist(), strict=True)
    return sum(len(plan.rows) * (plan.ranks if plan.alike else 1) * n for plan, n in plans)


def _rounds(n: int, delay: int) -> NDArray[np.void]:
    """Empty rows that go 1, 2, 4, … ranks ahead, after which each rank has heard from all."""
    step = np.arange((n - 1).bit_length())
    plan = table(n, step=step + delay, src=0, dst=1 << step, first=0, blocks=0, alike=True)
    return plan.spelt_out().rows


def _placed(
    between: NDArray[np.void], inner: dict[int, NDArray[np.void]], ranks: Sequence[Ints]
) -> NDArray[np.void]:
    """Rows between domains, and those inside a domain of each size, as rows between ranks."""
    pieces = [_shared_out(between, ranks)]
    for domain in ranks:
        rows = inner[len(domain)].copy()
        rows["src"], rows["dst"] = domain[rows["src"]], domain[rows["dst"]]
        pieces.append(rows)
    return np.concatenate(pieces)


def _streamed(plan: StepTable, delay: int) -> NDArray[np.void]:
    """One row in step 0 for all that each pair exchanges; then its own, emptied and delayed."""
    rows = plan.spelt_out().rows
    rows = rows[np.lexsort((rows["dst"], rows["src"]))]
    first, _ = runs(rows["src"], rows["dst"])
    data = rows[first]
    data["step"] = 0
    if len(first):
        blocks = np.add.reduceat(rows["blocks"], first)
        data["blocks"] = blocks * _PARTS // plan.parts
    rows["step"] += delay
    rows["blocks"] = 0
    return np.concatenate([data, rows[rows["step"] > 0]])


def _shared_out(between: NDArray[np.void], ranks: Sequence[Ints]) -> NDArray[np.void]:
    """Rows between domains, in each of which every rank answers for an equal slice."""
    if not len(between):
        return between
    sizes = np.array([len(domain) for domain in ranks])
    first_rank, every_rank = np.cumsum(sizes) - sizes, np.concatenate(ranks)
    pairs, pair_of = distinct(sizes[between["src"]], sizes[between["dst"]])
    counts = np.array([len(_overlaps(*pair)[0]) for pair in pairs])[pair_of]
    rows, first_row = np.repeat(between, counts), np.cumsum(counts) - counts
    for pair, chosen in zip(pairs, members(pair_of), strict=True):
        src, dst, width, whole = _overlaps(*pair)
        places, row = first_row[chosen, None] + np.arange(len(src)), between[chosen, None]
        rows["src"][places] = every_rank[first_rank[row["src"]] + src]
        rows["dst"][places] = every_rank[first_rank[row["dst"]] + dst]
        rows["blocks"][places] = row["blocks"] * (width / whole)
    return rows


@lru_cache(maxsize=256)
def _overlaps(a: int, b: int) -> tuple[Ints, Ints, Ints, int]:
    """Cut a whole into a slices, and into b: which two overlap, and by how much of what whole."""
    whole = math.lcm(a, b)
    edges = np.union1d(np.arange(0, whole, whole // a), np.arange(0, whole, whole // b))
    return edges * a // whole, edges * b // whole, np.diff(edges, append=whole), whole
