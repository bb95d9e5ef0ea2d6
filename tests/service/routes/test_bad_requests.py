"""Bad input gets a 4xx that names the cause, in one shape."""

import http.client
import json
import socket
from types import SimpleNamespace

import pytest

import simcore
from support import POD_8
from support.serving import ON_THE_STRICTER, PATIENCE_S, QUICK, eventually, refusal

PODS = "/v1/scaleup/pods"
POD = simcore.load_pod(POD_8).to_dict(nulls=False)
JSON = {"Content-Type": "application/json"}
FORM = {"Content-Type": "multipart/form-data; boundary=b"}
PART = b'--b\r\nContent-Disposition: form-data; name="file"; filename="w.yaml"\r\n\r\n'
OPS = b"ops:\n- {type: barrier}\n"
ODD = [
    *(r'"a\u0000b"', r'"\ud800"', "NaN", "-Infinity", "1e999", "9" * 400, "-1", "null", "true"),
    *('""', "[]", r'{"\udc00": ["\u0000", NaN]}', f"[{'9' * 400}]", '"1e999s"', f'"{"x" * 9999}"'),
]


def places(data, path=()):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield (*path, key)
        if isinstance(value, dict | list):
            yield from places(value, (*path, key))


def with_text(data, path, text):
    """As JSON, with `text` at `path`."""
    copy = section = json.loads(json.dumps(data))
    for key in path[:-1]:
        section = section[key]
    section[path[-1]] = "<here>"
    return json.dumps(copy).replace('"<here>"', text)


@ON_THE_STRICTER
def test_no_value_in_any_field_makes_the_service_fail(served):
    api = served.tenant(max_running=0)
    link = POD["link"] | {"id": "a", "name": "a"}
    pod = POD | {"id": "a", "link": link, "faults": [{"gpu": 0, "speed": 0.5}]}
    run = QUICK | {"name": "a", "seed": 0, "mapping": list(range(8)), "until": "1s"}
    for route, body, skipped in (
        (PODS, pod, ("node", "switch")),
        (f"{PODS}/validate", pod, ("node", "switch", "link", "faults")),
        ("/v1/scaleup/links", link, ()),
        ("/v1/runs", run, ()),
        ("/v1/admin/keys", {"name": "a", "role": "viewer"}, ()),
        ("/v1/session", {"key": "a"}, ()),
    ):
        for path in places(body):
            if len(path) > 1 and (path[0] in skipped or path[1] in range(1, 8)):
                continue
            for text in ODD:
                response = api.post(route, content=with_text(body, path, text), headers=JSON)
                assert response.is_success or refusal(response)[0] < 500, (route, path, text)
    for route in (PODS, "/v1/scaleup/links", "/v1/runs", "/v1/admin/events", "/v1/admin/audit"):
        api.ok("GET", f"{route}?limit=500")  # nothing was kept that cannot be given back


@pytest.mark.parametrize("route", [PODS, "/v1/runs", "/v1/session"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "required"),
        (b'{"name": ', "no JSON, at character 9"),
        (b"[1]", "dictionary"),
        (b'{"name": "\xe9"}', "not UTF-8"),
        (b'{"name": "a", "name": "b"}', "'name' twice"),
        (b'{"name": %b}' % (b"9" * 5000), "too many digits"),
        (b'{"name": %b}' % (b"[" * 500 + b"]" * 500), "deeper than"),
        (b"[" * 100_000, "deeper than"),
        (b'{"name": [%b0]}' % (b"0," * 20_000), "20,000 values"),
    ],
)
def test_a_body_that_cannot_be_read(served, route, content, cause):
    response = served.admin.post(route, content=content, headers=JSON)
    assert refusal(response) == (422, "BAD_REQUEST")
    assert cause in response.json()["errors"][0]["message"]


def test_the_aliases_of_a_pod_file_count_as_what_they_stand_for(api):
    text = f"faults: [&a [{'0, ' * 200}]{', *a' * 200}]"
    assert (
        "20,000 values" in api.ok("POST", f"{PODS}/validate", content=text)["errors"][0]["message"]
    )


def test_an_error_names_its_field(api):
    errors = api.post("/v1/runs", json=QUICK | {"mapping": [0, "a"], "seed": -1}).json()["errors"]
    assert {error["details"]["field"] for error in errors} == {"mapping", "mapping.1", "seed"}


@pytest.mark.parametrize(
    ("request_line", "status", "cause"),
    [
        ("GET /v1/nothing", 404, "no such route"),
        ("GET /v1/runs/", 404, "no such route"),
        ("PUT /v1/runs", 405, "method"),
        ("POST /v1/runs", 422, "Content-Type: application/json"),
        ("GET /v1/runs/%00", 404, "no such run"),
        ("GET /v1/runs/%ED%A0%80/logs", 404, "no such run"),
        ("GET /v1/compare?a=%00&b=%ff", 404, "no such run"),
        ("DELETE /v1/admin/keys/%00", 404, "no such key"),
        ("GET /v1/runs?limit=501", 422, "limit"),
        (f"GET /v1/runs?limit={'9' * 5000}", 422, "limit"),
        ("GET /v1/runs?cursor=%00", 422, "no cursor"),
        ("GET /v1/runs?status=done", 422, "'succeeded'"),
        ("GET /v1/runs?staus=failed", 422, "staus: this route has no such option"),
        ("GET /v1/runs?status=failed&status=pending", 422, "status: it is given twice"),
    ],
)
def test_a_request_that_leads_nowhere(served, request_line, status, cause):
    response = served.admin.request(*request_line.split(), content=json.dumps(QUICK))
    assert refusal(response)[0] == status
    assert cause in response.json()["errors"][0]["message"]
    assert response.json()["request_id"] == response.headers["X-Request-Id"]
    assert response.headers["X-Content-Type-Options"] == "nosniff"


