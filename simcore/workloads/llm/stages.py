"""What one pipeline stage holds, and the order in which it does its passes."""

from collections.abc import Iterator
from typing import NamedTuple

from simcore.model.transformer import Layer
from simcore.workloads.llm.job import LlmJob
from simcore.workloads.llm.layers import BYTES, Unit

# For each parameter, in mixed precision with Adam: a 32-bit copy and two moments.
_OPTIMISER_BYTES = 12


class Pass(NamedTuple):
    backward: bool
    chunk: int
    microbatch: int


class Weights(NamedTuple):
    """On one GPU, by the group whose members hold the same ones."""

    data: int
    expert_data: int


def units(job: LlmJob, chunk: int) -> list[Unit]:
    held: list[Unit] = list(job.chunks[chunk])
    if chunk == 0:
        held.insert(0, "embedding")
    if chunk == len(job.chunks) - 1:
        held.append("output")
    return held


def stage_units(job: LlmJob, stage: int) -> list[Unit]:
    chunks = range(stage, len(job.chunks), job.degrees.pp)
    return [unit for chunk in chunks for unit in units(job, chunk)]


def weights(job: LlmJob, held: list[Unit]) -> Weights:
    model, (tp, pp, _, ep, *_) = job.model, job.degrees
    table = -(-model.vocabulary // tp) * model.hidden
    tables = held.count("embedding")
    if pp > 1 or not model.tied:
        tables += held.count("output")
    layers = [unit for unit in held if isinstance(unit, Layer)]
    shared = sum(model.layer_weights(layer, tp) for layer in layers)
    shared += held.count("embedding") * model.layer_embeddings // tp
    routed = model.experts // ep * model.expert_weights // job.degrees.expert_tp
    return Weights(tables * table + shared, sum(layer.sparse for layer in layers) * routed)


def shard(job: LlmJob, held: Weights) -> float:
    """A GPU's share of the weights, if they are sharded over the GPUs that replicate them."""
    return sum(count / job.degrees.size(group) for group, count in held._asdict().items())


def passes(job: LlmJob, stage: int) -> Iterator[Pass]:
    """One forward, one backward (1F1B), interleaved as in Narayanan et al., 2021."""
    stages, depth = job.degrees.pp, job.options.interleave
    total, ahead = job.microbatches * depth, stages - 1 - stage
    warm_up = min(ahead if depth == 1 else 2 * ahead + (depth - 1) * stages, total)

    def nth(index: int, *, backward: bool) -> Pass:
        lap, place = divmod(index, stages * depth)
        level = depth - 1 - place // stages if backward else place // stages
        return Pass(backward, level * stages + stage, lap * stages + place % stages)

    for index in range(total + warm_up):
        if index < total:
            yield nth(index, backward=False)
        if index >= warm_up:
            yield nth(index - warm_up, backward=True)


def memory_bytes(job: LlmJob, stage: int) -> dict[str, int]:
    """What one GPU of a stage needs at its fullest, buffers and fragmentation aside."""
    held, tp = weights(job, stage_units(job, stage)), job.degrees.tp
    if not job.training:
        cache = sum(layer.attention.cache_bytes(job.seq_len, tp) for layer in job.chunks[stage])
        return {
            "weights": BYTES * sum(held),
            "KV cache": job.microbatches * job.micro_batch * cache // job.degrees.cp,
        }
    kept = {
        chunk: _kept_bytes(job, chunk) for chunk in range(stage, len(job.chunks), job.degrees.pp)
    }
    now = most = 0
    for backward, chunk, _ in passes(job, stage):
        now += -kept[chunk] if backward else kept[chunk]
        most = max(most, now)
    parts = ("weights", BYTES, 3), ("gradients", BYTES, 2), ("optimiser", _OPTIMISER_BYTES, 1)
    return {
        name: round(size * (shard(job, held) if job.options.zero >= level else sum(held)))
        for name, size, level in parts
    } | {"activations": most}


def _kept_bytes(job: LlmJob, chunk: int) -> int:
    """From a forward pass for its backward one, with fused attention (Korthikanti et al., 2022)."""
    model, tp = job.model, job.degrees.tp
    between = model.hidden / (tp if job.sequence_parallel else 1)

    def width(unit: Unit) -> float:
        if not isinstance(unit, Layer):
            return 2 * model.vocabulary / tp if unit == "output" else 0  # 32-bit logits
        if job.options.recompute:
            return between
        attention, chosen = unit.attention, unit.sparse * model.experts_per_token
        heads = attention.query_width(tp) + attention.kv_width(tp) + attention.output_width(tp)
        mlps = (2 + model.gated) * (unit.mlp_width + chosen * model.expert_width)
        return 4 * between + heads + (mlps + 2 * chosen * model.hidden) / tp

    return round(BYTES * job.pass_tokens * sum(map(width, units(job, chunk))))
