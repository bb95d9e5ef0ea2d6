"""One request to the service, sent again for as long as that is asked for and safe."""

import json
import random
import ssl
import time
import uuid
from collections.abc import AsyncIterator, Callable
from functools import cache
from typing import Any, TypeVar

import h11
import httpx
import pydantic

from simcore import __version__
from simcore.client.access import ClientSettings, http_options
from simcore.client.errors import ServiceError, bad_answer, error_of, failure
from simcore.client.transports import AsyncTransport, BlockingTransport, Sink
from simcore.errors import InputError, option
from simcore.protocol import Page

T = TypeVar("T")

_CONNECT_S, _TIMEOUT_S, _RETRY_S = 10, 60, 60
_SLOW = 10  # times the timeout, where the service reads a trace or draws a report
_FIRST_CONTACT_S = 2  # until then, silence more likely means a wrong address than a restart
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.2, 5
_ANSWER_BYTES, _ERROR_BYTES = 2**30, 2**22
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class Connection:
    def __init__(
        self,
        transport: type[AsyncTransport | BlockingTransport],
        url: str | None,
        key: str | None,
        settings: ClientSettings,
    ) -> None:
        if unknown := sorted(settings.keys() - ClientSettings.__optional_keys__):
            raise TypeError(f"a client takes no argument {unknown[0]!r}")
        options = http_options(url, key, settings)
        options["headers"]["User-Agent"] = f"simcore/{__version__}"
        try:
            self.transport = transport(**options)
        except (ImportError, ValueError, httpx.InvalidURL) as error:
            fix = "Correct https_proxy and all_proxy, or unset them."
            raise InputError(f"The proxy cannot be used: {error}", fix) from None
        self.url, self._settings, self._reached = str(options["base_url"]), settings, False

    async def ask(self, shape: type[T], method: str, path: str, **more: Any) -> T:
        body = await self.send(method, path, **more)
        try:
            answer: T = _adapter(shape).validate_json(body)  # type: ignore[arg-type]
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            cause = f"{'.'.join(map(str, first['loc'])) or 'its answer'}: {first['msg']}"
            raise bad_answer(self.url, cause) from None
        return answer

    async def create(self, shape: type[T], path: str, key: str | None, **more: Any) -> T:
        """Every try has one Idempotency-Key, so together they make one thing."""
        headers = {"Idempotency-Key": key or str(uuid.uuid4())}
        return await self.ask(shape, "POST", path, headers=headers, **more)

    async def pages(self, shape: type[Page[T]], path: str, **query: Any) -> AsyncIterator[T]:
        """Each page is asked for when it is needed."""
        cursor = None
        while True:
            page = await self.ask(shape, "GET", path, query=query | {"cursor": cursor})
            for item in page.items:
                yield item
            if page.next_cursor in (None, cursor):
                return
            cursor = page.next_cursor

    async def send(
        self,
        method: str,
        path: str,
        *,
        query: dict[str, Any] | None = None,
        data: object = None,
        slow: bool = False,
        repeatable: bool = True,
        open_sink: Callable[[], Sink] | None = None,
        **more: Any,
    ) -> bytes:
        """The body, unless `open_sink` is given: each try then writes it to a fresh sink.

        What is not `repeatable` is sent again only if it cannot have taken effect.
        """
        timeout_s = self._settings.get("timeout_s", _TIMEOUT_S) * (_SLOW if slow else 1)
        more["timeout"] = httpx.Timeout(timeout_s, connect=min(timeout_s, _CONNECT_S))
        more["params"] = {name: value for name, value in (query or {}).items() if value is not None}
        if data is not None:  # httpx would refuse a NaN, which is for validation to name
            more["content"] = json.dumps(data)
            more["headers"] = more.get("headers", {}) | {"Content-Type": "application/json"}
        try:
            request = self.transport.http.build_request(method, f"/v1{path}", **more)
        except (UnicodeError, httpx.InvalidURL):
            raise InputError("A name is too long, or is no valid text.", "Check it.") from None
        failed_at, pause_s, maybe_done = None, _FIRST_PAUSE_S, False
        while True:
            try:
                return await self._once(request, open_sink)
            except httpx.RequestError as lost:
                error, again = self._unreachable(lost), _tls_error(lost) is None
                maybe_done |= not isinstance(lost, _NEVER_SENT)
            except h11.LocalProtocolError:  # the body was not of the length that was announced
                message = "The file changed while it was being sent."
                raise InputError(message, "Wait until it is written, and try again.") from None
            except ServiceError as refused:
                if method == "DELETE" and maybe_done and refused.code == "NOT_FOUND":
                    return b""
                error, again = refused, refused.status in (429, 502, 503, 504)
                maybe_done |= refused.status != 429
            now_s = time.monotonic()
            failed_at = failed_at or now_s
            wait_s = max(error.retry_after_s or 0, pause_s) + random.uniform(0, pause_s / 2)
            again &= now_s + wait_s <= failed_at + self._retry_limit_s()
            if not again or (maybe_done and not repeatable):
                raise error
            if self._reached and (on_retry := self._settings.get("on_retry")):
                on_retry(error, wait_s)
            await self.transport.sleep(wait_s)
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)

    def _retry_limit_s(self) -> float:
        limit_s = self._settings.get("retry_s", _RETRY_S)
        return limit_s if self._reached else min(limit_s, _FIRST_CONTACT_S)

    async def _once(self, request: httpx.Request, open_sink: Callable[[], Sink] | None) -> bytes:
        body = bytearray()

        def sink_for(response: httpx.Response) -> Sink:
            def keep(piece: bytes) -> None:
                body.extend(piece)
                if len(body) > (_ANSWER_BYTES if response.is_success else _ERROR_BYTES):
                    raise bad_answer(self.url, "its answer is too long")

            self._reached = True
            return open_sink() if open_sink and response.is_success else keep

        response = await self.transport.exchange(request, sink_for)
        if not response.is_success:
            raise error_of(self.url, response, bytes(body))
        if request.method == "DELETE" and response.status_code != 204:
            raise bad_answer(self.url, "it did not confirm the deletion", response.status_code)
        return bytes(body)

    def _unreachable(self, lost: httpx.RequestError) -> ServiceError:
        cause = "it took too long" if isinstance(lost, httpx.TimeoutException) else str(lost)
        fix = f"Check that `simrun serve` is running there, and {option('url')} or SIMCORE_URL."
        if isinstance(tls := _tls_error(lost), ssl.SSLCertVerificationError):
            cause = f"its certificate is not trusted: {tls.verify_message}"
            ca_file = option("ca_file")
            fix = f"Check the host's name. For a private CA, give {ca_file} or SIMCORE_CA_FILE."
        elif tls:
            fix = "Check that the service has TLS; without it, its URL starts with http://."
        cause = cause.rstrip(".")[:200] or "the connection was lost"
        return failure("UNREACHABLE", f"{self.url} cannot be reached: {cause}.", fix)


def _tls_error(error: BaseException | None) -> BaseException | None:
    """The handshake's, if that failed. Another try would fail too."""
    if error is None or type(error) in (ssl.SSLError, ssl.SSLCertVerificationError):
        return error
    return _tls_error(error.__cause__ or error.__context__)


@cache
def _adapter(shape: type[Any]) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(shape)
