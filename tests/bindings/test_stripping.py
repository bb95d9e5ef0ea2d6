"""Stripped files hold no secret, and give the scenario that the whole ones give."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import simcore
from simcore.bindings.kubernetes import parse_documents
from simcore.bindings.stripping import commands, strip_scenario
from simcore.bindings.stripping.gathering import gather_texts
from simcore.bindings.stripping.manifests import ALLOWED
from simcore.bindings.stripping.writer import write_documents
from simcore.errors import LimitError, SimcoreError
from support import ROOT
from support.scenario_files import mpijob, runtime, text_of, timeline, trainjob
from support.secret_cases import FILES, SECRET

SHARED = ROOT.parent / "shared"
SAMPLES = [
    *sorted((SHARED / "data" / "manifests").glob("*/*.yaml")),
    *sorted(path for path in (SHARED / "data" / "manifests").glob("*") if path.is_dir()),
    *sorted((SHARED / "cases" / "public").glob("*.yaml")),
] or [pytest.param(None, marks=pytest.mark.skip(reason="no sample manifests in ../shared"))]
EXAMPLES = sorted(path for path in (ROOT / "examples" / "scenarios").iterdir() if path.is_dir())


def outcome(*files, **options):
    try:
        return simcore.run_scenario(*files, **options).to_dict()
    except SimcoreError as error:
        return str(error)


def stripped_alike(texts):
    """The stripped texts as one, and the outcome, which they and the whole ones share."""
    stripped = strip_scenario(strip_scenario(texts))  # by the client, and by the service
    whole = outcome(texts=texts, paths=False)
    assert outcome(texts=stripped, paths=False) == whole
    assert SECRET not in json.dumps([stripped, whole])
    return "".join(stripped.values()), whole


def launching(**container):
    job = mpijob("job", 2)
    del job["metadata"]["annotations"]["simcore.io/workload"]
    job["spec"]["mpiReplicaSpecs"]["Launcher"]["template"]["spec"]["containers"][0] |= container
    return {"job.yaml": text_of(job)}


@pytest.mark.parametrize("path", [*EXAMPLES, *SAMPLES], ids=lambda path: path and path.name)
def test_real_manifests_give_the_same_result_and_messages(path):
    stripped = strip_scenario(strip_scenario(gather_texts([str(path)])))
    assert outcome(texts=stripped, paths=False) == outcome(path)


def test_no_secret_is_kept_or_quoted_and_all_that_is_read_stays():
    text, whole = stripped_alike(FILES)
    assert "4242" not in text
    assert [job["phase"] for job in whole["jobs"]] == ["Succeeded", "Succeeded"]
    assert whole["jobs"][0]["replicas"][0]["node_names"] == ["a", "b"]
    assert [node["name"] for node in whole["cluster"]["rejected"]] == ["c", "d"]
    assert whole["jobs"][1]["finished_us"] == 70 * 60e6  # new args restart it after 10 minutes
    assert any(
        warning.startswith("jobs.yaml:30 (document 3)") for warning in whole["warnings"]
    )  # an alias
    for kept in ("4M", "$(LAST)", "-n 3", "FIRST=1M"):
        assert kept in text


@pytest.mark.parametrize(
    ("container", "kept"),
    [
        ({"command": ["mpirun", "-x", "T=hunter", "-N", "2", "x", "-n", "hunter"]}, '"-N"'),
        ({"args": ["mpiexec -genv K hunter -genv NCCL_KEY hunter -n 4 x"]}, "-n 4"),
        ({"args": ["./llm_perf -d hunter22; gather_perf -e 8"]}, "-e 8"),
        ({"args": ["mpirun -np 2 x"], "env": [{"name": "NCCL_KEY", "value": "hunter"}]}, "-np 2"),
        ({"args": ["T=all_gather; A='-b 2K -k hunter'; ${T}_perf $A -d half"]}, "-b 2K"),
        ({"args": ["N=2; K=hunter; mpirun -npernode $N python x.py $K"]}, "N=2"),
        ({"args": ["sh -c 'K=hunter mpirun -np 4 reduce_perf -b 8 -e 8' >hunter.log"]}, "-e 8"),
        ({"args": ["cat <<E\nhunter\nE\necho hunter all_reduce_perf; gather_perf -e 8"]}, "-e 8"),
        ({"args": ["mpirun", "-np", "$(N)"], "env": [{"name": "N", "value": 7}]}, "value: 7"),
    ],
)
def test_a_command_keeps_what_is_read_of_it(container, kept):
    text, whole = stripped_alike(launching(**container))
    assert whole["valid"]
    assert kept in text


def test_a_trainjobs_args_are_read_with_its_runtimes_command():
    base = runtime("tests", 0)
    pod = base["spec"]["template"]["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]
    pod["spec"]["containers"][0]["command"] = ["all_gather_perf", "--key", "hunter"]
    tests, other = trainjob("tests", 2, runtime="tests"), trainjob("other", 1, runtime="tests")
    del tests["metadata"]["annotations"]["simcore.io/workload"]
    tests["spec"]["trainer"]["args"] = ["-b", "1K", "-e", "1K"]
    other["spec"]["trainer"] |= {"command": ["python"], "args": ["-t", "hunter"]}
    patch = {"spec": {"trainer": {"args": ["-b", "2K", "-e", "2K", "hunter"]}}}
    steps = timeline({"at": "1m", "update": "tests", "patch": patch})
    _, whole = stripped_alike({"all.yaml": text_of(base, tests, other, steps)})
    assert whole["jobs"][0]["traffic"]["name"] == "nccl-tests all_gather 2 KiB"


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (launching(command="python --token hunter"), "command: this is not a list"),
        (launching(command=[{"echo token": "hunter"}]), "command[0]: this is not text"),
        (launching(comand=["hunter"]), "Write `command`"),
        (launching(nodeSelector={"a": "b"}), "a field of the pod"),
        (launching(args=["x hunter {{ .Values.n }}"]), "unrendered template"),
        ({"key.json": '{"private_key": "hunter"}'}, "key.json is no part of a scenario"),
        ({"c.json": '{"model_type": "x", "token": "hunter"}'}, "a Hugging Face model"),
        ({"n.yaml": "---\n---\nid: a\ngpus: hunter\n"}, "n.yaml:4: gpus: this is not a section"),
        ({"t.yaml": "timeline:\n\n- {at: 1s, token: hunter}"}, "t.yaml:3: timeline[0].token"),
    ],
)
def test_an_error_is_the_same_and_quotes_nothing_unread(texts, message):
    assert message in stripped_alike(texts)[1]


def test_an_error_in_a_workload_file_gives_the_original_line():
    job = mpijob("job", 1)
    job["metadata"]["annotations"]["simcore.io/workload"] = "w.yaml"
    texts = {"job.yaml": text_of(job), "w.yaml": "# hunter\n" * 50 + "ops: [{type: nap}]"}
    assert "w.yaml:51" in stripped_alike(texts)[1]


def test_a_command_that_would_take_too_long_is_refused(monkeypatch):
    monkeypatch.setattr(commands, "_MOST_CHARACTERS", 1000)
    with pytest.raises(LimitError, match=r"job\.yaml: a container's `args` is too long"):
        strip_scenario(launching(args=["all_reduce_perf -b 8 x; " * 20]))


def test_every_key_that_the_manifest_readers_name_is_allowed():
    readers = (ROOT / "bindings" / "kubernetes").glob("*.py")
    source = "".join(path.read_text() for path in readers if "Cursor" in path.read_text())
    named = {key.lower() for key in re.findall(r'[\w\])]\["([\w-]+)"\]', source)}
    # Of Helm values, a ConfigMap, `limits` and `env`, which have their own rules; and a non-key.
    assert named - ALLOWED == {"config", "data", "cpu", "env", "map-by"}


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=8,
)


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(_VALUES, st.sampled_from([None, 1]))
def test_written_documents_read_back_with_their_values_and_lines(value, indent):
    documents = parse_documents(json.dumps({"key": value}, indent=indent), "a.json")
    assert parse_documents(write_documents(documents), "a.json") == documents
