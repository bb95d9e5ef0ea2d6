"""Text workloads: their timing, groups, warnings, spellings and errors."""

import gzip
import os
import re

import pytest

import simcore
from simcore.bindings.aicb import read_aicb, text
from simcore.errors import InputError, LimitError, WorkloadError
from simcore.model.operations import COLLECTIVES
from simcore.workloads.inventory import inventory
from support import C_PS, L_PS, US, forwarding_ps, pod, stream_ps

TRAINING = "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group:"
MIB = 2**20
IDLE = "0 NONE 0"
# Two ranks swap halves of 2 MiB: one pulled transfer each way.
SWAP = f"ALLTOALL {2 * MIB}"
SWAP_PS = L_PS + stream_ps(pod(2), MIB) + 2 * C_PS


def row(forward=IDLE, inputs=IDLE, weights=IDLE, update=0, name="layer"):
    return f"{name} -1 {forward} {inputs} {weights} {update}"


def table(header, *rows):
    return "\n".join([header, str(len(rows)), *rows]) + "\n"


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "step.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return simcore.load_workload(path)

    return load


def collectives(workload, rank=0):
    own = workload.per_rank[rank]
    ops = own.graph.ops[own.graph.ops["type"] >= COLLECTIVES[0]]
    return [(workload.groups[own.partners[op["partner"]]].tolist(), op["bytes"]) for op in ops]


BUSY = "100000 NONE 0"  # 100 µs, far longer than a swap


@pytest.mark.parametrize(
    ("header", "rows", "compute_us", "swaps"),
    [
        (f"{TRAINING} 2", [row(f"5000 {SWAP}", f"7000 {SWAP}", BUSY)], 112, 2),
        (f"{TRAINING} 2", [row(f"5000 {SWAP}", f"0 {SWAP}", update=3000)], 5 + 2 * 3, 2),
        (f"{TRAINING} 2", [row(BUSY, update=3000)], 100, 0),
        (f"{TRAINING} 2", [row("1000 ALLTOALL 0", BUSY, update=3000)], 101, 0),
        # The backward pass goes upwards, so only a row above can hide a weight gradient.
        (f"{TRAINING} 1", [row(inputs=BUSY), row(weights=f"2000 {SWAP}", update=3000)], 102, 0),
        (f"{TRAINING} 1", [row(weights=f"2000 {SWAP}", update=3000), row(inputs=BUSY)], 105, 1),
        (f"{TRAINING} 1", [row(weights=f"0 {SWAP}")] * 3, 0, 3),
        (
            f"{TRAINING} 2 checkpoints: 1 1 checkpoint_initiates: 1 3",
            [row(f"{time} {SWAP}") for time in (1000, 2000, 4000, 8000)],
            15 + 2 + 4,
            4 + 2,
        ),
        ("HYBRID_TRANSFORMER model_parallel_NPU_group: 2", [row(IDLE, f"0 {SWAP}", BUSY)], 100, 1),
        ("MICRO", [row(weights=f"1000 {SWAP}")] * 3, 3, 3),
        ("DATA", [row(BUSY, BUSY), row(f"0 {SWAP}", BUSY, f"0 {SWAP}")], 200, 0),
        ("DATA", [row(weights=f"1000 {SWAP}"), row(inputs=BUSY)], 101, 1),
        ("MODEL", [row(inputs=f"1000 {SWAP}"), row(f"0 {SWAP}", f"0 {SWAP}", BUSY)], 101, 1),
        ("MODEL", [row(inputs=BUSY), row(inputs=f"0 {SWAP}", weights="500 NONE 0")], 100, 1),
        ("DISTRIBUTED_INFERENCE", [row(f"1000 {SWAP}", BUSY, BUSY)] * 2, 2, 2),
        ("HYBRID_DLRM 1", [row(f"0 {SWAP}", f"0 {SWAP}"), row(BUSY, BUSY), row(BUSY)], 300, 0),
        ("HYBRID_DLRM_ENHANCED 1", [row(f"0 {SWAP}", f"0 {SWAP}"), row(), row(BUSY)], 100, 2),
    ],
)
def test_a_step_takes_its_compute_and_the_collectives_it_cannot_hide(
    load, header, rows, compute_us, swaps
):
    result = simcore.simulate(pod(2), load(table(header, *rows)), mode="pull")
    excess_ps = round(result.sim_time_us * US) - compute_us * US - swaps * SWAP_PS
    assert 0 <= excess_ps <= swaps * forwarding_ps(pod(2))


