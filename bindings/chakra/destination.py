"""Decides what an export is called, and what it may replace."""

import re
from collections.abc import Sequence
from pathlib import Path

from simcore.bindings.chakra.fileset import is_trace
from simcore.bindings.chakra.header import GROUP_FILE
from simcore.bindings.files import files_in
from simcore.bindings.formats import KINETO, identify
from simcore.errors import InputError, option
from simcore.io.atomic import check_folder
from simcore.io.markers import written_by
from simcore.io.overwrite import Guard

_LONGEST_PREFIX = 64


def prefix_for(name: str) -> str:
    """A workload's name as that of a plain file, neither hidden nor in another folder."""
    return re.sub(r"[^\w.-]+", "_", name, flags=re.ASCII)[:_LONGEST_PREFIX].strip("._-") or "trace"


def check_destination(folder: Path, guard: Guard) -> None:
    """Raise `InputError` for what can be told before the workload is read."""
    check_folder(folder)
    if (folder / GROUP_FILE).exists():
        guard.check(folder / GROUP_FILE)
    for file in _traces(folder):
        if not (guard.force or written_by("export", file)):
            raise _another_trace(file)


def displaced(folder: Path, prefix: str, guard: Guard, new: Sequence[str]) -> set[str]:
    """The names of the files that an export with this prefix replaces. Raises `InputError`.

    A folder with two traces does not read as one, so another trace is refused. With `force`,
    another export is removed, since it loses its group file; a trace from elsewhere stays.
    """
    earlier = [GROUP_FILE]
    for file in _traces(folder):
        same_trace = re.fullmatch(rf"{re.escape(prefix)}\.(0|[1-9][0-9]*)\.et", file.name)
        if not (same_trace or guard.force):
            raise _another_trace(file)
        if same_trace or written_by("export", file):
            earlier.append(file.name)
    return guard.displaced(folder, earlier, new)


def _traces(folder: Path) -> list[Path]:
    files = files_in(folder) if folder.is_dir() else []
    return [file for file in files if is_trace(file) or identify(file) is KINETO]


def _another_trace(file: Path) -> InputError:
    return InputError(
        f"{file} belongs to another trace. Nothing was changed.",
        f"Choose a new or empty folder, or write into this one with {option('force', True)}.",
    )
