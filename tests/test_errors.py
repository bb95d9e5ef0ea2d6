"""Warnings with codes, and options as each front end spells them."""

import json
import pickle

import pytest

import simcore
from simcore.errors import CodedWarning, read_warnings, warnings_json
from support import collective, compute, pod, workload


def test_a_warning_keeps_its_code_through_json_and_between_processes():
    warning = CodedWarning("IDLE_GPUS", "Two are idle.", idle=2, code="a parameter")
    (read,) = read_warnings(json.loads(json.dumps(warnings_json([warning]))))
    for copy in (read, pickle.loads(pickle.dumps(warning))):
        assert (copy, copy.code, copy.params) == ("Two are idle.", "IDLE_GPUS", warning.params)
    assert read_warnings({"warnings": ["Of the first release."]})[0].code == "UNCODED"


def test_a_result_gives_the_codes_beside_the_sentences(tmp_path):
    work = workload(collective("all_reduce", 8, "ring"), ranks=6)
    simcore.simulate(pod(), work, mapping="linear", algorithm="tree").save(tmp_path / "run.h5")
    document = simcore.load_result(tmp_path / "run.h5").to_dict()
    assert document["warnings"][0] == "The workload leaves 2 of the pod's 8 GPUs idle."
    assert document["warning_codes"] == [
        {"code": "IDLE_GPUS", "params": {"idle": 2, "gpus": 8}},
        {"code": "ALGORITHM_WITHOUT_EFFECT", "params": {"algorithm": "tree"}},
    ]


def test_a_message_names_an_option_as_its_reader_writes_it(simrun):
    with pytest.raises(simcore.InputError, match=r"^`until` cannot be 0us"):
        simcore.simulate(pod(), workload(compute(1)), until="0us")
    assert "--until cannot be 0us" in simrun("run", "ualink-8", "moe", "--until=0us").err
