"""Whole sweeps of `llm-144`: the lane table, and what a second process and shared runs gain."""

import sysconfig
from pathlib import Path
from statistics import median

from support import SIMRUN

from .measure import POD_144, side_by_side, timed_command

LANE_TABLE = [
    *(*SIMRUN, "sweep", POD_144, "llm-144", "--json", "--vary=link.lanes=1,2,4"),
    *("--vary=link.lane_rate_gbps=100,200,400", "--vary=mode=push,pull"),
]
LONG = [*LANE_TABLE, "--vary=node.read_latency_us=0.5,1,1.5,2"]
MPIEXEC = Path(sysconfig.get_path("scripts"), "mpiexec")


def medians(*commands):
    """The seconds of each command, over three rounds. All must print the same."""
    rounds = [[timed_command(command) for command in commands] for _ in range(3)]
    assert len({stdout for runs in rounds for _, _, stdout in runs}) == 1
    return [median(seconds for seconds, _, _ in runs) for runs in zip(*rounds, strict=True)]


def test_lane_table(figure):
    (seconds,) = medians([*LANE_TABLE, "-n2"])
    figure("sweep: 9 lane settings × push, pull; 2 processes", f"{seconds:.2f} s", "under 10 s")


def test_speed_up(figure):
    one, two, tasks = medians([*LONG, "-n1"], [*LONG, "-n2"], [MPIEXEC, "-n", "2", *LONG])
    figure("sweep: 72 points on 1 process", f"{one:.1f} s", "")
    figure("  -n 2", f"{one / two:.2f} ×", "1.7 × or more")
    figure("  mpiexec -n 2", f"{one / tasks:.2f} ×", "1.7 × or more")


def test_shared_runs(figure):
    """9 settings have 5 products of lanes and rate. With these other rates they have 9."""
    unlike = [*LANE_TABLE[:-2], "--vary=link.lane_rate_gbps=100,201,399", LANE_TABLE[-1]]
    commands = {"equal": LANE_TABLE, "unlike": unlike}
    options = "-n1", "--set=limits=extended", "--until=500ms"
    equal, unlike = side_by_side({k: [*v, *options] for k, v in commands.items()}, 3).values()
    ratio = equal.seconds / unlike.seconds
    figure("sweep: 18 points in 10 runs ÷ in 18, CPU time", f"{ratio:.2f} ×", "")
