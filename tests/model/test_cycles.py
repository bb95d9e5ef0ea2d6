from graphlib import CycleError, TopologicalSorter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simcore.errors import WorkloadError
from simcore.model.cycles import _is_acyclic, find_cycle, refuse_cycles
from simcore.model.operations import Graph, Rank, blank_ops
from simcore.model.workload import Workload


def graph(after):
    ops = blank_ops(len(after))
    ops["name"] = np.arange(len(after))
    flat = np.array([awaited for some in after for awaited in some], np.int32)
    return Graph(ops, np.cumsum([0, *map(len, after)]), flat)


def refusal(*graphs):
    ranks = tuple(Rank(g, np.zeros(len(g.ops), np.int64), np.zeros(0, np.int32)) for g in graphs)
    with pytest.raises(WorkloadError) as caught:
        refuse_cycles(Workload("job", "test", ranks, tuple("abcdefgh")))
    return caught.value.message


def dependencies(size):
    return st.lists(st.lists(st.integers(0, size - 1), max_size=2), min_size=size, max_size=size)


@settings(max_examples=300)
@given(st.integers(1, 8).flatmap(dependencies))
def test_a_cycle_is_found_exactly_where_there_is_one(after):
    cycle = find_cycle(graph(after))
    assert _is_acyclic(graph(after)) == (not cycle)

    try:
        TopologicalSorter(dict(enumerate(after))).prepare()
    except CycleError:
        assert cycle
        assert all(cycle[i] in after[cycle[i - 1]] for i in range(len(cycle)))
    else:
        assert not cycle


def test_a_deep_graph_that_points_forward_is_no_cycle():
    assert find_cycle(graph([[i + 1, i + 2] for i in range(20_000)] + [[], []])) == []


def test_the_first_rank_with_a_cycle_is_named_with_its_operations():
    cyclic = graph([[], [2], [1]])

    assert refusal(graph([]), cyclic, cyclic) == (
        "job: rank 1 has a dependency cycle: compute 'b' (operation 1) waits for "
        "compute 'c' (operation 2) waits for compute 'b' (operation 1)."
    )


def test_a_cycle_in_a_large_workload_is_named_as_in_a_small_one():
    large = graph([[i + 1] * 10 for i in range(50_000)] + [[]])

    assert refusal(large, graph([[], [2], [1]])) == refusal(graph([]), graph([[], [2], [1]]))


def test_an_operation_that_waits_for_itself_is_a_cycle():
    assert "'a' (operation 0) waits for compute 'a' (operation 0)." in refusal(graph([[0]]))


def test_a_long_cycle_is_cut_short():
    assert refusal(graph([[(i + 1) % 8] for i in range(8)])).endswith(
        "'f' (operation 5) waits for 2 more, the last of which waits for compute 'a' (operation 0)."
    )
