"""`simrun calibrate` fits only what was measured on the pod's kind of GPU."""

import csv
import math
import re
from collections import defaultdict
from pathlib import Path

import pytest

import simcore
from simcore.analysis.calibration.points import gather
from simcore.bindings.nccl_tests.measurements import bus_factor
from simcore.errors import MeasurementError
from support import ROOT

HARDWARE = ROOT.parent / "shared" / "data" / "hardware"
SYSTEMS = ("a100-sxm", "h100-sxm", "b200-sxm", "gb200-nvl72")
measured = pytest.mark.skipif(not HARDWARE.is_dir(), reason="no ../shared/data/hardware")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def log(device="", GBps=340, *, gpus=8, per_thread=1, hosts=1, floor_us=10, remark=""):
    """An all_gather that tends to this bus bandwidth; 340 GB/s is an H100's, and 220 an A100's."""
    lines = [
        "# Collective test starting: all_gather_perf",
        f"# nThread 1 nGpus {per_thread} minBytes 1024 maxBytes {2**32} step: 2(factor) iters: 20",
        remark,
        "# Using devices",
        *(
            f"#  Rank {r} Group 0 Pid {r} on n{r * hosts // gpus} device 0 [0x1] {device}"
            for r in range(gpus)
        ),
        "#                                   out-of-place              in-place",
        "#  size count type redop root  time algbw busbw #wrong  time algbw busbw #wrong",
    ]
    factor = (gpus - 1) / gpus
    for size in (2**power for power in range(10, 33)):
        time_us = floor_us + size * factor / GBps / 1e3
        half = f"{time_us:.2f} {size / time_us / 1e3:.2f} {size * factor / time_us / 1e3:.2f} 0"
        lines.append(f"  {size} {size // 4 // gpus} float none -1  {half}  {half}")
    return "\n".join([*lines, "# Out of bounds values : 0 OK", "# Avg bus bandwidth : 1\n"])


def refusal(pod, text, fields=None, collective=None):
    Path("run.log").write_text(text)
    try:
        gather(simcore.load_pod(pod, fields), ["run.log"], collective=collective)
    except MeasurementError as error:
        return str(error)
    return ""


@pytest.mark.parametrize(
    ("pod", "device", "said"),
    [
        ("h100-sxm", "NVIDIA A100-SXM4-80GB", "whose preset is a100-sxm"),
        ("h100-sxm", "NVIDIA H200", "whose preset is h200-sxm"),
        ("b200-sxm", "NVIDIA GB200", "whose preset is gb200-nvl72"),
        ("h200-sxm", "NVIDIA H20", "h200-sxm has H200"),
        ("h100-sxm", "AMD Instinct MI300X", "h100-sxm has H100"),
        ("h100-sxm", "NVIDIA GeForce RTX 4090", "h100-sxm has H100"),
    ],
)
def test_another_device_is_refused(pod, device, said):
    assert said in refusal(pod, log(device))


@pytest.mark.parametrize(
    ("device", "fields"),
    [
        ("", {}),
        ("NVIDIA Graphics Device", {}),
        ("NVIDIA H100 NVL", {}),
        ("NVIDIA A100", {"name": "ours", "node.name": "tray"}),
        ("NVIDIA A100", {"node.name": "A100"}),  # with an H100's links
    ],
)
def test_where_names_do_not_confirm_the_device_the_bandwidth_decides(device, fields):
    assert "from a slower machine" in refusal("h100-sxm", log(device, 220), fields)
    assert refusal("h100-sxm", log(device, 340), fields) == ""


def test_a_slow_machine_of_the_pods_device_is_fitted_unless_the_pod_has_more_links():
    assert refusal("h100-sxm", log("NVIDIA H100 80GB HBM3", 220)) == ""
    wider = {"link.lanes": 4, "switch.per_port_lanes": 4}
    assert "from a slower machine" in refusal("h100-sxm", log("NVIDIA H100 80GB HBM3"), wider)


def test_one_slow_run_refuses_the_other_unnamed_runs_of_its_file():
    assert refusal("h100-sxm", log(GBps=220, gpus=2)) == ""
    assert "in one file with" in refusal("h100-sxm", log(GBps=220, gpus=2) + log(GBps=220))


