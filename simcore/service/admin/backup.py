"""A backup is a folder, which gets its name only when it is whole and has been read back.

backup.json    a `Contents`
artifacts/     the store's files as they are, and the database's snapshot, encrypted like them
secret.key     unless the operator keeps it outside the data folder
"""

import fcntl
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Annotated, Literal

import pydantic

from simcore import __version__
from simcore.errors import InputError, option
from simcore.io.atomic import write_whole
from simcore.service.admin import console, snapshot
from simcore.service.http_errors import HttpError
from simcore.service.settings import ARTIFACTS, SECRET, Settings
from simcore.service.store.artifact_store import ArtifactStore, sync_folder
from simcore.service.store.database import moment, now
from simcore.service.store.journal import operator_as
from simcore.service.store.store import fact, set_fact

_CONTENTS, _PARTIAL = "backup.json", ".simcore-partial"
_SPOOL_BYTES = 2**28  # the snapshot is in clear, so it never goes to the backup's disk
_NAME = re.compile(r"simcore-\d{8}T\d{6}Z")
_Address = Annotated[str, pydantic.Field(pattern=r"^[0-9a-f]{64}$")]


class Contents(pydantic.BaseModel):
    format: Literal[1]
    simcore_version: str
    created_at: datetime
    secret_check: str
    database: _Address
    artifacts: int
    damaged: list[_Address]  # in the store already, and so left out


