"""Works out the size, the group and the peer of a call into a process group."""

import math
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from simcore.bindings.kineto.events import Call, Details
from simcore.bindings.kineto.fileset import Member
from simcore.bindings.kineto.groups import Group, GroupResolver, numbers
from simcore.bindings.kineto.names import BATCH, type_of, width_of
from simcore.bindings.warning_counts import WarningKind
from simcore.errors import LimitError, WorkloadError, option
from simcore.limits import MAX_BYTES
from simcore.model.operations import Algorithm, OpType

_ROOTED = (OpType.BROADCAST, OpType.REDUCE, OpType.GATHER, OpType.SCATTER)
_STATES_A_SHARD = (OpType.ALL_GATHER, OpType.GATHER, OpType.SCATTER)
_PEER = re.compile(r"nccl:\w+ [0-9]+(?:->|<-)([0-9]{1,9})")
_INTO_A_LIST = re.compile(r"(nccl:)?all_?gather(_?v)?")

_WORLD = WarningKind(
    "PROFILE_GROUP_ASSUMED",
    "Collectives that name no group are taken to span all ranks ({count:,} in all). "
    "PyTorch 2.3 and later record groups.",
)
_CUT_SPLITS = WarningKind(
    "PROFILE_SPLITS_CUT",
    "All-to-alls whose split sizes are missing or cut short in the profile are spread evenly "
    "({count:,} in all).",
)


class Transfer(NamedTuple):
    """One rank's part in a collective, a send or a receive."""

    type: OpType
    size: int
    group: Group
    peer: int = 0
    root: int = 0
    row: list[int] | None = None  # of an all_to_all: the bytes for each member
    uneven: bool = False  # an all_gather whose members' shards may differ
    algorithm: Algorithm = Algorithm.AUTO


@dataclass
class Request:
    """One call into a process group, which shows as up to three nested operators."""

    outer: Call
    parts: list[Call] = field(default_factory=list)
    queued: list[Call] = field(default_factory=list)  # of a batch: its sends and receives
    launched: bool = False
    simulated: bool = False

    def part(self, prefix: str) -> tuple[str, Details]:
        found = next((part for part in self.parts if part.name.startswith(prefix)), None)
        return (found.name, found.details or Details()) if found else ("", Details())

    @property
    def name(self) -> str:
        return self.part("record_param_comms")[1].collective or self.part("nccl:")[0]


