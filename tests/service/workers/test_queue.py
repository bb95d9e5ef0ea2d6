"""The narrow windows in which the service may end, workers that go wrong, and turns."""

import os
import sys
from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa

from simcore.service.settings import Settings
from simcore.service.store.store import Store
from simcore.service.store.tables import runs, tenants
from simcore.service.workers import launchers, queue, supervisor
from support import ROOT
from support.serve_process import (
    Server,
    assert_nothing_is_left,
    count,
    digest_of,
    holder,
    log_of,
    processes,
    simulating,
    submit_at_once,
)
from support.serving import SLOW, eventually, serving

AWAY = sa.exc.OperationalError("COMMIT", None, ConnectionError())


def change(store, table, id, **values):
    with store.db.write() as db:
        db.execute(table.update().where(table.c.id == id), values)


def assert_published_once(served, key, id):
    api = served.client(key)
    run = api.until(id, "succeeded")
    assert (run["attempts"], log_of(api, id).count("Simulating")) == (1, 1)
    assert count(api, id, "results_published") == 1
    assert api.ok("GET", f"/v1/results/{id}")["digest"] == run["summary"]["digest"]
    assert_nothing_is_left(served.store.folder)


@pytest.mark.parametrize("window", ["claimed", "staged", "restored from a backup"])
def test_a_run_that_was_claimed_but_has_no_worker_gets_one(serve, window):
    with serve() as served:
        api = served.tenant(max_running=0)
        id = api.submit()
    with closing(Store(served.store.settings)) as store:
        change(store, runs, id, status="starting", attempt=1)
        if window == "staged":
            attempt = supervisor.attempt_of(store, queue.find(store, id))
            attempt.output.mkdir(parents=True)
            (attempt.job / "job.json").write_text('{"task": "ru')
            attempt.write("launch", by="local")
        elif window != "claimed":
            change(store, runs, id, status="running", started=1)  # far past its time limit
    with serve() as served:
        assert_published_once(served, api.key, id)


@pytest.mark.parametrize("committed", [False, True])
def test_an_end_around_publishing_publishes_once(serve, monkeypatch, committed):
    publish, tried = supervisor.publish, []

    def interrupted(*arguments):
        if committed:
            publish(*arguments)
        tried.append(True)
        raise AWAY

    with monkeypatch.context() as patch, serve() as served:
        patch.setattr(supervisor, "publish", interrupted)
        key, id = served.admin.key, served.admin.submit()
        eventually(lambda: tried)
        assert count(served.admin, id, "results_published") == committed
    assert (served.store.work / id / "1" / "outcome.json").exists()
    with serve() as served:
        assert_published_once(served, key, id)


def test_a_success_whose_output_was_dropped_for_room_is_not_published(tmp_path, monkeypatch):
    errors = [AWAY, OSError(28, "No space left on device")]
    publish = supervisor.publish

    def failing_twice(*arguments):
        if errors:
            raise errors.pop()
        publish(*arguments)

    monkeypatch.setattr(supervisor, "publish", failing_twice)
    with serving(tmp_path) as served:
        id = served.admin.submit()
        assert served.admin.until(id, "succeeded")["attempts"] == 2
        assert served.admin.get(f"/v1/runs/{id}/artifacts/result.h5").is_success


def test_a_worker_outlives_the_service_and_a_cancel_outlasts_it(new_database, tmp_path):
    data, url = tmp_path / "data", new_database()
    with Server(data, database_url=url) as server:
        api, id = server.api, server.api.submit(SLOW)
        simulating(api, id)
        server.kill()
        with closing(Store(Settings(data, url))) as store:
            change(store, runs, id, cancelling=True)
        assert len(processes(data)) == 1
        server.start()
        assert api.until(id, "cancelled")["attempts"] == 1
        assert "Simulating" in log_of(api, id)
        assert_nothing_is_left(data)


def test_runs_outlast_a_database_that_is_away(postgresql, tmp_path, caplog, monkeypatch):
    held = holder(tmp_path, monkeypatch)
    url, name = (url := postgresql()), sa.make_url(url).database
    with (
        serving(tmp_path, database_url=url, workers=1) as served,
        psycopg.connect(url, dbname="postgres", autocommit=True) as admin,
    ):
        with held():
            first, second = served.admin.submit(), served.admin.submit()
            eventually(lambda: processes(tmp_path))
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
            end = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
            eventually(lambda: not admin.execute(end, [name]).fetchall())
        eventually((served.store.work / first / "1" / "outcome.json").exists)
        caplog.clear()
        eventually(lambda: caplog.text.count("will be tried again") > 6)
        assert served.admin.get("/v1/runs").status_code == 503
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        served.admin.until(second)
        for id in first, second:
            assert_published_once(served, served.admin.key, id)


