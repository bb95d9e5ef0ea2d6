"""Before a job's work and after it: start-up, and the time to live."""

import pytest

from simcore.errors import InputError
from support import scenario_files as f
from support.scenario_files import HOUR, MINUTE

STARTUP = "simcore.io/startup"


def ordered(style="Explicit", **annotations):
    cliques = [f.clique(name) for name in ("store", "model", "router")]
    cliques[1]["annotations"] |= {STARTUP: "5m"} if annotations else {}
    cliques[2]["spec"]["startsAfter"] = ["model"]
    style = f"CliqueStartupType{style}"
    return f.clique_set("serve", *cliques, annotations=annotations, cliqueStartupType=style)


@pytest.mark.parametrize(("style", "minutes"), [("AnyOrder", 5), ("Explicit", 6), ("InOrder", 7)])
def test_a_set_is_ready_after_its_longest_chain(style, minutes):
    outcome = f.scenario(ordered(style, **{STARTUP: "1m"}))
    assert f.spans(outcome, "serve")[0] == ("Pending", 0, minutes * MINUTE)
    assert f.job(outcome, "serve")["started_us"] == minutes * MINUTE


def test_pods_hold_their_gpus_as_they_start():
    documents = f.cluster(4, 4, 4), ordered(**{STARTUP: "1m"}), f.mpijob("late", 1)
    jobs = f.scenario(*documents, until="2m")["jobs"]
    assert [(found["phase"], found["reason"]) for found in jobs] == [
        ("Pending", "PodInitializing"),
        ("Pending", "InsufficientGPUs"),
    ]


def test_an_order_without_times_is_said_to_delay_nothing():
    assert any(STARTUP in warning for warning in f.scenario(ordered())["warnings"])


@pytest.mark.parametrize(("launcher", "minutes"), [("AtStartup", 2), ("WaitForWorkersReady", 4)])
def test_an_mpijob_starts_up(launcher, minutes):
    job = f.mpijob("a", 1, launcher=launcher)
    job["metadata"]["annotations"][STARTUP] = "2m"
    assert f.job(f.scenario(job), "a")["finished_us"] == HOUR + minutes * MINUTE


def test_a_start_up_needs_its_unit():
    with pytest.raises(InputError, match=r"simcore\.io/startup.*unit"):
        f.scenario(ordered(**{STARTUP: "90"}))


def holding(version, *more):
    first = f.mpijob("first", 1, clean="None", ttlSecondsAfterFinished=600)
    first["apiVersion"] = f"kubeflow.org/{version}"
    return f.scenario(f.cluster(4), first, f.mpijob("second", 1), *more)


def test_the_time_to_live_frees_the_workers_of_v1():
    outcome = holding("v1", f.timeline({"at": "5h", "delete": "first"}))
    first, second = outcome["jobs"]
    assert first["phase"] == "Succeeded"
    assert first["deleted_us"] == second["started_us"] == HOUR + 10 * MINUTE


def test_that_of_v2beta1_frees_none_and_says_so():
    outcome = holding("v2beta1")
    assert f.job(outcome, "second")["phase"] == "Pending"
    assert "ttlSecondsAfterFinished: in v2beta1 this frees no" in outcome["warnings"][0]
