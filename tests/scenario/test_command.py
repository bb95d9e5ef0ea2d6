"""`simrun scenario`, `simcore.run_scenario`, and the report of a scenario."""

import json
import subprocess
from pathlib import Path

import pytest

import simcore
from support import POD_8, ROOT, SIMRUN
from support.scenario_files import (
    claiming,
    clique,
    clique_set,
    cluster,
    compute_domain,
    mpijob,
    operator,
    scenario,
    text_of,
    timeline,
)

EXAMPLES = ROOT / "examples" / "scenarios"


def saved(*documents, name="jobs.yaml"):
    Path(name).write_text(text_of(*documents))
    return name


def test_order_encoding_and_standard_input_do_not_matter(simrun):
    files = sorted((EXAMPLES / "quota").iterdir())
    assert (
        simrun("scenario", *files, "--json").out == simrun("scenario", *files[::-1], "--json").out
    )
    text = text_of(mpijob("a", 2), cluster(4, 4))
    piped = subprocess.run(
        [*SIMRUN, "scenario", "-"],
        input=text.replace("\n", "\r\n").encode("utf-16"),
        capture_output=True,
        check=True,
    )
    Path("all.yaml").write_text(text)
    assert piped.stdout.decode() == simrun("scenario", "all.yaml").out


def test_json_holds_what_the_contract_says(simrun):
    document = simrun("scenario", EXAMPLES / "mnnvl", "--json").json
    fast = document["jobs"][0]
    assert (fast["name"], fast["kind"], fast["phase"]) == ("fast", "PodCliqueSet", "Running")
    keys = "gpus", "nodes", "compute_domains", "transport"
    assert [fast["replicas"][0][key] for key in keys] == [16, 4, ["fast-0"], "nvlink"]
    assert fast["replicas"][0]["sim_time_us"] > 20_000
    assert (fast["reason"], document["events"][0]["type"]) == ("SufficientReadyPods", "Normal")


def test_the_table_fits_100_columns(simrun):
    domains = [compute_domain(f"a-compute-domain-with-a-long-name-{n}") for n in range(2)]
    jobs = [
        mpijob(
            f"a-job-with-rather-a-long-name-{n}",
            2,
            2,
            pod=claiming(f"{domain['metadata']['name']}-channel"),
        )
        for n, domain in enumerate(domains)
    ]
    files = saved(
        cluster(4, 4, 4),
        *domains,
        mpijob("z", 2, 3, backoffLimit=0),
        *jobs,
        timeline({"at": "754s", "fail_worker": "z"}),
    )
    table = simrun("scenario", files).out.partition("Events")[0]
    assert "BackoffLimitExceeded" in table
    assert max(map(len, table.splitlines())) <= 100


def test_a_job_that_can_never_fit_exits_1_after_the_table(simrun):
    done = simrun("scenario", saved(mpijob("fine", 1), mpijob("huge", 19)))
    assert done.status == 1
    assert "Succeeded" in done.out
    assert "(document 2): MPIJob huge: spec.mpiReplicaSpecs.Worker.replicas" in done.err


def test_a_missing_crd_exits_1(simrun):
    done = simrun("scenario", saved(operator(crd="absent")), "--json")
    assert (done.status, done.json["errors"][0]["code"]) == (1, "CRD_MISSING")


def test_options_reach_the_engine(simrun):
    plain = mpijob("a", 1, 8, runs=None)
    plain["metadata"]["annotations"] = {}
    options = "--mode", "pull", "--seed", 7, "--set", "link.lanes=2", "--json"
    document = simrun("scenario", saved(plain), "--pod", POD_8, "--workload", "moe", *options).json
    assert (
        document["jobs"][0]["replicas"][0]["digest"]
        == simrun("run", POD_8, "moe", *options).json["digest"]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([POD_8], "Give it with --pod"),
        (["missing.yaml"], "missing.yaml"),
        (["--until", "soon"], "--until"),
        (["-o", "jobs.yaml"], "not a folder"),
    ],
)
def test_bad_usage_exits_2(simrun, arguments, message):
    done = simrun("scenario", saved(mpijob("a", 1)), *arguments)
    assert done.status == 2
    assert message in done.err


