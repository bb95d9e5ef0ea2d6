"""Files go as soon as nothing needs them, and a tenant stores no more than its quota."""

import errno
import io
import json
import shutil
import socket
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

from simcore.service.http_errors import HttpError
from simcore.service.settings import Settings
from simcore.service.store.database import DAY, Database, now, upgrade
from simcore.service.store.store import Store
from simcore.service.workers import queue, tasks
from simcore.service.workers.stripping import STRIPPED
from support import serving
from support.serving import PATIENCE_S, QUICK, eventually, refusal

KIB, GIB = 2**10, 2**30
RELEASE = Path(__file__).parents[1] / "releases" / "0.1.0"
SCENARIO = {"manifests": [{"name": "a.yaml", "content": "kind: Node"}]}


@pytest.fixture(scope="module")
def served(new_database, tmp_path_factory):
    """Of its own, so that no other test's run adds files meanwhile."""
    with serving.serving(tmp_path_factory.mktemp("data"), database_url=new_database()) as served:
        yield served


@pytest.fixture(autouse=True)
def reader(monkeypatch):
    """Stands in for the process that reads an input. It refuses one that says `bad`."""

    def answer(attempt):
        job = json.loads((attempt.job / "job.json").read_text())
        for hook in hooks:
            hook()
        if "archive" in job:
            shutil.copy(job["archive"], attempt.output / STRIPPED)
        if "texts" in job:
            (attempt.output / STRIPPED).write_text(json.dumps(job["texts"]))
        if any(b"bad" in file.read_bytes() for file in attempt.job.glob("input/workload/*")) or (
            "bad" in str(job.get("texts"))
        ):
            raise HttpError(422, "BAD_INPUT", "It is bad.")
        summary = {"name": "w", "format": "simcore", "ranks": 8, "least_ranks": 8}
        return {"warnings": []} | ({} if "texts" in job else summary)

    hooks = []
    monkeypatch.setattr(tasks, "_answer", answer)
    return hooks


def files(served):
    return set(served.store.artifacts.folder.glob("??/*"))


def upload(api, content, **options):
    return api.post("/v1/workloads", files={"file": ("w.yaml", content)}, **options)


def stored(served, api):
    return served.admin.ok("PATCH", f"/v1/operator/tenants/{api.tenant_id}", json={})[
        "stored_bytes"
    ]


def set_quota(served, api, size):
    served.admin.ok(
        "PATCH", f"/v1/operator/tenants/{api.tenant_id}", json={"max_storage_bytes": size}
    )


@contextmanager
def begun(api, length):
    """A connection that has sent an upload's headers and none of its body."""
    with socket.create_connection(("127.0.0.1", api.base_url.port), PATIENCE_S) as connection:
        connection.sendall(
            f"POST /v1/workloads HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {api.key}\r\n"
            "Content-Type: multipart/form-data; boundary=b\r\nExpect: 100-continue\r\n"
            f"Content-Length: {length}\r\n\r\n".encode()
        )
        yield int(connection.recv(12, socket.MSG_WAITALL).split()[1])


def test_what_is_refused_or_only_checked_leaves_no_file(served):
    api, once = served.tenant(max_pending=0), {"Idempotency-Key": "k"}
    assert upload(api, b"first", headers=once).status_code == 201
    before = files(served)
    bad = {"manifests": [{"name": "a.yaml", "content": "bad"}]}
    for status, request in (
        (422, lambda: upload(api, b"bad")),
        (422, lambda: api.post("/v1/workloads", files=[("file", (n, b"bad")) for n in "ab"])),
        (409, lambda: upload(api, b"second", headers=once)),
        (409, lambda: upload(api, b"first", headers=once, params={"name": "b"})),  # its file stays
        (422, lambda: api.post("/v1/runs", json=bad)),
        (429, lambda: api.post("/v1/runs", json=SCENARIO)),
        (200, lambda: api.post("/v1/runs/validate", json=bad)),
        (200, lambda: served.key(api, "viewer").post("/v1/runs/validate", json=SCENARIO)),
    ):
        assert (request().status_code, files(served)) == (status, before)
    assert not any(served.store.work.iterdir())


