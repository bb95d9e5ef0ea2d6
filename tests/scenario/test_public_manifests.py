"""Manifests that show faults met with public files, against the values of their README."""

import pytest

import simcore
from support import ROOT

CASES = ROOT.parent / "shared" / "cases" / "public"

pytestmark = pytest.mark.skipif(not CASES.exists(), reason="needs ../shared/cases/public")


def played(name, *changes):
    """The job's transport and time, with some of the file's text replaced."""
    text = (CASES / name).read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (replica,) = simcore.run_scenario(texts={name: text}).to_dict()["jobs"][0]["replicas"]
    return replica["transport"], replica["sim_time_us"]


def test_without_mnnvl_a_compute_domain_makes_no_difference():
    changes = ("-x NCCL_MNNVL_ENABLE=0", ""), ("claims: [{name: channel}]", "")
    unclaimed = "- {name: channel, resourceClaimTemplateName: rack-channel}", ""
    assert played("mnnvl-off.yaml") == played("mnnvl-off.yaml", *changes, unclaimed)
    assert played("mnnvl-off.yaml")[0] == "infiniband"


def test_without_infiniband_nccl_takes_sockets():
    assert played("ib-off.yaml")[0] == "tcp"


@pytest.mark.parametrize(
    ("name", "measured_us", "error"),
    [
        ("imex-channel.yaml", 20_299, 0.05),
        ("gb300.yaml", 17_930, 0.132),  # the 90th percentile of the calibration that it borrows
    ],
)
def test_a_rack_takes_about_what_was_measured(name, measured_us, error):
    assert played(name) == ("nvlink", pytest.approx(45 * measured_us, rel=error))


def test_more_processes_than_gpus_fail():
    document = simcore.run_scenario(CASES / "too-many-gpus.yaml").to_dict()
    assert (document["valid"], document["jobs"][0]["phase"]) == (False, "Failed")
    assert "than GPUs" in document["jobs"][0]["message"]


def test_variables_of_env_are_filled_in():
    assert played("env-variables.yaml") == played(
        "env-variables.yaml", ("$(RANKS)", "16"), ("$(SIZE)", "1G")
    )


def test_a_script_s_variable_sets_the_ranks():
    (result,) = simcore.run_scenario(CASES / "script-variable.yaml").results.values()
    assert result.workload.ranks == 8


def test_a_long_name_leaves_the_gpus_in_the_table(simrun):
    header, row = simrun("scenario", str(CASES / "long-name.yaml")).out.splitlines()[3:5]
    assert row[header.index("GPUS") :].split()[0] == "16"
