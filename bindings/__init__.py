"""Readers that turn other people's formats into simcore's nouns.

Each is imported only for a file of its kind: start-up is most of a short run.
"""

from os import PathLike
from pathlib import Path
from typing import Any

from simcore.bindings.aicb import read_aicb
from simcore.bindings.chakra.fileset import find_set
from simcore.bindings.files import files_in
from simcore.bindings.formats import KINETO, identify, refuse_foreign
from simcore.errors import InputError
from simcore.model.reading import Reading
from simcore.model.workload import Workload

__all__ = ["no_trace", "read_trace"]


def read_trace(
    path: str | PathLike[str], *, gpus: int | None = None, **options: Any
) -> Workload | None:
    """Read the trace that a folder, one rank's file or a prefix stands for.

    Returns None if `path` is no trace: it is missing, a pipe, or may be a workload file.
    `gpus` is the size of the pod, if known. The other options are those of `load_workload`.
    """
    path, reading = Path(path), Reading(**options)
    try:
        if (found := find_set(path)) and identify(found.files[0]) is not KINETO:
            from simcore.bindings.chakra.reader import read_set

            return read_set(found, reading)
        if workload := read_aicb(path, gpus):
            return workload
        if path.is_dir() or (path.is_file() and identify(path) is KINETO):
            from simcore.bindings.kineto import read_profiles

            if workload := read_profiles(path, reading):
                return workload
        if path.is_file():
            refuse_foreign(path)
        elif path.is_dir():
            raise no_trace(path)
    except OSError as error:
        raise InputError(
            f"{error.filename or path} cannot be read: {error.strerror}.",
            "Check the path and its permissions.",
        ) from None
    return None


def no_trace(folder: Path) -> InputError:
    """The error for a folder without a trace. It is raised here if a file is of a known format."""
    for file in sorted(files_in(folder), key=lambda file: -file.stat().st_size):
        refuse_foreign(file)
    return InputError(
        f"{folder}: this folder holds no trace.",
        "Give the folder that holds each rank's PyTorch profile, or the files "
        "PREFIX.0.et, PREFIX.1.et and so on.",
    )
