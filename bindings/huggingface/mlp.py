"""Each layer's MLP and experts, from a configuration."""

from typing import NamedTuple

from simcore.bindings.huggingface.config import Config
from simcore.model.attention import Attention


class Experts(NamedTuple):
    total: int = 0
    per_token: int = 0
    width: int = 0
    rank: int = 0


def read_experts(config: Config) -> Experts:
    count = config.count("num_experts", default=0)
    if count < 2 or not config.flag("enable_moe_block", default=True):
        return Experts()
    return Experts(
        count,
        config.count("num_experts_per_tok", most=count),
        _expert_width(config),
        config.count("routed_expert_hidden_size", default=0),
    )


def read_mlps(
    config: Config, attentions: list[Attention], *, mixture: bool
) -> list[tuple[int, bool]]:
    """For each layer, the width of the MLP that every token takes, and whether it is sparse."""
    layers = len(attentions)
    mlps = []
    for index, sparse in enumerate(_sparse_layers(config, layers) if mixture else [False] * layers):
        width = _shared_width(config) if sparse else 0
        if not sparse or config.flag(config.family.mlp_beside_experts):
            doubled = attentions[index].borrows_cache and config.flag("use_double_wide_mlp")
            width += _dense_width(config, index, layers) * (1 + doubled)
        mlps.append((width, sparse))
    return mlps


def _dense_width(config: Config, index: int, layers: int) -> int:
    for key in ("intermediate_size_mlp", "prefix_dense_intermediate_size"):
        if width := config.count(key, default=0):
            return width
    if isinstance(config.get("intermediate_size"), list):
        if widths := config.counts("intermediate_size", layers):
            return widths[index]
    elif config.family.mlp_ratio and config.get("intermediate_size") is None:
        ratio = config.count("expansion_ratio", default=config.family.mlp_ratio)
        return ratio * config.count("hidden_size")
    return config.count("intermediate_size")


def _expert_width(config: Config) -> int:
    return config.count("moe_intermediate_size", default=0) or config.count("intermediate_size")


def _shared_width(config: Config) -> int:
    together = config.count("shared_expert_intermediate_size", default=0)
    return together or config.count("n_shared_experts", default=0) * _expert_width(config)


def _sparse_layers(config: Config, layers: int) -> list[bool]:
    """DeepSeek counts its period from the first layer, and Qwen up to the last."""
    if kinds := config.choices("mlp_layer_types", layers, {"dense": False, "sparse": True}):
        return kinds
    if (numbers := config.counts("moe_layers")) is not None:
        return [index in numbers for index in range(layers)]
    if isinstance(config.get("moe_layer_freq"), list):
        return [bool(flag) for flag in config.counts("moe_layer_freq", layers) or [1] * layers]
    first = config.count("first_k_dense_replace", default=0)
    last = layers
    if str(config.get("moe_layer_end_index")).strip() not in ("-1", "None"):
        last = config.count("moe_layer_end_index", default=0)
    period = config.count("moe_layer_freq", default=1)
    step = config.count("decoder_sparse_step", default=1)
    dense = config.counts("mlp_only_layers") or []
    return [
        first <= index <= last and not (index % period or (index + 1) % step or index in dense)
        for index in range(layers)
    ]
