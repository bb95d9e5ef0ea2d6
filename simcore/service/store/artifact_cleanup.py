"""The artifact store of a running service, which removes a file as soon as nothing needs it.

A file is needed while a row names it, or while it is claimed. A request, or the publishing of a
run, claims each file that it puts or detaches, and releases them all when it ends.
"""

import fcntl
import logging
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import sqlalchemy as sa

from simcore.service.http_errors import HttpError, not_found
from simcore.service.store.artifact_store import ArtifactStore
from simcore.service.store.database import Connection, Database
from simcore.service.store.tables import artifacts


class LiveArtifactStore(ArtifactStore):
    def __init__(self, folder: Path, secret: bytes, db: Database) -> None:
        super().__init__(folder, secret)
        self._db, self._lock = db, threading.Lock()
        self._current: ContextVar[list[str] | None] = ContextVar("claims", default=None)
        self._claims: Counter[str] = Counter()
        self._new: set[str] = set()  # no row has named them yet, so no backup is copying them
        self._released: set[str] = set()  # their removal waits for a backup or the database

    def begin_claims(self) -> list[str]:
        """Collects the claims of this thread or task, and of the pool's threads that it calls."""
        claimed: list[str] = []
        self._current.set(claimed)
        return claimed

    @contextmanager
    def claiming(self) -> Iterator[None]:
        outer, claimed = self._current.get(), self.begin_claims()
        try:
            yield
        finally:
            self._current.set(outer)
            self.release(claimed)

    def claim(self, address: str) -> None:
        if (claimed := self._current.get()) is not None:
            with self._lock:
                claimed.append(address)
                self._claims[address] += 1
                if self.path(address).exists():
                    self._new.discard(address)
                else:
                    self._new.add(address)

    def release(self, claimed: list[str]) -> None:
        """Never raises for the disk or the database: the next release tries again."""
        with self._lock:
            self._claims -= Counter(claimed)
            self._released.update(claimed)
            claimed.clear()
            if not self._released:
                return
        try:
            with self._db.write():
                pass  # waits for a commit whose answer was lost
            with self._lock:
                waiting = self._remove(self._released)
                self._new -= self._released
                self._released = waiting
        except (sa.exc.SQLAlchemyError, OSError) as error:
            logging.getLogger("simcore").warning("Unused files stay for now: %s", error)

    def sweep(self, before_s: float) -> None:
        """Remove what a killed service left: the unneeded files last written `before_s`."""
        for folder in self.folder.glob("??"):
            old = {file.name for file in folder.iterdir() if _written_s(file) < before_s}
            with self._db.read() as connection:  # most are named, and need no lock
                old = unnamed(connection, old)
            with self._lock:
                self._remove(old)

    def _remove(self, names: set[str]) -> set[str]:
        """Remove the unneeded ones. Returns those that a backup may still be copying."""
        names = {name for name in names if name.partition(".")[0] not in self._claims}
        if not names:
            return names
        with self._db.read() as connection:
            names = unnamed(connection, names)
        for name in names & self._new:
            self.path(name).unlink(missing_ok=True)
        with suppress(BlockingIOError), self.held(fcntl.LOCK_EX | fcntl.LOCK_NB):
            for name in names:
                self.path(name).unlink(missing_ok=True)
            return set()
        return names - self._new

    def _unreadable(self, address: str) -> HttpError:
        with self._db.read() as connection:
            deleted = unnamed(connection, [address]) and not self.path(address).exists()
        return not_found("artifact") if deleted else super()._unreadable(address)


def unnamed(connection: Connection, addresses: Iterable[str]) -> set[str]:
    """Those that no row names. By equality, since a database's locale may sort in its own way."""
    names, column = list(addresses), artifacts.c.address
    found = set(names)
    for start in range(0, len(names), 500):
        used = sa.select(column).where(column.in_(names[start : start + 500])).distinct()
        found.difference_update(connection.scalars(used))
    return found


def _written_s(file: Path) -> float:
    try:
        return file.stat().st_mtime
    except FileNotFoundError:
        return float("inf")
