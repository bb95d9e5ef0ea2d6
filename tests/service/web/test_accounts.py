"""What others do meanwhile, signing out and in, the only copy of a key, and the audit log."""

from support.web_user import NEEDS_BROWSER, User, expect, newest, visiting

pytestmark = NEEDS_BROWSER


def saved_pod(api, name="ours"):
    spec = api.ok("GET", "/v1/scaleup/pods/ualink-8")["spec"]
    return api.ok("POST", "/v1/scaleup/pods", json=spec | {"name": name})


def test_a_pod_or_a_model_that_was_deleted_meanwhile_is_saved_as_new(typist, stalled):
    pod = saved_pod(stalled)
    link = stalled.ok("POST", "/v1/scaleup/links", json=pod["spec"]["link"] | {"name": "wire"})
    typist.open(f"/pods/{pod['id']}", "ours")
    stalled.ok("DELETE", f"/v1/scaleup/pods/{pod['id']}")
    typist.fill("switches", "2")
    typist.press("Save")
    typist.in_dialog("Save it as a new pod?")
    typist.audit("deleted-pod")
    typist.press("Not now")
    typist.sees("Nothing was saved", ".outcome")
    typist.press("Save")
    typist.in_dialog("Save it as a new pod?")
    typist.press("Save as a new pod")
    typist.has_heard("Saved ours.")
    assert newest(stalled, "/v1/scaleup/pods")["spec"] == pod["spec"] | {"switches": 2}

    typist.open("/pods/models", "Pods")
    typist.press("Edit wire")
    stalled.ok("DELETE", f"/v1/scaleup/links/{link['id']}")
    typist.press("Save")
    typist.in_dialog("Save it as a new link model?")
    typist.press("Save as a new link model")
    typist.has_heard("Saved wire.")
    assert newest(stalled, "/v1/scaleup/links")["id"] != link["id"]


def test_after_a_sign_out_no_tab_shows_what_it_showed_before(browser, served, stalled):
    others = served.tenant(max_running=0)
    pod = saved_pod(stalled)
    saved_pod(others, "theirs")
    with visiting(browser, served.url, stalled.key) as user:
        tab = User(user.page.context.new_page(), served.url, keyboard=False)
        for each in (user, tab):
            each.open("/pods", "Pods")
            each.sees("ours")
        user.press("Sign out")
        tab.is_at("Sign in")
        user.fill("key", others.key)
        user.press("Sign in")
        tab.sees("theirs")
        expect(tab.page.locator("main")).not_to_contain_text("ours")

        user.open("/pods/new", "New pod")  # with edits, the page waits under a dialog
        user.fill("name", "unsaved")
        tab.press("Sign out")
        user.in_dialog("Your session has ended")
        user.fill("key", stalled.key)
        user.press("Sign in")
        expect(user.field("name")).to_have_value("ualink-72 copy")  # they were another tenant's
        user.open(f"/pods/{pod['id']}", "ours")
        user.sees("every rule holds", ".side")
        user.page.context.clear_cookies()
        user.fill("switches", "2")
        user.in_dialog("Your session has ended")
        user.fill("key", served.key(stalled, "editor").key)
        user.press("Sign in")
        user.sees("200 GB/s a GPU", ".side")
        user.sees("every rule holds", ".side")
        user.sees("editor of", "#bar")


def test_escape_asks_before_the_only_copy_of_a_key_goes(browser, served):
    with visiting(browser, served.url, served.admin.key, keyboard=True) as user:
        user.open("/admin/tenants", "Admin")
        user.press("New tenant")
        user.fill("name", "escaping")
        user.press("Make the tenant")
        user.in_dialog("Copy the new key")
        key = user.field("key").input_value()
        for _ in range(2):
            user.page.keyboard.press("Escape")
            user.in_dialog("Have you kept the key?")
            user.page.keyboard.press("Escape")
            expect(user.field("key")).to_have_value(key)
        user.page.keyboard.press("Escape")
        user.in_dialog("Have you kept the key?")
        user.press("Yes, close")
        user.sees("escaping", "tbody")


def test_the_audit_log_says_what_changed(typist, stalled):
    pod = saved_pod(stalled)
    pod["spec"]["link"]["lanes"] = 2
    stalled.ok("PUT", f"/v1/scaleup/pods/{pod['id']}", json=pod["spec"])
    run = stalled.submit(name="first")
    stalled.ok("PATCH", f"/v1/runs/{run}", json={"name": "second"})
    stalled.ok("POST", f"/v1/runs/{run}/cancel")
    stalled.ok("DELETE", f"/v1/runs/{run}")
    typist.open("/admin/audit", "Admin")
    for text in (
        "Made the pod ours",
        "Changed the pod ours\nlink.lanes 4 → 2",
        "Changed the job first\nname first → second",
        "Cancelled the job second\nstatus pending → cancelled",
        "Deleted the job second",
    ):
        typist.sees(text, "tbody")
    typist.audit("audit-changes")
