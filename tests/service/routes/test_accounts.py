"""Keys, sessions and the audit log."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from simcore.service.store import accounts, tables
from simcore.service.store.database import DAY, now
from support.serving import refusal

KEYS = "/v1/admin/keys"


def link_of(served, api):
    with served.store.db.write() as db:
        return accounts.add_session(db, accounts.holder_of_key(db, api.key).id, is_link=True)


def test_the_operator_makes_a_tenant_whose_last_admin_key_stays(served):
    made = served.admin.ok("POST", "/v1/operator/tenants", json={"name": "Ω", "max_running": 3})
    assert (made["max_running"], made["max_pending"]) == (3, 1000)
    again = served.admin.post("/v1/operator/tenants", json={"name": "Ω"})
    assert refusal(again) == (409, "CONFLICT")
    api = served.client(made["admin_key"]["key"])
    assert api.ok("GET", "/v1/session") == {
        "tenant": "Ω", "key_name": "admin", "role": "admin", "operator": False, "csrf_token": None
    }  # fmt: skip
    first = f"{KEYS}/{made['admin_key']['id']}"
    assert refusal(api.delete(first)) == (409, "CONFLICT")
    second = served.key(api, "admin")
    api.ok("DELETE", first)
    assert [bool(key["revoked_at"]) for key in second.ok("GET", KEYS)["items"]] == [False, True]


def test_a_cookie_writes_only_with_its_own_csrf_token(served, api):
    browser, other = served.client(), served.client()
    signed_in = browser.post("/v1/session", json={"key": f" {api.key} "})
    assert {"HttpOnly", "SameSite=strict"} <= set(signed_in.headers["Set-Cookie"].split("; "))
    assert browser.ok("GET", "/v1/session") == signed_in.json()
    browser.ok("GET", "/v1/runs", auth=("a proxy's", "own password"))
    others = other.ok("POST", "/v1/session", json={"key": api.key})["csrf_token"]
    for headers in ({}, {"X-CSRF-Token": others}, {"X-CSRF-Token": b"\xff"}):
        assert refusal(browser.post(KEYS, json={"name": "a"}, headers=headers)) == (403, "CSRF")
    browser.headers["X-CSRF-Token"] = signed_in.json()["csrf_token"]
    browser.ok("POST", KEYS, json={"name": "a"})

    (cookie,) = browser.cookies.items()
    assert served.client(cookie[1]).get("/v1/runs").status_code == 401  # it is no key
    assert served.client().post("/v1/session", json={"key": cookie[1]}).status_code == 401
    browser.ok("DELETE", "/v1/session")
    assert browser.get("/v1/runs", headers={"Cookie": "=".join(cookie)}).status_code == 401
    other.ok("GET", "/v1/runs")
    audit = api.ok("GET", "/v1/admin/audit")["items"][::-1]
    assert [f"{entry['action']} {entry['outcome']}" for entry in audit] == [
        *["POST done"] * 2, *["POST denied"] * 3, "POST done", "DELETE done"
    ]  # fmt: skip


def test_another_site_cannot_sign_a_browser_in(served, api):
    browser, body = served.client(), {"key": api.key}
    response = browser.post("/v1/session", json=body, headers={"Sec-Fetch-Site": "cross-site"})
    assert refusal(response) == (403, "CSRF")
    as_a_form = {"content": response.request.content, "headers": {"Content-Type": "text/plain"}}
    assert browser.post("/v1/session", **as_a_form).status_code == 422
    assert not browser.cookies


def test_a_link_signs_in_once_even_in_a_race(served, api):
    token, browser = link_of(served, api), served.client()
    for headers in ({"Cookie": f"simcore_session={token}"}, {"Authorization": f"Bearer {token}"}):
        assert browser.get("/v1/runs", headers=headers).status_code == 401
    with ThreadPoolExecutor(8) as pool:
        responses = pool.map(lambda _: browser.post("/v1/session", json={"key": token}), range(8))
    assert sorted(response.status_code for response in responses) == [201] + [401] * 7


def test_a_link_lasts_a_day_and_a_session_a_week(served, api, monkeypatch):
    token, browser = link_of(served, api), served.client()
    browser.ok("POST", "/v1/session", json={"key": api.key})
    monkeypatch.setattr(accounts, "now", lambda: now() + DAY)
    assert served.client().post("/v1/session", json={"key": token}).status_code == 401
    browser.ok("GET", "/v1/runs")
    monkeypatch.setattr(accounts, "now", lambda: now() + 7 * DAY)
    assert browser.get("/v1/runs").status_code == 401


def test_no_secret_is_kept_in_clear(serve, caplog):
    caplog.set_level("INFO", "simcore")
    with serve() as served:
        api, browser, once = served.admin, served.client(), {"Idempotency-Key": "k"}
        key = api.ok("POST", KEYS, json={"name": "a findable name"}, headers=once)["key"]
        tenant = api.ok("POST", "/v1/operator/tenants", json={"name": "b"}, headers=once)
        csrf = browser.ok("POST", "/v1/session", json={"key": key})["csrf_token"]
        assert served.client(key).delete(f"{KEYS}/{key}").status_code == 403  # in place of its id
        secrets = [api.key, key, tenant["admin_key"]["key"], link_of(served, api), csrf]
        with served.store.db.read() as db:
            rows = repr(
                [db.execute(table.select()).all() for table in tables.metadata.sorted_tables]
            )
        listed = api.get(KEYS).text + api.get("/v1/admin/audit").text
    files = [file for file in served.store.folder.rglob("*") if file.is_file()]
    kept = (rows + listed + caplog.text).encode() + b"".join(file.read_bytes() for file in files)
    assert "a findable name" in rows
    for secret in (*secrets, *browser.cookies.values()):
        assert secret[-20:].encode() not in kept


def test_the_database_refuses_to_change_the_audit_log(served, api):
    api.ok("POST", KEYS, json={"name": "a"})
    before, database = api.ok("GET", "/v1/admin/audit"), served.store.db
    statements = ["UPDATE audit SET key_name = 'b'", "DELETE FROM audit"]
    if not database.is_sqlite:
        statements.append("TRUNCATE audit")
    for statement in statements:
        with pytest.raises(sa.exc.DBAPIError, match="append-only"), database.write() as db:
            db.exec_driver_sql(statement)
    assert api.ok("GET", "/v1/admin/audit") == before
