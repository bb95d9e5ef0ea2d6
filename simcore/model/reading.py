"""The options with which a trace is read, as `simcore.load_workload` describes them."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Reading(NamedTuple):
    element_bytes: int | None = None
    host_pace: bool = True
    replicate: bool = False
    groups: Sequence[str] = ()
    widen: int | None = None
    gradient_bytes: int | str | None = None

    @property
    def given(self) -> dict[str, Any]:
        """Those that are not at their defaults."""
        stated = self._replace(groups=tuple(self.groups))._asdict()
        return {key: value for key, value in stated.items() if value != self._field_defaults[key]}