@pytest.mark.parametrize(
    ("headers", "content", "cause"),
    [
        (JSON, b"{}", "not multipart"),
        ({"Content-Type": "multipart/form-data"}, PART, "missing boundary"),
        (FORM, b"--b\r\n\0\xff junk\r\n", "invalid multipart"),
        (FORM, PART + OPS, "ends before its closing boundary"),
        (FORM, PART + OPS + b"\r\n--b\r\n", "ends before its closing boundary"),
        (FORM, PART.replace(b'"file"', b'"trace"') + b"\r\n--b--", "files named `file`"),
        (FORM, PART.replace(b'; filename="w.yaml"', b"") + b"\r\n--b--", "files named `file`"),
        (FORM, PART.replace(b"w.yaml", b"..") + b"\r\n--b--", "unusable"),
        (FORM, (PART + b"\r\n") * 2 + b"--b--", "repeated"),
        (FORM, (PART + b"\r\n") * 901 + b"--b--", "too many files"),
    ],
)
def test_a_broken_upload(api, headers, content, cause):
    response = api.post("/v1/workloads", content=content, headers=headers)
    assert refusal(response) == (422, "BAD_REQUEST")
    assert cause in response.json()["errors"][0]["message"]


def begun(api, route, headers, length):
    """A connection on which the headers of a request have been sent."""
    connection = http.client.HTTPConnection(api.base_url.host, api.base_url.port, PATIENCE_S)
    headers = headers | {"Authorization": f"Bearer {api.key}", "Content-Length": str(length)}
    connection.request("POST", route, headers=headers)
    return connection


@pytest.mark.parametrize("route", ["/v1/workloads", "/v1/runs", f"{PODS}/validate"])
def test_a_client_that_hangs_up_is_no_failure_of_the_service(served, api, route, monkeypatch):
    seen = {}

    def observe(request, status, _):
        seen[request.headers.get("Authorization")] = status

    monkeypatch.setattr(served.service, "observers", [observe])
    connection = begun(api, route, FORM if route == "/v1/workloads" else JSON, 10_000)
    connection.send(PART + OPS)
    connection.sock.shutdown(socket.SHUT_RDWR)
    connection.close()
    assert eventually(lambda: seen.get(f"Bearer {api.key}")) == 400
    assert api.ok("GET", "/v1/workloads")["items"] == []


def test_size_limits_hold_whether_or_not_the_size_is_stated(serve):
    with serve(upload_limit_bytes=2**21) as served:
        for route, headers, limit in (
            (PODS, JSON, 2**19),
            (f"{PODS}/validate", JSON, 2**19),
            ("/v1/session", JSON, 2**19),
            ("/v1/runs", JSON, 2**24),
            ("/v1/workloads", FORM, 2**21),
        ):
            connection = begun(served.admin, route, headers, limit + 1)
            assert connection.getresponse().status == 413  # with none of the body sent
            connection.close()
            chunks = [PART, *[b" " * 2**16] * (limit >> 16)]
            response = served.admin.post(route, content=iter(chunks), headers=headers)
            assert response.request.headers["Transfer-Encoding"] == "chunked"
            assert refusal(response) == (413, "TOO_LARGE")
            assert response.json()["errors"][0]["details"] == {"limit": limit}
        served.admin.ok("POST", PODS, content=json.dumps(POD).ljust(2**19), headers=JSON)


def test_a_tenant_past_its_rate_is_told_how_long_to_wait(serve, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr("simcore.service.rate_limits.time", clock)
    with serve(requests_per_s=0.5) as served:
        api, other = served.admin, served.tenant()
        for _ in range(5):  # a burst of ten seconds
            api.ok("GET", "/v1/session")
        signing_in = served.client().post("/v1/session", json={"key": api.key})
        for refused in (api.get("/v1/session"), signing_in):
            assert refusal(refused) == (429, "RATE_LIMITED")
            assert refused.headers["Retry-After"] == "2"
        other.ok("GET", "/v1/session")
        clock.monotonic = lambda: 2
        (event,) = api.ok("GET", "/v1/admin/events")["items"]
        assert (event["event"], event["reason"]) == ("rate_limited", "request_rate")


def test_a_failure_of_the_service_has_the_same_shape_and_keeps_its_cause(api, monkeypatch, caplog):
    def fail(*_):
        raise RuntimeError("a detail of the server")

    monkeypatch.setattr("simcore.service.routes.pods.find_design", fail)
    response = api.get(f"{PODS}/ualink-8")
    assert refusal(response) == (500, "INTERNAL")
    assert "a detail" not in response.text
    assert "a detail" in caplog.text
    assert response.json()["request_id"] in caplog.text


def test_a_mapping_may_be_longer_than_any_other_list(api):
    """It gets as far as validation, unless its items would each become an error."""
    long, wrong = (api.post("/v1/runs", json=QUICK | {"mapping": [i] * 30_000}) for i in (0, "a"))
    assert refusal(long) == (422, "VAL_MAPPING_REQUIRED")
    assert "20,000 values" in wrong.json()["errors"][0]["message"]
