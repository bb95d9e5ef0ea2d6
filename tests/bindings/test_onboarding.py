import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import simcore
from simcore.bindings import onboarding
from simcore.cluster import gpu_models
from simcore.errors import InputError, LimitError, SimcoreError
from simcore.io.documents import Document, parse_document
from support import ROOT

SPECIFICATION = ROOT.parent / "shared" / "requirements" / "cluster-onboarding.md"
RACK = simcore.load_pod("gb200-nvl72")


def node(name="a", count=8, model="NVIDIA H100 80GB HBM3", mbps=3_200_000, **more):
    return {
        "id": name,
        "gpus": {"count": count, "modelNames": [model]},
        "network": {"interfaces": 8, "txBandwidth": mbps, "rxBandwidth": mbps},
    } | more


def cluster(*nodes, **more):
    return {"id": "west", "nodes": {"count": len(nodes), "nodeData": list(nodes)}} | more


def envelope(values):
    return {"header": {"templateUri": "Parser/V1"}, "body": {"spec": {"values": values}}}


def document(data):
    return parse_document(data if isinstance(data, str) else json.dumps(data, indent=1), "c.json")


def read(*contents, pod=RACK):
    documents = list(map(document, contents))
    assert all(map(onboarding.recognises, documents))
    return onboarding.read_cluster(documents, pod)


def says(found, text):
    return any(text in warning for warning in found.warnings)


@pytest.fixture(scope="module")
def examples():
    if not SPECIFICATION.exists():
        pytest.skip(f"{SPECIFICATION.name} is not in ../shared/requirements")
    text = SPECIFICATION.read_text(encoding="utf-8")
    blocks = re.findall(r"```json\n(\{\n  \"(?:id|header)\".*?)```", text, re.DOTALL)
    return [*blocks, re.findall(r"```python\n(class .*?)```", text, re.DOTALL)[0]]


def test_the_specifications_cluster(examples):
    found = read(examples[0])
    assert found.name == "cluster-west-vision-001"
    assert [(n.name, n.gpus, n.gpu_model, n.nvlink) for n in found.nodes] == [
        ("node-1", 2, "NVIDIA A100", True),
        ("node-2", 1, "NVIDIA V100", False),
    ]
    assert [(n.nics, n.nic_gbps, n.transport) for n in found.nodes] == [
        (2, 5, "tcp"),
        (1, 5, "tcp"),
    ]
    assert says(found, "heterogeneous")
    assert says(found, "evaluate-gpu-availability (for onScaleUp) is code, and was not run")
    assert not says(found, "add up")
    assert not says(found, "unknown key")


def test_the_specifications_node_and_policy(examples):
    alone = read(examples[1])
    assert [(n.name, n.gpus, n.nics, n.nic_gbps) for n in alone.nodes] == [("node-1", 2, 2, None)]
    assert says(alone, "bandwidth is 0")
    both = read(examples[1], examples[0])
    assert both.nodes == read(examples[0]).nodes
    assert says(both, "node-1 is already at")
    assert "was not run" in onboarding.code_policy("<stdin>", examples[2])
    assert onboarding.code_policy("c.json", examples[0]) is None


def test_the_forms_of_a_document_agree():
    plain = read(cluster(node("a"), node("b")))
    assert [(n.gpus, n.nics, n.nic_gbps) for n in plain.nodes] == [(8, 8, 400)] * 2
    assert plain.warnings == ()
    shouted = re.sub(
        r'"\w+":', lambda key: key[0].upper(), json.dumps(cluster(node("a"), node("b")))
    )
    for form in (
        [envelope(cluster(node("a"), node("b")))],
        [envelope(node("b", clusterId="west")), cluster(node("a"))],
        [cluster(node("a")), {"clusterId": "west", "nodeData": node("b")}],
        [[node("a"), envelope(node("b"))]],
        [cluster(node("a", count="8", mbps="3200000"), node("b", count=8.0))],
        [shouted],
    ):
        assert read(*form).nodes == plain.nodes


@pytest.mark.parametrize(
    "other",
    [
        {"apiVersion": "v1", "kind": "Node", "nodes": {}},
        {"ops": [], "name": "w"},
        RACK.to_dict(),
        [0, 1],
        [],
    ],
)
def test_other_documents_are_not_recognised(other):
    assert not onboarding.recognises(Document(other))


def test_without_node_data_the_totals_are_shared():
    network = {"interfaces": 8, "txBandwidth": 1_600_000, "rxBandwidth": 800_000}
    found = read({"id": "c", "nodes": {"count": 4}, "gpus": {"count": 14}, "network": network})
    assert [n.gpus for n in found.nodes] == [4, 4, 3, 3]
    assert {(n.nics, n.nic_gbps, n.gpu_model) for n in found.nodes} == {(2, 100, "NVIDIA GB200")}
    assert says(found, "no nodeData")
    assert says(found, "the lower holds")