def test_a_refusal_leaves_the_file_that_an_equal_upload_still_needs(served, api, reader):
    def refuse_the_same():
        reader[:] = [lambda: 1 / 0]
        assert upload(api, b"same").status_code == 500

    before = files(served)
    reader.append(refuse_the_same)
    assert upload(api, b"same").status_code == 201
    (file,) = files(served) - before
    assert served.store.artifacts.read(file.name) == b"same"


def test_a_backup_delays_the_removal_only_of_files_that_it_may_name(served, api):
    before, made = files(served), upload(api, b"named").json()
    named = files(served)
    with served.store.artifacts.held():
        assert upload(api, b"bad").status_code == 422
        api.ok("DELETE", f"/v1/workloads/{made['id']}")
        assert (files(served), stored(served, api)) == (named, 0)
    served.store.expire()
    assert files(served) == before


def test_a_start_removes_what_a_killed_service_left(serve):
    with serve() as served:
        assert upload(served.admin, b"named").status_code == 201
        named = files(served)
        loose = served.store.artifacts.path(
            served.store.artifacts.put("a", io.BytesIO(b"x")).address
        )
        loose.with_suffix(".0.tmp").touch()
    with serve() as served:
        assert files(served) == named


def test_deleting_frees_room_at_once_and_a_shared_file_counts_once(served):
    api, before = served.tenant(max_storage_bytes=100 * KIB, max_running=0), files(served)
    first, twin = (upload(api, b"x" * 40 * KIB).json()["id"] for _ in range(2))
    run = api.submit(workload_id=first)
    assert stored(served, api) == 40 * KIB
    assert refusal(refused := upload(api, b"x" * 70 * KIB)) == (413, "STORAGE_QUOTA")
    assert "stores 40 KiB, and may store 100 KiB" in refused.text
    assert upload(other := served.tenant(), b"x" * 70 * KIB).status_code == 201
    assert stored(served, other) == 70 * KIB
    for id in (first, twin):
        api.ok("DELETE", f"/v1/workloads/{id}")
    api.ok("POST", f"/v1/runs/{run}/cancel")
    assert api.get(f"/v1/runs/{run}/artifacts/input/workload/w.yaml").content == b"x" * 40 * KIB
    api.ok("DELETE", f"/v1/runs/{run}")
    assert (stored(served, api), len(files(served) - before)) == (0, 1)  # the other tenant's
    assert upload(api, b"x" * 70 * KIB).status_code == 201


def test_an_upload_is_refused_before_its_body_and_holds_its_room_while_under_way(served):
    api = served.tenant(max_storage_bytes=100 * KIB)
    with begun(api, 101 * KIB) as status:
        assert status == 413
    form = b'--b\r\nContent-Disposition: form-data; name="file"; filename="w"\r\n\r\n'
    unsized = api.post(
        "/v1/workloads",
        content=iter([form, b"x" * 101 * KIB]),  # it never ends, so this is no check at the end
        headers={"Content-Type": "multipart/form-data; boundary=b"},
    )
    assert refusal(unsized) == (413, "STORAGE_QUOTA")
    with begun(api, 60 * KIB) as status:
        assert (status, refusal(upload(api, b"x" * 60 * KIB))) == (100, (429, "BUSY"))
    eventually(lambda: upload(api, b"x" * 60 * KIB).status_code == 201)  # the first broke off
    assert stored(served, api) == 60 * KIB


def test_the_quota_is_checked_again_when_the_upload_is_stored(served, api, reader):
    before = files(served)
    reader.append(lambda: set_quota(served, api, KIB))
    assert refusal(upload(api, b"x" * 2 * KIB)) == (413, "STORAGE_QUOTA")
    assert (files(served), stored(served, api)) == (before, 0)


