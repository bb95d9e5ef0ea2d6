"""Pods, and the models that they are made of."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import simcore
from simcore import presets
from support import POD_8, POD_144
from support.serving import refusal

PODS = "/v1/scaleup/pods"
POD = simcore.load_pod(POD_8).to_dict(nulls=False)
MODELS = {"node": "nodes", "switch": "switches", "link": "links"}
KINDS = [(PODS, POD)] + [(f"/v1/scaleup/{path}", POD[kind]) for kind, path in MODELS.items()]


def changed(**overrides):
    return simcore.load_pod(POD_8, overrides).to_dict(nulls=False)


@pytest.mark.parametrize(("path", "spec"), KINDS, ids=["pod", *MODELS])
def test_create_read_update_delete(api, path, spec):
    created = api.post(path, json=spec | {"name": "Zürich 東京"})
    made = created.json()
    assert (created.status_code, made["spec"]) == (201, spec | {"name": "Zürich 東京"})
    route = f"{path}/{made['id']}"
    assert api.ok("GET", route) == made
    for other, _ in KINDS:
        assert api.ok("GET", other)["items"] == ([made] if other == path else [])
        assert api.get(f"{other}/{made['id']}").status_code == (200 if other == path else 404)

    updated = api.ok("PUT", route, json=spec | {"name": "b"})
    assert (updated["name"], updated["created_at"]) == ("b", made["created_at"])
    assert updated["updated_at"] > made["updated_at"]
    assert refusal(api.put(route, json=spec | {"colour": 1})) == (422, "BAD_INPUT")
    assert api.ok("GET", route) == updated

    assert api.delete(route).status_code == 204
    for response in (api.get(route), api.put(route, json=spec), api.delete(route)):
        assert refusal(response) == (404, "NOT_FOUND")


@pytest.mark.parametrize(
    ("field", "value", "code"),
    [
        ("switch.radix", 4, "VAL_RADIX_EXCEEDED"),
        ("node.gpu_ports", 2, "VAL_PORTS_INSUFFICIENT"),
        ("link.lanes", 3, "VAL_PARAM_RANGE"),
    ],
)
def test_an_invalid_pod_gets_the_errors_of_simrun_validate(api, simrun, field, value, code):
    expected = simrun("validate", POD_8, "--set", f"{field}={value}", "--json").json["errors"]
    response = api.post(PODS, json=(spec := changed(**{field: value})))
    assert (refusal(response), response.json()["errors"]) == ((422, code), expected)
    assert api.ok("POST", f"{PODS}/validate", json=spec)["errors"] == expected
    assert api.ok("GET", PODS)["items"] == []
    event = api.ok("GET", "/v1/admin/events")["items"][-1]
    assert (event["event"], event["errors"]) == ("validation_failed", expected)
    assert event["meta"]["request_id"] == response.json()["request_id"]


def test_a_model_is_held_to_the_limits_that_are_asked_for(api):
    path, link = "/v1/scaleup/links", POD["link"] | {"lane_rate_gbps": 50}
    assert refusal(api.post(path, json=link)) == (422, "VAL_PARAM_RANGE")
    assert api.ok("POST", f"{path}?limits=extended", json=link)["spec"] == link


def test_a_pod_copies_its_models(api):
    ids = {k: api.ok("POST", f"/v1/scaleup/{p}", json=POD[k])["id"] for k, p in MODELS.items()}
    pod = api.ok("POST", PODS, json=POD | ids)
    assert pod["spec"] == POD
    shouted = {key.upper(): value for key, value in (POD | ids).items()}
    assert api.ok("POST", f"{PODS}/validate", json=shouted)["spec"] == POD
    assert refusal(api.post(PODS, json=POD | {"node": ids["link"]})) == (404, "NOT_FOUND")
    api.ok("PUT", f"/v1/scaleup/links/{ids['link']}", json=POD["link"] | {"lanes": 1})
    api.ok("DELETE", f"/v1/scaleup/nodes/{ids['node']}")
    assert api.ok("GET", f"{PODS}/{pod['id']}") == pod


def test_every_preset_survives_being_saved_and_none_can_be_changed(api):
    listed = api.ok("GET", "/v1/presets")["pods"]
    assert [pod["id"] for pod in listed] == list(presets.pod_names())
    for pod in listed:
        saved = api.ok("POST", PODS, json=pod["spec"])
        assert simcore.Pod(**saved["spec"]) == simcore.load_pod(pod["id"])
    assert api.put(f"{PODS}/ualink-8", json=POD).status_code == 404
    assert api.delete(f"{PODS}/ualink-8").status_code == 404


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_pod_file_is_checked_as_it_was_saved(api, encoding):
    content = Path(POD_144).read_text().replace("\n", "\r\n").encode(encoding)
    verdict = api.ok("POST", f"{PODS}/validate", content=content)
    assert (verdict["valid"], verdict["gpu_total"]) == (True, 144)
    assert simcore.Pod(**verdict["spec"]) == simcore.load_pod(POD_144)
    unmapped = api.ok("POST", f"{PODS}/validate?ranks=8", content=content)
    assert [error["code"] for error in unmapped["errors"]] == ["VAL_MAPPING_REQUIRED"]


@pytest.mark.parametrize(("path", "spec"), KINDS, ids=["pod", *MODELS])
def test_requests_that_race_with_one_idempotency_key_make_one(api, path, spec):
    def post(name):
        return api.post(path, json=spec | {"name": name}, headers={"Idempotency-Key": "k"})

    with ThreadPoolExecutor(8) as pool:
        responses = list(pool.map(post, names := ["a", "b"] * 4))
    (made,) = api.ok("GET", path)["items"]
    for name, response in zip(names, responses, strict=True):
        if name == made["name"]:
            assert (response.status_code, response.json()) == (201, made)
        else:
            assert refusal(response) == (409, "IDEMPOTENCY_CONFLICT")
            assert response.json()["errors"][0]["details"] == {"original_id": made["id"]}


def test_an_idempotency_key_stands_for_one_whole_request_that_succeeded(api):
    path, link, key = "/v1/scaleup/links", POD["link"], {"Idempotency-Key": "k"}
    assert api.post(path, json=link | {"lanes": 3}, headers=key).status_code == 422
    made = api.ok("POST", path, json=link, headers=key)
    assert api.ok("POST", path, json=dict(reversed(link.items())), headers=key) == made
    for other in (f"{path}?limits=extended", "/v1/scaleup/nodes"):
        assert refusal(api.post(other, json=link, headers=key)) == (409, "IDEMPOTENCY_CONFLICT")
    assert api.post(path, json=link, headers={"Idempotency-Key": "k" * 201}).status_code == 422


def test_a_cursor_outlives_the_row_that_it_names(api):
    ids = [api.ok("POST", PODS, json=POD)["id"] for _ in range(4)][::-1]
    first = api.ok("GET", PODS, params={"limit": 2})
    api.ok("DELETE", f"{PODS}/{ids[1]}")
    second = api.ok("GET", PODS, params={"limit": 2, "cursor": first["next_cursor"]})
    assert [pod["id"] for pod in first["items"] + second["items"]] == ids
    assert second["next_cursor"] is None
