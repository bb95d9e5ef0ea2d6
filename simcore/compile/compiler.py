"""Compiles a workload, on a valid pod and mapping, into the engine's Program."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcore.compile.faults import port_surplus, schedule_faults
from simcore.compile.hardware import Hardware
from simcore.compile.network import Network
from simcore.compile.run_limits import iterations_to_run, refuse_overflow
from simcore.compile.schedules import Traffic, compile_communication
from simcore.compile.software import Software
from simcore.engine.program import JITTER_ONE, DurationShares, Op, ProcessSpec, Program, dtype_of
from simcore.model.arrays import Indices, Ints, pieces_of, unique_objects
from simcore.model.fold import Fold
from simcore.model.operations import NONE, Graph, OpType, work_of
from simcore.model.pod import DEFAULT_TFLOPS, Pod
from simcore.model.workload import Workload

if TYPE_CHECKING:
    from simcore.topology.wiring import Wiring

_FOREVER_PS = 2**62


class Compiled(NamedTuple):
    program: Program
    fold: Fold  # all that follows is of its representatives
    process_of: Ints  # of each of those
    nics: Ints  # for each NIC of the Program, a row of the real ones that it stands for
    hardware: Hardware
    algorithms: NDArray[np.int8]  # of each match
    protocols: NDArray[np.int8]  # likewise
    ops: int  # in one iteration, over all ranks
    traffic: Traffic
    iteration_ps: float  # roughly: of the busiest rank, if nothing overlapped
    wiring: "Wiring | None" = None  # that the Program's links are of


def compile_program(
    pod: Pod,
    fold: Fold,
    gpus: Ints,
    *,
    pull: bool,
    until_ps: int | None,
    model_version: int,
) -> Compiled:
    """Logical process i is GPU i, and rank r runs on `gpus[r]`. The NICs follow.

    A folded Program has only the representatives' GPUs and NICs. That of a pod with a fabric has
    no NICs, and still needs `links.with_links`.
    """
    workload, hardware = fold.workload, Hardware.of(pod)
    software = (
        Software(
            hardware,
            dict(pod.runtime),
            pull=pull,
            first_model=model_version == 1,
            protocols=workload.protocols,
        )
        if pod.runtime
        else None
    )
    network = Network.of(pod)
    used = gpus[fold.representatives]
    process_of = np.arange(len(used)) if fold.digits else used
    across = None
    if network and software and model_version > 1:
        from simcore.compile.network_software import NetworkSoftware

        across = NetworkSoftware(pod, software)
    switch_of = None
    if pod.fabric and hardware.reduction:
        from simcore.compile.links import under_one_switch

        switch_of = under_one_switch(pod)[gpus]
    communication = compile_communication(
        fold, process_of, gpus, hardware, software, network, across, switch_of, pull=pull
    )

    # Ranks that share their rows in the workload share them in the Program too.
    graphs, graph_of = unique_objects(_lowered_alike(workload))
    ops, jitters, followers, first_op, first_follower = _lower(graphs)

    # So do their durations.
    distinct_ranks, distinct_of = np.unique(workload.identical_ranks(), return_inverse=True)
    op_counts = np.array([len(rank.graph.ops) for rank in workload.per_rank])
    bounds = np.cumsum([0, *op_counts[distinct_ranks]])
    durations_ps = np.empty(bounds[-1], np.int64)
    timed = pieces_of(durations_ps, bounds)
    shares = np.zeros(len(durations_ps) if workload.kernels else 0, dtype_of(DurationShares))
    work_ps = _work_times_ps(pod, workload)
    for index, rank in enumerate(fold.representatives[distinct_ranks].tolist()):
        timed[index][:] = _durations(pod, fold.whole, rank)
        if workload.kernels:
            rows, work = work_of(fold.whole.per_rank[rank])
            refuse_overflow(fold.whole, rank, work_ps[work].max(initial=0))
            whole_ps, memory_ps, host_ps = np.rint(work_ps[work]).astype(np.int64).T
            rows += bounds[index]
            durations_ps[rows], shares["host_ps"][rows] = whole_ps, host_ps
            shares["memory_ps"][rows] = np.minimum(memory_ps, whole_ps - host_ps)

    processes = np.zeros(pod.gpu_total, dtype_of(ProcessSpec))
    processes["ports"] = hardware.ports
    processes["port_Bps"] = hardware.port_Bps
    processes["memory_Bps"] = hardware.memory_Bps
    changes, processes["first_change"] = schedule_faults(pod, hardware)
    classes = communication.arrays["classes"]
    if pod.fabric:  # each route has its latency, and requests take no bandwidth
        classes["latency_ps"], classes["request_cls"] = 0, -1
    elif model_version > 1:
        classes["port_surplus"] = port_surplus(pod, hardware, classes)
    for field, column in {
        "rank": np.arange(workload.ranks),
        "first_op": first_op[graph_of],
        "first_follower": first_follower[graph_of],
        "ops": op_counts,
        "streams": np.array([g.ops["stream"].max(initial=NONE) + 1 for g in graphs])[graph_of],
        "first_duration": bounds[distinct_of],
        "first_participant": communication.first_participant,
    }.items():
        processes[field][used] = column
    job_of = np.zeros(pod.gpu_total, np.int32)
    for index, (job, ranks) in enumerate(zip(workload.jobs, workload.job_ranks, strict=True)):
        own = used[ranks]
        job_of[own], processes["rank"][own] = index, ranks - ranks[0]
        processes["start_ps"][own] = job.start_ps
        processes["iterations"][own] = job.repeat if until_ps is None else 0
    if network and not network.on_links:
        processes = network.with_nics(processes, no_change=len(changes) - 1)

    traffic, sending_ps = communication.traffic, communication.sending_ps
    iterations = iterations_to_run(
        fold, [timed[index] for index in distinct_of], sending_ps, traffic.sent_bytes, until_ps
    )
    program = Program(
        processes=processes,
        ops=ops,
        jitters=jitters,
        followers=followers,
        durations_ps=durations_ps,
        **communication.arrays,
        shares=shares,
        changes=changes,
        jobs=len(workload.jobs) or 1,
        job_of=job_of,
        iterations=iterations,
        stop_ps=_FOREVER_PS if until_ps is None else until_ps,
    )
    nics = np.arange(len(processes) - pod.gpu_total)[:, None]
    if fold.digits:
        program, nics = _without_images(program, gpus[fold.images], network)
    compute_ps = np.array([durations.sum(dtype=float) for durations in timed])[distinct_of]
    return Compiled(
        program=program,
        fold=fold,
        process_of=process_of,
        nics=nics,
        hardware=hardware,
        algorithms=communication.algorithms,
        protocols=communication.protocols,
        ops=len(program.participant_of),
        traffic=traffic,
        iteration_ps=float((compute_ps + sending_ps + communication.waiting_ps).max()),
    )


def _without_images(program: Program, gpus: Ints, network: Network | None) -> tuple[Program, Ints]:
    """Keeps the first GPU of each row of `gpus`, and its NIC. Also returns the NICs' images."""
    real = program.processes
    images = np.concatenate([gpus, real["nic"][gpus]]) if network else gpus
    processes = real[images[:, 0]]
    if network:
        processes["nic"][: len(gpus)] = len(gpus) + np.arange(len(gpus))
    folded = replace(
        program,
        processes=processes,
        copies=gpus.shape[1],
        real_processes=len(real),
        images=images.astype(np.int32).ravel(),
        image_domains=real["domain"][gpus].astype(np.int32).ravel(),
    )
    return folded, images[len(gpus) :] - program.first_nic


