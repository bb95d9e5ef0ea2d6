"""Shortcuts change nothing: the plain event loop gives the expected value of every figure."""

from collections import Counter

import pytest

import simcore
from simcore.errors import SimcoreError
from simcore.golden.cases import CASES
from simcore.run import windows
from simcore.run.simulation import Simulation
from support import collective, compute, pod, send, workload
from support.random_jobs import differences, periodic_job, random_job, symmetric_job


@pytest.fixture
def taken(monkeypatch):
    """Returns how often each shortcut has been taken so far."""
    partitions, make = [], windows.Partition

    def kept(program, *arguments, **options):
        partitions.append((program, make(program, *arguments, **options)))
        return partitions[-1][1]

    def so_far():
        counts = Counter()
        for program, partition in partitions:
            counts.update(partition.shortcuts_taken)
            counts["ambiguous" if partition.ambiguous else "folds"] += program.copies > 1
        return +counts

    monkeypatch.setattr(windows, "Partition", kept)
    return so_far


@pytest.mark.parametrize(
    ("job", "seeds", "used"),
    [
        (random_job, range(100), {"rings", "batches", "sandboxed", "remembered", "replays"}),
        (symmetric_job, range(150), {"folds", "ambiguous", "rings", "replays", "iterations"}),
        (periodic_job, range(60), {"iterations", "folds", "batches", "replays"}),
    ],
)
def test_random_jobs_give_the_same_result_without_shortcuts(job, seeds, used, taken):
    compared = 0
    for seed in seeds:
        try:
            arguments = job(seed)
            Simulation(*arguments, shortcuts=False)
        except SimcoreError:
            continue
        assert not differences(arguments, seed), seed
        compared += 1
    assert compared > 0.8 * len(seeds)
    assert used <= taken().keys()


@pytest.mark.parametrize(
    "case", [case for case in CASES if case.engine == "rate"][::3], ids=lambda case: case.name
)
def test_a_golden_case_is_the_same_without_shortcuts(case):
    quick, plain = (case.run(shortcuts=on).to_dict() | {"wall_s": 0} for on in (True, False))
    assert quick == plain


def test_the_switch_turns_every_shortcut_off(taken):
    work = workload(compute(5), collective("all_reduce", "1MiB", "ring"), repeat=50)
    simcore.simulate(pod(8), work, shortcuts=False)
    assert not taken()
    simcore.simulate(pod(8), work)
    assert {"folds", "rings", "iterations"} <= taken().keys()


def test_only_a_few_iterations_of_a_long_run_are_simulated(taken):
    job = pod(8), workload(compute(5), collective("all_reduce", "1MiB", "tree"), repeat=1000)
    assert not differences(job)
    assert taken()["iterations"] > 990


@pytest.mark.parametrize(
    "ops",
    [
        # The jitter is on no rank's critical path, so the iterations end as if they repeated.
        [compute(1, jitter=0.1, background=True, stream="other"), compute(50)],
        # The sender runs ever further ahead.
        [compute(1, ranks=[0]), compute(90, ranks=[1]), send(0, 1, 4)],
    ],
)
def test_iterations_that_do_not_repeat_are_not_skipped(ops, taken):
    assert not differences((pod(8), workload(*ops, repeat=40)))
    assert "iterations" not in taken()


def test_a_send_into_a_solved_ring_has_it_replayed(taken):
    ring = collective("all_reduce", "16MiB", "ring", groups=[[0, 1, 2, 3]])
    alone = workload(ring, compute(10, ranks=[4]))
    disturbed = workload(
        ring | {"background": True}, compute(10, ranks=[4]), send(4, 1, "16MiB"), ranks=8
    )
    assert not differences((pod(8), alone))
    assert "replays" not in taken()
    assert not differences((pod(8), disturbed))
    assert (taken()["rings"], taken()["replays"]) == (2, 1)
