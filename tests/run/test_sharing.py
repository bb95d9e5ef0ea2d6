"""What several cores are used for. `tests/cli/test_mpi.py` has the same on MPI processes."""

import json
import threading
from pathlib import Path

import pytest

import simcore
from simcore import machine
from simcore.run import local_cores, sharing
from simcore.run.local_cores import LocalCores, ProcessesWanted
from simcore.run.simulation import Simulation
from support import POD_72, collective, compute, pod, run, send, workload

JITTER = compute(20, jitter=0.1)
RING = collective("all_reduce", "1GiB", "ring")
IN_GROUPS = collective("all_reduce", "64MiB", "ring", groups={"size": 8})


class Begun(Exception):
    pass


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(local_cores, "usable_cores", lambda: 4)
    monkeypatch.setattr(local_cores, "idle_cores", lambda: 4)


def processes_for(*ops, offered=2, engine="line", gpus=144, **options):
    """The partitions that a run asks for. It is not carried out."""

    def stop(*_):
        raise Begun

    with pytest.raises((Begun, ProcessesWanted)) as raised:
        run(*ops, on=pod(gpus), engine=engine, comm=LocalCores(offered), progress=stop, **options)
    return getattr(raised.value, "count", 1)


@pytest.mark.parametrize(
    ("ops", "options", "processes"),
    [
        ([RING], {}, 2),
        ([RING], {"offered": 64}, 4),
        ([{"repeat": 20, "ops": [JITTER, IN_GROUPS]}], {}, 2),
        ([RING], {"engine": "rate"}, 1),
        ([RING], {"seeds": 2}, 1),  # a seed each is better still
        ([collective("all_reduce", "4MiB", "ring")], {}, 1),  # over before MPI has started
        ([collective("all_to_all", "1GiB")], {}, 1),  # half of its lines cross
        ([send(0, 143, "1TiB")], {}, 1),  # few lines in a window
        ([{"repeat": 1000, "ops": [collective("all_reduce", 4, "ring")]}], {}, 1),  # likewise
        (
            [{"repeat": 20, "ops": [compute(1e5, jitter=0.1), IN_GROUPS]}],
            {},
            1,
        ),  # groups take turns
        ([compute(1), RING | {"groups": [list(range(72))]}], {}, 1),  # all in one partition
        ([compute(1)], {"repeat": 200_000}, 1),
    ],
)
def test_a_run_is_partitioned_only_where_that_pays(ops, options, processes):
    assert processes_for(*ops, **options) == processes


@pytest.mark.parametrize(("running", "processes"), [(1, 4), (2, 3), (4, 1), (9, 1)])
def test_partitions_take_only_idle_cores(monkeypatch, running, processes):
    monkeypatch.setattr(local_cores, "idle_cores", machine.idle_cores)
    monkeypatch.setattr(machine, "usable_cores", lambda: 4)
    monkeypatch.setattr(machine.os, "cpu_count", lambda: 4)
    monkeypatch.setattr(machine, "_running_threads", lambda: running)
    assert processes_for(RING, offered=4) == processes


def test_n_starts_mpi_only_for_a_run_that_gains_by_it(simrun, monkeypatch):
    def ring(size, engine):
        Path("ring.json").write_text(json.dumps({"ops": [collective("all_reduce", size, "ring")]}))
        return simrun("run", POD_72, "ring.json", "-n", 64, "--engine", engine).status

    started = []
    monkeypatch.setattr("simcore.cli.processes._relaunch", started.append)
    assert (ring("1GiB", "rate"), ring("1MiB", "line"), started) == (0, 0, [])
    assert (ring("1GiB", "line"), started) == (0, [4])


@pytest.mark.parametrize(("ops", "processes"), [([JITTER, RING], 2), ([RING], 1)])
def test_a_run_that_fits_memory_only_in_parts_is_partitioned_unless_folded(
    monkeypatch, ops, processes
):
    needed = Simulation(pod(144), workload(*ops)).forecast("rate").memory_bytes
    monkeypatch.setattr(sharing, "memory_limit_bytes", lambda _: needed - 1)
    assert processes_for(*ops, engine="rate") == processes


def test_a_run_that_is_left_to_one_process_says_so_and_gives_the_same(caplog):
    result = run(JITTER, RING, comm=LocalCores(2))
    assert (result.digest, result.warnings) == (run(JITTER, RING).digest, ())
    assert "Running on one process, since more would not speed up the rate engine" in caplog.text


@pytest.fixture
def threads(monkeypatch):
    """The thread that ran each seed."""
    seen, plain = {}, Simulation.run

    def noted(self, engine, seed, **options):
        seen[seed] = threading.get_ident()
        return plain(self, engine, seed, **options)

    monkeypatch.setattr(Simulation, "run", noted)
    return seen


def test_seeds_run_side_by_side_and_each_gives_what_it_gives_alone(threads, caplog):
    done = []
    options = {"seed": 7, "seeds": 5, "progress": lambda fraction, _: done.append(fraction)}
    shared = run(JITTER, RING, comm=LocalCores(2), **options)
    assert [threads[seed] == threading.get_ident() for seed in range(7, 12)] == [1, 1, 1, 0, 0]
    assert done == sorted(done)
    assert not caplog.text
    assert shared.to_dict() | {"wall_s": 0} == run(JITTER, RING, **options).to_dict() | {
        "wall_s": 0
    }


def test_seeds_that_do_not_fit_side_by_side_run_in_turn(threads, monkeypatch):
    needed = Simulation(pod(), workload(JITTER, RING)).forecast("rate", 2).memory_bytes
    monkeypatch.setattr(sharing, "memory_limit_bytes", lambda _: needed)
    run(JITTER, RING, seeds=2, comm=LocalCores(2))
    assert threads == dict.fromkeys((0, 1), threading.get_ident())


def test_an_interrupt_stops_the_other_seeds_too():
    before = threading.active_count()
    assert processes_for(JITTER, RING, seeds=4, offered=4) == 1  # each would take minutes
    assert threading.active_count() == before


def test_an_error_of_a_later_seed_is_raised(monkeypatch):
    plain = Simulation.run

    def failing(self, engine, seed, **options):
        if seed:
            raise simcore.LimitError(f"seed {seed}")
        return plain(self, engine, seed, **options)

    monkeypatch.setattr(Simulation, "run", failing)
    with pytest.raises(simcore.LimitError, match="seed 1"):
        run(JITTER, seeds=3, comm=LocalCores(3))
