"""A runtime's collectives between pods, against the closed forms of docs/model.md."""

import random
from dataclasses import replace

import pytest

import simcore
from simcore.analysis.bandwidth import measure
from simcore.api import replay
from simcore.model.pod import with_fields
from simcore.run.simulation import Simulation
from support import ENGINES, L_PS, MODES, US, collective, compute, pod, run, spans, workload

GIB = 2**30
NIC_GBPS = 50  # GB/s
KINDS = ["all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce", "barrier"]
RUNTIME = {"launch_us": 10, "ll_step_us": 1, "ll128_step_us": 2, "fill_us": 0, "copy_GBps": 50_000}
WIRE_US = 2 * 0.5 + L_PS / US + 2  # PCIe twice, the read, and the network
HOP_US = WIRE_US + 1 + 4  # with LL's step and the proxy
STEP_US = L_PS / US + 3 * 0.12 + 1  # the read, three crossings, and LL's step


def pods(count, gpus=4, nodes=1, *, reduction=False, **scale_out):
    """Switches with no spare ports, so that one pod's time is a low floor."""
    fields = {"nodes": nodes, "switch.radix": max(nodes * gpus, 2), "runtime": RUNTIME}
    fields["scale_out"] = {"pods": count, "efficiency": 1, "proxy_us": 4} | scale_out
    return with_fields(pod(gpus, reduction=reduction), fields)


def sent(result, gpus):
    """What GPU 0 sends inside its pod, and to the others."""
    row = result.bottlenecks.traffic_bytes[0]
    return row[:gpus].sum(), row[gpus:].sum()


@pytest.mark.parametrize(
    ("kind", "algorithm", "steps", "hops"),
    [
        ("all_gather", "auto", 31 - 8, 8),  # a block passes all 8 pods
        ("all_reduce", "ring", 62 - 16, 16),
        ("all_reduce", "auto", 2 * 3, 2 * 3),  # a chain of 4 and a tree of 8, up and down
        ("broadcast", "auto", 31 - 7, 7),
    ],
)
def test_a_small_collective_pays_every_hop(kind, algorithm, steps, hops):
    result = run(collective(kind, 8, algorithm), on=pods(8, tree_fill_us=0))
    assert result.sim_time_us == pytest.approx(10 + steps * STEP_US + hops * HOP_US, rel=0.005)


@pytest.mark.parametrize(
    ("kind", "algorithm", "count", "links", "nic"),
    [
        ("all_gather", "auto", 2, 7 / 8 * 3 / 4, 7 / 8 / 4),
        ("all_reduce", "ring", 3, 22 / 12 * 3 / 4, 22 / 12 / 4),
        ("all_reduce", "tree", 2, 2 * 3 / 4, 1 / 4),  # half of the buffer up, and half down
        ("all_reduce", "tree", 3, 2 * 3 / 4, 1.5 / 4),
        ("all_reduce", "tree", 9, 2 * 3 / 4, 2 / 4),
        ("all_reduce", "switch", 9, 5 / 4, 2 / 4),
    ],
)
def test_a_large_collective_loads_links_and_nics_as_its_algorithm_does(
    kind, algorithm, count, links, nic
):
    on = pods(count, reduction=True, nic_gbps=100, tree_efficiency=1)
    result = run(collective(kind, 8 * GIB, algorithm), on=on)
    assert sent(result, 4) == pytest.approx((links * 8 * GIB, nic * 8 * GIB), rel=1e-6)
    assert 1 < result.sim_time_us / (nic * 8 * GIB / 12.5e3) < 1.03


def test_shared_nics_and_a_protocols_flags_slow_a_ring():
    slow = {"runtime.simple_step_us": 20, "runtime.ll128_step_us": 0, "runtime.ll_step_us": 20}
    on, size = with_fields(pods(2, nics=2, ring_step_us=0), slow), 2**26
    result = run(collective("all_gather", size), on=on)
    assert list(result.ops[0]["protocols"]) == ["LL128"]
    streaming_ps = 7 / 8 * size / 2 / (NIC_GBPS * 120 / 128) * 1000
    assert result.bottlenecks.critical_path_ps["network"] == pytest.approx(streaming_ps, rel=0.01)


