"""What the kernels of a profile become."""

import pytest

import simcore
from simcore.model.operations import OpType
from simcore.workloads.inventory import inventory
from support import pod
from support.kineto_files import COMPUTE, NCCL, communication, warned, write_profiles


@pytest.fixture
def load(tmp_path):
    def read(program, ranks=4, replicate=False, **options):
        folder = write_profiles(tmp_path, program, ranks, **options)
        workload = simcore.load_workload(folder, replicate=replicate)
        for mode in ("push", "pull"):
            simcore.simulate(pod(ranks), workload, mode=mode)
        return workload

    return read


@pytest.mark.parametrize(
    ("name", "elements_out", "kind", "size"),
    [
        ("allreduce", 100, "all_reduce", 400),
        ("allreduce_coalesced", 100, "all_reduce", 400),
        ("all_gather", 400, "all_gather", 1600),
        ("_allgather_base", 400, "all_gather", 1600),
        ("allgather_into_tensor_coalesced", 400, "all_gather", 1600),
        ("reduce_scatter", 25, "reduce_scatter", 400),
        ("_reduce_scatter_base", 25, "reduce_scatter", 400),
        ("all_to_all", 100, "all_to_all", 400),
        ("all_to_allv", 100, "all_to_all", 400),
        ("broadcast", 100, "broadcast", 400),
        ("reduce", 100, "reduce", 400),
        ("gather", 400, "gather", 1600),
        ("scatter", 400, "scatter", 1600),
        ("barrier", 0, "barrier", 0),
    ],
)
@pytest.mark.parametrize("layout", ["new", "old"])
def test_sizes_are_those_of_nccl_tests(load, layout, name, elements_out, kind, size):
    stated = {"Out msg nelems": elements_out}
    workload = load(lambda host: host.collective(5, name, 100, **stated), layout=layout)
    assert communication(workload) == [(kind, size, [0, 1, 2, 3])]
    assert warned(workload, "span all ranks") == (layout == "old")


@pytest.mark.parametrize(
    ("width", "names"),
    [
        (1, ["Byte", "Char", "Bool", "signed char", "unsigned char", "c10::Float8_e4m3fn"]),
        (2, ["Half", "BFloat16", "Short", "c10::Half", "c10::BFloat16", "short int"]),
        (4, ["Float", "Int", "UInt32", "float", "int"]),
        (8, ["Double", "Long", "long int", "ComplexFloat", "c10::complex<float>"]),
    ],
)
def test_the_widths_of_elements(load, width, names):
    workload = load(lambda host: [host.collective(5, elements=10, dtype=name) for name in names])
    assert [size for _, size, _ in communication(workload)] == [10 * width] * len(names)


def mesh(host):
    pair, column = host.rank // 2 * 2, host.rank % 2
    host.collective(5, elements=1, group=f"tp{pair}", members=[pair, pair + 1])
    host.collective(5, elements=2, group=f"dp{column}", members=[column, column + 2], stream=21)


@pytest.mark.parametrize("replicate", [False, True])
def test_each_rank_is_in_its_own_groups(load, replicate):
    workload = load(mesh, replicate=replicate)
    assert communication(workload, 3) == [("all_reduce", 4, [2, 3]), ("all_reduce", 8, [1, 3])]
    assert warned(workload, "stands for all 4 ranks") == replicate


@pytest.mark.parametrize("tail", ["...]", "..., {}]"])
def test_a_list_of_members_that_was_cut_is_completed(load, tail):
    def program(host):
        members = list(range(host.rank % 2, 64, 2))
        cut = f"{str(members[:29])[:-1]}, {tail.format(members[-1])}"
        host.collective(5, elements=1, members=members, **{"Process Group Ranks": cut})

    assert communication(load(program, 64), 5) == [("all_reduce", 4, list(range(1, 64, 2)))]


def test_members_come_from_the_header_where_the_kernel_has_none(load):
    def program(host):
        members = [[0, 3], [1, 2]][host.rank in (1, 2)]
        host.job["pg_config"] = [{"pg_name": "7", "ranks": members}, {"pg_name": "0", "ranks": []}]
        host.collective(5, elements=1, members=members, group="7", **{"Process Group Ranks": "[]"})

    assert communication(load(program), 3) == [("all_reduce", 4, [0, 3])]


