"""Sizes a collective that bypasses PyTorch's process groups by the operator that launched it.

Such are vLLM's and SGLang's all-reduces, FlashInfer's, and those of symmetric memory.
"""

import re
from bisect import bisect_right
from collections import defaultdict

from simcore.bindings.kineto.events import NCCL, Call, Details, Id, Profile, Work
from simcore.bindings.kineto.groups import GroupResolver
from simcore.bindings.kineto.names import type_of
from simcore.bindings.kineto.transfers import Transfer, Transfers, elements_of
from simcore.model.operations import Algorithm, OpType

_NESTING = 4  # of such operators around one launch
_RANKS = re.compile(r"cross_device_reduce\w*<[^<>,]*, *([0-9]{1,4})\b")
_QUANTISED = re.compile(r"Codec(?:Q|FP)([468])\b")  # QuickReduce's bits, for 16 of the tensor's


class CustomOperators:
    def __init__(self, profile: Profile, groups: GroupResolver, transfers: Transfers) -> None:
        self._groups, self._transfers = groups, transfers
        self._calls: dict[Id, list[Call]] = defaultdict(list)
        for call in sorted(profile.custom_operators, key=lambda call: (call.start, -call.end)):
            self._calls[call.thread].append(call)
        self._launched: set[int] = set()

    def carried_by(self, kernel: Work) -> list[Transfer] | None:
        """Nothing for the later kernels of one operator; None where it cannot be told."""
        if not (launch := kernel.launch) or "Graph" in launch.name:
            return None
        calls = self._calls[launch.thread]
        before = bisect_right(calls, launch.start, key=lambda call: call.start)
        for call in reversed(calls[max(before - _NESTING, 0) : before]):
            if launch.start <= call.end and (transfer := self._transfer(call, kernel)):
                first = id(call) not in self._launched
                self._launched.add(id(call))
                return [transfer] * first
        return None

    def _transfer(self, call: Call, kernel: Work) -> Transfer | None:
        details, kind = call.details or Details(), type_of(call.name)
        inputs = zip(details.shapes or (), details.types or (), strict=False)
        tensors = [  # the others are workspaces, flags and numbers
            (elements_of(shape), dtype)
            for shape, dtype in inputs
            if elements_of(shape) > 1 and re.search("(?i)float|half", dtype)
        ][:2]
        stated = _RANKS.search(kernel.name)
        if not (kind and tensors):
            return None
        if not (group := self._groups.guess(int(stated[1]) if stated else None, kind)):
            return None
        if kind is OpType.ALL_GATHER:
            tensors = [(min(tensors)[0] * len(group.members), tensors[0][1])]
        whole = tensors[0] if kind is OpType.ALL_REDUCE else max(tensors)
        size = self._transfers.size([whole], call.name, call.start)
        if bits := _QUANTISED.search(kernel.name):
            size = size * int(bits[1]) // 16
        own = kind is OpType.ALL_REDUCE and kernel.kind is not NCCL
        return Transfer(kind, size, group, algorithm=Algorithm.DIRECT if own else Algorithm.AUTO)
