import pytest

from simcore.errors import InputError
from simcore.model.mapping import Mapping
from simcore.model.mapping_file import read_mapping


@pytest.mark.parametrize(
    "text",
    [
        *("[0, 8, 1]", "- 0\n- '8'\n- 1.0\n", "# rank,gpu\n- 0\n- 8\n- 1", "[0 8\n 1]"),
        *("0 8 1", "0,8,1,", "0; 8; 1", "0\r\n8\r\n\r\n1\r\n", "0\t8  # node 0 and 1\n1"),
        *("gpu\n0\n8\n1\n", "Rank to GPU, try 2\n\n0 8 1"),
        *("rank,gpu\n0,0\n1,8\n2,1\n", "rank  gpu\n   2    1\n   0    0\n   1    8"),
        'Try 2;;\n;;\nGPU ID;"Rank";Notes\n0;0;first\n8;1;\n;;\n1;2;\nFrom the lab;;',
        ",rank,gpu\n0,0,0\n1,1,8.0\n2,2,1\n",
        "| rank | gpu |\n|---|---|\n| 0 | 0 |\n| 1 | 8 |\n| 2 | 1 |",
    ],
)
def test_item_i_is_the_gpu_of_rank_i(tmp_path, text):
    (tmp_path / "m").write_text(text)
    assert repr(read_mapping(tmp_path / "m").gpus) == "(0, 8, 1)"


def test_wrong_values_are_kept_for_validation():
    assert repr(list(Mapping(["x", True, -1, 1.5]))) == "['x', True, -1, 1.5]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0: 8", "not a list"),
        ("0-7", "not a list"),
        ("ops: []", "a workload"),
        ("0,8\n1,9\n", "two columns and no header"),
        ("rank\n0\n1\n", "a column of ranks, and none of GPUs"),
        ("rank,gpu\n0,8\n#REF!,9\n", "m:3: '#REF!' is no rank"),
        ("rank,gpu\n", "no row for rank 0"),
        ("rank,gpu\n1,8\n2,9\n", "no row for rank 0"),
        ("rank,gpu\n0,8\n0,9\n", "m:3: rank 0 is listed twice"),
        ("rank,gpu\n0-3,8\n", "m:2: '0-3' is no rank"),
        ("rank,gpu\n0,8,9\n", "m:2: the row has more cells"),
        ("rank,node,gpu\n0,1,0\n", "leave open which GPU"),
    ],
)
def test_a_file_that_is_no_clear_mapping_is_refused(tmp_path, text, message):
    (tmp_path / "m").write_text(text)
    with pytest.raises(InputError, match=message):
        read_mapping(tmp_path / "m")
