"""Walks the routes that the app has. One that these tables do not cover fails the walk."""

import re
import uuid

import pytest
from fastapi.routing import iter_route_contexts

import simcore
from simcore.service.routes.app import make_app
from support import POD_8
from support.serving import QUICK, refusal

POD = simcore.load_pod(POD_8).to_dict()
NOBODYS = str(uuid.UUID(int=1))

PUBLIC = {"GET /openapi.json", "POST /v1/session", "GET /health/live", "GET /health/ready"}
PUBLIC |= {"GET /", "GET /static/theme.css", "GET /static/{name:path}"}
VIEWERS_WRITES = {"POST /v1/runs/validate", "POST /v1/scaleup/pods/validate", "DELETE /v1/session"}
VIEWERS_WRITES |= {"POST /v1/scaleup/pods/sketch"}
# What each route that writes accepts, by its method and its path without an id.
BODIES = {
    **{
        f"{method} /v1/scaleup/{path}": POD.get(kind, POD)
        for method in ("POST", "PUT")
        for path, kind in (
            ("pods", ""),
            ("nodes", "node"),
            ("switches", "switch"),
            ("links", "link"),
        )
    },
    "POST /v1/scaleup/pods/validate": POD,
    "POST /v1/scaleup/pods/sketch": POD | {"fabric": {}},
    "PATCH /v1/workloads": {"name": "renamed"},
    "POST /v1/runs": QUICK,
    "POST /v1/runs/validate": QUICK,
    "PATCH /v1/runs": {"name": "renamed"},
    "POST /v1/admin/keys": {"name": "new"},
    "POST /v1/operator/tenants": {"name": "walked"},
    "PATCH /v1/operator/tenants": {"max_pending": 9},
    "PATCH /v1/operator/flags": {},
}


@pytest.fixture(scope="module")
def routes(served):
    found = [
        f"{method} {route.path}"
        for route in iter_route_contexts(make_app(served.store).routes)
        for method in getattr(route, "methods", None) or ["GET"]
        if method != "HEAD"
    ]
    assert len(found) > 50
    assert set(found) >= PUBLIC | VIEWERS_WRITES
    return sorted(set(found) - PUBLIC, key=lambda route: (route.startswith("DELETE"), route))


def things_of(api):
    """One of each, by the path of its list."""
    paths = [f"/v1/scaleup/{kind}" for kind in ("pods", "nodes", "switches", "links")]
    paths += ["/v1/admin/keys", "/v1/workloads"]
    ids = {path: send(api, f"POST {path}").json()["id"] for path in paths}
    run = api.submit(workload_id=ids["/v1/workloads"])
    api.ok("POST", f"/v1/runs/{run}/cancel")
    return ids | dict.fromkeys(
        ["/v1/runs", "/v1/results", "/v1/compare", "/v1/compare/report"], run
    )


def send(api, route, ids=None):
    method, path = route.split()
    stem = path.partition("/{")[0]
    id = ids[stem] if ids and takes_an_id(route) else NOBODYS
    options = {"params": {"a": id, "b": id}} if path.startswith("/v1/compare") else {}
    if route == "POST /v1/workloads":
        options["files"] = {"file": ("w.yaml", "ops: [{type: barrier}]")}
    elif not path.endswith("/cancel"):
        options["json"] = BODIES.get(f"{method} {stem}")
    path = re.sub(
        r"{.*}", "input/workload/w.yaml", path.replace("{id}", id).replace("{kind}", "pod")
    )
    return api.request(method, path, **options)


def takes_an_id(route):
    return "/compare" in route or ("{" in route and route != "GET /v1/schemas/{kind}")


def is_operators(route):
    return " /v1/operator" in route or " /metrics" in route


def test_no_route_answers_without_a_valid_key(served, api, routes):
    made = api.ok("POST", "/v1/admin/keys", json={"name": "gone", "role": "admin"})
    revoked, browser = served.client(made["key"]), served.client()
    browser.ok("POST", "/v1/session", json={"key": made["key"]})
    for holder in (revoked, browser):
        holder.ok("GET", "/v1/runs")
    api.ok("DELETE", f"/v1/admin/keys/{made['id']}")
    for caller in (served.client(), served.client(api.key[:-1]), revoked, browser):
        for route in routes:
            response = send(caller, route)
            assert response.status_code == 401, f"{route} is open; if so meant, list it in PUBLIC"
            assert refusal(response) == (401, "UNAUTHENTICATED")
            assert response.headers["WWW-Authenticate"] == "Bearer"


