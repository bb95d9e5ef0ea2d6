"""The corpus as shipped: that it holds, and what it covers."""

from collections import defaultdict

import pytest

from simcore.collectives.algorithms import ALGORITHMS
from simcore.golden import record
from simcore.golden.cases import CASES
from simcore.model.operations import COLLECTIVES


@pytest.fixture(scope="module")
def results():
    return {case: case.run() for case in CASES}


def test_every_case_matches_its_record(results):
    recorded = record.read()
    assert list(recorded) == [case.name for case in CASES]
    for case, result in results.items():
        assert recorded[case.name].compare(result) is None, case.name


def test_every_algorithm_runs_on_each_engine_in_each_mode(results):
    used = defaultdict(set)
    for case, result in results.items():
        for op in result.ops:
            used[case.engine, case.mode] |= {(op["type"], name) for name in op["algorithms"]}
    offered = {(kind.label, name.label) for kind in COLLECTIVES for name in ALGORITHMS[kind]}
    assert list(used.values()) == [offered] * 4


def test_every_protocol_runs(results):
    used = {name for result in results.values() for op in result.ops for name in op["protocols"]}
    assert used == {"LL", "LL128", "Simple", "P2P"}


def test_no_two_cases_give_the_same_timings(results):
    assert len({result.digest for result in results.values()}) == len(CASES)


def test_every_case_is_short_and_finishes_an_iteration(results):
    assert {result.pod.gpu_total for result in results.values()} == {8, 16, 24, 72, 144}
    assert all(result.sim_time_us <= 2000 and result.iterations for result in results.values())
