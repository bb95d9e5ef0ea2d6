"""One microbatch through one unit of a model, on one GPU: its compute and its communication."""

import math
import random
from collections.abc import Iterable
from typing import Literal, NamedTuple

from simcore.model.attention import Attention
from simcore.model.transformer import Layer
from simcore.workloads.llm.job import LlmJob
from simcore.workloads.llm.yaml_writer import Block, Op, Shared, block, op, wait

Unit = Layer | Literal["embedding", "output"]

BYTES = 2  # in a weight, an activation or a gradient
HBM_SHARE = 0.7  # of its bandwidth, that a kernel reaches
ATTENTION_SHARE = 0.75  # of the rate of a large matrix product


class _Split(NamedTuple):
    """The times of a part that tensor parallelism splits, in microseconds, forward."""

    name: str
    first: float  # its product by columns, whose input every GPU needs whole
    middle: float
    last: float  # its product by rows, whose outputs are summed
    middle_backward: float
    context_bytes: int = 0  # that context parallelism gathers


class Layers:
    def __init__(self, job: LlmJob) -> None:
        self.job, self.model, self.degrees = job, job.model, job.degrees
        self.tokens = job.pass_tokens
        self.activation_bytes = BYTES * self.tokens * self.model.hidden
        # Between the split parts a GPU holds all tokens or, with sequence parallelism, its share.
        self.held_bytes = self.activation_bytes // (self.degrees.tp if job.sequence_parallel else 1)
        self.loads = _expert_loads(job)

    def forward(self, unit: Unit) -> Block:
        return block(_merged(self._ops(unit, backward=False)), name=f"{_name(unit)}_forward")

    def backward(self, unit: Unit) -> Block:
        ops = self._ops(unit, backward=True)
        if self.job.options.recompute and isinstance(unit, Layer):
            ops = [*self._ops(unit, backward=False), *ops]
        return block(_merged(ops), name=f"{_name(unit)}_backward")

    def compute(self, name: str, time_us: float, **more: Shared) -> Op:
        jitter = self.job.options.jitter or None
        return op(name, "compute", duration_us=time_us, jitter=jitter, **more)

    def memory_us(self, size: float) -> float:
        return size / (self.job.gpu.node.hbm_bw_gbps * HBM_SHARE * 1e3)

    def _product_us(self, weights: float, tokens: float, touched: float = 1) -> float:
        """Bound by its FLOPs, or by reading so many matrices of this size."""
        flops_us = 2 * weights * tokens / (self.job.tflops * 1e6)
        return max(flops_us, self.memory_us(BYTES * weights * touched))

    def _ops(self, unit: Unit, *, backward: bool) -> list[Op]:
        if unit == "embedding":
            name = "embedding backward" if backward else "embedding"
            lookup = [self.compute(name, self.memory_us(2 * self.activation_bytes))]
            return [*self._gather(), *lookup] if backward else [*lookup, *self._sum()]
        if unit == "output":
            return self._output(backward=backward)
        attention = self._split(self._attention(unit.attention), backward=backward)
        if unit.sparse and self.degrees.ep > 1:
            mlp = self._routed(unit, backward=backward)
        else:
            mlp = self._split(self._mlp(unit), backward=backward)
        return [*mlp, *attention] if backward else [*attention, *mlp]

    def _attention(self, attention: Attention) -> _Split:
        tp, job = self.degrees.tp, self.job
        flops = self.tokens * attention.flops(job.seq_len, tp, decoding=job.decoding)
        scores_us = flops / (job.tflops * ATTENTION_SHARE * 1e6)
        if job.decoding:
            cache_bytes = job.micro_batch * attention.decoding_bytes(job.seq_len, tp)
            scores_us = max(scores_us, self.memory_us(cache_bytes))
        # The norm, the residual sum, and one pass over queries, keys and values.
        widths = attention.query_width(tp) + attention.kv_width(tp) + attention.output_width(tp)
        passed = 5 * self.held_bytes + BYTES * self.tokens * widths
        return _Split(
            "attention",
            self._product_us(attention.qkv_weights(tp), self.tokens),
            scores_us + self.memory_us(passed),
            self._product_us(attention.output_weights(tp), self.tokens),
            2.5 * scores_us + 2 * self.memory_us(passed),  # the backward pass recomputes the scores
            context_bytes=job.micro_batch
            * attention.context_bytes(job.seq_len, self.degrees.cp, tp),
        )

    def _mlp(self, layer: Layer) -> _Split:
        """Without expert parallelism, a mixture is split like any other MLP."""
        model, tp = self.model, self.degrees.tp
        if not layer.sparse:
            name, products_us, passes_us = "mlp", *self._mlp_us(layer.mlp_width / tp, self.tokens)
        else:
            name, products_us, passes_us = "experts", *self._experts_us()
            passes_us += self._routing_us() + self._shared_us(layer)
        passes_us += self.memory_us(5 * self.held_bytes)
        last_us = products_us / (2 + model.gated)
        return _Split(name, products_us - last_us, passes_us, last_us, 2 * passes_us)

    def _mlp_us(self, width: float, tokens: float, touched: float = 1) -> tuple[float, float]:
        """The time of an MLP's matrix products, and that of its activation function."""
        matrices = 2 + self.model.gated
        return (
            self._product_us(matrices * self.model.hidden * width, tokens, touched),
            self.memory_us(BYTES * tokens * width * matrices),
        )

    def _experts_us(self, load: float = 1) -> tuple[float, float]:
        """Only the experts that some token has chosen are read."""
        model, ep, split = self.model, self.degrees.ep, self.degrees.expert_tp
        tokens = self.tokens * split / self.degrees.tp
        idle = _power(1 - model.experts_per_token / model.experts, math.ceil(tokens * ep))
        chosen = load * tokens * model.experts_per_token
        return self._mlp_us(model.expert_width / split, chosen, model.experts / ep * (1 - idle))

    def _routing_us(self) -> float:
        """The router, and copying each token out to its experts and back."""
        model, tokens = self.model, self.tokens / self.degrees.tp
        copied = 2 * BYTES * tokens * model.hidden * (1 + model.experts_per_token)
        return self._product_us(model.hidden * model.experts, tokens) + self.memory_us(copied)

    def _shared_us(self, layer: Layer) -> float:
        return sum(self._mlp_us(layer.mlp_width, self.tokens / self.degrees.tp))

    def _split(self, part: _Split, *, backward: bool) -> list[Op]:
        """As Megatron does it. Backward, a product becomes two: for its input and its weights."""
        name = f"{part.name} backward" if backward else part.name
        first, last = (self.compute(name, time_us) for time_us in (part.first, part.last))
        middle = [self.compute(name, part.middle_backward if backward else part.middle)]
        if size := part.context_bytes:
            exchange = self._among("context", "all_gather", size)
            if backward:
                exchange += self._among("context", "reduce_scatter", size)
            middle = _beside(exchange, middle)
        hide = _beside if self.job.options.tp_overlap else None
        if not backward:
            entering = hide(self._gather(), [first]) if hide else [*self._gather(), first]
            leaving = hide(self._sum(), [last]) if hide else [last, *self._sum()]
            return [*entering, *middle, *leaving]
        entering = hide(self._gather(), [last]) if hide else [*self._gather(), last]
        return [*entering, last, *middle, *self._columns_backward(first)]

    def _columns_backward(self, product: Op) -> list[Op]:
        """The input is gathered again beside one product, and summed beside the other."""
        return [*_beside(self._gather(), [product]), *_beside(self._sum(), [product])]

    def _routed(self, layer: Layer, *, backward: bool) -> list[Op]:
        """Each GPU sends its share of the tokens to their experts, beside the shared ones' work."""
        suffix, passes = (" backward", 2) if backward else ("", 1)
        chosen_bytes = self.activation_bytes * self.model.experts_per_token
        sent_bytes = -(-chosen_bytes // self.degrees.tp)
        (exchange,) = self._among("expert", "all_to_all", sent_bytes)
        dispatch, combine = exchange | {"name": "dispatch"}, exchange | {"name": "combine"}
        even_us = sum(self._experts_us())
        experts = self.compute(f"experts{suffix}", passes * even_us)
        if self.loads:
            tokens = _listed("expert_load", self.loads)
            times = _listed("expert_load", (sum(self._experts_us(x)) / even_us for x in self.loads))
            dispatch, combine = (
                dispatch | {"to_weights": tokens},
                combine | {"from_weights": tokens},
            )
            experts |= {"groups": self.degrees.groups("expert"), "weights": times}
        at_experts = [experts]
        if self.degrees.expert_tp > 1:
            gather = self._among("tensor", "all_gather", chosen_bytes)
            at_experts = [*gather, experts, *self._among("tensor", "reduce_scatter", chosen_bytes)]
        routing_us = self._routing_us() + self.memory_us(5 * self.held_bytes)
        shared = [self.compute(f"shared experts{suffix}", passes * self._shared_us(layer))]
        ops = [
            self.compute(f"routing{suffix}", passes * routing_us),
            *(_beside([dispatch], shared) if layer.mlp_width else [dispatch]),
            *at_experts,
            combine,
        ]
        if not self.job.sequence_parallel:
            ops += self._among("tensor", "all_gather", self.activation_bytes)
        return ops

    def _output(self, *, backward: bool) -> list[Op]:
        """Inference needs the logits of each sequence's last token only, and needs them whole."""
        job, words = self.job, -(-self.model.vocabulary // self.degrees.tp)
        tokens = self.tokens if job.training else job.micro_batch
        name = "output backward" if backward else "output"
        product = self.compute(name, self._product_us(words * self.model.hidden, tokens))
        softmax = self.compute(name, self.memory_us(5 * BYTES * tokens * words))
        if backward:
            return [softmax, *self._columns_backward(product)]
        if job.training:  # the largest logit, the sum and the target's, each as a 32-bit number
            agreement = self._among("tensor", "all_reduce", 4 * tokens) * 3
        else:
            agreement = self._among(
                "tensor", "all_gather", BYTES * tokens * words * self.degrees.tp
            )
        return [*self._gather(), product, softmax, *agreement]

    def _gather(self) -> list[Op]:
        needed = self.job.sequence_parallel
        return self._among("tensor", "all_gather", self.activation_bytes) if needed else []

    def _sum(self) -> list[Op]:
        kind = "reduce_scatter" if self.job.sequence_parallel else "all_reduce"
        return self._among("tensor", kind, self.activation_bytes)

    def _among(self, group: str, kind: str, size: int) -> list[Op]:
        """A collective, unless the group has one member."""
        if self.degrees.size(group) == 1:
            return []
        name = f"{group} {kind.replace('_', '-')}"
        return [op(name, kind, bytes=size, groups=self.degrees.groups(group))]


def _name(unit: Unit) -> str:
    return unit.name if isinstance(unit, Layer) else unit


def _beside(communication: list[Op], computing: list[Op]) -> list[Op]:
    """Both start together, and what follows waits for both."""
    if not communication:
        return computing
    started = [collective | {"background": True} for collective in communication]
    return [*started, *computing, wait(started)]


def _merged(ops: Iterable[Op]) -> list[Op]:
    """Neighbouring compute of one name becomes one operation."""
    merged: list[Op] = []
    for operation in ops:
        if merged and operation["type"] == "compute" and operation["name"] == merged[-1]["name"]:
            times = operation["duration_us"], merged[-1]["duration_us"]
            merged[-1] |= {"duration_us": sum(t for t in times if isinstance(t, float))}
        else:
            merged.append(operation)
    return merged


def _expert_loads(job: LlmJob) -> list[float]:
    """Each member's tokens over the mean. Unless clipped, they have just the spread asked for."""
    count, spread = job.degrees.ep, job.options.imbalance
    if count == 1 or not spread:
        return []
    draw = random.Random(job.options.seed).random  # Python keeps this one sequence for ever
    draws = [math.fsum(draw() for _ in range(12)) for _ in range(count)]
    offsets = [drawn - math.fsum(draws) / count for drawn in draws]
    deviation = math.sqrt(math.fsum(offset * offset for offset in offsets) / count)
    loads = [max(1 + spread * offset / deviation, 0) for offset in offsets]
    return [round(load * count / math.fsum(loads), 3) for load in loads]


def _listed(name: str, weights: Iterable[float]) -> Shared:
    return Shared(name, f"[{', '.join(f'{weight:.3f}' for weight in weights)}]")


def _power(base: float, exponent: int) -> float:
    """By squaring, since libm's `pow` may differ between machines."""
    if not exponent:
        return 1.0
    half = _power(base, exponent // 2)
    return half * half * (base if exponent % 2 else 1)
