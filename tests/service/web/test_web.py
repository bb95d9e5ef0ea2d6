"""The whole job in the web pages: by keyboard alone, and then each part's harder cases."""

import json
import re

import simcore
from simcore.bindings.stripping import strip_scenario
from simcore.service.store import accounts
from support.chakra_files import collective, node, write_trace
from support.serving import QUICK, SLOW
from support.web_user import HOSTILE, NEEDS_BROWSER, expect, newest, visiting

pytestmark = NEEDS_BROWSER

TIMELINE = "version: 1\r\ntimeline:\r\n  - {at: 10m, fail_worker: train, pod: worker-1}\r\n"


def test_the_whole_job_by_keyboard_alone(browser, served, api, tmp_path):
    with visiting(browser, served.url, keyboard=True) as user:
        user.open("/", "Sign in")
        user.fill("key", "wrong")
        user.press("Sign in")
        user.is_told("key", "unknown or revoked")
        user.audit("sign-in")
        user.fill("key", api.key)
        user.press("Sign in")
        user.sees("Get a first result")
        user.audit("first-visit")

        user.press("Pods")
        user.press("ualink-8")
        user.is_at("ualink-8")
        user.fill("name", HOSTILE)
        user.fill("switch.radix", "4")
        user.fill("switches", "5")
        user.is_told("switch.radix", "VAL_RADIX_EXCEEDED", "Set the switch's “Radix” to 8")
        user.is_told("switches", "VAL_PORTS_INSUFFICIENT", "“Ports on a GPU”")
        user.audit("pod-invalid")
        user.press("Go to Switches")
        expect(user.field("switches")).to_be_focused()
        user.fill("switches", "4")
        user.choose("model-switch", "ualink-72")
        expect(user.field("switch.radix")).to_have_value("72")
        user.press("Edit the link")
        user.fill("link.lanes", "3")
        user.is_told("link.lanes", "VAL_PARAM_RANGE", "Set the link's “Lanes” to")
        user.audit("link-dialog")
        user.fill("link.lanes", "2")
        user.press("Apply")
        expect(user.control("Edit the link")).to_be_focused()
        user.sees("200 GB/s a GPU")
        user.press("Save as a new pod")
        user.is_at(HOSTILE)

        trace = write_trace(
            tmp_path / "t", [[node(0, us=5), collective(1, size=2**24, after=[0])]] * 4
        )
        user.press("Workloads")
        user.press("Upload a trace")
        user.give("Choose a folder", trace)
        user.sees("4 files")
        user.fill("name", HOSTILE + "w")
        user.audit("upload")
        user.press("Upload")
        user.is_at(HOSTILE + "w")
        user.sees("all_reduce\t4\t64 MiB")
        user.audit("workload")

        user.press("Map it and run")
        user.is_at("New run")
        user.choose("pod_id", "<")
        user.press(user.field("kind-linear"), "ArrowDown")
        user.fill("mapping", "0, 2, 4, 4")
        user.is_told("mapping", "VAL_MAPPING_REQUIRED")
        user.audit("new-run")
        (mapping := tmp_path / "m.yaml").write_text(
            "# even\r\n- 0\r\n- 2\r\n- 4\r\n- 6\r\n", "utf-16"
        )
        user.give("Load a mapping file", mapping)
        user.sees("Ready to submit")
        user.press("Submit the run")
        user.sees("Orchestration")
        first = newest(api)
        (file := tmp_path / "pod.json").write_text(json.dumps(first["pod"]))
        pod, workload = simcore.load_pod(file), simcore.load_workload(trace)
        assert (pod.link.lanes, pod.switch.radix) == (2, 72)
        assert first["request"]["mapping"] == [0, 2, 4, 6]
        direct = simcore.simulate(pod, workload, mapping=[0, 2, 4, 6])
        assert first["summary"]["digest"] == direct.digest
        user.press("Completion times")
        expect(user.page.locator("section:focus figure svg.wide")).to_be_in_viewport()
        for stage in ("Preprocessing", "Engine", "Publish"):
            user.sees(re.compile(rf"{stage} [\d.]+ [mµ]?s"), ".stages")
        user.audit("result")

        user.press("Clone and modify")
        expect(user.field("mapping")).to_have_value("0, 2, 4, 6")
        user.choose("pod_id", "ualink-8")
        user.fill("mapping", "[0, 1, 2, 3]")
        user.press("Submit the run")
        user.press("Compare with the original")
        change = 100 * (newest(api)["sim_time_us"] / direct.sim_time_us - 1)
        user.sees(f"{change:.1f} %", ".report")
        user.sees("mapping", ".report .warnings")
        user.sees(f"on {HOSTILE}w", ".headline")  # the name that it has here
        user.audit("compare")

        user.press("Sign out")
        user.is_at("Sign in")
        assert user.page.request.get(f"{served.url}/v1/runs").status == 401


