"""Refuses an operation of a workload file whose values make no sense on any number of ranks."""

from collections import Counter

from simcore.errors import LimitError
from simcore.limits import MAX_BYTES, MAX_FLOPS, MAX_JITTER, MAX_RANKS, MAX_TIME_PS, MAX_WEIGHT
from simcore.model.operations import DISPATCHERS, CustomAlgorithm, OpType
from simcore.units import format_size
from simcore.workloads.blocks import Statement
from simcore.workloads.file_schema import Tiling
from simcore.workloads.ranks import named_ranks

MAX_TAG = 2**63 - 1
MAX_EXPERTS_PER_TOKEN = 2**16


def check(statement: Statement) -> None:
    """Raises `WorkloadError`, or `LimitError` for a value past its limit."""
    _check_members(statement)
    if statement.weights is not None and not (
        statement.weights and all(0 <= weight <= MAX_WEIGHT for weight in statement.weights)
    ):
        statement.refuse(
            "has no weights, or one out of range",
            f"Give each member a weight from 0 to {MAX_WEIGHT:,}; 1 is an even share.",
        )
    if statement.entry.matrix is not None:
        _check_matrix(statement, statement.entry.matrix)
    _check_amounts(statement)
    _check_dispatcher(statement)


def check_table(statement: Statement, table: CustomAlgorithm) -> None:
    """The size of its groups is checked when they are known."""
    has = f"has the algorithm {table.name[:80]!r}"
    if table.kind != statement.kind:
        statement.refuse(f"{has}, which is for {table.kind.label}", "Give both the same `type`.")
    if statement.side:
        statement.refuse(f"{has}, but is uneven", "Use direct or ring, or even sizes.")


def _check_dispatcher(statement: Statement) -> None:
    entry, choices = statement.entry, statement.entry.experts_per_token
    if entry.algorithm is None or entry.algorithm not in DISPATCHERS:
        if choices is not None:
            statement.refuse(
                "has `experts_per_token`, but is no dispatcher",
                "Add `algorithm: dispatch` or `algorithm: combine`, or leave the key out.",
            )
        return
    asks = f"asks for the algorithm {entry.algorithm.label}"
    if statement.kind != OpType.ALL_TO_ALL:
        statement.refuse(f"{asks}, which only an all_to_all has", "Use auto, or change its type.")
    if entry.matrix is not None:
        statement.refuse(
            f"{asks}, which takes no `matrix`", "Give `bytes`, with `to_weights` or `from_weights`."
        )
    if choices is None or not 1 <= choices <= MAX_EXPERTS_PER_TOKEN:
        has = "lacks `experts_per_token`" if choices is None else f"has {choices} experts a token"
        statement.refuse(
            f"{asks}, but {has}", f"Give `experts_per_token` from 1 to {MAX_EXPERTS_PER_TOKEN:,}."
        )


def _check_amounts(statement: Statement) -> None:
    entry, heaviest = statement.entry, max([1, *(statement.weights or ())])
    longest = f"{MAX_TIME_PS // (86400 * 10**12)} days"
    for what, value, limit, shown in (
        ("size", entry.bytes, MAX_BYTES, format_size(MAX_BYTES)),
        ("duration", entry.duration_ps, MAX_TIME_PS, longest),
        ("host time", entry.host_ps, MAX_TIME_PS, longest),
        ("host overhead", entry.overhead_ps, MAX_TIME_PS, longest),
        ("FLOP count", entry.flops, MAX_FLOPS, MAX_FLOPS),
        ("jitter", entry.jitter, MAX_JITTER, f"{MAX_JITTER}, where 0.02 is 2 %"),
        ("tag", entry.tag, MAX_TAG, MAX_TAG),
    ):
        if value and value < 0:
            statement.refuse(f"has a negative {what}", "Use 0 or more.")
        if value and value > limit // (1 if what in ("jitter", "tag") else heaviest):
            statement.refuse(f"has a {what} past the limit", f"Use at most {shown}.", LimitError)
    if entry.root and not 0 <= entry.root < MAX_RANKS:
        statement.refuse(
            f"has root {entry.root}, outside its group",
            "`root` is an index into the group, from 0.",
        )


def _check_members(statement: Statement) -> None:
    entry = statement.entry
    if isinstance(entry.groups, Tiling):
        if min(entry.groups.size, entry.groups.stride) < 1:
            statement.refuse("has groups with a size or stride below 1", "Use 1 or more.")
    elif [] in (entry.ranks, entry.groups, *(entry.groups or ())):
        statement.refuse(
            "has an empty list of ranks", "List at least one, or leave the key out for all ranks."
        )
    for rank, times in Counter(named_ranks(entry)).items():
        if rank < 0:
            statement.refuse(f"names rank {rank}", "Ranks count from 0.")
        if times > 1 and statement.kind == OpType.SEND:
            statement.refuse(f"goes from rank {rank} to itself", "Make `src` and `dst` differ.")
        if times > 1:
            overlap = ", but groups may not overlap" if entry.groups else ""
            statement.refuse(f"lists rank {rank} more than once{overlap}", "List each rank once.")


def _check_matrix(statement: Statement, matrix: list[list[int]]) -> None:
    square = "Give the matrix a row and a column for each member of the group."
    if not matrix:
        statement.refuse("has an empty matrix", square)
    for i, row in enumerate(matrix):
        if len(row) != len(matrix):
            statement.refuse(
                f"has a matrix of {len(matrix)} rows, but row {i} has length {len(row)}", square
            )
        sent = row[:i] + row[i + 1 :]
        if min(sent, default=0) < 0:
            statement.refuse(f"has a negative size in row {i} of its matrix", "Use 0 or more.")
        if sum(sent) > MAX_BYTES:
            statement.refuse(
                f"has a size past the limit in row {i} of its matrix",
                f"Use at most {format_size(MAX_BYTES)} a row.",
                LimitError,
            )
