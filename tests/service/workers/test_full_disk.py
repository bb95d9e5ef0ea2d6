"""A full disk: a small tmpfs where one can be mounted, and anywhere a limit on a file's size."""

import hashlib
import os
import random
import resource
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress

import pytest

from support.serve_process import (
    Server,
    assert_nothing_is_left,
    holder,
    log_of,
    processes,
    signal_all,
    simulating,
)
from support.serving import SLOW, eventually, refusal

ROOM = 3 * 2**20  # for the database and small files
LARGE = {"pod_id": "ualink-144", "workload_id": "llm-144", "until": "500ms"}  # a result of 4 MB


@pytest.fixture
def tmpfs(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk]).returncode:
        pytest.skip("A tmpfs cannot be mounted here")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@contextmanager
def filled(server, room=ROOM):
    filler = server.data.with_name("filler")
    with filler.open("wb", buffering=0) as file, suppress(OSError):
        while shutil.disk_usage(filler).free > room or not room:
            file.write(bytes(2**16))
    yield
    filler.unlink()


@contextmanager
def limited(server):
    """New workers inherit it."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (ROOM, before[1]))
    yield
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, before)


def wait_for_the_reserve(server):
    reserve = server.data / "reserve"
    eventually(lambda: reserve.exists() and reserve.stat().st_size == 8 * 2**20)


def failure(api, id):
    run = api.until(id, "failed")
    (event,) = (entry for entry in api.events(id) if entry["event"] == "engine_failure")
    return run["reason"], run["attempts"], event["stage"]


def assert_whole_after_a_restart(server):
    server.kill()
    api = server.start().api
    assert_nothing_is_left(server.data)
    assert not list(server.data.rglob("*.tmp"))
    for run in api.ok("GET", "/v1/runs")["items"]:
        path = f"/v1/runs/{run['id']}/artifacts"
        kept = {artifact["name"]: artifact["sha256"] for artifact in api.ok("GET", path)["items"]}
        assert ("result.h5" in kept) == (run["status"] == "succeeded")
        for name, sha256 in kept.items():
            assert hashlib.sha256(api.get(f"{path}/{name}").content).hexdigest() == sha256


@pytest.mark.parametrize("full", [filled, limited])
def test_at_upload_in_the_worker_and_at_publishing(full, request, tmp_path, monkeypatch):
    held = holder(tmp_path, monkeypatch)
    disk = request.getfixturevalue("tmpfs") if full is filled else tmp_path
    padding = b"".join(
        b"# %s\n" % random.Random(i).randbytes(500).hex().encode() for i in range(3500)
    )
    upload = {"file": ("w.yaml", b"ops: [{type: barrier}]\n" + padding)}
    with Server(disk / "data", log=tmp_path / "log") as server:
        api = server.api
        wait_for_the_reserve(server)
        with full(server):
            assert refusal(api.post("/v1/workloads", files=upload)) == (507, "DISK_FULL")
            assert failure(api, id := api.submit(LARGE)) == ("DISK_FULL", 1, "publish")
            assert "Simulated" not in log_of(api, id)  # so the worker met it
        assert api.ok("GET", "/v1/workloads")["items"] == []

        with held():
            id = api.submit(LARGE)
            eventually((server.data / "work" / id / "1" / "pid").exists)
            server.process.send_signal(signal.SIGSTOP)
        eventually((server.data / "work" / id / "1" / "outcome.json").exists)
        with full(server):
            server.process.send_signal(signal.SIGCONT)
            assert failure(api, id) == ("DISK_FULL", 1, "publish")
            assert "Simulated" in log_of(api, id)

        api.ok("POST", "/v1/workloads", files=upload)
        api.until(api.submit(LARGE), "succeeded")
        assert_whole_after_a_restart(server)


def test_with_not_a_byte_left_even_for_the_database(new_database, tmpfs, tmp_path):
    with Server(tmpfs / "data", database_url=new_database(), log=tmp_path / "log") as server:
        api, id = server.api, server.api.submit(SLOW)
        simulating(api, id)
        wait_for_the_reserve(server)
        signal_all(worker := processes(server.data), signal.SIGSTOP)
        # Or, stopped just before it replaces this file, it would free a block to go on with.
        (tmpfs / "kept").hardlink_to(server.data / "work" / id / "1" / "progress.json")
        with filled(server, room=0):
            assert os.statvfs(tmpfs).f_bavail == 0
            signal_all(worker, signal.SIGCONT)
            assert failure(api, id) == ("DISK_FULL", 1, "simulation")
            assert "Simulating" in log_of(api, id)
        api.until(api.submit(), "succeeded")
        assert_whole_after_a_restart(server)
