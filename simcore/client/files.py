"""The files that go to the service and come from it. Neither kind is held in memory."""

import hashlib
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import IO

from simcore.client.access import StrPath
from simcore.client.errors import failure
from simcore.client.transports import Sink
from simcore.errors import InputError
from simcore.protocol import Artifact

Upload = StrPath | Sequence[StrPath] | IO[bytes]


def opened(stack: ExitStack, source: Upload) -> tuple[str, IO[bytes]]:
    """One named file that can be read again for a retry.

    Of a folder or several files, it is a zip file of those that belong to the trace.
    """
    from simcore.bindings.trace_files import pack, workload_files

    try:
        if isinstance(source, str | PathLike):
            if not (folder := Path(source)).is_dir():
                return _plain(folder.name), stack.enter_context(_open(folder))
            files = workload_files(folder)
        elif isinstance(source, Sequence):
            files = _selected([Path(file) for file in source])
            folder = files[0].parent
        else:
            shutil.copyfileobj(source, copy := _scratch(stack))
            copy.flush()
            name = getattr(source, "name", None)
            return _plain(Path(name).name if isinstance(name, str) else "workload"), copy
        name = _plain(folder.resolve().name)
        pack({f"{name}/{_plain(file.name)}": file for file in files}, packed := _scratch(stack))
        return f"{name}.zip", packed
    except OSError as error:
        raise InputError(
            f"{error.filename or 'The workload'} cannot be uploaded: {error.strerror}.",
            "Check the path, its permissions, and the free space for temporary files.",
        ) from None


def of_workload(path: Path) -> Path | list[Path]:
    """What `load_workload` would read: one rank's file stands for its whole trace."""
    from simcore.bindings.trace_files import trace_files

    return trace_files(path, replicate=False) or path


def _selected(files: list[Path]) -> list[Path]:
    """Those that would be read if they lay alone in a folder, as they will on the service."""
    from simcore.bindings.trace_files import workload_files

    by_name = {file.name: file for file in files}
    place = files[0].parent if files else Path()
    if not files or len(by_name) < len(files):
        cause = "two files have one name" if files else "there is no file to upload"
        raise InputError(f"{place}: {cause}.", "Give the folder that holds each rank's file.")
    with tempfile.TemporaryDirectory() as folder:
        for file in files:
            _open(file).close()
            Path(folder, file.name).symlink_to(file.absolute())
        try:
            if len(files) == 1:
                return files
            return [by_name[link.name] for link in workload_files(Path(folder))]
        except InputError as error:
            raise InputError(*(text.replace(folder, str(place)) for text in error.args)) from None


def _scratch(stack: ExitStack) -> IO[bytes]:
    return stack.enter_context(tempfile.TemporaryFile())


def _open(path: Path) -> IO[bytes]:
    if path.exists() and not path.is_file():  # opening or reading one may never end
        raise InputError(f"{path} is not a regular file.", "Save it to a file and give its path.")
    return path.open("rb")


def _plain(name: str) -> str:
    return "".join(filter(str.isprintable, name)).replace("\\", "_") or "workload"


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
