"""Works out what each NCCL kernel carried. Its name is no guide."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, NoReturn

from simcore.bindings.kineto.events import KERNEL, NCCL, Call, Details, Id, Work
from simcore.bindings.kineto.fileset import Member
from simcore.bindings.kineto.groups import Group, GroupResolver, numbers
from simcore.bindings.warning_counts import WarningKind
from simcore.errors import LimitError, WorkloadError
from simcore.limits import MAX_BYTES
from simcore.model.operations import NONE, OpType

_TYPES = {  # the first that a name contains
    "barrier": OpType.BARRIER,
    "allreduce": OpType.ALL_REDUCE,
    "allgather": OpType.ALL_GATHER,
    "reducescatter": OpType.REDUCE_SCATTER,
    "alltoall": OpType.ALL_TO_ALL,
    "broadcast": OpType.BROADCAST,
    "reduce": OpType.REDUCE,
    "gather": OpType.GATHER,
    "scatter": OpType.SCATTER,
    "send": OpType.SEND,
    "recv": OpType.RECEIVE,
}
_ROOTED = (OpType.BROADCAST, OpType.REDUCE, OpType.GATHER, OpType.SCATTER)
_STATES_A_SHARD = (OpType.ALL_GATHER, OpType.GATHER, OpType.SCATTER)
_WIDTHS = {  # as ScalarType and as C++ name them
    1: r"bool|byte|((un)?signed )?char|q?u?int8|float[48]_\w+|bits8",
    2: r"half|bfloat16|short( unsigned)?( int)?|unsigned short|u?int16|bits16",
    4: r"float|(unsigned )?int|q?u?int32|complex<?half>?",
    8: r"double|(unsigned )?long( long)?( unsigned)?( int)?|u?int64|complex<?float>?",
    16: r"complex<?double>?",
}
_PEER = re.compile(r"nccl:\w+ [0-9]+(?:->|<-)([0-9]{1,9})")

_SIZES = (
    "PyTorch 2.3 and later record most sizes; for the others, profile with record_shapes=True. "
    "Either needs ProfilerActivity.CPU, and collectives outside CUDA graphs."
)
_WORLD = WarningKind(
    "PROFILE_GROUP_ASSUMED",
    "Collectives that name no group are taken to span all ranks ({count:,} in all). "
    "PyTorch 2.3 and later record groups.",
)
_UNEXPLAINED = WarningKind(
    "PROFILE_KERNELS_UNEXPLAINED",
    "NCCL kernels with no record of what they carried take no time in the replay ({count:,} in "
    "all): they were launched before the profile began, by a CUDA graph, or not through PyTorch.",
)
_CUT_SPLITS = WarningKind(
    "PROFILE_SPLITS_CUT",
    "All-to-alls whose split sizes are cut short in the profile are spread evenly ({count:,} in "
    "all).",
)


class Transfer(NamedTuple):
    """One rank's part in a collective, a send or a receive."""

    type: OpType
    size: int
    group: Group
    peer: int = 0
    root: int = 0
    row: list[int] | None = None  # of an all_to_all: the bytes for each member


@dataclass
class _Request:
    """One call into a process group, which shows as up to three nested operators."""

    outer: Call
    parts: list[Call] = field(default_factory=list)
    launched: bool = False

    def part(self, prefix: str) -> tuple[str, Details]:
        found = next((part for part in self.parts if part.name.startswith(prefix)), None)
        return (found.name, found.details or Details()) if found else ("", Details())

    @property
    def name(self) -> str:
        return self.part("record_param_comms")[1].collective or self.part("nccl:")[0]


