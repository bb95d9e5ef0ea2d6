"""Finds the language model in a configuration and its family, or says why it cannot be counted."""

import difflib
import re
from collections.abc import Iterator

from simcore.bindings.huggingface.config import OTHER_NAMES, Config
from simcore.bindings.huggingface.families import SIZES, Family, find_family
from simcore.errors import CodedWarning
from simcore.io.documents import Document
from simcore.io.file_types import name_of_data
from simcore.io.record_errors import shown

_SECTIONS = ("thinker_config", "text_config", "llm_config", "language_config")
_NOT_MODELLED = {
    "state-space layers, such as Mamba's": r"hybrid_override_pattern|mamba_(?!ssm_dtype).*|ssm_cfg"
    r"|state_size",
    "layers of shapes of their own": r"block_configs",
    "an encoder": r"is_encoder_decoder",
    "cross-attention": r"add_cross_attention|cross_attention_layers",
    "compressed attention": r"compress_ra(tios|tes)",
    "layers that share their attention's matrices": r"use_cla",
    "experts that compute nothing": r"zero_expert_num",
}

# A model of an unknown type is counted only if each of its keys is read, or changes no shape.
# That leaves out mixtures, whose keys do not show all their shared experts and gates.
_READ = {*SIZES, "num_key_value_heads", "head_dim", "tie_word_embeddings", "attention_bias"}
_READ |= {"mlp_bias", "sliding_window", "use_sliding_window", "layer_types"}
_READ |= {name for key in _READ for name in OTHER_NAMES.get(key, "").split()}
_SHAPELESS = re.compile(
    r"^_|token_id|drop|_eps|rope|rotary|dtype|initializer|scal(e|ing)|multiplier|softcap|label"
    r"|^output_|bias$|qk_norm|_version$|^(model_type|architectures|auto_map|hidden_act|use_cache"
    r"|return_dict|pretraining_tp|quantization_config|max_window_layers|max_length"
    r"|original_max_position_embeddings)$"
)
_LIKE = "If its layers are those of a known type, such as llama or deepseek_v3, set model_type."


def identify(document: Document) -> tuple[Config, list[CodedWarning]]:
    """Raises `InputError`."""
    config = Config(document, document.data if isinstance(document.data, dict) else {})
    wrapper = config.get("model_type")
    _refuse_unmodelled(config)
    for section in _SECTIONS:
        if isinstance(keys := config.get(section), dict):
            outer = ("tie_word_embeddings", "quantization_config")
            passed = {key: config.get(key) for key in outer if config.stated(key)}
            config = Config(document, passed | keys, (*config.inside, section))
            _refuse_unmodelled(config)
    if not config.inside and not any(config.stated(key) for key in SIZES[:2]):
        what = name_of_data(document.data, ["model_type"])
        config.refuse(f"this is {what}" if what else f"it has no {SIZES[0]}")

    model_type = config.get("model_type") or wrapper
    classes = config.get("architectures")
    names = [model_type, *(classes if isinstance(classes, list) else ())]
    if family := next(filter(None, map(find_family, names)), None):
        config.family = family
        return config, list(_defaulted(config))
    unknown = f"model type {shown(model_type)} is not known"
    if reason := next(_unsettled(config), None):
        cause = f"the {unknown}" if model_type else "it has no model_type"
        config.refuse(f"{cause}, and {reason}", "model_type", _LIKE)
    config.family = Family(str(model_type), pattern="?")
    text = f"The {unknown}. Its keys describe layers like Llama's, and it is counted by them."
    return config, [CodedWarning("MODEL_TYPE_UNKNOWN", text, model_type=str(model_type))]


def _refuse_unmodelled(config: Config) -> None:
    for what, keys in _NOT_MODELLED.items():
        for key in _in_force(config):
            if re.fullmatch(keys, key):
                config.refuse(f"this model has {what} ({key}), which cannot be counted", key)
    if "MaskedLM" in str(config.get("architectures")):
        config.refuse("this model has an encoder", "architectures")


def _in_force(config: Config) -> list[str]:
    off = ("false", "0", "none")
    return [key for key, value in config.data.items() if value and str(value).lower() not in off]


def _unsettled(config: Config) -> Iterator[str]:
    """What keeps the keys alone from giving the count."""
    if foreign := [k for k in _in_force(config) if k not in _READ and not _SHAPELESS.search(k)]:
        yield f"nothing says what {', '.join(map(shown, foreign[:3]))} may change in its layers"
    if str(config.get("hidden_act")).lower() not in ("silu", "swish", "swiglu"):
        yield "hidden_act does not tell whether its MLP has two matrices or three"
    if config.get("tie_word_embeddings") is None:
        yield "no tie_word_embeddings tells whether its output layer is its embedding"
    if config.get("num_key_value_heads") is None:
        yield "no num_key_value_heads tells the size of its cache"


def _defaulted(config: Config) -> Iterator[CodedWarning]:
    """Transformers leaves defaults out of a section, but writes them all at the top of a file."""
    for key in sorted(_READ & config.family.defaults.keys()):
        near = difflib.get_close_matches(key, config.data.keys() - _READ, 1, cutoff=0.92)
        if near and not config.stated(key):
            config.refuse(f"it has no {key}, but has {shown(near[0])}", near[0], "Rename that key.")
    defaults = {key: config.get(key) for key in SIZES[:-1] if not config.stated(key)}
    taken = ", ".join(f"{key} {value}" for key, value in defaults.items() if value)
    if taken and not config.inside:
        text = f"As in Transformers, sizes that the file lacks are {config.family.name}'s: {taken}."
        yield CodedWarning("MODEL_DEFAULTS", text, model_type=config.family.name)
