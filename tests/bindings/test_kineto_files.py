"""Finding profiles, reading them however they were saved, and refusing what is damaged."""

import gzip
import json
import re

import pytest

import simcore
from simcore.bindings import files
from simcore.errors import InputError, LimitError, WorkloadError
from support import pod
from support.kineto_files import write_profiles


def step(host):
    host.think(10.5)
    host.kernel(100 + host.rank)
    host.wait(host.collective(30))
    host.kernel(50)
    host.sync_stream()
    host.step()


def digest(path):
    return simcore.simulate(pod(2), simcore.load_workload(path)).digest


def edit(file, change):
    content = change(file.read_text())
    file.write_bytes(content.encode() if isinstance(content, str) else content)


def replacing(old, new):
    def change(text):
        assert old in text
        return text.replace(old, new)

    return change


def shuffled(text):
    document = json.loads(text)
    return json.dumps(document | {"traceEvents": document["traceEvents"][::-1]}, sort_keys=True)


SAVED = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "zstd": lambda text: files.zstd.compress(text.encode()),
    "pretty, CRLF": lambda text: json.dumps(json.loads(text), indent=2).replace("\n", "\r\n"),
    "another order": shuffled,
    "quoted numbers": lambda text: re.sub(r'": (-?[\d.]+)', r'": "\1"', text),
    "whole floats": lambda text: re.sub(r'": (-?\d+)([,}])', r'": \1.0\2', text),
    "a base time": lambda text: text.replace('"ts": 17', '"ts": 1').replace(
        '"schemaVersion"', '"baseTimeNanoseconds": 1600000000000000000, "schemaVersion"'
    ),
    "early categories": replacing('"kernel"', '"Kernel"'),
    "no UTF-8": lambda text: text.replace("gemm", "gém").encode("latin-1"),
    "a null name": replacing('"gemm"', "null"),
} | {
    encoding: lambda text, encoding=encoding: text.encode(encoding)
    for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")
}
MENDED = {
    "quotes": replacing("gemm", 'f({"device": "cpu", "x": 1})'),
    "a path": replacing("gemm", "C:\\Users\\me\\"),
    "a control character": replacing("gemm", "ge\x01\tmm"),
    "half a character": replacing("gemm", "ge\\ud800mm"),
    "NaN": replacing('"stream": 7', '"a": NaN, "b": -inf, "c": [1, Infinity], "stream": 7'),
    "no value": replacing('"dtype"', '"Process Group Description": , "dtype"'),
    "a last comma": replacing("}]}", "},\n]}"),
}


@pytest.mark.parametrize("name", SAVED | MENDED)
def test_a_profile_reads_the_same_however_it_was_saved(tmp_path, name):
    clean = digest(write_profiles(tmp_path, step))
    edit(tmp_path / "rank1.json", (SAVED | MENDED)[name])
    assert digest(tmp_path) == clean
    warnings = simcore.load_workload(tmp_path).warnings
    assert any("mended" in warning for warning in warnings) == (name in MENDED)


@pytest.mark.parametrize("names", [("b_7.pt.trace.json", "a_0"), ("x.0.et", "x.1.et")])
def test_the_content_gives_the_rank_and_any_file_stands_for_the_run(tmp_path, names):
    clean = digest(write_profiles(tmp_path, step))
    (tmp_path / "host.json").write_text('{"schema": "1.0.1", "nodes": []}')
    for rank, name in enumerate(names):
        (tmp_path / f"rank{rank}.json").rename(tmp_path / name)
    assert digest(tmp_path) == digest(tmp_path / names[1]) == clean


def test_the_names_give_the_rank_where_the_content_does_not(tmp_path):
    clean = digest(write_profiles(tmp_path, step))
    for file in tmp_path.iterdir():
        edit(file, replacing("distributedInfo", "other"))
    assert digest(tmp_path) == clean
    with pytest.raises(WorkloadError, match=r"needs 2 ranks.*\nGive a folder"):
        simcore.load_workload(tmp_path / "rank0.json")
    (tmp_path / "rank1.json").rename(tmp_path / "other.json")
    with pytest.raises(InputError, match="does not state its rank"):
        simcore.load_workload(tmp_path)


