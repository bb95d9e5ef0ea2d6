"""What a scenario makes of files, and of mpirun's options."""

import io
import re
import sys

import pytest

import simcore
from simcore.errors import InputError
from support import scenario_files as f

POLICY = "class Rule:\n    def eval(self, parameters, data, context):\n        raise SystemExit\n"
JOB = f.text_of(f.mpijob("a", 1))


def test_a_policy_on_stdin_is_named_as_not_run(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(POLICY.encode("utf-16"))))
    outcome = simcore.run_scenario("-", texts={"job.json": JOB}).to_dict()
    assert re.match("<stdin>: the policy .* was not run", outcome["warnings"][0])


def test_a_policy_hides_no_job_behind_it():
    with pytest.raises(InputError, match="both Python and YAML"):
        simcore.run_scenario(texts={"all": f"{POLICY}---\n{JOB}"})


def test_what_a_folder_leaves_unread_is_named(tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "more" / "b.json").write_text(f.text_of(f.mpijob("b", 1)))
    (tmp_path / "a.json").write_text(JOB)
    (tmp_path / "policy.py").write_text(POLICY)
    simcore.run_scenario(tmp_path).save(tmp_path / "out")

    def named(*paths):
        warnings = simcore.run_scenario(*paths).to_dict()["warnings"]
        folder = f"{tmp_path}/"
        return [
            warning.removeprefix(folder).split()[0]
            for warning in warnings
            if warning.startswith(folder)
        ]

    assert named(tmp_path) == ["more", "policy.py"]
    assert named(tmp_path, tmp_path / "more") == ["policy.py"]


def test_the_hint_for_the_operator_works_as_written():
    serve = f.clique_set("serve", f.clique("model", 2))
    (line,) = re.findall("`(config.*)`", " ".join(f.scenario(serve)["warnings"]))
    outcome = simcore.run_scenario(texts={"a": line, "b": f.text_of(serve)}).to_dict()
    assert f.replica(outcome, "serve")["compute_domains"] == ["serve-0"]


@pytest.mark.parametrize(
    ("options", "slots", "ranks", "transport"),
    [
        ("-np 4", 4, 4, "nvlink"),
        ("-np 4 -N 1", 4, 4, "infiniband"),
        ("-np 4 --map-by node", 4, 4, "infiniband"),
        ("-npernode 1", 4, 4, "infiniband"),
        ("-np $ALL -npernode 2", 4, 8, "infiniband"),
        ("--map-by ppr:4:node", 1, 16, "infiniband"),
        ("--oversubscribe -np 16", 1, 16, "infiniband"),
    ],
)
def test_ranks_lie_where_mpirun_puts_them(options, slots, ranks, transport):
    job = f.mpijob("a", 4)
    job["spec"]["slotsPerWorker"] = slots
    (container,) = job["spec"]["mpiReplicaSpecs"]["Launcher"]["template"]["spec"]["containers"]
    container["command"] = ["sh", "-c", f"mpirun {options} train"]
    outcome = simcore.run_scenario(texts={"a": f.text_of(job)})
    (result,) = outcome.results.values()
    found = result.workload.ranks, f.replica(outcome.to_dict(), "a")["transport"]
    assert found == (ranks, transport)


def put(document, path, value):
    *before, last = (int(key) if key.isdigit() else key for key in path.split())
    section = document
    for key in before:
        section = section[key] if isinstance(key, int) else section.setdefault(key, {})
    section[last] = value
    return document


WORKER = "spec mpiReplicaSpecs Worker template"
GPUS = {"nvidia.com/gpu": 4}


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("spec resources limits", GPUS, "no container asks"),
        ("spec containers 0 limits", GPUS, "no container asks"),
        ("nodeSelector", {"pool": "a"}, "a field of the pod"),
        ("spec containers 0 nodeSelector", {"pool": "a"}, "a field of the pod"),
    ],
)
def test_a_slip_of_indentation_is_refused(path, value, cause):
    with pytest.raises(InputError, match=cause):
        f.scenario(put(f.mpijob("a", 1, 0), f"{WORKER} {path}", value))


@pytest.mark.parametrize(
    ("is_set", "path", "value", "remark"),
    [
        (False, "metadata labels simcore.io/duration", "2h", "as a label"),
        (False, f"{WORKER} metadata annotations simcore.io/workload", "moe", "ignored here"),
        (False, f"metadata annotations {f.GROUP}", "all", "only a PodCliqueSet"),
        (True, f"metadata labels {f.GROUP}", "none", "as a label"),
        (True, "metadata annotations grove.io/mnnvl", "none", f"is {f.GROUP}"),
        (True, f"spec template metadata annotations {f.GROUP}", "none", "ignored here"),
        (True, "spec template cliques 0 annotations simcore.io/workload", "moe", "ignored here"),
        (True, f"spec template cliques 0 annotations {f.GROUP}", "none", None),
    ],
)
def test_an_annotation_that_nothing_reads_is_named(is_set, path, value, remark):
    job = f.clique_set("a", f.clique("model")) if is_set else f.mpijob("a", 1)
    warnings = f.scenario(put(job, path, value), f.operator())["warnings"]
    notes = [warning for warning in warnings if warning.startswith("all.yaml")]
    assert [remark in note for note in notes] == [True] * bool(remark)


def test_quotas_that_cover_no_job_are_named():
    outcome = f.scenario(f.mpijob("a", 1), f.quota("team", 2))
    assert "are in team, and the jobs in default" in outcome["warnings"][0]