def test_a_worker_that_always_dies_fails_the_run_and_shows_no_path(tmp_path, caplog):
    with serving(tmp_path / "the data", attempts=2) as served:
        api, store = served.tenant(max_running=0), served.store
        id = api.submit()
        change(store, runs, id, job=queue.find(store, id).job | {"task": "unheard of"})
        change(store, tenants, api.tenant_id, max_running=1)
        run, log = api.until(id, "failed"), log_of(api, id)
        assert (run["reason"], run["message"]) == ("ENGINE_FAILURE", "Exit code 1.")
        assert (run["attempts"], count(api, id, "run_retried")) == (2, 1)
        assert log.count('File "work.py"') == log.count("KeyError: 'unheard of'") == 2
        assert not any(str(folder) in log for folder in (ROOT, sys.prefix, tmp_path))
        assert "/work.py" in caplog.text  # the operator sees it all
        assert_nothing_is_left(store.folder)


def test_a_worker_that_hangs_before_it_has_begun_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(launchers, "_GRACE_S", 0)
    monkeypatch.setattr(launchers, "worker_command", lambda _: ["sh", "-c", "sleep 600"])
    with serving(tmp_path, time_limit_s=0.3) as served:
        run = served.admin.until(served.admin.submit(), "failed")
        assert (run["reason"], run["attempts"]) == ("TIME_LIMIT", 1)
        assert_nothing_is_left(tmp_path)


def test_a_worker_yields_to_the_service_and_gets_none_of_its_signals(tmp_path):
    with serving(tmp_path) as served:
        simulating(served.admin, served.admin.submit(SLOW))
        (pid,) = processes(tmp_path)
        assert os.getpriority(os.PRIO_PROCESS, pid) == min(os.nice(0) + 10, 19)
        assert os.getsid(pid) == os.getsid(0)  # Linux may weigh priorities only within a session
        assert os.getpgid(pid) == pid


def test_a_run_that_the_service_cannot_set_up_is_not_stuck(tmp_path):
    with serving(tmp_path) as served:
        api = served.tenant(max_running=0)
        id = api.submit()
        (served.store.work / id).write_text("in the way")
        change(served.store, tenants, api.tenant_id, max_running=1)
        assert api.until(id, "failed")["reason"] == "INTERNAL"


def test_tenants_take_turns_however_many_runs_each_has_waiting(serve, monkeypatch):
    monkeypatch.setattr(launchers, "worker_command", lambda _: ["false"])
    with serve(workers=1, attempts=1) as served:
        apis = {name: served.tenant(max_running=0) for name in "abc"}
        ids = [(name, apis[name].submit()) for name in "aaaabbc"]
        with served.store.db.write() as db:
            db.execute(tenants.update(), {"max_running": 9})
        ended = sorted((apis[name].until(id)["finished_at"], name, id) for name, id in ids)
    assert "".join(name for _, name, _ in ended) == "abcabaa"
    assert [id for _, name, id in ended if name == "a"] == [id for _, id in ids[:4]]


def test_a_free_worker_goes_to_the_tenant_that_has_fewest(serve, monkeypatch):
    monkeypatch.setattr(launchers, "worker_command", lambda _: ["sh", "-c", "sleep 600"])
    with serve(workers=2) as served:
        a, b = served.tenant(), served.tenant()
        _, second, third = a.submit(), a.submit(), a.submit()
        a.until(second, "starting")
        late = b.submit()
        assert b.ok("GET", f"/v1/runs/{late}")["reason"] == "WaitingForWorker"
        a.ok("POST", f"/v1/runs/{second}/cancel")
        b.until(late, "starting")
        assert a.ok("GET", f"/v1/runs/{third}")["status"] == "pending"


def test_runs_of_144_gpus_submitted_at_once_give_what_simrun_gives(api):
    request = {"pod_id": "ualink-144", "workload_id": "llm-144", "until": "20ms"}
    requests = [request | {"mode": mode} for mode in ("push", "pull")]
    ids = submit_at_once(api, requests * 3)
    digests = [api.until(id, "succeeded")["summary"]["digest"] for id in ids]
    assert digests == list(map(digest_of, requests)) * 3
    assert len(set(digests)) == 2
