"""The bytes of artifacts that each tenant stores, and its quota of them."""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from simcore.service.http_errors import HttpError
from simcore.service.store.artifact_cleanup import unnamed
from simcore.service.store.artifact_store import Blob
from simcore.service.store.database import Connection
from simcore.service.store.tables import runs, tenants, workloads
from simcore.units import format_size

FREE_ROOM = "Delete runs or workloads, or ask the operator to raise max_storage_bytes."

_OWNERS = runs, workloads  # the tables whose rows have artifacts
_USAGE = sa.select(tenants.c.stored_bytes, tenants.c.max_storage_bytes).where(
    tenants.c.id == sa.bindparam("id")
)


class Usage(NamedTuple):
    stored_bytes: int
    max_storage_bytes: int

    @property
    def free_bytes(self) -> int:
        return self.max_storage_bytes - self.stored_bytes

    def quota_error(self, what: str) -> HttpError:
        """A 4xx, since it is no fault of the service's, and no 429, since waiting does not help."""
        stored, most = map(format_size, self)
        message = f"There is no room for {what}: your tenant stores {stored}, and may store {most}."
        facts = {"limit": self.max_storage_bytes, "stored_bytes": self.stored_bytes}
        return HttpError(413, "STORAGE_QUOTA", message, FREE_ROOM, **facts)


def usage(connection: Connection, tenant_id: str) -> Usage:
    return Usage(*connection.execute(_USAGE, {"id": tenant_id}).one())


def count(connection: Connection, owner_id: str, blobs: Iterable[Blob], sign: int) -> None:
    """Call this before rows are added (1), or after they are deleted (-1). A file counts once."""
    sizes = {blob.address: blob.size for blob in blobs}
    if change := sign * sum(sizes[address] for address in unnamed(connection, sizes)):
        tenant = sa.union(*(sa.select(t.c.tenant_id).where(t.c.id == owner_id) for t in _OWNERS))
        update = tenants.update().where(tenants.c.id.in_(tenant))
        connection.execute(update.values(stored_bytes=tenants.c.stored_bytes + change))
