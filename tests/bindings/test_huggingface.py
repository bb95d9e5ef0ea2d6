"""Hugging Face configurations, against what Transformers builds and what makers published."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simcore import InputError
from simcore.bindings.huggingface import parse_config, read_config
from simcore.bindings.huggingface.config import OTHER_NAMES
from simcore.io.documents import Document, read_document
from support import ROOT
from support.llm_jobs import configured

BUILT = read_document(Path(__file__).with_name("huggingface_counts.yaml")).data
SHARED = ROOT.parent / "shared"
shared = pytest.mark.skipif(not (SHARED / "cases").is_dir(), reason="no ../shared/cases")

LLAMA = {
    **{"model_type": "llama", "num_hidden_layers": 30, "hidden_size": 576, "vocab_size": 49152},
    **{"num_attention_heads": 9, "num_key_value_heads": 3, "intermediate_size": 1536},
    "tie_word_embeddings": True,
}
NEW = LLAMA | {"model_type": "new", "hidden_act": "silu", "rope_theta": 1e4}


def config(tmp_path, content, encoding="utf-8"):
    (path := tmp_path / "config.json").write_text(json.dumps(content, indent=1), encoding)
    return path


def parsed(keys):
    return parse_config(Document(keys), "model")


def kinds(shape):
    return "".join(layer.attention.kind[0] for layer in shape.layers)


@pytest.mark.parametrize(
    ("parameters", "layers", "keys"), BUILT, ids=[c[2]["model_type"] for c in BUILT]
)
def test_each_type_is_what_transformers_builds(parameters, layers, keys):
    shape = parsed(keys)
    assert shape.parameters() == pytest.approx(parameters, rel=2e-4)
    assert kinds(shape) == (layers * len(shape.layers))[: len(shape.layers)]


@shared
@pytest.mark.parametrize(
    ("name", "billions"),
    [
        *[("apertus-8b", "8.053"), ("ernie-21b", "21.83"), ("gemma3-4b", "3.880")],
        *[("gemma3-4b-completed", "3.880"), ("gemma4-26b", "25.2"), ("llava-7b", "6.739")],
        ("qwen3.5-27b", "26.9"),
    ],
)
def test_a_published_config_has_the_count_of_transformers(name, billions):
    shape = read_config(SHARED / "cases" / "public" / f"{name}.json")
    assert f"{shape.parameters() / 1e9:#.{len(billions) - 1}g}" == billions


@shared
def test_the_models_of_the_measured_steps_have_the_sizes_in_their_names():
    models = json.loads((SHARED / "data" / "steps" / "models.json").read_text())
    shapes = {name: parsed(keys) for name, keys in models.items()}
    assert not any(shape.warnings for shape in shapes.values())
    for name, billions in {
        **{"nemotron4-340b": 340, "grok1": 314, "gpt-oss-120b": 116.8, "megatron-462b": 462},
        **{"qwen3-235b-a22b": 235, "deepseek-v3": 671, "gpt3-175b": 175, "mpt-30b": 30},
    }.items():
        assert shapes[name].parameters() / 1e9 == pytest.approx(billions, rel=0.01), name


def sizes(*counts):
    keys = "num_hidden_layers hidden_size num_attention_heads intermediate_size vocab_size"
    return dict(zip(keys.split(), counts, strict=True))


@pytest.mark.parametrize(
    ("keys", "billions"),
    [
        (
            {"model_type": "chatglm", "num_layers": 28, "hidden_size": 4096, "kv_channels": 128}
            | {"num_attention_heads": 32, "multi_query_group_num": 2, "ffn_hidden_size": 13696}
            | {"padded_vocab_size": 65024, "add_qkv_bias": True},
            6.24,
        ),
        (
            {"model_type": "deepseek", "n_routed_experts": 64, "n_shared_experts": 2}
            | {"num_experts_per_tok": 6, "moe_intermediate_size": 1408, "first_k_dense_replace": 1}
            | sizes(28, 2048, 16, 10944, 102400),
            16.4,
        ),
        (  # Grok 2 names another model's type
            {"model_type": "git", "architectures": ["Grok1ForCausalLM"], "residual_moe": True}
            | {"num_local_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 16384}
            | {"num_key_value_heads": 8}
            | sizes(64, 8192, 64, 32768, 131072),
            270,
        ),
        (
            {"model_type": "dbrx", "d_model": 6144, "n_heads": 48, "n_layers": 40}
            | {"ffn_config": {"ffn_hidden_size": 10752, "moe_num_experts": 16, "moe_top_k": 4}}
            | {"attn_config": {"kv_n_heads": 8}, "vocab_size": 100352},
            132,
        ),
        (  # Kimi K3
            {"model_type": "kimi_linear", "num_experts": 896, "num_experts_per_token": 16}
            | {"routed_expert_hidden_size": 3584, "moe_intermediate_size": 3072}
            | {"num_shared_experts": 2, "q_lora_rank": 1536, "mla_use_output_gate": True}
            | {
                "linear_attn_config": {"full_attn_layers": [*range(4, 93, 4), 93]}
                | {"num_heads": 96, "use_full_rank_gate": True}
            }
            | sizes(93, 7168, 96, 33792, 163840),
            2780,
        ),
    ],
)
def test_a_model_with_keys_of_its_own_has_its_published_size(keys, billions):
    assert float(f"{parsed(keys).parameters() / 1e9:.3g}") == billions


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
    ("model_type", "keys", "expected"),
    [
        ("gemma3_text", {"sliding_window_pattern": 3}, "ssfssf"),
        ("exaone4", {"sliding_window_pattern": "LG"}, "sfsfsf"),
        ("qwen2", {"sliding_window": 64, "max_window_layers": 2}, "ffffff"),
        ("qwen2", {"use_sliding_window": True, "max_window_layers": 2}, "ffssss"),
        ("mistral", {"sliding_window": None}, "ffffff"),
        ("gpt_neo", {}, "fsfsfs"),
        ("llama4_text", {"no_rope_layers": []}, "cccfcc"),
        ("llama4_text", {"no_rope_layers": [0, 1, 1, 0, 1, 1]}, "fccfcc"),
        ("llama4_text", {"attention_chunk_size": None}, "ffffff"),
        ("qwen3_next", {"full_attention_interval": 3}, "llfllf"),
        ("minimax_m1", {"attn_type_list": [0, 0, 1, 0, 0, 1]}, "llfllf"),
        ("mimo_v2_flash", {"hybrid_layer_pattern": [0, 1, 1, 1, 1, 0]}, "fssssf"),
        ("kimi_linear", {"linear_attn_config": {"full_attn_layers": [4, 6]}}, "lllflf"),
        ("gpt_oss", {"layer_types": ["full_attention", "sliding_attention"] * 18}, "fsfsfs"),
    ],
)
def test_each_familys_way_of_naming_its_local_layers(model_type, keys, expected):
    assert kinds(configured(model_type, num_hidden_layers=6, **keys)) == expected


def test_gemma_4_has_wider_full_layers_and_keeps_no_cache_for_those_that_borrow_one():
    keys = {"num_global_key_value_heads": 1, "attention_k_eq_v": True, "num_kv_shared_layers": 6}
    layers = configured("gemma4_text", num_hidden_layers=12, **keys).layers
    sliding, full = 512 * 4 * 256 * 2 * 2, 9000 * 1 * 512 * 2 * 2
    assert [each.attention.cache_bytes(9000) for each in layers] == [sliding] * 5 + [full] + [0] * 6


@pytest.mark.parametrize(
    ("outer", "inner", "tied"), [(True, {}, True), (False, {"tie_word_embeddings": True}, True)]
)
def test_a_wrapper_says_whether_the_embedding_is_tied_unless_its_model_does(outer, inner, tied):
    keys = {"model_type": "qwen3_vl", "tie_word_embeddings": outer, "text_config": inner}
    assert parsed(keys).tied == tied


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (NEW, "counted by them"),
        (LLAMA | {"quantization_config": {"bits": 4}}, "quantisation is ignored"),
        (LLAMA | {"vision_config": {"depth": 4}}, "Only the language model"),
    ],
)
def test_a_warning_comes_only_beside_a_right_count(content, said):
    shape = parsed(content)
    assert ([said in text for text in shape.warnings], shape.parameters()) == ([True], 134_515_008)


def test_a_size_taken_from_the_type_is_named():
    (warning,) = parsed({key: LLAMA[key] for key in LLAMA if key != "vocab_size"}).warnings
    assert "vocab_size 32000" in warning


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
        (LLAMA | {"cross_attention_layers": [3]}, "cross-attention"),
        (LLAMA | {"layer_types": ["conv"] * 30}, "'conv', a layer that is not modelled"),
        (LLAMA | {"layer_types": ["linear_attention"] * 30}, "not modelled"),
        (LLAMA | {"layer_types": ["full_attention"]}, "lists 1 layers, and the model has 30"),
        (LLAMA | {"layer_types": ["sliding_attention"] * 30}, "needs a sliding_window"),
        ({"model_type": "llama", "num_hidden_layers": 2, "hiden_size": 64}, "has 'hiden_size'"),
        (NEW | {"hidden_act": "relu2"}, "two matrices or three"),
        (NEW | {"moe_num_experts": 64}, "'moe_num_experts'"),
        (NEW | {"tie_word_embeddings": None}, "tie_word_embeddings"),
        (NEW | {"sliding_window": 128}, "which layers have sliding attention"),
        ({"ops": []}, "a workload file"),
        ([1], "no num_hidden_layers"),
    ],
)
def test_a_bad_config_is_refused_with_its_cause(tmp_path, content, said):
    with pytest.raises(InputError, match=said):
        read_config(Path(config(tmp_path, content)))


_VALUES = st.none() | st.booleans() | st.integers(-2, 9) | st.sampled_from(["", "x", "LG", 2.5])
_KEYS = {key for _, _, keys in BUILT for key in keys} | {*OTHER_NAMES, "architectures"}
_KEYS |= {"per_layer_config", "moe_layers", "moe_layer_freq", "no_rope_layers", "indexer_types"}


@given(
    st.sampled_from([keys for _, _, keys in BUILT]),
    st.dictionaries(
        st.sampled_from(sorted(_KEYS)),
        _VALUES | st.lists(_VALUES) | st.dictionaries(st.sampled_from(["0", "x"]), _VALUES),
        max_size=2,
    ),
)
def test_any_values_give_a_model_or_a_refusal(keys, changes):
    try:
        shape = parsed(keys | changes)
    except InputError as error:
        said = str(error)
    else:
        assert 0 < shape.parameters(active=True) <= shape.parameters()
        return
    assert said.startswith("<python>")
