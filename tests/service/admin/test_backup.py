"""`simrun admin`: backups are tested by restoring them."""

import errno
import json
import re
import shutil
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from simcore.service.admin import backup as backups
from simcore.service.admin import snapshot
from simcore.service.settings import Settings
from simcore.service.store import database, tables
from simcore.service.store.store import Store
from support import ROOT, serving
from support.serving import SLOW, refusal

STEP = (ROOT / "examples" / "step.yaml").read_bytes()


def where(data, url=None):
    return "--data", data, *(("--database-url", url) if url else ())


def back_up(simrun, served, *options):
    settings = served.store.settings
    location = where(settings.data, settings.database_url)
    done = simrun("admin", "backup", "backups", *location, *options)
    assert done.status == 0, done.err
    return max(Path("backups").glob("simcore-*"))


def upload(api, content=STEP):
    return api.ok("POST", "/v1/workloads", files={"file": ("private.yaml", content)})["id"]


def rows(store):
    with store.db.read() as db:
        return {
            table.name: db.execute(table.select().order_by(*table.primary_key)).all()
            for table in tables.metadata.sorted_tables
        }


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def small(simrun, tmp_path):
    """A running service on SQLite that has one artifact."""
    with serving.serving(tmp_path / "data") as served:
        served.workload = upload(served.admin)
        (served.artifact,) = served.store.artifacts.folder.glob("??/*")
        yield served


def test_a_backup_of_a_busy_service_restores_into_the_other_database(serve, simrun, postgresql):
    with serve(workers=1) as served:
        api, team = served.admin, served.tenant(max_running=0)
        viewer, lost = served.key(api, "viewer"), served.key(api, "editor")
        api.ok("DELETE", f"/v1/admin/keys/{api.ok('GET', '/v1/admin/keys')['items'][0]['id']}")
        done = api.until(api.submit(workload_id=upload(api), name="é 😀"), "succeeded")
        waiting = team.submit(workload_id=upload(team))
        under_way = api.until(api.submit(SLOW), "running")["id"]
        paths = [f"/v1/{kind}/{done['id']}" for kind in ("runs", "results")]
        paths += [f"{paths[0]}/artifacts/result.h5", f"{paths[0]}/events", "/v1/workloads"]
        answers, before = [api.get(path).content for path in paths], rows(served.store)
        made = back_up(simrun, served)
        assert api.ok("GET", "/v1/operator/dashboard")["last_backup_at"]
        api.ok("POST", f"/v1/runs/{under_way}/cancel")
        api.until(under_way, "cancelled")
        secret, on_sqlite = served.store.secret_file, served.store.db.is_sqlite
    saved = b"".join(files(made).values())
    for private in (STEP[:40], b"private.yaml"):
        assert private not in saved
    assert not re.search(rb"(?s)\x1f\x8b\x08\x00.{4}[\0\2\4][\3\xff]", saved)  # nor merely gzipped

    url = postgresql() if on_sqlite else None
    restored = simrun("admin", "restore", made, *where("new", url), "--keep-keys")
    assert (restored.status, restored.err) == (0, "")
    assert "1 run under way" in restored.out
    with closing(Store(Settings(Path("new"), url, secret))) as store:
        after = rows(store)
    for name in ("tenants", "keys", "workloads", "artifacts", "designs", "answers"):
        assert after[name] == before[name]
    assert [row for row in after["audit"] if row.action != "RESTORE"] == before["audit"]
    assert len(after["audit"]) == len(before["audit"]) + 1

    with serving.serving("new", database_url=url, secret_file=secret) as served:
        api, viewer = served.client(api.key), served.client(viewer.key)
        assert [viewer.get(path).content for path in paths] == answers
        assert refusal(served.client(lost.key).get("/v1/runs")) == (401, "UNAUTHENTICATED")
        assert api.until(under_way, "running")["attempts"] == 2
        api.ok("POST", f"/v1/runs/{under_way}/cancel")
        api.until(under_way, "cancelled")
        api.ok("PATCH", f"/v1/operator/tenants/{team.tenant_id}", json={"max_running": 1})
        again = served.client(team.key).until(waiting, "succeeded")
        assert again["summary"]["digest"] == done["summary"]["digest"]
        with pytest.raises(sa.exc.DBAPIError, match="append-only"), served.store.db.write() as db:
            db.execute(tables.audit.delete())


