"""The client's errors: the service's error responses, and failures to reach the service."""

import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

from simcore.errors import SimcoreError, Violation
from simcore.protocol import Errors

# As a local command does for bad usage, or a file that it cannot read.
_EXIT_2 = {
    *("BAD_INPUT", "BAD_REQUEST", "UNREADABLE", "NOT_FOUND", "AMBIGUOUS"),
    *("UNAUTHENTICATED", "FORBIDDEN", "UNREACHABLE", "BAD_ANSWER"),
}
_GATEWAY = (502, 503, 504)


class ServiceError(SimcoreError):
    """`code` is that of the first violation. `status` is HTTP's, or None if none applies."""

    def __init__(
        self,
        violations: Sequence[Violation],
        status: int | None = None,
        request_id: str | None = None,
        retry_after_s: float | None = None,
    ) -> None:
        super().__init__(violations[0].message, violations[0].remediation)
        self.args = (list(violations), status, request_id, retry_after_s)
        self.status, self.request_id, self.retry_after_s = status, request_id, retry_after_s
        self.code = violations[0].code
        self.exit_status = 2 if self.code in _EXIT_2 else 1

    def __str__(self) -> str:
        lines = (f"{v.code}: {v.message}\n  {v.remediation}".rstrip() for v in self.violations)
        return "\n".join(lines)

    @property
    def violations(self) -> list[Violation]:
        return list(self.args[0])


def failure(code: str, message: str, remediation: str, **details: object) -> ServiceError:
    return ServiceError([Violation(code, message, details, remediation)])


def bad_answer(url: str, cause: str, status: int | None = None) -> ServiceError:
    message = f"{url} does not answer as a simcore service does: {cause}."
    fix = "Give the address that `simrun serve` printed."
    return ServiceError([Violation("BAD_ANSWER", message, {}, fix)], status)


def error_of(url: str, response: httpx.Response, body: bytes) -> ServiceError:
    """The error for an answer that is no success, whoever sent it."""
    status, wait_s = response.status_code, _seconds(response.headers.get("Retry-After", ""))
    with suppress(ValueError, IndexError):
        answer = Errors.model_validate_json(body)
        violations = [Violation(**problem.model_dump()) for problem in answer.errors]
        if status == 401:
            fix = "Check SIMCORE_API_KEY or the key that you gave, or ask an admin for a new one."
            violations = [Violation(v.code, v.message, v.details, fix) for v in violations]
        if status == 500:
            fix = f"Give the operator the request id {answer.request_id}."
            violations = [Violation(v.code, v.message, v.details, fix) for v in violations]
        return ServiceError(violations, status, answer.request_id, wait_s)
    if response.has_redirect_location:
        target = response.headers["Location"][:200]
        return bad_answer(url, f"it redirects to {target}, and the key does not follow", status)
    cause = f"{status} {httpx.codes.get_reason_phrase(status)}".strip()
    if status not in (413, 429, *_GATEWAY):
        return bad_answer(url, cause, status)
    code = {413: "TOO_LARGE", 429: "RATE_LIMITED"}.get(status, "UNREACHABLE")
    violation = Violation(code, f"A proxy at {url} answers {cause}.", {}, "Tell the operator.")
    return ServiceError([violation], status, None, wait_s)


def _seconds(retry_after: str) -> float | None:
    """Retry-After is a number of seconds, or a date."""
    with suppress(ValueError):
        return max(float(retry_after), 0) if math.isfinite(float(retry_after)) else None
    with suppress(ValueError, TypeError, OverflowError):
        return max((parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds(), 0)
    return None
