"""A user's own step table."""

import json
from copy import deepcopy
from pathlib import Path

import pytest

import simcore
from simcore.collectives.algorithms import ALGORITHMS
from simcore.model.operations import COLLECTIVES, Algorithm, OpType
from simcore.model.pod import with_fields
from support import collective, run, workload
from support.fabrics import fabric_pod

RING = {
    "type": "all_reduce",
    "ranks": 8,
    "symmetric": True,
    "steps": [
        *([{"src": 0, "dst": 1, "blocks": -step % 8, "add": True}] for step in range(1, 8)),
        *([{"src": 0, "dst": 1, "blocks": -step % 8}] for step in range(7)),
    ],
}


def written_out(kind, algorithm, n):
    plan = ALGORITHMS[kind][algorithm](n).spelt_out()
    steps = [[] for _ in range(plan.steps)]
    for step, src, dst, first, count, adds in plan.rows.tolist():
        blocks = [(first + index) % plan.parts for index in range(count)]
        blocks = [dst] if kind == OpType.ALL_TO_ALL else blocks
        steps[step].append({"src": src, "dst": dst, "blocks": blocks, "add": bool(adds)})
    return {"type": kind.label, "ranks": n, "parts": plan.parts, "steps": steps}


BUILT_IN = [
    (kind, algorithm)
    for kind in COLLECTIVES[:-1]
    for algorithm in ALGORITHMS[kind].keys() - {Algorithm.SWITCH}
    if (kind, algorithm) != (OpType.ALL_TO_ALL, Algorithm.HALVING_DOUBLING)
]


@pytest.mark.parametrize(("kind", "algorithm"), sorted(BUILT_IN), ids=lambda each: each.label)
def test_a_built_in_table_written_out_is_proved_and_takes_the_same_time(kind, algorithm):
    table, groups = written_out(kind, algorithm, 7), [[3, 0, 1, 2, 6, 5, 4]]
    own, built_in = (
        run(collective(kind.label, 70_000, given, groups=groups))
        for given in (table, algorithm.label)
    )
    assert own.digest == built_in.digest
    table["steps"][-1].pop()
    with pytest.raises(simcore.WorkloadError, match="loses a block"):
        workload(collective(kind.label, 70_000, table, groups=groups))


@pytest.mark.parametrize("size", ["1KiB", "1MiB", "1GiB"])
@pytest.mark.parametrize("fields", [{}, {"fabric": {}}])
def test_it_pays_the_runtime_of_a_built_in_one(size, fields):
    on, work = simcore.load_pod("h100-sxm", fields), workload(collective("all_reduce", size))
    own, ring = (simcore.simulate(on, work, algorithm=given) for given in (RING, "ring"))
    assert (own.digest, own.ops[0]["protocols"]) == (ring.digest, ring.ops[0]["protocols"])
    assert own.ops[0]["algorithms"] == ["custom"]


def test_an_all_to_all_that_forwards_carries_what_it_has_gathered():
    """Each rank passes all on to the next, so its link carries 3 + 2 + 1 blocks of 1 MiB."""
    steps = [[{"src": 0, "dst": 1, "blocks": list(range(1, 4 - step))}] for step in range(3)]
    table = {"type": "all_to_all", "ranks": 4, "symmetric": True, "steps": steps}
    result = run(collective("all_to_all", "4MiB", table, groups=[[0, 1, 2, 3]]))
    assert result.bytes_moved == 4 * 6 * 2**20


def test_across_pods_each_send_goes_as_written():
    on = with_fields(fabric_pod(4), {"scale_out.pods": 2})
    result = run(collective("all_reduce", "8MiB", RING), on=on)
    assert result.bottlenecks.network["bytes"] == 2 * 14 * 2**20


def changed(step, **fields):
    table = deepcopy(RING)
    table["steps"][step][0] |= fields
    return table


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (changed(3, add=False), "loses a block: rank 0 ends without rank"),
        (changed(8, add=True), "send 1 of step 9 adds rank 0's input .* a second time"),
        (changed(0, dst=8), "send 1 of step 1 names rank 8"),
        (changed(0, dst=0), "to itself"),
        (changed(0, blocks=[1, 1]), "twice or out of range"),
        (RING | {"steps": [[{"src": 0, "dst": 1}, {"src": 0, "dst": 2}]]}, "races"),
        (RING | {"type": "all_gather"}, "adds, which all_gather never does"),
        (RING | {"type": "all_gather", "steps": RING["steps"][8:]}, "send block 7, which it lacks"),
        (RING | {"type": "reduce_scatter", "parts": 12}, "has 12 parts"),
        (RING | {"type": "reduce"}, "which is for reduce"),
    ],
)
def test_a_wrong_table_is_refused(table, words):
    with pytest.raises(simcore.WorkloadError, match=words):
        workload(collective("all_reduce", "1MiB", table))


def test_a_group_of_another_size_is_refused_where_named_and_passed_over_where_preferred():
    with pytest.raises(simcore.WorkloadError, match=r"group of 4.*is for 8 ranks"):
        run(collective("all_reduce", "1MiB", RING, groups={"size": 4}))
    small, whole = (collective("all_reduce", 64, name=str(n), groups={"size": n}) for n in (4, 8))
    assert [op["algorithms"] for op in run(small, whole, algorithm=RING).ops] == [
        ["direct"],
        ["custom"],
    ]
    assert [each.code for each in run(small, algorithm=RING).warnings] == [
        "ALGORITHM_WITHOUT_EFFECT"
    ]


def test_a_file_serves_the_commands_and_stays_in_the_result(simrun):
    Path("ring.json").write_text(json.dumps(RING))
    rows = [
        simrun("collective", "h100-sxm", "all_reduce", "-e", "1K", "--algorithm", given, "--json")
        for given in ("ring.json", "ring")
    ]
    assert [row["time_us"] for row in rows[0].json["rows"]] == [
        row["time_us"] for row in rows[1].json["rows"]
    ]
    Path("step.yaml").write_text("ops: [{type: all_reduce, bytes: 1MiB, algorithm: ring.json}]")
    assert simrun("run", "h100-sxm", "step.yaml", "-o", "run.h5").status == 0
    with pytest.raises(simcore.InputError, match="no other file"):
        simcore.load_workload("step.yaml", paths=False)
    Path("ring.json").write_text(json.dumps(changed(2, dst=9), indent=1))
    assert "ring.json:23: the algorithm 'ring'" in simrun("run", "h100-sxm", "step.yaml").err
    assert simrun("replay", "run.h5").status == 0


def test_two_tables_differ_in_a_comparison_and_neither_goes_into_a_trace(simrun):
    ring, direct = (
        run(collective("all_reduce", "1MiB"), algorithm=written_out(OpType.ALL_REDUCE, each, 8))
        for each in (Algorithm.RING, Algorithm.DIRECT)
    )
    assert [each["field"] for each in simcore.compare(ring, direct)["pod_differences"]] == [
        "algorithm"
    ]
    ring.save("ring.h5")
    assert "cannot hold" in simrun("export", "ring.h5", "--chakra", "out").err
