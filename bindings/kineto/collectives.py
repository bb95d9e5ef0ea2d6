"""Finds the call for which each kernel communicated. A kernel's name is no guide."""

from bisect import bisect_right
from collections import defaultdict
from itertools import chain

from simcore.bindings.kineto.custom_operators import CustomOperators
from simcore.bindings.kineto.events import KERNEL, NCCL, Call, Details, Id, Work
from simcore.bindings.kineto.fileset import Member
from simcore.bindings.kineto.groups import GroupResolver
from simcore.bindings.kineto.names import type_of
from simcore.bindings.kineto.transfers import Request, Transfer, Transfers, is_request
from simcore.model.operations import NONE, OpType


class Collectives:
    """The communication of one rank."""

    def __init__(self, member: Member, groups: GroupResolver) -> None:
        self._profile, self._transfers = member.profile, Transfers(member, groups)
        self._custom = CustomOperators(member.profile, groups, self._transfers)
        self._requests: dict[Id, list[Request]] = defaultdict(list)
        for operator in sorted(self._profile.operators, key=lambda call: (call.start, -call.end)):
            if operator.name == "nccl:coalesced":  # says nothing, and in some versions never ends
                continue
            requests = self._requests[operator.thread]
            if not requests or operator.start >= requests[-1].outer.end:
                requests.append(Request(operator))
            requests[-1].parts.append(operator)
        for requests in self._requests.values():
            queued: list[Call] = []
            for request in requests:
                if is_request(request.name):
                    request.queued, queued = queued, []
                elif request.outer.name.startswith("c10d::"):
                    queued.append(request.outer)
            requests[:] = [request for request in requests if is_request(request.name)]
        self._carried = self._attribute()

    def carried_by(self, kernel: Work) -> list[Transfer] | None:
        """None where the profile does not tell."""
        return self._carried.get(id(kernel))

    def encloses(self, call: Call) -> bool:
        """Whether PyTorch or NCCL made this call in order to launch a collective."""
        requests, before = self._before(call)
        return before > 0 and call.start < requests[before - 1].outer.end

    def _before(self, call: Call) -> tuple[list[Request], int]:
        requests = self._requests[call.thread]
        return requests, bisect_right(requests, call.start, key=lambda request: request.outer.start)

    def _attribute(self) -> dict[int, list[Transfer] | None]:
        kernels = [work for work in self._profile.work if work.communicates]
        named: dict[str, dict[str | int, Details]] = defaultdict(dict)
        for kernel in kernels:
            if kernel.details and kernel.details.group is not None:
                named[kernel.stream][kernel.details.group] = kernel.details
        computing = {work.stream for work in self._profile.work if work.kind is KERNEL}
        found = {}
        for kernel in kernels:
            # A group has a stream of its own, which names it for calls that do not.
            users = [] if kernel.stream in computing else [*named[kernel.stream].values()]
            owner = users[0] if len(users) == 1 else None
            if kernel.kind is NCCL:
                found[id(kernel)] = self._explain(kernel, owner)
            elif kernel.kind is KERNEL:
                found[id(kernel)] = self._custom.carried_by(kernel)

        # A rank with nothing to exchange launches no kernel, but its peers count the all-to-all.
        for request in chain.from_iterable(self._requests.values()):
            stated, at = request.part("record_param_comms")[1], request.outer.start
            empty = stated.elements_in == stated.elements_out == 0 and stated.group_size != 1
            if empty and not request.launched and type_of(request.name) is OpType.ALL_TO_ALL:
                work = Work(request.name, NCCL, "none", at, at, NONE, None, request.outer, at)
                work.communicates = True
                self._profile.work.append(work)
                found[id(work)] = self._transfers.of(request, stated)
        return found

    def _explain(self, kernel: Work, owner: Details | None) -> list[Transfer] | None:
        stated, launch = kernel.details or Details(), kernel.launch
        requests, before = self._before(launch) if launch else ([], 0)
        if before and launch and launch.start <= (request := requests[before - 1]).outer.end:
            if request.launched:  # NCCL may split one request over several kernels
                return [] if request.simulated else None
            transfers = self._transfers.of(request, stated, owner)
            request.launched, request.simulated = True, transfers is not None
            return transfers
        if is_request(stated.collective or ""):
            return self._transfers.of(Request(Call("", "", kernel.start, kernel.end)), stated)
        if launch and "Graph" in launch.name:  # earlier requests were captured, or are not its own
            return None
        if (transfers := self._custom.carried_by(kernel)) is not None:
            return transfers
        # Coalesced requests share one kernel, which is launched after the last of them.
        first = before
        while first and not requests[first - 1].launched:
            first -= 1
        for request in requests[first:before]:
            request.launched = True
        waiting = [self._transfers.of(each, Details(), owner) for each in requests[first:before]]
        if None in waiting:
            return None
        # A group of one launches nothing.
        carried = chain.from_iterable(filter(None, waiting))
        return [transfer for transfer in carried if len(transfer.group.members) != 1] or None
