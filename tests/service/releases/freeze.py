"""Freezes a small store of this release, which every later one must open. Run it at a release:

PYTHONPATH=tests ./dev python tests/service/releases/freeze.py
"""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from simcore import __version__
from simcore.service.admin.backup import back_up
from support import ROOT, serving

SECRET = "7e57" * 16  # for tests alone
KEEP_DAYS = 36_500


def fill(served):
    """What a later release must still answer."""
    api = served.admin
    spec = api.ok("GET", "/v1/scaleup/pods/ualink-8")["spec"]
    pod = api.ok("POST", "/v1/scaleup/pods", json=spec)["id"]
    step = {"file": ("step.yaml", (ROOT / "examples" / "step.yaml").read_bytes())}
    workload = api.ok("POST", "/v1/workloads", files=step)["id"]
    done = api.until(api.submit(pod_id=pod, workload_id=workload), "succeeded")["id"]
    api.ok("PATCH", "/v1/operator/flags", json={"ui_scaleup_beta": False})
    api.ok("PATCH", f"/v1/operator/tenants/{api.tenant_id}", json={"max_running": 0})
    pending = api.submit(pod_id=pod, workload_id=workload)
    paths = [f"scaleup/pods/{pod}", f"workloads/{workload}", "admin/keys", "operator/flags"]
    paths += [f"runs/{done}{part}" for part in ("", "/events", "/artifacts")] + ["admin/audit"]
    answers = {path: api.ok("GET", f"/v1/{path}") for path in paths}
    ids = {"tenant": api.tenant_id, "done": done, "pending": pending}
    return {"test_key": api.key, "keep_days": KEEP_DAYS, **ids, "answers": answers}


def freeze(data, target):
    (data / "secret.key").write_text(SECRET)
    with serving.serving(data, keep_days=KEEP_DAYS) as served:
        expected = fill(served)
    target.mkdir()
    (target / "expected.json").write_text(json.dumps(expected) + "\n")
    (target / "secret.key").write_text(SECRET + "\n")
    with closing(sqlite3.connect(data / "simcore.db")) as database:
        (target / "simcore.sql").write_text("\n".join(database.iterdump()) + "\n")
    made, _ = back_up(served.store.settings, data / "backups")
    # A backup's `artifacts` is a data folder's too, so the two share it.
    unlocked = shutil.ignore_patterns("lock")
    shutil.copytree(made.folder, target, ignore=unlocked, dirs_exist_ok=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        freeze(Path(scratch), Path(__file__).with_name(__version__))
