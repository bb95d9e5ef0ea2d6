"""Settles how each collective is carried out: its algorithm and, with a runtime, its protocol."""

from typing import NoReturn

import numpy as np

from simcore.collectives.algorithms import ALGORITHMS, UNEVEN
from simcore.collectives.choice import Fabric, estimate
from simcore.compile.software import Method, Software
from simcore.errors import WorkloadError
from simcore.model.arrays import distinct, members
from simcore.model.workload import NONE, Algorithm, Indices, Ints, OpType, Workload


def settle(
    workload: Workload, inside: Indices, fabric: Fabric, software: Software | None
) -> tuple[list[Method], Ints]:
    """The methods in use, and which of them each meeting takes: the one estimated fastest.

    That is for the ranks that it has `inside` one domain.
    """
    matching = workload.matching
    leads = matching.first_participants
    wishes, size = (workload.column(key, *leads) for key in ("algorithm", "bytes"))
    cases, case_of = distinct(
        matching.type, inside, wishes, workload.column("matrix", *leads) != NONE
    )
    methods: list[Method] = []
    method_of = np.empty_like(case_of)
    for (code, ranks, wish, uneven), chosen in zip(cases, members(case_of), strict=True):
        kind, asked = OpType(code), Algorithm(wish)
        offered = UNEVEN if uneven else fabric.offers(kind)
        if asked not in (Algorithm.AUTO, *offered):
            _refuse(workload, int(chosen[0]), offered)
        if asked == Algorithm.AUTO and uneven:
            asked = Algorithm.DIRECT
        if software:
            options = software.methods(kind, ranks, asked)
        else:
            names = [asked] if asked else offered
            options = [Method(ALGORITHMS[kind][name], ranks, name) for name in names]
        if len(options) == 1:
            method_of[chosen] = len(methods)
            methods += options
            continue
        sizes, size_of = np.unique(size[chosen], return_inverse=True)
        estimates = [
            software.estimate_ps(each, sizes * 1.0)
            if software
            else estimate(each.build, each.algorithm, ranks, sizes, fabric)
            for each in options
        ]
        used, best = np.unique(np.argmin(estimates, axis=0), return_inverse=True)
        method_of[chosen] = len(methods) + best[size_of]
        methods += [options[index] for index in used.tolist()]
    return methods, method_of


def _refuse(workload: Workload, meeting: int, offered: tuple[Algorithm, ...]) -> NoReturn:
    matching = workload.matching
    seat = matching.first[meeting]
    rank = int(matching.rank[seat])
    row = workload.per_rank[rank].graph.ops[matching.op[seat]]
    asked = Algorithm(row["algorithm"])
    lack, fix = "which simcore does not have for it", "Use"
    if asked == Algorithm.SWITCH and asked in ALGORITHMS[OpType(row["type"])]:
        lack, fix = "but the pod's switch cannot reduce", "Set switch.reduction to true, or use"
    raise WorkloadError(
        f"{workload.name}: rank {rank}'s {workload.describe(rank, matching.op[seat])} asks for "
        f"the algorithm {asked.label}, {lack}.",
        f"{fix} auto or one of {', '.join(algorithm.label for algorithm in offered)}.",
    )
