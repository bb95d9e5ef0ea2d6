"""The migrations, and the stores that earlier releases left."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import simcore
from simcore.errors import InputError
from simcore.service.settings import Settings
from simcore.service.store import database
from simcore.service.store.store import Store
from simcore.service.store.tables import metadata
from support import serving

RELEASES = sorted(
    file.parent for file in Path(__file__).parents[1].glob("releases/*/expected.json")
)


def test_the_migrations_give_exactly_the_tables(new_database, tmp_path):
    with closing(Store(Settings(tmp_path, new_database()))) as store, store.db.read() as db:
        context = MigrationContext.configure(db, opts={"compare_server_default": True})
        assert compare_metadata(context, metadata) == []
        inspector = sa.inspect(db)
        for name, table in metadata.tables.items():  # Alembic does not compare these
            found = inspector.get_pk_constraint(name)["constrained_columns"]
            assert found == table.primary_key.columns.keys()


def test_a_newer_database_is_refused_and_left_alone(new_database, tmp_path):
    settings = Settings(tmp_path, new_database())
    with closing(Store(settings)) as store:
        with store.db.write() as db:
            db.execute(sa.text("UPDATE alembic_version SET version_num = '999'"))
        with pytest.raises(InputError, match="newer simcore"):
            Store(settings)
        with store.db.read() as db:
            assert db.scalar(sa.text("SELECT version_num FROM alembic_version")) == "999"


def test_a_migration_that_fails_changes_nothing(new_database, tmp_path, monkeypatch):
    settings = Settings(tmp_path / "data", new_database())
    later = shutil.copytree(database.MIGRATIONS, tmp_path / "later")
    with closing(Store(settings)) as store, store.db.read() as db:
        revision = db.scalar(sa.text("SELECT version_num FROM alembic_version"))
    (later / "versions" / "later.py").write_text(
        f"from alembic import op\nrevision, down_revision = 'later', '{revision}'\n"
        "def upgrade(): op.drop_table('adoption'); op.drop_table('absent')\n"
    )
    with monkeypatch.context() as patch:
        patch.setattr(database, "MIGRATIONS", later)
        with pytest.raises(InputError, match="absent"):
            Store(settings)
    with closing(Store(settings)) as store, store.db.read() as db:
        assert sa.inspect(db).has_table("adoption")


def test_a_store_that_is_not_yet_migrated_gives_a_key_and_a_backup(simrun):
    data = shutil.copytree(RELEASES[0], Path("data"))
    with closing(sqlite3.connect(data / "simcore.db")) as db:
        db.executescript((data / "simcore.sql").read_text())
    for command in (["key"], ["backup", "backups"]):
        done = simrun("admin", *command, "--data", data)
        assert (done.status, done.err) == (0, "")


def within(old, new):
    """A later release may add keys, and items anywhere in a list: this clock may be behind."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        rest = iter(new)
        return all(any(within(item, other) for other in rest) for item in old)
    return old == new


@pytest.mark.parametrize("form", ["data folder", "backup"])
def test_the_store_of_every_release_opens(form, simrun, request):
    assert RELEASES
    for release in RELEASES:
        data, url = Path(release.name), None
        if form == "backup":
            url = request.getfixturevalue("postgresql")()
            where = "--data", data, "--database-url", url
            done = simrun("admin", "restore", release, *where, "--keep-keys")
            assert done.status == 0, done.err
        else:
            shutil.copytree(release, data)
            with closing(sqlite3.connect(data / "simcore.db")) as db:
                db.executescript((release / "simcore.sql").read_text())
        old = json.loads((release / "expected.json").read_text())
        with serving.serving(data, database_url=url, keep_days=old["keep_days"]) as served:
            api = served.client(old["test_key"])
            for path, answer in old["answers"].items():
                assert within(answer, api.ok("GET", f"/v1/{path}")), path
            for artifact in old["answers"][path := f"runs/{old['done']}/artifacts"]["items"]:
                content = api.get(f"/v1/{path}/{artifact['name']}").content
                assert hashlib.sha256(content).hexdigest() == artifact["sha256"]
            api.ok("PATCH", f"/v1/operator/tenants/{old['tenant']}", json={"max_running": 1})
            api.until(old["pending"], "succeeded")
            before, after = (
                api.ok("GET", f"/v1/results/{old[run]}") for run in ("done", "pending")
            )
            assert after["digest"] == before["digest"]  # it was queued with the same pod
            assert api.ok("GET", f"/v1/compare?a={old['done']}&b={old['pending']}")


def test_the_first_releases_saved_pod_becomes_typical_and_its_stg_totals_double(tmp_path):
    data = shutil.copytree(release := RELEASES[0], tmp_path / "data")
    old = json.loads((release / "expected.json").read_text())
    with closing(sqlite3.connect(data / "simcore.db")) as db, db:
        db.executescript((release / "simcore.sql").read_text())
        ((workload, text),) = db.execute("SELECT id, summary FROM workloads")
        one_byte = ["STG states sizes in elements, and each is taken as one byte. Give the width."]
        db.execute(
            "UPDATE workloads SET summary = ?",
            [json.dumps(json.loads(text) | {"warnings": one_byte})],
        )
    with serving.serving(data, keep_days=old["keep_days"]) as served:
        api = served.client(old["test_key"])
        (pod,) = api.ok("GET", "/v1/scaleup/pods")["items"]
        assert simcore.Pod(**pod["spec"]).software == "typical"
        assert api.ok("GET", f"/v1/runs/{old['done']}")["pod"]["runtime"] is None
        summary = api.ok("GET", f"/v1/workloads/{workload}")["summary"]
        assert summary["sends"]["bytes"] == 2 * json.loads(text)["sends"]["bytes"] > 0
        assert "16 bits" in summary["warnings"][0]
        assert summary["warning_codes"] == [{"code": "UNCODED", "params": {}}]
        result = api.ok("GET", f"/v1/results/{old['done']}")
        assert len(result["warning_codes"]) == len(result["warnings"])
