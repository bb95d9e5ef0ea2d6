"""Workloads that hold kernels, from the file to the saved result."""

import json
from pathlib import Path

import pytest

import simcore
from simcore.analysis.sweep.ineffective_fields import cannot_matter
from simcore.errors import InputError, LimitError
from simcore.model import kernel_curves
from simcore.run.simulation import Simulation
from support import US, collective, compute, pod, run, spans, workload

# 10⁹ bytes at all of 1,000 GB/s take 1,000 µs, after a floor of 4.
ROUND = pod(gpu="h100", hbm=1000, kernels={"gemm_floor_us": 4, "gemm_hbm_share": 1})
COPY = {"kind": "elementwise", "bytes": "1GB"}
GEMM = {"kind": "gemm", "m": 8192, "n": 8192, "k": 8192}
HEADS = {"batch": 1, "heads": 8, "kv_heads": 1, "head_width": 128, "value_width": 128}
ALL_KINDS = [
    COPY,
    GEMM | {"precision": "fp8", "quantise": True},
    {"kind": "attention", "tokens": 512, "context": 512, **HEADS},
    {"kind": "experts", "tokens": 2.5, "experts": 4, "hidden": 512, "width": 512, "times": 2},
]


def work(*kernels, **more):
    return {"type": "compute", "kernels": list(kernels), **more}


def write(*ops, **top):
    Path("w.json").write_text(json.dumps({"ranks": 8, "ops": ops, **top}))


@pytest.mark.parametrize(
    ("op", "path_us"),
    [
        (work(COPY), {"host": 4, "hbm": 1000}),
        (work(COPY, COPY | {"times": 1.5}), {"host": 10, "hbm": 2500}),
        (work(COPY, host_us=900, overhead_us=7), {"hbm": 1000, "host": 11}),
        (work(COPY, host_us="2ms", overhead_us=7), {"host": 2007}),
        (work(overhead_us=7), {"host": 7}),
    ],
)
def test_the_critical_path_tells_arithmetic_from_memory_and_the_host(op, path_us):
    found = run(op, on=ROUND).bottlenecks.critical_path_us
    assert {part: us for part, us in found.items() if us} == path_us


def test_the_parts_still_add_up_with_jitter():
    result = run(work(COPY, overhead_us=100, jitter=0.3), on=ROUND, repeat=20)
    path = result.bottlenecks.critical_path_ps
    assert (path["latency"], min(path.values())) == (0, 0)
    assert path["hbm"] / path["host"] == pytest.approx(1000 / 104)


def test_weights_multiply_the_kernels_and_the_speed_factor_divides_all():
    op = work(COPY, host_us=600, overhead_us=10, weights=[2, 0.5], groups={"size": 2})
    fast = pod(gpu="h100", hbm=1000, kernels=ROUND.node.kernels, speed_factor=2)
    result = run(op, on=fast)
    assert [spans(result, rank)[0][1] / US for rank in (0, 1, 6)] == [1009, 305, 1009]


def test_equal_lists_are_held_once_and_ranks_fold():
    job = workload(work(*ALL_KINDS), collective("all_reduce", "1MiB", "ring"), work(*ALL_KINDS))
    job = job.changed(repeat=20)
    folded, plain = (Simulation(ROUND, job, shortcuts=on) for on in (True, False))
    assert (len(job.kernels), folded.compiled.fold.copies) == (1, 8)
    one, other = folded.run(), plain.run()
    assert (one.digest, one.bottlenecks.to_dict()) == (other.digest, other.bottlenecks.to_dict())


def test_mfu_is_against_the_pods_gpu():
    job = workload(work(COPY), model_flops=8 * 989e12 * 1004e-6 / 2, peak_tflops=1)
    assert simcore.simulate(ROUND, job).mfu == pytest.approx(0.5)


def test_a_result_says_who_timed_its_compute(simrun):
    cases = [[work(COPY)], [compute(1)], [work(COPY), compute(1)], [collective("barrier", 0)]]
    assert [run(*ops).compute_times for ops in cases] == ["pod", "fixed", "mixed", None]
    assert "the pod's GPU played no part" in simrun("run", "h100-sxm", "moe").out
    assert "no part" in simcore.simulate(ROUND, workload(compute(1), model_flops=1)).warnings[0]
    assert [warning.code for warning in run(work(COPY)).warnings][-1] == "GPU_ASSUMED"


