"""Grove's auto-MNNVL, requirement by requirement, and then as Grove is today."""

import pytest

import simcore
from support.scenario_files import (
    FORMER,
    GROUP,
    HOUR,
    MINUTE,
    S,
    claiming,
    clique,
    clique_set,
    cluster,
    compute_domain,
    conditions,
    events,
    gpu_template,
    job,
    node,
    operator,
    replica,
    scenario,
    spans,
    timeline,
)

NODES = cluster(*[4] * 8)
TODAY = operator(behavior="opt-in")


def pair(name="s", **more):
    return clique_set(name, clique("w", 2), **more)


def domains(outcome, name="s"):
    return [found["compute_domains"] for found in job(outcome, name)["replicas"]]


def members(outcome):
    return {worker["role"]: worker["compute_domain"] for worker in replica(outcome, "s")["workers"]}


def lives(outcome):
    return [
        (domain["name"], domain["created_us"], domain["deleted_us"])
        for domain in outcome["compute_domains"]
    ]


@pytest.mark.parametrize("configuration", [(), (operator(False),)])
def test_req_1_nothing_happens_unless_the_operator_enables_it(configuration):
    outcome = scenario(NODES, *configuration, pair(annotations={GROUP: "g"}))
    assert (domains(outcome), replica(outcome, "s")["transport"]) == ([[]], "infiniband")


def test_req_2_every_set_gets_nvlink_with_no_annotation():
    outcome = scenario(NODES, operator(), pair())
    assert (domains(outcome), replica(outcome, "s")["transport"]) == ([["s-0"]], "nvlink")


def test_req_3_a_heterogeneous_cluster_is_said_to_be_unsupported():
    other = timeline({"at": "1h", "add_node": node("h", 8, "r2", "NVIDIA H100")})
    (event,) = events(scenario(NODES, operator(), pair(), other), "HeterogeneousCluster")
    assert (event["time_us"], event["type"]) == (HOUR, "Warning")
    assert not events(scenario(NODES, operator(False), pair(), other), "HeterogeneousCluster")


def test_req_4_each_replica_has_one_domain_for_all_its_cliques():
    outcome = scenario(
        NODES, operator(), clique_set("s", clique("a", 1, 1), clique("b", 1, 1), replicas=3)
    )
    assert domains(outcome) == [["s-0"], ["s-1"], ["s-2"]]
    assert members(outcome) == {"a": "s-0", "b": "s-0"}
    assert [found["node_names"] for found in job(outcome, "s")["replicas"]] == [
        ["n1"],
        ["n2"],
        ["n3"],
    ]


def test_req_5_a_domain_lives_and_dies_with_its_replica():
    steps = [{"at": f"{at}h", "scale": "s", "replicas": n} for at, n in ((1, 2), (2, 1), (3, 2))]
    outcome = scenario(NODES, operator(), pair(), timeline(*steps, {"at": "4h", "delete": "s"}))
    assert lives(outcome) == [
        ("s-0", 0, 4 * HOUR),
        ("s-1", HOUR, 2 * HOUR),
        ("s-1", 3 * HOUR, 4 * HOUR),
    ]
    assert len(events(outcome, "ComputeDomainDeleteSuccessful")) == 3


def test_req_5_a_domain_outlasts_a_failed_node():
    outcome = scenario(NODES, operator(), pair(), timeline({"at": "1h", "fail_node": "n1"}))
    assert (lives(outcome), replica(outcome, "s")["node_names"]) == (
        [("s-0", 0, None)],
        ["n2", "n3"],
    )


def test_req_6_only_pods_with_gpus_as_an_extended_resource_join():
    outcome = scenario(NODES, operator(), clique_set("s", clique("gpu"), clique("cpu", 1, 0)))
    assert members(outcome) == {"gpu": "s-0", "cpu": None}


