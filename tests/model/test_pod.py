import json
import subprocess
import sys
from pathlib import Path

import pytest

from simcore.errors import InputError
from simcore.model.pod import LinkPattern, Pod, read_pod, with_fields
from simcore.validation import validate

pytestmark = pytest.mark.usefixtures("flags")

EXAMPLES = Path(__file__).parents[2] / "examples"
POD_8 = EXAMPLES / "pod-8.yaml"


@pytest.fixture
def edited(tmp_path):
    def read(old, new):
        assert old in POD_8.read_text()
        (tmp_path / "mine.yaml").write_text(POD_8.read_text().replace(old, new))
        return read_pod(tmp_path / "mine.yaml")

    return read


@pytest.mark.parametrize("gpus", [8, 72, 144])
def test_examples_are_valid_and_survive_a_dump(gpus):
    pod = read_pod(EXAMPLES / f"pod-{gpus}.yaml")
    assert (pod.gpu_total, validate(pod, gpus)) == (gpus, [])
    assert Pod(**json.loads(json.dumps(pod.to_dict()))) == pod


def test_defaults(edited):
    pod = edited("  cache_line_B: 256\n", "")
    assert (pod.node.cache_line_B, pod.node.speed_factor, pod.link.header_B) == (256, 1, 0)
    assert (pod.switch.serialization_ns, pod.switch.breakout, pod.switch.reduction) == (
        0,
        False,
        False,
    )
    assert (pod.link.type, pod.limits, pod.version) == ("a2a", "standard", 1)
    assert edited("name: pod-8", "").name == "mine"


def test_absent_tflops_stays_absent(edited):
    assert Pod(**edited("tflops: 400", "").to_dict()).node.tflops is None


def test_sections_may_be_objects():
    pod = read_pod(POD_8)
    link = LinkPattern(lanes=4, lane_rate_gbps=200, delay_ns=10)
    assert Pod(**pod.to_dict() | {"link": link}) == pod


@pytest.mark.parametrize(
    "override",
    [
        *("link.lanes='4'", "link.lanes=4.0", "LINK.Lanes = 4", "link.type=A2A", "version='1'"),
        *("link.delay_ns=10ns", "link.delay_ns=0.01 us", "node.read_latency_us=1000ns"),
        *("node.cache_line_B=256B", "node.hbm_bw_gbps=512GB/s", "node.hbm_bw_gbps=0.512 TB/s"),
        *("link.lane_rate_gbps=200G", "link.lane_rate_gbps=200 Gbps", "node.tflops=0.4 PFLOP/s"),
        *("limits=Standard", "switch.breakout=no", "switch.reduction='False'"),
    ],
)
def test_other_spellings_give_the_same_pod(override):
    assert repr(read_pod(POD_8, [override])) == repr(read_pod(POD_8))


@pytest.mark.parametrize("value", ["four", "true", ".nan", "null", "", "[4]", "{a: 4}", "4.5"])
def test_a_wrong_value_loads_and_only_validation_refuses_it(edited, value):
    (violation,) = validate(edited("  lanes: 4", f"  lanes: {value}"))
    assert (violation.code, violation.details["field"]) == ("VAL_PARAM_RANGE", "link.lanes")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  radix:", "  radx:", r"mine.yaml:14: switch.radx: unknown key.\nDid you mean 'radix'"),
        ("  radix: 8\n", "", r"mine.yaml:13: switch.radix: this key is missing"),
        (
            "  delay_ns",
            "delay_ns",
            r"mine.yaml:21: delay_ns: unknown key.\nIt belongs under `link`",
        ),
        ("nodes: 1", "nodes: 1\nNodes: 1", "mine.yaml:5: Nodes: duplicate key.* line 4"),
        ("nodes: 1", "nodes: 1\nfailures: []", "failures: unknown key"),
        ("nodes: 1", "nodes: 1\nversion: 2", "Upgrade simcore"),
        ("nodes: 1", "nodes: 1\nversion: 0", "there is no version 0"),
    ],
)
def test_a_bad_key_is_an_input_error(edited, old, new, message):
    with pytest.raises(InputError, match=message):
        edited(old, new)


def test_a_workload_is_not_taken_for_a_pod(edited):
    with pytest.raises(InputError, match="is a workload file, not a simcore pod"):
        edited(POD_8.read_text(), "name: step\nops: [{type: barrier}]")


def test_overrides_change_a_copy_and_the_last_wins():
    pod = read_pod(POD_8)
    narrow = with_fields(pod, {"link.lanes": 2, "link.header_B": 16})
    assert (pod.link.lanes, narrow.link.lanes, narrow.link.header_B) == (4, 2, 16)
    assert read_pod(POD_8, ["link.lanes=1", "link.header_b=16", "link.lanes=2"]) == narrow


@pytest.mark.parametrize(
    ("override", "fix"),
    [
        ("link.lane=2", "Did you mean 'lanes'"),
        ("lnk.lanes=2", "Did you mean 'link'"),
        ("lanes=2", "belongs under `link`"),
        ("nodes.count=2", "has no keys"),
        ("link=2", "Write a section"),
        ("link.lanes", "needs a field and a value"),
        ("link.lanes=[2", "not valid YAML"),
        ("link.\udcff=2", "link"),
    ],
    ids=ascii,
)
def test_a_bad_override_names_the_option_and_the_fix(override, fix):
    with pytest.raises(InputError, match=f"(?s)^--set.*{fix}"):
        read_pod(POD_8, [override])


def test_validating_a_pod_does_not_import_numpy():
    code = "import sys, simcore.validation, simcore.schemas; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
