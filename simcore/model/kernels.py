"""Work for one GPU, by its shapes. The pod's GPU gives it a time."""

from typing import Literal, NamedTuple, get_args

# `fp8` has a scale for each tensor, `fp8_block` for each 128 × 128 weights, `mx*` for 32 numbers
# and `nvfp4` for 16.
Precision = Literal["bf16", "fp16", "fp8", "fp8_block", "mxfp8", "nvfp4", "mxfp4", "int8", "int4"]

BYTES: dict[Precision, float] = {  # of one number, with its share of the scales
    "bf16": 2,
    "fp16": 2,
    "fp8": 1,
    "fp8_block": 1,
    "mxfp8": 1 + 1 / 32,
    "nvfp4": 1 / 2 + 1 / 16,
    "mxfp4": 1 / 2 + 1 / 32,
    "int8": 1,
    "int4": 1 / 2 + 1 / 64,
}

# Each precision's peak, as `node.kernels` names its speedup, and its family of parameters.
FORMATS: dict[Precision, tuple[str | None, str]] = {
    "bf16": (None, "bf16"),
    "fp16": (None, "bf16"),
    "fp8": ("fp8_speedup", "fp8"),
    "fp8_block": ("fp8_speedup", "block"),
    "mxfp8": ("mxfp8_speedup", "block"),
    "nvfp4": ("fp4_speedup", "fp4"),
    "mxfp4": ("fp4_speedup", "fp4"),
    "int8": ("int8_speedup", "fp8"),
    "int4": ("int4_speedup", "fp4"),
}


class Gemm(NamedTuple):
    """A linear layer: `m` tokens of `k` inputs give `n` outputs each."""

    m: int
    n: int
    k: int
    precision: Precision = "bf16"  # of the arithmetic
    weights: Precision | None = None  # as they lie in HBM, if narrower
    efficiency: float | None = None  # the share of the peak, in place of its curve's
    quantise: bool = False  # it first casts its 16-bit input, and finds the scale
    times: float = 1  # in every kernel: multiplies its time


class Attention(NamedTuple):
    """Causal and fused, without projections. The queries are the last `tokens` of `context`."""

    batch: int
    tokens: int
    context: int
    heads: int
    kv_heads: int
    head_width: int
    value_width: int
    window: int = 0  # the most keys that a query sees; 0 is all
    latent: bool = False  # the values are a part of the keys, as in decoding with MLA
    precision: Precision = "bf16"
    cache: Precision = "bf16"  # of the keys and values
    times: float = 1


class Experts(NamedTuple):
    """One GPU's routed experts of a layer, forward: all their products, and the activation."""

    tokens: float  # on average; one counts once for each expert here that it has chosen
    experts: int  # on this GPU
    hidden: int
    width: int
    gated: bool = True
    precision: Precision = "bf16"
    weights: Precision | None = None
    times: float = 1
    efficiency: float | None = None
    even: bool = False  # tokens are dealt in turn; otherwise at random, so fewer experts get any
    gathered: float = 0  # tokens of the whole group, if it is handed them all and picks its own


class Elementwise(NamedTuple):
    """Reads and writes that many bytes in all, with next to no arithmetic."""

    bytes: int
    times: float = 1


Kernel = Gemm | Attention | Experts | Elementwise
KINDS: dict[str, type[Kernel]] = {kind.__name__.lower(): kind for kind in get_args(Kernel)}
