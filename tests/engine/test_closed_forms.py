"""Both engines against the formulas of docs/model.md."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import (
    C_PS,
    ENGINES,
    L_PS,
    MODES,
    US,
    collective,
    compute,
    forwarding_ps,
    memory_ps,
    pod,
    run,
    send,
    spans,
    stream_ps,
    wire_ps,
)

MiB = 2**20
both_engines = pytest.mark.parametrize("engine", ENGINES)


def check_lone_transfer(on, size):
    ideal = on.node.read_latency_us * US + stream_ps(on, size)
    ends = {}
    for mode, engine in itertools.product(MODES, ENGINES):
        result = run(send(0, 1, size), on=on, mode=mode, engine=engine)
        ends[mode, engine] = sent, received = spans(result, 0)[0][1], spans(result, 1)[0][1]
        if mode == "push":
            assert 0 <= sent - (ideal + 2 * C_PS) <= forwarding_ps(on)
            assert received == sent + C_PS
        else:
            assert sent == 0
            assert 0 <= received - (ideal + 2 * C_PS) <= forwarding_ps(on)
    assert ends["push", "rate"] == ends["push", "line"]
    assert ends["pull", "rate"] == ends["pull", "line"]


@pytest.mark.parametrize("bound", ["link", "hbm"])
@pytest.mark.parametrize("rate", [100, 200, 400])
@pytest.mark.parametrize("lanes", [1, 2, 4])
def test_a_lone_transfer_takes_latency_plus_stream_plus_crossings(lanes, rate, bound):
    links_GBps = 2 * lanes * rate / 8
    on = pod(lanes=lanes, rate=rate, switches=2, hbm=512 if bound == "link" else links_GBps * 0.7)
    assert (wire_ps(on) / 2 > memory_ps(on)) == (bound == "link")
    for size in (1, 256, 257, 5000, MiB, MiB + 1):
        check_lone_transfer(on, size)


@given(
    size=st.integers(1, 300_000),
    lanes=st.integers(1, 5),
    rate=st.sampled_from([53.125, 100, 112, 400]),
    switches=st.integers(1, 18),
    hbm=st.integers(10, 8000),
)
def test_a_lone_transfer_on_any_pod(size, lanes, rate, switches, hbm):
    check_lone_transfer(pod(lanes=min(lanes, 4), rate=rate, switches=switches, hbm=hbm), size)


@both_engines
@pytest.mark.parametrize("mode", MODES)
def test_headers_lengthen_each_line(engine, mode):
    on = pod(header=32)
    assert stream_ps(on, MiB) == 1024 * 2880  # 4,096 lines of 288 B on 4 rails of 100 GB/s
    result = run(send(0, 1, MiB), on=on, mode=mode, engine=engine)
    ideal = L_PS + stream_ps(on, MiB) + (3 if mode == "push" else 2) * C_PS
    assert 0 <= result.sim_time_ps - ideal <= forwarding_ps(on)


@both_engines
@pytest.mark.parametrize(("mode", "crossings"), [("push", 3), ("pull", 2)])
def test_no_bytes_pay_latency_only(engine, mode, crossings):
    result = run(send(0, 1, 0), on=pod(header=16), mode=mode, engine=engine)
    assert result.sim_time_ps == L_PS + crossings * C_PS


@both_engines
def test_push_needs_no_ready_receiver(engine):
    result = run(compute(50, ranks=[1]), send(0, 1, MiB), engine=engine)
    assert spans(result, 0)[0][1] < 4 * US
    assert spans(result, 1)[1] == [50 * US, 50 * US]


@both_engines
@pytest.mark.parametrize(("late", "crossings"), [(0, 1), (1, 2)])
def test_pull_starts_when_the_request_has_come_and_the_source_is_ready(engine, late, crossings):
    result = run(compute(50, ranks=[late]), send(0, 1, MiB), mode="pull", engine=engine)
    ideal = 50 * US + L_PS + stream_ps(pod(), MiB) + crossings * C_PS
    assert 0 <= result.sim_time_ps - ideal <= forwarding_ps(pod())


@both_engines
def test_in_pull_an_iteration_lasts_until_its_data_has_left(engine):
    result = run(compute(50, ranks=[1]), send(0, 1, MiB), repeat=2, mode="pull", engine=engine)
    left_ps = 50 * US + C_PS + L_PS + stream_ps(pod(), MiB)
    assert 0 <= spans(result, 0, iteration=1)[0][0] - left_ps <= forwarding_ps(pod())


@both_engines
@pytest.mark.parametrize("hbm", [512, 100])
@pytest.mark.parametrize("kind", ["scatter", "gather"])
def test_seven_transfers_share_one_sender_or_one_receiver(engine, kind, hbm):
    on = pod(hbm=hbm)
    result = run(collective(kind, 8 * MiB, "direct"), on=on, engine=engine)
    ideal = L_PS + stream_ps(on, 7 * MiB) + 3 * C_PS
    assert 0 <= result.sim_time_ps - ideal <= forwarding_ps(on)


@both_engines
def test_a_short_transfer_gets_an_equal_share_beside_a_long_one(engine):
    result = run(send(0, 1, 4 * MiB), send(0, 2, MiB, after=[]), engine=engine)
    (_, long), (_, short) = spans(result, 0)
    assert short == pytest.approx(L_PS + stream_ps(pod(), 2 * MiB) + 2 * C_PS, abs=8000)
    assert long == pytest.approx(L_PS + stream_ps(pod(), 5 * MiB) + 2 * C_PS, abs=8000)


@both_engines
def test_a_late_line_waits_behind_the_backlog_of_an_incast(engine):
    # Two senders fill the queue twice as fast as it drains: after t, a line waits t.
    flood = [send(src, 0, 8 * MiB, after=[]) for src in (1, 2)]
    result = run(*flood, compute(10, ranks=[3], after=[]), send(3, 0, 256), engine=engine)
    start, end = spans(result, 3)[1]
    assert end - start == pytest.approx(L_PS + 10 * US + 2 * C_PS, abs=8000)


@both_engines
def test_short_transfers_into_one_receiver_end_no_faster_than_it_stores_lines(engine):
    on = pod(switches=1, hbm=8)
    ops = [send(src, 0, 256, after=[]) for src in range(1, 5) for _ in range(10)]
    ends = sorted(end for _, end in spans(run(*ops, on=on, engine=engine), 0))
    for stored, end in enumerate(ends, 1):
        assert end >= L_PS + 3 * C_PS + stored * memory_ps(on)


def test_transfers_that_start_together_take_turns_by_distance_ahead():
    ops = [send(5, dst, 256, after=[]) for dst in (4, 7, 0, 6)]
    result = run(*ops, on=pod(switches=1), engine="line")
    ends = {dst: spans(result, dst)[0][1] for dst in (4, 7, 0, 6)}
    assert [ends[dst] - ends[6] for dst in (6, 7, 0, 4)] == [0, 2560, 5120, 7680]


@both_engines
def test_pull_requests_take_port_time_from_the_data_going_the_other_way(engine):
    on = pod(header=64)
    ops = send(0, 1, 4 * MiB), send(1, 0, 4 * MiB, after=[])
    result = run(*ops, on=on, mode="pull", engine=engine)
    # A port carries 320 B of data and 64 B of request for each line, but the requests go alone
    # until the data starts, at 6.25 lines a nanosecond.
    lines, alone = 4 * MiB // 256, (L_PS + C_PS) / 160
    ideal = L_PS + 2 * C_PS + lines * 800 + (lines - alone) * 160
    assert result.sim_time_ps == pytest.approx(ideal, rel=0.002)


@both_engines
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("ranks", [3, 7, 72])
@pytest.mark.parametrize("algorithm", ["ring", "direct", "halving_doubling"])
def test_all_reduce_takes_its_steps_plus_twice_the_buffer_less_a_share(
    engine, mode, ranks, algorithm
):
    on, block = pod(ranks), 16 * 1024
    result = run(
        collective("all_reduce", ranks * block, algorithm), on=on, mode=mode, engine=engine
    )
    steps = 2 * {"ring": ranks - 1, "direct": 1}.get(algorithm, (ranks - 1).bit_length())
    latency = L_PS + (3 if mode == "push" else 2) * C_PS
    ideal = steps * latency + 2 * (ranks - 1) * stream_ps(on, block)
    assert 0 <= result.sim_time_ps - ideal <= steps * forwarding_ps(on)


@pytest.mark.parametrize("size", [2**32, 2**32 + 1, 2**45])
def test_sizes_past_32_bits(size):
    result = run(send(0, 1, size))
    assert result.bytes_moved == size
    assert 0 <= result.sim_time_ps - (L_PS + stream_ps(pod(), size) + 3 * C_PS) <= 3 * 2560
