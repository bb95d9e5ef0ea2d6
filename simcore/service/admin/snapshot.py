"""A database's rows as compressed lines of JSON, which either kind of database can take.

The tables are as the database has them, not as `tables` does, so this holds for any revision.
"""

import gzip
import json
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, Any

import sqlalchemy as sa

from simcore.service.store.database import Connection, Database, upgrade

Batch = dict[str, Any]  # table, columns and rows

_VERSION = "alembic_version"
_ROWS = 500


def dump(database: Database, target: IO[bytes]) -> set[str]:
    """Write the rows of one moment, with no writer kept waiting. Returns their addresses."""
    addresses: set[str] = set()
    with database.read() as db, gzip.GzipFile("", "wb", 1, target) as lines:
        if database.is_sqlite:
            db.exec_driver_sql("BEGIN")
        else:
            db.execution_options(isolation_level="REPEATABLE READ")
        for table in sorted(_reflect(db).sorted_tables, key=lambda table: table.name != _VERSION):
            found = db.execute(table.select().execution_options(yield_per=_ROWS))
            for rows in found.partitions():
                batch: Batch = {"table": table.name, "columns": table.c.keys()}
                batch["rows"] = [list(row) for row in rows]
                lines.write(json.dumps(batch).encode() + b"\n")
                addresses |= addresses_in(batch)
    return addresses


def batches(pieces: Iterable[bytes]) -> Iterator[Batch]:
    inflater, rest = zlib.decompressobj(wbits=31), b""
    for piece in pieces:
        *lines, rest = (rest + inflater.decompress(piece)).split(b"\n")
        yield from map(json.loads, lines)


def addresses_in(batch: Batch) -> set[str]:
    if batch["table"] != "artifacts":
        return set()
    column = batch["columns"].index("address")
    return {row[column] for row in batch["rows"]}


def load(db: Connection, source: Iterator[Batch]) -> set[str]:
    """Fill an empty database, and migrate it. Returns the tables that were none of simcore's."""
    ((revision,),) = next(source)["rows"]
    upgrade(db, revision)
    tables, foreign = _reflect(db).tables, set()
    for batch in source:
        if batch["table"] in tables:
            rows = [dict(zip(batch["columns"], row, strict=True)) for row in batch["rows"]]
            db.execute(tables[batch["table"]].insert(), rows)
        else:
            foreign.add(batch["table"])
    upgrade(db)
    return foreign


def _reflect(db: Connection) -> sa.MetaData:
    metadata = sa.MetaData()
    metadata.reflect(db)
    return metadata
