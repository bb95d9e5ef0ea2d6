"""Studies, plans and fabrics in the web pages."""

import json
import re
from pathlib import Path

import simcore
from simcore import presets
from simcore.client import Client
from simcore.io.documents import read_document
from simcore.service.store import accounts
from support.web_user import HOSTILE, NEEDS_BROWSER, expect, newest, visiting

pytestmark = NEEDS_BROWSER


def test_from_the_sign_in_link_to_a_recommendation_by_keyboard(browser, served, api):
    with served.store.db.write() as db:
        token = accounts.add_session(db, newest(api, "/v1/admin/keys")["id"], is_link=True)
    with visiting(browser, served.url, keyboard=True) as user:
        user.open(f"token={token}", "Try a fabric before you build it")
        user.press("Start a study")
        user.sees("3 points. Ready to submit")
        user.press("Remove pod 2")
        user.choose("pods.1.pod", "ualink-8")
        user.press("Vary a field of pod 2")
        user.fill("pods.1.vary.0", "1, 4")
        user.fill("pods.1.label", HOSTILE)
        user.choose("jobs.0.model", "llama3-8b")
        user.fill("jobs.0.gpus", "8")
        user.fill("jobs.0.global_batch", "8")
        user.fill("prices.lane", "100")
        user.fill("pods.0.prices.gpu", "$25,000")
        user.is_told("pods.1.prices.gpu", "has no “Price of a GPU”")
        user.audit("new-study")
        user.fill("pods.1.prices.gpu", "40k")
        user.press("Submit the study")
        user.is_at("Which pod for llama3-8b?")
        user.sees("Ranking", ".report")
        run = newest(api)
        assert [pod["prices"] for pod in run["request"]["study"]["pods"]] == [
            {"gpu": 25e3},
            {"gpu": 4e4},
        ]
        direct = simcore.study(run["request"]["study"], processes=1).to_dict()
        assert [pod["values"] for pod in direct["pods"]] == [
            {},
            {"link.lanes": 1},
            {"link.lanes": 4},
        ]
        assert direct.items() <= api.ok("GET", f"/v1/results/{run['id']}").items()
        user.sees(direct["pods"][direct["recommended"]]["label"], ".headline")
        user.audit("study")
        user.press("Points")
        user.sees(f"{direct['pods'][0]['cells'][0]['rate']:,.0f} tokens/s")
        user.audit("study-points")

        user.press("Share")
        link = user.field("link").input_value()
        user.audit("share")
        with user.page.expect_download() as download:
            user.press("Download the report")
        assert "What would change the answer" in download.value.path().read_text()
        user.press("Done")

        user.press("Clone and modify")
        expect(user.field("pods.1.vary.0")).to_have_value("1, 4")
        user.fill("pods.0.prices.gpu", "1")
        user.press("Submit the study")
        user.is_at("Which pod for llama3-8b? (2)")
        user.sees("h100-sxm", ".headline")
        user.press("Log")
        user.sees("3 of 3 points done already")
        user.press("Studies")
        user.sees("None yet")
        user.audit("studies")

    with visiting(browser, served.url) as colleague:
        colleague.page.goto(link)
        colleague.fill("key", served.key(api, "viewer").key)
        colleague.press("Sign in")
        colleague.is_at("Which pod for llama3-8b?")


def test_a_clone_shows_all_that_a_study_file_gave_and_needs_nothing_deleted(user, api):
    Path("w.yaml").write_text("ops: [{type: all_reduce, bytes: 1MiB}]")
    pod = {
        "pod": "UALINK-8",
        "set": {"switches": 2},
        "vary": {"link.lanes": [2, 4], "mode": ["push"]},
    }
    study = {"pods": [pod], "jobs": [{"workload": "w.yaml"}], "heatmap": ["link.lanes", "mode"]}
    with Client(str(api.base_url), api.key) as client:
        first = client.wait(client.submit(study=study | {"prices": {"gpu": 100, "lane@200": 5}}))
    user.open(f"/studies/new?clone={first.id}", "Clone of study")
    expect(user.field("pods.0.pod")).to_have_value("ualink-8")
    expect(user.field("prices.lane@200")).to_have_value("5")
    user.fill("prices.lane@200", "1.500")
    user.is_told("prices.lane@200", "could be")
    user.fill("prices.lane@200", "10")
    user.fill("pods.0.vary.0", "800, 1,600")
    user.is_told("pods.0.vary.0", "could be one number or two")
    user.fill("pods.0.vary.0", "4")
    user.press("Do not vary Data movement in pod 1")
    user.press("Drop these changes of pod 1")
    user.press("Add a model")
    user.fill("jobs.1.gpus", "1,024")
    user.fill("jobs.1.seq_len", "8k")
    user.is_told("jobs.1.gpus", "“GPUs” cannot be '1,024'", "Give a whole number")
    user.press("Remove job 2")
    user.press("Submit the study")
    user.sees("Ranking", ".report")
    (ranked,) = api.ok("GET", f"/v1/results/{newest(api)['id']}")["pods"]
    assert ranked["cost"] == 8 * 100 + 8 * 4 * 4 * 10  # GPUs; rails × lanes


