"""Turns matched communication into participants, each with a rank schedule from a step table."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcore.collectives.hierarchy import Layout, count_rows, hierarchical
from simcore.collectives.table import StepTable
from simcore.compile.algorithm_selection import select_algorithms
from simcore.compile.domain_layout import DomainLayouts, across_switches
from simcore.compile.folding import ClosedGroups
from simcore.compile.hardware import ClassKey, Hardware
from simcore.compile.network import Network
from simcore.compile.software import Method, Software
from simcore.engine.program import Participant, RankSchedule, Rows, Step, TransferEntry, dtype_of
from simcore.limits import MAX_TIME_PS
from simcore.machine import require_memory
from simcore.model.arrays import Ints, distinct, joined, runs
from simcore.model.fold import Fold
from simcore.model.operations import DISPATCHERS, NONE, Algorithm, OpType
from simcore.model.workload import Workload

if TYPE_CHECKING:
    from simcore.compile.network_software import NetworkSoftware

_CHUNK = 1 << 15  # participants filled in at a time, so that this needs little memory of its own
_ROW_BYTES = 300  # at the peak of making rank schedules of a table


@dataclass
class Traffic:
    """Of one iteration over all ranks, roughly."""

    sent_bytes: float = 0
    transfers: float = 0
    lines: float = 0
    concurrent: int = 0  # transfers under way, with each rank in its widest step


class Communication(NamedTuple):
    arrays: dict[str, Any]  # those of the Program, by name
    first_participant: Ints  # of each rank, in `participant_of`
    traffic: Traffic
    sending_ps: NDArray[np.float64]  # the least time that this takes each rank
    waiting_ps: NDArray[np.float64]  # each rank's delays and latencies, end to end
    algorithms: NDArray[np.int8]  # of each match, never `auto`
    protocols: NDArray[np.int8]  # likewise


def compile_communication(
    fold: Fold,
    process_of: Ints,
    gpus: Ints,
    hardware: Hardware,
    software: Software | None,
    network: Network | None,
    across: "NetworkSoftware | None",
    switch_of: Ints | None,
    *,
    pull: bool,
) -> Communication:
    """A table is built once per method, however often it is used. A root comes first.

    `process_of` is for each representative, and `gpus` for each real rank. So is `switch_of`, on a
    fabric whose switches reduce.
    """
    workload, matching = fold.workload, fold.matching
    by_rank = network.of_ranks(gpus) if network else None
    domain = by_rank.domain if by_rank else None
    domains = DomainLayouts.of(fold, by_rank, runtime=software is not None)
    ranks = domains.inside
    if software and not software.first_model and (matching.type == OpType.SEND.value).any():
        from simcore.compile.communicators import with_communicators

        ranks = with_communicators(ranks, fold, domain)
    apart = across_switches(fold, switch_of, domain)
    methods, method_of = select_algorithms(fold, ranks, apart, hardware, software, pull=pull)
    if len(left := np.flatnonzero(method_of == NONE)):
        from simcore.compile.dispatch import Dispatchers

        for way, chosen in Dispatchers(hardware, software, network, pull).select(
            fold, domain, left
        ):
            method_of[chosen] = len(methods)
            methods.append(way)
    if across:
        domains = across.reselect(fold, domains, apart, methods, method_of)
    matrices, root = (workload.column(k, *matching.first_participants) for k in ("matrix", "root"))
    closed = ClosedGroups(fold, domain, root)
    keys, table_of = distinct(method_of, matrices, domains.layout, closed.group, domains.crosses)
    tables = [
        closed.fold_table(
            _table(workload, methods[method], matrix)
            if layout == NONE
            else _hierarchical(workload, methods[method], domains.layouts[layout]),
            group,
        )
        for method, matrix, layout, group, _ in keys
    ]
    class_keys = [
        _class_key(methods[method], plan, pull, bool(crosses))
        for (method, *_, crosses), plan in zip(keys, tables, strict=True)
    ]
    classes, class_of = _classes(class_keys, hardware, network)
    schedules, steps, entries, sent_parts, first_schedule = _join(tables, class_of)
    alike = np.array([plan.alike for plan in tables], bool)
    uneven = np.array([matrix != NONE for _, matrix, *_ in keys], bool)

    # Of each rank schedule, for the estimates:
    cls = schedules["cls"]
    byte_ps = (hardware.sending_ps(classes) * (classes["remote_cls"] < 0))[cls]
    step_ps = (classes["delay_ps"] + 3.0 * classes["latency_ps"])[cls]
    steps_ps = (schedules["end_step"] - schedules["first_step"]) * step_ps
    line_bytes = classes["line_bytes"][cls]
    transfers, widest = _count_sends(schedules, steps)

    stated = workload.column("bytes", matching.rank, matching.op)
    first_participant = np.cumsum([0, *(len(rank.graph.ops) for rank in workload.per_rank)])
    participant_of = np.full(first_participant[-1], -1, np.int32)
    participants = np.zeros(len(stated), dtype_of(Participant))
    traffic, concurrent = Traffic(), np.zeros(workload.ranks, np.int64)
    sending_ps, waiting_ps = np.zeros((2, workload.ranks))
    bounds = np.searchsorted(matching.first, np.arange(0, len(participants), _CHUNK)).tolist()
    for low, high in pairwise(sorted({*bounds, len(matching.first)})):
        match = np.repeat(np.arange(low, high), matching.size[low:high])
        first, table = matching.first[match], table_of[match]
        index = np.arange(first[0], first[0] + len(first))
        position = index - first
        source = first + (position + root[match]) % matching.size[match]
        rank, op = matching.rank[source], matching.op[source]
        size = stated[source] * (matching.type[match] != OpType.BARRIER.value)
        schedule = first_schedule[table] + np.where(alike[table], 0, position)

        chunk = participants[first[0] : first[0] + len(first)]
        chunk["process"], chunk["op"] = process_of[rank], op
        chunk["position"], chunk["schedule"] = position, schedule
        chunk["bytes"] = np.where(uneven[table], 1, size)
        if software:
            chunk["delay_ps"] = _delays(software, methods, method_of[match], size, uneven[table])
        participant_of[first_participant[rank] + op] = index
        sent = chunk["bytes"] * sent_parts[schedule] / schedules["parts"][schedule]
        traffic.sent_bytes += float(sent.sum())
        traffic.transfers += float(transfers[schedule].sum())
        traffic.lines += float((sent / line_bytes[schedule]).sum())
        np.maximum.at(concurrent, rank, widest[schedule])
        sending_ps += np.bincount(rank, sent * byte_ps[schedule], workload.ranks)
        waiting_ps += np.bincount(rank, chunk["delay_ps"] + steps_ps[schedule], workload.ranks)
    traffic.concurrent = int(concurrent.sum())
    return Communication(
        arrays={
            "participant_of": participant_of,
            "participants": participants,
            "schedules": schedules,
            "steps": steps,
            "entries": entries,
            "classes": classes,
        },
        first_participant=first_participant[:-1],
        traffic=traffic,
        sending_ps=sending_ps,
        waiting_ps=waiting_ps,
        algorithms=np.array([method.algorithm for method in methods], np.int8)[method_of],
        protocols=np.array([method.protocol for method in methods], np.int8)[method_of],
    )


def _classes(
    keys: list[ClassKey], hardware: Hardware, network: Network | None
) -> tuple[Rows, list[int]]:
    """The transfer classes, and which of them each key has."""
    index_of = {key: index for index, key in enumerate(dict.fromkeys(keys))}
    classes = hardware.classes(list(index_of))
    if network:
        crossing = {i: key.nic_efficiency for key, i in index_of.items() if key.nic_efficiency}
        classes = network.with_classes(classes, crossing, hardware.line_bytes)
    return classes, [index_of[key] for key in keys]


def _join(tables: list[StepTable], class_of: list[int]) -> tuple[NDArray[Any], ...]:
    """The arrays of `_by_rank` for all tables end to end, and each table's first schedule."""
    pieces = [_by_rank(plan) for plan in tables]
    schedules, first_schedule = joined([piece[0] for piece in pieces], dtype_of(RankSchedule))
    steps, first_step = joined([piece[1] for piece in pieces], dtype_of(Step))
    entries, first_entry = joined([piece[2] for piece in pieces], dtype_of(TransferEntry))
    sent_parts, _ = joined([piece[3] for piece in pieces], np.float64)
    steps["first_entry"] += np.repeat(first_entry[:-1], np.diff(first_step))
    for field in ("first_step", "end_step"):
        schedules[field] += np.repeat(first_step[:-1], np.diff(first_schedule))
    schedules["cls"] = np.repeat(class_of, np.diff(first_schedule))
    return schedules, steps, entries, sent_parts, first_schedule


