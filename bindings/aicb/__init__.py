"""Reads the text workloads of AICB, SimAI and ASTRA-sim 1."""

import os
from pathlib import Path

from simcore.bindings.aicb.table import POLICIES
from simcore.bindings.files import read_head
from simcore.io.text import to_text
from simcore.model.workload import Workload

__all__ = ["read_aicb"]


def read_aicb(path: Path, gpus: int | None = None) -> Workload | None:
    """None if `path` is no such file."""
    head = read_head(path) if os.path.isfile(path) else b""
    text = to_text(head, "replace")
    if not any(word in text.upper() for word in ("HYBRID_", *POLICIES)):
        return None
    from simcore.bindings.aicb.builder import build_workload
    from simcore.bindings.aicb.text import find_header, read_table

    start = find_header(text)
    return build_workload(read_table(path, start), gpus) if start else None
