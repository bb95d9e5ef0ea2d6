"""`simrun predict`, on tables written here."""

import json
from pathlib import Path

import pytest

import simcore
from support.llm_jobs import loaded, model

TINY = {
    "model_type": "llama",
    "num_hidden_layers": 4,
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_attention_heads": 32,
    "vocab_size": 32000,
}
TRAINING = "id,model,system,gpus,seq_len,global_batch,tp,pp,precision,step_s\n"
SERVING = "id,model,system,input_len,output_len,batch,batching\n"


@pytest.fixture
def predict(simrun):
    Path("models.json").write_text(json.dumps({"Tiny": TINY}))

    def run(text, *options):
        Path("table.csv").write_bytes(text.encode())
        return simrun("predict", "table.csv", "--models", "models.json", "-n1", "--json", *options)

    return run


def test_a_long_step_is_that_of_the_generated_workload(predict):
    (row,) = predict(TRAINING + "a,llama3-8b,h100-sxm,16,2048,48,2,4,fp8,\n").json["rows"]
    options = {"gpus": 16, "seq_len": 2048, "global_batch": 48, "tp": 2, "pp": 4}
    work = loaded(model("llama3-8b"), precision="fp8", framework="megatron-bridge", **options)
    whole = simcore.simulate(simcore.load_pod("h100-sxm", {"scale_out.pods": 2}), work)
    assert row["step_s"] == pytest.approx(whole.sim_time_us / 1e6, rel=0.005)


def test_a_bad_row_is_named_and_the_others_run(predict):
    rows = {
        "model": "other,h100-sxm,8,2048,8,1,1,bf16,",
        "system": "tiny,h900,8,2048,8,1,1,bf16,",
        "gpus": "tiny,h100-sxm,eight,2048,8,1,1,bf16,",
        "heads": "tiny,h100-sxm,6,2048,8,3,1,bf16,",
        "fp8": "tiny,a100-sxm,8,2048,8,1,1,fp8,",
        "fewer cells": "tiny,h100-sxm,8",
        "good": "tiny,h100-sxm,8,2048,8,1,1,bf16,1",
    }
    done = predict(TRAINING + "".join(f"{name},{cells}\n" for name, cells in rows.items()))
    *bad, good = done.json["rows"]
    for line, row in enumerate(bad, 2):
        (error,) = row["errors"]
        assert error["message"].startswith(f"table.csv:{line}: ")
        assert row["id"] in error["message"].replace("h900", "system")
    assert good["error_pct"]["step_s"] == pytest.approx(100 * (good["step_s"] - 1))
    assert done.json["accuracy"][0]["rows"] == 1


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same(predict):
    clean = predict(TRAINING + "a,tiny,h100-sxm,8,2048,8,2,1,fp8,0.5\n").json["rows"]
    header = TRAINING.upper().replace(",", ";").replace("_", " ").strip()
    saved = f"\ufeffOur runs;;\r\n\r\n{header};\r\n;;;\r\na;TINY;H100-SXM;8;2048;8;2;1;FP8;0,5;\r\n"
    assert predict(saved).json["rows"] == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no table"),
        (TRAINING, "has 0 rows"),
        ("model,system\ntiny,h100-sxm\n", "no column gpus"),
        (TRAINING.replace("tp", "pp") + "a\n", "pp is there twice"),
        (TRAINING.replace("precision", "precison") + "a\n", "Did you mean precision"),
    ],
)
def test_a_bad_table_is_refused(predict, text, message):
    done = predict(text)
    assert (done.status, message in done.out + done.err) == (2, True)


def test_serving_has_a_first_token_and_later_ones(predict):
    kinds = "static", "closed_loop", "decode_only"
    text = SERVING + "".join(f"{kind},tiny,h100-sxm,4096,64,32,{kind}\n" for kind in kinds)
    static, loop, decode = predict(text).json["rows"]
    assert static["latency_ms"] == pytest.approx(static["ttft_ms"] + 63 * static["tpot_ms"])
    assert static["tpot_ms"] == decode["tpot_ms"]
    assert decode["ttft_ms"] is None
    # The loop does the batch's prefills one by one, between the tokens.
    assert 64 * (loop["tpot_ms"] - decode["tpot_ms"]) == pytest.approx(static["ttft_ms"], rel=0.4)


def test_a_fitted_profile_gives_the_users_own_times(predict):
    jobs = [f"r{n},tiny,h100-sxm,8,{2048 * n},64,{tp},1,bf16," for n in (1, 2, 4) for tp in (1, 2)]
    bundled = predict(TRAINING + "\n".join(jobs)).json["rows"]
    slower = [f"{job}{1.3 * row['step_s']}" for job, row in zip(jobs, bundled, strict=True)]
    table = TRAINING + "\n".join(slower)
    assert predict(table, "--fit", "own.yaml").json["accuracy"][0]["median_pct"] > 20
    assert predict(table, "--profiles", "own.yaml").json["accuracy"][0]["median_pct"] < 5


def test_cross_validation_does_not_see_the_pair_that_it_predicts(predict):
    def error_pct(odd_s):
        rows = [
            f"a,tiny,h100-sxm,8,4096,64,1,1,bf16,{odd_s}",
            "b,tiny,a100-sxm,8,4096,64,1,1,bf16,1",
        ]
        kinds = [f"{row},{kind}" for row, kind in zip(rows, ("tuned", "measured"), strict=True)]
        table = TRAINING.replace("\n", ",kind\n") + "\n".join(kinds)
        return predict(table, "--cross-validate").json["cross_validated"][1]["median_pct"]

    # Both are far too short, so the errors give the same prediction away.
    assert 1 + error_pct(0.1) / 100 == pytest.approx((1 + error_pct(0.2) / 100) * 2, rel=0.02)


def test_a_pipeline_serves_no_more_requests_than_the_batch_has(predict):
    rows = "".join(f"pp{pp},tiny,h100-sxm,8192,8,1,static,{pp}\n" for pp in (1, 4))
    one, four = predict(SERVING.replace("\n", ",pp\n") + rows).json["rows"]
    assert four["ttft_ms"] == pytest.approx(one["ttft_ms"], rel=0.1)


@pytest.mark.parametrize("tokens", [1, 2, 16])
def test_a_closed_loop_is_no_faster_than_its_prefills(predict, tokens):
    rows = [f"{kind},tiny,h100-sxm,4096,{tokens},64,{kind}\n" for kind in ("static", "closed_loop")]
    static, loop = predict(SERVING + "".join(rows)).json["rows"]
    assert loop["latency_ms"] > static["ttft_ms"]


def test_a_table_from_pandas_with_columns_of_its_own_gives_the_same(predict):
    head = "id,model,system,gpus,seq_len,global_batch,tp,tp_overlap,recompute"
    clean = predict(f"{head}\na,tiny,h100-sxm,8,2048,8,2,0,2\n").json["rows"]
    own = predict(f"{head},nodes,notes\na,tiny,h100-sxm,8.0,2048,8,2.0,0.0,2.0,1,3\n").json
    assert (own["rows"], len(own["warnings"])) == (clean, 2)


def test_expert_groups_may_span_more_than_dp_and_routing_must_be_known(predict):
    head = "id,model,system,gpus,seq_len,global_batch,cp,ep,framework,routing\n"
    rows = [f"a,mixtral-8x7b,h100-sxm,8,512,4,2,8,megatron-lm,{r}\n" for r in ("", "balancd")]
    ran, refused = predict(head + "".join(rows)).json["rows"]
    assert ran["step_s"] > 0
    assert "routing cannot be" in refused["errors"][0]["message"]
