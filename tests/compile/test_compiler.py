"""The shortcuts that let large workloads compile change nothing."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import simcore
from simcore.compile import schedules
from simcore.compile.algorithm_selection import select_algorithms
from simcore.compile.hardware import Hardware
from simcore.model.fold import Fold
from simcore.run.simulation import Simulation
from support import US, collective, compute, pod, send, spans, workload

SIZES = [0, 1, *(int(Fraction(3, 2) ** power) for power in range(10, 85, 2)), 2**50]


@pytest.mark.parametrize("pull", [False, True])
@pytest.mark.parametrize("hbm", [512, 333.333333])
@pytest.mark.parametrize("kind", ["all_reduce", "broadcast", "all_gather"])
def test_many_sizes_at_once_take_the_algorithm_that_each_takes_alone(kind, hbm, pull):
    on = pod(72, hbm=hbm, reduction=kind != "broadcast")
    hardware = Hardware.of(on)

    def selected(work):
        sizes = work.matching.size
        return select_algorithms(Fold(work), sizes, sizes < 0, hardware, None, pull=pull)

    for sizes in (SIZES, SIZES[:25]):  # past 64 bits, and within them
        work = workload(*(collective(kind, size) for size in sizes), ranks=72)
        methods, method_of = selected(work)
        assert [methods[index].algorithm for index in method_of] == [
            selected(alone)[0][0].algorithm
            for alone in (workload(collective(kind, size), ranks=72) for size in sizes)
        ]


@pytest.mark.parametrize("chunk", [1, 3, 20])
def test_participants_filled_in_chunks_are_those_filled_at_once(monkeypatch, chunk):
    work = workload(
        collective("broadcast", 4096, root=3),
        send(5, 2, 100),
        collective("all_reduce", 2**20, groups={"size": 4}),
        {"type": "all_to_all", "matrix": [[0, 7], [9000, 0]], "groups": {"size": 2}},
        ranks=8,
    )
    on = simcore.load_pod("h100-sxm")
    whole = Simulation(on, work).compiled.program
    monkeypatch.setattr(schedules, "_CHUNK", chunk)
    pieces = Simulation(on, work).compiled.program
    assert np.array_equal(whole.participants, pieces.participants)
    assert np.array_equal(whole.participant_of, pieces.participant_of)


def test_graphs_with_the_same_edges_share_rows_only_if_their_streams_agree():
    work = workload(compute(1), compute(1, after=[]), ranks=3)
    first = work.per_rank[0]
    larger, free = first.graph.ops.copy(), first.graph.ops.copy()
    larger["bytes"], free["stream"] = 5, -1
    others = (replace(first, graph=replace(first.graph, ops=ops)) for ops in (larger, free))
    simulation = Simulation(pod(3), replace(work, per_rank=(first, *others)))

    assert simulation.compiled.program.processes["first_op"].tolist() == [0, 0, 3]
    result = simulation.run()
    assert [spans(result, rank)[1][1] for rank in range(3)] == [2 * US, 2 * US, US]
