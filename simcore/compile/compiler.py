"""Compiles a workload, on a valid pod and mapping, into the engine's Program."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simcore.compile.faults import port_surplus, schedule_faults
from simcore.compile.hardware import Hardware
from simcore.compile.network import Network
from simcore.compile.run_limits import iterations_to_run, refuse_overflow
from simcore.compile.schedules import Traffic, schedule
from simcore.compile.software import Software
from simcore.engine.program import JITTER_ONE, OP, PROCESS, Program
from simcore.model.arrays import pieces_of, unique_objects
from simcore.model.pod import DEFAULT_TFLOPS, Pod
from simcore.model.workload import NONE, Graph, Indices, Ints, OpType, Workload

_FOREVER_PS = 2**62


@dataclass(frozen=True, eq=False)
class Compiled:
    program: Program
    algorithms: NDArray[np.int8]  # of each meeting
    protocols: NDArray[np.int8]  # likewise
    ops: int  # in one iteration, over all ranks
    traffic: Traffic
    iteration_ps: float  # roughly: of the busiest rank, if nothing overlapped


def compile_program(
    pod: Pod,
    workload: Workload,
    gpus: Ints,
    *,
    pull: bool,
    until_ps: int | None,
    model_version: int,
) -> Compiled:
    """Logical process i is GPU i, and rank r runs on `gpus[r]`. The NICs follow."""
    hardware = Hardware.of(pod)
    software = Software(hardware, dict(pod.runtime), pull=pull) if pod.runtime else None
    network = Network.of(pod)
    schedules = schedule(workload, gpus, hardware, software, network, pull=pull)

    # Ranks that share their rows in the workload share them in the Program too.
    graphs, graph_of = unique_objects(_stand_ins(workload))
    ops, jitters, followers, first_op, first_follower = _lower(graphs)

    # So do their durations.
    twins, twin_of = np.unique(workload.twins(), return_inverse=True)
    op_counts = np.array([len(rank.graph.ops) for rank in workload.per_rank])
    bounds = np.cumsum([0, *op_counts[twins]])
    durations_ps = np.empty(bounds[-1], np.int64)
    timed = pieces_of(durations_ps, bounds)
    for rank, own in zip(twins.tolist(), timed, strict=True):
        own[:] = _durations(pod, workload, rank)

    processes = np.zeros(pod.gpu_total, PROCESS)
    processes["ports"] = hardware.ports
    processes["port_Bps"] = hardware.port_Bps
    processes["memory_Bps"] = hardware.memory_Bps
    changes, processes["first_change"] = schedule_faults(pod, hardware)
    if model_version > 1:
        schedules.classes["port_surplus"] = port_surplus(pod, hardware, schedules.classes)
    for field, column in {
        "rank": np.arange(workload.ranks),
        "first_op": first_op[graph_of],
        "first_follower": first_follower[graph_of],
        "ops": op_counts,
        "streams": np.array([g.ops["stream"].max(initial=NONE) + 1 for g in graphs])[graph_of],
        "first_duration": bounds[twin_of],
        "first_seat": schedules.first_seat,
    }.items():
        processes[field][gpus] = column
    if network:
        processes = network.with_nics(processes, no_change=len(changes) - 1)

    sent_bytes = schedules.traffic.sent_bytes
    iterations = iterations_to_run(
        workload, [timed[twin] for twin in twin_of], schedules.sending_ps, sent_bytes, until_ps
    )
    program = Program(
        processes=processes,
        ops=ops,
        jitters=jitters,
        followers=followers,
        durations_ps=durations_ps,
        seat_of=schedules.seat_of,
        seats=schedules.seats,
        roles=schedules.roles,
        stages=schedules.stages,
        rows=schedules.rows,
        classes=schedules.classes,
        changes=changes,
        iterations=iterations,
        stop_ps=_FOREVER_PS if until_ps is None else until_ps,
    )
    total = len(schedules.seat_of)
    compute_ps = np.array([durations.sum(dtype=float) for durations in timed])[twin_of]
    iteration_ps = float((compute_ps + schedules.sending_ps + schedules.waiting_ps).max())
    return Compiled(
        program, schedules.algorithms, schedules.protocols, total, schedules.traffic, iteration_ps
    )


def _stand_ins(workload: Workload) -> list[Graph]:
    """For each rank a graph that lowers as its own does: sizes and names make no difference."""
    latest: dict[tuple[int, int], Graph] = {}
    stand_in = {}
    for graph in workload.users:
        edges = id(graph.after_start), id(graph.after)
        if edges not in latest or any(
            (graph.ops[key] != latest[edges].ops[key]).any() for key in ("stream", "jitter", "type")
        ):
            latest[edges] = graph
        stand_in[graph] = latest[edges]
    return [stand_in[rank.graph] for rank in workload.per_rank]


def _lower(graphs: list[Graph]) -> tuple[NDArray[np.void], Ints, Indices, Ints, Ints]:
    """The engine's rows, jitters and followers, and where each graph's rows and followers start."""
    first_op = np.cumsum([0, *(len(graph.ops) + 1 for graph in graphs)])
    first_follower = np.cumsum([0, *(len(graph.after) for graph in graphs)])
    ops, jitters = np.zeros(first_op[-1], OP), np.zeros(first_op[-1], np.int64)
    followers = np.empty(first_follower[-1], np.int32)
    for graph, first, edge in zip(graphs, first_op, first_follower, strict=False):
        count, waits = len(graph.ops), np.diff(graph.after_start)
        own = ops[first : first + count + 1]
        own["stream"][:-1], own["waits"][:-1] = graph.ops["stream"], waits
        own["computes"][:-1] = graph.ops["type"] == OpType.COMPUTE.value
        own["first_follower"][1:] = np.cumsum(np.bincount(graph.after, minlength=count))
        if graph.ops["jitter"].any():  # zeros that are never written take no memory
            jitters[first : first + count] = np.rint(graph.ops["jitter"] * JITTER_ONE)
        waiter = np.repeat(np.arange(count), waits)
        followers[edge : edge + len(waiter)] = waiter[np.argsort(graph.after, kind="stable")]
    return ops, jitters, followers, first_op, first_follower


def _durations(pod: Pod, workload: Workload, rank: int) -> Ints:
    """Only single IEEE operations, each correctly rounded, so every machine agrees."""
    own = workload.per_rank[rank]
    ops, node = own.graph.ops, pod.node
    untimed = own.duration_ps == NONE
    if node.speed_factor == 1 and not untimed.any():
        refuse_overflow(workload, rank, own.duration_ps.max(initial=0))
        return own.duration_ps
    scaled = (ops["type"] == OpType.COMPUTE) & (untimed | (node.speed_factor != 1))
    with np.errstate(over="ignore"):
        roofline_ps = np.maximum(
            ops["flops"] / (node.tflops or DEFAULT_TFLOPS), ops["bytes"] * 1e3 / node.hbm_bw_gbps
        )
        scaled_ps = np.where(untimed, roofline_ps, own.duration_ps) / node.speed_factor
    refuse_overflow(workload, rank, np.where(scaled, scaled_ps, own.duration_ps).max(initial=0))
    durations_ps = own.duration_ps.copy()
    durations_ps[scaled] = np.rint(scaled_ps[scaled])
    return durations_ps
