"""What a `runtime` block costs in the engine, against the formulas of docs/model.md."""

import math

import numpy as np
import pytest

import simcore
from simcore.analysis.bandwidth import measure, time_collective
from simcore.compile.hardware import Hardware
from simcore.compile.software import Software
from simcore.model.operations import COLLECTIVES, Algorithm, OpType
from simcore.model.pod import with_fields
from simcore.model.runtime import ALL_BOUNDS, BOUNDS
from support import ENGINES, MODES, collective, compute, pod, run, run_in_partitions, send, workload

RUNTIME = {
    **{"launch_us": 5, "copy_GBps": 1000, "fill_us": 4},
    **{"ll_step_us": 0.5, "ll_efficiency": 0.1, "ll128_step_us": 1, "ll128_efficiency": 0.5},
    **{"simple_step_us": 3, "simple_efficiency": 0.8},
    **{"switch_latency_us": 30, "switch_efficiency": 0.6, "switch_fill_us": 2},
    **{"p2p_latency_us": 2, "p2p_peer_us": 0.25, "p2p_efficiency": 0.75, "p2p_copy_GBps": 500},
}
STEP_US = 1.36  # of the hardware: the read latency and three crossings
LINK_Bpus = 400_000
MIB = 2**20
CALIBRATED = ["a100-sxm", "h100-sxm", "h200-sxm", "b200-sxm", "gb200-nvl72"]


def real(gpus=8, reduction=False, **changes):
    return with_fields(pod(gpus, hbm=4000, reduction=reduction), {"runtime": RUNTIME | changes})


def close_to(time_us):
    return pytest.approx(time_us, rel=0.003)  # store-and-forward adds 5 ns a step


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("size", "protocol", "step_us", "efficiency"),
    [(8192, "LL", 0.5, 0.1), (2 * MIB, "LL128", 1, 0.5), (32 * MIB, "Simple", 3, 0.8)],
)
def test_a_ring_pays_launch_copy_fill_and_its_protocol(size, protocol, step_us, efficiency, engine):
    copy_us, stream_us = size / 8 / 1e6, size / 8 / (efficiency * LINK_Bpus)
    fill_us = math.sqrt(4 * (stream_us + copy_us))
    result = run(collective("all_reduce", size), on=real(), engine=engine)
    assert result.sim_time_us == close_to(
        5 + copy_us + fill_us + 14 * (STEP_US + step_us + stream_us)
    )
    assert (result.ops[0]["algorithms"], result.ops[0]["protocols"]) == (["ring"], [protocol])


def test_the_switch_pays_its_own_latency_and_fill():
    stream_us = 512 * MIB * (1 + 1 / 8) / (0.6 * LINK_Bpus)
    result = run(collective("all_reduce", 512 * MIB), on=real(reduction=True))
    fill_us = math.sqrt(2 * 8 * stream_us / 2)
    assert result.sim_time_us == close_to(5 + 30 + fill_us + 2 * STEP_US + stream_us)
    assert result.ops[0]["algorithms"] == ["switch"]


def test_an_all_to_all_pays_for_each_peer_and_an_even_matrix_costs_the_same():
    copy_us, stream_us = MIB / 500_000, 7 * MIB / (0.75 * LINK_Bpus)
    fill_us = math.sqrt(4 * (stream_us + copy_us))
    for op in (
        collective("all_to_all", 8 * MIB),
        {"type": "all_to_all", "matrix": [[MIB] * 8] * 8},
    ):
        result = run(op, on=real())
        assert result.sim_time_us == close_to(
            5 + 7 * 0.25 + copy_us + fill_us + STEP_US + 2 + stream_us
        )
        assert result.ops[0]["protocols"] == ["P2P"]


def test_a_send_has_no_share_of_its_own_to_copy_and_no_pipeline_to_fill():
    stream_us = 8 * MIB / (0.75 * LINK_Bpus)
    expected_us = 5 + 0.25 + STEP_US + 2 + stream_us
    assert run(send(0, 1, 8 * MIB), on=real()).sim_time_us == close_to(expected_us)


