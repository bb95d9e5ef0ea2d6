"""Lists of names in messages, and warnings that hold for many nodes or jobs."""

from collections.abc import Iterable

from simcore.errors import CodedWarning

_MOST_NAMED = 3


def listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    first, more = ", ".join(distinct[:_MOST_NAMED]), len(distinct) - _MOST_NAMED
    return f"{first} and {more:,} more" if more > 0 else first


class GroupedWarnings:
    """Gives each warning once, after the names of the nodes or jobs that it is about.

    The names become the parameter `param`. `noun`, such as `Node`, stands before them.
    """

    def __init__(self, param: str, noun: str = "") -> None:
        self._param, self._noun = param, noun
        self._names: dict[CodedWarning, dict[str, None]] = {}

    def __contains__(self, warning: CodedWarning) -> bool:
        return warning in self._names

    def add(self, warning: CodedWarning, name: str | None = None) -> None:
        names = self._names.setdefault(warning, {})
        if name:
            names[name] = None

    def grouped(self) -> list[CodedWarning]:
        return [self._about(warning, list(names)) for warning, names in self._names.items()]

    def _about(self, warning: CodedWarning, names: list[str]) -> CodedWarning:
        if not names:
            return warning
        subject = listed(names)
        if self._noun:
            subject = f"{self._noun}{'s' if len(names) > 1 else ''} {subject}"
        params = warning.params | {self._param: names}
        return CodedWarning(warning.code, f"{subject}: {warning}", **params)