def test_a_sign_in_link_works_once_and_an_example_gives_a_result(browser, served, api):
    with served.store.db.write() as db:
        token = accounts.add_session(db, newest(api, "/v1/admin/keys")["id"], is_link=True)
    with visiting(browser, served.url) as user:
        user.open(f"token={token}", "Try a fabric before you build it")
        assert token not in user.page.url
        user.press("Run moe on ualink-8")
        user.sees("of the critical path", ".headline")
        for tab, text in [("Log", "Simulating moe"), ("Events", "results_published"),
                          ("Inputs", "radix: 8"), ("Artifacts", "result.h5")]:  # fmt: skip
            user.press(tab)
            user.sees(text)
            user.audit(tab.lower())
        with user.page.expect_download() as download:
            user.press("result.json")
        digest = json.loads(download.value.path().read_text())["digest"]
        assert digest == newest(api)["summary"]["digest"]
        user.page.go_back()
        user.sees("As it was at submission")
        user.page.reload()
        user.sees("As it was at submission")
        user.open("/jobs/nobody", "Not found")
        user.press("Sign out")
        user.is_at("Sign in")
        user.open(f"token={token}", "Sign in")
        user.sees("has been used")


def test_a_pod_keeps_its_advanced_blocks_and_its_unsaved_edits(user, api, tmp_path):
    spec = api.ok("GET", "/v1/scaleup/pods/h100-sxm")["spec"]
    spec |= {"name": HOSTILE, "faults": [{"gpu": 3, "lanes": 1}], "scale_out": {"pods": [1, 1]}}
    saved = api.ok("POST", "/v1/scaleup/pods", json=spec)
    user.open("/pods", "Pods")
    user.audit("pods")
    user.press(HOSTILE)
    for block in ("Faults", "Several pods", "Cost of software"):
        user.unfold(block)
    user.field("use-runtime").uncheck()
    user.field("use-runtime").check()
    user.fill("faults.0.gpu", "99")
    user.is_told("faults.0.gpu", "VAL_PARAM_RANGE")
    user.audit("pod-advanced")
    user.fill("faults.0.gpu", "3")
    user.fill("node.read_latency_us", "900ns")

    user.page.evaluate("history.back()")
    user.in_dialog("Leave without saving?")
    user.press("Stay")
    expect(user.page).to_have_url(re.compile(saved["id"]))
    (other := tmp_path / "other.json").write_text(json.dumps(spec | {"name": "other"}), "utf-16")
    user.give("Import a file", other)
    user.in_dialog("Replace your edits?")
    user.audit("import-warning")
    user.press("Keep my edits")
    with user.page.expect_download() as download:
        user.press("Export")
    api.ok("PUT", f"/v1/scaleup/pods/{saved['id']}", json=spec | {"switches": 1})
    user.press("Save")
    user.in_dialog("Overwrite the newer pod?")
    user.press("Overwrite")
    user.has_heard(f"Saved {HOSTILE}.")
    expect(user.page.locator("h1")).to_be_focused()  # it has been drawn again
    saved["spec"]["node"]["read_latency_us"] = 0.9
    assert newest(api, "/v1/scaleup/pods")["spec"] == saved["spec"]
    exported = download.value.path().read_bytes()
    assert api.ok("POST", "/v1/scaleup/pods/validate", content=exported)["spec"] == saved["spec"]

    (broken := tmp_path / "broken.yaml").write_text("nodes: [")
    user.give("Import a file", broken)
    user.sees("BAD_INPUT", "dialog")
    user.press("Close")
    user.give("Import a file", other)
    expect(user.field("name")).to_have_value("other")
    user.page.evaluate("history.back()")
    user.in_dialog("Leave without saving?")
    user.press("Leave")
    user.is_at("Pods")


def test_a_model_is_made_used_and_kept_through_an_ended_session(user, api):
    user.open("/pods/models", "Pods")
    user.press("New node model")
    user.choose("node.gpu", "None")  # a named GPU brings its own range
    user.fill("node.name", HOSTILE)
    user.fill("node.hbm_bw_gbps", "3.35TB/s")
    user.press("Save")
    user.is_told("node.hbm_bw_gbps", "VAL_PARAM_RANGE")
    user.audit("model-dialog")
    user.field("extended").check()
    user.press("Save")
    user.sees("HBM 3350 GB/s")
    user.audit("models")
    user.press("New pod")
    user.is_at("New pod")
    user.choose("model-node", HOSTILE)
    user.is_told("node.hbm_bw_gbps", "“Limits” to extended")
    user.page.context.clear_cookies()
    user.choose("limits", "Extended")
    user.in_dialog("Your session has ended")
    user.fill("key", api.key)
    user.press("Sign in")
    expect(user.page.locator("dialog")).to_have_count(0)
    user.press("Save and run…")
    user.is_at("New run")
    pod = newest(api, "/v1/scaleup/pods")
    assert pod["spec"]["node"]["hbm_bw_gbps"] == 3350
    expect(user.field("pod_id")).to_have_value(pod["id"])


