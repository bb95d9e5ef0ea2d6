"""`/admin` manages the caller's tenant, and `/operator` the whole service."""

from typing import Any

from fastapi import APIRouter

from simcore.protocol import (
    AuditEntry,
    Event,
    Flags,
    Key,
    KeyRequest,
    NewKey,
    NewTenant,
    Page,
    Quotas,
    Tenant,
    TenantRequest,
)
from simcore.service.http_errors import HttpError, not_found
from simcore.service.routes.calls import Caller, Paged
from simcore.service.store import accounts
from simcore.service.store.database import ID, Row, moment, now
from simcore.service.store.journal import event_of
from simcore.service.store.store import flags, set_fact
from simcore.service.store.tables import audit, events, keys, tenants

router = APIRouter(tags=["administration"])


@router.post("/admin/keys", status_code=201)
def create_key(call: Caller, request: KeyRequest) -> NewKey:
    """The key is not kept, so this takes no Idempotency-Key."""
    with call.writing(lambda: str(row.id)) as db:
        row, secret = accounts.add_key(db, call.tenant_id, request.name, request.role)
        call.edited(request.name, after={"role": request.role})
    return NewKey(**_key(row), key=secret)


@router.get("/admin/keys")
def list_keys(call: Caller, paging: Paged) -> Page[Key]:
    with call.store.db.read() as db:
        return paging.page(
            db, keys, lambda row: Key(**_key(row)), keys.c.tenant_id == call.tenant_id
        )


@router.delete("/admin/keys/{id}", status_code=204)
def revoke_key(call: Caller, id: str) -> None:
    """It stops working at once, and so do its sessions."""
    with call.writing() as db:
        key = call.find(db, keys, id, "key")
        call.edited(key.name, {"revoked": bool(key.revoked)}, {"revoked": True})
        valid = keys.c.tenant_id == call.tenant_id, keys.c.revoked.is_(None)
        db.execute(keys.update().where(keys.c.id == id, *valid), {"revoked": now()})
        if not db.execute(keys.select().where(keys.c.role == "admin", *valid)).first():
            raise HttpError(409, "CONFLICT", "This is the last admin key.", "Make another first.")


@router.get("/admin/audit")
def list_audit(call: Caller, paging: Paged) -> Page[AuditEntry]:
    """Every change, download, sign-in and denial, the newest first."""

    def shown(row: Row) -> AuditEntry:
        more = {"changes": row.changes or [], "ts": moment(row.created)}
        return AuditEntry.model_validate(row._asdict() | more)

    with call.store.db.read() as db:
        return paging.page(db, audit, shown, audit.c.tenant_id == call.tenant_id)


@router.get("/admin/events")
def list_events(call: Caller, paging: Paged) -> Page[Event]:
    """The tenant's telemetry, the newest first."""
    with call.store.db.read() as db:
        # Given one value, PostgreSQL would drop the tenant from the order, and might then walk
        # `events_by_time` through all that other tenants have done since.
        of_tenant = events.c.tenant_id.in_([call.tenant_id] * 2)
        return paging.page(
            db, events, lambda row: Event(**event_of(row)), of_tenant, leading=(events.c.tenant_id,)
        )


@router.post("/operator/tenants", status_code=201)
def create_tenant(call: Caller, request: TenantRequest) -> NewTenant:
    with call.writing(lambda: str(row.id)) as db:
        row = accounts.add_tenant(db, request.name, request)
        key, secret = accounts.add_key(db, row.id, "admin", "admin")
        call.edited(request.name, after=request.model_dump(exclude={"name"}))
    return NewTenant(**_tenant(row).model_dump(), admin_key=NewKey(**_key(key), key=secret))


@router.get("/operator/tenants")
def list_tenants(call: Caller, paging: Paged) -> Page[Tenant]:
    with call.store.db.read() as db:
        return paging.page(db, tenants, _tenant)


@router.patch("/operator/tenants/{id}")
def change_quotas(call: Caller, id: str, quotas: Quotas) -> Tenant:
    """Those that are left out stay as they are."""
    with call.writing() as db:
        which, values = tenants.c.id == id, quotas.model_dump(exclude_unset=True)
        if not (ID.fullmatch(id) and (row := db.execute(tenants.select().where(which)).first())):
            raise not_found("tenant")
        call.edited(row.name, {key: getattr(row, key) for key in values}, values)
        change = tenants.update().where(which).returning(tenants)
        row = db.execute(change.values({"id": id} | values)).one()
    call.service.dispatcher.wake()
    return _tenant(row)


@router.get("/operator/flags")
def read_flags(call: Caller) -> Flags:
    with call.store.db.read() as db:
        return flags(db)


@router.patch("/operator/flags")
def change_flags(call: Caller, change: Flags) -> Flags:
    """Those that are left out stay as they are."""
    with call.writing() as db:
        changed = (before := flags(db)).model_copy(update=change.model_dump(exclude_unset=True))
        call.edited(None, before.model_dump(), changed.model_dump())
        set_fact(db, "flags", changed.model_dump())
    call.service.dispatcher.wake()
    return changed


def _key(row: Row) -> dict[str, Any]:
    times = {"created_at": moment(row.created), "revoked_at": moment(row.revoked)}
    return {"id": row.id, "name": row.name, "role": row.role, **times}


def _tenant(row: Row) -> Tenant:
    return Tenant(**row._asdict(), created_at=moment(row.created))
