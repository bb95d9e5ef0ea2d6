"""A pod that says nothing pays for software, and an ideal one is never ranked against it."""

from pathlib import Path

import msgspec
import pytest

import simcore
from simcore.analysis.sweep.sweep_json import SweepDocument
from simcore.model.pod import with_fields
from simcore.reports.comparison import comparison_page
from simcore.reports.sweep import sweep_page
from support import POD_8, POD_72, POD_144, ROOT, collective, pod, run

IDEAL = "--set", "runtime=null"


@pytest.mark.parametrize(
    "source",
    ["ualink-8", "ualink-72", "ualink-144", POD_8, POD_72, POD_144, ROOT / "examples/study.yaml"],
    ids=lambda source: Path(source).stem,
)
def test_a_pod_that_says_nothing_has_the_typical_runtime(source):
    assert dict(simcore.load_pod(source).runtime) == dict(simcore.Runtime())
    assert simcore.load_pod(source, {"runtime": None}).runtime is None


def test_a_small_all_reduce_takes_about_as_long_as_on_real_hardware():
    fields = {key: value for key, value in pod() if key != "runtime"}
    typical, real = (
        run(collective("all_reduce", "64KiB"), on=on).sim_time_us
        for on in (simcore.Pod(**fields), simcore.load_pod("h100-sxm"))
    )
    assert real < typical < 2 * real


@pytest.mark.parametrize(
    ("arguments", "software", "words"),
    [
        (["ualink-8"], "typical", "typical software"),
        (["ualink-8", "--set", "runtime={}"], "typical", "typical software"),
        (["ualink-8", "--set", "runtime.launch_us=3"], "custom", "custom software"),
        (["ualink-8", *IDEAL], "ideal", "ideal"),
        (["h100-sxm", *IDEAL], "ideal", "ideal"),
        (["h100-sxm"], "calibrated", "calibrated software"),
    ],
)
def test_the_first_line_names_the_software_and_nothing_warns(simrun, arguments, software, words):
    for command in (["run", *arguments, "moe"], ["collective", *arguments, "all_reduce", "-e8"]):
        done = simrun(*command)
        assert (words in done.out.splitlines()[0], done.err) == (True, "")
        assert simrun(*command, "--json").json["software"] == software


def test_an_ideal_pod_stays_ideal_in_a_result_and_in_a_reports_listing(simrun):
    simrun("run", "ualink-8", "moe", *IDEAL, "-o", "run.h5")
    assert simcore.load_result("run.h5").pod.runtime is None
    assert simrun("replay", "run.h5").status == 0
    simrun("report", "run.h5")
    assert "&#34;runtime&#34;: null" in Path("report.html").read_text()


def test_an_ideal_pod_is_not_ranked_against_a_real_one():
    ideal, narrow, real = (
        run(collective("all_reduce", "64KiB"), on=on)
        for on in (pod(), pod(lanes=1), with_fields(pod(), {"runtime": {}}))
    )
    for pair in ((ideal, real), (real, ideal)):
        summary = simcore.compare(*pair)["summary"]
        assert "cannot be ranked" in summary
        assert "ideal" in summary
        assert "faster" not in summary
        assert "slower" not in summary
    assert simcore.compare(narrow, ideal)["unranked"] is None
    page = comparison_page([("a", narrow), ("b", ideal), ("c", real)])
    assert page.verdict == (
        "The runs cannot be ranked: the pod is ideal in A and B, and pays for software in C."
    )
    assert "is the fastest" not in page.html()


def test_a_sweep_of_ideal_pods_says_so_everywhere(simrun):
    done = simrun("sweep", "ualink-8", "moe", *IDEAL, "--vary=link.lanes=4", "-n1", "-o", "out")
    simrun("report", "out")
    assert "ideal" in done.out.splitlines()[0]
    assert all("ideal" in Path(name).read_text() for name in ("out/sweep.csv", "report.html"))


def test_a_sweep_that_mixes_them_names_no_winner(simrun):
    vary = "--vary=runtime=null,{}", "--vary=link.lanes=1,4"
    done = simrun("sweep", "ualink-8", "all-reduce", *vary, "-n1", "--json")
    assert (done.status, done.json["recommended"]) == (1, None)
    assert "some are ideal pods" in done.json["verdict"]
    assert all(point["sim_time_us"] and not point["pareto"] for point in done.json["points"])
    html = sweep_page(msgspec.json.decode(done.out, type=SweepDocument)).html()
    assert "4 points" in html
    assert not any(word in html for word in ("Fastest", "Best is", "Recommended"))
