"""Tells by its name a GPU kernel that communicates without NCCL."""

import re
from functools import lru_cache

from simcore.bindings.warning_counts import WarningKind

NOT_NCCL = WarningKind(
    "PROFILE_NOT_NCCL",
    "Kernels and copies that communicate without NCCL, with no recorded size or group, are not "
    "simulated: they keep their recorded time on any pod ({count:,} in all).",
)
UNEXPLAINED = WarningKind(
    "PROFILE_KERNELS_UNEXPLAINED",
    "NCCL kernels with no record of what they carried, like kernels that communicate without NCCL, "
    "are not simulated: they keep their recorded time on any pod ({count:,} in all). To record it, "
    "profile with record_shapes=True and ProfilerActivity.CPU, and without CUDA graphs.",
)

_COMMUNICATES = re.compile(
    # By what it does. The look-behind spares `small_reduce`.
    r"(?:(?<![a-z])a|A)ll_?(?i:reduce|gather|to_?all|2all)|(?i:reduce_?scatter|cross_device_)"
    r"|(?<![a-z])a2a|A2A|(?i:two_?shot|lamport|multimem|mnnvl)"
    # By its library.
    r"|(?i:userbuffers|quickreduce|symm_?mem|(nv|roc)_?shmem|(n|r|ms|u)ccl|hybrid_?ep)"
    r"|(?<![a-z])ep::|deep_ep\d|Ep(Dispatch|Combine)|(pplx|mori)\w*::|flashinfer::comm"
    r"|(?<!\w)::(dispatch|combine)Kernel$"  # pplx's, which are in an anonymous namespace
    # PyTorch's symmetric memory, and copies from GPU to GPU.
    r"|(?<!\w)(barrier|put_signal|wait_signal)_kernel|^Memcpy (PtoP|Peer)"
)
# Inductor names its own kernels after the graph's nodes, and DeepEP's layout is arithmetic.
_LOCAL = re.compile(r"^triton_(poi|red|per|tem|for)_|get_dispatch_layout")


@lru_cache(4096)
def communicates(kernel: str) -> bool:
    """Its arguments, and those of its template, say nothing."""
    function = re.split(r"[<(]", kernel.replace("(anonymous namespace)", ""), maxsplit=1)[0]
    return bool(_COMMUNICATES.search(function)) and not _LOCAL.search(function)
