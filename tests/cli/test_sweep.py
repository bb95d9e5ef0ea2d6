"""`simrun sweep`: its document, its warnings and its folder."""

import csv
import json
import os
import signal
from pathlib import Path

import msgspec
import pytest

import simcore
from simcore.analysis.sweep import identity
from simcore.analysis.sweep.job import SweepJob
from simcore.analysis.sweep.sweep_json import read_sweep
from support import POD_8, collective, compute, send

LANES = "--vary", "link.lanes=1,2,4"
IDEAL = "--set=runtime=null"


def write(*ops, **top):
    Path("work.json").write_text(json.dumps({"ops": ops, **top}))


@pytest.fixture
def sweep(simrun):
    """By default, of 4 MB from one GPU to another: 40 µs on one lane a link, and 10 on four."""
    write(send(0, 1, "4MB"), tokens=1000)
    return lambda *options: simrun("sweep", POD_8, "work.json", "-n2", IDEAL, *options)


@pytest.fixture
def runs(monkeypatch, tmp_path):
    """Gives the lanes of each point that has run, in any process, since it was last called."""
    log, run = tmp_path / "runs.log", SweepJob.run

    def logged(job, point, claim):
        with log.open("a") as file:
            print(point.pod.link.lanes, file=file)
        return run(job, point, claim)

    def take():
        lanes = sorted(map(int, log.read_text().split()))
        log.write_text("")
        return lanes

    log.touch()
    monkeypatch.setattr(SweepJob, "run", logged)
    return take


def column(document, key):
    return [point[key] for point in document["points"]]


def test_times_costs_and_the_choice_follow_the_closed_form(sweep):
    done = sweep("--vary", "link.lanes=1,2,3,4", "--target", "25us", "-o", "out", "--json")
    times = [40 / lanes + 1 + 3 * 0.12 for lanes in (1, 2, 4)]  # stream, read, three crossings
    one, two, three, four = done.json["points"]
    assert [p["sim_time_us"] for p in (one, two, four)] == pytest.approx(times, abs=0.05)
    assert one["tokens_per_sec"] == pytest.approx(1000e6 / times[0], rel=0.002)
    others = 32 * 4 * 400 + 8 * 512 * 8  # Gb/s of switch ports and of HBM
    costs = [(32 * lanes * 200 + others) / 1000 for lanes in (1, 2, 4)]
    assert [point["cost"] for point in (one, two, four, three)] == [*costs, None]
    assert column(done.json, "pareto") == column(done.json, "valid") == [True, True, False, True]
    assert column(done.json, "limit") == ["link", "link", None, "link"]
    assert [error["code"] for error in three["errors"]] == ["VAL_PARAM_RANGE"]
    assert (done.status, done.json["target"]) == (0, {"asked": "25us", "point": 1})
    assert read_sweep("out") == read_sweep("out/sweep.json")
    assert msgspec.to_builtins(read_sweep("out")) == done.json
    table = list(csv.DictReader(Path("out/sweep.csv").read_text().splitlines()))
    assert [row["recommended"] for row in table] == ["false", "true", "false", "false"]
    assert float(table[0]["sim_time_us"]) == one["sim_time_us"]
    assert table[2]["errors"].startswith("VAL_PARAM_RANGE: link.lanes is 3")


def test_fast_lanes_that_gain_nothing_are_not_the_cheapest(sweep):
    write(compute(2000), send(0, 1, "4MB"))  # 20 µs on lanes of 100 Gb/s is 1 % of that
    document = sweep("--vary=link.lane_rate_gbps=400,200,100", "--json").json
    assert (document["recommended"], document["warnings"]) == (2, [])


def test_a_point_is_the_mean_of_the_runs_with_the_same_options(sweep, simrun):
    write(compute(20, jitter=0.3), collective("all_reduce", "1MiB"))
    options = "--engine=line", "--set=link.delay_ns=50", "--algorithm=ring", "--json"
    (point,) = sweep("--vary=mode=pull", "--seed=5", "--seeds=2", *options).json["points"]
    five, six = (
        simrun("run", POD_8, "work.json", IDEAL, "--mode=pull", "--seed", seed, *options).json
        for seed in (5, 6)
    )
    assert five["sim_time_us"] != six["sim_time_us"]
    assert point["sim_time_us"] == pytest.approx((five["sim_time_us"] + six["sim_time_us"]) / 2)


def test_the_files_do_not_depend_on_the_process_count(sweep):
    write(compute(20, jitter=0.3), collective("all_to_all", "1MiB"))
    for count in "15":
        sweep(*LANES, "--vary=mode=push,pull", "--seeds=2", "-n", count, "-o", count)
    for name in ("sweep.json", "sweep.csv"):
        assert Path("1", name).read_bytes() == Path("5", name).read_bytes()


