"""`simrun export`, and what it leaves on the disk."""

import errno
import json
import os
from pathlib import Path

import pytest

from support import POD_8, ROOT
from support.chakra_files import STG, collective, node, write_trace

PROFILE = ROOT.parent / "shared" / "data" / "traces" / "kineto" / "megatron-tp8-8"


def tree(folder="."):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def export(simrun, ranks=8, folder="out", source="moe"):
    return simrun("export", source, "--chakra", folder, "--ranks", ranks, "--json")


def test_an_export_runs_as_its_source_does(simrun):
    done = export(simrun, folder="deep/out")
    assert {p.name for p in tree("deep/out")} == {"comm_group.json"} | {
        f"moe.{rank}.et" for rank in range(8)
    }
    assert done.json["bytes"] == sum(map(len, tree("deep/out").values()))
    assert (done.json["prefix"], done.json["ranks"], done.err) == ("deep/out/moe", 8, "")
    runs = (simrun("run", POD_8, each, "--seed", 5, "--json") for each in ("moe", "deep/out"))
    assert len({run.json["digest"] for run in runs}) == 1


def test_it_prints_the_options_for_astra_sim_and_warns(simrun):
    done = simrun("export", "moe", "--chakra", "out", "--ranks", 2)
    assert "--workload-configuration=out/moe" in done.out
    assert "warning: Other simulators see no jitter" in done.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["moe", "--chakra", "out"], "--ranks N"),
        (["llm-144", "--chakra", "out", "--ranks", 8], "144 ranks of its own"),
        (["moe", "--ranks", 8], "--chakra DIR"),
        (["moe", "--ranks", 8, "--chakra", ""], "--chakra DIR"),
        (["moe", "--ranks", 8, "--chakra", "x" * 300], "too long"),
        (["moe", "--ranks", 8, "--chakra", POD_8], "cannot be written"),
    ],
)
def test_bad_usage_writes_nothing(simrun, arguments, message):
    done = simrun("export", *arguments)
    assert (done.status, message in done.err, tree()) == (2, True, {})


@pytest.mark.parametrize(("option", "width"), [((), 2), (("--element-bytes", 1), 1)])
def test_an_stg_trace_is_exported_in_bytes_and_not_scaled_again(simrun, option, width):
    write_trace(Path("stg"), [[collective(1, size=10)]] * 2, STG)
    simrun("export", "stg", "--chakra", "out", *option)
    read = simrun("inspect", "out", "--json").json
    assert (read["collectives"]["all_reduce"]["bytes"], read["warnings"]) == (2 * 10 * width, [])


@pytest.mark.parametrize("name", ["../up", "/abs", "..", ".hidden", "a.3", "é" * 300, "a b", "-"])
def test_a_name_stays_inside_the_folder_and_is_read_back(simrun, name):
    Path("w.json").write_text(json.dumps({"name": name, "ops": [{"type": "barrier"}]}))
    assert export(simrun, 2, source="w.json").status == 0
    assert sorted(str(path.parent) for path in tree()) == [".", ".", "out", "out", "out"]
    assert simrun("inspect", "out", "--json").json["name"] == name


def test_an_earlier_export_is_replaced_whole_and_other_files_stay(simrun):
    Path("moe.json").write_text("mine, though named as a group file may be")
    export(simrun, 8, ".")
    export(simrun, 2, ".")
    assert sorted(map(str, tree())) == ["comm_group.json", "moe.0.et", "moe.1.et", "moe.json"]
    assert simrun("inspect", ".", "--json").json["ranks"] == 2


@pytest.mark.parametrize(
    "prepare",
    [
        lambda _: write_trace(Path("out"), [[node(1)]], prefix="moe"),
        lambda _: write_trace(Path("out"), [[node(1)]], prefix="other"),
        lambda simrun: export(simrun, source="all-reduce"),
        lambda _: Path("out/comm_group.json").write_text("{}"),
        lambda _: Path("out/profile.json").write_text('{"traceEvents": []}'),
        lambda _: Path("out/moe.3.et").mkdir(),
        lambda _: Path("out/moe.3.et").symlink_to("../elsewhere"),
    ],
)
def test_what_is_not_its_own_is_never_replaced(simrun, prepare):
    Path("out").mkdir()
    prepare(simrun)
    before = tree()
    assert (export(simrun).status, tree()) == (2, before)


@pytest.mark.parametrize("earlier", [False, True])
@pytest.mark.parametrize(("owner", "call"), [(os, "fsync"), (Path, "rename")])
@pytest.mark.parametrize(
    ("failure", "status"), [(OSError(errno.ENOSPC, "No space"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_full_disk_or_ctrl_c_at_any_step_changes_nothing(
    simrun, monkeypatch, earlier, owner, call, failure, status
):
    if earlier:
        export(simrun, 3, "a/out")
    before, real, left = tree(), getattr(owner, call), [0]

    def failing(*arguments):
        real(*arguments)
        left[0] -= 1
        if not left[0]:
            raise failure

    monkeypatch.setattr(owner, call, failing)
    for step in range(1, 4 + 4 * (earlier and call == "rename")):
        left[0] = step
        assert (export(simrun, 2, "a/out").status, tree()) == (status, before)


@pytest.mark.skipif(not PROFILE.is_dir(), reason="no sample traces in ../shared/data/traces")
@pytest.mark.parametrize("pace", [[], ["--no-host-pace"]])
def test_a_profile_is_exported_with_or_without_its_hosts_pace(simrun, pace):
    simrun("export", PROFILE, "--chakra", "out", *pace)
    runs = (simrun("run", "a100-sxm", *each, "--json") for each in ([PROFILE, *pace], ["out"]))
    assert len({run.json["digest"] for run in runs}) == 1
