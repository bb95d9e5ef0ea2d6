from dataclasses import replace

import pytest

import simcore
from simcore.analysis.bandwidth import time_collective
from simcore.cluster.jobs import DURATION, ITERATIONS, WORKLOAD
from simcore.cluster.nodes import Node
from simcore.errors import LimitError
from simcore.model.pod import with_fields
from simcore.scenario.job_workloads import WorkloadResolver
from simcore.scenario.replica_cost import PlacedPod, ReplicaCosts
from support import collective, compute, workload

GIB = 2**30
DEFAULT = WorkloadResolver().of({})
SMALL = WorkloadResolver(workload(collective("all_reduce", "1MiB"))).of({})


def trays(count, clique="rack", **more):
    return [Node(f"{clique}-{i}", 4, "NVIDIA GB200", clique, **more) for i in range(count)]


def placed(nodes, domain=None, gpus=None):
    return [PlacedPod(node, gpus or node.gpus, gpus or node.gpus, domain) for node in nodes]


def says(cost, text):
    return any(text in warning for warning in cost.warnings)


def bounds_us(link_GBps, nic_GBps):
    """Of a 1 GiB all-reduce on 4 nodes of 4 GPUs: with a ComputeDomain, and without.

    In a ring of n, each GPU sends 2(n-1)/n of the buffer. Without a domain each of a node's m GPUs
    has 1/m of it for a ring over the p nodes, on its own NIC, and NVLink's part overlaps that.
    """
    n, p, m = 16, 4, 4
    return 2 * (n - 1) / n * GIB / link_GBps / 1e3, 2 * (p - 1) / p * GIB / m / nic_GBps / 1e3


@pytest.mark.parametrize("mode", ["push", "pull"])
def test_on_an_ideal_pod_both_ways_are_near_their_bounds(mode):
    network = {"nics": 8, "nic_gbps": 400}
    ideal = simcore.load_pod("ualink-72", {"runtime": None, "scale_out": network})
    replicas = ReplicaCosts(ideal, mode=mode)
    inside, outside = (replicas.cost(placed(trays(4), name), DEFAULT) for name in ("cd", None))
    assert (inside.transport, outside.transport) == ("nvlink", "infiniband")
    for cost, bound_us in zip((inside, outside), bounds_us(400, 50), strict=True):
        assert bound_us <= cost.sim_time_us <= 1.1 * bound_us


def test_on_gb200_both_ways_are_near_their_bounds():
    """On NVLink the bound is that of the rate which headers and NCCL's protocol leave."""
    runtime = simcore.load_pod("gb200-nvl72").runtime
    ring = WorkloadResolver(workload(collective("all_reduce", GIB, "ring"))).of({})
    inside_us, outside_us = bounds_us(900 * 128 / 144 * runtime.simple_efficiency, 50)
    assert (
        inside_us
        <= ReplicaCosts().cost(placed(trays(4), "cd"), ring).sim_time_us
        <= 1.1 * inside_us
    )
    across_us = ReplicaCosts().cost(placed(trays(4)), DEFAULT).sim_time_us
    ring_us = outside_us * (15 / 16) / (3 / 4)  # through all 16 ranks, not over 4 trays
    assert ring_us <= across_us <= 1.1 * ring_us


@pytest.mark.parametrize("engine", ["rate", "line"])
def test_inside_a_domain_it_is_a_run_on_the_preset(engine):
    cost = ReplicaCosts(engine=engine).cost(placed(trays(4), "cd"), SMALL)
    direct = time_collective(
        simcore.load_pod("gb200-nvl72"), "all_reduce", 2**20, 16, engine=engine
    )
    assert cost.result.digest == direct.digest
    assert cost.warnings == ()


def test_a_domain_needs_the_same_compute_domain_and_the_same_clique():
    a, b = trays(3, "a"), trays(2, "b")
    pods = placed([a[0], b[0], a[1]], "cd") + placed([a[2]], "other") + placed([b[1]])
    cost = ReplicaCosts().cost(pods, SMALL)
    assert cost.result.pod.pod_nodes == (2, 1, 1, 1)
    assert list(cost.result.mapping)[::4] == [0, 8, 4, 12, 16]
    assert says(cost, "ComputeDomain cd are in 2 physical NVLink domains")


def test_pods_of_one_node_use_its_nvlink():
    cost = ReplicaCosts().cost(placed(trays(1) * 2, gpus=2), SMALL)
    assert (cost.transport, list(cost.result.mapping)) == ("nvlink", [0, 1, 2, 3])


@pytest.mark.parametrize(
    ("nics", "gpus", "gbps"), [(4, 4, 400), (4, 2, 200), (1, 2, 50), (2, 3, 150), (8, 1, 200)]
)
def test_a_replica_has_its_share_of_the_nics(nics, gpus, gbps):
    cost = ReplicaCosts().cost(placed(trays(2, nics=nics, nic_gbps=100), gpus=gpus), DEFAULT)
    bound_us = GIB / (gbps / 8) / 1e3  # between two nodes, each sends the whole buffer once
    assert bound_us <= cost.sim_time_us <= 1.1 * bound_us


