"""Both engines against arithmetic. T is 64 MiB at a GPU's 400 GB/s."""

import pytest

import simcore
from support import C_PS, ENGINES, L_PS, collective, send, workload
from support.fabrics import MIB, T_US, fabric_pod, sends, times_us

both_engines = pytest.mark.parametrize("engine", ENGINES)
LATENCY_US = (L_PS + 3 * C_PS) / 1e6
TIERS = {"topology": "leaf_spine", "gpus_per_leaf": 18, "uplinks": 9}


def near(expected_us):
    return pytest.approx(expected_us + LATENCY_US, rel=0.01)


def one_send_us(on, **options):
    return times_us(on, sends((0, 1)), **options)["0>1"]


def test_a_lone_send_takes_the_read_latency_the_stream_and_three_crossings():
    rate, line = (one_send_us(fabric_pod(), engine=engine) for engine in ENGINES)
    assert rate == line == pytest.approx(T_US + LATENCY_US, abs=0.01)


@pytest.mark.parametrize("mode", ["push", "pull"])
@pytest.mark.parametrize("size", [0, 1, 256, 257, 1000, 5000, 100_000])
@pytest.mark.parametrize("fabric", [{}, TIERS, {"topology": "torus", "dims": [8, 9]}])
def test_a_lone_transfer_of_any_size_takes_the_same_in_both_engines(fabric, size, mode):
    on, work = fabric_pod(**fabric), sends((0, 20), size=size)
    rate, line = (times_us(on, work, engine=engine, mode=mode)["0>20"] for engine in ENGINES)
    assert rate == pytest.approx(line, abs=0.003)  # one line on one link


@both_engines
def test_headers_flits_and_efficiency_stretch_the_stream(engine):
    on = fabric_pod(fields={"link.header_B": 8}, flit_B=16, efficiency=0.98)
    assert one_send_us(on, engine=engine) == near(T_US * 272 / 256 / 0.98)


@both_engines
@pytest.mark.parametrize(("buffer", "turns"), [(None, 4), ("unlimited", 2)])
def test_an_incast_holds_up_a_victim_unless_buffers_are_unlimited(engine, buffer, turns):
    work = sends((1, 0), (2, 0), (3, 0), (4, 0), (1, 5))
    victim_us = times_us(fabric_pod(buffer_B=buffer), work, engine=engine)["1>5"]
    assert victim_us == pytest.approx(turns * T_US + LATENCY_US, rel=0.02)


@both_engines
def test_a_small_buffer_lets_its_lines_through_once_in_each_credit_loop(engine):
    loop_us = (2.56 + 2 * 10 + 100) / 1000
    assert one_send_us(fabric_pod(buffer_B="4KiB"), engine=engine) == near(65_536 / 16 * loop_us)


@both_engines
def test_a_window_lets_its_loads_through_once_in_each_round_trip(engine):
    trip_us = (L_PS + 2 * C_PS + 2 * 2560) / 1e6
    assert one_send_us(fabric_pod(max_loads=512), engine=engine, mode="pull") == near(512 * trip_us)


@both_engines
@pytest.mark.parametrize(
    ("fields", "fabric", "stretch"),
    [
        ({"faults": [{"rail_down": 0}]}, {}, 4 / 3),
        (
            {"faults": [{"rail_down": 0}], "switches": 16, "node.gpu_ports": 16, "link.lanes": 1},
            {},
            16 / 15,
        ),
        ({"faults": [{"rail": 0, "lanes": 1}]}, {}, 4),
        ({"faults": [{"rail": 0, "lanes": 1}]}, {"routing": "weighted"}, 16 / 13),
        ({"faults": [{"link": ["rail2", "GPU1"], "lanes": 0}]}, {}, 4 / 3),
        ({"faults": [{"gpu": 1, "lanes": 2}]}, {}, 2),
        # Half goes on four rails, and the rest is dealt anew to three.
        ({"faults": [{"rail_down": 0, "from_us": 1 + T_US / 2}]}, {}, 1 / 2 + 2 / 3),
        ({"faults": [{"rail_down": 0, "until_us": 1 + T_US / 2}]}, {}, 1 / 2 + 5 / 8),
    ],
)
def test_rails_are_separate(engine, fields, fabric, stretch):
    assert one_send_us(fabric_pod(8, fields, **fabric), engine=engine) == near(stretch * T_US)


@pytest.mark.parametrize(("engine", "gpus", "size"), [("rate", 72, 64), ("line", 72, 8)])
def test_half_the_uplinks_double_the_time_of_what_leaves_a_leaf(engine, gpus, size):
    work = workload(collective("all_to_all", size * MIB), ranks=gpus)
    time_us = times_us(fabric_pod(gpus, **TIERS), work, engine=engine)["all_to_all"]
    assert time_us == pytest.approx(2 * T_US * size / 64 * (gpus - 18) / gpus + 2, rel=0.02)


@both_engines
def test_a_local_sender_gets_as_much_as_the_whole_trunk(engine):
    on = fabric_pod(topology="racks", gpus_per_leaf=36, uplinks=1)
    times = times_us(on, sends((1, 0), (36, 0), (37, 0), (38, 0)), engine=engine)
    assert times == {"1>0": near(2 * T_US)} | {f"{n}>0": near(4 * T_US) for n in (36, 37, 38)}


@both_engines
def test_a_mesh_gives_a_pair_one_link_and_all_pairs_what_hbm_allows(engine):
    on = fabric_pod(8, {"node.gpu_ports": 7}, topology="mesh")
    assert one_send_us(on, engine=engine) == near(4 * T_US)
    work = workload(collective("all_to_all", 64 * MIB), ranks=8)
    assert times_us(on, work, engine=engine)["all_to_all"] == near(56 * MIB / 512e3)


@both_engines
def test_two_routes_round_a_ring_share_the_link_between_them(engine):
    times = times_us(
        fabric_pod(8, topology="torus", dims=[8]), sends((0, 2), (1, 3)), engine=engine
    )
    assert times == {"0>2": near(8 * T_US), "1>3": near(8 * T_US)}


@both_engines
def test_two_jobs_share_one_uplink_between_pods(engine):
    network = {"pods": 2, "nics_per_leaf": 72, "uplinks": 1, "efficiency": 1}
    one = {"ops": [send(0, 1, 64 * MIB)]}
    jobs = simcore.load_workload({"jobs": [{"workload": one, "gpus": [n, 72 + n]} for n in (0, 1)]})
    result = simcore.simulate(fabric_pod(fields={"scale_out": network}), jobs, engine=engine)
    for job in result.jobs:
        assert job["sim_time_us"] == pytest.approx(16 * T_US, rel=0.01)
        assert job["alone_us"] == pytest.approx(8 * T_US, rel=0.01)
        assert job["link_bytes"]["net.leaf0 → net.spine0"] == 64 * MIB


@both_engines
def test_a_reduction_in_the_switch_loads_each_link_with_one_buffer_and_a_share(engine):
    on, size = fabric_pod(8, {"switch.reduction": True}), 16 * MIB
    time_us = times_us(
        on, workload(collective("all_reduce", size, "switch"), ranks=8), engine=engine
    )
    assert time_us["all_reduce"] == near(size * 9 / 8 / 400e3 + LATENCY_US)
