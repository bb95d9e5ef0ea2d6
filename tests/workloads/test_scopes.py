"""Blocks for some ranks, sends by shift, background operations, and weights."""

import pytest

from simcore import InputError, LimitError, WorkloadError, simulate
from support import US, collective, compute, pod, run, spans, workload


def shifted(kind, shift, **more):
    return {"type": kind, "shift": shift, "bytes": 1000, **more}


def test_a_block_narrows_ranks_and_its_groups_tile_those():
    inner = [
        compute(1),
        collective("all_reduce", 8, groups={"size": 2, "stride": 2}),
        collective("barrier", 0),
    ]
    work = workload({"ranks": ["2-4", 7], "ops": inner}, ranks=8)
    assert [len(rank.graph.ops) for rank in work.per_rank] == [0, 0, 3, 3, 3, 0, 0, 3]
    assert [group.tolist() for group in work.groups] == [[2, 4], [3, 7], [2, 3, 4, 7]]


def test_halves_of_sends_by_shift_are_the_sends_written_out():
    by_shift = run(
        {"ranks": "0-3", "ops": [compute(5), shifted("send", 4)]},
        {"ranks": "4-7", "ops": [shifted("receive", 4), compute(7)]},
    )
    sends = [{"type": "send", "src": i, "dst": i + 4, "bytes": 1000} for i in range(4)]
    written = run(compute(5, ranks="0-3"), *sends, compute(7, ranks=[4, 5, 6, 7]))
    assert by_shift.digest == written.digest


def test_what_follows_a_background_operation_waits_only_when_told():
    side = compute(10, name="side", stream="other", background=True)
    result = run(compute(1), side, compute(2), {"type": "wait", "for": "side"}, compute(3))
    assert spans(result, 0) == [
        [s * US, e * US] for s, e in ((0, 1), (1, 11), (1, 3), (11, 11), (11, 14))
    ]
    assert spans(run(side, compute(2), {"type": "wait", "for": "side"}), 0)[1] == [0, 2 * US]


def test_weights_scale_each_members_work_and_stand_for_a_matrix():
    weights, groups = [0.5, 1.5], {"size": 2, "stride": 4}
    for op in (compute(4), {"type": "compute", "flops": 1.6e9}):  # 4 µs at 400 TFLOP/s
        result = run(op | {"weights": weights, "groups": groups})
        assert [spans(result, rank)[0][1] for rank in range(8)] == [2 * US] * 4 + [6 * US] * 4
    for key, matrix in (
        ("to_weights", [[0, 750], [250, 0]]),
        ("from_weights", [[0, 250], [750, 0]]),
    ):
        work = workload(collective("all_to_all", 1000, groups=groups, **{key: weights}))
        assert work.matrices[0].tolist() == matrix


def test_tokens_over_time_has_a_bounded_number_of_points():

    result = simulate(pod(), workload(compute(2), repeat=1001, tokens=6))
    points = result.tokens_over_time
    assert (len(points) <= 200, points[-1]["time_us"]) == (True, 2002)
    assert {point["tokens_per_sec"] for point in points} == {3e6}


@pytest.mark.parametrize(
    ("op", "error", "said"),
    [
        ({"ranks": "3-1", "ops": [compute(1)]}, InputError, "backwards"),
        ({"ranks": "0-999999", "ops": [compute(1)]}, InputError, "past 131,072"),
        ({"ranks": [1, 1], "ops": [compute(1)]}, WorkloadError, "repeated"),
        ({"ranks": "0-8", "ops": [compute(1)]}, WorkloadError, "names rank 8"),
        ({"ranks": "0-3", "ops": [compute(1, ranks=[5])]}, WorkloadError, "not among"),
        (
            {"ranks": "0-3", "ops": [{"ranks": [4], "ops": [compute(1)]}]},
            WorkloadError,
            "around it",
        ),
        (shifted("send", 1), WorkloadError, "no matching receive"),
        (shifted("send", 8), WorkloadError, "shift 8 among 8"),
        (shifted("send", 1, src=0), InputError, "peer twice"),
        ({"type": "wait"}, InputError, "Add `for`"),
        ({"type": "wait", "for": "x"}, WorkloadError, "unknown operation"),
        (compute(1, groups={"size": 2}), InputError, "only with `weights`"),
        (compute(1, weights=[1, 2]), WorkloadError, "2 weights for a group of 8"),
        (compute(1, weights=[-1] * 8), WorkloadError, "out of range"),
        (compute(1, weights=[]), WorkloadError, "no weights"),
        (compute("20000min", weights=[4000] * 8), LimitError, "past the limit"),
        (collective("all_to_all", 8, to_weights=[1], from_weights=[1]), InputError, "uneven twice"),
    ],
)
def test_misuse_is_refused_with_its_cause(op, error, said):
    with pytest.raises(error, match=said):
        workload(op, ranks=8)
