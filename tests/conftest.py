import json
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from hypothesis import settings

from simcore.cli import simrun as command

settings.register_profile("simcore", derandomize=True, deadline=None, database=None)
settings.load_profile("simcore")


@pytest.fixture
def simrun(tmp_path, monkeypatch):
    """Runs a command in an empty folder. Any exception that escapes it fails the test."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments):
        done = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
        document = json.loads(done.stdout) if "--json" in arguments and done.stdout else None
        return SimpleNamespace(
            status=done.exit_code, out=done.stdout, err=done.stderr, json=document
        )

    return invoke
