"""Manifests as people save them, pipe them and get them wrong."""

import copy
import io
import json
import os
import random

import pytest

from simcore.bindings.kubernetes import Manifests, load_documents, parse_documents
from simcore.errors import InputError
from simcore.limits import MAX_DOCUMENT_BYTES, MAX_MANIFESTS
from support import manifest_cases as k

JOB = """\
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: train
spec:
  mpiReplicaSpecs:
    Launcher:
      template:
        spec:
          containers: [&base {name: main, image: x}]
    Worker:
      replicas: 3
      template:
        spec:
          containers:
          - <<: *base
            resources: {limits: {nvidia.com/gpu: 2}}
"""


def read(text):
    return Manifests(parse_documents(text, "jobs.yaml"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_encodings_in_a_file_and_on_stdin(tmp_path, encoding, newline):
    content = f"# café\n---\n---\n{JOB}---\n".replace("\n", newline).encode(encoding)
    (tmp_path / "job").write_bytes(content)
    for path in (tmp_path / "job", "-"):
        (job,) = Manifests(load_documents([path], io.BytesIO(content))).jobs
        assert (job.gpus_per_replica, job.origin.line) == (6, 5)


def test_letter_case_and_quoted_numbers():
    loose = JOB.lower().replace(": 3", ': "3"').replace("gpu: 2", "GPU: 2000m")
    assert read(loose).jobs == read(JOB).jobs


A, B = k.mpijob(name="a"), k.mpijob(name="b")


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [A, None, B]}),
        json.dumps({"kind": "MPIJobList", "items": [A, {"kind": "List", "items": [B]}]}),
        json.dumps([A, B]),
        json.dumps(A, indent="\t") + "\n" + json.dumps(B),
        f"{json.dumps(A)}\n---\nnull\n---\n{{kind: List, items: }}\n---\n{json.dumps(B)}",
    ],
    ids=["List", "nested", "array", "stream", "empty ones"],
)
def test_lists_and_streams(text):
    assert [job.name for job in read(text).jobs] == ["a", "b"]


def test_a_folder_and_a_shell_s_pipe(tmp_path):
    (tmp_path / "b.json").write_text(json.dumps(B))
    (tmp_path / "a.YML").write_text(json.dumps(A))
    (tmp_path / "README.md").write_text("* not: [YAML")
    reader, writer = os.pipe()
    os.write(writer, JOB.encode())
    os.close(writer)
    documents = load_documents([tmp_path, f"/dev/fd/{reader}"])
    os.close(reader)
    assert [job.name for job in Manifests(documents).jobs] == ["a", "b", "train"]


def test_other_documents_come_back_untouched_and_other_kinds_get_a_note():
    text = f"nodes: [{{kind: gpu}}]\n---\n[1]\n---\n{JOB}---\napiVersion: v1\nkind: Secret\n"
    documents = parse_documents(text, "all.yaml")
    manifests = Manifests(documents)
    assert manifests.others == documents[:2]
    assert manifests.warnings == ["all.yaml: skipped kinds that are not simulated: 1 Secret."]
    assert str(manifests.jobs[0].origin) == "all.yaml:6 (document 3)"


def test_a_job_inside_another_document():
    events = [{"submit": k.mpijob(k.claiming("channel", gpus=4))}, {"submit": k.mpijob(workers=-1)}]
    manifests = k.read({"events": [*events, {"submit": k.domain()}]}, k.domain())
    (timeline,) = manifests.others
    assert manifests.read_job(timeline, ("events", 0, "submit")).pods[1].compute_domain == "domain"
    assert not manifests.jobs
    with pytest.raises(InputError, match=r"MPIJob mpi: events\[1\].submit.spec.*-1 is negative"):
        manifests.read_job(timeline, ("events", 1, "submit"))
    with pytest.raises(InputError, match="'ComputeDomain' is not a job"):
        manifests.read_job(timeline, ("events", 2, "submit"))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (": 3", ": {{ .Values.n }}", r"14 \(document 2\): replicas: '\{\{ .Values.n \}\}'"),
        (": 3", ': "{{ .Values.n }}"', r"14 \(document 2\): MPIJob train: spec.*Worker.replicas"),
        (": 3", ": ${WORKERS}", r"14 \(document 2\): .*Worker.replicas: '\$\{WORKERS\}'"),
        (": 3", ": $WORKERS", r"14 .*Worker.replicas: '\$WORKERS'"),
        ("gpu: 2", "gpu: ${GPUS}", r"19 \(document 2\): nvidia.com/gpu: '\$\{GPUS\}'"),
        (": train", ": run-${ID}", r"6 .*metadata.name: '\$\{ID\}'"),
        ("    Worker:", "{{- if .Values.on }}\n    Worker:", r"13 .*\{\{- if"),
        ("image: x", "args: ['--size={{ .Values.size }}']", r"12 .*args\[0\]"),
    ],
)
def test_unrendered_templates(old, new, said):
    with pytest.raises(InputError, match=f"jobs.yaml:{said}.* is an unrendered template") as error:
        read("nodes: []\n---\n" + JOB.replace(old, new))
    assert "helm template" in error.value.remediation


