"""Warnings that a reader gives once, with the number of times that their cause occurred."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

from simcore.errors import CodedWarning


@dataclass(frozen=True)
class WarningKind:
    """`template` is a format string of `count` and the `params`."""

    code: str
    template: str
    params: tuple[tuple[str, object], ...] = ()

    def with_params(self, **params: object) -> Self:
        return replace(self, params=tuple(params.items()))

    def warning(self, count: int) -> CodedWarning:
        params = dict(self.params)
        if "{count" in self.template:
            params["count"] = int(count)
        return CodedWarning(self.code, self.template.format(**params), **params)


WarningCounts = Counter[WarningKind]


def counted_warnings(counts: WarningCounts) -> tuple[CodedWarning, ...]:
    return tuple(kind.warning(count) for kind, count in counts.items() if count)
