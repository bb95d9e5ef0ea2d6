"""What the nodes of each producer become."""

import json

import pytest

from simcore.bindings import read_trace
from simcore.errors import InputError, LimitError, WorkloadError
from simcore.model.operations import NONE, OpType
from support import chakra_files as et
from support.chakra_files import collective, node, receive, send, write_trace

US = 10**6


@pytest.fixture
def read(tmp_path):
    def read(*ranks, header=et.GENERATOR, **options):
        return read_trace(write_trace(tmp_path, ranks, header), **options)

    return read


def column(workload, name, rank=0):
    return workload.per_rank[rank].graph.ops[name].tolist()


def types(workload):
    return [OpType(kind).label for kind in column(workload, "type")]


def streams(workload):
    return [
        None if index == NONE else workload.streams[index] for index in column(workload, "stream")
    ]


def waits(workload):
    """For each operation of rank 0 that waits, the names of those it waits for."""
    graph, names = workload.per_rank[0].graph, [workload.names[i] for i in column(workload, "name")]
    spans = zip(names, graph.after_start, graph.after_start[1:], strict=False)
    return {name: {names[op] for op in graph.after[a:b]} for name, a, b in spans if a < b}


def groups(workload, rank):
    partners = workload.per_rank[rank].partners[column(workload, "partner", rank)]
    return [workload.groups[index].tolist() for index in partners]


def test_every_collective_type_is_read_and_only_all_gather_is_scaled(read):
    workload = read(*[[collective(i, kind, 100) for i, kind in enumerate(et.COMM_TYPES)]] * 3)
    assert types(workload) == [kind.removesuffix("_block") for kind in et.COMM_TYPES]
    assert column(workload, "bytes") == [100, 100, 300, *[100] * 6, 0]
    assert workload.warnings == ()


def test_compute_has_a_stream_and_communication_only_a_stated_one(read):
    nodes = [node(1), node(2, stream=3), collective(3), collective(4, stream=9)]
    workload = read([*nodes, node(5, is_cpu_op=True, stream=0), node(6, et.METADATA)])
    assert streams(workload) == ["compute", "stream 3", None, "stream 9", "host", None]


def test_compute_takes_its_duration_or_else_its_flops_and_communication_neither(read):
    size = {"num_ops": 10**15, "tensor_size": 64}
    workload = read([node(1, us=7, **size), node(2, **size), node(3), collective(4, us=9, **size)])
    assert workload.per_rank[0].duration_ps.tolist() == [7 * US, NONE, 0, 0]
    assert column(workload, "flops") == [0, 1e15, 0, 0]
    assert column(workload, "bytes") == [0, 64, 0, 1024]


def test_cpu_nodes_are_host_work_whatever_their_type(read):
    workload = read(
        [node(1, us=5, is_cpu_op={"int32_val": 1}), node(2, et.COLLECTIVE, is_cpu_op=True)]
    )
    assert types(workload) == ["host", "host"]
    assert workload.per_rank[0].duration_ps.tolist() == [5 * US, 0]
    assert workload.warnings == ()


def test_nodes_that_are_not_simulated_are_counted_over_ranks_and_keep_their_dependencies(read):
    odd = [node(2, 9, after=[1]), node(3, 0, after=[2]), node(4, et.LOAD, after=[3])]
    workload = read(*[[node(1), *odd, collective(5, is_cpu_op=True)]] * 2)
    assert types(workload) == ["compute", "host", "host", "host", "host"]
    assert waits(workload) == {"n2": {"n1"}, "n3": {"n2"}, "n4": {"n3"}}
    unknown, memory, on_cpu = workload.warnings
    assert "unknown type" in unknown
    assert "(4 in all)" in unknown
    assert "Memory" in memory
    assert "is_cpu_op" in on_cpu


def test_sends_and_receives_have_peers_and_tags(read):
    workload = read([send(1, 2, 5, comm_tag=8, comm_type=5), receive(2, 1)], [node(1)], [node(1)])
    assert types(workload) == ["send", "receive"]
    assert workload.per_rank[0].partners[column(workload, "partner")].tolist() == [2, 1]
    assert (column(workload, "tag"), column(workload, "bytes")) == ([8, 0], [5, 1024])


def test_dependencies_of_both_kinds_count_once_and_may_point_forward(read):
    workload = read([node(9, after=[2, 2], ctrl=[2, 5, 77]), node(5), node(2)])
    assert waits(workload) == {"n9": {"n2", "n5"}}
    assert len(workload.per_rank[0].graph.after) == 2
    assert "do not exist are ignored (1 in all)" in workload.warnings[0]


