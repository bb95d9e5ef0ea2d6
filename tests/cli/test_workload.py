"""`simrun workload llm` as its users see it."""

import json
import re
import shlex
from pathlib import Path

import pytest

from support import POD_8

LLAMA = "workload", "llm", "--model", "llama3-70b", "--gpu", "h100-sxm"
DEEPSEEK = "workload", "llm", "--model", "DeepSeek_V3", "--gpu", "gb200-nvl72"


def test_a_short_file_runs_and_gives_tokens_and_mfu(simrun):
    arguments = *LLAMA, "--tp", 8, "--pp", 2, "--dp", 2, "--microbatches", 2, "--steps", 3
    made = simrun(*arguments, "--jitter", 0.02, "-o", "step.yaml", "--json").json
    assert (made["ranks"], made["tokens"]) == (32, 2 * 2 * 8192)
    assert len(Path("step.yaml").read_text().splitlines()) < 240

    ran = simrun(
        "run", "ualink-72", "step.yaml", "--mapping", "linear", "-o", "r.h5", "--json"
    ).json
    seconds = ran["sim_time_us"] / 1e6
    assert ran["tokens_per_sec_per_gpu"] == pytest.approx(3 * made["tokens"] / seconds / 32)
    assert ran["mfu"] == pytest.approx(3 * made["model_flops"] / seconds / (32 * 2250e12))
    assert len({point["tokens_per_sec"] for point in ran["tokens_over_time"]}) == 3
    assert simrun("show", "r.h5", "--json").json == ran
    assert "MFU" in simrun("show", "r.h5").out


def test_the_first_line_of_a_file_makes_it_again(simrun):
    options = "--pp", 2, "--stage-layers", "41, 39", "--no-sequence-parallel", "--recompute"
    text = simrun(*LLAMA, *options, "--bucket", "25MiB", "--tp", 4).out
    assert simrun(*shlex.split(text.partition("\n")[0])[2:]).out == text


@pytest.mark.parametrize("degrees", [("--ep", 8), ("--ep", 8, "--dp", 72), ("--ep", 8, "--dp", 9)])
def test_expert_groups_are_cut_out_of_the_data_parallel_gpus(simrun, degrees):
    done = simrun(*DEEPSEEK, *degrees, "--json")
    assert (done.json["ranks"], done.json["dp"], done.json["ep"]) == (72, 72, 8)
    assert ("is taken as" in done.err) == (9 in degrees)


def test_experts_that_outgrow_the_pod_are_warned_of(simrun):
    command = "workload", "llm", "--model", "mixtral-8x7b", "--gpu", "h100-sxm", "--json"
    command += "--phase", "decode", "--tp", 8, "--ep", 8
    document = simrun(*command).json
    params = {"ep": 8, "dp": 8, "gpus": 64, "pod_gpus": 8}
    assert document["warning_codes"] == [{"code": "EXPERTS_OUTGROW_POD", "params": params}]
    (warning,) = document["warnings"]
    assert "64 GPUs where the pod has 8. With --whole-experts" in warning
    whole = simrun(*command, "--whole-experts").json
    assert (whole["ranks"], whole["warnings"]) == (8, [])


@pytest.mark.parametrize(
    ("command", "arguments", "cause", "nearest"),
    [
        (LLAMA, "--tp 6 --dp 2", "64 heads and 8 key-value", "--tp 8 --dp 2"),
        (LLAMA, "--tp 8 --pp 2 --dp 8 --gpus 144", "= 128 GPUs, not 144", "--tp 8 --pp 2 --dp 9"),
        (LLAMA, "--tp 8 --pp 2 --gpus 72", "not 72", "--tp 8 --pp 3 --dp 3"),
        (LLAMA, "--pp 100 --dp 1", "80 layers", "--pp 80"),
        (LLAMA, "--cp 3 --dp 1", "sequence of 8192", "--cp 4"),
        (LLAMA, "--tp 8 --dp 20000", "limit of 131072", "--tp 8 --dp 16384"),
        (DEEPSEEK, "--tp 8 --ep 8 --gpus 8", "--whole-experts", "--tp 8 --ep 1"),
        (DEEPSEEK, "--ep 72 --dp 72", "256 experts", "--dp 64 --ep 64"),
        (DEEPSEEK, "--ep 72 --gpus 72", "256 experts", "--dp 72 --ep 8"),
    ],
)
def test_impossible_degrees_get_the_nearest_that_work(simrun, command, arguments, cause, nearest):
    done = simrun(*command, *arguments.split())
    assert (done.status, cause in done.err) == (2, True)
    advised, gpus = re.search(r"work are (.*), on (\d+) GPUs", done.err).groups()
    assert advised == nearest
    assert simrun(*command, *advised.split(), "--gpus", gpus).status == 0


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--tp 0", "1 to 131,072"),
        ("--ep 2", "has none"),
        ("--efficiency 65", "0.01 to 1"),
        ("--jitter nan", "cannot be nan"),
        ("--phase decode --recompute", "only to --phase train"),
        ("--global-batch 12", "Use 8 or 16"),
        ("--pp 4 --interleave 2 --microbatches 6", "Use 4 or 8"),
        ("--pp 4 --interleave 21", "--interleave 20 or less"),
        ("--pp 2 --stage-layers 40,41", "An even split is 40,40"),
        ("--stage-layers x", "Write as in"),
        ("--bucket 3M", "ambiguous"),
        ("--bucket 25", "25 bytes is less than any layer"),
        ("--tp 8 --microbatches 60000", "Use fewer --microbatches"),
        ("--model llama4", "llama3-405b"),
        ("--precision nvfp4", "h100 has no nvfp4 arithmetic; it has bf16, fp16, fp8"),
    ],
)
def test_bad_options_are_named_and_nothing_is_written(simrun, arguments, said):
    done = simrun(*LLAMA, *arguments.split(), "-o", "step.yaml")
    assert (done.status > 0, said in done.err, Path("step.yaml").exists()) == (True, True, False)


def test_a_config_is_not_overwritten_and_its_name_stays_text(simrun):
    shape = {"model_type": "gpt2", "n_layer": 2, "n_embd": 64, "n_head": 2, "vocab_size": 99}
    Path(name := 'a"\nranks: 3 #.json').write_text(json.dumps(shape))
    command = "workload", "llm", "--model", name, "--gpu", POD_8, "-o"
    assert simrun(*command, name).status == 2
    assert [simrun(*command, "step.yaml").status for _ in range(2)] == [0, 0]
    ran = simrun("run", POD_8, "step.yaml", "--json").json
    assert (ran["workload"], ran["mfu"]) == ('a"?ranks: 3 #-train', None)