def test_the_root_is_the_operators_first_number(load):
    def program(host):
        inputs = {"Concrete Inputs": ["", "", "2", "0", "False", "-1"]}
        host.emit("cpu_op", "c10d::broadcast_", host.now, 1, **inputs)
        host.collective(5, "broadcast")

    ops = load(program).per_rank[1].graph.ops
    assert ops["root"][ops["type"] == OpType.BROADCAST].tolist() == [2]


def test_uneven_splits_make_a_matrix_even_if_a_rank_launches_nothing(load):
    splits = [[1, 3, 0], [2, 2, 0], [0, 0, 0]]  # rows of 10 elements

    def program(host):
        stated = {"In split size": str(splits[host.rank])}
        host.kernel(1)
        if host.rank == 2:
            host.request("all_to_allv", 0, **stated)
        else:
            host.collective(5, "all_to_allv", 40, **stated)

    (matrix,) = load(program, 3).matrices
    assert matrix.tolist() == [[0, 120, 0], [80, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize("by_title", [False, True])
def test_a_send_meets_its_receive(load, by_title):
    def program(host):
        host.kernel(1)
        if host.rank in (1, 3):
            name, title, peer = {
                1: ("send", "send 0->1", {"Dst Rank": 3}),
                3: ("recv", "recv 1<-0", {"Src Rank": 1}),
            }[host.rank]
            host.collective(5, name, 10, members=[1, 3], title=title, **{} if by_title else peer)

    workload = load(program)
    assert communication(workload, 1) == [("send", 40, 3)]
    assert communication(workload, 3) == [("receive", 40, 1)]


def test_a_batch_of_sends_and_receives_shares_one_kernel(load):
    def program(host):
        host.emit("user_annotation", "nccl:coalesced", 0, 10**6)
        for _ in range(2):
            host.request("recv", 10, **{"Src Rank": (host.rank - 1) % 4})  # in turn, they deadlock
            host.think(2)
            host.request("send", 10, **{"Dst Rank": (host.rank + 1) % 4})
            host.think(2)
            host.kernel(5, NCCL, "ncclDevKernel_SendRecv")
            host.think(2)

    assert communication(load(program)) == [("receive", 40, 3), ("send", 40, 1)] * 2


@pytest.mark.parametrize("name", ["rccl_main_kernel(ncclDevComm*)", "void ncclKernel_SendRecv"])
def test_a_request_with_two_kernels_is_one_collective(load, name):
    def program(host):
        details = host.request("allreduce", 10)
        host.kernel(5, NCCL, name, **details)
        host.kernel(5, NCCL, name, **details)

    totals = inventory(load(program))
    assert totals["collectives"] == {"all_reduce": {"count": 4, "bytes": 160}}
    assert totals["compute_us"] == 0


@pytest.mark.parametrize("own", ["vllm::cross_device_reduce", "deep_ep::combine", "dpsk::ep::send"])
def test_nothing_is_left_out_in_silence(load, own):
    def program(host):
        host.correlation = 900
        host.run("kernel", "ncclDevKernel_AllReduce", 5, NCCL)
        host.correlation = 1000
        host.collective(5)
        host.kernel(5, name=f"void {own}")
        host.emit("user_annotation", "gloo:all_reduce", 0, 1)
        host.emit("{npu}", "x", 0, 1)
        host.emit("{npu}", "y", 0, 1)
        host.events.append({"ph": "B", "cat": "kernel", "name": "gemm", "ts": 0})

    warnings = [warning for warning in load(program).warnings if "(4 in all)" in warning]
    for text in ("no record of what", "no recorded launch", "without NCCL", "Gloo", "phase X"):
        assert any(text in warning for warning in warnings)
    assert warned(load(program), "category '{npu}' are left out (8 in all)")


def test_inspect_reports_copies_and_the_recorded_time(simrun, tmp_path):
    def program(host):
        host.think(4)
        host.kernel(10.25)
        host.copy(3, "CopyHostToDevice")
        host.run("gpu_memset", "Memset (Device)", 2, COMPUTE)
        host.collective(100)
        host.step()

    write_profiles(tmp_path, program)
    totals = simrun("inspect", tmp_path, "--json").json
    assert (totals["compute_us"], totals["memcpy_memset_us"]) == (20.5, 10)
    assert (totals["host_us"], totals["recorded_us"]) == (2 * 5, 4 + 10.25 + 3 + 2 + 100)
    assert "Recorded time  119.2 µs" in simrun("inspect", tmp_path).out
    assert simrun("inspect", tmp_path, "--no-host-pace", "--json").json["host_us"] == 0


@pytest.mark.parametrize(
    ("layout", "stated", "message"),
    [
        ("new", {"dtype": "Trit"}, "unknown type 'Trit'"),
        ("new", {"members": [0, 9]}, "needs 10 ranks, but the run has 4"),
        ("new", {"members": [0, 1], "Process Group Ranks": "[]"}, "2 of the 4 ranks whose members"),
        ("new", {"elements": 2**60}, "more than the limit"),
    ],
)
def test_a_collective_that_cannot_be_replayed_says_why(load, layout, stated, message):
    with pytest.raises(simcore.SimcoreError, match=message):
        load(lambda host: host.collective(5, **stated), layout=layout)


@pytest.mark.parametrize(
    ("layout", "program"),
    [
        ("bare", lambda host: host.collective(5)),
        ("new", lambda host: host.collective(5, "send")),
        ("new", lambda host: host.kernel(5, NCCL, "ncclKernel_AllReduce")),
    ],
    ids=["no size", "no peer", "no call"],
)
def test_a_kernel_of_which_too_little_is_known_keeps_its_time(load, layout, program):
    workload = load(program, layout=layout)
    assert (inventory(workload)["unsimulated_us"], communication(workload)) == (4 * 5, [])
    assert warned(workload, "record_shapes=True")


def test_ranks_whose_collectives_differ_are_named_by_their_files(load):
    with pytest.raises(simcore.WorkloadError, match=r"rank2.json: .* 8 bytes .* 4 bytes in rank0"):
        load(lambda host: host.collective(5, elements=1 + (host.rank == 2)))
    with pytest.raises(simcore.WorkloadError, match=r"rank3.json: collective number 2 .* missing"):
        load(lambda host: [host.collective(5) for _ in range(2 - host.rank // 3)])


@pytest.mark.parametrize(
    ("stated", "cause"),
    [({"name": "send", "Dst Rank": 1}, "sends or receives"), ({"members": [0, 3]}, "group '0'")],
)
def test_a_rank_with_a_role_of_its_own_cannot_stand_for_all(load, stated, cause):
    with pytest.raises(simcore.WorkloadError, match=f"cannot stand for all ranks: .*{cause}"):
        load(lambda host: host.collective(5, **stated), replicate=True)


@pytest.mark.parametrize("option", [["--no-host-pace"], ["--replicate"], ["--element-bytes", 2]])
@pytest.mark.parametrize("command", [["inspect"], ["run", "ualink-8"], ["validate", "ualink-8"]])
def test_an_option_for_another_format_is_refused(simrun, tmp_path, command, option):
    write_profiles(tmp_path, lambda host: host.collective(5), 8)
    done = simrun(*command, tmp_path if len(option) > 1 else "all-reduce", *option)
    assert (done.status, f"{option[0]} does not apply" in done.err) == (2, True)


def test_a_call_that_names_no_group_has_that_of_its_stream(load):
    def program(host):
        host.collective(5, elements=1, members=[host.rank % 2, host.rank % 2 + 2])
        host.layout = "old"
        host.collective(5, "all_gather_into_tensor_coalesced", 10)

    assert communication(load(program), 1)[1] == ("all_gather", 80, [1, 3])


def test_a_request_on_a_group_of_one_explains_no_later_kernel(load):
    def program(host):
        host.collective(5)
        host.request("allreduce", 10, members=[host.rank], group="alone")
        host.think(5)
        host.kernel(5, NCCL, "ncclDevKernel_AllReduce")

    workload = load(program)
    assert (len(communication(workload)), warned(workload, "no record of what")) == (1, True)


@pytest.mark.parametrize("gap_us", [10, 30])
def test_much_idle_time_with_no_cause_is_warned_of(load, gap_us):
    def program(host):
        host.kernel(100)
        host.free_at[COMPUTE] += gap_us
        host.kernel(100)

    assert warned(load(program), "stood still") == (gap_us > (200 + gap_us) / 10)
