"""Selects each collective's algorithm and, with a runtime, its protocol."""

from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from simcore.collectives.algorithms import ALGORITHMS, UNEVEN
from simcore.collectives.summary import summarize
from simcore.collectives.table import custom_table
from simcore.compile.hardware import Hardware
from simcore.compile.software import Method, Software
from simcore.errors import ValidationError, Violation, WorkloadError
from simcore.model.arrays import Indices, Ints, distinct, members
from simcore.model.fold import Fold
from simcore.model.operations import DISPATCHERS, NONE, Algorithm, CustomAlgorithm, OpType


def select_algorithms(
    fold: Fold,
    ranks_in_domain: Indices,
    across_switches: NDArray[np.bool_],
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
    has_matrix = workload.column("matrix", *firsts) != NONE
    table_of = np.full(len(requests), NONE)
    if workload.tables:
        table_of = np.where(requests == Algorithm.CUSTOM, workload.column("tag", *firsts), NONE)
    cases, case_of = distinct(
        matching.type, ranks_in_domain, requests, has_matrix, across_switches, table_of
    )
    methods: list[Method] = []
    method_of = np.full_like(case_of, NONE)
    for case, chosen in zip(cases, members(case_of), strict=True):
        code, ranks, request, uneven, apart, table = case
        kind, requested = OpType(code), Algorithm(request)
        if kind == OpType.ALL_TO_ALL and requested in DISPATCHERS:
            continue
        offered = UNEVEN if uneven else _offered(kind, hardware.reduction and not apart)
        if requested not in (Algorithm.AUTO, Algorithm.CUSTOM, *offered):
            _refuse(fold, int(chosen[0]), offered, bool(apart))
        if requested == Algorithm.AUTO and uneven:
            requested = Algorithm.DIRECT
        if table != NONE:
            options = _custom(fold, int(chosen[0]), workload.tables[table], software)
        elif software:
            options = software.methods(kind, ranks, requested, across_switches=bool(apart))
        else:
            names = [requested] if requested else offered
            if hardware.is_mesh and not requested:
                names = [Algorithm.DIRECT]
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


def _custom(
    fold: Fold, match: int, given: CustomAlgorithm, software: Software | None
) -> list[Method]:
    if fold.sizes[match] != given.ranks:
        raise WorkloadError(
            f"{_subject(fold, match)[0]} has a group of {fold.sizes[match]}, and its algorithm "
            f"{given.name[:80]!r} is for {given.ranks} ranks.",
            "Change its `groups`, or the algorithm.",
        )
    plan = custom_table(given)
    method = Method(lambda _: plan, given.ranks, Algorithm.CUSTOM)
    return software.charged(given.kind, method) if software else [method]


def _subject(fold: Fold, match: int) -> tuple[str, np.void]:
    """A match's first operation as messages name it, and its row."""
    workload, matching = fold.whole, fold.matching
    first = matching.first[match]
    rank, op = int(fold.representatives[matching.rank[first]]), matching.op[first]
    row = workload.per_rank[rank].graph.ops[op]
    return f"{workload.name}: rank {rank}'s {workload.describe(rank, op)}", row


def _offered(kind: OpType, reduction: bool) -> tuple[Algorithm, ...]:
    return tuple(a for a in ALGORITHMS[kind] if reduction or a != Algorithm.SWITCH)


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


def _refuse(fold: Fold, match: int, offered: tuple[Algorithm, ...], apart: bool) -> NoReturn:
    subject, row = _subject(fold, match)
    requested = Algorithm(row["algorithm"])
    asks = f"{subject} asks for the algorithm {requested.label}"
    others = f"auto or one of {', '.join(algorithm.label for algorithm in offered)}"
    if requested != Algorithm.SWITCH or requested not in ALGORITHMS[OpType(row["type"])]:
        raise WorkloadError(f"{asks}, which simcore does not have for it.", f"Use {others}.")
    if apart:
        message = f"{asks}, but its group does not hang on one switch"
        fix = f"Use {others}, or keep the group under one leaf."
        raise ValidationError([Violation("VAL_TOPOLOGY", message, {"field": "algorithm"}, fix)])
    raise WorkloadError(
        f"{asks}, but the pod's switch cannot reduce.",
        f"Set switch.reduction to true, or use {others}.",
    )
