"""The mapping optimiser, and what a run says of groups that straddle."""

import json
import random
from pathlib import Path

import pytest

import simcore
from support import collective, compute, pod, send, workload
from support.fabrics import fabric_pod
from support.plans import shuffled

NODES = simcore.load_pod("h100-sxm", {"scale_out.pods": 4})
TIERS = fabric_pod(32, topology="leaf_spine", gpus_per_leaf=8, uplinks=2)


def step(tensor="16MiB", data="8MiB"):
    return workload(
        compute(100),
        collective("all_reduce", tensor, name="tensor", groups={"size": 8}),
        collective("all_to_all", data, name="data", groups={"size": 4, "stride": 8}),
        ranks=32,
    )


@pytest.mark.parametrize("on", [NODES, TIERS], ids=["pods", "leaves"])
@pytest.mark.parametrize("seed", [1, 2])
def test_shuffled_ranks_are_put_back(on, seed):
    tidy_us, mixed = simcore.simulate(on, step()).sim_time_us, shuffled(step(), seed)
    found = simcore.map(on, mixed)
    assert found.linear.sim_time_us > 1.2 * tidy_us
    assert found.best.sim_time_us <= 1.02 * tidy_us
    assert simcore.simulate(on, mixed, mapping="best").digest == found.best.digest


def test_the_heavier_kind_of_traffic_gets_the_domain():
    gpus = list(simcore.map(NODES, step("64KiB", "256MiB")).mapping)
    assert all(len({gpu // 8 for gpu in gpus[first::8]}) == 1 for first in range(8))


def test_a_ring_of_sends_is_laid_round_a_torus():
    on = fabric_pod(16, {"node.gpu_ports": 8}, topology="torus", dims=[4, 4])
    ring = workload(*(send(i, (i + 1) % 16, "8MiB", after=[]) for i in range(16)))
    found = simcore.map(on, shuffled(ring, 1))
    assert found.best.sim_time_us < found.linear.sim_time_us


def test_spare_gpus_keep_groups_whole_and_take_the_place_of_a_slow_one():
    work = workload(collective("all_reduce", "64MiB", groups={"size": 6}), ranks=18)
    gpus = list(simcore.map(NODES, work).mapping)
    assert all(len({gpu // 8 for gpu in gpus[first : first + 6]}) == 1 for first in (0, 6, 12))
    slow = simcore.load_pod("h100-sxm", {"faults": [{"gpu": 1, "speed": 0.5}]})
    busy = workload(compute(100), collective("barrier", None), ranks=4)
    assert 1 not in list(simcore.map(slow, busy).mapping)


@pytest.mark.parametrize("seed", range(6))
def test_it_is_never_worse_than_linear(seed):
    draw = random.Random(seed)
    ops = [
        collective(
            kind, draw.randrange(2**22), groups=[draw.sample(range(24), draw.randint(2, 12))]
        )
        for kind in draw.choices(["all_reduce", "all_to_all", "gather", "broadcast"], k=6)
    ]
    on, work = draw.choice([NODES, TIERS]), workload(*ops, send(0, 23, "1MiB"), ranks=24)
    best, linear = (simcore.simulate(on, work, mapping=way) for way in ("best", "linear"))
    assert best.sim_time_ps <= linear.sim_time_ps
    assert len(set(best.mapping)) == 24


def test_on_one_hop_there_is_nothing_to_search():
    found = simcore.map(pod(), workload(collective("all_reduce", "1MiB"), ranks=4))
    assert (found.simulated, list(found.mapping)) == (1, [0, 1, 2, 3])


def test_a_run_says_which_groups_straddle_and_what_inside_would_take(simrun):
    work = {"ranks": 8, "ops": [collective("all_gather", "256MiB", name="tensor")]}
    Path("work.json").write_text(json.dumps(work))
    Path("split.yaml").write_text("[0, 1, 2, 3, 8, 9, 10, 11]")
    run = "run", "h100-sxm", "work.json", "--set", "scale_out.pods=2", "--mapping"
    split, whole = (simrun(*run, way, "--json").json for way in ("split.yaml", "best"))
    (record,) = split["straddling"]
    assert (record["name"], record["boundary"], whole["straddling"]) == ("tensor", "pods", [])
    assert record["extra_us"] == pytest.approx(
        split["sim_time_us"] - whole["sim_time_us"], rel=0.02
    )
    assert "tensor, on groups of 8 GPUs, straddles pods" in simrun(*run, "split.yaml").out


@pytest.mark.parametrize("name", ["best.yaml", "best.json"])
def test_the_file_that_map_writes_serves_run_and_best_serves_the_other_commands(simrun, name):
    ops = [collective("all_reduce", "64MiB", groups={"size": 8, "stride": 2})]
    Path("work.json").write_text(json.dumps({"ranks": 16, "ops": ops}))
    given = "h100-sxm", "work.json", "--set", "scale_out.pods=2"
    found = simrun("map", *given, "-o", name, "--json").json
    assert found["sim_time_us"] < found["linear_sim_time_us"]
    assert (
        simrun("run", *given, "--mapping", name, "--json").json["sim_time_us"]
        == found["sim_time_us"]
    )
    assert simrun("validate", *given, "--mapping", "best").status == 0
    sweep = simrun("sweep", *given, "--mapping", "best", "--vary", "link.lanes=2", "--json").json
    assert sweep["points"][0]["sim_time_us"] == found["sim_time_us"]
