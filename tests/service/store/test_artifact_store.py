"""Artifacts at rest."""

import hashlib
import io
import random
import stat
from contextlib import closing

import pytest

from simcore.errors import InputError
from simcore.service.http_errors import HttpError
from simcore.service.settings import Settings
from simcore.service.store.artifact_store import ArtifactStore
from simcore.service.store.database import DAY, now
from simcore.service.store.store import Store, attach
from support.serving import refusal

MIB = 2**20
HEAD, SEALED = 19 + 32, MIB + 16  # the magic and the salt; a piece and its tag
CONTENT = random.Random(0).randbytes(2 * MIB + 100)


@pytest.fixture
def artifact_store(tmp_path):
    return ArtifactStore(tmp_path, bytes(32))


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize("size", [0, 1, MIB - 1, MIB, MIB + 1, 2 * MIB])
def test_what_is_put_comes_back_and_is_not_kept_in_clear(artifact_store, size):
    blob = artifact_store.put("a", io.BytesIO(content := CONTENT[:size]))
    assert (blob.size, blob.sha256) == (size, hashlib.sha256(content).hexdigest())
    assert artifact_store.read(blob.address) == content
    stored = artifact_store.path(blob.address).read_bytes()
    assert not any(content[at : at + 16] in stored for at in range(0, size - 16, MIB // 2))
    assert artifact_store.put("a", io.BytesIO(content)) == blob
    assert (
        len({blob.address, blob.sha256, artifact_store.put("b", io.BytesIO(content)).address}) == 3
    )


DAMAGE = {
    "magic": lambda data, _: flipped(data, 0),
    "salt": lambda data, _: flipped(data, HEAD - 1),
    "a bit": lambda data, _: flipped(data, HEAD + SEALED + 5),
    "last tag": lambda data, _: flipped(data, len(data) - 1),
    "emptied": lambda data, _: b"",
    "cut": lambda data, _: data[:-1],
    "cut between pieces": lambda data, _: data[: HEAD + 2 * SEALED],
    "lengthened": lambda data, _: data + b"\0",
    "a piece dropped": lambda data, _: data[:HEAD] + data[HEAD + SEALED :],
    "a piece repeated": lambda data, _: data[: HEAD + SEALED] + data[HEAD:],
    "another file": lambda _, other: other,
    "another's piece": lambda data, other: data[: HEAD + SEALED] + other[HEAD + SEALED :],
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_damage_is_caught_and_putting_it_again_mends_it(artifact_store, damage):
    file, other = (
        artifact_store.path(artifact_store.put(tenant, io.BytesIO(CONTENT)).address)
        for tenant in "ab"
    )
    file.write_bytes(damage(file.read_bytes(), other.read_bytes()))
    with pytest.raises(HttpError, match="damaged"):
        artifact_store.read(file.name)
    artifact_store.put("a", io.BytesIO(CONTENT))
    assert artifact_store.read(file.name) == CONTENT


def test_a_file_that_grows_meanwhile_is_kept_as_it_was_hashed(artifact_store):
    class Growing(io.BytesIO):
        def seek(self, offset):
            self.write(b"more")
            return super().seek(offset)

    blob = artifact_store.put("a", Growing())
    assert hashlib.sha256(artifact_store.read(blob.address)).hexdigest() == blob.sha256


def test_a_damaged_or_missing_artifact_is_never_served(served, caplog):
    api = served.tenant(max_running=0)
    id, blob = api.submit(), served.store.artifacts.put(api.tenant_id, io.BytesIO(CONTENT))
    with served.store.db.write() as db:
        attach(db, id, {"big": blob})
    assert api.get(route := f"/v1/runs/{id}/artifacts/big").content == CONTENT
    file = served.store.artifacts.path(blob.address)
    file.write_bytes(file.read_bytes()[:-1])
    assert refusal(api.get(route)) == (500, "ARTIFACT_DAMAGED")
    file.unlink()
    assert refusal(response := api.get(route)) == (500, "ARTIFACT_DAMAGED")
    assert blob.address not in response.text
    assert str(file) in caplog.text  # the operator learns which


def test_only_files_that_no_row_names_any_more_are_removed(new_database, tmp_path):
    with closing(Store(Settings(tmp_path, new_database()))) as store:
        kept, brief, loose = (store.artifacts.put("a", io.BytesIO(b"%d" % n)) for n in range(3))
        with store.db.write() as db:
            attach(db, "workload", {"a": kept})
            attach(db, "run", {"a": kept, "b": brief}, expires=now() + 30 * DAY)
        for days, left in ((0, [kept, brief, loose]), (29, [kept, brief]), (31, [kept])):
            store.expire(now() + days * DAY)
            assert {f.name for f in store.artifacts.folder.glob("??/*")} == {
                b.address for b in left
            }


def test_a_store_opens_only_with_its_own_secret_and_database(new_database, tmp_path):
    settings, secret = Settings(tmp_path, new_database()), tmp_path / "secret.key"
    with closing(Store(settings)) as store:
        blob = store.artifacts.put("a", io.BytesIO(b"kept"))
    for file in (secret, *tmp_path.glob("*.db")):
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
    right = secret.read_bytes()
    for wrong in (b"00" * 32, right[:32], b"", b"\xff", None):
        secret.unlink() if wrong is None else secret.write_bytes(wrong)
        with pytest.raises(
            InputError, match="is missing" if wrong is None else "is not the secret"
        ):
            Store(settings)
    assert not secret.exists()  # a new one would hide the loss
    secret.write_bytes(right.replace(b"\n", b"\r\n"))
    with pytest.raises(InputError, match="another database"):
        Store(Settings(tmp_path, f"sqlite:///{tmp_path}/other.db"))
    with closing(Store(settings)) as store:
        assert store.artifacts.read(blob.address) == b"kept"
