"""Replays of acted-out profiles against closed forms.

Each is recorded with an all-reduce that is faster, and with one that is slower, than the pod's.
The replay must not depend on which: it is what the program takes with the pod's all-reduce, C.
"""

import random

import pytest

import simcore
from support import pod
from support.kineto_files import (
    AUTOGRAD,
    COMPUTE,
    LOADER,
    MAIN,
    NCCL,
    SIDE,
    Recorder,
    write_profiles,
)

POD = pod(2, lanes=1, switches=1)


def simulated_us(workload):
    return simcore.simulate(POD, workload).sim_time_us


C = simulated_us(
    simcore.load_workload({"ranks": 2, "ops": [{"type": "all_reduce", "bytes": "4MiB"}]})
)


@pytest.fixture(params=[3, 5000], ids=["fast", "slow"])
def took(request):
    assert 100 < C < 400
    return request.param


@pytest.fixture(params=[False, True], ids=["inferred", "recorded"])
def replay(request, tmp_path):
    def run(program, *, host_pace=True, **options):
        write_profiles(tmp_path, program, sync_events=request.param, **options)
        workload = simcore.load_workload(tmp_path, host_pace=host_pace)
        if request.param:
            assert not any("inferred" in warning for warning in workload.warnings)
        return pytest.approx(simulated_us(workload), abs=1e-3)

    return run


@pytest.mark.parametrize("layout", ["new", "old"])
@pytest.mark.parametrize("stream", [NCCL, COMPUTE])
def test_compute_waits_for_a_blocking_collective(replay, took, layout, stream):
    def program(host):
        host.kernel(100)
        host.wait(host.collective(took, stream=stream))
        host.kernel(50)

    assert replay(program, layout=layout) == 100 + C + 50


def test_a_slow_host_sets_the_pace_unless_that_is_dropped(replay, took):
    def program(host):
        host.kernel(100)
        host.think(1000)
        host.wait(host.collective(took))
        host.think(2000)
        host.kernel(50)

    assert replay(program) == 1000 + 1 + 2000 + 50
    assert replay(program, host_pace=False) == 100 + C + 50


BLOCKS = {
    "stream": lambda host: host.sync_stream(),
    "device": lambda host: host.sync_device(),
    "event": lambda host: host.sync_event(host.record(COMPUTE)),
    "pageable copy": lambda host: host.copy(0, "Memcpy DtoH (Device -> Pageable)", blocks=True),
    "plain copy": lambda host: host.copy(0, "Memcpy DtoH", call="hipMemcpyWithStream", blocks=True),
}


@pytest.mark.parametrize("block", BLOCKS.values(), ids=BLOCKS)
@pytest.mark.parametrize("before_us", [0, 50], ids=["at once", "later"])
def test_a_blocked_host_waits_for_the_simulated_collective(replay, took, block, before_us):
    def program(host):
        host.kernel(10)
        host.wait(host.collective(took))
        host.think(before_us)  # the fast all-reduce is over by then, and nothing blocks
        block(host)
        host.think(700)
        host.kernel(50)

    assert replay(program) == 10 + C + 700 + 50


def test_a_stream_synchronisation_does_not_wait_for_another_stream(replay, took):
    def program(host):
        host.kernel(10)
        host.collective(took)
        host.kernel(40)
        host.sync_stream()
        host.think(700)
        host.kernel(50)

    assert replay(program) == 10 + 40 + 700 + 50


def test_a_full_launch_queue_is_no_host_time(replay):
    def program(host):
        host.wait(host.collective(5000))
        for _ in range(300):
            host.kernel(1)
        host.think(700)
        host.kernel(50)

    # The queue holds 200, so the last of 300 launches returns when the 100th kernel ends.
    assert replay(program, queue=200) == C + 100 + 700 + 50


def test_a_long_launch_with_an_empty_queue_is_host_time(replay):
    def program(host):
        host.kernel(100)
        host.call("cudaLaunchKernel", until=3000)
        host.run("kernel", "gemm", 50, COMPUTE)

    assert replay(program) == 3000 + 50


def test_the_main_thread_waits_for_a_blocked_autograd_thread(replay, took):
    def program(host):
        host.kernel(10)
        host.thread = AUTOGRAD
        host.think(20)
        host.wait(host.collective(took))
        host.sync_stream()
        host.thread = MAIN
        host.think(700)
        host.kernel(50)

    assert replay(program) == 20 + C + 700 + 50


def test_a_blocked_loader_thread_does_not_stop_the_clock(replay, took):
    def program(host):
        host.kernel(10)
        done = host.collective(took)
        host.thread = LOADER
        host.sync_event(done)
        host.thread, host.now = MAIN, 6000
        host.kernel(50)

    assert replay(program) == 6000 + 50


def test_a_loader_thread_that_launches_does_not_hide_a_block(replay):
    def program(host):
        host.kernel(10)
        host.wait(host.collective(5000))
        host.sync_stream()
        host.thread, host.now = LOADER, 4000
        host.copy(5, "Memcpy HtoD (Pinned -> Device)", SIDE)
        host.thread, host.now = MAIN, 5010 + 700
        host.kernel(50)

    assert replay(program) == 10 + C + 700 + 50


def test_gradient_buckets_overlap_the_backward_pass(replay, took):
    def program(host):
        buckets = []
        for _ in range(3):
            host.kernel(20)
            host.kernel(20)
            buckets.append(host.collective(took))
            host.wait(host.record(COMPUTE), stream=33)  # DDP's callback, on an idle stream
        for done in buckets:
            host.wait(done)
        host.kernel(50)

    assert replay(program) == 40 + 3 * C + 50


