"""The schema. A change needs a migration. Times are microseconds since 1970, in UTC."""

import json
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

metadata = MetaData()


class JsonText(TypeDecorator[Any]):
    """As ASCII text, which holds any string in either database."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


def _required(name: str, kind: Any = Text) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _listed(name: str, *columns: Column[Any], by: tuple[tuple[str, ...], ...] = ((),)) -> Table:
    """A tenant's rows, with an index for each set of columns that a list is filtered `by`."""
    return Table(
        name,
        metadata,
        Column("id", Text, primary_key=True),
        Column("tenant_id", Text, ForeignKey("tenants.id"), nullable=False),
        _required("created", BigInteger),
        *columns,
        *(
            Index("_".join((name, *keys, "list")), *keys, "tenant_id", "created", "id")
            for keys in by
        ),
    )


# Flags, and what ties this database to its data folder.
facts = Table("facts", metadata, Column("name", Text, primary_key=True), Column("value", JsonText))

tenants = Table(
    "tenants",
    metadata,
    Column("id", Text, primary_key=True),
    _required("created", BigInteger),
    Column("name", Text, nullable=False, unique=True),
    _required("operator", Boolean),  # its admins manage the whole service
    _required("max_running", Integer),
    _required("max_pending", Integer),
    Column("max_storage_bytes", BigInteger, nullable=False, server_default=str(20 * 2**30)),
    Column("stored_bytes", BigInteger, nullable=False, server_default="0"),  # see `usage.count`
)
keys = _listed(
    "keys",
    _required("name"),
    _required("role"),
    Column("hash", Text, nullable=False, unique=True),
    Column("revoked", BigInteger),
)
sessions = Table(
    "sessions",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("key_id", Text, ForeignKey("keys.id"), nullable=False),
    _required("is_link", Boolean),  # a sign-in link, which is traded once for a session
    _required("expires", BigInteger),
)
designs = _listed(
    "designs",
    _required("kind"),
    _required("name"),
    _required("spec", JsonText),
    _required("updated", BigInteger),
    by=(("kind",),),
)
workloads = _listed(
    "workloads",
    _required("name"),
    _required("reading", JsonText),  # the options of `load_workload`
    _required("summary", JsonText),
    _required("size", BigInteger),
)
runs = _listed(
    "runs",
    _required("kind"),
    _required("name"),
    _required("status"),
    _required("job", JsonText),  # all that a worker needs, but for the input artifacts
    _required("attempt", Integer),
    _required("cancelling", Boolean),
    Column("errors", JsonText),
    Column("summary", JsonText),
    Column("timings", JsonText),
    Column("started", BigInteger),
    Column("finished", BigInteger),
    Column("expires", BigInteger),
    by=((), ("status",), ("kind",), ("status", "kind")),
)
Index("runs_by_finished", runs.c.finished)
artifacts = Table(
    "artifacts",
    metadata,
    Column("owner_id", Text, primary_key=True),  # a run or a workload
    Column("name", Text, primary_key=True),
    Column("address", Text, nullable=False, index=True),
    _required("sha256"),
    _required("size", BigInteger),
    Column("expires", BigInteger, index=True),
)
answers = Table(  # to requests with an Idempotency-Key
    "answers",
    metadata,
    Column("tenant_id", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    _required("fingerprint"),
    _required("body", JsonText),
    Column("created", BigInteger, nullable=False, index=True),
)
events = _listed(
    "events",
    _required("name"),
    Column("run_id", Text),
    _required("body", JsonText),
    by=((), ("run_id",)),
)
Index("events_by_time", events.c.created)
audit = _listed(  # triggers refuse all but INSERT
    "audit",
    Column("key_id", Text),
    _required("key_name"),
    _required("action"),
    _required("resource"),
    _required("outcome"),
    Column("request_id", Text),
    Column("address", Text),
    Column("subject", Text),
    Column("changes", JsonText),
)
hours = Table(  # what the dashboard and the kill switch go by
    "hours",
    metadata,
    Column("hour", BigInteger, primary_key=True),  # since 1970
    Column("tenant_id", Text, primary_key=True),
    _required("requests", BigInteger),
    _required("failed_requests", BigInteger),
    _required("runs", BigInteger),
    _required("failed_runs", BigInteger),
    _required("downtime_s", BigInteger),
)
adoption = Table(  # when each key last took each step of the funnel
    "adoption",
    metadata,
    Column("key_id", Text, primary_key=True),
    Column("step", Text, primary_key=True),
    _required("taken", BigInteger),
)
