"""Communication that bypasses PyTorch's process groups, and hosts that wait for it unseen."""

import pytest

import simcore
from simcore.bindings.chakra.writer import Export
from simcore.bindings.kernel_names import communicates
from simcore.workloads.inventory import inventory
from support import pod
from support.kineto_files import COMPUTE, communication, warned, write_profiles

BF16 = "c10::BFloat16"
ONE_STAGE = "void vllm::cross_device_reduce_1stage<__nv_bfloat16, {}>(vllm::RankData*)"


@pytest.fixture
def load(tmp_path):
    def read(program, ranks=4, **options):
        return simcore.load_workload(write_profiles(tmp_path / "run", program, ranks), **options)

    return read


@pytest.mark.parametrize(
    "name",
    [
        "void flashinfer::trtllm_allreduce_fusion::allreduce_fusion_kernel_oneshot_lamport<1>()",
        "void quickreduce::allreduce_prototype_twoshot<quickreduce::AllReduceTwoshot<half>>()",
        "void userbuffers_fp16_sum_inplace_gpu_mc_rs<2>()",
        "kuserbuffers_pushrecv(int, int)",
        "void deep_ep::internode_ll::dispatch<true, 7168>()",
        "_ZN7deep_ep12internode_ll8dispatchILb1ELi7168EEEvPvPf",
        "void (anonymous namespace)::dispatchKernel<10u, true, true>(int*)",
        "void dpsk::ep::internode::cached_notify<false>(int)",
        "void (anonymous namespace)::multimem_all_gather_kernel<16>(char*)",
        "c10d::symmetric_memory::barrier_kernel(unsigned int**)",
        "void tensorrt_llm::kernels::twoShotAllReduceKernel<half, 8>()",
        "void tensorrt_llm::kernels::moe_comm::moeA2ADispatchKernel<8>()",
        "void mori::moe::EpCombineIntraNodeKernel<float>()",
        "void aiter::reduce_scatter_cross_device_store<bf16, 8>()",
        "Memcpy PtoP (Device -> Device)",
    ],
)
def test_these_kernels_communicate(name):
    assert communicates(name)


@pytest.mark.parametrize(
    "name",
    [
        "void at::native::reduce_kernel<512, 1>(at::native::ReduceOp<float>)",
        "void small_reduce_kernel(float*)",
        "void softmax<flash::Allreduce<4>>(Params)",
        "triton_poi_fused_add_all_reduce_wait_tensor_3",
        "void deep_ep::layout::get_dispatch_layout<256, 32, 8>(long const*)",
        "void deep_gemm::fp8_gemm_kernel<7168>()",
        "void step::scatter_gather_elementwise_kernel<128, 4>()",
        "Memcpy DtoD (Device -> Device)",
    ],
)
def test_these_compute(name):
    assert not communicates(name)


def unsized(host):
    host.kernel(100)
    host.kernel(300, name="void userbuffers_fp16_sum_inplace_gpu_mc_rs<2>()")


@pytest.mark.parametrize("speed", [1, 2])
def test_what_has_no_size_keeps_its_time_as_communication(load, speed):
    result = simcore.simulate(pod(4, speed_factor=speed), load(unsized))
    found = result.bottlenecks
    path = {part: us for part, us in found.critical_path_us.items() if us}
    assert path == {"compute": 100 / speed, "unsimulated": 300}
    assert found.communication_us == {"exposed": 300, "overlapped": 0}
    assert [op["type"] for op in result.ops] == ["compute", "unsimulated"]
    assert found.verdict.startswith("Communication-bound")
    assert "lanes would save is unknown" in found.verdict
    assert [warning.code for warning in result.workload.warnings] == ["PROFILE_NOT_NCCL"]


def test_it_survives_a_result_file_and_every_export(load, simrun, tmp_path):
    simrun("run", "ualink-8", write_profiles(tmp_path / "run", unsized, 8), "-o", "run.h5")
    shown = simrun("show", "run.h5", "--json").json
    assert (shown["limit"], simrun("replay", "run.h5").status) == ("unsimulated", 0)
    simrun("export", "run.h5", "--csv", "run.csv")
    assert (tmp_path / "run.csv").read_text().count(",unsimulated,") == 8
    assert simrun("report", "run.h5").status == 0
    (tmp_path / "et").mkdir()
    for file, content in Export(simcore.load_result("run.h5").workload).files("t"):
        (tmp_path / "et" / file).write_bytes(content)
    assert inventory(simcore.load_workload(tmp_path / "et"))["unsimulated_us"] == 8 * 300


