import numpy as np
import pytest

from simcore.errors import LimitError, WorkloadError
from simcore.model.matching import match
from simcore.model.operations import Algorithm, Graph, OpType, Rank, blank_ops
from simcore.model.workload import Workload


def op(kind, partner=0, **columns):
    return {"type": OpType[kind.upper()], "partner": partner, **columns}


def rank_of(ops):
    rows = blank_ops(len(ops))
    for index, columns in enumerate(ops):
        for key, value in (columns | {"partner": index}).items():
            rows[key][index] = value
    graph = Graph(rows, np.zeros(len(ops) + 1, np.int64), np.zeros(0, np.int32))
    partners = np.array([columns["partner"] for columns in ops], np.int32)
    return Rank(graph, np.zeros(len(ops), np.int64), partners)


def workload(*ranks, groups=([0, 1],)):
    groups = tuple(np.array(group, np.int32) for group in groups)
    return Workload("job", "test", tuple(map(rank_of, ranks)), ("x",), groups=groups)


def seats(matching):
    """(rank, operation) of each seat, by meeting."""
    pairs = list(zip(matching.rank.tolist(), matching.op.tolist(), strict=True))
    return sorted(pairs[at : at + n] for at, n in zip(matching.first, matching.size, strict=True))


def test_no_communication_makes_no_meetings():
    assert seats(match(workload([op("compute")], [], groups=()))) == []


def test_the_kth_collectives_of_a_group_meet_in_group_order():
    a, b, alone = op("all_reduce", 0), op("barrier", 1), op("barrier", 2)
    ranks = [a, b, a], [op("compute"), b, a, a], [b, alone]

    matching = match(workload(*ranks, groups=([1, 0], [2, 0, 1], [2])))

    assert seats(matching) == [
        [(1, 2), (0, 0)],
        [(1, 3), (0, 2)],
        [(2, 0), (0, 1), (1, 1)],
        [(2, 1)],
    ]


def test_sends_match_receives_by_direction_and_tag_in_order():
    first = [op("send", 1, tag=7), op("send", 1), op("send", 1), op("receive", 1)]
    second = [op("send", 0), op("receive", 0), op("receive", 0), op("receive", 0, tag=7)]

    matching = match(workload(first, second, groups=()))

    assert seats(matching) == [
        [(0, 0), (1, 3)],
        [(0, 1), (1, 1)],
        [(0, 2), (1, 2)],
        [(1, 0), (0, 3)],
    ]


def test_the_sizes_of_an_all_to_all_may_differ():
    job = workload([op("all_to_all", bytes=1)], [op("all_to_all", bytes=2)])

    assert job.column("bytes", job.matching.rank, job.matching.op).tolist() == [1, 2]


def test_a_preferred_algorithm_needs_no_second_match():
    job = workload([op("all_reduce")], [op("all_reduce")])
    matching, preferred = job.matching, job.preferring(Algorithm.TREE)

    assert preferred.matching is matching
    assert preferred.column("algorithm", *matching.first_participants).tolist() == [Algorithm.TREE]


@pytest.mark.parametrize(
    ("ranks", "said"),
    [(4096, "81,920,000 communication .* of memory"), (131_072, "may have 2,147,483,647")],
)
def test_more_communication_than_can_run_is_refused_before_it_is_written_out(
    monkeypatch, ranks, said
):
    monkeypatch.setattr("simcore.machine.memory_limit_bytes", lambda _: 2**30)
    rank = rank_of([op("barrier")] * 20_000)
    with pytest.raises(LimitError, match=said):
        match(Workload("job", "test", (rank,) * ranks, ("x",)))


BARRIER = op("barrier")
REFUSED = {
    "rank 0's send 'x' (operation 0) with tag 3 has no matching receive on rank 1": workload(
        [op("send", 1, tag=3)], []
    ),
    "rank 1's receive 'x' (operation 1) with tag 0 has no matching send on rank 0": workload(
        [op("send", 1)], [op("receive", 0)] * 2
    ),
    "rank 0's send 'x' (operation 0) has rank 2 as its peer, but the last rank is 1": workload(
        [op("send", 2), op("receive", 1)], []
    ),
    "rank 1's barrier 'x' (operation 1) is collective number 2 of the group [0, 1], "
    "but rank 0 has only 1 on that group": workload([BARRIER], [BARRIER] * 3),
    "of the group [0, 1], but rank 1 is missing": workload([BARRIER]),
    "the group [0, 0], which lists a rank twice": workload([BARRIER], groups=([0, 0],)),
    "rank 2 runs barrier 'x' (operation 0) on the group [0, 1], of which it is no member": workload(
        [BARRIER], [BARRIER], [BARRIER]
    ),
    "the type of one operation: rank 0 has barrier 'x' (operation 0), "
    "but rank 1 has reduce 'x' (operation 0).": workload([BARRIER], [op("reduce", bytes=8)]),
    "the size of one operation: rank 0 has reduce 'x' (operation 0) of 1 bytes, "
    "but rank 1 has reduce 'x' (operation 0) of 2 bytes": workload(
        [op("reduce", bytes=1)], [op("reduce", bytes=2)]
    ),
    "rank 1 has send 'x' (operation 0) of 2 bytes, but rank 0 has receive": workload(
        [op("receive", 1, bytes=1)], [op("send", 0, bytes=2)]
    ),
    "with root 0, but rank 1 has reduce 'x' (operation 0) with root 1": workload(
        [op("reduce")], [op("reduce", root=1)]
    ),
    "with algorithm auto, but rank 1 has barrier 'x' (operation 0) with algorithm tree": workload(
        [BARRIER], [op("barrier", algorithm=Algorithm.TREE)]
    ),
}


@pytest.mark.parametrize("said", REFUSED)
def test_a_mismatch_names_the_ranks_and_the_operation(said):
    with pytest.raises(WorkloadError, match=r"^job: ") as caught:
        match(REFUSED[said])

    assert said in caught.value.message
    assert caught.value.remediation