def test_a_workload_from_a_models_name(user, api):
    user.open("/workloads/llm", "A workload from a language model")
    user.fill("tp", "3")
    user.is_told("tp", "“Tensor” 3 does not divide")
    user.fill("tp", "4")
    user.fill("dp", "3")
    user.sees("Ranks\t12")
    user.audit("llm")
    user.press("Add the workload")
    user.sees("Communication")
    assert newest(api, "/v1/workloads")["ranks"] == 12
    user.press("Workloads")
    user.sees("Bundled")
    user.audit("workloads")


def test_watching_cancelling_paging_and_a_full_queue(browser, served):
    api = served.tenant(max_running=1, max_pending=21)
    slow = api.submit(SLOW, name=HOSTILE)
    api.until(slow, "running")
    waiting = [api.submit(name=f"job {index}") for index in range(21)]
    with visiting(browser, served.url, api.key) as user:
        user.open("/jobs/new", "New run")
        user.press("Submit the run")
        user.sees("Try again in 10 s", ".outcome")
        user.audit("queue-full")
        user.press("See the jobs that wait")
        user.press("Older")
        user.press("job 0")
        user.sees("QuotaExceeded")
        user.audit("pending")
        user.page.go_back()
        user.is_at("Jobs")
        user.page.go_back()
        user.sees("job 20")
        for id in waiting:
            api.ok("POST", f"/v1/runs/{id}/cancel")
        user.sees("No job passes")
        user.choose("status", "Running")
        expect(progress := user.page.get_by_role("progressbar")).to_be_visible()
        user.audit("jobs")
        user.control(HOSTILE).hover()
        user.page.mouse.down()  # a click outlasts an update of its row
        expect(progress).not_to_have_attribute("value", progress.get_attribute("value"))
        user.page.mouse.up()
        user.sees("Simulating llm-144", ".listing")
        user.audit("running")
        user.press("Cancel the job")
        user.press("Cancel the job")
        user.sees("Cancelled", ".head .badge")
        user.press("Delete")
        user.press("Delete")
        user.is_at("Jobs")
        assert api.get(f"/v1/runs/{slow}").status_code == 404


def test_a_submission_whose_answer_is_lost_is_not_made_twice(browser, served):
    api, keys = served.tenant(max_running=0), []

    def lose(route):
        keys.append(route.request.headers["idempotency-key"])
        route.fetch()
        route.abort()

    def conflict(route):
        route.continue_(headers=route.request.headers | {"idempotency-key": keys[0]})

    with visiting(browser, served.url, api.key) as user:
        user.open("/jobs/new", "New run")
        user.page.route("**/v1/runs", lose, times=1)
        user.press("Submit the run")
        user.sees("does not answer", ".outcome")
        user.press("Submit the run")
        user.is_at("moe on ualink-8")
        (only,) = api.ok("GET", "/v1/runs")["items"]
        user.press("Clone and modify")
        user.fill("name", "another")
        user.page.route("**/v1/runs", conflict, times=1)
        user.press("Submit the run")
        user.sees("IDEMPOTENCY_CONFLICT", ".outcome")
        user.sees(only["id"], ".outcome")


def test_a_scenario_from_the_form_and_then_from_its_manifests(user, tmp_path):
    user.open("/jobs/new-scenario", "New scenario")
    user.fill("slots", "0")
    user.is_told("slots", "out of range")
    user.audit("new-scenario")
    user.fill("slots", "4")
    user.fill("gpus", "9")
    user.sees("A job cannot run", ".side")
    user.fill("gpus", "4")
    user.fill("workers", "10")
    user.fill("duration", "1h")
    user.fill("until", "30m")
    user.press("Edit it as a manifest")
    second = user.field("file.0").input_value().replace('"train"', '"late"')
    (tmp_path / "waiting.yaml").write_text(second, "utf-8-sig")
    user.give("Add files", tmp_path / "waiting.yaml")
    user.sees("waiting.yaml")
    user.press("Submit the scenario")
    user.sees("2 jobs after 30m: 1 running, 1 pending")  # 80 GPUs are asked of 72
    user.sees("InsufficientGPUs", "[aria-label='Pending reasons']")
    expect(user.page.locator(".nodes .busy:has(.badge)", has_text="train-worker")).to_have_count(10)
    expect(user.page.locator(".nodes .wait:has(.badge)", has_text="late-worker")).to_have_count(10)
    expect(user.page.locator(".report figure")).to_be_visible()
    user.audit("scenario")

    user.press("Clone and modify")
    expect(user.field("file.1")).to_have_value(strip_scenario({"late.yaml": second})["late.yaml"])
    (tmp_path / "timeline.yaml").write_text(TIMELINE, "utf-16")
    user.give("Add files", tmp_path / "timeline.yaml")
    user.sees("timeline.yaml")
    user.audit("manifests")
    user.press("Submit the scenario")
    expect(user.page.locator(".nodes li.bad", has_text="train-worker-1")).to_contain_text("Failed")
    user.sees("BackoffLimitExceeded", "[aria-label=Conditions]")
    user.choose("job", "train")
    expect(user.page.locator(".nodes", has_text="late-worker")).to_have_count(0)


