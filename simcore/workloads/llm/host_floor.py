"""Spreads the time that the host needs to launch a layer over that layer's operations."""

from simcore.model.kernels import Attention, Elementwise, Gemm, Kernel
from simcore.workloads.llm.work import Work
from simcore.workloads.llm.yaml_writer import Op

_FLOPS_A_BYTE = 300  # of recent GPUs; the file must not depend on which one wrote it


def with_one_floor(ops: list[Op]) -> list[Op]:
    """The host runs ahead, so it holds up a layer only if it is slower than all its kernels.

    Each operation therefore gets a part of the launches in proportion to its work.
    """
    works = {i: work for i, each in enumerate(ops) if isinstance(work := each["work"], Work)}
    launches = sum(n for work in works.values() for name, n in work.host if name == "layer_host_us")
    sizes = {i: sum(k.times * _size(k) for _, k in work.kernels) for i, work in works.items()}
    shared = list(ops)
    for i, work in works.items():
        others = (term for term in work.host if term[0] != "layer_host_us")
        part = round(launches * sizes[i] / sum(sizes.values()), 4)
        shared[i] |= {"work": work._replace(host=(("layer_host_us", part), *others))}
    return shared


def _size(kernel: Kernel) -> float:
    """Roughly, in FLOPs."""
    if isinstance(kernel, Elementwise):
        return _FLOPS_A_BYTE * kernel.bytes
    if isinstance(kernel, Gemm):
        return 2 * max(kernel.m, _FLOPS_A_BYTE) * kernel.n * kernel.k
    if isinstance(kernel, Attention):
        scores = kernel.batch * kernel.heads * kernel.tokens * (kernel.window or kernel.context)
        return 2 * scores * (kernel.head_width + kernel.value_width)
    return 6 * max(kernel.tokens, _FLOPS_A_BYTE * kernel.experts) * kernel.hidden * kernel.width
