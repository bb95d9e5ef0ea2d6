"""Tenants, their keys, and the sessions of browsers. A secret is stored only as its hash."""

import hashlib
import re
import secrets

import sqlalchemy as sa

from simcore.protocol import Quotas
from simcore.service.http_errors import HttpError
from simcore.service.store.database import DAY, Connection, Row, insert, now
from simcore.service.store.tables import keys, sessions, tenants

SESSION_DAYS = 7

_KEY = re.compile(r"simcore_[\w-]{43}")
_HOLDER = (
    sa.select(keys, tenants.c.name.label("tenant"), tenants.c.operator)
    .join(tenants)
    .where(keys.c.revoked.is_(None))
)
_HOLDER_OF_KEY = _HOLDER.where(keys.c.hash == sa.bindparam("hash"))


def add_tenant(connection: Connection, name: str, quotas: Quotas) -> Row:
    """The first is the operator's."""
    if connection.scalar(sa.select(tenants.c.id).where(tenants.c.name == name)):
        raise HttpError(409, "CONFLICT", f"There is a tenant named {name}.", "Choose another name.")
    first = connection.scalar(sa.select(tenants.c.id).limit(1)) is None
    limits = quotas.model_dump(include=set(Quotas.model_fields))
    return insert(connection, tenants, name=name, operator=first, **limits)


def add_key(connection: Connection, tenant_id: str, name: str, role: str) -> tuple[Row, str]:
    secret = f"simcore_{secrets.token_urlsafe(32)}"
    row = insert(connection, keys, tenant_id=tenant_id, name=name, role=role, hash=_hash(secret))
    return row, secret


def add_session(connection: Connection, key_id: str, *, is_link: bool = False) -> str:
    secret, days = secrets.token_urlsafe(32), 1 if is_link else SESSION_DAYS
    row = {"hash": _hash(secret), "key_id": key_id, "is_link": is_link}
    connection.execute(sessions.insert(), row | {"expires": now() + days * DAY})
    return secret


def end_session(connection: Connection, secret: str) -> None:
    connection.execute(sessions.delete().where(sessions.c.hash == _hash(secret)))


def holder_of_key(connection: Connection, secret: str) -> Row | None:
    """The key, with its `tenant`'s name and whether that is the `operator`."""
    return connection.execute(_HOLDER_OF_KEY, {"hash": _hash(secret)}).first()


def holder_of_session(connection: Connection, secret: str, *, is_link: bool = False) -> Row | None:
    """As `holder_of_key`. A session ends with its key."""
    valid = (
        sessions.c.hash == _hash(secret),
        sessions.c.is_link == is_link,
        sessions.c.expires > now(),
    )
    return connection.execute(_HOLDER.join(sessions).where(*valid)).first()


def operator_has_key(connection: Connection) -> bool:
    return bool(
        connection.execute(_HOLDER.where(tenants.c.operator, keys.c.role == "admin")).first()
    )


def without_keys(text: str) -> str:
    return _KEY.sub("simcore_...", text)


def _hash(secret: str) -> str:
    """Secrets are 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
