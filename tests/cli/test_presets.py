"""The bundled pods, and what a run says when it leaves their calibrated range."""

from pathlib import Path

import pytest

import simcore
from simcore import presets
from simcore.compile.calibrated_range import is_as_calibrated
from simcore.compile.hardware import Hardware
from support import collective, run, send

# GPUs, GB/s of links each way, GB/s of HBM, reduction in the switch: NVIDIA's published figures.
PUBLISHED = {
    "a100-sxm": (8, 300, 2039, False),
    "h100-sxm": (8, 450, 3350, True),
    "h200-sxm": (8, 450, 4800, True),
    "b200-sxm": (8, 900, 7700, True),
    "gb200-nvl72": (72, 900, 8000, True),
    "b300-sxm": (8, 900, 7750, True),
    "gb300-nvl72": (72, 900, 8000, True),
}
BORROWED = {"h200-sxm": "H100-SXM", "b300-sxm": "b200-sxm", "gb300-nvl72": "gb200-nvl72"}


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_real_preset_is_valid_and_has_the_published_figures(name):
    pod = simcore.load_pod(name)
    assert (pod.gpu_total, pod.gpu_GBps, pod.node.hbm_bw_gbps, pod.switch.reduction) == PUBLISHED[
        name
    ]
    assert simcore.validate(pod) == []
    assert is_as_calibrated(pod, Hardware.of(pod)) == (name not in BORROWED)
    assert pod.node.gpu == name.partition("-")[0]


@pytest.mark.parametrize(("name", "lender"), BORROWED.items())
def test_an_uncalibrated_preset_takes_the_runtime_of_its_nearest(name, lender):
    assert simcore.load_pod(name).runtime == simcore.load_pod(lender).runtime


@pytest.mark.parametrize("gpus", [8, 72, 144])
def test_the_ualink_presets_are_within_the_standard_limits(gpus):
    pod = simcore.load_pod(f"ualink-{gpus}")
    assert (pod.gpu_total, pod.limits, pod.node.gpu) == (gpus, "standard", "b200")
    assert Hardware.of(pod).step_ps(pull=True) < 1_000_000  # the consortium's round trip
    assert simcore.validate(pod) == []


def test_the_list_gives_an_error_only_where_one_was_measured(simrun):
    rows = simrun("presets", "--json").json["presets"]
    assert [row["name"] for row in rows] == presets.pod_names()
    measured = PUBLISHED.keys() - BORROWED.keys() | {"mi300x"}
    assert {row["name"] for row in rows if row["error_pct"]} == measured
    assert "not measured (runtime of h100-sxm)" in simrun("presets").out


def test_a_printed_preset_is_a_pod_file_and_a_file_comes_before_a_name(simrun):
    Path("a100-sxm").write_text(simrun("presets", "b200-sxm").out)
    assert simcore.load_pod("a100-sxm") == simcore.load_pod("b200-sxm")
    assert simcore.Pod(**simrun("presets", "b200-sxm", "--json").json) == simcore.load_pod(
        "b200-sxm"
    )


@pytest.mark.parametrize("command", ["presets", "validate"])
def test_an_unknown_name_gets_the_known_ones(simrun, command):
    done = simrun(command, "h100")
    assert (done.status, "h100-sxm" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("name", "changes", "op", "mode", "reason"),
    [
        ("h100-sxm", {}, collective("all_reduce", 8), "push", None),
        ("h100-sxm", {}, collective("all_gather", "1MiB", groups={"size": 4}), "push", None),
        ("h100-sxm", {"node.speed_factor": 2, "name": "x"}, collective("barrier", 0), "push", None),
        ("ualink-8", {}, collective("all_reduce", 8), "pull", None),
        ("h100-sxm", {}, collective("all_reduce", "64GiB"), "push", "all_reduce above 16 GiB on 8"),
        ("h100-sxm", {}, collective("all_reduce", 8), "pull", "pull mode"),
        ("h100-sxm", {}, collective("all_reduce", 8, "tree"), "push", "all_reduce by tree"),
        ("h100-sxm", {}, send(0, 1, 8), "push", ": send."),
        ("h100-sxm", {"link.lanes": 1}, collective("all_reduce", 8), "push", "other rates"),
        ("h100-sxm", {"runtime.launch_us": 1}, collective("all_reduce", 8), "push", "other rates"),
        ("h200-sxm", {}, collective("all_reduce", 8), "push", "h100-sxm was calibrated"),
        ("gb200-nvl72", {}, collective("all_reduce", 8), "push", "all_reduce on 72 GPUs"),
        (
            "gb200-nvl72",
            {},
            collective("all_to_all", 8, groups={"size": 8}),
            "push",
            "below 64 MiB",
        ),
    ],
)
def test_a_run_outside_the_calibrated_range_says_so(name, changes, op, mode, reason):
    warnings = run(op, on=simcore.load_pod(name, changes), mode=mode).warnings
    assert [reason in warning for warning in warnings] == [True] * bool(reason)


def test_collective_names_the_protocol_and_warns_once(simrun):
    done = simrun("collective", "h100-sxm", "all_reduce", "-e", "128G", "-f", 4, "--json")
    rows = done.json["rows"]
    assert [(row["algorithm"], row["protocol"]) for row in (rows[0], rows[-1])] == [
        ("ring", "LL"),
        ("switch", "Simple"),
    ]
    assert len(done.json["warnings"]) == done.err.count("warning:") == 1