@pytest.mark.parametrize(("model", "GBps"), [("A100 PCIe", 31.5), ("H100 PCIe", 63)])
def test_a_node_without_nvlink_uses_pcie(model, GBps):
    cost = ReplicaCosts().cost(placed([Node("n", 4, model, nvlink=False)]), DEFAULT)
    bound_us = 2 * 3 / 4 * GIB / GBps / 1e3
    assert cost.transport == "pcie"
    assert bound_us < cost.sim_time_us < 1.45 * bound_us  # headers, and NCCL's efficiency


def test_a_job_on_unlike_nodes_has_the_slowest_figures():
    fast = Node("fast", 8, "NVIDIA H100", nics=8, nic_gbps=400)
    slow = Node("slow", 8, "NVIDIA A100", nics=2, nic_gbps=25, transport="tcp")
    mixed = ReplicaCosts().cost(placed([fast, slow]), SMALL)
    alike = ReplicaCosts().cost(placed([replace(slow, name="other"), slow]), SMALL)
    assert (mixed.transport, mixed.result.pod.limits) == ("tcp", "extended")
    assert mixed.result.digest == alike.result.digest
    assert says(mixed, "slowest: NVIDIA A100")


def test_nodes_with_unlike_numbers_of_ranks():
    a, b = trays(2, nics=1, nic_gbps=400)
    cost = ReplicaCosts().cost(placed([a], gpus=1) + placed([b], gpus=3), SMALL)
    network = cost.result.pod.scale_out
    assert list(cost.result.mapping) == [0, 3, 4, 5]
    assert (network.nics, network.nic_gbps) == (3, 100)
    assert not says(cost, "idle")


def test_the_users_pod_counts():
    faulty = with_fields(simcore.load_pod("ualink-8"), {"faults": [{"gpu": 7, "lanes": 1}]})
    cost = ReplicaCosts(faulty).cost(
        placed([Node(name, 2, "T4", nvlink=False) for name in "ab"]), SMALL
    )
    assert cost.result.pod.gpu_GBps == 400
    for text in ("fabric of ualink-8", "faults of single GPUs", "no scale_out block"):
        assert says(cost, text)


def test_jobs_of_no_gpu_and_of_one():
    (node,) = trays(1)
    none = ReplicaCosts().cost([PlacedPod(node, 0, 1)], WorkloadResolver().of({DURATION: "1h"}))
    assert (none.transport, none.sim_time_us, none.result) == ("none", 3.6e9, None)
    step = WorkloadResolver(workload(compute(250), collective("all_reduce", GIB), tokens=100)).of(
        {}
    )
    one = ReplicaCosts().cost([PlacedPod(node, 0, 0), PlacedPod(node, 1, 1)], step)
    assert (one.transport, one.sim_time_us, one.tokens_per_s) == ("none", 250, 400_000)
    lonely = WorkloadResolver().of({}, [["sendrecv_perf"]])
    assert ReplicaCosts().cost([PlacedPod(node, 1, 1)], lonely).sim_time_us == 0


def test_processes_and_gpus_may_differ():
    (node,) = trays(1)
    few = ReplicaCosts().cost([PlacedPod(node, 4, 2)], SMALL)
    assert few.result.workload.ranks == 2
    assert says(few, "No process uses 2 of the job's 4 GPUs")
    assert says(ReplicaCosts().cost([PlacedPod(node, 2, 8)], SMALL), "more processes than GPUs")
    threaded = WorkloadResolver().of({}, [["all_reduce_perf", "-g", "4"]])
    assert ReplicaCosts().cost([PlacedPod(node, 4, 1)], threaded).result.workload.ranks == 4


def test_like_replicas_are_simulated_once_however_long_they_run():
    replicas, resolver = ReplicaCosts(), WorkloadResolver()
    once, long, timed = (
        replicas.cost(placed(trays(2, rack), rack), resolver.of({WORKLOAD: "moe"} | more))
        for rack, more in (("a", {}), ("b", {ITERATIONS: "1000000"}), ("c", {DURATION: "3h"}))
    )
    assert once.result is long.result is timed.result
    assert long.sim_time_us == pytest.approx(10**6 * once.sim_time_us)
    assert (timed.sim_time_us, timed.iteration_us) == (3 * 3.6e9, once.sim_time_us)
    other_seed = ReplicaCosts(seed=1).cost(placed(trays(2), "a"), resolver.of({WORKLOAD: "moe"}))
    assert other_seed.result.digest != once.result.digest


def test_a_sweep_takes_as_long_as_its_runs_one_by_one():
    script = "all_reduce_perf -b 1M -e 64M -f 8 -n 100 -w 5; sendrecv_perf -b 8M -e 8M -n 3 -w 0"
    cost = ReplicaCosts().cost(
        placed(trays(2), "cd"), WorkloadResolver().of({}, [["sh", "-c", script]])
    )
    rack = simcore.load_pod("gb200-nvl72")
    runs = [("all_reduce", 2**power, 205) for power in (20, 23, 26)] + [("sendrecv", 2**23, 6)]
    expected = sum(n * time_collective(rack, kind, size, 8).sim_time_us for kind, size, n in runs)
    assert cost.sim_time_us == pytest.approx(expected, rel=1e-3)


def test_a_replica_past_the_limit():
    with pytest.raises(LimitError, match="131,076 GPUs"):
        ReplicaCosts().cost(placed(trays(32_769)), SMALL)
