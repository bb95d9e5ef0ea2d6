"""Programs that some tests need, and that not every machine has."""

import os
import shutil

import pytest


def require(program, package=None):
    """Skips the test without `program`, except in `.ci/run`, which installs it."""
    if not shutil.which(program):
        assert not os.environ.get("SIMCORE_REQUIRE_SERVERS"), f"{program} is missing"
        pytest.skip(f"{program} is missing: apt install {package or program}")
