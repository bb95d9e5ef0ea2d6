"""Plans and studies over the API."""

import json
import uuid

import pytest

import simcore
from support import POD_8
from support.serving import QUICK, refusal, serving

WORK = {"workload": "all-reduce"}
MODEL = {"model": "llama3-8b", "global_batch": 8, "seq_len": 512}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data"), processes=2) as served:
        yield served


def test_a_study_keeps_its_own_copies_and_gives_what_python_gives(api, tmp_path):
    spec = simcore.load_pod("ualink-8").to_dict()
    (file := tmp_path / "mine.yaml").write_text("ops: [{type: all_gather, bytes: 1MiB}]")
    pod = api.ok("POST", "/v1/scaleup/pods", json=spec)["id"]
    work = api.ok("POST", "/v1/workloads", files={"file": ("mine.yaml", file.read_bytes())})["id"]

    def study(pod, work):
        pods = [{"Pod": pod, "vary": {"link.lanes": [1, 3, 4]}}, "h100-sxm"]
        return {"title": "Lanes", "PODS": pods, "jobs": [{"workload": work}, MODEL]}

    checked = api.ok("POST", "/v1/runs/validate", json={"study": study(pod, work)})
    assert (checked["valid"], checked["points"]) == (True, 8)
    assert {code["code"] for code in checked["warning_codes"]} == {"POINT_CANNOT_RUN"}  # 3 lanes
    first = api.submit({"study": study(pod, work)})
    for path in (f"scaleup/pods/{pod}", f"workloads/{work}"):
        api.ok("DELETE", f"/v1/{path}")
    assert api.until(first, "succeeded")["name"] == "Lanes"
    local = simcore.study(study("ualink-8", str(file)), processes=1).to_dict()
    assert local.items() <= api.ok("GET", f"/v1/results/{first}").items()
    points = api.ok("GET", f"/v1/runs/{first}/points")["items"]
    assert [point["rate"] for point in points] == [
        cell["rate"] for each in local["pods"] for cell in each["cells"]
    ]
    assert [point["status"] for point in points].count("failed") == 2

    api.until(again := api.submit({"resume_id": first}), "succeeded")
    assert local.items() <= api.ok("GET", f"/v1/results/{again}").items()
    assert "6 of 6 points done already" in api.ok("GET", f"/v1/runs/{again}/logs")["text"]
    assert refusal(api.get(f"/v1/compare?a={first}&b={again}")) == (422, "BAD_REQUEST")


def test_no_name_in_a_question_is_a_path_on_the_server(api, tmp_path):
    """Each of these files is valid, so that reading it would succeed."""
    files = {
        "work.yaml": "ops: [{type: barrier}]",
        "mapping.yaml": json.dumps([*range(8)]),
        "profiles.yaml": "profiles: []",
        "wires.csv": "a,b\n" + "\n".join(f"gpu{gpu},hub" for gpu in range(8)),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    work, mapping, profiles, wires = (str(tmp_path / name) for name in files)
    model, graph = (
        str(simcore.presets.model_path("llama3-8b")),
        {"topology": "graph", "file": wires},
    )
    for pod, job in (
        (POD_8, WORK),
        ("ualink-8", {"workload": work}),
        ("ualink-8", WORK | {"mapping": mapping}),
        ("ualink-8", MODEL | {"model": model}),
        ("ualink-8", MODEL | {"profiles": profiles}),
        ({"pod": "ualink-8", "set": {"fabric": graph}}, WORK),
    ):
        study = {"pods": [pod], "jobs": [job]}
        assert simcore.study(study, processes=1).document.recommended == 0
        assert refusal(api.post("/v1/runs", json={"study": study})) == (422, "BAD_INPUT"), study
    sent = {"p": simcore.load_pod(POD_8).to_dict() | {"fabric": graph}}
    response = api.post("/v1/runs", json={"study": {"pods": ["p"], "jobs": [WORK]}, "files": sent})
    assert refusal(response) == (422, "BAD_INPUT")


def test_another_tenants_things_cannot_be_named(served, api):
    owner = served.tenant(max_running=0)
    pod = owner.ok("POST", "/v1/scaleup/pods", json=simcore.load_pod(POD_8).to_dict())["id"]
    study = owner.submit({"study": {"pods": [pod], "jobs": [WORK]}})
    assert refusal(owner.post("/v1/runs", json={"resume_id": study})) == (409, "NOT_ENDED")
    owner.ok("POST", f"/v1/runs/{study}/cancel")
    for request in (
        {"study": {"pods": [pod], "jobs": [WORK]}},
        {"study": {"pods": ["ualink-8"], "jobs": [{"workload": str(uuid.uuid4())}]}},
        {"resume_id": study},
    ):
        assert refusal(api.post("/v1/runs", json=request)) == (404, "NOT_FOUND")


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"plan": MODEL}, "pod_id: a plan needs it"),
        ({"plan": MODEL} | QUICK, "workload_id: a plan does not take it"),
        ({"study": {}, "seeds": 2}, "seeds: a study does not take it"),
        ({"files": {}} | QUICK, "files: a run does not take it"),
        ({"flows": True} | QUICK, "ualink-8 has no fabric"),
        ({"plan": {"gpus": 8}, "pod_id": "h100-sxm"}, "needs a `model`"),
        ({"plan": MODEL | {"model": "gpt3-175b"}, "pod_id": "h100-sxm"}, "HBM"),
        (
            {"study": {"pods": ["h100-sxm"], "jobs": [MODEL | {"model": "gpt3-175b"}]}},
            "No point can",
        ),
        ({"study": {"pods": 3, "jobs": [[]]}}, "study has 2 problems"),
        ({"study": {"pods": ["h100-sxm"], "jobs": [WORK, {"model": "llama3-8b"}]}}, "jobs[1]: "),
    ],
)
def test_what_cannot_run_is_refused_at_once(api, request_, words):
    response = api.post("/v1/runs", json=request_)
    assert response.status_code == 422
    assert words in response.json()["errors"][0]["message"]


def test_a_workload_that_does_not_suit_its_pod_is_not_called_valid(api):
    for ops, valid in (
        ("{type: all_reduce, bytes: 8, algorithm: switch}", False),
        ("{type: all_reduce, bytes: 8, groups: {size: 3}}", False),
        ("{type: all_reduce, bytes: 8, groups: {size: 4}}", True),
    ):
        made = api.ok("POST", "/v1/workloads", files={"file": ("w.yaml", f"ops: [{ops}]")})
        request = QUICK | {"workload_id": made["id"]}
        assert api.ok("POST", "/v1/runs/validate", json=request)["valid"] == valid, ops
