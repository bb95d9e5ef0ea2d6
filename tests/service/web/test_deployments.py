"""The pages on PostgreSQL: with TLS, behind nginx, in Firefox, past expiries and a restart."""

import json
import ssl
from datetime import datetime

import pytest

from simcore.service.store import accounts, tables
from simcore.service.store.database import DAY, now
from simcore.service.workers import queue
from support import ROOT
from support.firefox import firefox
from support.serve_process import Server, log_of, processes, signal_all
from support.serving import eventually, serving
from support.tls import PROXY, certificate, nginx
from support.web_user import NEEDS_BROWSER, expect, newest, visiting

pytestmark = NEEDS_BROWSER


@pytest.fixture(scope="module")
def served(postgresql, tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    with serving(data, database_url=postgresql(), proxies=(PROXY,)) as served:
        yield served


def from_a_link_to_a_result(user, served, api):
    with served.store.db.write() as db:
        token = accounts.add_session(db, newest(api, "/v1/admin/keys")["id"], is_link=True)
    user.open(f"token={token}", "Try a fabric before you build it")
    user.press("Pods")
    user.press("ualink-144-fabric")
    user.fill("nodes", "2")
    for topology in ("Leaves", "Racks"):  # which share their keys
        user.choose("fabric.topology", topology)
    user.sees("16 GPUs; alike switches", ".side")
    user.press("Save and run…")
    user.is_at("New run")
    user.sees("Ready to submit")
    user.press("Submit the run")
    user.sees("transfers", ".panels")
    user.press("Jobs")
    user.fill("search", "FABRIC COPY")
    user.sees("moe on ualink-144-fabric copy", "tbody")


def test_with_tls_on_postgresql(browser, postgresql, tmp_path):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*certificate(tmp_path))
    with (
        serving(tmp_path / "data", tls=tls, database_url=postgresql()) as served,
        visiting(browser, served.url) as user,
    ):
        from_a_link_to_a_result(user, served, served.admin)
        (cookie,) = user.page.context.cookies()
        assert (cookie["secure"], cookie["httpOnly"]) == (True, True)


def test_in_firefox_behind_a_proxy_under_a_path(served, api, tmp_path):
    with nginx(served.url) as url, firefox(url, tmp_path) as user:
        from_a_link_to_a_result(user, served, api)
        user.press("moe on ualink-144-fabric copy")
        user.sees("transfers", ".panels")
        user.audit("deployed-result")
        user.press("Studies")
        user.press("New study")
        user.sees("3 points")
        user.audit("deployed-study")
        assert [cookie["secure"] for cookie in user.driver.get_cookies()] == [True]
    entries = api.ok("GET", "/v1/admin/audit")["items"]
    assert {entry["address"] for entry in entries} == {"127.0.0.1"}  # and not the proxy's


def test_past_the_expiry_of_a_sign_in_and_of_a_run(browser, served, api):
    run = api.until(api.submit(name="old"), "succeeded")

    def sign_in_expires():
        with served.store.db.write() as db:
            db.execute(tables.sessions.update(), {"expires": now() - 1})

    with nginx(served.url) as url, visiting(browser, url, api.key) as user:
        user.open(f"/jobs/{run['id']}/artifacts", "old")
        with user.page.expect_download() as download:
            user.press("result.json")
        assert run["summary"]["digest"] in download.value.path().read_text()
        user.press("Rename")
        user.fill("name", "older")
        sign_in_expires()
        user.press("Rename")
        user.in_dialog("Your session has ended")
        user.fill("key", api.key)
        user.press("Sign in")
        user.is_at("older")  # what was refused has been done

        sign_in_expires()
        with served.store.db.write() as db:
            queue.keep_until(db, run["id"], now() - DAY)
        served.store.expire()
        user.press("Result")
        user.is_at("Sign in")
        user.fill("key", api.key)
        user.press("Sign in")
        day = datetime.fromisoformat(newest(api)["expires_at"]).astimezone()
        user.sees(f"were removed on {day.day} {day:%b}")
        user.sees(run["summary"]["verdict"].partition(";")[0], ".headline")
        expect(user.page.locator(".tabs a")).to_have_text(["Result", "Events", "Inputs"])
        user.audit("expired")
        user.press("Clone and modify")
        user.press("Submit the run")
        user.sees("Took")
        user.is_at("all-reduce on ualink-8")
        assert api.until(newest(api)["id"])["summary"]["digest"] == run["summary"]["digest"]


def test_the_first_releases_store_shows_whole(browser, postgresql, simrun):
    release, url = ROOT / "tests" / "service" / "releases" / "0.1.0", postgresql()
    where = "--data", "data", "--database-url", url
    assert simrun("admin", "restore", release, *where, "--keep-keys").status == 0
    old = json.loads((release / "expected.json").read_text())
    with (
        serving("data", database_url=url, keep_days=old["keep_days"]) as served,
        visiting(browser, served.url, old["test_key"]) as user,
    ):
        api = served.client(old["test_key"])
        api.ok("PATCH", "/v1/operator/flags", json={"ui_scaleup_beta": True})  # it was stored off
        name = old["answers"][f"runs/{old['done']}"]["name"]
        user.open(f"/jobs/{old['done']}", name)
        user.sees("Completion times", ".report")
        user.press("Clone and modify")
        user.sees("Valid", ".side .badge")
        user.open("/admin/audit", "Admin")
        user.sees("Made the pod")


def test_a_study_goes_on_after_its_machine_restarts(browser, postgresql, tmp_path):
    slow = {"model": "deepseek-v3", "gpus": 256, "global_batch": 4096, "effort": 1000}
    study = {"pods": ["gb200-nvl72"], "jobs": [{"workload": "all-reduce"}, slow]}
    with Server(tmp_path / "data", database_url=postgresql()) as server:
        api = server.api
        run = api.submit({"study": study}, name="long")
        with visiting(browser, str(api.base_url), api.key) as user:
            user.open(f"/jobs/{run}", "long")
            user.sees("1 of 2 points done")
            server.kill()
            signal_all(processes(server.data))
            user.has_heard("Not up to date. The service does not answer.")
            server.start()
            user.sees("This is attempt 2")
            user.sees("iterations/s", "[aria-label=Points]")
        eventually(lambda: "1 of 2 points done already" in log_of(api, run))
