"""Expert dispatchers, against tokens that are counted one by one and the closed forms."""

from itertools import product

import numpy as np
import pytest

import simcore
from simcore.errors import WorkloadError
from simcore.model.pod import with_fields
from simcore.run.simulation import Simulation
from support import (
    C_PS,
    ENGINES,
    L_PS,
    MODES,
    US,
    collective,
    forwarding_ps,
    pod,
    run,
    run_in_partitions,
    stream_ps,
    workload,
)

SIZE = 3 * 2**22


def experts(algorithm="dispatch", size=SIZE, k=3, **more):
    return collective("all_to_all", size, algorithm, experts_per_token=k, **more)


def pods(count, gpus, **fields):
    return with_fields(pod(gpus), {"scale_out": {"pods": count, "efficiency": 1}} | fields)


def counted(gpus, per_domain, k, weights):
    """The bytes between each two GPUs, over every choice that a token can make."""
    traffic, chance = np.zeros((gpus, gpus)), np.array(weights) / sum(weights)
    for source, choice in product(range(gpus), product(range(gpus), repeat=k)):
        hops = set()
        for gpu in choice:
            counterpart = gpu - gpu % per_domain + source % per_domain
            hops |= {(source, counterpart), (counterpart, gpu)}
        for src, dst in hops:
            traffic[src, dst] += (src != dst) * chance[list(choice)].prod() * SIZE / k
    return traffic


@pytest.mark.parametrize("weights", [None, [2, 0, 1, 1.5, 0.5, 1]])
@pytest.mark.parametrize("per_domain", [6, 3, 2, 1])
def test_a_token_goes_once_to_each_gpu_and_domain_and_comes_back_that_way(per_domain, weights):
    on = pods(6 // per_domain, per_domain)
    expected = counted(6, per_domain, 3, weights or [1] * 6)
    there = run(experts(to_weights=weights), on=on).bottlenecks.traffic_bytes
    back = run(experts("combine", from_weights=weights), on=on).bottlenecks.traffic_bytes
    assert there == pytest.approx(expected, abs=6)
    assert back == pytest.approx(expected.T, abs=6)


def test_a_member_with_more_tokens_sends_more():
    weights = np.array([2, 0, 1, 1.5, 0.5, 1])
    expected = counted(6, 6, 3, [1] * 6) * weights[:, None]
    there = run(experts(from_weights=weights.tolist()), on=pod(6))
    back = run(experts("combine", to_weights=weights.tolist()), on=pod(6))
    assert there.bottlenecks.traffic_bytes == pytest.approx(expected, abs=2)
    assert back.bottlenecks.traffic_bytes == pytest.approx(expected.T, abs=2)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("mode", "crossings"), [("push", 3), ("pull", 2)])
def test_in_one_ideal_domain_it_is_one_step_of_the_tokens_that_leave(engine, mode, crossings):
    on, size = pod(4), 2**20
    to_each = size // 2 * 7 // 16  # of 2 choices among 4 GPUs, 7 in 16 include a given one
    least = L_PS + stream_ps(on, 3 * to_each) + crossings * C_PS
    result = run(experts(size=size, k=2), on=on, engine=engine, mode=mode)
    assert 0 <= result.sim_time_ps - least <= forwarding_ps(on)


def test_few_tokens_go_the_low_latency_way_and_many_the_other():
    runtime = {"dispatch_ll_launch_us": 10, "dispatch_launch_us": 40, "dispatch_efficiency": 0.5}
    on = with_fields(pod(4), {"runtime": runtime | {"dispatch_ll_efficiency": 0.5}})
    few, many = (run(experts(size=size, k=2), on=on) for size in (0, 2**30))
    assert (few.ops[0]["protocols"], many.ops[0]["protocols"]) == (["LL"], ["Simple"])
    assert few.sim_time_ps == 10 * US + L_PS + 3 * C_PS
    streaming_us = 3 * 2**29 * 7 / 16 / (0.5 * 400e3)
    assert many.sim_time_us == pytest.approx(40 + 1.36 + streaming_us, abs=0.1)


@pytest.mark.parametrize("algorithm", ["dispatch", "combine"])
def test_across_domains_the_nics_carry_each_token_once(algorithm):
    crossing = 2**30 / 2 * 3 / 4  # 3 in 4 tokens have one of their 2 experts in the other domain
    result = run(experts(algorithm, 2**30, 2), on=pods(2, 4))
    assert result.sim_time_us == pytest.approx(crossing / 50e3, rel=0.002)


@pytest.mark.parametrize("algorithm", ["dispatch", "combine"])
def test_nobody_ends_before_the_last_member_has_begun(algorithm):
    late = {"type": "compute", "duration_us": 5000, "ranks": [1]}
    result = run(late, experts(algorithm), on=pods(2, 4))
    assert min(result.timings_ps(rank)[0, -1, 1] for rank in range(8)) > 5000 * US


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("mode", MODES)
def test_domains_of_unlike_sizes_give_one_digest_in_any_partitions(engine, mode):
    groups = [[5, 0, 1, 9, 2, 4], [3], [7, 8]]
    work = workload(*(experts(way, 2**19, groups=groups) for way in ("dispatch", "combine")))
    runs = (run_in_partitions(pods(3, 4), work, n, mode=mode, engine=engine) for n in (1, 3))
    assert len({result.digest for result in runs}) == 1


@pytest.mark.parametrize(("name", "count"), [("gb200-nvl72", 1), ("h100-sxm", 8)])
def test_an_even_group_of_64_folds_to_one_rank(name, count):
    on = simcore.load_pod(name, {"scale_out.pods": count})
    work = workload(experts(size=2**28, k=8), experts("combine", 2**29, 8), ranks=64)
    assert Simulation(on, work, "linear", "push", None).compiled.program.copies == 64


def test_a_result_and_a_chakra_export_keep_a_dispatcher(simrun, tmp_path):
    (tmp_path / "job.yaml").write_text(
        "ranks: 8\nops:\n"
        "- {type: all_to_all, algorithm: dispatch, bytes: 96MiB, experts_per_token: 6}\n"
        "- {type: all_to_all, algorithm: combine, bytes: 96MiB, experts_per_token: 6,\n"
        "   from_weights: [2, 1, 0.5, 0.5, 1, 1, 1, 1]}\n"
    )
    ran = simrun("run", "h100-sxm", "job.yaml", "-o", "run.h5", "--json").json
    assert [name for op in ran["ops"] for name in op["algorithms"]] == ["dispatch", "combine"]
    assert simrun("replay", "run.h5").status == 0
    assert simrun("export", "job.yaml", "--chakra", "traces").status == 0
    assert simrun("run", "h100-sxm", "traces", "--json").json["digest"] == ran["digest"]


@pytest.mark.parametrize(
    ("op", "cause"),
    [
        (collective("all_to_all", 8, "dispatch"), "lacks `experts_per_token`"),
        (experts(k=0), "has 0 experts a token"),
        (experts("direct"), "is no dispatcher"),
        (collective("all_reduce", 8, "combine"), "only an all_to_all has"),
        (experts(size=None, matrix=[[1, 1], [1, 1]]), "takes no `matrix`"),
    ],
)
def test_a_dispatcher_that_makes_no_sense_is_refused(op, cause):
    with pytest.raises(WorkloadError, match=cause):
        workload(op)
