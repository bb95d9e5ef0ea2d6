"""Connections and transactions. Writers take turns, so both databases behave alike."""

import errno
import os
import re
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from simcore.errors import InputError, option
from simcore.service.settings import SQLITE, Settings

Connection = sa.Connection
Row = sa.Row[Any]

SECOND = 10**6
DAY = 86_400 * SECOND
ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
MIGRATIONS = Path(__file__).with_name("migrations")

_WRITERS = 0x51AC07E  # PostgreSQL's advisory lock
_EPOCH = datetime.fromtimestamp(0, UTC)
_MOUNTS = Path("/proc/self/mountinfo")
_NETWORK_FILE_SYSTEMS = re.compile(
    r"nfs4?|cifs|smb3|afs|lustre|gpfs|beegfs|ceph|panfs|wekafs|pvfs2|gfs2|ocfs2"
    r"|fuse\.(sshfs|glusterfs|ceph(-fuse)?|daos|juicefs|quobyte|s3fs|gcsfuse|rclone)"
)


def now() -> int:
    return time.time_ns() // 1000


def moment(microseconds: int | None) -> Any:
    return None if microseconds is None else _EPOCH + timedelta(microseconds=microseconds)


class Database:
    def __init__(self, url: str | sa.URL) -> None:
        try:
            parsed = sa.make_url(url)
            self.is_sqlite = parsed.get_backend_name() == "sqlite"
            if parsed.get_backend_name() in ("postgres", "postgresql"):
                # Part of the password would be looked up as a host, and named in the error.
                if str(url).count("@") > 1 or "password=" in (parsed.password or ""):
                    raise ValueError
                query = {"connect_timeout": "10", **parsed.query, "client_encoding": "utf8"}
                parsed = parsed.set(drivername="postgresql+psycopg", query=query)
            elif not self.is_sqlite:
                raise ValueError
            self.engine = sa.create_engine(
                parsed, pool_size=10, max_overflow=40, pool_pre_ping=not self.is_sqlite,
                hide_parameters=True,
            )  # fmt: skip
        except (sa.exc.ArgumentError, ValueError, TypeError, ImportError):
            raise InputError(
                f"{option('database_url')} is no URL of a PostgreSQL database or an SQLite file.",
                "Write it as in postgresql://user:password@host/database, with %40 for an @.",
            ) from None
        self._turn = threading.Lock()
        self._last = 0
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _set_up_sqlite)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, alone among the writers of all processes. Do not nest it."""
        with self._turn, self.engine.begin() as connection:
            lock = f"SELECT pg_advisory_xact_lock({_WRITERS})"
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else lock)
            connection.info["database"] = self
            yield connection

    def migrate(self) -> None:
        """Bring the schema up to date: all the way, or not at all."""
        if self.is_sqlite:
            file = Path(self.engine.url.database or "").absolute()
            with suppress(OSError):  # SQLite reports what is wrong with the path
                file.touch(0o600)
                _require_local(file)
        try:
            with self.write() as connection:
                upgrade(connection)
        except sa.exc.DBAPIError as error:
            raise InputError(
                f"The database cannot be opened: {str(error.orig).strip().splitlines()[0]}",
                f"Check {option('database_url')} and {option('data')}. "
                "The database must be empty or simcore's own.",
            ) from None

    def next_time(self) -> int:
        """Inside `write`: the time, later than any given before, so that lists keep their order."""
        self._last = max(self._last + 1, now())
        return self._last


def open_database(settings: Settings) -> Database:
    sqlite = sa.URL.create("sqlite", database=str(settings.data.absolute() / SQLITE))
    return Database(settings.database_url or sqlite)


def upgrade(connection: Connection, revision: str = "head") -> None:
    from alembic import command, config, util

    options = config.Config(attributes={"connection": connection})
    options.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    try:
        command.upgrade(options, revision)
    except util.CommandError:
        raise InputError("The database is of a newer simcore.", "Upgrade simcore.") from None


def insert(connection: Connection, table: sa.Table, **values: Any) -> Row:
    """Add a row with a new id and the time."""
    return connection.execute(_inserting(table), fresh_row(connection) | values).one()


def fresh_row(connection: Connection) -> dict[str, Any]:
    return {"id": str(uuid.uuid4()), "created": connection.info["database"].next_time()}


@cache
def _inserting(table: sa.Table) -> sa.Executable:
    return table.insert().returning(table)


def is_full(error: BaseException) -> bool:
    """Whether a write failed for want of space, in a file or in either database."""
    cause = getattr(error, "orig", error)
    return (
        getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        or getattr(cause, "sqlite_errorname", None) == "SQLITE_FULL"
        or getattr(cause, "sqlstate", None) == "53100"
    )


def _require_local(file: Path) -> None:
    """The write-ahead log needs shared memory, and any journal needs locks and syncs that work."""
    device = file.stat().st_dev
    for mount in _MOUNTS.read_text(errors="replace").splitlines():
        kind = mount.partition(" - ")[2].partition(" ")[0]
        holds_it = f" {os.major(device)}:{os.minor(device)} /" in mount
        if holds_it and _NETWORK_FILE_SYSTEMS.fullmatch(kind):
            fix = f"Move {file.name}* to a local disk and name it"
            if not file.stat().st_size:  # just made; moved, it might replace the real one
                file.unlink()
                fix = "Name a file on a local disk"
            local = option("database_url", f"sqlite:////var/lib/simcore/{file.name}")
            raise InputError(
                f"{file} is on a network file system ({kind}), where SQLite can lose data.",
                f"{fix}, as in {local}, or use PostgreSQL. The data folder can stay.",
            )


def _set_up_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # the driver would begin transactions too late
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
    connection.create_function(
        "lower", 1, str.lower, deterministic=True
    )  # its own knows only ASCII
