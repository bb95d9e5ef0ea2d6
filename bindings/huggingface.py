"""Reads the shape of a model from a Hugging Face `config.json`."""

import re
from collections.abc import Iterator
from fractions import Fraction
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

from simcore.errors import CodedWarning, InputError
from simcore.io.documents import Document, find_key, read_document
from simcore.io.file_types import name_of_data
from simcore.io.record_errors import shown
from simcore.model.attention import Attention
from simcore.model.transformer import Layer, Transformer
from simcore.units import quantity

MOST_LAYERS = 1024
_LARGEST = 2**26  # of any other count

_LAYERS = ("num_hidden_layers", "n_layer", "n_layers", "num_layers")
_MIXED_LAYERS = re.compile(r"\s*(hybrid_override_pattern|block_configs|mamba_)", re.IGNORECASE)
# What the keys leave unsaid, by `model_type`. Any other is taken to be like Llama, with a warning.
_PLAIN_MLP = {"gpt2", "gpt_bigcode", "gpt_neox", "gptj", "opt", "bloom", "mpt", "phi", "starcoder2"}
_UNBIASED = {"mpt"}
_LEARNED_POSITIONS = {"gpt2", "gpt_bigcode", "opt"}
_TIED = _LEARNED_POSITIONS | {"bloom", "mpt", "starcoder2", "gemma", "gemma2", "gemma3_text"}
_KNOWN = _PLAIN_MLP | _TIED
_KNOWN |= {"llama", "mistral", "mixtral", "phi3", "olmo", "olmo2", "olmoe", "granite", "gpt_oss"}
_KNOWN |= {"qwen2", "qwen3", "qwen2_moe", "qwen3_moe", "glm4_moe", "llama4_text"}
_KNOWN |= {"deepseek", "deepseek_v2", "deepseek_v3", "kimi_k2"}


def read_config(path: str | PathLike[str]) -> Transformer:
    """From the file, or from the folder that holds it. Raises `InputError`."""
    path = Path(path, "config.json") if Path(path).is_dir() else Path(path)
    return parse_config(read_document(path), _name(path))


