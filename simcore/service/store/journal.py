"""The audit log, which says who did what, and the events, which say what happened."""

import json
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import sqlalchemy as sa

from simcore import __version__
from simcore.service.store import tables
from simcore.service.store.database import Connection, Row, fresh_row, insert, moment

ENGINE = f"simcore-{__version__}"

_AUDIT = tables.audit.insert()
_MOST_CHANGES, _LONGEST_VALUE = 100, 300

_log = logging.getLogger("simcore.events")


class Edit(NamedTuple):
    """What an audit entry says of its resource. No secret may be in it."""

    subject: str | None  # its name
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None


@dataclass(frozen=True)
class Actor:
    tenant_id: str
    key_name: str
    key_id: str | None = None
    request_id: str | None = None
    address: str | None = None

    def audit(
        self,
        connection: Connection,
        action: str,
        resource: str,
        outcome: str = "done",
        edit: Edit | None = None,
    ) -> None:
        fields = {key: getattr(self, key) for key in Actor.__dataclass_fields__}
        fields |= {"action": action, "resource": resource, "outcome": outcome}
        if edit:  # without one, it also suits a database that is not yet migrated
            changes = islice(_changes("", edit.before or {}, edit.after or {}), _MOST_CHANGES)
            fields |= {"subject": edit.subject, "changes": list(changes) or None}
        connection.execute(_AUDIT, fresh_row(connection) | fields)


def _changes(field: str, before: Any, after: Any) -> Iterator[dict[str, Any]]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _changes(f"{field}.{key}".lstrip("."), before.get(key), after.get(key))
    elif before != after:
        yield {"field": field, "before": _short(before), "after": _short(after)}


def _short(value: Any) -> Any:
    return (
        value if len(text := json.dumps(value)) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
    )


def operator_as(connection: Connection, key_name: str) -> Actor:
    """The operator's tenant, for what is done with no key."""
    operator = sa.select(tables.tenants.c.id).where(tables.tenants.c.operator)
    return Actor(connection.execute(operator).scalar_one(), key_name)


def emit(
    connection: Connection,
    tenant_id: str,
    name: str,
    message: str,
    request_id: str | None = None,
    /,
    **properties: Any,
) -> None:
    """The telemetry events have fixed properties, so anything further goes under `meta`."""
    meta = {"message": message, "request_id": request_id, "version": "v1", "engine": ENGINE}
    row = insert(
        connection,
        tables.events,
        tenant_id=tenant_id,
        name=name,
        run_id=properties.get("run_id"),
        body=properties | {"meta": meta},
    )
    _log.info("%s", json.dumps(event_of(row)))


def event_of(row: Row) -> dict[str, Any]:
    return {"event": row.name, "ts": f"{moment(row.created):%Y-%m-%dT%H:%M:%S.%fZ}", **row.body}
