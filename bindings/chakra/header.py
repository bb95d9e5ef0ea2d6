"""What the header of a file from `simrun export` holds: one attribute, with JSON in it."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from simcore.bindings.chakra import wire
from simcore.limits import MAX_BYTES, MAX_RANKS, MAX_REPEAT

ATTRIBUTE = b"simcore.export"
GROUP_FILE = "comm_group.json"

_Count = Annotated[int, Field(ge=0, lt=2**63)]
_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, defer_build=True)


class About(_Strict):
    """The fields of a `Workload` that no node holds."""

    name: str
    repeat: Annotated[int, Field(ge=1, le=MAX_REPEAT)]
    tokens: _Count | None
    model_flops: _Amount | None
    peak_tflops: _Amount | None
    memory_bytes: _Count | None = None
    hbm_GiB: _Amount | None = None
    recorded_ps: _Count | None
    streams: tuple[str, ...]
    matrices: tuple[list[list[Annotated[int, Field(ge=0, le=MAX_BYTES)]]], ...]


class Header(_Strict):
    version: Literal[1] = 1
    export: int  # a checksum of the workload, which tells two exports apart
    rank: _Count
    ranks: Annotated[int, Field(ge=1, le=MAX_RANKS)]
    ops: Annotated[int, Field(ge=0, lt=2**31)]  # in one iteration
    seal: int | None  # where there are more nodes than `ops`: the CRC-32 of all of them
    about: About | None  # on rank 0


def parse(text: bytes) -> Header:
    """Raises `wire.DamageError`."""
    try:
        header = Header.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("version",):
            raise wire.DamageError("was exported by a later version of simcore") from None
        place = ".".join(map(str, first["loc"]))[:80] or "JSON"
        raise wire.DamageError(f"has a damaged header ({place}: {first['msg']})") from None
    if (header.about is None) != bool(header.rank):
        raise wire.DamageError("has a damaged header (about: rank 0 has it, and no other)")
    for matrix in header.about.matrices if header.about else ():
        if {len(row) for row in matrix} != {len(matrix)} or len(matrix) > MAX_RANKS:
            raise wire.DamageError("has a damaged header (a matrix is not square)")
    return header