def test_groups_nest_as_tensor_expert_data_and_stage(load):
    workload = load(
        table(
            f"{TRAINING} 2 ep: 3 pp: 2 all_gpus: 24",
            row("0 ALLREDUCE 1", "0 ALLTOALL_EP 2", "0 ALLGATHER_DP_EP 3"),
            row(weights="0 REDUCESCATTER 4"),
        )
    )
    assert collectives(workload, 15) == [
        ([14, 15], 1),
        ([13, 15, 17, 19, 21, 23], 4),
        ([13, 15, 17], 2),
        ([15, 21], 3),
    ]


@pytest.mark.parametrize(
    ("policy", "model", "data"),
    [("HYBRID_DATA_MODEL", [2, 3], [1, 3, 5]), ("HYBRID_MODEL_DATA", [1, 3, 5], [2, 3])],
)
def test_hybrid_policies_split_at_the_first_dimension_and_gather_shards(load, policy, model, data):
    layer = row("0 ALLGATHER 10", weights="0 ALLREDUCE 7")
    for header, line in ((policy, layer), ("HYBRID_CUSTOMIZED", f"{layer} {policy}")):
        workload = load(table(f"{header} first_dimension: 2", line)).for_gpus(6)
        assert collectives(workload, 3) == [(model, 10 * len(model)), (data, 7)]


@pytest.mark.parametrize(
    ("pp", "vpp", "ga", "chunks"),
    [(2, 1, 1, 1), (4, 1, 8, 1), (4, 4, 8, 4), (2, 2, 2, 2), (4, 4, 6, 1), (4, 4, 1, 1)],
)
def test_a_pipelines_bubble_is_that_of_simais_formula(load, pp, vpp, ga, chunks):
    layers = [row(BUSY, BUSY, BUSY, name=name) for _ in range(4) for name in ("attention", "mlp")]
    rows = [row(inputs=BUSY, name="grad"), *[row(name="embedding_layer"), *layers] * ga]
    header = f"{TRAINING} 1 pp: {pp} vpp: {vpp} ga: {ga} all_gpus: {pp} pp_comm: 0"
    time_us = simcore.simulate(pod(pp), load(table(header, *rows))).sim_time_us
    expected_us = 100 + ga * 8 * 300 * (1 + (pp - 1) / (ga * chunks))
    assert expected_us <= time_us <= expected_us + 2 * (pp * chunks + ga) * 2  # and each latency


def test_serving_passes_through_its_stages_in_turn(load):
    header = f"{TRAINING} 1 mode: 1 pp: 4 all_gpus: 4 pp_comm: {MIB}"
    result = simcore.simulate(pod(4), load(table(header, row(BUSY))), mode="pull")
    assert result.sim_time_ps == pytest.approx(4 * 100 * US + 3 * SWAP_PS, rel=1e-3)


def test_a_pod_that_the_groups_do_not_tile_is_told_the_nearest_that_do(load):
    workload = load(table(f"{TRAINING} 8", row("1 ALLREDUCE 8")))
    with pytest.raises(WorkloadError, match=r"(?s)the pod has 12 GPUs.*8 or 16"):
        simcore.simulate(pod(12), workload)


@pytest.mark.parametrize(
    ("header", "line", "warning"),
    [
        (f"{TRAINING} 2 pp: 2 pp_comm 1024.0", row(BUSY), "1F1B with 1 chunk a stage.*1 KiB"),
        ("MODEL pp: 2 pp_comm 1024.0", row("9 ALLREDUCE 8"), "no pipeline bubble.*1 KiB"),
        (f"{TRAINING} 2 pp_comm: 5", row(BUSY), "pp_comm is ignored"),
        (f"{TRAINING} 2 cp: 2", row(BUSY), "Unknown.*: cp"),
        (f"{TRAINING} 2 checkpoints: 1 0", row(BUSY), "no recomputation"),
        (f"{TRAINING} 2", row("1 ALLREDUCE 8"), "placeholder"),
        (f"{TRAINING} 2", row("9 ALLREDUCE 0"), "0 bytes"),
        (f"{TRAINING} 2", row("9 BROADCAST 8"), "SimAI passes over"),
        (f"{TRAINING} 1", row("9 ALLGATHER 8"), "group of one"),
        ("MICRO", row(weights="1 ALLREDUCE 8"), "only the first row"),
        ("MODEL", row("9 ALLGATHER 8"), "shard"),
        ("DATA", row("9 ALLREDUCE 8", BUSY), "forward collective of 'layer' and 1 more"),
    ],
)
def test_what_is_assumed_or_left_out_is_warned_of(load, header, line, warning):
    (given,) = load(table(header, line)).for_gpus(4).warnings
    assert re.search(warning, given)


CLEAN = table(
    f"{TRAINING} 2 all_gpus: 4", row("5000 ALLREDUCE 4096"), row(weights="7 ALLGATHER 64", update=9)
)


