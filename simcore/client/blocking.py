"""The blocking client: the methods of `AsyncClient`, over a transport that never suspends."""

import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Concatenate, ParamSpec, Self, TypeVar, Unpack

from simcore.client.access import ClientSettings
from simcore.client.async_client import AsyncClient
from simcore.client.transports import BlockingTransport

P = ParamSpec("P")
T = TypeVar("T")


def _finish(work: Awaitable[T]) -> T:
    try:
        next(work.__await__())
    except StopIteration as end:
        value: T = end.value
        return value
    raise AssertionError("a blocking client's coroutine suspended")


def _blocking(
    method: Callable[Concatenate[AsyncClient, P], Awaitable[T]],
) -> "Callable[Concatenate[Client, P], T]":
    @functools.wraps(method)
    def call(client: "Client", /, *arguments: P.args, **named: P.kwargs) -> T:
        return _finish(method(client._inner, *arguments, **named))

    return call


def _iterating(
    method: Callable[Concatenate[AsyncClient, P], AsyncIterator[T]],
) -> "Callable[Concatenate[Client, P], Iterator[T]]":
    @functools.wraps(method)
    def iterate(client: "Client", /, *arguments: P.args, **named: P.kwargs) -> Iterator[T]:
        items = method(client._inner, *arguments, **named)
        while True:
            try:
                yield _finish(anext(items))
            except StopAsyncIteration:
                return

    return iterate


class _NeverSuspending(AsyncClient):
    _transport = BlockingTransport


class Client:
    """`url` and `key` default to SIMCORE_URL and SIMCORE_API_KEY. Threads may share one."""

    def __init__(
        self, url: str | None = None, key: str | None = None, **settings: Unpack[ClientSettings]
    ) -> None:
        self._inner = _NeverSuspending(url, key, **settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    close = _blocking(AsyncClient.close)
    whoami = _blocking(AsyncClient.whoami)
    presets = _blocking(AsyncClient.presets)

    create_pod = _blocking(AsyncClient.create_pod)
    get_pod = _blocking(AsyncClient.get_pod)
    pods = _iterating(AsyncClient.pods)
    update_pod = _blocking(AsyncClient.update_pod)
    delete_pod = _blocking(AsyncClient.delete_pod)
    validate_pod = _blocking(AsyncClient.validate_pod)

    create_model = _blocking(AsyncClient.create_model)
    get_model = _blocking(AsyncClient.get_model)
    models = _iterating(AsyncClient.models)
    update_model = _blocking(AsyncClient.update_model)
    delete_model = _blocking(AsyncClient.delete_model)

    upload_workload = _blocking(AsyncClient.upload_workload)
    get_workload = _blocking(AsyncClient.get_workload)
    workloads = _iterating(AsyncClient.workloads)
    rename_workload = _blocking(AsyncClient.rename_workload)
    delete_workload = _blocking(AsyncClient.delete_workload)

    submit = _blocking(AsyncClient.submit)
    validate_run = _blocking(AsyncClient.validate_run)
    get_run = _blocking(AsyncClient.get_run)
    runs = _iterating(AsyncClient.runs)
    find_run = _blocking(AsyncClient.find_run)
    update_run = _blocking(AsyncClient.update_run)
    watch = _iterating(AsyncClient.watch)
    wait = _blocking(AsyncClient.wait)
    cancel = _blocking(AsyncClient.cancel)
    delete_run = _blocking(AsyncClient.delete_run)
    logs = _iterating(AsyncClient.logs)
    events = _iterating(AsyncClient.events)
    points = _blocking(AsyncClient.points)

    result = _blocking(AsyncClient.result)
    compare = _blocking(AsyncClient.compare)
    report = _blocking(AsyncClient.report)
    artifacts = _blocking(AsyncClient.artifacts)
    download = _blocking(AsyncClient.download)

    create_key = _blocking(AsyncClient.create_key)
    api_keys = _iterating(AsyncClient.api_keys)
    revoke_key = _blocking(AsyncClient.revoke_key)