def test_a_policy_in_python_is_named_and_not_run(simrun):
    Path("policy.py").write_text("open('ran', 'w')")
    done = simrun("scenario", saved(mpijob("a", 1)), "policy.py")
    assert (done.status, "was not run" in done.err, Path("ran").exists()) == (0, True, False)


def test_the_folder_has_the_document_and_results_that_replay(simrun):
    files = saved(operator(), clique_set("s", clique("w", 2), replicas=2), mpijob("s", 1))
    document = simrun("scenario", files, "-o", "new/out", "--json").json
    assert json.loads(Path("new/out/scenario.json").read_text()) == document
    replicas = [replica for job in document["jobs"] for replica in job["replicas"]]
    assert len({replica["result"] for replica in replicas}) == 3
    for replica in replicas:
        assert simcore.load_result(Path("new/out", replica["result"])).digest == replica["digest"]
    assert simrun("replay", Path("new/out", replicas[0]["result"])).status == 0


def test_a_second_run_replaces_only_what_the_first_wrote(simrun):
    simrun("scenario", saved(mpijob("a", 1)), "-o", "out")
    Path("out/notes.txt").write_text("mine")
    Path("outside.h5").write_text("mine")
    listing = Path("out/scenario.json")
    document = json.loads(listing.read_text())
    replicas = document["jobs"][0]["replicas"]
    replicas.append(replicas[0] | {"result": "../outside.h5"})
    listing.write_text(json.dumps(document))
    assert simrun("scenario", saved(mpijob("b", 1)), "-o", "out").status == 0
    assert {path.name for path in Path("out").iterdir()} == {
        "notes.txt",
        "scenario.json",
        "default_b_0.h5",
    }
    assert Path("outside.h5").exists()
    listing.write_text("{}")
    assert simrun("scenario", "jobs.yaml", "-o", "out").status == 2
    assert listing.read_text() == "{}"


def test_no_name_leads_out_of_the_folder(simrun):
    assert simrun("scenario", saved(mpijob("../up", 1)), "-o", "out").status == 2
    long = mpijob("a", 1, namespace="n" * 63), clique_set("a..b", clique("w"))
    simrun("scenario", saved(*long), "-o", "out")
    assert sorted(path.suffix for path in Path("out").iterdir()) == [".h5", ".h5", ".json"]
    assert {path.name for path in Path().iterdir()} == {"jobs.yaml", "out"}


def test_without_paths_no_file_is_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for shadow in ("moe", "h100-sxm"):
        Path(shadow).write_text("not: [what it seems")
    assert scenario(mpijob("a", 1), pod="h100-sxm", workload="moe", paths=False)["valid"]
    step = str(EXAMPLES / "mnnvl" / "step.yaml")
    naming = clique_set("s", clique("w"), annotations={"simcore.io/workload": step})
    assert scenario(naming)["valid"]
    for attempt in (
        lambda: scenario(naming, paths=False),
        lambda: scenario(mpijob("a", 1), timeline({"at": 0, "submit": naming}), paths=False),
        lambda: scenario(mpijob("a", 1), pod=POD_8, paths=False),
        lambda: scenario(mpijob("a", 1), workload=step, paths=False),
        lambda: simcore.run_scenario(EXAMPLES / "mnnvl", paths=False),
    ):
        with pytest.raises(simcore.InputError, match="cannot be named here"):
            attempt()


@pytest.mark.parametrize(
    ("documents", "charts"),
    [
        ([mpijob("a", 18), mpijob("b", 18)], 2),
        ([cluster(4)], 0),
        ([clique_set("s", clique("w"), replicas=0)], 0),
    ],
)
def test_the_report_has_a_gantt_chart_if_time_passes(simrun, documents, charts):
    simrun("scenario", saved(*documents), "-o", "out")
    assert simrun("report", "out", "--json").json["kind"] == "scenario"
    page = Path("report.html").read_text()
    assert page.count("<svg") == charts
    assert ("Waiting is 33.3%" in page.replace("\xa0", " ")) == bool(charts)


def test_a_damaged_scenario_is_not_reported(simrun):
    simrun("scenario", saved(mpijob("a", 1)), "-o", "out")
    path = Path("out/scenario.json")
    path.write_bytes(path.read_bytes()[:900])
    done = simrun("report", path)
    assert (done.status, "is not what `simrun scenario -o` writes" in done.err) == (2, True)
