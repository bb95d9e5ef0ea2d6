"""The overwrite rule: an output replaces only a file that the same writer wrote.

A writer is a subcommand or a method of the Python API. `markers.py` says how its files are known.
"""

import hashlib
import os
import secrets
import stat
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import IO

from simcore.errors import InputError, option
from simcore.io import atomic
from simcore.io.markers import Writer, written_by

_FOREIGN: dict[Writer, str] = {  # where "not from `simrun …`" would not be the whole cause
    "run": "no result of `simrun run`",
    "report": "no report of `simrun report`",
    "workload llm": "no unedited workload of `simrun workload llm`",
    "plan": "no unedited workload of `simrun plan`",
    "map": "no unedited mapping of `simrun map`",
    "calibrate": "no plot or unedited pod of `simrun calibrate`",
    "Result.save": "no result",
    "Client.download": "no result, report or earlier download",
}


@dataclass(frozen=True)
class Guard:
    """Decides which files one call of a writer may replace."""

    writer: Writer
    force: bool = False
    inputs: Sequence[str | PathLike[str] | None] = ()  # files and folders, kept even with `force`
    same_sha256: str | None = None  # of the new content, if known: an equal file loses nothing

    def check(self, path: str | PathLike[str]) -> None:
        """Raise `InputError` unless `path` can be written with nothing lost."""
        atomic.check_writable(path)
        if not os.path.exists(path):
            return
        if self._is_input(Path(path)):
            raise InputError(f"{path} is also an input, and would be lost.", "Choose another path.")
        if self.force:
            return
        status = Path(path).stat()
        if not (status.st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
            what = "read-only"
        elif status.st_size and not (written_by(self.writer, path) or self._is_same(path)):
            what = _FOREIGN.get(self.writer, f"not from `simrun {self.writer}`")
        else:
            return
        raise InputError(
            f"Writing {path} would overwrite a file that is {what}.",
            f"Choose another path, or replace it with {option('force', True)}.",
        )

    def file(self, path: str | PathLike[str]) -> "Output":
        """Checked now, so call this before the work starts."""
        self.check(path)
        return Output(path, self)

    def displaced(self, folder: Path, earlier: Collection[str], new: Sequence[str]) -> set[str]:
        """For `write_together`: an earlier output's files, and those in the way of `new` ones."""
        names = {name for name in (*earlier, *new) if os.path.isfile(folder / name)}
        for name in sorted(names):
            self.check(folder / name)
        return names

    def _is_same(self, path: str | PathLike[str]) -> bool:
        if not (self.same_sha256 and os.access(path, os.R_OK)):
            return False
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.same_sha256

    def _is_input(self, path: Path) -> bool:
        """In a folder that is read, that is any file but an earlier output."""
        return _inode(path) in self._input_inodes or (
            _inode(path.resolve().parent) in self._input_inodes
            and path.stat().st_size > 0
            and not written_by(self.writer, path)
        )

    @cached_property
    def _input_inodes(self) -> set[tuple[int, int]]:
        return {_inode(Path(source)) for source in self.inputs if source and os.path.exists(source)}


@dataclass(frozen=True)
class Output:
    """A path that has passed its guard."""

    path: str | PathLike[str]
    guard: Guard

    def write(self, content: bytes | memoryview) -> None:
        self.write_pieces([content])

    def write_pieces(self, pieces: Iterable[bytes | memoryview]) -> int:
        """Returns the size."""
        with self.open() as stream:
            stream.writelines(pieces)
            return stream.tell()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with atomic.replacing(self.path, self._check_again) as stream:
            yield stream

    def _check_again(self, finished: Path) -> None:
        """If a file has appeared during the work, both it and the output are kept."""
        try:
            self.guard.check(self.path)
        except InputError as error:
            path = Path(self.path)
            spare = finished.with_name(f"{path.stem[:50]}-{secrets.token_hex(4)}{path.suffix}")
            finished.rename(spare)
            raise InputError(
                error.message, f"It changed during the work, so the output is in {spare}."
            ) from None


def _inode(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
