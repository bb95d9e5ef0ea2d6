"""Where it hurts: the links' figures, the critical path, the verdict, flows and files."""

import json
from pathlib import Path

import pytest

import simcore
from simcore.model.pod import with_fields
from support import ENGINES, POD_8, collective, workload
from support.fabrics import MIB, T_US, fabric_pod, sends

both_engines = pytest.mark.parametrize("engine", ENGINES)
SIZE = 8 * MIB
INCAST = [(1, 0), (2, 0), (3, 0), (4, 0)]


def simulate(on, *pairs, **options):
    return simcore.simulate(on, sends(*pairs, size=SIZE), mapping="linear", **options)


def link_of(result, source, target):
    return next(row for row in result.links if (row["source"], row["target"]) == (source, target))


def shares(result):
    path = result.bottlenecks.critical_path_us
    return {part: time_us / result.sim_time_us for part, time_us in path.items()}


def relieved(result, *pairs, **options):
    remedy = result.bottlenecks.remedy
    return simulate(with_fields(result.pod, {remedy["field"]: remedy["enough"]}), *pairs, **options)


@both_engines
def test_a_buffer_below_the_credit_loop_is_named_with_the_least_that_is_enough(engine):
    result = simulate(fabric_pod(8, buffer_B="4KiB"), (0, 1), engine=engine)
    port = link_of(result, "gpu0", "rail2")
    assert (port["bytes"], port["deepest_buffer_B"]) == (SIZE / 4, 4096)
    assert port["utilisation"] == pytest.approx(16 * 2.56 / 122.56, abs=0.02)
    assert port["stalled_us"] == pytest.approx(result.sim_time_us - T_US / 8 - 1.36, rel=0.02)
    assert shares(result)["backpressure"] == pytest.approx(2 / 3, abs=0.03)
    assert "gpu0 → rail0, 4 KiB, is less than its credit loop" in result.bottlenecks.verdict
    assert result.bottlenecks.remedy["enough"] == 48 * 256  # 122.56 ns, in lines of 2.56 ns
    assert shares(relieved(result, (0, 1), engine=engine))["backpressure"] == 0


@both_engines
def test_a_window_below_the_round_trip_is_named_with_one_that_is_enough(engine):
    options = {"engine": engine, "mode": "pull"}
    result = simulate(fabric_pod(8, max_loads=512), (0, 1), **options)
    assert result.bottlenecks.limit == "window"
    assert "GPU 1 waits at its window of 512 loads" in result.bottlenecks.verdict
    loads = result.to_dict()["per_gpu"]
    assert loads["most_loads"][:2] == [0, 512]
    assert loads["at_load_limit_us"][1] == pytest.approx(result.sim_time_us - T_US / 8, rel=0.05)
    assert result.bottlenecks.remedy["enough"] == pytest.approx(1245 / 0.64, rel=0.01)
    assert relieved(result, (0, 1), **options).sim_time_us == pytest.approx(
        T_US / 8 + 1.25, abs=0.1
    )


@both_engines
def test_an_incast_is_queueing_though_its_senders_stall(engine):
    result = simulate(fabric_pod(8), *INCAST, engine=engine)
    assert shares(result)["queueing"] == pytest.approx(3 / 4, abs=0.03)
    assert result.bottlenecks.remedy is None
    assert "rail0 → gpu0 is the busiest link" in result.bottlenecks.verdict
    # Each of four inputs holds its buffer, less what is in its credit loop.
    held = 4 * (65536 - 48 * 256 / 4)
    assert link_of(result, "rail0", "gpu0")["deepest_queue_B"] == pytest.approx(held, rel=0.06)


@both_engines
def test_a_victim_is_backpressure_and_the_verdict_names_the_link_that_it_waits_behind(engine):
    ops = [{"type": "send", "src": a, "dst": b, "bytes": SIZE, "after": []} for a, b in INCAST]
    ops.append({"type": "send", "src": 1, "dst": 5, "bytes": 3 * SIZE, "after": []})
    on, work = fabric_pod(8), workload(*ops, ranks=8)
    result = simcore.simulate(on, work, engine=engine)
    assert shares(result)["backpressure"] == pytest.approx(2 / 6, abs=0.03)  # 6T, and 4T unblocked
    remedy = result.bottlenecks.remedy
    assert (remedy["link"][0], remedy["behind"][1]) == ("gpu1", "gpu0")
    roomy = with_fields(on, {remedy["field"]: remedy["enough"]})
    assert simcore.simulate(roomy, work, engine=engine).sim_time_us < 0.7 * result.sim_time_us


@both_engines
def test_the_history_shows_when_a_link_was_busy(engine):
    late = {"type": "compute", "duration_us": 3 * T_US / 8}
    work = workload(late, {"type": "send", "src": 0, "dst": 1, "bytes": SIZE}, ranks=8)
    links = simcore.simulate(fabric_pod(8), work, engine=engine).bottlenecks.links
    busy = links.over_time()["utilisation"][links.ends.index(("gpu0", "rail1"))]
    start_us, width_us = 1 + 3 * T_US / 8, links.bin_end_us[0]
    assert not busy[links.bin_end_us < start_us].any()
    sending = (links.bin_end_us > start_us + width_us) & (links.bin_end_us < start_us + T_US / 8)
    assert busy[sending] == pytest.approx([1] * sending.sum(), abs=0.01)


