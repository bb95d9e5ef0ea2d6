"""`simrun job`, against a real service on SQLite."""

import json
import random
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

import simcore
from simcore import presets
from simcore.io.documents import read_document
from support import POD_8, ROOT, SIMRUN
from support.go_between import aim, altered, answer, go_between
from support.serving import serving

STEP, SCENARIOS = ROOT / "examples/step.yaml", ROOT / "examples/scenarios"
QUICK = ("ualink-8", "all-reduce")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data")) as served:
        yield served


@pytest.fixture
def api(served, monkeypatch):
    aim(monkeypatch, served.url, (api := served.tenant()).key)
    return api


@pytest.fixture
def stalled(served, monkeypatch):
    """A tenant whose runs never start."""
    aim(monkeypatch, served.url, (api := served.tenant(max_running=0)).key)
    return api


def test_local_files_and_options_give_what_simrun_run_gives(api, simrun):
    Path("map.yaml").write_text("[1, 0, 3, 2, 5, 4, 7, 6]", "utf-16")
    given = [POD_8, STEP, "--set", "link.lanes=2", "--mapping", "map.yaml", "--mode", "pull"]
    given += ["--seed", 3, "--until", "5ms", "--json"]
    done = simrun("job", "submit", *given, "-o", "run.h5")
    digest = simrun("run", *given).json["digest"]
    assert done.json["result"]["digest"] == simrun("show", "run.h5", "--json").json["digest"]
    assert (done.status, done.json["summary"]["digest"]) == (0, digest)
    assert (
        api.ok("GET", "/v1/scaleup/pods")["items"] == api.ok("GET", "/v1/workloads")["items"] == []
    )

    name = done.json["name"]
    shown = simrun("job", "describe", name).out
    assert all(word in shown for word in (digest, "orchestration", "publish", "run_submitted"))
    assert "Simulated" in simrun("job", "logs", name, "--follow").out
    assert "result.h5" in simrun("job", "fetch", name, "--list").out
    Path("result.h5").write_text("mine")
    assert simrun("job", "fetch", name).status == 2
    assert simrun("job", "fetch", name, "--force").status == 0
    assert Path("result.h5").read_bytes() == Path("run.h5").read_bytes()


def test_one_ranks_file_stands_for_its_trace_and_nothing_else_is_sent(api, simrun):
    simrun("export", STEP, "--chakra", "trace")
    Path("trace/private.bin").write_bytes(random.Random(0).randbytes(2**20))
    given = ["ualink-8", min(Path("trace").glob("*.et")), "--set", "link.lanes=1", "--json"]
    done = simrun("job", "submit", *given, "--watch", "--keep")
    assert done.json["result"]["digest"] == simrun("run", *given).json["digest"]
    (kept,) = api.ok("GET", "/v1/workloads")["items"]
    assert kept["size_bytes"] < 2**19
    assert kept["id"] in done.err


def test_a_scenario_is_that_of_simrun_scenario_and_shows_its_workers(api, simrun):
    files = [
        SCENARIOS / "failure" / name for name in ("jobs.yaml", "timeline.yaml")
    ]  # as many as POD and WORKLOAD
    done = simrun("job", "submit", *files, "--name", "s", "--watch", "--json")
    local = simrun("scenario", *files, "--json").json
    assert {key: done.json["result"][key] for key in local} == local

    shown = simrun("job", "describe", "s").out
    assert all(word in shown for word in ("Workers:", "Conditions:", "Events:", "sturdy-worker-2"))
    expected = [event for event in local["events"] if event["object"] == "mpijob/sturdy"]
    assert simrun("job", "logs", "s", "--job", "sturdy", "--json").json["events"] == expected
    lives = simrun("job", "logs", "s", "--job", "sturdy", "--worker", "worker-2").out
    assert [line.split()[2] for line in lives.splitlines()] == ["Started", "BackOff", "Succeeded"]
    unclear = simrun("job", "logs", "s", "--worker", "worker-2")
    assert (unclear.status, "fragile-worker-2" in unclear.err) == (2, True)


def test_a_manifest_sends_no_file_but_a_workload(api, simrun):
    Path("private.yaml").write_text("password: x")
    jobs = (SCENARIOS / "failure/jobs.yaml").read_text()
    Path("jobs.yaml").write_text(jobs.replace("step.yaml", "private.yaml"))
    done = simrun("job", "submit", "jobs.yaml")
    assert (done.status, "no readable workload file" in done.err) == (2, True)


