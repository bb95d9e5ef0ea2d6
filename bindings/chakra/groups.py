"""Works out the members of each process group, and notices ranks that the folder lacks."""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simcore.bindings.chakra.fileset import FileSet
from simcore.bindings.chakra.header import GROUP_FILE
from simcore.bindings.chakra.pytorch import COMMS_RECORD
from simcore.bindings.chakra.trace import Mask, Tables, Trace
from simcore.bindings.formats import identify
from simcore.bindings.warning_counts import WarningKind
from simcore.errors import InputError
from simcore.io.documents import read_document

_EVERYONE = "0"
_METADATA = b"## process_group:init ##"
# The call's last argument, or that before isAsyncOp.
_RECORDED_SIZE = re.compile(rb"\], (?:-?\d+, -?\d+, )?(\d{1,9})(?:, (?i:true|false))?\]\Z")
_EXAMPLE = 'Write each group with its distinct ranks, as in {"1": [0, 1], "2": [2, 3]}.'
_INFERRED = WarningKind(
    "TRACE_GROUPS_INFERRED",
    "Groups that no group file lists are taken to be the ranks that use them ({count:,} in all).",
)


def group_files(files: FileSet) -> tuple[str, ...]:
    """The names that a trace's group file may have."""
    return f"{files.prefix}.json", GROUP_FILE, "comm_groups.json"


class Groups:
    """The group file decides; then metadata nodes; then which ranks use the group."""

    def __init__(self, files: FileSet, tables: Tables, *, exported: bool) -> None:
        self._files, self._tables = files, tables
        self._stated: dict[str, list[int]] = {}
        self._users: defaultdict[int, list[int]] = defaultdict(list)
        self._listed: dict[int, NDArray[np.int32]] = {}
        for name in (GROUP_FILE,) if exported else group_files(files):
            path = files.folder / name
            if path.is_file() and identify(path) is None:
                for group, ranks in _read_group_file(path).items():
                    self._state(group, ranks, name)
                break

    def observe(self, trace: Trace, collectives: Mask) -> None:
        """Note what one rank's file says about groups."""
        for group in np.unique(trace.nodes["group"][collectives]).tolist():
            self._users[group].append(trace.rank)
        for place in trace.named(_METADATA):
            source = trace.describe(place)
            for entry in _metadata(trace.inputs(place)):
                if isinstance(size := entry.get("group_size"), int):
                    self._files.require(size, f"{source} has a group of {size}")
                if _is_rank_list(entry.get("ranks")):
                    self._state(str(entry.get("pg_name")), entry["ranks"], source)
        sizes = {
            int(found[1]): place
            for place in trace.named(COMMS_RECORD)
            if (found := _RECORDED_SIZE.search(trace.inputs(place)))
        }
        if size := max(sizes, default=0):
            self._files.require(size, f"{trace.describe(sizes[size])} has a group of {size}")

    def listed(self, trace: Trace, collectives: Mask) -> dict[int, NDArray[np.int32]]:
        """The groups that a rank of an export uses. To infer one would lose its ring's order."""
        used = np.unique(trace.nodes["group"][collectives]).tolist()
        for index in (index for index in used if index not in self._listed):
            name = self._tables.groups.texts[index].decode(errors="replace")
            if name != _EVERYONE and name not in self._stated:
                raise InputError(
                    f"{self._files.folder / GROUP_FILE} is missing or lacks the group "
                    f"{name[:80]!r}, which {trace.path.name} uses.",
                    "Copy it along with the trace, or export the workload again.",
                )
            self._listed[index] = np.array(
                self._stated.get(name) or range(len(self._files.files)), np.int32
            )
        return {index: self._listed[index] for index in used}

    def members(self) -> tuple[NDArray[np.int32], ...]:
        """The ranks of each group in the table, once every file has been observed."""
        everyone = range(len(self._files.files))
        members = []
        for index, label in enumerate(self._tables.groups.texts):
            ranks = self._stated.get(name := label.decode(errors="replace"))
            if ranks is None and name != _EVERYONE:
                ranks = self._users[index]
                self._tables.warnings[_INFERRED] += bool(ranks)
            members.append(np.array(ranks or everyone, np.int32))
        return tuple(members)

    def _state(self, name: str, ranks: list[int], source: str) -> None:
        last = max(ranks, default=0)
        self._files.require(last + 1, f"{source} has rank {last} in the group {name[:80]!r}")
        self._stated.setdefault(name, ranks)


def _read_group_file(path: Path) -> dict[str, list[int]]:
    document = read_document(path)
    if not isinstance(document.data, dict):
        raise InputError(f"{path}: this group file does not map names to ranks.", _EXAMPLE)
    for name, ranks in document.data.items():
        if not _is_rank_list(ranks):
            raise InputError(
                f"{document.place([name])}: the group {name[:80]!r} is not a list of distinct "
                "whole numbers from 0.",
                _EXAMPLE,
            )
    return document.data


def _is_rank_list(ranks: object) -> bool:
    return (
        isinstance(ranks, list)
        and all(type(rank) is int and rank >= 0 for rank in ranks)
        and len(set(ranks)) == len(ranks)
    )


def _metadata(inputs: bytes) -> list[dict[str, Any]]:
    """The groups in `['<JSON list>']`. One that cannot be read is inferred, with that warning."""
    try:
        entries = json.loads(inputs[2:-2])
    except (ValueError, RecursionError):
        return []
    return [e for e in entries if isinstance(e, dict)] if isinstance(entries, list) else []
