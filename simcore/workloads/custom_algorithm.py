"""A user's own collective algorithm: its keys, and the step from those to a proved table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, NoReturn

import numpy as np

from simcore.collectives.proof import OWNED, Flaw, Send, prove
from simcore.errors import LimitError, SimcoreError, WorkloadError
from simcore.io import strict
from simcore.io.documents import Document
from simcore.io.records import Reader, Record, field, parse_record
from simcore.model.operations import COLLECTIVES, CustomAlgorithm, OpType
from simcore.workloads.values import Text, one_of, read_ranks

MAX_ALGORITHM_RANKS = 1024
MAX_CARRIED_BLOCKS = 4_200_000  # over all sends; a ring of 1,024 ranks has half as many

_TYPES = {kind: kind.label for kind in COLLECTIVES if kind != OpType.BARRIER}
_Rank = Annotated[int, strict.whole(0, MAX_ALGORITHM_RANKS)]


def _blocks(value: object) -> list[int]:
    return read_ranks(value if isinstance(value, list | tuple | range) else [value])


class AlgorithmSend(Record):
    """One transfer."""

    src: _Rank = field("An index into the group. 0 is the root, if there is one.")
    dst: _Rank = field("Likewise.")
    blocks: Annotated[list[int], Reader(_blocks, list[int | str] | int | str)] | None = field(
        "Those that it carries, as in 3, 0-3 or [0, 2]. Default: all.", default=None
    )
    add: strict.Flag = field("Whether `dst` adds them to its own, or overwrites.", default=False)


class AlgorithmFile(Record):
    """A collective algorithm: who sends which blocks of the buffer to whom, in which step."""

    name: Text | None = field("For messages.", default=None)
    type: Annotated[OpType, one_of(_TYPES)] = field("The collective that it carries out.")
    ranks: Annotated[int, strict.whole(2, MAX_ALGORITHM_RANKS)] = field("The size of its group.")
    parts: Annotated[int, strict.whole(1, 4 * MAX_ALGORITHM_RANKS)] | None = field(
        "Equal blocks in the buffer. Default: one a rank.", default=None
    )
    symmetric: strict.Flag = field(
        "Whether every rank does as listed, with ranks and their blocks counted from itself.",
        default=False,
    )
    steps: list[list[AlgorithmSend]] = field("The sends of each step.")


def build_algorithm(document: Document) -> CustomAlgorithm:
    return proved(parse_record(AlgorithmFile, document), document, ())


def proved(file: AlgorithmFile, document: Document, path: Sequence[Any]) -> CustomAlgorithm:
    """`path` leads to it in the document. Raises `WorkloadError` or `LimitError`."""
    ranks, parts = file.ranks, file.parts or file.ranks
    name = file.name or ("custom" if path else Path(document.source).stem.strip("<>"))

    def refuse(
        at: Sequence[Any], cause: str, fix: str, error: type[SimcoreError] = WorkloadError
    ) -> NoReturn:
        send = f": send {at[2] + 1} of step {at[1] + 1}" if len(at) == 3 else ""
        place = document.place((*path, *at))
        raise error(f"{place}: the algorithm {name[:80]!r}{send} {cause}.", fix)

    if parts % ranks and file.type in OWNED:
        refuse(["parts"], f"has {parts} parts", f"Give each of the {ranks} ranks as many.")
    shifts = range(ranks if file.symmetric else 1)
    sends = [send for step in file.steps for send in step]
    if len(shifts) * sum(len(send.blocks or range(parts)) for send in sends) > MAX_CARRIED_BLOCKS:
        cause = f"carries more than {MAX_CARRIED_BLOCKS:,} blocks over all its sends"
        refuse(["steps"], cause, "Use fewer parts.", LimitError)
    for number, step in enumerate(file.steps):
        for index, send in enumerate(step):
            if problem := _problem(send, ranks, parts):
                refuse(["steps", number, index], *problem)
    turn = 0 if parts % ranks else parts // ranks
    steps = [
        [
            Send(
                (send.src + shift) % ranks,
                (send.dst + shift) % ranks,
                [(block + shift * turn) % parts for block in send.blocks or range(parts)],
                send.add,
            )
            for shift in shifts
            for send in step
        ]
        for step in file.steps
    ]
    try:
        sizes = prove(file.type, ranks, parts, steps)
    except Flaw as flaw:
        at: list[Any] = ["steps"]
        if flaw.step is not None and flaw.index is not None:
            at += [flaw.step, flaw.index % len(file.steps[flaw.step])]
        refuse(at, flaw.cause, flaw.fix)
    rows = [
        (number, send.src, send.dst, size)
        for number, (step, of_step) in enumerate(zip(file.steps, sizes, strict=True))
        for send, size in zip(step, of_step, strict=False)
    ]
    return CustomAlgorithm(name, file.type, ranks, parts, file.symmetric, np.array(rows, np.int64))


def _problem(send: AlgorithmSend, ranks: int, parts: int) -> tuple[str, str] | None:
    if max(send.src, send.dst) >= ranks:
        return f"names rank {max(send.src, send.dst)}", f"Use 0 to {ranks - 1}."
    if send.src == send.dst:
        return f"goes from rank {send.src} to itself", "Make `src` and `dst` differ."
    blocks = send.blocks
    if blocks is not None and not (blocks and len(set(blocks) & set(range(parts))) == len(blocks)):
        return "has no block, or one twice or out of range", f"List some of 0 to {parts - 1}."
    return None
