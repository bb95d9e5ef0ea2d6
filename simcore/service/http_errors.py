"""Errors that have an HTTP status."""

from typing import Any

from simcore.errors import SimcoreError, Violation


class HttpError(SimcoreError):
    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        remediation: str = "",
        *,
        retry_after_s: int | None = None,
        **details: Any,
    ) -> None:
        super().__init__(message, remediation)
        self.status, self.code = status, code
        self.retry_after_s, self.details = retry_after_s, details

    @property
    def violations(self) -> list[Violation]:
        return [Violation(self.code, self.message, self.details, self.remediation)]


def bad_request(message: str, remediation: str, **details: Any) -> HttpError:
    return HttpError(422, "BAD_REQUEST", message, remediation, **details)


def not_found(noun: str) -> HttpError:
    """The same words whether the thing is another tenant's or does not exist."""
    return HttpError(404, "NOT_FOUND", f"There is no such {noun}.", "Check the id.")


def disk_full() -> HttpError:
    fix = "Ask the operator to free some space, and try again."
    return HttpError(507, "DISK_FULL", "The service's disk is full.", fix)
