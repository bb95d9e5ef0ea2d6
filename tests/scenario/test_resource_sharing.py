"""Grove's shared claims."""

import pytest

import simcore
from simcore.bindings.stripping import strip_scenario
from simcore.errors import InputError
from support.scenario_files import (
    clique,
    clique_set,
    cluster,
    compute_domain,
    gpu_template,
    replica,
    scenario,
    text_of,
)

TWO_GPUS = [{"name": "gpus", "templateSpec": gpu_template("gpus", count=2)["spec"]}]


def sharing(level, scope, replicas=1, **entry):
    """Clique `a` has two pods, and each of a group's two replicas one `b` and two `c`."""
    shared = {level: {"resourceSharing": [{"name": "gpus", "scope": scope, **entry}]}}
    group = {"name": "g", "cliqueNames": ["b", "c"], "replicas": 2, **shared.get("group", {})}
    return clique_set(
        "s",
        *(clique("a", 2, 0), clique("b", 1, 0), clique("c", 2, 0) | shared.get("clique", {})),
        replicas=replicas,
        podCliqueScalingGroups=[group],
        resourceClaimTemplates=TWO_GPUS,
        **shared.get("set", {}),
    )


@pytest.mark.parametrize(
    ("level", "scope", "only", "claims", "together"),
    [
        ("clique", "PerReplica", None, 4, []),
        ("clique", "AllReplicas", None, 2, ["g-0-c", "g-1-c"]),
        ("group", "PerReplica", None, 2, ["g-0", "g-1"]),
        ("group", "AllReplicas", None, 1, ["g"]),
        ("group", "PerReplica", {"childCliqueNames": ["c"]}, 2, ["g-0-c", "g-1-c"]),
        ("set", "PerReplica", None, 1, [""]),
        ("set", "AllReplicas", {"childScalingGroupNames": ["g"]}, 1, ["g"]),
        ("set", "PerReplica", {"childCliqueNames": ["none"]}, 0, []),
    ],
)
def test_a_claim_counts_once_and_its_pods_share_a_node(level, scope, only, claims, together):
    documents = cluster(2, 2, 2, 2), sharing(level, scope, filter=only)
    outcome = scenario(*documents)
    found = replica(outcome, "s")
    assert (found["phase"], found["gpus"], found["pods"]) == ("Running", 2 * claims, 8)
    for prefix in together:
        pods = [pod for pod in found["workers"] if pod["pod"].startswith(f"s-0-{prefix}")]
        assert len({pod["node"] for pod in pods}) == 1
        assert sum(len(pod["gpu_ids"]) for pod in pods) == 2
    stripped = strip_scenario({"all.yaml": text_of(*documents)})
    assert simcore.run_scenario(texts=stripped).to_dict() == outcome


def test_the_set_s_own_template_hides_another_unless_a_namespace_is_named():
    outer = gpu_template("gpus", count=3)
    assert replica(scenario(outer, sharing("set", "PerReplica")), "s")["gpus"] == 2
    named = sharing("set", "PerReplica", namespace="default")
    assert replica(scenario(outer, named), "s")["gpus"] == 3


def test_a_shared_channel_joins_its_compute_domain():
    entry = {"name": "rack-channel", "scope": "PerReplica"}
    served = clique_set("s", clique("a", 2) | {"resourceSharing": [entry]})
    assert replica(scenario(compute_domain("rack"), served), "s")["transport"] == "nvlink"


@pytest.mark.parametrize(
    ("served", "cause"),
    [
        (sharing("set", "AllReplicas", replicas=2), "replicas would share these GPUs"),
        (sharing("clique", "PerReplica", name="other"), "GPU count is unknown"),
        (sharing("group", "PerPod"), "AllReplicas, PerReplica"),
    ],
)
def test_refusals(served, cause):
    with pytest.raises(InputError, match=cause):
        scenario(served)