def _count_sends(schedules: Rows, steps: Rows) -> tuple[Ints, Ints]:
    """For each rank schedule, its sends in all and in its widest step."""
    schedule = np.repeat(np.arange(len(schedules)), schedules["end_step"] - schedules["first_step"])
    total, widest = np.zeros((2, len(schedules)), np.int64)
    np.add.at(total, schedule, steps["sends"].astype(np.int64))
    np.maximum.at(widest, schedule, steps["sends"].astype(np.int64))
    return total, widest


def _class_key(method: Method, plan: StepTable, pull: bool, crosses: bool) -> ClassKey:
    """The switch reads and writes by itself, whatever the mode."""
    pull &= method.algorithm != Algorithm.SWITCH
    step_ps = round(float(method.step_ps))
    nic_efficiency = float(method.nic_efficiency) * crosses
    return ClassKey(pull, float(method.efficiency), step_ps, plan.loads, nic_efficiency)


def _delays(
    software: Software, methods: list[Method], used: Ints, size: Ints, uneven: NDArray[np.bool_]
) -> Ints:
    """Some participants' start delays. In an all-to-all, ranks may differ in size."""
    delay_ps = np.empty(len(size))
    for index in np.flatnonzero(np.bincount(used)).tolist():
        method, chosen = methods[index], np.flatnonzero(used == index)
        # A matrix has no diagonal, so a GPU's own share is taken to be like the others.
        whole = np.where(uneven[chosen], 1 + 1 / max(method.ranks - 1, 1), 1.0)
        delay_ps[chosen] = software.start_delay_ps(method, whole * size[chosen])
    return np.rint(np.minimum(delay_ps, 2 * MAX_TIME_PS)).astype(np.int64)


