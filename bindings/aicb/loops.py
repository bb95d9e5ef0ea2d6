"""The order in which each policy goes through the rows, as ASTRA-sim 1 and SimAI do."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto

from simcore.bindings.aicb.table import FORWARD, INPUT, MAX_ROWS, RECOMPUTING, WEIGHT, Table
from simcore.errors import InputError, LimitError
from simcore.model.operations import OpType


class Action(Enum):
    COMPUTE = auto()
    START = auto()  # the collective
    WAIT = auto()  # for it, if it was started


Steps = Iterator[tuple[Action, int, int]]  # with the row and the phase

_BLOCKING = tuple(Action)
_OVERLAPPED = (Action.COMPUTE, Action.START)
_COMPUTE = (Action.COMPUTE,)


def steps(table: Table) -> Steps:
    """One iteration."""
    return _LOOPS.get(table.policy, _hybrid)(table)


def _do(actions: tuple[Action, ...], phase: int, *rows: int) -> Steps:
    return ((action, row, phase) for row in rows for action in actions)


def forward_of(rows: Sequence[int]) -> Steps:
    return _do(_BLOCKING, FORWARD, *rows)


def backward_of(rows: Sequence[int], again: dict[int, range]) -> Steps:
    """As a transformer's. `again` is what `recomputed` gives."""
    for row in reversed(rows):
        yield from forward_of(again.get(row, ()))
        yield from _do(_BLOCKING, INPUT, row)
        yield from _do(_OVERLAPPED, WEIGHT, row)


def _forward(table: Table) -> Steps:
    return forward_of(range(len(table.rows)))


def _micro(table: Table) -> Steps:
    for row in range(len(table.rows)):
        for phase in (FORWARD, INPUT, WEIGHT):
            yield from _do(_BLOCKING, phase, row)


def _transformer(table: Table) -> Steps:
    yield from _forward(table)
    yield from backward_of(range(len(table.rows)), recomputed(table))


def _hybrid(table: Table) -> Steps:
    """A row's input-gradient collective overlaps its weight-gradient compute."""
    yield from _forward(table)
    for row in reversed(range(len(table.rows))):
        yield from _do(_OVERLAPPED if row else _COMPUTE, INPUT, row)
        yield from _do(_OVERLAPPED, WEIGHT, row)
        yield Action.WAIT, row, INPUT


def _data(table: Table, last_bottom: int | None = None) -> Steps:
    """In DLRM, the first row's all-to-alls overlap the rows down to `last_bottom`."""
    for row, (_, entries, _) in enumerate(table.rows):
        yield Action.COMPUTE, row, FORWARD
        if last_bottom is not None and entries[FORWARD].kind == OpType.ALL_TO_ALL:
            yield Action.START, row, FORWARD
        elif row == last_bottom:
            yield Action.WAIT, 0, FORWARD
    for row in reversed(range(len(table.rows))):
        yield from _do(_OVERLAPPED, WEIGHT, row)
        if row:
            yield Action.COMPUTE, row, INPUT
        if row - 1 == last_bottom:
            yield Action.START, 0, INPUT


def _dlrm(table: Table) -> Steps:
    last_bottom = table.setting("dlrm_last_bottom_layer", len(table.rows))
    if last_bottom >= len(table.rows):
        raise InputError(
            f"{table.place}: {table.policy} needs the last row of the bottom MLP.",
            f"Write its number, from 0 to {len(table.rows) - 1}, after the policy.",
        )
    return _data(table, last_bottom)


def recomputed(table: Table) -> dict[int, range]:
    """The rows whose forward runs again before a row's input gradient."""
    saved = sorted(table.settings.get("checkpoints", [])[1:])
    rows = table.settings.get("checkpoint_initiates", [])[1:] if table.policy == RECOMPUTING else []
    for row in rows:
        if row >= len(table.rows) or not bisect_right(saved, row):
            lack = "does not exist" if row >= len(table.rows) else "has no checkpoint above it"
            raise InputError(
                f"{table.place}: checkpoint_initiates names row {row}, which {lack}.",
                "Correct the two lists; rows count from 0.",
            )
    again = {row: range(saved[bisect_right(saved, row) - 1], row) for row in rows}
    if sum(map(len, again.values())) > MAX_ROWS:
        raise LimitError(
            f"{table.place}: the checkpoints repeat more than the limit of {MAX_ROWS:,} rows.",
            "Give each row of checkpoint_initiates a checkpoint of its own.",
        )
    return again


_LOOPS: dict[str, Callable[[Table], Steps]] = {
    RECOMPUTING: _transformer,
    "HYBRID_TRANSFORMER": _transformer,
    "HYBRID_DLRM": _dlrm,
    "HYBRID_DLRM_ENHANCED": _dlrm,  # differs only in what the next iteration waits for
    "DATA": _data,
    "MICRO": _micro,
    "DISTRIBUTED_INFERENCE": _forward,
}
