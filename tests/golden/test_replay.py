"""`simrun replay`, and result files of earlier releases."""

import json
from dataclasses import replace
from pathlib import Path

import h5py
import pytest

from simcore.results.figures import MODEL_VERSION
from support import POD_8, ROOT, collective, compute, run, send

# Never write this file again: it stands for the files that users keep.
RELEASED = ROOT / "tests" / "releases" / "0.1.0" / "ualink.h5"


def save(**options):
    ops = compute(2, jitter=0.1), send(0, 5, "64KiB", name="stage"), collective("all_reduce", 9999)
    result = run(*ops, **options)
    result.save("run.h5")
    return result


def lengthen_the_read_latency_by_1_ps():
    with h5py.File("run.h5", "r+") as file:
        pod = json.loads(file.pop("pod")[0])
        pod["node"]["read_latency_us"] = 1.000001
        file["pod"] = [json.dumps(pod)]


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "pull", "seed": 2**63 - 1},
        {"engine": "line", "mapping": [3, 1, 4, 0, 5, 2, 6, 7]},
        {"until": "33.333333us"},
    ],
)
def test_a_file_alone_replays_exactly(simrun, options):
    digest = save(**options).digest
    done = simrun("replay", "run.h5", "--json")
    assert (done.status, done.json["identical"], done.json["digest"]) == (0, True, digest)
    assert simrun("replay", "run.h5").out == f"run.h5 replays exactly: digest {digest}.\n"


def test_a_difference_exits_1_and_names_the_first_operation_that_moved(simrun):
    saved = save()
    lengthen_the_read_latency_by_1_ps()
    done = simrun("replay", "run.h5", "--json")
    move = done.json["first_moved"]
    assert (done.status, done.json["saved_digest"]) == (1, saved.digest)
    assert (move["name"], move["rank"], move["edge"], move["delta_ps"]) == ("stage", 0, "end", 1)
    assert move["expected_ps"] == saved.timings_ps(0)[0, 1, 1]
    assert "send 'stage' (operation 1) on rank 0" in simrun("replay", "run.h5").out


def test_another_model_version_is_said_and_only_the_answer_decides_the_status(simrun):
    replace(save(), model_version=MODEL_VERSION + 1).save("run.h5")
    said = f"model version {MODEL_VERSION + 1}; this simcore has version {MODEL_VERSION}"
    done = simrun("replay", "run.h5")
    assert (done.status, said in done.out) == (0, True)
    lengthen_the_read_latency_by_1_ps()
    done = simrun("replay", "run.h5")
    assert (done.status, said in done.out, "1 ps later" in done.out) == (1, True, True)


@pytest.mark.parametrize("path", ["missing.h5", POD_8, "short.h5"])
def test_a_file_that_is_no_whole_result_exits_2(simrun, path):
    Path("short.h5").write_bytes(RELEASED.read_bytes()[:9000])
    done = simrun("replay", path)
    assert (done.status, path in done.err) == (2, True)
