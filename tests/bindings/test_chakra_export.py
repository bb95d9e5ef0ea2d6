"""What an export holds for other readers, and that it reads back as the workload it was."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest

import simcore
from simcore.bindings.chakra.caveats import caveats
from simcore.bindings.chakra.writer import Export
from simcore.errors import InputError, SimcoreError, WorkloadError
from simcore.model.operations import NONE, OpType
from simcore.workloads.inventory import inventory
from support import MODES, collective, compute, pod, send, workload
from support import chakra_files as et

ROOTED = ("broadcast", "reduce", "gather", "scatter")
KINDS = ("all_reduce", "all_gather", "reduce_scatter", "all_to_all", "barrier", *ROOTED)
MATRIX = [[0, 10, 20], [30, 0, 40], [50, 60, 0]]


def exported(work, folder):
    folder.mkdir(exist_ok=True)
    for name, content in Export(work).files("t"):
        (folder / name).write_bytes(content)
    return folder


def seen(folder, rank=0):
    """A rank's nodes, as the protobuf library reads them."""
    return et.decode((folder / f"t.{rank}.et").read_bytes())[1]


def standard(node):
    return {name: value for name, value in et.values(node).items() if "simcore" not in name}


def edit(folder, change, rank=0):
    header, nodes = et.decode((path := folder / f"t.{rank}.et").read_bytes())
    change(header, nodes)
    path.write_bytes(et.encode(nodes, header))


def outcome(on, work, **options):
    try:
        return simcore.simulate(on, work, mapping="linear", **options).digest
    except SimcoreError as error:
        return error.code


def random_op(draw, ranks, names):
    size = draw.choice([0, 1, 1001, draw.randrange(2**22)])
    kind = draw.choice(["compute"] * 4 + ["send"] * 2 * (ranks > 1) + list(KINDS))
    if kind == "compute":
        op = draw.choice(
            [
                compute(draw.choice([0, 0.3, 0.5, 7, draw.randrange(10**8) / 1e6])),
                {
                    "type": kind,
                    "flops": draw.choice([0, 0.25, draw.random() * 1e10]),
                    "bytes": size,
                },
            ]
        )
        op["jitter"] = draw.choice([0, draw.random()])
        op["ranks"] = draw.sample(range(ranks), draw.randint(1, ranks))
    elif kind == "send":
        op = send(*draw.sample(range(ranks), 2), size, tag=draw.choice([0, 3, 2**32, 2**63 - 1]))
    else:
        members = draw.randint(1, ranks)
        order = draw.choice([list(range(ranks)), draw.sample(range(ranks), ranks)])
        groups = [order[i : i + members] for i in range(0, ranks - members + 1, members)]
        op = collective(kind, size, draw.choice(["auto", "ring", "direct"]), groups=groups)
        if kind in ROOTED:
            op["root"] = draw.randrange(members)
        if kind == "all_to_all" and draw.random() < 0.5:
            del op["bytes"]
            op["matrix"] = [[draw.randrange(10**5) for _ in groups[0]] for _ in groups[0]]
    if draw.random() < 0.5:
        op["after"] = draw.sample(names, min(len(names), draw.randrange(3)))
    names.append(draw.choice(["a", "b", "é" * 100, str(len(names))]))
    return op | {"name": names[-1], "stream": draw.choice([None, None, "none", "x", "host"])}


def as_only_traces_have_it(draw, work):
    """Host work, FLOPs beside a duration, uneven all_to_alls, and each group there twice."""
    per_rank = []
    for rank in work.per_rank:
        ops = rank.graph.ops.copy()
        chosen = np.array([draw.random() < 0.4 for _ in ops], bool)
        timed = (ops["type"] == OpType.COMPUTE) & (rank.duration_ps != NONE)
        ops["type"][timed & chosen] = OpType.HOST
        ops["flops"][timed & ~chosen] = draw.choice([0, 1e9, 1.5e29])
        ops["bytes"][chosen & (ops["type"] == OpType.ALL_TO_ALL) & (ops["matrix"] == NONE)] += 77
        ops["partner"][ops["type"] == OpType.ALL_REDUCE] += len(rank.partners)
        partners = np.append(rank.partners, rank.partners + len(work.groups))
        per_rank.append(replace(rank, graph=replace(rank.graph, ops=ops), partners=partners))
    return replace(work, per_rank=tuple(per_rank), groups=work.groups * 2)


