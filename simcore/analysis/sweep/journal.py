"""The finished points of a folder's sweep, appended as they end, so that it can resume.

After the first line, each is a checksum and a JSON pair: the sweep's identity, or a point's key
and outcome. A line that was cut short or damaged is passed over, and its point runs again.
"""

import errno
import fcntl
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from typing import Any

import msgspec

from simcore.analysis.sweep.sweep_json import Outcome
from simcore.errors import InputError, option
from simcore.io.markers import JOURNAL_HEAD

_IDENTITY = "sweep"
_OPTIONS = ("mode", "algorithm", "seed", "seeds", "engine", "mapping", "until")  # of the identity


class Journal:
    def __init__(self, file: FileIO, path: Path, identity: dict[str, str], force: bool) -> None:
        self._file, self._path = file, path
        file.seek(0)
        content = file.readall()
        entries = dict(_entries(content))
        # 0.1.0 stored the options' names with leading dashes.
        earlier = {name.lstrip("-"): part for name, part in entries.pop(_IDENTITY, {}).items()}
        differing = [
            option(name) if name in _OPTIONS else name
            for name in identity
            if earlier.get(name) != identity[name]
        ]
        if not (earlier and entries) or (differing and force):
            entries = {}
            file.truncate(0)
            self._append(JOURNAL_HEAD + _line(_IDENTITY, identity))
        elif differing:
            raise InputError(
                f"{path.parent} holds a {path.stem} with another "
                f"{' and another '.join(differing)}.",
                f"Choose another folder, or replace that {path.stem} with {option('force')}.",
            )
        elif not content.endswith(b"\n"):
            self._append(b"\n")
        self.outcomes = msgspec.convert(entries, dict[str, Outcome])

    def add(self, key: str, outcome: Outcome) -> None:
        self._append(_line(key, msgspec.to_builtins(outcome)))

    def _append(self, content: bytes) -> None:
        try:
            while content:
                content = content[self._file.write(content) :]
        except OSError as error:
            raise InputError(
                f"{self._path} cannot be written: {error.strerror}.",
                "Free some space and run the same command: the finished points are kept.",
            ) from None


@contextmanager
def open_journal(path: Path, identity: dict[str, str], force: bool) -> Iterator[Journal]:
    """Locks it against other processes, until this one dies. Its stem is `sweep` or `study`."""
    with FileIO(path, "a+") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno in (errno.EACCES, errno.EAGAIN):  # others: this file system has no locks
                raise InputError(
                    f"Another {path.stem} is running in {path.parent}.",
                    "Wait for it, or use another folder.",
                ) from None
        yield Journal(file, path, identity, force)


def _line(key: str, value: object) -> bytes:
    text = json.dumps([key, value]).encode()
    return b"%08x %s\n" % (zlib.crc32(text), text)


def _entries(content: bytes) -> Iterator[Any]:
    for line in content.splitlines():
        checksum, _, text = line.partition(b" ")
        if text and checksum == b"%08x" % zlib.crc32(text):
            yield json.loads(text)
