"""Engine time, on one core, for 144 GPUs. Compiling the Program is left out."""

import pytest

import simcore
from simcore.run.simulation import Simulation
from support import MODES, POD_144, collective, workload

POD = simcore.load_pod(POD_144)
CASES = pytest.mark.parametrize(
    ("kind", "algorithm"), [("all_reduce", "ring"), ("all_to_all", "direct")]
)


@CASES
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("size", ["1KiB", "64MiB", "64GiB"])
def test_rate(benchmark, figure, kind, algorithm, mode, size):
    simulation = Simulation(POD, workload(collective(kind, size, algorithm)), mode=mode)
    result = benchmark.pedantic(simulation.run, rounds=20, warmup_rounds=1)
    assert result.transfers == 144 * 143 * (2 if kind == "all_reduce" else 1)
    what = f"rate, {algorithm} {kind}, {size}, {mode}"
    figure(what, f"{benchmark.stats['median'] * 1e3:.1f} ms", "under 50 ms")


@CASES
@pytest.mark.parametrize("mode", MODES)
def test_line(benchmark, figure, kind, algorithm, mode):
    simulation = Simulation(POD, workload(collective(kind, "9MiB", algorithm)), mode=mode)
    result = benchmark.pedantic(simulation.run, ["line"], rounds=3)
    assert result.bytes_moved == result.transfers * 2**16  # whole lines
    rate = result.bytes_moved / 256 / benchmark.stats["median"]
    figure(f"line, {algorithm} {kind}, {mode}", f"{rate / 1e6:.1f} million lines/s", "3 or more")


def test_training_step(benchmark, figure):
    simulation = Simulation(POD, simcore.load_workload("llm-144"))
    result = benchmark.pedantic(simulation.run, rounds=5)
    assert result.iterations == 1
    figure("rate, one step of llm-144", f"{benchmark.stats['median'] * 1e3:.0f} ms", "")