def test_blocking_collectives_do_not_wait_for_one_in_the_background(replay, took):
    def program(host):
        host.kernel(10)
        background = host.collective(took, group="dp")
        for _ in range(2):
            host.kernel(20)
            host.wait(host.collective(1, stream=21, group="alone", members=[host.rank]))
        host.kernel(1000)
        host.wait(background)
        host.kernel(50)

    assert replay(program) == 10 + 2 * 20 + 1000 + 50


def test_compute_waits_for_a_copy_on_a_side_stream(replay):
    def program(host):
        host.copy(300, "Memcpy HtoD (Pinned -> Device)", SIDE)
        host.kernel(10)
        host.wait(host.record(SIDE))
        host.kernel(50)

    assert replay(program) == 300 + 50


def test_the_kernels_of_a_cuda_graph_keep_their_order_across_streams(tmp_path):
    def program(host):
        host.call("cudaStreamWaitEvent")
        host.call("cudaGraphLaunch")
        for stream in (COMPUTE, SIDE, COMPUTE):
            host.free_at[stream] = max(host.free_at.values(), default=0)
            host.run("kernel", "gemm", 100, stream)

    assert simulated_us(simcore.load_workload(write_profiles(tmp_path, program))) == 300


def test_without_any_wait_calls_a_kernel_waits_for_what_ended_in_its_gap(tmp_path, took):
    def program(host):
        host.kernel(100)
        host.wait(host.collective(took))
        host.kernel(50)
        host.events = [event for event in host.events if "Event" not in event["name"]]

    workload = simcore.load_workload(write_profiles(tmp_path, program))
    assert simulated_us(workload) == pytest.approx(100 + C + 50)


@pytest.mark.parametrize("clock_error", [0, -900, 3_000_000])
def test_a_rank_starts_as_late_as_it_did_whatever_its_clock_says(tmp_path, clock_error):
    def program(host):
        host.clock_error, host.now = clock_error * host.rank, 1000 * host.rank
        host.kernel(100)
        host.wait(host.collective(3 + 1000 * (1 - host.rank)))
        host.kernel(50)

    workload = simcore.load_workload(write_profiles(tmp_path, program))
    late = {"type": "compute", "duration_us": 1000, "ranks": [1]}
    ops = [late, {"type": "all_reduce", "bytes": "4MiB"}]
    expected = 100 + simulated_us(simcore.load_workload({"ranks": 2, "ops": ops})) + 50
    assert workload.recorded_ps == (1000 + 100 + 3 + 50) * 10**6
    assert simulated_us(workload) == pytest.approx(expected)
    assert any("clocks" in warning for warning in workload.warnings) == bool(clock_error)
    assert simulated_us(simcore.load_workload(tmp_path, host_pace=False)) == pytest.approx(150 + C)


def test_several_steps_are_one_iteration(replay, took, tmp_path):
    def program(host):
        for _ in range(3):
            host.think(30)
            host.kernel(100)
            host.wait(host.collective(took))
            host.sync_device()
            host.think(20)
            host.step()
        host.call("cudaDeviceSynchronize", until=10**6)  # the profiler's own, as it stops

    assert replay(program) == 3 * (30 + 100 + C + 20)
    workload = simcore.load_workload(tmp_path)
    assert workload.recorded_ps == 3 * (30 + 100 + took + 20) * 10**6
    assert any("3 steps" in warning for warning in workload.warnings)


def test_a_copy_to_the_device_that_returns_before_it_starts_has_blocked(replay):
    def program(host):
        host.wait(host.collective(5000))
        host.call("cudaMemcpyAsync", until=5000)
        host.free_at[COMPUTE] += 3
        host.run("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", 0, COMPUTE)
        host.think(700)
        host.kernel(50)

    assert replay(program) == C + 700 + 50


def test_a_host_waits_for_work_that_was_launched_before_the_profile_began(replay):
    def program(host):
        for cat, name, us in (("kernel", "ncclKernel", 5000), ("kernel", "gemm", 100)):
            host.correlation += 1
            host.run(cat, name, us, COMPUTE)
        host.think(10)
        host.sync_device()
        host.think(700)
        host.collective(3, stream=COMPUTE)

    assert replay(program) == 5000 + 100 + 700 + C


@pytest.mark.parametrize("seed", range(25))
def test_with_recorded_waits_any_program_replays_as_it_would_run(tmp_path, took, seed):
    def program(host, all_reduce_us=took):
        choose, events = random.Random(seed).choice, [host.record(COMPUTE)]
        host.kernel(1)
        host.kernel(1, SIDE)
        for _ in range(40):
            stream, us, event = choose([COMPUTE, SIDE]), choose([5, 70, 900]), choose(events[-3:])
            match choose(range(9)):
                case 0 | 1:
                    host.kernel(us, stream)
                case 2:  # a pause that ends just as a kernel does could not be told from polling
                    host.think(us * 3 // 4)
                case 3:
                    events.append(host.collective(all_reduce_us, on=stream))
                case 4:
                    events.append(host.record(stream))
                case 5:
                    host.wait(event, stream)
                case 6:
                    host.sync_stream(stream)
                case 7:
                    host.sync_event(event)
                case 8:
                    host.thread = choose([MAIN, AUTOGRAD])
                    host.kernel(us, stream)
        host.sync_device()
        host.kernel(1)

    program(host := Recorder(), C)
    workload = simcore.load_workload(write_profiles(tmp_path, program, sync_events=True))
    assert simulated_us(workload) == pytest.approx(host.free_at[COMPUTE], abs=1e-3)
