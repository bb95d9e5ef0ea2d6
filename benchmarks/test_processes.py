"""When MPI pays: two processes measured, and a model of the cost of windows, held against that.

    time on P processes = sum over the windows of (the slowest block's work + the exchange)

The work is timed by running P blocks in turn in this process. The exchange is timed on two
processes with next to no work, and is taken to grow with log2 P, as the rounds of a collective do.
"""

import json
import math
import time
from statistics import median

import pytest

import simcore
from simcore.run.executor import Team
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


class TimedTeam(Team):
    windows, slowest_s = 0, 0.0

    def window(self, blocks, end_ps):
        spent, outgoing = [], []
        for block in blocks:
            started = time.perf_counter()
            outgoing.append(block.advance(end_ps))
            spent.append(time.perf_counter() - started)
        for source, events in zip(blocks, outgoing, strict=True):
            for index in source.manifest[:, 0].nonzero()[0].tolist() if len(events) else ():
                count, first, _, _ = source.manifest[index].tolist()
                started = time.perf_counter()
                blocks[index].receive(events[first : first + count])
                spent[index] += time.perf_counter() - started
        self.windows += 1
        self.slowest_s += max(spent)
        return min(block.next_ps for block in blocks)


def in_blocks(engine, fields, ops, blocks):
    simulation = Simulation(simcore.load_pod(POD_144, fields), simcore.load_workload({"ops": ops}))
    simulation.run(engine, team=(team := TimedTeam(blocks)))
    return team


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
    team = in_blocks(*idle, 2)
    return (seconds - team.slowest_s) / team.windows


def test_exchange(figure, exchange_s):
    figure("an exchange between 2 processes", f"{exchange_s * 1e6:.1f} µs", "")


@pytest.mark.parametrize("name", CASES)
def test_speed_up(figure, tmp_path, exchange_s, name):
    one, two = engine_seconds(tmp_path, *CASES[name], [1, 2])
    teams = {blocks: in_blocks(*CASES[name], blocks) for blocks in (2, 64)}
    modelled = [
        one / (team.slowest_s + team.windows * exchange_s * math.log2(blocks))
        for blocks, team in teams.items()
    ]
    target = "1.5 × or more" * name.startswith("line")
    figure(f"{name}: 2 processes ÷ 1", f"{one / two:.2f} ×", target)
    figure("  work in a window, on one process", f"{one / teams[2].windows * 1e6:.1f} µs", "")
    figure("  the model at 2 and at 64 processes", "{:.2f} ×, {:.2f} ×".format(*modelled), "")
