"""What each `model_type` leaves unsaid in its configurations."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from simcore.io.documents import read_document
from simcore.model.attention import Kind

SIZES = (
    *("num_hidden_layers", "hidden_size", "num_attention_heads", "intermediate_size"),
    *("vocab_size", "max_position_embeddings"),
)

Switch = bool | str  # always, never, or the key that says


class Family(NamedTuple):
    """An entry of `families.yaml`. These defaults describe Llama."""

    name: str
    defaults: Mapping[str, Any] = {}  # of keys that a file leaves out

    local: Kind = "sliding"  # the attention of the layers that are not full
    pattern: str = ""  # of local and global layers, as in LLLG, repeated; ? if only a file can say
    linear: Literal["delta", "kimi", "lightning"] = "delta"
    output_gate: Switch = False

    gated: bool = True
    mlp_ratio: int = 0  # of the MLP's width to the hidden one, where no key gives it
    mlp_beside_experts: Switch = False  # a sparse layer keeps the dense MLP too

    norms: int = 2  # in a layer, of the hidden width
    norm_bias: Switch = False
    qk_norm: Switch = False  # on queries and keys; all heads share its weights
    wide_qk_norm: Switch = False  # the same, with weights for each head
    qkv_bias: Switch = "attention_bias"
    output_bias: Switch = "attention_bias"
    mlp_bias: Switch = "mlp_bias"
    expert_bias: bool = False
    logit_bias: Switch = False
    sinks: bool = False  # a learned logit for each head
    positions: bool = False  # learned embeddings of them


def find_family(name: object) -> Family | None:
    """By a model type, that of its language model, or its class in `architectures`."""
    return _families().get(_folded(str(name)))


@cache
def _families() -> dict[str, Family]:
    entries = read_document(Path(__file__).with_name("families.yaml")).data
    families: dict[str, Family] = {}
    for name, entry in entries.items():
        base = families[_folded(entry.pop("like"))] if "like" in entry else Family(name)
        sizes = dict(zip(SIZES, entry.pop("sizes", ()), strict=False))
        defaults = {**base.defaults, **sizes, **entry.pop("defaults", {})}
        names = name, *entry.pop("also", ())
        family = base._replace(name=name, defaults=defaults, **entry)
        families |= dict.fromkeys(map(_folded, names), family)
    return families


def _folded(name: str) -> str:
    return re.sub(r"(_text|(model)?forcausallm)$|[\W_]", "", name.strip().lower())
