"""Reading speed, on 16 of the 144 ranks × 100,000 nodes that must load in 30 s."""

from chakra_files import STG, collective, encode, node

from simcore.bindings import read_trace


def test_read_16_ranks_of_100_000_nodes(benchmark, tmp_path):
    content = encode(
        (
            node(i, after=[i - 1][:i], num_ops=10**9, tensor_size=10**6, op_type="M")
            if i % 5 < 4
            else collective(i, "all_gather", after=[i - 1], pg_name="1", is_cpu_op=False)
            for i in range(100_000)
        ),
        STG,
    )
    for rank in range(16):
        (tmp_path / f"trace.{rank}.et").write_bytes(content)
    assert benchmark.pedantic(read_trace, [tmp_path], rounds=3).ranks == 16
