"""Python gives what the commands do."""

import pytest

import simcore
from support import collective, workload

DECODE = {"phase": "decode", "tp": 8, "seq_len": 512}


def test_generate_and_collective_agree_with_their_commands(simrun):
    simrun(
        "workload", "llm", "--model", "llama3-8b", "--gpu", "h100-sxm", "--tp", 2, "-o", "w.yaml"
    )
    pod = simcore.load_pod("h100-sxm")
    run = simcore.simulate(pod, simcore.generate(pod, "llama3-8b", tp=2))
    assert run.digest == simrun("run", "h100-sxm", "w.yaml", "--json").json["digest"]
    assert "<td>attention</td>" in run._repr_html_()
    rows = simrun("collective", "h100-sxm", "all_gather", "-b", "1K", "-e", "2K", "--json").json
    assert simcore.collective("h100-sxm", "all_gather", [1024, "2K"]) == rows["rows"]


def test_sweep_agrees_with_its_command_and_its_records_are_flat(simrun):
    words = "ualink-8", "all-reduce", "--vary", "link.lanes=1,2", "--price", "lane=2", "--json"
    found = simcore.sweep("ualink-8", "all-reduce", {"link.lanes": [1, 2]}, prices={"lane": 2})
    assert found.to_dict() == simrun("sweep", *words).json
    assert [(row["link.lanes"], row["cost"]) for row in found.records] == [(1, 64), (2, 128)]
    with pytest.raises(simcore.InputError, match="Nothing is varied"):
        simcore.sweep("ualink-8", "all-reduce")
    assert found.verdict in simcore.report(found, title="Lanes?").html


def test_a_faster_lane_takes_the_switch_with_it_unless_that_is_varied_too():
    vary = {"link.lane_rate_gbps": [100, 200]}
    slow, fast = simcore.sweep("h100-sxm", "all-reduce", vary).records
    assert fast["sim_time_us"] < slow["sim_time_us"]
    pinned = simcore.sweep("h100-sxm", "all-reduce", vary | {"switch.lane_rate_gbps": [100]})
    assert [row["valid"] for row in pinned.records] == [True, False]


def test_in_decoding_a_time_target_is_for_each_token():
    pod = simcore.load_pod("ualink-8")
    work = simcore.generate(pod, "llama3-8b", **DECODE)
    target = f"{simcore.simulate(pod, work).tpot_ms * 1.001}ms"
    found = simcore.sweep(pod, work, {"link.lanes": [1, 4]}, target=target)
    assert found.document.recommended == 1
    assert "for each token" in found.verdict


@pytest.mark.parametrize(("gpu", "chosen"), [(0, 0), (1000, 1)])
def test_the_target_value_weighs_speed_against_cost(gpu, chosen):
    prices = {"lane": 1, "gpu": gpu}
    found = simcore.sweep("ualink-8", "moe", {"link.lanes": [1, 4]}, prices=prices, target="value")
    assert found.document.recommended == chosen


def test_a_comparison_leads_with_the_best_two_under_names_of_their_own():
    work = workload(collective("all_reduce", "64MiB"), ranks=8)
    pods = [simcore.load_pod("ualink-8", {"link.lanes": lanes}) for lanes in (4, 2)]
    runs = [
        simcore.simulate(pod, work)
        for pod in (simcore.load_pod("a100-sxm", {"switches": 2}), *pods)
    ]
    page = simcore.report(*runs).html
    assert "B (ualink-8, link.lanes=4) is the fastest" in page
    assert "the runner-up, C (ualink-8, link.lanes=2)" in page
    assert "runtime.launch_us" not in page
    page = simcore.report(*runs[:2], title="Old <or> new", labels=["Old", "New"]).html
    assert "B (New) is the fastest" in page
    assert "Old &lt;or&gt; new" in page
    with pytest.raises(simcore.InputError, match="3 results cannot be labelled a, a, a"):
        simcore.report(*runs, labels=["a"] * 3)
