"""The time of each kind of kernel, in µs, and the part of it that HBM bandwidth sets.

`terms_of` counts what a kernel's shape alone decides. A curve then takes those counts, as numbers
or as columns for a fit. It uses only + − × ÷ and square roots, which every machine rounds alike,
and no rate ever lengthens a time.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from simcore.model.kernels import BYTES, FORMATS, Attention, Elementwise, Experts, Gemm, Kernel

Number = Any  # a float, or a column of them
Times = tuple[Number, Number]  # the whole, and the part that HBM sets

_TILE = 128
_BLOCK = 256  # keys; a shorter cache takes less time to start on
_DECODED = 8  # up to so many new tokens of a sequence, attention runs as decoding does


class Rates(NamedTuple):
    """Each for one µs."""

    flops: Number  # at the kernel's precision
    flops_16: Number
    hbm_bytes: Number


Curve = Callable[..., Times]


class Terms(NamedTuple):
    curve: Curve  # takes the parameters, the rates, the family and the counts
    family: str
    counts: tuple[float, ...]


def terms_of(kernel: Kernel) -> Terms:
    if isinstance(kernel, Elementwise):
        return Terms(_elementwise, "bf16", (kernel.bytes,))
    if isinstance(kernel, Gemm):
        return _gemm_terms(kernel)
    return _experts_terms(kernel) if isinstance(kernel, Experts) else _attention_terms(kernel)


def _knee(arithmetic: Number, memory: Number, knee: float) -> Times:
    """From the longer of two times to their sum. The second's part is its elasticity."""
    gap = (memory - arithmetic) / 2
    root = np.sqrt(gap * gap + knee * arithmetic * memory) + 1e-30
    slope = 0.5 + (gap + knee * arithmetic) / (2 * root)
    return (arithmetic + memory) / 2 + root, memory * slope


def _hypot(a: Number, b: Number) -> Number:
    return np.sqrt(a * a + b * b)


def _elementwise(p: Mapping[str, float], rates: Rates, _: str, size: Number) -> Times:
    memory = size / (rates.hbm_bytes * p["gemm_hbm_share"])
    return p["gemm_floor_us"] + memory, memory


