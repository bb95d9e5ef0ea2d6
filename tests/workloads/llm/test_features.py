"""Precisions, recomputation, dispatchers, serving and profiles, against counts made by hand."""

import json

import pytest

import simcore
from simcore.errors import InputError
from simcore.workloads.llm.software import find_profile, read_profiles
from support.llm_jobs import free, generated, loaded, model, traffic

LLAMA, DEEPSEEK = model("llama3-8b"), model("deepseek-v3")
LAYER = model("deepseek-v3", layers=DEEPSEEK.layers[-1:])
SMALL = {"dp": 1, "microbatches": 2}


def step_us(work, system="h100-sxm", **changes):
    pod = simcore.load_pod(system, changes)
    return simcore.simulate(pod, work, mapping="linear").sim_time_us


@pytest.mark.parametrize("phase", ["train", "prefill", "decode"])
def test_a_file_is_the_same_work_whichever_gpu_wrote_it(phase):
    older, newer = (loaded(LLAMA, gpu, phase=phase, tp=8) for gpu in ("a100-sxm", "b200-sxm"))
    assert step_us(older) == step_us(newer)
    assert step_us(older, "b200-sxm") < step_us(older) < step_us(older, "a100-sxm")


@pytest.mark.parametrize("phase", ["train", "prefill", "decode"])
@pytest.mark.parametrize(("field", "low"), [("hbm_bw_gbps", 1000), ("peak_tflops", 300)])
def test_a_faster_gpu_never_makes_a_step_slower(phase, field, low):
    work = loaded(LAYER, phase=phase, ep=8, dp=8, microbatches=1)
    times = [step_us(work, **{f"node.{field}": low * 2**k}) for k in range(4)]
    assert times == sorted(times, reverse=True)
    assert times[0] > times[-1]


def test_hbm_limits_decoding():
    work = loaded(LLAMA, phase="decode", dp=1, micro_batch=4)
    result = simcore.simulate(simcore.load_pod("h100-sxm"), work, mapping="linear")
    assert result.bottlenecks.limit == "hbm"


def test_8_bits_make_training_faster_but_never_twice_as_fast():
    wide, narrow = (step_us(loaded(LLAMA, precision=p, **SMALL)) for p in ("bf16", "fp8"))
    assert 1.15 < wide / narrow < 1.7


def test_a_precision_that_the_gpu_lacks_is_refused_with_those_it_has():
    with pytest.raises(simcore.SimcoreError, match=r"(?s)nvfp4.*fp8"):
        step_us(loaded(LLAMA, "b200-sxm", precision="nvfp4", **SMALL))


def test_recomputing_trades_time_for_memory():
    ways = "none", "layernorm", "layernorm+mlp", "full"
    times = [step_us(loaded(LLAMA, recompute=way, **SMALL)) for way in ways]
    kept = [generated(LLAMA, recompute=way, **SMALL).memory_bytes["activations"] for way in ways]
    assert times == sorted(set(times))
    assert kept == sorted(set(kept), reverse=True)
    quarter = step_us(loaded(LLAMA, recompute="8 layers", **SMALL))
    assert quarter - times[0] == pytest.approx((times[-1] - times[0]) / 4, rel=0.01)


def test_multi_token_prediction_adds_a_layer_to_the_last_stage():
    shape = model("deepseek-v3", layers=DEEPSEEK.layers[-2:])
    plain, more = (loaded(shape, pp=2, ep=4, dp=4, imbalance=0, mtp_layers=n) for n in (0, 1))
    assert traffic(more, 0)["dispatch"] == traffic(plain, 0)["dispatch"]
    assert traffic(more, 4)["dispatch"] == 2 * traffic(plain, 4)["dispatch"]


def test_overlap_hides_the_experts_exchanges_at_a_price():
    plain, hidden = (loaded(LAYER, ep=8, dp=8, imbalance=0, ep_overlap=on) for on in (False, True))
    assert traffic(plain) == traffic(hidden)
    assert step_us(hidden) < step_us(plain)
    assert free(hidden).sim_time_us > free(plain).sim_time_us


def test_a_dispatcher_sends_a_token_once_to_a_node():
    def network_bytes(dispatcher):
        options = {"ep": 16, "dp": 16, "imbalance": 0, "dispatcher": dispatcher}
        work = loaded(LAYER, phase="prefill", **options)
        pod = simcore.load_pod("h100-sxm", {"scale_out.pods": 2})
        return simcore.simulate(pod, work).bottlenecks.network["bytes"]

    # Of a token's 8 experts, 4 are on the other node on average, and nearly always one is.
    assert network_bytes("alltoall") / network_bytes("deepep") == pytest.approx(4, rel=0.02)


def test_serving_keeps_narrow_weights_and_caches():
    def memory(**options):
        return generated(LLAMA, phase="decode", dp=1, **options).memory_bytes

    tables = 2 * 128256 * 4096
    assert memory(precision="fp8")["weights"] == pytest.approx(LLAMA.parameters() + tables, 1e-4)
    assert memory(precision="fp8")["KV cache"] == 32 * 8192 * 32 * 2 * 8 * 128
    assert memory(precision="fp8", kv_precision="bf16")["KV cache"] == memory()["KV cache"]


