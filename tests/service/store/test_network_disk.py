"""SQLite is kept off network file systems."""

import os
from contextlib import closing

import pytest

from simcore.errors import InputError
from simcore.service.admin import console
from simcore.service.settings import Settings
from simcore.service.store import database
from simcore.service.store.store import Store, fact


@pytest.fixture
def mount(tmp_path, monkeypatch):
    """Says of what type the tests' disk is. Another disk is always NFS."""

    def say(kind):
        device = tmp_path.stat().st_dev
        major, minor = os.major(device), os.minor(device)
        (tmp_path / "mounts").write_text(
            f"20 1 {major}:{minor}1 / /home rw shared:1 - nfs4 filer:/home rw\n"
            f"21 1 {major}:{minor} / /the\\040disk rw shared:2 - {kind} source rw\n"
        )

    monkeypatch.setattr(database, "_MOUNTS", tmp_path / "mounts")
    return say


@pytest.mark.parametrize("kind", ["nfs4", "lustre", "fuse.sshfs"])
@pytest.mark.parametrize("url", [None, "sqlite:///{}/other.db"])
def test_a_service_refuses_sqlite_on_a_network_file_system(mount, tmp_path, kind, url):
    mount(kind)
    with pytest.raises(InputError, match=rf"\.db is on a network file system \({kind}\)"):
        Store(Settings(tmp_path / "data", url and url.format(tmp_path)))
    assert not list(tmp_path.rglob("*.db*"))


def test_a_database_that_is_there_can_be_read_and_moved(mount, tmp_path):
    mount("ext4")
    with closing(Store(Settings(tmp_path / "data"))) as store:
        check = store.artifacts.secret_check
    mount("nfs")
    with pytest.raises(InputError) as refusal:
        Store(Settings(tmp_path / "data"))
    assert "Move simcore.db* to a local disk" in refusal.value.violations[0].remediation
    with console.connected(Settings(tmp_path / "data")) as found, found.read() as db:
        assert fact(db, "secret_check") == check
    mount("fuse.fuse-overlayfs")
    moved = (tmp_path / "data" / "simcore.db").rename(tmp_path / "simcore.db")
    with closing(Store(Settings(tmp_path / "data", f"sqlite:///{moved}"))) as store:
        assert store.artifacts.secret_check == check


def test_a_file_outside_the_data_folder_is_private_too(tmp_path):
    Store(Settings(tmp_path / "data", f"sqlite:///{tmp_path}/simcore.db")).close()
    assert (tmp_path / "simcore.db").stat().st_mode & 0o777 == 0o600