@pytest.mark.parametrize("seed", [*range(59), 2519611])
def test_an_export_reads_back_with_the_same_timings(tmp_path, seed):
    draw, names = random.Random(seed), []
    ranks = draw.randint(1, 6)
    ops = [random_op(draw, ranks, names) for _ in range(draw.randint(1, 10))]
    work = workload({"repeat": draw.randint(1, 2), "ops": ops}, ranks=ranks)
    about = {"repeat": draw.choice([1, 1, 3]), "tokens": draw.choice([None, 0, 2**63 - 1])}
    about |= {"model_flops": draw.random() * 1e20, "peak_tflops": 989.4, "recorded_ps": seed}
    work = replace(as_only_traces_have_it(draw, work) if seed % 2 else work, **about)

    folder = exported(work, tmp_path)
    back = simcore.load_workload(folder)

    assert {key: getattr(back, key) for key in about} == about
    unsaid, totals = {"format": None, "warnings": None}, inventory(work)
    totals["flops"] = pytest.approx(totals["flops"], rel=1e-12)  # summed in another order
    assert inventory(back) | unsaid == totals | unsaid
    for on in (pod(speed_factor=1.3), simcore.load_pod("h100-sxm")):
        for mode in MODES:
            assert outcome(on, back, mode=mode, seed=seed) == outcome(
                on, work, mode=mode, seed=seed
            )
    for file in folder.glob("*.et"):
        header, nodes = et.decode(file.read_bytes())
        assert et.encode(nodes, header) == file.read_bytes()


def test_standard_fields_are_as_astra_sim_reads_them(tmp_path):
    work = workload(
        compute(2.6, name="fwd"),
        {"type": "compute", "flops": 5e9, "bytes": 64, "stream": "side", "after": []},
        collective("all_gather", 3000, groups=[[2, 0, 1]], after=["fwd", "compute"]),
        collective("reduce_scatter", 4000),
        send(0, 3, 99, tag=7),
        send(2, 0, 98),
        ranks=4,
    )
    nodes = seen(exported(work, tmp_path))
    assert [(n.id, n.type, list(n.data_deps), n.duration_micros) for n in nodes] == [
        (0, et.COMPUTE, [], 3),
        (1, et.COMPUTE, [], 0),
        (2, et.COLLECTIVE, [0, 1], 0),
        (3, et.COLLECTIVE, [2], 0),
        (4, et.SEND, [3], 0),
        (5, et.RECEIVE, [4], 0),
    ]
    ((label, members),) = json.loads((tmp_path / "comm_group.json").read_text()).items()
    assert (int(label) > 0, members) == (True, [2, 0, 1])
    assert list(map(standard, nodes)) == [
        {"is_cpu_op": False} | own
        for own in (
            {"stream": 0},
            {"stream": 1, "num_ops": 5 * 10**9, "tensor_size": 64},
            {"comm_type": 2, "comm_size": 1000, "pg_name": label},
            {"comm_type": 7, "comm_size": 4000, "pg_name": "0"},
            {"comm_size": 99, "comm_src": 0, "comm_dst": 3, "comm_tag": 7},
            {"comm_size": 98, "comm_src": 2, "comm_dst": 0, "comm_tag": 0},
        )
    ]
    types = {a.name: a.WhichOneof("value") for node in nodes for a in node.attr}
    assert (types["is_cpu_op"], types["comm_size"]) == ("bool_val", "int64_val")
    assert {types[f"comm_{key}"] for key in ("src", "dst", "tag")} == {"int32_val"}