def operator(host, name, kernel, *shapes):
    types = [BF16 if shape else "Scalar" for shape in shapes]
    host.emit("cpu_op", name, host.now, 1, **{"Input Dims": shapes, "Input type": types})
    host.kernel(50, name=kernel)
    host.think(2)


WORLD = [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("name", "kernel", "shapes", "expected"),
    [
        ("_C_custom_ar::all_reduce", ONE_STAGE.format(4), [[], [8, 64]], ("all_reduce", 1024)),
        ("vllm::all_reduce", "ncclDevKernel_AllReduce", [[8, 64], []], ("all_reduce", 1024)),
        ("symm_mem::multimem_all_reduce_", "multimem_all_reduce", [[512]], ("all_reduce", 1024)),
        ("_C::qr_all_reduce", "quickreduce::f<CodecQ4<half>>", [[], [512]], ("all_reduce", 256)),
        ("aiter::all_gather_reg", "allgather_naive", [[], [16], [64]], ("all_gather", 128)),
        ("vllm::all_gather", "ncclDevKernel_AllGather", [[16]], ("all_gather", 128)),
        ("aiter::reduce_scatter", "reduce_scatter", [[], [64], [16]], ("reduce_scatter", 128)),
    ],
)
def test_the_operator_around_a_kernel_gives_its_size(load, name, kernel, shapes, expected):
    def program(host):
        host.job["pg_config"] = [{"pg_name": "0", "ranks": WORLD}, {"ranks": [host.rank]}]
        operator(host, name, kernel, *shapes)

    workload = load(program)
    assert (communication(workload), workload.warnings) == ([(*expected, WORLD)], ())


@pytest.mark.parametrize(
    ("kernel", "groups", "members"),
    [
        (ONE_STAGE.format(2), [], [2, 3]),  # the kernel's template has the group's size
        ("allreduce_fusion_kernel", [], None),
        ("allreduce_fusion_kernel", ["0-1"], [2, 3]),
    ],
)
def test_a_group_is_taken_only_where_it_can_be_no_other(load, kernel, groups, members):
    def program(host):
        pair = [host.rank // 2 * 2, host.rank // 2 * 2 + 1]
        host.job["pg_config"] = [{"pg_name": "0", "ranks": WORLD}, {"pg_name": "1", "ranks": pair}]
        operator(host, "vllm::all_reduce", kernel, [512])

    workload = load(program, groups=groups)
    assert communication(workload, 3) == ([("all_reduce", 1024, members)] if members else [])
    assert inventory(workload)["unsimulated_us"] == (0 if members else 4 * 50)


def test_ranks_that_disagree_on_a_guessed_group_keep_their_times(load):
    workload = load(lambda h: operator(h, "vllm::all_reduce", "allreduce", [8 + h.rank]), 2)
    assert simcore.simulate(pod(2), workload).sim_time_us == 50
    assert warned(workload, "communicate without NCCL")


def test_an_operator_that_is_fused_with_a_product_gives_no_size(load):
    name = "symm_mem::fused_all_gather_matmul"
    assert not communication(load(lambda host: operator(host, name, "all_gather", [512]), 2))


def spinning(host):
    host.kernel(1000)
    host.kernel(40, COMPUTE, "deep_ep::notify_dispatch")
    host.now = host.free_at[COMPUTE] - 30  # the flag is set before the kernel ends
    host.kernel(500)


def polling(host):
    host.kernel(1000)
    while host.now < 1040:
        host.think(130)
        host.call("cudaEventQuery")
    host.kernel(500)


@pytest.mark.parametrize("program", [spinning, polling])
def test_a_host_that_polls_waits_for_the_simulated_work(load, program):
    workload = load(program, 1)
    real, fast = (simcore.simulate(pod(2, speed_factor=s), workload, mapping=[0]) for s in (1, 2))
    assert (real.sim_time_us, fast.sim_time_us) == (1540, 1500 / 2 + 40)
    assert real.bottlenecks.limit == "compute"


@pytest.mark.parametrize("busy", [True, False])
def test_a_host_that_works_meanwhile_or_resumes_at_no_kernels_end_sets_the_pace(load, busy):
    def program(host):
        host.kernel(1000 if busy else 700)
        for _ in range(10):
            if busy:
                host.emit("cpu_op", "aten::view", host.now, 1)
            host.think(100)
        host.kernel(500)

    result = simcore.simulate(pod(2, speed_factor=2), load(program, 1), mapping=[0])
    assert result.sim_time_us == 1000 + 500 / 2