@pytest.mark.parametrize(("tokens", "metric"), [(1000, "tokens_per_sec"), (None, "iteration_us")])
def test_until_a_time_points_are_judged_by_their_pace(sweep, tokens, metric):
    write(send(0, 1, "4MB"), tokens=tokens)
    document = sweep(*LANES, "--until=30us", "--json").json
    assert (document["metric"], document["recommended"]) == (metric, 2)
    assert column(document, "iterations") == [0, 1, 2]
    assert column(document, "pareto") == [False, True, True]


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ([*LANES, "--target=1us"], "No point reaches 1 µs; the nearest is link.lanes=4"),
        (["--vary=link.lanes=3,.nan,x,[1]"], "No point ran"),
        ([*LANES, "--until=1us"], "No point finished an iteration"),
    ],
)
def test_with_nothing_to_recommend_the_answer_is_no_and_is_saved(sweep, options, verdict):
    done = sweep(*options, "-o", "out")
    assert (done.status, read_sweep("out").recommended) == (1, None)
    assert done.out.splitlines()[-1].startswith(verdict)


def test_more_gpus_than_ranks_need_a_mapping_and_ranks_that_follow_get_a_warning(sweep):
    options = "--vary=nodes=1,2", "--set=switch.radix=16", "--json"
    following = sweep(*options).json
    assert column(following, "gpu_total") == [8, 16]
    assert "do different work" in following["warnings"][0]
    write(send(0, 1, "4MB"), ranks=8)
    assert sweep(*options).json["points"][1]["errors"][0]["code"] == "VAL_MAPPING_REQUIRED"
    assert column(sweep(*options, "--mapping=linear").json, "pareto") == [True, False]


def test_a_point_that_deadlocks_or_passes_a_limit_is_listed_and_the_rest_run(sweep):
    done = sweep("--vary=node.hbm_bw_gbps=1e-9,512", "--json")
    assert done.json["points"][0]["errors"][0]["code"] == "LIMIT_EXCEEDED"
    assert (done.status, done.json["recommended"]) == (0, 1)
    slow = [compute(5, name=f"slow {r}", ranks=[r], after=[]) for r in (0, 7)]
    meet = [collective("barrier", 0, groups=[[0, 7]], stream="s", after=op["name"]) for op in slow]
    write(*slow, *meet)
    assert sweep(*LANES).out.count("DEADLOCK: ") == 1


@pytest.mark.parametrize(
    ("vary", "warning"),
    [
        ("switch.radix=8,16", "switch.radix cannot change the time"),
        ("switch.per_port_lanes=2,4", "switch.per_port_lanes cannot change the time"),
        ("algorithm=ring,tree", "algorithm cannot change the time"),
        ("node.tflops=100,200", "node.tflops cannot change the time"),
        ("node.speed_factor=1,2", "node.speed_factor cannot change the time"),
        ("switch.reduction=true,false", "switch.reduction did not change the time"),
        ("link.delay_ns=1,2", None),
    ],
)
def test_a_field_that_makes_no_difference_is_pointed_out(sweep, vary, warning):
    done = sweep("--vary", vary, "--set=switch.radix=16", "--json")
    assert len(set(column(done.json, "sim_time_us"))) == (1 if warning else 2)
    assert [text[: len(warning or "")] for text in done.json["warnings"]] == [warning] * bool(
        warning
    )
    assert done.err.count("warning: ") == bool(warning)


def test_warnings_keep_their_codes_through_the_journal(sweep):
    options = "--vary=switch.radix=8,16,16", "--until=1us", "-o", "out", "--json"
    first, resumed = (sweep(*options).json for _ in range(2))
    assert first == resumed
    assert first["warning_codes"][:2] == [
        {"code": "FIELD_WITHOUT_EFFECT", "params": {"field": "switch.radix"}},
        {"code": "REPEATED_POINTS", "params": {"count": 1}},
    ]
    (of_the_run,) = first["points"][0]["warning_codes"]
    assert first["warning_codes"][2:] == [of_the_run]


def test_a_name_stays_text_in_the_table(sweep):
    sweep("--vary", "name='=1+1'", "-o", "out")
    assert Path("out/sweep.csv").read_text().splitlines()[1].startswith("'=1+1,true,")


def test_a_folder_runs_only_what_it_lacks_wherever_its_journal_was_cut(sweep, runs):
    whole = sweep(*LANES, "-n1", "-o", "out", "--json").out
    journal = Path("out/sweep.journal").read_bytes()
    ends = [index + 1 for index, byte in enumerate(journal) if byte == ord("\n")]
    runs()
    for content, missing in [
        (journal, []),
        (journal[: ends[-1] - 5], [4]),
        (journal[: ends[2]], [2, 4]),
        (journal[: ends[1] - 5], [1, 2, 4]),
        (journal[:5], [1, 2, 4]),
        (journal.replace(b'"sim_time_us": 4', b'"sim_time_us": 5'), [1]),
    ]:
        Path("out/sweep.journal").write_bytes(content)
        for expected in (missing, []):
            assert sweep(*LANES, "-o", "out", "--json").out == whole
            assert runs() == expected


