"""Which parts of a layer run forward again in its backward pass."""

import re
from typing import NamedTuple

from simcore.errors import InputError, option

# By their names in Megatron. Its `mlp` is that of dense layers, and `moe` that of sparse ones.
_PARTS = ("core_attn", "mla_up_proj", "layernorm", "moe_act", "mlp", "moe", "shared_experts")
_ALSO = {"attention": "core_attn", "norm": "layernorm", "act": "moe_act"}


class Recompute(NamedTuple):
    layers: float = 0  # the first so many of each chunk run again whole
    parts: frozenset[str] = frozenset()  # of the others; `selective` is every other product


def read_recompute(given: bool | str) -> Recompute:
    text = str(given).strip().lower()
    if text in ("false", "none"):
        return Recompute()
    if text in ("true", "full"):
        return Recompute(float("inf"))
    if count := re.fullmatch(r"(\d{1,6})( layers?)?", text):
        return Recompute(int(count[1]))
    parts = frozenset(_ALSO.get(part, part) for part in re.split(r"[\s+,]+", text))
    if not parts <= {*_PARTS, "selective"}:
        raise InputError(
            f"{option('recompute')} cannot be {given!r}.",
            "Use none, full, selective, a number of layers, or some of "
            f"{', '.join(('attention', *_PARTS[1:]))} joined by +.",
        )
    return Recompute(parts=parts)
