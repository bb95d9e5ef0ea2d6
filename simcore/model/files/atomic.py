"""Writing files so that they are either whole and new, or as they were."""

import os
import secrets
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path

from simcore.model.errors import InputError


def check_writable(path: str | PathLike[str]) -> None:
    """Raise `InputError` for what would stop `write_whole`, before a long job finds out."""
    folder, name = os.path.split(os.path.realpath(path))
    if os.fspath(path).endswith(os.sep) or (os.path.exists(path) and not os.path.isfile(path)):
        cause = "it is a folder or a device"
    elif os.fspath(path) == "-":
        cause = "output goes to a file, not to standard output"
    elif not os.path.isdir(folder):
        cause = f"the folder {folder} does not exist"
    elif not os.access(folder, os.W_OK):
        cause = f"the folder {folder} is not writable"
    elif len(os.fsencode(name)) > os.pathconf(folder, "PC_NAME_MAX"):
        cause = "its name is too long"
    else:
        return
    raise InputError(f"{path} cannot be written: {cause}.", "Choose another path.")


def write_whole(path: str | PathLike[str], content: bytes | memoryview) -> None:
    write_pieces(path, [content])


def write_pieces(path: str | PathLike[str], pieces: Iterable[bytes | memoryview]) -> int:
    """Write under a temporary name, and rename once all of it is on the disk. Returns the size."""
    check_writable(path)
    target = Path(os.path.realpath(path))
    temporary = _temporary(target.parent)
    try:
        size = _write(temporary, pieces)
        temporary.replace(target)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror or error}.",
            "Free some space or choose another path. An earlier file of that name is unchanged.",
        ) from None
    finally:
        temporary.unlink(missing_ok=True)
    return size


def write_together(
    folder: Path, files: Iterable[tuple[str, bytes | bytearray]], *, replacing: Sequence[str]
) -> int:
    """Put `files` in the place of those named in `replacing`: all, or none. Returns their size.

    The folder is made if need be. No other file in it is touched.
    """
    missing = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    stage, size, names = _temporary(folder), 0, []
    old, new = stage / "old", stage / "new"
    litter = new
    try:
        for path in (*reversed(missing), stage, old, new):
            path.mkdir(exist_ok=True)
        for name, content in files:
            if name not in replacing and os.path.lexists(folder / name):
                raise InputError(f"{folder / name} is in the way.", "Choose another folder.")
            size += _write(new / name, [content])
            names.append(name)
        leaving = [(folder / name, old / name) for name in replacing]
        _rename_all(leaving + [(new / name, folder / name) for name in names])
        litter, missing = stage, []
        shutil.rmtree(old, ignore_errors=True)
    except OSError as error:
        raise InputError(
            f"{folder} cannot be written: {error.strerror or error}.",
            "Free some space or choose another folder. What it held is unchanged.",
        ) from None
    finally:
        shutil.rmtree(litter, ignore_errors=True)
        for path in (old, stage, *missing):  # only if empty, so `old` outlives a failed undo
            with suppress(OSError):
                path.rmdir()
    return size


def _rename_all(moves: list[tuple[Path, Path]]) -> None:
    """Undoes those made if one fails, or on Ctrl-C."""
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source) and os.path.lexists(target):
                target.rename(source)
        raise


def _temporary(folder: Path) -> Path:
    return folder / f".simcore-{secrets.token_hex(6)}.tmp"


def _write(path: Path, pieces: Iterable[bytes | bytearray | memoryview]) -> int:
    with path.open("xb") as stream:
        stream.writelines(pieces)
        stream.flush()
        os.fsync(stream.fileno())
        return stream.tell()
