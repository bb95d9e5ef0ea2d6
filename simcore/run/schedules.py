"""Turns matched communication into seats, each with the stages of its algorithm's step table."""

from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from simcore.collectives.algorithms import ALGORITHMS, UNEVEN
from simcore.collectives.choice import Fabric, choose
from simcore.collectives.table import StepTable
from simcore.engine.program import ROW, SEAT, STAGE
from simcore.model.arrays import distinct, joined, runs
from simcore.model.errors import WorkloadError
from simcore.model.workload import NONE, Algorithm, Ints, OpType, Workload
from simcore.run.hardware import DATA


@dataclass(frozen=True, eq=False)
class Schedules:
    seats: NDArray[np.void]
    stages: NDArray[np.void]
    rows: NDArray[np.void]
    seat_index: Ints  # of each seat of the Meetings, in `seats`, where the root comes first
    sent_bytes: NDArray[np.float64]  # by each seat of the Meetings, roughly
    algorithms: NDArray[np.int8]  # of each meeting, with `auto` settled


def schedule(workload: Workload, gpus: Ints, fabric: Fabric) -> Schedules:
    """A table is built once per (collective, algorithm, group size), however often it is used."""
    meetings = workload.meetings
    lead = meetings.rows[meetings.first]
    algorithms = _algorithms(workload, lead, fabric)
    keys, table_of = distinct(lead["type"], algorithms, meetings.size, lead["matrix"])
    tables = [_table(workload, *key) for key in keys]
    layouts = [_by_role(plan) for plan in tables]
    roles, first_role = joined([layout[0] for layout in layouts], _ROLE)
    stages, first_stage = joined([layout[1] for layout in layouts], STAGE)
    rows, first_row = joined([layout[2] for layout in layouts], ROW)
    stages["first_row"] += np.repeat(first_row[:-1], np.diff(first_stage))

    first, size, table = (
        np.repeat(column, meetings.size) for column in (meetings.first, meetings.size, table_of)
    )
    position = (np.arange(len(first)) - first - meetings.rows["root"]) % size
    alike = np.array([plan.alike for plan in tables], bool)[table]
    role = roles[first_role[table] + np.where(alike, 0, position)]
    size_bytes = np.where(meetings.rows["type"] == OpType.BARRIER, 0, meetings.rows["bytes"])

    seats = np.zeros(len(first), SEAT)
    seat_index = first + position
    for field, column in {
        "bytes": np.where(meetings.rows["matrix"] == NONE, size_bytes, 1),
        "parts": role["parts"],
        "process": gpus[meetings.rank],
        "op": meetings.op,
        "position": position,
        "size": size,
        "first_stage": first_stage[table] + role["first_stage"],
        "end_stage": first_stage[table] + role["end_stage"],
        "cls": DATA,
    }.items():
        seats[field][seat_index] = column
    sent_bytes = seats["bytes"][seat_index] * role["sent"] / role["parts"]
    return Schedules(seats, stages, rows, seat_index, sent_bytes, algorithms)


def _algorithms(workload: Workload, lead: NDArray[np.void], fabric: Fabric) -> NDArray[np.int8]:
    meetings, uneven = workload.meetings, lead["matrix"] != NONE
    cases, case_of = distinct(lead["type"], lead["algorithm"], meetings.size, lead["bytes"], uneven)
    settled = np.empty(len(cases), np.int8)
    for index, (kind, algorithm, ranks, size, has_matrix) in enumerate(cases):
        offered = UNEVEN if has_matrix else tuple(ALGORITHMS[OpType(kind)])
        if algorithm in offered:
            settled[index] = algorithm
        elif algorithm != Algorithm.AUTO:
            _refuse(workload, int(np.argmax(case_of == index)), offered)
        elif has_matrix:
            settled[index] = Algorithm.DIRECT
        else:
            settled[index] = choose(OpType(kind), ranks, size, fabric)
    return settled[case_of]


def _refuse(workload: Workload, meeting: int, offered: tuple[Algorithm, ...]) -> NoReturn:
    meetings = workload.meetings
    seat = meetings.first[meeting]
    rank, asked = int(meetings.rank[seat]), Algorithm(meetings.rows["algorithm"][seat])
    raise WorkloadError(
        f"{workload.name}: rank {rank}'s {workload.describe(rank, meetings.op[seat])} asks for "
        f"the algorithm {asked.label}, which simcore does not have for it.",
        f"Use auto or one of {', '.join(algorithm.label for algorithm in offered)}.",
    )


def _table(workload: Workload, kind: int, algorithm: int, ranks: int, matrix: int) -> StepTable:
    plan = ALGORITHMS[OpType(kind)][Algorithm(algorithm)](ranks)
    if matrix == NONE:
        return plan
    rows = plan.spelt_out().rows  # blocks of one byte, out of a buffer of one
    rows["blocks"] = workload.matrices[matrix][rows["src"], rows["dst"]]
    return replace(plan, parts=1, rows=rows, alike=False)


_ROLE = np.dtype([("first_stage", "i8"), ("end_stage", "i8"), ("parts", "i8"), ("sent", "f8")])


def _by_role(plan: StepTable) -> tuple[NDArray[np.void], NDArray[np.void], NDArray[np.void]]:
    """The table as each position sees it: its stages and their rows. Alike ranks have one role."""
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

    roles = np.empty(1 if plan.alike else plan.ranks, _ROLE)
    bounds = np.searchsorted(role[order[first]], np.arange(len(roles) + 1))
    roles["first_stage"], roles["end_stage"] = bounds[:-1], bounds[1:]
    roles["parts"] = plan.parts
    roles["sent"] = np.bincount(role, sends * share, len(roles))
    return roles, stages, rows
