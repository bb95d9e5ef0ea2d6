"""Runs under mpiexec, and under a real Slurm."""

import os
import subprocess
from functools import cache
from pathlib import Path

import pytest

import simcore
from simcore.machine import usable_cores
from simcore.service.settings import Settings
from simcore.service.workers.attempt import Attempt
from simcore.service.workers.launchers import SlurmLauncher
from support import slurm
from support.serve_process import (
    Server,
    assert_nothing_is_left,
    count,
    digest_of,
    log_of,
    processes,
    signal_all,
    simulating,
)
from support.serving import QUICK, SLOW, eventually, serving

LINE = QUICK | {"engine": "line", "until": "1ms"}
WORTH_TWO = {"pod_id": "ualink-72", "workload_id": "all-reduce", "engine": "line"}


@pytest.fixture(scope="module")
def cluster():
    with slurm.cluster() as commands:
        yield commands


@pytest.fixture
def in_slurm(cluster, monkeypatch):
    """Runs one of Slurm's commands. The test must leave no job."""

    def run(*command):
        return subprocess.check_output(command, text=True).strip()

    monkeypatch.setenv("PATH", f"{cluster}:{os.environ['PATH']}")
    yield run
    try:
        eventually(lambda: not run("squeue", "--noheader"))
    finally:
        run("scancel", "--partition=sim")


@pytest.fixture(params=["mpiexec", "slurm"])
def two(request, tmp_path):
    """Gives a service whose runs have two processes. The test must leave none."""
    if usable_cores() < 2:
        pytest.skip("needs two cores")
    if request.param == "slurm":
        request.getfixturevalue("in_slurm")
    yield lambda **settings: serving(tmp_path, launcher=request.param, processes=2, **settings)
    assert_nothing_is_left(tmp_path)


@cache
def line_digest():
    return digest_of(LINE)


def ranks(data):
    """The ids of a run's MPI processes, by rank."""
    found = {}
    for pid in processes(data):
        for variable in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
            if variable.startswith(b"PMI_RANK="):
                found[int(variable[9:])] = pid
    return found


@pytest.mark.parametrize(("asked", "alone"), [(WORTH_TWO, False), (QUICK, True)])
def test_two_processes_give_the_digest_of_one(two, asked, alone):
    with two() as served:
        run = served.admin.until(served.admin.submit(asked, processes=2), "succeeded")
        assert (run["summary"]["digest"], run["attempts"]) == (digest_of(asked), 1)
        assert ("Running on one process" in log_of(served.admin, run["id"])) == alone


def test_two_processes_share_a_studys_points(two):
    pods = [{"pod": "ualink-8", "vary": {"link.lanes": [1, 2, 4]}}]
    study = {"pods": pods, "jobs": [{"workload": "moe"}]}
    with two() as served:
        run = served.admin.until(served.admin.submit({"study": study}), "succeeded")
        result = served.admin.ok("GET", f"/v1/results/{run['id']}")
    assert simcore.study(study, processes=1).to_dict().items() <= result.items()


def test_a_killed_rank_is_retried_and_a_cancel_ends_all(two, tmp_path):
    with two() as served:
        api, id = served.admin, served.admin.submit(SLOW)
        simulating(api, id)
        first = ranks(tmp_path)
        assert first.keys() == {0, 1}
        signal_all([first[1]])
        simulating(api, id, attempt=2)
        eventually(lambda: first[0] not in processes(tmp_path))
        maps = Path(f"/proc/{ranks(tmp_path)[0]}/maps").read_text().split()
        api.ok("POST", f"/v1/runs/{id}/cancel")
        api.until(id, "cancelled")
        assert count(api, id, "run_retried") == 1
        assert str(tmp_path) not in log_of(api, id)
        assert not [name for name in maps if name.startswith("/dev/shm/") and os.path.exists(name)]


