from typing import Any

import click

from simcore.cli import options
from simcore.cli.terminal import print_json, print_table, progress_bar, say, warn
from simcore.errors import InputError, warnings_json
from simcore.limits import MAX_BYTES
from simcore.units import counted

# Spelt out so that --help need not import NumPy; a test holds them to the model's.
TYPES = (
    *("all_reduce", "all_gather", "reduce_scatter", "all_to_all"),
    *("broadcast", "reduce", "gather", "scatter", "barrier", "sendrecv"),
)


@click.command()
@click.argument("pod_file", metavar="POD")
@click.argument("kind", metavar="TYPE", type=options.Name(TYPES))
@click.option("-b", "--minbytes", default="8", metavar="SIZE", show_default=True)
@click.option("-e", "--maxbytes", default="8G", metavar="SIZE", show_default=True)
@click.option("-f", "--stepfactor", type=click.IntRange(2), default=2, show_default=True)
@click.option("-g", "--gpus", type=click.IntRange(1), help="[default: all of the pod's]")
@options.algorithm_or_file
@options.mode
@options.engine
@options.overrides
@options.reporting
def collective(
    pod_file: str,
    kind: str,
    minbytes: str,
    maxbytes: str,
    stepfactor: int,
    gpus: int | None,
    algorithm: str,
    mode: str,
    engine: str,
    overrides: tuple[str, ...],
    as_json: bool,
) -> None:
    """Time one collective over a range of sizes, as nccl-tests does.

    TYPE is all_reduce, all_gather, reduce_scatter, all_to_all, broadcast, reduce, gather, scatter,
    barrier or sendrecv. In sizes, K, M and G are powers of 2.
    """
    from simcore.analysis.bandwidth import measure, sweep_caveats
    from simcore.model.pod import SOFTWARE
    from simcore.units import format_size

    sizes = [0] if kind == "barrier" else _size_range(minbytes, maxbytes, stepfactor)
    pod = options.valid_pod(pod_file, overrides)
    gpus = gpus or pod.gpu_total
    if gpus > pod.gpu_total:
        raise InputError(f"-g {gpus} is more than the {pod.gpu_total} GPUs of {pod.name}.")
    if kind == "sendrecv" and (gpus == 1 or algorithm not in ("auto", "direct")):
        raise InputError("sendrecv needs two GPUs, and takes no --algorithm.")

    settings: dict[str, Any] = {
        "gpus": gpus,
        "mode": mode,
        "engine": engine,
        "algorithm": algorithm,
    }
    with progress_bar() as progress:
        rows = measure(pod, kind, sizes, progress=progress, **settings)
    warn(warnings := sweep_caveats(pod, kind, sizes, gpus, algorithm, mode))
    if as_json:
        about = {"pod": pod.name, "software": pod.software, "type": kind}
        print_json({**about, **settings, "rows": rows, **warnings_json(warnings)})
        return
    say(
        f"{kind} on {counted(gpus, 'GPU')} of {pod.name}, {SOFTWARE[pod.software]}, {mode}, "
        f"{engine} engine\n"
    )
    print_table(
        ["size", "time (µs)", "algbw (GB/s)", "busbw (GB/s)", "algorithm"],
        [
            (
                format_size(row["size_bytes"]),
                *(f"{row[key]:,.2f}" for key in ("time_us", "algbw_GBps", "busbw_GBps")),
                ", ".join(filter(None, (row["algorithm"], row["protocol"]))),
            )
            for row in rows
        ],
        text_columns=0,
    )


def _size_range(smallest: str, largest: str, factor: int) -> list[int]:
    """The sizes that `-b smallest -e largest -f factor` gives."""
    from simcore.units import format_size, parse_size

    try:
        first, last = parse_size(smallest, nccl=True), parse_size(largest, nccl=True)
    except ValueError as error:
        raise InputError(f"-b or -e: {error}.", "Write a size such as 512, 64K or 8G.") from None
    if first > last:
        raise InputError(f"-b {smallest} is larger than -e {largest}.", "Raise -e or lower -b.")
    if last > MAX_BYTES:
        raise InputError(f"-e {largest} is too large.", f"Use {format_size(MAX_BYTES)} or less.")
    sizes = [first]
    while (larger := sizes[-1] * factor or 1) <= last:
        sizes.append(larger)
    return sizes
