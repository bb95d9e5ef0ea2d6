"""This checkout beside an earlier simcore: `pytest benchmarks --earlier=PATH`, of its `simrun`.

Both run as whole commands, in turn, for their CPU time. The targets are against commit 5ac5d8f,
which has no shortcuts. It writes the workloads, and this one runs those and its own.
"""

import json
import subprocess
from pathlib import Path

import pytest

from support import SIMRUN, collective, compute

from .measure import POD_144, side_by_side

LLAMA = "llama3-405b --gpu h100-sxm --tp 8 --pp 16 --microbatches 16"
DEEPSEEK = "deepseek-v3 --gpu h100-sxm --pp 4 --dp 64 --ep 64 --microbatches 16 --seq-len 4096"
JITTER = " --jitter 0.02"
ROUNDS = 3

ALL_TO_ALL = collective("all_to_all", "64MiB", "direct")
RING = collective("all_reduce", "64MiB", "ring")
BESIDE = {"background": True, "stream": "other"}
UNSERVED = {
    "overlapping all-to-alls": ([ALL_TO_ALL | BESIDE, ALL_TO_ALL], []),
    "a ring beside an all-to-all": ([RING | BESIDE, ALL_TO_ALL], []),
    "rings in pull": ([RING], ["--mode=pull"]),
    "rings with a fault": ([RING], ["--set=faults=[{gpu: 3, lanes: 1}]"]),
    "line": ([collective("all_reduce", "256KiB", "ring")], ["--engine=line"]),
}


@pytest.fixture
def earlier(request, tmp_path, monkeypatch):
    """Its command. Moves to `tmp_path`."""
    if (given := request.config.getoption("--earlier")) is None:
        pytest.skip("needs --earlier=PATH, the simrun of an earlier commit's `pip install .`")
    command = [given.expanduser().absolute()]
    monkeypatch.chdir(tmp_path)
    return command


def generated(simrun, job, name="job.yaml"):
    command = [*simrun, "workload", "llm", "--model", *job.split(), "-o", name]
    subprocess.run(command, check=True, capture_output=True)
    return name


def h100s(gpus):
    return ["h100-sxm", f"--set=scale_out.pods={gpus // 8}"]


def both(earlier, *arguments, rounds):
    """The earlier one's run, and this one's."""
    simruns = {"earlier": earlier, "now": SIMRUN}
    commands = {who: [*simrun, "run", *arguments, "--json"] for who, simrun in simruns.items()}
    return side_by_side(commands, rounds).values()


def all_three(earlier, job, *arguments, rounds):
    """The earlier one on its file; this one on that, and on its own."""
    old, new = generated(earlier, job), generated(SIMRUN, job, "new.yaml")
    pairs = {"earlier": (earlier, old), "now": (SIMRUN, old), "own": (SIMRUN, new)}
    commands = {k: [*who, "run", *arguments, work, "--json"] for k, (who, work) in pairs.items()}
    return side_by_side(commands, rounds).values()


def gain(before, now):
    peaks = f"{before.peak_bytes / 1e6:.0f} / {now.peak_bytes / 1e6:.0f} MB"
    ratio = before.seconds / now.seconds
    return f"{before.seconds:.2f} / {now.seconds:.2f} s = {ratio:.2f} ×, {peaks}"


def test_a_short_run(earlier, figure):
    before, now = both(earlier, "ualink-8", "moe", "--set=runtime={}", rounds=41)
    figure("run ualink-8 moe", gain(before, now), "1.67 × or more")


@pytest.mark.parametrize(
    ("name", "job", "gpus", "target"),
    [
        ("Llama 405B", f"{LLAMA} --dp 32", 4096, 5),
        ("Llama 405B with jitter", f"{LLAMA} --dp 32{JITTER}", 4096, 2),
        ("DeepSeek-V3", DEEPSEEK, 256, 5),
        ("DeepSeek-V3 with jitter", DEEPSEEK + JITTER, 256, 3),
    ],
)
def test_a_training_step(earlier, figure, name, job, gpus, target):
    before, now, own = all_three(earlier, job, *h100s(gpus), rounds=ROUNDS)
    figure(f"{name} on {gpus:,} H100", gain(before, now), f"{target} × or more")
    figure("  generated now", gain(before, own), f"{target} × or more")


@pytest.mark.parametrize(
    ("pod", "job", "target"),
    [
        ("h100-sxm", "llama3-70b --tp 8 --new-tokens 256", 8),
        ("gb200-nvl72", "deepseek-v3 --dp 64 --ep 64", 25),
    ],
)
def test_decode(earlier, figure, pod, job, target):
    runs = all_three(
        earlier, f"{job} --gpu {pod} --phase decode", "--mapping=linear", pod, rounds=5
    )
    before, *others = (json.loads(run.stdout)["wall_s"]["engine"] for run in runs)
    names = f"decode of {job.split()[0]}, engine", "  generated now"
    for name, now in zip(names, others, strict=True):
        figure(name, f"{before:.2f} / {now:.3f} s = {before / now:.0f} ×", f"{target} ×")


def test_16384_gpus(earlier, figure):
    small = [*h100s(4096), generated(earlier, f"{LLAMA} --dp 32")]
    large = [*h100s(16384), generated(SIMRUN, f"{LLAMA} --dp 128", "large.yaml")]
    commands = {"earlier": [*earlier, "run", *small], "now": [*SIMRUN, "run", *large]}
    before, now = side_by_side({k: [*v, "--json"] for k, v in commands.items()}, ROUNDS).values()
    assert json.loads(now.stdout)["ranks"] == 16384
    figure("Llama 405B: then on 4,096 H100, now on 16,384", gain(before, now), "2 ×, in 3 GB")


@pytest.mark.parametrize("name", UNSERVED)
def test_traffic_that_no_shortcut_serves(earlier, figure, name):
    ops, options = UNSERVED[name]
    Path("job.json").write_text(
        json.dumps({"ops": [compute(200, jitter=0.02), *ops], "repeat": 50})
    )
    before, now = both(earlier, POD_144, "job.json", *options, rounds=ROUNDS)
    assert json.loads(before.stdout)["digest"] == json.loads(now.stdout)["digest"]
    engine_s = [json.loads(run.stdout)["wall_s"]["engine"] for run in (before, now)]
    figure(name, gain(before, now), f"0.91 × or more; engine {engine_s[0] / engine_s[1]:.2f} ×")
