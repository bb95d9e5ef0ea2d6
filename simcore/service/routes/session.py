"""A browser trades a key or a sign-in link for a cookie."""

from dataclasses import replace

from fastapi import APIRouter, Request, Response

from simcore.protocol import Session, SignIn
from simcore.service.http_errors import HttpError
from simcore.service.rate_limits import KeylessRates
from simcore.service.routes.auth import COOKIE, counted_call, csrf_token, unauthenticated
from simcore.service.routes.calls import Caller
from simcore.service.store import accounts

router = APIRouter(tags=["session"])
open_router = APIRouter(tags=["session"])


@open_router.post("/session", status_code=201)
async def sign_in(request: Request, response: Response, given: SignIn) -> Session:
    keyless: KeylessRates = request.app.state.service.keyless
    return await keyless.look_up(request, lambda: _sign_in(request, response, given))


def _sign_in(request: Request, response: Response, given: SignIn) -> Session:
    if request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
        message = "Another site may not sign you in."
        raise HttpError(403, "CSRF", message, "Open the service itself.")
    service, secret = request.app.state.service, given.key.strip()
    with service.store.db.read() as db:  # so that a stranger cannot make writers wait
        key = accounts.holder_of_key(db, secret)
        if not (holder := key or accounts.holder_of_session(db, secret, is_link=True)):
            raise unauthenticated()
    call = counted_call(service, request, holder, None)
    if holder.role == "metrics":
        message = "This key reads only /metrics."
        raise HttpError(403, "FORBIDDEN", message, "Ask an admin for a key.")
    with call.writing() as db:
        if not (key or accounts.holder_of_session(db, secret, is_link=True)):
            raise unauthenticated()  # the link was used meanwhile
        accounts.end_session(db, secret)
        cookie = accounts.add_session(db, holder.id)
    # A browser's Origin shows TLS also behind a proxy whose X-Forwarded-Proto is not believed.
    origin = request.headers.get("Origin", "")
    has_tls = request.url.scheme == "https" or origin.startswith("https:")
    response.set_cookie(
        COOKIE, cookie, max_age=accounts.SESSION_DAYS * 86_400, httponly=True, samesite="strict",
        secure=has_tls,
    )  # fmt: skip
    return read_session(replace(call, cookie=cookie))


@router.get("/session")
def read_session(call: Caller) -> Session:
    """Whose key or cookie this is."""
    facts = {key: getattr(call, key) for key in ("tenant", "key_name", "role", "operator")}
    return Session(
        **facts, csrf_token=call.cookie and csrf_token(call.store.artifacts, call.cookie)
    )


@router.delete("/session", status_code=204)
def sign_out(call: Caller, response: Response) -> None:
    with call.writing() as db:
        accounts.end_session(db, call.cookie or "")
    response.delete_cookie(COOKIE)
