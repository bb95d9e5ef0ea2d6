"""Reads trace files, of which any may be gzip under any name."""

import gzip
import zlib
from contextlib import suppress
from pathlib import Path

from simcore.errors import InputError, LimitError
from simcore.units import format_size

MAX_FILE_BYTES = 2**31  # after decompression
HEAD_BYTES = 2**16

_GZIP = b"\x1f\x8b"
_GZIP_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile)
_BLOCK_BYTES = 2**18  # stays in the cache


def files_in(folder: Path) -> list[Path]:
    """The regular files of a folder, without hidden ones such as macOS's `._` copies."""
    return sorted(file for file in folder.iterdir() if file.name[0] != "." and file.is_file())


def read_head(path: Path) -> bytes:
    """The first bytes of the content, or as many of them as are undamaged."""
    head = bytearray()
    with suppress(*_GZIP_ERRORS):
        _read_into(head, path, HEAD_BYTES)
    return bytes(head)


def read_content(path: Path, subject: str) -> bytearray:
    """All of the content. `subject` is what messages call the file."""
    content = bytearray()
    try:
        _read_into(content, path, MAX_FILE_BYTES + 1)
    except _GZIP_ERRORS as error:
        state = "truncated" if isinstance(error, EOFError) else "corrupt"
        raise InputError(
            f"{path}: {subject} is {state} gzip data.", "Copy or generate it again."
        ) from None
    if len(content) > MAX_FILE_BYTES:
        raise LimitError(
            f"{path}: {subject} holds more than the limit of {format_size(MAX_FILE_BYTES)}.",
            "Trace fewer steps.",
        )
    return content


def _read_into(content: bytearray, path: Path, at_most: int) -> None:
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP) else file
        while block := stream.read1(min(_BLOCK_BYTES, at_most - len(content))):
            content += block