@pytest.mark.parametrize("kind", KINDS)
def test_each_collective_has_its_chakra_type(tmp_path, kind):
    (node,) = seen(exported(workload(collective(kind, 8), ranks=2), tmp_path))
    assert et.COMM_TYPES[standard(node)["comm_type"]] == kind


def test_each_iteration_is_there_and_waits_for_the_one_before(tmp_path):
    nodes = seen(exported(workload(compute(1), compute(2, after=[]), ranks=1, repeat=2), tmp_path))
    assert [(n.id, n.duration_micros, list(n.data_deps)) for n in nodes] == [
        *[(0, 1, []), (1, 2, []), (2, 0, [0, 1])],
        *[(3, 1, [2]), (4, 2, [2]), (5, 0, [3, 4])],
    ]


def test_too_many_iterations_are_written_as_one_with_a_warning(tmp_path):
    work = workload(compute(1), compute(1), ranks=1, repeat=10**6)
    assert len(seen(exported(work, tmp_path))) == 2
    assert "so the files hold one" in caveats(Export(work))[-1]
    assert simcore.load_workload(tmp_path).repeat == 10**6


def test_an_idle_rank_has_one_node_for_others_and_none_for_simcore(tmp_path):
    exported(workload(send(0, 1, 8), ranks=3), tmp_path)
    assert [standard(node) for node in seen(tmp_path, 2)] == [{"is_cpu_op": True}]
    back = simcore.load_workload(tmp_path)
    assert (len(back.per_rank[2].duration_ps), back.warnings) == (0, ())


def test_members_state_one_size_for_a_matrix_that_moves_as_many_bytes(tmp_path):
    exported(workload({"type": "all_to_all", "matrix": MATRIX}, ranks=3), tmp_path)
    # 210 bytes between 6 pairs are 35 each, and a buffer has 3 such shares.
    assert [standard(seen(tmp_path, rank)[0])["comm_size"] for rank in range(3)] == [105] * 3


def test_tags_past_astra_sims_range_stay_apart(tmp_path):
    exported(workload(*(send(0, 1, 8, tag=t) for t in (2**32, 0, 5 * 10**8)), ranks=2), tmp_path)
    assert [standard(node)["comm_tag"] for node in seen(tmp_path)] == [2, 0, 1]


def test_the_largest_values_survive(tmp_path):
    work = workload(compute(f"{2**61}ps"), collective("all_gather", 2**50), ranks=3)
    back = simcore.load_workload(exported(work, tmp_path)).per_rank[0]
    assert (back.duration_ps[0], back.graph.ops["bytes"][1]) == (2**61, 2**50)


@pytest.mark.parametrize(
    ("ops", "expected"),
    [
        ([compute(1), collective("all_reduce", 8), send(0, 1, 8)], None),
        ([compute(1.5)], "rounded to the nearest (3 in an iteration)"),
        ([compute(1, jitter=0.1)], "no jitter"),
        ([{"type": "compute", "flops": 1}], "roofline-enabled"),
        ([collective("all_reduce", 8, "ring")], "own algorithms"),
        ([collective("broadcast", 8, root=1)], "no root"),
        ([collective("broadcast", 8)], "not simulate a broadcast"),
        ([collective("barrier", 0)], "stops at the first"),
        ([collective("all_reduce", 8, groups=[[1]])], "collective of one rank"),
        ([{"type": "all_to_all", "matrix": MATRIX}], "uneven all_to_all"),
        ([compute(1), compute(1, stream="side", after=[])], "ignores streams"),
    ],
)
def test_what_others_see_differently_is_warned_of(ops, expected):
    warnings = caveats(Export(workload(*ops, ranks=3)))
    assert expected in " ".join(warnings) if expected else not warnings


@pytest.fixture
def folder(tmp_path):
    matrix = {"type": "all_to_all", "matrix": MATRIX, "groups": [[2, 0, 1]]}
    return exported(workload(compute(1.25), matrix, collective("reduce", 8), ranks=3), tmp_path)