@pytest.mark.parametrize(
    ("pairs", "mib", "as_long_as_mib"),
    [
        ([(0, 1), (2, 3), (4, 5), (6, 7)], 8, 8),
        ([(3, 1), (1, 2), (2, 0), (4, 5)], 8, 16),
        *(([(i, (i + 1) % 8) for i in range(8)], *sizes) for sizes in [(8, 32), (99, 256)]),
        ([(i, (i + 1) % 16) for i in range(16)], 8, 32),
        ([(i, (i + 1) % 8) for i in range(8)], 300, 300),
        ([(0, i) for i in range(1, 8)], 8, 7 * 8),
    ],
)
def test_the_ranks_that_sends_join_share_out_the_channels(pairs, mib, as_long_as_mib):
    result = run(*(send(*pair, mib * MIB, after=[]) for pair in pairs), on=real(16))
    stream_us = as_long_as_mib * MIB / (0.75 * LINK_Bpus)
    assert result.sim_time_us == close_to(5 + 0.25 + STEP_US + 2 + stream_us)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("size", "protocol", "steps", "buffers"),
    [(2**15, "one-shot", 1, 7), (4 * MIB, "two-shot", 2, 2 * 7 / 8)],
)
def test_an_engines_all_reduce_pays_only_its_own_costs(size, protocol, steps, buffers, engine):
    on = real(direct_step_us=3, direct_efficiency=0.5)
    result = run(collective("all_reduce", size, "direct"), on=on, engine=engine)
    assert (result.ops[0]["algorithms"], result.ops[0]["protocols"]) == (["direct"], [protocol])
    stream_us = buffers * size / (0.5 * LINK_Bpus)
    assert result.sim_time_us == close_to(steps * (STEP_US + 3) + stream_us)


def test_an_engine_hands_over_to_nccl_above_its_buffer_and_auto_is_always_nccl():
    on = real(direct_efficiency=1)
    times = {
        (size, name): run(collective("all_reduce", size, name), on=on).sim_time_ps
        for size in (16 * MIB, 16 * MIB + 1)
        for name in ("direct", "auto", "ring")
    }
    assert times[16 * MIB, "direct"] < times[16 * MIB, "auto"] == times[16 * MIB, "ring"]
    assert times[16 * MIB + 1, "direct"] == times[16 * MIB + 1, "ring"]


@pytest.mark.parametrize("kind", ["broadcast", "reduce"])
@pytest.mark.parametrize("late", [0, 4])
def test_a_chain_streams_once_and_ends_after_its_slowest_member(kind, late):
    stream_us = 256 * MIB / (0.8 * LINK_Bpus)
    expected_us = 5 + math.sqrt(4 * stream_us / 7) + 7 * (STEP_US + 3) + stream_us
    op = collective(kind, 256 * MIB)
    assert run(op, on=real()).sim_time_us == close_to(expected_us)
    held_up = run(compute(5000, ranks=[late + 1]), op, on=real())
    assert 5000 + stream_us < held_up.sim_time_us <= 5000 + expected_us + 0.1


def test_the_own_share_is_copied_no_faster_than_hbm():
    op, slow = collective("all_gather", 64 * MIB), {"node.hbm_bw_gbps": 600}
    times = {
        run(op, on=with_fields(real(copy_GBps=rate), slow)).sim_time_us for rate in (600, 40_000)
    }
    assert len(times) == 1


def test_a_group_of_one_costs_nothing_and_a_barrier_is_an_empty_all_reduce():
    assert run(collective("all_reduce", MIB, groups=[[2]]), on=real()).sim_time_us == 0
    assert run(collective("barrier", 0), on=real()).sim_time_us == close_to(
        5 + 14 * (STEP_US + 0.5)
    )


def test_stragglers_and_contention_still_come_out_of_the_simulation():
    op = collective("all_reduce", "1GiB")
    alone_us = run(op, on=real()).sim_time_us
    assert 500 + 0.9 * alone_us < run(compute(500, ranks=[5]), op, on=real()).sim_time_us
    both_us = run(op, op | {"after": []}, on=real()).sim_time_us
    assert both_us - alone_us == pytest.approx(14 / 8 * 2**30 / (0.8 * LINK_Bpus), rel=0.01)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("mode", MODES)
