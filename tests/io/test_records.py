import copy
import pickle
from typing import Annotated

import numpy as np
import pytest

from simcore.errors import InputError
from simcore.io.documents import Document, parse_document
from simcore.io.records import Record, field, parse_record
from simcore.io.strict import Amount, Flag, Text, Version, whole


class Item(Record):
    size_B: Annotated[int, whole(1, 100)]
    items: list["Item"] | None = None

    def check(self, given):
        if self.size_B % 2:
            raise ValueError(f"{self.size_B} is odd\nRound it up.")


class Options(Record):
    colour: Text = "red"
    loud: Flag | None = None
    shares: tuple[Amount, ...] = field("At most two.", default=(), key="parts", max_length=2)


class Tree(Record):
    top: Item | None = None
    options: Options = field("How it looks.", factory=Options)
    version: Version = 1


def refusal(text):
    with pytest.raises(InputError) as caught:
        parse_record(Tree, parse_document(text, "f"))
    return str(caught.value)


def nested(item):
    return f"top:\n size_B: 2\n items:\n - size_B: 2\n   items:\n   - {item}"


def test_keys_match_in_any_case_and_records_are_frozen():
    tree = parse_record(Tree, parse_document(nested("{SIZE_b: '4'}"), "f"))
    assert tree.top.items[0].items[0].size_B == 4
    with pytest.raises(AttributeError, match="frozen"):
        tree.top = None
    with pytest.raises(AttributeError, match="frozen"):
        del tree.top


def test_records_are_values():
    tree = Tree(options={"parts": np.array([1, 2]), "loud": "Yes"})
    same = Tree(options=Options(loud=True, parts=[1.0, "2"]))
    assert len({tree, same, pickle.loads(pickle.dumps(tree)), copy.deepcopy(tree), Tree()}) == 2
    assert repr(tree.options) == "Options(colour='red', loud=True, shares=(1.0, 2.0))"


def test_a_dict_may_leave_out_nulls_or_defaults():
    tree = Tree(top={"size_B": 2})
    options = {"colour": "red", "shares": []}
    assert tree.to_dict(nulls=False) == {"top": {"size_B": 2}, "options": options, "version": 1}
    assert tree.to_dict(defaults=False) == {"top": {"size_B": 2}}
    assert tree.to_dict()["top"] == {"size_B": 2, "items": None}


@pytest.mark.parametrize(
    ("item", "rest"),
    [
        ("{sise_B: 2}", ".sise_B: unknown key.\nDid you mean 'size_B'?"),
        ("{}", ".size_B: this key is missing.\nAdd `size_B` with a value."),
        ("{size_B: x}", ".size_B: 'x' is not allowed.\nWrite a whole number."),
        ("{size_B: 2.5}", ".size_B: 2.5 is not allowed.\nWrite a whole number."),
        ("{size_B: .inf}", ".size_B: inf is not allowed.\nWrite a whole number."),
        ("{size_B: }", ".size_B: a value is needed.\nWrite a whole number."),
        ("{size_B: 0}", ".size_B: 0 is not allowed.\nWrite 1 or more."),
        ("{size_B: 102}", ".size_B: 102 is not allowed.\nWrite 100 or less."),
        ("{size_B: 3}", ": 3 is odd.\nRound it up."),
        ("{size_B: 2, items: ab}", ".items: 'ab' is not allowed.\nWrite a list."),
        ("7", ": 7 is not allowed.\nWrite a section of `key: value` lines."),
    ],
)
def test_a_problem_deep_in_a_tree_names_line_field_cause_and_fix(item, rest):
    assert refusal(nested(item)) == f"f:6: top.items[0].items[0]{rest}"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("colour: 1", "text"),
        ("loud: 2", "true or false"),
        ("parts: [x]", "a number"),
        ("parts: [.nan]", "a finite number"),
        ("parts: [-1]", "0 or more"),
        ("parts: [1, 2, 3]", "a list of at most 2 items"),
    ],
)
def test_a_value_of_the_wrong_kind_is_told_what_to_be(options, expected):
    assert refusal(f"options: {{{options}}}").endswith(f" is not allowed.\nWrite {expected}.")


def test_two_spellings_of_a_key_are_a_duplicate():
    assert "f:3: options.colour: duplicate key, first given as 'Colour' on line 2" in refusal(
        "options:\n Colour: a\n colour: b"
    )


def test_a_key_in_the_wrong_section_is_sent_to_the_right_one():
    assert refusal("colour: 1").endswith("It belongs under `options`.")
    assert refusal("options: {version: 1}").endswith("It belongs at the top level.")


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


def test_python_data_that_contains_itself_is_refused():
    item = {"size_B": 2}
    item["items"] = [item, item]
    with pytest.raises(InputError, match="contains itself"):
        Tree(top=item)
