"""The estimate of memory and work, the refusals that follow from it, and the time left."""

import resource
import subprocess
from itertools import count

import pytest

import simcore
from simcore import machine
from simcore.cli import terminal
from simcore.run import forecast
from simcore.run.simulation import Simulation
from support import ENGINES, MODES, SIMRUN, collective, compute, pod, run, workload


class Started(Exception):
    pass


def start(*ops, **options):
    """Stops the run before its first event."""

    def stop(*_):
        raise Started

    run(*ops, progress=stop, **options)


@pytest.mark.parametrize(
    ("algorithm", "transfers", "concurrent"),
    [("ring", 2 * 8 * 7, 8), ("direct", 2 * 8 * 7, 8 * 7), ("tree", 2 * 7, 8)],
)
def test_traffic_is_counted_before_the_run(algorithm, transfers, concurrent):
    work = workload(collective("all_reduce", 8 * 256 * 100, algorithm))
    traffic = Simulation(pod(), work, shortcuts=False).compiled.traffic
    assert (traffic.transfers, traffic.lines) == (transfers, 2 * 8 * 7 * 100)
    assert traffic.concurrent == concurrent


def test_an_all_to_all_that_cannot_fit_is_refused_with_its_need():
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))

    command = [*SIMRUN, "run", "h100-sxm", "all-to-all", "--set", "scale_out.pods=512"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit)
    assert done.returncode == 1
    assert "needs about 8." in done.stderr
    assert f"{4096 * 4095:,} transfers under way" in done.stderr


def test_a_large_or_long_run_is_announced_and_a_small_one_is_not(caplog, monkeypatch):
    monkeypatch.setattr(forecast, "memory_limit_bytes", lambda _: 2**40)
    for options, said in [
        ({"engine": "rate"}, ""),
        ({"engine": "line"}, f"{8 * 7 * 2**40 // 8 // 256:,} lines"),
        ({"engine": "line", "until": "1us"}, ""),
        ({"on": pod(4096), "shortcuts": False}, f"{4096 * 4095:,} transfers"),
        ({"on": pod(4096)}, ""),  # one rank stands for all
    ]:
        caplog.clear()
        with pytest.raises(Started):
            start(collective("all_to_all", 2**40), **options)
        assert [said in message for message in caplog.messages] == ([True] if said else [])


def test_days_of_work_are_refused():
    op = collective("all_reduce", 2**40, "ring")
    with pytest.raises(simcore.LimitError, match=r"days on one core.*\n.*rate engine"):
        start(op, repeat=1000, engine="line")
    whole = run(op, repeat=1000)
    assert whole.iterations == 1000
    with pytest.raises(simcore.LimitError, match="days on one core"):
        start(op, engine="line", until=f"{whole.sim_time_ps}ps")
    with pytest.raises(Started):
        start(op, repeat=1000, engine="line", time_limit_s=1e9)


def test_a_run_is_not_refused_for_time_that_shortcuts_may_save(caplog):
    ops = compute(1, jitter=0.1), collective("all_reduce", 2**20, "ring")
    options = {"on": pod(1024), "repeat": 1000, "time_limit_s": 60}
    with pytest.raises(simcore.LimitError, match="would take about 7 min"):
        start(*ops, **options, shortcuts=False)
    with pytest.raises(Started):
        start(*ops, **options)
    assert "will take up to 7 min" in caplog.text


@pytest.mark.parametrize("size", [8, 2**20, 2**30])
def test_the_iterations_until_a_time_are_estimated_for_any_size(size):
    work = workload(compute(3), collective("all_reduce", size))
    simulation = Simulation(simcore.load_pod("h100-sxm"), work)
    assert simulation.compiled.iteration_ps == pytest.approx(simulation.run().sim_time_ps, rel=0.05)


def test_a_sweep_tries_a_point_again_on_a_larger_machine(simrun, monkeypatch):
    command = "sweep", "ualink-8", "moe", "--vary=link.lanes=4", "-n1", "-o", "out", "--json"
    with monkeypatch.context() as patch:
        patch.setattr(forecast, "memory_limit_bytes", lambda _: 1000)
        assert simrun(*command).json["points"][0]["errors"][0]["code"] == "LIMIT_EXCEEDED"
    assert simrun(*command).json["recommended"] == 0


def test_the_limit_of_a_container_counts(tmp_path, monkeypatch):
    for name, text in [("memory.max", "3000\n"), ("memory/memory.limit_in_bytes", "3000\n")]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_shared_bytes", machine._shared_bytes.__wrapped__)
    assert machine.memory_limit_bytes(2) == 1500


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("engine", ENGINES)
def test_progress_follows_the_work_and_not_the_simulated_time(engine, mode):
    seen = []
    ops = compute(1e6), {"repeat": 20, "ops": [collective("all_reduce", "4MiB", "ring")]}
    options = {"engine": engine, "mode": mode, "on": pod(64, header=16), "shortcuts": False}
    run(*ops, progress=lambda *both: seen.append(both), **options)
    first_us, last_us = seen[1][1], seen[-1][1]
    for done, now_us in seen[1:]:
        assert done == pytest.approx((now_us - 1e6) / (last_us - 1e6) * seen[-1][0], abs=0.02)
    assert first_us < last_us
    assert seen[-1][0] > 0.7


def test_a_log_gets_the_time_left_ever_more_seldom(monkeypatch, capsys):
    monkeypatch.setattr(terminal.time, "monotonic", count().__next__)
    with terminal.progress_bar() as progress:
        for second in range(1, 200):
            progress(second / 200, 0)
    assert capsys.readouterr().err.splitlines() == [
        "6% done, about 3 min left.",
        "12% done, about 3 min left.",
        "24% done, about 3 min left.",
        "48% done, about 2 min left.",
        "96% done, about 9 s left.",
    ]
