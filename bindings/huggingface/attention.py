"""Each layer's attention, from a configuration."""

import re
from itertools import cycle, islice

from simcore.bindings.huggingface.config import Config
from simcore.model.attention import Attention, Kind

_KINDS: dict[str, Kind] = {
    "full_attention": "full",
    "sliding_attention": "sliding",
    "chunked_attention": "chunked",
    "linear_attention": "linear",
    "indexed_attention": "indexed",
    "deepseek_sparse_attention": "indexed",
    "global": "full",
    "local": "sliding",
}
_WINDOWS = {
    "sliding": "sliding_window",
    "chunked": "attention_chunk_size",
    "indexed": "index_topk",
}
_PERIODS = {
    "sliding": "sliding_window_pattern",
    "chunked": "no_rope_layer_interval",
    "linear": "full_attention_interval",
}
# Lists with a number for each layer, and the number that stands for full attention.
_MARKS = {
    "sliding": ("hybrid_layer_pattern", 0),
    "chunked": ("no_rope_layers", 0),
    "linear": ("attn_type_list", 1),
}


def read_attentions(config: Config, layers: int) -> list[Attention]:
    first_borrower = layers - config.count("num_kv_shared_layers", default=0, most=layers - 1)
    indexers = _indexers(config, layers)
    attentions = []
    for index, kind in enumerate(_kinds(config, layers)):
        keys = _layer_keys(config, index, kind)
        attention = _linear(keys) if kind == "linear" else _softmax(keys, kind)
        if kind == "indexed" and indexers[index]:
            attention = attention._replace(
                index_heads=keys.count("index_n_heads"), index_width=keys.count("index_head_dim")
            )
        if attention.heads % attention.kv_heads:
            cause = f"{attention.heads} heads cannot share {attention.kv_heads} key-value heads"
            fix = "Give num_key_value_heads the model's value, which divides the heads."
            config.refuse(f"{cause} evenly", "num_key_value_heads", fix)
        attentions.append(attention._replace(borrows_cache=index >= first_borrower))
    return attentions


def _kinds(config: Config, layers: int) -> list[Kind]:
    local = config.family.local
    usable = {name: kind for name, kind in _KINDS.items() if kind in ("full", "sliding", local)}
    kinds = config.choices("layer_types", layers, usable)
    if local == "indexed":
        return [local] * layers
    if local != "linear" and not _window(config, local):
        if config.stated(_WINDOWS[local]) or local not in (kinds or ()):
            return ["full"] * layers
        fix = "Add that key, with the model's value."
        config.refuse(f"layer_types needs a {_WINDOWS[local]}", "layer_types", fix)
    if kinds is None:
        kinds = ["full" if full else local for full in _full_layers(config, layers)]
    if "global_head_dim" in config.family.defaults:  # Gemma 4 always ends with a full layer
        kinds[-1] = "full"
    return kinds


def _full_layers(config: Config, layers: int) -> list[bool]:
    """From the keys that came before `layer_types`, or else from the family's pattern."""
    family = config.family
    key, mark = _MARKS[family.local]
    if marks := config.counts(key, layers):
        return [each == mark for each in marks]
    if numbers := config.counts("linear_attn_config.full_attn_layers"):
        return [index + 1 in numbers for index in range(layers)]
    if family.pattern == "?":
        cause = f"nothing says which layers have {family.local} attention"
        config.refuse(cause, fix="Add layer_types, with an entry for each layer.")
    if "max_window_layers" in family.defaults:
        return [index < config.count("max_window_layers", default=0) for index in range(layers)]
    pattern, key = family.pattern or "L", _PERIODS[family.local]
    if re.fullmatch("[LG]+", str(config.get(key))):
        pattern = config.get(key)
    elif period := config.count(key, default=0):
        return [(index + 1) % period == 0 for index in range(layers)]
    return [letter == "G" for letter in islice(cycle(pattern), layers)]