def test_two_processes_are_held_to_their_time(two):
    with two(time_limit_s=1.5) as served:
        run = served.admin.until(served.admin.submit(SLOW), "failed")
        assert (run["reason"], run["attempts"]) == ("TIME_LIMIT", 1)


def test_two_processes_are_held_to_their_memory(two):
    text = "ops: [{repeat: 100000, ops: [{type: barrier}]}]"  # 14 million participants on 144 GPUs
    with two(memory_limit_bytes=300 * 2**20) as served:
        api = served.admin
        upload = api.ok("POST", "/v1/workloads", files={"file": ("w", text)})
        id = api.submit(pod_id="ualink-144", workload_id=upload["id"], processes=2)
        run = api.until(id, "failed")
        assert (run["reason"], run["attempts"]) == ("MEMORY_LIMIT", 1)


def test_a_job_says_why_it_waits_and_outlasts_scancel_and_the_service(in_slurm, tmp_path):
    def jobs():
        return in_slurm("squeue", "--noheader", "--format=%i").split()

    def held(id, attempt):
        run = api.until(id, "starting")
        return run["attempts"] == attempt and "PENDING (JobHeldUser)" in str(run["message"])

    data = tmp_path / "the 100% data"
    with Server(data, "--launcher=slurm", "--sbatch-options=--hold") as server:
        api = server.api
        slow, quick, unwanted = ids = api.submit(SLOW), api.submit(LINE), api.submit()
        eventually(lambda: all(held(id, 1) for id in ids))
        api.ok("POST", f"/v1/runs/{unwanted}/cancel")
        api.until(unwanted, "cancelled")
        in_slurm("scontrol", "release", f"jobname=simcore-{slow}-1")
        simulating(api, slow)

        before = jobs()
        server.kill()
        server.start()
        eventually(lambda: held(quick, 1))
        assert (jobs(), len(before)) == (before, 2)
        in_slurm("scontrol", "release", f"jobname=simcore-{quick}-1")
        assert api.until(quick, "succeeded")["summary"]["digest"] == line_digest()

        assert api.until(slow, "running")["attempts"] == 1
        in_slurm("scancel", f"--name=simcore-{slow}-1")
        eventually(lambda: "ended as CANCELLED" in log_of(api, slow))
        eventually(lambda: count(api, slow, "run_retried") and held(slow, 2))
        api.ok("POST", f"/v1/runs/{slow}/cancel")
        api.until(slow, "cancelled")
        assert_nothing_is_left(data)


def test_a_job_that_slurm_refuses_fails_with_its_words(in_slurm, tmp_path):
    with serving(tmp_path, launcher="slurm", sbatch_options=("--partition=none",)) as served:
        run = served.admin.until(served.admin.submit(), "failed")
        assert (run["reason"], run["attempts"]) == ("LAUNCH_FAILED", 1)
        assert "Invalid partition name" in run["message"]


@pytest.fixture
def stand_ins(tmp_path, monkeypatch):
    """Shell scripts for Slurm's commands, for what a real one does too slowly or too seldom."""

    def install(**scripts):
        for name, script in ({"scancel": ""} | scripts).items():
            (tmp_path / name).write_text(f"#!/bin/sh\ncd {tmp_path}\n{script}\n")
            (tmp_path / name).chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return install


@pytest.mark.parametrize(
    ("state", "reason", "attempts"),
    [
        ("TIMEOUT", "TIME_LIMIT", 1),
        ("OUT_OF_MEMORY", "MEMORY_LIMIT", 1),
        ("NODE_FAIL", "ENGINE_FAILURE", 2),
    ],
)
def test_a_job_is_retried_unless_it_met_a_limit(stand_ins, tmp_path, state, reason, attempts):
    stand_ins(sbatch="", squeue=f'case "$*" in *--states=all*) echo {state};; esac')
    with serving(tmp_path / "data", launcher="slurm", attempts=2) as served:
        run = served.admin.until(served.admin.submit(), "failed")
        assert (run["reason"], run["attempts"]) == (reason, attempts)


