"""The result file."""

import hashlib
import json
import os
import random
import subprocess
import sys

import h5py
import pytest

import simcore
from simcore import InputError
from support import POD_8, collective, compute, pod, send, workload


@pytest.fixture(scope="module")
def result():
    work = workload(
        compute(5, name="f ü r", jitter=0.1, ranks=[0, 1, 2]),
        {"type": "all_to_all", "matrix": [[0, 1, 2], [3, 0, 5], [6, 7, 0]], "groups": [[2, 0, 1]]},
        collective("reduce", 4096, root=1, groups=[[0, 1], [2, 3]], stream="nccl"),
        send(0, 3, 100),
        ranks=5,
        tokens=64,
    )
    options = {"mode": "pull", "seed": 7, "mapping": [7, 0, 3, 2, 5], "until": "50us"}
    return simcore.simulate(pod(header=16), work, **options)


@pytest.fixture
def saved(result, tmp_path):
    result.save(tmp_path / "run.h5")
    return tmp_path / "run.h5"


def test_a_loaded_result_reports_the_same(result, saved):
    assert simcore.load_result(saved).to_dict() == result.to_dict()


def test_the_file_holds_all_that_is_needed_to_run_it_again(result, saved):
    old = simcore.load_result(saved)
    options = {key: getattr(old, key) for key in ("mode", "seed", "engine", "mapping")}
    again = simcore.simulate(old.pod, old.workload, until=f"{old.until_ps}ps", **options)
    assert (again.digest, old.pod) == (result.digest, result.pod)


def test_plain_h5py_reads_it(result, saved):
    with h5py.File(saved) as file:
        assert (file.attrs["format_version"], file.attrs["mode"]) == (1, b"pull")
        assert json.loads(file["pod"][0])["link"]["header_B"] == 16
        assert hashlib.sha256(file["seeds/7/start_end_ps"][()]).hexdigest() == result.digest
        summary = json.loads(file["seeds/7/summary"][0])
        assert summary.items() <= result.to_dict().items()
        assert result.to_dict().keys() - summary.keys() == {
            "traffic_matrix",
            "utilisation_over_time",
        }


def edit(change):
    def apply(path):
        with h5py.File(path, "r+") as file:
            change(file)

    return apply


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.unlink(), "no such file"),
        (lambda path: path.write_text("name: pod"), "no HDF5 file"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "cut short"),
        (lambda path: h5py.File(path, "w").close(), "not a simcore result"),
        (edit(lambda file: file.attrs.update(format_version=2)), "Upgrade simcore"),
        (edit(lambda file: file.pop("workload/ops")), "damaged"),
        (edit(lambda file: file["seeds/7/start_end_ps"].__setitem__(0, 1)), "match its digest"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_for_what_it_is(saved, damage, cause):
    damage(saved)
    with pytest.raises(InputError, match=cause):
        simcore.load_result(saved)


def test_a_flipped_bit_is_noticed_or_changes_nothing(result, saved):
    whole, rng, noticed = saved.read_bytes(), random.Random(0), 0
    for place in rng.sample(range(len(whole)), 150):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.randrange(8)
        saved.write_bytes(damaged)
        try:
            assert simcore.load_result(saved).to_dict() == result.to_dict()
        except InputError:
            noticed += 1
    assert noticed > 50


def test_an_interrupted_write_leaves_the_earlier_file_whole(result, saved, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        result.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("room", [100, 20_000])
def test_a_full_disk_leaves_the_earlier_file_whole(saved, room):
    before = saved.read_bytes()
    limited = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    command = [sys.executable, "-c", f"from simcore.cli import main; {limited}; main()"]
    arguments = ["run", POD_8, "all-reduce", "--until", "200ms", "-o", saved]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith(f"error: {saved} cannot be written")
    assert len(done.stderr.splitlines()) == 2
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_saving_through_a_link_keeps_the_link(result, saved):
    link = saved.with_name("latest.h5")
    link.symlink_to(saved)
    result.save(link)
    assert link.is_symlink()


@pytest.mark.parametrize("name", ["missing/run.h5", ".", "pipe"])
def test_a_path_that_cannot_take_a_file_is_refused(result, tmp_path, name):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="cannot be written"):
        result.save(tmp_path / name)
