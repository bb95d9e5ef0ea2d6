"""Holds an upload against its tenant's storage quota before its body is read, and as it arrives."""

from collections import Counter
from dataclasses import dataclass

from simcore.service.http_errors import HttpError
from simcore.service.routes.calls import Call
from simcore.service.store.usage import Usage, usage
from simcore.units import format_size

_FORM_BYTES = 2**20  # the most that a form's boundaries and headers add to its files


@dataclass
class Reservation:
    """Room for one upload. Only the event loop grows and ends it, so it needs no lock."""

    tenant_id: str
    usage: Usage
    free_bytes: int
    under_way: Counter[str]  # the bytes of all uploads, by tenant
    size: int = 0

    def grow_to(self, size: int) -> None:
        if (more := size - self.size) <= 0:
            return
        if size > self.free_bytes:
            raise self.usage.quota_error(f"an upload of {format_size(size)} or more")
        if self.under_way[self.tenant_id] + more > self.free_bytes:
            message = "Other uploads under way take the rest of your tenant's storage quota."
            raise HttpError(429, "BUSY", message, "Try again when they end.", retry_after_s=5)
        self.under_way[self.tenant_id] += more
        self.size = size

    def end(self) -> None:
        self.under_way[self.tenant_id] -= self.size
        self.size = 0


def reserve(call: Call, idempotency_key: str | None) -> Reservation:
    with call.store.db.read() as db:
        used, earlier = usage(db, call.tenant_id), call.earlier(db, idempotency_key)
    free_bytes = used.free_bytes
    if earlier:  # a retry stores nothing, and must get its first answer though the quota is full
        free_bytes = max(free_bytes, earlier.body.get("size_bytes", 0) + _FORM_BYTES)
    return Reservation(call.tenant_id, used, free_bytes, call.service.uploading)
