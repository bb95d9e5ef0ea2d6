"""From a workload in memory to its Program: 144 ranks × 100,000 operations, half communication.

Each case runs in a process of its own, this file as a script, so that its peak memory is its own.
The ratio is of user time. The rest is the kernel handing over fresh memory, which in a virtual
machine can take ten times as long in one run as in the next.
"""

import resource
import sys

import numpy as np
import pytest

import simcore
from benchmarks.measure import timed_command
from simcore.model.check_workload import checked
from simcore.model.operations import Graph, OpType, Rank, blank_ops
from simcore.model.workload import Workload
from simcore.run.simulation import Simulation

RANKS = 144
TRAFFIC = {"groups of 8": 8, "all ranks": RANKS, "sends": 2}
KINDS = [OpType.ALL_REDUCE, OpType.ALL_GATHER, OpType.REDUCE_SCATTER, OpType.ALL_TO_ALL]


def rank_of(rank, members, count):
    """Every size, tag and duration differs, and some dependencies point forward in the file."""
    own, shared = np.random.default_rng([0, rank]), np.random.default_rng([1, rank // members])
    ops, half = blank_ops(count), count // 2
    ops["name"], ops["stream"][::2] = np.arange(count) % 1000, 0
    talk = ops[1::2]
    talk["bytes"], talk["partner"] = shared.integers(1, 2**26, half), 0
    if members == 2:
        talk["type"], talk["tag"] = OpType.SEND + (np.arange(half) + rank) % 2, np.arange(half)
    else:
        talk["type"] = np.resize(KINDS, half)
    after = np.arange(count - 1, dtype=np.int32)
    early = 4 * np.flatnonzero(own.random(count // 4 - 1) < 0.1) + 2
    after[early - 1], after[early], after[early + 1] = early + 1, early - 1, early
    graph = Graph(ops, np.maximum(np.arange(count + 1) - 1, 0), after)
    return graph, own.integers(1, 10**8, count) * (ops["type"] == OpType.COMPUTE)


def workload_of(traffic, differ, count):
    members = TRAFFIC[traffic]
    made = [rank_of(rank, members, count) for rank in range(RANKS if differ else 2)]
    partners = np.arange(RANKS, dtype=np.int32)[:, None]
    partners = partners ^ 1 if members == 2 else partners // members
    ranks = tuple(Rank(*made[rank % len(made)], partners[rank]) for rank in range(RANKS))
    groups = tuple(np.arange(RANKS, dtype=np.int32).reshape(-1, members))
    return Workload(traffic, "test", ranks, tuple(map(str, range(1000))), ("compute",), groups)


def measured(*case):
    _, peak, seconds = timed_command(
        [sys.executable, "-m", "benchmarks.test_compile", *map(str, case)]
    )
    return *map(float, seconds.split()), peak


@pytest.mark.parametrize("pod", ["ideal", "runtime"])
@pytest.mark.parametrize("ranks", ["alike", "differ"])
@pytest.mark.parametrize("traffic", TRAFFIC)
def test_check_and_compile(figure, traffic, ranks, pod):
    tenth, *_ = measured(traffic, ranks, pod, 10_000)
    user, system, peak = measured(traffic, ranks, pod, 100_000)
    figure(
        f"compile: {traffic}, ranks {ranks}, {pod}",
        f"{user:.1f} + {system:.1f} s, {peak / 1e9:.2f} GB, {user / tenth:.1f}×",
        "10 s of CPU, 2 GB, 11× a tenth of the operations",
    )


if __name__ == "__main__":
    traffic, ranks, pod, count = sys.argv[1:]
    on = simcore.load_pod("ualink-144", {"runtime": {} if pod == "runtime" else None})
    workload = workload_of(traffic, ranks == "differ", int(count))
    before = resource.getrusage(resource.RUSAGE_SELF)
    Simulation(on, checked(workload))
    print(*np.subtract(resource.getrusage(resource.RUSAGE_SELF)[:2], before[:2]))
