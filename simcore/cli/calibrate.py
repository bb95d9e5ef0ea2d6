import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from simcore.cli import options
from simcore.cli.collective import TYPES
from simcore.cli.terminal import print_json, print_table, progress_bar, say, warn
from simcore.errors import InputError, warnings_json
from simcore.units import counted

if TYPE_CHECKING:
    from simcore.analysis.calibration.calibrate import Calibrated
    from simcore.io.overwrite import Guard, Output

_CHARTS = (".svg", ".png", ".pdf")


@click.command()
@click.argument("pod_file", metavar="POD")
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
@click.option(
    "--collective",
    type=options.Name([kind for kind in TYPES if kind != "barrier"]),
    metavar="TYPE",
    help="The collective of the runs that do not name theirs.",
)
@click.option("--system", help="Whose rows to take from a table.  [default: the pod's name]")
@click.option("--one-domain", is_flag=True, help="The hosts of a run share one scale-up fabric.")
@click.option("--any-device", is_flag=True, help="Fit runs that seem to be from another GPU.")
@click.option("--fresh", is_flag=True, help="Start from typical values, not the pod's runtime.")
@options.overrides
@click.option("-o", "--output", metavar="FILE", help="Save the fitted pod as YAML.")
@click.option("--plot", metavar="FILE", help="Draw measured against simulated: SVG, PNG or PDF.")
@options.force
@options.reporting
def calibrate(
    pod_file: str,
    logs: tuple[str, ...],
    collective: str | None,
    system: str | None,
    one_domain: bool,
    any_device: bool,
    fresh: bool,
    overrides: tuple[str, ...],
    output: str | None,
    plot: str | None,
    force: bool,
    as_json: bool,
) -> None:
    """Fit a pod's runtime and network to measurements, and show how close it then comes.

    LOG is the output of nccl-tests or rccl-tests, one of their CSV or JSON exports, or a table
    with the columns gpus, collective, size_bytes and time_us.
    """
    from simcore import presets
    from simcore.analysis.calibration.points import gather
    from simcore.io.markers import with_checksum
    from simcore.io.overwrite import Guard
    from simcore.model.pod import with_fields

    pod_output, plot_output = _outputs(output, plot, Guard("calibrate", force, (pod_file, *logs)))
    pod = options.valid_pod(pod_file, overrides)
    points, warnings = gather(
        pod,
        logs,
        collective=collective,
        system=system,
        one_domain=one_domain,
        any_device=any_device,
    )
    warn(warnings)
    if output is not None and pod.name in presets.pod_names():  # it is no longer that preset
        pod = with_fields(pod, {"name": Path(output).stem})

    from simcore.analysis.calibration import calibrate, pod_text

    data = ", ".join(Path(log).name for log in logs).encode(errors="replace").decode()
    with progress_bar() as progress:
        calibrated = calibrate.calibrate(pod, points, data=data, fresh=fresh, progress=progress)
    warn(outliers := calibrated.outliers())
    if pod_output:
        pod_output.write(with_checksum("calibrate", pod_text.pod_text(calibrated)).encode())
    if plot_output:
        from simcore.reports.calibration_plot import plot as draw

        plot_output.write(draw(calibrated, Path(plot_output.path).suffix[1:].lower()))
    if as_json:
        print_json(calibrated.to_dict() | warnings_json(warnings + outliers))
        return
    _report(calibrated)
    say(f"\nWrote {output}." if output else "\nNothing was saved; -o FILE writes the fitted pod.")


def _outputs(output: str | None, plot: str | None, guard: "Guard") -> list["Output | None"]:
    if plot is not None and Path(plot).suffix.lower() not in _CHARTS:
        raise InputError(f"--plot {plot} names no format.", f"End it in {', '.join(_CHARTS)}.")
    if output and plot and os.path.realpath(output) == os.path.realpath(plot):
        raise InputError(f"-o and --plot both name {plot}.", "Choose another path for one.")
    return [None if path is None else guard.file(path) for path in (output, plot)]


def _report(calibrated: "Calibrated") -> None:
    from simcore.model.runtime import BOUNDS

    fit, errors = calibrated.fit, calibrated.errors()
    say(f"{calibrated.pod.name} against {counted(len(calibrated.points), 'measurement')}\n")
    rows = {
        "before the fit": errors["before"],
        "after": errors["after"],
        **{f"  {name}": summary for name, summary in calibrated.errors_by_collective().items()},
        "on held-out sizes": errors["held_out"],
    }
    print_table(
        ["Error in time", "median", "P90", "worst", "P90 from 64 MiB"],
        [
            (label, *map(_percent, (summary.median, summary.p90, summary.worst, summary.p90_large)))
            for label, summary in rows.items()
        ],
        text_columns=1,
    )
    say()
    changes = [
        (f"{name} ({fit.note(name)})" if fit.note(name) else name, f"{old:g}", f"{new:g}")
        for (name, old), (_, new) in zip(calibrated.start, fit.runtime, strict=True)
        if name in BOUNDS and name not in fit.undetermined
    ]
    if network := calibrated.network:
        for name, new in network.values.items():
            if name not in network.undetermined:
                label = f"scale_out.{name}" + " (at its bound)" * (name in network.at_bounds)
                changes.append((label, f"{network.start[name]:.3g}", f"{new:g}"))
    print_table(["Parameter", "from", "to"], changes, text_columns=1)
    if fit.bounded and len({point.case.gpus for point in calibrated.points}) == 1:
        say("\nOne GPU count cannot tell a launch from the steps; measure on 2 GPUs as well.")
    if len(fit.undetermined) == len(BOUNDS):
        say("\nThe runtime is left alone: only runs inside one pod can determine it.")
    elif fit.undetermined:
        left = (
            f"Not determined by these measurements, so left alone: {', '.join(fit.undetermined)}."
        )
        say(f"\n{click.wrap_text(left, 100)}")


def _percent(value: float | None) -> str:
    return "none" if value is None else f"{value:.1f} %"
