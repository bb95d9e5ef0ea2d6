"""Token buckets that limit requests: by tenant, and by address for those with no valid key."""

import asyncio
import math
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import nullcontext
from typing import TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from simcore.service.http_errors import HttpError

T = TypeVar("T")

BURST_S = 10  # a bucket holds so many seconds' worth of requests
MOST_ADDRESSES = 4096  # past that, the one that has been quiet longest is forgotten


_Bucket = tuple[float, float]  # the requests left, and when


class TenantRates:
    """A bucket for each tenant."""

    def __init__(self, per_s: float) -> None:
        self.per_s = per_s
        self._buckets: dict[str, _Bucket] = {}
        self._announced_s: dict[str, float] = {}
        self._lock = threading.Lock()

    def count(self, tenant_id: str) -> float | None:
        """The seconds to wait, if the tenant is past the limit."""
        with self._lock:
            left = _refilled(self._buckets.get(tenant_id), self.per_s)
            self._buckets[tenant_id] = left - (left >= 1), time.monotonic()
        return None if left >= 1 else (1 - left) / self.per_s

    def event_is_due(self, tenant_id: str) -> bool:
        """Once a minute, or a flood of requests would be a flood of writes."""
        with self._lock:
            if due := time.monotonic() > self._announced_s.get(tenant_id, -math.inf) + 60:
                self._announced_s[tenant_id] = time.monotonic()
        return due


class KeylessRates:
    """A bucket for each address. Only the event loop uses the buckets, so they need no lock.

    Users of a login node or a proxy share an address. So a key is always looked up, and the limit
    applies only to requests that are refused anyway: it fails no valid key, page or health probe.
    """

    def __init__(self, per_s: float) -> None:
        self.per_s = per_s
        self.buckets: OrderedDict[str | None, _Bucket] = OrderedDict()
        self._one_at_a_time = asyncio.Lock()

    async def look_up(self, request: Request, check_key: Callable[[], T]) -> T:
        """Addresses past the limit share one thread and one database connection."""
        async with self._one_at_a_time if self._left(request) < 1 else nullcontext():
            return await run_in_threadpool(check_key)

    def count(self, request: Request) -> HttpError | None:
        """The error, if the request's address is past the limit."""
        address, left = address_of(request), self._left(request)
        self.buckets[address] = left - (left >= 1), time.monotonic()
        self.buckets.move_to_end(address)
        if len(self.buckets) > MOST_ADDRESSES:
            self.buckets.popitem(last=False)
        if left >= 1:
            return None
        message = f"An address may send {self.per_s:g} requests a second with no valid key."
        return HttpError(
            429, "RATE_LIMITED", message, "Send a valid key: this limit does not apply to one.",
            retry_after_s=math.ceil((1 - left) / self.per_s), limit=self.per_s, reason="no_key",
        )  # fmt: skip

    def _left(self, request: Request) -> float:
        return _refilled(self.buckets.get(address_of(request)), self.per_s)


def _refilled(bucket: _Bucket | None, per_s: float) -> float:
    """The requests that a bucket holds now. A new bucket is full."""
    left, then_s = bucket or (math.inf, 0)
    return min(left + (time.monotonic() - then_s) * per_s, max(per_s * BURST_S, 1))


def address_of(request: Request) -> str | None:
    return request.client.host[:100] if request.client else None
