"""Runs on several MPI processes, started by `-n`, by MPICH's mpiexec and by Open MPI's."""

import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import pytest

import simcore
from simcore.machine import usable_cores
from support import POD_8, POD_72, SIMRUN, collective, compute

MPICH = Path(sysconfig.get_path("scripts"), "mpiexec")
OPEN_MPI = shutil.which("mpiexec.openmpi")

pytestmark = pytest.mark.skipif(
    not (find_spec("mpi4py") and MPICH.exists()), reason='needs MPI: pip install ".[mpi]"'
)
LAUNCHERS = {
    "mpich": [MPICH],
    "open_mpi": [OPEN_MPI, "--oversubscribe", *["--allow-run-as-root"] * (os.geteuid() == 0)],
}
ON_TWO = "-n2", "--partition"
two_cores = pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
no_open_mpi = pytest.mark.skipif(not OPEN_MPI, reason="needs Open MPI: apt install openmpi-bin")
launchers = pytest.mark.parametrize(
    "launcher", ["mpich", pytest.param("open_mpi", marks=no_open_mpi)]
)


@pytest.fixture(autouse=True)
def step(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ops = [
        compute(2, jitter=0.2),
        collective("all_to_all", "256KiB"),
        collective("all_reduce", "64KiB", "ring", groups={"size": 4, "stride": 2}, after=[]),
    ]
    Path("step.json").write_text(json.dumps({"ops": ops, "repeat": 2}))


def call(*command, **environment):
    return subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        timeout=240,
        env=os.environ | environment,
    )


def alone(pod, **options):
    result = simcore.simulate(simcore.load_pod(pod), simcore.load_workload("step.json"), **options)
    return result.to_dict() | {"wall_s": None}


@pytest.mark.parametrize(
    ("pod", "processes", "engine", "mode"),
    [
        (POD_72, 2, "line", "push"),
        (POD_72, 3, "rate", "pull"),
        (POD_72, 4, "line", "pull"),
        (POD_72, 7, "rate", "push"),
        (POD_8, 9, "rate", "push"),
    ],
)
def test_any_number_of_processes_prints_and_writes_one_and_the_same_result(
    pod, processes, engine, mode
):
    options = "--engine", engine, "--mode", mode, "--seed", 4, "-o", "run.h5", "--json"
    done = call(*SIMRUN, "run", pod, "step.json", "-n", processes, "--partition", *options)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout) | {"wall_s": None} == alone(
        pod, engine=engine, mode=mode, seed=4
    )
    assert simcore.load_result("run.h5").to_dict() == json.loads(done.stdout)


@launchers
def test_a_launcher_works_as_n_does(launcher):
    done = call(
        *LAUNCHERS[launcher],
        "-n",
        3,
        *SIMRUN,
        "run",
        POD_8,
        "step.json",
        "--until",
        "90us",
        "--partition",
        "--json",
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) | {"wall_s": None} == alone(POD_8, until="90us")


@launchers
def test_tasks_that_would_slow_a_run_down_leave_it_to_the_first(launcher):
    done = call(*LAUNCHERS[launcher], "-n", 2, *SIMRUN, "run", POD_8, "step.json", "--json")
    assert (done.returncode, done.stderr.count("Running on one process")) == (0, 1)
    assert json.loads(done.stdout) | {"wall_s": None} == alone(POD_8)


@two_cores
@pytest.mark.parametrize(("tasks", "seeds"), [(2, 5), (3, 2)])
def test_tasks_share_the_seeds(tasks, seeds):
    options = "--seed", 3, "--seeds", seeds, "-o", "run.h5"
    done = call(MPICH, "-n", tasks, *SIMRUN, "run", POD_8, "step.json", *options)
    assert (done.returncode, done.stderr) == (0, "")
    runs = simcore.load_result("run.h5").seeds
    assert len(runs) == seeds
    for seed, run in enumerate(runs, 3):
        assert run.to_dict() | {"wall_s": None, "seeds": None} == alone(POD_8, seed=seed) | {
            "seeds": None
        }


def test_ranks_that_get_unequally_far_or_have_nothing_to_do():
    ops = [compute(1, ranks=[0]), compute(7, ranks=[6]), collective("barrier", 0, groups=[[5, 6]])]
    Path("step.json").write_text(json.dumps({"ops": ops}))
    done = call(*SIMRUN, "run", POD_8, "step.json", *ON_TWO, "--until", "50us", "--json")
    assert json.loads(done.stdout) | {"wall_s": None} == alone(POD_8, until="50us")


@pytest.mark.parametrize("variable", ["PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_tasks_that_mpi_does_not_see_stop_and_say_why(variable):
    done = call(*SIMRUN, "run", POD_8, "step.json", **{variable: "4"})
    assert (done.returncode, done.stdout) == (2, "")
    assert "4 tasks were launched, but MPICH sees 1" in done.stderr


def test_n_starts_its_own_processes_inside_a_launch_of_one_task_and_a_slurm_allocation():
    outer = {"OMPI_COMM_WORLD_SIZE": "1", "OMPI_COMM_WORLD_RANK": "0", "SLURM_JOBID": "1"}
    outer |= {"SLURM_NODELIST": "localhost", "SLURM_NNODES": "1", "SLURM_TASKS_PER_NODE": "2"}
    done = call(*SIMRUN, "run", POD_8, "step.json", *ON_TWO, "-o", ":", "--json", **outer)
    assert json.loads(done.stdout) | {"wall_s": None} == alone(POD_8)
    assert Path(":").exists()  # which mpiexec would take for a separator


def test_processes_that_cannot_load_mpi_print_one_document():
    done = call(*SIMRUN, "run", POD_8, "step.json", *ON_TWO, "--json", MPI4PY_LIBMPI="/absent.so")
    assert done.returncode == 2
    assert "MPI4PY_LIBMPI" in json.loads(done.stdout)["errors"][0]["remediation"]


def test_a_batch_script_that_asks_for_tasks_but_launches_none_runs_once():
    assert (
        call(*SIMRUN, "run", POD_8, "step.json", SLURM_NTASKS="4", SLURM_PROCID="0").returncode == 0
    )


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--set", "link.lanes=3"], 1, "VAL_PARAM_RANGE"),  # on every process
        (["-o", "missing/run.h5"], 2, "cannot be written"),  # on the first alone
    ],
)
def test_an_error_is_reported_once(arguments, status, cause):
    done = call(*SIMRUN, "run", POD_8, "step.json", "-n", 3, "--partition", "--json", *arguments)
    assert (done.returncode, done.stderr.count(cause), len(done.stderr.splitlines())) == (
        status,
        1,
        2,
    )
    assert not json.loads(done.stdout)["valid"]