def test_a_job_that_fails_or_can_never_fit_exits_1(api, simrun):
    Path("job.yaml").write_text(
        "apiVersion: trainer.kubeflow.org/v1alpha1\nkind: TrainJob\nmetadata: {name: huge}\n"
        "spec: {runtimeRef: {name: torch-distributed}, trainer: {numNodes: 100, "
        "resourcesPerNode: {limits: {nvidia.com/gpu: 4}}}}"
    )
    assert simrun("job", "submit", "job.yaml", "--watch").status == 1
    assert simrun("job", "describe", "huge").status == 0
    Path("idle.yaml").write_text("ops: [{type: compute, duration_us: 0}]")
    done = simrun("job", "submit", POD_8, "idle.yaml", "--until", "1ms", "--watch", "--json")
    assert (done.status, done.json["status"]) == (1, "failed")
    assert done.json["errors"][0]["message"] in done.err


def test_pending_jobs_are_listed_named_cancelled_and_deleted(stalled, simrun):
    ids = [simrun("job", "submit", *QUICK, "--name", name).out.strip() for name in "aab"]
    assert simrun("job", "list").out.count("QuotaExceeded") == 3
    assert "may have 0 running" in simrun("job", "describe", "b").out
    listed = simrun("job", "list", "--name", "a", "--limit", 1, "--json").json
    assert ([job["id"] for job in listed["jobs"]], listed["more"]) == ([ids[1]], True)
    assert simrun("job", "cancel", "b", "a", "--json").json["errors"][0]["code"] == "AMBIGUOUS"
    assert simrun("job", "delete", "b").status == 1
    assert "cancelled" in simrun("job", "cancel", ids[0][:8]).out
    assert simrun("job", "describe", ids[0], "--watch").status == 1
    assert simrun("job", "delete", *ids, "b", "--force", "--json").json == {"deleted": ids}
    assert simrun("job", "list", "--watch", "--json").json["jobs"] == []


def test_a_watched_list_ends_with_its_jobs(stalled, served, simrun):
    run = stalled.submit()

    def then_cancel(body):
        stalled.ok("POST", f"/v1/runs/{run}/cancel")
        return body

    with go_between(served.url) as between:
        between.mishaps.append(altered(then_cancel))
        *_, row, change = simrun("job", "list", "--watch", "--url", between.url).out.splitlines()
    assert ("pending" in row, change.endswith("cancelled")) == (True, True)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["submit", POD_8, "moe", "--set", "link.lanes=3"], 1, "VAL_PARAM_RANGE"),
        (["submit", POD_8, "llm-144", "--dry-run"], 1, "VAL_MAPPING_REQUIRED"),
        (["submit", *QUICK, "--dry-run"], 0, ""),
        (["submit", STEP, POD_8], 2, "order of the arguments"),
        (["submit", "no/pod.yaml", "moe"], 2, "no such file"),
        (["submit", POD_8, "nothing"], 2, "no such file"),
        (["submit", "ualink-8"], 2, "Give a WORKLOAD"),
        (["submit", *QUICK, "--seeds", 0], 2, "seeds"),
        (["submit", *QUICK, "--name", "\udcff"], 2, "name"),
        (["submit", *QUICK, "--replicate"], 2, "local trace"),
        (["describe", "\udcff/.."], 2, "No job"),
        (["list", "--key-file", "missing"], 2, "missing does not exist"),
    ],
)
def test_what_is_refused_leaves_nothing(stalled, simrun, arguments, status, words):
    done = simrun("job", *arguments)
    assert (done.status, words in done.err) == (status, True), done.err
    for path in ("runs", "scaleup/pods", "workloads"):
        assert stalled.ok("GET", f"/v1/{path}")["items"] == []


def test_a_key_file_as_an_editor_saves_it_and_a_wrong_key(api, simrun, monkeypatch):
    monkeypatch.setenv("SIMCORE_API_KEY", "wrong")
    done = simrun("job", "list", "--json")
    assert (done.status, done.json["errors"][0]["code"]) == (2, "UNAUTHENTICATED")
    for encoding in ("utf-8-sig", "utf-16"):
        Path("key").write_text(f"{api.key}\r\n", encoding)
        assert simrun("job", "list", "--key-file", "key").status == 0