def _gemm_terms(kernel: Gemm) -> Terms:
    m, n, k, precision = kernel[:4]
    rows = -(-m // 64) * 64 if m < _TILE else -(-m // _TILE) * _TILE
    outputs = rows * -(-n // _TILE) * _TILE
    size = n * k * BYTES[kernel.weights or precision] + m * k * BYTES[precision] + 2 * m * n
    family = FORMATS[precision][1]
    casts = kernel.quantise and family != "bf16"
    return Terms(_gemm, family, (outputs, k, size, casts, casts * m * k))


def _gemm(p: Mapping[str, float], rates: Rates, family: str, *counts: Number) -> Times:
    outputs, k, size, casts, cast_numbers = counts
    # The last wave leaves cores idle, unless so few tiles are split along their inputs.
    idle = p["gemm_idle_tiles"] * _TILE * _TILE
    outputs = outputs + idle * outputs / (outputs + idle + 1)
    flops = 2 * outputs * (k + p["gemm_epilogue"] * rates.flops / rates.flops_16)
    arithmetic = flops / (rates.flops * p[f"gemm_{family}_share"])
    arithmetic = _hypot(arithmetic, k * p[f"gemm_{family}_depth_ns"] / 1e3)
    bandwidth = rates.hbm_bytes * p["gemm_hbm_share"]
    time, hbm = _knee(arithmetic, size / bandwidth, p["gemm_knee"])
    if family != "bf16":
        cast = cast_numbers * p[f"cast_{family}_bytes"] / bandwidth
        time, hbm = time + cast + casts * p[f"cast_{family}_us"], hbm + cast
    return p["gemm_floor_us"] + time, hbm


def _attention_terms(kernel: Attention) -> Terms:
    batch, tokens, context, heads, kv_heads, head_width, value_width = kernel[:7]
    most = min(kernel.window or context, context)
    rising = max(most - (context - tokens), 0)  # queries that see one more key than the one before
    scores = tokens * most - rising * (rising - 1) // 2  # of one head
    widths = head_width + value_width
    key_bytes = kv_heads * (head_width if kernel.latent else widths) * BYTES[kernel.cache]
    cache = batch * min(context, most + tokens - 1) * key_bytes
    fresh = batch * tokens * (2 * heads * widths + key_bytes)
    narrow = BYTES[kernel.cache] < 2
    if tokens > _DECODED:
        queries = batch * heads * tokens
        cast = narrow * batch * tokens * kv_heads * widths
        counts = batch * heads * scores, queries, widths, most, cache, fresh, cast
        return Terms(_prefill, "", counts)
    rows = tokens * heads / kv_heads
    row_flops = 2 * batch * kv_heads * widths * scores / tokens
    if kernel.latent:
        return Terms(_latent, "", (rows, row_flops, batch * heads, most, cache + fresh, narrow))
    started = batch * kv_heads * min(most, _BLOCK) / _BLOCK
    return Terms(_decode, "", (rows, row_flops, started, most, cache + fresh, narrow))


def _prefill(p: Mapping[str, float], rates: Rates, _: str, *counts: Number) -> Times:
    scores, queries, widths, most, cache, fresh, cast = counts
    score = 2 * widths / (rates.flops * p["prefill_share"])
    score = _hypot(score, p["prefill_softmax_flops"] / rates.flops_16)
    arithmetic = (scores + queries * p["prefill_masked_keys"]) * score
    arithmetic = arithmetic + queries * p["prefill_query_flops"] / rates.flops_16
    time, hbm = _knee(arithmetic, cache / (rates.hbm_bytes * p["decode_hbm_share"]), 0)
    memory = (fresh + cast * p["prefill_cast_bytes"]) / rates.hbm_bytes
    return p["prefill_floor_us"] + most * p["prefill_depth_ns"] / 1e3 + time + memory, hbm + memory


def _decode(p: Mapping[str, float], rates: Rates, _: str, *counts: Number) -> Times:
    rows, row_flops, started, most, size, narrow = counts
    arithmetic = row_flops * np.maximum(rows, p["decode_rows"]) / (rates.flops * p["decode_share"])
    memory = size / (rates.hbm_bytes * p["decode_hbm_share"])
    time, hbm = _knee(arithmetic, memory, p["decode_knee"])
    fixed_ns = started * p["decode_head_ns"] + np.sqrt(most * 1.0) * p["decode_split_ns"]
    fixed = (p["decode_floor_us"] + fixed_ns / 1e3) * (1 - narrow * p["decode_narrow_saving"])
    return fixed + time, hbm


def _latent(p: Mapping[str, float], rates: Rates, _: str, *counts: Number) -> Times:
    rows, row_flops, heads, most, size, narrow = counts
    rate = rates.flops_16 * p["latent_share"] * (1 + narrow * p["latent_narrow_gain"])
    arithmetic = row_flops * np.maximum(rows, p["decode_rows"]) / rate
    arithmetic = _hypot(arithmetic, most * p["latent_depth_ns"] / 1e3)
    time, hbm = _knee(arithmetic, size / (rates.hbm_bytes * p["decode_hbm_share"]), 0)
    fixed_ns = heads * p["latent_head_ns"] + np.sqrt(most * 1.0) * p["latent_split_ns"]
    return p["latent_floor_us"] + fixed_ns / 1e3 + time, hbm


def active_experts(kernel: Experts) -> float:
    """How many get a token, on average. A kernel that runs at all has one."""
    tokens, experts = max(kernel.tokens, 1), kernel.experts
    if kernel.even:
        return min(tokens, experts)
    whole, missed = int(tokens), 1 - 1 / experts  # by one token
    idle = 1 - (tokens - whole) / experts
    while whole and idle:  # times missed ** whole, by squaring
        idle, missed, whole = idle * missed if whole & 1 else idle, missed * missed, whole >> 1
    return experts * (1 - idle)


def _experts_terms(kernel: Experts) -> Terms:
    tokens, experts, hidden, width = kernel[:4]
    stored, family = kernel.weights or kernel.precision, FORMATS[kernel.precision][1]
    scaled = family == "block"
    fused = family != "bf16" and BYTES[stored] < 1
    if family == "bf16" and BYTES[stored] < 2:
        family = "mixed"
    weights = (3 if kernel.gated else 2) * hidden * width
    sizes = (
        weights,
        weights * BYTES[stored],
        tokens * hidden,
        tokens * width,
        kernel.gathered * hidden,
    )
    return Terms(_experts, family, (tokens, active_experts(kernel), scaled, fused, experts, *sizes))


def _experts(p: Mapping[str, float], rates: Rates, family: str, *counts: Number) -> Times:
    tokens, active, scaled, fused, experts, weights, weight_bytes = counts[:7]
    inputs, activations, gathered = counts[7:]
    rows = _hypot(tokens, active * p["experts_rows"])
    arithmetic = 2 * rows * weights / (rates.flops * p[f"experts_{family}_share"])
    memory = active * weight_bytes / (rates.hbm_bytes * p["experts_hbm_share"])
    time, hbm = _knee(arithmetic, memory, p["experts_knee"])
    moved = inputs * p["experts_hidden_bytes"] + activations * p["experts_width_bytes"]
    moved = moved + scaled * inputs * p["experts_scales_bytes"]
    moving = (moved + gathered * p["experts_gathered_bytes"]) / rates.hbm_bytes
    fixed = p["experts_floor_us"] + scaled * experts * p["experts_scales_ns"] / 1e3
    kept = 1 - fused * p["experts_fused_saving"]
    return time + kept * (fixed + moving), hbm + kept * moving
