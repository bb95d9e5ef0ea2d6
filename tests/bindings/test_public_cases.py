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


def run(simrun, name, *options):
    return simrun("run", "h100-sxm", CASES / name, "--mapping", "linear", "--json", *options).json


@pytest.mark.parametrize(
    ("name", "time_us", "share"),
    [
        ("fused-all-reduce", 2_520, 1.5 / 2.5),
        ("userbuffers", 2_520, 1.5 / 2.5),
        ("polling-host", 14_560, 0.75),
        ("graph-and-eager", 2_030, 0.5),
        ("graph-only", 2_010, 0.5),
    ],
)
def test_communication_of_unknown_size_keeps_its_time(simrun, name, time_us, share):
    found = run(simrun, name)
    assert found["sim_time_us"] == pytest.approx(time_us, rel=0.01)
    assert found["critical_path_us"]["unsimulated"] / time_us == pytest.approx(share, abs=0.01)
    assert found["limit"] != "host"
    assert "will not help" not in found["verdict"]
    assert any("communicate without NCCL" in warning for warning in found["warnings"])
