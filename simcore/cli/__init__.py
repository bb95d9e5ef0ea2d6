"""`simrun`. Each command has a module that parses, calls and prints, and imports only when run."""

import gc
import io
import os
import sys

import click

from simcore import __version__
from simcore.cli import (
    admin,
    calibrate,
    collective,
    compare,
    export,
    golden,
    inspect,
    job,
    presets,
    replay,
    report,
    run,
    scenario,
    schema,
    serve,
    show,
    signals,
    sweep,
    validate,
    workload,
)
from simcore.cli.options import as_flag
from simcore.cli.processes import command_line
from simcore.errors import spelling_options


@click.group(
    commands=[
        validate.validate,
        run.run,
        inspect.inspect,
        show.show,
        replay.replay,
        workload.workload,
        compare.compare,
        sweep.sweep,
        scenario.scenario,
        report.report,
        export.export,
        golden.golden,
        collective.collective,
        calibrate.calibrate,
        presets.presets,
        schema.schema,
        job.job,
        serve.serve,
        serve.worker,
        admin.admin,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 done; 1 the answer is no; 2 bad usage, or a file that cannot be read.",
)
@click.version_option(__version__, prog_name="simrun")
@click.pass_context
def simrun(context: click.Context) -> None:
    """Simulate a training workload on a GPU scale-up fabric."""
    context.with_resource(spelling_options(as_flag))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Start-up is most of a short run. Nothing here uses BLAS threads or pydantic's plugins, and
    # the collector would only walk the modules, again and again as they load and once more at exit.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    gc.set_threshold(200_000)
    try:
        with signals.unwinding():
            simrun(command_line(), prog_name="simrun")
    finally:
        gc.freeze()
