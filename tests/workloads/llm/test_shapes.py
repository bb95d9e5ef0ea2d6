"""Shapes of models, against the counts that their makers published."""

import json
from pathlib import Path

import pytest

from simcore import InputError
from simcore.bindings.huggingface import read_config
from support.llm_jobs import gpt, model

LLAMA = {
    **{"model_type": "llama", "num_hidden_layers": 30, "hidden_size": 576, "vocab_size": 49152},
    **{"num_attention_heads": 9, "num_key_value_heads": 3, "intermediate_size": 1536},
    "tie_word_embeddings": True,
}


def config(tmp_path, content, encoding="utf-8"):
    (path := tmp_path / "config.json").write_text(json.dumps(content, indent=1), encoding)
    return path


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


@pytest.mark.parametrize(
    ("content", "parameters"),
    [
        (LLAMA, 134_515_008),  # SmolLM2
        ({key.upper(): str(value) for key, value in LLAMA.items()}, 134_515_008),
        ({"model_type": "llava", "text_config": LLAMA, "vision_config": {}}, 134_515_008),
        (
            {"model_type": "gpt2", "n_layer": 12, "n_embd": 768, "n_head": 12, "n_inner": None}
            | {"vocab_size": 50257, "n_positions": 1024},
            124_439_808,
        ),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_gives_the_models_parameters(tmp_path, content, parameters, encoding):
    config(tmp_path, content, encoding)
    assert read_config(tmp_path).parameters() == parameters


def test_each_familys_way_of_naming_its_sparse_layers(tmp_path):
    def sparse(**keys):
        mixture = {"num_hidden_layers": 6, "num_experts": 4, "num_experts_per_tok": 2}
        layers = read_config(config(tmp_path, LLAMA | mixture | keys)).layers
        return [index for index, layer in enumerate(layers) if layer.sparse]

    assert sparse(first_k_dense_replace=1, moe_layer_freq=2) == [2, 4]
    assert sparse(decoder_sparse_step=2, mlp_only_layers=[3]) == [1, 5]
    assert sparse(moe_layer_freq=[0, 1, 1, 0, 1, 1]) == [1, 2, 4, 5]


def test_llama_4_maverick_has_400_billion_parameters_of_which_17_are_active(tmp_path):
    text = {"model_type": "llama4_text", "num_hidden_layers": 48, "hidden_size": 5120}
    text |= {"num_attention_heads": 40, "num_key_value_heads": 8, "vocab_size": 202048}
    text |= {"intermediate_size": 8192, "intermediate_size_mlp": 16384, "num_local_experts": 128}
    text |= {"num_experts_per_tok": 1, "interleave_moe_layer_step": 2}
    (snapshot := tmp_path / "models--meta--Maverick" / "snapshots" / "abc").mkdir(parents=True)
    shape = read_config(config(snapshot, {"text_config": text}))
    counts = [shape.parameters(active=flag) / 1e9 for flag in (False, True)]
    assert (counts, shape.name) == (pytest.approx([400, 17], rel=0.015), "Maverick")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"model_type": "mamba9"}, "not known"),
        ({"sliding_window": 4096}, "sliding window"),
        ({"quantization_config": {"bits": 4}}, "16 bits"),
    ],
)
def test_what_is_not_modelled_is_warned_of(tmp_path, change, said):
    (warning,) = read_config(config(tmp_path, LLAMA | change)).warnings
    assert said in warning


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (LLAMA | {"hidden_size": "wide"}, "config.json:4: hidden_size is 'wide'"),
        (LLAMA | {"num_hidden_layers": 10**9}, "1 to 1,024"),
        (LLAMA | {"num_attention_heads": 0}, "num_attention_heads is 0"),
        (LLAMA | {"num_key_value_heads": 2}, "cannot share"),
        (LLAMA | {"vocab_size": None}, r"no vocab_size\.\sAdd that key"),
        (LLAMA | {"num_experts": 4, "num_experts_per_tok": 5}, "1 to 4"),
        (LLAMA | {"is_encoder_decoder": True}, "encoder"),
        (LLAMA | {"tie_word_embeddings": "perhaps"}, "not true or false"),
        (LLAMA | {"hybrid_override_pattern": "M-M*"}, "Mamba"),
        (LLAMA | {"mamba_head_dim": 64}, "Mamba"),
        ({"ops": []}, "a workload file"),
        ([1], "no num_hidden_layers"),
    ],
)
def test_a_bad_config_is_refused_with_its_cause(tmp_path, content, said):
    with pytest.raises(InputError, match=said):
        read_config(Path(config(tmp_path, content)))