@pytest.mark.parametrize("keep", [False, True])
def test_a_restore_ends_all_keys_and_sign_ins_unless_told_to_keep_them(serve, simrun, keep):
    with serve() as served:
        api, team, browser = served.admin, served.tenant(), served.client()
        name = team.ok("GET", "/v1/session")["tenant"]
        browser.ok("POST", "/v1/session", json={"key": team.key})
        location = where(served.store.folder, served.store.settings.database_url)
        token = simrun("admin", "key", *location, "--json").json["link"].partition("=")[2]
        made = back_up(simrun, served, "--with-secret")
    said = simrun("admin", "restore", made, "--data", "new", *["--keep-keys"] * keep).out
    with serving.serving("new") as served:
        users = [served.client(key) for key in (api.key, team.key, None)]
        users[-1].cookies = browser.cookies
        assert [user.get("/v1/runs").status_code for user in users] == [200 if keep else 401] * 3
        assert served.client().post("/v1/session", json={"key": token}).status_code == 401
        if not keep:
            command = re.search(rf"new key: simrun (.*)\nAdd --tenant NAME .*: {name}", said)[1]
            key = simrun(*command.split(), "--tenant", name, "--json").json["key"]
            assert served.client(key).ok("GET", "/v1/session")["tenant"] == name


def test_results_that_expired_since_the_backup_outlast_the_first_start(small, simrun, monkeypatch):
    api = small.tenant(max_running=0)
    run = api.submit(workload_id=upload(api))
    api.ok("POST", f"/v1/runs/{run}/cancel")
    made, clock = back_up(simrun, small, "--with-secret"), time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: clock() + 40 * database.DAY * 1000)
    assert simrun("admin", "restore", made, "--data", "new").status == 0
    with closing(Store(Settings(Path("new")))) as store:
        for days, kept in ((6, True), (8, False)):
            store.expire(database.now() + days * database.DAY)
            assert (run in {row.owner_id for row in rows(store)["artifacts"]}) == kept


def test_a_default_backup_is_private_and_restores_after_the_disk_is_lost(simrun):
    with serving.serving("data") as served:
        upload(served.admin)
        made = back_up(simrun, served)
    shutil.rmtree("data")
    for command in ("verify", "restore"):
        assert simrun("admin", command, made, "--data", "new").err == ""
    for path in (made, *made.rglob("*"), *Path("new").rglob("*")):
        assert path.stat().st_mode & 0o077 == 0 or path.name == "lock", path
    with closing(Store(Settings(Path("new")))) as store:
        assert [store.artifacts.read(row.address) for row in rows(store)["artifacts"]] == [STEP]


def test_a_secret_that_the_operator_keeps_apart_stays_out(small, simrun):
    apart = shutil.copy(small.store.secret_file, "apart.key")
    for options in (["--secret-file", apart], ["--without-secret"]):
        done = simrun("admin", "backup", options[0][2:], "--data", small.store.folder, *options)
        assert "To restore it you need" in done.out
        assert Path(apart).read_bytes().strip() not in b"".join(files(options[0][2:]).values())
    assert (back_up(simrun, small, "--secret-file", apart, "--with-secret") / "secret.key").exists()


def test_the_secret_goes_to_no_disk_that_ignores_modes(small, simrun, monkeypatch):
    mkdir = Path.mkdir
    monkeypatch.setattr(
        Path, "mkdir", lambda path, mode=0, **how: mkdir(path, **how) or path.chmod(0o755)
    )
    done = simrun("admin", "backup", "backups", "--data", small.store.folder)
    assert (done.status, "--without-secret" in done.err) == (2, True)
    assert not any(files("backups").values())


def test_verify_checks_the_backups_own_secret_though_the_services_is_there(small, simrun):
    made = back_up(simrun, small, "--with-secret")
    (made / "secret.key").write_text("rot")
    done = simrun("admin", "verify", made, "--data", small.store.folder)
    assert (done.status, f"{made}/secret.key is not the right" in done.err) == (2, True)


