import pytest

from simcore.errors import InputError, LimitError, WorkloadError
from simcore.io.documents import parse_document
from simcore.workloads.builder import build_workload


def refusal(error, text):
    with pytest.raises(error) as caught:
        build_workload(parse_document(text, "step.yaml"))
    assert caught.value.remediation
    return str(caught.value)


def on_line_4(op):
    return f"""ranks: 4
ops:
  - {{name: fwd, type: compute, duration_us: 1}}
  - {{{op}}}
  - {{name: bwd, type: barrier}}
"""


UNREADABLE = {
    "type: compute, duraton_us: 1": "Did you mean 'duration_us'?",
    "type: all_redcue, bytes: 1": "Did you mean 'all_reduce'?",
    "type: host": "'host' is not known",
    "type: barrier, algorithm: rnig": "Did you mean 'ring'?",
    "type: barrier, Type: barrier": "duplicate key",
    "name: x": "Add `type`",
    "type: barrier, bytes: 1": "barrier 'barrier' takes no `bytes`",
    "type: all_reduce, name: x, bytes: 1, root: 0": "all_reduce 'x' takes no `root`",
    "type: all_reduce, bytes: 1, ranks: [0]": "takes no `ranks`",
    "type: barrier, repeat: 2": "takes no `repeat`",
    "repeat: 2, after: [], ops: [{type: barrier}]": "a block takes no `after`",
    "type: all_gather": "Add `bytes`",
    "type: send, bytes: 1": "Add `src` and `dst`",
    "type: compute": "Add `duration_us`, or `flops` and/or `bytes`",
    "type: compute, duration_us: 1, flops: 1": "is sized twice",
    "type: all_to_all, bytes: 1, matrix: [[0]]": "Keep `bytes` or `matrix`",
    "type: all_reduce, bytes: 64M": "ambiguous",
    "type: all_reduce, bytes: true": "not a number",
    "type: compute, duration_us: .nan": "not a finite number",
    "type: compute, duration_us: 1MiB": "not a unit of time",
    "type: compute, flops: 1e999": "flops",
    "type: compute, flops: 1, ranks: 2": "Write a list",
    "type: send, src: 0.5, dst: 1, bytes: 1": "not a whole number",
    "type: barrier, groups: [0, 1]": "[[0, 1], [2, 3]]",
    "type: barrier, groups: [[0, x]]": "groups[0]: 'x'",
    "type: barrier, groups: {size: 2, strid: 1}": "Did you mean 'stride'?",
    "type: barrier, after: null": "Write `after: []`",
    'type: barrier, name: "a\\0"': "is not a name",
    "type: barrier, name: ''": "is not a name",
}
SENSELESS = {
    "type: barrier, after: [fdw]": "rank 0 waits for 'fdw', an unknown operation",
    "type: send, src: 2, dst: 1, bytes: 1, after: FWD": "rank 2 waits for 'FWD'",
    "type: barrier, after: [Fwd]": "nearest name above is 'fwd'",
    "type: barrier, after: 'fwd, x'": "several go in a list",
    "type: barrier, after: [x]": "which is itself; that is a dependency cycle",
    "type: barrier, after: [bwd]": "comes later (step.yaml:5); that is a dependency cycle",
    "type: barrier, groups: [[0, 1], [1, 2]]": "rank 1 more than once, but groups may not overlap",
    "type: barrier, groups: [[0, 4]]": "names rank 4, but the workload has 4 ranks",
    "type: barrier, groups: [[0], []]": "empty list",
    "type: barrier, groups: []": "empty list",
    "type: barrier, groups: {size: 3}": "do not tile 4 ranks",
    "type: barrier, groups: {size: 2, stride: 4}": "do not tile 4 ranks",
    "type: barrier, groups: {size: 0}": "below 1",
    "type: compute, flops: 1, ranks: []": "empty list",
    "type: compute, flops: 1, ranks: [-1]": "names rank -1",
    "type: compute, flops: 1, ranks: [1, 1]": "rank 1 more than once",
    "type: reduce, bytes: 1, root: 2, groups: [[2, 3]]": "root 2 in a group of 2",
    "type: reduce, bytes: 1, root: -1": "root -1",
    "type: reduce, bytes: 1, root: 1e30": "outside its group",
    "type: send, src: 1, dst: 1, bytes: 1": "from rank 1 to itself",
    "type: send, src: 0, dst: 1e30, bytes: 1": "the workload has 4 ranks",
    "type: all_reduce, bytes: -1MiB": "negative size",
    "type: compute, duration_us: -1": "negative duration",
    "type: compute, duration_us: 1, jitter: -0.1": "negative jitter",
    "type: all_to_all, matrix: [[0, 1], [1]]": "row 1 has length 1",
    "type: all_to_all, matrix: [[0, -1], [1, 0]]": "negative size in row 0",
    "type: all_to_all, matrix: [[0, 1], [1, 0]]": "2 x 2 matrix for a group of 4",
    "type: all_to_all, matrix: []": "empty matrix",
}
EXCESSIVE = {
    "type: all_reduce, bytes: 2PiB": "at most 1 PiB",
    "type: all_to_all, matrix: [[0, 1e30], [0, 0]], groups: {size: 2}": "row 0",
    "type: compute, duration_us: 1000h": "at most 26 days",
    "type: compute, duration_us: 1, jitter: 11": "at most 10",
    "type: compute, flops: 1e31": "FLOP count",
    "type: send, src: 0, dst: 1, bytes: 1, tag: 1e19": "tag",
}


