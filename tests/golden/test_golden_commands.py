"""`simrun golden`, on a corpus of two cases that each test may spoil."""

import json
import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from simcore.golden import cases, record
from simcore.golden.cases import Case
from simcore.golden.corpus import Outcome
from simcore.golden.junit import junit_xml

NAME = '<a> & "b" ]]>'
KEPT, EDITED, EXTRA = (
    Case("pod-8", name, "push", "rate", seed)
    for name, seed in (("training", 0), ("edited", 0), ("training", 1))
)


def forget():
    cases._workload.cache_clear()
    cases._pod.cache_clear()


def edit(*more, duration_ps=1000):
    ops = [
        {"type": "barrier"},
        {"name": NAME, "type": "compute", "duration_us": f"{duration_ps}ps", "ranks": [3]},
        {"type": "all_reduce", "bytes": 4096},
    ]
    Path("corpus/workloads/edited.yaml").write_text(json.dumps({"ops": [*ops, *more]}))
    forget()


def files():
    return {path.name: (path.stat().st_ino, path.read_bytes()) for path in record.FOLDER.iterdir()}


@pytest.fixture(autouse=True)
def _corpus(simrun, tmp_path, monkeypatch):
    shutil.copytree(cases.FOLDER, tmp_path / "corpus")
    monkeypatch.setattr(cases, "FOLDER", tmp_path / "corpus")
    monkeypatch.setattr(record, "FOLDER", tmp_path / "corpus" / "expected")
    monkeypatch.setattr(cases, "CASES", (KEPT, EDITED))
    edit()
    assert simrun("golden", "update").status == 0
    yield
    forget()


def test_an_unchanged_corpus_passes(simrun):
    done = simrun("golden", "check", "--junit", "report.xml")
    assert (done.status, done.out) == (0, "All 2 cases match the record.\n")
    suite = ElementTree.parse("report.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), len(suite)) == ("2", "0", 2)


def test_one_picosecond_is_noticed_and_traced_to_its_operation(simrun):
    edit(duration_ps=1001)
    done = simrun("golden", "check", "--json", "--junit", "report.xml")
    kept, edited = done.json["cases"]
    assert (done.status, done.json["identical"]) == (1, False)
    assert (kept["status"], edited["status"]) == ("same", "changed")
    wanted = {"name": NAME, "rank": 3, "op": 1, "edge": "end", "delta_ps": 1}
    assert wanted.items() <= edited["first_moved"].items()

    (failure,) = ElementTree.parse("report.xml").iter("failure")
    assert NAME in failure.text
    assert f"changed {EDITED.name}: {failure.get('message')}\n" in simrun("golden", "check").out


def test_a_figure_that_the_digest_does_not_cover_is_checked_too(simrun):
    digests = record.FOLDER / "digests.json"
    digests.write_text(digests.read_text().replace('"transfers": 260,', '"transfers": 261,'))
    done = simrun("golden", "check")
    assert done.status == 1
    assert "transfers is 260, not 261" in done.out


def test_update_prints_what_changed_and_then_the_check_passes(simrun):
    edit(duration_ps=999)
    done = simrun("golden", "update")
    assert done.status == 0
    assert "ends 1 ps earlier" in done.out
    assert "MODEL_VERSION" in done.out
    assert KEPT.name not in done.out
    assert simrun("golden", "check").status == 0


def test_a_case_with_other_operations_is_reported_without_a_first_move(simrun):
    edit({"type": "barrier"})
    edited = simrun("golden", "update", "--json").json["cases"][1]
    assert (edited["status"], edited["first_moved"]) == ("changed", None)
    assert "digest" in edited["figures"]


def test_new_and_removed_cases_fail_the_check_and_need_no_new_version(simrun, monkeypatch):
    monkeypatch.setattr(cases, "CASES", (KEPT, EXTRA))
    done = simrun("golden", "check", "--json")
    assert done.status == 1
    assert [case["status"] for case in done.json["cases"]] == ["same", "new", "removed"]
    assert "MODEL_VERSION" not in simrun("golden", "update").out
    assert list(record.read()) == [KEPT.name, EXTRA.name]


def test_update_leaves_a_true_record_untouched_and_restores_a_lost_one_exactly(simrun):
    before = files()
    assert "Nothing was written" in simrun("golden", "update").out
    assert files() == before
    (record.FOLDER / "timings.zip").unlink()
    assert simrun("golden", "update").status == 0
    assert {name: own[1] for name, own in files().items()} == {n: o[1] for n, o in before.items()}


def test_a_case_that_cannot_run_fails_alone_and_is_never_recorded(simrun):
    before = files()
    edit({"type": "all_to_all", "bytes": 1, "algorithm": "tree"})
    for command in ("check", "update"):
        done = simrun("golden", command, "--json")
        assert done.status == 1
        assert [case["status"] for case in done.json["cases"]] == ["same", "failed"]
    assert files() == before


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("digests.json", lambda content: b"<<<<<<< HEAD\n" + content),
        ("digests.json", lambda content: b"[]"),
        ("digests.json", lambda content: content.replace(b'"digest": "', b'"digest": "0')),
        ("timings.zip", lambda content: content[:-40]),
        ("timings.zip", lambda content: content[:200] + bytes(9) + content[209:]),
    ],
)
def test_a_damaged_record_is_an_error_that_names_the_file(simrun, name, spoil):
    path = record.FOLDER / name
    path.write_bytes(spoil(path.read_bytes()))
    done = simrun("golden", "check")
    assert done.status == 2
    assert name in done.err


def test_unwritable_places_are_refused_before_any_run(simrun, monkeypatch):
    monkeypatch.delattr(Case, "run")
    done = simrun("golden", "check", "--junit", "nowhere/report.xml")
    assert (done.status, "does not exist" in done.err) == (2, True)
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not stop root
    done = simrun("golden", "update")
    assert (done.status, "not writable" in done.err) == (2, True)


def test_characters_that_xml_forbids_do_not_break_the_report():
    report = ElementTree.fromstring(junit_xml([Outcome("a\x00", "failed", "µ\x1b\ud800")]))
    assert report.find(".//failure").text == "µ??"
