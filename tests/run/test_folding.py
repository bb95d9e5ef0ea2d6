"""Which ranks are folded, and that a user cannot tell."""

import h5py
import numpy as np
import pytest

import simcore
from simcore.errors import DeadlockError, LimitError, WorkloadError
from simcore.run.simulation import Simulation
from support import collective, compute, pod, workload
from support.random_jobs import differences

TENSOR, DATA = {"size": 8, "stride": 1}, {"size": 4, "stride": 8}
RING = collective("all_reduce", "1MiB", "ring")


def nodes(count, **more):
    return simcore.load_pod("h100-sxm", {"scale_out.pods": count, **more})


def pipeline(*last):
    """Two stages of 4 replicas of 8 ranks."""
    layer = [
        collective("all_gather", "8MiB", "ring", groups=TENSOR),
        collective("reduce_scatter", "8MiB", "auto", groups=DATA),
    ]
    return workload(
        {"ranks": "0-31", "ops": [compute(9), *layer, {"type": "send", "shift": 32, "bytes": 999}]},
        {"ranks": "32-63", "ops": [{"type": "receive", "shift": -32, "bytes": 999}, *layer]},
        *last,
        ranks=64,
    )


@pytest.mark.parametrize(
    ("on", "work", "simulated"),
    [
        (pod(8), workload(RING), 1),
        (pod(8), workload(collective("all_to_all", "1MiB", "direct")), 1),
        (pod(8), workload(collective("all_to_all", "1MiB", "ring")), 1),
        (pod(8), workload(RING, ranks=4), 1),
        (nodes(4), workload(RING), 1),
        (nodes(8), pipeline(), 2),
        # Its steps between nodes pay no heed to the stages.
        (nodes(8), pipeline(collective("all_reduce", 4, "ring")), 8),
        (pod(8), workload(collective("broadcast", 9, "tree", groups={"size": 2, "stride": 4})), 2),
        (pod(8), workload(collective("all_reduce", "1MiB", "tree")), 8),
        (pod(8), workload(compute(1, jitter=0.1), RING), 8),
        (pod(8), workload(compute(1, ranks=[3]), RING), 8),
        (nodes(1, faults=[{"gpu": 1, "speed": 0.5}]), workload(compute(1), RING), 8),
        (nodes(2, **{"scale_out.nics": 2}), workload(RING), 16),
    ],
)
def test_one_rank_runs_for_each_set_of_alike_ones(on, work, simulated):
    assert simcore.simulate(on, work, mapping="linear").fold.workload.ranks == simulated
    assert not differences((on, work, "linear"))


def test_ranks_out_of_order_on_their_gpus_are_not_folded():
    result = simcore.simulate(pod(4), workload(RING), mapping=[0, 2, 1, 3])
    assert result.fold.workload.ranks == 4


def test_a_tie_that_ranks_break_in_different_ways_unfolds_the_run():
    across = collective("all_gather", "1MiB", "direct", groups={"size": 2, "stride": 4})
    along = collective("all_gather", "2MiB", "direct", groups={"size": 4, "stride": 1})
    job = pod(8), workload(across | {"background": True, "stream": "other"}, along)
    simulation = Simulation(*job)
    assert simulation.compiled.fold.copies == 8
    assert simulation.run().fold.copies == 1
    assert not differences(job)


def test_the_whole_workload_is_never_matched_for_a_summary():
    work = pipeline()
    assert simcore.simulate(nodes(8), work).to_dict()["ranks"] == 64
    assert "matching" not in vars(work)


def test_a_folded_run_saves_the_same_file(tmp_path):
    def datasets(shortcuts):
        path, found = tmp_path / f"{shortcuts}.h5", {}
        simcore.simulate(nodes(8), pipeline(), shortcuts=shortcuts).save(path)
        with h5py.File(path) as file:
            file.visititems(lambda name, item: found.update({name: item}))
            return {
                name: np.asarray(item).tobytes()
                for name, item in found.items()
                if isinstance(item, h5py.Dataset) and item.dtype != object and "summary" not in name
            }

    folded = datasets(True)
    assert {"algorithms", "seeds/0/start_end_ps"} <= folded.keys()
    assert folded == datasets(False)


@pytest.mark.parametrize(
    ("op", "error"),
    [
        (collective("all_to_all", 4, "tree", groups=TENSOR), WorkloadError),
        ({"repeat": 4, "ops": [compute(1e12)]}, LimitError),
    ],
)
def test_an_error_names_the_real_rank(op, error):
    with pytest.raises(error, match=r"rank 32\b"):
        simcore.simulate(nodes(8), pipeline({"ranks": "32-63", "ops": [op]}))


def test_communication_that_does_not_match_names_the_real_rank():
    with pytest.raises(WorkloadError, match=r"rank 32's send .* no matching receive on rank 0"):
        pipeline({"ranks": "32-63", "ops": [{"type": "send", "shift": -32, "bytes": 4}]})


def test_a_deadlock_is_told_as_without_folding():
    def stage(ranks, shift):
        kinds = "receive", "send"
        return {"ranks": ranks, "ops": [{"type": k, "shift": shift, "bytes": 4} for k in kinds]}

    work, messages = workload(stage("0-3", 4), stage("4-7", -4), ranks=8), []
    for shortcuts in (True, False):
        with pytest.raises(DeadlockError, match="rank 4") as raised:
            simcore.simulate(pod(8), work, shortcuts=shortcuts)
        messages.append(str(raised.value))
    assert messages[0] == messages[1]


@pytest.mark.parametrize("size", [1000, 2**26])
def test_ties_inside_each_group_leave_the_groups_folded(size):
    on = simcore.load_pod("h100-sxm", {"scale_out.pods": 6})
    job = on, workload(collective("all_to_all", size, groups={"size": 16}), ranks=48)
    assert Simulation(*job).run().fold.copies >= 3
    assert not differences(job)
