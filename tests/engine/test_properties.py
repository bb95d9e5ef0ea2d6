"""What holds for any workload: conservation, bounds, and the same bytes however it is run."""

import hashlib
import math
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import simcore
from support import (
    ENGINES,
    MODES,
    POD_144,
    US,
    collective,
    compute,
    pod,
    run,
    run_in_partitions,
    send,
    traffic,
    workload,
)

GPUS = 9
sizes = st.sampled_from([0, 1, 256]) | st.integers(0, 200_000)
groups = st.lists(st.integers(0, GPUS - 1), min_size=1, unique=True)
pods = st.builds(
    pod,
    st.just(GPUS),
    lanes=st.sampled_from([1, 4]),
    switches=st.integers(1, 5),
    hbm=st.sampled_from([70, 512]),
    header=st.sampled_from([0, 16]),
)


@st.composite
def operations(draw):
    """An operation, and the bytes that each GPU must send and receive for it."""
    flows = np.zeros((GPUS, GPUS), np.int64)
    group, size = draw(groups), draw(sizes)
    share = math.ceil(size / len(group))
    kind = draw(st.sampled_from(["compute", "send", "ring", "all_to_all", "matrix", "gather"]))
    if kind == "send" and len(group) > 1:
        op = send(group[0], group[1], size)
        flows[group[0], group[1]] = size
    elif kind == "ring":
        op = collective("all_reduce", size, "ring", groups=[group])
        flows[group, np.roll(group, -1)] = 2 * (len(group) - 1) * share
    elif kind == "all_to_all":
        op = collective(kind, size, draw(st.sampled_from(["ring", "direct"])), groups=[group])
        flows[np.ix_(group, group)] = share
    elif kind == "matrix":
        matrix = np.random.default_rng(size).integers(0, size + 1, (len(group), len(group)))
        op = {"type": "all_to_all", "matrix": matrix.tolist(), "groups": [group]}
        flows[np.ix_(group, group)] = matrix
    elif kind == "gather":
        op = collective(kind, size, "direct", groups=[group], root=len(group) - 1)
        flows[group, group[-1]] = share
    else:
        op = compute(draw(st.integers(0, 5)), jitter=0.3, ranks=group)
    np.fill_diagonal(flows, 0)
    return op | ({"after": []} if draw(st.booleans()) else {}), flows


cases = given(
    on=pods,
    drawn=st.lists(operations(), min_size=1, max_size=6),
    mode=st.sampled_from(MODES),
    engine=st.sampled_from(ENGINES),
    repeat=st.integers(1, 3),
)


@cases
def test_bytes_are_conserved_and_nothing_beats_its_bandwidth(on, drawn, mode, engine, repeat):
    result = run(*(op for op, _ in drawn), on=on, repeat=repeat, mode=mode, engine=engine)
    flows = repeat * sum(flows for _, flows in drawn)
    counted = result.timeline.traffic
    assert counted["sent_bytes"].tolist() == flows.sum(axis=1).tolist()
    assert counted["received_bytes"].tolist() == flows.sum(axis=0).tolist()
    assert result.bytes_moved == flows.sum()

    links = (
        on.switches * on.link.lanes * on.link.lane_rate_gbps / 8 * 256 / (256 + on.link.header_B)
    )
    busiest = max(flows.sum(axis=0).max(), flows.sum(axis=1).max())
    assert result.sim_time_ps >= busiest * 1000 / min(links, on.node.hbm_bw_gbps)
    assert all(0 <= share["max"] <= 1 for share in result.utilisation.values())


@cases
def test_a_run_that_ends_is_no_deadlock_wherever_it_is_cut(on, drawn, mode, engine, repeat):
    work = workload(compute(1), *(op for op, _ in drawn))
    whole = run_in_partitions(on, work, 1, mode=mode, engine=engine)
    cut = run_in_partitions(
        on, work, 1, mode=mode, engine=engine, until_ps=whole.sim_time_ps * repeat // 4
    )
    assert cut.iterations == 0


@settings(max_examples=60)
@cases
def test_any_partition_gives_the_same_timings(on, drawn, mode, engine, repeat):
    work = workload(*(op for op, _ in drawn), repeat=repeat)
    whole, *parts = (run_in_partitions(on, work, n, mode=mode, engine=engine) for n in (1, 2, 3, 7))
    for part in parts:
        assert part.to_dict() | {"wall_s": 0} == whole.to_dict() | {"wall_s": 0}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("pattern", [*traffic.PATTERNS, "chained"])
def test_contended_traffic_in_2_3_and_7_partitions(pattern, engine, mode):
    on, work = traffic.case(pattern, 1, header=16)
    runs = (run_in_partitions(on, work, n, mode=mode, engine=engine) for n in (1, 2, 3, 7, 20))
    assert len({result.digest for result in runs}) == 1


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["llm-144", "moe"])
def test_144_gpus_in_2_3_and_7_partitions_stopped_in_mid_flight(name, mode):
    on, work = simcore.load_pod(POD_144), simcore.load_workload(name)
    runs = [
        run_in_partitions(on, work, n, mode=mode, seed=5, until_ps=900 * US) for n in (1, 2, 3, 7)
    ]
    assert runs[0].transfers > 2000
    assert len({(result.digest, result.bytes_moved) for result in runs}) == 1


def test_the_seed_matters_exactly_when_there_is_jitter():
    def digests(jitter):
        ops = compute(10, jitter=jitter), collective("all_reduce", 4096)
        return [run(*ops, seed=seed).digest for seed in (0, 0, 1, 2**63 - 1)]

    assert len(set(digests(0))) == 1
    first, again, *others = digests(0.02)
    assert first == again
    assert len({first, *others}) == 3


def test_jitter_is_standard_and_independent_across_ranks_operations_and_iterations():
    result = run(compute(100, jitter=0.05), compute(100, jitter=0.05), repeat=4000)
    spans = np.stack([result.timings_ps(rank) for rank in range(8)])
    z = ((spans[..., 1] - spans[..., 0]) / (100 * US) - 1) / 0.05  # rank × iteration × operation
    assert abs(z.mean()) < 4 / math.sqrt(z.size)
    assert z.std() == pytest.approx(1, abs=0.01)
    assert (abs(z) < 1).mean() == pytest.approx(0.68, abs=0.01)
    for a, b in ((z[:-1], z[1:]), (z[:, :-1], z[:, 1:]), (z[..., 0], z[..., 1])):
        assert abs(np.mean(a * b)) < 4 / math.sqrt(a.size)


def test_jitter_never_makes_a_duration_negative():
    spans = run(compute(1, jitter=5), repeat=200).timings_ps(0)
    assert (spans[..., 1] - spans[..., 0]).min() == 0


def test_draws_follow_the_rank_wherever_it_is_mapped():
    ops = compute(10, jitter=0.1), collective("all_reduce", 4096, "ring")
    assert run(*ops, mapping=[3, 1, 4, 0, 5, 2, 7, 6]).digest == run(*ops).digest


def test_the_digest_is_sha256_of_starts_and_ends_by_rank_iteration_and_operation():
    result = run(compute(2, ranks=[0]), compute(3, ranks=[0, 1]), until="6us")
    rank_0 = [0, 2, 2, 5] + [5, None, None, None] + [None] * 4
    rank_1 = [0, 3] + [3, 6] + [6, None]  # noqa: RUF005
    times = [-1 if time is None else time * US for time in rank_0 + rank_1]
    assert result.digest == hashlib.sha256(struct.pack(f"<{len(times)}q", *times)).hexdigest()