def parse_config(document: Document, name: str) -> Transformer:
    """From a configuration that is already read. Raises `InputError`."""
    config = _Config(document)
    family = str(config.get("model_type")).strip().lower()
    layers = config.count(*_LAYERS, most=MOST_LAYERS)
    hidden = config.count("hidden_size", "n_embd", "n_embed", "d_model")
    heads = config.count("num_attention_heads", "n_head", "n_heads")
    one_kv = config.flag("multi_query", family == "gpt_bigcode")
    kv_heads = config.count("num_key_value_heads", "num_kv_heads", default=1 if one_kv else heads)
    if heads % kv_heads:
        config.refuse(f"{heads} heads cannot share {kv_heads} key-value heads evenly")
    ratio = config.count("expansion_ratio", default=4) * hidden if family in _PLAIN_MLP else None
    widths = "intermediate_size_mlp", "intermediate_size", "ffn_dim", "n_inner"
    mlp_width = config.count(
        *widths[family != "llama4_text" :], "moe_intermediate_size", default=ratio
    )
    context = config.count("max_position_embeddings", "n_positions", "max_seq_len", default=2048)

    head_width = value_width = config.count("head_dim", default=max(hidden // heads, 1))
    latent = {}
    if kv_rank := config.count("kv_lora_rank", default=0):
        rope_width, kv_heads = config.count("qk_rope_head_dim"), heads
        head_width = config.count("qk_nope_head_dim") + rope_width
        value_width = config.count("v_head_dim")
        query_rank = config.count("q_lora_rank", default=0)
        latent = {"kv_rank": kv_rank, "rope_width": rope_width, "query_rank": query_rank}

    mixture = _mixture(config, family)
    attention = Attention(
        hidden, heads, kv_heads, head_width, value_width, "full", 0, 0, False, False, **latent
    )
    gated, biased = family not in _PLAIN_MLP, family in _PLAIN_MLP - _UNBIASED
    norm = hidden * (1 + biased)
    small = 2 * norm + attention.query_rank + attention.kv_rank
    small += biased * (attention.query_width() + attention.kv_width() + 2 * hidden + mlp_width)
    shared_width = mixture.pop("shared_width", 0)
    return Transformer(
        name=name or family,
        layers=tuple(
            Layer(attention, shared_width if sparse else mlp_width, sparse, small)
            for sparse in _layers(config, layers, sparse=bool(mixture))
        ),
        hidden=hidden,
        vocabulary=config.count("vocab_size"),
        context=context,
        gated=gated,
        tied=config.flag("tie_word_embeddings", family in _TIED),
        small_parameters=norm + context * hidden * (family in _LEARNED_POSITIONS),
        warnings=tuple(_warnings(config, family)),
        **mixture,
    )


class _Config:
    """The keys of a language model, which a multimodal one keeps in `text_config`."""

    def __init__(self, document: Document) -> None:
        self.document, self.data = document, document.data
        self.inside: tuple[str, ...] = ()
        if isinstance(self.data, dict) and isinstance(inner := self.get("text_config"), dict):
            self.data, self.inside = self.data | inner, ("text_config",)
        if isinstance(self.data, dict) and any(
            self.data[key] for key in self.data if _MIXED_LAYERS.match(str(key))
        ):
            self.refuse("this model's layers are of several shapes, such as Mamba's")
        if not isinstance(self.data, dict) or all(self.get(key) is None for key in _LAYERS):
            what = name_of_data(self.data, ["model_type"])
            self.refuse(f"this is {what}" if what else f"it has no {_LAYERS[0]}")
        kinds = str(self.get("architectures"))
        if self.flag("is_encoder_decoder", False) or "MaskedLM" in kinds:
            self.refuse("this model has an encoder")

    def get(self, key: str) -> Any:
        return self.data.get(find_key(self.data, key))

    def flag(self, key: str, default: bool) -> bool:
        if (value := self.get(key)) is None:
            return default
        if (word := str(value).strip().lower()) not in ("true", "false", "1", "0"):
            self.refuse(f"{key} is {shown(value)}, not true or false", key)
        return word in ("true", "1")

    def count(self, *keys: str, default: int | None = None, most: int = _LARGEST) -> int:
        """The value of the first of these keys that has one."""
        key = next((key for key in keys if self.get(key) is not None), None)
        if key is None:
            if default is None:
                self.refuse(f"it has no {keys[0]}", fix="Add that key, with the model's value.")
            return default
        least = int(default != 0)
        try:
            number, unit = quantity(self.get(key))
        except ValueError:
            number, unit = Fraction(-1), ""
        if unit or number.denominator != 1 or not least <= number <= most:
            self.refuse(
                f"{key} is {shown(self.get(key))}, not a count from {least} to {most:,}", key
            )
        return int(number)

    def refuse(self, cause: str, key: str = "", fix: str = "") -> NoReturn:
        raise InputError(
            f"{self.document.place((*self.inside, key))}: {cause}.",
            fix or "Give the config.json of a decoder-only transformer.",
        )


def _name(path: Path) -> str:
    """That of the file, of its folder or, in Hugging Face's cache, of `models--org--name`."""
    cached = [part for part in path.absolute().parts if part.startswith("models--")]
    if cached:
        return cached[-1].rpartition("--")[2]
    return path.parent.resolve().name if path.stem == "config" else path.stem


def _mixture(config: _Config, family: str) -> dict[str, int]:
    experts = config.count("num_local_experts", "n_routed_experts", "num_experts", default=0)
    if experts < 2:
        return {}
    width = config.count("moe_intermediate_size", "intermediate_size")
    shared = config.count("n_shared_experts", "num_shared_experts", default=0) * width
    shared = width if family == "llama4_text" else shared
    return {
        "experts": experts,
        "experts_per_token": config.count("num_experts_per_tok", "experts_per_token", most=experts),
        "expert_width": width,
        "shared_width": shared or config.count("shared_expert_intermediate_size", default=0),
    }


def _layers(config: _Config, count: int, *, sparse: bool) -> tuple[bool, ...]:
    """DeepSeek counts its sparse layers from the first, and Qwen up to the last."""
    first = config.count("first_k_dense_replace", default=0) if sparse else count
    pattern = config.get("moe_layer_freq")  # a period, or a flag for each layer
    every = 1 if isinstance(pattern, list) else config.count("moe_layer_freq", default=1)
    step = config.count("decoder_sparse_step", "interleave_moe_layer_step", default=1)
    listed = config.get("mlp_only_layers")
    dense = [str(layer) for layer in listed] if isinstance(listed, list) else []
    if isinstance(pattern, list):
        dense += [str(index) for index, flag in enumerate(pattern) if str(flag) == "0"]
    return tuple(
        not (i < first or i % every or (i + 1) % step or str(i) in dense) for i in range(count)
    )


def _warnings(config: _Config, family: str) -> Iterator[CodedWarning]:
    if family not in _KNOWN:
        model_type = shown(config.get("model_type"))
        yield CodedWarning(
            "MODEL_TYPE_UNKNOWN",
            f"The model type {model_type} is not known, so its layers are "
            "taken to be like Llama's. Check the parameter count.",
            model_type=family,
        )
    if config.get("sliding_window") and config.flag("use_sliding_window", True):
        yield CodedWarning(
            "MODEL_SLIDING_WINDOW",
            "The model's sliding window is ignored: all attention is over all tokens.",
        )
    if "linear_attention" in str(config.get("layer_types")):
        yield CodedWarning(
            "MODEL_LINEAR_ATTENTION", "The model's linear attention is taken to be full attention."
        )
    if config.inside:
        yield CodedWarning(
            "MODEL_MULTIMODAL", "Only the language model of this multimodal one is used."
        )
    if config.get("quantization_config"):
        yield CodedWarning(
            "MODEL_QUANTISED", "The model's quantisation is ignored: all numbers have 16 bits."
        )
