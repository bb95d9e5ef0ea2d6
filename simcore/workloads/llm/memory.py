"""The HBM that a GPU of one stage needs at its fullest, buffers and fragmentation aside."""

from itertools import islice

from simcore.model import kernels
from simcore.model.pipeline import passes
from simcore.model.transformer import Layer
from simcore.workloads.llm.costs import BYTES
from simcore.workloads.llm.degrees import Degrees
from simcore.workloads.llm.job import LlmJob
from simcore.workloads.llm.layers import Unit
from simcore.workloads.llm.stages import (
    Weights,
    recomputed,
    shard,
    stage_units,
    units,
    weights,
)

# For each parameter, in mixed precision with Adam: a 32-bit copy and two moments.
_OPTIMISER_BYTES = 12
_SCORE_WIDTH = 2.5  # unfused attention keeps 5 bytes of each score


def memory_bytes(job: LlmJob, stage: int) -> dict[str, int]:
    if not job.training:
        return _serving(job, stage)
    held = weights(job, stage_units(job, stage))
    kept = {
        chunk: _kept_bytes(job, chunk) for chunk in range(stage, len(job.chunks), job.degrees.pp)
    }
    now = most = 0
    steady = 6 * (len(job.chunks) + job.degrees.pp)  # by then the passes only repeat
    order = passes(job.degrees.pp, job.options.interleave, job.microbatches, stage)
    for backward, chunk, _ in islice(order, steady):
        now += -kept[chunk] if backward else kept[chunk]
        most = max(most, now)
    state = state_bytes(job.degrees, job.options.zero or 0, held)
    return {name: round(size) for name, size in state.items()} | {"activations": most}


def fullest(job: LlmJob) -> dict[str, int]:
    """`memory_bytes` of the stage that needs the most."""
    by_stage = (memory_bytes(job, stage) for stage in range(job.degrees.pp))
    return max(by_stage, key=lambda parts: sum(parts.values()))


def state_bytes(degrees: Degrees, zero: int, held: Weights) -> dict[str, float]:
    """Of training, with what that level of ZeRO shards."""
    parts = ("weights", BYTES, 3), ("gradients", BYTES, 2), ("optimiser", _OPTIMISER_BYTES, 1)
    sharded, whole = shard(degrees, held), sum(held)
    return {name: size * (sharded if zero >= level else whole) for name, size, level in parts}


def _serving(job: LlmJob, stage: int) -> dict[str, int]:
    """The embedding and the output layer keep 16 bits."""
    layers = job.chunks[stage]
    whole, narrow = weights(job, stage_units(job, stage)), weights(job, list(layers))
    dense, experts = (
        kernels.BYTES[kept or used] for used, kept in (job.dense_format, job.expert_format)
    )
    size = BYTES * (whole.data - narrow.data) + dense * narrow.data + experts * narrow.expert_data
    element = kernels.BYTES[job.cache_format]
    cache = sum(one.attention.cache_bytes(job.seq_len, job.degrees.tp, element) for one in layers)
    return {
        "weights": round(size),
        "KV cache": job.microbatches * job.micro_batch * cache // job.degrees.cp,
    }


def _kept_bytes(job: LlmJob, chunk: int) -> int:
    """From a forward pass for its backward one (Korthikanti et al., 2022)."""
    held = zip(units(job, chunk), recomputed(job, chunk), strict=True)
    return round(BYTES * job.pass_tokens * sum(kept_width(job, *each) for each in held))


def kept_width(job: LlmJob, unit: Unit, whole: bool) -> float:
    """In 16-bit numbers a token. What is recomputed need not be kept."""
    model, tp, parts = job.model, job.degrees.tp, job.recompute.parts
    if not isinstance(unit, Layer):
        return 0 if unit == "embedding" else 2 * model.vocabulary / tp  # 32-bit logits
    between = model.hidden / (tp if job.sequence_parallel else 1)
    if whole:
        return between
    attention, chosen = unit.attention, unit.sparse * model.experts_per_token
    heads: float = attention.query_width(tp) + attention.kv_width(tp)
    if attention.kv_rank and "mla_up_proj" in parts:
        heads = attention.query_rank + attention.cache_width()
    if job.options.unfused_attention and "core_attn" not in parts:
        heads += _SCORE_WIDTH * attention.heads // tp * attention.span(job.seq_len)
    cast = kernels.BYTES[job.options.precision] / BYTES  # a product keeps its input as it took it
    matrices = 1 if "selective" in parts else 1 + model.gated + cast
    shared = matrices * unit.mlp_width
    activations = max(matrices - cast * ("moe_act" in parts), 1) * model.expert_width
    routed = chosen * (activations + cast * model.routed_width)
    if ("moe" if unit.sparse else "mlp") in parts:
        shared = routed = 0
    elif unit.sparse and "shared_experts" in parts:
        shared = 0
    norms = 2 if parts & {"layernorm", "selective"} else 2 + 2 * cast
    return norms * between + heads + attention.output_width(tp) + (shared + routed) / tp
