"""Which GPUs a job is simulated on."""

import pytest

from simcore.errors import InputError
from support.scenario_files import (
    claiming,
    cluster,
    gpu_template,
    job,
    mpijob,
    node,
    replica,
    scenario,
    text_of,
)

L40S = node("n1", model="NVIDIA L40S")


def test_a_gpu_without_a_preset_is_refused_unless_a_pod_is_given(simrun, tmp_path):
    (tmp_path / "all.yaml").write_text(text_of(cluster(L40S), mpijob("a", 1)))
    refused = simrun("scenario", "all.yaml")
    assert refused.status == 2
    for part in ("all.yaml:", "n1", "NVIDIA L40S", "--pod"):
        assert part in refused.err
    assert job(scenario(cluster(L40S), mpijob("a", 1), pod="h100-sxm"), "a")["phase"] == "Succeeded"


def test_a_known_gpu_does_not_stand_for_an_unknown_one_in_its_node():
    mixed = node("n1") | {"gpus": {"count": 4, "modelNames": ["A100 PCIe", "V100-SXM2"]}}
    with pytest.raises(InputError, match="V100-SXM2"):
        scenario(cluster(mixed), mpijob("a", 1))


def test_an_unknown_gpu_that_no_job_uses_does_no_harm():
    kept_off = mpijob("a", 1, pod={"nodeSelector": {"pool": "big"}})
    outcome = scenario(cluster(L40S, node("n2", pool="big")), kept_off)
    assert replica(outcome, "a")["node_names"] == ["n2"]


@pytest.mark.parametrize(
    "label",
    [
        "node.kubernetes.io/instance-type",
        "nvidia.com/gpu.product",
        "cloud.google.com/gke-accelerator",
    ],
)
def test_only_a_chosen_pod_stands_for_the_machines_that_a_job_selects(label):
    picky = mpijob("a", 1, pod={"nodeSelector": {label: "theirs"}})
    assert "with `pod`" in scenario(picky)["errors"][0]["remediation"]
    assert scenario(cluster(4), picky, pod="h100-sxm")["errors"]
    outcome = scenario(picky, pod="h100-sxm")
    assert job(outcome, "a")["phase"] == "Succeeded"
    assert f"The nodes of h100-sxm are taken to match {label}=theirs." in outcome["warnings"]


def test_a_claim_on_amd_s_gpus_gets_amd_s():
    documents = (
        gpu_template("t", deviceClassName="gpu.amd.com"),
        mpijob("a", 1, 0, pod=claiming("t")),
    )
    assert scenario(*documents)["cluster"]["name"] == "mi300x"
    assert "offers amd.com/gpu" in scenario(cluster(4), *documents)["errors"][0]["message"]
