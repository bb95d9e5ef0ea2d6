import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from simcore.cli import options
from simcore.cli.terminal import print_facts, print_json, say, warn
from simcore.model.kernels import BYTES
from simcore.units import counted

if TYPE_CHECKING:
    from simcore.model.transformer import Transformer
    from simcore.workloads.llm.generate import Generated
    from simcore.workloads.llm.options import Options


_Command = Callable[..., None]
_PRECISIONS = options.Name(tuple(BYTES))


def _number(*names: str, help: str, kind: type = int) -> Callable[[_Command], _Command]:
    return click.option(*names, type=kind, metavar="N" if kind is int else "X", help=help)


@click.group()
def workload() -> None:
    """Write a workload file."""


@workload.command()
@click.option("--model", required=True, metavar="NAME|config.json", help="See `simrun presets`.")
@click.option("--gpu", required=True, metavar="POD", help="Sizes the job, and checks its memory.")
@click.option("--phase", type=options.Name(("train", "prefill", "decode")), help="[default: train]")
@click.option("--framework", metavar="NAME", help="Whose pace and usual settings to take.")
@click.option("--release", metavar="VERSION", help="Of that framework.  [default: its newest]")
@click.option("--profiles", metavar="FILE", help="Software profiles, as `predict --fit` writes.")
@click.option("--precision", type=_PRECISIONS, help="Of the matrix products.  [default: bf16]")
@click.option("--expert-precision", type=_PRECISIONS, help="Inference: of the routed experts.")
@click.option("--kv-precision", type=_PRECISIONS, help="Inference: of the cache.")
@_number("--tp", help="Tensor parallelism.")
@_number("--pp", help="Pipeline stages.")
@_number("--dp", help="Data parallelism.  [default: what fills --gpus, or the pod]")
@_number("--ep", help="Expert parallelism, among the data-parallel GPUs.")
@click.option("--whole-experts", is_flag=True, help="Do not split experts by tp; ep then spans it.")
@_number("--etp", help="GPUs that each expert is split over.  [default: tp]")
@_number("--cp", help="Context parallelism.")
@_number("--gpus", help="What tp × cp × pp × dp must come to.")
@_number("--seq-len", help="Tokens in a sequence.  [default: the model's, up to 8192]")
@_number("--micro-batch", help="Sequences in a microbatch.  [default: 1; 32 in decode]")
@_number("--microbatches", help="For each replica.  [default: 8; pp in inference]")
@_number("--global-batch", help="Sequences in a step, in place of --microbatches.")
@_number("--new-tokens", help="Decoded for each sequence in an iteration.  [default: 16]")
@_number("--interleave", help="Chunks of the model on each stage.  [default: 1]")
@click.option("--stage-layers", metavar="N,N,...", help="Layers in each stage or chunk.")
@click.option("--sequence-parallel/--no-sequence-parallel", default=None, help="[on in training]")
@click.option("--tp-overlap/--no-tp-overlap", default=None, help="Hide tensor collectives.")
@click.option(
    "--dispatcher", type=options.Name(("alltoall", "deepep", "hybridep")), help="Of tokens."
)
@click.option("--ep-overlap/--no-ep-overlap", default=None, help="Hide the experts' exchanges.")
@_number("--zero", help="0 is DDP; 1 and 2 shard optimiser and gradients; 3 is FSDP.  [default: 1]")
@click.option("--bucket", metavar="SIZE", help="Of gradients summed together.  [default: 80MB]")
@click.option(
    "--recompute",
    is_flag=False,
    flag_value="full",
    metavar="[WHAT]",
    help="Run forward again in backward: all, some layers, or parts such as attention.",
)
@click.option("--unfused-attention", is_flag=True, help="The scores go through HBM.")
@_number("--mtp-layers", help="Of multi-token prediction.  [default: 0]")
@click.option("--cuda-graphs", metavar="WHAT", help="none, full, or parts such as attn+moe_router.")
@_number("--imbalance", kind=float, help="Spread of the experts' load over GPUs.  [default: 0.1]")
@_number("--seed", help="Seeds that spread.  [default: 0]")
@_number("--efficiency", kind=float, help="Share of the peak in matrix products, as in 0.6.")
@_number("--jitter", kind=float, help="Of each compute time, as in 0.02.")
@_number("--steps", help="Iterations.  [default: 1]")
@click.option("-o", "--output", metavar="FILE", help="[default: print the file]")
@options.force
@options.reporting
def llm(
    model: str,
    gpu: str,
    stage_layers: str | None,
    bucket: str | None,
    profiles: str | None,
    output: str | None,
    force: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Training or inference of a language model, from its shape and its parallelism."""
    from simcore.errors import InputError
    from simcore.io.markers import with_checksum
    from simcore.io.overwrite import Guard
    from simcore.units import parse_size
    from simcore.workloads.llm.generate import generate
    from simcore.workloads.llm.options import Options
    from simcore.workloads.llm.software import read_profiles

    config = Path(model, "config.json") if os.path.isdir(model) else model
    target = (
        None
        if output is None
        else Guard("workload llm", force, (config, gpu, profiles)).file(output)
    )
    if stage_layers is not None:
        if not re.fullmatch(r"\d{1,6}([, ]+\d{1,6})*", stage_layers.strip("[] ")):
            raise InputError(
                f"--stage-layers cannot be {stage_layers!r}.", "Write as in 19,21,21,19."
            )
        settings["stage_layers"] = tuple(map(int, re.findall(r"\d+", stage_layers)))
    try:
        settings["bucket_bytes"] = size = None if bucket is None else parse_size(bucket)
        if size and size < 10_000:  # PyTorch's bucket_cap_mb is a bare number too
            raise ValueError(f"{size} bytes is less than any layer")
    except ValueError as error:
        raise InputError(f"--bucket: {error}.", "Write a size such as 25MiB.") from None
    if settings["recompute"] == "full":
        settings["recompute"] = True
    given = Options(**{key: value for key, value in settings.items() if value is not None})
    command = _command_line(model, gpu, profiles, given)
    pod, known = options.valid_pod(gpu, ()), read_profiles(profiles)
    generated = generate(_read_model(model), pod, given, command, profiles=known)
    warn(generated.warnings)
    text = with_checksum("workload llm", generated.text)
    if target:
        target.write(text.encode())
    if as_json:
        print_json(generated.to_dict() | ({} if output else {"workload": text}))
    elif output is None:
        click.echo(text.encode(), nl=False)
    else:
        _report(generated, output)


def _command_line(model: str, gpu: str, profiles: str | None, given: "Options") -> str:
    """The command that makes the same file again."""
    from simcore.workloads.llm.options import changed

    flags = [
        options.as_flag(name, ",".join(map(str, value)) if isinstance(value, tuple) else value)
        for name, value in changed(given).items()
    ]
    own = ["--profiles", profiles] if profiles else []
    start = shlex.join(["simrun", "workload", "llm", "--model", model, "--gpu", gpu, *own])
    return " ".join([start, *flags])


def _read_model(source: str) -> "Transformer":
    from simcore import presets
    from simcore.bindings.huggingface import read_config
    from simcore.errors import InputError

    if os.path.isfile(source) or os.path.isfile(Path(source, "config.json")):
        return read_config(source)
    bundled = {re.sub(r"[\W_]", "", name): name for name in presets.model_names()}
    if name := bundled.get(re.sub(r"[\W_]", "", source.lower())):
        return read_config(presets.model_path(name))
    raise InputError(
        f"--model {source}: there is no such file or bundled model.",
        f"Give the path of a model's config.json, or one of {', '.join(bundled.values())}.",
    )


def _report(generated: "Generated", output: str) -> None:
    from simcore.units import format_size

    job, memory = generated.job, generated.memory_bytes
    total, active = (job.model.parameters(active=flag) / 1e9 for flag in (False, True))
    split = ", ".join(f"{name} {n}" for name, n in job.degrees.named.items() if n > 1)
    parts = ", ".join(f"{name} {format_size(size)}" for name, size in memory.items())
    parameters = f"{total:.4g} billion"
    if active < total:
        parameters += f", {active:.4g} a token"
    say(
        f"Wrote {output}: {job.model.name}, {job.options.phase}, {job.options.precision}, "
        f"at the pace of {job.profile.name}\n"
    )
    print_facts(
        {
            "Parameters": parameters,
            "Ranks": f"{job.degrees.gpus} ({split})" if split else str(job.degrees.gpus),
            "Tokens": f"{job.tokens:,} an iteration, in {job.microbatches} × "
            f"{counted(job.micro_batch, 'sequence')} of {job.seq_len:,} a replica",
            "HBM a GPU": f"{format_size(sum(memory.values()))} ({parts})",
        }
    )
