"""Engine time, on one core, for 144 GPUs. Compiling the Program is left out.

The event loop is timed without its shortcuts, but for the lane configurations.
"""

import random
from functools import partial

import pytest

import simcore
from simcore.run.simulation import Simulation
from support import MODES, collective, workload

from .measure import POD_144

POD = simcore.load_pod(POD_144)
Plain = partial(Simulation, shortcuts=False)
CASES = pytest.mark.parametrize(
    ("kind", "algorithm"), [("all_reduce", "ring"), ("all_to_all", "direct")]
)


@CASES
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("size", ["1KiB", "64MiB", "64GiB"])
def test_rate(benchmark, figure, kind, algorithm, mode, size):
    simulation = Plain(POD, workload(collective(kind, size, algorithm)), mode=mode)
    result = benchmark.pedantic(simulation.run, rounds=20, warmup_rounds=1)
    assert result.transfers == 144 * 143 * (2 if kind == "all_reduce" else 1)
    what = f"rate, {algorithm} {kind}, {size}, {mode}"
    figure(what, f"{benchmark.stats['median'] * 1e3:.1f} ms", "under 50 ms")


@CASES
def test_transfers_a_second(benchmark, figure, kind, algorithm):
    simulation = Plain(POD, workload(collective(kind, "64MiB", algorithm), repeat=20))
    result = benchmark.pedantic(simulation.run, rounds=15)
    assert result.iterations == 20
    rate, least = result.transfers / benchmark.stats["median"], 5 if algorithm == "ring" else 2
    what = f"rate, 20 × {algorithm} {kind}, push"
    figure(what, f"{rate / 1e6:.1f} million transfers/s", f"{least} or more")


@CASES
@pytest.mark.parametrize("mode", MODES)
def test_line(benchmark, figure, kind, algorithm, mode):
    simulation = Plain(POD, workload(collective(kind, "9MiB", algorithm)), mode=mode)
    result = benchmark.pedantic(simulation.run, ["line"], rounds=3)
    assert result.bytes_moved == result.transfers * 2**16  # whole lines
    rate = result.bytes_moved / 256 / benchmark.stats["median"]
    figure(f"line, {algorithm} {kind}, {mode}", f"{rate / 1e6:.1f} million lines/s", "5 or more")


@pytest.mark.parametrize("rate", [100, 200, 400])
@pytest.mark.parametrize("lanes", [1, 2, 4])
def test_lanes(benchmark, figure, lanes, rate):
    pod = simcore.load_pod(POD_144, {"link.lanes": lanes, "link.lane_rate_gbps": rate})
    simulation = Simulation(pod, simcore.load_workload("llm-144"))
    result = benchmark.pedantic(simulation.run, rounds=5)
    assert result.iterations == 1
    simulated = f"simulates {result.sim_time_us / 1e3:.1f} ms"
    what = f"rate, one step of llm-144, {lanes} × {rate} Gb/s"
    figure(what, f"{benchmark.stats['median'] * 1e3:.0f} ms", simulated)


def test_uneven_all_to_all(benchmark, figure):
    rng, share = random.Random(0), 2**26 / 144
    matrix = [[int(share * rng.uniform(0.5, 1.5)) for _ in range(144)] for _ in range(144)]
    simulation = Plain(POD, workload({"type": "all_to_all", "matrix": matrix}))
    assert benchmark.pedantic(simulation.run, rounds=10).transfers == 144 * 143
    figure("rate, uneven all_to_all", f"{benchmark.stats['median'] * 1e3:.0f} ms", "under 200 ms")