def test_the_operators_options_cannot_rename_or_move_a_job(stand_ins, tmp_path):
    stand_ins(sbatch='printf "%s\\n" "$@" >arguments; exit 1', squeue="")
    options = ("--job-name=mine", "--chdir=mine", "--output=mine", "--time=9")
    with serving(tmp_path / "data", launcher="slurm", sbatch_options=options) as served:
        served.admin.until(served.admin.submit(), "failed")
    last = dict(
        line.partition("=")[::2] for line in (tmp_path / "arguments").read_text().split("\n")
    )
    assert ("mine" in last.values(), last["--time"]) == (False, "9")


@pytest.fixture
def on_far(stand_ins, tmp_path):
    """Gives launchers of a job on the cluster `far`. Real clusters need slurmdbd and MariaDB."""
    there = 'case "$1" in --clusters=*down*) exit 1;; --clusters=*far*) ;; *) exit;; esac'
    stand_ins(
        sbatch='touch job; echo "7;far"',
        squeue=f'{there}; echo "CLUSTER: far"; [ ! -e job ] || echo "RUNNING (None)"',
        scancel=f"{there}; rm -f job",
    )
    (attempt := Attempt(tmp_path / "run" / "1")).path.mkdir(parents=True)
    return lambda text: SlurmLauncher(attempt, Settings(tmp_path, sbatch_options=(*text.split(),)))


@pytest.mark.parametrize("later", ["-Mnear,far", "", "-Mnear", "-Mdown,far"])
def test_a_job_is_followed_on_the_cluster_that_took_it_whatever_the_options_become(on_far, later):
    on_far("-Mnear,far").start(1)
    assert on_far(later).state() == "In Slurm it is RUNNING."
    on_far(later).stop()
    assert on_far(later).state() is None


@pytest.mark.parametrize(
    ("options", "variables"),
    [
        ("--clusters=near,far", {}),
        ("--clusters far --cluster-constraint=near", {}),
        ("--cluster=far", {}),
        ("-Mnear -M far --mem=1G", {}),
        ("-HMfar", {"SLURM_CLUSTERS": "near"}),
        ("", {"SBATCH_CLUSTERS": "far"}),
        ("", {"SBATCH_CLUSTERS": "near", "SLURM_CLUSTERS": "far"}),
    ],
)
def test_a_job_with_no_receipt_is_sought_on_the_named_clusters(
    on_far, tmp_path, monkeypatch, options, variables
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "job").touch()
    assert on_far(options).state() == "In Slurm it is RUNNING."
    on_far(options).stop()
    assert on_far(options).state() is None


def test_a_job_is_not_given_up_while_a_cluster_that_may_have_it_is_down(on_far):
    assert on_far("-Mdown,far").state() == "Slurm does not answer."


def test_a_job_that_a_federation_has_moved_is_still_running(on_far, stand_ins):
    stand_ins(squeue='echo "REVOKED (None)"; [ "$1" != --sibling ] || echo "RUNNING (None)"')
    assert on_far("").state() == "In Slurm it is RUNNING."


def test_a_slow_or_silent_slurm_gets_no_second_job(stand_ins, tmp_path):
    wait = "for i in $(seq 3000); do [ -e go ] || sleep 0.1; done"
    stand_ins(sbatch=f"echo job >>jobs; {wait}", squeue="[ ! -e go ]")
    with Server(tmp_path / "data", "--launcher=slurm") as server:
        api, id = server.api, server.api.submit()
        try:
            eventually((tmp_path / "jobs").exists)
            server.kill()
            server.start()
            eventually(
                lambda: api.until(id, "starting")["message"] == "It is being handed to Slurm."
            )
        finally:
            (tmp_path / "go").touch()
        eventually(lambda: api.until(id, "starting")["message"] == "Slurm does not answer.")
        assert (tmp_path / "jobs").read_text() == "job\n"