def test_any_number_of_partitions_gives_the_same_digest(engine, mode):
    work = workload(
        compute(2, jitter=0.4),
        collective("all_reduce", 300_000, "switch"),
        collective("all_gather", 200_000, after=[]),
        collective("all_to_all", 100_000, after=[]),
        repeat=2,
    )
    on = real(reduction=True)
    assert (
        len({run_in_partitions(on, work, n, mode=mode, engine=engine).digest for n in (1, 3)}) == 1
    )


@pytest.mark.parametrize("kind", [kind for kind in COLLECTIVES if kind != OpType.BARRIER])
@pytest.mark.parametrize("name", ["a100-sxm", "gb200-nvl72"])
def test_the_closed_form_that_chooses_and_fits_is_the_engines_time(name, kind):
    on = simcore.load_pod(name)
    software = Software(Hardware.of(on), dict(on.runtime), pull=False)
    sizes = np.array([8.0, 5000, 3e5, 7e6, 2e8, 9e9])
    for gpus in (2, 3, 8, on.gpu_total):
        engine_ps = [time_collective(on, kind.label, int(s), gpus).sim_time_ps for s in sizes]
        methods = software.methods(kind, gpus, Algorithm.AUTO)
        for smooth, bound in ((False, 0.001), (True, 0.003)):
            estimates = [software.estimate_ps(each, sizes, smooth=smooth) for each in methods]
            assert np.min(estimates, axis=0) == pytest.approx(engine_ps, rel=bound)


@pytest.mark.parametrize("name", CALIBRATED)
def test_halving_the_lanes_doubles_a_large_all_reduce_and_hardly_moves_a_small_one(name):
    whole = simcore.load_pod(name)
    half = simcore.load_pod(name, {"link.lanes": whole.link.lanes // 2})
    small, large = (
        time_collective(half, "all_reduce", size, 8).sim_time_us
        / time_collective(whole, "all_reduce", size, 8).sim_time_us
        for size in (8, 2**33)
    )
    assert 1 <= small < 1.02
    assert 1.9 < large <= 2


@pytest.mark.parametrize("kind", ["all_reduce", "all_gather", "all_to_all", "broadcast"])
@pytest.mark.parametrize(("name", "gpus"), [("a100-sxm", 2), ("h100-sxm", 8), ("gb200-nvl72", 16)])
def test_time_never_falls_as_size_grows(name, gpus, kind):
    sizes = [0, *np.geomspace(1, 2**34, 120).astype(int).tolist()]
    times = [row["time_us"] for row in measure(simcore.load_pod(name), kind, sizes, gpus=gpus)]
    assert times == sorted(times)


def test_the_library_has_at_most_16_parameters_and_any_is_refused_beyond_its_bounds():
    assert len(BOUNDS) <= 16
    for name, bounds in ALL_BOUNDS.items():
        for value in (bounds.low, bounds.high):
            assert run(collective("all_reduce", MIB), on=real(**{name: value})).sim_time_us > 0
        for value in (bounds.low - 0.01, bounds.high + 0.01, "fast", None, math.nan):
            (violation,) = simcore.validate(real(**{name: value}))
            assert violation.details["field"] == f"runtime.{name}"
            assert violation.remediation.startswith(f"Set runtime.{name} to")


def test_values_take_units_and_one_field_brings_the_whole_block():
    changed = with_fields(pod(), {"runtime.launch_us": "900ns", "runtime.ll_efficiency": "25 %"})
    assert changed.runtime == simcore.Runtime(launch_us=0.9, ll_efficiency=0.25)
    assert with_fields(changed, {"runtime": None}) == pod()


def test_a_saved_run_keeps_its_runtime_and_protocols(simrun):
    ran = simrun("run", "h100-sxm", "moe", "-o", "run.h5", "--json").json
    assert ["P2P"] in [op["protocols"] for op in ran["ops"]]
    assert simrun("show", "run.h5", "--json").json == ran
    assert simcore.load_result("run.h5").pod == simcore.load_pod("h100-sxm")
    assert simrun("replay", "run.h5").status == 0
