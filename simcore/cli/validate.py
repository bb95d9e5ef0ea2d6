from typing import Any

import click

from simcore.cli import options
from simcore.cli.terminal import print_json, say, warn
from simcore.errors import CodedWarning
from simcore.units import counted


@click.command()
@click.argument("pod_file", metavar="POD")
@click.argument("source", metavar="[WORKLOAD]", required=False)
@options.mapping
@options.overrides
@options.reading
@options.reporting
def validate(
    pod_file: str,
    source: str | None,
    mapping: str | None,
    overrides: tuple[str, ...],
    reading: dict[str, Any],
    as_json: bool,
) -> None:
    """Check a pod, and that a workload fits it."""
    from simcore import api
    from simcore.errors import ValidationError, WorkloadError, warnings_json

    pod = options.read_pod(pod_file, overrides)
    warnings: tuple[CodedWarning, ...] = ()
    fits = ""
    if source is not None:
        from simcore.run.simulation import Simulation

        try:
            workload = api.load_workload(source, pod=pod, **reading)
        except WorkloadError as error:
            raise ValidationError([*api.validate(pod), *error.violations]) from None
        placement = api.placement(mapping)
        if violations := api.validate(pod, workload, mapping=placement):
            raise ValidationError(violations)
        simulation = Simulation(pod, workload, "linear" if placement == "best" else placement)
        warnings = simulation.warnings
        fits = (
            f"; {simulation.workload.name} fits with {counted(simulation.workload.ranks, 'rank')}"
        )
    elif violations := api.validate(pod, mapping=mapping):
        raise ValidationError(violations)

    if as_json:
        print_json(
            {"valid": True, "errors": [], "gpu_total": pod.gpu_total} | warnings_json(warnings)
        )
        return
    warn(warnings)
    link, pods = pod.link, f" in {pod.pod_total} pods" if pod.pod_total > 1 else ""
    pods += f" on {pod.topology}" if pod.fabric else ""
    say(
        f"{pod.name} is valid: {pod.gpu_total} GPUs{pods}, each with "
        f"{counted(pod.gpu_links, 'link')} of {link.lanes} × {link.lane_rate_gbps:g} Gb/s "
        f"({pod.gpu_GBps:g} GB/s each way){fits}."
    )
