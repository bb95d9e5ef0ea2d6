"""Streams the lines of a text file, plain or gzip: a debug log can take hundreds of megabytes."""

import io
import re
import stat
import unicodedata
from collections.abc import Generator
from pathlib import Path

from simcore.bindings.files import DECOMPRESSION_ERRORS, open_content, read_head
from simcore.bindings.nccl_tests.runs import FIX, UnreadableError
from simcore.io.file_types import name_of_magic
from simcore.io.text import text_stream
from simcore.units import format_size

MAX_LOG_BYTES = 2**31  # after decompression
MAX_LINE_BYTES = 2**28  # a JSON export is one line
MAX_LINES = 20_000_000

_CONTROL = re.compile(rb"[\x01-\x06\x10-\x19]")  # a terminal's transcript has the others
_BINARY_SHARE = 0.02
# Colours, stray zeros, and mpirun's tags, which also land in the middle of a row.
_NOISE = re.compile(r"\x1b\[[\d;?]{0,30}[A-Za-z]|[\0\ufeff]|\[[^\[\]\s]{1,80}\]<std\w{3}>:")


class LogLimitError(UnreadableError):
    """A file past the limits for a log."""


def tidy(text: str) -> str:
    """Without what terminals and launchers add, and with single spaces."""
    return " ".join(unicodedata.normalize("NFKC", _NOISE.sub("", text)).split())


def read_lines(path: Path) -> Generator[str]:
    """Raises `UnreadableError` for anything but a regular text file within the limits."""
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise UnreadableError("is a folder, not a file", "Name the logs in it.")
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError(
                "is a pipe, a socket or a device, not a file", "Save the output to a file."
            )
        if status.st_size > MAX_LOG_BYTES:
            raise _too_large()
        with open_content(path) as stream, text_stream(stream, "replace") as text:
            _refuse_binary(read_head(path), text.encoding)
            text.reconfigure(newline=None)
            yield from _bounded(text)
    except FileNotFoundError:
        raise UnreadableError("does not exist", FIX) from None
    except DECOMPRESSION_ERRORS:
        raise UnreadableError("is truncated or corrupt gzip data", "Copy it again.") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UnreadableError(
            f"cannot be read: {cause}", "Check the path and its permissions."
        ) from None


def _refuse_binary(head: bytes, encoding: str) -> None:
    if name := name_of_magic(head):
        raise UnreadableError(f"is {name}, not a benchmark's output", FIX)
    has_mark = encoding in ("utf-16", "utf-32")
    if not has_mark and len(_CONTROL.findall(head)) > _BINARY_SHARE * len(head):
        raise UnreadableError("is a binary or damaged file, not a benchmark's output", FIX)


def _bounded(text: io.TextIOBase) -> Generator[str]:
    left = MAX_LOG_BYTES
    for _ in range(MAX_LINES + 1):
        if not (line := text.readline(MAX_LINE_BYTES)):
            return
        left -= len(line)
        if left < 0 or len(line) == MAX_LINE_BYTES:
            break
        yield line
    raise _too_large()


def _too_large() -> LogLimitError:
    return LogLimitError(
        f"is past the limits for a log: {format_size(MAX_LOG_BYTES)}, {MAX_LINES:,} lines "
        f"and {format_size(MAX_LINE_BYTES)} in a line",
        "Check that it is the right file, or drop its debug lines with grep -v 'NCCL INFO'.",
    )
