"""The tables as the engine runs them, and `auto`."""

import math

import pytest

from simcore import WorkloadError
from simcore.collectives.algorithms import ALGORITHMS
from simcore.model.operations import COLLECTIVES
from support import MODES, collective, pod, run

every_collective = pytest.mark.parametrize("kind", COLLECTIVES, ids=lambda kind: kind.label)


@every_collective
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("n", [3, 7, 72])
def test_the_engine_carries_every_row_of_every_table(kind, mode, n):
    size = 0 if kind.label == "barrier" else 1_000_003
    for algorithm, build in ALGORITHMS[kind].items():
        plan = build(n).spelt_out()
        result = run(
            collective(kind.label, size, algorithm.label), on=pod(n, reduction=True), mode=mode
        )
        shares = [math.ceil(size * blocks / plan.parts) for blocks in plan.rows["blocks"].tolist()]
        assert (result.transfers, result.bytes_moved) == (len(shares), sum(shares))
        assert result.ops[0]["algorithms"] == [algorithm.label]


@every_collective
@pytest.mark.parametrize("mode", MODES)
def test_one_rank_alone_moves_nothing_and_takes_no_time(kind, mode):
    for algorithm in ["auto", *(algorithm.label for algorithm in ALGORITHMS[kind])]:
        result = run(
            collective(kind.label, 4096, algorithm, groups=[[3]]), on=pod(reduction=True), mode=mode
        )
        assert (result.sim_time_us, result.transfers, result.ops[0]["count"]) == (0, 0, 1)


@every_collective
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("n", [7, 32])
def test_auto_is_within_a_tenth_of_the_fastest(kind, mode, n):
    for size in (0, 8, 2**15, 2**19, 2**23, 2**30):
        auto, *named = (
            run(
                collective(kind.label, size, name), on=pod(n, reduction=True), mode=mode
            ).sim_time_us
            for name in ["auto", *(algorithm.label for algorithm in ALGORITHMS[kind])]
        )
        assert auto <= 1.1 * min(named), size


@pytest.mark.parametrize(
    ("op", "offered"),
    [
        (collective("all_to_all", 8, "tree"), "direct, halving_doubling, ring"),
        (collective("gather", 8, "switch"), "direct, tree, halving_doubling, ring"),
        ({"type": "all_to_all", "matrix": [[1] * 8] * 8, "algorithm": "tree"}, "direct, ring"),
    ],
)
def test_an_algorithm_that_does_not_exist_is_refused_with_those_that_do(op, offered):
    with pytest.raises(WorkloadError, match=f"(?s)rank 0's .* 'it' .*one of {offered}\\."):
        run(op | {"name": "it"})