def test_a_change_to_a_standard_field_is_read(folder):
    edit(folder, lambda _, nodes: setattr(nodes[0], "duration_micros", 9))
    assert simcore.load_workload(folder).per_rank[0].duration_ps[0] == 9_250_000


def test_without_its_header_an_export_is_a_plain_trace(tmp_path):
    exported(workload(compute(1.25, jitter=0.5), ranks=1, repeat=2), tmp_path)
    edit(tmp_path, lambda header, _: header.ClearField("attr"))
    assert simcore.load_workload(tmp_path).per_rank[0].duration_ps.tolist() == [10**6, 0] * 2


def test_a_missing_last_rank_is_named(folder):
    (folder / "t.2.et").unlink()
    with pytest.raises(InputError, match=r"missing for rank 2, though t\.0\.et is one of 3"):
        simcore.load_workload(folder)


def test_a_missing_group_file_is_named(folder):
    (folder / "comm_group.json").unlink()
    with pytest.raises(InputError, match=r"comm_group\.json is missing or lacks the group"):
        simcore.load_workload(folder)


@pytest.mark.parametrize("repeat", [1, 2])
def test_a_file_cut_between_two_nodes_is_named(tmp_path, repeat):
    exported(workload(compute(1), compute(2), ranks=2, repeat=repeat), tmp_path)
    edit(tmp_path, lambda _, nodes: nodes.pop(), rank=1)
    with pytest.raises(InputError, match=r"t\.1\.et: rank 1's file is truncated"):
        simcore.load_workload(tmp_path)


def test_a_change_to_a_later_iteration_is_refused_and_not_ignored(tmp_path):
    exported(workload(compute(1), ranks=1, repeat=2), tmp_path)
    edit(tmp_path, lambda _, nodes: setattr(nodes[2], "duration_micros", 9))
    with pytest.raises(InputError, match="changed after it was exported"):
        simcore.load_workload(tmp_path)


def test_files_of_another_export_or_rank_are_named(folder):
    other = exported(workload(compute(1), ranks=4), folder / "other")
    for source, name, cause in (
        (other / "t.3.et", "t.3.et", "is from another export"),
        (other / "t.1.et", "t.1.et", "is from another export"),
        (folder / "t.2.et", "t.0.et", "was exported as rank 2's"),
    ):
        (folder / name).write_bytes(source.read_bytes())
        with pytest.raises(InputError, match=rf"{name}: rank \d's file {cause}"):
            simcore.load_workload(folder)


@pytest.mark.parametrize(
    ("place", "name", "value"),
    [
        (0, "simcore.extra_ps", -(10**7)),
        (0, "simcore.extra_ps", 2**63 - 1),
        (0, "simcore.jitter", {"double_val": float("nan")}),
        (0, "simcore.jitter", 1),
        (0, "simcore.extra_flops", {"double_val": -1}),
        (0, "simcore.matrix", 0),
        (0, "stream", 1),
        (1, "simcore.matrix", 1),
        (1, "comm_size", 200),
        (2, "simcore.extra_bytes", -9),
        (2, "simcore.extra_ps", 5),
        (2, "simcore.extra_flops", {"double_val": 1.5}),
        (2, "simcore.root", 3),
        (2, "simcore.algorithm", 6),
    ],
)
def test_an_attribute_out_of_range_is_refused(folder, place, name, value):
    edit(folder, lambda _, nodes: nodes[place].attr.extend(et.attributes(**{name: value})))
    with pytest.raises(WorkloadError, match=rf"t\.0\.et: rank 0's node {place} "):
        simcore.load_workload(folder)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version":1', '"version":2', "later version of simcore"),
        ('"repeat":1', '"repeat":0', r"damaged header \(about.repeat"),
        ("[0,10,20]", "[0,10]", "not square"),
        ("{", "", r"damaged header \(JSON"),
    ],
)
def test_a_damaged_header_is_refused(folder, old, new, cause):
    def change(header, _):
        header.attr[0].string_val = header.attr[0].string_val.replace(old, new)

    edit(folder, change)
    with pytest.raises(InputError, match=cause):
        simcore.load_workload(folder)
