"""Times a workload's kernels on a pod's GPU."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from simcore.compile.kernel_formulas import Rates, terms_of
from simcore.compile.run_limits import refuse_overflow
from simcore.model.kernel_curves import curves_of, speedup_of
from simcore.model.kernels import Kernel, Precision
from simcore.model.operations import Rank, work_of
from simcore.model.pod import DEFAULT_TFLOPS, Pod, ScaleUpNode, with_fields
from simcore.model.workload import Workload

_NUDGE = 2**-20


@lru_cache(maxsize=256)
def _gpu_of(node: ScaleUpNode, precision: Precision) -> tuple[dict[str, float], Rates]:
    curves = curves_of(node.gpu, node.kernels)
    peak = node.peak_tflops
    if node.tflops or not peak:
        peak = (node.tflops or DEFAULT_TFLOPS) / curves["tflops_share"]
    flops, speedup = peak * curves["sustained"] * 1e6, speedup_of(precision, node.gpu, curves)
    return curves, Rates(flops * speedup, flops, node.hbm_bw_gbps * 1e3)


def time_of(node: ScaleUpNode, kernel: Kernel, slower: float = 1) -> tuple[float, float]:
    """In µs, `times` included and `speed_factor` not: the whole, and the part that HBM sets.

    The GPU's arithmetic may be so many times `slower`.
    """
    curve, family, counts = terms_of(kernel)
    curves, rates = _gpu_of(node, getattr(kernel, "precision", "bf16"))
    rates = Rates(rates.flops / slower, rates.flops_16 / slower, rates.hbm_bytes)
    if share := getattr(kernel, "efficiency", None):
        key = f"{type(kernel).__name__.lower()}_{family}_share"
        curves = curves | {key: share / curves["sustained"]}
    time_us, hbm_us = curve(curves, rates, family, *counts)
    return float(time_us * kernel.times), float(hbm_us * kernel.times)


def _parts_us(node: ScaleUpNode, kernel: Kernel) -> tuple[float, float, float]:
    """The whole, the part of HBM, and what neither rate changes: starting it, and waits in it."""
    whole_us, hbm_us = time_of(node, kernel)
    arithmetic_us = (time_of(node, kernel, 1 + _NUDGE)[0] - whole_us) / _NUDGE
    return whole_us, hbm_us, max(whole_us - hbm_us - arithmetic_us, 0)


def with_curves(pod: Pod) -> Pod:
    """The pod with every parameter stated, so that a saved run outlives a new fit."""
    return with_fields(pod, {"node.kernels": curves_of(pod.node.gpu, pod.node.kernels)})


def work_times_ps(node: ScaleUpNode, workload: Workload) -> NDArray[np.float64]:
    """A row for each of `workload.work`: its duration, and the parts of HBM and of the host."""
    kernels = dict.fromkeys(kernel for kernels in workload.kernels for kernel in kernels)
    sums_us = np.zeros((len(workload.kernels), 3))
    with np.errstate(all="ignore"):  # a time that overflows is refused later
        times_us = {kernel: _parts_us(node, kernel) for kernel in kernels}
        for row, listed in zip(sums_us, workload.kernels, strict=True):
            for kernel in listed:
                row += times_us[kernel]
        work = workload.work
        gpu_ps, hbm_ps, fixed_ps = sums_us[work["kernels"]].T * work["weight"] * 1e6
        # While the host sets the pace, a faster GPU gains nothing: all of it is the host's.
        paced = work["host_ps"] > gpu_ps
        whole_ps = np.maximum(gpu_ps, work["host_ps"]) + work["overhead_ps"]
        host_ps = np.where(paced, whole_ps, fixed_ps + work["overhead_ps"])
    times_ps = np.stack([whole_ps, np.where(paced, 0, hbm_ps), host_ps], axis=1)
    return np.where(np.isnan(times_ps), np.inf, times_ps)


def with_durations(workload: Workload, node: ScaleUpNode) -> Workload:
    """The workload with this GPU's times in place of its kernels."""
    whole_ps, timed = work_times_ps(node, workload)[:, 0], {}
    identical = workload.identical_ranks()
    for index in dict.fromkeys(identical):
        rank = workload.per_rank[index]
        rows, work = work_of(rank)
        refuse_overflow(workload, index, whole_ps[work].max(initial=0))
        ops, duration_ps = rank.graph.ops.copy(), rank.duration_ps.copy()
        ops["tag"][rows], duration_ps[rows] = 0, np.rint(whole_ps[work])
        timed[index] = replace(rank.graph, ops=ops), duration_ps
    per_rank = tuple(
        Rank(*timed[first], rank.partners)
        for first, rank in zip(identical, workload.per_rank, strict=True)
    )
    return replace(
        workload,
        per_rank=per_rank,
        kernels=(),
        work=workload.work[:0],
        peak_tflops=node.peak_tflops,
    )
