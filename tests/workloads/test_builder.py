import json
import pickle

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simcore.io.documents import Document, parse_document, read_document
from simcore.model.cycles import refuse_cycles
from simcore.model.matching import match
from simcore.model.operations import NONE, Algorithm, OpType
from simcore.schemas import json_schema
from simcore.workloads import builder, rank_graphs, subgraph
from simcore.workloads.builder import build_workload


def build(text):
    return build_workload(parse_document(text, "dir/step.yaml"))


def build_ops(ops, **header):
    return build_workload(Document({"ops": ops, **header}))


def compute(name, **keys):
    return {"name": name, "type": "compute", "duration_us": 1, **keys}


def waits(workload, rank):
    """Each operation's name, with the indices that it waits for."""
    graph = workload.per_rank[rank].graph
    return [
        (
            workload.names[name],
            graph.after[graph.after_start[i] : graph.after_start[i + 1]].tolist(),
        )
        for i, name in enumerate(graph.ops["name"])
    ]


def group_of(workload, rank, op):
    own = workload.per_rank[rank]
    return workload.groups[own.partners[own.graph.ops["partner"][op]]].tolist()


def test_defaults():
    workload = build("ranks: 2\nops: [{type: compute, duration_us: 1}, {type: barrier}]")
    ops = workload.per_rank[0].graph.ops

    assert (workload.name, workload.format) == ("step", "simcore")
    assert (workload.repeat, workload.tokens, workload.resize) == (1, None, None)
    assert waits(workload, 1) == [("compute", []), ("barrier", [0])]
    assert (workload.streams, ops["stream"].tolist()) == (("compute",), [0, NONE])
    assert ops["algorithm"][1] == Algorithm.AUTO
    assert group_of(workload, 1, 1) == [0, 1]


def test_values_may_have_units_quotes_and_any_letter_case():
    workload = build("""
        Version: "1"
        RANKS: "4"
        Tokens: 1e6
        ops:
          - {Type: Compute, name: 7, Duration_US: 1.5ms, jitter: "0.02", stream: None}
          - {type: compute, duration_us: "0.1"}
          - {type: compute, flops: 2e12, bytes: 1 GB}
          - {type: AllReduce, bytes: 5GiB, algorithm: Halving-Doubling, after: 7, stream: dp}
          - {type: broadcast, bytes: "0", root: "1", groups: {Size: "2"}}
    """)
    rank = workload.per_rank[3]
    ops = rank.graph.ops

    assert workload.tokens == 1_000_000
    assert rank.duration_ps.tolist() == [1_500_000_000, 100_000, NONE, 0, 0]
    assert ops["bytes"].tolist() == [0, 0, 10**9, 5 * 2**30, 0]
    assert (ops["jitter"][0], ops["flops"][2], ops["root"][4]) == (0.02, 2e12, 1)
    assert (ops["type"][3], ops["algorithm"][3]) == (OpType.ALL_REDUCE, Algorithm.HALVING_DOUBLING)
    assert ops["stream"].tolist() == [NONE, 0, 0, 1, NONE]
    assert waits(workload, 3)[3] == ("all_reduce", [0])


def test_a_name_in_a_second_pass_means_the_previous_pass():
    block = {"repeat": 2, "ops": [compute("b", after=["a"]), compute("a", after=[])]}

    workload = build_ops([compute("a"), block])

    assert waits(workload, 0) == [("a", []), ("b", [0]), ("a", []), ("b", [2]), ("a", [])]


def test_a_rank_waits_through_operations_that_it_takes_no_part_in():
    ops = [compute("a"), compute("b", after=[]), compute("c", after=["a", "b"], ranks=[0])]

    workload = build_ops([*ops, compute("d")], ranks=2)

    assert waits(workload, 0) == [("a", []), ("b", []), ("c", [0, 1]), ("d", [2])]
    assert waits(workload, 1) == [("a", []), ("b", []), ("d", [0, 1])]


def test_tiled_groups_share_one_graph():
    workload = build_ops([{"type": "barrier", "groups": {"size": 2, "stride": 2}}], ranks=8)

    expected = [[0, 2], [1, 3], [0, 2], [1, 3], [4, 6], [5, 7], [4, 6], [5, 7]]
    assert [group_of(workload, rank, 0) for rank in range(8)] == expected
    assert len({rank.graph for rank in workload.per_rank}) == 1


