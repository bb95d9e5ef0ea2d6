"""What the header of a file from `simrun export` holds: one attribute, with JSON in it."""

import json
from typing import Annotated

from simcore.bindings.chakra import wire
from simcore.io.record_errors import dotted, located
from simcore.io.records import Record, read_record
from simcore.io.strict import Amount, Text, Version, whole
from simcore.limits import MAX_BYTES, MAX_RANKS, MAX_REPEAT

ATTRIBUTE = b"simcore.export"
GROUP_FILE = "comm_group.json"

_Count = Annotated[int, whole(0, 2**63 - 1)]
_Checksum = Annotated[int, whole(0)]


class About(Record):
    """The fields of a `Workload` that no node holds."""

    name: Text
    repeat: Annotated[int, whole(1, MAX_REPEAT)]
    tokens: _Count | None
    model_flops: Amount | None
    peak_tflops: Amount | None
    decode_steps: Amount | None = None
    memory_bytes: _Count | None = None
    hbm_GiB: Amount | None = None
    recorded_ps: _Count | None
    streams: tuple[Text, ...]
    matrices: tuple[list[list[Annotated[int, whole(0, MAX_BYTES)]]], ...]


class Header(Record):
    version: Version = 1
    export: _Checksum  # of the workload, which tells two exports apart
    rank: _Count
    ranks: Annotated[int, whole(1, MAX_RANKS)]
    ops: Annotated[int, whole(0, 2**31 - 1)]  # in one iteration
    seal: _Checksum | None  # where there are more nodes than `ops`: the CRC-32 of all of them
    about: About | None  # on rank 0

    def encode(self) -> bytes:
        return json.dumps(self.to_dict(), ensure_ascii=False, separators=(",", ":")).encode()


def parse(text: bytes) -> Header:
    """Raises `wire.DamageError`."""
    try:
        header = read_record(Header, json.loads(text))
    except RecursionError:
        raise wire.DamageError("has a damaged header (JSON: it nests too deep)") from None
    except ValueError as error:
        problems = located(error)
        if any(problem.path == ("version",) for problem in problems):
            raise wire.DamageError("was exported by a later version of simcore") from None
        place, cause = dotted(problems[0].path)[:80] or "JSON", problems[0].cause or "stray key"
        raise wire.DamageError(f"has a damaged header ({place}: {cause})") from None
    if (header.about is None) != bool(header.rank):
        raise wire.DamageError("has a damaged header (about: rank 0 has it, and no other)")
    for matrix in header.about.matrices if header.about else ():
        if {len(row) for row in matrix} != {len(matrix)} or len(matrix) > MAX_RANKS:
            raise wire.DamageError("has a damaged header (a matrix is not square)")
    return header
