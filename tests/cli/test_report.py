import os
import shutil
import subprocess
from pathlib import Path

import h5py
import pytest

from support import POD_8, SIMRUN, compute, run


@pytest.fixture
def result(simrun):
    run(compute(0)).save("run.h5")  # nothing to draw but the pod, which keeps these quick
    return "run.h5"


def test_the_same_result_gives_the_same_bytes_in_another_process_and_folder(simrun):
    simrun("run", POD_8, "all-reduce", "-o", "run.h5")
    done = simrun("report", "run.h5", "--json")
    page = Path("report.html").read_bytes()
    assert (done.json["kind"], done.json["bytes"]) == ("run", len(page))
    command = [*SIMRUN, "report", Path("run.h5").resolve(), "-o", "again.html"]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": "7", "LC_ALL": "C"})
    assert Path("again.html").read_bytes() == page


def test_several_results_are_compared_and_told_apart_by_their_folders(simrun, result):
    for folder in "ab":
        Path(folder).mkdir()
        shutil.copy(result, folder)
    assert simrun("report", "a/run.h5", "b/run.h5", "--json").json["kind"] == "comparison"
    assert "B: b/run.h5" in Path("report.html").read_text("utf-8")


def test_a_sweep_is_given_by_its_folder_or_its_file_and_a_report_is_replaced(simrun):
    simrun("sweep", POD_8, "all-reduce", "--vary", "link.lanes=2", "-n", 1, "-o", "lanes")
    for source in ("lanes", "lanes/sweep.json"):
        assert simrun("report", source, "--json").json["kind"] == "sweep"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["missing.h5"], "missing.h5: there is no such file"),
        (["mine.html"], "mine.html is not a result"),
        (["run.h5", "cut.h5"], "cut.h5 is damaged or cut short"),
        (["newer.h5"], "newer.h5 has format version 99"),
        (["other.json"], "not a sweep"),
        (["run.h5", "other.json"], "Give one sweep alone"),
        (["run.h5"] * 27, "at most 26 results"),
        (["run.h5", "-o", "mine.html"], "would overwrite a file that is no report"),
        (["run.h5", "-o", "run.h5"], "a report is HTML"),
        (["run.h5", "-o", "report.pdf"], "print the page from a browser"),
        (["run.h5", "-o", "absent/report.html"], "does not exist"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(simrun, result, arguments, said):
    Path("mine.html").write_text("<!DOCTYPE html><title>mine</title>")
    Path("other.json").write_text("{}")
    Path("cut.h5").write_bytes(Path(result).read_bytes()[:3000])
    with h5py.File(shutil.copy(result, "newer.h5"), "r+") as file:
        file.attrs["format_version"] = 99
    before = {path: path.read_bytes() for path in Path().iterdir()}

    done = simrun("report", *arguments, "--json")

    assert (done.status, done.json["valid"]) == (2, False)
    assert said in done.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
