"""The shape of a decoder-only transformer, and the counts that follow from it."""

from dataclasses import dataclass
from typing import Literal

from simcore.errors import CodedWarning

Layer = Literal["dense", "sparse"]  # its MLP: one for all tokens, or a mixture of experts


@dataclass(frozen=True)
class Transformer:
    name: str
    layers: tuple[Layer, ...]
    hidden: int
    vocabulary: int
    context: int  # the longest sequence
    heads: int
    kv_heads: int
    head_width: int  # of a query or a key
    value_width: int
    mlp_width: int
    gated: bool  # an MLP has three matrices, not two
    tied: bool  # the output layer is the embedding
    biased: bool = False  # matrices and norms have biases
    positions: int = 0  # learned position embeddings
    # Latent attention (MLA): queries, and keys with values, pass through these narrow widths.
    query_rank: int = 0
    kv_rank: int = 0
    rope_width: int = 0  # the part of a key that goes round them
    experts: int = 0
    experts_per_token: int = 0
    expert_width: int = 0
    shared_width: int = 0  # of the experts that every token takes, together
    warnings: tuple[CodedWarning, ...] = ()

    def kv_width(self, tp: int = 1) -> int:
        """Of one token's keys and values, on one of `tp` GPUs. A head is copied, never split."""
        return max(self.kv_heads // tp, 1) * (self.head_width + self.value_width)

    def cache_width(self, tp: int = 1) -> int:
        """What inference keeps of them."""
        return self.kv_rank + self.rope_width if self.kv_rank else self.kv_width(tp)

    def qkv_weights(self, tp: int = 1) -> int:
        """In the matrices before attention, on one of `tp` GPUs."""
        queries = (self.query_rank or self.hidden) * self.heads // tp * self.head_width
        if not self.kv_rank:
            return queries + self.hidden * self.kv_width(tp)
        narrowing = self.hidden * (self.query_rank + self.kv_rank + self.rope_width)
        widening = self.kv_rank * (self.kv_width(tp) - self.heads // tp * self.rope_width)
        return queries + narrowing + widening

    def output_weights(self, tp: int = 1) -> int:
        """In the matrix after attention."""
        return self.heads // tp * self.value_width * self.hidden

    def mlp_weights(self, width: int) -> int:
        return (2 + self.gated) * self.hidden * width

    def layer_weights(self, layer: Layer, tp: int = 1) -> int:
        """In a layer's matrices, routed experts aside. Shared experts are not split."""
        mlp = self.mlp_weights(self.mlp_width) // tp
        if layer == "sparse":
            mlp = self.mlp_weights(self.shared_width) + self.hidden * self.experts
        return self.qkv_weights(tp) + self.output_weights(tp) + mlp

    def _matrix_weights(self, experts: int) -> int:
        routed = self.layers.count("sparse") * experts * self.mlp_weights(self.expert_width)
        return sum(map(self.layer_weights, self.layers)) + routed

    def parameters(self, *, active: bool = False) -> int:
        """All of them, or those that one token meets."""
        norm = self.hidden * (1 + self.biased)
        vectors = 2 * norm + self.query_rank + self.kv_rank
        if self.biased:
            vectors += self.heads * self.head_width + self.kv_width() + 2 * self.hidden
            vectors += (1 + self.gated) * self.mlp_width
        tables = (self.vocabulary * (2 - self.tied) + self.positions) * self.hidden
        matrices = self._matrix_weights(self.experts_per_token if active else self.experts)
        return matrices + len(self.layers) * vectors + norm + tables

    def forward_flops(self, sequence: int, *, logits: bool = True) -> int:
        """For one token, as MFU counts: attention is not halved for being causal."""
        weights = self._matrix_weights(self.experts_per_token)
        attention = sequence * self.heads * (self.head_width + self.value_width)
        return 2 * (weights + logits * self.vocabulary * self.hidden + len(self.layers) * attention)