def test_senders_share_a_graph_and_so_do_receivers():
    sends = [{"type": "send", "src": i, "dst": i + 2, "bytes": 8, "tag": 5} for i in (0, 1)]

    ranks = build_ops(sends, ranks=5).per_rank

    assert [r.graph.ops[["type", "tag"]].tolist() for r in ranks] == (
        [[(OpType.SEND, 5)]] * 2 + [[(OpType.RECEIVE, 5)]] * 2 + [[]]
    )
    assert [r.partners.tolist() for r in ranks] == [[2], [3], [0], [1], []]
    assert len({r.graph for r in ranks}) == 3


def test_a_matrix_row_belongs_to_a_place_in_the_group_and_has_no_diagonal():
    matrix = [[99, "1KiB"], [7, 99]]

    workload = build_ops([{"type": "all_to_all", "matrix": matrix, "groups": [[1, 0], [2, 3]]}])

    assert [rank.graph.ops["bytes"][0] for rank in workload.per_rank] == [7, 1024, 1024, 7]
    assert [matrix.tolist() for matrix in workload.matrices] == [[[0, 1024], [7, 0]]]


@pytest.mark.parametrize(
    ("ops", "fewest"),
    [
        ("{type: barrier}", 1),
        ("{type: send, src: 0, dst: 4, bytes: 1}", 5),
        ("{type: reduce, bytes: 1, root: 2}", 3),
        ("{type: all_to_all, matrix: [[0, 1], [1, 0]]}", 2),
        ("{type: barrier, groups: {size: 2, stride: 2}}, {type: barrier, groups: {size: 6}}", 12),
        ("{type: barrier, groups: {size: 4}}, {type: compute, flops: 1, ranks: [4]}", 8),
    ],
)
def test_without_ranks_a_workload_has_the_fewest_that_fit(ops, fewest):
    assert build(f"ops: [{ops}]").ranks == fewest


def test_a_workload_resizes_once_even_after_pickling():
    workload = pickle.loads(pickle.dumps(build("ops: [{type: barrier, groups: {size: 2}}]")))

    resized = workload.for_gpus(4096)

    assert (resized.ranks, resized.resize) == (4096, None)
    assert group_of(resized, 4095, 0) == [4094, 4095]


def test_a_long_workload_is_held_once():
    layer = [compute("layer"), {"type": "all_reduce", "bytes": 8, "groups": {"size": 8}}]

    ranks = build_ops([{"repeat": 50_000, "ops": layer}], ranks=144).per_rank

    assert len({(rank.graph, id(rank.duration_ps)) for rank in ranks}) == 1
    assert len(ranks[0].graph.ops) == 100_000


def gathering(passes, own_after):
    """Rank 1 takes no part in `sum`, which waits for every `a` so far, and `b` waits for `sum`."""
    block = [compute("a", after=own_after), compute("sum", after=["a", "sum"], ranks=[0])]
    ops = [
        compute("a"),
        compute("sum", ranks=[0]),
        {"repeat": passes, "ops": [*block, compute("b")]},
    ]
    return build_ops(ops, ranks=2)


@pytest.mark.parametrize(("own_after", "joins"), [([], True), (["a"], False)])
def test_dependencies_grow_linearly(own_after, joins):
    workload = gathering(3000, own_after)
    graph = workload.per_rank[1].graph

    assert len(graph.after) < 3000 * 64  # written out in full there are 3000 * 3000 / 2
    assert (OpType.HOST in graph.ops["type"]) == ("(join)" in workload.names) == joins


def test_the_schema_takes_the_example_and_refuses_a_key_of_another_type(pytestconfig):
    schema = json.loads(json.dumps(json_schema("workload")))
    validator = jsonschema.Draft202012Validator(schema)

    validator.validate(read_document(pytestconfig.rootpath / "examples/step.yaml").data)
    assert not validator.is_valid({"ops": [{"type": "barrier", "bytes": 1}]})


RANKS = 4


