"""Finding a trace's files, and decoding them."""

import gzip
import random

import pytest

import simcore
from simcore.bindings import read_trace
from simcore.errors import InputError, LimitError, SimcoreError, WorkloadError
from support import chakra_files as et
from support.chakra_files import collective, encode, node, write_trace

US = 10**6


def durations(workload):
    return [rank.duration_ps.tolist() for rank in workload.per_rank]


@pytest.mark.parametrize("given", ["", "gpt3.5-7", "gpt3.5-7.", "gpt3.5-7.10.et"])
def test_a_folder_a_prefix_and_one_file_all_mean_the_whole_set_in_rank_order(tmp_path, given):
    write_trace(tmp_path, [[node(1, us=rank)] for rank in range(12)], prefix="gpt3.5-7")
    (tmp_path / "._gpt3.5-7.0.et").write_bytes(b"\0\5\26\7")
    (tmp_path / "log.gz").write_bytes(gzip.compress(b"cut short")[:12])
    assert durations(read_trace(tmp_path / given)) == [[rank * US] for rank in range(12)]


@pytest.mark.parametrize(
    "name", ["t.{}.et", "t.{}.et.gz", "t_{}.pb", "rank{}.et", "{}.et", "t.0{}"]
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_files_are_recognised_by_content_under_other_names(tmp_path, name, pack):
    for rank in range(2):
        (tmp_path / name.format(rank)).write_bytes(pack(encode([node(1, us=rank)])))
    assert durations(read_trace(tmp_path)) == [[0], [US]]


def test_a_file_with_no_rank_in_its_name_is_a_trace_of_one_rank(tmp_path):
    (tmp_path / "gpt3.et").write_bytes(encode([collective(1)]))
    workload = read_trace(tmp_path / "gpt3.et")
    assert workload.ranks == 1
    assert "peers they are missing" in workload.warnings[0]


def test_gaps_in_the_ranks_are_named(tmp_path):
    write_trace(tmp_path, [[node(1)]] * 5)
    (tmp_path / "trace.3.et").unlink()
    with pytest.raises(InputError, match=r"missing for rank 3, though there is trace\.4\.et"):
        read_trace(tmp_path)
    (tmp_path / "trace.0.et").rename(tmp_path / f"trace.{10**30}.et")
    with pytest.raises(InputError, match=r"missing for ranks 0, 3, 5, 6, 7, 8, \.\.\."):
        read_trace(tmp_path)


def test_a_folder_with_two_prefixes_needs_one_to_be_named(tmp_path):
    write_trace(tmp_path, [[node(1)]] * 2, prefix="a")
    write_trace(tmp_path, [[node(1)]] * 3, prefix="a.b")
    with pytest.raises(InputError, match=r"2 traces, with the prefixes 'a', 'a\.b'"):
        read_trace(tmp_path)
    assert (read_trace(tmp_path / "a").ranks, read_trace(tmp_path / "a.b.1.et").ranks) == (2, 3)


def test_two_files_for_one_rank_are_refused(tmp_path):
    write_trace(tmp_path, [[node(1)]])
    (tmp_path / "trace.0.et.gz").write_bytes(gzip.compress(encode([node(1)])))
    with pytest.raises(InputError, match="both rank 0"):
        read_trace(tmp_path)


def test_files_of_different_producers_are_refused(tmp_path):
    write_trace(tmp_path, [[node(1)]] * 2, et.STG)
    write_trace(tmp_path, [[node(1)]])
    with pytest.raises(InputError, match="rank 1's file is from STG, but rank 0's"):
        read_trace(tmp_path)


@pytest.mark.parametrize(
    "odd", [[collective(1, size=9)], [node(1)], [collective(1), et.send(2, 0)]]
)
def test_a_file_that_does_not_match_the_others_is_named(tmp_path, odd):
    write_trace(tmp_path, [[collective(1)], [collective(1)], odd])
    with pytest.raises(WorkloadError, match=r"See .*trace\.0\.et and .*trace\.2\.et\."):
        simcore.load_workload(tmp_path)


def write_headers(folder, key, values):
    for rank, value in enumerate(values):
        header = et.Header(attr=et.attributes(**{key: value}))
        (folder / f"{{x}}.{rank}.et").write_bytes(encode([node(1)], header))


def test_a_header_from_another_input_file_is_refused(tmp_path):
    write_headers(tmp_path, "input_file", ["a", "a", "b"])
    with pytest.raises(InputError, match=r"2\.et is from another run: its input_file"):
        read_trace(tmp_path)


def test_a_header_from_another_time_is_warned_of(tmp_path):
    times = ["2024-02-01 23:59:58", "2024-02-02 00:00:01", "2024-02-02 00:30:00"]
    write_headers(tmp_path, "time", times)
    expected = "{x}.2.et may be from another run: its time is not rank 0's."
    assert read_trace(tmp_path).warnings == (expected,)


@pytest.mark.parametrize("first_id", [0, 5])
@pytest.mark.parametrize("header", [None, et.Header(), et.GENERATOR])
def test_the_first_node_survives_with_or_without_a_header_or_an_id(tmp_path, header, first_id):
    write_trace(tmp_path, [[node(first_id, us=3), node(9, us=4, after=[first_id])]], header)
    assert durations(read_trace(tmp_path)) == [[3 * US, 4 * US]]


@pytest.mark.parametrize("scalar", et.SCALARS[:-2])
def test_a_number_is_read_whichever_type_holds_it(tmp_path, scalar):
    size = True if scalar == "bool" else 2**32 if "64" in scalar else 2**30 + 1024
    workload = read_trace(write_trace(tmp_path, [[collective(1, size={f"{scalar}_val": size})]]))
    assert workload.per_rank[0].graph.ops["bytes"].tolist() == [size]


@pytest.mark.parametrize("scalar", [s for s in et.SCALARS[:-3] if not s.startswith(("u", "fix"))])
def test_a_negative_number_keeps_its_sign(tmp_path, scalar):
    write_trace(tmp_path, [[collective(1, size={f"{scalar}_val": -7})]])
    with pytest.raises(WorkloadError, match="node 1 'n1' has the negative comm_size -7"):
        read_trace(tmp_path)


@pytest.mark.parametrize(
    "size",
    ["12", {"double_val": 1.5}, {"float_val": float("nan")}, {"int64_list": {"values": [1]}}],
)
def test_a_size_that_is_no_whole_number_is_refused(tmp_path, size):
    with pytest.raises(WorkloadError, match="comm_size that is not a whole number"):
        read_trace(write_trace(tmp_path, [[collective(1, size=size)]]))


def test_unknown_fields_and_attributes_are_skipped(tmp_path):
    lists = {kind: {f"{kind}_list": {"values": [1]}} for kind in et.SCALARS[:-2]}
    record = node(1, us=2, is_cpu_op=None, **lists).SerializeToString()
    unknown = (
        b"\x5a\x01x" + b"\x60\x01" + b"\x69" + bytes(8) + b"\x75" + bytes(4)
    )  # fields 11 to 14
    assert durations(read_trace(write_trace(tmp_path, [[record + unknown]]))) == [[2 * US]]


def test_dependencies_may_be_packed_or_not_and_ids_use_64_bits(tmp_path):
    big = 2**64 - 1
    unpacked = node(3, after=[big]).SerializeToString() + b"\x28\x01\x28\x02"
    write_trace(tmp_path, [[node(big), node(1), node(2), unpacked]])
    assert read_trace(tmp_path).per_rank[0].graph.after.tolist() == [0, 1, 2]


def test_a_file_cut_inside_a_record_names_the_rank_and_the_last_whole_node(tmp_path):
    nodes = [node(7, name="first"), node(8, name="x" * 200)]
    write_trace(tmp_path, [nodes] * 2)
    whole, start = encode(nodes), len(encode(nodes[:1]))
    for cut in range(start + 1, len(whole)):
        (tmp_path / "trace.1.et").write_bytes(whole[:cut])
        expected = f"trace.1.et: rank 1's file is truncated at byte {start}, after node 7 'first'"
        with pytest.raises(InputError, match=expected):
            read_trace(tmp_path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\x07\x0a", "is truncated at byte 0"),
        (b"\xff" * 30, "is truncated"),
        (encode([node(1)]) + bytes(3_000_000), "has an empty record"),
        (encode([b"\x0b"]), "is not valid protobuf"),
        (encode([b"\x08" + b"\x80" * 10 + b"\x01"]), "is not valid protobuf"),
        (encode([b"\x12" + b"\xff" * 9 + b"\x01"]), "is not valid protobuf"),
        (encode([b"\x2a\x01\x80"]), "has a broken list of dependencies"),
        (encode([node(1)]) * 2, "has the wrong kind of value in field 1"),
        (gzip.compress(encode([node(1)]))[:-5], "is truncated gzip"),
        (gzip.compress(encode([node(1)]))[:-8] + bytes(8), "is corrupt gzip"),
    ],
)
def test_damage_is_named(tmp_path, content, cause):
    write_trace(tmp_path, [[node(1)]])
    (tmp_path / "trace.1.et").write_bytes(content)
    with pytest.raises(InputError, match=f"trace.1.et: rank 1's file {cause}"):
        read_trace(tmp_path)


