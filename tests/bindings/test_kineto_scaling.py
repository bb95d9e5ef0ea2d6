"""Groups that the user gives, and more data parallelism than was profiled."""

import pytest

import simcore
from support import pod
from support.kineto_files import communication, warned, write_profiles

LOST = {"Process Group Ranks": "[]"}


@pytest.fixture
def load(tmp_path):
    def read(program, ranks=4, layout="new", **options):
        folder = write_profiles(tmp_path, program, ranks, layout=layout)
        workload = simcore.load_workload(folder, **options)
        simcore.simulate(pod(workload.ranks), workload)
        return workload

    return read


def of_two(host):
    host.collective(5, elements=1, members=[0, 1], group="tp", **LOST)


@pytest.mark.parametrize("replicate", [False, True])
@pytest.mark.parametrize(
    ("given", "members"),
    [("0-1", [2, 3]), ("0,2", [1, 3]), ("0-2:2", [1, 3]), (" [2, 3] ", [2, 3]), ("tp=1,3", [1, 3])],
)
def test_one_given_group_gives_every_rank_its_like(load, given, members, replicate):
    workload = load(of_two, groups=[given], replicate=replicate)
    assert communication(workload, 3) == [("all_reduce", 4, members)]


def test_groups_that_are_not_alike_are_given_one_by_one(load):
    assert communication(load(of_two, groups=["0,3", "1,2"]), 3)[0][2] == [0, 3]


def test_a_collectives_name_selects_calls_that_have_no_size(load):
    def program(host):
        host.collective(5, elements=1)
        host.collective(5, "broadcast", 1)

    workload = load(program, layout="old", groups=["AllReduce=0-1", "0-2"])
    assert [members for *_, members in communication(workload, 2)] == [[2, 3], [0, 1, 2, 3]]
    assert [w.params for w in workload.warnings if "not used" in w] == [{"group": "`groups='0-2'`"}]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "'0-1'` if they are neighbours, or .*'0-2:2'` if"),
        ({"groups": ["1-0"]}, "no rising range"),
        ({"groups": ["tp"]}, "'tp' is no rank"),
        ({"groups": ["0,0"]}, "a rank twice"),
        ({"groups": ["0-999999"]}, "no rising range"),
        ({"groups": ["0,4"]}, "has 4 ranks"),
        ({"groups": ["0-1"], "widen": 10}, "no multiple of the 4.*\nUse 8 or 12"),
        ({"groups": ["0-1"], "widen": 2**20}, "limit"),
        ({"groups": ["0-1"], "widen": 8}, "gradient_bytes.*dp=0-3"),
        ({"groups": ["all_reduce=0,3"]}, "rank 1 can have no group like it"),
        ({"groups": ["0-1"], "widen": 8, "gradient_bytes": "3G"}, "ambiguous"),
        ({"groups": ["0-1"], "gradient_bytes": 5}, "goes with `widen`"),
    ],
)
def test_what_cannot_be_used_says_why(load, options, message):
    with pytest.raises(simcore.SimcoreError, match=message):
        load(of_two, **options)


def mesh(host, descriptions=("", "")):
    pair, column = host.rank // 2 * 2, host.rank % 2
    first, second = ({"Process Group Description": text} for text in descriptions)
    host.collective(5, elements=1, group=f"a{pair}", members=[pair, pair + 1], **first)
    for name in ("_allgather_base", "all_to_all"):
        host.collective(5, name, 6, group=f"b{column}", members=[column, column + 2], **second)
    host.collective(5, elements=3, group="world")


@pytest.mark.parametrize(
    ("descriptions", "groups"),
    [
        (("TENSOR_MODEL_PARALLEL_GROUP", "DATA_PARALLEL_GROUP_WITH_CP"), []),
        (("mesh_tp", "mesh_dp_shard_cp"), []),
        (("mesh_dp_shard", "mesh_dp_replicate"), []),
        (("", ""), ["DP=0,2"]),
    ],
)
def test_only_data_parallel_collectives_span_the_copies(load, descriptions, groups):
    workload = load(lambda host: mesh(host, descriptions), widen=12, groups=groups)
    assert communication(workload, 7) == [
        ("all_reduce", 4, [6, 7]),
        ("all_gather", 48, [1, 3, 5, 7, 9, 11]),  # the same weights, in smaller shards
        ("all_to_all", 24, [5, 7]),
        ("all_reduce", 12, list(range(12))),
    ]
    assert (workload.recorded_ps, warned(workload, "3 copies of the 4")) == (None, True)


@pytest.mark.parametrize("replicate", [False, True])
def test_widened_ddp_takes_the_time_of_a_job_of_that_size(load, tmp_path, replicate):
    def program(host):
        host.emit("user_annotation", "DistributedDataParallel.forward", 0, 1)
        host.kernel(100)
        host.wait(host.collective(5))
        host.kernel(10)

    real = simcore.load_workload(write_profiles(tmp_path / "real", program, 12))
    both = real, load(program, 2, widen=12, replicate=replicate)
    assert len({simcore.simulate(pod(12), workload).digest for workload in both}) == 1


@pytest.mark.parametrize(("size", "added"), [("1KiB", [("all_reduce", 1024, [1, 3, 5])]), (0, [])])
def test_a_job_without_data_parallelism_gets_an_all_reduce_of_its_gradients(load, size, added):
    def program(host):
        peer = {"Src Rank" if host.rank else "Dst Rank": 1 - host.rank}
        host.collective(5, "recv" if host.rank else "send", 10, **peer)

    workload = load(program, 2, widen=6, gradient_bytes=size)
    assert communication(workload, 5) == [("receive", 40, 4), *added]


def test_each_step_has_its_own_gradients(load):
    def program(host):
        for _ in range(3):
            host.kernel(10)
            host.step()

    workload = load(program, 2, widen=4, gradient_bytes=8)
    assert communication(workload, 0) == [("all_reduce", 8, [0, 2])] * 3


def test_an_expert_group_of_the_data_parallel_ranks_does_not_grow(load):
    def program(host):
        for index, text in enumerate(("DATA_PARALLEL_GROUP", "EXPERT_MODEL_PARALLEL_GROUP")):
            described = {"Process Group Description": text}
            host.collective(5, elements=1, group=str(index), members=[0, 1], **described)

    groups = [members for *_, members in communication(load(program, 2, widen=4), 0)]
    assert groups == [[0, 1, 2, 3], [0, 1]]


def test_the_command_line_has_these_options(simrun, tmp_path):
    options = "--group", "0-1", "--widen", 8, "--gradient-bytes", "1MiB", "--json"
    found = simrun("run", "ualink-8", write_profiles(tmp_path / "run", of_two, 4), *options).json
    assert {op["name"]: op["count"] for op in found["ops"]} == {"all_reduce": 4, "gradients": 4}
    assert "--widen does not apply" in simrun("inspect", "moe", "--widen", 8).err
