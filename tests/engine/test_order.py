"""Dependencies, streams and iterations."""

import pytest

from support import C_PS, ENGINES, L_PS, MODES, US, collective, compute, pod, run, send, spans


def in_us(result, rank=0, iteration=0):
    return [[time / US for time in span] for span in spans(result, rank, iteration)]


def test_an_operation_starts_when_the_last_that_it_follows_has_ended():
    result = run(
        compute(3, name="a", stream="x"),
        compute(5, name="b", stream="y", after=[]),
        compute(1, after=["a", "b"]),
    )
    assert in_us(result) == [[0, 3], [0, 5], [5, 6]]


def test_a_stream_takes_the_ready_operation_that_comes_first_not_the_one_ready_first():
    result = run(
        compute(10, after=[]),
        compute(8, name="slow", stream="x", after=[]),
        compute(1, after=["slow"]),
        compute(1, after=[]),
    )
    assert in_us(result) == [[0, 10], [0, 8], [10, 11], [11, 12]]


def test_a_stream_chooses_among_all_that_one_instant_makes_ready():
    result = run(
        compute(4, name="a", stream="x", after=[]),
        compute(4, name="b", stream="y", after=[]),
        compute(0, name="join", stream="y"),
        compute(1, after=["join"]),
        compute(1, after=["a"]),
    )
    assert in_us(result)[3:] == [[4, 5], [5, 6]]


def test_communication_overlaps_unless_it_shares_a_stream():
    def starts(**stream):
        ops = [collective("barrier", 0, "direct", after=[], **stream) for _ in range(2)]
        return [start for start, _ in spans(run(*ops), 0)]

    assert starts() == [0, 0]
    assert starts(stream="nccl") == [0, L_PS + 3 * C_PS]


def test_each_rank_starts_its_next_iteration_when_it_has_finished_its_own():
    result = run(compute(2, ranks=[0]), compute(7, ranks=[1]), repeat=3)
    assert in_us(result, 0, iteration=2) == [[4, 6]]
    assert result.iteration_end_ps.tolist() == [7 * US, 14 * US, 21 * US]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_sender_may_run_thousands_of_iterations_ahead(engine):
    result = run(compute(100, ranks=[1]), send(0, 1, 0), repeat=3000, engine=engine)
    assert spans(result, 0, iteration=-1)[0][1] == 3000 * (L_PS + 2 * C_PS)
    assert result.sim_time_ps == 3000 * 100 * US


@pytest.mark.parametrize("mode", MODES)
def test_a_straggler_holds_up_a_barrier_but_not_the_root_of_a_pushed_broadcast(mode):
    late = compute(50, ranks=[5])
    barrier = run(late, collective("barrier", 0, "halving_doubling"), mode=mode)
    assert min(spans(barrier, rank)[-1][1] for rank in range(8)) >= 50 * US
    broadcast = run(late, collective("broadcast", 1024, "direct", root=2), mode=mode)
    assert spans(broadcast, 2)[0][1] < 2 * US
    assert spans(broadcast, 5)[1][1] >= 50 * US


def test_a_ring_follows_the_order_of_its_group():
    ring = collective("broadcast", 0, "ring", groups=[[6, 1, 4, 2]], root=1)
    result = run(ring, mode="push")
    assert sorted([6, 4, 2], key=lambda rank: spans(result, rank)[0][1]) == [4, 2, 6]


def test_compute_is_its_stated_time_or_its_roofline_over_the_speed_factor():
    result = run(
        compute(10),
        {"type": "compute", "flops": 4e9, "bytes": 512_000},  # 40 µs of FLOPs, 1 µs of HBM
        {"type": "compute", "flops": 1e8, "bytes": 3_072_000},  # 1 µs and 6 µs
        on=pod(speed_factor=2, tflops=100),
    )
    assert in_us(result) == [[0, 5], [5, 25], [25, 28]]
    assert "tflops" not in " ".join(result.warnings)


def test_flops_on_a_pod_without_tflops_assume_400_and_say_so():
    result = run({"type": "compute", "flops": 4e9})
    assert result.sim_time_us == 10
    assert "node.tflops" in result.warnings[-1]
