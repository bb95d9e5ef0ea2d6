"""Finds the files of a trace, one for each rank. Only a file's name says which rank it is."""

import re
from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from simcore.bindings.files import files_in
from simcore.bindings.formats import CHAKRA, identify
from simcore.errors import InputError, LimitError
from simcore.limits import MAX_RANKS

_NAME = re.compile(
    r"(?P<prefix>.*?)(?:(?:^|[._-]|(?<=rank))(?P<rank>[0-9]+))?(?:\.[a-z]+)?(?:\.gz|\.zst)?",
    re.IGNORECASE | re.DOTALL,
)
_SHOWN = 6


class FileSet(NamedTuple):
    name: str
    folder: Path
    prefix: str
    files: tuple[Path, ...]  # by rank

    def require(self, ranks: int, evidence: str) -> None:
        """Refuse this set if it has fewer than the `ranks` that `evidence` speaks of."""
        have = len(self.files)
        if ranks > have:
            missing = f"rank {have}" if ranks == have + 1 else f"ranks {have} to {ranks - 1}"
            raise _lacks(self.folder / self.prefix, missing, evidence)


def find_set(path: Path) -> FileSet | None:
    """The set that a folder, one rank's file or a prefix stands for, if there is one."""
    if path.is_dir():
        return _only_set(path)
    if path.is_file() and is_trace(path):
        prefix = _split(path)[0]
    elif not path.exists() and path.parent.is_dir():
        prefix = path.name.rstrip("._-")
    else:
        return None
    files = {f for f in files_in(path.parent) if _split(f)[0] == prefix and is_trace(f)}
    files |= {path} if path.exists() else set()
    return _by_rank(prefix or path.resolve().parent.name, prefix, sorted(files)) if files else None


def _only_set(folder: Path) -> FileSet | None:
    sets = defaultdict(list)
    for file in filter(is_trace, files_in(folder)):
        sets[_split(file)[0]].append(file)
    if len(sets) > 1:
        raise InputError(
            f"{folder}: this folder holds {len(sets)} traces, with the prefixes "
            f"{_listed([repr(prefix) for prefix in sets])}.",
            f"Name one by its prefix or by one of its files, as in {min(sets.values())[0]}.",
        )
    return _by_rank(folder.resolve().name, *sets.popitem()) if sets else None


def is_trace(file: Path) -> bool:
    """A file named as a trace counts whatever it holds, so that a damaged one is reported."""
    return (
        file.name.lower().endswith((".et", ".et.gz", ".et.zst", ".eg")) or identify(file) is CHAKRA
    )


def _split(file: Path) -> tuple[str, int]:
    """Prefix and rank. A file with no number is rank 0."""
    parts = _NAME.fullmatch(file.name)
    assert parts  # all but the prefix is optional
    return parts["prefix"], int(parts["rank"] or 0)


def _by_rank(name: str, prefix: str, files: list[Path]) -> FileSet:
    folder = files[0].parent
    by_rank: dict[int, Path] = {}
    for file in files:
        rank = _split(file)[1]
        if by_rank.setdefault(rank, file) != file:
            raise InputError(
                f"{folder}: {by_rank[rank].name} and {file.name} are both rank {rank}.",
                "Move one of them out of the folder.",
            )
    last = max(by_rank)
    absent = (str(rank) for rank in range(last) if rank not in by_rank)
    if shown := list(islice(absent, _SHOWN + 1)):
        missing = f"{'ranks' if len(shown) > 1 else 'rank'} {_listed(shown)}"
        raise _lacks(folder / prefix, missing, f"there is {by_rank[last].name}")
    if len(files) > MAX_RANKS:
        raise LimitError(
            f"{folder / prefix}: {len(files):,} ranks are more than the limit of {MAX_RANKS:,}.",
            "Trace a smaller job.",
        )
    return FileSet(name, folder, prefix, tuple(by_rank[rank] for rank in range(len(files))))


def _lacks(trace: Path, missing: str, evidence: str) -> InputError:
    return InputError(
        f"{trace}: the file is missing for {missing}, though {evidence}.",
        "Put every rank's file in the folder, named PREFIX.RANK.et and counted from 0.",
    )


def _listed(items: list[str]) -> str:
    return ", ".join(items[:_SHOWN]) + (", ..." if len(items) > _SHOWN else "")
