from typing import TYPE_CHECKING, Any

import click

from simcore.cli import options
from simcore.cli.show import report
from simcore.cli.terminal import progress_bar

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

    from simcore.run.local_cores import LocalCores


@click.command()
@click.argument("pod_file", metavar="POD")
@click.argument("source", metavar="WORKLOAD")
@options.of_a_run
@options.algorithm_or_file
@click.option("--flows", is_flag=True, help="Record each transfer over a fabric, up to a million.")
@click.option("-o", "--output", metavar="FILE", help="Save the result as HDF5.")
@options.force
@options.reporting
@options.parallel_where_faster
@click.option(
    "--partition", is_flag=True, help="Split each run among the processes, even if that is slower."
)
@click.option(
    "--shortcuts/--no-shortcuts",
    default=True,
    help="Without them every transfer of every rank is simulated, to the same result.",
)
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
    flows: bool,
    overrides: tuple[str, ...],
    reading: dict[str, Any],
    output: str | None,
    force: bool,
    as_json: bool,
    partition: bool,
    shortcuts: bool,
    comm: "Intracomm | LocalCores | None",
) -> None:
    """Replay a workload on a pod.

    WORKLOAD is a workload file, PyTorch profiles or a Chakra trace (the folder or one rank's
    file), an AICB workload, or a bundled one: all-reduce, all-to-all, llm-144 or moe.
    """
    from simcore import api

    target = None
    if output is not None and (comm is None or comm.rank == 0):
        from simcore.io.overwrite import Guard

        target = Guard("run", force, (pod_file, source, mapping, algorithm)).file(output)
    pod = options.read_pod(pod_file, overrides)
    workload = api.load_workload(source, pod=pod, **reading)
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
            flows=flows,
            progress=progress,
            comm=comm,
            partition=partition,
            shortcuts=shortcuts,
        )
    if result is None:
        return
    if target:
        from simcore.results.result_file import write_result

        write_result(result, target)
    report(result, as_json=as_json)
