"""Exporting and comparing runs of 144 GPUs, each command in a new process."""

from statistics import median

import pytest

from support import SIMRUN

from .measure import POD_144, timed_command


@pytest.mark.parametrize(("until", "rounds"), [("500ms", 3), ("5s", 1)])
def test_exporting_and_comparing(figure, tmp_path, until, rounds):
    result = str(tmp_path / "run.h5")
    timed_command([*SIMRUN, "run", POD_144, "llm-144", "--until", until, "-o", result])
    for label, command in {
        "show": ["show", result],
        "export --perfetto": ["export", result, "--perfetto", str(tmp_path / "run.json")],
        "export --csv": ["export", result, "--csv", str(tmp_path / "run.csv")],
        "compare": ["compare", result, result],
    }.items():
        seconds, peaks, _ = zip(
            *(timed_command([*SIMRUN, *command]) for _ in range(rounds)), strict=True
        )
        target = "a few seconds" if until == "500ms" else "memory near that of show"
        measured = f"{median(seconds):.1f} s, {max(peaks) / 1e6:.0f} MB"
        figure(f"{label}, {until} of llm-144", measured, target * label.startswith("export"))
