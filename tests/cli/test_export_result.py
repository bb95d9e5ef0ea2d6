"""`simrun export RESULT`: Perfetto and CSV."""

import csv
import errno
import json
import os
from collections import defaultdict
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import pytest

import simcore
from simcore.reports import perfetto, spans, spans_csv
from support import POD_8, ROOT, collective, compute, pod, run, send, workload

OLD = ROOT / "tests" / "releases" / "0.1.0" / "ualink.h5"
FLAGS = ("--perfetto", "--csv")


def rows(simrun, result, *options):
    result.save("run.h5")
    assert simrun("export", "run.h5", "--csv", "out.csv", *options).status == 0
    with Path("out.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def trace(simrun, result):
    """The slices by (process, track), with ends in ns as Perfetto reads them, and the counters."""
    result.save("run.h5")
    assert simrun("export", "run.h5", "--perfetto", "out.json").status == 0
    events = json.loads(Path("out.json").read_text())["traceEvents"]
    labels = {
        each["tid"]: each["args"]["name"]
        for each in events
        if each["ph"] == "M" and each["name"].endswith("_name")
    }
    tracks = defaultdict(list)
    for each in (each for each in events if each["ph"] == "X"):
        start, length = (round(each[key] * 1000) for key in ("ts", "dur"))
        key = labels[each["pid"]], labels[each["tid"]]
        tracks[key].append((start, start + length, each["name"], each["args"]))
    return tracks, [each for each in events if each["ph"] == "C"]


def test_a_gpu_has_a_track_for_each_stream(simrun):
    ops = compute(30, name="a"), compute(10, name="b", stream="side"), {"type": "wait", "for": "a"}
    result = simcore.simulate(pod(), workload(*ops, ranks=2, repeat=2), mapping=[5, 0])
    tracks, _ = trace(simrun, result)
    assert {key: [each[:3] for each in own] for key, own in tracks.items()} == {
        (gpu, stream): slices
        for gpu in ("GPU 5 (rank 0)", "GPU 0 (rank 1)")
        for stream, slices in (
            ("compute", [(0, 30_000, "a"), (40_000, 70_000, "a")]),
            ("side", [(30_000, 40_000, "b"), (70_000, 80_000, "b")]),
        )
    }


def test_the_counters_add_up_to_the_time_that_was_busy(simrun):
    _, counters = trace(simrun, run(compute(50, ranks=[1]), send(1, 0, 40_000_000)))

    def busy_us(gpu, key):
        own = [each for each in counters if each["pid"] == gpu + 1]
        assert own[-1]["args"][key] == 0
        return sum(a["args"][key] / 100 * (b["ts"] - a["ts"]) for a, b in pairwise(own))

    found = busy_us(1, "compute"), busy_us(1, "port_out"), busy_us(0, "port_in")
    assert found == pytest.approx((50, 100, 100), rel=0.01)  # 40 MB at 400 GB/s
    assert busy_us(0, "compute") == busy_us(0, "port_out") == 0


@pytest.mark.parametrize("piece", [3, 1 << 14])
def test_no_slices_overlap_on_a_track_and_none_is_lost(simrun, monkeypatch, piece):
    monkeypatch.setattr(spans, "_PIECE", piece)
    staggered = [
        op
        for step in range(6)
        for op in (compute(1.0006, jitter=0.3), send(0, 1, 10**6 + step, background=True))
    ]
    tiny = [compute(0.0006), compute(0), compute(0.0016)] * 4
    result = run(*staggered, *tiny, on=pod(2), repeat=5)
    tracks, _ = trace(simrun, result)
    assert sum(map(len, tracks.values())) == 2 * 5 * 24
    assert ("GPU 0 (rank 0)", "no stream (3)") in tracks
    assert not any("compute (" in track for _, track in tracks)
    for (gpu, _), slices in tracks.items():
        assert all(one[1] <= other[0] for one, other in pairwise(slices))
        for *ends_ns, _, args in slices:
            exact_ps = result.timings_ps(int(gpu[4]))[args["iteration"], args["op"]]
            assert ends_ns == pytest.approx(exact_ps / 1000, abs=1)


def test_rows_are_exact_to_the_picosecond(simrun):
    ops = compute(1e11, name="long"), compute(0.000001), send(1, 0, 64)
    table = rows(simrun, run(*ops, on=pod(2)))
    assert ",".join(table[1].values()) == (
        "0,0,0,1,compute,compute,compute,,,100000000000.000000,100000000000.000001,0.000001"
    )
    assert [(row["type"], row["bytes"], row["peer_rank"]) for row in table[2::3]] == [
        ("receive", "64", "1"),
        ("send", "64", "0"),
    ]
    for row in table:
        assert Decimal(row["end_us"]) - Decimal(row["start_us"]) == Decimal(row["duration_us"])


def test_what_until_cuts_short_is_marked_and_said(simrun):
    result = run(compute(10), compute(10), on=pod(2), until="25us")
    assert [row["end_us"] for row in rows(simrun, result)] == ["10.000000", "20.000000", ""] * 2
    *_, last = trace(simrun, result)[0]["GPU 1 (rank 1)", "compute"]
    assert last == (20_000, 25_000, "compute", {"iteration": 1, "op": 0, "unfinished": True})
    for flag in FLAGS:
        assert "unfinished at --until" in simrun("export", "run.h5", flag, flag[2:]).err
        done = simrun("export", "run.h5", flag, flag[2:], "--json")
        assert (done.json["operations"], done.json["unfinished"]) == (6, 2)
        assert done.json["bytes"] == Path(flag[2:]).stat().st_size


def test_seed_picks_a_seed(simrun):
    op = compute(10, jitter=0.1)
    both = run(op, seed=4, seeds=2)
    assert rows(simrun, both, "--seed", 5) == rows(simrun, run(op, seed=5)) != rows(simrun, both)


@pytest.mark.parametrize(("name", "mark"), [("=1+1", "'"), ("</script>", ""), ('µ",\\{', "")])
def test_a_name_stays_text(simrun, name, mark):
    result = simcore.simulate(pod(), workload(compute(1, name=name, stream=name), name=name))
    row = rows(simrun, result)[0]
    assert row["name"] == row["stream"] == mark + name
    assert trace(simrun, result)[0]["GPU 0 (rank 0)", name][0][2] == name


def test_chakra_takes_the_workload_of_a_result(simrun):
    digest = simrun("run", POD_8, "moe", "-o", "saved", "--json").json["digest"]
    assert simrun("export", "saved", "--chakra", "out").status == 0
    assert simrun("run", POD_8, "out", "--json").json["digest"] == digest


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["moe", "--perfetto", "out"], "simrun run POD moe -o"),
        ([POD_8, "--csv", "out"], "is not a result"),
        ([OLD, "--csv", "out", "--perfetto", "too"], "one format"),
        ([OLD, "--csv", "out", "--seed", 99], "It has seeds 0 to 1"),
        ([OLD, "--csv", "out", "--ranks", 8], "--ranks does not apply"),
        ([OLD, "--csv", "out", "--no-host-pace"], "does not apply"),
        ([OLD, "--chakra", "out", "--seed", 7], "--seed does not apply"),
        ([OLD, "--csv", "."], "a folder"),
        ([OLD, "--csv", "no/out"], "does not exist"),
    ],
)
def test_bad_usage_writes_nothing(simrun, arguments, message):
    done = simrun("export", *arguments)
    assert (done.status, message in done.err, [*Path().iterdir()]) == (2, True, [])


