"""A kernel's time on a GPU."""

import csv
import random
from statistics import median

import pytest

import simcore
from simcore.compile.kernel_formulas import active_experts
from simcore.compile.kernel_times import time_of
from simcore.errors import WorkloadError
from simcore.model.gpu import GPUS
from simcore.model.kernels import Attention, Elementwise, Experts, Gemm
from support import ROOT, pod

LARGE = Gemm(32768, 16384, 16384)
MEASURED = ROOT.parent / "shared/data/steps/kernels/gemm.csv"


def node(gpu="h100", **changes):
    fields = {f"node.{key}": value for key, value in changes.items()}
    return simcore.load_pod("b200-sxm", {"node.gpu": gpu, **fields}).node


def random_kernel(draw):
    def size(bits):
        return draw.randint(1, 2 ** draw.randint(0, bits))

    tokens, kv_heads = size(13), size(4)
    heads = kv_heads * size(5), kv_heads, size(9), size(9)
    precision = draw.choice(["bf16", "fp8", "fp8_block", "nvfp4"])
    return draw.choice(
        [
            Gemm(size(15), size(16), size(14), precision, quantise=draw.random() < 0.5),
            Attention(size(8), tokens, tokens + size(16), *heads, size(12) - 1, tokens == 1),
            Experts(size(16) / 3, size(8), size(13), size(13), True, precision, "mxfp4"),
            Elementwise(size(32)),
        ]
    )


@pytest.mark.parametrize("field", ["hbm_bw_gbps", "tflops", "peak_tflops"])
def test_a_higher_rate_never_makes_a_kernel_slower(field):
    draw = random.Random(field)
    nodes = [node("b200", **{field: rate}) for rate in (10, 900, 901, 1462, 1463, 8000, 1e6)]
    for kernel in (random_kernel(draw) for _ in range(500)):
        times = [time_of(each, kernel)[0] for each in nodes]
        assert times == sorted(times, reverse=True), kernel


def test_the_part_of_hbm_is_what_a_little_more_bandwidth_saves():
    draw, now, then = random.Random(1), node("b200"), node("b200", hbm_bw_gbps=7700 * 1.000001)
    for kernel in (random_kernel(draw) for _ in range(500)):
        (before, hbm), (after, _) = time_of(now, kernel), time_of(then, kernel)
        assert (before - after) * 1e6 == pytest.approx(hbm, abs=before * 1e-4), kernel


@pytest.mark.parametrize("gpu", GPUS)
def test_no_kernel_beats_the_data_sheet(gpu):
    on = node(gpu)
    assert 0.5 < 2 * 32768 * 16384**2 / time_of(on, LARGE)[0] / 1e6 / on.peak_tflops < 1
    total_us, hbm_us = time_of(on, Gemm(1, 65536, 16384))
    assert 0.7 < 2 * 65536 * 16384 / total_us / 1e3 / on.hbm_bw_gbps < 1
    assert hbm_us > 0.8 * total_us


def test_large_products_reach_the_tflops_of_a_pod_without_a_gpu():
    time_us, _ = time_of(pod(hbm=8000, tflops=300).node, LARGE)
    assert 2 * 32768 * 16384**2 / time_us / 1e6 == pytest.approx(300, rel=0.05)


def test_the_sustained_share_slows_only_arithmetic():
    full, half = (node(kernels={"sustained": share}) for share in (1, 0.5))
    assert time_of(half, LARGE)[0] / time_of(full, LARGE)[0] == pytest.approx(2, rel=0.03)
    assert time_of(half, Elementwise(2**30)) == time_of(full, Elementwise(2**30))


def test_a_missing_precision_is_refused_but_narrow_weights_work():
    with pytest.raises(WorkloadError, match="a100 has no fp8 arithmetic; it has bf16, fp16, int8"):
        time_of(node("a100"), LARGE._replace(precision="fp8"))
    wide, narrow = (time_of(node("a100"), Gemm(1, 65536, 16384, weights=w)) for w in (None, "fp8"))
    assert narrow[0] < 0.7 * wide[0]


def test_a_window_bounds_the_cache_that_is_read():
    short, long = (Attention(64, 1, context, 32, 8, 128, 128) for context in (1024, 65536))
    assert time_of(node(), long._replace(window=1024)) == time_of(node(), short)


@pytest.mark.parametrize(("tokens", "experts"), [(1, 8), (16, 32), (300, 256), (10**9, 4), (5, 1)])
def test_random_routing_leaves_some_experts_idle(tokens, experts):
    kernel = Experts(tokens, experts, 1, 1)
    assert active_experts(kernel) == pytest.approx(experts * (1 - (1 - 1 / experts) ** tokens))
    assert active_experts(kernel._replace(even=True)) == min(tokens, experts)


@pytest.mark.skipif(not MEASURED.exists(), reason="the measured kernels are not at hand")
def test_the_bundled_curves_match_measured_products():
    nodes, errors = {gpu: node(gpu, kernels={"sustained": 1}) for gpu in GPUS}, []
    for row in csv.DictReader(MEASURED.read_text().splitlines()):
        kernel = Gemm(*(int(row[key]) for key in "mnk"), row["dtype"], quantise=True)
        time_us, _ = time_of(nodes[row["system"].partition("-")[0]], kernel)
        errors.append(abs(time_us / float(row["time_us"]) - 1))
    assert median(errors) < 0.072