def test_serving_spreads_256_experts_over_72_gpus_and_training_does_not():
    def weights(ep):
        return generated(LAYER, phase="decode", ep=ep, dp=ep).memory_bytes["weights"]

    assert weights(72) == weights(64)  # four each
    assert free(loaded(LAYER, phase="decode", ep=72, dp=72, new_tokens=1)).iterations == 1
    with pytest.raises(InputError, match="does not divide the 256 experts"):
        generated(LAYER, ep=72, dp=72)


def test_an_engine_sums_in_its_own_way_and_dispatches_nothing_inside_a_tensor_group():
    work = loaded(LAYER, phase="decode", tp=8, ep=8, dp=1, whole_experts=True)
    ops = {op["name"]: op for op in free(work).ops}
    assert "dispatch" not in ops
    assert ops["tensor all-reduce"]["algorithms"] == ["direct"]


def test_a_named_framework_brings_its_usual_settings_unless_they_are_given():
    assert generated(LLAMA).job.options.zero == 1
    assert generated(LLAMA, framework="LLM Foundry").job.options.zero == 3
    assert generated(LLAMA, framework="llm-foundry", zero=0).job.options.zero == 0


@pytest.mark.parametrize(
    ("framework", "release", "name", "warned"),
    [
        (None, None, "megatron-bridge 26.06", False),
        ("nemo", None, "nemo 25.02", False),
        ("nemo", "25.04.00", "nemo 25.02", False),
        ("nemo", "dev (2024-11)", "nemo 24.05", False),
        ("nemo", "23.11", "nemo 24.05", True),
        ("megatron-bridge", "27.02", "megatron-bridge 26.06", True),
        ("megatron-lm", "0.15.0", "megatron-lm 2024-07", True),
        ("megatron-bridge", "26.07", "megatron-bridge 26.06", False),
        ("megatron-lm", "main", "megatron-lm 2024-07", True),
    ],
)
def test_a_release_takes_its_profile_or_the_nearest(framework, release, name, warned):
    profile, warnings = find_profile(read_profiles(), framework, release, serving=False)
    assert (profile.name, bool(warnings)) == (name, warned)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"framework": "jax"}, r"(?s)no framework 'jax' for training.*nemo"),
        ({"framework": "nemo", "phase": "decode"}, r"(?s)for serving.*vllm"),
        ({"recompute": "some"}, r"(?s)cannot be 'some'.*mla_up_proj"),
        ({"cuda_graphs": "all"}, r"(?s)cannot be 'all'.*moe_router"),
        ({"precision": "int4"}, r"(?s)Nothing is trained in int4.*fp8"),
        ({"kv_precision": "fp8"}, "applies only to inference"),
    ],
)
def test_bad_options_are_refused_with_those_that_exist(options, message):
    with pytest.raises(InputError, match=message):
        generated(LLAMA, **options)


def test_a_users_profile_is_the_newest_of_its_framework(tmp_path):
    own = [{"framework": "Megatron Bridge", "releases": ["26.08"]}]
    own.append({"framework": "vLLM", "releases": ["0.20"]})
    (tmp_path / "own.json").write_text(json.dumps({"profiles": own}))
    known = read_profiles(tmp_path / "own.json")
    asked = [("megatron-bridge", "26.08"), (None, None), ("megatron-bridge", "25.11")]
    names = [find_profile(known, *each, serving=False)[0].releases[0] for each in asked]
    assert names == ["26.08", "26.08", "25.11"]
    assert find_profile(known, None, None, serving=True)[0].name == "vllm 0.20"


@pytest.mark.parametrize("habit", ["zero: 7", "imbalance: 50", "dispatcher: x", "cuda_graphs: x"])
def test_a_bad_habit_is_refused_with_its_file(tmp_path, habit):
    text = f"profiles: [{{framework: own, releases: ['1'], habits: {{{habit}}}}}]"
    (tmp_path / "own.yaml").write_text(text)
    with pytest.raises(simcore.SimcoreError, match=r"own\.yaml.*cannot be"):
        read_profiles(tmp_path / "own.yaml")


def test_overlap_needs_a_second_microbatch():
    options = {"ep": 8, "dp": 8, "microbatches": 1}
    assert not generated(LAYER, framework="megatron-bridge", **options).job.options.ep_overlap
    with pytest.raises(InputError, match="second microbatch"):
        generated(LAYER, ep_overlap=True, **options)


@pytest.mark.parametrize("microbatches", [2, 4, 8])
def test_the_time_of_a_token_leaves_out_the_filling_of_the_pipeline(microbatches):
    options = {"phase": "decode", "pp": 4, "dp": 1, "microbatches": microbatches}
    short, long = (free(loaded(LLAMA, new_tokens=n, **options)).tpot_ms for n in (4, 64))
    assert short == pytest.approx(long, rel=0.07)


def test_compute_on_the_critical_path_is_what_faster_arithmetic_saves():
    work = loaded(model("llama3-70b"), phase="decode", tp=8, precision="fp8", new_tokens=1)
    result = simcore.simulate(simcore.load_pod("h200-sxm"), work)
    saved_us = result.sim_time_us - step_us(work, "h200-sxm", **{"node.peak_tflops": 989 * 1.01})
    assert result.bottlenecks.critical_path_us["compute"] == pytest.approx(101 * saved_us, rel=0.05)
    assert result.bottlenecks.limit != "compute"