def test_missing_ranks_are_listed_with_what_to_do(tmp_path):
    write_profiles(tmp_path, step, 8)
    for rank in (0, 2, 3, 4):
        (tmp_path / f"rank{rank}.json").unlink()
    (tmp_path / "rank7.json").write_text("")
    message = r"ranks 0, 2 to 4, 7: rank1.json is rank 1 of 8. rank7.json holds no .*\n.*replicate"
    with pytest.raises(InputError, match=message):
        simcore.load_workload(tmp_path)
    assert simcore.load_workload(tmp_path, replicate=True).ranks == 8


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (replacing('"world_size": 2', '"world_size": 4'), "its job has 4 ranks, not 2"),
        (replacing("ProfilerStep#1", "ProfilerStep#9"), "only one of them has ProfilerStep#1"),
        (replacing('"ts": 1700000000', '"ts": 1700000600'), "they were recorded 599 s apart"),
    ],
)
def test_a_file_of_another_run_is_named_or_passed_over(tmp_path, change, cause):
    clean = digest(write_profiles(tmp_path, step))
    (tmp_path / "stray.json").write_text(change((tmp_path / "rank1.json").read_text()))
    with pytest.raises(
        InputError, match=f"stray.json is from another run than rank0.json: {cause}"
    ):
        simcore.load_workload(tmp_path)
    assert digest(tmp_path / "rank0.json") == clean


def test_two_files_of_one_rank_are_named(tmp_path):
    write_profiles(tmp_path, step)
    (tmp_path / "copy.json").write_text((tmp_path / "rank1.json").read_text())
    with pytest.raises(InputError, match=r"copy\.json and rank1\.json are both rank 1"):
        simcore.load_workload(tmp_path)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda text: text[:900], InputError, "is truncated"),
        (lambda text: gzip.compress(text.encode())[:-30], InputError, "is truncated gzip"),
        (lambda text: files.zstd.compress(text.encode())[:-9], InputError, "holds no profile"),
        (replacing('"traceEvents": [', '"traceEvents":\n\n[?'), InputError, "line 3: JSON is mal"),
        (replacing("traceEvents", "events"), InputError, "has no traceEvents"),
        (replacing('"rank": 1', '"rank": [1]'), InputError, "distributedInfo.rank"),
        (replacing('"rank": 1', '"rank": 2'), InputError, "rank 2 of 2"),
        (replacing('"dur": 50', '"dur": -50'), InputError, r"event \d+ .* its dur is -50"),
        (replacing('"dur": 50', '"dur": NaN'), InputError, "its dur is missing"),
        (replacing('"dur": 50', '"dur": 1e300'), InputError, r"its dur is 1e\+300"),
        (replacing('"dur": 50', '"dur": 1e15'), LimitError, "26 days"),
        (replacing('"world_size": 2', '"world_size": 999999'), LimitError, "of 131,072"),
        (replacing('"args": {', '"x": ' + "[" * 10**5), InputError, "nested"),
        (replacing('"kernel"', '"cpu_op"'), WorkloadError, "no GPU kernel.\n.*CUDA"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, change, error, message):
    edit(write_profiles(tmp_path, step) / "rank1.json", change)
    with pytest.raises(error, match=f"rank1.json.*{message}"):
        simcore.load_workload(tmp_path)


def test_the_decompressed_size_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**17)
    edit(
        write_profiles(tmp_path, step) / "rank1.json",
        lambda text: gzip.compress(text.encode() + b" " * 2**17),
    )
    with pytest.raises(LimitError, match=r"rank1.json.*128 KiB"):
        simcore.load_workload(tmp_path)
