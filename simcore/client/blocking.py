"""The blocking client: the methods of `AsyncClient`, over a wire that never suspends."""

import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Concatenate, ParamSpec, Self, TypeVar, Unpack

from simcore.client.access import Settings
from simcore.client.connection import Connection
from simcore.client.methods import AsyncClient
from simcore.client.transports import BlockingWire

P = ParamSpec("P")
T = TypeVar("T")


def _finish(work: Awaitable[T]) -> T:
    try:
        next(work.__await__())
    except StopIteration as end:
        value: T = end.value
        return value
    raise AssertionError("a blocking client's coroutine suspended")


def _call(
    method: Callable[Concatenate[AsyncClient, P], Awaitable[T]],
) -> "Callable[Concatenate[Client, P], T]":
    @functools.wraps(method)
    def call(client: "Client", /, *arguments: P.args, **named: P.kwargs) -> T:
        return _finish(method(client._inner, *arguments, **named))

    return call


def _each(
    method: Callable[Concatenate[AsyncClient, P], AsyncIterator[T]],
) -> "Callable[Concatenate[Client, P], Iterator[T]]":
    @functools.wraps(method)
    def each(client: "Client", /, *arguments: P.args, **named: P.kwargs) -> Iterator[T]:
        items = method(client._inner, *arguments, **named)
        while True:
            try:
                yield _finish(anext(items))
            except StopAsyncIteration:
                return

    return each


class _Inner(AsyncClient):
    def __init__(self, connection: Connection) -> None:
        self._api = connection


class Client:
    """`url` and `key` default to SIMCORE_URL and SIMCORE_API_KEY. Threads may share one."""

    def __init__(
        self, url: str | None = None, key: str | None = None, **settings: Unpack[Settings]
    ) -> None:
        self._inner = _Inner(Connection(BlockingWire, url, key, settings))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    close = _call(AsyncClient.close)
    whoami = _call(AsyncClient.whoami)
    presets = _call(AsyncClient.presets)

    create_pod = _call(AsyncClient.create_pod)
    get_pod = _call(AsyncClient.get_pod)
    pods = _each(AsyncClient.pods)
    update_pod = _call(AsyncClient.update_pod)
    delete_pod = _call(AsyncClient.delete_pod)
    validate_pod = _call(AsyncClient.validate_pod)

    create_model = _call(AsyncClient.create_model)
    get_model = _call(AsyncClient.get_model)
    models = _each(AsyncClient.models)
    update_model = _call(AsyncClient.update_model)
    delete_model = _call(AsyncClient.delete_model)

    upload_workload = _call(AsyncClient.upload_workload)
    get_workload = _call(AsyncClient.get_workload)
    workloads = _each(AsyncClient.workloads)
    delete_workload = _call(AsyncClient.delete_workload)

    submit = _call(AsyncClient.submit)
    validate_run = _call(AsyncClient.validate_run)
    get_run = _call(AsyncClient.get_run)
    runs = _each(AsyncClient.runs)
    find_run = _call(AsyncClient.find_run)
    update_run = _call(AsyncClient.update_run)
    watch = _each(AsyncClient.watch)
    wait = _call(AsyncClient.wait)
    cancel = _call(AsyncClient.cancel)
    delete_run = _call(AsyncClient.delete_run)
    logs = _each(AsyncClient.logs)
    events = _each(AsyncClient.events)

    result = _call(AsyncClient.result)
    compare = _call(AsyncClient.compare)
    report = _call(AsyncClient.report)
    artifacts = _call(AsyncClient.artifacts)
    download = _call(AsyncClient.download)

    create_key = _call(AsyncClient.create_key)
    api_keys = _each(AsyncClient.api_keys)
    revoke_key = _call(AsyncClient.revoke_key)
