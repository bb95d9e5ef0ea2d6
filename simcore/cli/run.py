import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from simcore.cli import options
from simcore.cli.show import report
from simcore.cli.terminal import progress_bar, warn

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


@click.command()
@click.argument("pod_file", metavar="POD")
@click.argument("source", metavar="WORKLOAD")
@options.mode
@options.seed
@options.seeds
@options.engine
@options.mapping
@options.until
@options.algorithm
@options.overrides
@options.reading
@click.option("-o", "--output", metavar="FILE", help="Save the result as HDF5.")
@options.reporting
@options.parallel
def run(
    pod_file: str,
    source: str,
    mode: str,
    seed: int,
    seeds: int,
    engine: str,
    mapping: str | None,
    until: str | None,
    algorithm: str,
    overrides: tuple[str, ...],
    reading: dict[str, Any],
    output: str | None,
    as_json: bool,
    comm: "Intracomm | None",
) -> None:
    """Replay a workload on a pod.

    WORKLOAD is a workload file, PyTorch profiles or a Chakra trace (the folder or one rank's
    file), an AICB workload, or a bundled one: all-reduce, all-to-all, llm-144 or moe.
    """
    from simcore import api

    if output is not None and (comm is None or comm.rank == 0):
        check_output(output)
    started = time.perf_counter()
    pod = options.read_pod(pod_file, overrides)
    workload = api.load_workload(source, **reading)
    reading_s = time.perf_counter() - started
    with progress_bar() as progress:
        result = api.simulate(
            pod,
            workload,
            mode=mode,
            seed=seed,
            seeds=seeds,
            engine=engine,
            mapping=mapping,
            until=until,
            algorithm=algorithm,
            progress=progress,
            comm=comm,
        )
    if result is None:
        return
    result.wall_s["preprocessing"] += reading_s
    if output is not None:
        result.save(output)
    if algorithm != "auto":
        from simcore.analysis.sweep.inert import cannot_matter

        warn(cannot_matter(["algorithm"], workload, result.workload.ranks).values())
    report(result, as_json=as_json)


def check_output(output: str) -> None:
    """A slip of the hand must not replace a pod, a workload or a trace."""
    from simcore.model.errors import InputError
    from simcore.model.files.atomic import check_writable

    check_writable(output)
    if os.path.isfile(output) and not output.lower().endswith((".h5", ".hdf5")):
        with Path(output).open("rb") as file:
            if file.read(4) not in (b"", b"\x89HDF"):
                raise InputError(
                    f"-o {output} would overwrite a file that is no result.", "Choose another path."
                )
