"""Several pods on a network, against the closed forms of docs/model.md."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import simcore
from simcore.model.pod import with_fields
from support import (
    ENGINES,
    L_PS,
    MODES,
    US,
    collective,
    compute,
    pod,
    run,
    run_in_partitions,
    send,
    spans,
    traffic,
    workload,
)

engines = pytest.mark.parametrize("engine", ENGINES)
modes = pytest.mark.parametrize("mode", MODES)

SIZE = 2_560_000  # 10,000 lines
PCIE_PS, NETWORK_PS = US // 2, 2 * US
BYTE_PS = 20  # at 400 Gb/s
SHARED = ["all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce"]


def pods(count=2, gpus=4, nodes=1, on=None, **scale_out):
    fields = {"nodes": nodes, "switch.radix": nodes * gpus}
    fields["scale_out"] = {"pods": count, "efficiency": 1} | scale_out
    return with_fields(on or pod(gpus), fields)


def network_bytes(result):
    """Row i, column j: from GPU i to GPU j, where those are in different pods."""
    domain = np.repeat(range(result.pod.pod_total), np.array(result.pod.pod_nodes))
    domain = domain.repeat(result.pod.node.gpu_count)
    return result.bottlenecks.traffic_bytes * (domain[:, None] != domain)


@engines
@modes
@pytest.mark.parametrize(
    ("scale_out", "byte_ps", "pcie_ps", "network_ps"),
    [
        ({}, BYTE_PS, PCIE_PS, NETWORK_PS),
        ({"pcie_GBps": 25}, 40, PCIE_PS, NETWORK_PS),
        ({"nics": 8, "pcie_GBps": 500}, 10, PCIE_PS, NETWORK_PS),  # two for each GPU
        ({"transport": "roce", "efficiency": None}, 20 * 4178 / 4096, PCIE_PS, 3 * US),
        ({"transport": "tcp", "pcie_GBps": 50}, 40, 2 * PCIE_PS, 25 * US),  # PCIe twice
        ({"latency_us": 0.01, "pcie_delay_ns": 3}, BYTE_PS, 3000, 10_000),  # below a crossing
    ],
)
def test_a_lone_transfer(engine, mode, scale_out, byte_ps, pcie_ps, network_ps):
    result = run(send(1, 6, SIZE), on=pods(**scale_out), engine=engine, mode=mode)
    received_ps = 2 * pcie_ps + L_PS + SIZE * byte_ps + network_ps
    assert 0 <= spans(result, 6)[0][1] - received_ps <= 3 * 256 * byte_ps
    assert spans(result, 1)[0][1] == spans(result, 6)[0][1] + network_ps
    assert (result.transfers, result.bytes_moved) == (1, SIZE)
    assert result.bottlenecks.network["bytes"] == network_bytes(result)[1, 6] == SIZE
    assert result.bottlenecks.critical_path_ps["network"] == pytest.approx(SIZE * byte_ps, 1e-3)
    assert result.utilisation["port_out"]["max"] == 0


@engines
@pytest.mark.parametrize(
    ("nics", "pairs", "sharing"),
    [
        (4, [(0, 4), (1, 5)], 1),
        (2, [(0, 4), (1, 6)], 2),  # GPUs 0 and 1 send through one NIC
        (2, [(0, 4), (2, 5)], 2),  # GPUs 4 and 5 receive through one
        (2, [(0, 4), (2, 6), (4, 0)], 1),  # each direction has the full rate
        (1, [(0, 4), (1, 5), (2, 6), (3, 7)], 4),
    ],
)
def test_a_nic_is_shared_by_whatever_crosses_it(engine, nics, pairs, sharing):
    sends = [send(*pair, SIZE, after=[]) for pair in pairs]
    result = run(*sends, on=pods(nics=nics), engine=engine)
    assert result.sim_time_ps == pytest.approx(sharing * SIZE * BYTE_PS + 6 * US, rel=1e-3)


@engines
@modes
def test_what_stays_inside_a_pod_does_not_notice_the_others(engine, mode):
    on, work = traffic.busy_job(1)
    joined = with_fields(on, {"scale_out.pods": 3})
    alone, among = (
        simcore.simulate(
            each, work.for_gpus(on.gpu_total), mapping="linear", engine=engine, mode=mode
        )
        for each in (on, joined)
    )
    assert among.digest == alone.digest
    assert among.bottlenecks.network is None


@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.parametrize("kind", [*SHARED, "all_to_all"])
def test_a_large_collective_reaches_the_bound_of_the_nics(kind, count):
    size, gpus = 2**30, 4
    others = (count - 1) / count
    through_a_nic = {"all_reduce": 2 * others, "broadcast": 1, "reduce": 1}.get(kind, others)
    through_a_nic *= size if kind == "all_to_all" else size / gpus
    result = run(collective(kind, size), on=pods(count, gpus))
    assert 1 <= result.sim_time_ps / (through_a_nic * BYTE_PS) < 1.02
    assert network_bytes(result).sum(axis=1).max() == pytest.approx(through_a_nic, rel=1e-6)
    assert result.bottlenecks.verdict.startswith("Network-bound")
    assert result.bottlenecks.network["busy"]["max"] > 0.98


@pytest.mark.parametrize(
    ("kind", "algorithm", "more", "laps"),
    [("all_reduce", "ring", {}, 2), ("all_gather", "auto", {"runtime": {}}, 1)],
)
def test_in_nccls_rings_a_nic_carries_what_any_link_does(kind, algorithm, more, laps):
    result = run(collective(kind, 2**30, algorithm), on=with_fields(pods(), more))
    assert network_bytes(result).sum(axis=1).tolist() == [laps * 7 * 2**30 // 8 // 4] * 8


def test_with_fast_nics_the_links_are_the_bound():
    on, size = pods(nic_gbps=8000, pcie_GBps=1000), 2**30
    result = run(collective("all_reduce", size, "ring"), on=on)
    assert 1 <= result.sim_time_us / (2 * 3 / 4 * size / 400e3) < 1.01
    assert result.bottlenecks.limit == "link"
    doubled = {"link.lanes": 8, "switch.per_port_lanes": 8, "limits": "extended"}
    wider = run(collective("all_reduce", size, "ring"), on=with_fields(on, doubled))
    assert f"about {1 - wider.sim_time_ps / result.sim_time_ps:.0%}" in result.bottlenecks.verdict


def test_pods_of_unlike_sizes_spread_the_load_over_all_their_nics():
    on, size = pods([3, 2], gpus=1, nodes=3), 6 * 2**20
    sent = network_bytes(run(collective("all_reduce", size), on=on)).sum(axis=1)
    assert sent.tolist() == [size // 3] * 3 + [size // 2] * 2


@pytest.mark.parametrize("algorithm", ["ring", "direct", "halving_doubling", "tree", "switch"])
@pytest.mark.parametrize("kind", [*SHARED, "barrier"])
@pytest.mark.parametrize("late", [0, 1, 4, 5])
def test_nobody_ends_before_hearing_from_those_whose_data_it_needs(kind, algorithm, late):
    on = pods([3, 1, 2], nodes=3, gpus=1, on=pod(1, reduction=True))
    group, rooted = [3, 0, 4, 1, 5, 2], {"root": 2} if kind in ("broadcast", "reduce") else {}
    op = collective(kind, 4096, algorithm, groups=[group], **rooted)
    result = run(compute(1000, ranks=[late]), op, on=on)
    waiting = {"reduce": [4], "broadcast": group * (late == 4)}.get(kind, group)
    assert all(spans(result, rank)[-1][1] >= 1000 * US for rank in waiting)
    assert result.sim_time_us < 1100


def test_a_runtime_costs_its_launch_even_with_one_rank_a_pod():
    op = collective("all_reduce", 8, groups=[[0, 4]])
    none, some = (run(op, on=with_fields(pods(), {"runtime.launch_us": us})) for us in (0, 30))
    assert some.sim_time_us - none.sim_time_us == pytest.approx(30)


networks = st.builds(
    pods,
    st.sampled_from([3, [2, 1, 2, 1]]),
    st.just(2),
    st.just(2),
    nics=st.integers(1, 3),
    nic_gbps=st.sampled_from([200, 1600]),
    pcie_delay_ns=st.sampled_from([50, 500]),
)
crossing = st.builds(
    collective,
    st.sampled_from([*SHARED, "all_to_all", "gather", "scatter"]),
    st.sampled_from([2**20, 3_000_001]),
    st.sampled_from(["auto", "ring", "direct"]),
    groups=st.lists(st.integers(0, 11), min_size=2, unique=True).map(lambda group: [group]),
)


@settings(max_examples=60)
@given(networks, crossing, st.sampled_from(MODES))
def test_the_engines_agree(on, op, mode):
    rate, line = (run(op, on=on, mode=mode, engine=engine) for engine in ENGINES)
    assert rate.sim_time_us == pytest.approx(line.sim_time_us, rel=0.01)
    assert (rate.bottlenecks.traffic_bytes == line.bottlenecks.traffic_bytes).all()


@settings(max_examples=30)
@given(networks, st.lists(crossing, min_size=1, max_size=3), st.data())
def test_any_number_of_partitions_gives_the_same_run(on, ops, data):
    work = workload(compute(3, jitter=0.5), *(op | {"after": []} for op in ops), repeat=2)
    options = {
        "mode": data.draw(st.sampled_from(MODES)),
        "engine": data.draw(st.sampled_from(ENGINES)),
        "until_ps": data.draw(st.sampled_from([None, 40 * US])),
    }
    one, many = (
        run_in_partitions(on, work, n, **options) for n in (1, data.draw(st.integers(2, 7)))
    )
    assert many.digest == one.digest
    assert many.bottlenecks.to_dict() == one.bottlenecks.to_dict()
    assert min(one.bottlenecks.critical_path_ps.values()) >= 0


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("pods", value) for value in (0, 1.5, "many", None, [], [1, 2], [0], 10**30)),
        *(("transport", "pigeon"), ("nics", 0), ("nic_gbps", -1), ("efficiency", 2)),
        *(("latency_us", 0), ("pcie_GBps", "fast"), ("pcie_delay_ns", 0)),
    ],
)
def test_a_bad_value_is_a_range_error_whose_remedy_works(field, value):
    on = with_fields(pods(), {f"scale_out.{field}": value})
    (violation,) = simcore.validate(on)
    assert (violation.code, violation.details["field"]) == ("VAL_PARAM_RANGE", f"scale_out.{field}")
    _, name, _, value, *_ = violation.remediation.split()
    assert simcore.validate(with_fields(on, {name: value.removesuffix(".")})) == []


def test_the_standard_limits_and_the_radix_hold_for_each_pod():
    assert simcore.validate(simcore.load_pod("ualink-144", {"scale_out.pods": 910})) == []
    (violation,) = simcore.validate(simcore.load_pod("ualink-144", {"scale_out.pods": 911}))
    assert violation.remediation == "Set scale_out.pods to 910."


def test_a_preset_grows_by_pods_and_the_run_is_saved_and_replayed(simrun):
    refused = simrun("run", "h100-sxm", "llm-144")
    assert "Set scale_out.pods to 18" in refused.err + refused.out
    ran = simrun("run", "h100-sxm", "all-reduce", "--set", "scale_out.pods=2", "-o", "run.h5")
    assert "Between pods" in ran.out
    assert "network between pods is not calibrated" in ran.err
    assert simrun("show", "run.h5", "--json").json["gpu_total"] == 16
    assert simrun("replay", "run.h5").status == 0
