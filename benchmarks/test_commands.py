"""Whole commands, each in a new process."""

import signal
import subprocess
import sys
import time

import pytest

from support import POD_144

SIMRUN = [sys.executable, "-m", "simcore"]


def test_validate(benchmark, figure):
    command = [*SIMRUN, "validate", POD_144]
    output = benchmark.pedantic(subprocess.check_output, [command], rounds=10)
    assert b"144 GPUs" in output
    figure("simrun validate, 144 GPUs", f"{benchmark.stats['median']:.2f} s", "under 0.5 s")


@pytest.mark.parametrize("engine", ["rate", "line"])
def test_ctrl_c(benchmark, figure, engine):
    def start():
        process = subprocess.Popen(
            [*SIMRUN, "run", POD_144, "llm-144", "--until", "100s", "--engine", engine],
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
