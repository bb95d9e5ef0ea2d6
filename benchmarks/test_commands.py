"""Whole commands, each in a new process."""

import json
import signal
import subprocess
import time
from statistics import median

import pytest

from support import SIMRUN

from .measure import POD_144, timed_command


def test_validate(benchmark, figure):
    command = [*SIMRUN, "validate", POD_144]
    output = benchmark.pedantic(subprocess.check_output, [command], rounds=10)
    assert b"144 GPUs" in output
    figure("simrun validate, 144 GPUs", f"{benchmark.stats['median']:.2f} s", "under 0.5 s")


@pytest.mark.parametrize("engine", ["rate", "line"])
def test_ctrl_c(benchmark, figure, engine):
    def start():
        process = subprocess.Popen(
            [*SIMRUN, "run", POD_144, "llm-144", "--until", "10s", "--engine", engine],
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        time.sleep(2)
        return [process], {}

    def interrupt(process):
        process.send_signal(signal.SIGINT)
        return process.wait()

    assert benchmark.pedantic(interrupt, setup=start, rounds=3) == 130
    figure(f"Ctrl-C to exit, {engine}", f"{benchmark.stats['median']:.2f} s", "under 1 s")


def timed_run(*arguments, rounds=5):
    """Median seconds in all and in the engine, peak megabytes, and the summary."""
    runs = [timed_command([*SIMRUN, "run", POD_144, *arguments, "--json"]) for _ in range(rounds)]
    summaries = [json.loads(stdout) for _, _, stdout in runs]
    engine_s = median(summary["wall_s"]["engine"] for summary in summaries)
    return median(run[0] for run in runs), engine_s, max(run[1] for run in runs) / 1e6, summaries[0]


def test_training_and_ten_times_as_much(figure):
    short, long = (timed_run("llm-144", "--until", until) for until in ("500ms", "5s"))
    figure("500 ms of llm-144, whole command", f"{short[0]:.2f} s, {short[2]:.0f} MB", "under 3 s")
    figure("500 ms of llm-144, engine", f"{short[1]:.2f} s", "under 0.5 s")
    figure("5 s of llm-144 ÷ 500 ms, engine", f"{long[1] / short[1]:.1f} ×", "at most 11 ×")
    more = long[3]["iterations"] - short[3]["iterations"]
    kept_mb = more * 144 * 340 * 16 / 1e6  # 340 operations a rank
    figure("  and its further memory", f"{long[2] - short[2]:.0f} MB", f"timings: {kept_mb:.0f} MB")
    assert more == 36


def test_back_to_back_rings(figure):
    seconds, _, peak_mb, summary = timed_run("all-reduce", "--until", "500ms", rounds=3)
    assert summary["transfers"] > 28e6
    figure(
        "500 ms of ring all-reduces, whole command",
        f"{seconds:.1f} s, {peak_mb:.0f} MB",
        "under 10 s",
    )


def test_1024_gpus(figure):
    larger = [f"--set={field}" for field in ("limits=extended", "nodes=128", "switch.radix=1024")]
    seconds, _, peak_mb, summary = timed_run("all-reduce", *larger)
    assert summary["transfers"] == 2 * 1023 * 1024
    measured = f"{seconds:.2f} s, {peak_mb:.0f} MB"
    figure("ring all-reduce on 1,024 GPUs, whole command", measured, "under 2 s, 500 MB")


@pytest.mark.parametrize(
    ("pod", "job"),
    [
        ("ualink-144", "llama3-70b --gpu h100-sxm --tp 8 --pp 2 --dp 9"),
        ("gb200-nvl72", "deepseek-v3 --gpu gb200-nvl72 --ep 8"),
    ],
)
def test_generating_and_simulating_a_step(figure, tmp_path, pod, job):
    step = str(tmp_path / "step.yaml")
    commands = (
        ["workload", "llm", "--model", *job.split(), "-o", step],
        ["run", pod, step, "--json"],
    )
    rounds = [[timed_command([*SIMRUN, *command]) for command in commands] for _ in range(3)]
    assert json.loads(rounds[0][1][2])["iterations"] == 1
    seconds = median(written[0] + ran[0] for written, ran in rounds)
    measured = f"{seconds:.1f} s, {rounds[0][1][1] / 1e6:.0f} MB"
    figure(f"a step of {job.split()[0]}, generated and simulated", measured, "under 10 s")
