"""Errors and warnings, each with a code. A message gives the place, the cause and the fix."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Self

Spelling = Callable[[str, object], str]


def as_argument(name: str, value: object) -> str:
    """An option as Python's functions take it."""
    return f"`{name}`" if value is None else f"`{name}={value!r}`"


_spelling: ContextVar[Spelling] = ContextVar("spelling", default=as_argument)


def option(name: str, value: object = None) -> str:
    """An option for a message, as the caller writes it. `name` is that of the Python argument."""
    return _spelling.get()(name, value)


@contextmanager
def spelling_options(spelling: Spelling) -> Iterator[None]:
    """For a front end, such as the command line, that writes options in its own way."""
    token = _spelling.set(spelling)
    try:
        yield
    finally:
        _spelling.reset(token)


class CodedWarning(str):
    """A warning's sentence. Programs go by its `code` and `params`, which are plain JSON."""

    code: str
    params: dict[str, Any]

    def __new__(cls, code: str, text: str, /, **params: Any) -> Self:
        warning = super().__new__(cls, text)
        warning.code, warning.params = code, params
        return warning

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        return self.code, str(self)


def warnings_json(warnings: Iterable[CodedWarning]) -> dict[str, list[Any]]:
    """The two keys of a JSON document: the sentences, and their codes in the same order."""
    every = list(warnings)
    codes = [{"code": warning.code, "params": warning.params} for warning in every]
    return {"warnings": list(map(str, every)), "warning_codes": codes}


def read_warnings(document: dict[str, Any]) -> tuple[CodedWarning, ...]:
    """The reverse. What 0.1.0 stored has no codes, and gets `UNCODED`."""
    texts = document["warnings"]
    codes = document.get("warning_codes") or [{"code": "UNCODED", "params": {}}] * len(texts)
    return tuple(
        CodedWarning(coded["code"], text, **coded["params"])
        for text, coded in zip(texts, codes, strict=True)
    )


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


class NoLayoutError(SimcoreError):
    """A model that fits a pod's GPUs in no layout."""

    code = "NO_LAYOUT_FITS"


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
    errno: int | None = None  # of the failure, where the system gave one


class ValidationError(SimcoreError):
    """A pod or mapping that breaks `VAL_*` rules; `violations` lists them all."""

    def __init__(self, violations: Sequence[Violation]) -> None:
        super().__init__("\n".join(f"{v.code}: {v.message}\n  {v.remediation}" for v in violations))
        self.args = (list(violations),)

    @property
    def violations(self) -> list[Violation]:
        return list(self.args[0])
