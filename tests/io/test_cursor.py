import pytest

from simcore.errors import InputError
from simcore.io.cursor import Cursor
from simcore.io.documents import parse_document


def cursor(text, **options):
    document = parse_document(text, "a.yaml")
    return Cursor(document, document.data, **options)


@pytest.mark.parametrize("free_form", [False, True])
def test_keys_match_in_any_case_and_an_error_gives_the_line_and_the_field(free_form):
    root = cursor("Spec:\n  items:\n  - 1\n  - many", free_form=free_form)
    first, second = root["spec"]["items"].elements()
    assert first.whole() == 1
    assert not root["spec"]["absent"]["deeper"]
    with pytest.raises(InputError, match=r"a\.yaml:4: Spec\.items\[1\]: 'many' is not a number"):
        second.whole()


def test_only_a_free_form_document_may_hold_a_typo_or_a_dollar():
    text = "replcas: 2\nreason: costs  $USD\nname: ${NAME}"
    with pytest.raises(InputError, match="Write `replicas`"):
        cursor(text)["replicas"]
    with pytest.raises(InputError, match="unrendered template"):
        cursor(text)["reason"].text()
    root = cursor(text, free_form=True)
    assert not root["replicas"]
    assert root["reason"].text() == "costs $USD"
    with pytest.raises(InputError, match="unrendered template"):
        root["name"].text()


def test_a_warning_has_its_code_and_its_place():
    root = cursor("a: 1\nb: 2", owner="MPIJob train")
    root["b"].warn("TOO_MANY", "this is much", most=1)
    (warning,) = root.warnings
    assert (warning, warning.code) == ("a.yaml:2: MPIJob train: b: this is much.", "TOO_MANY")
    assert warning.params == {
        "place": "a.yaml:2",
        "object": "MPIJob train",
        "field": "b",
        "most": 1,
    }
