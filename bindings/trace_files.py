"""Selects the files of a trace from those around it, and packs them for an upload."""

import shutil
import zipfile
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

from simcore.bindings import no_trace
from simcore.bindings.aicb import read_aicb
from simcore.bindings.chakra.fileset import find_set
from simcore.bindings.chakra.groups import group_files
from simcore.bindings.chakra.header import GROUP_FILE
from simcore.bindings.files import files_in
from simcore.bindings.formats import KINETO, identify
from simcore.bindings.kineto.fileset import find_profiles, read_members
from simcore.errors import InputError
from simcore.io.documents import read_document
from simcore.io.file_types import name_of_data


def trace_files(path: Path, *, replicate: bool = False) -> list[Path] | None:
    """The files that `read_trace` reads for a folder, one rank's file or a prefix, if any."""
    if (trace := find_set(path)) and identify(trace.files[0]) is not KINETO:
        beside = (trace.folder / name for name in group_files(trace))
        groups = [file for file in beside if file.is_file() and identify(file) is None]
        # The reader takes the first, or GROUP_FILE for an export.
        return [
            *trace.files,
            *(file for file in groups if file == groups[0] or file.name == GROUP_FILE),
        ]
    if not (profiles := find_profiles(path)):
        return None
    if path.is_dir():
        return profiles.files
    return [
        member.profile.path for member in read_members(profiles, Counter(), whole=not replicate)
    ]


def workload_files(folder: Path) -> list[Path]:
    """The folder's trace, or else its only workload file. Raises `InputError` if it has neither."""
    if files := trace_files(folder):
        return files
    if len(files := list(filter(_is_workload, files_in(folder)))) == 1:
        return files
    raise no_trace(folder)


def _is_workload(file: Path) -> bool:
    with suppress(InputError):
        return bool(read_aicb(file)) or name_of_data(read_document(file).data) == "a workload file"
    return False


def pack(files: Mapping[str, Path], packed: IO[bytes]) -> None:
    """A zip file with no dates: an Idempotency-Key needs the same bytes for the same files."""
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, file in sorted(files.items()):
            with file.open("rb") as content, archive.open(name, "w", force_zip64=True) as member:
                shutil.copyfileobj(content, member)
