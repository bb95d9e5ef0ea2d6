from typing import Any

import click

from simcore.cli import options
from simcore.cli.terminal import print_json, print_table, progress_bar, say

# Spelt out so that --help need not import NumPy; a test holds them to the model's.
TYPES = (
    *("all_reduce", "all_gather", "reduce_scatter", "all_to_all"),
    *("broadcast", "reduce", "gather", "scatter", "barrier"),
)
ALGORITHMS = ("auto", "ring", "direct", "halving_doubling", "tree")


class _Name(click.Choice[str]):
    """Also takes `AllReduce`, `all-reduce` and nccl-tests' `alltoall`."""

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        letters = value.lower().replace("_", "").replace("-", "")
        known = {choice.replace("_", ""): choice for choice in self.choices}
        return super().convert(known.get(letters, value), param, ctx)


def _size(ctx: click.Context, param: click.Parameter, value: str) -> int:
    from simcore.model.limits import MAX_BYTES
    from simcore.model.units import format_size, parse_size

    try:
        size = parse_size(value, nccl=True)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    if size > MAX_BYTES:
        raise click.BadParameter(f"the limit is {format_size(MAX_BYTES)}")
    return size


@click.command()
@click.argument("pod_file", metavar="POD")
@click.argument("kind", metavar="TYPE", type=_Name(TYPES))
@click.option("-b", "--minbytes", default="8", callback=_size, metavar="SIZE", help="[default: 8]")
@click.option(
    "-e", "--maxbytes", default="8G", callback=_size, metavar="SIZE", help="[default: 8G]"
)
@click.option("-f", "--stepfactor", type=click.IntRange(2), default=2, show_default=True)
@click.option("-g", "--gpus", type=click.IntRange(1), help="[default: all of the pod's]")
@click.option("--algorithm", type=_Name(ALGORITHMS), default="auto", show_default=True)
@options.mode
@options.engine
@options.overrides
@options.reporting
def collective(
    pod_file: str,
    kind: str,
    minbytes: int,
    maxbytes: int,
    stepfactor: int,
    gpus: int | None,
    algorithm: str,
    mode: str,
    engine: str,
    overrides: tuple[str, ...],
    as_json: bool,
) -> None:
    """Time one collective over a range of sizes, as nccl-tests does.

    TYPE is all_reduce, all_gather, reduce_scatter, all_to_all, broadcast, reduce, gather, scatter
    or barrier. In sizes, K, M and G are powers of 2.
    """
    from simcore import api
    from simcore.analysis.bandwidth import measure
    from simcore.model.errors import ValidationError
    from simcore.model.pod import read_pod
    from simcore.model.units import format_size

    if minbytes > maxbytes:
        raise click.UsageError(f"-b ({minbytes} bytes) is larger than -e ({maxbytes} bytes).")
    pod = read_pod(pod_file, overrides)
    if violations := api.validate(pod):
        raise ValidationError(violations)
    gpus = gpus or pod.gpu_total
    if gpus > pod.gpu_total:
        raise click.UsageError(f"-g {gpus} is more than the {pod.gpu_total} GPUs of {pod.name}.")
    sizes = [0 if kind == "barrier" else minbytes]
    while kind != "barrier" and (larger := sizes[-1] * stepfactor or 1) <= maxbytes:
        sizes.append(larger)

    settings: dict[str, Any] = {"gpus": gpus, "mode": mode, "engine": engine}
    with progress_bar() as progress:
        rows = measure(pod, kind, sizes, algorithm=algorithm, progress=progress, **settings)
    if as_json:
        print_json({"pod": pod.name, "type": kind, **settings, "rows": rows})
        return
    say(f"{kind} on {gpus} GPUs of {pod.name}, {mode}, {engine} engine\n")
    print_table(
        ["size", "time (µs)", "algbw (GB/s)", "busbw (GB/s)", "algorithm"],
        [
            (
                format_size(row["size_bytes"]),
                *(f"{row[key]:,.2f}" for key in ("time_us", "algbw_GBps", "busbw_GBps")),
                row["algorithm"],
            )
            for row in rows
        ],
        text_columns=0,
    )
