"""The rate limit of requests with no valid key, by client address.

Users of a login node or a proxy share an address. So a key is always looked up, and the limit
applies only to requests that are refused anyway: it fails no valid key, page or health probe.
"""

import asyncio
import math
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import nullcontext
from typing import TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from simcore.service.http_errors import HttpError
from simcore.service.settings import BURST_S

T = TypeVar("T")

MOST_ADDRESSES = 4096  # past that, the one that has been quiet longest is forgotten


class KeylessRates:
    """A token bucket for each address. Only the event loop uses it, so it needs no lock."""

    def __init__(self, per_s: float) -> None:
        self.per_s = per_s
        self.buckets: OrderedDict[str | None, tuple[float, float]] = OrderedDict()  # left, and when
        self._one_at_a_time = asyncio.Lock()

    async def look_up(self, request: Request, check_key: Callable[[], T]) -> T:
        """Addresses past the limit share one thread and one database connection."""
        async with self._one_at_a_time if self._left(request) < 1 else nullcontext():
            return await run_in_threadpool(check_key)

    def count(self, request: Request) -> HttpError | None:
        """The refusal, if the request's address is past the limit."""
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
        left, then_s = self.buckets.get(address_of(request), (math.inf, 0))
        return min(left + (time.monotonic() - then_s) * self.per_s, max(self.per_s * BURST_S, 1))


def address_of(request: Request) -> str | None:
    return request.client.host[:100] if request.client else None
