"""Reading speed: 500 MB in 15 s and 2 GB, and ten times the events in 11 times the time."""

import json
import time

import pytest

from simcore.bindings import read_trace
from support import SIMRUN
from support.kineto_files import Recorder

from .measure import timed_command

KERNEL = "void at::native::vectorized_elementwise_kernel<4, at::native::FillFunctor<float>>(int)"
LAUNCH = {"device": 0, "context": 1, "registers per thread": 96, "grid": [24, 1, 1]}
SHAPES = {"Input type": ["c10::Half", "Scalar"], "Input Dims": [[2048, 4, 4096], []]}


def write_profile(path, megabytes):
    """As in a real one, a kernel comes with about 15 other events and 3 kB."""
    host = Recorder(ranks=1)
    with path.open("w") as file:
        file.write(f'{{"distributedInfo": {json.dumps(host.job)}, "traceEvents": [{{}}')
        while file.tell() < megabytes * 10**6:
            for _ in range(8):
                for _ in range(6):
                    host.emit("cpu_op", "aten::linear", host.now, 9, **SHAPES)
                for _ in range(3):
                    host.call("cudaFuncSetAttribute")
                host.think(20)
                host.kernel(15, name=KERNEL, **LAUNCH)
                host.events += [{"ph": "f", "cat": "ac2g", "id": 1, "ts": host.now}] * 4
            host.wait(host.collective(30))
            host.sync_stream()
            file.writelines(f",\n  {json.dumps(event)}" for event in host.events)
            host.events.clear()
        file.write("]}")
    return path


@pytest.fixture(scope="module")
def profiles(tmp_path_factory):
    paths = [write_profile(tmp_path_factory.mktemp("run") / "0.json", size) for size in (50, 500)]
    yield paths
    for path in paths:
        path.unlink()


def test_inspect_a_profile_of_500_mb(benchmark, figure, profiles):
    command = [*SIMRUN, "inspect", str(profiles[1])]
    seconds, peak, _ = benchmark.pedantic(timed_command, [command], rounds=1)
    figure("inspect a profile of 500 MB", f"{seconds:.1f} s, {peak / 1e9:.2f} GB", "15 s, 2 GB")


def test_ten_times_the_events(figure, profiles):
    def cpu_s(path):
        started = time.process_time()
        read_trace(path)
        return time.process_time() - started

    small, large = (min(cpu_s(path) for _ in range(2)) for path in profiles)
    figure("CPU time for ten times the events", f"{large:.1f} s, {large / small:.1f} ×", "11 ×")
