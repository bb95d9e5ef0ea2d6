"""Studies: their figures against closed forms, their verdicts, and their folders."""

import csv
import json
import math
import subprocess
import sysconfig
from pathlib import Path

import pytest

import simcore
from support import SIMRUN, collective, compute

STEP = {"ranks": 8, "tokens": 1000, "ops": [compute(500), collective("all_reduce", "64MiB")]}
STUDY = {
    "title": "Lanes",
    "prices": {"gpu": 1000, "lane": 10, "cable": 5, "switch": 200},
    "watts": {"gpu": 100, "lane": 10},
    "pods": [{"pod": "ualink-8", "label": "U", "vary": {"link.lanes": [1, 4]}}],
    "jobs": [{"workload": "step.json"}],
}
MODEL = {"model": "llama3-8b", "global_batch": 16, "seq_len": 1024, "effort": 0.02}


@pytest.fixture(autouse=True)
def files(simrun):
    Path("step.json").write_text(json.dumps(STEP))


def study(**changes):
    return simcore.study(STUDY | changes, processes=1)


def alone(lanes, work=STEP):
    pod = simcore.load_pod("ualink-8", {"link.lanes": lanes})
    return simcore.simulate(pod, simcore.load_workload(work))


def test_each_figure_follows_from_a_run_and_a_count_of_parts():
    found = study()
    empty = STEP | {"ops": [compute(500), collective("all_reduce", 0)]}
    for row, lanes in zip(found.records, (1, 4), strict=True):
        run = alone(lanes)
        cost = 8 * 1000 + 8 * 4 * lanes * 10 + 8 * 4 * 5 + 4 * 200
        assert (row["cost"], row["watts"]) == (cost, 800 + 320 * lanes)
        assert row["rate_per_cost"] == pytest.approx(run.tokens_per_sec / cost)
        assert row["fabric_score"] == pytest.approx(
            alone(lanes, empty).sim_time_us / run.sim_time_us
        )
        assert row["inside_share"] == 1
    narrow, wide = (row["rate_per_cost"] for row in found.records)
    assert found.document.pods[0].scores["price"] == pytest.approx(narrow / wide)
    assert found.document.verdict == "U (4 lanes) gives the most for the money."


def test_the_price_at_which_the_runner_up_would_win_does_make_it_win():
    def priced(share):
        pods = [
            {"pod": "ualink-8", "label": "wide"},
            {
                "pod": "ualink-8",
                "label": "narrow",
                "set": {"link.lanes": 2},
                "prices": {"gpu": 1000 * share},
            },
        ]
        return study(pods=pods, prices={"gpu": 1000}, watts={}).document

    cut = float(priced(1).what_would_change[0].split("costs ")[1].partition("%")[0]) / 100
    assert (priced(1 - cut + 0.002).recommended, priced(1 - cut - 0.002).recommended) == (0, 1)
    assert "cannot be told apart from" in priced(1 - cut + 0.002).verdict
    assert "cannot be told apart" not in priced(1).verdict


def test_power_and_targets_can_choose_another_pod():
    assert study(rank_by="watt", watts={"gpu": 1, "lane": 10}).document.recommended == 0
    slow_us, fast_us = (alone(lanes).sim_time_us for lanes in (1, 4))
    for limit_us, chosen in ((slow_us + 1, 0), (slow_us - 1, 1), (fast_us - 1, None)):
        found = study(jobs=[{"workload": "step.json", "target": f"{limit_us}us"}])
        assert found.document.recommended == chosen
    assert "No pod meets the target of step" in found.verdict


def test_jobs_count_by_a_weighted_geometric_mean_and_idle_gpus_are_not_charged():
    Path("half.json").write_text(json.dumps({"ranks": 4, "ops": [compute(1000)]}))
    found = study(jobs=[{"workload": "step.json", "weight": 3}, {"workload": "half.json"}])
    narrow, half, wide, other = found.records
    assert (half["unit"], half["rate_per_cost"]) == ("iterations", 1000 / (half["cost"] / 2))
    ratios = [a["rate_per_cost"] / b["rate_per_cost"] for a, b in ((narrow, wide), (half, other))]
    expected = math.prod([ratios[0] ** 0.75, ratios[1] ** 0.25])
    assert found.document.pods[0].scores["price"] == pytest.approx(expected)


def test_what_crosses_the_network_is_not_inside_and_its_nics_are_priced():
    Path("wide.json").write_text(
        json.dumps({"ranks": 16, "ops": [collective("all_to_all", "16MiB")]})
    )
    changes = {"pods": ["h100-sxm"], "jobs": [{"workload": "wide.json"}], "watts": {}}
    (row,) = study(prices={"gpu": 1, "nic": 100, "cable": 0.5}, **changes).records
    assert row["inside_share"] == pytest.approx(7 / 15)
    assert row["cost"] == 16 + 16 * 100 + (16 * 18 + 16) * 0.5


def test_a_model_is_planned_on_each_pod_and_a_pod_that_cannot_run_it_has_no_rank():
    found = study(pods=["h100-sxm", "ualink-8"], jobs=[MODEL | {"gpus": 16}])
    ran, refused = found.records
    options = {key: value for key, value in MODEL.items() if key != "model"}
    assert (
        ran["rate"]
        == simcore.plan("h100-sxm", "llama3-8b", gpus=16, **options).best["tokens_per_sec"]
    )
    assert 0.5 < ran["fabric_score"] < 1
    assert (
        refused["rank"],
        "`set: {scale_out.nic_gbps: 400}`" in found.document.pods[1].cells[0].errors[0].remediation,
    ) == (None, True)


