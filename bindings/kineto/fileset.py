"""Finds the profiles of one run, one for each rank. A profile's content says which rank it is."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from simcore.bindings.files import DECOMPRESSION_ERRORS, MAX_FILE_BYTES, files_in, open_content
from simcore.bindings.formats import KINETO, identify
from simcore.bindings.kineto.events import Profile, read_events
from simcore.bindings.kineto.json_decoding import DistributedInfo, read_document
from simcore.bindings.warning_counts import WarningCounts, WarningKind
from simcore.errors import InputError, WorkloadError, option

_CLOCKS_AGREE_NS = 10 * 10**9  # the hosts of one job are never further apart
_ONE_RUN = "Keep one run's profiles in the folder, or name one file of the run that you want."
# A rank says which it is, so one without GPU work is not taken for a front end.
_MARKS = re.compile(rb'"cat"\s*:\s*"([Kk]ernel|gpu_mem|Mem)|"distributedInfo"')
_FRONT_END = WarningKind(
    "PROFILE_FRONT_END",
    "Profiles with no rank and no GPU work, such as a server's front end's, are left out "
    "({count:,} in all).",
)
_BY_NAME = WarningKind(
    "PROFILE_RANK_FROM_NAME", "The profiles state no rank, so it is taken from the files' names."
)
_OTHER_RUNS = WarningKind(
    "PROFILE_OTHER_RUNS",
    "Profiles of other runs or steps in the same folder are left out ({count:,} in all).",
)


@dataclass(frozen=True)
class ProfileSet:
    path: Path  # as given: the folder, or the first of `files`
    files: list[Path]

    @property
    def name(self) -> str:
        return self.path.resolve().name.partition(".")[0] or "profile"


@dataclass(frozen=True)
class Member:
    profile: Profile
    job: DistributedInfo
    rank: int
    ranks: int


def find_profiles(path: Path) -> ProfileSet | None:
    if path.is_dir():
        files = [file for file in files_in(path) if identify(file) is KINETO]
    elif path.is_file() and identify(path) is KINETO:
        files = [path, *(f for f in files_in(path.parent) if f != path and _is_profile(f))]
    else:
        return None
    return ProfileSet(path, files) if files else None


def _is_profile(neighbour: Path) -> bool:
    try:
        return identify(neighbour) is KINETO
    except PermissionError:  # somebody else's file, in a shared folder
        return False


def read_members(found: ProfileSet, warnings: WarningCounts, *, whole: bool) -> Iterator[Member]:
    """Each profile of the run in turn. With `whole`, a run that lacks a rank is refused."""
    named = found.path == found.files[0]
    if not named and (workers := [path for path in found.files if _has_gpu_work(path)]):
        warnings[_FRONT_END] += len(found.files) - len(workers)
        found = replace(found, files=workers)
    seen: dict[int, Path] = {}
    first = None
    for path in found.files:
        member = _read_member(path, found, warnings)
        if first and (difference := _difference(member, first)):
            if not named:
                raise InputError(
                    f"{path} is from another run than {first.profile.path.name}: {difference}.",
                    _ONE_RUN,
                )
            warnings[_OTHER_RUNS] += 1
            continue
        if not member.profile.work:
            raise WorkloadError(
                f"{path}: the profile has no GPU kernel.",
                "Profile with activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA].",
            )
        if seen.setdefault(member.rank, path) != path:
            raise InputError(
                f"{path.parent}: {seen[member.rank].name} and {path.name} are both rank "
                f"{member.rank}.",
                "Move one of them out of the folder.",
            )
        first = first or replace(member, profile=replace(member.profile, work=[], calls=[]))
        if len(found.files) >= member.ranks or not whole:  # or else it is read for its rank only
            yield member
        if named and (member.ranks == 1 or not whole):
            return
        del member
    assert first
    if whole and len(seen) < first.ranks:
        raise _lacking(found, seen, first.ranks)


def _has_gpu_work(path: Path) -> bool:
    """Without decoding it, and reading no further than its first kernel. Damage shows later."""
    tail = b""
    with suppress(*DECOMPRESSION_ERRORS), open_content(path) as stream:
        while stream.tell() <= MAX_FILE_BYTES:
            if not (block := stream.read(2**20).replace(b"\0", b"")):  # as UTF-16 has them
                return False
            if _MARKS.search(tail + block):
                return True
            tail = block[-64:]
    return True


def _read_member(path: Path, found: ProfileSet, warnings: WarningCounts) -> Member:
    document = read_document(path, warnings)
    job = document.job or DistributedInfo()
    rank, ranks = job.rank, job.world_size
    if rank is None and ranks != 1:
        by_name = _ranks_by_name(found.files) if ranks or found.path.is_dir() else {}
        if not by_name and len(found.files) > 1 and (ranks or found.path.is_dir()):
            raise InputError(
                f"{path} does not state its rank in distributedInfo, and the files' names are not "
                "numbered from 0.",
                "Name them rank0.json, rank1.json and so on. If it is one GPU's, give that file.",
            )
        warnings[_BY_NAME] += bool(by_name)
        rank, ranks = by_name.get(path), ranks or len(by_name) or 1
    rank, ranks = rank or 0, len(found.files) if ranks is None else ranks
    if not 0 <= rank < ranks:
        raise InputError(
            f"{path}: distributedInfo says that this is rank {rank} of {ranks}.",
            "Check that every rank's profile is there, and that the file is as PyTorch wrote it.",
        )
    return Member(read_events(path, document), job, rank, ranks)


def _ranks_by_name(files: list[Path]) -> dict[Path, int]:
    """The one number in the names that counts the files from 0, if there is one."""
    numbers = [map(int, re.findall("[0-9]+", file.name)) for file in files]
    columns = {c for c in zip(*numbers, strict=False) if sorted(c) == list(range(len(files)))}
    unique = len(columns) == 1 and len(files) > 1
    return dict(zip(files, columns.pop(), strict=True)) if unique else {}


def _difference(member: Member, first: Member) -> str | None:
    """What shows that two profiles are not of the same run."""
    profile, other = member.profile, first.profile
    if member.ranks != first.ranks:
        return f"its job has {member.ranks} ranks, not {first.ranks}"
    if only := sorted({step.name for step in profile.steps} ^ {step.name for step in other.steps}):
        return f"only one of them has {only[0][:40]}"
    apart_ns = max(profile.start - other.end, other.start - profile.end)
    if profile.work and apart_ns > _CLOCKS_AGREE_NS:
        return f"they were recorded {apart_ns // 10**9:,} s apart"
    return None


def _lacking(found: ProfileSet, seen: dict[int, Path], ranks: int) -> InputError:
    absent = [rank for rank in range(ranks) if rank not in seen]
    starts = [rank for rank in absent if rank == 0 or rank - 1 in seen]
    ends = [rank for rank in absent if rank == ranks - 1 or rank + 1 in seen]
    spans = [f"{a} to {b}" if a < b else str(a) for a, b in zip(starts, ends, strict=True)]
    shown = [*spans[:6], "..."] if len(spans) > 6 else spans
    missing = f"{'ranks' if len(absent) > 1 else 'rank'} {', '.join(shown)}"
    rank, path = min(seen.items())
    unread = [
        f" {file.name} {'is of another run' if file in found.files else 'holds no profile'}."
        for file in files_in(path.parent)
        if file.name.endswith((".json", ".gz", ".zst")) and file not in seen.values()
    ]
    return InputError(
        f"{found.path}: the profile is missing for {missing}: {path.name} is rank {rank} of "
        f"{ranks}.{''.join(unread[:3])}",
        "Export a profile on every rank, and put them in one folder. If all ranks do the same "
        f"work, {option('replicate', True)} lets one stand for all.",
    )
