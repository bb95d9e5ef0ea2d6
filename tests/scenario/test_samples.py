"""Real manifests, against what was counted from them independently."""

import json

import pytest

import simcore
from support import ROOT
from support.scenario_files import operator, text_of

DATA = ROOT.parent / "shared" / "data" / "manifests"
FACTS = json.loads((DATA / "facts.json").read_text()) if DATA.exists() else {}

pytestmark = pytest.mark.skipif(not FACTS, reason="needs ../shared/data/manifests")


def played(name, *more):
    files = (DATA / file for file in (name, *FACTS[name].get("needs", ())))
    return simcore.run_scenario(
        *files, texts={"more.yaml": text_of(*more)} if more else {}
    ).to_dict()


@pytest.mark.parametrize("name", FACTS)
def test_every_manifest_runs_and_matches_its_facts(name):
    outcome = played(name)
    assert outcome["errors"] == []
    for job, facts in zip(outcome["jobs"], FACTS[name]["jobs"], strict=True):
        assert (job["name"], job["kind"]) == (facts["name"], facts["kind"])
        assert job["phase"] == ("Running" if job["kind"].endswith("Set") else "Succeeded")
        sizes = [(replica["gpus"], len(replica["workers"])) for replica in job["replicas"]]
        assert sizes == [(facts["gpus_per_replica"], facts["pods_per_replica"])] * facts["replicas"]


@pytest.mark.parametrize("behavior", ["automatic", "opt-in"])
def test_the_domains_are_those_that_the_facts_name(behavior):
    def members(name):
        (job,) = played(f"grove/mnnvl-{name}.yaml", operator(behavior=behavior))["jobs"]
        return {
            domain: {
                worker["role"]
                for worker in replica["workers"]
                if worker["compute_domain"] == domain
            }
            for replica in job["replicas"]
            for domain in replica["compute_domains"]
        }

    mix = {"default": "sa1 p1", "train": "sa2 p4", "infer": "p2", "batch": "p5", "solo": "p8"}
    assert members("comprehensive-mix") == {
        f"mnnvl-mix-0-{group}": set(roles.split()) for group, roles in mix.items()
    }
    assert members("cpu-with-annotation") == {"mnnvl-cpu-with-annotation-0-default": {"gp"}}
    assert members("two-groups").keys() == {
        f"mnnvl-two-groups-{index}-{group}" for index in (0, 1) for group in ("default", "train")
    }
    assert len(members("comprehensive-bare")) == (behavior == "automatic")
