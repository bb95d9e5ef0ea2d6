"""A run, from its submission to its artifacts."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import simcore
from support import POD_8, ROOT
from support.serving import QUICK, SLOW, eventually, refusal

STAGES = ["orchestration", "preprocessing", "engine", "publish"]


def pod_spec(**overrides):
    return simcore.load_pod(POD_8, overrides).to_dict()


def test_a_run_gives_what_simrun_gives(api, simrun, tmp_path):
    pod = api.ok("POST", "/v1/scaleup/pods", json=pod_spec())
    step = ROOT / "examples" / "step.yaml"
    upload = api.ok("POST", "/v1/workloads", files={"file": ("step.yaml", step.read_bytes())})
    id = api.submit({"pod_id": pod["id"], "workload_id": upload["id"], "mode": "pull", "seed": 7})
    # The run has its own copies.
    api.ok("PUT", f"/v1/scaleup/pods/{pod['id']}", json=pod_spec(**{"link.lanes": 1}))
    api.ok("DELETE", f"/v1/workloads/{upload['id']}")
    run = api.until(id, "succeeded")

    expected = simrun("run", POD_8, step, "--mode", "pull", "--seed", 7, "--json").json
    result = api.ok("GET", f"/v1/results/{id}")
    assert result | {"wall_s": 0} == expected | {
        "wall_s": 0, "run_id": id, "kind": "run", "timings_s": run["timings_s"]
    }  # fmt: skip
    assert (run["summary"]["digest"], run["progress"]) == (expected["digest"], 1)
    assert list(run["timings_s"]) == STAGES
    assert min(run["timings_s"].values()) > 0
    assert [event["event"] for event in api.events(id)] == [
        *("run_submitted", "simulation_started", "simulation_completed", "results_published")
    ]
    log = api.ok("GET", f"/v1/runs/{id}/logs")
    assert expected["verdict"] in log["text"]
    assert api.ok("GET", f"/v1/runs/{id}/logs?offset={log['next_offset']}") == log | {"text": ""}

    for artifact in api.ok("GET", f"/v1/runs/{id}/artifacts")["items"]:
        content = api.get(f"/v1/runs/{id}/artifacts/{artifact['name']}").content
        assert hashlib.sha256(content).hexdigest() == artifact["sha256"]
        (tmp_path / artifact["name"].rpartition("/")[2]).write_bytes(content)
    assert (tmp_path / "step.yaml").read_bytes() == step.read_bytes()
    assert simrun("replay", "result.h5").status == 0
    assert simrun("validate", "pod.json").status == 0


def test_the_request_that_a_run_shows_can_be_sent_again(api):
    first = api.ok("POST", "/v1/runs", json=QUICK)
    again = api.ok("POST", "/v1/runs", json=first["request"])
    assert (again["kind"], again["request"]) == ("run", first["request"])


def test_two_runs_are_compared_and_drawn(api):
    a, b = (api.submit(mode=mode) for mode in ("push", "pull"))
    ours, theirs = (api.until(id, "succeeded")["sim_time_us"] for id in (a, b))
    time = api.ok("GET", "/v1/compare", params={"a": a, "b": b})["metrics"]["sim_time_us"]
    assert time["delta_pct"] == pytest.approx(100 * (theirs / ours - 1))
    page = api.get(f"/v1/results/{a}/report")
    assert "Link-bound" in page.text
    assert api.get(f"/v1/runs/{a}/artifacts/report.html").text == page.text


def test_a_scenario_is_a_run_too(api, simrun, tmp_path):
    text = """
    apiVersion: kubeflow.org/v2beta1
    kind: MPIJob
    metadata: {name: ring, annotations: {simcore.io/workload: all-reduce}}
    spec:
      mpiReplicaSpecs:
        Launcher: {replicas: 1, template: {spec: {containers: [{name: a}]}}}
        Worker:
          replicas: 2
          template: {spec: {containers: [{name: a, resources: {limits: {nvidia.com/gpu: 4}}}]}}
    """
    (tmp_path / "job.yaml").write_text(text)
    id = api.submit({"manifests": [{"name": "job.yaml", "content": text}]})
    assert api.until(id, "succeeded")["summary"]["jobs"] == {"Succeeded": 1}
    expected = simrun("scenario", "job.yaml", "--json").json
    assert api.ok("GET", f"/v1/results/{id}")["jobs"] == expected["jobs"]

    later = "timeline: [{at: 40m, fail_worker: ring, pod: worker-1}]"
    files = [{"name": "job.yaml", "content": text}, {"name": "later.yaml", "content": later}]
    verdict = api.ok("POST", "/v1/runs/validate", json={"manifests": files})
    assert (verdict["valid"], verdict["warnings"]) == (True, expected["warnings"])

    naming_a_file = {"name": "job.yaml", "content": text.replace("all-reduce", POD_8)}
    verdict = api.ok("POST", "/v1/runs/validate", json={"manifests": [naming_a_file]})
    assert "not a bundled workload" in verdict["errors"][0]["message"]
    assert api.post("/v1/runs", json={"manifests": [naming_a_file]}).status_code == 422


def test_a_run_shows_its_progress_and_can_be_cancelled(api):
    id = api.submit(SLOW)
    eventually(lambda: api.until(id, "running")["sim_time_us"])
    assert "Simulating" in api.ok("GET", f"/v1/runs/{id}/logs")["text"]
    assert refusal(api.get(f"/v1/results/{id}")) == (409, "NO_RESULT")
    assert refusal(api.delete(f"/v1/runs/{id}")) == (409, "NOT_ENDED")
    assert api.ok("POST", f"/v1/runs/{id}/cancel")["reason"] == "Cancelling"
    assert api.until(id, "cancelled")["sim_time_us"] > 0
    kept = {artifact["name"] for artifact in api.ok("GET", f"/v1/runs/{id}/artifacts")["items"]}
    assert kept == {"log.txt", "pod.json", "progress.json", "request.json"}
    api.ok("DELETE", f"/v1/runs/{id}")
    assert refusal(api.get(f"/v1/runs/{id}")) == (404, "NOT_FOUND")


def test_a_run_that_cannot_work_fails_with_its_cause(api):
    text = "ops: [{type: all_reduce, bytes: 8, algorithm: switch}]"
    id = api.submit(workload_id=api.ok("POST", "/v1/workloads", files={"file": ("w", text)})["id"])
    run = api.until(id, "failed")
    assert (run["reason"], run["attempts"]) == ("MALFORMED_WORKLOAD", 1)
    assert "switch.reduction" in api.ok("GET", f"/v1/runs/{id}/logs")["text"]
    (failure,) = (event for event in api.events(id) if event["event"] == "engine_failure")
    assert (failure["stage"], failure["error_code"]) == ("preprocessing", "MALFORMED_WORKLOAD")


def test_a_run_is_held_to_its_time(serve):
    with serve(time_limit_s=1) as served:
        assert served.admin.until(served.admin.submit(SLOW), "failed")["reason"] == "TIME_LIMIT"


def test_a_run_that_would_take_far_longer_than_its_time_fails_at_once(api):
    run = api.until(api.submit(SLOW, seeds=100), "failed")
    assert (run["reason"], "would take about 12 h" in run["message"]) == ("TIME_LIMIT", True)


def test_a_run_is_held_to_its_memory(serve):
    text = "ops: [{repeat: 100000, ops: [{type: barrier}]}]"  # 14 million participants on 144 GPUs
    with serve(memory_limit_bytes=300 * 2**20) as served:
        api = served.admin
        upload = api.ok("POST", "/v1/workloads", files={"file": ("w", text)})
        id = api.submit(pod_id="ualink-144", workload_id=upload["id"])
        assert api.until(id, "failed")["reason"] == "MEMORY_LIMIT"


def test_quotas_hold_runs_back_and_say_why(served):
    api = served.tenant(max_running=0, max_pending=2)
    first, second = api.submit(), api.submit()
    assert api.ok("GET", f"/v1/runs/{first}")["reason"] == "QuotaExceeded"
    refused = api.post("/v1/runs", json=QUICK)
    assert refusal(refused) == (429, "RATE_LIMITED")
    event = api.ok("GET", "/v1/admin/events")["items"][0]
    assert (event["event"], event["reason"]) == ("rate_limited", "tenant_concurrency")
    assert event["retry_after_s"] == int(refused.headers["Retry-After"])
    assert api.ok("POST", f"/v1/runs/{second}/cancel")["status"] == "cancelled"
    served.admin.ok("PATCH", f"/v1/operator/tenants/{api.tenant_id}", json={"max_running": 1})
    api.until(first, "succeeded")


@pytest.mark.parametrize(
    ("change", "status", "code"),
    [
        ({"workload_id": "llm-144"}, 422, "VAL_MAPPING_REQUIRED"),
        ({"mapping": [0] * 8}, 422, "VAL_MAPPING_REQUIRED"),
        ({"mapping": "/etc/hostname"}, 422, "BAD_REQUEST"),
        ({"pod_id": POD_8}, 404, "NOT_FOUND"),
        ({"workload_id": "examples/step.yaml"}, 404, "NOT_FOUND"),
        ({"workload_id": None}, 422, "BAD_REQUEST"),
        ({"until": "soon"}, 422, "BAD_REQUEST"),
        ({"processes": 2}, 422, "BAD_REQUEST"),
        ({"name": "a\0b"}, 422, "BAD_REQUEST"),
        ({"name": "\ud800"}, 422, "BAD_REQUEST"),
        ({"sead": 1}, 422, "BAD_REQUEST"),
    ],
)
def test_what_is_known_to_be_wrong_is_refused_at_once(api, change, status, code):
    headers = {"Content-Type": "application/json"}
    response = api.post("/v1/runs", content=json.dumps(QUICK | change), headers=headers)
    assert refusal(response) == (status, code)
    assert "--" not in response.text  # a request has no command line
    assert api.ok("GET", "/v1/runs")["items"] == []


def test_messages_name_options_as_a_request_spells_them(api):
    refused = api.post("/v1/runs", json=QUICK | {"until": "soon"})
    assert refused.json()["errors"][0]["message"].startswith("`until`")
    upload = {"file": ("w.yaml", "ops: [{type: barrier}]")}
    refused = api.post("/v1/workloads?host_pace=false", files=upload)  # by a worker
    assert "`host_pace=false`" in refused.json()["errors"][0]["message"]


def test_requests_that_race_with_one_idempotency_key_make_one_run(served):
    api = served.tenant(max_running=0)

    def post(seed):
        return api.post("/v1/runs", json=QUICK | {"seed": seed}, headers={"Idempotency-Key": "k"})

    with ThreadPoolExecutor(12) as pool:
        responses = list(pool.map(post, seeds := [1, 2] * 6))
    (run,) = api.ok("GET", "/v1/runs")["items"]
    for seed, response in zip(seeds, responses, strict=True):
        if seed == run["request"]["seed"]:
            assert (response.status_code, response.json()) == (201, run)
        else:
            assert refusal(response) == (409, "IDEMPOTENCY_CONFLICT")
    assert api.ok("GET", "/v1/admin/events")["items"][0]["original_run_id"] == run["id"]
    other = served.tenant(max_running=0)
    assert other.post("/v1/runs", json=QUICK, headers={"Idempotency-Key": "k"}).status_code == 201


def test_pages_skip_and_repeat_nothing_while_runs_are_added(served):
    api = served.tenant(max_running=0)
    ids, seen, query = [api.submit() for _ in range(7)], [], {"limit": 3}
    while True:
        page = api.ok("GET", "/v1/runs", params=query)
        seen += [run["id"] for run in page["items"]]
        api.submit()
        if not (cursor := page["next_cursor"]):
            break
        query["cursor"] = cursor
    assert seen == ids[::-1]
    assert refusal(api.get("/v1/runs?cursor=é")) == (422, "BAD_REQUEST")
    assert api.ok("GET", "/v1/runs?status=failed")["items"] == []


def test_an_ideal_pod_stays_ideal_and_one_that_says_nothing_is_typical(api):
    spec = pod_spec()
    del spec["runtime"]
    for given, software in ((spec, "typical"), (spec | {"runtime": None}, "ideal")):
        pod = api.ok("POST", "/v1/scaleup/pods", json=given)
        run = api.until(api.submit(pod_id=pod["id"]), "succeeded")
        assert api.ok("GET", f"/v1/results/{run['id']}")["software"] == software


def test_a_job_that_does_not_fit_in_hbm_says_so_before_and_after_it_runs(api):
    text = b"{memory_bytes: 100GiB, ops: [{type: all_reduce, bytes: 8}]}"
    workload = api.ok("POST", "/v1/workloads", files={"file": ("huge.yaml", text)})
    request = {"pod_id": "h100-sxm", "workload_id": workload["id"]}
    verdict = api.ok("POST", "/v1/runs/validate", json=request)
    (warning,), (coded,) = verdict["warnings"], verdict["warning_codes"]
    assert coded.keys() == {"code", "params"}
    run = api.until(api.submit(request), "succeeded")
    assert all(
        said.startswith("Does not fit in HBM") for said in (warning, run["summary"]["verdict"])
    )


def test_a_run_under_way_gives_its_time_left(api):
    id = api.submit(SLOW)
    eventually(lambda: api.ok("GET", f"/v1/runs/{id}")["time_left_s"])
    api.ok("POST", f"/v1/runs/{id}/cancel")
    assert api.until(id, "cancelled")["time_left_s"] is None
