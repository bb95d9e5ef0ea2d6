"""A checkout recompiles itself, shown on a project of one small module with the real setup.py."""

import shutil
import subprocess
import sys

import pytest

from simcore._checkout import rebuild_if_stale
from support import ROOT


def test_an_edit_to_a_pyx_a_pxd_or_the_program_is_compiled_and_nothing_else_is(tmp_path, capsys):
    def answer_after(name, source):
        (engine / name).write_text(source)
        rebuild_if_stale(tmp_path)
        assert "compiling" in capsys.readouterr().err
        code = "from pyx.small import ANSWER; print(ANSWER)"
        return int(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path))

    shutil.copy(ROOT / "setup.py", tmp_path)
    engine = tmp_path / "pyx"
    for folder in ("simcore", "pyx"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "__init__.py").touch()
    (engine / "small.pyi").touch()
    (engine / "size.pxd").write_text("cdef enum:\n    SIZE = 1\n")
    (engine / "program.py").write_text("class Row:\n    field: int32\n")
    (engine / "part.pyx").write_text("ANSWER = SIZE * sizeof(Row)\n")
    module = """
from libc.stdint cimport int32_t, int64_t
from .size cimport SIZE
include "program_structs.pxd"
include "part.pyx"
"""

    assert answer_after("small.pyx", module) == 4
    assert answer_after("size.pxd", "cdef enum:\n    SIZE = 2\n") == 8
    assert answer_after("program.py", "class Row:\n    field: int64\n") == 16
    assert answer_after("part.pyx", "ANSWER = SIZE\n") == 2
    rebuild_if_stale(tmp_path)
    assert not capsys.readouterr().err
    with pytest.raises(ImportError, match=r"small\.pyx:1"):
        answer_after("small.pyx", "ANSWER = = 3\n")
