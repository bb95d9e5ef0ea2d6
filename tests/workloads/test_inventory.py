import json

import numpy as np

from simcore.io.documents import parse_document
from simcore.model.operations import Graph, OpType, Rank, blank_ops
from simcore.model.workload import Workload
from simcore.workloads.builder import build_workload
from simcore.workloads.inventory import inventory


def totals(text):
    return json.loads(json.dumps(inventory(build_workload(parse_document(text, "step.yaml")))))


def test_totals_are_over_ranks_and_iterations():
    found = totals("""
        ranks: 4
        repeat: 3
        tokens: 100
        ops:
          - {type: compute, duration_us: 1.5}
          - {type: compute, flops: 1000, ranks: [0, 1]}
          - {type: all_reduce, bytes: 10, groups: [[0], [1, 2]]}
          - {type: all_to_all, matrix: [[9, 1], [2, 9]], groups: {size: 2}}
          - {type: barrier}
          - {type: send, src: 0, dst: 1, bytes: 7}
    """)

    assert found == {
        **{"counted_ranks": found["ranks"], "memcpy_memset_us": 0, "recorded_us": None},
        "name": "step",
        "format": "simcore",
        "ranks": 4,
        "repeat": 3,
        "tokens": 3 * 100,
        "warning_codes": [],
        "memory_bytes": None,
        "hbm_GiB": None,
        "ops": 3 * (4 + 2 + 3 + 4 + 4 + 2),
        "compute_us": 3 * 4 * 1.5,
        "kernels": {},
        "algorithms": [],
        "host_us": 0,
        "unsimulated_us": 0,
        "flops": 3 * 2 * 1000,
        "collectives": {
            "all_reduce": {"count": 3 * 3, "bytes": 3 * 3 * 10},
            "all_to_all": {"count": 3 * 4, "bytes": 3 * 2 * (1 + 2)},
            "barrier": {"count": 3 * 4, "bytes": 0},
        },
        "sends": {"count": 3, "bytes": 3 * 7},
        "receives": {"count": 3, "bytes": 3 * 7},
        "warnings": [],
    }


def test_totals_may_pass_64_bits():
    found = totals("""
        ranks: 2
        ops: [{repeat: 20000, ops: [{type: reduce, bytes: 1PiB}, {type: compute, duration_us: 1h}]}]
    """)

    assert found["collectives"]["reduce"]["bytes"] == 2 * 20_000 * 2**50
    assert found["compute_us"] == 2 * 20_000 * 3600e6


def test_compute_time_is_null_only_if_all_compute_is_untimed():
    assert totals("ops: [{type: compute, flops: 1}]")["compute_us"] is None
    assert totals("ops: [{type: barrier}]")["compute_us"] == 0


def test_an_open_rank_count_is_null_with_a_warning():
    found = totals("ops: [{type: barrier, groups: {size: 4}}]")

    assert found["ranks"] is None
    assert "for 4 ranks" in found["warnings"][0]


def test_ranks_that_share_a_graph_keep_their_own_gpu_and_host_time():
    ops = blank_ops(2)
    ops["type"][1] = OpType.HOST
    graph = Graph(ops, np.zeros(3, np.int64), np.zeros(0, np.int32))
    ranks = tuple(Rank(graph, np.array(us) * 10**6, graph.after) for us in ([1, 10], [2, 20]))

    found = inventory(Workload("job", "test", ranks, ("x",)))

    assert (found["compute_us"], found["host_us"]) == (3, 30)