def test_a_rank_with_no_node_is_warned_of_and_a_trace_with_none_refused(tmp_path):
    assert "idle ranks (1 in all)" in read_trace(write_trace(tmp_path, [[node(1)], []])).warnings[0]
    with pytest.raises(InputError, match="no rank's file holds a node"):
        read_trace(write_trace(tmp_path, [[], []]))


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("files.MAX_FILE_BYTES", 20, "rank 0's file holds more than the limit of 20 B"),
        ("chakra.trace.MAX_OPS_PER_RANK", 2, "rank 0 has more than the limit of 2 nodes"),
        ("chakra.trace.MAX_DEPENDENCIES", 1, "rank 0 has more than the limit of 1 dependencies"),
        ("chakra.reader.MAX_DISTINCT_OPS", 5, "ranks 0 to 1 have over the limit of 5 nodes"),
        ("chakra.fileset.MAX_RANKS", 1, "2 ranks are more than the limit of 1"),
    ],
)
def test_limits_are_enforced(tmp_path, monkeypatch, limit, value, message):
    write_trace(tmp_path, [[node(1), node(2), node(3, after=[1, 2])]] * 2)
    monkeypatch.setattr(f"simcore.bindings.{limit}", value)
    with pytest.raises(LimitError, match=message):
        read_trace(tmp_path)


@pytest.mark.parametrize("header", [None, et.STG, et.PYTORCH])
def test_a_mutated_file_is_read_or_refused_but_never_crashes(tmp_path, header):
    nodes = [
        node(1, us=5, stream=7),
        node(2, name="record_param_comms", is_cpu_op=True, inputs="[1, 'wait', [], [], 1]"),
        collective(3, "all_gather", after=[1], ctrl=[2], pg_name="1"),
        et.send(4, 0, comm_tag=3),
    ]
    whole, draw = encode(nodes, header), random.Random(0)
    for _ in range(200):
        content = bytearray(whole)
        content[draw.randrange(len(whole))] = draw.randrange(256)
        (tmp_path / "trace.0.et").write_bytes(content)
        try:
            assert read_trace(tmp_path).ranks == 1
        except SimcoreError as error:
            assert str(tmp_path) in error.message  # noqa: PT017
