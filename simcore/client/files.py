"""The files that go to the service and come from it. Neither kind is held in memory."""

import hashlib
import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import IO

from simcore.client.access import StrPath
from simcore.client.errors import failure
from simcore.client.wires import Sink
from simcore.model.errors import InputError
from simcore.model.resources import Artifact

Upload = StrPath | Sequence[StrPath] | IO[bytes]


def opened(stack: ExitStack, source: Upload) -> tuple[str, IO[bytes]]:
    """One named file that can be read again for a retry. Several files become a zip file."""
    try:
        if isinstance(source, str | PathLike):
            if not (path := Path(source)).is_dir():
                return _plain(path.name), stack.enter_context(_open(path))
            files = [file for file in path.iterdir() if file.name[0] != "." and file.is_file()]
        elif isinstance(source, Sequence):
            files = [Path(file) for file in source]
            path = files[0].parent if files else Path()
        else:
            shutil.copyfileobj(source, copy := _scratch(stack))
            copy.flush()
            name = getattr(source, "name", None)
            return _plain(Path(name).name if isinstance(name, str) else "workload"), copy
        if not files or len({file.name for file in files}) < len(files):
            cause = "two files have one name" if files else "there is no file to upload"
            raise InputError(f"{path}: {cause}.", "Give the folder that holds each rank's file.")
        folder = _plain(path.resolve().name)
        _pack(sorted(files), folder, packed := _scratch(stack))
        return f"{folder}.zip", packed
    except OSError as error:
        raise InputError(
            f"{error.filename or 'The workload'} cannot be uploaded: {error.strerror}.",
            "Check the path, its permissions, and the free space for temporary files.",
        ) from None


def _scratch(stack: ExitStack) -> IO[bytes]:
    return stack.enter_context(tempfile.TemporaryFile())


def _open(path: Path) -> IO[bytes]:
    if path.exists() and not path.is_file():  # opening or reading one may never end
        raise InputError(f"{path} is not a regular file.", "Save it to a file and give its path.")
    return path.open("rb")


def _plain(name: str) -> str:
    return "".join(filter(str.isprintable, name)).replace("\\", "_") or "workload"


def _pack(files: list[Path], folder: str, packed: IO[bytes]) -> None:
    """With no dates, so that the same files give the same bytes, as an Idempotency-Key needs."""
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in files:
            name = f"{folder}/{_plain(file.name)}"
            with _open(file) as content, archive.open(name, "w", force_zip64=True) as member:
                shutil.copyfileobj(content, member)


class Download:
    """Takes the pieces of an artifact."""

    def __init__(self, artifact: Artifact, file: IO[bytes]) -> None:
        self._artifact, self._file, self._hash = artifact, file, hashlib.sha256()

    def restart(self) -> Sink:
        self._file.seek(0)
        self._file.truncate()
        self._hash = hashlib.sha256()
        return self._write

    def _write(self, piece: bytes) -> None:
        self._hash.update(piece)
        self._file.write(piece)
        if self._file.tell() > self._artifact.size_bytes:
            self.check()

    def check(self) -> None:
        if self._hash.hexdigest() != self._artifact.sha256:
            message = f"{self._artifact.name} arrived damaged: its SHA-256 is not the listed one."
            raise failure("DAMAGED", message, "Fetch it again. Nothing was written.")
