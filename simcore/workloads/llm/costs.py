"""The kernels of each part of a model, for one microbatch on one GPU."""

from typing import NamedTuple

from simcore.model import kernels
from simcore.model.attention import Attention
from simcore.model.kernels import Elementwise, Experts, Gemm, Precision
from simcore.model.transformer import Layer
from simcore.workloads.llm.job import LlmJob
from simcore.workloads.llm.work import HostFactor, KernelFactor, Work, kernel

BYTES = 2  # in an activation or a gradient, and in a weight that is being trained

CASTS: dict[Precision, KernelFactor] = {
    "fp8": "casts",
    "fp8_block": "block_casts",
    "mxfp8": "block_casts",
    "nvfp4": "fp4_casts",
}
CAST_BYTES = 4  # a number is read, and written as it is and transposed
_ACCUMULATED_BYTES = 8  # each microbatch reads and writes a 32-bit gradient
_SCORE_BYTES = 13  # unfused: written, through the softmax and the dropout with its mask, and read
# Engines widen narrow weights at about the pace of 16-bit experts, unlike the measured kernel.
_WIDENING = 0.7
_GRAPHED = 0.1  # of the host's time, that a CUDA graph leaves


class Piece(NamedTuple):
    """Backward, a product becomes two: for the gradients of its input and of its weights."""

    forward: Work = Work()
    for_input: Work = Work()
    for_weights: Work = Work()

    def __or__(self, other: "Piece") -> "Piece":
        return Piece(*(mine | theirs for mine, theirs in zip(self, other, strict=True)))

    def times(self, factor: float) -> "Piece":
        return Piece(*(work.times(factor) for work in self))

    @property
    def backward(self) -> Work:
        return self.for_input | self.for_weights


class Split(NamedTuple):
    """A part that tensor parallelism splits."""

    name: str
    first: Piece  # its product by columns, whose input every GPU needs whole
    middle: Piece
    last: Piece  # its product by rows, whose outputs are summed
    again: Work  # what is recomputed of it
    context_bytes: int = 0  # that context parallelism gathers


