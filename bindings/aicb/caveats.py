"""Warns of what a text workload leaves out, and of where simcore and its own simulator differ."""

from collections.abc import Collection, Iterator

from simcore.bindings.aicb.loops import Action, recomputed
from simcore.bindings.aicb.pipeline import Pipeline
from simcore.bindings.aicb.table import PHASES, RECOMPUTING, Table
from simcore.bindings.aicb.text import KEYS
from simcore.errors import CodedWarning
from simcore.model.operations import OpType
from simcore.units import counted, format_size

_PLACEHOLDER_PS = 1000


def gathers_shards(table: Table) -> bool:
    """ASTRA-sim 1 takes an all-gather's size as one rank's shard, and SimAI as the whole."""
    return table.policy not in (RECOMPUTING, "MICRO") and "all_gpus" not in table.settings


def caveats(
    table: Table, done: Collection[tuple[Action, int, int]], pipeline: Pipeline | None
) -> Iterator[CodedWarning]:
    """`done` holds the steps that became operations."""
    entries = [entry for row in table.rows for entry in row.entries]
    if unknown := [key[:40] for key in table.settings if key not in KEYS]:
        yield CodedWarning(
            "AICB_UNKNOWN_KEYS",
            f"Unknown words in the header are ignored: {', '.join(unknown[:8])}.",
            keys=unknown[:8],
        )
    pp, between = table.setting("pp"), table.setting("pp_comm", 0)
    if pipeline:
        chunks = counted(pipeline.depth, "chunk")
        yield CodedWarning(
            "AICB_PIPELINE",
            f"The rows describe one stage. All {pp} run them, by 1F1B with {chunks} a stage, and "
            f"send {format_size(between)} from one to the next.",
            pp=pp,
            pp_comm=between,
            chunks=pipeline.depth,
        )
    elif pp > 1:
        sends = f" (pp_comm, {format_size(between)} a send)" if between else ""
        yield (
            CodedWarning(
                "AICB_ONE_STAGE",
                f"pp is {pp}, but {table.policy} has no pipeline. All stages run the rows "
                "at once, so the time has no pipeline bubble and no traffic between "
                f"stages{sends}.",
                pp=pp,
                pp_comm=between,
            )
        )
    elif between:
        yield CodedWarning("AICB_PP_COMM_IGNORED", "pp_comm is ignored: there is only one stage.")
    if again := sum(map(len, recomputed(table).values())):
        yield CodedWarning(
            "AICB_RECOMPUTED",
            f"Checkpoints repeat the forward of {again:,} of the rows; the totals include that.",
            rows=again,
        )
    elif any(table.setting(key, 0) for key in ("checkpoints", "checkpoint_initiates")):
        yield CodedWarning(
            "AICB_CHECKPOINTS_UNUSED",
            f"The checkpoints cause no recomputation under {table.policy} as they are listed.",
            policy=table.policy,
        )
    if table.policy == "MICRO":
        yield (
            CodedWarning(
                "AICB_MICRO",
                "MICRO: every row runs, one after another, with its compute. SimAI and ASTRA-sim "
                "run only the first row's collective.",
            )
        )
    elif all(entry.compute_ps <= _PLACEHOLDER_PS for entry in entries):
        yield (
            CodedWarning(
                "AICB_NO_COMPUTE",
                "No compute time is above the placeholder of 1 ns, so this times communication "
                "only. AICB fills the times in with --aiob_enable.",
            )
        )
    if empty := sum(entry.kind is not None and not entry.size for entry in entries):
        yield CodedWarning(
            "AICB_EMPTY_COLLECTIVES",
            f"Collectives of 0 bytes are counted but take no time, as in SimAI: {empty:,} a rank.",
            count=empty,
        )
    kinds = [entry.kind for entry in entries if entry.size]
    if casts := kinds.count(OpType.BROADCAST):
        yield CodedWarning(
            "AICB_BROADCAST",
            f"BROADCAST is simulated, though SimAI passes over it: {casts:,} a rank.",
            count=casts,
        )
    if OpType.ALL_GATHER in kinds and gathers_shards(table):
        yield (
            CodedWarning(
                "AICB_ALL_GATHER_SHARDS",
                "An ALLGATHER's size is taken as one rank's shard, as in ASTRA-sim 1. If it is the "
                "gathered buffer, as in SimAI, add all_gpus to the header.",
            )
        )
    left_out = [
        f"the {PHASES[phase]} {what} of {row.name[:40]!r}"
        for index, row in enumerate(table.rows)
        for phase, entry in enumerate(row.entries)
        for what, action, stated in (
            ("compute", Action.COMPUTE, entry.compute_ps),
            ("collective", Action.START, entry.kind),
        )
        if stated and (action, index, phase) not in done
    ]
    if left_out:
        more = f" and {len(left_out) - 1:,} more" if len(left_out) > 1 else ""
        yield CodedWarning(
            "AICB_LEFT_OUT",
            f"Left out, as {table.policy} does in ASTRA-sim: {left_out[0]}{more}.",
            policy=table.policy,
            first=left_out[0],
            count=len(left_out),
        )
