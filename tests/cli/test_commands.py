"""Each command, as interface users see it: output, JSON keys and exit status."""

import json
from pathlib import Path

import pytest

from simcore import presets
from simcore.cli import collective, options, terminal
from simcore.model.operations import COLLECTIVES, GENERAL
from support import POD_8, POD_72, POD_144, ROOT

STEP = ROOT / "examples" / "step.yaml"


def write(name, content):
    Path(name).write_text(json.dumps(content))
    return name


def test_validate_accepts_the_examples(simrun):
    for pod, gpus in ((POD_8, 8), (POD_72, 72), (POD_144, 144)):
        done = simrun("validate", pod, "--json")
        assert (done.status, done.json["valid"], done.json["errors"]) == (0, True, [])
        assert f"valid: {gpus} GPUs" in simrun("validate", pod).out


@pytest.mark.parametrize("command", ["validate", "run"])
def test_an_invalid_pod_exits_1_with_every_error(simrun, command):
    arguments = command, POD_72, STEP, "--set", "switch.radix=64", "--set", "link.lanes=3"
    done = simrun(*arguments, "--json")
    assert (done.status, done.json["valid"]) == (1, False)
    errors = {error["code"]: error for error in done.json["errors"]}
    assert errors.keys() == {"VAL_PARAM_RANGE", "VAL_RADIX_EXCEEDED", "VAL_MAPPING_REQUIRED"}
    assert errors["VAL_RADIX_EXCEEDED"]["message"] == "Switch radix 64 < required 72"
    assert all(error["details"] and error["remediation"] for error in errors.values())
    assert all(error["remediation"] in simrun(*arguments).err for error in errors.values())


def test_run_and_show_report_the_same_document(simrun):
    ran = simrun("run", POD_8, STEP, "--mode", "PULL", "--seed", 3, "-o", "run.h5", "--json")
    assert ran.status == 0
    assert ran.json == simrun("show", "run.h5", "--json").json
    wanted = {"seed": 3, "mode": "pull", "engine": "rate", "mapping": "linear", "gpu_total": 8}
    assert wanted.items() <= ran.json.items()
    assert ran.json.keys() >= {
        *("digest", "sim_time_us", "iterations", "tokens_per_sec", "transfers", "bytes_moved")
    }
    assert ran.json["completion_us"].keys() == {"p50", "p95", "p99", "max"}
    assert ran.json["ops"][0].keys() >= {"name", "type", "count", "mean_us", "max_us"}
    assert ran.json["wall_s"].keys() == {"preprocessing", "engine", "publish"}

    summary = simrun("show", "run.h5").out
    for part in (
        "Simulated time",
        "Tokens/s",
        "p99",
        "Ports",
        "HBM",
        "Slowest",
        ran.json["digest"],
    ):
        assert part in summary


@pytest.mark.parametrize("name", presets.workload_names())
def test_bundled_workloads_run_and_are_slower_on_fewer_lanes(simrun, name):
    fast, slow = (
        simrun("run", POD_144, name, "--set", f"link.lanes={lanes}", "--json").json["sim_time_us"]
        for lanes in (4, 2)
    )
    assert fast < slow
    assert name in simrun("run", "--help").out


def test_algorithm_applies_to_the_collectives_that_name_none(simrun):
    done = simrun("run", POD_8, STEP, "--algorithm", "halving-doubling", "--json")
    used = {op["name"]: op["algorithms"] for op in done.json["ops"]}
    assert (used["tp"], used["moe"], used["stage"]) == (["ring"], ["halving_doubling"], [])
    assert "algorithm cannot change" not in done.err
    assert "algorithm cannot change" in simrun("run", POD_8, "all-reduce", "--algorithm=tree").err


def test_mappings(simrun):
    linear = simrun("run", POD_72, STEP, "--mapping", "linear", "--json")
    assert "64 of the pod's 72 GPUs idle" in linear.err
    gpus = [70, 3, 9, 8, 40, 41, 0, 1]
    spread = simrun("run", POD_72, STEP, "--mapping", write("map.json", gpus), "--json")
    assert spread.json["mapping"] == gpus
    # All GPUs are alike, so only the order of turns can differ.
    assert spread.json["sim_time_us"] == pytest.approx(linear.json["sim_time_us"], rel=1e-4)
    repeated = simrun("run", POD_72, STEP, "--mapping", write("map.json", [0] * 8))
    assert (repeated.status, repeated.err.split(":")[0]) == (1, "VAL_MAPPING_REQUIRED")


def test_inspect_sums_over_ranks_and_iterations(simrun):
    ops = [{"type": "compute", "duration_us": 5}, {"type": "all_gather", "bytes": "1KiB"}]
    path = write("w.json", {"ranks": 4, "repeat": 3, "ops": ops})
    totals = simrun("inspect", path, "--json").json
    assert (totals["ranks"], totals["ops"], totals["compute_us"]) == (4, 24, 60)
    assert totals["collectives"] == {"all_gather": {"count": 12, "bytes": 12 * 1024}}
    assert "12 KiB" in simrun("inspect", path).out


