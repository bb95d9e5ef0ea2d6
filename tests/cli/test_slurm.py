"""Under a real Slurm a command runs once, whether on one process or on all tasks."""

import shlex
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

from support import POD_8, SIMRUN, slurm

pytestmark = pytest.mark.skipif(not find_spec("mpi4py"), reason='needs MPI: pip install ".[mpi]"')

ONCE, TOGETHER, REFUSED = ["0 result"], ["0", "0 result"], ["2", "2"]


@pytest.fixture(scope="module")
def cluster():
    with slurm.cluster() as commands:
        yield commands


@pytest.fixture
def typed(cluster, tmp_path):
    """Types into a command's terminal. `./run NAME` records a task's status, and if it printed."""
    (tmp_path / "step.yaml").write_text("ops: [{type: barrier}]")
    (tmp_path / "run").write_text(
        f"#!/bin/sh\nout=$({shlex.join(SIMRUN)} run {POD_8} step.yaml --json)\nstatus=$?\n"
        'case "$out" in *digest*) status="$status result";; esac\necho $status >>$1.txt\n'
    )
    (tmp_path / "run").chmod(0o755)

    def run(command, *lines):
        terminal = [shutil.which("script"), "-qec", f"{cluster}/{command}", "/dev/null"]
        with subprocess.Popen(terminal, cwd=tmp_path, stdin=subprocess.PIPE, text=True) as shell:
            try:
                print(*lines, "exit", sep="; ", file=shell.stdin, flush=True)
                shell.wait(120)
            finally:
                shell.kill()
        return {path.stem: sorted(path.read_text().splitlines()) for path in tmp_path.glob("*.txt")}

    return run


def test_in_the_shell_of_a_step_only_a_new_step_has_tasks(typed):
    outcomes = typed(
        "srun -n2 --mpi=pmi2 --pty bash --norc",
        "./run shell",
        "srun --overlap -n2 --mpi=pmi2 ./run step",
        "srun --overlap -n2 --mpi=none ./run no_mpi",
        "srun --overlap -n1 --mpi=none ./run one",
        f"{Path(SIMRUN[0]).with_name('mpiexec')} -launcher fork -n 2 ./run mpiexec",
    )
    assert outcomes == {
        "shell": ONCE, "step": TOGETHER, "no_mpi": REFUSED, "one": ONCE, "mpiexec": TOGETHER
    }  # fmt: skip


def test_the_shell_of_an_allocation_has_one_task(typed, monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/sh")
    assert typed("salloc -n2", "./run shell") == {"shell": ONCE}


def test_a_terminal_alone_makes_no_shell(typed):
    assert typed("srun -n2 --pty bash --norc -ic './run all; true'") == {"all": REFUSED}


def test_a_batch_script_is_no_task_of_the_step_that_submitted_it(typed, tmp_path, monkeypatch):
    for name, value in {"SLURM_STEP_NUM_TASKS": "2", "PMI_SIZE": "2", "PMI_JOBID": "1.0"}.items():
        monkeypatch.setenv(name, value)
    script = '[ "$1" ] && { ./run itself; exit; }; ./run batch; srun "$0" again'
    (tmp_path / "job").write_text(f"#!/bin/sh\n{script}\n")
    assert typed("sbatch --wait -n2 job") == {"batch": ONCE, "itself": REFUSED}
