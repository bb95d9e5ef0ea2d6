"""Unpacks an uploaded zip or tar file. Nothing but plain files is made, and only in its folder."""

import errno
import io
import lzma
import re
import shutil
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from simcore.errors import InputError, LimitError
from simcore.limits import MAX_RANKS
from simcore.units import format_size

MAX_FILES = MAX_RANKS + 20_000  # a trace has a file for each rank
HEAD_BYTES = 2**20  # holds a whole block of bzip2

_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError)
_ZIP = (b"PK\3\4", b"PK\5\6")
_FIX = "Pack only the trace's own files, with relative names."
_PADDING_BYTES = 2**24  # after a tar file's last member
_BESIDE = re.compile(r"(?i)\..*|(readme|licen[cs]e)(\.md|\.txt)?|desktop\.ini|thumbs\.db")


class _Member(NamedTuple):
    name: str
    size: int  # neither library gives out more than this
    is_folder: bool
    is_file: bool
    open: Callable[[], IO[bytes] | None]


def is_archive(head: bytes) -> bool:
    """By a file's first `HEAD_BYTES`. A tar file too damaged to tell counts as one."""
    try:
        return head.startswith(_ZIP) or tarfile.is_tarfile(io.BytesIO(head))
    except (*_DAMAGE, RuntimeError, ValueError, OverflowError, OSError, MemoryError):
        return True


def unpacked(file: Path, folder: Path, most_bytes: int) -> Path:
    """What `load_workload` is to read: the file itself, or the one file or the folder in it."""
    with file.open("rb") as stream:
        head = stream.read(HEAD_BYTES)
    if not is_archive(head):
        return file
    try:
        is_zip = head.startswith(_ZIP)
        _unpack(file.name, _zipped(file) if is_zip else _tarred(file), folder, most_bytes)
    except (*_DAMAGE, RuntimeError, ValueError, OverflowError, OSError) as error:
        cause = str(error).splitlines()[0].rstrip(".:")[:200] if str(error) else "it is cut short"
        if isinstance(error, FileExistsError | NotADirectoryError):
            cause = "two of its files have one name"
        elif getattr(error, "errno", None) == errno.EINVAL:
            cause = "its table of contents is damaged"
        elif getattr(error, "errno", None):  # the disk's fault; gzip and bzip2 give no number
            raise
        raise InputError(f"{file.name} cannot be unpacked: {cause}.", "Pack it again.") from None
    if not folder.exists():
        raise InputError(f"{file.name} holds no files.", _FIX)
    while folder.is_dir() and len(inside := _contents(folder)) == 1:
        (folder,) = inside
    return folder


@contextmanager
def unpacked_here(file: Path, scratch_parent: Path, most_bytes: int) -> Iterator[Path]:
    """As `unpacked`, but a relative path, so that messages name no folder of the server's."""
    with tempfile.TemporaryDirectory(dir=scratch_parent) as scratch:
        folder = Path(scratch, file.name.partition(".")[0] or "workload")
        source = unpacked(file, folder, most_bytes)
        with chdir(source.parent):
            yield Path(source.name)


def _contents(folder: Path) -> list[Path]:
    """Without the notes and hidden files that lie beside them."""
    inside = list(folder.iterdir())
    return [path for path in inside if not _BESIDE.fullmatch(path.name)] or inside


def safe_parts(name: str) -> tuple[str, ...] | None:
    """The folders and the file of a relative name; None if it could lead anywhere else."""
    path = PurePosixPath(name.replace("\\", "/"))
    sizes = [len(part.encode(errors="replace")) for part in path.parts]
    plain = name.isprintable() and 0 < len(sizes) <= 16 and max(sizes) <= 200
    return path.parts if plain and not path.is_absolute() and ".." not in path.parts else None


def _unpack(archive: str, members: Iterator[_Member], folder: Path, most_bytes: int) -> None:
    total = 0
    for index, member in enumerate(members):
        if index == MAX_FILES:
            raise LimitError(f"{archive} holds more than {MAX_FILES:,} files and folders.", _FIX)
        if (total := total + max(member.size, 0)) > most_bytes:
            limit = format_size(most_bytes)
            raise LimitError(f"{archive} unpacks to more than {limit}.", "Trace fewer steps.")
        if member.is_folder:
            continue
        if (parts := safe_parts(member.name)) is None or not member.is_file:
            why = "is a link or a device" if parts else "is no plain name inside its folder"
            raise InputError(f"{archive}: {member.name[:200]!r} {why}.", _FIX)
        if parts[0] != "__MACOSX" and not parts[-1].startswith(("._", ".DS_Store")):
            target, source = folder.joinpath(*parts), member.open()
            assert source
            with source:
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("xb") as copy:
                    shutil.copyfileobj(source, copy)


def _zipped(file: Path) -> Iterator[_Member]:
    with zipfile.ZipFile(file) as archive:
        for info in archive.infolist():
            name, opener = info.filename, partial(archive.open, info)
            is_file = stat.S_IFMT(info.external_attr >> 16) in (0, stat.S_IFREG)
            yield _Member(name, info.file_size, name.endswith(("/", "\\")), is_file, opener)


def _tarred(file: Path) -> Iterator[_Member]:
    with tarfile.open(file) as tar:
        for info in tar:
            opener = partial(tar.extractfile, info)
            yield _Member(info.name, info.size, info.isdir(), info.isreg(), opener)
        # tarfile takes a damaged or missing header for the end, and stops short of the checksum.
        assert tar.fileobj
        tar.fileobj.seek(tar.offset)
        rest = tar.fileobj.read(_PADDING_BYTES)
        if not tarfile.BLOCKSIZE <= len(rest) < _PADDING_BYTES or any(rest):
            raise tarfile.ReadError("it is cut short or damaged")
