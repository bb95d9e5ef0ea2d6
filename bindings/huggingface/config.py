"""The keys of a language model, under any of their names and with their type's defaults."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NoReturn

from simcore.bindings.huggingface.families import Family, Switch
from simcore.errors import InputError
from simcore.io.documents import Document
from simcore.io.record_errors import shown
from simcore.units import quantity

_LARGEST = 2**26  # of a count

# A dot leads into a section.
OTHER_NAMES = {
    "num_hidden_layers": "n_layer n_layers num_layers",
    "hidden_size": "n_embd n_embed d_model",
    "vocab_size": "padded_vocab_size",
    "max_position_embeddings": "n_positions max_seq_len seq_length model_max_length",
    "num_attention_heads": "n_head n_heads num_heads",
    "num_key_value_heads": "num_kv_heads n_head_kv multi_query_group_num attn_config.kv_n_heads",
    "head_dim": "kv_channels",
    "sliding_window": "window_size",
    "sliding_window_pattern": "_sliding_window_pattern global_attn_every_n_layers",
    "layer_types": "attention_layers",
    "linear_num_value_heads": "linear_num_heads linear_attn_config.num_heads",
    "linear_value_head_dim": "linear_head_dim linear_attn_config.head_dim",
    "linear_conv_kernel_dim": "linear_attn_config.short_conv_kernel_size",
    "intermediate_size": "ffn_dim n_inner ffn_hidden_size ffn_config.ffn_hidden_size",
    "num_experts": "num_local_experts n_routed_experts moe_num_experts ffn_config.moe_num_experts",
    "num_experts_per_tok": "num_experts_per_token experts_per_token top_k_experts moe_k moe_topk "
    "moe_top_k ffn_config.moe_top_k",
    "moe_intermediate_size": "expert_intermediate_size",
    "n_shared_experts": "num_shared_experts num_shared_expert moe_num_shared_experts",
    "shared_expert_intermediate_size": "shared_intermediate_size",
    "first_k_dense_replace": "moe_layer_start_index num_dense_layers",
    "decoder_sparse_step": "interleave_moe_layer_step moe_layer_interval",
}


class Config:
    """`inside` leads to these keys in the document. A null is a value, and takes no default."""

    def __init__(
        self, document: Document, data: Mapping[str, Any], inside: tuple[str, ...] = ()
    ) -> None:
        self.document, self.inside = document, inside
        self.family = Family("")
        self.data = {key.lower(): value for key, value in data.items()}
        self._values = self.data | {
            f"{section}.{key.lower()}": value
            for section, keys in self.data.items()
            if isinstance(keys, dict)
            for key, value in keys.items()
        }

    def changed(self, changes: Mapping[str, Any]) -> "Config":
        config = Config(self.document, {**self.data, **changes}, self.inside)
        config.family = self.family
        return config

    def stated(self, key: str) -> str | None:
        """The name under which the file has this key."""
        names = [n for n in (key, *OTHER_NAMES.get(key, "").split()) if n in self._values]
        filled = [name for name in names if self._values[name] is not None]
        return next(iter(filled or names), None)

    def get(self, key: str) -> Any:
        name = self.stated(key)
        return self._values[name] if name else self.family.defaults.get(key)

    def flag(self, key: Switch, *, default: bool = False) -> bool:
        if isinstance(key, bool):
            return key
        if (value := self.get(key)) is None:
            return bool(self.family.defaults.get(key, default))
        if (word := str(value).strip().lower()) not in ("true", "false", "1", "0"):
            self.refuse_value(key, value, "true or false")
        return word in ("true", "1")

    def count(self, key: str, *, default: int | None = None, most: int = _LARGEST) -> int:
        """It can be 0 where the default is. A list must give every layer the same."""
        value = self.get(key)
        if isinstance(value, list) and value and value.count(value[0]) == len(value):
            value = value[0]
        if value is not None:
            return self._number(key, value, int(default != 0), most)
        if default is None:
            self.refuse(f"it has no {key}", fix="Add that key, with the model's value.")
        return default

    def counts(self, key: str, layers: int | None = None) -> list[int] | None:
        """A list of numbers: one for each layer, if their count is given."""
        if (values := self.listed(key, layers)) is None:
            return None
        return [self._number(key, value, 0, _LARGEST) for value in values]

    def listed(self, key: str, layers: int | None = None) -> list[Any] | None:
        """Entries past the last layer are of multi-token prediction, or of layers cut off."""
        if (values := self.get(key)) is None or (layers and values == []):
            return None
        if not isinstance(values, list):
            self.refuse_value(key, values, "a list")
        if len(values) < (layers or 0):
            cause = f"{self.stated(key)} lists {len(values)} layers, and the model has {layers}"
            self.refuse(cause, key, "Give an entry for each layer.")
        return values[:layers]

    def choices(self, key: str, layers: int, meanings: Mapping[str, Any]) -> list[Any] | None:
        """What each layer's entry in a list means."""
        if (values := self.listed(key, layers)) is None:
            return None
        words = [str(value).strip().lower() for value in values]
        for word in words:
            if word not in meanings:
                cause = f"{self.stated(key)} has {shown(word)}, a layer that is not modelled"
                self.refuse(cause, key, f"Give a model whose layers are {', '.join(meanings)}.")
        return [meanings[word] for word in words]

    def _number(self, key: str, value: Any, least: int, most: int) -> int:
        try:
            number, unit = quantity(value)
        except ValueError:
            number, unit = Fraction(-1), ""
        if unit or number.denominator != 1 or not least <= number <= most:
            self.refuse_value(key, value, f"a count from {least} to {most:,}")
        return int(number)

    def refuse_value(self, key: str, value: Any, wanted: str) -> NoReturn:
        cause = f"{self.stated(key) or key} is {shown(value)}, not {wanted}"
        self.refuse(cause, key, "Give it the model's value.")

    def refuse(self, cause: str, key: str = "", fix: str = "") -> NoReturn:
        path = (self.stated(key) or key).split(".")
        raise InputError(
            f"{self.document.place((*self.inside, *path))}: {cause}.",
            fix or "Give the config.json of a decoder-only transformer.",
        )
