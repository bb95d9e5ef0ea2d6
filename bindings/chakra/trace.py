"""One rank's file, decoded but not yet interpreted."""

import zlib
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simcore.bindings.chakra import wire
from simcore.bindings.chakra.header import ATTRIBUTE, Header, parse
from simcore.bindings.files import read_content
from simcore.bindings.formats import refuse_foreign
from simcore.bindings.warning_counts import WarningCounts
from simcore.errors import InputError, LimitError, SimcoreError, WorkloadError
from simcore.limits import MAX_OPS_PER_RANK
from simcore.model.arrays import Ints

MAX_DEPENDENCIES = 50_000_000  # of each kind, on one rank

Mask = NDArray[np.bool_]
Stated = dict[bytes, bytes]  # a header's attributes; one that is no text is empty


class NodeType(IntEnum):
    INVALID = 0
    METADATA = 1
    MEMORY_LOAD = 2
    MEMORY_STORE = 3
    COMPUTE = 4
    SEND = 5
    RECEIVE = 6
    COLLECTIVE = 7


class Producer(Enum):
    """Those whose files mean something else by the same fields."""

    PYTORCH = "the PyTorch converter"
    STG = "STG"
    SIMCORE = "simrun export"
    OTHER = "a generator or the text converter"


@dataclass
class Tables:
    """What the ranks of a trace have in common. Each table numbers its keys as they come."""

    names: wire.Table = field(default_factory=wire.Table)
    groups: wire.Table = field(default_factory=wire.Table)
    streams: dict[str, int] = field(default_factory=dict)
    edges: dict[tuple[int, bytes], tuple[Ints, NDArray[np.int32]]] = field(default_factory=dict)
    warnings: WarningCounts = field(default_factory=Counter)


@dataclass(frozen=True, eq=False)
class Trace:
    path: Path
    rank: int
    producer: Producer
    stated: Stated
    header: Header | None  # of an export
    content: bytearray
    nodes: dict[str, NDArray[Any]]  # a column for each field and attribute, in file order
    data_deps: NDArray[np.uint64]  # rows of (a node's place in the file, an id that it waits for)
    ctrl_deps: NDArray[np.uint64]
    tables: Tables

    def __len__(self) -> int:
        return len(self.nodes["id"])

    def named(self, name: bytes) -> list[int]:
        """The places of the nodes with this name."""
        return np.flatnonzero(
            self.nodes["name"] == self.tables.names.numbers.get(name, -1)
        ).tolist()

    def inputs(self, place: int) -> bytes:
        """A node's arguments, which PyTorch writes as Python's repr of a list."""
        start, end = self.nodes["inputs_start"][place], self.nodes["inputs_end"][place]
        try:
            parts = dict(wire.fields(self.content[start:end]))
        except wire.DamageError:
            return b""
        return parts[1] if isinstance(parts.get(1), bytes) else b""

    def describe(self, place: int) -> str:
        """A node as messages name it."""
        name = self.tables.names.texts[self.nodes["name"][place]].decode(errors="replace")
        return f"rank {self.rank}'s node {self.nodes['id'][place]} {name[:80]!r}"

    def refuse(
        self, wrong: Mask, cause: str, fix: str, error: type[SimcoreError] = WorkloadError
    ) -> None:
        """Raise for the first wrong node, if there is one. `cause` may name its {columns}."""
        if wrong.any():
            place = int(wrong.argmax())
            node = {key: column[place] for key, column in self.nodes.items()}
            raise error(f"{self.path}: {self.describe(place)} {cause.format_map(node)}.", fix)


def read_rank(path: Path, rank: int, tables: Tables) -> Trace:
    refuse_foreign(path)
    content = read_content(path, f"rank {rank}'s file")
    try:
        stated, start = _read_header(content)
        header = parse(stated[ATTRIBUTE]) if ATTRIBUTE in stated else None
        sealed = header is not None and header.seal is not None
        if header and sealed and zlib.crc32(memoryview(content)[start:]) != header.seal:
            raise wire.DamageError("is truncated, or was changed after it was exported")
        nodes, data_deps, ctrl_deps = wire.decode_nodes(
            content,
            start,
            tables.names,
            tables.groups,
            MAX_OPS_PER_RANK,
            MAX_DEPENDENCIES,
            header.ops if header and sealed else -1,  # the other iterations are the same
        )
        if header and header.rank != rank:
            raise wire.DamageError(f"was exported as rank {header.rank}'s")
        if header and (count := len(nodes["id"])) < header.ops:
            raise wire.DamageError(f"is truncated after {count:,} of its {header.ops:,} nodes")
    except wire.DamageError as damage:
        raise InputError(
            f"{path}: rank {rank}'s file {damage}.",
            "Check that it is a Chakra execution trace, and copy or generate it again.",
        ) from None
    except wire.TooLargeError as limit:
        raise LimitError(
            f"{path}: rank {rank} has more than the limit of {limit}.", "Trace fewer steps."
        ) from None
    producer = _producer(stated)
    return Trace(path, rank, producer, stated, header, content, nodes, data_deps, ctrl_deps, tables)


def _read_header(content: bytearray) -> tuple[Stated, int]:
    """The header's attributes, and where the nodes start."""
    if not content:
        raise wire.DamageError("is empty")
    for record, end in wire.first_records(content, 1):
        if not wire.is_header(record):
            break
        parts = [dict(wire.fields(body)) for number, body in wire.fields(record) if number == 2]
        texts = [{key: v for key, v in part.items() if isinstance(v, bytes)} for part in parts]
        return {part.get(1, b""): part.get(29, b"") for part in texts}, end  # name, string value
    return {}, 0


def _producer(stated: Stated) -> Producer:
    if ATTRIBUTE in stated:
        return Producer.SIMCORE
    if stated.get(b"schema") == b"symbolic_tensor_network":
        return Producer.STG
    return Producer.PYTORCH if {b"schema", b"pid"} <= stated.keys() else Producer.OTHER
