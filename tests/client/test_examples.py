"""The example clients."""

import json
import subprocess
import sys

import simcore
from support import POD_8, ROOT
from support.programs import require

CLIENTS, STEP = ROOT / "examples/clients", ROOT / "examples/step.yaml"


def locally(**overrides):
    return simcore.simulate(simcore.load_pod(POD_8, overrides), simcore.load_workload(STEP))


def test_the_curl_script(client, tmp_path):
    require("curl")
    require("jq")
    printed = subprocess.check_output(["sh", CLIENTS / "run.sh", POD_8, STEP], cwd=tmp_path)
    saved = simcore.load_result(tmp_path / "result.h5")
    assert json.loads(printed)["digest"] == saved.digest == locally().digest


def test_the_python_script(client):
    command = [sys.executable, CLIENTS / "lanes.py", POD_8, STEP]
    two, four = (locally(**{"link.lanes": lanes}).sim_time_us for lanes in (2, 4))
    assert f"by {100 * (four / two - 1):.1f}%" in subprocess.check_output(command, text=True)