@pytest.mark.parametrize(("op", "said"), UNREADABLE.items())
def test_an_unreadable_operation_is_bad_input(op, said):
    with pytest.raises(InputError, match=r"^step\.yaml:4: ops\[1\]") as caught:
        build_workload(parse_document(on_line_4(op), "step.yaml"))

    assert said in str(caught.value)


@pytest.mark.parametrize(
    ("error", "op", "said"),
    [(WorkloadError, *case) for case in SENSELESS.items()]
    + [(LimitError, *case) for case in EXCESSIVE.items()],
)
def test_a_refused_operation_is_named_with_its_line(error, op, said):
    message = refusal(error, on_line_4(f"name: x, {op}"))

    assert message.startswith(f"step.yaml:4: {op.split()[1].rstrip(',')} 'x' ")
    assert said in message


OPS = "\nops: [{type: barrier}]"
MANY_SENDS = ", ".join(f"{{type: send, src: 0, dst: {i}, bytes: 1}}" for i in range(1, 300))


@pytest.mark.parametrize(
    ("error", "text", "said"),
    [
        (InputError, "nodes: 1\nnode: {}\nswitch: {}", "is a pod file"),
        (InputError, "ranks: 2", "ops: this key is missing"),
        (InputError, "version: 2" + OPS, "version 2"),
        (WorkloadError, "ops: []", "`ops` is empty"),
        (WorkloadError, "ops: [{repeat: 2, ops: []}]", "`ops` is empty"),
        (WorkloadError, "ops: [{repeat: 0, ops: [{type: barrier}]}]", "repeat 0 is below 1"),
        (WorkloadError, "ops: [{type: barrier, after: a}]", "no operation is above"),
        (WorkloadError, "ops: [{repeat: 2, ops: [{type: barrier, after: barrier}]}]", "first pass"),
        (WorkloadError, "ranks: 0" + OPS, "step.yaml:1: ranks 0"),
        (WorkloadError, "tokens: -1" + OPS, "step.yaml:1: tokens -1"),
        (LimitError, "ranks: 131073" + OPS, "1 to 131,072"),
        (LimitError, "repeat: 1000001" + OPS, "1 to 1,000,000"),
        (LimitError, "ops: [{type: barrier, groups: [[131072]]}]", "needs 131,073 ranks"),
        (
            LimitError,
            "ops: [{repeat: 1e6, ops: [{repeat: 1e6, ops: [{type: barrier}]}]}]",
            "1,000,000,000,000 operations",
        ),
        (
            LimitError,
            "ops: [{name: a, type: barrier},"
            f"{{repeat: 1e6, ops: [{{type: barrier, after: {['a'] * 21}}}]}}]",
            "21,000,000 dependencies",
        ),
        (
            LimitError,
            f"ops: [{MANY_SENDS}, {{repeat: 1e6, ops: [{{type: barrier}}]}}]",
            "300 ranks that differ",
        ),
    ],
)
def test_a_refused_file_is_told_why(error, text, said):
    assert said in refusal(error, text)


def test_groups_that_do_not_tile_the_pod_are_refused_on_resizing():
    text = "ops: [{type: barrier, groups: {size: 16}}]"
    workload = build_workload(parse_document(text, "step.yaml"))

    with pytest.raises(WorkloadError, match=r"step\.yaml:1: .* do not tile 72 ranks"):
        workload.for_gpus(72)
