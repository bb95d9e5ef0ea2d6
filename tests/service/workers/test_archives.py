"""An archive gives exactly what was packed, inside its folder, or an error."""

import io
import random
import stat
import tarfile
import warnings
import zipfile

import pytest

from simcore.errors import InputError, LimitError
from simcore.service.workers import archives

FILES = {f"t/a.{rank}.et": random.Random(rank).randbytes(700) for rank in range(3)}


def pack(kind, members):
    """Of (name, content) pairs. In place of content there may be a tar member's type."""
    buffer = io.BytesIO()
    if kind == "zip":
        with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(buffer, "w") as archive:
            for name, content in members:
                info = zipfile.ZipInfo(name)
                info.external_attr = (stat.S_IFLNK << 16) * (content == tarfile.SYMTYPE)
                archive.writestr(info, content, zipfile.ZIP_DEFLATED)
        return buffer.getvalue()
    with tarfile.open(fileobj=buffer, mode=f"w:{kind[4:]}") as tar:
        for name, content in members:
            info = tarfile.TarInfo(name)
            if name.endswith("/") or len(content) == 1:
                info.type, info.linkname, content = content or tarfile.DIRTYPE, "../beside", b""
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


@pytest.fixture
def unpack(tmp_path_factory):
    def unpack(content):
        root = tmp_path_factory.mktemp("archive")
        (root / "upload").write_bytes(content)
        try:
            found = archives.unpacked(root / "upload", root / "in" / "side", 2**20)
        finally:
            made = {path for path in root.rglob("*") if path.is_symlink() or not path.is_dir()}
            assert all(
                path.is_relative_to(root / "in" / "side") for path in made - {root / "upload"}
            )
            assert sum(path.stat().st_size for path in made) <= 2**20 + len(content)
        files = found.iterdir() if found.is_dir() else [found]
        return {f"{found.name}/{file.name}": file.read_bytes() for file in files}

    return unpack


@pytest.mark.parametrize("kind", ["zip", "tar", "tar.gz", "tar.bz2", "tar.xz"])
def test_folders_around_the_files_and_what_lies_beside_them_are_passed_over(unpack, kind):
    litter = [("./", b""), ("__MACOSX/t/._a", b"xx"), ("x/.DS_Store", b"xx"), ("x/t/._a", b"xx")]
    litter += [("README.md", b"xx"), ("x/desktop.ini", b"xx"), ("x/.git/HEAD", b"xx")]
    assert unpack(pack(kind, litter + [(f"./x/{n}", data) for n, data in FILES.items()])) == FILES


def test_a_zip_with_the_backslashes_of_windows(unpack):
    members = [("t\\", b"")] + [(name.replace("/", "\\"), data) for name, data in FILES.items()]
    assert unpack(pack("zip", members)) == FILES


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ([("../a", b"xx")], "inside its folder"),
        ([("t/../../a", b"xx")], "inside its folder"),
        ([("..\\a", b"xx")], "inside its folder"),
        ([("{tmp}/a", b"xx")], "inside its folder"),
        ([("a\nb", b"xx")], "no plain name"),
        ([("a" * 300, b"xx")], "no plain name"),
        ([("a/" * 2000 + "a", b"xx")], "no plain name"),
        ([("a", tarfile.SYMTYPE), ("a/b", b"xx")], "a link"),
        ([("a", b"xx"), ("./a", b"yy")], "one name"),
        ([("a", b"xx"), ("a/b/c", b"yy")], "one name"),
        ([("a/b", b"xx"), ("a", b"yy")], "one name"),
        ([("t/", b"")], "holds no files"),
        ([("a", bytes(2**20 + 1))], "unpacks to more than 1 MiB"),
        ([(name, bytes(2**19)) for name in "abc"], "unpacks to more than"),
        ([("._a", bytes(2**21))], "unpacks to more than"),
        ([(f"{n}/", b"") for n in range(11)], "more than 10 files"),
    ],
)
def test_what_is_refused(unpack, kind, members, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_FILES", 10)
    with pytest.raises((InputError, LimitError), match=cause):
        unpack(pack(kind, [(name.format(tmp=tmp_path), data) for name, data in members]))
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("kind", [tarfile.LNKTYPE, tarfile.FIFOTYPE, tarfile.CHRTYPE])
def test_a_tar_member_that_is_no_plain_file(unpack, kind):
    with pytest.raises(InputError, match="a link or a device"):
        unpack(pack("tar", [("a", kind)]))


@pytest.mark.parametrize("kind", ["zip", "tar", "tar.gz", "tar.bz2", "tar.xz"])
def test_a_damaged_archive_never_passes_for_another_trace(unpack, kind):
    whole, draw = pack(kind, FILES.items()), random.Random(0)
    damaged = [whole[:size] for size in range(512, len(whole), 256)]
    places = range(0, 4608, 1536) if kind == "tar" else draw.sample(range(len(whole)), 40)
    for at in (*places, *range(len(whole) - 30, len(whole))):  # a plain tar checks only headers
        damaged.append(whole[:at] + bytes([whole[at] ^ 0x40]) + whole[at + 1 :])
    refused = 0
    for content in damaged:
        try:  # one that is no archive any more goes to the readers as it is
            assert unpack(content) in (FILES, {"upload/upload": content})
        except (InputError, LimitError):
            refused += 1
    assert refused > 10
