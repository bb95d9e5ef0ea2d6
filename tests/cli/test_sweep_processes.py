"""Sweeps as real processes: signals, a shared folder, and MPI's launchers."""

import json
import os
import signal
import subprocess
import sys
import sysconfig
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from support import POD_8, SIMRUN, collective, compute

MPIEXEC = Path(sysconfig.get_path("scripts"), "mpiexec")
SWEEP = ["sweep", POD_8, "work.json", "-o", "out", "--json"]
# The first point ends no iteration and is over at once. Each of the others takes minutes.
ENDLESS = ["--engine=line", "--until=10s", "--vary=node.speed_factor=1e-9,1,2"]

needs_mpi = pytest.mark.skipif(not MPIEXEC.exists(), reason='needs MPI: pip install ".[mpi]"')


@pytest.fixture(autouse=True)
def work(simrun):
    ops = [compute(20, jitter=0.2), collective("all_reduce", "64MiB")]
    Path("work.json").write_text(json.dumps({"ops": ops}))


@contextmanager
def under_way(*launcher):
    """A sweep in a process group of its own, once it has kept its first point."""
    with subprocess.Popen(
        [*launcher, *SIMRUN, *SWEEP, *ENDLESS, "-n2"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            journal, deadline = Path("out/sweep.journal"), time.monotonic() + 120
            while not (journal.exists() and journal.read_text().count("\n") == 3):
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.02)
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


@pytest.mark.parametrize(
    ("launcher", "kill", "number", "status"),
    [
        ([], os.killpg, signal.SIGINT, 130),
        ([], os.kill, signal.SIGTERM, 143),
        ([], os.kill, signal.SIGKILL, -9),
        pytest.param([MPIEXEC, "-n", "2"], os.kill, signal.SIGINT, None, marks=needs_mpi),
    ],
)
def test_a_stopped_sweep_leaves_no_process_and_keeps_its_points(
    simrun, launcher, kill, number, status
):
    with under_way(*launcher) as process:
        assert "Another sweep is running in out" in simrun(*SWEEP, *ENDLESS).err
        kill(process.pid, number)
        _, err = process.communicate(timeout=60)  # every worker holds these pipes open
    assert "Traceback" not in err
    assert process.returncode == status if status else process.returncode != 0
    assert [path.name for path in Path("out").iterdir()] == ["sweep.journal"]
    assert (
        "out has 1 of 1 point" in simrun(*SWEEP, *ENDLESS[:2], "--vary=node.speed_factor=1e-9").err
    )


def launched(*command):
    return subprocess.run([MPIEXEC, *command], capture_output=True, text=True, timeout=240)


@needs_mpi
def test_under_a_launcher_every_task_works_and_only_the_first_reads(simrun):
    Path("logged.py").write_text(f"""
import os
from simcore.analysis.sweep.job import SweepJob
from simcore.cli import main

def run(job, point, claim, real=SweepJob.run):
    open(os.path.join({str(Path.cwd())!r}, "ran" + os.environ["PMI_RANK"]), "w").close()
    return real(job, point, claim)

SweepJob.run = run
main()
""")
    Path("empty").mkdir()
    options = "--vary=link.lanes=1,2,3,4", "--vary=mode=push,pull", "--seeds=2"
    task = [sys.executable, Path("logged.py").absolute(), *SWEEP, *options]
    done = launched("-n", "1", *task, ":", "-n", "2", "-wdir", Path("empty").absolute(), *task)
    assert (done.returncode, done.stdout) == (0, simrun(*SWEEP, *options, "-o", "local").out)
    assert sorted(path.name for path in Path().glob("ran*")) == ["ran0", "ran1", "ran2"]


@needs_mpi
def test_tasks_share_runs_as_local_processes_do(simrun):
    options = "--vary=link.lanes=1,2,4", "--vary=link.lane_rate_gbps=100,200,400"
    done, local = (
        launched("-n", "3", *SIMRUN, *SWEEP, *options),
        simrun(*SWEEP, *options, "-olocal"),
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, local.out, local.err)
    assert "Shared runs: 4 of 9 points" in done.stderr


@needs_mpi
def test_under_a_launcher_an_error_ends_all_and_is_said_once():
    done = launched("-n", "2", *SIMRUN, *SWEEP, "--vary=link.lnes=1")
    assert (done.returncode, done.stderr.count("unknown key")) == (2, 1)


def test_local_processes_need_no_mpi():
    script = "import sys; sys.modules['mpi4py'] = None; from simcore.cli import main; main()"
    command = [sys.executable, "-c", script, *SWEEP, "--vary=link.lanes=1,2", "-n2"]
    assert json.loads(subprocess.check_output(command))["recommended"] == 1