def test_what_disagrees_or_is_unknown_is_warned_of():
    odd = node("b", gpus={"count": 2, "gpus": [{"modelName": "H100"}]}, netwrok={})
    found = read(
        cluster(node("a"), odd, gpus={"count": 16})
        | {"nodes": {"count": 3, "nodeData": [node("a"), odd]}}
    )
    assert [n.gpus for n in found.nodes] == [8, 2]
    for text in ("is 16 and the nodes add up to 10", "nodes.count is 3", "lists 1", "'network'?"):
        assert says(found, text)


def test_one_warning_serves_many_nodes():
    (warning,) = read(cluster(*(node(f"n{i}", mbps=0) for i in range(500)))).warnings
    assert warning.startswith("Nodes n0, n1, n2 and 497 more: the network's bandwidth is 0")
    assert (warning.code, len(warning.params["nodes"])) == ("NIC_RATE_ASSUMED", 500)


def test_metadata_gives_labels_domain_and_transport():
    metadata = {"rack": 2, "labels": {"pool": "x"}, "nvlinkDomain": "r2", "transport": "RoCE"}
    (found,) = read(node(model="NVIDIA GB200", tags=["prod"], nodeMetadata=metadata)).nodes
    assert (found.clique, found.transport) == ("r2", "roce")
    assert found.labels.items() >= {
        ("kubernetes.io/hostname", "a"),
        ("nvidia.com/gpu.product", "NVIDIA-GB200"),
        ("nvidia.com/gpu.clique", "r2"),
        *[("rack", "2"), ("pool", "x"), ("prod", "true")],
    }


def test_trays_without_a_domain_fill_racks_of_18_and_late_ones_the_last():
    found = read(cluster(*(node(f"n{i}", 4, "NVIDIA GB200") for i in range(20)), node("h")))
    assert [n.clique for n in found.nodes] == ["assumed-1"] * 18 + ["assumed-2"] * 2 + [None]
    (late,), warnings = onboarding.read_nodes(document(node("z", 4, "GB200")), found, RACK)
    assert late.labels["nvidia.com/gpu.clique"] == "assumed-2"
    assert "no NVLink domain is given" in warnings[0]


def test_a_late_node_can_make_the_cluster_heterogeneous():
    _, warnings = onboarding.read_nodes(document(node("z", model="L40S")), read(node()), RACK)
    assert "heterogeneous" in warnings[0]


@pytest.mark.parametrize(
    ("model", "family", "nvlink"),
    [
        ("NVIDIA A100-SXM4-80GB", "A100", True),
        ("NVIDIA A100 80GB PCIe", "A100", False),
        ("nvidia-h100-80gb-hbm3", "H100", True),
        ("NVIDIA H100 NVL", "H100", False),
        ("NVIDIA GB200 NVL72", "GB200", True),
        ("NVIDIA B200", "B200", True),
        ("NVIDIA GH200 480GB", None, False),
        ("NVIDIA RTX A1000", None, False),
        ("Tesla V100-SXM2-32GB", None, True),
        ("Tesla T4", None, False),
        *((name, None, False) for name in ("L40S", "A10", "A10G", "NVIDIA H20", "H800", "B30")),
        ("NVIDIA RTX PRO 6000 Blackwell Server Edition", None, False),
        ("NVIDIA GH200 (H100 96GB)", None, False),
        ("NVIDIA-A100-PCIE-40GB-MIG-1g.5gb", None, False),
        ("GRID A100-4C", None, False),
        ("AMD Instinct MI300A", None, False),
        ("AMD Instinct MI325X", None, False),
        ("AMD_Instinct_MI300X_OAM", "MI300X", True),
        ("NVIDIA_H100_NVL_94GB", "H100", False),
        ("8xH100", "H100", True),
        ("NVIDIA B300 SXM6 AC", "B300", True),
        ("GB300 (B300)", "GB300", True),
    ],
)
def test_names_of_gpus(model, family, nvlink):
    assert gpu_models.family(model) == family
    assert read(node(model=model)).nodes[0].nvlink == nvlink


def test_a_node_can_say_whether_it_has_nvlink():
    featured = node(gpus={"count": 8, "modelNames": ["V100"], "features": ["NVLink"]})
    assert read(featured).nodes[0].nvlink
    assert not read(node(nodeMetadata={"nvlink": False})).nodes[0].nvlink


def test_without_nodes_they_are_the_pods():
    found = read(pod=simcore.load_pod("gb200-nvl72", {"scale_out.pods": [18, 2]}))
    assert [n.clique for n in found.nodes] == ["pod-1"] * 18 + ["pod-2"] * 2
    assert {n.gpus for n in found.nodes} == {4}
    assert found.warnings == ()


