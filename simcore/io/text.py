"""Turns bytes into text: UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""

import io
import json
import re
import stat
from os import PathLike
from pathlib import Path
from typing import IO

from simcore.errors import InputError
from simcore.io.file_types import name_of_bytes
from simcore.limits import MAX_DOCUMENT_BYTES
from simcore.units import format_size

_DOCUMENT = "YAML or JSON"
_CONTROL = re.compile(r"[\x00-\x08]")


def text_stream(stream: IO[bytes], errors: str = "strict") -> io.TextIOWrapper:
    """A seekable stream's text, with its line ends as they are. `errors` is that of `open`."""
    encoding = json.detect_encoding(stream.read(4))
    stream.seek(0)
    return io.TextIOWrapper(stream, encoding, errors, newline="\n")


def to_text(content: bytes, errors: str = "strict") -> str:
    """`text_stream` for bytes in memory."""
    return text_stream(io.BytesIO(content), errors).read()


def read_text(path: str | PathLike[str], formats: str = _DOCUMENT) -> str:
    """The text of a regular file of bounded size. Raises `InputError` for anything else."""
    return decode_text(_read_bytes(Path(path), formats), path, formats)


def decode_text(content: bytes, path: str | PathLike[str], formats: str = _DOCUMENT) -> str:
    """The text of what was read from `path`. Raises `InputError` if it is not text.

    `formats` names what the file should be, for messages.
    """
    fix = f"Give the path of a {formats} file."
    if name := name_of_bytes(content):
        raise InputError(f"{path} is {name}, not {formats}.", fix)
    damaged = InputError(f"{path} is a binary or damaged file, not {formats}.", fix)
    if _CONTROL.search(to_text(content[:2048], "replace")[:512]):
        raise damaged
    try:
        return to_text(content)
    except UnicodeDecodeError as error:
        if error.encoding != "utf-8":
            raise damaged from None
        line = len(error.object[: error.end].splitlines())
        raise InputError(
            f"{path}:{line}: the byte 0x{error.object[error.start]:02X} is not UTF-8.",
            'Save the file as UTF-8 (in a spreadsheet, as "CSV UTF-8"), or convert it, '
            "as with `iconv -f windows-1252 -t utf-8`.",
        ) from None


def _read_bytes(path: Path, formats: str) -> bytes:
    fix = f"Give the path of a {formats} file."
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise InputError(f"{path} is a folder, not a file.", fix)
        if not stat.S_ISREG(mode):  # opening or reading one may never end
            raise InputError(
                f"{path} is a pipe, a socket or a device, not a file.",
                "Save the text to a file and give its path.",
            )
        with path.open("rb") as file:
            content = file.read(MAX_DOCUMENT_BYTES + 1)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.", fix) from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{path} cannot be read: {cause}.", "Check the path and its permissions."
        ) from None
    if len(content) > MAX_DOCUMENT_BYTES and not name_of_bytes(content):
        raise InputError(
            f"{path} is larger than {format_size(MAX_DOCUMENT_BYTES)}, "
            f"the limit for a {formats} file.",
            "Check that it is the right file; in a workload, use `repeat` for what repeats.",
        )
    return content
