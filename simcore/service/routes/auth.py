"""Middleware for authentication, roles, rate limits and the size of a request's body.

The checks go by the path and precede any reading of the body, so a new route is closed by default.
"""

import hmac
import math
import re
import time
import uuid
from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from simcore.errors import spelling_options
from simcore.protocol import as_request_field
from simcore.service.context import Service
from simcore.service.http_errors import HttpError
from simcore.service.rate_limits import address_of
from simcore.service.routes import errors, uploads
from simcore.service.routes.calls import Call
from simcore.service.store import accounts
from simcore.service.store.artifact_store import ArtifactStore
from simcore.service.store.database import Row
from simcore.units import format_size

COOKIE = "simcore_session"
ROLES = ("metrics", "viewer", "editor", "admin", "operator")

_GUARDED = re.compile(r"/(v1|metrics)(/|$)")
_OPEN = ("POST", "/v1/session")
_UPLOAD = ("POST", "/v1/workloads")
_READS = ("GET", "HEAD")
_CHANGES_NOTHING = re.compile(r"/v1/(session|.*/validate|scaleup/pods/sketch)")
_BODY_BYTES, _RUN_BYTES = 2**19, 2**24
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def role_needed(method: str, path: str) -> str:
    if path.startswith(("/v1/operator", "/metrics")):
        return "operator"
    if path.startswith("/v1/admin"):
        return "admin"
    reads = method in _READS or (method == "POST" and _CHANGES_NOTHING.fullmatch(path))
    return "viewer" if reads or path == "/v1/session" else "editor"


def csrf_token(artifact_store: ArtifactStore, cookie: str) -> str:
    return artifact_store.derive(b"csrf", cookie.encode()).hex()


class AuthMiddleware:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app, self.service, self.store = app, service, service.store

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
        else:
            with spelling_options(as_request_field):  # the thread pool copies a request's context
                await self._handle(scope, receive, send)

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, begun_s, status = Request(scope), time.perf_counter(), 0
        request.state.request_id = request_id = str(uuid.uuid4())
        request.state.has_key = False
        claimed, reservation = self.store.artifacts.begin_claims(), None

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                for name, value in (_HEADERS | {"X-Request-Id": request_id}).items():
                    headers.setdefault(name, value)
                # Not in `finally`: the thread of a cancelled request may yet add the files' rows.
                if claimed:
                    await run_in_threadpool(self.store.artifacts.release, claimed)
                if reservation:
                    reservation.end()
            await send(message)

        try:
            if _GUARDED.match(scope["path"]) and (request.method, scope["path"]) != _OPEN:
                admit = partial(self._admit, request)
                request.state.call = await self.service.keyless.look_up(request, admit)
            if (request.method, scope["path"]) == _UPLOAD:
                key = request.headers.get("Idempotency-Key")
                reservation = await run_in_threadpool(uploads.reserve, request.state.call, key)
            await self.app(scope, self._limited(request, receive, reservation), sending)
        except Exception as error:
            if status:
                raise
            request.state.error_code = getattr(error, "code", None)
            await (await error_response(request, error))(scope, receive, sending)
        finally:
            for observe in self.service.observers:
                observe(request, status, time.perf_counter() - begun_s)

    def _admit(self, request: Request) -> Call:
        key, cookie = self._identify(request)
        method, path = request.method, request.scope["path"]
        call = counted_call(self.service, request, key, cookie)
        needed, error = role_needed(method, path), None
        if path == "/metrics" and key.operator:  # so that a scraper's key can read nothing else
            needed = "metrics"
        if ROLES.index(needed) > ROLES.index("operator" if call.operator else call.role):
            message = f"This needs the {needed} role, and the key's is {call.role}."
            error = HttpError(403, "FORBIDDEN", message, "Ask an admin for such a key.")
        elif cookie and method not in _READS:
            given = request.headers.get("X-CSRF-Token", "").encode()
            if not hmac.compare_digest(given, csrf_token(self.store.artifacts, cookie).encode()):
                message = "X-CSRF-Token is missing or wrong."
                error = HttpError(403, "CSRF", message, "Reload the page.")
        if error:
            with self.store.db.write() as connection:
                call.audit(connection, method, call.path, "denied")
            raise error
        return call

    def _identify(self, request: Request) -> tuple[Row, str | None]:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        by_key, key = scheme.lower() == "bearer", None  # a proxy may have a scheme of its own
        cookie = None if by_key else request.cookies.get(COOKIE)
        with self.store.db.read() as connection:
            if by_key:
                key = accounts.holder_of_key(connection, secret.strip())
            elif cookie:
                key = accounts.holder_of_session(connection, cookie)
        if key is None:
            raise unauthenticated()
        return key, cookie

    def _limited(
        self, request: Request, receive: Receive, reservation: uploads.Reservation | None
    ) -> Receive:
        path, most = request.scope["path"], _BODY_BYTES
        if path == "/v1/workloads":
            most = self.store.settings.upload_limit_bytes
        elif path.startswith("/v1/runs"):
            most = _RUN_BYTES
        message = f"The body is larger than {format_size(most)}, the limit for this route."
        error = HttpError(413, "TOO_LARGE", message, "Send less, or compress a trace.", limit=most)
        received = 0

        def check(size: int) -> None:
            if size > most:
                raise error
            if reservation:
                reservation.grow_to(size)

        check(int(request.headers.get("Content-Length", 0)))

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            check(received := received + len(message.get("body", b"")))
            return message

        return counting


def counted_call(service: Service, request: Request, key: Row, cookie: str | None) -> Call:
    """Raises if the key's tenant is past its rate."""
    request.state.has_key = True
    path = accounts.without_keys(request.scope["path"])  # a key may be mistaken for its id
    call = Call(
        service=service,
        tenant_id=key.tenant_id,
        tenant=key.tenant,
        key_id=key.id,
        key_name=key.name,
        role=key.role,
        operator=key.operator and key.role == "admin",
        request_id=request.state.request_id,
        address=address_of(request),
        method=request.method,
        path=path[:300].encode("unicode_escape").decode(),
        cookie=cookie,
    )
    rates = service.rates
    if (wait_s := rates.count(call.tenant_id)) is not None:
        message = f"Your tenant may send {rates.per_s:g} requests a second."
        announce = rates.event_is_due(call.tenant_id)
        raise too_many(call, "request_rate", rates.per_s, message, wait_s, announce=announce)
    return call


async def error_response(request: Request, error: Exception) -> errors.AsciiJsonResponse:
    """The answer to any failure. One with no valid key counts against its address."""
    answer = errors.answer(error, request.state.request_id)
    keyless = answer.status_code < 500 and not request.state.has_key
    if keyless and (limited := request.app.state.service.keyless.count(request)):
        return errors.answer(limited, request.state.request_id)
    return answer


def unauthenticated() -> HttpError:
    fix = "Send a valid key as `Authorization: Bearer KEY`, or sign in again."
    return HttpError(401, "UNAUTHENTICATED", "The key is missing, unknown or revoked.", fix)


def too_many(
    call: Call, reason: str, limit: float, message: str, wait_s: float, *, announce: bool = True
) -> HttpError:
    facts = {"limit": limit, "reason": reason}
    wait_s = math.ceil(wait_s)
    if announce:
        with call.store.db.write() as connection:
            more = {"tenant_id": call.tenant_id, "retry_after_s": wait_s}
            call.emit(connection, "rate_limited", message, **facts, **more)
    fix = f"Try again in {wait_s} s."
    return HttpError(429, "RATE_LIMITED", message, fix, retry_after_s=wait_s, **facts)
