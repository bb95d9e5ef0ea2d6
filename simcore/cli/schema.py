from typing import Literal

import click

from simcore.cli.terminal import print_json


@click.command()
@click.argument("kind", type=click.Choice(["pod", "workload", "mapping"], case_sensitive=False))
def schema(kind: Literal["pod", "workload", "mapping"]) -> None:
    """Print the JSON Schema of a file format, for an editor."""
    from simcore.schemas import json_schema

    print_json(json_schema(kind))
