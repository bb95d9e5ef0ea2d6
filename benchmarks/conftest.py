"""`pytest benchmarks` prints pytest-benchmark's table, then each figure beside its target."""

from pathlib import Path

import pytest

_FIGURES = pytest.StashKey[list[str]]()


def pytest_addoption(parser):
    parser.addoption(
        "--astra-sim",
        type=Path,
        metavar="PATH",
        help="ASTRA-sim's AstraSim_Analytical_Congestion_Aware, to time beside simcore",
    )
    parser.addoption(
        "--earlier", type=Path, metavar="PATH", help="an earlier simrun, to time beside this one"
    )


@pytest.fixture
def figure(request):
    """Report a measured figure. Nothing fails on speed: machines are noisy."""

    def report(what, measured, target):
        request.config.stash.setdefault(_FIGURES, []).append(f"{what:58}{measured:>26}  {target}")

    return report


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section("medians against targets")
    for line in config.stash.get(_FIGURES, []):
        terminalreporter.line(line)