def test_a_deadlock_across_processes_is_explained():
    ops = [
        compute(5, name="slow 0", ranks=[0]),
        compute(5, name="slow 7", ranks=[7], after=[]),
        *(
            collective("barrier", 0, groups=[[0, 7]], stream="s", after=[f"slow {r}"])
            for r in (0, 7)
        ),
    ]
    Path("stuck.json").write_text(json.dumps({"ops": ops}))
    one, two = (call(*SIMRUN, "run", POD_8, "stuck.json", "-n", n, "--partition") for n in (1, 2))
    assert (two.returncode, two.stderr) == (1, one.stderr)
    assert "waits for rank 7" in two.stderr


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (["absent.json"], "absent.json: there is no such file"),
        (["step.json", "--seed", 1], "Process 1 has another"),
    ],
)
@pytest.mark.parametrize("way", [["--partition"], pytest.param(["--seeds=2"], marks=two_cores)])
def test_what_goes_wrong_on_one_node_alone_ends_all(second, cause, way):
    run = [*SIMRUN, "run", POD_8, *way]
    done = call(MPICH, "-n", 1, *run, "step.json", ":", "-n", 1, *run, *second)
    assert (done.returncode, done.stdout, done.stderr.count(cause)) == (2, "", 1)


def test_in_python_a_failure_in_mid_run_is_raised_on_every_process():
    Path("script.py").write_text(f"""
import simcore
from mpi4py import MPI

def progress(done, now_us):
    if now_us and MPI.COMM_WORLD.rank == 1:
        raise KeyError("broken")

inputs = simcore.load_pod({POD_8!r}), simcore.load_workload("step.json")
try:
    simcore.simulate(*inputs, until="1ms", comm=MPI.COMM_WORLD, partition=True, progress=progress)
except simcore.ProcessError as error:
    result = simcore.simulate(*inputs, comm=MPI.COMM_WORLD)
    open(f"{{MPI.COMM_WORLD.rank}}.txt", "w").write(f"{{error}} {{result and result.digest}}")
""")
    assert call(MPICH, "-n", 2, sys.executable, "script.py").returncode == 0
    message = "Process 1 failed: KeyError('broken')."
    assert Path("0.txt").read_text() == f"{message} {alone(POD_8)['digest']}"
    assert Path("1.txt").read_text() == f"{message} None"


def family(pid):
    """A process and its descendants, parents first."""
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return [pid, *(member for child in children.split() for member in family(int(child)))]


def wait_until(condition):
    for _ in range(1200):
        if found := condition():
            return found
        time.sleep(0.1)
    pytest.fail("waited two minutes")


def stat(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()


def has_ended(pid):
    try:
        return stat(pid)[0] == "Z"
    except OSError:
        return True


@pytest.mark.skipif(sys.platform != "linux", reason="finds processes through /proc")
@pytest.mark.parametrize(
    ("victim", "number", "status", "message"),
    [
        (-1, signal.SIGKILL, 1, "One of the 2 processes was killed"),
        (-2, signal.SIGTERM, 1, "One of the 2 processes was killed"),
        (0, signal.SIGINT, 130, "Interrupted."),
        (0, signal.SIGKILL, -9, ""),
    ],
)
def test_when_one_process_is_stopped_all_end_and_no_file_is_touched(
    victim, number, status, message
):
    def running():
        with suppress(FileNotFoundError, ProcessLookupError):  # a helper of the start has ended
            members = family(parent.pid)
            engines = [pid for pid in members if engine in Path(f"/proc/{pid}/maps").read_text()]
            return members if len(engines) == 2 else None

    engine = os.path.realpath(find_spec("simcore.engine.partition").origin)

    Path("run.h5").write_text("earlier")
    options = "-n2", "--partition", "-orun.h5", "--force"
    with subprocess.Popen(
        [*SIMRUN, "run", POD_72, "all-reduce", "--engine=line", "--until=10s", *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as parent:
        try:
            members = wait_until(running)
            # Python drops a signal's exception in parts of an import. These ticks are CPU time.
            ticks = {pid: int(stat(pid)[11]) for pid in members[-2:]}
            wait_until(lambda: all(int(stat(pid)[11]) > ticks[pid] + 30 for pid in ticks))
            os.kill(members[victim], number)
            out, err = parent.communicate(timeout=60)
        finally:
            parent.terminate()
    wait_until(lambda: all(map(has_ended, members)))
    assert (parent.returncode, out) == (status, "")
    lines = [line for line in err.splitlines() if "will take" not in line and "% done" not in line]
    assert message in "".join(lines[:1])
    assert len(lines) <= 2
    assert {path.name for path in Path().iterdir()} == {"run.h5", "step.json"}
    assert Path("run.h5").read_text() == "earlier"
