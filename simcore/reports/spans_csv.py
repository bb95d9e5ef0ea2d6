"""A run as CSV, with a row for each operation on each rank."""

from collections.abc import Iterator

from simcore.errors import CodedWarning
from simcore.io.csv_files import cell
from simcore.model.operations import NONE, OpType
from simcore.reports.spans import Spans

OPENING = "gpu,rank,iteration,op,name,type,stream,bytes,peer_rank,start_us,end_us,duration_us\n"
_MOST_ROWS = 1 << 20  # of Excel and LibreOffice, with the header


def text(spans: Spans) -> Iterator[str]:
    workload = spans.result.workload
    names, types = list(map(cell, workload.names)), [kind.label for kind in OpType]
    streams = [*map(cell, workload.streams), ""]  # the last is for NONE
    yield OPENING
    for rank, gpu in enumerate(spans.result.mapping):
        for piece in spans.of(rank):
            yield "".join(
                f"{gpu},{rank},{iteration},{op},{names[name]},{types[kind]},{streams[stream]},"
                f"{'' if size == NONE else size},{'' if peer == NONE else peer},{_us(start)},"
                + (",\n" if end < 0 else f"{_us(end)},{_us(end - start)}\n")
                for iteration, op, name, kind, stream, size, peer, start, end in piece
            )


def caveats(spans: Spans) -> Iterator[CodedWarning]:
    """Once `text` has been read."""
    yield from spans.warnings("have no end or duration")
    if spans.count >= _MOST_ROWS:
        message = f"Excel and LibreOffice show only the first {_MOST_ROWS:,} rows."
        yield CodedWarning("SPREADSHEET_ROW_LIMIT", message, limit=_MOST_ROWS)


def _us(time_ps: int) -> str:
    """Exact, as a float would not be."""
    return f"{time_ps // 1_000_000}.{time_ps % 1_000_000:06}"