@pytest.mark.parametrize("role", ["viewer", "editor", "admin"])
def test_each_role_is_held_to_its_routes(served, routes, role):
    admin = served.tenant(max_running=0)
    caller, denied = served.key(admin, role), set()
    for route in routes:
        writes = not route.startswith("GET") and route not in VIEWERS_WRITES
        forbidden = is_operators(route) or (" /v1/admin" in route and role != "admin")
        if route == "POST /v1/workloads" and role != "viewer":
            response = caller.post("/v1/workloads")  # let in, without the cost of reading one
        else:
            response = send(caller, route)
        if forbidden or (writes and role == "viewer"):
            assert refusal(response) == (403, "FORBIDDEN"), route
            denied.add(response.headers["X-Request-Id"])
        else:
            assert response.is_success or response.status_code in (404, 422), route
    audit = admin.ok("GET", "/v1/admin/audit?limit=500")["items"]
    assert {entry["request_id"] for entry in audit if entry["outcome"] == "denied"} == denied


def test_only_the_admins_of_the_first_tenant_are_operators(served, routes):
    editor = served.key(served.admin, "editor")
    for route in filter(is_operators, routes):
        expected = 200 if route == "GET /metrics" else 403  # any key of that tenant may scrape
        assert send(editor, route).status_code == expected, route
        if route.startswith("GET"):
            assert send(served.admin, route).is_success, route


def test_what_another_tenant_has_is_like_what_never_was(served, routes):
    owner, stranger = served.tenant(max_running=0), served.tenant(max_running=0)
    ids, tenant_routes = things_of(owner), [route for route in routes if not is_operators(route)]

    def seen(response):
        return response.status_code, response.json()["errors"], sorted(response.headers)

    for route in filter(takes_an_id, tenant_routes):
        for caller in (stranger, served.admin):  # nor does the operator see it
            assert seen(send(caller, route, ids)) == seen(never := send(caller, route)), route
            assert never.status_code == 404, route
    for route, body, field, path in (
        ("/v1/runs", QUICK, "pod_id", "/v1/scaleup/pods"),
        ("/v1/runs/validate", QUICK, "workload_id", "/v1/workloads"),
        ("/v1/scaleup/pods", POD, "node", "/v1/scaleup/nodes"),
        ("/v1/scaleup/pods/validate", POD, "link", "/v1/scaleup/links"),
    ):
        answers = [stranger.post(route, json=body | {field: id}) for id in (ids[path], NOBODYS)]
        assert seen(answers[0]) == seen(answers[1])
        assert answers[0].json()["errors"][0]["code"] == "NOT_FOUND"
    for route in tenant_routes:
        if route.startswith("GET") and not takes_an_id(route):
            text = send(stranger, route).text
            assert not any(id in text for id in (*ids.values(), owner.tenant_id)), route
    for route in filter(takes_an_id, tenant_routes):  # the ids were good, and all is still there
        assert send(owner, route, ids).status_code in (200, 204, 409), route


def test_every_change_and_download_is_in_the_audit_log(serve, routes):
    with serve() as served:
        api, expected = served.admin, {}
        api.ok("PATCH", f"/v1/operator/tenants/{api.tenant_id}", json={"max_running": 0})
        ids = things_of(api) | {"/v1/operator/tenants": api.tenant_id}
        before = len(api.ok("GET", "/v1/admin/audit?limit=500")["items"])
        for route in routes:
            is_download = route.startswith("GET /v1/runs/{id}/artifacts/")
            if route.startswith("GET") and not is_download:
                continue
            response = send(api, route, ids)
            assert response.is_success, f"{route} needs a body in BODIES: {response.text}"
            made = f"/{response.json()['id']}" if response.status_code == 201 else ""
            if not route.endswith(("/validate", "/sketch")):
                done = response.request.method, response.url.path + made, "done", "127.0.0.1"
                expected[response.headers["X-Request-Id"]] = done
        assert api.delete(f"/v1/runs/{NOBODYS}").status_code == 404  # no change, so no entry
        audit = api.ok("GET", "/v1/admin/audit?limit=500")["items"][::-1][before:]
    assert [
        (
            entry["request_id"],
            (entry["action"], entry["resource"], entry["outcome"], entry["address"]),
        )
        for entry in audit
    ] == list(expected.items())
