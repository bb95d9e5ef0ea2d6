"""Proves each step table by carrying symbolic data through it."""

from collections import Counter
from itertools import groupby

import pytest

from simcore.collectives.algorithms import ALGORITHMS
from simcore.model.operations import COLLECTIVES, Algorithm, OpType

SIZES = [*range(1, 18), 31, 32, 33, 72]
TABLES = [(kind, algorithm) for kind in COLLECTIVES for algorithm in ALGORITHMS[kind]]
TABLES.remove((OpType.ALL_REDUCE, Algorithm.SWITCH))  # it passes on in a step what it gets in it
every_table = pytest.mark.parametrize(
    ("kind", "algorithm"), TABLES, ids=lambda member: member.label
)


def transfers(plan, kind):
    """(step, src, dst, blocks, adds), with the rows that stand for all ranks written out here."""
    for step, src, dst, first, count, adds in plan.rows.tolist():
        for shift in range(plan.ranks if plan.alike else 1):
            start = first if kind == OpType.ALL_TO_ALL else first + shift
            blocks = [(start + i) % plan.parts for i in range(count)]
            yield step, (src + shift) % plan.ranks, (dst + shift) % plan.ranks, blocks, adds


def carry(plan, kind, buffers):
    """A block is the sorted list of the inputs summed in it. A step sends what stood before it."""
    for _, rows in groupby(sorted(transfers(plan, kind)), key=lambda row: row[0]):
        before, written = [list(buffer) for buffer in buffers], set()
        for _, src, dst, blocks, adds in rows:
            assert src != dst
            for block in blocks:
                assert before[src][block], "it sends a block that it does not hold"
                assert adds or (dst, block) not in written, "two transfers race for one block"
                written.add((dst, block))
                buffers[dst][block] = sorted(before[src][block] + buffers[dst][block] * adds)
    return buffers


def contract(kind, n):
    """What rank r holds in block b at the start, and must hold at the end (None: anything)."""

    def own(r, b):
        return [(r, b)]

    def total(r, b):
        return [(other, b) for other in range(n)]

    def owners(r, b):
        return [(b, b)]

    def roots(r, b):
        return [(0, b)]

    def only(where, value, otherwise):
        return lambda r, b: value(r, b) if where(r, b) else otherwise

    def diagonal(r, b):
        return r == b

    def root(r, b):
        return r == 0

    return {
        OpType.ALL_REDUCE: (own, total),
        OpType.REDUCE_SCATTER: (own, only(diagonal, total, None)),
        OpType.REDUCE: (own, only(root, total, None)),
        OpType.ALL_GATHER: (only(diagonal, own, []), owners),
        OpType.BARRIER: (only(diagonal, own, []), owners),  # each has heard from every other
        OpType.GATHER: (only(diagonal, own, []), only(root, owners, None)),
        OpType.BROADCAST: (only(root, own, []), roots),
        OpType.SCATTER: (only(root, own, []), only(diagonal, roots, None)),
        # (from, to): block b has b ranks to go, so it ends up holding what came from b ranks back.
        OpType.ALL_TO_ALL: (lambda r, b: [(r, (r + b) % n)], lambda r, b: [((r - b) % n, r)]),
    }[kind]


def keeps_its_promise(plan, kind):
    given, promised = contract(kind, plan.ranks)
    cells = [[(r, b) for b in range(plan.parts)] for r in range(plan.ranks)]
    buffers = carry(plan, kind, [[given(*cell) for cell in row] for row in cells])
    return all(promised(r, b) in (None, buffers[r][b]) for row in cells for r, b in row)


@every_table
def test_every_rank_ends_with_exactly_what_the_collective_promises(kind, algorithm):
    for n in SIZES:
        assert keeps_its_promise(ALGORITHMS[kind][algorithm](n), kind), n


@every_table
def test_the_proof_fails_for_a_table_that_loses_a_row(kind, algorithm):
    plan = ALGORITHMS[kind][algorithm](7)
    plan.rows["blocks"][0] = 0
    try:
        proved = keeps_its_promise(plan, kind)
    except AssertionError:
        proved = False
    assert not proved


@pytest.mark.parametrize("n", [2, 3, 7, 8, 72])
@pytest.mark.parametrize("algorithm", ["RING", "DIRECT", "HALVING_DOUBLING"])
def test_all_reduce_sends_the_least_possible_in_the_textbook_number_of_steps(algorithm, n):
    plan = ALGORITHMS[OpType.ALL_REDUCE][Algorithm[algorithm]](n)
    sent = Counter()
    for _, src, _, blocks, _ in transfers(plan, OpType.ALL_REDUCE):
        sent[src] += len(blocks)
    assert sent == dict.fromkeys(range(n), 2 * (n - 1))
    phase = {"RING": n - 1, "DIRECT": 1, "HALVING_DOUBLING": (n - 1).bit_length()}[algorithm]
    assert (plan.parts, plan.steps) == (n, 2 * phase)


def test_one_row_stands_for_all_ranks_of_a_ring():
    assert len(ALGORITHMS[OpType.ALL_REDUCE][Algorithm.RING](4096).rows) == 2 * 4095
