from typing import TYPE_CHECKING, Any

import click

from simcore.cli import llm_options, options
from simcore.cli.terminal import print_facts, print_json, say, warn
from simcore.units import counted

if TYPE_CHECKING:
    from simcore.workloads.llm.generate import Generated


@click.group()
def workload() -> None:
    """Write a workload file."""


@workload.command()
@llm_options.model
@click.option("--gpu", required=True, metavar="POD", help="Sizes the job, and checks its memory.")
@llm_options.number("--gpus", help="What tp × cp × pp × dp must come to.")
@click.option("--phase", type=options.Name(("train", "prefill", "decode")), help="[default: train]")
@llm_options.of_a_job
@click.option("-o", "--output", metavar="FILE", help="[default: print the file]")
@options.force
@options.reporting
def llm(
    model: str,
    gpu: str,
    profiles: str | None,
    output: str | None,
    force: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Training or inference of a language model, from its shape and its parallelism."""
    from simcore import api
    from simcore.io.markers import with_checksum
    from simcore.io.overwrite import Guard
    from simcore.workloads.llm.generate import generate
    from simcore.workloads.llm.options import Options
    from simcore.workloads.llm.software import read_profiles

    guard = Guard("workload llm", force, (llm_options.config_file(model), gpu, profiles))
    target = None if output is None else guard.file(output)
    given = Options(**llm_options.given(settings))
    command = llm_options.command_line(model, gpu, profiles, given)
    pod, known = options.valid_pod(gpu, ()), read_profiles(profiles)
    generated = generate(api.load_model(model), pod, given, command, profiles=known)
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
