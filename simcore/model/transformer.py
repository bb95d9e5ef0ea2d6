"""The shape of a decoder-only transformer, and the counts that follow from it."""

from dataclasses import dataclass
from typing import NamedTuple

from simcore.errors import CodedWarning
from simcore.model.attention import Attention


class Layer(NamedTuple):
    attention: Attention
    mlp_width: int  # of the MLP that every token takes: in a sparse layer, all shared experts
    sparse: bool = False  # it has routed experts
    small_parameters: int = 0  # norms, biases and the like, whose arithmetic is not counted
    side_weights: int = 0  # in further small matrices, which every GPU has whole

    @property
    def name(self) -> str:
        mlp, kind = "sparse" if self.sparse else "dense", self.attention.kind
        return mlp if kind == "full" else f"{kind}_{mlp}"


@dataclass(frozen=True)
class Transformer:
    name: str
    layers: tuple[Layer, ...]
    hidden: int
    vocabulary: int
    context: int  # the longest sequence
    gated: bool  # an MLP has three matrices, not two
    tied: bool  # the output layer is the embedding
    small_parameters: int = 0  # outside the layers: the last norm, learned positions
    layer_embeddings: int = 0  # weights that a token looks up beside its embedding
    experts: int = 0
    experts_per_token: int = 0
    expert_width: int = 0
    expert_rank: int = 0  # the width that tokens are narrowed to for the routed experts, if any
    expert_biases: int = 0  # in one of them
    warnings: tuple[CodedWarning, ...] = ()

    @property
    def attentions(self) -> list[Attention]:
        """The distinct ones."""
        return list(dict.fromkeys(layer.attention for layer in self.layers))

    @property
    def routed_width(self) -> int:
        """Of a token that goes to a routed expert."""
        return self.expert_rank or self.hidden

    @property
    def expert_weights(self) -> int:
        """In one routed expert's matrices."""
        return (2 + self.gated) * self.routed_width * self.expert_width

    def mlp_weights(self, width: int) -> int:
        return (2 + self.gated) * self.hidden * width

    def layer_weights(self, layer: Layer, tp: int = 1) -> int:
        """In a layer's matrices, routed experts aside. Shared experts are not split."""
        mlp = self.mlp_weights(layer.mlp_width)
        mlp = mlp + self.hidden * self.experts if layer.sparse else mlp // tp
        attention = layer.attention.qkv_weights(tp) + layer.attention.output_weights(tp)
        return attention + mlp + layer.side_weights

    def _matrix_weights(self, experts: int) -> int:
        routed = experts * self.expert_weights
        return sum(self.layer_weights(layer) + layer.sparse * routed for layer in self.layers)

    def parameters(self, *, active: bool = False) -> int:
        """All of them, or those that one token meets."""
        experts = self.experts_per_token if active else self.experts
        biases = experts * self.expert_biases
        small = sum(layer.small_parameters + layer.sparse * biases for layer in self.layers)
        tables = self.vocabulary * (2 - self.tied) * self.hidden + self.layer_embeddings
        return self._matrix_weights(experts) + small + self.small_parameters + tables

    def forward_flops(self, sequence: int, *, logits: bool = True) -> int:
        """For one token, as MFU counts: attention is not halved for being causal."""
        weights = self._matrix_weights(self.experts_per_token)
        attention = sum(layer.attention.model_flops(sequence) for layer in self.layers)
        return 2 * (weights + logits * self.vocabulary * self.hidden) + attention
