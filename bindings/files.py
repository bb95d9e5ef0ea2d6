"""Reads trace files, of which any may be gzip or zstd under any name."""

import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from simcore.errors import InputError, LimitError
from simcore.io.text import text_stream
from simcore.units import format_size

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_FILE_BYTES = 2**31  # after decompression
HEAD_BYTES = 2**16
DECOMPRESSION_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile, zstd.ZstdError)

_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"\x28\xb5\x2f\xfd": zstd.open}
_BLOCK_BYTES = 2**18  # stays in the cache


def files_in(folder: Path) -> list[Path]:
    """The regular files of a folder, without hidden ones such as macOS's `._` copies."""
    return sorted(file for file in folder.iterdir() if file.name[0] != "." and file.is_file())


@contextmanager
def open_content(path: Path) -> Iterator[io.BufferedReader]:
    """The file's bytes, decompressed if need be."""
    with path.open("rb") as file:
        openers = (opener for magic, opener in _OPENERS.items() if file.peek().startswith(magic))
        yield next((opener(file) for opener in openers), file)


def read_head(path: Path) -> bytes:
    """The first bytes of the content, or as many of them as are undamaged."""
    head = b""
    with suppress(*DECOMPRESSION_ERRORS), open_content(path) as stream:
        while block := stream.read1(HEAD_BYTES - len(head)):
            head += block
    return head


def read_content(path: Path, subject: str, *, as_utf8: bool = False) -> bytearray:
    """All of the content. `subject` is what messages call the file.

    With `as_utf8` the content is text, in which a byte that is no character becomes U+FFFD.
    """
    content = bytearray()
    try:
        with open_content(path) as stream:
            text = text_stream(stream, "replace") if as_utf8 else None
            while block := text.read(_BLOCK_BYTES).encode() if text else stream.read1(_BLOCK_BYTES):
                content += block
                if stream.tell() > MAX_FILE_BYTES:
                    raise LimitError(
                        f"{path}: {subject} holds more than the limit of "
                        f"{format_size(MAX_FILE_BYTES)}.",
                        "Trace fewer steps.",
                    )
    except DECOMPRESSION_ERRORS as error:
        state = "truncated" if isinstance(error, EOFError) else "corrupt"
        raise InputError(
            f"{path}: {subject} is {state} gzip or zstd data.", "Copy or generate it again."
        ) from None
    return content
