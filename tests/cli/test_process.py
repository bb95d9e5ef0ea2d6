"""What only a real process shows: imports, terminals and signals."""

import json
import os
import pty
import select
import signal
import subprocess
import sys

import pytest

import simcore
from support import POD_8, POD_144, SIMRUN

HEAVY = {"h5py", "httpx", "jinja2", "matplotlib", "mpi4py", "msgspec", "pydantic", "rich", "scipy"}
NOT_FOR_A_RUN = HEAVY | {"simcore.cli.job", "simcore.io.overwrite", "simcore.model.mapping_file"}


def imported_by(*arguments):
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    script = f"{listing}; from simcore.__main__ import main; main()"
    command = [sys.executable, "-c", script, *arguments]
    imported = set(
        subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    )
    assert "click" in imported
    return imported


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], HEAVY | {"numpy"}),
        (["validate", POD_144], HEAVY | {"numpy"}),
        (["run", "ualink-8", "moe"], NOT_FOR_A_RUN | {"simcore.bindings"}),
    ],
)
def test_light_commands_import_nothing_heavy(arguments, unwanted):
    assert not imported_by(*arguments) & unwanted


def test_a_run_of_json_files_imports_no_yaml_parser_and_no_trace_reader(tmp_path):
    pod, workload = tmp_path / "pod.json", tmp_path / "workload.json"
    pod.write_text(json.dumps(simcore.load_pod(POD_8).to_dict()))
    workload.write_text('{"ops": [{"type": "all_reduce", "bytes": 1024}]}')
    readers = {"ruamel.yaml", "simcore.bindings.chakra.reader", "simcore.bindings.kineto"}
    assert not imported_by("run", pod, workload, "--json") & (NOT_FOR_A_RUN | readers)


def test_every_public_name_exists():
    assert all(getattr(simcore, name).__name__ == name for name in simcore.__all__)


def test_an_ascii_terminal_gets_ascii():
    done = subprocess.run(
        [*SIMRUN, "run", POD_8, "all-reduce"],
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert " us" in done.stdout.decode("ascii")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_long_run_shows_the_time_left_on_a_terminal_and_a_signal_stops_it(tmp_path, number):
    hours = [*SIMRUN, "run", POD_144, "llm-144", "--engine", "line", "--until", "10s"]
    terminal, its_end = pty.openpty()
    with subprocess.Popen(
        [*hours, "-o", tmp_path / "run.h5"],
        stderr=its_end,
        env=os.environ | {"TERM": "xterm"},
    ) as process:
        try:
            shown = b""
            while b"left" not in shown:
                assert select.select([terminal], [], [], 60)[0]
                shown += os.read(terminal, 4096)
            process.send_signal(number)
            assert process.wait(60) == 128 + number
        finally:
            process.kill()
            os.close(terminal)
            os.close(its_end)
    assert not list(tmp_path.iterdir())


# Sends Ctrl-C as a module is about to load. An extension module then raises ImportError instead.
INTERRUPTED_IMPORT = """
import runpy, signal, sys

class Finder:
    def find_spec(self, name, *_):
        if name == "{module}":
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                raise {error}

sys.meta_path.insert(0, Finder())
runpy.run_module("simcore", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("module", "error"),
    [
        ("click", "KeyboardInterrupt"),
        ("simcore.cli.run", "KeyboardInterrupt"),
        ("numpy", "ImportError"),
    ],
)
def test_ctrl_c_during_start_up_ends_quietly(module, error):
    code = INTERRUPTED_IMPORT.format(module=module, error=error)
    done = subprocess.run([sys.executable, "-c", code, "run", POD_8, "moe"], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")
