import csv
import io

import numpy as np
import pytest

from simcore.io.csv_files import csv_text


def read(text, **dialect):
    return list(csv.reader(io.StringIO(text, newline=""), **dialect))


@pytest.mark.parametrize("name", ["=1+1", "+x", "-x", "-5", "@x", "\tx", "\rx", "  =1", "'x"])
def test_a_name_that_could_be_a_formula_is_marked_as_text(name):
    assert read(csv_text([name, "n"], [[name, 1]])) == [[f"'{name}", "n"], [f"'{name}", "1"]]


@pytest.mark.parametrize("name", ["</script>", 'a",=1', '"=1', "a\r=1", "a\n=1", "a\t=1", "µ-1"])
def test_a_name_stays_in_its_cell(name):
    assert read(csv_text(["name", "n"], [[name, 1]])) == [["name", "n"], [name, "1"]]


def test_a_semicolon_opens_no_cell_where_it_is_the_separator():
    assert read(csv_text(["name"], [["a;=1+1"]]), delimiter=";") == [["name"], ["a;=1+1"]]


def test_numbers_stay_numbers():
    row = [-5, -0.25, np.float64(-1.5), np.int64(-7), 2**62, None, float("nan"), True]
    assert csv_text(["x"], [row]) == "x\n-5,-0.25,-1.5,-7,4611686018427387904,,,true\n"
