"""Turns any exception into an error response of the one documented shape."""

import json
import logging
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse

from simcore.errors import SimcoreError, ValidationError, Violation
from simcore.service.http_errors import HttpError, bad_request, disk_full
from simcore.service.routes.request_validation import too_deep
from simcore.service.store.database import is_full

_MOST_PROBLEMS = 50
_UNION_PREFIXES = ("literal[", "list[")  # pydantic puts these into a field's path
_FIXES = {  # by pydantic's type of error
    "missing": "Give it.",
    "extra_forbidden": "Leave it out. /openapi.json lists the keys.",
    "value_error": "Type something.",
    "string_too_short": "Type something.",
    "string_too_long": "Shorten it.",
    "string_pattern_mismatch": "Use only the characters that it allows.",
    "int_type": "Give a whole number.",
    "int_parsing": "Give a whole number.",
    "float_parsing": "Give a number.",
}
_ROUTING_ERRORS = {
    404: ("NOT_FOUND", "There is no such route.", "/openapi.json lists them."),
    405: ("METHOD_NOT_ALLOWED", "This route does not take that method.", "See /openapi.json."),
}


class AsciiJsonResponse(JSONResponse):
    """In ASCII, so that no text that a user sent can fail to encode."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


def answer(error: Exception, request_id: str) -> AsciiJsonResponse:
    failure = _as_simcore_error(error, request_id)
    status, headers = 422, dict(getattr(error, "headers", None) or {})
    if isinstance(failure, HttpError):
        status = failure.status
        headers |= {"Retry-After": str(failure.retry_after_s)} if failure.retry_after_s else {}
        headers |= {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    errors = list(map(asdict, failure.violations[:_MOST_PROBLEMS]))
    return AsciiJsonResponse({"errors": errors, "request_id": request_id}, status, headers)


def _as_simcore_error(error: BaseException, request_id: str) -> SimcoreError:
    if isinstance(error, HTTPException) and error.__cause__:
        error = _while_reading(error.__cause__)
    if isinstance(error, ClientDisconnect):  # nobody reads this, but it is no failure of ours
        return HttpError(400, "BAD_REQUEST", "The connection closed before the body was whole.")
    if isinstance(error, SimcoreError):
        return error
    if isinstance(error, RequestValidationError):
        return ValidationError([_violation(invalid) for invalid in error.errors()[:_MOST_PROBLEMS]])
    if isinstance(error, HTTPException):
        other = "BAD_REQUEST", f"The body cannot be read: {error.detail}", "See /openapi.json."
        return HttpError(error.status_code, *_ROUTING_ERRORS.get(error.status_code, other))
    if is_full(error):
        return disk_full()
    logging.getLogger("simcore").error("Request %s failed.", request_id, exc_info=error)
    if isinstance(error, sa.exc.OperationalError | sa.exc.TimeoutError):
        message = "The database does not answer."
        return HttpError(503, "UNAVAILABLE", message, "Try again shortly.", retry_after_s=5)
    fix = "Give the operator this request_id."
    return HttpError(500, "INTERNAL", "The service failed at this request.", fix)


def _while_reading(error: BaseException) -> BaseException:
    """FastAPI reports each of these only as a body that it could not parse."""
    if isinstance(error, RecursionError):
        return too_deep()
    if isinstance(error, UnicodeError):
        return bad_request("The body is not UTF-8.", "Send JSON in UTF-8.")
    if isinstance(error, ValueError):
        return bad_request("A number in the body has too many digits.", "Check it.")
    return error


def _violation(error: dict[str, Any]) -> Violation:
    where, *path = (part for part in error["loc"] if not str(part).startswith(_UNION_PREFIXES))
    field, cause = ".".join(str(part)[:100] for part in path), error["msg"]
    if error["type"] == "json_invalid":
        field, cause = "", f"it is no JSON, at character {field}: {error['ctx']['error']}"
    elif not path and isinstance(error.get("input"), bytes):
        cause = "it must be sent as Content-Type: application/json"
    cause = cause.removeprefix("Value error, ")
    if error["type"] == "string_pattern_mismatch" and r"\x1f" in cause:
        cause = "it holds a tab, a line break or another control character"
    fix = _FIXES.get(error["type"], "Correct its value.") if field else "See /openapi.json."
    message = f"{field or f'The {where}'}: {cause[:1].lower()}{cause[1:]}."
    return Violation("BAD_REQUEST", message, {"field": field, "in": where}, fix)