class Costs:
    def __init__(self, job: LlmJob) -> None:
        self.job, self.model, self.degrees = job, job.model, job.degrees
        self.tokens = job.pass_tokens
        self.own_tokens = -(-self.tokens // self.degrees.tp)
        self.activation_bytes = BYTES * self.tokens * self.model.hidden
        # Between the split parts a GPU holds all tokens or, with sequence parallelism, its share.
        self.held_bytes = self.activation_bytes // (self.degrees.tp if job.sequence_parallel else 1)

    def passes(self, size: float, factor: KernelFactor = "elementwise") -> Piece:
        """Over that many bytes. Backward, there are the gradients too."""
        return Piece(moving(size, factor), moving(2 * size, factor))

    def _around(self) -> tuple[Piece, Piece]:
        """The norm before a part, and the residual sum after it. An engine fuses the two."""
        if not self.job.training:
            return self.passes(4 * self.held_bytes), Piece()
        return self.passes(2 * self.held_bytes), self.passes(3 * self.held_bytes)

    def product(self, tokens: int, inputs: int, outputs: int, *, wide: bool = False) -> Piece:
        """A `wide` one keeps 16 bits, whatever the job's precision."""
        precision, weights = ("bf16", None) if wide else self.job.dense_format
        more = precision, weights, self.job.options.efficiency
        shapes = (tokens, outputs, inputs), (tokens, inputs, outputs), (outputs, inputs, tokens)
        products = Piece(*(kernel("products", Gemm(*shape, *more)) for shape in shapes))
        return products | self._casts(precision, tokens * inputs, tokens * outputs)

    def _casts(self, precision: Precision, inputs: float, outputs: float) -> Piece:
        """A served model has fixed scales, and casts in the kernel before."""
        if not self.job.training or precision not in CASTS:
            return Piece()
        return Piece(*(moving(CAST_BYTES * count, CASTS[precision]) for count in (inputs, outputs)))

    def _launches(self, part: str, share: float, factor: HostFactor = "layer_host_us") -> Piece:
        """That share of the host's work on a layer. Decoding always replays a graph."""
        if self.job.decoding:
            return Piece()
        share *= _GRAPHED if self.job.graphs & {part, "full"} else 1
        return Piece(*(Work(host=((factor, share * times),)) for times in (1, 1, 0.5)))

    def _again(self, **parts: Piece) -> Work:
        again = Work()
        for name, piece in parts.items():
            if name in self.job.recompute.parts:
                again |= piece.forward
        return again

    def attention(self, layer: Layer) -> Split:
        """With the layer's further small matrices, as one."""
        job, tp, attention = self.job, self.degrees.tp, layer.attention
        entry, *widening = (self.product(self.tokens, *each) for each in attention.qkv_matrices(tp))
        up = Piece()
        for piece in widening:
            up |= piece
        widths = attention.query_width(tp) + attention.kv_width(tp) + attention.output_width(tp)
        (norm, residual), rotary = self._around(), self.passes(BYTES * self.tokens * widths)
        if attention.normed:
            for width in (attention.query_width(tp), attention.kv_width(tp) // 2):
                rotary |= self.passes(2 * BYTES * self.tokens * width)
        core = self._core(attention)
        last = self.product(self.tokens, attention.output_width(tp), self.model.hidden)
        split = tp > 1 and bool(job.options.tp_overlap or not job.training)
        gaps = Work(overhead=(("layer_us", 1), ("tensor_us", split)))
        rest = Piece(gaps, gaps, gaps)
        if side := layer.side_weights // self.model.hidden:
            rest |= self.product(self.own_tokens, self.model.hidden, side)
        return Split(
            "attention",
            entry | self._launches("attn", 0.15),
            up | norm | rotary | core | residual | rest | self._launches("attn", 0.35),
            last | self._launches("attn", 0.1),
            self._again(
                core_attn=core,
                mla_up_proj=up | rotary,
                layernorm=norm,
                selective=norm | rotary | last,
            ),
            job.micro_batch * attention.context_bytes(job.seq_len, self.degrees.cp, tp),
        )

    def _core(self, attention: Attention) -> Piece:
        """The scores and their sums. The backward pass works the scores out again."""
        job, tp = self.job, self.degrees.tp
        if attention.kind == "linear":
            state = Gemm(self.tokens, attention.output_width(tp), 3 * attention.head_width)
            work = kernel("attention", state)
            if job.decoding:
                work |= moving(job.micro_batch * attention.decoding_bytes(job.seq_len, tp))
            return Piece(work, work.times(2))
        heads, span = attention.heads // tp, attention.span(job.seq_len)
        shape = kernels.Attention(
            job.micro_batch,
            1 if job.decoding else job.seq_len,
            job.seq_len,
            heads,
            attention.own_kv_heads(tp),
            attention.head_width,
            attention.value_width,
            window=span if span < job.seq_len else 0,
            cache=job.cache_format,
            times=1 / self.degrees.cp,
        )
        if job.decoding and (rank := attention.kv_rank):  # on the cache as it is
            width = attention.cache_width()
            shape = shape._replace(kv_heads=1, head_width=width, value_width=rank, latent=True)
        elif attention.kind == "chunked" and not job.decoding:
            times = shape.times * job.seq_len / span
            shape = shape._replace(tokens=span, context=span, window=0, times=times)
        work = kernel("attention", shape)
        if attention.index_heads:  # the indexer scores every key, with one head of them
            index = attention.index_heads, 1, attention.index_width, 1
            indexer = kernels.Attention(*shape[:3], *index, latent=True, cache=shape.cache)
            work |= kernel("attention", indexer).times(shape.times)
        if job.options.unfused_attention:  # which cannot skip what the mask hides
            work = work.times(2) | moving(_SCORE_BYTES * self.tokens * heads * span, "attention")
            return Piece(work, work.times(2))
        if job.training:
            work |= moving(self.tokens * heads * attention.mean_span(job.seq_len), "score_bytes")
        return Piece(work, work.times(2.5))

    def mlp(self, layer: Layer) -> Split:
        """Of a dense layer, or of a sparse one whose tokens stay in their tensor group."""
        norm, residual = self._around()
        if not layer.sparse:
            first, activation, last = self._mlp(self.tokens, -(-layer.mlp_width // self.degrees.tp))
            return Split(
                "mlp",
                first | self._launches("mlp", 0.15),
                norm | activation | residual | self._launches("mlp", 0.1),
                last | self._launches("mlp", 0.15),
                self._again(
                    layernorm=norm,
                    mlp=first | activation | last,
                    selective=norm | activation | first.times(0.5),
                ),
            )
        rows = self.tokens * self.model.experts_per_token / self.degrees.ep
        experts, again = self.experts(rows, gathered=self.tokens)
        routing, routing_again = self.routing()
        shared, shared_again = self.shared(layer)
        share = 1 / (2 + self.model.gated)  # of the last product
        return Split(
            "experts",
            experts.times(1 - share),
            routing | shared,
            Piece(*(Work(work.kernels) for work in experts)).times(share),
            again | routing_again | shared_again,
        )

    def _mlp(self, tokens: int, width: int) -> tuple[Piece, Piece, Piece]:
        hidden, gated = self.model.hidden, self.model.gated
        return (
            self.product(tokens, hidden, (1 + gated) * width),
            self.passes(BYTES * tokens * width * (2 + gated)),
            self.product(tokens, width, hidden),
        )

    # Each of the next three also gives what is recomputed of it.

    def experts(self, rows: float, gathered: int = 0) -> tuple[Piece, Work]:
        """A GPU's routed experts, on that many copies of tokens."""
        model, (precision, weights) = self.model, self.job.expert_format
        width = -(-model.expert_width // self.degrees.expert_tp)
        hidden = model.routed_width
        shape = Experts(rows, self.job.own_experts, hidden, width, model.gated, precision, weights)
        efficiency = self.job.options.efficiency or (_WIDENING if weights else None)
        work = kernel(
            "experts" if precision in ("bf16", "fp16", "fp8") else "block_experts",
            shape._replace(efficiency=efficiency, gathered=gathered),
        )
        inputs, outputs = hidden + width, hidden + (1 + model.gated) * width
        piece = Piece(work, work, work) | self._casts(precision, rows * inputs, rows * outputs)
        piece |= self._launches("moe", 0.3, "experts_host_us")
        piece |= self._launches("moe", self.job.own_experts, "expert_host_us")
        held = self.job.own_experts * model.expert_weights / self.degrees.expert_tp
        piece |= Piece(for_weights=moving(_ACCUMULATED_BYTES * held, "accumulation"))
        if model.expert_biases and self.job.training:  # a grouped product cannot add them
            piece |= self.passes(2 * BYTES * rows * outputs, "routing")
        activation = self.passes(BYTES * rows * width * (2 + model.gated))
        return piece, self._again(moe=piece, moe_act=activation, selective=piece.times(0.5))

    def routing(self) -> tuple[Piece, Work]:
        """The norm, the router, copying each token out to its experts and back, and the sum.

        A plain all-to-all sorts the copies by GPU and then by expert, for which the host waits.
        """
        model, plain = self.model, self.degrees.ep > 1 and self.job.options.dispatcher == "alltoall"
        copies = 1 + model.experts_per_token * (3 if plain else 1)
        norm, residual = self._around()
        piece = self.product(self.own_tokens, model.hidden, model.experts, wide=True)
        piece |= self.passes(2 * BYTES * self.own_tokens * model.routed_width * copies, "routing")
        piece |= self._launches("moe_router", 0.4, "experts_host_us")
        piece |= self._launches("moe", 0.3 if plain else 0.1, "experts_host_us")
        whole = norm | piece | residual
        return whole, self._again(layernorm=norm, moe=piece, selective=norm)

    def shared(self, layer: Layer) -> tuple[Piece, Work]:
        """The experts that every token takes."""
        if not layer.mlp_width:
            return Piece(), Work()
        tokens, width = self.own_tokens, layer.mlp_width
        if not self.job.training and not self.job.dispatches:
            tokens, width = self.tokens, -(-width // self.degrees.tp)
        first, activation, last = self._mlp(tokens, width)
        piece = first | activation | last
        again = self.job.recompute.parts & {"moe", "shared_experts"}
        return piece, piece.forward if again else Work()


def moving(size: float, factor: KernelFactor = "elementwise") -> Work:
    return kernel(factor, Elementwise(round(size)))
