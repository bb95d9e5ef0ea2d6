"""A run's states: pending, starting, running, and one of three ends. Each step is one transaction.

A step applies only to the attempt that it names, so a run is claimed and published once.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from simcore.service.store.artifact_store import Blob
from simcore.service.store.database import DAY, Connection, Row, now
from simcore.service.store.journal import emit
from simcore.service.store.store import Store, attach, flags
from simcore.service.store.tables import artifacts, runs, tenants
from simcore.service.store.usage import FREE_ROOM, usage

ACTIVE = ("starting", "running")

# To build a statement takes longer than to run it, so those of every submission are built once.
_IS_ACTIVE = runs.c.status.in_([sa.literal(status) for status in ACTIVE])
_ACTIVE = sa.select(runs.c.id, runs.c.tenant_id, runs.c.cancelling).where(_IS_ACTIVE)
_COUNT = sa.select(sa.func.count()).where(runs.c.tenant_id == tenants.c.id)
_RUNNING, _PENDING = (
    sa.select(most, _COUNT.where(which).scalar_subquery()).where(tenants.c.id == sa.bindparam("id"))
    for most, which in (
        (tenants.c.max_running, _IS_ACTIVE),
        (tenants.c.max_pending, runs.c.status == "pending"),
    )
)


def current(connection: Connection, run_id: str) -> Row | None:
    return connection.execute(runs.select().where(runs.c.id == run_id)).first()


def find(store: Store, run_id: str) -> Row | None:
    with store.db.read() as connection:
        return current(connection, run_id)


def cancelling(connection: Connection) -> dict[str, bool]:
    """Of each active run, whether it is to be stopped."""
    return {row.id: row.cancelling for row in connection.execute(_ACTIVE)}


def active(connection: Connection) -> dict[str, str]:
    """The tenant of each run that has a worker, or is to get one."""
    return {row.id: row.tenant_id for row in connection.execute(_ACTIVE)}


def next_to_start(connection: Connection, workers: int, served: Mapping[str, float]) -> Row | None:
    """The oldest of the tenant that has the fewest running, and then was `served` longest ago."""
    busy = Counter(active(connection).values())
    if busy.total() >= workers or not flags(connection).scaleup_enabled:
        return None
    oldest = (
        sa.select(runs.c.id)
        .where(runs.c.status == "pending", runs.c.tenant_id == tenants.c.id)
        .order_by(runs.c.created, runs.c.id)
        .limit(1)
    )
    heads = connection.execute(sa.select(tenants, oldest.scalar_subquery().label("head"))).all()
    turns = [
        (busy[tenant.id], served.get(tenant.id, 0), tenant.created, tenant.head)
        for tenant in heads
        if tenant.head and busy[tenant.id] < tenant.max_running
        if tenant.stored_bytes < tenant.max_storage_bytes
    ]
    run = current(connection, min(turns)[-1]) if turns else None
    return run if run and run.status == "pending" else None  # it may be cancelled by now


def pending_quota(connection: Connection, tenant_id: str) -> tuple[int, int]:
    """How many runs a tenant may have waiting, and how many it has."""
    most, pending = connection.execute(_PENDING, {"id": tenant_id}).one()
    return most, pending


def why_pending(connection: Connection, tenant_id: str, workers: int) -> tuple[str, str]:
    if not flags(connection).scaleup_enabled:
        return "Disabled", "The operator or the kill switch has paused all runs."
    most, running = connection.execute(_RUNNING, {"id": tenant_id}).one()
    if running >= most:
        return "QuotaExceeded", (
            f"Your tenant may have {most} running at once. Wait, cancel one, or ask the operator "
            "to raise `max_running`."
        )
    if usage(connection, tenant_id).free_bytes <= 0:
        return "QuotaExceeded", f"Your tenant's storage has no room for the results. {FREE_ROOM}"
    return "WaitingForWorker", f"It waits its turn for one of the service's {workers} workers."


def move(connection: Connection, run: Row, **values: Any) -> bool:
    """Change a run, unless it has moved on since `run` was read."""
    same = runs.c.id == run.id, runs.c.status == run.status, runs.c.attempt == run.attempt
    return connection.execute(runs.update().where(*same).values(**values)).rowcount == 1


def emit_event(
    connection: Connection, run: Row, name: str, message: str, /, **properties: Any
) -> None:
    emit(
        connection, run.tenant_id, name, message, run.job["request_id"], run_id=run.id, **properties
    )


def finish(
    connection: Connection,
    run: Row,
    status: str,
    blobs: dict[str, Blob],
    keep_days: float,
    **values: Any,
) -> bool:
    """End a run and publish its artifacts."""
    finished = now()
    if run.finished or not move(connection, run, status=status, finished=finished, **values):
        return False
    attach(connection, run.id, blobs)
    keep_until(connection, run.id, finished + int(keep_days * DAY))
    if status == "cancelled":
        emit_event(connection, run, "run_cancelled", "Cancelled.")
    return True


def keep_until(connection: Connection, run_id: str, expires: int) -> None:
    connection.execute(runs.update().where(runs.c.id == run_id), {"expires": expires})
    connection.execute(
        artifacts.update().where(artifacts.c.owner_id == run_id), {"expires": expires}
    )