def _window(config: Config, kind: Kind) -> int:
    if kind == "full" or (
        kind == "sliding" and not config.flag("use_sliding_window", default=True)
    ):
        return 0
    return config.count(_WINDOWS[kind], default=0)


def _indexers(config: Config, layers: int) -> list[bool]:
    """Which layers choose their own tokens. The others take an earlier layer's choice."""
    if listed := config.choices("indexer_types", layers, {"full": True, "shared": False}):
        return listed
    if isinstance(pattern := config.get("index_topk_pattern"), str):
        return [letter != "S" for letter in pattern.ljust(layers)]
    period = config.count("index_topk_freq", default=1)
    offset = config.count("index_skip_topk_offset", default=0)
    return [max(index - offset + 1, 0) % period == 0 for index in range(layers)]


def _layer_keys(config: Config, index: int, kind: Kind) -> Config:
    """Some models give one kind of layer, or single layers, heads of their own."""
    if isinstance(by_layer := config.get("per_layer_config"), dict):
        own: object = next(
            (v for k, v in by_layer.items() if k.lstrip("0") == str(index or "")), {}
        )
        if not isinstance(own, dict) or own.keys() - {"head_dim", "num_key_value_heads"}:
            config.refuse(f"layer {index} has a shape that cannot be counted", "per_layer_config")
        return config.changed(own)
    names = {}
    if kind == "sliding":
        shapes = "num_attention_heads", "num_key_value_heads", "head_dim", "v_head_dim"
        names = {key: f"swa_{key}" for key in shapes}
    elif kind == "full":
        names["head_dim"] = "global_head_dim"
        if config.flag("attention_k_eq_v"):
            names["num_key_value_heads"] = "num_global_key_value_heads"
    changes = {key: config.count(name) for key, name in names.items() if config.get(name)}
    return config.changed(changes) if changes else config


def _softmax(config: Config, kind: Kind) -> Attention:
    hidden, heads = config.count("hidden_size"), config.count("num_attention_heads")
    kv_rank = config.count("kv_lora_rank", default=0)
    if kv_rank and config.flag("use_mla", default=True):
        rope_width = config.count("qk_rope_head_dim")
        widths = config.count("qk_nope_head_dim") + rope_width, config.count("v_head_dim")
        attention = Attention(hidden, heads, heads, *widths, kv_rank=kv_rank)._replace(
            rope_width=rope_width, query_rank=config.count("q_lora_rank", default=0)
        )
    else:
        width = config.count("head_dim", default=max(hidden // heads, 1))
        one = config.flag("multi_query") and not config.flag("new_decoder_architecture")
        kv_heads = 1 if one else config.count("num_key_value_heads", default=heads)
        attention = Attention(
            hidden, heads, kv_heads, width, config.count("v_head_dim", default=width)
        )
    return attention._replace(
        kind=kind,
        window=_window(config, kind),
        gate_width=attention.value_width * config.flag(config.family.output_gate),
        normed=config.flag(config.family.qk_norm) or config.flag(config.family.wide_qk_norm),
        keys_are_values=kind == "full" and config.flag("attention_k_eq_v"),
    )


def _linear(config: Config) -> Attention:
    if config.family.linear == "lightning":
        like = _softmax(config, "full")
        return like._replace(kind="linear", kv_heads=like.heads, gate_width=like.value_width)
    heads, width = config.count("linear_num_value_heads"), config.count("linear_value_head_dim")
    attention = Attention(
        config.count("hidden_size"),
        heads,
        config.count("linear_num_key_heads", default=heads),
        config.count("linear_key_head_dim", default=width),
        width,
        "linear",
        config.count("linear_conv_kernel_dim"),
    )
    # Each head has a gate on its output, a rate of decay and a rate of update.
    if config.family.linear == "delta":
        return attention._replace(gate_width=width + 2)
    if config.flag("linear_attn_config.use_full_rank_gate"):
        return attention._replace(gate_width=width + 1, narrow_gates=1)
    return attention._replace(gate_width=1, narrow_gates=2)
