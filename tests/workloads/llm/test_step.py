"""Generated steps against the published formulas for traffic, bubbles and memory."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import simcore
from simcore.model.kernels import Attention
from simcore.model.operations import OpType
from simcore.workloads.inventory import inventory
from support import MODES, pod
from support.llm_jobs import cut, free, generated, gpt, loaded, model, simulated, traffic

L, H, S = 8, 1024, 512
SMALL = gpt(L, H, 16, vocabulary=64)
MIXTRAL = cut("mixtral-8x7b", slice(2))


def test_tensor_parallelism_has_four_all_reduces_a_layer():
    # Shoeybi et al., 2019. The embedding and the output layer add one each, and the loss three.
    work = loaded(SMALL, tp=8, seq_len=S, microbatches=1, sequence_parallel=False)
    assert traffic(work)["tensor all-reduce"] == (4 * L + 2) * 2 * S * H + 3 * 4 * S


def test_sequence_parallelism_splits_each_in_two_and_gathers_again_in_backward():
    # Korthikanti et al., 2022, section 4.2.2.
    sent = traffic(loaded(SMALL, tp=8, seq_len=S, microbatches=1))
    assert sent["tensor reduce-scatter"] == (4 * L + 2) * 2 * S * H
    assert sent["tensor all-gather"] == (6 * L + 3) * 2 * S * H


@pytest.mark.parametrize(("zero", "gathers", "sums"), [(0, 0, 1), (1, 1, 1), (2, 1, 3), (3, 6, 3)])
def test_zero_moves_the_model_so_many_times_in_three_microbatches(zero, gathers, sums):
    # Rajbhandari et al., 2020: two model sizes a step, or three for each pass of stage 3.
    shape = model("llama3-8b")
    work = loaded(shape, dp=8, zero=zero, microbatches=3)
    sent, size = traffic(work), 2 * shape.parameters()
    assert (sent["weights"], sent["gradients"]) == pytest.approx(
        (gathers * size, sums * size), 1e-4
    )
    assert ("reduce_scatter" in inventory(work)["collectives"]) == (zero > 0)


def test_gradients_go_in_buckets_behind_the_backward_pass():
    def buckets(size):
        work = loaded(SMALL, dp=8, zero=0, bucket_bytes=size, micro_batch=8, bare=True)
        ops = {op["name"]: op for op in simulated(work).ops}
        return ops["gradients"]["count"], simulated(work).sim_time_us - free(work).sim_time_us

    (many, exposed_us), (one, whole_us) = buckets(2 * 24 * H * H), buckets(10**12)
    assert (many, one) == (L // 2 + 1, 1)
    assert exposed_us < whole_us / 3


def test_experts_get_each_token_twice_in_four_all_to_alls_a_layer():
    work = loaded(MIXTRAL, ep=4, dp=8, seq_len=S, microbatches=1, imbalance=0)
    assert traffic(work)["dispatch"] == traffic(work)["combine"] == 2 * 2 * (2 * S * 2 * 4096)
    assert traffic(work)["expert gradients"] == 2 * 2 * (2 * 3 * 4096 * 14336)
    assert {tuple(group) for group in work.groups} >= {(0, 1, 2, 3), (4, 5, 6, 7), (1, 5)}


def groups_of(work, rank):
    """For each collective's name, the group in which a rank runs it."""
    own = work.per_rank[rank]
    rows = own.graph.ops[own.graph.ops["type"] > OpType.RECEIVE]
    return {work.names[r["name"]]: work.groups[own.partners[r["partner"]]].tolist() for r in rows}


