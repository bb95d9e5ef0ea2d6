"""What `read_trace` takes for a trace, passes on, or names as another format."""

import gzip
import io
import os
import tarfile
import zipfile

import h5py
import pytest

from simcore.bindings import read_trace
from simcore.errors import InputError
from support.chakra_files import Header, attributes, encode, node, write_trace

WORKLOAD = "ops:\n  - {name: traceEvents, type: compute, duration_us: 1}\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", [WORKLOAD, f"#\n{WORKLOAD}", f"\n\n{WORKLOAD}", '{"ops": []}', ""])
def test_what_may_be_a_workload_file_is_passed_on(tmp_path, text, encoding):
    write_trace(tmp_path, [[node(1)]], prefix="step")
    (tmp_path / "step.yaml").write_text(text, encoding)
    assert read_trace(tmp_path / "step.yaml") is None


@pytest.mark.parametrize("name", ["absent", "absent/trace", "trace.7.et", "tra", "nul\0"])
def test_a_missing_path_is_passed_on(tmp_path, name):
    write_trace(tmp_path, [[node(1)]])
    assert read_trace(tmp_path / name) is None


def test_a_pipe_is_never_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe.0.et")
    assert read_trace(tmp_path / "pipe.0.et") is None
    assert read_trace(write_trace(tmp_path, [[node(1)]])).ranks == 1


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b'\n{"schema": "1.0.1", "pid": 3, "nodes": []}', "PyTorch host"),
        (b'{"workload_graph": []}', "feeder"),
        (b"[rank0 ~ rank7]\ncomm_type,comm_group,comm_group_size\n", r"AICB .* CSV.*\n.*\.txt"),
        (encode([b"\x08\x01\x18\x01", b"\x08\x02\x18\x03\x60\x0a"], None), r"legacy \.eg"),
        (encode([b"\x08\x01\x18\x04\x5a\x03\x0a\x01x"], None), "mid 2023"),
    ],
)
def test_another_format_is_named_as_a_file_and_in_a_folder(tmp_path, content, named, pack):
    (tmp_path / "data").write_bytes(pack(content))
    for path in (tmp_path / "data", tmp_path):
        with pytest.raises(InputError, match=f"data is .*{named}"):
            read_trace(path)
    with pytest.raises(InputError, match=f"data.0.et is .*{named}"):
        read_trace((tmp_path / "data").rename(tmp_path / "data.0.et"))


def test_results_and_archives_are_named(tmp_path):
    h5py.File(tmp_path / "HDF5", "w").close()
    with zipfile.ZipFile(tmp_path / "zip", "w") as archive:
        archive.writestr("trace.0.et", encode([node(1)]))
    with tarfile.open(tmp_path / "tar", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("trace.0.et"), io.BytesIO())
    for name in ("HDF5", "zip", "tar"):
        with pytest.raises(InputError, match=f"is an? {name}"):
            read_trace(tmp_path / name)


def test_a_trace_is_recognised_whatever_its_first_length_resembles(tmp_path):
    for size in range(700):  # 256 is written as a pickle's magic number, 123 as "{"
        header = Header(attr=attributes(input_file='"traceEvents": ' + "x" * size))
        (tmp_path / "trace").write_bytes(encode([node(1)], header))
        assert read_trace(tmp_path / "trace").ranks == 1


def test_a_folder_with_no_trace_says_so(tmp_path):
    (tmp_path / "notes.txt").write_text("nothing")
    with pytest.raises(InputError, match="holds no trace"):
        read_trace(tmp_path)


def test_a_path_that_the_system_refuses_is_an_input_error(tmp_path, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr(type(tmp_path), "iterdir", refuse)
    with pytest.raises(InputError, match="cannot be read: Permission denied"):
        read_trace(tmp_path)
