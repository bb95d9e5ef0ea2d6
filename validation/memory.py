"""`VAL_HBM_EXCEEDED`: a rank needs no more HBM than its GPU has."""

import math

from simcore.model.errors import Violation
from simcore.model.pod import Pod
from simcore.model.units import format_size

HBM_EXCEEDED = "VAL_HBM_EXCEEDED"


def fits_hbm(pod: Pod, memory_bytes: int | None) -> bool | None:
    """On a valid pod. None unless both the need and the capacity are stated."""
    if memory_bytes is None or pod.node.hbm_GiB is None:
        return None
    return memory_bytes <= pod.node.hbm_GiB * 2**30


def hbm_warnings(pod: Pod, memory_bytes: int | None) -> list[str]:
    """For a run that goes ahead although it does not fit, or although that is not known."""
    if overfull := hbm_violation(pod, memory_bytes):
        return [f"{overfull.message}. {overfull.remediation}"]
    if memory_bytes and pod.node.hbm_GiB is None:
        size = format_size(memory_bytes)
        return [f"{pod.name} has no node.hbm_GiB, so the {size} that a rank needs may not fit."]
    return []


def hbm_violation(pod: Pod, memory_bytes: int | None) -> Violation | None:
    """Unlike the other rules it stops no run: the result says so in its verdict."""
    if memory_bytes is None or pod.node.hbm_GiB is None or fits_hbm(pod, memory_bytes):
        return None
    return Violation(
        HBM_EXCEEDED,
        f"Does not fit in HBM: a rank needs {format_size(memory_bytes)}, and a GPU of {pod.name} "
        f"has {pod.node.hbm_GiB:g} GiB",
        {"required": memory_bytes, "actual": math.floor(pod.node.hbm_GiB * 2**30)},
        f"Split the job over more GPUs, or set node.hbm_GiB to {-(-memory_bytes // 2**30)}.",
    )
