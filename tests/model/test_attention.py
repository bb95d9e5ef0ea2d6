"""Each kind of attention, against its mask written out and against closed forms."""

import pytest

from simcore.model.attention import Attention

GQA = Attention(hidden=4096, heads=32, kv_heads=8, head_width=128, value_width=128)
# DeepSeek-V3.2, and a linear layer of Qwen3.5 27B.
INDEXED = Attention(7168, 128, 128, 192, 128, "indexed", 2048)._replace(
    query_rank=1536, kv_rank=512, rope_width=64, index_heads=64, index_width=128
)
LINEAR = Attention(5120, 48, 16, 128, 128, "linear", 4, gate_width=130)


@pytest.mark.parametrize("sequence", [40, 64, 200, 256])
@pytest.mark.parametrize(
    ("kind", "window", "sees"),
    [
        ("full", 0, lambda _query, _key: True),
        ("sliding", 64, lambda query, key: query - key <= 64),
        ("chunked", 64, lambda query, key: query // 64 == key // 64),
    ],
)
def test_flops_are_those_of_the_pairs_in_the_mask(kind, window, sees, sequence):
    pairs = sum(sees(query, key) for query in range(sequence) for key in range(query))
    counted = sequence * GQA._replace(kind=kind, window=window).flops(sequence, tp=4)
    diagonal = counted / (2 * 8 * (128 + 128)) - pairs  # of which up to half is counted
    assert 0 <= diagonal <= sequence / 2 + 1e-6


def test_a_window_bounds_the_cache_and_a_head_is_copied_past_its_count():
    sliding = GQA._replace(kind="sliding", window=1000)
    assert [sliding.cache_bytes(tokens) for tokens in (10, 10**6)] == [10 * 4096, 1000 * 4096]
    assert [GQA.cache_bytes(10, tp) for tp in (4, 8, 16)] == [10 * 1024, 10 * 512, 10 * 512]


def test_a_borrowed_cache_is_read_but_not_kept():
    borrower = GQA._replace(borrows_cache=True)
    assert (borrower.cache_bytes(10), borrower.decoding_bytes(10)) == (0, 10 * 4096)


def test_an_indexer_keeps_every_token_and_reads_the_chosen_ones():
    assert INDEXED.cache_bytes(100_000, tp=8) == 2 * 100_000 * (576 + 128)
    assert INDEXED.decoding_bytes(100_000, tp=8) == 2 * (2048 * 576 + 100_000 * 128)
    scores, index = 2 * 2048 * 16 * (576 + 512), 2 * 100_000 * 64 * 128
    assert INDEXED.flops(100_000, tp=8, decoding=True) == scores + index


@pytest.mark.parametrize("sequence", [1, 10**6])
def test_linear_attention_costs_the_same_at_any_length(sequence):
    state, channels = 48 * 128 * 128, (2 * 16 + 48) * 128
    assert LINEAR.cache_bytes(sequence, tp=2) == (4 * state + 2 * 3 * channels) // 2
    assert LINEAR.flops(sequence) == LINEAR.model_flops(sequence) == 6 * state
