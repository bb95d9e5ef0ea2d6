"""The overwrite rule, for every output. The archive holds one of each, from simcore 0.1.0."""

import os
import stat
import tarfile
from pathlib import Path

import h5py
import pytest

import simcore
from simcore.analysis.calibration import calibrate
from simcore.errors import InputError
from simcore.golden import corpus
from simcore.reports import calibration_plot
from simcore.reports.page import Page
from support import POD_8

RUN = "run", "ualink-8", "all-reduce"
LLM = "workload", "llm", "--model", "llama3-8b", "--gpu", "h100-sxm"
FIT = "calibrate", "h100-sxm", "log.json"
SCENARIO = "scenario", "job.yaml", "--workload", "all-reduce"
SWEEP = "sweep", "ualink-8", "all-reduce", "--vary", "link.lanes=1", "-n", 1
CHAKRA = "export", "all-reduce", "--ranks", 2, "--chakra"
FILES = {  # the command that writes each, without the path
    "run.h5": (*RUN, "-o"),
    "llm.yaml": (*LLM, "-o"),
    "pod.yaml": (*FIT, "-o"),
    **dict.fromkeys(("p.svg", "p.png", "p.pdf"), (*FIT, "--plot")),
    "report.html": ("report", "run.h5", "-o"),
    "spans.csv": ("export", "run.h5", "--csv"),
    "timeline.json": ("export", "run.h5", "--perfetto"),
    "junit.xml": ("golden", "check", "--junit"),
}
IN_FOLDERS = {
    **dict.fromkeys(("trace/all-reduce.1.et", "trace/comm_group.json"), CHAKRA),
    **dict.fromkeys(("scenario/scenario.json", "scenario/default_train_0.h5"), (*SCENARIO, "-o")),
    **dict.fromkeys((f"sweep/sweep.{end}" for end in ("json", "csv", "journal")), (*SWEEP, "-o")),
}
OUTPUTS = FILES | IN_FOLDERS
ANSWERS = {}


@pytest.fixture(autouse=True)
def _release(simrun, monkeypatch):
    with tarfile.open(Path(__file__).parent / "releases" / "outputs-0.1.0.tar.xz") as archive:
        archive.extractall(filter="data")
    monkeypatch.setattr(corpus, "check", lambda _: [corpus.Outcome("case", "same")])
    # Fitting and drawing take seconds, and each gives the same every time.
    monkeypatch.setattr(calibrate, "calibrate", once(calibrate.calibrate, lambda pod, *_: pod.name))
    monkeypatch.setattr(calibration_plot, "plot", once(calibration_plot.plot, lambda _, kind: kind))
    monkeypatch.setattr(Page, "html", once(Page.html, lambda page: page.kind))


def once(function, key):
    def cached(*arguments, **options):
        if (name := (function, key(*arguments))) not in ANSWERS:
            ANSWERS[name] = function(*arguments, **options)
        return ANSWERS[name]

    return cached


@pytest.fixture
def write(simrun):
    return lambda name, *more: simrun(*OUTPUTS[name], name.partition("/")[0], *more)


def forbid_work(patch):
    patch.setattr("simcore.run.simulation.Simulation.__init__", None)
    patch.setattr(calibrate, "calibrate", None)
    patch.setattr(corpus, "check", None)
    patch.setattr("simcore.api.load_result", None)


@pytest.fixture
def no_work(monkeypatch):
    forbid_work(monkeypatch)


def tree():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(command, said="--force"):
    before, done = tree(), command()
    assert (done.status, said in done.err) == (2, True), done.err
    assert tree() == before


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_foreign_file_is_refused_before_the_work_and_only_force_replaces_it(
    write, name, monkeypatch
):
    if name.endswith("comm_group.json"):  # it has no marker, and counts as the trace's beside it
        for file in Path("trace").glob("*.et"):
            file.unlink()
    Path(name).write_text("mine")
    with monkeypatch.context() as patch:
        forbid_work(patch)
        refused(lambda: write(name))
    assert write(name, "--force").status == 0
    assert Path(name).read_bytes() != b"mine"
    assert write(name).status == 0


@pytest.mark.parametrize("name", sorted(OUTPUTS.keys() - {"llm.yaml", "pod.yaml"}))
def test_the_releases_output_is_replaced_and_keeps_its_mode(write, name):
    journal = Path("sweep/sweep.journal")  # its points are of another model, and are not resumed
    journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:2]))
    Path(name).chmod(0o640)
    assert (write(name).status, mode(name)) == (0, 0o640)


@pytest.mark.parametrize("name", OUTPUTS)
@pytest.mark.usefixtures("no_work")
def test_a_read_only_file_is_refused(write, name):
    Path(name).chmod(0o444)
    refused(lambda: write(name), "read-only")


@pytest.mark.parametrize("name", ["llm.yaml", "pod.yaml"])
def test_a_pod_or_workload_is_replaced_only_while_its_checksum_holds(write, name):
    refused(lambda: write(name))  # the release wrote none
    write(name, "--force")
    written = Path(name).read_bytes()
    for edited in (
        b"# a note\n" + written,
        written + b"# a note\n",
        written.replace(b"8", b"4", 1),
    ):
        Path(name).write_bytes(edited)
        refused(lambda: write(name))
    Path(name).write_bytes(written.replace(b"\n", b"\r\n"))
    assert (write(name).status, Path(name).read_bytes()) == (0, written)