def test_a_study_is_watched_cancelled_and_resumed(user, api):
    slow = {"model": "deepseek-v3", "gpus": 256, "global_batch": 4096, "effort": 1000}
    study = {"pods": ["gb200-nvl72"], "jobs": [{"workload": "all-reduce"}, slow]}
    first = api.submit({"study": study}, name="watched")
    user.open(f"/jobs/{first}", "watched")
    user.sees("1 of 2 points done")
    user.sees("Pending", "[aria-label=Points]")
    user.audit("study-running")
    user.press("Cancel the job")
    user.press("Cancel the job")
    user.sees("Not run", "[aria-label=Points]")
    user.audit("study-cancelled")
    user.press("Resume")
    user.is_at("watched (2)")
    user.press("Log")
    user.sees("1 of 2 points done already")
    api.ok("POST", f"/v1/runs/{newest(api)['id']}/cancel")


def test_a_plan_of_ones_own_model_and_a_run_of_its_best_layout(user, api):
    config = read_document(presets.model_path("llama3-8b")).data | {"num_hidden_layers": 4}
    Path("mine.json").write_text(json.dumps(config), "utf-16")
    user.open("/studies/new-plan", "New plan")
    user.fill("gpus", "1")
    user.is_told("gpus", "HBM")
    user.give("Add a model's config.json", "mine.json")
    expect(user.field("model")).to_have_value("mine.json")
    user.fill("gpus", "16")
    user.fill("global_batch", "")
    user.is_told("global_batch", "a plan needs “Global batch”")
    user.audit("new-plan")
    user.fill("global_batch", "16")
    user.press("Submit the plan")
    user.sees("were simulated", ".report")
    user.audit("plan")
    Path("mine.json").write_text(json.dumps(config))
    best = simcore.plan("h100-sxm", "mine.json", gpus=16, global_batch=16).best
    user.sees(f"{best['tokens_per_sec']:,.0f} tokens/s", ".detail")

    user.press("Run the best layout")
    user.is_at("New run")
    user.press("Submit the run")
    user.sees("Took")
    assert newest(api)["sim_time_us"] == best["sim_time_us"]

    serving = {"model": "mine", "phase": "serve", "max_tpot": "2ms", "tp": 1, "disaggregate": False}
    run = api.submit({"pod_id": "h100-sxm", "plan": serving, "files": {"mine": config}}, name="s")
    user.open(f"/jobs/{run}", "s")
    user.sees("A user can get from", ".report")
    user.audit("plan-serving")
    user.press("Clone and modify")
    expect(user.field("max_tpot")).to_have_value("2ms")
    expect(user.field("tp")).to_be_visible()
    user.choose("phase", "Prefill")  # which takes no such limit
    user.sees("Ready to submit")


def test_a_fabric_is_edited_and_drawn_and_its_run_shows_links_and_flows(browser, served, api):
    with visiting(browser, served.url, api.key, keyboard=True) as user:
        user.open("/pods/ualink-8", "ualink-8")
        user.press(user.field("use-fabric"), "Space")
        user.fill("fabric.buffer_B", "4KiB")
        user.fill("fabric.max_loads", "256")
        user.sees("Rails · buffer 4 KiB · window 256 loads", ".side")
        user.choose("fabric.topology", "Torus")
        expect(user.page.locator(".wiring .gpu")).to_have_count(8)
        user.audit("pod-torus")
        user.choose("fabric.topology", "Your own graph")
        user.fill("fabric.links", "a,b\ngpu0,left,7")
        user.is_told("fabric.links", "2: a cell lies in no column")
        wires = [f"GPU {gpu};{'left' if gpu < 4 else 'right'}" for gpu in range(8)]
        Path("wires.csv").write_text("\r\n".join(["A;B", *wires, "", "left;right"]), "utf-16")
        user.give("Load a table of wires", "wires.csv")
        user.sees("8 GPUs and 2 switches", ".side")
        user.audit("pod-graph")
        user.press("Save and run…")
        user.is_at("New run")
        expect(user.field("flows")).to_be_checked()
        user.choose("workload_id", "all-to-all")
        user.press("Submit the run")
        user.sees(re.compile("(left → right|right → left) is busy"), ".report")
        assert len(newest(api)["pod"]["fabric"]["links"]) == 9
        user.sees("longest of 16 transfers", ".panels")  # four GPUs to four
        user.press(other := user.page.locator("[aria-label='The most loaded links'] a").last)
        user.sees(other.inner_text(), ".panels")
        strokes = "all => all.map(path => getComputedStyle(path).stroke)"
        assert len(set(user.page.locator(".viewer a path").evaluate_all(strokes)) - {"none"}) > 1
        user.audit("result-fabric")
        user.open("/pods", "Pods")
        user.press("ualink-8 copy")
        expect(user.field("fabric.links")).to_have_value(re.compile(r"^a,b\n[\s\S]*left,right$"))
