"""A workload from a language model's name."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query

from simcore import presets
from simcore.bindings.huggingface import read_config
from simcore.errors import warnings_json
from simcore.model.kernels import Precision
from simcore.model.pod import Pod
from simcore.protocol import Name
from simcore.service.routes.calls import Caller
from simcore.service.routes.pods import find_design
from simcore.workloads.llm.generate import generate
from simcore.workloads.llm.options import Options

router = APIRouter(tags=["workloads"])


@router.get("/generate/llm")
def generate_llm(
    call: Caller,
    model: Name,
    pod_id: Name,
    phase: Literal["train", "prefill", "decode"] = "train",
    tp: int = 1,
    pp: int = 1,
    dp: int | None = None,
    ep: int = 1,
    cp: int = 1,
    seq_len: int | None = None,
    global_batch: int | None = None,
    micro_batch: int | None = None,
    zero: int | None = None,
    recompute: bool = False,
    precision: Precision = "bf16",
    jitter: Annotated[float, Query(allow_inf_nan=False)] = 0,
) -> dict[str, Any]:
    """What `simrun workload llm --json` prints. Nothing is kept: upload `workload` to run it."""
    with call.store.db.read() as db:
        pod = Pod(**find_design(call, db, "pod", pod_id).spec)
    options = Options(
        phase=phase,
        tp=tp,
        pp=pp,
        dp=dp,
        ep=ep,
        cp=cp,
        seq_len=seq_len,
        global_batch=global_batch,
        micro_batch=micro_batch,
        zero=zero,
        recompute=recompute,
        precision=precision,
        jitter=jitter,
    )
    generated = generate(read_config(presets.model_path(model)), pod, options)
    return generated.to_dict() | warnings_json(generated.warnings) | {"workload": generated.text}
