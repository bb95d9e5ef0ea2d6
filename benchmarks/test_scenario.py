"""Whole scenarios, from the command line."""

import json
from statistics import median

import pytest

from simcore.scenario.clock import format_span
from support import SIMRUN
from support.scenario_files import cluster, mpijob, node, text_of

from .measure import timed_command


def timed(tmp_path, nodes, jobs):
    """The median seconds of three runs, and the document."""
    racks = cluster(*(node(f"n{index}", rack=f"r{index // 18}") for index in range(nodes)))
    (path := tmp_path / "scenario.yaml").write_text(text_of(racks, *jobs))
    runs = [timed_command([*SIMRUN, "scenario", path, "--json"]) for _ in range(3)]
    assert len({stdout for _, _, stdout in runs}) == 1
    document = json.loads(runs[0][2])
    assert [job["phase"] for job in document["jobs"]] == ["Succeeded"] * len(jobs)
    return median(seconds for seconds, _, _ in runs), document


@pytest.mark.parametrize("runs", ["1s", "1000h"])
def test_50_jobs_one_of_100_workers(figure, tmp_path, runs):
    """Of 16 other sizes, each with the default traffic: an all-reduce of 1 GiB."""
    jobs = [mpijob(f"j{n}", 100 if n == 25 else 1 + n % 16, runs=runs) for n in range(50)]
    for job in jobs:
        del job["metadata"]["annotations"]["simcore.io/workload"]
    seconds, document = timed(tmp_path, 108, jobs)
    wait = format_span(max(job["wait_us"] for job in document["jobs"]))
    figure(
        f"scenario: 50 jobs, one of 100 workers; {wait} of waiting",
        f"{seconds:.2f} s",
        "under 10 s",
    )


def test_a_long_queue(figure, tmp_path):
    jobs = [mpijob(f"j{n}", 1 + n % 8, runs=f"{60 + n}m") for n in range(1000)]
    figure(
        "scenario: 1,000 jobs at once on 108 nodes", f"{timed(tmp_path, 108, jobs)[0]:.2f} s", ""
    )
