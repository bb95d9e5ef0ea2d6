"""Writing files so that they are either whole and new, or as they were. They keep their mode."""

import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import IO

from simcore.errors import InputError

_ACL = "system.posix_acl_access"
_HIDDEN = ".simcore-"  # starts the name of a temporary file


def check_writable(path: str | PathLike[str]) -> None:
    """Raise `InputError` for what would stop `write_whole`, before a long job finds out."""
    if not os.fspath(path):
        raise InputError("The output's path is empty.", "Give the path of a file.")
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


def check_folder(folder: str | PathLike[str]) -> None:
    """Raise `InputError` for what would stop `write_together`, before a long job finds out."""
    if not os.fspath(folder):
        raise InputError("The output's path is empty.", "Give the path of a folder.")
    nearest = next(filter(os.path.lexists, (Path(folder), *Path(folder).parents)))
    if not os.path.isdir(nearest):
        cause = f"{'it' if nearest == Path(folder) else nearest} is a file, not a folder"
    elif not os.access(nearest, os.W_OK):
        cause = f"the folder {nearest} is not writable"
    else:
        return
    raise InputError(f"{folder} cannot be written: {cause}.", "Choose another path.")


def write_whole(path: str | PathLike[str], content: bytes | memoryview) -> None:
    with replacing(path) as stream:
        stream.write(content)


@contextmanager
def replacing(
    path: str | PathLike[str], before_rename: Callable[[Path], None] = lambda _: None
) -> Iterator[IO[bytes]]:
    """`atomic_file` for a path that a user gave: follows a link, and raises `InputError`."""
    check_writable(path)
    try:
        with atomic_file(Path(os.path.realpath(path)), before_rename=before_rename) as stream:
            yield stream
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror or error}.",
            "Free some space or choose another path. An earlier file of that name is unchanged.",
        ) from None


@contextmanager
def atomic_file(
    target: Path,
    *,
    prefix: str = _HIDDEN,
    private: bool = False,
    sync: bool = True,
    before_rename: Callable[[Path], None] = lambda _: None,
) -> Iterator[IO[bytes]]:
    """A temporary file, which is renamed to `target` once it is whole. Raises `OSError`.

    Its name starts with `prefix`. Without `sync` it may not outlast a loss of power.
    `before_rename` gets the finished temporary file, and may raise to leave `target` as it is.
    """
    temporary = _temporary(target.parent, prefix)
    try:
        with _created(temporary, target, private=private, sync=sync) as stream:
            yield stream
        before_rename(temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write_together(
    folder: Path,
    files: Iterable[tuple[str, bytes | bytearray]],
    displaced: Callable[[Sequence[str]], Iterable[str]],
) -> int:
    """Put `files` in the folder: all, or none. Returns their size.

    `displaced` gets their names once all are on the disk. It returns the names of the files that
    make way for them, or raises. The folder is made if need be. No other file in it is touched.
    """
    missing = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    stage, size, names = _temporary(folder), 0, []
    old, new = stage / "old", stage / "new"
    litter = new
    try:
        for path in (*reversed(missing), stage, old, new):
            path.mkdir(exist_ok=True)
        for name, content in files:
            with _created(new / name, folder / name) as stream:
                size += stream.write(content)
            names.append(name)
        leaving = set(displaced(names))
        for name in names:
            if name not in leaving and os.path.lexists(folder / name):
                raise InputError(f"{folder / name} is in the way.", "Choose another folder.")
        moves = [(folder / name, old / name) for name in sorted(leaving)]
        _rename_all(moves + [(new / name, folder / name) for name in names])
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


def _temporary(folder: Path, prefix: str = _HIDDEN) -> Path:
    return folder / f"{prefix}{secrets.token_hex(6)}.tmp"


@contextmanager
def _created(
    path: Path, target: Path, *, private: bool = False, sync: bool = True
) -> Iterator[IO[bytes]]:
    """A new file that is to replace `target`: private until it is whole and has its permissions."""
    mode = 0o600 if private or os.path.isfile(target) else 0o666
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
        yield stream
        stream.flush()
        if os.path.isfile(target):
            _copy_permissions(target, stream.fileno())
        if sync:
            os.fsync(stream.fileno())


def _copy_permissions(source: Path, descriptor: int) -> None:
    """Owner, group, access control list and mode, as far as the user and the file system allow."""
    status = source.stat()
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):
            os.fchown(descriptor, owner, group)
    mode = status.st_mode & 0o777
    if os.fstat(descriptor).st_gid != status.st_gid:
        mode &= 0o707 | (mode & 0o007) << 3  # another group gets no more than everyone had
    elif sys.platform == "linux":
        with suppress(OSError):
            os.removexattr(descriptor, _ACL)  # inherited from the folder
        with suppress(OSError):
            os.setxattr(descriptor, _ACL, os.getxattr(source, _ACL))
    with suppress(OSError):  # FAT and some network file systems have no modes
        os.fchmod(descriptor, mode)