def _lowered_alike(workload: Workload) -> list[Graph]:
    """For each rank a graph that lowers as its own does: sizes and names make no difference."""
    latest: dict[tuple[int, int], Graph] = {}
    representative = {}
    for graph in workload.users:
        edges = id(graph.after_start), id(graph.after)
        if edges not in latest or any(
            (graph.ops[key] != latest[edges].ops[key]).any() for key in ("stream", "jitter", "type")
        ):
            latest[edges] = graph
        representative[graph] = latest[edges]
    return [representative[rank.graph] for rank in workload.per_rank]


def _lower(graphs: list[Graph]) -> tuple[NDArray[np.void], Ints, Indices, Ints, Ints]:
    """The engine's rows, jitters and followers, and where each graph's rows and followers start."""
    first_op = np.cumsum([0, *(len(graph.ops) + 1 for graph in graphs)])
    first_follower = np.cumsum([0, *(len(graph.after) for graph in graphs)])
    ops, jitters = np.zeros(first_op[-1], dtype_of(Op)), np.zeros(first_op[-1], np.int64)
    followers = np.empty(first_follower[-1], np.int32)
    for graph, first, edge in zip(graphs, first_op, first_follower, strict=False):
        count, waits = len(graph.ops), np.diff(graph.after_start)
        rows = ops[first : first + count + 1]
        rows["stream"][:-1], rows["waits"][:-1] = graph.ops["stream"], waits
        kind = graph.ops["type"]
        rows["work"][:-1] = (kind == OpType.COMPUTE.value) + 2 * (kind == OpType.UNSIMULATED.value)
        rows["first_follower"][1:] = np.cumsum(np.bincount(graph.after, minlength=count))
        if graph.ops["jitter"].any():  # zeros that are never written take no memory
            jitters[first : first + count] = np.rint(graph.ops["jitter"] * JITTER_ONE)
        waiter = np.repeat(np.arange(count), waits)
        followers[edge : edge + len(waiter)] = waiter[np.argsort(graph.after, kind="stable")]
    return ops, jitters, followers, first_op, first_follower


def _work_times_ps(pod: Pod, workload: Workload) -> NDArray[np.float64]:
    if not workload.kernels:
        return np.empty((0, 3))
    from simcore.compile.kernel_times import work_times_ps  # only kernels need it

    with np.errstate(over="ignore"):
        return work_times_ps(pod.node, workload) / pod.node.speed_factor


def _durations(pod: Pod, workload: Workload, rank: int) -> Ints:
    """Only single IEEE operations, each correctly rounded, so every machine agrees."""
    graph, given_ps = workload.per_rank[rank].graph, workload.per_rank[rank].duration_ps
    ops, node = graph.ops, pod.node
    untimed = given_ps == NONE
    if node.speed_factor == 1 and not untimed.any():
        refuse_overflow(workload, rank, given_ps.max(initial=0))
        return given_ps
    scaled = (ops["type"] == OpType.COMPUTE) & (untimed | (node.speed_factor != 1))
    with np.errstate(over="ignore"):
        roofline_ps = np.maximum(
            ops["flops"] / (node.tflops or DEFAULT_TFLOPS), ops["bytes"] * 1e3 / node.hbm_bw_gbps
        )
        scaled_ps = np.where(untimed, roofline_ps, given_ps) / node.speed_factor
    refuse_overflow(workload, rank, np.where(scaled, scaled_ps, given_ps).max(initial=0))
    durations_ps = given_ps.copy()
    durations_ps[scaled] = np.rint(scaled_ps[scaled])
    return durations_ps