@pytest.mark.parametrize(
    ("wrong", "error", "cause"),
    [
        (node(4, after=[99]), WorkloadError, "depends on the unknown node 99"),
        (node(1, name="n4"), WorkloadError, "has the id of an earlier node"),
        (node(4, et.SEND, comm_size=1), WorkloadError, "is a send with no peer"),
        (receive(4, -1), WorkloadError, "is a receive with no peer"),
        (send(4, 0, comm_src=0), WorkloadError, "is a send of rank 0"),
        (send(4, 0, None), WorkloadError, "has no comm_size"),
        (node(4, et.COLLECTIVE, comm_size=1), WorkloadError, "is a collective with no comm_type"),
        (node(4, et.COLLECTIVE, comm_type=10), WorkloadError, "has the unknown comm_type 10"),
        (collective(4, size={"uint64_val": 2**64 - 1}), LimitError, "has a comm_size above"),
        (node(4, us=2**64 - 1), LimitError, "has a duration_micros above"),
        (node(4, num_ops={"double_val": 1e30}), LimitError, "has a num_ops above"),
        (send(4, 2), InputError, "has the peer 2"),
    ],
)
def test_a_malformed_node_is_named_with_its_rank(read, wrong, error, cause):
    with pytest.raises(error, match=f"trace.*rank 1's node {wrong.id} 'n4' {cause}"):
        read([node(1)], [node(1), wrong])


def test_a_gathered_buffer_past_the_limit_is_refused(read):
    with pytest.raises(LimitError, match="all_gather gathers more than"):
        read(*[[collective(1, "all_gather", 2**50)]] * 2)


@pytest.mark.parametrize(("width", "scale"), [(None, 2), (1, 1), (4, 4)])
def test_stg_sizes_are_elements(read, width, scale):
    nodes = [node(1, num_ops=50, tensor_size=10), collective(2, "all_gather", 100)]
    workload = read(nodes, nodes, header=et.STG, element_bytes=width)
    assert column(workload, "bytes") == [10 * scale, 200 * scale]
    assert column(workload, "flops") == [50, 0]
    assert ["`element_bytes`" in text for text in workload.warnings] == [True] * (width is None)


def test_an_element_width_is_ignored_with_a_warning_where_sizes_are_bytes(read):
    workload = read([collective(1)], [collective(1)], element_bytes=2)
    assert column(workload, "bytes") == [1024]
    assert "`element_bytes` is ignored" in workload.warnings[0]


@pytest.mark.parametrize("width", [0, -2, 1.5, 10**30])
def test_an_impossible_element_width_is_refused(read, width):
    with pytest.raises(InputError, match="`element_bytes` is"):
        read([node(1)], header=et.STG, element_bytes=width)


def test_no_name_an_empty_name_and_zero_are_one_group_of_all_ranks(read):
    nodes = [collective(1), collective(2, pg_name=""), collective(3, pg_name="0")]
    workload = read(nodes, [node(1)])
    assert groups(workload, 0) == [[0, 1]] * 3
    assert len(workload.per_rank[0].partners) == 1


@pytest.mark.parametrize("name", ["trace.json", "comm_group.json"])
def test_a_group_file_gives_members_in_ring_order_and_equal_groups_stay_apart(read, tmp_path, name):
    (tmp_path / name).write_text(json.dumps({"1": [2, 0], "2": [2, 0], "3": [1]}), "utf-16")
    nodes = [collective(1, "all_gather", 10, pg_name="1"), collective(2, comm_group=2)]
    workload = read(nodes, [node(1)], nodes)
    assert groups(workload, 0) == [[2, 0], [2, 0]]
    assert len(set(workload.per_rank[0].partners)) == 2
    assert (column(workload, "bytes")[0], workload.warnings) == (20, ())