def test_a_backup_is_of_one_moment_and_its_files_are_not_swept(serve, simrun, monkeypatch):
    with serve() as served:
        api, count = served.admin, snapshot.addresses_in
        first, later = upload(api), []

        def meanwhile(batch):
            if batch["table"] == "artifacts" and not later:  # `workloads` comes after it
                later.append(upload(api, b"ops: [{type: barrier}]"))
                api.ok("DELETE", f"/v1/workloads/{first}")
                sweep = threading.Thread(target=served.store.expire, args=[2**60])
                sweep.start()
                sweep.join()
            return count(batch)

        monkeypatch.setattr(snapshot, "addresses_in", meanwhile)
        made = back_up(simrun, served, "--with-secret")
    assert later
    assert simrun("admin", "restore", made, "--data", "new").err == ""
    with closing(Store(Settings(Path("new")))) as store:
        after = rows(store)
        assert [row.id for row in after["workloads"]] == [first]
        assert [store.artifacts.read(row.address) for row in after["artifacts"]] == [STEP]


def test_a_backup_restores_into_a_later_schema(small, simrun, new_database, monkeypatch):
    made = back_up(simrun, small, "--with-secret")
    with small.store.db.read() as db:
        revision = db.scalar(sa.text("SELECT version_num FROM alembic_version"))
    later = shutil.copytree(database.MIGRATIONS, Path("later").absolute())
    (later / "versions" / "later.py").write_text(
        f"from alembic import op\nrevision, down_revision = 'later', '{revision}'\n"
        "def upgrade(): op.execute('ALTER TABLE workloads RENAME COLUMN name TO title')\n"
    )
    url = new_database()
    with monkeypatch.context() as patch:
        patch.setattr(database, "MIGRATIONS", later)
        assert simrun("admin", "restore", made, *where("new", url)).status == 0
        with closing(Store(Settings(Path("new"), url))) as store, store.db.read() as db:
            assert db.scalar(sa.text("SELECT title FROM workloads")) == "step"
    # This simcore can save that database, though it can neither serve nor restore it.
    assert simrun("admin", "backup", "newer", "--with-secret", *where("new", url)).status == 0
    refused = simrun("admin", "restore", *Path("newer").glob("simcore-*"), "--data", "old")
    assert (refused.status, "newer simcore" in refused.err) == (2, True)


def test_a_restore_overwrites_nothing(small, simrun, postgresql):
    made, url = back_up(simrun, small, "--with-secret"), postgresql()
    assert simrun("admin", "restore", made, *where("used", url)).status == 0
    before = files("used")
    for target in (where(small.store.folder), where("used"), where("empty", url)):
        refused = simrun("admin", "restore", made, *target)
        assert (refused.status, "is not empty" in refused.err) == (2, True)
    assert files("used") == before
    assert small.admin.ok("GET", f"/v1/workloads/{small.workload}")
    with closing(Store(Settings(Path("used"), url))) as store:
        assert len(rows(store)["workloads"]) == 1


def test_a_damaged_backup_or_a_wrong_secret_restores_nothing(small, simrun, new_database):
    made, url = back_up(simrun, small, "--with-secret"), new_database()

    def refused(cause, *options):
        for command in ("verify", "restore"):
            done = simrun("admin", command, made, *where("new", url), *options)
            assert (done.status, cause in done.err) == (2, True), done.err
        assert {path.name for path in Path("new").glob("*")} <= {"lock"}

    for file in [*made.glob("artifacts/??/*"), made / "backup.json"]:
        content = file.read_bytes()
        file.write_bytes(content[:-2])
        refused(f"{file} is damaged")
        file.unlink()
        refused(file.name)
        file.write_bytes(content)
    Path("other.key").write_text("00" * 32)
    refused("not the right secret", "--secret-file", "other.key")
    (made / "secret.key").rename("apart.key")
    refused("The secret is needed")
    assert f"Name one, such as {made}" in simrun("admin", "restore", "backups").err
    for command in ("verify", "restore"):
        done = simrun("admin", command, made, *where("new", url), "--secret-file", "apart.key")
        assert done.status == 0, done.err


