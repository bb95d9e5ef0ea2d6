"""The GPUs that a node can name. Each has a file in `gpus/`."""

from functools import cache
from pathlib import Path
from typing import Any

from simcore.io.documents import read_document
from simcore.io.record_errors import shown

GPUS = ("a100", "h100", "h200", "b200", "gb200", "b300", "gb300")
FOLDER = Path(__file__).with_name("gpus")


def gpu_name(value: object) -> str:
    name = str(value).strip().lower()
    if name not in GPUS:
        raise ValueError(
            f"there is no GPU {shown(value)}\nWrite one of {', '.join(GPUS)}, or leave it out and "
            "give hbm_bw_gbps and tflops."
        )
    return name


@cache
def gpu_file(name: str) -> dict[str, Any]:
    return dict(read_document(FOLDER / f"{name}.yaml").data)


def node_defaults(name: str, peak_tflops: object) -> dict[str, Any]:
    """The fields of a node that its GPU supplies. `tflops` keeps its share of a given peak."""
    part = gpu_file(name)
    defaults = {
        key: float(part[key]) for key in ("hbm_bw_gbps", "hbm_GiB", "peak_tflops", "tflops")
    }
    if isinstance(peak_tflops, float) and 0 < peak_tflops <= 1e18:
        defaults["tflops"] *= peak_tflops / defaults["peak_tflops"]
    return {"name": name.upper(), **defaults}
