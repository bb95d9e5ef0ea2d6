"""The presets against the published measurements, through the engine."""

import pytest

import simcore
from simcore.analysis.calibration.accuracy import Errors, simulated_us
from simcore.analysis.calibration.fit import fit
from simcore.analysis.calibration.points import gather
from simcore.compile.hardware import Hardware
from simcore.model.runtime import BOUNDS
from support import ROOT

HARDWARE = ROOT.parent / "shared" / "data" / "hardware"
if not HARDWARE.is_dir():
    pytest.skip("no measurements in ../shared/data/hardware", allow_module_level=True)

ROWS = {"a100-sxm": 188, "h100-sxm": 826, "b200-sxm": 840, "gb200-nvl72": 582}


@pytest.mark.parametrize("name", ROWS)
def test_a_preset_meets_its_targets_states_its_error_and_is_what_the_fit_gives(name):
    pod = simcore.load_pod(name)
    points, warnings = gather(pod, [HARDWARE / "collectives.csv"])
    errors = Errors.of(points, simulated_us(pod, points))
    assert (errors.count, warnings) == (ROWS[name], [])
    assert errors.median <= 5
    assert errors.p90 <= 18
    assert errors.p90_large <= 10

    stated = pod.calibration.median_error_pct, pod.calibration.p90_error_pct
    assert stated == (round(errors.median, 1), round(errors.p90, 1))
    assert f"| **{stated[0]}** | **{stated[1]}** |" in (ROOT / "docs" / "accuracy.md").read_text()
    assert f"| {stated[0]} % | {stated[1]} % |" in (ROOT / "README.md").read_text()
    refitted = fit(Hardware.of(pod), points, simcore.Runtime()).runtime
    for key in BOUNDS:
        assert getattr(refitted, key) == pytest.approx(getattr(pod.runtime, key), rel=0.02), key


@pytest.mark.parametrize("pod", ["h100-sxm", "gb200-nvl72", "ualink-144"])
def test_no_real_log_from_two_nodes_fits_another_machine_in_silence(simrun, pod):
    *named, unnamed = (simrun("calibrate", pod, log) for log in sorted(HARDWARE.glob("logs/*2n*")))
    assert [done.status for done in named] == [1] * 3
    assert unnamed.status == 1 or "nothing shows that its GPUs" in unnamed.err


def test_a_real_log_from_two_nodes_fits_their_network(simrun):
    log = HARDWARE / "logs" / "a100-16gpu-2nodes-mpirun-debug.log"
    nics = "scale_out={transport: efa, nics: 4, nic_gbps: 100}"
    errors = simrun("calibrate", "a100-sxm", log, "--set", nics, "--json").json["error_pct"]
    assert errors["held_out"]["median"] < errors["before"]["median"] / 2
