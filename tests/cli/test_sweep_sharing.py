"""Points of a sweep that give the engine the same Program share a run."""

import json
import os
import signal
from pathlib import Path

import pytest

from simcore.analysis.sweep.shared_runs import SharedRuns
from simcore.run.simulation import Simulation
from support import POD_8, collective, compute

RATES = "--vary=link.lanes=1,2,4", "--vary=link.lane_rate_gbps=100,200,400"  # 5 products
STEP = [compute(20, jitter=0.1), collective("all_reduce", "4MiB")]
STUCK = [
    compute(5, name="slow 0", ranks=[0]),
    compute(5, name="slow 7", ranks=[7], after=[]),
    *(collective("barrier", 0, groups=[[0, 7]], stream="s", after=[f"slow {r}"]) for r in (0, 7)),
]


@pytest.fixture
def sweep(simrun):
    def command(*options, ops=STEP, pod=POD_8):
        Path("work.json").write_text(json.dumps({"ops": ops, "tokens": 1000}))
        return simrun("sweep", pod, "work.json", "--json", *options)

    return command


@pytest.fixture
def runs(monkeypatch, tmp_path):
    """Gives how many points have been simulated, in any process, since it was last called."""
    log, plain = tmp_path / "runs.log", Simulation.run_seeds

    def logged(*arguments, **options):
        with log.open("a") as file:
            file.write("x")
        return plain(*arguments, **options)

    def take():
        count = len(log.read_text())
        log.write_text("")
        return count

    log.touch()
    monkeypatch.setattr(Simulation, "run_seeds", logged)
    return take


@pytest.mark.parametrize(
    ("options", "inputs", "points", "distinct"),
    [
        ([*RATES, "-n1"], {}, 9, 5),
        ([*RATES, "-n4", "--seeds=2"], {}, 9, 5),
        ([*RATES, "--until=1us"], {}, 9, 5),  # the run itself warns
        ([*RATES], {"ops": STUCK}, 9, 5),
        # One lane less is another share of each link.
        (["--set=faults=[{gpu: 0, lanes: 1}]", *RATES], {}, 9, 9),
        # Each of these has warnings of its own.
        (
            ["--vary=mode=push,pull", "--vary=algorithm=auto,ring"],
            {"ops": STEP[:1], "pod": "h100-sxm"},
            4,
            1,
        ),
        (["--vary=node.tflops=100,200", "--vary=node.speed_factor=1,2"], {}, 4, 2),
    ],
)
def test_sharing_saves_runs_and_changes_no_byte(
    sweep, runs, monkeypatch, options, inputs, points, distinct
):
    shared = sweep(*options, "-o", "shared", **inputs)
    assert runs() == distinct
    assert (f"{points - distinct} of {points} points" in shared.err) == (distinct < points)
    monkeypatch.setattr(SharedRuns, "claim", lambda *_: True)
    plain = sweep(*options, "-o", "plain", **inputs)
    assert (runs(), plain.status, plain.out) == (points, shared.status, shared.out)
    for name in ("sweep.json", "sweep.csv"):
        assert Path("shared", name).read_bytes() == Path("plain", name).read_bytes()


def test_a_resumed_sweep_keeps_the_points_that_took_a_run(sweep, runs):
    whole = sweep(*RATES)
    sweep("--vary=link.lanes=1,2", RATES[1], "-o", "out")
    runs()
    resumed = sweep(*RATES, "-o", "out")
    assert (runs(), resumed.out) == (3, whole.out)


@pytest.mark.parametrize("deaths", [1, 2])
def test_points_wait_for_the_second_try_of_a_run_that_was_killed(sweep, monkeypatch, deaths):
    def dying(*arguments, plain=Simulation.run_seeds, **options):
        if (so_far := len(list(Path().glob("died*")))) < deaths:
            Path(f"died{so_far}").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return plain(*arguments, **options)

    monkeypatch.setattr(Simulation, "run_seeds", dying)
    first, second = (sweep("--vary=node.tflops=1,2,3", "-n2", "-o", "out") for _ in range(2))
    codes = [error["code"] for point in first.json["points"] for error in point["errors"]]
    assert codes == ["PROCESS_FAILED"] * 3 * (deaths - 1)
    assert [point["valid"] for point in second.json["points"]] == [True] * 3
