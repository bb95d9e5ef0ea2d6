"""Random scenarios, audited from their output and their manifests alone."""

import copy
import functools
import random
from collections import Counter, defaultdict

import pytest

import simcore
from support.scenario_files import (
    GROUP,
    claiming,
    clique,
    clique_set,
    cluster,
    compute_domain,
    mpijob,
    node,
    operator,
    priority_class,
    quota,
    runtime,
    text_of,
    timeline,
    trainjob,
)

SEEDS = range(80)


def invent(seed):
    """The files, each namespace's quota, and the sizes that each job's base gang ever has."""
    rng = random.Random(seed)
    pick = rng.choice
    nodes = [
        node(f"n{n}", pick([2, 4, 4, 8]), pick("ab"), pool=pick("xy"))
        for n in range(rng.randint(3, 8))
    ]
    quotas = {"lab": rng.randint(4, 16), "prod": rng.randint(8, 32)}
    jobs, steps, sizes = [], [], {}

    def step(**what):
        steps.append({"at": f"{rng.randrange(60, 300, 10)}m", **what})

    for index in range(rng.randint(4, 10)):
        name, count, gpus = f"j{index}", rng.randint(1, 3), pick([1, 2, 2, 4])
        where = {"namespace": pick(["default", "lab", "prod"])}
        runs, kind = f"{rng.randrange(20, 200, 10)}m", pick(["mpi", "train", "set"])
        if kind == "set":
            groups = [{"name": "g", "cliqueNames": ["b"], "replicas": 3, "minAvailable": 1}]
            cliques = clique("a", count, gpus), clique("b", 2, 1, pick([None, "x", "none"]))
            notes = pick([{}, {}, {GROUP: "none"}, {GROUP: "y"}])
            jobs.append(
                clique_set(
                    name, *cliques, podCliqueScalingGroups=groups, annotations=notes, **where
                )
            )
            sizes[name] = {count + 2}
            step(scale=name, replicas=rng.randint(1, 3))
            step(fail_compute_domain=name, **{"for": "30m"})
        elif kind == "train":
            jobs.append(trainjob(name, count, gpus, runs=runs, runtime="retries", **where))
            sizes[name] = {count, count + 1}
            step(scale=name, replicas=count + 1)
        else:
            pod = pick([{}, {"nodeSelector": {"pool": "x"}}, claiming(f"{pick('uv')}-channel")])
            policy = {"clean": pick(["None", "All", "All"]), "priority": pick([None, "high"])}
            policy |= {"restart": pick(["Never", "OnFailure"]), "activeDeadlineSeconds": 14400}
            jobs.append(mpijob(name, count, gpus, runs=runs, pod=pod, **policy, **where))
            sizes[name] = {count + 1}
            step(suspend=name)
            step(resume=name)
        step(fail_worker=name)
        steps.append({"at": f"{rng.randrange(0, 60, 10)}m", "submit": name})
        steps += [{"at": f"{rng.randrange(300, 400, 10)}m", "delete": name}] * (rng.random() < 0.5)
    step(fail_node="n0", **{"for": "40m"})
    step(fail_node="n1")
    step(add_node="n2")
    step(auto_mnnvl=rng.random() < 0.5)
    settings = [quota(*limit) for limit in quotas.items()] + [compute_domain(name) for name in "uv"]
    settings += (
        operator(True, pick(["automatic", "opt-in"])),
        priority_class("high", 9),
        runtime("retries", 1),
    )
    files = {
        "cluster.json": [cluster(*nodes)],
        "settings.yaml": settings,
        "when.yaml": [timeline(*steps)],
    }
    files |= {"even.yaml": jobs[::2], "odd.yaml": jobs[1::2]}
    gpus = {described["id"]: described["gpus"]["count"] for described in nodes}
    return {name: text_of(*documents) for name, documents in files.items()}, gpus, quotas, sizes


@functools.cache
def played(seed):
    texts, *facts = invent(seed)
    return simcore.run_scenario(texts=texts).to_dict(), *facts


def placed_pods(outcome):
    for job in outcome["jobs"]:
        for number, replica in enumerate(job["replicas"] + job["removed_replicas"]):
            for pod in replica["workers"] + replica["earlier_workers"]:
                if pod["node"]:
                    yield job, number, pod


def audit(outcome, gpus, quotas, sizes):
    """The names of the rules that are broken."""
    broken, pods = set(), list(placed_pods(outcome))
    for now in {pod["start_us"] for _, _, pod in pods}:
        given, domains, used = Counter(), defaultdict(set), Counter()
        for job, _, pod in pods:
            if pod["start_us"] <= now and (pod["end_us"] is None or now < pod["end_us"]):
                given.update((pod["node"], gpu) for gpu in pod["gpu_ids"])
                used[job["namespace"]] += len(pod["gpu_ids"])
                if pod["compute_domain"]:
                    domains[pod["node"]].add((job["namespace"], pod["compute_domain"]))
        if any(count > 1 or gpu >= gpus[name] for (name, gpu), count in given.items()):
            broken.add("gpu")
        if any(len(names) > 1 for names in domains.values()):
            broken.add("domain")
        if any(used[namespace] > most for namespace, most in quotas.items()):
            broken.add("quota")
    gangs = Counter(
        (job["name"], number, pod["gang"], pod["start_us"]) for job, number, pod in pods
    )
    if any(
        count not in ({2} if gang else sizes[name]) for (name, _, gang, _), count in gangs.items()
    ):
        broken.add("gang")
    return broken


@pytest.mark.parametrize("seed", SEEDS)
def test_no_gpu_twice_no_node_in_two_domains_no_gang_in_part_and_no_quota_passed(seed):
    assert audit(*played(seed)) == set()


@pytest.mark.parametrize("seed", SEEDS[:15])
def test_the_same_files_in_any_order_give_the_same_output(seed):
    texts = list(invent(seed)[0].items())
    random.Random(seed).shuffle(texts)
    assert simcore.run_scenario(texts=dict(texts)).to_dict() == played(seed)[0]


def test_the_scenarios_press_on_every_rule():
    jobs = [job for seed in SEEDS for job in played(seed)[0]["jobs"]]
    waits = Counter(
        span["reason"] for job in jobs for replica in job["replicas"] for span in replica["spans"]
    )
    assert (
        min(
            waits[reason]
            for reason in ("InsufficientGPUs", "QuotaExceeded", "ComputeDomainConflict")
        )
        > 10
    )


@pytest.mark.parametrize(
    ("rule", "change"),
    [
        ("gpu", lambda pod, index: {"gpu_ids": [0]}),
        ("domain", lambda pod, index: {"compute_domain": f"d{index}"}),
        ("gang", lambda pod, index: {"start_us": pod["start_us"] + index}),
        ("quota", lambda pod, index: {"gpu_ids": list(range(40))}),
    ],
)
def test_the_audit_catches_planted_faults(rule, change):
    outcome, *facts = copy.deepcopy(played(0))
    for index, (_, _, pod) in enumerate(list(placed_pods(outcome))):
        pod |= change(pod, index)
    assert rule in audit(outcome, *facts)
