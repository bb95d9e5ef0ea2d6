"""Artifacts: immutable files, named by their content and encrypted with AES-256-GCM.

A file is `_MAGIC`, a salt from which its key is derived, and pieces of `_PIECE` bytes, the last of
them shorter. A piece's nonce is its number and whether it is the last, and its associated data is
the address. So pieces cannot be changed, moved, dropped or taken from another file.
"""

import fcntl
import hashlib
import hmac
import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import IO, NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from simcore.io.atomic import atomic_file
from simcore.service.http_errors import HttpError

_MAGIC = b"simcore artifact 1\n"
_SALT, _TAG, _PIECE = 32, 16, 2**20


class Blob(NamedTuple):
    address: str
    sha256: str
    size: int


class ArtifactStore:
    def __init__(self, folder: Path, secret: bytes) -> None:
        self.folder, self._secret = folder, secret
        folder.mkdir(exist_ok=True)

    @property
    def secret_check(self) -> str:
        """The secret's fingerprint, which the database and each backup keep."""
        return self.derive(b"check").hex()

    def derive(self, *purpose: bytes) -> bytes:
        return hmac.digest(self._secret, b"\0".join(purpose), "sha256")

    def path(self, address: str) -> Path:
        return self.folder / address[:2] / address

    def put(self, tenant_id: str, source: IO[bytes]) -> Blob:
        """Tenants share no file, so none can tell from the time it takes what another has."""
        source.seek(0)
        digest = hashlib.sha256()
        while piece := source.read(_PIECE):
            digest.update(piece)
        address = self.derive(b"address", tenant_id.encode(), digest.digest()).hex()
        blob, salt = Blob(address, digest.hexdigest(), source.tell()), secrets.token_bytes(_SALT)
        cipher, target = AESGCM(self.derive(b"key", salt)), self.path(address)
        target.parent.mkdir(exist_ok=True)
        self.claim(address)
        source.seek(0)
        # Afresh even if it is there, which mends a damaged one. The claim goes by the prefix.
        with atomic_file(target, prefix=f"{address}.") as file:
            file.write(_MAGIC + salt)
            for index in range(blob.size // _PIECE + 1):
                piece = source.read(min(_PIECE, blob.size - index * _PIECE))  # a log may grow
                file.write(cipher.encrypt(_nonce(index, len(piece)), piece, address.encode()))
        sync_folder(target.parent)
        sync_folder(self.folder)
        return blob

    def pieces(self, address: str) -> Iterator[bytes]:
        """The decrypted pieces, each authenticated before it is yielded."""
        try:
            with self.path(address).open("rb") as file:
                if file.read(len(_MAGIC)) != _MAGIC:
                    raise InvalidTag
                cipher = AESGCM(self.derive(b"key", file.read(_SALT)))
                for index in count():
                    sealed = file.read(_PIECE + _TAG)
                    yield cipher.decrypt(
                        _nonce(index, len(sealed) - _TAG), sealed, address.encode()
                    )
                    if len(sealed) < _PIECE + _TAG:
                        return
        except (InvalidTag, FileNotFoundError):
            raise self._unreadable(address) from None

    def verify(self, address: str) -> None:
        """Raise if the file is damaged or missing."""
        for _ in self.pieces(address):
            pass

    def read(self, address: str) -> bytes:
        return b"".join(self.pieces(address))

    def copy(self, address: str, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as file:
            file.writelines(self.pieces(address))

    @contextmanager
    def held(self, how: int = fcntl.LOCK_SH) -> Iterator[None]:
        """While the lock is held, no process removes a file that a row has named."""
        with (self.folder / "lock").open("a") as lock:
            fcntl.flock(lock, how)
            yield

    def claim(self, address: str) -> None:
        """Called before a file is written, for a store that also removes files."""

    def _unreadable(self, address: str) -> HttpError:
        logging.getLogger("simcore").error("%s is damaged or missing.", self.path(address))
        fix = "Submit it again, or ask the operator to restore it from a backup."
        return HttpError(500, "ARTIFACT_DAMAGED", "A stored artifact is damaged or missing.", fix)


def sync_folder(folder: Path) -> None:
    """Make a rename in it outlast a loss of power."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _nonce(index: int, size: int) -> bytes:
    return index.to_bytes(11) + bytes([size < _PIECE])
