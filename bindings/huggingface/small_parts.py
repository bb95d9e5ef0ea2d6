"""The parameters beside attention and the MLPs: norms, biases, positions and layers' embeddings."""

from dataclasses import replace

from simcore.bindings.huggingface.config import Config
from simcore.model.attention import Attention
from simcore.model.transformer import Layer, Transformer


def with_small_parts(model: Transformer, config: Config) -> Transformer:
    family, hidden = config.family, model.hidden
    norm = hidden * (1 + config.flag(family.norm_bias))
    # Gemma's small models look up a further embedding for each layer, and mix it in there.
    inputs = config.count("hidden_size_per_layer_input", default=0)
    words = config.count("vocab_size_per_layer_input", default=model.vocabulary)
    side = hidden * (3 * inputs + 2 * config.count("laurel_rank", default=0))
    streams = config.count("altup_num_inputs", default=1)

    def biases(width: int) -> int:
        return bool(width) * ((1 + model.gated) * width + hidden)

    def completed(layer: Layer) -> Layer:
        small = (family.norms + bool(inputs)) * norm
        small += config.flag(family.mlp_bias) * biases(layer.mlp_width)
        return layer._replace(
            small_parameters=small + _beside_attention(layer.attention, config),
            side_weights=side + layer.sparse * 2 * hidden * model.expert_rank,
        )

    layers = {layer: completed(layer) for layer in set(model.layers)}
    small = bool(family.norms) * norm + family.positions * model.context * hidden
    small += config.flag(family.logit_bias) * model.vocabulary + 2 * (streams - 1) * hidden**2
    if config.count("word_embed_proj_dim", default=hidden) != hidden:
        config.refuse("its embedding is narrower than its layers", "word_embed_proj_dim")
    return replace(
        model,
        layers=tuple(layers[layer] for layer in model.layers),
        small_parameters=small,
        layer_embeddings=len(model.layers) * words * inputs,
        expert_biases=family.expert_bias * biases(model.expert_width),
    )


def _beside_attention(attention: Attention, config: Config) -> int:
    family, qkv = config.family, attention.query_width() + attention.kv_width()
    if attention.kind == "linear":  # its convolution, its rates and its norm
        return attention.window * qkv + 2 * attention.heads + attention.value_width
    keys = 0 if attention.borrows_cache else attention.kv_heads
    return (
        attention.query_rank
        + attention.kv_rank
        + family.sinks * attention.heads
        + config.flag(family.qk_norm) * (1 + bool(keys)) * attention.head_width
        + config.flag(family.wide_qk_norm) * (attention.heads + keys) * attention.head_width
        + config.flag(family.qkv_bias) * qkv
        + config.flag(family.output_bias) * attention.hidden
    )
