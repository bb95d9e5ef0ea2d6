"""What a second core gains, with `-n` free to choose and with partitions forced.

These are wall times of whole commands, so they need two idle cores. The estimate that makes the
choice is held against the work of each window's slowest partition, timed in this process.
"""

import json
import time
from statistics import median

import pytest

import simcore
from simcore.run.executor import Executor
from simcore.run.forecast import Forecast
from simcore.run.partition_cost import relative_time
from simcore.run.simulation import Simulation
from support import SIMRUN, collective, compute

from .measure import POD_144, timed_command

JITTER = compute(20, jitter=0.02)
RINGS = [{"repeat": 10, "ops": [JITTER, collective("all_reduce", "64MiB", "ring")]}]
EXPERTS = [{"repeat": 20, "ops": [JITTER, collective("all_to_all", "64MiB")]}]
LAYER = [compute(600, jitter=0.02), collective("all_reduce", "32MiB", "ring", groups={"size": 8})]
LINE = {
    "ring all-reduce": [collective("all_reduce", "96MiB", "ring")],
    "rings in groups, with jitter": [{"repeat": 3, "ops": LAYER}],
    "all-to-all": [collective("all_to_all", "64MiB")],
    "a short ring": [collective("all_reduce", "2MiB", "ring")],
    "many small rings": [{"repeat": 150, "ops": [JITTER, collective("all_reduce", 4, "ring")]}],
}
CASES = {
    "rate, rings with jitter": (RINGS, []),
    "rate, all-to-alls with jitter, 8 seeds": (EXPERTS, ["--seeds=8", "--mode=pull"]),
    **{f"line, {name}": (ops, ["--engine=line"]) for name, ops in LINE.items()},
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


def in_turns(folder, ops, options, ways):
    """For each way, its runs: (seconds, JSON). All must give one digest."""
    (folder / "work.json").write_text(json.dumps({"ops": ops}))
    command = [*SIMRUN, "run", POD_144, folder / "work.json", "--json", *options]
    rounds = [[timed_command([*command, *way]) for way in ways] for _ in range(3)]
    runs = [
        [(run.seconds, json.loads(run.stdout)) for run in way] for way in zip(*rounds, strict=True)
    ]
    assert len({str(summary["seeds"]) for way in runs for _, summary in way}) == 1
    return runs


def simulation_of(ops):
    return Simulation(simcore.load_pod(POD_144), simcore.load_workload({"ops": ops}))


@pytest.fixture(scope="module")
def exchange_s(tmp_path_factory):
    """Timed with next to no work in a window."""
    ops = [{"repeat": 20_000, "ops": [collective("barrier", 0, groups=[[0, 143]])]}]
    (runs,) = in_turns(tmp_path_factory.mktemp("idle"), ops, [], [["-n2", "--partition"]])
    simulation_of(ops).run(executor=(executor := TimedExecutor(2)))
    engine_s = median(summary["wall_s"]["engine"] for _, summary in runs)
    return (engine_s - executor.slowest_s) / executor.windows


def test_exchange(figure, exchange_s):
    figure("an exchange between 2 processes", f"{exchange_s * 1e6:.1f} µs", "")


@pytest.mark.parametrize("name", CASES)
def test_speed_up(figure, tmp_path, name):
    ways = in_turns(tmp_path, *CASES[name], [["-n1"], ["-n2"], ["-n2", "--partition"]])
    one, free, forced = (median(seconds for seconds, _ in runs) for runs in ways)
    figure(f"{name}: 1 process", f"{one:.2f} s", "")
    figure(
        "  -n 2; and with --partition", f"{one / free:.2f} ×; {one / forced:.2f} ×", "1 × or more"
    )


@pytest.mark.parametrize("name", LINE)
def test_estimate(figure, exchange_s, name):
    simulation, started = simulation_of(LINE[name]), time.perf_counter()
    simulation.run("line")
    one = time.perf_counter() - started
    simulation.run("line", executor=(executor := TimedExecutor(2)))
    timed = one / (executor.slowest_s + executor.windows * exchange_s)
    estimated = 1 / relative_time(Forecast(simulation.compiled, True, 1, False), 2)
    text = f"{estimated:.2f} ×; {timed:.2f} ×"
    figure(f"2 partitions, {name}: estimated; timed", text, "")
