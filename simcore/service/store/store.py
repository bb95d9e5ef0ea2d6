"""Opens the data folder and its database, and removes from them what has expired."""

import fcntl
import os
import secrets
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from simcore.errors import InputError, option
from simcore.io.atomic import atomic_file
from simcore.protocol import Flags
from simcore.service.settings import ARTIFACTS, SQLITE, Settings
from simcore.service.store import tables, usage
from simcore.service.store.artifact_cleanup import LiveArtifactStore
from simcore.service.store.artifact_store import Blob, sync_folder
from simcore.service.store.database import (
    DAY,
    SECOND,
    Connection,
    now,
    open_database,
)
from simcore.service.store.tables import artifacts, facts

_RESERVE_BYTES = 8 * 2**20
_UNCLAIMED_S = 3600  # the longest that an unclaimed file may wait for its row
_FACT = sa.select(facts.c.value).where(facts.c.name == sa.bindparam("name"))


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.folder = settings, settings.data.absolute()
        self.work, self._opened_s = self.folder / "work", time.time()
        self.secret_file = settings.secret_path.absolute()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.work.mkdir(mode=0o700, exist_ok=True)
        if not settings.database_url:
            (self.folder / SQLITE).touch(0o600)  # the folder may have been there, and open
        self.db = open_database(settings)
        try:
            self.db.migrate()
            with self.db.write() as connection:
                self.artifacts = self._open_artifacts(connection)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.db.engine.dispose()

    def _open_artifacts(self, connection: Connection) -> LiveArtifactStore:
        known = fact(connection, "secret_check")
        if not known and any((self.folder / ARTIFACTS).glob("??/*")):
            raise InputError(
                f"{self.folder} holds the artifacts of another database.",
                f"Give the {option('database_url')} that goes with it, "
                f"or another {option('data')}.",
            )
        if not known and not self.secret_file.exists():
            with atomic_file(self.secret_file, private=True) as file:
                file.write(f"{secrets.token_hex(32)}\n".encode())
            sync_folder(self.secret_file.parent)
        with suppress(FileNotFoundError, ValueError):
            secret = bytes.fromhex(self.secret_file.read_text())
            artifact_store = LiveArtifactStore(self.folder / ARTIFACTS, secret, self.db)
            check = artifact_store.secret_check
            if len(secret) == 32 and known in (None, check):
                set_fact(connection, "secret_check", check)
                return artifact_store
        cause = "is not" if self.secret_file.exists() else "is missing, and should hold"
        raise InputError(
            f"{self.secret_file} {cause} the secret of this database's artifacts.",
            f"Put the right one back, or check {option('data')} and {option('secret_file')}. "
            "It has 64 hex digits.",
        )

    def keep_reserve(self) -> None:
        """Room to record, on a full disk, that runs have failed."""
        reserve = self.folder / "reserve"
        with suppress(OSError):
            if not reserve.exists() or reserve.stat().st_size < _RESERVE_BYTES:
                disk = os.statvfs(self.folder)
                if disk.f_bavail * disk.f_frsize > 4 * _RESERVE_BYTES:
                    reserve.write_bytes(secrets.token_bytes(_RESERVE_BYTES))

    def free_reserve(self) -> None:
        (self.folder / "reserve").unlink(missing_ok=True)

    def detach(self, connection: Connection, owner_id: str) -> None:
        """Must precede deleting the owner's row. The files go when the claims are released."""
        blobs = attached(connection, owner_id).values()
        connection.execute(artifacts.delete().where(artifacts.c.owner_id == owner_id))
        usage.count(connection, owner_id, blobs, -1)
        for blob in blobs:
            self.artifacts.claim(blob.address)

    def expire(self, at: int | None = None) -> None:
        """A run's row and its headline figures stay, and so does the audit log."""
        at = at or now()
        with self.artifacts.claiming(), self.db.write() as connection:
            expired = sa.select(artifacts.c.owner_id).where(artifacts.c.expires < at).distinct()
            for owner_id in connection.scalars(expired).all():
                self.detach(connection, owner_id)
            for column, age in (
                (tables.sessions.c.expires, 0),
                (tables.answers.c.created, DAY),
                (tables.events.c.created, int(max(self.settings.keep_days, 30) * DAY)),
            ):
                connection.execute(column.table.delete().where(column < at - age))
        self.artifacts.sweep(max(self._opened_s, at / SECOND - _UNCLAIMED_S))


def lock_data_folder(stack: ExitStack, data: Path) -> None:
    """Keep any other service off a data folder, for as long as `stack` is open."""
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        fcntl.flock(stack.enter_context((data / "lock").open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"{data} is being served.", "Stop that service first.") from None


def fact(connection: Connection, name: str) -> Any:
    return connection.scalar(_FACT, {"name": name})


def set_fact(connection: Connection, name: str, value: Any) -> None:
    connection.execute(facts.delete().where(facts.c.name == name))
    connection.execute(facts.insert(), {"name": name, "value": value})


def flags(connection: Connection) -> Flags:
    return Flags(**fact(connection, "flags") or {})


def attach(
    connection: Connection, owner_id: str, blobs: dict[str, Blob], expires: int | None = None
) -> None:
    usage.count(connection, owner_id, blobs.values(), 1)
    for name, blob in blobs.items():
        row = {"owner_id": owner_id, "name": name, "expires": expires, **blob._asdict()}
        connection.execute(artifacts.insert(), row)


def attached(connection: Connection, owner_id: str) -> dict[str, Blob]:
    """A run's or a workload's artifacts, by name."""
    rows = connection.execute(artifacts.select().where(artifacts.c.owner_id == owner_id))
    found = {row.name: Blob(row.address, row.sha256, row.size) for row in rows}
    return dict(sorted(found.items()))