@pytest.mark.parametrize(
    ("rule", "admitted"),
    [
        ("gpus.count >= 4", "a"),
        ("GPUS.COUNT<4", "b"),
        ("gpus.count == 2.0", "b"),
        ("id != a", "b"),
        ("gpus.modelNames in [nvidia h100, NVIDIA H200]", "a"),
        ("gpus.modelNames not in [NVIDIA H100]", "b"),
        ("gpus.gpus.memory > 16000", "b"),
        ("tags contains production", "a"),
        ("tags not in [retired]", "ab"),
        ("memory >= 1024", "a"),
        ("nodeMetadata.labels.example.com/pool = 'x y'", "a"),
    ],
)
def test_rules(rule, admitted):
    metadata = {"labels": {"example.com/pool": "x y"}}
    a = node(
        "a", 8, "NVIDIA H100", tags=["gpu", "production"], memory="2048", nodeMetadata=metadata
    )
    b = node("b", gpus={"gpus": [{"modelName": "T4", "memory": 16384}] * 2})
    found = read({"policy": "p", "rules": [rule]}, cluster(a, b))
    assert "".join(n.name for n in found.nodes) == admitted
    assert len(found.rejected) == 2 - len(admitted)


def test_a_refusal_gives_its_reason():
    policy = {"policy": "big", "rules": [{"rule": "gpus.count >= 4", "reason": "too small"}]}
    found = read(policy, cluster(node("a", 2), node("b")), node("c", clusterId="east"))
    assert [(n.name, reason) for n, reason in found.rejected] == [
        ("a", "policy big: too small (gpus.count is 2; the rule is >= 4)"),
        ("c", "its clusterId is east, and this cluster is west"),
    ]
    assert not says(found, "heterogeneous")


def test_code_is_named_and_not_run(tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    found = read({"policy": "mine", "code": code}, node())
    assert says(found, "the policy mine is code, and was not run")
    assert len(found.nodes) == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (
            [cluster(node(count=1.5))],
            r"c.json:9: nodes.nodeData\[0\].gpus.count: 1.5 is not a whole",
        ),
        ([envelope(node(count=-1))], "body.spec.values.gpus.count: -1 is not allowed"),
        ([node(count=True)], "true is not allowed"),
        ([node(mbps="400Gbps")], "(?s)txBandwidth.*Mbps"),
        ([node("${NODE_ID}")], "id: .* is an unrendered template"),
        ([node(None)], "id: this key is missing"),
        ([node(gpus=8)], "gpus: this is not a section of keys"),
        ([node(ID="b")], "duplicate key"),
        ([node(nodeMetadata={"transport": "pigeon"})], "transport: 'pigeon' is not known"),
        ([cluster(node(), node())], "'a' is also the node at c.json:6"),
        ([cluster(node()), cluster(node())], "a second cluster"),
        ([{"nodes": {"count": 10**9}}], "from 0 to 32,768"),
        ([envelope({"block": 1})], "not a cluster, a node or a policy"),
        ([{"policy": "p"}], "has no rules"),
        ([{"policy": "p", "rules": ["gpu.count > 1"]}], "Did you mean 'gpus'"),
        ([{"policy": "p", "rules": ["memory > 1GiB"]}], "needs a number"),
        ([{"policy": "p", "rules": ["gpus.count => 1"]}], "not a comparison"),
        ([{"policy": "p", "rules": ["id == a or id == b"]}], "one comparison"),
    ],
)
def test_bad_input(contents, message):
    with pytest.raises(InputError, match=message):
        read(*contents)


def test_too_many_rules():
    with pytest.raises(LimitError):
        read({"policy": "p", "rules": ["memory > 1"] * 101})


def places(data, path=()):
    yield path
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield from places(data[key], (*path, key))


@settings(max_examples=300)
@given(st.data())
def test_any_value_anywhere_is_read_or_refused(data):
    metadata = {"labels": {"a": "b"}, "nvlink": True, "transport": "tcp", "nvlinkDomain": "r"}
    contents = [
        cluster(node(nodeMetadata=metadata, tags=["t"]), gpus={"count": 8}, memory=1),
        envelope(node("b", clusterId="west")),
        {"policy": "p", "rules": ["tags contains t", {"rule": "gpus.count > 1", "reason": "r"}]},
    ]
    *parents, last = data.draw(st.sampled_from(list(places(contents))[1:]))
    holder = contents
    for key in parents:
        holder = holder[key]
    odd = [
        None,
        True,
        -1,
        0,
        0.5,
        1e300,
        float("nan"),
        10**30,
        "",
        "x",
        "1/0",
        [],
        [[]],
        {},
        {"a": []},
    ]
    holder[last] = data.draw(st.sampled_from(odd))
    try:
        found = onboarding.read_cluster(map(Document, contents), RACK)
    except SimcoreError:
        return
    assert all(type(n.gpus) is int and n.gpus >= 0 and n.name for n in found.nodes)