def test_unlisted_groups_are_the_ranks_that_use_them_and_equal_ranks_share_a_graph(read):
    workload = read(*[[collective(1, "all_gather", 10, pg_name=name)] for name in "ababccc"])
    assert [groups(workload, rank)[0] for rank in (0, 1, 4)] == [[0, 2], [1, 3], [4, 5, 6]]
    assert [column(workload, "bytes", rank)[0] for rank in (0, 1, 4)] == [20, 20, 30]
    assert len({rank.graph for rank in workload.per_rank}) == 2
    assert "ranks that use them (3 in all)" in workload.warnings[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"1": [0, 1, 2, 3]}', "missing for ranks 2 to 3, though trace.json has rank 3"),
        ('{"1": [0],\n"2": [1, 1]}', "trace.json:2: the group '2' is not a list of distinct"),
        ('{"1": [0, -1]}', "the group '1' is not"),
        ('{"1": [false, true]}', "the group '1' is not"),
        ('{"1": [0], "1": [1]}', "duplicate key"),
        ("[[0, 1]]", "does not map names to ranks"),
    ],
)
def test_a_bad_group_file_is_refused(read, tmp_path, text, cause):
    (tmp_path / "trace.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read([node(1)], [node(1)])


def test_a_host_trace_beside_the_files_is_no_group_file(read, tmp_path):
    (tmp_path / "trace.json").write_text('{"schema": "1.0.1", "nodes": []}')
    assert read([node(1)]).ranks == 1


def metadata(**ranks_and_sizes):
    listed = [{"pg_name": k, "ranks": r, "group_size": n} for k, (r, n) in ranks_and_sizes.items()]
    return node(0, et.METADATA, "## process_group:init ##", inputs=f"['{json.dumps(listed)}']")


def test_a_metadata_node_states_groups_and_empty_means_all_ranks(read):
    calls = [collective(1, pg_name="a"), collective(2, pg_name="b")]
    workload = read([*calls, metadata(a=([], 3), b=([2, 0], 2))], [node(1)], [node(1)])
    assert groups(workload, 0)[:2] == [[0, 1, 2], [2, 0]]


def host(id, name=None, **rest):
    return node(id, name=name, is_cpu_op=True, stream=0, us=100, **rest)


def wait(id):
    return host(id, "record_param_comms", inputs="[337, 0, 0, 'wait', [], [], 1]")


@pytest.mark.parametrize(
    "witness",
    [
        metadata(a=([], 4)),
        host(0, "record_param_comms", inputs="[[], 3, 9, 0, 'allreduce', [], [], 4]"),
        host(0, "record_param_comms", inputs="[[1, False], 0, 'allreduce', [], [], 0, 1, 4]"),
        host(0, "record_param_comms", inputs="[[1, False], 0, 'x', [], [], 0, 1, 4, False]"),
    ],
)
def test_a_recorded_group_size_shows_that_the_last_rank_is_missing(read, witness):
    with pytest.raises(InputError, match=r"missing for rank 3, though .* has a group of 4"):
        read(*[[witness, collective(1)]] * 3, header=et.PYTORCH)


@pytest.mark.parametrize("key", ["stream", "tid"])
def test_pytorch_streams_run_in_id_order_and_the_call_tree_is_ignored(read, key):
    nodes = [node(id, us=1, ctrl=[id], **{key: s}) for id, s in [(4, 7), (2, 7), (3, 8), (5, 8)]]
    workload = read([host(1), *nodes], header=et.PYTORCH)
    assert waits(workload) == {"n4": {"n2"}, "n5": {"n3"}}
    assert streams(workload) == ["host", "stream 7", "stream 7", "stream 8", "stream 8"]
    assert workload.per_rank[0].duration_ps.tolist() == [100 * US, US, US, US, US]


@pytest.mark.parametrize(
    ("operator", "copy", "blocks"),
    [
        ("aten::copy_", "Memcpy DtoH (Device -> Pageable)", True),
        ("aten::_local_scalar_dense", "Memcpy DtoH (Device -> Pinned)", True),
        ("aten::copy_", "Memcpy DtoH (Device -> Pinned)", False),
        ("aten::_local_scalar_dense", "gemm", False),
    ],
)
def test_a_host_that_was_blocked_on_a_copy_waits_for_it(read, operator, copy, blocks):
    nodes = [host(1, operator), node(2, name=copy, us=1, stream=7), host(3)]
    workload = read(nodes, header=et.PYTORCH)
    assert workload.per_rank[0].duration_ps[0] == (0 if blocks else 100 * US)
    assert waits(workload) == ({"n3": {copy}} if blocks else {})
    assert read(nodes, header=et.PYTORCH, host_pace=False).per_rank[0].duration_ps.sum() == US


def test_a_host_that_a_full_queue_held_up_is_not_the_limit(read):
    def launch(index):  # from the thousandth on, each launch takes as long as a kernel
        operator = node(2 * index, name="mm", is_cpu_op=True, us=5 if index < 1000 else 100)
        return operator, node(2 * index + 1, name="gemm", us=100, stream=7)

    rank = read([n for i in range(3000) for n in launch(i)], header=et.PYTORCH).per_rank[0]
    assert rank.duration_ps[::2].sum() == 3000 * 5 * US


def test_a_captures_communication_with_no_size_or_peer_keeps_its_time(read):
    nodes = [
        node(1, name="void vllm::cross_device_reduce_1stage<half, 8>()", us=5, stream=7),
        node(2, type=7, comm_type=0, comm_size=0, us=6, stream=7),
        node(3, type=5, comm_size=64, us=7, stream=7),
    ]
    workload = read(nodes, header=et.PYTORCH)
    assert types(workload) == ["unsimulated"] * 3
    assert workload.per_rank[0].duration_ps.tolist() == [5 * US, 6 * US, 7 * US]


def test_a_pytorch_collective_follows_the_kernel_before_it_and_overlaps_until_its_wait(read):
    before, beside, after = (node(id, name=f"k{id}", stream=7) for id in (1, 3, 5))
    nodes = [wait(0), before, collective(2, name="c", stream=20), beside, wait(4), after, wait(6)]
    workload = read(nodes, nodes, header=et.PYTORCH)
    assert waits(workload) == {"c": {"k1"}, "k3": {"k1"}, "k5": {"k3", "c"}}
    assert ["inferred" in text for text in workload.warnings] == [True]


def test_a_pytorch_collective_that_nothing_waits_for_is_warned_of(read):
    nodes = [collective(1, stream=7), collective(2, stream=20), node(3, stream=7)]
    workload = read(nodes, nodes, header=et.PYTORCH)
    assert waits(workload) == {"n3": {"n1"}}
    assert "No wait() follows 2 collectives" in workload.warnings[1]


def test_a_pytorch_capture_with_no_gpu_node_is_refused(read):
    with pytest.raises(WorkloadError, match=r"rank 0 has only CPU nodes.*not linked"):
        read([host(1, "nccl:all_reduce")], header=et.PYTORCH)
