"""Every job ends as its user expects: scenarios, names, forms that are left, times and dates."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from support import POD_8
from support.chakra_files import collective, write_trace
from support.serving import QUICK, SLOW, eventually
from support.web_user import NEEDS_BROWSER, expect, newest

pytestmark = NEEDS_BROWSER

EXAMPLES = Path(POD_8).parent
SCENARIOS = EXAMPLES / "scenarios"


def start_from_files(user, files):
    user.open("/jobs/new-scenario", "New scenario")
    user.field("source-files").check()
    user.give("Add files", files)


@pytest.mark.parametrize("name", ["failure", "quota"])
def test_the_files_of_a_shipped_scenario_are_valid(user, name):
    start_from_files(user, sorted((SCENARIOS / name).iterdir()))
    user.sees("Valid", ".side .badge")


def test_a_scenario_shows_each_jobs_time_workload_and_what_opting_out_costs(user, api):
    folder = SCENARIOS / "mnnvl"
    sets = (folder / "sets.yaml").read_text().replace("step.yaml", "../step.yaml")
    Path("sets.yaml").write_text(sets.replace("name: opted-out", "name: fast-2"))
    start_from_files(user, [folder / "operator.yaml", "sets.yaml"])
    user.is_told("file.1", "Add the workload file 'step.yaml'")
    user.give("Add files", folder / "step.yaml")
    user.choose("workload_id", "moe")
    user.sees("The workload moe is not used", ".side")
    user.press("Submit the scenario")
    user.sees("2 jobs after")
    user.sees("The workload moe is not used", ".warnings")
    expect(user.page.locator(".head .subject")).not_to_contain_text("moe")
    jobs = api.ok("GET", f"/v1/results/{newest(api)['id']}")["jobs"]
    fast, slow = (job["replicas"][0]["iteration_us"] / 1e3 for job in jobs)
    assert slow > 1.2 * fast
    for ms in (fast, slow):
        user.sees(f"\t{ms:.4g} ms", "[aria-label='Jobs of the scenario']")
    # The other job has the same work on NVLink.
    user.sees(f"fast-2 takes {slow:.4g} ms: {slow / fast - 1:.0%} more than the {fast:.4g} ms")
    user.audit("scenario-mnnvl")
    user.choose("job", "fast")
    events = user.page.locator("[aria-label='Events in the cluster']")
    expect(events).not_to_contain_text("fast-2")
    expect(events).to_contain_text("podcliqueset/fast")


def test_of_two_files_of_one_name_the_user_chooses(user):
    files = []
    for folder in "abc":
        Path(folder).mkdir()
        files.append(Path(folder, "jobs.yaml"))
        files[-1].write_text(f"# {folder}\n")
    start_from_files(user, files[0])
    for file, answer, kept in (
        (1, "Keep both", "ab"),
        (2, "Replace it", "cb"),
        (0, "Leave the new one out", "cb"),
    ):
        user.give("Add files", files[file])
        user.in_dialog("There is a file jobs.yaml already")
        user.press(answer)
        for index, folder in enumerate(kept):
            expect(user.field(f"file.{index}")).to_have_value(f"# {folder}\n")
    user.sees("jobs_2.yaml")


def test_a_search_lasts_through_a_delete(typist, stalled):
    for name in ("Überlast 100%", "überlast 1", "ÜBERLAST 100% too", "other"):
        stalled.ok("POST", f"/v1/runs/{stalled.submit(name=name)}/cancel")
    typist.open("/jobs", "Jobs")
    rows = typist.page.locator("tbody tr")
    typist.fill("search", "überlast 1")
    expect(rows).to_have_count(3)
    typist.fill("search", "überlast 1%")
    typist.sees("No job passes")
    typist.fill("search", "100%")
    expect(rows).to_have_count(2)
    typist.audit("jobs-search")
    typist.press("Überlast 100%")
    typist.sees("Never started")
    typist.press("Delete")
    typist.press("Delete")
    expect(typist.field("search")).to_have_value("100%")
    expect(rows).to_have_count(1)


def test_seeds_give_an_interval_or_the_reason_for_none(user, api):
    def compared(jitter):
        user.open("/workloads/llm", "A workload from a language model")
        user.fill("jitter", jitter)
        user.fill("seq_len", "512")
        user.press("Add the workload")
        user.sees("Communication")
        request = {"workload_id": newest(api, "/v1/workloads")["id"], "seeds": 3}
        a, b = (api.submit(request, pod_id=pod) for pod in ("h100-sxm", "b200-sxm"))
        for run in (a, b):
            api.until(run, "succeeded")
        user.open(f"/compare?a={a}&b={b}", "Compare")

    compared("0")
    user.sees("There is no confidence interval: the workload has no jitter", ".report")
    user.sees("Give it “Jitter”", ".report")
    expect(user.page.locator(".report")).not_to_contain_text(re.compile(r"([+-][\d.]+) to \1 "))
    compared("0.05")
    user.sees(re.compile(r"95\s% confidence: (\S+)\s% to (?!\1\s)"), ".report")


def test_the_run_form_comes_back_from_a_pod_and_an_upload_with_all_settings(typist, stalled):
    typist.open("/jobs/new", "New run")
    typist.choose("mode", "Pull")
    typist.fill("name", "mine")
    typist.press(typist.field("kind-linear"), "ArrowDown")
    typist.fill("mapping", "7, 6, 5, 4, 3, 2, 1, 0")
    typist.unfold("Advanced")
    typist.choose("engine", "Line")
    typist.fill("seeds", "3")
    typist.press("Change a copy of this pod")
    typist.is_at("New pod")
    typist.page.go_back()
    expect(typist.field("seeds")).to_have_value("3")
    typist.press("Change a copy of this pod")
    typist.fill("switches", "2")
    typist.press("Save and go back")
    typist.press("Upload a trace")
    typist.give("Choose files", EXAMPLES / "step.yaml")
    typist.press("Upload")
    typist.press("Submit the run")
    typist.is_at("mine")
    run, pod, workload = (
        newest(stalled, f"/v1/{path}") for path in ("runs", "scaleup/pods", "workloads")
    )
    expected = {"mode": "pull", "engine": "line", "seeds": 3, "mapping": [*range(8)][::-1]}
    assert (
        run["request"].items()
        >= (expected | {"pod_id": pod["id"], "workload_id": workload["id"]}).items()
    )
    assert pod["spec"]["switches"] == 2

    typist.press("Clone and modify")
    expect(typist.field("engine")).to_be_visible()
    expect(typist.field("engine")).to_have_value("line")
    typist.choose("algorithm", "switch")
    typist.is_told("algorithm", "cannot reduce", "the switch's “In-switch reduction”")
    typist.fill("seeds", "many")
    typist.is_told("seeds", "Number of seeds: ", "Give a whole number.")
    typist.audit("clone")


def test_a_cancelled_run_says_how_long_it_ran(user, api):
    run = api.submit(SLOW, name="long")
    started = datetime.fromisoformat(api.until(run, "running")["started_at"])
    user.open(f"/jobs/{run}", "long")
    eventually(lambda: datetime.now(UTC) > started + timedelta(seconds=1.5))
    api.ok("POST", f"/v1/runs/{run}/cancel")
    ran = datetime.fromisoformat(api.until(run)["finished_at"]) - started
    user.sees("Ran for", ".stages")
    shown = re.search(r"Ran for ([\d.]+) s", user.page.locator(".stages").inner_text())
    assert float(shown[1]) == pytest.approx(ran.total_seconds(), rel=0.01)


def test_names_tell_things_apart_can_be_changed_and_are_never_blank(typist, stalled, tmp_path):
    trace = write_trace(tmp_path / "first", [[collective(0, size=8)]] * 2)
    for name in ("first", "first (2)"):
        typist.open("/workloads/upload", "Upload a trace")
        typist.give("Choose a folder", trace)
        typist.press("Upload")
        typist.is_at(name)
    for title in ("first (2) on ualink-8", "first (2) on ualink-8 (2)"):
        typist.open(f"/workloads/{newest(stalled, '/v1/workloads')['id']}", "first (2)")
        typist.press("Map it and run")
        typist.press("Submit the run")
        typist.is_at(title)
    for path, listed in (("jobs", "runs"), ("workloads", "workloads")):
        thing = newest(stalled, f"/v1/{listed}")
        typist.open(f"/{path}/{thing['id']}", thing["name"])
        typist.press("Rename")
        typist.fill("name", " \N{NO-BREAK SPACE}")
        typist.press("Rename")
        typist.is_told("name", "blank")
        typist.fill("name", "better")
        typist.press("Rename")
        typist.is_at("better")
    for path, title, button in (
        ("/jobs/new", "New run", "Submit the run"),
        ("/pods/new", "New pod", "Save as a new pod"),
    ):
        typist.open(path, title)
        typist.fill("name", "  ")
        typist.is_told("name", "blank")  # as it is typed
        typist.press(button)
        typist.is_told("name", "blank")


def test_keeping_longer_never_shortens_and_the_date_is_in_sight(typist, stalled):
    run = stalled.submit(QUICK, name="kept")
    stalled.ok("POST", f"/v1/runs/{run}/cancel")

    def until(days):
        day = datetime.fromisoformat(newest(stalled)["expires_at"]).astimezone()
        assert (day - datetime.now(UTC)).days == days - 1
        return re.compile(rf"{day.day} {day:%b}\w* {day.year}")

    typist.open("/jobs", "Jobs")
    typist.sees(until(30), "tbody")
    typist.press("kept")
    typist.sees(until(30), "#page > .note")
    typist.press("Keep longer")
    typist.fill("keep_days", "5")
    typist.press("Keep")
    typist.is_told("keep_days", "would shorten", "more than 30 days")
    typist.audit("keep-longer")
    until(30)
    typist.fill("keep_days", "400")
    typist.press("Keep")
    expect(typist.page.locator("dialog")).to_have_count(0)
    typist.sees(until(400), "#page > .note")
