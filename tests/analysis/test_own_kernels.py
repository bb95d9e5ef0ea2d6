"""The presets' sends, engines' all-reduce and dispatchers against the published measurements."""

import runpy

import numpy as np
import pytest

from support import ROOT

DATA = ROOT.parent / "shared" / "data"
if not (DATA / "hardware" / "expert-dispatch.csv").is_file():
    pytest.skip("no measurements in ../shared/data", allow_module_level=True)


@pytest.fixture(scope="module")
def study():
    return runpy.run_path(str(ROOT / "benchmarks" / "own_kernels.py"))


@pytest.mark.parametrize(
    ("table", "system", "p90"),
    [
        *(
            ("all_reduces", name, 35)
            for name in ("a100-sxm", "h100-sxm", "b200-sxm", "gb200-nvl72")
        ),
        *(("dispatches", name, 25) for name in ("h100-sxm", "gb200-nvl72")),
    ],
)
def test_a_preset_follows_its_kernels_as_closely_as_the_docs_say(study, table, system, p90):
    points = [p for p in study[table](DATA) if p.case.system == system and p.fitted]
    errors = study["errors"](points, lambda _: {})
    assert np.median(errors) <= 10
    assert np.percentile(errors, 90) <= p90
    row = f"| `{system}` | {len(points)} | {study['cells'](errors)} |"
    assert row in (ROOT / "docs" / "accuracy.md").read_text("utf-8")


def test_sends_in_a_node_follow_their_measurements(study):
    errors = study["send_errors"](DATA)
    assert max(errors["one send, in a node"] + errors["a ring of sends, in a node"]) <= 16
