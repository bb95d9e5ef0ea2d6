"""Real manifests, against the facts recorded beside them."""

import json

import pytest

from simcore.bindings.kubernetes import Manifests, load_documents
from simcore.errors import InputError
from support import ROOT

DATA = ROOT.parent / "shared" / "data" / "manifests"
if not DATA.is_dir():
    pytest.skip("no sample manifests in ../shared/data/manifests", allow_module_level=True)
FACTS = json.loads((DATA / "facts.json").read_text())
COUNTS = ("name", "kind", "replicas", "gpus_per_replica", "pods_per_replica")


def read(*names):
    return Manifests(load_documents(DATA / name for name in names))


def job(name):
    (only,) = read(name, *FACTS[name].get("needs", ())).jobs
    return only


def test_every_file_has_facts():
    assert {path.relative_to(DATA).as_posix() for path in DATA.rglob("*.yaml")} == set(FACTS)


@pytest.mark.parametrize("name", FACTS)
def test_the_counts_match_in_either_order(name):
    files = [name, *FACTS[name].get("needs", ())]
    for order in (files, files[::-1]):
        found = [{key: getattr(job, key) for key in COUNTS} for job in read(*order).jobs]
        assert found == FACTS[name]["jobs"]


def test_all_files_can_be_read_together():
    assert len(read(*FACTS).jobs) == sum(len(facts["jobs"]) for facts in FACTS.values())


@pytest.mark.parametrize(
    ("name", "missing"),
    [
        ("mpijob/dra-only-gb200-nccl-test.yaml", "unknown.*4gpu-8nic.*compute-domain-channel"),
        ("trainjob/lammps-train-gpus.yaml", "ClusterTrainingRuntime flux-distributed"),
    ],
)
def test_a_file_without_those_it_needs_says_what_is_missing(name, missing):
    with pytest.raises(InputError, match=missing):
        read(name)


@pytest.mark.parametrize(
    ("name", "ranks", "stated", "domain"),
    [
        ("mpijob/v1-tensorflow-benchmarks.yaml", 2, 2, None),
        ("mpijob/nccl-test-erdma.yaml", 4, 4, None),
        ("mpijob/dra-only-gb200-nccl-test.yaml", 64, None, "nccl-test-compute-domain"),
        ("trainjob/lammps-train-gpus.yaml", 2, None, None),
        ("computedomain/gb200-nvl72-nccl-tests.yaml", 72, 72, "eks-nccl-test-compute-domain"),
        ("computedomain/nvbandwidth-test-job.yaml", 8, 8, "nvbandwidth-test-compute-domain"),
    ],
)
def test_ranks_and_domains(name, ranks, stated, domain):
    found = job(name)
    assert (found.ranks, found.stated_ranks, found.pods[-1].compute_domain) == (
        ranks,
        stated,
        domain,
    )


def test_the_notes_on_mpijobs():
    rack = job("computedomain/gb200-nvl72-nccl-tests.yaml")
    assert (rack.retries.limit, rack.pods[1].in_one_clique) == (20, True)
    assert "all_reduce_perf -b 8 -e 16G -f 2 -g 1" in " ".join(rack.commands[0])
    assert job("computedomain/nvbandwidth-test-job.yaml").launcher_waits
    assert job("mpijob/v1-tensorflow-benchmarks.yaml").clean_up == "Running"
    workers = job("mpijob/dra-only-gb200-nccl-test.yaml").pods[1]
    assert (workers.extended_gpus, workers.claimed_gpus, workers.one_per_node) == (0, 4, True)
    (note,) = read("mpijob/nccl-test-erdma.yaml").warnings
    assert "ResourceClaimTemplate erdma" in note
    (domain,) = read("computedomain/nccl-test-compute-domain.yaml").compute_domains
    assert domain.num_nodes == 0


@pytest.mark.parametrize(
    ("name", "groups"),
    [
        ("comprehensive-bare", {None: "gpu"}),
        ("cpu-with-annotation", {"default": "gp"}),
        ("two-groups", {"default": "g1", "train": "g2"}),
        (
            "comprehensive-mix",
            {"default": "sa1 p1", "train": "sa2 p4", "infer": "p2", "batch": "p5", "solo": "p8"}
            | {"none": "sa3 p3 p6 p7 p9"},
        ),
    ],
)
def test_the_mnnvl_groups_of_gpu_cliques(name, groups):
    found = {p.role: p.mnnvl_group for p in job(f"grove/mnnvl-{name}.yaml").pods if p.gpus}
    assert found == {role: group for group, roles in groups.items() for role in roles.split()}


def test_the_notes_on_sets():
    ordered = job("grove/simple3-explicit-startup-order.yaml")
    assert [(gang.suffix, gang.pod_count) for gang in ordered.gangs] == [("", 17), ("sga-0", 6)]
    after = {pods.role: " ".join(pods.starts_after) for pods in ordered.pods}
    assert after == {"pca": "", "pcb": "pca", "pcc": "pca", "pcd": "pcb pcc", "pce": "pcb pcc"}
    old = read("grove/podgangset-nim-llm-multinode.yaml")
    assert [(p.role, p.gpus) for p in old.jobs[0].pods] == [("leader", 1), ("worker", 1)]
    assert old.jobs[0].origin.document == 8
    assert "3 ConfigMap" in old.warnings[0]