def test_req_6b_pods_with_gpus_only_by_dra_do_not_join():
    claimed = clique("dra", 1, 0, **claiming("four"))
    shared = NODES, operator(), gpu_template("four", count=4)
    assert members(scenario(*shared, clique_set("s", clique("gpu"), claimed))) == {
        "gpu": "s-0",
        "dra": None,
    }
    assert lives(scenario(*shared, clique_set("s", claimed))) == []


@pytest.mark.parametrize(
    "documents",
    [
        [operator(crd="absent")],
        [operator(False, crd="absent"), timeline({"at": "1h", "auto_mnnvl": True})],
        [operator(False, crd="absent"), compute_domain("mine")],
    ],
)
def test_req_7_without_the_crd_the_operator_exits(documents):
    with pytest.raises(
        simcore.SimcoreError, match=r"all\.yaml.*computedomains\.resource"
    ) as caught:
        scenario(pair(), *documents)
    assert caught.value.exit_status == 1


def test_req_7_a_failed_creation_is_permanent_and_the_replica_runs_without():
    steps = timeline(
        {"at": 0, "fail_compute_domain": "s", "replica": 1, "for": "1m"},
        {"at": "1h", "fail_node": "n3"},
        {"at": "2h", "update": clique_set("s", clique("w", 3), replicas=2)},
    )
    outcome = scenario(NODES, operator(), pair(replicas=2), steps)
    assert domains(outcome) == [["s-0"], []]
    found = replica(outcome, "s", 1)
    assert (found["phase"], found["gpus"], found["transport"]) == ("Running", 12, "infiniband")
    assert len(events(outcome, "ComputeDomainCreateFailed")) == 1


def test_req_7_a_name_that_is_taken_fails_too():
    outcome = scenario(NODES, operator(), compute_domain("s-0"), pair())
    assert replica(outcome, "s")["compute_domain_status"] == {"s-0": "CreateFailed"}


def test_req_8_status_and_events_show_the_feature_and_each_domain():
    failing = timeline({"at": 0, "fail_compute_domain": "s", "replica": 1})
    outcome = scenario(NODES, operator(), pair(replicas=2), failing)
    assert conditions(outcome, "s") == {
        "MNNVL": ("True", "Enabled"),
        "MNNVLDegraded": ("True", "ComputeDomainCreateFailed"),
    }
    statuses = [found["compute_domain_status"] for found in job(outcome, "s")["replicas"]]
    assert statuses == [{"s-0": "Ready"}, {"s-1": "CreateFailed"}]
    told = [(e["type"], e["reason"]) for e in outcome["events"] if "Domain" in e["reason"]]
    assert told == [
        ("Normal", "ComputeDomainCreateSuccessful"),
        ("Warning", "ComputeDomainCreateFailed"),
    ]


@pytest.mark.parametrize("annotation", [{GROUP: "none"}, {FORMER: "disabled"}])
def test_req_9_a_set_can_opt_out_and_is_then_slower(annotation):
    outcome = scenario(NODES, operator(), pair("in"), pair(annotations=annotation))
    assert (domains(outcome), conditions(outcome, "s")["MNNVL"]) == ([[]], ("False", "OptedOut"))
    assert replica(outcome, "s")["sim_time_us"] > replica(outcome, "in")["sim_time_us"]


@pytest.mark.parametrize(
    ("before", "change", "kept"),
    [
        ({}, {GROUP: "none"}, "s-{}"),
        ({}, {FORMER: "disabled"}, "s-{}"),
        ({GROUP: "g"}, {GROUP: "h"}, "s-{}-g"),
        ({GROUP: "none"}, {GROUP: None}, None),
    ],
)
def test_req_9_the_choice_is_immutable(before, change, kept):
    patch = {"metadata": {"annotations": change}, "spec": {"replicas": 4}}
    steps = timeline(
        {"at": "1h", "update": "s", "patch": patch}, {"at": "2h", "scale": "s", "replicas": 2}
    )
    outcome = scenario(NODES, operator(), pair(annotations=before), steps)
    assert domains(outcome) == [[kept.format(index)] if kept else [] for index in range(2)]
    assert job(outcome, "s")["removed_replicas"] == []
    assert "immutable" in events(outcome, "AdmissionDenied")[0]["message"]


