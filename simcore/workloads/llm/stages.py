"""What one pipeline stage holds."""

from itertools import accumulate
from typing import NamedTuple

from simcore.model.transformer import Layer
from simcore.workloads.llm.degrees import Degrees
from simcore.workloads.llm.job import LlmJob
from simcore.workloads.llm.layers import Unit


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
        for _ in range(job.options.mtp_layers):
            held += job.model.layers[-1], "prediction"
    return held


def recomputed(job: LlmJob, chunk: int) -> list[bool]:
    """For each of a chunk's units, whether all of it runs forward again."""
    layers = [isinstance(unit, Layer) for unit in units(job, chunk)]
    numbered = zip(layers, accumulate(layers), strict=True)
    return [is_layer and number <= job.recompute.layers for is_layer, number in numbered]


def stage_units(job: LlmJob, stage: int) -> list[Unit]:
    chunks = range(stage, len(job.chunks), job.degrees.pp)
    return [unit for chunk in chunks for unit in units(job, chunk)]


def weights(job: LlmJob, held: list[Unit]) -> Weights:
    model, (tp, pp, *_) = job.model, job.degrees
    table = -(-model.vocabulary // tp) * model.hidden
    tables = held.count("embedding")
    if pp > 1 or not model.tied:
        tables += held.count("output")
    layers = [unit for unit in held if isinstance(unit, Layer)]
    shared = sum(model.layer_weights(layer, tp) for layer in layers)
    shared += held.count("embedding") * model.layer_embeddings // tp
    shared += held.count("prediction") * 2 * model.hidden * model.hidden // tp
    routed = job.own_experts * model.expert_weights // job.degrees.expert_tp
    return Weights(tables * table + shared, sum(layer.sparse for layer in layers) * routed)


def shard(degrees: Degrees, held: Weights) -> float:
    """A GPU's share of the weights, if they are sharded over the GPUs that replicate them."""
    return sum(count / degrees.size(group) for group, count in held._asdict().items())