def test_auto_takes_what_nccl_has_for_the_layout():
    def chosen(kind, size, gpus, **fields):
        on = simcore.load_pod("h100-sxm", {"scale_out.pods": 32} | fields)
        op = collective(kind, size, groups=[list(range(0, 256, 8 // gpus))])
        (found,) = run(op, on=on).ops
        return (*found["algorithms"], *found["protocols"])

    assert chosen("all_reduce", 8, 1) == ("tree", "LL")
    assert chosen("all_reduce", 8, 1, **{"scale_out.transport": "efa"}) == ("tree", "Simple")
    assert chosen("all_reduce", 2**28, 8) == ("switch", "Simple")
    assert chosen("all_gather", 1024, 1) == ("halving_doubling", "Simple")  # PAT
    assert chosen("all_gather", 1024, 2) == ("ring", "LL")
    assert chosen("all_gather", 8 * GIB, 1) == ("ring", "Simple")


def test_the_proxy_serves_each_remote_peer_of_an_all_to_all():
    op = collective("all_to_all", 1200)
    slow, fast = (run(op, on=pods(3, proxy_us=us)).sim_time_us for us in (5, 0))
    assert slow - fast == pytest.approx(8 * 5)


@pytest.mark.parametrize("algorithm", ["ring", "tree", "switch"])
@pytest.mark.parametrize("late", range(6))
def test_nobody_ends_an_all_reduce_before_the_last_has_come(algorithm, late):
    op = collective("all_reduce", 4096, algorithm, groups=[[3, 0, 4, 1, 5, 2]])
    result = run(compute(1000, ranks=[late]), op, on=pods([3, 1, 2], 1, 3, reduction=True))
    assert all(spans(result, rank)[-1][1] > 1010 * US for rank in range(6))


@pytest.mark.parametrize("kind", KINDS[:5])
def test_the_engines_agree(kind):
    on = pods([2, 1, 2], 2, 2, nics=1)
    rate, line = (run(collective(kind, 3_000_001), on=on, engine=engine) for engine in ENGINES)
    assert rate.sim_time_us == pytest.approx(line.sim_time_us, rel=0.01)


@pytest.mark.parametrize("kind", ["all_reduce", "all_gather"])
def test_a_collective_over_thousands_of_ranks_folds_into_one(kind):
    on = simcore.load_pod("h100-sxm", {"scale_out.pods": 256})
    compiled = Simulation(on, workload(collective(kind, GIB), ranks=2048)).compiled
    assert compiled.program.copies == 2048


@pytest.mark.parametrize("seed", range(60))
def test_a_slower_network_in_place_of_links_never_makes_a_collective_faster(seed):
    draw = random.Random(seed)
    name, most = draw.choice(
        [("gb200-nvl72", 18), ("h100-sxm", 8), ("a100-sxm", 2), ("b200-sxm", 4), ("ualink-72", 9)]
    )
    nodes = draw.randint(2, most)
    whole = simcore.load_pod(name, {"nodes": nodes, "limits": "extended"})
    each = draw.randint(1, nodes - 1)
    pieces = [each] * (nodes // each) + [nodes % each] * (nodes % each > 0)
    kind, algorithm = draw.choice(KINDS), draw.choice(["auto", "auto", "ring"])
    mode, sizes = draw.choice(MODES), [int(2 ** draw.uniform(3, 33)) for _ in range(3)]
    network = {"pods": pieces, "transport": draw.choice(["infiniband", "roce", "efa", "tcp"])}
    fast, slow = ({"scale_out": network | {"nic_gbps": gbps}} for gbps in (400, 100))
    inside, cut, slower = (
        measure(on, kind, sizes, gpus=whole.gpu_total, algorithm=algorithm, mode=mode)
        for on in (whole, with_fields(whole, fast), with_fields(whole, slow))
    )
    for a, b, c in zip(inside, cut, slower, strict=True):
        assert a["time_us"] < b["time_us"] <= c["time_us"] * 1.005  # the closed form is that close


def test_a_result_of_the_first_model_is_replayed_by_its_two_levels():
    size, on = GIB, pods(2)
    work = workload(collective("all_reduce", size), ranks=8)
    result = replace(Simulation(on, work, model_version=1).run(), model_version=1)
    assert sent(result, 4) == (2 * 3 * size // 4, size // 4)
    assert replay(result, None, None).digest == result.digest != simcore.simulate(on, work).digest
