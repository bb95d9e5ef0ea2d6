"""`golden check` and `replay` on several processes. CI runs the whole corpus that way too."""

import json
import subprocess
import sys
from importlib.util import find_spec

import h5py
import pytest

from support import collective, compute, run

pytestmark = pytest.mark.skipif(not find_spec("mpi4py"), reason='needs MPI: pip install ".[mpi]"')


def on_three(*arguments):
    command = [sys.executable, "-m", "simcore", *map(str, arguments), "-n", "3"]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_replay_reports_once_and_exits_as_on_one_process(tmp_path):
    path = tmp_path / "run.h5"
    run(compute(2, jitter=0.1), collective("all_to_all", "64KiB")).save(path)
    done = on_three("replay", path, "--json")
    assert (done.returncode, json.loads(done.stdout)["identical"]) == (0, True)
    with h5py.File(path, "r+") as file:
        file.attrs["mode"] = "pull"
    done = on_three("replay", path)
    assert (done.returncode, done.stdout.count("First to move: all_to_all")) == (1, 1)


def test_an_error_of_the_first_process_alone_stops_the_others(tmp_path):
    done = on_three("golden", "check", "--junit", tmp_path / "nowhere" / "report.xml")
    assert (done.returncode, done.stderr.count("cannot be written")) == (2, 1)
