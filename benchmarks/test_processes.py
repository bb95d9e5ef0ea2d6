"""When MPI pays: two processes measured, and a model of the cost of windows, held against that.

    time on P processes = sum over the windows of (the slowest partition's work + the exchange)

The work is timed by running P partitions in turn in this process. The exchange is timed on two
processes with next to no work, and is taken to grow with log2 P, as the rounds of a collective do.
"""

import json
import math
import time
from statistics import median

import pytest

import simcore
from simcore.run.executor import Executor
from simcore.run.simulation import Simulation
from support import SIMRUN, collective, compute

from .measure import POD_144, timed_command

LARGE = {"limits": "extended", "nodes": 128, "switch.radix": 1024}
STEP = [compute(20, jitter=0.02), collective("all_reduce", "64MiB", "ring")]
CASES = {
    "line, ring all-reduce": ("line", {}, [collective("all_reduce", "36MiB", "ring")]),
    "line, all-to-all": ("line", {}, [collective("all_to_all", "64MiB")]),
    "rate, rings with jitter": ("rate", {}, [{"repeat": 10, "ops": STEP}]),
    "rate, a ring with jitter, 1,024 GPUs": ("rate", LARGE, STEP),
}


class TimedExecutor(Executor):
    windows, slowest_s = 0, 0.0

    def window(self, partitions, end_ps):
        spent, outgoing = [], []
        for partition in partitions:
            started = time.perf_counter()
            outgoing.append(partition.advance(end_ps))
            spent.append(time.perf_counter() - started)
        for source, events in zip(partitions, outgoing, strict=True):
            for index in source.send_counts[:, 0].nonzero()[0].tolist() if len(events) else ():
                count, first, _, _ = source.send_counts[index].tolist()
                started = time.perf_counter()
                partitions[index].receive(events[first : first + count])
                spent[index] += time.perf_counter() - started
        self.windows += 1
        self.slowest_s += max(spent)
        return min(partition.next_ps for partition in partitions)


def in_partitions(engine, fields, ops, partitions):
    simulation = Simulation(simcore.load_pod(POD_144, fields), simcore.load_workload({"ops": ops}))
    simulation.run(engine, executor=(executor := TimedExecutor(partitions)))
    return executor


def engine_seconds(folder, engine, fields, ops, counts):
    (folder / "work.json").write_text(json.dumps({"ops": ops}))
    settings = [f"--set={name}={value}" for name, value in fields.items()]
    command = [
        *SIMRUN,
        "run",
        POD_144,
        folder / "work.json",
        "--engine",
        engine,
        "--json",
        *settings,
    ]
    rounds = [
        [json.loads(timed_command([*command, f"-n{n}"])[2]) for n in counts] for _ in range(3)
    ]
    assert len({summary["digest"] for summaries in rounds for summary in summaries}) == 1
    return [median(run["wall_s"]["engine"] for run in runs) for runs in zip(*rounds, strict=True)]


@pytest.fixture(scope="module")
def exchange_s(tmp_path_factory):
    idle = "rate", {}, [{"repeat": 20_000, "ops": [collective("barrier", 0, groups=[[0, 143]])]}]
    (seconds,) = engine_seconds(tmp_path_factory.mktemp("idle"), *idle, [2])
    executor = in_partitions(*idle, 2)
    return (seconds - executor.slowest_s) / executor.windows


def test_exchange(figure, exchange_s):
    figure("an exchange between 2 processes", f"{exchange_s * 1e6:.1f} µs", "")


@pytest.mark.parametrize("name", CASES)
def test_speed_up(figure, tmp_path, exchange_s, name):
    one, two = engine_seconds(tmp_path, *CASES[name], [1, 2])
    executors = {partitions: in_partitions(*CASES[name], partitions) for partitions in (2, 64)}
    modelled = [
        one / (executor.slowest_s + executor.windows * exchange_s * math.log2(partitions))
        for partitions, executor in executors.items()
    ]
    target = "1.5 × or more" * name.startswith("line")
    figure(f"{name}: 2 processes ÷ 1", f"{one / two:.2f} ×", target)
    figure("  work in a window, on one process", f"{one / executors[2].windows * 1e6:.1f} µs", "")
    figure("  the model at 2 and at 64 processes", "{:.2f} ×, {:.2f} ×".format(*modelled), "")
