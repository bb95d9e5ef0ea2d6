"""Tells by its first bytes what a file is."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from simcore.bindings.chakra import wire
from simcore.bindings.files import read_head
from simcore.errors import InputError
from simcore.io.file_types import name_of_bytes
from simcore.io.text import to_text


class Format(NamedTuple):
    title: str
    advice: str = (
        "Give a folder of PyTorch profiles or of Chakra traces (PREFIX.RANK.et), "
        "or a simcore workload file."
    )


_REGENERATE = "Generate it again with a current Chakra converter."

CHAKRA = Format("a Chakra execution trace")
CHAKRA_EG = Format("a trace in Chakra's legacy .eg schema", _REGENERATE)
CHAKRA_2023 = Format("a trace in Chakra's schema of mid 2023", _REGENERATE)
CHAKRA_FEEDER = Format("a Chakra feeder trace in JSON", "Give the protobuf (.et) files.")
KINETO = Format("a Kineto (PyTorch profiler) trace")
PYTORCH_HOST = Format(
    "a PyTorch host execution trace", "Give the same run's profiles, from export_chrome_trace."
)
AICB_CSV = Format(
    "an AICB list of collectives in CSV", "Give the .txt workload that AICB writes for SimAI."
)

_SIGNATURES = {
    KINETO: rb'\s*\{.*"(traceEvents|deviceProperties|distributedInfo)"\s*:',
    PYTORCH_HOST: rb'\s*\{(?=.*"schema"\s*:).*"nodes"\s*:',
    CHAKRA_FEEDER: rb'\s*\{.*"workload_graph"\s*:',
    AICB_CSV: rb"(\[rank[^\n]*\n)?comm_type,comm_group,",
}
# Chakra has no magic number: a record's length comes first, then the tag of field 1, 2 or 3.
_RECORD = re.compile(rb"[\x80-\xff]{0,4}[\x01-\x7f][\x08\x0a\x12\x18]")
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_NODES_PROBED = 64


def identify(path: Path) -> Format | None:
    """The format of a regular file; None for an unknown one, such as a simcore workload file."""
    head = read_head(path)
    if _RECORD.match(head) and _BINARY.search(head):
        return _chakra_schema(head)
    text = to_text(head, "replace").encode()
    for found, signature in _SIGNATURES.items():
        if re.match(signature, text, re.DOTALL):
            return found
    return Format(title) if (title := name_of_bytes(head)) else None


def refuse_foreign(path: Path) -> None:
    """Raise `InputError` if the file is of a known format that no reader takes."""
    if (found := identify(path)) not in (None, CHAKRA, KINETO):
        raise InputError(
            f"{path} is {found.title}, which simcore does not read as a workload.", found.advice
        )


def _chakra_schema(head: bytes) -> Format:
    """The older schemas have no header, and node fields past today's tenth."""
    with suppress(wire.DamageError):  # the reader says where
        for record, _ in wire.first_records(head, _NODES_PROBED):
            if wire.is_header(record):
                break
            node = dict(wire.fields(record))
            if max(node) >= 12:
                return CHAKRA_EG
            if 11 in node and node.get(3) not in wire.STORAGE_TYPES:
                return CHAKRA_2023
    return CHAKRA
