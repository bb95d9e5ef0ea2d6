"""Selects each collective's algorithm and, with a runtime, its protocol."""

from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from simcore.collectives.algorithms import ALGORITHMS, UNEVEN
from simcore.collectives.summary import summarize
from simcore.compile.hardware import Hardware
from simcore.compile.software import Method, Software
from simcore.errors import WorkloadError
from simcore.model.arrays import Indices, Ints, distinct, members
from simcore.model.fold import Fold
from simcore.model.operations import DISPATCHERS, NONE, Algorithm, OpType


def select_algorithms(
    fold: Fold,
    ranks_in_domain: Indices,
    hardware: Hardware,
    software: Software | None,
    *,
    pull: bool,
) -> tuple[list[Method], Ints]:
    """The methods in use, and which of them each collective call or send takes: the one estimated
    fastest for the ranks that it has in one domain. Dispatchers are left at NONE.
    """
    workload, matching = fold.workload, fold.matching
    firsts = matching.first_participants
    requests, size = (workload.column(key, *firsts) for key in ("algorithm", "bytes"))
    cases, case_of = distinct(
        matching.type, ranks_in_domain, requests, workload.column("matrix", *firsts) != NONE
    )
    methods: list[Method] = []
    method_of = np.full_like(case_of, NONE)
    for (code, ranks, request, uneven), chosen in zip(cases, members(case_of), strict=True):
        kind, requested = OpType(code), Algorithm(request)
        if kind == OpType.ALL_TO_ALL and requested in DISPATCHERS:
            continue
        offered = UNEVEN if uneven else _offered(kind, hardware)
        if requested not in (Algorithm.AUTO, *offered):
            _refuse(fold, int(chosen[0]), offered)
        if requested == Algorithm.AUTO and uneven:
            requested = Algorithm.DIRECT
        if software:
            options = software.methods(kind, ranks, requested)
        else:
            names = [requested] if requested else offered
            options = [Method(ALGORITHMS[kind][name], ranks, name) for name in names]
        if len(options) == 1:
            method_of[chosen] = len(methods)
            methods += options
            continue
        sizes, size_of = np.unique(size[chosen], return_inverse=True)
        estimates = [
            software.estimate_ps(option, sizes * 1.0)
            if software
            else _estimate_ideal(option, sizes, hardware, pull)
            for option in options
        ]
        used, best = np.unique(np.argmin(estimates, axis=0), return_inverse=True)
        method_of[chosen] = len(methods) + best[size_of]
        methods += [options[index] for index in used.tolist()]
    return methods, method_of


def _offered(kind: OpType, hardware: Hardware) -> tuple[Algorithm, ...]:
    return tuple(a for a in ALGORITHMS[kind] if hardware.reduction or a != Algorithm.SWITCH)


def _estimate_ideal(method: Method, sizes: Ints, hardware: Hardware, pull: bool) -> NDArray[Any]:
    """Steps × latency, plus the busiest rank's lines in each, for some sizes in rising order.

    The unit is the fraction of a picosecond that keeps the arithmetic exact.
    """
    pull = pull and method.algorithm != Algorithm.SWITCH
    steps, _, transfers, blocks, parts = summarize(method.build, method.ranks, pull)
    line_time, per_ps = hardware.pace_ps.as_integer_ratio()
    latency, line = steps * hardware.step_ps(pull=pull) * per_ps, hardware.line_bytes
    most = int(sizes[-1]) * blocks + parts * line
    if max(most, latency + (transfers + most // (parts * line)) * line_time) >= 2**63:
        sizes = sizes.astype(object)
    lines = np.maximum(transfers * (sizes > 0), -(-sizes * blocks // (parts * line)))
    return np.asarray(latency + lines * line_time)


def _refuse(fold: Fold, match: int, offered: tuple[Algorithm, ...]) -> NoReturn:
    workload, matching = fold.whole, fold.matching
    first = matching.first[match]
    rank = int(fold.representatives[matching.rank[first]])
    row = workload.per_rank[rank].graph.ops[matching.op[first]]
    requested = Algorithm(row["algorithm"])
    lack, fix = "which simcore does not have for it", "Use"
    if requested == Algorithm.SWITCH and requested in ALGORITHMS[OpType(row["type"])]:
        lack, fix = "but the pod's switch cannot reduce", "Set switch.reduction to true, or use"
    raise WorkloadError(
        f"{workload.name}: rank {rank}'s {workload.describe(rank, matching.op[first])} asks for "
        f"the algorithm {requested.label}, {lack}.",
        f"{fix} auto or one of {', '.join(algorithm.label for algorithm in offered)}.",
    )
