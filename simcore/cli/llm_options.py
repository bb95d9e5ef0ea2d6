"""The options that describe a language model's job, for `workload llm` and `plan`."""

import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from simcore.cli import options
from simcore.errors import InputError
from simcore.model.kernels import BYTES

if TYPE_CHECKING:
    from simcore.workloads.llm.options import Options

_Command = Callable[..., None]
_PRECISIONS = options.Name(tuple(BYTES))


def number(*names: str, help: str, kind: type = int) -> Callable[[_Command], _Command]:
    return click.option(*names, type=kind, metavar="N" if kind is int else "X", help=help)


model = click.option(
    "--model", required=True, metavar="NAME|config.json", help="See `simrun presets`."
)
_OF_A_JOB = (
    click.option("--framework", metavar="NAME", help="Whose pace and usual settings to take."),
    click.option("--release", metavar="VERSION", help="Of that framework.  [default: its newest]"),
    click.option(
        "--profiles", metavar="FILE", help="Software profiles, as `predict --fit` writes."
    ),
    click.option("--precision", type=_PRECISIONS, help="Of the matrix products.  [default: bf16]"),
    click.option("--expert-precision", type=_PRECISIONS, help="Inference: of the routed experts."),
    click.option("--kv-precision", type=_PRECISIONS, help="Inference: of the cache."),
    number("--tp", help="Tensor parallelism."),
    number("--pp", help="Pipeline stages."),
    number("--dp", help="Data parallelism.  [default: what fills --gpus, or the pod]"),
    number("--ep", help="Expert parallelism, among the data-parallel GPUs."),
    click.option(
        "--whole-experts", is_flag=True, help="Do not split experts by tp; ep then spans it."
    ),
    number("--etp", help="GPUs that each expert is split over.  [default: tp]"),
    number("--cp", help="Context parallelism."),
    click.option("--order", type=click.Choice(("tp-dp-pp", "tp-pp-dp")), help="Of the ranks."),
    number("--seq-len", help="Tokens in a sequence.  [default: the model's, up to 8192]"),
    number("--micro-batch", help="Sequences in a microbatch.  [default: 1; 32 in decode]"),
    number("--microbatches", help="For each replica.  [default: 8; pp in inference]"),
    number("--global-batch", help="Sequences in a step, in place of --microbatches."),
    number("--new-tokens", help="Decoded for each sequence in an iteration.  [default: 16]"),
    number("--interleave", help="Chunks of the model on each stage.  [default: 1]"),
    click.option("--stage-layers", metavar="N,N,...", help="Layers in each stage or chunk."),
    click.option(
        "--sequence-parallel/--no-sequence-parallel", default=None, help="[on in training]"
    ),
    click.option("--tp-overlap/--no-tp-overlap", default=None, help="Hide tensor collectives."),
    click.option(
        "--dispatcher", type=options.Name(("alltoall", "deepep", "hybridep")), help="Of tokens."
    ),
    click.option("--ep-overlap/--no-ep-overlap", default=None, help="Hide the experts' exchanges."),
    number(
        "--zero", help="0 is DDP; 1 and 2 shard optimiser and gradients; 3 is FSDP.  [default: 1]"
    ),
    click.option("--bucket", metavar="SIZE", help="Of gradients summed together.  [default: 80MB]"),
    click.option(
        "--recompute",
        is_flag=False,
        flag_value="full",
        metavar="[WHAT]",
        help="Run forward again in backward: all, some layers, or parts such as attention.",
    ),
    click.option("--unfused-attention", is_flag=True, help="The scores go through HBM."),
    number("--mtp-layers", help="Of multi-token prediction.  [default: 0]"),
    click.option(
        "--cuda-graphs", metavar="WHAT", help="none, full, or parts such as attn+moe_router."
    ),
    number(
        "--imbalance", kind=float, help="Spread of the experts' load over GPUs.  [default: 0.1]"
    ),
    number("--seed", help="Seeds that spread.  [default: 0]"),
    number("--efficiency", kind=float, help="Share of the peak in matrix products, as in 0.6."),
    number("--jitter", kind=float, help="Of each compute time, as in 0.02."),
    number("--steps", help="Iterations.  [default: 1]"),
)


def of_a_job(command: _Command) -> _Command:
    for add in reversed(_OF_A_JOB):
        command = add(command)
    return command


def config_file(model: str) -> str | Path:
    return Path(model, "config.json") if os.path.isdir(model) else model


def given(settings: dict[str, Any]) -> dict[str, Any]:
    """Those of a command's arguments that were given, as the generator names and takes them."""
    from simcore.units import parse_size

    if (layers := settings["stage_layers"]) is not None:
        if not re.fullmatch(r"\d{1,6}([, ]+\d{1,6})*", layers.strip("[] ")):
            raise InputError(f"--stage-layers cannot be {layers!r}.", "Write as in 19,21,21,19.")
        settings["stage_layers"] = tuple(map(int, re.findall(r"\d+", layers)))
    try:
        bucket = settings.pop("bucket")
        settings["bucket_bytes"] = size = None if bucket is None else parse_size(bucket)
        if size and size < 10_000:  # PyTorch's bucket_cap_mb is a bare number too
            raise ValueError(f"{size} bytes is less than any layer")
    except ValueError as error:
        raise InputError(f"--bucket: {error}.", "Write a size such as 25MiB.") from None
    if settings["recompute"] == "full":
        settings["recompute"] = True
    for flag in ("whole_experts", "unfused_attention"):
        settings[flag] = settings[flag] or None
    return {key: value for key, value in settings.items() if value is not None}


def command_line(model: str, gpu: str, profiles: str | None, given: "Options") -> str:
    """The command that makes the same file again."""
    from simcore.workloads.llm.options import changed

    flags = [
        options.as_flag(name, ",".join(map(str, value)) if isinstance(value, tuple) else value)
        for name, value in changed(given).items()
    ]
    own = ["--profiles", profiles] if profiles else []
    start = shlex.join(["simrun", "workload", "llm", "--model", model, "--gpu", gpu, *own])
    return " ".join([start, *flags])
