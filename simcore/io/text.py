"""Reads a text file in whichever encoding an editor saved it."""

import codecs
import json
import re
import stat
from os import PathLike
from pathlib import Path

from simcore.errors import InputError
from simcore.io.file_types import name_of_bytes
from simcore.limits import MAX_DOCUMENT_BYTES
from simcore.units import format_size

_FIX = "Give the path of a YAML or JSON file."


def read_text(path: str | PathLike[str]) -> str:
    """The text of a regular file of bounded size. Raises `InputError` for anything else."""
    return decode_text(_read_bytes(Path(path)), path)


def decode_text(content: bytes, path: str | PathLike[str]) -> str:
    """The text of what was read from `path`. Raises `InputError` if it is not text."""
    if name := name_of_bytes(content):
        raise InputError(f"{path} is {name}, not YAML or JSON.", _FIX)
    text = _decode(content)
    if text is None or re.search(r"[\x00-\x08]", text[:512]):
        raise InputError(f"{path} is a binary or damaged file, not YAML or JSON.", _FIX)
    return text


def _read_bytes(path: Path) -> bytes:
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise InputError(f"{path} is a folder, not a file.", _FIX)
        if not stat.S_ISREG(mode):  # opening or reading one may never end
            raise InputError(
                f"{path} is a pipe, a socket or a device, not a file.",
                "Save the text to a file and give its path.",
            )
        with path.open("rb") as file:
            content = file.read(MAX_DOCUMENT_BYTES + 1)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.", _FIX) from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{path} cannot be read: {cause}.", "Check the path and its permissions."
        ) from None
    if len(content) > MAX_DOCUMENT_BYTES and not name_of_bytes(content):
        raise InputError(
            f"{path} is larger than {format_size(MAX_DOCUMENT_BYTES)}, "
            "the limit for a YAML or JSON file.",
            "Check that it is the right file; in a workload, use `repeat` for what repeats.",
        )
    return content


def _decode(content: bytes) -> str | None:
    encoding = json.detect_encoding(content)  # by byte order mark or zero bytes, as YAML does
    if encoding.startswith("utf-8"):
        lines = content.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
        return "".join(map(_decode_line, lines))
    try:
        return content.decode(encoding)
    except UnicodeDecodeError:
        return None


def _decode_line(line: bytes) -> str:
    """Line by line, so that one comment typed on Windows does not garble the rest."""
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", errors="replace")