class Collectives:
    """The communication of one rank."""

    def __init__(self, member: Member) -> None:
        self._member, self._profile, self._groups = member, member.profile, GroupResolver(member)
        self._requests: dict[Id, list[_Request]] = defaultdict(list)
        for operator in sorted(self._profile.operators, key=lambda call: (call.start, -call.end)):
            if operator.name == "nccl:coalesced":  # says nothing, and in some versions never ends
                continue
            requests = self._requests[operator.thread]
            if not requests or operator.start >= requests[-1].outer.end:
                requests.append(_Request(operator))
            requests[-1].parts.append(operator)
        for requests in self._requests.values():
            requests[:] = [request for request in requests if _type_of(request.name)]
        self._transfers = self._attribute()

    def carried_by(self, kernel: Work) -> list[Transfer]:
        return self._transfers.get(id(kernel), [])

    def encloses(self, call: Call) -> bool:
        """Whether PyTorch or NCCL made this call in order to launch a collective."""
        requests, before = self._before(call)
        return before > 0 and call.start < requests[before - 1].outer.end

    def _before(self, call: Call) -> tuple[list[_Request], int]:
        requests = self._requests[call.thread]
        return requests, bisect_right(requests, call.start, key=lambda request: request.outer.start)

    def _attribute(self) -> dict[int, list[Transfer]]:
        kernels = [work for work in self._profile.work if work.kind is NCCL]
        named: dict[str, dict[str | int, Details]] = defaultdict(dict)
        for kernel in kernels:
            if kernel.details and kernel.details.group is not None:
                named[kernel.stream][kernel.details.group] = kernel.details
        computing = {work.stream for work in self._profile.work if work.kind is KERNEL}
        found = {}
        for kernel in kernels:
            # A group has a stream of its own, which names it for calls that do not.
            users = [] if kernel.stream in computing else [*named[kernel.stream].values()]
            transfers = self._explain(kernel, users[0] if len(users) == 1 else None)
            if transfers is not None:
                found[id(kernel)] = transfers
        if kernels and not found:
            self._refuse(kernels[0].name, kernels[0].start, "has no recorded size", _SIZES)
        self._profile.warnings[_UNEXPLAINED] += len(kernels) - len(found)

        # A rank with nothing to exchange launches no kernel, but its peers count the all-to-all.
        for request in chain.from_iterable(self._requests.values()):
            stated, at = request.part("record_param_comms")[1], request.outer.start
            empty = stated.elements_in == stated.elements_out == 0 and stated.group_size != 1
            if empty and not request.launched and _type_of(request.name) is OpType.ALL_TO_ALL:
                work = Work(request.name, NCCL, "none", at, at, NONE, None, request.outer, at)
                self._profile.work.append(work)
                found[id(work)] = [self._transfer(request, stated)]
        return found

    def _explain(self, kernel: Work, owner: Details | None) -> list[Transfer] | None:
        stated = kernel.details or Details()
        requests, before = self._before(kernel.launch) if kernel.launch else ([], 0)
        if before and kernel.launch and kernel.launch.start <= requests[before - 1].outer.end:
            if requests[before - 1].launched:  # NCCL may split one request over several kernels
                return []
            requests[before - 1].launched = True
            return [self._transfer(requests[before - 1], stated, owner)]
        if _type_of(stated.collective or ""):
            return [self._transfer(_Request(Call("", "", kernel.start, kernel.end)), stated)]
        # Coalesced requests share one kernel, which is launched after the last of them.
        first = before
        while first and not requests[first - 1].launched:
            first -= 1
        for request in requests[first:before]:
            request.launched = True
        # A group of one launches nothing.
        waiting = [self._transfer(request, Details(), owner) for request in requests[first:before]]
        return [transfer for transfer in waiting if len(transfer.group.members) != 1] or None

    def _transfer(
        self, request: _Request, on_kernel: Details, owner: Details | None = None
    ) -> Transfer:
        (title, annotated), (_, recorded) = request.part("nccl:"), request.part("record_param")
        stated = on_kernel if _type_of(on_kernel.collective or "") else recorded
        name, at = stated.collective or title, request.outer.start
        kind = _type_of(name)
        assert kind
        operator = request.part("c10d::")[1]
        naming = stated if stated.collective else owner or stated
        group_size = naming.group_size or _group_size(kind, recorded, operator)
        group = self._groups.find(naming, group_size)
        peer = stated.destination if kind is OpType.SEND else stated.source
        if kind > OpType.RECEIVE or peer is None:
            group = self._checked(group, group_size, name, at)
            self._profile.warnings[_WORLD] += not group_size and not group.name
        group = group or Group(str(stated.group), ())

        size = 0 if kind is OpType.BARRIER else self._size(kind, stated, annotated, group, name, at)
        if kind <= OpType.RECEIVE:
            if peer is None and (place := _PEER.match(title)):
                peer = next(iter(group.members[int(place[1]) :]), None)
            if peer is None or not 0 <= peer < self._member.ranks:
                fix = "PyTorch 2.5 and later record it. Check that every rank's profile is there."
                self._refuse(name, at, "has no recorded peer among the job's ranks", fix)
            return Transfer(kind, size, group, peer)
        if kind in _ROOTED:  # the root is the operator's first number
            root = next(iter(_integers(operator.values)), 0)
            return Transfer(kind, size, group, root=root * (root < len(group.members)))
        splits, whole = numbers(stated.splits if kind is OpType.ALL_TO_ALL else None)
        self._profile.warnings[_CUT_SPLITS] += not whole
        if whole and len(splits) == len(group.members) and 0 <= min(splits) < max(splits):
            rows = sum(splits)  # splits count the tensor's first dimension, not its elements
            return Transfer(kind, size, group, row=[size * split // rows for split in splits])
        return Transfer(kind, size, group)

    def _checked(self, group: Group | None, size: int | None, name: str, at: int) -> Group:
        ranks = self._member.ranks
        needed = group.bounds[1] + 1 if group else size or 0
        if needed > ranks or (ranks == 1 and not size and not self._member.job.world_size):
            cause = f"needs {needed if needed > ranks else 'other'} ranks, but the run has {ranks}"
            self._refuse(name, at, cause, "Give a folder with the profile of every rank.")
        if not group or group.bounds[0] < 0:
            cause = f"is on a group of {size} of the {ranks} ranks whose members are not recorded"
            self._refuse(name, at, cause, "PyTorch 2.3 and later record them.")
        return group

    def _size(
        self, kind: OpType, stated: Details, annotated: Details, group: Group, name: str, at: int
    ) -> int:
        shards = len(group.members) if kind in _STATES_A_SHARD else 1
        if stated.elements_in is not None and stated.dtype:
            elements = stated.elements_in
            if kind is OpType.ALL_GATHER or kind is OpType.GATHER:
                elements *= shards
            elif kind is OpType.SCATTER:  # versions differ in which of the two is the whole
                elements = max(elements, stated.elements_out or 0)
            tensors = [(elements, stated.dtype)]
        else:
            shapes = zip(annotated.shapes or (), annotated.types or (), strict=False)
            tensors = [(_elements(shape) * shards, dtype) for shape, dtype in shapes]
        if not tensors or min(tensors)[0] < 0:
            self._refuse(name, at, "has no recorded size", _SIZES)
        size = 0
        for elements, dtype in tensors:
            if not (width := _width(dtype)):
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

    def _refuse(self, name: str, at: int, cause: str, fix: str) -> NoReturn:
        when = f"{(at - self._profile.start) / 10**6:.3f} ms into the profile"
        raise WorkloadError(f"{self._profile.path}: {name[:80]!r}, {when}, {cause}.", fix)


@lru_cache(256)
def _type_of(name: str) -> OpType | None:
    letters = name.lower().replace("_", "")
    return next((kind for word, kind in _TYPES.items() if word in letters), None)


@lru_cache(256)
def _width(dtype: str) -> int:
    name = dtype.lower().replace("c10::", "")
    return next((width for width, names in _WIDTHS.items() if re.fullmatch(names, name)), 0)


def _elements(shape: object) -> int:
    """Negative for what is no tensor's shape."""
    if not isinstance(shape, list) or len(shape) > 64:
        return -1
    return math.prod(lengths) if len(lengths := _integers(shape)) == len(shape) else -1


def _integers(values: list[Any] | None) -> list[int]:
    texts = (str(value).removesuffix(".0") for value in values or ())
    return [int(text) for text in texts if text.isdecimal() and len(text) < 19]


def _group_size(kind: OpType, recorded: Details, operator: Details) -> int | None:
    """Before groups were named, their size shows among the operators' inputs."""
    values = recorded.values or []
    if len(values) >= 8 and (last := _integers(values[-1:])):
        return last[0] or None
    if kind in (OpType.ALL_GATHER, OpType.REDUCE_SCATTER) and len(operator.shapes or ()) > 1:
        shard, whole = sorted(map(_elements, (operator.shapes or [])[:2]))
        if shard > 0 and whole % shard == 0 and "TensorList" not in (operator.types or ()):
            return whole // shard if all((operator.shapes or [])[:2]) else None
    return None
