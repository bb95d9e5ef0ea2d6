import json
import os
import signal
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from simcore.cli import simrun as command
from simcore.cli.options import as_flag
from simcore.errors import spelling_options

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in simrun: idle threads spin
settings.register_profile(
    "simcore",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("simcore")
# Hypothesis also draws on the literals of each module that is loaded, so its examples would depend
# on which tests ran before. It has no setting for this.
providers._get_local_constants = lambda: providers._local_constants


def pytest_configure(config):
    # A shell's background job ignores Ctrl-C, and so would every command that a test starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if hasattr(config, "workerinput"):  # or other tests would starve a service's nice workers
        os.nice(max(0, 18 - os.nice(0)))


def pytest_make_parametrize_id(val, argname):
    """Parallel workers must agree on the tests' names, and gzip and zip files hold the time."""
    if isinstance(val, bytes):
        return argname
    return ascii(val[:60])[1:-1] if isinstance(val, str) else None


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since the service's tests often wait."""
    return min(os.cpu_count() + 1, 8)


@pytest.fixture
def flags():
    """Messages spell options as the command line does."""
    with spelling_options(as_flag):
        yield


@pytest.fixture
def simrun(tmp_path, monkeypatch):
    """Runs a command in an empty folder. Any exception that escapes it fails the test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")

    def invoke(*arguments):
        done = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
        document = json.loads(done.stdout) if "--json" in arguments and done.stdout else None
        return SimpleNamespace(
            status=done.exit_code, out=done.stdout, err=done.stderr, json=document
        )

    return invoke
