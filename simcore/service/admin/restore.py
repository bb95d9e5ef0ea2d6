"""Makes a new store from a backup: all of it, or none."""

import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from simcore.errors import InputError, option
from simcore.service.admin import console, snapshot
from simcore.service.admin.backup import (
    Backup,
    backup_name,
    copy_file,
    make_private,
    sync_tree,
    write_secret,
)
from simcore.service.settings import ARTIFACTS, SECRET, SQLITE, Settings
from simcore.service.store.artifact_store import ArtifactStore, sync_folder
from simcore.service.store.database import DAY, SECOND, Connection, now
from simcore.service.store.journal import operator_as
from simcore.service.store.store import fact, lock_data_folder, set_fact
from simcore.service.store.tables import artifacts, keys, runs, sessions, tenants
from simcore.service.workers import queue

GRACE_DAYS = 7  # for artifacts that have expired since the backup


class Restored(NamedTuple):
    runs_requeued: int
    runs_extended: int
    keys_revoked: int
    other_tenants: list[str]  # the names of all but the operator's
    foreign_tables: set[str]  # left out as none of simcore's


def restore(backup: Backup, settings: Settings, *, keep_keys: bool = False) -> Restored:
    data, secret_file = settings.data, settings.secret_path
    secret = backup.secret(secret_file)
    _require_empty(data, secret_file)
    with ExitStack() as stack, ExitStack() as undo:
        lock_data_folder(stack, data)
        _require_empty(data, secret_file)  # again, now that no other can fill it
        undo.callback(_empty, data)
        if not settings.database_url:
            (data / SQLITE).touch(0o600)
        with console.connected(settings) as database, database.write() as db:
            if names := sa.inspect(db).get_table_names():
                raise _not_empty(f"The database is not empty: it has the table {min(names)}.")
            # Files first: should this be killed, `simrun serve` refuses a folder that has them.
            _copy_artifacts(backup, data, secret)
            foreign = snapshot.load(db, backup.batches(secret))
            others = (
                sa.select(tenants.c.name).where(~tenants.c.operator).order_by(tenants.c.created)
            )
            restored = Restored(
                runs_requeued=_resume(db, backup),
                runs_extended=_extend_expired(db, backup),
                keys_revoked=_end_access(db, keep_keys=keep_keys),
                other_tenants=list(db.scalars(others)),
                foreign_tables=foreign,
            )
            if not secret_file.exists():
                undo.callback(secret_file.unlink, missing_ok=True)
                write_secret(secret_file, secret)
        sync_folder(data)
        undo.pop_all()
    return restored


def _require_empty(data: Path, secret_file: Path) -> None:
    allowed = {"lock", "lost+found", SECRET, secret_file.name}
    if data.exists() and (others := {path.name for path in data.iterdir()} - allowed):
        raise _not_empty(f"{data} is not empty: it holds {min(others)}.")


def _not_empty(message: str) -> InputError:
    fix = f"Give an empty {option('data')} folder and an empty database."
    return InputError(message, f"A restore overwrites nothing. {fix}")


def _copy_artifacts(backup: Backup, data: Path, secret: bytes) -> None:
    source, target = (ArtifactStore(root / ARTIFACTS, secret) for root in (backup.folder, data))
    for address in backup.addresses(secret):
        copy_file(source.path(address), target.path(address))
        backup.require(target, address)
    make_private(target.folder)
    sync_tree(data)


def _resume(db: Connection, backup: Backup) -> int:
    """Runs that were under way have lost their workers. Their inputs are artifacts."""
    under_way = runs.select().where(runs.c.status.in_(queue.ACTIVE), ~runs.c.cancelling)
    rows = db.execute(under_way).all()
    for run in rows:
        queue.move(db, run, status="pending", started=None)
        queue.emit_event(db, run, "run_retried", "Restored from a backup. It will begin again.")
    set_fact(db, "last_backup", _taken(backup))
    if recorded := fact(db, "recorded"):  # the time since the backup was not all downtime
        set_fact(db, "recorded", recorded | {"at": now()})
    name = backup_name(backup.contents.created_at)
    operator_as(db, "simrun admin").audit(db, "RESTORE", name)
    return len(rows)


def _extend_expired(db: Connection, backup: Backup) -> int:
    """Or the first start would remove the results that an old backup was restored for."""
    since = artifacts.c.expires.between(_taken(backup), now())
    expired = db.scalars(sa.select(artifacts.c.owner_id).where(since).distinct()).all()
    for run_id in expired:
        queue.keep_until(db, run_id, now() + GRACE_DAYS * DAY)
    return len(expired)


def _end_access(db: Connection, *, keep_keys: bool) -> int:
    """The backup cannot know which keys have been revoked since, nor which links used."""
    if keep_keys:
        db.execute(sessions.delete().where(sessions.c.is_link))
        return 0
    db.execute(sessions.delete())
    return db.execute(keys.update().where(keys.c.revoked.is_(None)), {"revoked": now()}).rowcount


def _taken(backup: Backup) -> int:
    return int(backup.contents.created_at.timestamp() * SECOND)


def _empty(data: Path) -> None:
    shutil.rmtree(data / ARTIFACTS, ignore_errors=True)
    for file in data.glob(f"{SQLITE}*"):
        file.unlink()
