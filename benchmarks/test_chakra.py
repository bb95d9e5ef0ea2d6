"""Traces of 144 ranks × 100,000 nodes: reading, `simrun validate` and `simrun export`.

Each case writes 1.3 GB to the temporary folder. Times are CPU seconds of a whole process.
"""

import json
import random
import resource
import shutil
import sys

import pytest

from support import SIMRUN
from support.chakra_files import STG, collective, encode, node

from .measure import POD_144, timed_command

RANKS, NODES = 144, 100_000
READ = [sys.executable, "-c", "import sys, simcore.bindings as b; b.read_trace(sys.argv[1])"]


@pytest.fixture
def folder(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)


def write_ranks(folder, count, differ):
    """A chain in which every fifth node is an all_gather in a group of 8.

    Ranks that differ have shuffled, sparse ids, and a last node that lets them share less.
    """
    ids = (
        random.Random(0).sample(range(1, 2**40), count)
        if differ != "nothing"
        else range(1, count + 1)
    )
    nodes = (
        node(id, after=ids[i - 1 : i], num_ops=10**9, tensor_size=10**6, op_type="M")
        if i % 5 < 4
        else collective(id, "all_gather", after=[ids[i - 1]], pg_name="####", is_cpu_op=False)
        for i, id in enumerate(ids[:-1])
    )
    common = encode(nodes, STG)
    folder.mkdir()
    for rank in range(RANKS):
        own = {
            "nothing": {},
            "durations": {"us": 1 + rank},
            "operations": {"num_ops": 1 + rank},
            "everything": {"us": 1 + rank, "stream": rank, "after": [ids[rank]]},
        }
        last = encode([node(ids[-1], **{"after": [ids[-2]]} | own[differ])], None)
        content = common.replace(b"####", b"%4d" % (1 + rank // 8)) + last
        (folder / f"trace.{rank}.et").write_bytes(content)
    return folder


def cost(*argv):
    """CPU seconds, and the same with the peak memory as text."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    _, peak, _ = timed_command(argv)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
    return seconds, f"{seconds:.1f} s, {peak / 1e9:.2f} GB"


@pytest.mark.parametrize("differ", ["nothing", "durations", "operations", "everything"])
def test_load_and_compile(folder, figure, differ):
    tenth = write_ranks(folder / "tenth", NODES // 10, differ)
    whole = write_ranks(folder / "whole", NODES, differ)
    for what, command, target in (
        ("read", READ, "under 10 s"),
        ("validate", [*SIMRUN, "validate", POD_144], "under 30 s and 2 GB"),
    ):
        (small, _), (large, shown) = cost(*command, tenth), cost(*command, whole)
        figure(f"Chakra, ranks differ in {differ}: {what}", shown, target)
        figure("  ÷ a tenth of the nodes", f"{large / small:.1f} ×", "at most 11 ×")


def test_export_and_read_back(folder, figure):
    compute = {"type": "compute", "duration_us": 12.5, "jitter": 0.02}
    gather = {"type": "all_gather", "bytes": "1MiB", "groups": {"size": 8}}
    ops = [{"repeat": NODES // 5, "ops": [compute] * 4 + [gather]}]
    (source := folder / "step.json").write_text(json.dumps({"ranks": RANKS, "ops": ops}))
    figure("Chakra: export", cost(*SIMRUN, "export", source, "--chakra", folder / "out")[1], "")
    figure("  reading it back", cost(*READ, folder / "out")[1], "")
