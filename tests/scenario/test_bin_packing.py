"""Placement finds a fit wherever there is one."""

import random
from itertools import product

import pytest

from simcore.cluster.jobs import CLIQUE_LABEL, HOST_LABEL, Packing, PodSet, Requirement
from simcore.cluster.nodes import Node
from simcore.scenario import gang_placement
from simcore.scenario.gang_placement import Ask, place
from simcore.scenario.state import Host
from support import scenario_files as f


def threes_and_twos():
    """On two nodes of 7, only 3 + 2 + 2 on each fits."""
    return f.clique_set("tight", f.clique("big", 2, 3), f.clique("small", 4, 2))


def test_a_tight_fit_of_mixed_pods_runs():
    outcome = f.scenario(f.cluster(7, 7), threes_and_twos())
    assert (outcome["errors"], f.job(outcome, "tight")["phase"]) == ([], "Running")


def test_a_tight_fit_in_one_rack_comes_before_two_racks():
    nodes = f.node("a", 7), f.node("b", 7), f.node("c", 8, rack="r2")
    outcome = f.scenario(f.cluster(*nodes), f.operator(), threes_and_twos())
    assert f.replica(outcome, "tight")["transport"] == "nvlink"


def test_a_search_that_gives_up_does_not_say_never(monkeypatch):
    monkeypatch.setattr(gang_placement, "_WORK_BUDGET", 2)
    outcome = f.scenario(f.cluster(7, 7), threes_and_twos())
    assert (outcome["errors"], f.job(outcome, "tight")["phase"]) == ([], "Pending")
    assert "gave up" in outcome["warnings"][-1]


def test_a_large_gang_that_just_misses_is_proved_to():
    """Each pod of 5 has a node of 8 to itself, and the other 20 nodes take 40 pods of 4."""
    big = f.clique_set("big", f.clique("fives", 80, 5), f.clique("fours", 41, 4))
    (error,) = f.scenario(f.cluster(*[8] * 100), big)["errors"]
    assert "can never run" in error["message"]


def is_allowed(seats):
    for host in {host for _, host in seats}:
        asks = [ask for ask, chosen in seats if chosen is host]
        if (
            sum(ask.pods.gpus for ask in asks) > len(host.free)
            or len({host.domain, *(ask.domain for ask in asks)} - {None}) > 1
            or any(ask.pods.one_per_node and asks.count(ask) > 1 for ask in asks)
            or not all(ask.pods.accepts(host.node.labels) for ask in asks)
        ):
            return False
    ties = {
        (packing, host.node.labels[packing.label])
        for ask, host in seats
        for packing in ask.pods.packing
    }
    return len(ties) == len(dict(ties))


def random_host(draw, name):
    rack = draw.choice("xxy")
    labels = {HOST_LABEL: name, CLIQUE_LABEL: rack, "pool": draw.choice("ab")}
    host = Host.empty(Node(name, draw.randint(3, 8), clique=rack, labels=labels))
    host.domain = draw.choice([None] * 6 + [("default", "one")])
    return host


def random_ask(draw, role):
    pods = PodSet(
        role,
        draw.randint(1, 2),
        draw.randint(int(role != "c"), 4),
        node_terms=draw.choice([()] * 4 + [((Requirement("pool", "In", ("a",)),),)]),
        packing=draw.choice([(), (), (Packing(CLIQUE_LABEL),), (Packing(HOST_LABEL, role),)]),
        one_per_node=draw.random() < 0.15,
    )
    return Ask.of(pods, draw.choice([None, None, ("default", "one"), ("default", "two")]))


@pytest.mark.parametrize("greedy", [True, False])
def test_it_agrees_with_trying_every_assignment(monkeypatch, greedy):
    if not greedy:  # which leaves few cases to the search
        monkeypatch.setattr(gang_placement._Attempt, "pack", lambda *_: False)
    draw, fits = random.Random(1), 0
    for _ in range(500):
        hosts = [random_host(draw, name) for name in "pqr"]
        asks = [random_ask(draw, role) for role in "abc"]
        pods = [ask for ask in asks for _ in range(ask.pods.count)]
        every = (
            list(zip(pods, chosen, strict=True)) for chosen in product(hosts, repeat=len(pods))
        )
        found = place(asks, hosts)
        assert (found is not None) == any(map(is_allowed, every))
        if found:
            fits += 1
            assert [len(found[ask]) for ask in asks] == [ask.pods.count for ask in asks]
            assert is_allowed([(ask, host) for ask in asks for host in found[ask]])
    assert 100 < fits < 400