@pytest.mark.parametrize("flag", FLAGS)
@pytest.mark.parametrize("target", ["run.h5", "mine"])
def test_only_an_earlier_export_is_overwritten(simrun, flag, target):
    run(compute(1)).save("run.h5")
    Path("mine").write_text('{"traceEvents": []}' if flag == "--perfetto" else "gpu,rank\n")
    before = Path(target).read_bytes()
    done = simrun("export", "run.h5", flag, target)
    assert (done.status, Path(target).read_bytes()) == (2, before)


@pytest.mark.parametrize("flag", FLAGS)
@pytest.mark.parametrize(("owner", "call"), [(os, "fsync"), (spans.Spans, "of")])
@pytest.mark.parametrize(
    ("failure", "status"), [(OSError(errno.ENOSPC, "No space"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_full_disk_or_ctrl_c_leaves_the_earlier_export(
    simrun, monkeypatch, flag, owner, call, failure, status
):
    def fail(*_):
        raise failure

    simrun("export", OLD, flag, "out")
    run(compute(1)).save("run.h5")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    monkeypatch.setattr(owner, call, fail)
    assert simrun("export", "run.h5", flag, "out").status == status
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("writer", [perfetto, spans_csv])
def test_a_longer_run_is_written_in_more_pieces_and_not_in_larger_ones(monkeypatch, writer):
    monkeypatch.setattr(spans, "_PIECE", 200)
    result = run(compute(1), collective("barrier", 0), on=pod(2), repeat=2000)
    source = spans.Spans(result)
    read = [source.count for _ in writer.text(source)]
    assert read[-1] == 2 * 2 * 2000
    assert max(after - before for before, after in pairwise([0, *read])) <= 200
