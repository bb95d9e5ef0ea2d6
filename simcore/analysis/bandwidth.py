"""One collective over a range of sizes, reported as nccl-tests does."""

from collections.abc import Callable, Sequence
from typing import Any

from simcore.api import load_workload, preferred, simulate
from simcore.bindings.nccl_tests.measurements import bus_factor
from simcore.compile.calibrated_range import caveats, network_caveat
from simcore.compile.hardware import Hardware
from simcore.errors import CodedWarning
from simcore.model.mapping import Mapping
from simcore.model.operations import Algorithm, CustomAlgorithm, OpType
from simcore.model.pod import Pod, with_fields
from simcore.results.result import Result


def time_collective(
    pod: Pod,
    collective: str,
    size: int,
    gpus: int,
    algorithm: str = "auto",
    mode: str = "push",
    engine: str = "rate",
    progress: Callable[[float, float], None] | None = None,
    pods: int = 1,
) -> Result:
    """One collective alone on the first GPUs, or on an equal number in each of so many `pods`.

    In sendrecv, each rank sends to the next.
    """
    ops: list[dict[str, Any]] = [{"type": collective, "algorithm": algorithm}]
    if collective == "sendrecv":
        ops = [{"type": "send", "src": i, "dst": (i + 1) % gpus, "after": []} for i in range(gpus)]
    if collective != "barrier":
        ops = [op | {"bytes": size} for op in ops]
    workload = load_workload({"name": collective, "ranks": gpus, "ops": ops})
    pod, placed = spread(pod, gpus, pods)
    mapping = Mapping(placed)
    return simulate(pod, workload, mode=mode, engine=engine, mapping=mapping, progress=progress)


def op_type(collective: str) -> OpType:
    """By a benchmark's name for it."""
    return OpType.SEND if collective == "sendrecv" else OpType[collective.upper()]


def spread(pod: Pod, gpus: int, pods: int) -> tuple[Pod, list[int]]:
    """So many copies of the pod, and the first GPUs of each. For one, the pod as it is."""
    if pods == 1:
        return pod, list(range(gpus))
    each, size = gpus // pods, pod.nodes * pod.node.gpu_count
    placed = [rank // each * size + rank % each for rank in range(gpus)]
    return with_fields(pod, {"scale_out.pods": pods}), placed


def sweep_caveats(
    pod: Pod, collective: str, sizes: Sequence[int], gpus: int, algorithm: str, mode: str
) -> Sequence[CodedWarning]:
    """The warnings that the runs of `measure` have, as one."""
    kind, given = op_type(collective), preferred(algorithm)
    requested = Algorithm.CUSTOM if isinstance(given, CustomAlgorithm) else given
    cases = [(kind, gpus, size, requested) for size in sizes]
    warnings = caveats(pod, Hardware.of(pod), cases, pull=mode == "pull")
    if pod.scale_out and gpus > pod.pod_nodes[0] * pod.node.gpu_count:
        warnings.append(network_caveat(pod.scale_out, blocks=bool(pod.fabric)))
    return warnings


def measure(
    pod: Pod,
    collective: str,
    sizes: Sequence[int],
    *,
    gpus: int,
    algorithm: str = "auto",
    mode: str = "push",
    engine: str = "rate",
    progress: Callable[[float, float], None] | None = None,
) -> list[dict[str, Any]]:
    """A row for each size."""
    rows: list[dict[str, Any]] = []
    work = [size + 1 if engine == "line" else 1 for size in sizes]

    def overall(done: float, now_us: float) -> None:
        if progress:
            progress((sum(work[: len(rows)]) + done * work[len(rows)]) / sum(work), now_us)

    for size in sizes:
        result = time_collective(pod, collective, size, gpus, algorithm, mode, engine, overall)
        algbw = size / result.sim_time_us / 1e3 if result.sim_time_us else 0.0
        rows.append(
            {
                "size_bytes": size,
                "time_us": result.sim_time_us,
                "algbw_GBps": algbw,
                "busbw_GBps": algbw * bus_factor(collective, gpus),
                "algorithm": next(iter(result.ops[0]["algorithms"]), "direct"),
                "protocol": next(iter(result.ops[0]["protocols"]), None),
            }
        )
    return rows
