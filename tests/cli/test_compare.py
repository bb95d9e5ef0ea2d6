from pathlib import Path

import h5py
import pytest

import simcore
from support import ROOT, compute, pod, run

OLD = ROOT / "tests" / "releases" / "0.1.0" / "ualink.h5"


def test_it_prints_the_change_and_warns_on_stderr(simrun):
    run(compute(100, name="[red]"), seeds=2).save("a.h5")
    run(compute(100, name="[red]"), on=pod(speed_factor=2), engine="line", seeds=2).save("b.h5")
    done = simrun("compare", "a.h5", "b.h5")
    assert "Simulated time  100 µs  50 µs  -50.0 %\n" in done.out
    assert "no confidence interval: without jitter" in done.out
    assert "[red]" in done.out
    assert (done.status, done.err) == (0, "warning: The engines differ: rate in A, line in B.\n")
    document = simcore.compare(*map(simcore.load_result, ("a.h5", "b.h5")))
    assert simrun("compare", "a.h5", "b.h5", "--json").json == document


def test_an_older_file_compares(simrun):
    done = simrun("compare", OLD, OLD)
    assert ("is as fast as" in done.out, done.err, done.status) == (True, "", 0)


@pytest.mark.parametrize(
    "command", [("compare", OLD, "x.h5"), ("export", "x.h5", "--csv", "out")], ids=lambda c: c[0]
)
def test_a_corrupt_foreign_or_newer_file_is_named_as_such(simrun, command):
    def refusal():
        done = simrun(*command)
        assert (done.status, done.out, Path("out").exists()) == (2, "", False)
        return done.err

    assert "x.h5: there is no such file" in refusal()
    Path("x.h5").write_bytes(OLD.read_bytes()[:3000])
    assert "x.h5 is damaged" in refusal()
    h5py.File("x.h5", "w").close()
    assert "not a simcore result" in refusal()
    Path("x.h5").write_bytes(OLD.read_bytes())
    with h5py.File("x.h5", "r+") as file:
        file.attrs["format_version"] = 99
    assert "format version 99" in refusal()
