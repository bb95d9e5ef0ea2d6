"""Inputs that show faults met with public files, with the values that their sources give."""

import pytest

from support import ROOT

CASES = ROOT.parent / "shared" / "cases" / "public"
pytestmark = pytest.mark.skipif(
    not CASES.is_dir(), reason="the public cases are not beside the clone"
)


@pytest.mark.parametrize(
    ("name", "ranks", "counts"),
    [
        ("with-frontend", 2, {"all_reduce": 8}),
        ("aicb-decode.txt", 8, {"all_reduce": 16, "all_to_all": 32}),
    ],
)
def test_ordinary_traces_are_read(simrun, name, ranks, counts):
    found = simrun("inspect", CASES / name, "--json").json
    assert found["ranks"] == ranks
    assert {kind: each["count"] for kind, each in found["collectives"].items()} == counts


@pytest.mark.parametrize(
    ("name", "transport", "measured_us"),
    [
        ("imex-channel", "nvlink", 20_299),
        ("gb300", "nvlink", 17_930),
        ("mnnvl-off", "infiniband", None),
        ("ib-off", "tcp", None),
    ],
)
def test_jobs_take_the_path_and_the_time_of_real_ones(simrun, name, transport, measured_us):
    (replica,) = simrun("scenario", CASES / f"{name}.yaml", "--json").json["jobs"][0]["replicas"]
    assert replica["transport"] == transport
    if measured_us:
        assert replica["sim_time_us"] == pytest.approx(45 * measured_us, rel=0.12)


def test_a_long_name_costs_the_table_only_its_empty_columns(simrun):
    header = simrun("scenario", CASES / "long-name.yaml").out.split("\n\n")[1].splitlines()[0]
    assert header.split() == ["JOB", "PHASE", "WAIT", "GPUS", "NODES", "TRANSPORT", "TIME"]