def test_a_service_that_is_down(api, simrun):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = simrun("job", "list", "--url", f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert (done.status, "cannot be reached" in done.err) == (2, True)


@pytest.mark.parametrize(
    "mishap", [answer(200, b"<html>"), answer(200, b"[]"), answer(404, b'{"errors": []}')]
)
def test_another_kind_of_server(api, served, simrun, mishap):
    with go_between(served.url) as between:
        between.mishaps.append(mishap)
        done = simrun("job", "list", "--url", between.url)
    assert (done.status, "does not answer as a simcore service" in done.err) == (2, True)


def test_the_services_text_stays_text(stalled, served, simrun):
    run, nasty = stalled.submit(), "\x1b]0;title\x07[bold]"
    renamed = altered(lambda page: page | {"items": [page["items"][0] | {"name": nasty}]})
    log = altered(lambda log: log | {"text": nasty, "complete": True})
    with go_between(served.url) as between:
        for mishaps, *arguments in (
            ([renamed], "list"),
            ([renamed], "describe", run),
            ([renamed, log], "logs", run),
        ):
            between.mishaps += mishaps
            assert r"\x1b]0;title\x07[bold]" in simrun("job", *arguments, "--url", between.url).out


def test_ctrl_c_leaves_the_job_going(stalled):
    with subprocess.Popen(
        [*SIMRUN, "job", "describe", run := stalled.submit(), "--watch"],
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        first = process.stderr.readline()
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert first.startswith("pending (QuotaExceeded)")
    assert (process.returncode, "Traceback" in rest, "job cancel" in rest) == (130, False, True)
    assert stalled.ok("GET", f"/v1/runs/{run}")["status"] == "pending"


def test_a_job_replaces_only_what_a_job_saved(api, simrun):
    first = simrun("job", "submit", *QUICK, "-o", "result.h5", "--json").json["id"]
    Path("result.h5").chmod(0o600)
    second = simrun("job", "submit", *QUICK, "--seed", 1, "-o", "result.h5", "--json").json["id"]
    listed = simrun("job", "fetch", first, "--list", "--json").json["artifacts"]
    for name in [*(artifact["name"] for artifact in listed), "report.html"]:
        assert [simrun("job", "fetch", id, name).status for id in (first, second)] == [0, 0], name
    assert Path("result.h5").stat().st_mode & 0o777 == 0o600
    assert simrun("report", "result.h5").status == 2
    assert simrun("run", *QUICK, "-o", "result.h5").status == 2

    simrun("report", "result.h5", "--force")
    simrun("run", *QUICK, "-o", "result.h5", "--force")
    for command in (
        ("fetch", first),
        ("fetch", first, "report.html"),
        ("submit", *QUICK, "-oresult.h5"),
    ):
        done = simrun("job", *command)
        assert (done.status, "--force" in done.err) == (2, True)
    assert len(simrun("job", "list", "--json").json["jobs"]) == 2


def test_a_study_file_is_sent_with_what_it_names(api, simrun):
    Path("ours/tiny").mkdir(parents=True)
    config = read_document(presets.model_path("llama3-8b")).data | {"num_hidden_layers": 2}
    Path("ours/tiny/config.json").write_text(json.dumps(config))
    shutil.copy(presets.pod_path("ualink-8"), "ours/pod.yaml")
    Path("ours/work.yaml").write_text("ops: [{type: all_reduce, bytes: 1MiB}]")
    jobs = [{"workload": "work.yaml"}, {"model": "tiny", "global_batch": 8}]
    Path("ours/which.yaml").write_text(json.dumps({"pods": ["pod.yaml", "h100-sxm"], "jobs": jobs}))
    done = simrun("job", "submit", "ours/which.yaml", "--watch", "--json")
    job = json.loads(done.out)
    assert (done.status, job["kind"], job["name"]) == (0, "study", "which")
    assert simcore.study("ours/which.yaml", processes=1).to_dict().items() <= job["result"].items()
    assert api.ok("GET", "/v1/workloads")["items"] == []
    done = simrun("job", "submit", "ours/which.yaml", "--resume", "which", "--watch", "--name", "b")
    assert job["summary"]["verdict"] in done.out
    assert "4 of 4 points done already" in simrun("job", "logs", "b").out


def test_a_dry_run_refuses_an_algorithm_that_the_pod_cannot_run(stalled, simrun):
    Path("w.yaml").write_text("ops: [{type: all_reduce, bytes: 8}]")
    for workload, algorithm, words in (
        ("w.yaml", "switch", "cannot reduce"),
        ("moe", "tree", "not have"),
    ):
        done = simrun("job", "submit", "ualink-8", workload, "--algorithm", algorithm, "--dry-run")
        assert (done.status, words in done.err) == (1, True)