def test_a_retry_gets_its_first_answer_though_the_quota_is_full(served):
    api, once = served.tenant(max_storage_bytes=100 * KIB), {"Idempotency-Key": "k"}
    first, again = (upload(api, b"x" * 90 * KIB, headers=once) for _ in range(2))
    assert (again.status_code, again.json()) == (201, first.json())


def test_results_count_and_are_never_dropped_but_further_runs_wait(serve):
    with serve(workers=1) as served:
        api = served.tenant(max_storage_bytes=1, max_running=0)
        first, second = api.submit(), api.submit()
        served.admin.ok("PATCH", f"/v1/operator/tenants/{api.tenant_id}", json={"max_running": 1})
        api.until(first, "succeeded")
        kept = api.ok("GET", f"/v1/runs/{first}/artifacts")["items"]
        assert stored(served, api) == sum(artifact["size_bytes"] for artifact in kept) > 1
        assert refusal(api.post("/v1/runs", json=QUICK)) == (413, "STORAGE_QUOTA")
        waiting = api.ok("GET", f"/v1/runs/{second}")
        assert (waiting["reason"], "storage" in waiting["message"]) == ("QuotaExceeded", True)
        with served.store.db.read() as db:
            assert queue.next_to_start(db, 1, {}) is None
        api.ok("POST", f"/v1/runs/{second}/cancel")
        served.store.expire(now() + 31 * DAY)
        assert (stored(served, api), files(served)) == (0, set())


def test_a_publishing_that_fails_leaves_only_what_the_run_lists(tmp_path, monkeypatch):
    finish = queue.finish

    def full(db, run, status, *others, **values):
        if status == "succeeded":
            raise OSError(errno.ENOSPC, "No space left on device")
        return finish(db, run, status, *others, **values)

    monkeypatch.setattr(queue, "finish", full)
    with serving.serving(tmp_path) as served:
        run = served.admin.until(served.admin.submit(), "failed")["id"]
        kept = served.admin.ok("GET", f"/v1/runs/{run}/artifacts")["items"]
        assert len(files(served)) == len(kept)


def test_a_file_deleted_while_a_request_waits_for_it_is_no_damage(served, api):
    before, made = files(served), upload(api, b"brief").json()
    (file,) = files(served) - before
    api.ok("DELETE", f"/v1/workloads/{made['id']}")
    with pytest.raises(HttpError, match="no such artifact"):
        served.store.artifacts.read(file.name)


@pytest.mark.parametrize(("size", "quota"), [(887, 20 * GIB), (30 * GIB, 60 * GIB + 2 * 108_926)])
def test_the_upgrade_counts_what_is_stored_and_leaves_room(new_database, tmp_path, size, quota):
    """The sample has 108,926 bytes of results, and a workload that two runs share."""
    data, url = shutil.copytree(RELEASE, tmp_path / "data"), new_database()
    with closing(sqlite3.connect(data / "simcore.db")) as old:
        old.executescript((RELEASE / "simcore.sql").read_text())
        old.execute("UPDATE artifacts SET size = ? WHERE size = 887", [size])
        old.commit()
        if url:
            with (database := Database(url)).write() as db:
                upgrade(db, "001")
                for name in ("facts", "tenants", "workloads", "runs", "artifacts"):
                    table = sa.Table(name, sa.MetaData(), autoload_with=db)
                    db.execute(
                        table.insert().values(old.execute(f"SELECT * FROM {name}").fetchall())
                    )
            database.engine.dispose()
    with closing(Store(Settings(data, url))) as store, store.db.read() as db:
        found = db.execute(sa.text("SELECT stored_bytes, max_storage_bytes FROM tenants")).one()
    assert found == (size + 108_926, quota)


def test_a_dry_run_knows_that_the_quota_is_full(served):
    api = served.tenant(max_storage_bytes=KIB)
    assert api.ok("POST", "/v1/runs/validate", json=QUICK)["valid"]
    assert upload(api, b"x" * 600).status_code == 201
    set_quota(served, api, 600)
    assert api.ok("POST", "/v1/runs/validate", json=QUICK)["errors"][0]["code"] == "STORAGE_QUOTA"
