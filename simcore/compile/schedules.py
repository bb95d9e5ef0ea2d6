"""Turns matched communication into seats, each with the stages of its algorithm's step table."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simcore.collectives.hierarchy import Layout, count_rows, hierarchical
from simcore.collectives.table import StepTable
from simcore.compile.algorithm_selection import settle
from simcore.compile.domain_layout import Spread
from simcore.compile.hardware import Carriage, Hardware
from simcore.compile.network import Network
from simcore.compile.software import Method, Software
from simcore.engine.program import ROLE, ROW, SEAT, STAGE
from simcore.errors import LimitError
from simcore.limits import MAX_ROWS_ACROSS_PODS, MAX_TIME_PS
from simcore.model.arrays import distinct, joined, runs
from simcore.model.workload import NONE, Algorithm, Indices, Ints, OpType, Workload

_CHUNK = 1 << 15  # seats filled in at a time, so that this needs little memory of its own


@dataclass
class Traffic:
    """Of one iteration over all ranks, roughly."""

    sent_bytes: float = 0
    transfers: float = 0
    lines: float = 0
    concurrent: int = 0  # transfers under way, with each rank in its widest step


@dataclass(frozen=True, eq=False)
class Schedules:
    seats: NDArray[np.void]
    roles: NDArray[np.void]
    stages: NDArray[np.void]
    rows: NDArray[np.void]
    classes: NDArray[np.void]
    first_seat: Ints  # of each rank, in `seat_of`
    seat_of: Indices  # of each rank's operations, in `seats`, where the root comes first
    traffic: Traffic
    sending_ps: NDArray[np.float64]  # the least time that this takes each rank
    waiting_ps: NDArray[np.float64]  # each rank's delays and latencies, end to end
    algorithms: NDArray[np.int8]  # of each meeting, with `auto` settled
    protocols: NDArray[np.int8]  # likewise


def schedule(
    workload: Workload,
    gpus: Ints,
    hardware: Hardware,
    software: Software | None,
    network: Network | None,
    *,
    pull: bool,
) -> Schedules:
    """A table is built once per method, however often it is used."""
    matching = workload.matching
    domain = network.domain[gpus] if network else None
    spread = Spread.of(workload, domain, runtime=software is not None)
    methods, method_of = settle(workload, spread.inside, hardware.fabric(pull=pull), software)
    matrices = workload.column("matrix", *matching.first_participants)
    keys, table_of = distinct(method_of, matrices, spread.layout, spread.crosses)
    tables = [
        _table(workload, methods[method], matrix)
        if layout == NONE
        else _hierarchical(workload, methods[method], spread.layouts[layout])
        for method, matrix, layout, _ in keys
    ]
    carriages: dict[Carriage, int] = {}
    class_of = [
        carriages.setdefault(_carriage(methods[method], plan, pull, bool(crosses)), len(carriages))
        for (method, *_, crosses), plan in zip(keys, tables, strict=True)
    ]
    layouts = [_by_role(plan) for plan in tables]
    roles, first_role = joined([layout[0] for layout in layouts], ROLE)
    stages, first_stage = joined([layout[1] for layout in layouts], STAGE)
    rows, first_row = joined([layout[2] for layout in layouts], ROW)
    sent_parts, _ = joined([layout[3] for layout in layouts], np.float64)
    stages["first_row"] += np.repeat(first_row[:-1], np.diff(first_stage))
    for field in ("first_stage", "end_stage"):
        roles[field] += np.repeat(first_stage[:-1], np.diff(first_role))
    roles["cls"] = np.repeat(class_of, np.diff(first_role))
    classes = hardware.classes(list(carriages))
    if network:
        crossing = [index for carriage, index in carriages.items() if carriage.crosses]
        classes = network.with_classes(classes, crossing, hardware.line_bytes)
    byte_ps = (hardware.sending_ps(classes) * (classes["remote_cls"] < 0))[roles["cls"]]
    alike = np.array([plan.alike for plan in tables], bool)
    uneven = np.array([matrix != NONE for _, matrix, *_ in keys], bool)

    root = workload.column("root", *matching.first_participants)
    stated = workload.column("bytes", matching.rank, matching.op)
    first_seat = np.cumsum([0, *(len(rank.graph.ops) for rank in workload.per_rank)])
    seat_of = np.full(first_seat[-1], -1, np.int32)
    seats = np.zeros(len(stated), SEAT)
    traffic, sending_ps = Traffic(), np.zeros(workload.ranks)
    waiting_ps, step_ps = (
        np.zeros(workload.ranks),
        classes["delay_ps"] + 3.0 * classes["latency_ps"],
    )
    steps_ps = (roles["end_stage"] - roles["first_stage"]) * step_ps[roles["cls"]]
    transfers, widest = _count_sends(roles, stages)
    concurrent, line_bytes = np.zeros(workload.ranks, np.int64), classes["line_bytes"][roles["cls"]]
    bounds = np.searchsorted(matching.first, np.arange(0, len(seats), _CHUNK)).tolist()
    for low, high in pairwise(sorted({*bounds, len(matching.first)})):
        meeting = np.repeat(np.arange(low, high), matching.size[low:high])
        first, table = matching.first[meeting], table_of[meeting]
        index = np.arange(first[0], first[0] + len(first))
        position = index - first
        source = first + (position + root[meeting]) % matching.size[meeting]
        rank, op = matching.rank[source], matching.op[source]
        size = stated[source] * (matching.type[meeting] != OpType.BARRIER.value)
        role = first_role[table] + np.where(alike[table], 0, position)

        own = seats[first[0] : first[0] + len(first)]
        own["process"], own["op"], own["position"], own["role"] = gpus[rank], op, position, role
        own["bytes"] = np.where(uneven[table], 1, size)
        if software:
            own["delay_ps"] = _delays(software, methods, method_of[meeting], size, uneven[table])
        seat_of[first_seat[rank] + op] = index
        sent = own["bytes"] * sent_parts[role] / roles["parts"][role]
        traffic.sent_bytes += float(sent.sum())
        traffic.transfers += float(transfers[role].sum())
        traffic.lines += float((sent / line_bytes[role]).sum())
        np.maximum.at(concurrent, rank, widest[role])
        sending_ps += np.bincount(rank, sent * byte_ps[role], workload.ranks)
        waiting_ps += np.bincount(rank, own["delay_ps"] + steps_ps[role], workload.ranks)
    traffic.concurrent = int(concurrent.sum())
    return Schedules(
        seats,
        roles,
        stages,
        rows,
        classes,
        first_seat[:-1],
        seat_of,
        traffic,
        sending_ps,
        waiting_ps,
        algorithms=np.array([method.algorithm for method in methods], np.int8)[method_of],
        protocols=np.array([method.protocol for method in methods], np.int8)[method_of],
    )


def _count_sends(roles: NDArray[np.void], stages: NDArray[np.void]) -> tuple[Ints, Ints]:
    """For each role, its sends in all and in its widest stage."""
    role = np.repeat(np.arange(len(roles)), roles["end_stage"] - roles["first_stage"])
    total, widest = np.zeros((2, len(roles)), np.int64)
    np.add.at(total, role, stages["sends"].astype(np.int64))
    np.maximum.at(widest, role, stages["sends"].astype(np.int64))
    return total, widest


def _carriage(method: Method, plan: StepTable, pull: bool, crosses: bool) -> Carriage:
    """The switch reads and writes by itself, whatever the mode."""
    pull &= method.algorithm != Algorithm.SWITCH
    step_ps = round(float(method.step_ps))
    return Carriage(pull, float(method.efficiency), step_ps, plan.loads, crosses)


def _delays(
    software: Software, methods: list[Method], used: Ints, size: Ints, uneven: NDArray[np.bool_]
) -> Ints:
    """Some seats' start delays. In an all-to-all, ranks may differ in size."""
    delay_ps = np.empty(len(size))
    for index in np.flatnonzero(np.bincount(used)).tolist():
        method, own = methods[index], np.flatnonzero(used == index)
        # A matrix has no diagonal, so a GPU's own share is taken to be like the others.
        whole = np.where(uneven[own], 1 + 1 / max(method.ranks - 1, 1), 1.0)
        delay_ps[own] = software.start_delay_ps(method, whole * size[own])
    return np.rint(np.minimum(delay_ps, 2 * MAX_TIME_PS)).astype(np.int64)