@pytest.mark.parametrize("ranks", [{"ranks": 8}, {}])
def test_ranks_that_never_communicate_get_a_warning(simrun, ranks):
    done = simrun(
        "run", POD_8, write("w.json", {"ops": [{"type": "compute", "duration_us": 5}]} | ranks)
    )
    assert (done.status, done.err.count("never communicate")) == (0, 1)


def test_collective_reports_as_nccl_tests_does(simrun):
    arguments = "collective", POD_144, "AllReduce", "-b", "1K", "-e", "8G", "-f", 8192, "-g", 4
    small, large = simrun(*arguments, "--algorithm=ring", "--set=runtime=null", "--json").json[
        "rows"
    ]
    assert (small["size_bytes"], large["size_bytes"], large["algorithm"]) == (1024, 2**23, "ring")
    assert large["time_us"] == pytest.approx(6 * (1.36 + 2**21 / 400e3), rel=0.002)
    assert large["algbw_GBps"] == pytest.approx(2**23 / large["time_us"] / 1e3)
    assert large["busbw_GBps"] == pytest.approx(large["algbw_GBps"] * 1.5)
    assert "8 MiB" in simrun(*arguments).out


@pytest.mark.parametrize("kind", collective.TYPES[:-1])
@pytest.mark.parametrize("gpus", [1, 8])
def test_bus_bandwidth_never_passes_the_links(simrun, kind, gpus):
    rows = simrun("collective", POD_144, kind, "-b", 0, "-f", 64, "-g", gpus, "--json").json["rows"]
    assert rows[0]["size_bytes"] == 0
    assert all(0 <= row["busbw_GBps"] <= 400 for row in rows)


def test_collective_offers_what_the_model_has():
    assert (*(kind.label for kind in COLLECTIVES), "sendrecv") == collective.TYPES
    assert set(options.ALGORITHMS) == {algorithm.label for algorithm in GENERAL}


@pytest.mark.parametrize("kind", ["pod", "workload", "mapping"])
def test_schema_prints_the_committed_schema(simrun, kind):
    assert simrun("schema", kind).out == (ROOT / "schemas" / f"{kind}.schema.json").read_text()


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["validate", "none.yaml"], 2, "none.yaml"),
        (["validate", POD_8, "--set", "link.lane=2"], 2, "lanes"),
        (["validate", STEP], 2, "workload"),
        (["run", POD_8, "llm144"], 2, "llm-144"),
        (["run", POD_8, POD_8], 2, "pod"),
        (["run", POD_8, STEP, "--until", "soon"], 2, "--until"),
        (["run", POD_8, STEP, "--element-bytes", 2], 2, "does not apply"),
        (["run", POD_8, STEP, "-o", "no/run.h5"], 2, "does not exist"),
        (["run", POD_8, "w.json", "-o", "w.json"], 2, "is also an input"),
        (["run", POD_8, "w.json"], 1, "ghost"),
        (["run", POD_8, STEP, "-o", "new/"], 2, "a folder"),
        (["run", POD_8, STEP, "-o", "x" * 300], 2, "too long"),
        (["show", "x" * 300], 2, "no such file"),
        (["validate", POD_8, "w.json", "--set", "link.lanes=3"], 1, "VAL_PARAM_RANGE"),
        (["show", POD_8], 2, "not a result"),
        (["collective", POD_8, "all_reduce", "-g", 9], 2, "more than the 8 GPUs"),
        (["collective", POD_8, "all_reduce", "-b", "2G", "-e", "1G"], 2, "larger than"),
        (["collective", POD_8, "all_reduce", "-e", "lots"], 2, "not a number"),
        (["collective", POD_8, "all_to_all", "--algorithm", "tree"], 1, "direct"),
    ],
)
def test_a_mistake_gets_its_cause_and_exit_status(simrun, arguments, status, cause):
    write("w.json", {"ops": [{"type": "barrier", "after": ["ghost"]}]})
    done = simrun(*arguments)
    assert (done.status, done.out) == (status, "")
    assert cause in done.err
    assert simrun(*arguments, "--json").json["errors"][0]["message"] in done.err


def test_names_stay_text(simrun):
    ops = [{"type": "barrier", "name": "[bold]x[/] :fire:"}]
    assert "[bold]x[/] :fire:" in simrun("run", POD_8, write("w.json", {"ops": ops})).out


def test_json_keeps_every_row_on_a_line_of_its_own(capsys):
    document = {"rows": [[1, 2], [1, 2], [], [3.5], [1, 2]], "names": [["a"], ["a"]]}
    terminal.print_json(document)
    printed = capsys.readouterr().out
    assert json.loads(printed) == document
    assert "    [1, 2],\n    [1, 2],\n    [],\n" in printed