def test_a_saved_result_outlives_a_new_fit(simrun, monkeypatch):
    write(work(*ALL_KINDS))
    digest = simrun("run", "h100-sxm", "w.json", "-o", "a.h5", "--json").json["digest"]
    assert simcore.load_result("a.h5").workload.kernels == simcore.load_workload("w.json").kernels
    refitted = kernel_curves.curves_of("h100", None) | {"gemm_floor_us": 19.0}
    monkeypatch.setattr(kernel_curves, "_bundled", lambda gpu: refitted)
    assert simrun("run", "h100-sxm", "w.json", "--json").json["digest"] != digest
    assert simrun("replay", "a.h5", "--json").json["digest"] == digest


def test_compare_sees_the_gpu_and_the_kernels():
    a, b = (run(work(GEMM), on=pod(gpu=gpu)) for gpu in ("h100", "b200"))
    found = simcore.compare(a, b)
    fields = {each["field"] for each in found["pod_differences"]}
    assert fields == {"node.gpu", "node.hbm_GiB", "node.peak_tflops", "node.tflops"}
    assert found["mismatches"] == []
    other = run(work(GEMM | {"m": 1}), on=a.pod)
    assert simcore.compare(a, other)["mismatches"] == ["The workloads differ in kernels."]


def test_a_sweep_knows_that_rates_matter_to_kernels():
    fields = ["node.tflops", "node.peak_tflops", "node.kernels.sustained"]
    assert not cannot_matter(fields, workload(work(GEMM)), 8)
    assert list(cannot_matter(fields, workload(compute(1)), 8)) == fields


def test_inspect_counts_kernels(simrun):
    write(work(*ALL_KINDS), work(COPY, ranks=[0]), repeat=10)
    counts = {"elementwise": 90, "gemm": 80, "attention": 80, "experts": 160}
    assert simrun("inspect", "w.json", "--json").json["kernels"] == counts


def test_an_export_holds_the_times_of_one_gpu(simrun):
    write(work(*ALL_KINDS, weights=[1, 2], groups={"size": 2}), collective("all_reduce", 4096))
    done = simrun("export", "w.json", "--chakra", "trace", "--gpu", "b200-sxm", "--json")
    assert "EXPORT_KERNELS_TIMED" in str(done.json["warning_codes"])
    source, trace = (simrun("run", "b200-sxm", name, "--json").json for name in ("w.json", "trace"))
    assert (source["digest"], "fixed") == (trace["digest"], trace["compute_times"])


@pytest.mark.parametrize(
    ("op", "words"),
    [
        (work({"m": 1}), r"kernels\[0\].kind: this key is missing"),
        (work({"kind": "conv"}), "'conv' is not allowed"),
        (work(GEMM | {"m": 0}), r"kernels\[0\].m: 0 is not allowed"),
        (work(GEMM | {"m": [1]}), r"kernels\[0\].m: \[1\] is not allowed"),
        (work(GEMM | {"times": -1}), "times: -1 is not allowed"),
        (work(GEMM | {"precision": "fp7"}), "'fp7' is not allowed"),
        (work(GEMM | {"precision": "fp8", "weights": "bf16"}), "wider than fp8"),
        (work(COPY | {"m": 1}), "m: unknown key"),
        (work({"kind": "attention", "tokens": 2, "context": 1, **HEADS}), "exceeds `context`"),
        (work("gemm"), "'gemm' is not allowed"),
        (work(COPY, duration_us=1, flops=1), "sized twice"),
        (compute(1, host_us=1), "only with `kernels`"),
    ],
)
def test_a_bad_kernel_is_named(op, words):
    with pytest.raises(InputError, match=words):
        workload(op)


def test_a_kernel_too_long_for_the_clock_is_refused():
    with pytest.raises(LimitError):
        run(work(GEMM | {"m": 2**40, "n": 2**40}), on=ROUND)
