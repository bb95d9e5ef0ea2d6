"""Turns a table into a `Workload`, in which the ranks of a stage share one graph."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from simcore.bindings.aicb.caveats import caveats, gathers_shards
from simcore.bindings.aicb.groups import Degrees
from simcore.bindings.aicb.loops import Action, Steps, steps
from simcore.bindings.aicb.pipeline import Handover, Pipeline
from simcore.bindings.aicb.table import PHASES, WEIGHT, Row, Scope, Table
from simcore.errors import CodedWarning, LimitError
from simcore.limits import MAX_BYTES, MAX_OPS, MAX_RANKS
from simcore.model.arrays import Ints
from simcore.model.operations import NONE, Graph, OpType, Rank, blank_ops
from simcore.model.workload import Workload

MAX_GPUS = 2**18  # to inspect; MAX_RANKS to run

_FIELDS = ("type", "name", "stream", "partner", "bytes", "tag")
_MOST_BUILT = 5_000_000  # operations, over one rank of each stage


def build_workload(table: Table, gpus: int | None) -> Workload:
    """Without `all_gpus`, for a pod of `gpus`, or else on the fewest ranks that fit."""
    degrees = Degrees.of(table)
    if "all_gpus" in table.settings:
        return _for_ranks(table, degrees, table.setting("all_gpus"))
    if gpus:
        return _for_ranks(table, degrees, max(gpus, degrees.fewest))
    fewest = _for_ranks(table, degrees, degrees.fewest, settled=False)
    return replace(fewest, resize=partial(_for_ranks, table, degrees))


def _for_ranks(table: Table, degrees: Degrees, ranks: int, *, settled: bool = True) -> Workload:
    if ranks > MAX_GPUS:
        raise LimitError(
            f"{table.place}: {ranks:,} GPUs are past the limit of {MAX_GPUS:,}.",
            f"Generate it for {MAX_RANKS:,} or fewer, the most that can run.",
        )
    degrees.refuse_misfit(table, ranks)
    tilings = [degrees.groups(scope, ranks) for scope in Scope]
    members, pipeline = [tiling.shape[1] for tiling in tilings], Pipeline.of(table)
    program = _Program(table, members)
    graph, duration_ps = program.stage(pipeline.steps(0) if pipeline else [steps(table)])
    lonely = program.lonely
    if pipeline and pipeline.stages * (len(duration_ps) + pipeline.handovers) > _MOST_BUILT:
        raise LimitError(
            f"{table.path}: {pipeline.stages:,} stages of {len(duration_ps):,} operations are past "
            f"the limit of {_MOST_BUILT:,} in all.",
            "Generate it with fewer micro-batches.",
        )
    if ranks <= MAX_RANKS and ranks * len(duration_ps) > MAX_OPS:
        raise LimitError(
            f"{table.path}: {len(duration_ps):,} operations on each of {ranks:,} ranks are past "
            f"the limit of {MAX_OPS:,} in all.",
            "Generate it with fewer micro-batches or GPUs.",
        )

    stages = [(graph, duration_ps)]
    if pipeline:
        stages += [program.stage(pipeline.steps(stage)) for stage in range(1, pipeline.stages)]
    groups: list[np.ndarray] = []
    partners = np.empty((len(program.partners), ranks), np.int32)
    for partner, partner_of_rank in zip(program.partners, partners, strict=True):
        if isinstance(partner, Scope):
            tiling = tilings[partner]
            partner_of_rank[tiling] = len(groups) + np.arange(len(tiling))[:, None]
            groups += list(tiling)
        else:
            partner_of_rank[:] = (np.arange(ranks) + partner[0] * ranks // len(stages)) % ranks

    warnings = list(caveats(table, program.done, pipeline))
    if lonely and settled:
        text = f"Collectives on a group of one rank move nothing: {lonely:,} a rank."
        warnings.append(CodedWarning("AICB_GROUP_OF_ONE", text, count=lonely))
    return Workload(
        name=table.path.name.removesuffix(".gz").removesuffix(".txt"),
        format="aicb",
        per_rank=tuple(
            Rank(*stages[rank * len(stages) // ranks], row)
            for rank, row in enumerate(partners.T.copy())
        ),
        names=tuple(program.names),
        streams=tuple(program.streams),
        groups=tuple(groups),
        warnings=tuple(warnings),
    )


class _Program:
    """The operations of one rank of each stage, and the tables that they share."""

    def __init__(self, table: Table, members: list[int]) -> None:
        self.names: dict[str, int] = {}
        self.streams = {"compute": 0}
        self.partners: dict[Scope | tuple[int], int] = {}  # a group, or the way to another stage
        self.done: set[tuple[Action, int, int]] = set()
        self.lonely = 0
        self._table, self._members = table, members

    def stage(self, parts: Iterable[Steps | Handover]) -> tuple[Graph, Ints]:
        self._ops: list[tuple[int, ...]] = []
        self._after: list[int] = []
        self._after_start = [0]
        self._front: list[int] = []  # what the next operation waits for
        self._started: dict[tuple[int, int], int] = {}
        for part in parts:
            if isinstance(part, Handover):
                self._hand_over(part)
            else:
                self._take(part)
        *columns, duration_ps = np.array(self._ops, np.int64).reshape(-1, len(_FIELDS) + 1).T
        ops = blank_ops(len(duration_ps))
        for field, column in zip(_FIELDS, columns, strict=True):
            ops[field] = column
        graph = Graph(ops, np.array(self._after_start), np.array(self._after, np.int32))
        return graph, duration_ps.copy()

    def _take(self, steps: Steps) -> None:
        started, front = self._started, self._front
        for action, index, phase in steps:
            row = self._table.rows[index]
            entry, name = row.entries[phase], f"{row.name} {PHASES[phase]}"
            if action == Action.COMPUTE and entry.compute_ps:
                front = [self._add(OpType.COMPUTE, name, front, entry.compute_ps, stream=0)]
            elif action == Action.START and entry.kind and entry.scope:
                scope = entry.scope if entry.size else Scope.ALONE
                started[index, phase] = self._start(row, phase, entry.kind, scope, front)
            elif action == Action.WAIT and (index, phase) in started:
                last = started.pop((index, phase))
                # The collective has already waited for the earlier operations of the front.
                front = [op for op in front if op > last] + [last]
            else:
                continue
            self.done.add((action, index, phase))
        self._front = front

    def _hand_over(self, handover: Handover) -> None:
        """A send goes on beside the next pass."""
        kind, way, tag, backward = handover
        name = "activation gradients" if backward else "activations"
        partner = self.partners.setdefault((way,), len(self.partners))
        size = self._table.setting("pp_comm", 0)
        op = self._add(kind, name, self._front, 0, NONE, partner, size, tag)
        if kind == OpType.RECEIVE:
            self._front = [op]

    def _start(self, row: Row, phase: int, kind: OpType, scope: Scope, after: list[int]) -> int:
        """Add a collective, and return the operation with which it ends."""
        name, size = f"{row.name} {PHASES[phase]}", row.entries[phase].size
        members, stream = self._members[scope], NONE
        self.lonely += size > 0 and members == 1
        if kind == OpType.ALL_GATHER and gathers_shards(self._table):
            size *= members
        if size > MAX_BYTES:
            raise LimitError(
                f"{self._table.path}: {name[:80]!r} gathers more than the limit of 1 PiB.",
                "Check its size, which is one rank's shard.",
            )
        if phase == WEIGHT and members > 1:
            stream = self.streams.setdefault(scope.name.lower(), len(self.streams))
        partner = self.partners.setdefault(scope, len(self.partners))
        last = self._add(kind, name, after, 0, stream, partner, size)
        if members > 1 and row.update_ps:
            return self._add(OpType.HOST, f"{row.name} update", [last], row.update_ps)
        return last

    def _add(
        self,
        kind: OpType,
        name: str,
        after: list[int],
        duration_ps: int,
        stream: int = NONE,
        partner: int = NONE,
        size: int = 0,
        tag: int = 0,
    ) -> int:
        label = self.names.setdefault(name, len(self.names))
        self._ops.append((kind, label, stream, partner, size, tag, duration_ps))
        self._after += after
        self._after_start.append(len(self._after))
        return len(self._ops) - 1
