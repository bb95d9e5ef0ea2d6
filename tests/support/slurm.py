"""A real Slurm of one node. It has a network of its own, with nothing but loopback."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from support.serving import eventually

_CLIENTS = ("salloc", "sbatch", "scancel", "scontrol", "sinfo", "squeue", "srun")
_CONFIG = """\
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket={0}/munge
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
LaunchParameters=use_interactive_step
KillWait=2
MessageTimeout=100
BatchStartTimeout=300
FirstJobId={1}
NodeName=localhost CPUs=2 RealMemory=1000
PartitionName=sim Nodes=localhost Default=YES
"""
# With only 127.0.0.1, the resolver would take it that there is no IPv4.
_NETWORK = "hostname localhost && ip link set lo up && ip address add 127.0.0.2/8 dev lo"


@contextmanager
def cluster():
    """Yields a folder of Slurm's commands, for the front of the PATH."""
    for program in ("slurmctld", "slurmd", "munged", "ip", *_CLIENTS):
        if not shutil.which(program):
            pytest.skip("Slurm is missing: apt install slurmctld slurmd slurm-client iproute2")
    if os.getuid() or subprocess.run(["unshare", "--net", "--uts", "true"]).returncode:
        pytest.skip("A private Slurm needs root, and the right to make namespaces")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        log = stack.enter_context((folder / "log").open("a"))

        def start(*command):
            daemon = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            stack.callback(daemon.kill)
            return daemon.pid

        # MPICH names its shared memory after the job, and fails on what another cluster has left.
        first_job = secrets.randbelow(10**6) * 50 + 1
        (folder / "slurm.conf").write_text(_CONFIG.format(folder, first_job))
        (folder / "key").touch(0o600)
        (folder / "key").write_bytes(os.urandom(128))
        files = [f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed")]
        munged = start(
            *("unshare", "--net", "--uts", "sh", "-c", f'{_NETWORK} && exec "$@"', "sh"),
            *("munged", "--foreground", "--force", f"--socket={folder}/munge", *files),
        )
        eventually((folder / "munge").exists)
        inside = f"nsenter --target={munged} --net --uts env SLURM_CONF={folder}/slurm.conf"
        for daemon in ("slurmctld", "slurmd"):
            start(*inside.split(), daemon, "-D")
        (commands := folder / "bin").mkdir()
        for name in _CLIENTS:
            (commands / name).write_text(f'#!/bin/sh\nexec {inside} {shutil.which(name)} "$@"\n')
            (commands / name).chmod(0o755)
        try:
            state = [commands / "sinfo", "--noheader", "--format=%T"]
            eventually(lambda: subprocess.run(state, capture_output=True).stdout == b"idle\n")
            yield commands
        finally:
            print((folder / "log").read_text())
