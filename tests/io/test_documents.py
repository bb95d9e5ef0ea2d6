import contextlib
import gzip
import json
import math
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simcore.errors import InputError
from simcore.io.documents import Document, parse_document, read_document

TEXT = "# café\nname: Zoë\nlink:\n  lanes: 4\n  list:\n    - 1\n    - 2\n"
DATA = {"name": "Zoë", "link": {"lanes": 4, "list": [1, 2]}}


def parse(text, source="f.yaml"):
    return parse_document(text, source).data


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding",
    ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"],
)
def test_any_encoding_and_line_end_gives_the_same_data_and_lines(tmp_path, encoding, newline):
    path = tmp_path / "f.yaml"
    path.write_bytes(TEXT.replace("\n", newline).encode(encoding))
    document = read_document(path)
    assert document.data == DATA
    assert document.place(["link", "lanes"]) == f"{path}:4"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_code_page_is_refused_with_its_line_and_a_remedy(tmp_path, newline):
    (tmp_path / "f").write_bytes(f"a: 1{newline}µs: 2{newline}".encode("cp1252"))
    with pytest.raises(InputError, match=r"f:2: the byte 0xB5 is not UTF-8\.\nSave .* as UTF-8"):
        read_document(tmp_path / "f")


@pytest.mark.parametrize(
    ("path", "place"),
    [
        (["LINK", "Lanes"], "f:4"),
        (["link", "list", 1], "f:7"),
        (["link", "list", 9], "f:5"),
        (["link", "absent", "lanes"], "f:3"),
        (["absent"], "f"),
    ],
)
def test_place_is_the_nearest_that_exists(path, place):
    assert parse_document(TEXT, "f").place(path) == place


def test_python_data_has_no_lines():
    assert Document(DATA).place(["link"]) == "<python>"


def test_scalars_are_those_of_yaml_1_2():
    text = "%YAML 1.2\n---\n[no, 010, 0o10, 0x10, 1e3, -.inf, ~, True, '1', !!str 2, 2024-01-02]"
    assert parse(text) == ["no", 10, 8, 16, 1000.0, -math.inf, None, True, "1", "2", "2024-01-02"]


def test_a_colon_may_stand_inside_a_flow_scalar():
    assert parse("a: [1]\nb: {name: nccl:all_reduce}") == {
        "a": [1],
        "b": {"name": "nccl:all_reduce"},
    }


def test_own_keys_win_over_merged_ones_and_earlier_over_later():
    document = parse_document(
        "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {X: 3, <<: [*a, *b]}", "f"
    )
    assert document.data["c"] == {"X": 3, "y": 1, "z": 2}
    assert document.place(["c", "z"]) == "f:2"


def test_harmless_oddities_are_read():
    assert parse("---\na:\n\t\n\t# note\n\xa0 b: 1\n---\n") == {"a": {"b": 1}}
    assert parse('{"a": [1, 2,],}', "f.json") == {"a": [1, 2]}
    assert parse("a: " + "9" * 5000) == {"a": "9" * 5000}


JSON = st.recursive(
    st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner | st.none()) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(JSON)
def test_json_reads_as_it_was_written(data):
    assert parse(json.dumps(data, indent="\t", separators=(",", "\n:"))) == data


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"[]{},:-?&*!|>'\"#%\\\n\t a1", ": ", "<<", "---", "&a ", "*a"])))
def test_any_text_is_read_or_refused_with_an_input_error(pieces):
    with contextlib.suppress(InputError):
        parse("".join(pieces))


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
TOWER = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "f.yaml:3: duplicate key 'a', first given on line 1"),
        ('{"a": 1,\n"a": 2}', "f.yaml:2: duplicate key 'a', first given on line 1"),
        ("# nothing\n", "is empty"),
        ("a: 1\n---\nb: 2", "f.yaml:3: a second YAML document"),
        ("apiVersion: v1\nkind: Pod\n---\nb: 2", "Kubernetes manifest"),
        ("a:\n\tb: 1", "f.yaml:2: this line is indented with a tab"),
        ("a: [1,\nb: 2", "starts on line 1"),
        ("```yaml\na: 1\n```", "Markdown"),
        ("a: 1\nb: \x1b", r"f.yaml:2: .* U\+001B"),
        ("a: !!python/object:os.system x", "tag .* is not supported"),
        ("a: {{ value }}", "key here is not a word"),
        ("a: *b", r"alias \*b"),
        ("a: &a [*a]", "cannot contain itself"),
        ("a: {<<: 1}", "merges only sections"),
        ('[a:b, "\\UFFFFFFFF"]', "escape"),
        pytest.param(BOMB, "limit of 4,000,000 values", id="bomb"),
        pytest.param(TOWER, "limit of 64 levels", id="tower"),
        pytest.param("[" * 100_000, "limit of 64 levels", id="deep JSON"),
        pytest.param("- " * 100_000, "limit of 64 levels", id="deep YAML"),
    ],
)
def test_bad_text_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


def test_nesting_at_the_limit_is_read():
    assert str(parse("[" * 64 + "]" * 64)) == "[" * 64 + "]" * 64


@pytest.mark.parametrize("text", ['{"a": [1, 2', "// note\n[1, 2]", '{\n// note\n"a": 1}'])
def test_broken_json_is_explained_as_json(text):
    with pytest.raises(InputError, match=r"f\.json:\d: this is not valid JSON"):
        parse(text, "f.json")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\x89HDF\r\n\x1a\n\0\0", "HDF5"),
        (gzip.compress(b"a: 1", mtime=0), "gzip"),
        (b"<?xml version='1.0'?>", "XML"),
        (b"[pod]\nnodes = 1\n", "TOML"),
        (bytes(range(256)), "binary"),
        ("a: 1".encode("utf-16")[:-1], "damaged"),
        (b"", "empty"),
    ],
)
def test_a_file_of_another_format_is_named(tmp_path, content, message):
    (tmp_path / "f").write_bytes(content)
    with pytest.raises(InputError, match=f"f is .*{message}"):
        read_document(tmp_path / "f")


def test_what_is_no_readable_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "large").write_bytes(b" " * (16 * 2**20 + 1))
    causes = {"absent": "not exist", ".": "a folder", "fifo": "a pipe", "large": "than 16 MiB"}
    for name, cause in (causes | {"large/x": "cannot be read"}).items():
        with pytest.raises(InputError, match=cause):
            read_document(tmp_path / name)