class Transfers:
    """Of one rank. Each method gives None where the profile lacks a size or a peer."""

    def __init__(self, member: Member, groups: GroupResolver) -> None:
        self._member, self._profile, self._groups = member, member.profile, groups

    def of(
        self, request: Request, on_kernel: Details, owner: Details | None = None
    ) -> list[Transfer] | None:
        """`owner` is a call that names the group of the kernel's stream."""
        (title, annotated), (_, recorded) = request.part("nccl:"), request.part("record_param")
        stated = on_kernel if is_request(on_kernel.collective or "") else recorded
        name, at = stated.collective or title, request.outer.start
        kind, operator = type_of(name) or OpType.SEND, request.part("c10d::")[1]
        if kind is not OpType.BARRIER and stated.elements_in is None and not annotated.shapes:
            return None
        naming = stated if stated.collective else owner or stated
        group_size = naming.group_size or _group_size(kind, recorded, operator)
        group = self._groups.find(naming, group_size, kind)
        peer = stated.destination if kind is OpType.SEND else stated.source
        if kind > OpType.RECEIVE or peer is None:
            group = self._checked(group, group_size, name, at)
            assumed = len(group.members) == self._member.ranks and not (group_size or group.name)
            self._profile.warnings[_WORLD] += assumed
        group = group or Group(str(stated.group), ())
        if BATCH in name:
            return self._batch(request, stated, group)

        tensors = [] if kind is OpType.BARRIER else _tensors(kind, stated, annotated, group)
        if kind is not OpType.BARRIER and (not tensors or min(tensors)[0] < 0):
            return None
        transfer = Transfer(kind, self.size(tensors, name, at), group)
        if kind <= OpType.RECEIVE:
            if peer is None:  # these count within the group
                titled = _PEER.match(title)
                peer = _member_at(group, int(titled[1]) if titled else stated.rank)
            known = peer is not None and 0 <= peer < self._member.ranks
            return [transfer._replace(peer=peer or 0)] if known else None
        if kind in _ROOTED:  # the root is the operator's first number, and `nccl2`'s rank
            by_rank = (stated.rank or 0) if _lists_tensors(stated) else 0
            root = next(iter(_integers(operator.values)), by_rank)
            return [transfer._replace(root=root * (0 <= root < len(group.members)))]
        if kind is OpType.ALL_TO_ALL:
            return [transfer._replace(row=self._row(transfer, name, stated, operator))]
        return [transfer._replace(uneven=bool(_INTO_A_LIST.fullmatch(name)))]

    def size(self, tensors: list[tuple[int, str]], name: str, at: int) -> int:
        """The bytes of so many elements of each type."""
        size = 0
        for elements, dtype in tensors:
            if not (width := width_of(dtype)):
                cause = f"has elements of the unknown type {dtype[:40]!r}"
                self._refuse(name, at, cause, "Replace it in the profile by one of equal width.")
            size += elements * width
        if size > MAX_BYTES:
            raise LimitError(
                f"{self._profile.path}: {name[:80]!r} moves more than the limit of {MAX_BYTES:,} "
                "bytes.",
                "Check that the file is as PyTorch wrote it.",
            )
        return size

    def _batch(self, request: Request, stated: Details, group: Group) -> list[Transfer] | None:
        """Its splits list the tensors; the operators that queued them have the peers."""
        transfers = []
        for kind, splits in ((OpType.SEND, stated.splits), (OpType.RECEIVE, stated.splits_out)):
            counts, whole = numbers(splits)
            calls = [call for call in request.queued if type_of(call.name) is kind]
            places = [_integers((call.details or Details()).values)[:1] for call in calls]
            peers = [_member_at(group, place[0]) for place in places if place]
            if len(peers) != len(counts) and len(group.members) == 2:
                peers = [sum(group.members) - self._member.rank] * len(counts)
            if not whole or len(peers) != len(counts) or min(counts, default=0) < 0:
                return None
            for count, peer in zip(counts, peers, strict=True):
                if peer is None or not 0 <= peer < self._member.ranks:
                    return None
                size = self.size([(count, stated.dtype or "")], BATCH, request.outer.start)
                transfers.append(Transfer(kind, size, group, peer))
        return transfers or None

    def _row(
        self, transfer: Transfer, name: str, stated: Details, operator: Details
    ) -> list[int] | None:
        """None if it is even. `nccl2` lists its one tensor, so the operator's splits serve."""
        members, (splits, whole) = len(transfer.group.members), numbers(stated.splits)
        if len(splits) != members or not whole:
            lists = [str(value) for value in operator.values or () if str(value).startswith("[")]
            if len(lists) == 2 and len(listed := numbers(lists[1])[0]) == members:
                splits, whole = listed, True
            else:
                self._profile.warnings[_CUT_SPLITS] += not whole or "_v_single" in name
        if not (whole and len(splits) == members and 0 <= min(splits) < max(splits)):
            return None
        rows = sum(splits)  # splits count the tensor's first dimension, not its elements
        return [transfer.size * split // rows for split in splits]

    def _checked(self, group: Group | None, size: int | None, name: str, at: int) -> Group:
        ranks = self._member.ranks
        needed = group.bounds[1] + 1 if group else size or 0
        if needed > ranks or (ranks == 1 and not size and not self._member.job.world_size):
            cause = f"needs {needed if needed > ranks else 'other'} ranks, but the run has {ranks}"
            self._refuse(name, at, cause, "Give a folder with the profile of every rank.")
        if not group or group.bounds[0] < 0:
            cause = f"is on a group of {size} of the {ranks} ranks whose members are not recorded"
            count = max(size or 1, 1)
            stride = ranks // count
            spread = option("groups", f"0-{stride * (count - 1)}:{stride}")
            fix = f"Give one such group: {option('groups', f'0-{count - 1}')} if they are "
            self._refuse(name, at, cause, f"{fix}neighbours, or {spread} if they are spread.")
        return group

    def _refuse(self, name: str, at: int, cause: str, fix: str) -> NoReturn:
        when = f"{(at - self._profile.start) / 10**6:.3f} ms into the profile"
        raise WorkloadError(f"{self._profile.path}: {name[:80]!r}, {when}, {cause}.", fix)


def is_request(name: str) -> bool:
    return bool(type_of(name)) or BATCH in name


def elements_of(shape: object) -> int:
    """Negative for what is no tensor's shape."""
    if not isinstance(shape, list) or len(shape) > 64:
        return -1
    return math.prod(lengths) if len(lengths := _integers(shape)) == len(shape) else -1


def _tensors(
    kind: OpType, stated: Details, annotated: Details, group: Group
) -> list[tuple[int, str]]:
    """The elements and the type of each tensor, as nccl-tests counts them."""
    shards = len(group.members) if kind in _STATES_A_SHARD else 1
    if stated.elements_in is None or not stated.dtype:
        shapes = zip(annotated.shapes or (), annotated.types or (), strict=False)
        return [(elements_of(shape) * shards, dtype) for shape, dtype in shapes]
    elements, out = stated.elements_in, stated.elements_out or 0
    if kind is OpType.SCATTER:  # versions differ in which is the whole; in `nccl2` only the root's
        return [(max(elements, out) if elements else out * shards, stated.dtype)]
    # `nccl2` states the list that it gathers into as the input.
    gathered = kind is OpType.ALL_GATHER and len(numbers(stated.splits)[0]) > 1
    return [(elements if gathered else elements * shards, stated.dtype)]


def _lists_tensors(stated: Details) -> bool:
    """Only `nccl2` gives splits to other collectives than all-to-alls."""
    return bool(numbers(stated.splits)[0] or numbers(stated.splits_out)[0])


def _member_at(group: Group, place: int | None) -> int | None:
    return group.members[place] if place is not None and 0 <= place < len(group.members) else None


def _integers(values: list[Any] | None) -> list[int]:
    texts = (str(value).removesuffix(".0") for value in values or ())
    return [int(text) for text in texts if text.isdecimal() and len(text) < 19]


def _group_size(kind: OpType, recorded: Details, operator: Details) -> int | None:
    """Where the record does not name it, it shows among the operators' inputs."""
    values = recorded.values or []
    if values and (str(values[-1]).lower() in ("true", "false") or len(values) == 11):
        values = values[:-1]  # isAsyncOp
    if len(values) >= 8 and (last := _integers(values[-1:])):
        return last[0] or None
    if kind in (OpType.ALL_GATHER, OpType.REDUCE_SCATTER) and len(operator.shapes or ()) > 1:
        shard, whole = sorted(map(elements_of, (operator.shapes or [])[:2]))
        if shard > 0 and whole % shard == 0 and "TensorList" not in (operator.types or ()):
            return whole // shard if all((operator.shapes or [])[:2]) else None
    return None