def cells(mark, quote=""):
    lines = [[f"{quote}{cell}{quote}" for cell in line.split()] for line in CLEAN.splitlines()]
    return "\n".join(mark.join(line + [""] * (12 - len(line))) for line in lines)


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n \t\n", " # note\n")),
        *(cells(mark, quote) for mark in "\t,;" for quote in ("", '"')),
        *(f"{title}\n{CLEAN}" for title in ("# GPT", "Model of 2 layers\n", "DATA", "# a\fb\vc")),
        gzip.compress(CLEAN.encode()),
        CLEAN.lower().strip(),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace(": ", ":"),
        CLEAN.replace("4096", "4.096E+03").replace("5000", "5000.0"),
        CLEAN.replace("layer", "couche é").encode("cp1252"),
        CLEAN.replace("\n2\n", "\n2\nname dep fwd type size\n"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, content):
    assert inventory(load(content)) == inventory(load(CLEAN))


@pytest.mark.parametrize(
    ("old", "new", "error", "cause"),
    [
        ("\n2\n", "\n3\n", InputError, "line 2: the file declares 3 rows and has 2"),
        ("\n2\n", "\n150001\n", LimitError, "150,000 rows"),
        ("\n2\n", "\n1\n", InputError, "declares 1 rows and has 2"),
        ("\n2\n", "\n", InputError, "line 2: the number of rows is missing"),
        (CLEAN, CLEAN[:40], InputError, "line 2: the number of rows is missing"),
        (CLEAN, "DATA\n0\n", InputError, "no rows"),
        (CLEAN, f"{row()}\n{CLEAN}", InputError, "line 1: this row stands above"),
        (CLEAN, table("HYBRID_DLRM", row()), InputError, "bottom MLP"),
        (CLEAN, table("HYBRID_DATA_MODEL", row("1 ALLREDUCE 1")), InputError, "first_dimension"),
        (CLEAN, table("HYBRID_CUSTOMIZED", row() + " X"), InputError, "'X' is no policy"),
        (" 64 9", " 64", InputError, "line 4: the row has 11 columns"),
        ("4096", "4,096", InputError, "line 3: the forward size.*without commas"),
        ("4096", "-1", InputError, "negative"),
        ("4096", "9" * 30, LimitError, "line 3: the forward size is past"),
        ("5000", "-5", InputError, "forward time is negative"),
        ("5000", "nan", InputError, "not a number"),
        ("5000", "1e99", LimitError, "26 days"),
        ("ALLREDUCE", "ALLREDUCE_TP", InputError, "'ALLREDUCE_TP' is no collective"),
        ("_FWD_IN_BCKWD", "_X", InputError, "line 1: .* is no policy"),
        ("model_parallel_NPU_group: 2", "", InputError, "tensor-parallel size"),
        ("model_parallel_NPU_group:", "", InputError, "'2' has no key"),
        ("gpus: 4", "gpus: 5", WorkloadError, "Set all_gpus to 4 or 6"),
        ("gpus: 4", "gpus: 0", InputError, "all_gpus is 0"),
        ("gpus: 4", "gpus:", InputError, "0 values"),
        ("gpus: 4", "gpus: 4 all_gpus: 8", InputError, "twice"),
        ("gpus: 4", "gpus: 1000000000", LimitError, "262,144"),
        ("gpus: 4", "gpus: 4 checkpoints: 2 0", InputError, "incomplete"),
        ("gpus: 4", "gpus: 4 checkpoint_initiates: 1 1", InputError, "no checkpoint above"),
        ("gpus: 4", "gpus: 4 checkpoint_initiates: 1 2", InputError, "does not exist"),
    ],
)
def test_bad_input_is_refused_with_its_place_and_cause(load, old, new, error, cause):
    with pytest.raises(error, match=f"(?s)step.txt.*{cause}"):
        load(CLEAN.replace(old, new))


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_LINES", "MAX_TEXT", "MAX_LINE"])
def test_a_file_past_a_limit_is_refused(load, monkeypatch, limit):
    monkeypatch.setattr(text, limit, 1)
    with pytest.raises(LimitError, match="limits for a text workload"):
        load(CLEAN)


def test_truncated_gzip_is_named(load):
    with pytest.raises(InputError, match="truncated"):
        load(gzip.compress(CLEAN.encode())[:-6])


def test_anything_else_is_passed_on(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    others = [b"", b"model: x\n5\n", b"DATA\nops: []", b'{"model": 1}', bytes(range(256)) + b"data"]
    for index, content in enumerate(others):
        (tmp_path / str(index)).write_bytes(content)
    for path in (tmp_path, tmp_path / "absent", tmp_path / "nul\0", *tmp_path.iterdir()):
        assert read_aicb(path) is None