@both_engines
def test_a_flow_has_its_operation_route_times_and_longest_wait(engine):
    on = fabric_pod(8, {"switches": 1}, topology="racks", gpus_per_leaf=4, uplinks=1)
    flow = simulate(on, (0, 4), (1, 5), engine=engine, flows=True).flows[0]
    assert flow["op"] == f"{flow['source']}>{flow['target']}"
    assert (flow["bytes"], flow["start_us"]) == (SIZE, 1)
    assert flow["end_us"] == pytest.approx(1 + T_US, rel=0.01)
    assert flow["waited_at"] == "rail0.rack0 → rail0.rack1"
    assert flow["wait_us"] == pytest.approx(2 * (65536 - 24 * 256) / 100e3, rel=0.1)
    assert flow["route"][:2] == [f"gpu{flow['source']} → rail0.rack0", flow["waited_at"]]


def test_flows_need_a_fabric(simrun):
    done = simrun("run", POD_8, "all-reduce", "--flows")
    assert (done.status, "--flows needs a pod with a fabric" in done.err) == (2, True)


def test_a_saved_run_shows_replays_compares_and_exports_its_links(simrun):
    small = "fabric={buffer_B: 4KiB}"
    ran = simrun("run", POD_8, "moe", "--set", small, "--flows", "-o", "a.h5", "--json").json
    assert simrun("show", "a.h5", "--json").json | {"wall_s": 0} == ran | {"wall_s": 0}
    assert simrun("replay", "a.h5").status == 0
    simrun("run", POD_8, "moe", "-o", "b.h5")
    assert "backpressure" in simrun("compare", "b.h5", "a.h5").out.lower()
    assert simrun("report", "b.h5", "a.h5").status == 0
    assert simrun("export", "a.h5", "--perfetto", "a.json").status == 0
    events = json.loads(Path("a.json").read_text())["traceEvents"]
    port = [e["args"] for e in events if e["name"] == "gpu0 → rail0 (and 3 alike)"]
    assert max(args.get("busy %", 0) for args in port) == pytest.approx(33.4, abs=1)


def test_a_sweep_varies_each_key_and_prices_the_links_of_each_topology(simrun):
    shapes = "rails,leaf_spine,racks,torus"
    settings = "--set", "fabric={gpus_per_leaf: 4, uplinks: 2, dims: [4, 2]}"
    varied = "--vary", f"fabric.topology={shapes}", "--vary", "Fabric.Buffer_b=4KiB,unlimited"
    done = simrun("sweep", POD_8, "all-to-all", *settings, *varied, "--price", "lane=1", "--json")
    points = done.json["points"]
    assert len({point["sim_time_us"] for point in points}) == 8
    wires = [8 * 4, (8 + 2 * 2) * 4, (8 + 2) * 4, 8 + 4]
    assert [point["cost"] for point in points[::2]] == [4 * count for count in wires]


def test_rail_optimised_nics_of_one_index_meet_under_one_leaf():
    work = workload(collective("all_gather", MIB, groups={"size": 4, "stride": 8}), ranks=32)
    for optimised in (True, False):
        network = {"pods": 4, "nics_per_leaf": 4, "rail_optimised": optimised}
        links = simcore.simulate(fabric_pod(8, {"scale_out": network}), work).links
        assert any("spine" in link["target"] for link in links) != optimised


@pytest.mark.parametrize(("gpus", "links"), [(2, 1), (8, 7)])
def test_a_large_all_reduce_on_mi300x_uses_the_links_to_its_group(simrun, gpus, links):
    arguments = "mi300x", "all_reduce", "-b", "4G", "-e", "4G", "-g", gpus, "--json"
    (row,) = simrun("collective", *arguments).json["rows"]
    assert row["busbw_GBps"] == pytest.approx(links * 64 * 0.75, rel=0.07)


def dumbbell(**middle):
    rows = [{"a": f"gpu{gpu}", "b": "left" if gpu < 4 else "right"} for gpu in range(8)]
    return fabric_pod(8, topology="graph", links=[*rows, {"a": "left", "b": "right", **middle}])


def test_the_remedy_and_a_comparison_name_the_row_of_a_graph():
    small = simulate(dumbbell(buffer_B=512), (0, 4))
    remedy = small.bottlenecks.remedy
    assert remedy["field"] == "fabric.links[8].buffer_B"
    cured = simulate(with_fields(small.pod, {remedy["field"]: remedy["enough"]}), (0, 4))
    assert cured.bottlenecks.remedy is None
    (difference,) = simcore.compare(small, cured)["pod_differences"]
    assert difference == {"field": remedy["field"], "a": 512, "b": remedy["enough"]}
