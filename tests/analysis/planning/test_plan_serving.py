"""`plan` for serving."""

from itertools import pairwise

import pytest

import simcore

POD = simcore.load_pod("h100-sxm")


def decoding(**layout):
    work = simcore.generate(POD, "llama3-8b", phase="decode", seq_len=2048, gpus=8, **layout)
    return simcore.simulate(POD, work)


def test_the_front_trades_throughput_for_speed_and_the_best_meets_the_limit():
    plan = simcore.plan(POD, "llama3-8b", phase="decode", seq_len=2048, max_tpot="10ms")
    assert len(plan.front) > 5
    for busier, quicker in pairwise(plan.front):
        assert busier["tokens_per_sec_per_gpu"] > quicker["tokens_per_sec_per_gpu"]
        assert busier["tokens_per_sec_per_user"] < quicker["tokens_per_sec_per_user"]
    run = decoding(**plan.best["layout"])
    assert run.tokens_per_sec == pytest.approx(plan.best["tokens_per_sec"])
    assert run.tpot_ms == pytest.approx(plan.best["tpot_ms"])
    assert run.tpot_ms <= 10
    others = [decoding(tp=tp, micro_batch=batch) for tp in (1, 2, 4) for batch in (16, 48, 96, 160)]
    meeting = [other.tokens_per_sec for other in others if other.tpot_ms <= 10]
    assert max(meeting) <= 1.01 * run.tokens_per_sec
    assert all(each["hbm_GiB"] <= 80 for each in plan.candidates)


def test_a_limit_on_the_first_token_takes_more_gpus_for_each_prompt():
    def best(**limits):
        return simcore.plan(POD, "llama3-8b", phase="prefill", effort=0.1, **limits).best

    free, hurried = best(), best(max_ttft="100ms")
    assert hurried["ttft_ms"] <= 100 < free["ttft_ms"]
    assert hurried["tokens_per_sec"] < free["tokens_per_sec"]


def test_limits_that_nothing_meets_give_the_nearest_and_no_workload(simrun, tmp_path):
    words = "h100-sxm", "--model", "llama3-8b", "--phase", "decode", "--max-tpot", "1us"
    done = simrun("plan", *words, "-o", "best.yaml", "--json")
    assert (done.status, done.json["best"]) == (1, None)
    assert "The least that was found is" in done.json["verdict"]
    assert not (tmp_path / "best.yaml").exists()


def test_a_cache_that_crosses_the_network_takes_its_bytes_over_the_nic():
    options = {"phase": "serve", "gpus": 16, "tp": 1, "pp": 1, "seq_len": 8192, "effort": 0.1}
    apart = simcore.plan("h100-sxm", "llama3-8b", disaggregate=True, **options).best
    cache_bytes = 8192 * 32 * 2 * 8 * 128 * 2  # tokens, layers, K and V, heads, width, bytes
    sent_ms = apart["prefill"]["cache_transfer_ms"]
    assert 1 < sent_ms / (cache_bytes / 50e9 * 1e3) < 1.2
    assert apart["prefill"]["gpus"] + apart["layout"]["dp"] == 16
    prefill_ms = simcore.simulate(POD, simcore.generate(POD, "llama3-8b", phase="prefill")).ttft_ms
    assert apart["ttft_ms"] >= prefill_ms + sent_ms
    assert apart["tokens_per_sec"] / 1024 <= apart["prefill"]["gpus"] / prefill_ms * 1e3


def test_prefills_on_the_same_gpus_slow_each_token():
    options = {"tp": 1, "pp": 1, "micro_batch": 32, "output_len": 256, "seq_len": 2048 - 128}
    together = simcore.plan(POD, "llama3-8b", phase="serve", disaggregate=False, **options).best
    assert together["prefill"] is None
    assert together["tpot_ms"] > 1.1 * decoding(micro_batch=32).tpot_ms
    latency_ms = together["ttft_ms"] + 255 * together["tpot_ms"]
    assert together["tokens_per_sec"] == pytest.approx(8 * 32 * 256 / latency_ms * 1e3)


def test_a_narrower_search_finds_nothing_better_near_the_limit_on_the_first_token():
    asked = {"phase": "serve", "seq_len": 4096, "output_len": 256, "effort": 0.2}
    asked |= {"max_ttft": "100ms", "max_tpot": "10ms"}
    free, fixed = (simcore.plan(POD, "llama3-8b", **asked, tp=tp).best for tp in (None, 2))
    assert free["tokens_per_sec"] >= 0.99 * fixed["tokens_per_sec"]


def test_an_answer_must_fit_at_its_end():
    with pytest.raises(simcore.NoLayoutError):  # 128 KiB a token, beside 15 GiB of weights
        simcore.plan(POD, "llama3-8b", phase="serve", gpus=1, output_len=600_000)
