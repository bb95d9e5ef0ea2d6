import pytest

from simcore.errors import InputError
from simcore.model.mapping import Mapping, read_mapping


@pytest.mark.parametrize("text", ["[0, 8, 1]", "- 0\n- '8'\n- 1.0\n"])
def test_item_i_is_the_gpu_of_rank_i(tmp_path, text):
    (tmp_path / "m").write_text(text)
    assert repr(read_mapping(tmp_path / "m").gpus) == "(0, 8, 1)"


def test_wrong_values_are_kept_for_validation():
    assert repr(list(Mapping(["x", True, -1, 1.5]))) == "['x', True, -1, 1.5]"


@pytest.mark.parametrize(
    ("text", "message"),
    [("0: 8", "not a list"), ("0 8 1", "not a list"), ("ops: []", "a workload")],
)
def test_a_file_that_is_no_list_is_refused(tmp_path, text, message):
    (tmp_path / "m").write_text(text)
    with pytest.raises(InputError, match=message):
        read_mapping(tmp_path / "m")