def test_req_10_disabling_leaves_existing_sets_alone_and_new_ones_without():
    steps = timeline(
        {"at": "1h", "auto_mnnvl": False},
        {"at": "2h", "submit": pair("new")},
        {"at": "3h", "scale": "s", "replicas": 2},
        {"at": "4h", "auto_mnnvl": True},
        {"at": "5h", "scale": "new", "replicas": 2},
    )
    outcome = scenario(NODES, operator(), pair(), steps)
    assert (domains(outcome), domains(outcome, "new")) == ([["s-0"], ["s-1"]], [[], []])
    assert spans(outcome, "s") == [("Running", 0, outcome["end_us"])]


def test_today_only_named_groups_get_a_domain():
    cliques = clique("a", group="x"), clique("b", group="y"), clique("c")
    assert members(scenario(NODES, TODAY, clique_set("s", *cliques))) == {
        "a": "s-0-x",
        "b": "s-0-y",
        "c": None,
    }
    assert members(scenario(NODES, operator(), clique_set("s", *cliques)))["c"] == "s-0"


def test_today_a_failed_creation_holds_up_the_set_and_is_retried():
    failing = timeline({"at": 0, "fail_compute_domain": "s", "replica": 1, "for": "10m"})
    outcome = scenario(NODES, TODAY, pair(replicas=2, annotations={GROUP: "g"}), failing)
    assert domains(outcome) == [["s-0-g"], ["s-1-g"]]
    assert [found["started_us"] for found in job(outcome, "s")["replicas"]] == [10 * MINUTE] * 2


def test_today_an_operator_that_is_off_refuses_groups_and_manages_no_domain():
    named = {"annotations": {GROUP: "g"}}
    steps = timeline(
        {"at": "1h", "auto_mnnvl": False},
        {"at": "2h", "submit": pair("new", **named)},
        {"at": "2h", "scale": "s", "replicas": 2},
        {"at": "3h", "auto_mnnvl": True},
    )
    outcome = scenario(NODES, TODAY, pair(**named), steps)
    assert (job(outcome, "new")["phase"], job(outcome, "new")["reason"]) == (
        "Failed",
        "AdmissionDenied",
    )
    waited = replica(outcome, "s", 1)["spans"][0]
    assert (waited["reason"], waited["end_us"]) == ("ComputeDomainNotFound", 3 * HOUR)


def test_a_set_never_completes_and_its_rate_is_that_of_all_replicas(tmp_path):
    (path := tmp_path / "w.yaml").write_text(
        "{tokens: 100, ops: [{type: compute, duration_us: 500}]}"
    )
    outcome = scenario(NODES, pair(replicas=3, annotations={"simcore.io/workload": str(path)}))
    assert (job(outcome, "s")["phase"], outcome["end_us"]) == ("Running", 500)
    assert job(outcome, "s")["tokens_per_sec"] == pytest.approx(3 * 100 / 500e-6)


def test_a_sets_dead_pod_restarts_where_it_is():
    outcome = scenario(NODES, pair(), timeline({"at": "60s", "fail_worker": "s", "pod": "w-1"}))
    assert spans(outcome, "s")[1] == ("Restarting", 60 * S, 70 * S)
    assert [worker["restarts"] for worker in replica(outcome, "s")["workers"]] == [0, 1]


def test_a_set_that_opts_out_knows_the_time_of_its_twin_that_does_not():
    outcome = scenario(NODES, operator(), pair("in"), pair("out", annotations={GROUP: "none"}))
    inside, outside = (replica(outcome, name) for name in ("in", "out"))
    assert inside["mnnvl_iteration_us"] is None
    assert outside["mnnvl_iteration_us"] == inside["iteration_us"] < outside["iteration_us"]