def test_only_a_whole_backup_replaces_older_ones(small, simrun, monkeypatch):
    first = back_up(simrun, small)
    assert first.stat().st_mode & 0o077 == 0
    other = shutil.copytree(first, first.with_name("simcore-20010101T000000Z"))
    contents = json.loads((other / "backup.json").read_text()) | {"secret_check": "another's"}
    (other / "backup.json").write_text(json.dumps(contents))
    before = files("backups")
    with monkeypatch.context() as patch:

        def full(*_):
            raise OSError(errno.ENOSPC, "No space left on device")

        patch.setattr(backups, "sync_tree", full)
        failed = simrun("admin", "backup", "backups", "--data", small.store.folder, "--keep", 1)
    assert (failed.status, "No space" in failed.err, files("backups")) == (2, True, before)

    second, third = back_up(simrun, small), back_up(simrun, small, "--keep", 2)
    assert sorted(Path("backups").glob("simcore-*")) == [other, second, third]
    assert next(third.glob(f"*/*/{small.artifact.name}")).stat().st_nlink == 2


def test_an_artifact_that_the_store_lost_is_named_and_stops_no_backup(small, simrun):
    small.artifact.write_bytes(b"rot")
    done = simrun("admin", "backup", "backups", "--data", small.store.folder, "--with-secret")
    assert (done.status, "lacks 1 artifact" in done.err) == (0, True)
    (made,) = Path("backups").glob("simcore-*")
    assert small.artifact.name in (made / "backup.json").read_text()
    restored = simrun("admin", "restore", made, "--data", "new")
    assert (restored.status, "lacks 1 artifact" in restored.err) == (0, True)


def test_each_command_prints_json(small, simrun):
    location, first = where(small.store.folder), back_up(simrun, small)
    made = simrun(
        "admin", "backup", "backups", *location, "--with-secret", "--keep=1", "--json"
    ).json
    (folder,) = map(str, Path("backups").glob("simcore-*"))
    same = {"backup": folder, "artifacts": 1, "damaged": 0}
    assert made == same | {"removed": [str(first)]}
    assert simrun("admin", "verify", folder, "--json").json == same
    restored = simrun("admin", "restore", folder, "--data", "new", "--json")
    assert restored.json == same | {"runs_requeued": 0, "keys_revoked": 1}
    key = simrun("admin", "key", *location, "--role=viewer", "--json").json["key"]
    assert small.client(key).ok("GET", "/v1/session")["role"] == "viewer"


def test_a_lost_key_is_replaced_while_the_service_runs(serve, simrun):
    with serve() as served:
        location = where(served.store.folder, served.store.settings.database_url)
        team = served.tenant().ok("GET", "/v1/session")["tenant"]
        for options, operator in ((), True), (("--tenant", team, "--role", "editor"), False):
            printed = simrun("admin", "key", *location, "--url", served.url, *options).out
            key, token = re.search(rf"now: (\S+)\n.* {served.url}/#token=(\S+)", printed).groups()
            session = served.client(key).ok("GET", "/v1/session")
            assert (session["operator"], session["tenant"] == team) == (operator, not operator)
            assert served.client().post("/v1/session", json={"key": token}).status_code == 201
        audit = served.admin.ok("GET", "/v1/admin/audit")["items"]
        assert [entry["key_name"] for entry in audit].count("simrun admin") == 1
        assert team in simrun("admin", "key", *location, "--tenant", "nobody").err
        assert simrun("admin", "key", *location, "--name", "").status == 2


def test_a_scrapers_key_reads_the_metrics_and_nothing_else(small, simrun):
    command = "admin", "key", "--data", small.store.folder, "--role=metrics"
    scraper = small.client(simrun(*command).out.split()[-1])
    assert "simcore_workers" in scraper.get("/metrics").text
    assert refusal(scraper.get("/v1/workloads")) == (403, "FORBIDDEN")
    assert refusal(scraper.post("/v1/session", json={"key": scraper.key})) == (403, "FORBIDDEN")
    team = small.tenant().ok("GET", "/v1/session")["tenant"]
    assert "Leave out --tenant" in simrun(*command, "--tenant", team).err


@pytest.mark.parametrize("command", [["key"], ["backup", "backups"]])
def test_a_mistyped_folder_becomes_no_store(simrun, command):
    Path("empty").mkdir()
    sqlite3.connect("empty/simcore.db").close()
    for data in ("absent", "empty"):
        done = simrun("admin", *command, "--data", data)
        assert (done.status, "no service's store" in done.err) == (2, True)
    assert [path.name for path in Path().iterdir()] == ["empty"]