def test_more_values_and_other_prices_reuse_the_runs(sweep, runs):
    sweep("--vary=link.lanes=4,1", "-o", "out")
    done = sweep(*LANES, "--price=lane=2", "--cost-unit=W", "-o", "out", "--json")
    assert (runs(), column(done.json, "cost")) == ([1, 2, 4], [64, 128, 256])
    assert "out has 2 of 3 points" in done.err


def test_a_folder_refuses_another_sweep_and_keeps_its_own(sweep, monkeypatch):
    def refused(what, *options):
        done = sweep(*LANES, "-o", "out", *options)
        assert done.status == 2
        assert f"out holds a sweep with another {what}." in done.err

    sweep(*LANES, "-o", "out")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    refused("pod", "--set=link.delay_ns=11")
    for option in (
        *("--mode=pull", "--algorithm=ring", "--seed=1", "--seeds=2"),
        *("--engine=line", "--until=1ms", "--mapping=linear"),
    ):
        refused(option.partition("=")[0], option)
    with monkeypatch.context() as patch:
        patch.setattr(identity, "MODEL_VERSION", -1)
        refused("model version")
    write(send(0, 1, "5MB"), tokens=1000)
    refused("workload")
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_workloads_that_differ_only_on_more_ranks_share_no_runs(sweep, runs):
    for groups in ({"groups": {"size": 2}}, {}):
        write(send(0, 1, 1), collective("all_reduce", "1MiB", **groups))
        sweep(*LANES, "-o", "out")
        assert runs() == [1, 2, 4]


@pytest.mark.parametrize("name", ["sweep.json", "sweep.csv", "sweep.journal", "notes.txt"])
def test_no_file_of_the_users_is_overwritten(sweep, name):
    Path(name).write_text("mine")
    assert sweep(*LANES, "-o", ".").status == (0 if name == "notes.txt" else 2)
    assert Path(name).read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--until=5"], "needs a unit"),
        (["--target=5tok/s"], "states none"),
        (["--cost-unit=W"], "needs prices"),
        (["--points=absent.csv"], "absent.csv does not exist"),
        (["-o", "work.json"], "it is a file"),
    ],
)
def test_bad_usage_is_refused_before_anything_runs(sweep, runs, options, said):
    write(compute(1))
    done = sweep(*LANES, "-o", "out", *options)
    assert (done.status, runs(), Path("out").exists()) == (2, [], False)
    assert said in done.err


@pytest.mark.parametrize("deaths", [1, 2])
def test_a_killed_point_gets_a_second_try_and_then_waits_for_the_next_sweep(
    sweep, monkeypatch, deaths
):
    def dying(job, point, claim, run=SweepJob.run):
        if point.pod.link.lanes == 2 and (so_far := len(list(Path().glob("died*")))) < deaths:
            Path(f"died{so_far}").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return run(job, point, claim)

    monkeypatch.setattr(SweepJob, "run", dying)
    first, second = (sweep(*LANES, "-o", "out", "--json") for _ in range(2))
    codes = [error["code"] for errors in column(first.json, "errors") for error in errors]
    assert (first.status, codes) == ((0, []) if deaths == 1 else (1, ["PROCESS_FAILED"]))
    assert (second.status, column(second.json, "valid")) == (0, [True] * 3)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda text: text[:200], "is corrupt"),
        (lambda text: "", "is corrupt"),
        (lambda text: "[" * 100_000, "is corrupt"),
        (lambda text: text.replace('"cost": 90.368', '"cost": "64"'), r"corrupt.*points\[0\].cost"),
        (lambda text: text.replace('"cost": 90.368', '"cost": NaN'), "is corrupt"),
        (lambda text: text.replace('"cost": 90.368', '"cost": null'), "point 0 ran"),
        (lambda text: text.replace('"recommended": 2', '"recommended": 3'), "recommends point 3"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "newer format"),
        (lambda text: '{"traceEvents": []}', "a profiler trace .* not a sweep"),
        (lambda text: "%PDF-1.7", "a PDF file, not a sweep"),
        (lambda text: "a,b\n", "not JSON"),
    ],
)
def test_a_corrupt_foreign_or_newer_file_is_named(sweep, change, said):
    Path("sweep.json").write_text(change(sweep(*LANES, "--json").out))
    with pytest.raises(simcore.InputError, match=said):
        read_sweep(".")
