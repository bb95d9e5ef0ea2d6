"""Everything that a user's input can cause. A message gives the place, the cause and the fix."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Violation:
    """One broken rule, as `--json` reports it."""

    code: str
    message: str
    details: dict[str, Any] = field(default_factory=dict)
    remediation: str = ""


class SimcoreError(Exception):
    """The base of every error that simcore raises on purpose."""

    code = "ERROR"
    exit_status = 1

    def __init__(self, message: str, remediation: str = "") -> None:
        super().__init__(message, remediation)
        self.message = message
        self.remediation = remediation

    def __str__(self) -> str:
        return f"{self.message}\n{self.remediation}".strip()

    @property
    def violations(self) -> list[Violation]:
        return [Violation(self.code, self.message, {}, self.remediation)]


class InputError(SimcoreError):
    """Bad usage, or a file that cannot be read or written."""

    code = "BAD_INPUT"
    exit_status = 2


class WorkloadError(SimcoreError):
    """A workload that was read but makes no sense, such as one with a cycle."""

    code = "MALFORMED_WORKLOAD"


class MeasurementError(SimcoreError):
    """Measurements that were read but cannot calibrate the pod."""

    code = "UNUSABLE_MEASUREMENTS"


class LimitError(SimcoreError):
    """A job past one of the stated limits."""

    code = "LIMIT_EXCEEDED"


class MemoryLimitError(LimitError, MemoryError):
    """A job that needs more memory than this machine lets it have."""


class TimeLimitError(LimitError):
    """A job that would take more real time than it may."""


class DeadlockError(SimcoreError):
    """A run in which every unfinished rank waits for another."""

    code = "DEADLOCK"


class ProcessError(SimcoreError):
    """One of the processes of an MPI run failed or was killed."""

    code = "PROCESS_FAILED"


class ValidationError(SimcoreError):
    """A pod or mapping that breaks `VAL_*` rules; `violations` lists them all."""

    def __init__(self, violations: Sequence[Violation]) -> None:
        super().__init__("\n".join(f"{v.code}: {v.message}\n  {v.remediation}" for v in violations))
        self.args = (list(violations),)

    @property
    def violations(self) -> list[Violation]:
        return list(self.args[0])
