"""Text workloads from AICB and SimAI, against totals that were counted separately."""

import json

import pytest

import simcore
from support import MODES, POD_144, ROOT, pod

TRACES = ROOT.parent / "shared" / "data" / "traces"
if not TRACES.is_dir():
    pytest.skip("no sample traces in ../shared/data/traces", allow_module_level=True)

FACTS = json.loads((TRACES / "facts.json").read_text())
RUNNABLE = [name for name, facts in FACTS.items() if name.startswith("aicb") and facts["runnable"]]
HUGE = "aicb/workload_analytical.txt"
# The files hold none. Each micro-batch crosses every cut between chunks, forth and back, on each
# GPU of a stage.
SENDS = {"aicb/gpt13b-tp4-pp2-32.txt": 2 * (2 * 4 - 1) * 2 * 16, HUGE: 24 * (12 * 8 - 1) * 2 * 768}


@pytest.mark.parametrize("name", [*RUNNABLE, HUGE])
def test_a_sample_matches_its_facts(simrun, name):
    facts, totals = FACTS[name], simrun("inspect", TRACES / name, "--json").json
    times = 1
    if facts["ranks"] is None:  # the facts are one rank's, and the totals a tensor group's
        times = 8 if "_tp8_" in name else 1
        assert f"totals are for {times} rank" in totals["warnings"][-1]
    assert (totals["format"], totals["ranks"]) == ("aicb", facts["ranks"])
    assert totals["compute_us"] == pytest.approx(times * facts["compute_us"], rel=1e-12)
    assert totals["sends"]["count"] == SENDS.get(name, facts["sends"])
    assert totals["collectives"] == {
        kind: {key: times * value for key, value in stated.items()}
        for kind, stated in facts["collectives"].items()
    }


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", RUNNABLE)
def test_a_sample_runs_for_longer_than_its_compute(name, mode):
    ranks = FACTS[name]["ranks"]
    result = simcore.simulate(pod(ranks or 16), simcore.load_workload(TRACES / name), mode=mode)
    assert result.sim_time_us > FACTS[name]["compute_us"] / (ranks or 1)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (HUGE, "9216 ranks"),
        ("aicb/L65B-M1-C05_Llama65B_megatron_tp8_pp1_mbs1_A100.txt", "839 rows and has 33"),
        ("aicb/G13B-M1-C02_GPT13B_megatron_tp8_pp1_mbs1_sp.csv", "CSV"),
    ],
)
def test_a_sample_that_cannot_run_says_why(simrun, name, cause):
    done = simrun("run", POD_144, TRACES / name)
    assert done.status
    assert cause in done.err
