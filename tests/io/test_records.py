from typing import Annotated, Literal

import pytest
from pydantic import Field, ValidationError, field_validator

from simcore.errors import InputError
from simcore.io.documents import Document, parse_document
from simcore.io.records import Record, Version, parse_record


class Leaf(Record):
    type: Literal["leaf"]
    size_B: int = Field(ge=1)

    @field_validator("size_B")
    @classmethod
    def _even(cls, size):
        if size % 2:
            raise ValueError(f"{size} is odd\nRound it up.")
        return size


class Items(Record):
    type: Literal["items"]  # the tag is also the name of a key
    items: list[Annotated["Leaf | Items", Field(discriminator="type")]]


class Options(Record):
    colour: int | list[int] = 0


class Tree(Record):
    top: Items | None = None
    options: Options = Options()
    version: Version = 1


def refusal(text):
    with pytest.raises(InputError) as caught:
        parse_record(Tree, parse_document(text, "f"))
    return str(caught.value)


def nested(item):
    return f"top:\n type: items\n items:\n - type: items\n   items:\n   - {item}"


def test_keys_match_in_any_case_and_records_are_frozen():
    tree = parse_record(Tree, parse_document(nested("{type: leaf, SIZE_b: 2}"), "f"))
    assert tree.top.items[0].items[0].size_B == 2
    with pytest.raises(ValidationError):
        tree.top = None


@pytest.mark.parametrize(
    ("item", "rest"),
    [
        ("{type: leaf, sise_B: 2}", ".sise_B: unknown key.\nDid you mean 'size_B'?"),
        ("{type: leaf}", ".size_B: this key is missing.\nAdd `size_B` with a value."),
        ("{type: leaf, size_B: x}", ".size_B: 'x' is not allowed.\nWrite a whole number."),
        ("{type: leaf, size_B: 0}", ".size_B: 0 is not allowed.\nWrite 1 or more."),
        ("{type: leaf, size_B: 3}", ".size_B: 3 is odd.\nRound it up."),
        ("{type: laef}", ".type: 'laef' is not known.\nDid you mean 'leaf'?"),
        ("{Type: leaf}", ".Type: letter case counts in this key.\nWrite `type`."),
        ("{size_B: 2}", ".type: this key is missing.\nAdd `type` with a value."),
        ("7", ": 7 is not allowed.\nWrite a section of `key: value` lines."),
    ],
)
def test_a_problem_deep_in_a_tree_names_line_field_cause_and_fix(item, rest):
    assert refusal(nested(item)) == f"f:6: top.items[0].items[0]{rest}"


def test_two_spellings_of_a_key_are_a_duplicate():
    assert "f:3: options.colour: duplicate key, first given as 'Colour' on line 2" in refusal(
        "options:\n Colour: 1\n colour: 2"
    )


def test_a_key_in_the_wrong_section_is_sent_to_the_right_one():
    assert refusal("colour: 1").endswith("It belongs under `options`.")
    assert refusal("options: {version: 1}").endswith("It belongs at the top level.")


def test_the_branches_of_a_union_make_one_problem():
    assert refusal("options: {colour: x}").endswith("\nWrite a whole number or a list.")
    assert refusal("options: {colour: [x]}").startswith("f:1: options.colour[0]: 'x' is not")


def test_problems_come_together_in_file_order_and_capped():
    lines = refusal("".join(f"key{n}: 1\n" for n in range(12)) + "top: 1").splitlines()
    assert lines[0] == "f has 13 problems; the first 10:"
    assert [line.split(":")[1] for line in lines[1:-1]] == [str(n + 1) for n in range(10)]


def test_a_newer_version_is_reported_alone():
    assert refusal("novel: 1\nversion: 2") == (
        "f:2: version: the file is of version 2, and this simcore reads version 1.\n"
        "Upgrade simcore."
    )


def test_a_kubernetes_manifest_is_named():
    assert "f is a Kubernetes manifest, not a simcore tree" in refusal("apiVersion: v1\nkind: Pod")


def test_python_data_and_constructors_raise_input_errors_too():
    with pytest.raises(InputError, match="<python>: 1: unknown key"):
        parse_record(Tree, Document({1: 2}))
    with pytest.raises(InputError, match=r"Tree: options\.color: unknown key"):
        Tree(options={"color": 1})
