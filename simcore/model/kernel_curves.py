"""`node.kernels`: a GPU's rate for each precision, and the parameters of its kernels' curves."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, NamedTuple

from simcore.errors import WorkloadError
from simcore.io import strict
from simcore.io.documents import read_document
from simcore.io.records import Record, field
from simcore.model.gpu import FOLDER, gpu_file
from simcore.model.kernels import FORMATS, Precision

_UNNAMED = "b200"  # lends its curves and precisions to a node that names no GPU


class Parameter(NamedTuple):
    description: str
    usual: float  # where nothing else says; a fit is pulled towards it
    low: float
    high: float


def _share(of: str, usual: float) -> Parameter:
    return Parameter(f"The share of {of}.", usual, 0.02, 1)


RATES = {
    "sustained": _share("a short burst's arithmetic rate that lasts under long load", 1),
    "tflops_share": Parameter("node.tflops over the 16-bit peak of the curves.", 0.65, 0.02, 1),
    **{
        f"{name}_speedup": Parameter(f"The {name} peak over the 16-bit one; 0 if none.", 0, 0, 64)
        for name in ("fp8", "mxfp8", "fp4", "int8", "int4")
    },
}

# Precisions that share their kernels' parameters.
_NARROW = {"fp8": "8-bit", "block": "block-scaled 8-bit", "fp4": "4-bit"}
_FAMILIES = {"bf16": "16-bit", **_NARROW}
_KNEE = "0 takes the longer of arithmetic and memory, and 1 their sum."

CURVES = {
    "gemm_floor_us": Parameter("Added to each product and elementwise kernel.", 3, 0, 20),
    "gemm_hbm_share": _share("HBM bandwidth that those reach", 0.9),
    "gemm_knee": Parameter(f"Products: {_KNEE}", 0.05, 0, 1),
    "gemm_idle_tiles": Parameter("Tiles of 128 × 128 idle in the last wave.", 30, 0, 160),
    "gemm_epilogue": Parameter("Storing a tile, as so many more inputs.", 100, 0, 2000),
    **{
        f"gemm_{key}_share": _share(f"the peak that large {words} products reach", 0.75)
        for key, words in _FAMILIES.items()
    },
    **{
        f"gemm_{key}_depth_ns": Parameter(f"The least time for each {words} input.", 0.3, 0, 5)
        for key, words in _FAMILIES.items()
    },
    **{
        f"cast_{key}_us": Parameter(f"Added by quantising to {words}.", 3, 0, 20)
        for key, words in _NARROW.items()
    },
    **{
        f"cast_{key}_bytes": Parameter(f"Moved for each number cast to {words}.", 4, 2, 24)
        for key, words in _NARROW.items()
    },
    "prefill_floor_us": Parameter("Added to attention over a prompt.", 14, 0, 40),
    "prefill_share": _share("the peak that its products reach", 0.8),
    "prefill_masked_keys": Parameter("Keys that a query computes and masks.", 128, 0, 1024),
    "prefill_softmax_flops": Parameter("The cost of a score, in 16-bit FLOPs.", 100, 0, 1000),
    "prefill_query_flops": Parameter("Starting and storing a query, likewise.", 2e5, 0, 2e6),
    "prefill_cast_bytes": Parameter("Moved for each number put in a narrow cache.", 3, 0, 24),
    "prefill_depth_ns": Parameter("Added for each key of the longest query.", 5, 0, 50),
    "decode_floor_us": Parameter("Added to attention for a few new tokens.", 10, 0, 40),
    "decode_hbm_share": _share("HBM bandwidth at which it reads the cache", 0.9),
    "decode_knee": Parameter(f"Decoding: {_KNEE}", 0.1, 0, 1),
    "decode_share": _share("the peak that its products reach", 0.5),
    "decode_rows": Parameter("The fewest queries computed for a key-value head.", 16, 1, 128),
    "decode_head_ns": Parameter("Added for each key-value head of each sequence.", 10, 0, 200),
    "decode_split_ns": Parameter("Joining a split cache, × the root of its keys.", 30, 0, 300),
    "decode_narrow_saving": Parameter("Of its fixed times, with a narrow cache.", 0, 0, 0.9),
    "latent_floor_us": Parameter("Added to decoding with MLA.", 12, 0, 40),
    "latent_head_ns": Parameter("Added for each head of each sequence.", 0.5, 0, 10),
    "latent_split_ns": Parameter("Joining a split cache, × the root of its keys.", 30, 0, 300),
    "latent_narrow_gain": Parameter("In its rate, with a narrow cache; 1 doubles it.", 0, 0, 1),
    "latent_share": _share("the 16-bit peak that decoding with MLA reaches", 0.6),
    "latent_depth_ns": Parameter("Its least time for each key, where it is not split.", 0, 0, 200),
    "experts_floor_us": Parameter("Added to a layer's experts.", 25, 0, 100),
    "experts_hbm_share": _share("HBM bandwidth at which their weights are read", 0.9),
    "experts_knee": Parameter(f"Experts: {_KNEE}", 0.1, 0, 1),
    "experts_rows": Parameter("The fewest tokens computed for an active expert.", 64, 1, 256),
    "experts_hidden_bytes": Parameter("Moved for each number of a token.", 12, 4, 48),
    "experts_width_bytes": Parameter("Moved for each of an expert's activations.", 8, 0, 48),
    "experts_gathered_bytes": Parameter("Moved for each number of `gathered`.", 4, 0, 48),
    "experts_scales_bytes": Parameter("More for a token's number with block scales.", 3, 0, 48),
    "experts_fused_saving": Parameter("Of the floor and those bytes, at 4 bits.", 0, 0, 0.9),
    "experts_scales_ns": Parameter("Added for each expert with block scales.", 100, 0, 1000),
    **{
        f"experts_{key}_share": Parameter(
            f"The share of the peak that {words} experts reach.", 0.7, 0.02, 0.9
        )
        for key, words in (_FAMILIES | {"mixed": "narrow, widened"}).items()
    },
}
PARAMETERS = RATES | CURVES

KernelCurves: type[Record] = type(
    "KernelCurves",
    (Record,),
    {
        "__doc__": "How the GPU times kernels. What is left out comes from `node.gpu`.",
        "__module__": __name__,
        "__annotations__": {
            name: Annotated[float, strict.between(each.low, each.high)] | None
            for name, each in PARAMETERS.items()
        },
        **{name: field(each.description, default=None) for name, each in PARAMETERS.items()},
    },
)


def curves_of(gpu: str | None, given: Record | None) -> dict[str, float]:
    """Every parameter: as given, or else the GPU's."""
    return _bundled(gpu) | {name: value for name, value in given or () if value is not None}


def speedup_of(precision: Precision, gpu: str | None, curves: Mapping[str, float]) -> float:
    """Its peak over the 16-bit one. Raises `WorkloadError` if the GPU lacks that arithmetic."""
    speedups = {name: curves[key] if key else 1 for name, (key, _) in FORMATS.items()}
    if not speedups[precision]:
        raise WorkloadError(
            f"The GPU{f' {gpu}' if gpu else ''} has no {precision} arithmetic; "
            f"it has {', '.join(name for name, speedup in speedups.items() if speedup)}.",
            "Use one of those, or a pod with another node.gpu, such as b200.",
        )
    return speedups[precision]


@cache
def _bundled(gpu: str | None) -> dict[str, float]:
    part = gpu_file(gpu or _UNNAMED)
    values = {name: each.usual for name, each in PARAMETERS.items()}
    values |= read_document(FOLDER / "curves" / f"{part['curves']}.yaml").data
    values |= {"tflops_share": part["tflops"] / part["peak_tflops"], **part["kernels"]}
    if gpu is None:  # large products reach node.tflops, which is a sustained rate already
        values |= {"tflops_share": values["gemm_bf16_share"], "sustained": 1, "int4_speedup": 4}
    return {name: float(value) for name, value in values.items()}
