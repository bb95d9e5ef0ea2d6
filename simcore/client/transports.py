"""Blocking and asynchronous HTTP transports. All else is written once, as coroutines."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, TypeVar

import httpx

T = TypeVar("T")
Sink = Callable[[bytes], object]


class AsyncTransport:
    def __init__(self, **options: Any) -> None:
        self.http = httpx.AsyncClient(**options)

    async def exchange(
        self, request: httpx.Request, sink_for: Callable[[httpx.Response], Sink]
    ) -> httpx.Response:
        response = await self.http.send(request, stream=True)
        try:
            sink = sink_for(response)
            async for piece in response.aiter_bytes():
                sink(piece)
        finally:
            await response.aclose()
        return response

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def run_blocking(self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)

    async def close(self) -> None:
        await self.http.aclose()


class BlockingTransport:
    """Its coroutines never suspend, so they need no event loop and disturb none."""

    def __init__(self, **options: Any) -> None:
        self.http = httpx.Client(**options)

    async def exchange(
        self, request: httpx.Request, sink_for: Callable[[httpx.Response], Sink]
    ) -> httpx.Response:
        response = self.http.send(request, stream=True)
        try:
            sink = sink_for(response)
            for piece in response.iter_bytes():
                sink(piece)
        finally:
            response.close()
        return response

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def run_blocking(self, work: Callable[[], T]) -> T:
        return work()

    async def close(self) -> None:
        self.http.close()