def test_tensor_expert_context_and_data_groups_cross_at_right_angles():
    work = loaded(MIXTRAL, tp=2, ep=2, cp=2, dp=4, seq_len=S, microbatches=1, imbalance=0)
    found = groups_of(work, 5)  # tp 1, ep 0, cp 1, and the first of the two replicas
    assert found["tensor all-gather"] == [4, 5]
    assert found["dispatch"] == [5, 7]
    assert found["context all-gather"] == [1, 5]
    assert found["gradients"] == list(range(1, 16, 2))
    assert found["expert gradients"] == [1, 5, 9, 13]
    # Attention as ever; the experts gather and sum each token's two copies, in both directions.
    activations = 2 * (S // 2) * 4096
    assert traffic(work)["tensor reduce-scatter"] == (2 * (2 + 2 * 2) + 2) * activations
    assert traffic(work)["dispatch"] == 2 * 2 * (2 * activations // 2)


def test_whole_experts_span_the_tensor_group_and_do_the_same_work():
    common = {"tp": 4, "dp": 2, "seq_len": 8192, "microbatches": 1, "imbalance": 0}
    split, whole = (
        loaded(MIXTRAL, ep=2, **common),
        loaded(MIXTRAL, ep=8, whole_experts=True, **common),
    )
    assert groups_of(whole, 5)["dispatch"] == list(range(8))
    assert traffic(whole)["dispatch"] == traffic(split)["dispatch"]
    assert traffic(whole)["tensor reduce-scatter"] == (2 * 2 + 2) * 2 * 8192 * 4096
    assert free(whole).sim_time_us == pytest.approx(free(split).sim_time_us, rel=0.15)


def test_copies_of_whole_experts_sum_their_gradients_without_data_parallelism():
    work = loaded(MIXTRAL, tp=4, ep=2, dp=1, whole_experts=True, seq_len=S, microbatches=1)
    assert groups_of(work, 1)["expert gradients"] == [1, 3]
    assert traffic(work)["expert gradients"] == 2 * 2 * (4 * 3 * 4096 * 14336)  # 2 layers of 4
    assert "gradients" not in traffic(work)


def test_uneven_load_costs_a_gpu_that_computes_more_than_one_that_reads():
    shape = cut("deepseek-v3", slice(3, 4))

    def slowest_us(batch, spread):
        options = {"dp": 64, "ep": 64, "imbalance": spread, "new_tokens": 1, "micro_batch": batch}
        ops = simulated(loaded(shape, phase="decode", **options)).ops
        return next(op["max_us"] for op in ops if op["name"] == "experts")

    few, many = (slowest_us(batch, 0.5) / slowest_us(batch, 0) for batch in (2, 512))
    assert 1 < few < 1.05 < 2 < many


def test_latent_attention_caches_576_numbers_a_token_and_decodes_on_them():
    shape, options = model("deepseek-v3"), {"phase": "decode", "dp": 1, "new_tokens": 1}
    assert generated(shape, **options).memory_bytes["KV cache"] == 2 * 32 * 4096 * 61 * 576
    listed = loaded(shape, **options).kernels
    (shapes,) = {k[:7] for kernels in listed for k in kernels if isinstance(k, Attention)}
    assert shapes == (32, 1, 4096, 128, 1, 576, 512)


@pytest.mark.parametrize("interleave", [1, 2])
def test_only_plain_1f1b_waits_for_its_sends(interleave):
    graph = loaded(SMALL, pp=2, dp=1, interleave=interleave).per_rank[0].graph
    first_send = (graph.ops["type"] == OpType.SEND).argmax()
    assert (first_send in graph.after) == (interleave == 1)


def test_imbalance_is_seeded_keeps_the_tokens_and_costs_the_busiest_gpus_time():
    def step(**options):
        return loaded(MIXTRAL, ep=8, microbatches=1, **options)

    dispatch, combine = step(imbalance=0.3).matrices
    loads = dispatch.max(axis=0) / (2 * 8192 * 2 * 4096 / 8)
    assert (loads.mean(), loads.std()) == pytest.approx((1, 0.3), abs=0.001)
    assert (combine == dispatch.T).all()
    even, uneven = (
        {op["name"]: op["max_us"] for op in simulated(step(imbalance=spread)).ops}["experts"]
        for spread in (0, 0.3)
    )
    assert uneven == pytest.approx(even * loads.max(), rel=0.001)
    digests = [simulated(step(seed=seed)).digest for seed in (1, 1, 2)]
    assert digests[0] == digests[1] != digests[2]


def test_context_parallelism_moves_keys_and_values_beside_attention():
    work = loaded(model("llama3-8b"), cp=4, dp=1, microbatches=1)
    keys_and_values = 2 * 8192 * 2 * 8 * 128
    assert traffic(work)["context all-gather"] == 2 * 32 * keys_and_values
    assert traffic(work)["context reduce-scatter"] == 32 * keys_and_values
    assert work.tokens == 8192
    assert traffic(work)["gradients"] > 0  # its four ranks hold the same weights


@pytest.mark.parametrize(
    ("pp", "interleave", "m"), [(2, 1, 1), (4, 1, 2), (4, 1, 16), (4, 2, 4), (2, 4, 6)]
)
def test_the_pipeline_bubble_is_that_of_narayanan_et_al(pp, interleave, m):
    options = {"interleave": interleave, "microbatches": m, "micro_batch": 64}
    work = loaded(SMALL, pp=pp, dp=1, bare=True, **options)
    result = free(work)
    busy_us = sum(op["count"] * op["mean_us"] for op in result.ops if op["type"] == "compute") / pp
    assert result.sim_time_us / busy_us - 1 == pytest.approx((pp - 1) / (interleave * m), abs=0.01)
    assert inventory(work)["sends"]["bytes"] == (
        2 * m * (pp * interleave - 1) * (2 * 64 * 2048 * H) + 2 * (2 * 64 * H)  # the tied embedding
    )


def test_the_slowest_of_uneven_stages_sets_the_pace():
    even, uneven = (
        free(loaded(SMALL, pp=2, dp=1, stage_layers=split, microbatches=200, bare=True)).sim_time_us
        for split in ((4, 4), (6, 2))
    )
    assert uneven / even == pytest.approx(6 / 4, rel=0.02)
    metas = generated(model("llama3-405b"), pp=16, interleave=8)
    assert metas.to_dict()["stage_layers"] == [0, *[1] * 126, 0]
    assert generated(model("llama3-405b"), pp=16).to_dict()["stage_layers"] == [7, *[8] * 14, 7]


def test_compute_is_flops_at_the_stated_efficiency_and_recomputing_adds_a_third():
    # So wide that the matrix products are nearly all of it.
    def mfu(**options):
        wide = gpt(2, 2**18, 64, vocabulary=64)
        return free(loaded(wide, dp=1, efficiency=0.5, microbatches=64, bare=True, **options)).mfu

    assert mfu() == pytest.approx(0.5, rel=0.05)
    assert mfu(recompute=True) == pytest.approx(0.5 * 3 / 4, rel=0.05)


def test_overlap_hides_tensor_traffic_and_changes_none():
    plain, hidden = (
        loaded(SMALL, tp=8, micro_batch=8, tp_overlap=flag, bare=True) for flag in (False, True)
    )
    assert traffic(plain) == traffic(hidden)
    assert free(hidden).sim_time_us < simulated(hidden).sim_time_us < simulated(plain).sim_time_us


def test_decoding_reads_the_weights_and_the_cache_for_every_token():
    shape = model("llama3-8b")
    work = loaded(shape, phase="decode", dp=1, micro_batch=4, seq_len=1000, new_tokens=3, bare=True)
    read = 2 * (shape.parameters() - 128256 * 4096) + 4 * 1000 * 32 * 2 * 2 * 8 * 128
    result = free(work)
    # Measured kernels read at about nine tenths of the bandwidth.
    assert result.bottlenecks.critical_path_us["hbm"] == pytest.approx(3 * read / 3015e3, rel=0.1)
    assert (work.tokens, result.ttft_ms) == (12, None)
    assert result.tpot_ms == pytest.approx(result.sim_time_us / 3000)


def test_a_prefill_gives_the_time_to_the_first_token():
    result = free(loaded(SMALL, phase="prefill", dp=1, steps=2))
    assert (result.ttft_ms, result.tpot_ms) == (pytest.approx(result.sim_time_us / 2000), None)


def test_latency_shows_in_decode_and_bandwidth_in_prefill():
    def slowdowns(phase):
        work = loaded(model("llama3-70b"), phase=phase, tp=8)
        base, late, narrow = (
            simulated(work, **o).sim_time_us for o in ({}, {"latency": 11}, {"lanes": 2})
        )
        return late / base - 1, narrow / base - 1

    (decode_late, decode_narrow), (prefill_late, prefill_narrow) = map(
        slowdowns, ("decode", "prefill")
    )
    assert decode_late > 5 * decode_narrow
    assert prefill_narrow > 5 * prefill_late


def test_a_pipeline_decodes_a_sequence_no_faster_but_more_at_once():
    alone, waiting, full = (
        free(
            loaded(SMALL, phase="decode", dp=1, pp=pp, microbatches=m, new_tokens=50, bare=True)
        ).tokens_per_sec
        for pp, m in ((1, 1), (4, 1), (4, 4))
    )
    assert (waiting / alone, full / alone) == pytest.approx((1, 4), rel=0.05)


def test_memory_follows_the_zero_and_megatron_papers():
    shape = model("llama3-8b")
    for zero, each in enumerate((16, 4 + 12 / 64, 2 + 14 / 64, 16 / 64)):
        memory = generated(shape, dp=64, zero=zero).memory_bytes
        state = sum(memory.values()) - memory["activations"]
        assert state == pytest.approx(each * shape.parameters(), rel=1e-4)
    # 34 s b h / t for each layer, less two dropout masks; the first stage holds 96 layers' worth.
    memory = generated(model("gpt3-175b"), tp=8, pp=8).memory_bytes
    assert memory["activations"] == 32 * 2048 * 12288 // 8 * 96


def test_a_model_that_does_not_fit_gets_a_warning():
    assert generated(model("llama3-70b"), tp=8, pp=2, dp=9).warnings == ()
    (warning,) = generated(model("llama3-70b"), tp=8).warnings
    assert "does not fit in HBM" in warning
    assert warning.endswith("Try more `tp`, `dp` or `pp`.")
    (warning,) = generated(model("llama3-70b"), dp=64, recompute=True).warnings
    assert warning.endswith("Try `zero=3`, or more `tp` or `pp`.")


@settings(max_examples=60)
@given(
    sparse=st.booleans(),
    degrees=st.fixed_dictionaries(
        {k: st.sampled_from([1, 2, 3]) for k in ("pp", "dp", "interleave")}
    ),
    split=st.fixed_dictionaries({k: st.sampled_from([1, 2]) for k in ("tp", "ep", "cp")}),
    switches=st.fixed_dictionaries({k: st.booleans() for k in ("sequence_parallel", "tp_overlap")}),
    phase=st.sampled_from(["train", "train", "train", "prefill", "decode"]),
    zero=st.integers(0, 3),
    mode=st.sampled_from(MODES),
)
def test_any_job_runs_to_its_end_and_no_faster_than_its_gpus(
    sparse, degrees, split, switches, phase, zero, mode
):
    shape = cut("deepseek-v3", slice(2, 11)) if sparse else gpt(9, H, 16)
    options = degrees | split | switches | {"phase": phase, "zero": zero, "new_tokens": 2}
    options["ep"] = options["ep"] if sparse else 1
    options["whole_experts"] = options["ep"] > 1 and zero % 2 == 1
    options["dp"] *= options["ep"]
    for name, kept in (
        ("zero", phase == "train"),
        ("interleave", phase == "train" and degrees["pp"] > 1),
        ("new_tokens", phase == "decode"),
        ("cp", phase != "decode"),
    ):
        options = {key: value for key, value in options.items() if kept or key != name}
    work = loaded(shape, steps=2, microbatches=degrees["pp"], **options)
    assume(work.ranks > 1)
    result = simcore.simulate(pod(work.ranks, gpu="h100"), work, mode=mode)
    assert result.iterations == 2
    assert 0 < result.mfu < 1
