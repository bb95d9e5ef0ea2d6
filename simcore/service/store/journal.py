"""The audit log, which says who did what, and the events, which say what happened."""

import json
import logging
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from simcore import __version__
from simcore.service.store import tables
from simcore.service.store.database import Connection, Row, insert, moment

ENGINE = f"simcore-{__version__}"

_log = logging.getLogger("simcore.events")


@dataclass(frozen=True)
class Actor:
    tenant_id: str
    key_name: str
    key_id: str | None = None
    request_id: str | None = None
    address: str | None = None

    def audit(
        self, connection: Connection, action: str, resource: str, outcome: str = "done"
    ) -> None:
        fields = {key: getattr(self, key) for key in Actor.__dataclass_fields__}
        insert(
            connection, tables.audit, **fields, action=action, resource=resource, outcome=outcome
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