def test_a_viewer_has_no_button_that_would_be_refused(browser, served):
    api = served.tenant(max_running=0)
    run = api.submit(QUICK)
    spec = api.ok("GET", "/v1/scaleup/pods/ualink-8")["spec"]
    pod = api.ok("POST", "/v1/scaleup/pods", json=spec)["id"]
    api.ok("POST", "/v1/scaleup/links", json=spec["link"])
    pages = {
        "/": ("Overview", ["All jobs"]),
        "/jobs": ("Jobs", []),
        "/studies": ("Studies and plans", []),
        f"/jobs/{run}/artifacts": ("all-reduce on ualink-8", ["Share"]),
        "/pods/models": ("Pods", []),
        f"/pods/{pod}": ("ualink-8", ["Import a file", "Export", "Edit the link", "Add a fault"]),
        "/workloads": ("Workloads", []),
        "/workloads/moe": ("moe", []),
        "/jobs/new": ("Not with this key", ["Go to the start"]),
    }
    with visiting(browser, served.url, served.key(api, "viewer").key) as user:
        for path, (title, buttons) in pages.items():
            user.open(path, title)
            assert user.page.locator("main :is(button, .button)").all_text_contents() == buttons
        assert "Admin" not in user.page.locator("#bar").inner_text()


def test_an_operator_manages_keys_tenants_and_flags(browser, served):
    with visiting(browser, served.url, served.admin.key, keyboard=True) as user:
        user.open("/admin", "Admin")
        user.sees("Orchestration P95")
        user.sees("Adoption funnel")
        user.audit("dashboard")
        user.press("Keys")
        user.press("New key")
        user.fill("name", HOSTILE)
        user.audit("key-dialog")
        user.press("Make the key")
        user.in_dialog("Copy the new key")
        made = served.client(user.field("key").input_value())
        assert made.ok("GET", "/v1/session")["role"] == "editor"
        user.audit("new-key")
        user.press("Done")
        user.press(f"Revoke {HOSTILE}")
        user.press("Revoke")
        user.sees("Revoked")
        assert made.get("/v1/session").status_code == 401
        user.audit("keys")
        user.press("Audit log")
        user.sees("DELETE /v1/admin/keys/")
        user.audit("audit-log")

        user.press("Tenants")
        user.press("New tenant")
        user.fill("name", HOSTILE)
        user.fill("max_running", "-1")
        user.press("Make the tenant")
        user.is_told("max_running", "0")
        user.audit("tenant-dialog")
        user.fill("max_running", "3")
        user.press("Make the tenant")
        user.in_dialog("Copy the new key")
        user.press("Done")
        user.press(f"Quotas of {HOSTILE}")
        user.fill("max_pending", "7")
        user.fill("max_storage_bytes", "lots")
        user.press("Save")
        user.is_told("max_storage_bytes", "Give GiB")
        user.fill("max_storage_bytes", "0.5")
        user.press("Save")
        user.sees(f"{HOSTILE}\t3\t7\t0 B of 512 MiB")
        user.audit("tenants")

        user.press("Flags")
        user.sees("scaleup_enabled")
        user.audit("flags")
        try:
            user.press("Turn off ui_scaleup_beta")
            user.press("Turn off")
            user.is_at("The web pages are closed")
            user.audit("closed")
        finally:
            served.admin.ok("PATCH", "/v1/operator/flags", json={"ui_scaleup_beta": True})
        user.page.reload()
        user.is_at("Admin")


def test_only_the_pages_own_files_are_served_and_under_a_strict_policy(served):
    stranger = served.client()
    policy = stranger.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert not re.search(r"unsafe|\*|http", policy)
    assert stranger.get("/static/lib/api.js").headers["Content-Type"].startswith("text/javascript")
    assert stranger.get("/static/%2e%2e/routes.py").status_code == 404
