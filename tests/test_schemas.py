import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from simcore.io.documents import read_document
from simcore.schemas import json_schema

ROOT = Path(__file__).parents[1]
SAMPLES = [*ROOT.glob("examples/*.yaml"), *ROOT.glob("simcore/presets/[pw]*/*.yaml")]


def accepts(kind, data):
    return Draft202012Validator(json_schema(kind)).is_valid(data)


@pytest.mark.parametrize("kind", ["pod", "workload", "mapping"])
def test_committed_schema_is_current_and_well_formed(kind):
    path = f"schemas/{kind}.schema.json"
    committed = json.loads((ROOT / path).read_text())
    assert committed == json_schema(kind), f"run: simrun schema {kind} > {path}"
    Draft202012Validator.check_schema(committed)


@pytest.mark.parametrize("path", sorted(SAMPLES), ids=lambda path: path.name)
def test_schema_accepts_example(path):
    data = read_document(path).data
    kind = "mapping" if isinstance(data, list) else "workload" if "ops" in data else "pod"
    assert accepts(kind, data)


def test_pod_schema_rejects_a_misspelt_key_and_a_wrong_type():
    pod = read_document(ROOT / "examples/pod-8.yaml").data
    assert not accepts("pod", pod | {"link": pod["link"] | {"heder_B": 0}})
    assert not accepts("pod", pod | {"nodes": "many"})


def test_workload_schema_rejects_a_misspelt_key():
    op = {"type": "compute", "duration_us": 1}
    assert accepts("workload", {"ops": [op]})
    assert not accepts("workload", {"ops": [op | {"jiter": 0.1}]})


def test_mapping_schema_wants_distinct_gpus():
    assert accepts("mapping", [0, 8])
    assert not accepts("mapping", [8, 8])


def test_every_key_of_a_pod_section_is_described():
    for section in json_schema("pod")["$defs"].values():
        assert all("description" in key for key in section["properties"].values())
