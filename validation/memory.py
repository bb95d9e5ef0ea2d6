"""`VAL_HBM_EXCEEDED`: a rank needs no more HBM than its GPU has."""

import math

from simcore.errors import CodedWarning, Violation
from simcore.model.memory import MemoryNeed
from simcore.model.pod import Pod
from simcore.units import format_size

HBM_EXCEEDED = "VAL_HBM_EXCEEDED"


def hbm_violation(pod: Pod, need: MemoryNeed) -> Violation | None:
    """Unlike the other rules it stops no run: the result says so in its verdict."""
    size, capacity_GiB = need.size_bytes, need.capacity_GiB(pod)
    if size is None or capacity_GiB is None or need.fits(pod):
        return None
    gpu = "the GPU that it was written for" if pod.node.hbm_GiB is None else f"a GPU of {pod.name}"
    return Violation(
        HBM_EXCEEDED,
        f"Does not fit in HBM: a rank needs {format_size(size)}, and {gpu} has "
        f"{capacity_GiB:g} GiB",
        {"required": size, "actual": math.floor(capacity_GiB * 2**30)},
        f"Split the job over more GPUs, or set node.hbm_GiB to {-(-size // 2**30)}.",
    )


def hbm_warnings(pod: Pod, need: MemoryNeed) -> list[CodedWarning]:
    """For a run that goes ahead although it does not fit, or although that is not known."""
    if overfull := hbm_violation(pod, need):
        text = f"{overfull.message}. {overfull.remediation}"
        return [CodedWarning("HBM_EXCEEDED", text, **overfull.details)]
    if need.size_bytes and need.fits(pod) is None:
        size = format_size(need.size_bytes)
        text = f"{pod.name} has no node.hbm_GiB, so the {size} that a rank needs may not fit."
        return [CodedWarning("HBM_UNKNOWN", text, required=need.size_bytes)]
    return []
