"""Shapes of models, against the counts that their makers published, and the work that follows."""

import pytest

import simcore
from simcore import InputError
from support.llm_jobs import configured, generated, gpt, loaded, model


@pytest.mark.parametrize(
    ("name", "billions", "active"),
    [
        ("llama3-8b", 8.03, None),
        ("llama3-70b", 70.6, None),
        ("llama3-405b", 406, None),
        ("gpt3-175b", 175, None),
        ("mixtral-8x7b", 46.7, 12.9),
        ("deepseek-v3", 671, 37.6),  # 37 without its embedding
    ],
)
def test_a_bundled_model_has_its_published_parameters(name, billions, active):
    counts = (model(name).parameters(active=flag) / 1e9 for flag in (False, True))
    assert [float(f"{count:.3g}") for count in counts] == [billions, active or billions]


def test_mosaicmls_counts_are_met_exactly():
    assert gpt(32, 4096, 32, 50368).parameters() == 6_658_859_008
    assert gpt(48, 7168, 56, 50368).parameters() == 29_975_214_080


def test_flops_follow_the_published_formulas():
    # Korthikanti et al., 2022: 72 s l h^2 (1 + s / 6h + v / 12lh) for a sequence.
    s, layers, h, v = 2048, 96, 12288, 50257
    published = 72 * s * layers * h**2 * (1 + s / (6 * h) + v / (12 * layers * h))
    assert 3 * s * model("gpt3-175b").forward_flops(s) == pytest.approx(published, rel=1e-12)
    # NVIDIA's figure for one sequence, in dgxc-benchmarking.
    assert 3 * 8192 * model("llama3-8b").forward_flops(8192) == pytest.approx(4.74e14, rel=0.001)


def test_the_cache_of_llama_4_scout_holds_one_chunk_in_three_layers_of_four():
    options = {"phase": "decode", "tp": 8, "seq_len": 131072, "micro_batch": 8}
    memory = generated(configured("llama4_text"), **options).memory_bytes
    assert memory["KV cache"] == 8 * 512 * (12 * 131_072 + 36 * 8_192)


def test_each_stage_holds_the_cache_of_its_own_layers():
    kinds = ["sliding_attention", "sliding_attention", "full_attention", "full_attention"]
    shape = configured("gpt_oss", num_hidden_layers=4, layer_types=kinds)
    options = {"phase": "decode", "pp": 2, "microbatches": 1, "micro_batch": 1, "seq_len": 65536}
    assert generated(shape, **options).memory_bytes["KV cache"] == 2 * 65536 * (2 * 8 * 64 * 2)


@pytest.mark.parametrize("phase", ["train", "prefill", "decode"])
def test_a_window_shortens_the_work_on_a_long_sequence_only(phase):
    def time_us(window, seq_len):
        shape = configured("mistral", num_hidden_layers=2, sliding_window=window)
        work = loaded(shape, phase=phase, dp=1, seq_len=seq_len)
        return simcore.simulate(simcore.load_pod("h100-sxm"), work, mapping="linear").sim_time_us

    assert time_us(4096, 4096) == time_us(None, 4096)
    assert time_us(4096, 131072) < 0.5 * time_us(None, 131072)


@pytest.mark.parametrize("phase", ["train", "prefill", "decode"])
@pytest.mark.parametrize("model_type", ["qwen3_next", "gemma4_text", "deepseek_v32", "llama4_text"])
def test_a_model_of_several_kinds_of_layer_runs(model_type, phase):
    options = {"phase": phase, "tp": 2, "pp": 2, "cp": 1 if phase == "decode" else 2}
    work = loaded(configured(model_type, num_hidden_layers=6), microbatches=2, **options)
    assert simcore.simulate(simcore.load_pod("h100-sxm"), work).sim_time_us > 0


def test_tp_must_divide_the_heads_of_every_kind_of_layer():
    shape = configured("qwen3_5_text", linear_num_key_heads=4, linear_num_value_heads=12)
    with pytest.raises(InputError, match="does not divide the 12 heads"):
        generated(shape, tp=8)
