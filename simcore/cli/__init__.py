"""`simrun`. Each command has a module that parses, calls and prints, and imports only when run."""

import io
import sys
from collections import UserDict
from importlib import import_module
from typing import Any

import click

from simcore import __version__
from simcore.cli import signals
from simcore.cli.options import as_flag
from simcore.cli.processes import command_line
from simcore.errors import spelling_options

_MODULES = {
    name: name
    for name in (
        *("validate", "run", "inspect", "show", "replay", "workload", "compare", "sweep"),
        *("scenario", "report", "export", "golden", "collective", "calibrate", "presets"),
        *("schema", "job", "serve", "admin", "predict", "plan", "map", "study"),
    )
} | {"worker": "serve"}


class _Commands(UserDict[str, Any]):
    """Holds each command's module by name, and imports it when click looks the command up."""

    def __getitem__(self, name: str) -> Any:
        try:
            return getattr(import_module(f"simcore.cli.{self.data[name]}"), name)
        except KeyboardInterrupt as stop:  # click would print "Aborted!"
            sys.exit(signals.exit_status(stop))


@click.group(
    commands=_Commands(_MODULES),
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
    with signals.unwinding():
        simrun(command_line(), prog_name="simrun")
