"""Holds a replica's collectives to the algorithms and protocols that its environment allows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simcore.cluster.nccl import FUNCTIONS, PROTOCOLS, NcclSettings
from simcore.errors import CodedWarning
from simcore.model.operations import Algorithm, Graph, OpType, Rank
from simcore.model.pod import Pod, with_fields
from simcore.model.workload import Workload

# NCCL carries out the other collectives as sends and receives, which neither variable affects.
_FUNCTION = {
    kind: FUNCTIONS.index(name)
    for kind in OpType
    if (name := kind.label.replace("barrier", "allreduce").replace("_", "")) in FUNCTIONS
}
_ALL_REDUCE = (OpType.ALL_REDUCE, OpType.BARRIER)
_CHAINS = (OpType.BROADCAST, OpType.REDUCE)
_SIMPLE_ONLY = frozenset({"nvls", "nvlstree", "pat", "collnetchain", "collnetdirect"})
_USUAL = NcclSettings()


class NoAlgorithmError(Exception):
    """NCCL would stop at this collective."""


class Narrowed(NamedTuple):
    pod: Pod
    workloads: list[Workload]  # one for each algorithm that is left; the fastest counts
    warnings: tuple[CodedWarning, ...] = ()


class _Call(NamedTuple):
    kind: OpType
    spread: tuple[int, ...]  # its ranks in each scale-up domain


def narrowed(pod: Pod, workload: Workload, domains: Sequence[int], nccl: NcclSettings) -> Narrowed:
    """`domains` has each rank's scale-up domain. Raises `NoAlgorithmError`."""
    if (nccl.algorithms, nccl.protocols) == (_USUAL.algorithms, _USUAL.protocols):
        return Narrowed(pod, [workload])
    spreads = [
        tuple(Counter(domains[rank] for rank in group.tolist()).values())
        for group in workload.groups
    ]
    calls = [_open_calls(rank, spreads) for rank in workload.per_rank]
    distinct = dict.fromkeys(call for of_rank in calls for call in of_rank)
    left = {call: _left(call, pod, nccl) for call in distinct}
    if (Algorithm.RING, Algorithm.TREE) in left.values() and not pod.fabric:
        # Without the switch, `auto` chooses between those two for each size.
        pod = with_fields(pod, {"switch.reduction": False})
        left = {call: _left(call, pod, nccl) for call in distinct}
    if used := {name for call in left for name in nccl.protocols[_FUNCTION[call.kind]]}:
        workload = workload.changed(protocols=tuple(name for name in PROTOCOLS if name in used))
    workloads = [
        _requesting(workload, calls, {call: some[turn % len(some)] for call, some in left.items()})
        for turn in range(max(map(len, left.values()), default=1))
    ]
    text = "The network's reduction (CollNet) is not simulated; NCCL's tree or ring stands for it."
    stands_in = any(not _allowed(call, pod, nccl) for call in left)
    return Narrowed(pod, workloads, (CodedWarning("COLLNET_NOT_SIMULATED", text),) * stands_in)


def _open_calls(rank: Rank, spreads: Sequence[tuple[int, ...]]) -> dict[_Call, list[int]]:
    """The rows of the rank's collectives that leave their algorithm to NCCL."""
    ops = rank.graph.ops
    rows = np.flatnonzero(
        np.isin(ops["type"], list(_FUNCTION)) & (ops["algorithm"] == Algorithm.AUTO)
    )
    groups = rank.partners[ops["partner"][rows]].tolist()
    calls: dict[_Call, list[int]] = {}
    for row, kind, group in zip(rows.tolist(), ops["type"][rows].tolist(), groups, strict=True):
        if spreads[group] != (1,):
            calls.setdefault(_Call(OpType(kind), spreads[group]), []).append(row)
    return calls


def _available(call: _Call, pod: Pod) -> dict[str, Algorithm]:
    """NCCL's algorithms for the call on this pod, each with what simulates it."""
    is_mesh = pod.fabric and pod.fabric.shape == "mesh"  # where `auto` lays rings over all links
    ring = Algorithm.AUTO if is_mesh else Algorithm.RING
    crosses, found = len(call.spread) > 1, {"ring": ring}
    reduces = pod.switch.reduction and min(call.spread) > 1
    if call.kind in _CHAINS:
        return found
    if call.kind in _ALL_REDUCE:
        found["tree"] = Algorithm.TREE if crosses else ring  # a chain, inside one domain
    elif max(call.spread) == 1:
        found["pat"] = Algorithm.AUTO
    if reduces and (call.kind in _ALL_REDUCE or not crosses):
        found["nvlstree" if crosses else "nvls"] = Algorithm.SWITCH
    return found


def _names(call: _Call, nccl: NcclSettings) -> frozenset[str]:
    """The algorithms that are allowed, and have a protocol that is."""
    function = _FUNCTION[call.kind]
    names, protocols = nccl.algorithms[function], nccl.protocols[function]
    return names if "simple" in protocols else names - _SIMPLE_ONLY if protocols else frozenset()


def _allowed(call: _Call, pod: Pod, nccl: NcclSettings) -> set[Algorithm]:
    return {ours for name, ours in _available(call, pod).items() if name in _names(call, nccl)}


def _left(call: _Call, pod: Pod, nccl: NcclSettings) -> tuple[Algorithm, ...]:
    available = _available(call, pod)
    if left := _allowed(call, pod, nccl):
        return (Algorithm.AUTO,) if left == set(available.values()) else tuple(sorted(left))
    on_collnet = {"collnetdirect", "nvls", *(["collnetchain"] * (call.kind in _ALL_REDUCE))}
    crosses = len(call.spread) > 1
    if nccl.collnet and crosses and call.kind not in _CHAINS and on_collnet & _names(call, nccl):
        return (available.get("tree", available["ring"]),)
    raise NoAlgorithmError(
        f"NCCL_ALGO and NCCL_PROTO leave no algorithm for {call.kind.label} "
        f"{'across the network' if crosses else 'inside one domain'}, where NCCL has "
        f"{', '.join(available)}"
    )


def _requesting(
    workload: Workload, calls: Sequence[dict[_Call, list[int]]], chosen: dict[_Call, Algorithm]
) -> Workload:
    graphs: dict[tuple[Graph, bytes], Graph] = {}
    per_rank = []
    for rank, of_rank in zip(workload.per_rank, calls, strict=True):
        ops = rank.graph.ops.copy()
        for call, rows in of_rank.items():
            ops["algorithm"][rows] = chosen[call]
        key = rank.graph, ops["algorithm"].tobytes()
        per_rank.append(replace(rank, graph=graphs.setdefault(key, replace(rank.graph, ops=ops))))
    return workload.changed(per_rank=tuple(per_rank))
