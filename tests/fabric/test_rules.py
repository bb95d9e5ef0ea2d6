"""A user's graph: its files, and the refusals whose remedy sets no field."""

import json
import time
from pathlib import Path

import pytest

import simcore
from simcore.model.pod import with_fields
from support import POD_8, collective, run
from support.fabrics import fabric_pod

STARS = [{"a": f"gpu{gpu}", "b": "left" if gpu < 4 else "right"} for gpu in range(8)]
TRUNK = {"a": "left", "b": "right"}
DUMBBELL = [*STARS, TRUNK | {"count": 2}]


def violations(links, **fabric):
    return simcore.validate(fabric_pod(8, topology="graph", links=links, **fabric))


@pytest.mark.parametrize(
    ("links", "code", "words", "mended"),
    [
        (STARS, "VAL_UNREACHABLE", "from gpu4 to gpu0", DUMBBELL),
        (DUMBBELL[1:], "VAL_UNREACHABLE", "gpu0", DUMBBELL),
        ([*STARS, {"a": "gpu3", "b": "right"}], "VAL_UNREACHABLE", "GPUs do not forward", DUMBBELL),
        ([], "VAL_TOPOLOGY", "no links", DUMBBELL),
        (
            [*DUMBBELL, {"a": "left", "b": "Left"}],
            "VAL_TOPOLOGY",
            "links[9] joins left to",
            DUMBBELL,
        ),
        ([*DUMBBELL, {"a": "gpu8", "b": "left"}], "VAL_TOPOLOGY", "last is gpu7", DUMBBELL),
        ([*DUMBBELL, {"a": "right", "b": "left"}], "VAL_TOPOLOGY", "links[8] reversed", DUMBBELL),
        ([*DUMBBELL, {"a": "gpu0", "b": "rigt"}], "VAL_TOPOLOGY", "Did you mean right?", DUMBBELL),
        ([*STARS, TRUNK | {"buffer_B": 100}], "VAL_PARAM_RANGE", "links[8].buffer_B is", DUMBBELL),
        ([*STARS, TRUNK | {"lane_rate_gbps": 800}], "VAL_PARAM_RANGE", "800 Gb/s", DUMBBELL),
    ],
)
def test_a_broken_graph_is_refused_with_its_place(links, code, words, mended):
    (found,) = violations(links)
    assert found.code == code
    assert words in f"{found.message} {found.remediation}"
    assert not violations(mended)


def test_a_ring_of_switches_needs_a_second_channel():
    ring = [{"a": f"gpu{n}", "b": f"s{n}"} for n in range(8)]
    ring += [{"a": f"s{n}", "b": f"s{(n + 1) % 8}"} for n in range(8)]
    (found,) = violations(ring, virtual_channels=1)
    assert (found.code, found.details["required"]) == ("VAL_ROUTING_DEADLOCK", 2)
    assert not violations(ring)


@pytest.mark.parametrize(
    "fields",
    [
        {"nodes": 16384, "switch.radix": 131072},
        {"nodes": 512, "node.gpu_ports": 4096, "fabric.topology": "mesh"},
        {"switches": 4096, "node.gpu_ports": 4096, "nodes": 64},
    ],
)
def test_a_fabric_past_the_limits_is_refused_before_it_is_built(fields):
    started = time.process_time()
    (found,) = simcore.validate(with_fields(fabric_pod(8), fields))
    assert (found.code, "limit" in found.message) == ("LIMIT_EXCEEDED", True)
    assert time.process_time() - started < 20  # building it would take minutes


def test_switch_is_refused_across_leaves_and_auto_passes_it_over():
    fields = {"switch.reduction": True}
    tiers = fabric_pod(8, fields, topology="leaf_spine", gpus_per_leaf=4)
    with pytest.raises(simcore.ValidationError, match=r"VAL_TOPOLOGY.*one switch"):
        run(collective("all_reduce", "64MiB", "switch"), on=tiers)
    chosen = [
        run(collective("all_reduce", "64MiB", groups={"size": size}), on=tiers).ops[0]["algorithms"]
        for size in (4, 8)
    ]
    assert chosen == [["switch"], ["direct"]]


ROWS = "".join(f"{link['a']},{link['b']},{link.get('count', '')}\n" for link in DUMBBELL)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(DUMBBELL),
        "links:\n" + "".join(f"  - {json.dumps(link)}\n" for link in DUMBBELL),
        f"a,b,count\n{ROWS}",
        f"\ufeffOur pod\r\n\r\nA;B;Count\r\n{ROWS.upper().replace(',', ';')}",
    ],
)
def test_a_graph_file_lies_beside_its_pod_and_is_kept_in_the_result(simrun, text):
    Path("pods").mkdir()
    Path("pods/wires.txt").write_text(text, "utf-8")
    block = "fabric: {topology: graph, file: wires.txt}\n"
    Path("pods/own.yaml").write_text(Path(POD_8).read_text() + block)
    inline = f"fabric={json.dumps({'topology': 'graph', 'links': DUMBBELL})}"
    expected = simrun("run", POD_8, "all-to-all", "--set", inline, "--json").json["digest"]
    done = simrun("run", "pods/own.yaml", "all-to-all", "-o", "run.h5", "--json")
    assert done.json["digest"] == expected
    Path("pods/wires.txt").unlink()
    assert simrun("replay", "run.h5").status == 0


def test_a_bad_row_of_a_graph_file_is_named_by_its_line(simrun):
    Path("wires.csv").write_text(f"a,b,count\n{ROWS}gpu0,,1\n")
    done = simrun("validate", POD_8, "--set", "fabric={topology: graph, file: wires.csv}")
    assert (done.status, "wires.csv:11" in done.err) == (2, True)


def test_a_pod_that_was_not_read_from_a_file_reads_none():
    (found,) = simcore.validate(fabric_pod(8, topology="graph", file=POD_8))
    assert found.details == {"field": "fabric.file"}
