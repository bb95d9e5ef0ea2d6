"""The records of PyTorch 2.16's back end `nccl2`, as its TracingGuard writes them."""

import pytest

import simcore
from simcore.model.operations import OpType
from simcore.workloads.inventory import inventory
from support import pod
from support.kineto_files import NCCL, communication, warned, write_profiles

ODD = [1, 3, 5]  # a group whose places differ from its ranks


@pytest.fixture
def load(tmp_path):
    def read(program, members=ODD, **options):
        def of_members(host):
            host.kernel(1)
            if host.rank in members:
                host.job["pg_config"] = [{"pg_name": "7", "ranks": members}]
                program(host, members.index(host.rank))

        workload = simcore.load_workload(write_profiles(tmp_path, of_members, 6), **options)
        simcore.simulate(pod(6), workload)
        return workload

    return read


def guarded(host, name, rank, inputs, outputs, operator=None, values=None, size=3):
    """Splits list the tensors, and the group's ranks are not stated."""
    if operator:
        host.emit("cpu_op", operator, host.now, 2, **{"Concrete Inputs": values})
    details = {
        "Collective name": name,
        "dtype": "Float",
        "Rank": rank,
        "In msg nelems": sum(inputs),
        "Out msg nelems": sum(outputs),
        "In split size": str(inputs),
        "Out split size": str(outputs),
        "Group size": size,
        "Process Group Name": "7",
        "Process Group Ranks": "[]",
    }
    host.emit("cpu_op", "record_param_comms", host.now, 1, **details)
    host.kernel(20, NCCL, "ncclDevKernel_SendRecv", **details)
    host.think(3)


@pytest.mark.parametrize("shards", [[10, 10, 10], [10, 20, 60], [0, 90, 0]])
def test_an_all_gather_states_the_gathered_list_as_its_input(load, shards):
    workload = load(lambda host, at: guarded(host, "all_gather", at, shards, [shards[at]]))
    assert communication(workload, 3) == [("all_gather", 4 * sum(shards), ODD)]


def test_the_first_back_ends_uneven_all_gather_states_each_own_shard(load):
    workload = load(lambda host, at: host.collective(5, "all_gather", 10 * at + 10, members=ODD))
    assert communication(workload, 5) == [("all_gather", 4 * 60, ODD)]


def test_an_all_gather_into_one_tensor_states_a_shard(load):
    workload = load(lambda host, at: guarded(host, "allGatherSingleImpl", at, [10], [30]))
    assert communication(workload, 1) == [("all_gather", 120, ODD)]


def test_only_a_scatters_root_has_an_input_and_rank_is_the_root(load):
    workload = load(lambda host, at: guarded(host, "scatter", 2, [10] * 3 * (at == 2), [10]))
    ops = workload.per_rank[1].graph.ops
    assert communication(workload, 1) == [("scatter", 120, ODD)]
    assert ops["root"][ops["type"] == OpType.SCATTER].tolist() == [2]


def test_a_sends_rank_is_its_peers_place_in_the_group(load):
    def program(host, at):
        if at != 1:
            guarded(host, "recv" if at else "send", 2 - at, [10], [10])

    workload = load(program)
    assert communication(workload, 1) == [("send", 40, 5)]
    assert communication(workload, 5) == [("receive", 40, 1)]


@pytest.mark.parametrize("shapes", [True, False])
def test_an_all_to_alls_splits_are_its_operators(load, shapes):
    rows = [[1, 2, 3], [0, 6, 0], [5, 1, 0]]  # of 10 elements each

    def program(host, at):
        column = [row[at] for row in rows]
        values = ["", "", "", str(column), str(rows[at]), "False", "-1"] if shapes else None
        tensors = [60], [10 * sum(column)]
        guarded(host, "all_to_all_v_single", at, *tensors, "c10d::alltoall_base_", values)

    workload = load(program)
    expected = [[[0, 80, 120], [0, 0, 0], [200, 40, 0]]] * shapes
    assert [matrix.tolist() for matrix in workload.matrices] == expected
    assert warned(workload, "spread evenly") != shapes


def ring(host, at, size=3, shapes=True):
    for name, place in (("c10d::send", at + 1), ("c10d::recv_", at - 1)):
        values = {"Concrete Inputs": ["", "", str(place % size), "0"]} if shapes else {}
        host.emit("cpu_op", name, host.now, 1, **values)
        host.think(2)
    guarded(host, "batch_op_issue", at, [10 + at], [10 + (at - 1) % size], size=size)


def test_a_batch_takes_its_peers_from_the_operators_that_queued_it(load):
    workload = load(lambda host, at: [ring(host, at) for _ in range(2)])
    assert communication(workload, 3) == [("send", 44, 5), ("receive", 40, 1)] * 2


def test_a_batch_between_two_needs_no_recorded_peer(load):
    workload = load(lambda host, at: ring(host, at, 2, shapes=False), [2, 4])
    assert communication(workload, 4) == [("send", 44, 2), ("receive", 40, 2)]


def test_a_batch_without_peers_keeps_its_time_and_so_does_what_it_meets(load):
    def program(host, at):
        if at == 0:
            guarded(host, "batch_op_issue", at, [10], [])
        elif at == 1:
            guarded(host, "recv", 0, [10], [10])

    totals = inventory(load(program))
    assert (totals["receives"]["count"], totals["unsimulated_us"]) == (0, 2 * 20)


@pytest.mark.parametrize("tail", [[], ["False"], ["1"]], ids=["without", "false", "true"])
def test_a_groups_size_comes_before_is_async_op(load, tail):
    def program(host, at):
        values = {"Concrete Inputs": ["", "", "", str(at), "", "[]", "[]", "1", "2", "3", *tail]}
        host.emit("cpu_op", "record_param_comms", host.now, 1, **values)
        shapes = {"Input Dims": [[10]], "Input type": ["float"]}
        host.emit("user_annotation", "nccl:all_reduce", host.now, 1, **shapes)
        host.kernel(20, NCCL, "ncclDevKernel_AllReduce")

    assert communication(load(program), 1) == [("all_reduce", 40, ODD)]