class Backup:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self.contents = Contents.model_validate_json((folder / _CONTENTS).read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            found = [path for path in folder.glob("simcore-*") if _NAME.fullmatch(path.name)]
            fix = f"Name one, such as {max(found)}." if found else f"A backup has a {_CONTENTS}."
            raise InputError(f"{folder} is no backup.", fix) from None
        except pydantic.ValidationError:
            cause = f"{folder / _CONTENTS} is damaged, or of a newer simcore."
            raise InputError(cause, "Use another backup, or upgrade simcore.") from None

    def secret(self, file: Path) -> bytes:
        """From `file` or, if there is none, from the backup."""
        included = self.folder / SECRET
        source = included if included.exists() and not file.exists() else file
        return console.read_secret(source, self.contents.secret_check, self.folder / ARTIFACTS)

    @property
    def has_secret(self) -> bool:
        return (self.folder / SECRET).exists()

    def batches(self, secret: bytes) -> Iterator[snapshot.Batch]:
        artifact_store = ArtifactStore(self.folder / ARTIFACTS, secret)
        self.require(artifact_store, self.contents.database)
        return snapshot.batches(artifact_store.pieces(self.contents.database))

    def addresses(self, secret: bytes) -> list[str]:
        named = set[str]().union(*map(snapshot.addresses_in, self.batches(secret)))
        return sorted(named.difference(self.contents.damaged))

    def verify(self, secret: bytes) -> None:
        artifact_store = ArtifactStore(self.folder / ARTIFACTS, secret)
        for address in self.addresses(secret):
            self.require(artifact_store, address)

    def require(self, artifact_store: ArtifactStore, address: str) -> None:
        if not _is_whole(artifact_store, address):
            file = self.folder / artifact_store.path(address).relative_to(
                artifact_store.folder.parent
            )
            raise InputError(f"{file} is damaged or missing.", "Use another backup.")


def back_up(
    settings: Settings, parent: Path, *, with_secret: bool | None = None, keep: int | None = None
) -> tuple[Backup, list[Path]]:
    """A new backup in `parent`, and the older ones that were removed to `keep` so many."""
    if with_secret is None:  # a secret in the data folder is lost with it
        with_secret = settings.secret_path.resolve().is_relative_to(settings.data.resolve())
    with console.existing(settings) as database:
        with database.read() as db:
            check = fact(db, "secret_check")
        folder = settings.data / ARTIFACTS
        secret = console.read_secret(settings.secret_path, check, folder)
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (parent / ".simcore-lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            stage, earlier = parent / _PARTIAL, _backups(parent, check)
            shutil.rmtree(stage, ignore_errors=True)  # that of one which was killed
            while (target := parent / backup_name(moment(at := now()))).exists():
                time.sleep(0.1)
            try:
                stage.mkdir(mode=0o700)
                live, copy = ArtifactStore(folder, secret), ArtifactStore(stage / ARTIFACTS, secret)
                with (
                    live.held(),
                    SpooledTemporaryFile(_SPOOL_BYTES, dir=str(settings.data)) as rows,
                ):
                    addresses = sorted(snapshot.dump(database, rows))
                    before = earlier[-1] / ARTIFACTS if earlier else None
                    damaged = [
                        address for address in addresses if not _save(address, live, copy, before)
                    ]
                    contents = Contents(
                        format=1,
                        simcore_version=__version__,
                        created_at=moment(at),
                        secret_check=check,
                        database=copy.put("backup", rows).address,
                        artifacts=len(addresses) - len(damaged),
                        damaged=damaged,
                    )
                if with_secret:
                    _add_secret(stage, secret)
                write_whole(stage / _CONTENTS, contents.model_dump_json(indent=2).encode() + b"\n")
                written = Backup(stage)
                written.require(copy, contents.database)
                if with_secret:
                    written.secret(stage / SECRET)
                make_private(stage)
                sync_tree(stage)
                stage.rename(target)
                sync_folder(parent)
                surplus = earlier[: max(len(earlier) + 1 - keep, 0)] if keep else []
                for old in surplus:
                    shutil.rmtree(old.rename(stage))
            except OSError as error:
                cause = f"The backup in {parent} failed: {error.strerror}."
                raise InputError(cause, "Free some space, or choose another folder.") from None
            finally:
                shutil.rmtree(stage, ignore_errors=True)
        with database.write() as db:
            set_fact(db, "last_backup", at)
            operator_as(db, "simrun admin").audit(db, "BACKUP", target.name)
    return Backup(target), surplus


def copy_file(source: Path, target: Path) -> None:
    """A missing one shows when the copy is checked."""
    target.parent.mkdir(exist_ok=True)
    if source.exists():
        shutil.copyfile(source, target)
        with target.open("rb") as file:
            os.fsync(file.fileno())


def backup_name(taken: datetime) -> str:
    return f"simcore-{taken:%Y%m%dT%H%M%SZ}"


def write_secret(file: Path, secret: bytes) -> None:
    with open(file, "x", opener=lambda path, how: os.open(path, how, 0o600)) as stream:
        print(secret.hex(), file=stream, flush=True)
        os.fsync(stream.fileno())
    sync_folder(file.parent)


def make_private(root: Path) -> None:
    """Each file too, so that a copy that keeps modes is private wherever it is put."""
    for path in (root, *root.rglob("*")):
        with suppress(PermissionError):  # some file systems have no modes
            path.chmod(0o700 if path.is_dir() else 0o600)


def sync_tree(root: Path) -> None:
    for folder, _, _ in os.walk(root):
        sync_folder(Path(folder))


def _add_secret(stage: Path, secret: bytes) -> None:
    if stage.stat().st_mode & 0o077:
        raise InputError(
            f"{stage.parent} does not keep file modes, so other users could read the secret.",
            f"Mount it with mode 700, or give {option('with_secret', False)} and keep the secret "
            "elsewhere.",
        )
    write_secret(stage / SECRET, secret)


def _save(address: str, live: ArtifactStore, copy: ArtifactStore, before: Path | None) -> bool:
    """Artifacts never change, so one that the last backup has takes no more room."""
    target = copy.path(address)
    if before:
        with suppress(OSError):
            target.parent.mkdir(exist_ok=True)
            target.hardlink_to(before / target.relative_to(copy.folder))
            if _is_whole(copy, address):
                return True
        target.unlink(missing_ok=True)
    copy_file(live.path(address), target)
    if not (whole := _is_whole(copy, address)):
        if _is_whole(live, address):
            raise InputError(f"{target} does not read back as written.", "Check that disk.")
        target.unlink(missing_ok=True)
    return whole


def _is_whole(artifact_store: ArtifactStore, address: str) -> bool:
    try:
        artifact_store.verify(address)
    except HttpError:
        return False
    return True


def _backups(parent: Path, check: str) -> list[Path]:
    """Those of the store with that secret, the oldest first."""
    found = []
    for path in sorted(parent.iterdir()):
        with suppress(InputError):
            named = _NAME.fullmatch(path.name) and not path.is_symlink()
            if named and Backup(path).contents.secret_check == check:
                found.append(path)
    return found
