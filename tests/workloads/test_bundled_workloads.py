import re

import numpy as np
import pytest

from simcore.errors import InputError
from simcore.io.documents import parse_document, read_document
from simcore.model.matching import match
from simcore.presets import workload_names, workload_path
from simcore.workloads.builder import build_workload
from simcore.workloads.inventory import inventory


def bundled(name):
    return build_workload(read_document(workload_path(name)))


def test_an_unknown_name_is_told_the_known_ones():
    assert workload_names() == ["all-reduce", "all-to-all", "llm-144", "moe"]
    with pytest.raises(InputError, match="all-reduce, all-to-all, llm-144, moe"):
        workload_path("llm")


@pytest.mark.parametrize("name", ["all-reduce", "all-to-all", "moe"])
@pytest.mark.parametrize("gpus", [7, 72])
def test_small_workloads_fit_any_pod(name, gpus):
    assert set(match(bundled(name).for_gpus(gpus)).size) == {gpus}


def test_the_reference_step_has_its_stated_work_and_groups():
    workload = bundled("llm-144")
    found, rank = inventory(workload), workload.per_rank[9]

    assert found["compute_us"] == 144 * 160 * 600
    assert found["collectives"] == {
        "all_reduce": {"count": 144 * (160 + 20), "bytes": 144 * (160 * 32 + 20 * 64) * 2**20}
    }
    assert [workload.groups[group].tolist() for group in rank.partners] == [
        list(range(8, 16)),
        list(range(1, 144, 8)),
    ]


def test_nothing_in_the_reference_step_waits_for_the_gradients():
    workload = bundled("llm-144")
    graph = workload.per_rank[0].graph
    gradients = np.flatnonzero(graph.ops["name"] == workload.names.index("gradients"))

    assert gradients.tolist() == [160 + 9 * block + 8 for block in range(20)]
    assert not np.isin(graph.after, gradients).any()


def test_the_example_and_the_documented_workloads_build(pytestconfig):
    root = pytestconfig.rootpath
    page = (root / "docs/workloads.md").read_text(encoding="utf-8")
    texts = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)

    for text in [*texts, (root / "examples/step.yaml").read_text(encoding="utf-8")]:
        match(build_workload(parse_document(text, "step.yaml")).for_gpus(8))