@pytest.mark.usefixtures("no_work")
def test_other_peoples_files_of_the_same_formats_are_refused(write):
    from matplotlib.figure import Figure

    figure = Figure((6, 4.8), dpi=130)
    figure.subplots().plot([1, 2])
    for name in ("p.svg", "p.png", "p.pdf"):
        figure.savefig(name)
    with h5py.File("weights.h5", "w") as file:
        file.attrs["format"] = [1, 2]
    Path("junit.xml").write_text(
        '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites>\n  <testsuite name="golden">'
    )
    Path("spans.csv").write_text("gpu,rank,iteration\n0,0,0\n")
    Path("timeline.json").write_text('{"traceEvents": []}')
    Path("report.html").write_text("<!DOCTYPE html>\n<title>simcore</title>")
    Path("sweep/sweep.csv").write_text("valid,sim_time_us\n")
    Path("pod.yaml").write_text(Path(POD_8).read_text())
    for name in [*FILES.keys() - {"run.h5"}, "sweep/sweep.csv"]:
        refused(lambda name=name: write(name))
    Path("weights.h5").replace("run.h5")
    refused(lambda: write("run.h5"))


def test_one_subcommands_output_is_not_replaced_by_another(simrun):
    result = "scenario/default_train_0.h5"
    for _ in ("the release's files", "new ones"):
        for other in (result, "report.html", "sweep/sweep.csv", "scenario/scenario.json"):
            refused(lambda other=other: simrun(*RUN, "-o", other))
            refused(lambda other=other: simrun("export", "run.h5", "--csv", other))
        assert simrun(*SCENARIO, "-o", "scenario").status == 0
    simrun(*RUN, "-o", result, "--force")
    refused(lambda: simrun(*SCENARIO, "-o", "scenario"))
    simrun(*LLM, "-o", "new.yaml")
    refused(lambda: simrun(*FIT, "-o", "new.yaml"))


def test_a_subcommand_replaces_its_output_whatever_the_arguments_were(simrun):
    assert simrun("export", "run.h5", "--perfetto", "spans.csv").status == 0
    Path("empty").touch()
    for more in ((), ("--tp", 2)):
        assert simrun(*LLM, *more, "-o", "empty").status == 0


def test_not_even_force_replaces_an_input(simrun):
    simrun(*FIT, "-o", "pod.yaml", "--force")
    Path("link").symlink_to("llm.yaml")
    for command in (
        ("run", "ualink-8", "llm.yaml", "-o", "link"),
        ("run", "ualink-8", "trace", "-o", "trace/all-reduce.0.et"),
        ("calibrate", "pod.yaml", "log.json", "-o", "pod.yaml"),
        (*FIT, "-o", "log.json"),
        (*LLM, "--gpu", "pod.yaml", "-o", "pod.yaml"),
        ("export", "run.h5", "--csv", "run.h5"),
        ("export", "trace", "--chakra", "trace"),
        ("export", "trace/all-reduce", "--chakra", "trace"),
        (*SWEEP, "--points", "sweep/sweep.csv", "-o", "sweep"),
    ):
        refused(lambda command=command: simrun(*command, "--force"), "also an input")


def test_a_file_that_appears_during_the_run_is_kept_and_so_is_the_result(simrun, monkeypatch):
    simulate = simcore.api.simulate

    def slowly(*arguments, **options):
        Path("new.h5").write_text("mine")
        return simulate(*arguments, **options)

    monkeypatch.setattr(simcore.api, "simulate", slowly)
    done = simrun(*RUN, "-o", "new.h5")
    (spare,) = Path().glob("new-*.h5")
    assert (done.status, Path("new.h5").read_text(), spare.name in done.err) == (2, "mine", True)
    assert simcore.load_result(spare).workload.name == "all-reduce"


def test_a_private_file_is_private_while_it_is_written():
    from simcore.io.atomic import replacing

    Path("run.h5").chmod(0o600)
    with replacing("run.h5") as stream:
        assert stat.S_IMODE(os.fstat(stream.fileno()).st_mode) == 0o600


def test_force_replaces_another_sweep_and_another_export(simrun):
    other = *SWEEP, "--seed", 1, "-o", "sweep"
    refused(lambda: simrun(*other))
    assert (simrun(*other, "--force").status, simrun(*other).status) == (0, 0)
    other = "export", "moe", "--ranks", 2, "--chakra", "trace"
    refused(lambda: simrun(*other))
    assert simrun(*other, "--force").status == 0
    assert simrun("inspect", "trace", "--json").json["name"] == "moe"


def test_the_api_replaces_results_and_needs_force_for_anything_else(simrun):
    simrun(*RUN, "-o", "run.h5")
    result = simcore.load_result("run.h5")
    outcome = simcore.run_scenario("job.yaml", workload="all-reduce")
    result.save("run.h5")
    outcome.save("scenario")
    for save, path, file in (
        (result.save, "run.h5", "run.h5"),
        (outcome.save, "scenario", "scenario/default_train_0.h5"),
    ):
        Path(file).write_text("mine")
        with pytest.raises(InputError, match="force=True"):
            save(path)
        assert Path(file).read_text() == "mine"
        save(path, force=True)
        assert simcore.load_result(file).workload.name == "all-reduce"
