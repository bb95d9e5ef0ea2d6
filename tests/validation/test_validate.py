import json
import math
import re
from dataclasses import asdict
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import simcore.validation
from simcore.errors import InputError
from simcore.io.documents import parse_document, read_document
from simcore.model.mapping import Mapping
from simcore.model.pod import Pod, with_fields
from simcore.validation import validate

pytestmark = pytest.mark.usefixtures("flags")

LABELLED = read_document(Path(simcore.validation.__file__).with_name("labelled_pods.yaml")).data
BASE = Pod(**LABELLED["base"])
CASES = LABELLED["cases"]
INVALID = [case for case in CASES if "errors" in case]


def job(case):
    mapping = case.get("mapping")
    mapping = Mapping(mapping) if isinstance(mapping, list) else mapping
    return with_fields(BASE, case.get("set", {})), case.get("ranks"), mapping


def follow(advice, pod, ranks, mapping):
    """Do what one sentence of a remediation says, from its text alone."""
    if re.match("Set |set ", advice):
        pairs = re.findall(r"([\w.\[\]]+) to (\[.*?\]|{}|[\w.+-]*\w)", advice)
        pod = with_fields(pod, {key: parse_document(text, "advice").data for key, text in pairs})
    if "--mapping linear" in advice:
        mapping = "linear"
    if cut := re.search(r"first (\d+) items", advice):
        mapping = Mapping(mapping.gpus[: int(cut[1])])
    if moves := re.findall(r"rank (\d+) on GPU (\d+)", advice):
        gpus = dict(enumerate(mapping)) | {int(rank): int(gpu) for rank, gpu in moves}
        mapping = Mapping(gpus.values())
    return pod, ranks, mapping


def identity(violation):
    details = violation.details
    return (
        violation.code,
        details.get("field"),
        details.get("problem"),
        "exceed" in violation.message,
    )


def assert_every_remediation_works(pod, ranks, mapping):
    violations = validate(pod, ranks, mapping)
    json.dumps([asdict(violation) for violation in violations], allow_nan=False)
    before = set(map(identity, violations))
    for violation in violations:
        for advice in violation.remediation.split(" Or "):
            if re.match("(?i)remove|add links|list |name a|count |did you|link it|make ", advice):
                continue  # tests/fabric/test_rules.py follows those that set no field
            changed = follow(advice, pod, ranks, mapping)
            after = set(map(identity, validate(*changed)))
            assert identity(violation) not in after, advice
            new = after - before
            if changed[0].gpu_total != pod.gpu_total:  # the ranks may not fit another pod size
                new = {each for each in new if each[0] != "VAL_MAPPING_REQUIRED"}
            assert not new, advice


def test_there_are_many_labelled_pods_of_both_kinds():
    assert min(len(INVALID), len(CASES) - len(INVALID)) >= 30


@pytest.mark.parametrize("case", CASES, ids=str)
def test_labelled_pod_gets_exactly_its_codes(case):
    codes = [violation.code for violation in validate(*job(case))]
    assert sorted(codes) == sorted(case.get("errors", []))


@pytest.mark.parametrize("case", INVALID, ids=str)
def test_each_remediation_of_a_labelled_pod_works(case):
    assert_every_remediation_works(*job(case))


NUMERIC = [
    *("nodes", "switches", "node.gpu_count", "node.gpu_ports", "node.cache_line_B", "node.tflops"),
    *("node.hbm_bw_gbps", "node.read_latency_us", "node.speed_factor", "switch.radix"),
    *("switch.per_port_lanes", "switch.lane_rate_gbps", "switch.fwd_delay_ns", "link.lanes"),
    *("switch.serialization_ns", "link.lane_rate_gbps", "link.delay_ns", "link.header_B"),
]
ODD = [None, True, "x", [1], {"a": 1}, math.nan, -math.inf, 1e308, 1e-320, 10**18, 10**400]
VALUES = st.one_of(
    st.integers(-1, 9),
    st.sampled_from([0.3, 1.5, 18, 72, 100, 144, 145, 200, 300, 400, 800, 4096, 5000]),
    st.sampled_from(ODD),
)
JOBS = st.fixed_dictionaries(
    {
        "set": st.fixed_dictionaries(
            {},
            optional=dict.fromkeys(NUMERIC, VALUES)
            | {
                "limits": st.sampled_from(["standard", "extended", "extnded", 1]),
                "switch.breakout": st.sampled_from([False, True, "x"]),
            },
        ),
        "ranks": st.none() | st.integers(1, 12) | st.sampled_from([72, 145, 4095]),
        "mapping": st.sampled_from([None, "linear"]) | st.lists(VALUES, max_size=12),
    }
)


@settings(max_examples=100)
@given(JOBS)
def test_each_remediation_of_any_pod_works(case):
    assert_every_remediation_works(*job(case))


@settings(max_examples=50)
@given(JOBS)
def test_following_the_first_remediation_each_time_ends_in_a_valid_job(case):
    current = job(case)
    for _ in range(30):
        if not (violations := validate(*current)):
            return
        current = follow(violations[0].remediation.split(" Or ")[0], *current)
    pytest.fail(f"still invalid: {violations}")


def only(fields, ranks=None, mapping=None):
    (violation,) = validate(with_fields(BASE, fields), ranks, mapping)
    return violation


def test_radix_is_reported_after_aggregation_and_remedied_before_it():
    violation = only({"switch.radix": 128, "switch.per_port_lanes": 2})  # two ports a link
    assert violation.message == "Switch radix 64 < required 72"
    assert violation.details == {"required": 72, "actual": 64}
    assert violation.remediation.startswith("Set switch.radix to 144.")


def test_ports_give_what_is_required_and_both_ways_out():
    violation = only({"switches": 6})
    assert violation.details == {"required": 6, "actual": 4}
    assert violation.remediation == "Set node.gpu_ports to 6. Or set switches to 4."


def test_range_gives_field_actual_and_allowed():
    violation = only({"link.lanes": 3})
    assert violation.details == {"field": "link.lanes", "actual": 3, "allowed": [1, 2, 4]}


def test_real_hardware_is_pointed_to_extended_limits():
    remediation = only({"node.hbm_bw_gbps": 3350}).remediation
    assert remediation == "Set node.hbm_bw_gbps to 512. Or set limits to extended."


def test_remediation_keeps_the_gpu_count_that_the_workload_needs():
    assert only({"nodes": "nine"}, 72).remediation == "Set nodes to 9."
    assert only({"nodes": 32, "switch.radix": 256}, 256).remediation.startswith("Set limits to ext")


def test_a_pod_that_is_too_small_is_grown_with_all_that_this_takes():
    advice = only({}, 250).remediation
    assert validate(*follow(advice, BASE, 250, None)) == []


def test_mapping_details_say_what_is_wrong():
    assert only({}, 3, Mapping([4, 5, 4])).details == {
        **{"ranks": 3, "gpus": 72, "problem": "repeated_gpu"},
        **{"count": 1, "at_ranks": [2], "actual": [4]},
    }


def test_a_number_too_long_to_print_is_still_reported():
    assert only({"switch.radix": 10**5000}).details["actual"] == "a huge number"


def test_an_unknown_kind_of_mapping_is_refused():
    with pytest.raises(InputError, match="linear"):
        validate(BASE, 8, "random")
