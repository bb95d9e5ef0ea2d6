"""Finding the first operation that moved."""

import numpy as np
import pytest

from simcore.results.diff import first_move
from support import compute, workload

WORK = workload(compute(1, name="a"), compute(1, name="b"), ranks=2)
BASE = [[[0, 1000], [1000, 2000]]]  # one iteration of a, then b


def move(expected, actual):
    return first_move(WORK, list(map(np.array, expected)), list(map(np.array, actual)))


def test_equal_timings_have_no_move():
    assert move([BASE, BASE], [BASE, BASE]) is None


def test_the_first_is_the_earliest_in_time_and_not_the_lowest_rank():
    found = move([BASE, BASE], [[[[0, 1000], [1000, 9000]]], [[[0, 1001], [1001, 2001]]]])
    assert str(found) == (
        "compute 'a' (operation 0) on rank 1, iteration 0, ends 1 ps later: at 1,001 ps, not 1,000"
    )


def test_an_operation_that_comes_forward_counts_from_its_new_time():
    found = move([BASE, BASE], [[[[0, 1005], [1005, 2000]]], [[[0, 1000], [500, 2000]]]])
    assert (found.rank, found.name, found.edge, found.delta_ps) == (1, "b", "start", -500)
    assert "starts 500 ps earlier" in str(found)


def test_in_one_instant_the_cause_is_named_and_not_what_waited_for_it():
    def b_then_a(end_ps):
        return [[[end_ps, end_ps], [0, end_ps]]]

    found = move([BASE, b_then_a(700)], [BASE, b_then_a(701)])
    assert (found.name, found.edge) == ("b", "end")
    found = move([[[[0, 5], [700, 900]]], b_then_a(700)], [[[[0, 5], [701, 900]]], b_then_a(701)])
    assert (found.rank, found.name, found.edge) == (1, "b", "end")


@pytest.mark.parametrize(
    ("swap", "times", "words"),
    [(1, (None, 2000), "starts at 2,000 ps; it did not"), (-1, (2000, None), "starts no longer")],
)
def test_an_iteration_that_only_one_run_began_is_a_move(swap, times, words):
    shorter = [BASE, BASE]
    longer = [[*BASE, [[-1, -1], [-1, -1]]], [*BASE, [[2000, -1], [-1, -1]]]]
    found = move(*(shorter, longer)[::swap])
    assert (found.rank, found.iteration, found.op, found.delta_ps) == (1, 1, 0, None)
    assert (found.expected_ps, found.actual_ps) == times
    assert words in str(found)
