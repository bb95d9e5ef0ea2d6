"""The timeline document, and what it refuses."""

import pytest

import simcore
from support.scenario_files import (
    HOUR,
    MINUTE,
    S,
    clique,
    clique_set,
    cluster,
    job,
    mpijob,
    node,
    scenario,
    text_of,
    timeline,
)

FILES = cluster(4, 4), mpijob("train", 1), clique_set("serve", clique("w"))


@pytest.mark.parametrize(
    ("written", "time_us"),
    [
        (0, 0),
        ("90s", 90 * S),
        ("2H", 2 * HOUR),
        ("1h30m", 90 * MINUTE),
        ("1.5 min", 90 * S),
        ("500ms", S / 2),
        ("2d", 48 * HOUR),
    ],
)
def test_times(written, time_us):
    outcome = scenario(*FILES, timeline({"At": written, "Submit": "train"}))
    assert job(outcome, "train")["submitted_us"] == time_us


def test_steps_go_by_time_and_a_deleted_job_can_come_again():
    outcome = scenario(
        *FILES, timeline({"at": "2h", "submit": "train"}, {"at": "30m", "delete": "mpijob/train"})
    )
    lives = [
        (found["phase"], found["finished_us"])
        for found in outcome["jobs"]
        if found["name"] == "train"
    ]
    assert lives == [("Deleted", 30 * MINUTE), ("Succeeded", 3 * HOUR)]


def test_a_node_of_the_files_can_be_held_back():
    outcome = scenario(cluster(4, 4), mpijob("a", 2), timeline({"at": "1h", "add_node": "n2"}))
    assert job(outcome, "a")["started_us"] == HOUR


def test_a_step_that_comes_too_late_says_so():
    outcome = scenario(*FILES, timeline({"at": "2h", "fail_worker": "train"}))
    assert any("does nothing: train has succeeded" in warning for warning in outcome["warnings"])


def test_until_stops_the_scenario_and_says_what_it_left_out():
    outcome = scenario(*FILES, timeline({"at": "2h", "delete": "serve"}), until="10m")
    assert (outcome["end_us"], job(outcome, "train")["phase"]) == (10 * MINUTE, "Running")
    index = outcome["warnings"].index("`until` leaves out the timeline's last 1 step.")
    assert outcome["warning_codes"][index] == {"code": "STOPPED_EARLY", "params": {"steps": 1}}
    assert len(outcome["warning_codes"]) == len(outcome["warnings"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{at: 90, delete: train}", r"timeline\[0\]\.at: '90' is not a time"),
        ("{at: -5s, delete: train}", "not a time from zero on"),
        ("{at: 5 weeks, delete: train}", "'weeks' is not a unit"),
        ("{at: 99999d, delete: train}", "limit of 3650 days"),
        ("{at: '${WHEN}', delete: train}", "unrendered template"),
        ("{delete: train}", r"\.at: this is missing"),
        ("{at: 1s}", "does nothing"),
        ("delete train", "not a section"),
        ("{at: 1s, delet: train}", "Did you mean delete"),
        ("{at: 1s, delete: train, scale: serve}", "both delete and scale"),
        ("{at: 1s, delete: train, replicas: 2}", "replicas: there is no such key"),
        ("{at: 1s, delete: trian}", "Did you mean train"),
        ("{at: 1s, delete: [train]}", "is not text"),
        ("{at: 1s, scale: serve}", "replicas: this is missing"),
        ("{at: 1s, scale: serve, replicas: 1.5}", "not a whole number"),
        ("{at: 1s, scale: train, replicas: 0}", r"Worker\.replicas: 0 is out of range"),
        ("{at: 1s, suspend: serve}", "Scale it to 0"),
        ("{at: 1s, update: serve}", "patch: this is missing"),
        ("{at: 1s, update: serve, patch: {metadata: {name: x}}}", "name cannot change"),
        ("{at: 1s, submit: {kind: Pod, apiVersion: v1}}", "is not a job"),
        ("{at: 1s, fail_node: n9}", "no node 'n9' by then"),
        ("{at: 1s, fail_node: n1, for: 0s}", "cannot last no time"),
        ("{at: 1s, add_node: n9}", "no file describes"),
        ("{at: 1s, add_node: {id: n1, gpus: {count: 4}}}", "is in the cluster by then"),
        ("{at: 1s, add_node: {id: n3, gpus: {count: -4}}}", r"gpus\.count"),
        ("{at: 1s, fail_worker: train, pod: worker-7}", "Choose from train-worker-0"),
        ("{at: 1s, fail_compute_domain: train}", "Name a PodCliqueSet"),
        ("{at: 1s, auto_mnnvl: maybe}", "true or false"),
        ("{at: 1s, scale: serve, replicas: 2}\n- {at: 2s, submit: serve}", "not submitted by then"),
    ],
)
def test_a_bad_step_is_refused_with_its_line(text, message):
    texts = {"jobs.yaml": text_of(*FILES), "t.yaml": f"version: 1\ntimeline:\n- {text}"}
    with pytest.raises(simcore.InputError, match=rf"(?s)^t\.yaml:3.*{message}"):
        simcore.run_scenario(texts=texts)


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ([{"version": 2, "timeline": [], "new": 1}], "Upgrade simcore"),
        ([{"version": 1, "events": []}], "a timeline the key `timeline`"),
        ([timeline(*[{"at": "1s", "resume": "train"}] * 10_001)], "limit of 10,000"),
        (
            [mpijob("train", 1, namespace="b"), timeline({"at": 0, "delete": "train"})],
            "mpijob/b/train",
        ),
        (
            [timeline({"at": "1s", "fail_node": "x"}, {"at": "2s", "add_node": node("x")})],
            "by then",
        ),
    ],
)
def test_a_bad_timeline_is_refused(documents, message):
    with pytest.raises(simcore.InputError, match=message):
        scenario(*FILES, *documents)