def _table(workload: Workload, method: Method, matrix: int) -> StepTable:
    plan = method.build(method.ranks)
    if matrix == NONE or method.algorithm in DISPATCHERS:
        return plan
    rows = plan.spelt_out().rows  # blocks of one byte, out of a buffer of one
    rows["blocks"] = workload.matrices[matrix][rows["src"], rows["dst"]]
    return plan._replace(parts=1, rows=rows, alike=False)


def _hierarchical(workload: Workload, method: Method, layout: Layout) -> StepTable:
    kind, domains, *_ = layout
    rows = count_rows(method.build, domains)
    require_memory(
        rows * _ROW_BYTES,
        f"{workload.name}: the {rows:,} transfers inside the pods of {kind.label} by "
        f"{method.algorithm.label} over {len(domains):,} ranks",
        "Use `algorithm: halving_doubling`, smaller pods",
    )
    return hierarchical(method.build, layout)


def _by_rank(plan: StepTable) -> tuple[NDArray[Any], ...]:
    """A table as rank schedules, their steps and entries, and the parts that each schedule sends.

    Alike ranks share one schedule.
    """
    ends = plan.rows["src"], plan.rows["dst"]
    position, peer = np.concatenate(ends), np.concatenate(ends[::-1])
    schedule = np.zeros_like(position) if plan.alike else position
    number, share = np.tile(plan.rows["step"], 2), np.tile(plan.rows["blocks"], 2)
    sends = np.repeat([1, 0], len(plan.rows))
    order = np.lexsort((-sends, number, schedule))

    entries = np.zeros(len(order), dtype_of(TransferEntry))
    entries["share"] = share[order]
    entries["peer_offset"] = (peer - position)[order] % plan.ranks
    entries["image"] = np.tile(np.broadcast_to(plan.images, len(plan.rows)), 2)[order]

    first, length = runs(schedule[order], number[order])
    steps = np.zeros(len(first), dtype_of(Step))
    steps["first_entry"] = first
    steps["number"] = number[order[first]]
    steps["sends"] = np.add.reduceat(sends[order], first)
    steps["receives"] = length - steps["sends"]

    schedules = np.zeros(1 if plan.alike else plan.ranks, dtype_of(RankSchedule))
    bounds = np.searchsorted(schedule[order[first]], np.arange(len(schedules) + 1))
    schedules["first_step"], schedules["end_step"] = bounds[:-1], bounds[1:]
    schedules["parts"], schedules["size"] = plan.parts, plan.ranks
    return schedules, steps, entries, np.bincount(schedule, sends * share, len(schedules))
