"""Whose address the service believes, and the limit on an address's requests with no valid key."""

import pytest

from simcore.service import rate_limits
from support import serving
from support.serve_process import Server
from support.serving import refusal

FORWARDED = {"X-Forwarded-For": "192.0.2.7", "X-Forwarded-Proto": "https"}
NEVER_REFILLED = 1e-6  # so an address has a burst of one request


def sign_in(api, headers):
    """The address in the audit log, and whether the cookie is for TLS alone."""
    cookie = api.post("/v1/session", json={"key": api.key}, headers=headers).headers["Set-Cookie"]
    return api.ok("GET", "/v1/admin/audit")["items"][0]["address"], "Secure" in cookie.split("; ")


def test_by_default_no_client_is_a_proxy(tmp_path):
    with serving.serving(tmp_path) as served:
        assert sign_in(served.admin, FORWARDED) == ("127.0.0.1", False)
        assert sign_in(served.admin, {"Origin": "https://simcore.example"}) == ("127.0.0.1", True)


@pytest.mark.parametrize(
    ("options", "variable", "seen"),
    [
        (["--proxy", "127.0.0.0/8"], "", ("192.0.2.7", True)),
        ([], "192.0.2.1, 127.0.0.1", ("192.0.2.7", True)),
        (["--proxy", "192.0.2.1"], "*", ("127.0.0.1", False)),
    ],
)
def test_the_operator_names_the_proxy(tmp_path, monkeypatch, options, variable, seen):
    monkeypatch.setenv("FORWARDED_ALLOW_IPS", variable)
    with Server(tmp_path / "data", *options) as server:
        assert sign_in(server.api, FORWARDED) == seen


def test_a_keyless_flood_is_limited_and_locks_nobody_out(tmp_path):
    with serving.serving(tmp_path, keyless_requests_per_s=NEVER_REFILLED) as served:
        stranger, browser = served.client(), served.client()
        assert refusal(stranger.get("/v1/runs")) == (401, "UNAUTHENTICATED")
        for response in (
            stranger.get("/v1/runs", headers=FORWARDED),
            stranger.get("/metrics"),
            stranger.get("/nowhere"),
            stranger.get("/v1/runs", headers={"Cookie": "simcore_session=wrong"}),
            stranger.post("/v1/session", json={"key": "wrong"}),
            stranger.post("/v1/session", json={}),
            served.client("wrong").get("/v1/runs"),
        ):
            assert refusal(response) == (429, "RATE_LIMITED")
            assert int(response.headers["Retry-After"]) > 0
        for path in ("/health/live", "/health/ready", "/", "/static/app.js"):
            assert stranger.get(path).status_code == 200
        browser.ok("POST", "/v1/session", json={"key": served.admin.key})
        for user in (browser, served.admin):
            assert user.ok("GET", "/v1/runs")["items"] == []
        viewer = served.key(served.admin, "viewer")
        assert refusal(viewer.get("/v1/admin/keys")) == (403, "FORBIDDEN")


def test_each_address_has_its_own_limit_and_few_are_remembered(tmp_path, monkeypatch):
    monkeypatch.setattr(rate_limits, "MOST_ADDRESSES", 2)
    settings = {"keyless_requests_per_s": NEVER_REFILLED, "proxies": ("127.0.0.1",)}
    with serving.serving(tmp_path, **settings) as served:
        statuses = [
            served.client().get("/v1/runs", headers={"X-Forwarded-For": f"192.0.2.{n}"}).status_code
            for n in (1, 2, 1, 3, 1, 4, 1)
        ]
        assert statuses == [401, 401, 429, 401, 429, 401, 429]
        assert list(served.service.keyless.buckets) == ["192.0.2.4", "192.0.2.1"]