def test_the_folder_has_the_same_bytes_on_any_processes_and_resumes(simrun):
    Path("study.json").write_text(json.dumps(STUDY | {"jobs": [*STUDY["jobs"], MODEL]}))
    assert simrun("study", "study.json", "-o", "one", "-n", 1).status == 0
    mpiexec = Path(sysconfig.get_path("scripts"), "mpiexec")
    subprocess.run([mpiexec, "-n", "2", *SIMRUN, "study", "study.json", "-o", "mpi"], check=True)
    Path("two").mkdir()
    lines = Path("one/study.journal").read_bytes().splitlines(keepends=True)
    Path("two/study.journal").write_bytes(b"".join(lines[:4]))
    assert "has 2 of 4 points already" in simrun("study", "study.json", "-o", "two", "-n", 2).err
    for name in ("study.json", "study.csv", "report.html"):
        assert len({Path(folder, name).read_bytes() for folder in ("one", "two", "mpi")}) == 1
    assert simrun("report", "one").status == 0
    assert Path("report.html").read_bytes() == Path("one/report.html").read_bytes()

    Path("step.json").write_text(json.dumps(STEP | {"tokens": 5}))
    assert "has 2 of 4 points already" in simrun("study", "study.json", "-o", "one").err
    Path("two/study.csv").write_text("mine")
    assert "would overwrite" in simrun("study", "study.json", "-o", "two").err
    assert "also an input" in simrun("study", "study.json", "-o", ".", "--force").err


def test_titles_and_labels_stay_text():
    name = "=1+1<script>alert(1)</script>"
    vary = {"link.lanes": [1, 4], "switches": [2, 4]}
    changes = {"pods": [{"pod": "ualink-8", "label": name, "vary": vary}], "title": name}
    found = simcore.study(
        STUDY | changes | {"jobs": [{"workload": "step.json", "label": name}]}, "out"
    )
    page = Path("out/report.html").read_text()
    assert "<script" not in page + found._repr_html_() + simcore.report(found)._repr_html_()
    assert "by link.lanes and switches" in page
    with Path("out/study.csv").open(newline="") as file:
        assert next(csv.DictReader(file))["job"] == f"'{name}"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("pods: [ualink-8]\njobs: [{workload: moe}]\nprizes: {}", ":3: prizes: .*'prices'"),
        ("pods: [ualink-8]\njobs:\n- model: llama3-8b\n  global_bach: 8", ":4: .*'global_batch'"),
        ("pods: [ualink-8]\njobs: [{workload: moe, lable: a}]", "'label'"),
        ("pods: [{pod: ualink-8, vary: {link.lane: [1]}}]\njobs: [{workload: moe}]", "lanes"),
        ("pods: [ualink-8]\njobs: [{workload: moe}]\nprices: {gpus: 5, cabel: 1}", "cabel"),
        (
            "pods: [ualink-8]\njobs: [{workload: moe}]\nprices: {lane: 5}",
            "no `gpu` in its `prices`",
        ),
        ("pods: [ualink-8, ualink-8]\njobs: [{workload: moe}]", "two pods are called"),
        ("pods: [ualink-8]\njobs: [{workload: moe, tp: 2}]", "only to a `model`"),
        ("pods: [ualink-8]\njobs: [{model: llama3-8b}]", ":2: .*needs `global_batch`"),
        ("pods: [ualink-8]\njobs: [{workload: moe, target: 5%}]", "cannot be the target"),
        ("pods: [ualink-8]\njobs: [{workload: moe}]\nheatmap: [a, b]", "no pod varies both"),
        ("pods: []\njobs: []", "needs pods and jobs"),
    ],
)
def test_a_wrong_study_is_refused_with_its_place(text, words):
    Path("study.yaml").write_text(text)
    with pytest.raises(simcore.InputError, match=f"(?s){words}"):
        simcore.study("study.yaml", "out")
    assert not Path("out").exists()


def test_a_study_past_the_limit_is_refused_before_anything_is_read():
    vary = {field: list(range(1, 30)) for field in ("link.lanes", "switches", "nodes")}
    with pytest.raises(simcore.LimitError, match="24,389 points"):
        study(pods=[{"pod": "missing.yaml", "vary": vary}])


def test_a_time_target_in_serving_limits_the_batch():
    job = {"model": "llama3-8b", "phase": "decode", "gpus": 2, "seq_len": 1024, "effort": 0.02}
    (row,) = study(pods=["h100-sxm"], jobs=[job | {"target": "10ms"}]).records
    assert (row["meets_target"], row["rank"]) == (True, 1)
    assert 9_000 < row["time_us"] <= 10_000


def test_a_workload_that_grows_with_the_pod_does_not_favour_the_small_one():
    Path("any.json").write_text(json.dumps({"ops": [compute(1000)]}))
    changes = {"pods": ["ualink-8", "ualink-72"], "jobs": [{"workload": "any.json"}]}
    found = study(prices={"gpu": 1}, watts={}, **changes).document
    assert [pod.scores["price"] for pod in found.pods] == [1, 1]
    assert found.what_would_change == []
    with pytest.raises(simcore.InputError, match="comes to 0 USD"):
        study(prices={"gpu": 0}, **changes)


@pytest.mark.parametrize(
    ("old", "new"),
    [('"rank_by": "price"', '"rank_by": "x"'), ('"p90_pct"', '"p"'), ('"power"', '"p"')],
)
def test_a_damaged_document_is_called_corrupt(old, new):
    Path("damaged.json").write_text(json.dumps(study().to_dict()).replace(old, new))
    with pytest.raises(simcore.InputError, match="is corrupt"):
        simcore.report("damaged.json")