def _table(workload: Workload, method: Method, matrix: int) -> StepTable:
    plan = method.build(method.ranks)
    if matrix == NONE:
        return plan
    rows = plan.spelt_out().rows  # blocks of one byte, out of a buffer of one
    rows["blocks"] = workload.matrices[matrix][rows["src"], rows["dst"]]
    return replace(plan, parts=1, rows=rows, alike=False)


def _hierarchical(workload: Workload, method: Method, layout: Layout) -> StepTable:
    kind, domains, _ = layout
    if count_rows(method.build, domains) > MAX_ROWS_ACROSS_PODS:
        raise LimitError(
            f"{workload.name}: {kind.label} by {method.algorithm.label} over {len(domains):,} "
            f"ranks in several pods takes more than {MAX_ROWS_ACROSS_PODS:,} transfers.",
            "Give it `algorithm: halving_doubling`, or use smaller pods.",
        )
    return hierarchical(method.build, layout)


def _by_role(plan: StepTable) -> tuple[NDArray[Any], ...]:
    """The table as each position sees it: roles, stages, rows, and the parts that each role sends.

    Alike ranks have one role.
    """
    ends = plan.rows["src"], plan.rows["dst"]
    own, peer = np.concatenate(ends), np.concatenate(ends[::-1])
    role = np.zeros_like(own) if plan.alike else own
    step, share = np.tile(plan.rows["step"], 2), np.tile(plan.rows["blocks"], 2)
    sends = np.repeat([1, 0], len(plan.rows))
    order = np.lexsort((-sends, step, role))

    rows = np.empty(len(order), ROW)
    rows["share"] = share[order]
    rows["shift"] = (peer - own)[order] % plan.ranks

    first, length = runs(role[order], step[order])
    stages = np.zeros(len(first), STAGE)
    stages["first_row"] = first
    stages["step"] = step[order[first]]
    stages["sends"] = np.add.reduceat(sends[order], first)
    stages["receives"] = length - stages["sends"]

    roles = np.zeros(1 if plan.alike else plan.ranks, ROLE)
    bounds = np.searchsorted(role[order[first]], np.arange(len(roles) + 1))
    roles["first_stage"], roles["end_stage"] = bounds[:-1], bounds[1:]
    roles["parts"], roles["size"] = plan.parts, plan.ranks
    return roles, stages, rows, np.bincount(role, sends * share, len(roles))
