"""What earlier releases stored opens whole. `releases/freeze.sh` made the files."""

import json
import shutil
from pathlib import Path

import h5py
import pytest

import simcore

RELEASES = Path(__file__).with_name("releases")
FIRST = RELEASES / "0.1.0"


def each(pattern):
    paths = sorted(RELEASES.glob(f"*/{pattern}"))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(RELEASES)))


@each("**/*.h5")
def test_a_result_shows_what_it_showed_and_replays_to_its_digest(simrun, path):
    with h5py.File(path) as file:
        written = json.loads(file["seeds/0/summary"][0])
    shown = simrun("show", path, "--json").json
    assert {key: shown[key] for key in written} == written
    replayed = simrun("replay", path, "--json")
    assert (replayed.status, replayed.json["digest"]) == (0, written["digest"])
    assert simrun("report", path).status == 0


def test_a_result_keeps_the_ideal_pod_that_said_nothing_of_its_runtime(simrun):
    assert simcore.load_result(FIRST / "ualink.h5").pod.runtime is None
    assert "ideal" in simrun("show", FIRST / "ualink.h5").out.splitlines()[0]
    simrun("run", "ualink-8", "moe", "-o", "today.h5")
    assert "cannot be ranked" in simrun("compare", FIRST / "ualink.h5", "today.h5").out


@each("sweep")
def test_a_sweep_is_reported_with_its_own_verdict(simrun, path):
    verdict = json.loads((path / "sweep.json").read_text())["verdict"]
    assert simrun("report", path, "--json").json["verdict"] == verdict


@each("scenario")
def test_a_scenario_is_reported_with_every_job(simrun, path):
    assert simrun("report", path).status == 0
    jobs = json.loads((path / "scenario.json").read_text())["jobs"]
    assert jobs
    assert all(job["name"] in Path("report.html").read_text() for job in jobs)


def test_an_unfinished_sweep_of_another_model_is_refused_and_kept(simrun):
    shutil.copytree(FIRST / "sweep", "out", ignore=shutil.ignore_patterns("*.json", "*.csv"))
    journal = Path("out/sweep.journal")
    journal.write_bytes(unfinished := b"".join(journal.read_bytes().splitlines(True)[:-1]))
    done = simrun("sweep", "h100-sxm", "moe", "--vary", "link.lanes=1,2", "-o", "out")
    assert done.status == 2
    assert "another model version" in done.err
    assert (list(Path("out").iterdir()), journal.read_bytes()) == ([journal], unfinished)
