"""The engine alone, on Programs that no pod gives."""

from dataclasses import replace

import numpy as np
import pytest

from simcore.engine.partition import Partition
from simcore.engine.program import NEVER
from simcore.run.simulation import Simulation
from support import C_PS, L_PS, US, pod, send, workload

MiB = 2**20
by_line = pytest.mark.parametrize("by_line", [False, True])


def program(*ops):
    return Simulation(pod(), workload(*ops)).compiled.program


def ends(program, by_line):
    partition = Partition(program, [0, 8], 0, by_line=by_line, seed=0)
    while partition.next_ps < NEVER:
        assert len(partition.advance(NEVER)) == 0
    return [each.spans_ps[0, :, 1].tolist() for each in partition.finish() if each.spans_ps.size]


@by_line
def test_each_transfer_pays_the_costs_delay_and_latency_of_its_class(by_line):
    ideal = program(send(0, 1, MiB), send(2, 3, MiB))
    other = ideal.classes[:1].copy()
    other["receive_wire"] *= 2
    other["delay_ps"], other["latency_ps"] = 5 * US, 3 * C_PS
    participants, schedules = ideal.participants.copy(), np.tile(ideal.schedules, 2)
    participants["schedule"][2:] += len(ideal.schedules)
    schedules["cls"][len(ideal.schedules) :] = len(ideal.classes)
    mixed = replace(
        ideal,
        classes=np.concatenate([ideal.classes, other]),
        participants=participants,
        schedules=schedules,
    )

    stream_ps = 1024 * 2560
    assert mixed.lookahead_ps == C_PS
    _, (first,), _, (second,) = ends(mixed, by_line)
    assert first == pytest.approx(L_PS + stream_ps + 3 * C_PS, abs=10_000)
    assert second == pytest.approx(5 * US + 2 * stream_ps + 9 * C_PS, abs=10_000)


@by_line
@pytest.mark.parametrize("slow", [0, 1])
def test_each_logical_process_has_rates_of_its_own(by_line, slow):
    uneven = program(send(0, 1, MiB))
    uneven.processes["port_Bps"][slow] //= 4
    assert ends(uneven, by_line)[1][0] == pytest.approx(L_PS + 1024 * 10240 + 3 * C_PS, abs=30_000)


@by_line
def test_communication_may_have_a_start_delay(by_line):
    prompt = program(send(0, 1, 0))
    delayed = replace(prompt, durations_ps=prompt.durations_ps + 7 * US)
    assert ends(delayed, by_line)[1] == [7 * US + L_PS + 3 * C_PS]


def test_an_event_inside_the_lookahead_is_fatal_even_in_one_partition():
    broken = program(send(0, 1, MiB))
    partition = Partition(broken, [0, 8], 0, by_line=False, seed=0)
    broken.classes["latency_ps"] = 1
    with pytest.raises(RuntimeError, match="lookahead"):
        partition.advance(NEVER)


def test_a_partition_that_ran_past_its_window_refuses_the_late_event():
    exchange = program(send(0, 7, MiB), send(7, 6, 64 * MiB, after=[]))
    left, right = (Partition(exchange, [0, 4, 8], i, by_line=False, seed=0) for i in (0, 1))
    right.advance(NEVER)
    right.receive(left.advance(NEVER))
    with pytest.raises(RuntimeError, match="too late"):
        right.advance(NEVER)


def test_advance_returns_once_its_work_budget_is_spent():
    partition = Partition(program(send(0, 1, 2**40)), [0, 8], 0, by_line=True, seed=0)
    partition.advance(NEVER, work_budget=1000)
    assert L_PS < partition.next_ps < 2 * L_PS


def test_a_partition_refuses_records_that_are_cut_short_or_for_another():
    exchange = program(send(0, 7, MiB))
    left, right = (Partition(exchange, [0, 4, 8], i, by_line=False, seed=0) for i in (0, 1))
    records = left.advance(NEVER)
    with pytest.raises(ValueError, match="not the events"):
        right.receive(records[:-8])
    with pytest.raises(ValueError, match="another partition"):
        left.receive(records)
