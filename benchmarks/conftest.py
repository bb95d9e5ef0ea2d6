"""`pytest benchmarks` prints pytest-benchmark's table, then each figure beside its target."""

import pytest

_FIGURES = pytest.StashKey[list[str]]()


@pytest.fixture
def figure(request):
    """Report a measured figure. Nothing fails on speed: machines are noisy."""

    def report(what, measured, target):
        request.config.stash.setdefault(_FIGURES, []).append(f"{what:58}{measured:>24}  {target}")

    return report


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section("medians against targets")
    for line in config.stash.get(_FIGURES, []):
        terminalreporter.line(line)