@st.composite
def entries(draw, above, depth=0):
    """Valid operations and blocks; `above` collects the names so far."""
    found = []
    for _ in range(draw(st.integers(1, 5))):
        kind = draw(st.sampled_from(["compute", "send", "all_reduce", "block"][: 4 - depth // 2]))
        if kind == "block":
            found.append(
                {"repeat": draw(st.integers(1, 3)), "ops": draw(entries(above, depth + 1))}
            )
            continue
        order = draw(st.permutations(range(RANKS)))
        some = order[: draw(st.integers(1, RANKS))]
        op = {"type": kind, "name": draw(st.sampled_from("abcd")), "bytes": draw(st.integers(0, 2))}
        if kind == "send":
            op |= {"src": order[0], "dst": order[1]}
        elif draw(st.integers(0, 3)):
            groups = [group for group in (some[:2], some[2:]) if group]
            op |= {"ranks": some} if kind == "compute" else {"groups": groups}
        if above and draw(st.integers(0, 2)):
            op["after"] = draw(st.lists(st.sampled_from(sorted(above)), max_size=4))
        above.add(op["name"])
        found.append(op)
    return found


def written_out(ops):
    return [
        leaf
        for op in ops
        for leaf in (written_out(op["ops"]) * op["repeat"] if "ops" in op else [op])
    ]


def role(op, rank):
    """The type and the partner that a rank has in an operation; None if it takes no part."""
    if op["type"] == "send":
        return {op["src"]: ("send", op["dst"]), op["dst"]: ("receive", op["src"])}.get(rank)
    if op["type"] == "compute":
        return ("compute", None) if rank in op.get("ranks", [rank]) else None
    groups = op.get("groups", [list(range(RANKS))])
    return next(((op["type"], group) for group in groups if rank in group), None)


def reference(ops, rank):
    """Name, size, type, partner and all that must have ended first, for a rank's operations."""
    latest, before, own, rows = {}, [], {}, []
    for i, op in enumerate(written_out(ops)):
        direct = [latest[name] for name in op["after"]] if "after" in op else range(i)[-1:]
        before.append(set(direct).union(*(before[j] for j in direct)))
        latest[op["name"]] = i
        if part := role(op, rank):
            rows.append((op["name"], op["bytes"], *part, {own[j] for j in before[i] if j in own}))
            own[i] = len(own)
    return rows


def observed(workload, rank):
    """The same as `reference`, read from a workload."""
    before, own, rows = [], {}, []
    for i, (name, direct) in enumerate(waits(workload, rank)):
        before.append(set(direct).union(*(before[j] for j in direct)))
        row = workload.per_rank[rank].graph.ops[i]
        kind, partner = OpType(row["type"]).label, None
        if kind in ("send", "receive"):
            partner = workload.per_rank[rank].partners[row["partner"]]
        elif kind == "all_reduce":
            partner = group_of(workload, rank, i)
        if kind != "host":
            rows.append(
                (name, row["bytes"], kind, partner, {own[j] for j in before[i] if j in own})
            )
            own[i] = len(own)
    return rows


@pytest.mark.parametrize("widest", [1, subgraph.WIDEST])  # at 1, most forks become joins
@pytest.mark.parametrize("batched_from", [0, rank_graphs._BATCHED_FROM])
@settings(max_examples=150)
@given(data=st.data())
def test_every_rank_matches_a_naive_expansion(widest, batched_from, data):
    ops = data.draw(entries(set()))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subgraph, "WIDEST", widest)
        patch.setattr(rank_graphs, "_BATCHED_FROM", batched_from)
        workload = build_ops(ops, ranks=RANKS)

    for rank in range(RANKS):
        assert observed(workload, rank) == reference(ops, rank)
    match(workload)
    refuse_cycles(workload)


def test_a_command_builds_a_workload_without_ranks_once_for_its_pod(simrun, monkeypatch):
    built, build = [], builder._for_ranks
    monkeypatch.setattr(builder, "_for_ranks", lambda *both: built.append(both[1]) or build(*both))
    assert simrun("run", "ualink-72", "moe").status == 0
    assert built == [72]


def test_a_send_written_out_for_each_rank_is_not_charged_to_every_rank(monkeypatch):
    for limit in ("_BATCHED_FROM", "MAX_DISTINCT_OPS"):
        monkeypatch.setattr(rank_graphs, limit, 400 * 400 // 4)
    sends = [{"type": "send", "src": i, "dst": (i + 7) % 400, "bytes": i} for i in range(400)]

    rank = build_ops(sends).per_rank[100]

    assert (rank.graph.ops["bytes"].tolist(), rank.partners.tolist()) == ([93, 100], [93, 107])