@pytest.mark.parametrize("device", ["", "NVIDIA A100"])
def test_only_any_device_overrides_the_refusal(simrun, device):
    Path("run.log").write_text(log(device, 220))
    done = simrun("calibrate", "h100-sxm", "run.log", "-o", "p.yaml", "--force")
    assert (done.status, "--any-device" in done.err, Path("p.yaml").exists()) == (1, True, False)
    assert gather(simcore.load_pod("h100-sxm"), ["run.log"], any_device=True)[0]
    if device:  # a fit takes seconds
        assert simrun("calibrate", "h100-sxm", "run.log", "--any-device").status == 0


def test_a_simulated_log_names_its_pod(simrun):
    text = simrun("collective", "h200-sxm", "all_gather", "--json").out
    assert "it ran on h200-sxm" in refusal("h100-sxm", text)


def test_sizes_that_time_the_launching_thread_are_left_out():
    Path("run.log").write_text(log("H100", per_thread=8, floor_us=35))
    points, (warning,) = gather(simcore.load_pod("h100-sxm"), ["run.log"])
    assert min(point.case.size_bytes for point in points) == 2**24
    assert "below 16 MiB" in warning


def test_a_blocking_run_is_refused():
    assert "(-z)" in refusal("h100-sxm", log("H100", remark="# Blocking Enabled: wait"))


def test_gh200_hosts_are_not_taken_to_share_a_fabric():
    text = log("NVIDIA GH200 120GB", hosts=2)
    assert "`one_domain=True`" in refusal("ualink-72", text)


def test_large_sizes_alone_leave_the_launch_as_it_was(simrun):
    Path("run.log").write_text(log("H100", per_thread=8, floor_us=90))
    fitted = simrun("calibrate", "h100-sxm", "run.log", "--json").json["runtime"]
    assert fitted["launch_us"] == simcore.load_pod("h100-sxm").runtime.launch_us


def rows_of(system):
    with (HARDWARE / "collectives.csv").open() as file:
        return [row for row in csv.DictReader(file) if row["system"] == system]


def unnamed_table(rows):
    keys = "gpus", "collective", "source_id", "size_bytes", "time_us"
    return "\n".join(map(",".join, [keys, *([row[key] for key in keys] for row in rows)]))


@measured
def test_the_least_shares_are_those_of_the_measurements():
    from simcore.analysis.calibration.device import LEAST_SHARE, SIZES_MIB

    shares = defaultdict(list)
    for system in SYSTEMS:
        wire_GBps = simcore.load_pod(system).gpu_GBps
        for row in rows_of(system):
            gpus, size, kind = int(row["gpus"]), int(row["size_bytes"]), row["collective"]
            GBps = size / float(row["time_us"]) / 1e3 * bus_factor(kind, gpus)
            fewest = max(each for each in LEAST_SHARE if each <= gpus)
            shares[fewest, kind, round(size / 2**26) * 64].append(100 * GBps / wire_GBps)
    for fewest, rows in LEAST_SHARE.items():
        for kind, row in rows.items():
            least = [min(shares[fewest, kind, size], default=0) for size in SIZES_MIB]
            assert [min(math.floor(each), 78) for each in least] == [*row, 0, 0][:6], (fewest, kind)


@measured
@pytest.mark.parametrize("system", SYSTEMS)
def test_no_measured_system_is_refused_on_its_preset_when_unnamed(system):
    Path("t.csv").write_text(unnamed_table(rows := rows_of(system)))
    points, warnings = gather(simcore.load_pod(system), ["t.csv"])
    assert (len(points), warnings) == (len(rows), [])


@measured
@pytest.mark.parametrize(
    ("system", "pod"),
    [("a100-sxm", "h100-sxm"), ("a100-sxm", "b200-sxm"), ("h100-sxm", "b200-sxm")],
)
def test_an_unnamed_table_of_a_slower_system_is_refused(system, pod):
    assert "from a slower machine" in refusal(pod, unnamed_table(rows_of(system)))


@measured
@pytest.mark.parametrize("kind", ["all_gather", "all_reduce", "broadcast"])
def test_an_a100_log_with_no_device_fits_only_the_a100(kind):
    named = (HARDWARE / "logs" / f"a100-8gpu-{kind}.log").read_text()
    for text in (named.replace("A100-SXM4-40GB", ""), re.sub(r"(?m)^#\s+Rank .*\n", "", named)):
        if kind == "broadcast" and "Rank" not in text:  # nothing else gives its GPU count
            continue
        assert refusal("a100-sxm", text, collective=kind) == ""
        for pod in ("h100-sxm", "h200-sxm", "b200-sxm", "gb200-nvl72"):
            assert "from a slower machine" in refusal(pod, text, collective=kind), pod