def test_templates_stay_in_scripts_and_in_what_is_not_read():
    script = "echo ${HOME} $(touch made) '{{x}}'"
    text = JOB.replace("image: x", f'image: "${{IMAGE}}", args: ["{script}"]')
    text = text.replace(": train", ": train\n  annotations: {vault: '{{ .Data }}'}")
    assert read(text).jobs[0].commands == ((script,),)


def test_a_syntax_error_beside_a_shell_variable_is_not_called_a_template():
    with pytest.raises(InputError, match="not valid YAML"):
        read("args:\n- |\n  echo\nmpirun -np ${NP}\nimage: x")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"# nothing\n---\n", "<stdin> holds no YAML or JSON document"),
        (b"\x1f\x8b\x08", "gzip"),
        (b"#" * (MAX_DOCUMENT_BYTES + 1), "longer than 16 MiB"),
        (b"---\n" * (MAX_MANIFESTS + 1), "more documents than the limit"),
        (b"a: !!python/object/apply:os.getcwd []", "tag"),
    ],
    ids=["empty", "archive", "long", "many", "tag"],
)
def test_bad_input(content, said):
    with pytest.raises(InputError, match=said):
        load_documents(["-"], io.BytesIO(content))


def test_an_address_is_not_fetched():
    with pytest.raises(InputError, match="nothing is fetched"):
        load_documents(["https://example.invalid/job.yaml"])


ODD = [None, True, -1, 0, 1.5, 10**30, float("nan"), "", "x", "${X}", "1e999", [], [None], [[]]]
ODD += [{}, {"name": 1}, ["a", {"b": 1}], "a" * 300]


def slots(data):
    for key in list(data) if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from slots(data[key])


def test_no_mutation_gives_a_traceback():
    term = {"labelSelector": {"matchLabels": {"app": "w"}}, "topologyKey": "zone"}
    nodes = [{"matchExpressions": [{"key": "a", "operator": "Gt", "values": ["1"]}]}]
    affinity = {
        "podAffinity": {k.REQUIRED: [term]},
        "nodeAffinity": {k.REQUIRED: {"nodeSelectorTerms": nodes}},
    }
    worker = k.claiming("two", "channel") | {"affinity": affinity, "priorityClassName": "high"}
    launcher = {"containers": [k.container(command=["mpirun", "-np", "2", "x"])]}
    group = {"name": "g", "cliqueNames": ["b"], "replicas": 2}
    objects = [
        k.mpijob(worker, launcher=launcher, runPolicy={"backoffLimit": 1}),
        k.claim_template("two", {"exactly": {"deviceClassName": "gpu.nvidia.com", "count": 2}}),
        k.domain(),
        k.priority_class("high", 5),
        k.trainjob("own", {"numNodes": 2, "resourcesPerNode": {"limits": {"cpu": "2"}}}),
        k.runtime({"torch": {"numProcPerNode": "auto"}}),
        k.clique_set(k.clique("a"), k.clique("b"), groups=[group], terminationDelay="1m"),
        k.quota({"pods": 3}, scopes=["NotTerminating"]),
        k.operator(annotations={"simcore.io/mnnvl-behavior": "opt-in"}),
    ]
    objects, chance, refusals = json.loads(json.dumps(objects)), random.Random(0), []
    assert len(k.read(*objects).jobs) == 3
    for _ in range(600):
        mutated = copy.deepcopy(objects)
        section, key = chance.choice(list(slots(mutated)))
        section[key] = chance.choice(ODD)
        try:
            Manifests(parse_documents("".join(map(json.dumps, mutated)), "jobs.yaml"))
        except InputError as error:
            refusals.append(error)
    assert 200 < len(refusals) < 600
    assert all(error.message.startswith("jobs.yaml:") and error.remediation for error in refusals)
